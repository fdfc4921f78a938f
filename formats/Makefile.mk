libcore_la_SOURCES += \
	%D%/dlpack.c %D%/dlpack.h %D%/common/format.h %D%/json.c %D%/npy.c %D%/npy.h %D%/npy_header.c \
	%D%/npz.h %D%/npz_member.c %D%/npz_read.c %D%/npz_write.c %D%/onnx.c %D%/proto.c \
	%D%/proto.h %D%/proto_read.c %D%/proto_write.c %D%/rows.c %D%/safetensors.c
libcore_la_SOURCES += \
	%D%/common/host.c %D%/common/json_tree.c %D%/common/json_tree.h %D%/common/messages.c \
	%D%/common/open.c %D%/common/recode.c %D%/common/recode.h %D%/common/recognise.c \
	%D%/common/save.c %D%/common/stream.c %D%/common/stream.h
nodist_libcore_la_SOURCES = %D%/tensor.pb-c.c %D%/tensor.pb-c.h

EXTRA_DIST += %D%/tensor.proto
BUILT_SOURCES += %D%/tensor.pb-c.h
CLEANFILES += %D%/tensor.pb-c.c %D%/tensor.pb-c.h

%D%/tensor.pb-c.c: %D%/tensor.pb-c.h ;
%D%/tensor.pb-c.h: %D%/tensor.proto
	$(AM_V_GEN)$(PROTOC_C) --proto_path=$(srcdir) --c_out=. $(srcdir)/%D%/tensor.proto
