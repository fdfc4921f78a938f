libcore_la_SOURCES += \
	%D%/cholesky.c %D%/lapack.c %D%/lapack.h %D%/loops.h %D%/lu.c %D%/matrix.c %D%/matrix.h \
	%D%/problem.h %D%/products.c %D%/products.h %D%/qr.c %D%/sharing.c %D%/sharing.h \
	%D%/spectral.c %D%/stack.c %D%/substitution.c %D%/substitution.h %D%/tiles.c %D%/tiles.h %D%/tiny.c
SIMD_FILES += %D%/loops.c %D%/real_loops.h %D%/small_loops.h %D%/tiny_loops.h

# The calls within LAPACK that lapack.c and sharing.c answer.
OPENBLAS_HOOKS += xerbla_ _gfortran_concat_string \
	sgemm_ dgemm_ cgemm_ zgemm_ sgemv_ dgemv_ cgemv_ zgemv_ slarfb_ dlarfb_ clarfb_ zlarfb_ \
	ssymv_ dsymv_ sgemv_thread_n dgemv_thread_n \
	cgemv_thread_n cgemv_thread_o cgemv_thread_r cgemv_thread_s \
	zgemv_thread_n zgemv_thread_o zgemv_thread_r zgemv_thread_s
