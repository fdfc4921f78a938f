libcore_la_SOURCES += \
	%D%/alloc.c %D%/alloc.h %D%/dtype.c %D%/dtype.h %D%/float8.h %D%/fpmode.h %D%/half.h \
	%D%/shape.c %D%/shape.h %D%/sized.c %D%/sized.h %D%/spin.h %D%/status.c %D%/status.h %D%/util.h
libcore_la_SOURCES += %D%/dims.c %D%/replace.c %D%/replace.h %D%/text.c %D%/text.h %D%/version.c
