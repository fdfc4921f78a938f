libcore_la_SOURCES += \
	%D%/access.c %D%/access.h %D%/alloc.c %D%/alloc.h %D%/conventions.c %D%/conventions.h \
	%D%/cost.h %D%/number.c %D%/number.h %D%/region.c %D%/region.h \
	%D%/dims.c %D%/dtype.c %D%/dtype.h %D%/escape.c %D%/escape.h %D%/float8.h %D%/fpmode.c \
	%D%/filters.c %D%/filters.h %D%/fpmode.h %D%/half.h %D%/replace.c %D%/replace.h %D%/shape.c %D%/shape.h %D%/sized.c \
	%D%/sanitizers.h %D%/sized.h %D%/spin.h %D%/status.c %D%/status.h %D%/util.h %D%/version.c \
	%D%/onnx_tensor.c %D%/onnx_tensor.h %D%/source.c %D%/source.h %D%/wire.c %D%/wire.h

# See hidden.c.
HIDDEN = malloc calloc aligned_alloc reallocarray strdup mmap free \
	memcpy memmove memset mempcpy stpcpy qsort pthread_mutex_init pthread_cond_init vsnprintf snprintf
HIDDEN_LDFLAGS = $(HIDDEN:%=-Wl,--wrap=%)
librill_la_SOURCES += %D%/hidden.c
librill_la_CFLAGS = $(AM_CFLAGS) $(CORE_CFLAGS)
librill_la_LDFLAGS += $(HIDDEN_LDFLAGS)
