/* CLBlast, which takes the largest products. It is used only once it has passed a self-test with
 * the parameters in use, and is given only matrices that its main kernel can read as they lie. For
 * others it would make buffers in each call, and it aborts the process if that fails. */
#ifndef KERNELS_OPENCL_BLAS_CALLS_H
#define KERNELS_OPENCL_BLAS_CALLS_H

#include "kernels/opencl/blas/parameters.h"

/* c = a b for each of `count` matrices, which follow each other with no gaps. They are row-major,
 * except that `a` is column-major unless `by_rows`. */
struct gemm {
    const struct precision *precision;
    size_t m, n, k, count;
    bool by_rows;
    cl_mem a, b, c;
};

/* Attaching needs the queues and the cache, and adds to the description. */
cl_int blas_attach(struct device *device, rill_device_info *info);
void blas_detach(struct device *device);

/* Keeps other runtimes from CLBlast on this device, and puts this one's parameters in effect.
 * False if CLBlast cannot be used. Unlock either way, and before borrowing from Rill. */
bool blas_lock(struct device *device, const struct precision *precision);
void blas_unlock(struct device *device);

/* The rest need the lock. Codes are CLBlast's, which include OpenCL's. */
bool blas_choose(struct device *device, const struct precision *precision,
                 const struct parameters *parameters);
cl_int blas_gemm(struct device *device, const struct gemm *gemm);

/* Round the sizes up to whole tiles, and set `by_rows`. False if no such sizes are found. */
bool blas_pad(struct device *device, struct gemm *gemm);

/* Before unlocking, if nothing that was chosen proved right. */
void blas_disown(struct device *device, const struct precision *precision);

#endif
