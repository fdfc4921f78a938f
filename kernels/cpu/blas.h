/* OpenBLAS, whose state belongs to the whole process. Rill calls it single-threaded from its own
 * workers. */
#ifndef KERNELS_CPU_BLAS_H
#define KERNELS_CPU_BLAS_H

#include <rill/backend.h>

/* One for each runtime. The last to detach restores OpenBLAS's thread count. */
void blas_attach(void);
void blas_detach(void);

/* The rest are for those that have attached. */
void blas_use_one_thread(void);
void blas_describe(char *text, size_t size);

/* c = a b, row-major, in a real or complex dtype of float32 or float64. No size is 0. */
struct gemm {
    rill_dtype dtype;
    int m, n, k;
    const rill_matrix *a_layout, *b_layout;
    const void *a, *b;
    void *c;
    int c_lead;
};

void blas_gemm(const struct gemm *gemm);

#endif
