/* Gathers and scatters: templates/indexing.cl. */
#include "kernels/opencl/call.h"

#include <math.h>
#include <string.h>

enum {
    SERIAL_RUN = 4096, /* results of a gather, for a lone work-item */
    SERIAL_BAND = 256, /* columns of a scatter, for the same */
    /* A scatter sorts its indices first, unless they are this few or its columns this many. */
    FEW_ROWS = 64,
    MANY_COLUMNS = 32768,
    /* Unsorted, it keeps what float32 additions lose if it has this many rows, or for each place.
     */
    MANY_ROWS = 4096,
    MANY_ROWS_EACH = 16,
    FEW_INDICES = 1 << 16 /* that one work-item can search */
};

static double reach_of_indexing(const rill_kernel *k)
{
    const rill_indexing *x = k->indexing;
    const int64_t listed[] = {k->outer, x->count, k->inner};
    const int64_t indexed[] = {k->outer, k->extent, k->inner};
    double largest = (double)k->outer * (double)k->inner * (double)(x->count + k->extent);
    double values = source_reach(&x->values, 3, k->kind == RILL_KERNEL_GATHER ? indexed : listed);
    return fmax(largest, fmax(values, source_reach(&x->indices, 3, listed)));
}

/* Gathers and assignments only move bits, so one program serves every dtype of a size. */
static rill_dtype bits_like(rill_dtype dtype)
{
    switch (type_size(dtype)) {
    case 1: return RILL_UINT8;
    case 2: return RILL_UINT16;
    case 4: return RILL_UINT32;
    case 8: return RILL_UINT64;
    default: return RILL_COMPLEX128;
    }
}

#define OPERAND(o) (o).offset, (o).strides[0], (o).strides[1], (o).strides[2]

/* A scatter has the `order` of its indices, or else may have room for `losses` and `marks`. */
static rill_status pair_up(struct job job, void *order, void *losses, void *marks)
{
    const rill_kernel *k = job.kernel;
    const rill_indexing *x = k->indexing;
    bool gathers = k->kind == RILL_KERNEL_GATHER, adds = k->kind == RILL_KERNEL_SCATTER;
    struct recipe recipe = {gathers ? FORM_GATHER
                            : adds  ? FORM_SCATTER
                                    : FORM_ASSIGN,
                            adds ? k->dtype : bits_like(k->dtype), .reach = reach_of_indexing(k)};
    unsigned ticket;
    void *faults;
    struct call call;
    rill_status status = faults_expect(job.device, (struct range){k->extent}, &ticket, &faults);
    if (status || (adds && (status = launch_map(job))) || (status = call_open(&call, job, &recipe)))
        return status;
    int64_t count = k->outer * x->count * k->inner;
    int64_t length = call.group > 1 || order ? 1 : gathers ? SERIAL_RUN : SERIAL_BAND;
    int64_t items = gathers || order ? pieces(count, length) : k->outer * pieces(k->inner, length);
    bool has_few = count / (x->indices.strides[2] ? 1 : k->inner) <= FEW_INDICES;
    struct own own = {BUFFERS(job.buffers[0], job.buffers[x->values.buffer],
                              job.buffers[x->indices.buffer], order, losses, marks, faults),
                      NUMBERS(OPERAND(x->values), OPERAND(x->indices), k->outer, k->extent,
                              x->count, k->inner, x->wraps ? k->extent : 0, ticket,
                              pieces(count, INT32_MAX), length, order != NULL, losses != NULL,
                              has_few)};
    status = call_enqueue(&call, call.first, pieces(items, call.group), own);
    return status || has_few ? status : call_enqueue(&call, call.second, 1, own);
}

rill_status launch_gather(struct job job)
{
    return pair_up(job, NULL, NULL, NULL);
}

/* Sort each column of the indices, as [outer, inner, count], by the place that they stand for. */
static rill_status sort_indices(struct job job, const int64_t dims[3], void *order)
{
    const rill_kernel *k = job.kernel;
    rill_operand indices = k->indexing->indices;
    const int64_t strides[] = {indices.strides[0], indices.strides[2], indices.strides[1]};
    indices.strides = strides;
    rill_step steps[] = {
        {RILL_OP_LOAD, RILL_INT64},           {RILL_OP_CONSTANT, RILL_INT64},
        {RILL_OP_CONSTANT, RILL_INT64},       {RILL_OP_LESS, RILL_BOOL, 2, {0, 1}},
        {RILL_OP_ADD, RILL_INT64, 2, {0, 2}}, {RILL_OP_WHERE, RILL_INT64, 3, {3, 4, 0}},
    };
    if (k->indexing->wraps)
        memcpy(steps[2].constant, &k->extent, sizeof k->extent);
    rill_map places = {3, dims, 1, &indices, COUNT_OF(steps), steps};
    job.kernel = &(rill_kernel){k->name, RILL_KERNEL_SORT_UP,        RILL_INT64,
                                &places, .outer = dims[0] * dims[1], .extent = dims[2]};
    return launch_sort(job, order);
}

static rill_status scatter_unsorted(struct job job)
{
    const rill_kernel *k = job.kernel;
    int64_t rows = k->indexing->count;
    bool may_stall = (k->dtype == RILL_FLOAT32 || k->dtype == RILL_COMPLEX64) && rows > FEW_ROWS &&
                     (rows > MANY_ROWS || rows / MANY_ROWS_EACH > k->extent);
    bool may_overflow = k->dtype == RILL_FLOAT32 || k->dtype == RILL_FLOAT64 ||
                        k->dtype == RILL_COMPLEX64 || k->dtype == RILL_COMPLEX128;
    size_t count = may_overflow ? (size_t)(k->outer * k->extent * k->inner) : 0;
    size_t bytes = may_stall ? count * type_size(k->dtype) : 0;
    void *losses, *marks;
    rill_status status = scratch_borrow(job, bytes, &losses);
    if (status)
        return status;
    if (!(status = scratch_borrow(job, count, &marks))) {
        status = pair_up(job, NULL, losses, marks);
        scratch_return(job, count, marks);
    }
    scratch_return(job, bytes, losses);
    return status;
}

rill_status launch_scatter(struct job job)
{
    const rill_kernel *k = job.kernel;
    const rill_indexing *x = k->indexing;
    if (x->count == 0)
        return launch_map(job);
    if (group_size_of(job.device) == 1 || x->count <= FEW_ROWS ||
        k->outer * k->inner >= MANY_COLUMNS)
        return k->kind == RILL_KERNEL_SCATTER ? scatter_unsorted(job)
                                              : pair_up(job, NULL, NULL, NULL);
    const int64_t dims[] = {x->indices.strides[0] ? k->outer : 1,
                            x->indices.strides[2] ? k->inner : 1, x->count};
    size_t bytes = (size_t)(dims[0] * dims[1] * dims[2]) * sizeof(int64_t);
    void *order;
    rill_status status = scratch_borrow(job, bytes, &order);
    if (status)
        return status;
    /* The sort borrows too, so it comes before the ticket. It writes only to scratch buffers. */
    if (!(status = sort_indices(job, dims, order)))
        status = pair_up(job, order, NULL, NULL);
    scratch_return(job, bytes, order);
    return status;
}
