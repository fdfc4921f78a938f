libcore_la_SOURCES += \
	%D%/dlpack.c %D%/dlpack.h %D%/file.c %D%/format.h %D%/host.c %D%/json.c %D%/messages.c \
	%D%/npy.c %D%/npy.h %D%/npy_header.c %D%/npz.h %D%/npz_read.c %D%/npz_write.c %D%/proto.c \
	%D%/proto.h %D%/proto_read.c %D%/proto_write.c %D%/recognise.c %D%/safetensors.c %D%/save.c \
	%D%/source.c %D%/source.h %D%/text.c %D%/text.h
nodist_libcore_la_SOURCES = %D%/tensor.pb-c.c %D%/tensor.pb-c.h

EXTRA_DIST += %D%/tensor.proto
BUILT_SOURCES += %D%/tensor.pb-c.h
CLEANFILES += %D%/tensor.pb-c.c %D%/tensor.pb-c.h

%D%/tensor.pb-c.c: %D%/tensor.pb-c.h ;
%D%/tensor.pb-c.h: %D%/tensor.proto
	$(AM_V_GEN)$(PROTOC_C) --proto_path=$(srcdir) --c_out=. $(srcdir)/%D%/tensor.proto
