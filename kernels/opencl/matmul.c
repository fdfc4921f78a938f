/* Products, by CLBlast. Rill owns its scratch buffer, because CLBlast aborts the process if it
 * cannot allocate one. */
#include "kernels/opencl/source.h"

#include <clblast_c.h>
#include <pthread.h>

/* CLBlast's caches belong to the process, and before 1.6.1 they race. */
static pthread_mutex_t blas_lock = PTHREAD_MUTEX_INITIALIZER;
static size_t blas_users;

/* CLBlast has no tuning for PoCL; these make it about four times as fast there. */
static void tune_for_pocl(cl_device_id id, CLBlastPrecision precision)
{
    static const struct {
        const char *name;
        size_t value;
    } tuned[] = {
        {"GEMMK", 0}, {"KREG", 1},  {"KWG", 32},  {"KWI", 2},  {"MDIMA", 4}, {"MDIMC", 4},
        {"MWG", 64},  {"NDIMB", 4}, {"NDIMC", 4}, {"NWG", 32}, {"SA", 0},    {"SB", 0},
        {"STRM", 0},  {"STRN", 0},  {"VWM", 8},   {"VWN", 8},
    };
    const char *names[COUNT_OF(tuned)];
    size_t values[COUNT_OF(tuned)];
    for (size_t i = 0; i < COUNT_OF(tuned); i++) {
        names[i] = tuned[i].name;
        values[i] = tuned[i].value;
    }
    CLBlastOverrideParameters(id, "Xgemm", precision, COUNT_OF(tuned), names, values);
    CLBlastOverrideParameters(id, "GemmRoutine", precision, 1,
                              (const char *[]){"XGEMM_MIN_INDIRECT_SIZE"}, (size_t[]){1});
}

void blas_attach(struct device *device)
{
    pthread_mutex_lock(&blas_lock);
    blas_users++;
    if (device->is_pocl)
        tune_for_pocl(device->id, CLBlastPrecisionSingle);
    pthread_mutex_unlock(&blas_lock);
}

void blas_detach(void)
{
    pthread_mutex_lock(&blas_lock);
    if (--blas_users == 0)
        CLBlastClearCache(); /* it keeps contexts alive */
    pthread_mutex_unlock(&blas_lock);
}

static int64_t batch_count(const rill_product *p)
{
    int64_t count = 1;
    for (size_t axis = 0; axis < p->rank; axis++)
        count *= p->dims[axis];
    return count;
}

static size_t start_of(const rill_product *p, const rill_matrix *matrix, int64_t batch)
{
    int64_t offset = matrix->batch.offset;
    for (size_t axis = p->rank; axis-- > 0; batch /= p->dims[axis])
        offset += batch % p->dims[axis] * matrix->batch.strides[axis];
    return (size_t)offset;
}

static int64_t furthest_start(const rill_product *p, const rill_matrix *matrix)
{
    int64_t offset = matrix->batch.offset;
    for (size_t axis = 0; axis < p->rank; axis++)
        offset +=
            matrix->batch.strides[axis] > 0 ? (p->dims[axis] - 1) * matrix->batch.strides[axis] : 0;
    return offset;
}

/* CLBlast's kernels index with ints, also into scratch copies that are padded and side by side. */
bool matmul_accepts(const rill_kernel *kernel)
{
    enum { PADDING = 256 };
    const rill_product *p = kernel->product;
    double m = (double)p->m + PADDING, n = (double)p->n + PADDING, k = (double)p->k + PADDING;
    return furthest_start(p, &p->a) + p->a.lead * (p->a.transposed ? p->k : p->m) < INT32_MAX &&
           furthest_start(p, &p->b) + p->b.lead * (p->b.transposed ? p->n : p->k) < INT32_MAX &&
           batch_count(p) * p->m * p->n < INT32_MAX && m * k + k * n + m * n < INT32_MAX;
}

static rill_status checked_blas(const struct device *device, CLBlastStatusCode code)
{
    return checked(device->host, (cl_int)code, "multiplying matrices with CLBlast");
}

/* Product number `batch`, into its place in `result`. */
static rill_status gemm(struct device *device, const rill_kernel *kernel, void *const buffers[],
                        void *result, int64_t batch)
{
    const rill_product *p = kernel->product;
    bool doubles = kernel->dtype == RILL_FLOAT64;
    CLBlastTranspose a_order = p->a.transposed ? CLBlastTransposeYes : CLBlastTransposeNo;
    CLBlastTranspose b_order = p->b.transposed ? CLBlastTransposeYes : CLBlastTransposeNo;
    size_t m = (size_t)p->m, n = (size_t)p->n, k = (size_t)p->k, bytes = 0;
    size_t a_at = start_of(p, &p->a, batch), a_lead = (size_t)p->a.lead;
    size_t b_at = start_of(p, &p->b, batch), b_lead = (size_t)p->b.lead,
           c_at = (size_t)batch * m * n;
    rill_status status =
        checked_blas(device, (doubles ? CLBlastDGemmTempBufferSize : CLBlastSGemmTempBufferSize)(
                                 CLBlastLayoutRowMajor, a_order, b_order, m, n, k, a_at, a_lead,
                                 b_at, b_lead, c_at, n, &device->compute, &bytes));
    void *scratch = NULL;
    if (status || (bytes && (status = device->host->borrow(device->handle, bytes, &scratch))))
        return status;

    cl_mem a = buffer_use(device, buffers[p->a.batch.buffer]);
    cl_mem b = buffer_use(device, buffers[p->b.batch.buffer]);
    cl_mem c = buffer_use(device, result), temporary = scratch ? buffer_use(device, scratch) : NULL;
    int64_t start = device->host->now();
#define GEMM(function)                                                                      \
    function(CLBlastLayoutRowMajor, a_order, b_order, m, n, k, 1, a, a_at, a_lead, b, b_at, \
             b_lead, 0, c, c_at, n, &device->compute, NULL, temporary)
    status = checked_blas(device, doubles ? GEMM(CLBlastDgemmWithTempBuffer)
                                          : GEMM(CLBlastSgemmWithTempBuffer));
    if (!device->blas_ready[doubles]) /* the first call builds CLBlast's kernels */
        timing_compile(device, doubles ? "CLBlast dgemm" : "CLBlast sgemm", start);
    device->blas_ready[doubles] |= !status;
    if (scratch)
        device->host->give_back(device->handle, scratch, bytes);
    return status;
}

rill_status matmul(struct device *device, const rill_kernel *kernel, void *const buffers[])
{
    const rill_product *p = kernel->product;
    const rill_map *after = kernel->after;
    int64_t batches = batch_count(p);
    bool apart = after && after->steps[after->n_steps - 1].dtype != kernel->dtype;
    size_t bytes = (size_t)(batches * p->m * p->n) * source_dtype_size(kernel->dtype);
    void *result = buffers[0];
    rill_status status = apart ? device->host->borrow(device->handle, bytes, &result) : RILL_OK;
    if (status)
        return status;
    pthread_mutex_lock(&blas_lock);
    for (int64_t batch = 0; !status && batch < batches; batch++)
        status = gemm(device, kernel, buffers, result, batch);
    pthread_mutex_unlock(&blas_lock);
    if (!status && after)
        status = launch(device, kernel, buffers, result);
    if (apart)
        device->host->give_back(device->handle, result, bytes);
    return status;
}
