OPENCL_TEMPLATES = \
	%D%/templates/attention.cl %D%/templates/attention_serial.cl \
	%D%/templates/attention_tiled.cl %D%/templates/butterflies.cl %D%/templates/chain.cl \
	%D%/templates/common.cl %D%/templates/complex.cl \
	%D%/templates/complex_functions.cl %D%/templates/dense.cl %D%/templates/division.cl \
	%D%/templates/entries.cl %D%/templates/exponentials.cl %D%/templates/factors.cl \
	%D%/templates/faults.cl %D%/templates/fourier.cl \
	%D%/templates/gelu.cl %D%/templates/indexing.cl %D%/templates/map.cl \
	%D%/templates/narrow.cl %D%/templates/nonfinite.cl %D%/templates/product_direct.cl \
	%D%/templates/product_serial.cl %D%/templates/product_tiled.cl %D%/templates/radix.cl \
	%D%/templates/random.cl %D%/templates/reduce.cl %D%/templates/rows.cl %D%/templates/scan.cl \
	%D%/templates/sizes.h %D%/templates/sort.cl %D%/templates/tallies.cl %D%/templates/tiles.cl \
	%D%/templates/totals.cl %D%/templates/transpose.cl %D%/templates/wide.cl \
	%D%/templates/windows.cl
EXTRA_DIST += $(OPENCL_TEMPLATES)

if OPENCL
# librill looks for plugins beside itself, in the build tree and once installed.
lib_LTLIBRARIES += rill-backend-opencl.la
# The driver.
rill_backend_opencl_la_SOURCES = \
	%D%/buffers.c %D%/cache.c %D%/cost.c %D%/devices.c %D%/errors.c %D%/oclgrind.c %D%/opencl.h \
	%D%/plugin.c %D%/programs.c %D%/queue.c %D%/signals.c %D%/tasks.c %D%/timing.c \
	%D%/transfers.c %D%/vendors.c
# Generated kernels.
rill_backend_opencl_la_SOURCES += \
	%D%/call.c %D%/call.h %D%/chain.c \
	%D%/expressions.c %D%/expressions.h %D%/faults.c %D%/folds.c \
	%D%/indexing.c %D%/launch.c %D%/maps.c %D%/sort.c %D%/source.c %D%/source.h
# Products, convolutions and attention.
rill_backend_opencl_la_SOURCES += \
	%D%/heavy/attention.c %D%/heavy/attention.h %D%/heavy/factors.c %D%/heavy/factors.h \
	%D%/heavy/large.c %D%/heavy/large.h %D%/heavy/multiply.c %D%/heavy/multiply.h \
	%D%/heavy/operands.c %D%/heavy/operands.h %D%/heavy/problem.h %D%/heavy/products.c \
	%D%/heavy/products.h %D%/heavy/shapes.c %D%/heavy/shapes.h %D%/heavy/tilings.c \
	%D%/heavy/tilings.h %D%/heavy/tune.c %D%/heavy/tune.h %D%/heavy/weights.c \
	%D%/heavy/weights.h %D%/heavy/windows.c %D%/heavy/windows.h
# Fourier transforms.
rill_backend_opencl_la_SOURCES += \
	%D%/fourier/passes.c %D%/fourier/passes.h %D%/fourier/plan.c %D%/fourier/plan.h \
	%D%/fourier/recent.c %D%/fourier/recent.h %D%/fourier/tables.c %D%/fourier/tables.h
# CLBlast.
rill_backend_opencl_la_SOURCES += \
	%D%/blas/calls.c %D%/blas/calls.h %D%/blas/parameters.c %D%/blas/parameters.h \
	%D%/blas/precisions.c %D%/blas/precisions.h %D%/blas/routines.h %D%/blas/search.c \
	%D%/blas/search.h %D%/blas/trial.c %D%/blas/trial.h %D%/blas/verdicts.c %D%/blas/verdicts.h
rill_backend_opencl_la_CFLAGS = $(AM_CFLAGS) $(OPENCL_CFLAGS) $(ZLIB_CFLAGS)
rill_backend_opencl_la_LIBADD = $(OPENCL_LIBS) $(ZLIB_LIBS) -lm
rill_backend_opencl_la_LDFLAGS = -module -avoid-version -shared

BUILT_SOURCES += %D%/templates.inc
CLEANFILES += %D%/templates.inc
%D%/templates.inc: $(OPENCL_TEMPLATES)
	$(AM_V_GEN)$(MKDIR_P) %D% && for file in $(OPENCL_TEMPLATES); do $(C_STRING); done >$@
endif
