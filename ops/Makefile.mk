libcore_la_SOURCES += \
	%D%/bounds.c %D%/bounds.h %D%/boxes.c %D%/boxes.h %D%/boxing.c %D%/boxing.h %D%/build.c \
	%D%/build.h %D%/capture.c %D%/capture.h %D%/check.c %D%/check.h %D%/decompose.c \
	%D%/decompose.h %D%/escape.c %D%/escape.h %D%/grad.c %D%/grid.c %D%/grid.h %D%/hold.c \
	%D%/hold.h %D%/import.c %D%/memory_log.c %D%/memory_log.h %D%/op.c %D%/op.h %D%/read.c \
	%D%/read.h %D%/recipe.c %D%/recipe.h %D%/record.c %D%/record.h %D%/records.h %D%/release.c \
	%D%/release.h %D%/remake.c %D%/remake.h %D%/runtime.c %D%/runtime.h %D%/scope.c %D%/scope.h \
	%D%/scope_calls.c %D%/start.c %D%/start.h %D%/storage.c %D%/storage.h %D%/table.h \
	%D%/tensor.c %D%/tensor.h %D%/text_buffer.c %D%/text_buffer.h %D%/tiny.c %D%/tiny.h \
	%D%/unwatch.c %D%/unwatch.h %D%/variants.c %D%/variants.h %D%/weak.c %D%/weak.h
libcore_la_SOURCES += \
	%D%/library/attention.c %D%/library/attention.h %D%/library/attention_formulas.c \
	%D%/library/attention_gradient.c %D%/library/attention_kernels.c %D%/library/attention_tiles.c %D%/library/block_matmul.c \
	%D%/library/casts.c %D%/library/contraction.c %D%/library/contraction.h \
	%D%/library/creation.c %D%/library/custom.c %D%/library/custom.h %D%/library/einsum.c \
	%D%/library/elementwise.c %D%/library/indexing.c %D%/library/indexing.h \
	%D%/library/integer_conv.c %D%/library/integer_matmul.c %D%/library/joining.c \
	%D%/library/matmul.c %D%/library/matmul.h %D%/library/normalise.c %D%/library/objects.c \
	%D%/library/objects.h %D%/library/packing.c \
	%D%/library/quantize.c %D%/library/quantize.h %D%/library/random.c \
	%D%/library/reductions.c %D%/library/reductions.h %D%/library/scans.c %D%/library/sets.c \
	%D%/library/fourier.c %D%/library/histograms.c \
	%D%/library/slices.c %D%/library/slices.h %D%/library/sorting.c %D%/library/statistics.c \
	%D%/library/quantized_kinds.c %D%/library/quantized_kinds.h \
	%D%/library/gathers.c %D%/library/gathers.h %D%/library/scatters.c %D%/library/scatters.h \
	%D%/library/room.c %D%/library/room.h %D%/library/tile_sizes.c %D%/library/tile_sizes.h \
	%D%/library/tiles.c %D%/library/tiles.h %D%/library/windows/transposed.c \
	%D%/library/windows/transposed.h \
	%D%/library/updates.c %D%/library/views.c %D%/library/views.h
libcore_la_SOURCES += \
	%D%/library/windows/axes.c %D%/library/windows/axes.h %D%/library/windows/columns.c \
	%D%/library/windows/columns.h %D%/library/windows/convolution.c \
	%D%/library/windows/convolution.h %D%/library/windows/filters.c \
	%D%/library/windows/filters.h %D%/library/windows/kinds.c %D%/library/windows/kinds.h \
	%D%/library/windows/phases.c %D%/library/windows/phases.h %D%/library/windows/pooling.c \
	%D%/library/windows/resizing.c
libcore_la_SOURCES += \
	%D%/programs/cache.c %D%/programs/control.c %D%/programs/describe.c %D%/programs/forms.c \
	%D%/programs/gradient.c %D%/programs/program.c %D%/programs/program.h %D%/programs/roster.c \
	%D%/programs/routine.c %D%/programs/run.c %D%/programs/stage.c
libcore_la_SOURCES += \
	%D%/text/cells.c %D%/text/cells.h %D%/text/describe.c %D%/text/digits.c %D%/text/digits.h \
	%D%/text/element.c %D%/text/element.h %D%/text/nesting.c %D%/text/nesting.h \
	%D%/text/pending.c %D%/text/shapes.c %D%/text/storage.c %D%/text/summary.c
