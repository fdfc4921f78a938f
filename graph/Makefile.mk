libcore_la_SOURCES += \
	%D%/bridge/apply.c %D%/bridge/apply.h %D%/arena.c %D%/call.c %D%/call.h %D%/chain.c %D%/compile.c %D%/compile.h \
	%D%/graph.c %D%/graph.h %D%/kinds.h %D%/operation.c %D%/operation.h %D%/overwrite.c \
	%D%/pack.c %D%/plan.h %D%/print.c %D%/print.h %D%/recent.c %D%/recent.h %D%/run.c \
	%D%/tasks.c
libcore_la_SOURCES += \
	%D%/bridge/bridge.h %D%/bridge/data.c %D%/bridge/launch.c %D%/bridge/replicas.c \
	%D%/bridge/replicas.h %D%/bridge/runtime.c %D%/bridge/steps.c %D%/bridge/steps.h
libcore_la_SOURCES += \
	%D%/lower/apply.c \
	%D%/lower/images.c %D%/lower/images.h %D%/lower/kernels.c %D%/lower/lowering.h \
	%D%/lower/maps.c %D%/lower/maps.h %D%/lower/matrices.c %D%/lower/plan.c %D%/lower/products.c \
	%D%/lower/quantized.c %D%/lower/random.c
libcore_la_SOURCES += \
	%D%/passes/digest.c %D%/passes/fold.c %D%/passes/fuse.c %D%/passes/merge.c \
	%D%/passes/order.c %D%/passes/panels.c %D%/passes/passes.h \
	%D%/passes/prune.c %D%/passes/simplify.c \
	%D%/passes/sink.c %D%/passes/transform.c
