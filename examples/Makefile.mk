CLI = %D%/cli.c %D%/cli.h
SEARCH = %D%/search.c %D%/search.h %D%/idx.c %D%/idx.h $(CLI)
NETWORK = %D%/network.c %D%/network.h %D%/idx.c %D%/idx.h $(CLI)
TILES = %D%/tiles.c %D%/tiles.h $(CLI)

# -no-install makes each the real program, and not a script that libtool wraps around it.
noinst_PROGRAMS += %D%/nearest
%C%_nearest_SOURCES = %D%/nearest.c $(SEARCH)
%C%_nearest_CFLAGS = $(AM_CFLAGS) $(ZLIB_CFLAGS)
%C%_nearest_LDADD = librill.la $(ZLIB_LIBS)
%C%_nearest_LDFLAGS = -no-install

noinst_PROGRAMS += %D%/train
%C%_train_SOURCES = %D%/train.c $(NETWORK)
%C%_train_CFLAGS = $(AM_CFLAGS) $(ZLIB_CFLAGS)
%C%_train_LDADD = librill.la $(ZLIB_LIBS) -lm
%C%_train_LDFLAGS = -no-install

check_LTLIBRARIES += %D%/rill-backend-example.la
%C%_rill_backend_example_la_SOURCES = %D%/plugin.c
%C%_rill_backend_example_la_LDFLAGS = -module -avoid-version -shared -rpath $(libdir)

noinst_PROGRAMS += %D%/cholesky
%C%_cholesky_SOURCES = %D%/cholesky.c $(TILES)
%C%_cholesky_CFLAGS = $(AM_CFLAGS) $(OPENBLAS_CFLAGS)
%C%_cholesky_LDADD = librill.la $(OPENBLAS_LIBS) -lm
%C%_cholesky_LDFLAGS = -no-install

noinst_PROGRAMS += %D%/stencil
%C%_stencil_SOURCES = %D%/stencil.c $(CLI)
%C%_stencil_CFLAGS = $(AM_CFLAGS) -fopenmp-simd
%C%_stencil_LDADD = librill.la
%C%_stencil_LDFLAGS = -no-install

noinst_PROGRAMS += %D%/primes
%C%_primes_SOURCES = %D%/primes.c $(CLI)
%C%_primes_LDADD = librill.la
%C%_primes_LDFLAGS = -no-install

noinst_PROGRAMS += %D%/means
%C%_means_LDADD = librill.la
%C%_means_LDFLAGS = -no-install

if HAVE_UTF8PROC
noinst_PROGRAMS += %D%/embed
%C%_embed_SOURCES = %D%/embed.c %D%/bert.c %D%/bert.h $(CLI) %D%/folder.c %D%/folder.h \
	%D%/json_file.h %D%/lines.c %D%/lines.h %D%/wordpiece.c %D%/wordpiece.h
%C%_embed_CFLAGS = $(AM_CFLAGS) $(UTF8PROC_CFLAGS) $(FORMATS_CFLAGS)
%C%_embed_LDADD = librill.la $(UTF8PROC_LIBS) $(FORMATS_LIBS) $(EMBED_ICONV)
%C%_embed_LDFLAGS = -no-install
endif

if HAVE_PICTURES
noinst_PROGRAMS += %D%/classify
%C%_classify_SOURCES = %D%/classify.c %D%/picture.c %D%/picture.h $(CLI)
%C%_classify_CFLAGS = $(AM_CFLAGS) $(PICTURES_CFLAGS)
%C%_classify_LDADD = librill.la $(PICTURES_LIBS)
%C%_classify_LDFLAGS = -no-install
endif

if HAVE_TOKENIZER
noinst_PROGRAMS += %D%/generate
%C%_generate_SOURCES = %D%/generate.c %D%/bpe.c %D%/bpe.h %D%/json_file.h $(CLI)
%C%_generate_CFLAGS = $(AM_CFLAGS) $(TOKENIZER_CFLAGS)
%C%_generate_LDADD = librill.la $(TOKENIZER_LIBS)
%C%_generate_LDFLAGS = -no-install
endif

if HAVE_SNDFILE
noinst_PROGRAMS += %D%/mel
%C%_mel_SOURCES = %D%/mel.c %D%/sound.c %D%/sound.h $(CLI)
%C%_mel_CFLAGS = $(AM_CFLAGS) $(SNDFILE_CFLAGS)
%C%_mel_LDADD = librill.la $(SNDFILE_LIBS) -lm
%C%_mel_LDFLAGS = -no-install
endif

if MPI
RANKS = %D%/ranks.c %D%/ranks.h
WITH_MPI = librill-mpi.la $(MPI_LIBS)

noinst_PROGRAMS += %D%/nearest_mpi
%C%_nearest_mpi_SOURCES = %D%/nearest_mpi.c $(SEARCH) $(RANKS)
%C%_nearest_mpi_CFLAGS = $(%C%_nearest_CFLAGS) $(MPI_CFLAGS)
%C%_nearest_mpi_LDADD = $(WITH_MPI) $(%C%_nearest_LDADD)
%C%_nearest_mpi_LDFLAGS = -no-install

noinst_PROGRAMS += %D%/train_mpi
%C%_train_mpi_SOURCES = %D%/train_mpi.c $(NETWORK) $(RANKS)
%C%_train_mpi_CFLAGS = $(%C%_train_CFLAGS) $(MPI_CFLAGS)
%C%_train_mpi_LDADD = $(WITH_MPI) $(%C%_train_LDADD)
%C%_train_mpi_LDFLAGS = -no-install

noinst_PROGRAMS += %D%/cholesky_mpi
%C%_cholesky_mpi_SOURCES = %D%/cholesky_mpi.c $(TILES) $(RANKS)
%C%_cholesky_mpi_CFLAGS = $(%C%_cholesky_CFLAGS) $(MPI_CFLAGS)
%C%_cholesky_mpi_LDADD = $(WITH_MPI) $(%C%_cholesky_LDADD)
%C%_cholesky_mpi_LDFLAGS = -no-install
endif
