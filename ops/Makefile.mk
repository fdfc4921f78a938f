libcore_la_SOURCES += \
	%D%/boxes.c %D%/boxes.h %D%/build.c %D%/build.h %D%/create.c %D%/fuse.c %D%/fuse.h %D%/grad.c \
	%D%/job.c %D%/job.h %D%/lower.c %D%/lower.h %D%/op.c %D%/op.h %D%/products.c %D%/products.h \
	%D%/read.c %D%/record.c %D%/record.h %D%/runtime.c %D%/runtime.h %D%/scope.c %D%/scope.h \
	%D%/table.h %D%/tensor.c %D%/tensor.h %D%/variants.c
libcore_la_SOURCES += \
	%D%/library/casts.c %D%/library/contraction.c %D%/library/creation.c %D%/library/custom.c \
	%D%/library/custom.h %D%/library/elementwise.c %D%/library/indexing.c %D%/library/indexing.h \
	%D%/library/joining.c %D%/library/matmul.c %D%/library/matmul.h %D%/library/network.c \
	%D%/library/normalise.c %D%/library/objects.c %D%/library/objects.h %D%/library/random.c \
	%D%/library/reductions.c %D%/library/reductions.h %D%/library/scans.c %D%/library/sets.c \
	%D%/library/slices.c %D%/library/slices.h %D%/library/sorting.c %D%/library/statistics.c \
	%D%/library/views.c %D%/library/views.h %D%/library/windows.c
libcore_la_SOURCES += \
	%D%/text/buffer.c %D%/text/buffer.h %D%/text/cells.c %D%/text/cells.h %D%/text/describe.c \
	%D%/text/digits.c %D%/text/digits.h %D%/text/element.c %D%/text/element.h %D%/text/grid.c \
	%D%/text/grid.h %D%/text/nesting.c %D%/text/nesting.h %D%/text/pending.c %D%/text/shapes.c \
	%D%/text/storage.c %D%/text/storage.h %D%/text/summary.c
