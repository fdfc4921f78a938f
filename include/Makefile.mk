pkginclude_HEADERS = \
	%D%/rill/backend.h %D%/rill/batch.h %D%/rill/data.h %D%/rill/dtype.h %D%/rill/elementwise.h \
	%D%/rill/exact.h %D%/rill/files.h %D%/rill/grad.h %D%/rill/graph.h %D%/rill/nn.h \
	%D%/rill/objects.h %D%/rill/ops.h %D%/rill/program.h %D%/rill/random.h %D%/rill/rill.h %D%/rill/runtime.h \
	%D%/rill/shape.h %D%/rill/status.h %D%/rill/storage.h %D%/rill/task.h %D%/rill/tensor.h \
	%D%/rill/text.h %D%/rill/trace.h %D%/rill/version.h \
	%D%/rill/fft.h %D%/rill/linalg.h %D%/rill/onnx.h %D%/rill/quantized.h
