/* Products: large ones by CLBlast, and the rest by tiles.cl. The choice depends on the shapes, the
 * dtype and the device, and never on what is compiled or free, so a product's bits do not vary. */
#include "kernels/opencl/product.h"

const struct precision precisions[N_PRECISIONS] = {
    {RILL_FLOAT32, "sgemm", sizeof(float), 1},
    {RILL_FLOAT64, "dgemm", sizeof(double), 1},
    {RILL_COMPLEX64, "cgemm", sizeof(float), 2},
    {RILL_COMPLEX128, "zgemm", sizeof(double), 2},
};

static const struct precision *precision_of(rill_dtype dtype)
{
    for (size_t i = 0; i < N_PRECISIONS; i++)
        if (precisions[i].dtype == dtype)
            return &precisions[i];
    return NULL;
}

bool matmul_accepts(const struct device *device, const rill_kernel *kernel)
{
    const struct precision *precision = precision_of(kernel->dtype);
    return precision && (precision->real_size == sizeof(float) || device->has_double) &&
           (!(kernel->before || kernel->after) || launch_accepts(device, kernel));
}

int64_t batch_count(const rill_product *p, size_t rank)
{
    int64_t count = 1;
    for (size_t axis = 0; axis < rank; axis++)
        count *= p->dims[axis];
    return count;
}

int64_t batch_start(const rill_product *p, size_t rank, const rill_matrix *matrix, int64_t index)
{
    int64_t offset = matrix->batch.offset;
    for (size_t axis = rank; axis-- > 0; index /= p->dims[axis])
        offset += index % p->dims[axis] * matrix->batch.strides[axis];
    return offset;
}

/* How far into its buffer an operand reaches, in elements. */
static int64_t reach(const rill_product *p, const rill_matrix *matrix, int64_t rows,
                     int64_t columns)
{
    int64_t offset = matrix->batch.offset;
    for (size_t axis = 0; axis < p->rank; axis++)
        offset +=
            matrix->batch.strides[axis] > 0 ? (p->dims[axis] - 1) * matrix->batch.strides[axis] : 0;
    return offset + matrix->lead * (matrix->transposed ? columns : rows);
}

/* CLBlast's kernels index with ints, also into scratch copies that are padded and side by side.
 * Its copying kernels ignore a small work-group limit, and it prints when they are refused. */
static bool fits_blas(const struct device *device, const struct precision *precision,
                      const rill_product *p)
{
    enum { PADDING = 256, LEAST_GROUP = 256 };
    double m = (double)p->m + PADDING, n = (double)p->n + PADDING, k = (double)p->k + PADDING;
    double a = (double)reach(p, &p->a, p->m, p->k), b = (double)reach(p, &p->b, p->k, p->n);
    double c = (double)(batch_count(p, p->rank) * p->m * p->n), scratch = m * k + k * n + m * n;
    double size = (double)element_size(precision);
    return device->group_size >= LEAST_GROUP && a < INT32_MAX && b < INT32_MAX && c < INT32_MAX &&
           scratch < INT32_MAX && scratch * size <= (double)device->largest_buffer &&
           (a + b + c + scratch) * size <= (double)device->blas->memory;
}

/* CLBlast takes seconds to compile, pads its operands and launches several kernels a matrix. */
static bool suits_blas(const rill_product *p)
{
    enum { LEAST_SIDE = 64, LEAST_WORK = 1 << 24, LEAST_WORK_IN_BATCH = 1 << 27 };
    return p->m >= LEAST_SIDE && p->n >= LEAST_SIDE && p->k >= LEAST_SIDE &&
           (double)p->m * (double)p->n * (double)p->k >=
               (batch_count(p, p->rank) > 1 ? LEAST_WORK_IN_BATCH : LEAST_WORK);
}

/* Product number `index` of the batch, without its buffers. */
static struct gemm gemm_of(const struct precision *precision, const rill_product *p, int64_t index)
{
    size_t m = (size_t)p->m, n = (size_t)p->n;
    return (struct gemm){
        precision,
        m,
        n,
        (size_t)p->k,
        {NULL, (size_t)batch_start(p, p->rank, &p->a, index), (size_t)p->a.lead, p->a.transposed},
        {NULL, (size_t)batch_start(p, p->rank, &p->b, index), (size_t)p->b.lead, p->b.transposed},
        {NULL, (size_t)index * m * n, n, false},
    };
}

/* The most that any product of the batch needs. */
static cl_int scratch_for(struct device *device, const struct precision *precision,
                          const rill_product *p, size_t *most)
{
    cl_int code = CL_SUCCESS;
    for (int64_t i = 0; !code && i < batch_count(p, p->rank); i++) {
        struct gemm gemm = gemm_of(precision, p, i);
        size_t bytes = 0;
        code = blas_scratch(device, &gemm, &bytes);
        *most = bytes > *most ? bytes : *most;
    }
    return code;
}

struct attempt {
    void *scratch;
    size_t held, needed; /* bytes of it */
    bool trusted;
};

/* Multiplies if CLBlast is trusted and the scratch buffer is large enough. */
static rill_status try_blas(struct device *device, const struct precision *precision,
                            const rill_product *p, void *const buffers[], void *result,
                            struct attempt *attempt)
{
    rill_status status = RILL_OK;
    attempt->needed = 0;
    attempt->trusted = blas_lock(device, precision);
    if (attempt->trusted) {
        enum path path = blas_path(device, precision, (size_t)p->m, (size_t)p->n, (size_t)p->k);
        status = verdict_admit(device, precision, path, &attempt->trusted);
    }
    cl_int code = attempt->trusted ? scratch_for(device, precision, p, &attempt->needed) : 0;
    bool ready = attempt->trusted && attempt->needed <= attempt->held;
    for (int64_t i = 0; ready && !code && i < batch_count(p, p->rank); i++) {
        struct gemm gemm = gemm_of(precision, p, i);
        gemm.a.memory = buffer_use(device, buffers[p->a.batch.buffer]);
        gemm.b.memory = buffer_use(device, buffers[p->b.batch.buffer]);
        gemm.c.memory = buffer_use(device, result);
        code =
            blas_gemm(device, &gemm, attempt->held ? buffer_use(device, attempt->scratch) : NULL);
    }
    if (code == CL_BUILD_PROGRAM_FAILURE) { /* a verdict from the cache did not try the compiler */
        struct blas_routine *routine = routine_of(device, precision);
        routine->verdicts[DIRECT] = routine->verdicts[INDIRECT] = WRONG;
        attempt->trusted = false;
        code = CL_SUCCESS;
    }
    blas_unlock(device);
    return status ? status : checked(device->host, code, "multiplying matrices with CLBlast");
}

/* Rill owns the scratch buffer, because CLBlast aborts the process if it cannot allocate one. It is
 * borrowed without the lock, so its size is checked again. */
static rill_status multiply(struct device *device, const rill_kernel *kernel,
                            const struct precision *precision, void *const buffers[], void *result)
{
    const rill_product *p = kernel->product;
    struct attempt attempt = {.trusted = suits_blas(p) && fits_blas(device, precision, p)};
    while (attempt.trusted) {
        attempt.held = attempt.needed;
        rill_status status =
            attempt.held ? device->host->borrow(device->handle, attempt.held, &attempt.scratch)
                         : RILL_OK;
        if (status)
            return status;
        status = try_blas(device, precision, p, buffers, result, &attempt);
        if (attempt.held)
            device->host->give_back(device->handle, attempt.scratch, attempt.held);
        if (status)
            return status;
        if (attempt.needed <= attempt.held)
            break;
    }
    return tiles_multiply(device, kernel, precision, buffers, result, attempt.trusted);
}

rill_status matmul(struct device *device, const rill_kernel *kernel, void *const buffers[])
{
    const struct precision *precision = precision_of(kernel->dtype);
    const rill_product *p = kernel->product;
    if (kernel->kind == RILL_KERNEL_MATMUL_REDO) {
        rill_status status = launch(device, kernel, buffers, NULL);
        return status ? status
                      : tiles_multiply(device, kernel, precision, buffers, buffers[0], true);
    }
    const rill_map *after = kernel->after;
    bool apart =
        kernel->in_place || (after && after->steps[after->n_steps - 1].dtype != kernel->dtype);
    size_t bytes = (size_t)(batch_count(p, p->rank) * p->m * p->n) * element_size(precision);
    void *result = buffers[0];
    rill_status status = apart ? device->host->borrow(device->handle, bytes, &result) : RILL_OK;
    if (status)
        return status;
    status = multiply(device, kernel, precision, buffers, result);
    if (!status && after)
        status = launch(device, kernel, buffers, result);
    if (apart)
        device->host->give_back(device->handle, result, bytes);
    return status;
}
