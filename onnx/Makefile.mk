libcore_la_SOURCES += \
	%D%/control.c %D%/idioms.c %D%/load.c %D%/model.c %D%/model.h %D%/order.c %D%/read.c \
	%D%/reader.c %D%/reader.h %D%/rows.c %D%/run.c %D%/run.h %D%/steps.c %D%/support.c %D%/weights.c
libcore_la_SOURCES += \
	%D%/ops/activations.c %D%/ops/attention.c %D%/ops/classic.c %D%/ops/creation.c \
	%D%/ops/detection.c %D%/ops/elementwise.c %D%/ops/fused_attention.c %D%/ops/indexing.c \
	%D%/ops/norms.c %D%/ops/op.c %D%/ops/op.h %D%/ops/products.c %D%/ops/quantized.c \
	%D%/ops/random.c %D%/ops/recurrent.c %D%/ops/reductions.c %D%/ops/repeat.c %D%/ops/resize.c \
	%D%/ops/sampling.c %D%/ops/searching.c %D%/ops/sequences.c %D%/ops/shapes.c %D%/ops/shared.h \
	%D%/ops/signals.c %D%/ops/windows.c
