OPENCL_TEMPLATES = \
	%D%/templates/common.cl %D%/templates/complex.cl %D%/templates/complex_functions.cl \
	%D%/templates/division.cl %D%/templates/entries.cl %D%/templates/exponentials.cl \
	%D%/templates/gelu.cl %D%/templates/indexing.cl %D%/templates/map.cl %D%/templates/narrow.cl \
	%D%/templates/nonfinite.cl %D%/templates/random.cl %D%/templates/reduce.cl \
	%D%/templates/rows.cl %D%/templates/scan.cl %D%/templates/sort.cl %D%/templates/tallies.cl \
	%D%/templates/totals.cl %D%/templates/transpose.cl %D%/templates/wide.cl
EXTRA_DIST += $(OPENCL_TEMPLATES) %D%/tiles.cl

if OPENCL
# librill looks for plugins beside itself, in the build tree and once installed.
lib_LTLIBRARIES += rill-backend-opencl.la
# The driver.
rill_backend_opencl_la_SOURCES = \
	%D%/buffers.c %D%/cache.c %D%/devices.c %D%/errors.c %D%/fences.c %D%/groups.c \
	%D%/oclgrind.c %D%/opencl.h %D%/plugin.c %D%/programs.c %D%/signals.c %D%/tasks.c \
	%D%/timing.c %D%/transfers.c
# Generated kernels.
rill_backend_opencl_la_SOURCES += \
	%D%/call.c %D%/call.h %D%/expressions.c %D%/expressions.h %D%/faults.c %D%/folds.c \
	%D%/indexing.c %D%/launch.c %D%/maps.c %D%/sort.c %D%/source.c %D%/source.h
# Products.
rill_backend_opencl_la_SOURCES += \
	%D%/blas.c %D%/matmul.c %D%/parameters.c %D%/product.h %D%/tiles.c %D%/trial.c %D%/tune.c \
	%D%/verdicts.c
rill_backend_opencl_la_CFLAGS = $(AM_CFLAGS) $(OPENCL_CFLAGS) $(ZLIB_CFLAGS)
rill_backend_opencl_la_LIBADD = $(OPENCL_LIBS) $(ZLIB_LIBS) -lm
rill_backend_opencl_la_LDFLAGS = -module -avoid-version -shared

BUILT_SOURCES += %D%/templates.inc %D%/tiles.inc
CLEANFILES += %D%/templates.inc %D%/tiles.inc
%D%/templates.inc: $(OPENCL_TEMPLATES)
	$(AM_V_GEN)$(MKDIR_P) %D% && for file in $(OPENCL_TEMPLATES); do $(C_STRING); done >$@
%D%/tiles.inc: %D%/tiles.cl %D%/templates/wide.cl
	$(AM_V_GEN)$(MKDIR_P) %D% && for file in %D%/tiles.cl %D%/templates/wide.cl; do $(C_STRING); done >$@
endif
