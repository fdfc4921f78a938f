libcore_la_SOURCES += %D%/loops.h %D%/stack.c
SIMD_FILES += %D%/loops.c
