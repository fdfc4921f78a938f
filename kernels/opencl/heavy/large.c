#include "kernels/opencl/heavy/large.h"

#include "kernels/opencl/blas/calls.h"
#include "kernels/opencl/blas/routines.h"
#include "kernels/opencl/blas/trial.h"
#include "kernels/opencl/heavy/products.h"
#include "kernels/opencl/heavy/weights.h"

#include <math.h>

enum { N_MATRICES = 3 }; /* A, B and their product */

static const struct precision *precision_of(int64_t dtype)
{
    for (size_t i = 0; i < N_PRECISIONS; i++)
        if (precisions[i].dtype == dtype)
            return &precisions[i];
    return NULL;
}

/* A factor as CLBlast is to read it: [batch..., outer, inner] within padded matrices. */
struct layout {
    size_t rank;
    int64_t dims[BATCH_AXES + 2], strides[BATCH_AXES + 2], places[BATCH_AXES + 2];
    int64_t start, count;
    bool is_padded;
};

struct extent {
    int64_t size, step, padded;
};

static struct layout layout_of(const Batch *batch, const Matrices *x, struct extent outer,
                               struct extent inner)
{
    struct layout l = {(size_t)batch->rank + 2, .start = x->start, .count = 1,
                       .is_padded = outer.padded != outer.size || inner.padded != inner.size};
    for (size_t i = 0; i < l.rank; i++) {
        struct extent e = i == 0   ? inner
                          : i == 1 ? outer
                                   : (struct extent){batch->dims[i - 2], x->batch_steps[i - 2],
                                                     batch->dims[i - 2]};
        size_t axis = l.rank - 1 - i;
        l.dims[axis] = e.size, l.strides[axis] = e.step, l.places[axis] = l.count;
        l.count *= e.padded;
    }
    return l;
}

static bool lies_so(const struct layout *l)
{
    bool does = !l->is_padded && l->start == 0;
    for (size_t axis = 0; axis < l->rank; axis++)
        does &= l->dims[axis] == 1 || l->strides[axis] == l->places[axis];
    return does;
}

static rill_status copy_factor(struct job job, const struct layout *l, rill_dtype given, void *from,
                               void *to)
{
    rill_dtype dtype = job.kernel->dtype;
    const rill_map zeros = {1,    &l->count, 0,
                            NULL, 1,         &(rill_step){RILL_OP_CONSTANT, (uint8_t)dtype}};
    rill_status status =
        l->is_padded ? launch_map((struct job){
                           job.device,
                           &(rill_kernel){job.kernel->name, RILL_KERNEL_MAP, dtype, &zeros}, &to})
                     : RILL_OK;
    return status
               ? status
               : copy_strided(job,
                              (struct strided){from, given, l->rank, l->dims, l->strides, l->start},
                              to, dtype, l->is_padded ? l->places : NULL);
}

/* With the lock held, which it may have failed to get. */
static rill_status admit(struct device *device, struct gemm *gemm, bool *is_trusted)
{
    rill_status status = *is_trusted ? trial_admit(device, gemm->precision, is_trusted) : RILL_OK;
    *is_trusted = !status && *is_trusted && blas_pad(device, gemm);
    return status;
}

/* Another runtime may have changed CLBlast's tiles since the factors were padded. */
static rill_status call_blas(struct device *device, struct gemm gemm,
                             void *const matrices[N_MATRICES], bool *is_trusted)
{
    struct gemm again = gemm;
    *is_trusted = blas_lock(device, gemm.precision);
    rill_status status = admit(device, &again, is_trusted);
    *is_trusted &= again.m == gemm.m && again.n == gemm.n && again.k == gemm.k &&
                   again.by_rows == gemm.by_rows;
    gemm.a = buffer_use(device, matrices[A]), gemm.b = buffer_use(device, matrices[B]),
    gemm.c = buffer_use(device, matrices[C]);
    cl_int code = *is_trusted ? blas_gemm(device, &gemm) : CL_SUCCESS;
    if (code == CL_BUILD_PROGRAM_FAILURE) { /* a verdict from the cache did not try the compiler */
        routine_of(device, gemm.precision)->verdict = WRONG;
        *is_trusted = false;
        code = CL_SUCCESS;
    }
    blas_unlock(device);
    return status ? status : checked_launch(device, code);
}

static rill_status multiply_padded(struct job job, const struct problem *problem, struct gemm gemm,
                                   void *const inputs[MOST_INPUTS], bool *is_trusted)
{
    Product p = problem->product;
    struct extent rows = {p.m, p.a.line_step, (int64_t)gemm.m},
                  terms = {p.k, p.a.term_step, (int64_t)gemm.k};
    const struct layout layouts[] = {
        gemm.by_rows ? layout_of(&p.batch, &p.a, rows, terms)
                     : layout_of(&p.batch, &p.a, terms, rows),
        layout_of(&p.batch, &p.b, (struct extent){p.k, p.b.term_step, (int64_t)gemm.k},
                  (struct extent){p.n, p.b.line_step, (int64_t)gemm.n})};
    p.splits = 1;
    p.sums_lead = (int64_t)gemm.n;
    p.sums_apart = (int64_t)(gemm.m * gemm.n);
    const rill_map *after = job.kernel->after;
    bool is_apart = job.kernel->in_place || p.batch.count * p.sums_apart != problem->results ||
                    (after && after->steps[after->n_steps - 1].dtype != job.kernel->dtype);
    size_t bytes[N_MATRICES] = {
        [C] = is_apart ? gemm.count * gemm.m * gemm.n * element_size(gemm.precision) : 0};
    for (size_t i = A; i <= B; i++)
        if (!lies_so(&layouts[i]) || problem->inputs[i].dtype != job.kernel->dtype)
            bytes[i] = (size_t)layouts[i].count * element_size(gemm.precision);
    void *scratch[N_MATRICES] = {NULL},
         *matrices[N_MATRICES] = {inputs[A], inputs[B], job.buffers[0]};
    rill_status status = RILL_OK;
    for (size_t i = 0; !status && i < N_MATRICES; i++)
        if (!(status = scratch_borrow(job, bytes[i], &scratch[i])) && scratch[i])
            matrices[i] = scratch[i];
    for (size_t i = A; !status && i <= B; i++)
        status = scratch[i] ? copy_factor(job, &layouts[i], problem->inputs[i].dtype, inputs[i],
                                          scratch[i])
                            : RILL_OK;
    status = status ? status : call_blas(job.device, gemm, matrices, is_trusted);
    if (!status && *is_trusted)
        status = product_finish(job, problem, &p, inputs, matrices[C]);
    for (size_t i = 0; i < N_MATRICES; i++)
        scratch_return(job, bytes[i], scratch[i]);
    return status;
}

rill_status multiply_large(struct job job, const struct problem *problem,
                           void *const inputs[MOST_INPUTS], bool *is_trusted)
{
    const struct shape *shape = &problem->shape;
    struct gemm gemm = {precision_of(shape->dtype), (size_t)shape->m, (size_t)shape->n,
                        (size_t)shape->k, (size_t)shape->matrices};
    *is_trusted = blas_lock(job.device, gemm.precision);
    rill_status status = admit(job.device, &gemm, is_trusted);
    blas_unlock(job.device);
    return *is_trusted ? multiply_padded(job, problem, gemm, inputs, is_trusted) : status;
}
