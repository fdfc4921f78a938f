/* Rill's own copy of OpenBLAS, which it calls single-threaded from its workers. */
#ifndef KERNELS_CPU_BLAS_H
#define KERNELS_CPU_BLAS_H

#include <rill/backend.h>

/* A runtime's work buffers for OpenBLAS. NULL on failure. */
struct blas *blas_new(size_t workers);
void blas_free(struct blas *blas);

/* Around any call into OpenBLAS, which gets one of those. The thread must not wait for tasks in
 * between. Once it has succeeded for a size, it always does. */
rill_status blas_begin(struct blas *blas, size_t bytes);
void blas_end(void);

/* That buffer, which is free to use between calls. */
void *blas_buffer(void);

/* Define what OpenBLAS gets when it calls `name`, which must be among the OPENBLAS_HOOKS. */
#define BLAS_HOOK(type, name, parameters)                 \
    type hook_##name parameters __asm__("__wrap_" #name); \
    type hook_##name parameters

void blas_describe(char *text, size_t size);

/* c = a b, row-major, in a real or complex dtype of float32 or float64. No size is 0. */
struct gemm {
    rill_dtype dtype;
    int m, n, k;
    const rill_matrix *a_layout, *b_layout;
    const void *a, *b;
    void *c;
    int c_lead;
    bool has_halves; /* `b` is float16, which is not for OpenBLAS */
};

rill_status blas_gemm(struct blas *blas, const struct gemm *gemm);

#endif
