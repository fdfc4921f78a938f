RUN = %D%/run/command.c %D%/run/failures.c %D%/run/files.c %D%/run/progress.c %D%/run/run.h \
	%D%/run/spool.c %D%/run/stages.c

bin_PROGRAMS += %D%/rill
%C%_rill_SOURCES = \
	%D%/check.c %D%/check.h %D%/check_cases.c %D%/check_heavy.c %D%/check_maps.c \
	%D%/check_values.c %D%/rill.c \
	%D%/files.c %D%/files.h %D%/model.c %D%/model.h %D%/tune.c %D%/tune.h $(RUN)
dist_man_MANS = %D%/rill.1
%C%_rill_CFLAGS = $(AM_CFLAGS) $(ZLIB_CFLAGS) $(JANSSON_CFLAGS)
%C%_rill_LDADD = libprofiler.la librill.la -lm

if MPI
bin_PROGRAMS += %D%/rill-mpi
%C%_rill_mpi_SOURCES = %D%/run/ranks.c $(RUN)
%C%_rill_mpi_CFLAGS = $(%C%_rill_CFLAGS) $(MPI_CFLAGS)
%C%_rill_mpi_LDADD = librill-mpi.la $(MPI_LIBS) $(%C%_rill_LDADD)
endif
