if MPI
lib_LTLIBRARIES += librill-mpi.la
librill_mpi_la_SOURCES = \
	%D%/arguments.c %D%/arguments.h %D%/backlog.c %D%/backlog.h %D%/cluster.c %D%/collective.c \
	%D%/collective.h %D%/combine.c %D%/combine.h %D%/crowding.c %D%/crowding.h %D%/data.c \
	%D%/dealer.c %D%/engine.c %D%/engine.h %D%/exchange.c %D%/exchange.h %D%/farewells.c \
	%D%/farewells.h %D%/fetch.c %D%/fetch.h %D%/helper.c %D%/helper.h %D%/host.c %D%/host.h \
	%D%/letter.c %D%/letter.h %D%/linger.c %D%/linger.h %D%/lock.h %D%/matching.c \
	%D%/matching.h %D%/outbox.c %D%/outbox.h %D%/owners.c %D%/owners.h %D%/plan.c %D%/plan.h \
	%D%/rank.h %D%/receives.c %D%/receives.h %D%/reuse.c %D%/reuse.h %D%/spill.c %D%/spill.h \
	%D%/stalls.c %D%/stalls.h %D%/submit.c %D%/submit.h %D%/tags.c %D%/tags.h %D%/tensors.c \
	%D%/threads.c %D%/threads.h %D%/ticker.c %D%/ticker.h %D%/transfer.c %D%/transfer.h \
	%D%/wire.c %D%/wire.h base/hidden.c
librill_mpi_la_CFLAGS = $(AM_CFLAGS) $(CORE_CFLAGS) $(MPI_CFLAGS) $(HWLOC_CFLAGS) -fopenmp-simd \
	-Wno-pass-failed
librill_mpi_la_LIBADD = librill.la $(MPI_LIBS) $(HWLOC_LIBS) -lm
librill_mpi_la_LDFLAGS = $(LIBRARY_LDFLAGS) $(HIDDEN_LDFLAGS) -Wl,--version-script=$(srcdir)/rill-mpi.map
EXTRA_librill_mpi_la_DEPENDENCIES = rill-mpi.map
pkginclude_HEADERS += include/rill/mpi.h
pkgconfig_DATA += rill-mpi.pc
endif
