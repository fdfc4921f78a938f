pkginclude_HEADERS = \
	%D%/rill/backend.h %D%/rill/data.h %D%/rill/dtype.h %D%/rill/graph.h %D%/rill/ops.h %D%/rill/rill.h %D%/rill/runtime.h \
	%D%/rill/status.h %D%/rill/task.h %D%/rill/tensor.h
