libcore_la_SOURCES += \
	%D%/build.c %D%/build.h %D%/create.c %D%/elementwise.c %D%/fuse.c %D%/fuse.h %D%/job.c \
	%D%/job.h %D%/lower.c %D%/lower.h %D%/matmul.c %D%/matmul.h %D%/normalise.c %D%/read.c \
	%D%/reductions.c %D%/runtime.c %D%/scope.c %D%/scope.h %D%/table.h %D%/tensor.c \
	%D%/tensor.h %D%/views.c
