EXTRA_DIST += %D%/templates.cl %D%/tiles.cl

if OPENCL
# librill looks for plugins beside itself, in the build tree and once installed.
lib_LTLIBRARIES += rill-backend-opencl.la
rill_backend_opencl_la_SOURCES = \
	%D%/buffers.c %D%/cache.c \
	%D%/errors.c %D%/launch.c %D%/matmul.c %D%/opencl.h %D%/plugin.c \
	%D%/programs.c %D%/source.c %D%/source.h %D%/tasks.c %D%/timing.c %D%/transfers.c
rill_backend_opencl_la_SOURCES += \
	%D%/blas.c %D%/parameters.c %D%/product.h %D%/tiles.c %D%/trial.c %D%/tune.c
rill_backend_opencl_la_CFLAGS = $(AM_CFLAGS) $(OPENCL_CFLAGS) $(ZLIB_CFLAGS)
rill_backend_opencl_la_LIBADD = $(OPENCL_LIBS) $(ZLIB_LIBS) -lm
rill_backend_opencl_la_LDFLAGS = -module -avoid-version -shared

BUILT_SOURCES += %D%/templates.inc
CLEANFILES += %D%/templates.inc
%D%/templates.inc: %D%/templates.cl
	$(AM_V_GEN)$(MKDIR_P) %D% && od -An -v -tu1 $(srcdir)/%D%/templates.cl | sed 's/[0-9][0-9]*/&,/g' >$@

BUILT_SOURCES += %D%/tiles.inc
CLEANFILES += %D%/tiles.inc
%D%/tiles.inc: %D%/tiles.cl
	$(AM_V_GEN)$(MKDIR_P) %D% && od -An -v -tu1 $(srcdir)/%D%/tiles.cl | sed 's/[0-9][0-9]*/&,/g' >$@
endif
