/* Packing a product's constant right-hand matrix once, as panels.c otherwise does in every call. */
#include "base/util.h"
#include "kernels/cpu/panels.h"

enum { DTYPE, OFFSET, ROWS, COLUMNS, LEAD, IS_TRANSPOSED }; /* a layout's words */

static bool is_one_matrix(const rill_product *p, const rill_matrix *matrix)
{
    for (size_t axis = 0; axis < p->rank; axis++)
        if (p->dims[axis] > 1 && matrix->batch.strides[axis])
            return false;
    return true;
}

bool cpu_prepare(void *state, const rill_kernel *kernel, uint64_t constants, rill_packing *packing)
{
    const rill_product *p = kernel->product;
    if (kernel->kind != RILL_KERNEL_MATMUL || !(constants >> p->b.batch.buffer & 1) ||
        !is_one_matrix(p, &p->b) || !panels_suit(state, kernel->dtype, p->m, p->n, p->k))
        return false;
    struct gemm gemm = {kernel->dtype, .n = (int)p->n, .k = (int)p->k, .b_layout = &p->b};
    *packing = (rill_packing){
        p->b.batch.buffer,
        panels_packed_bytes(state, &gemm),
        {kernel->dtype, p->b.batch.offset, p->k, p->n, p->b.lead, p->b.transposed},
    };
    return packing->bytes > 0;
}

struct job {
    const struct cpu *cpu;
    const int64_t *layout;
    char *copy;
    const char *source;
    int64_t columns; /* of a part, in whole panels */
};

static rill_status pack_part(size_t index, void *context)
{
    const struct job *job = context;
    const int64_t *layout = job->layout;
    int64_t size = (int64_t)dtypes[layout[DTYPE]].size, column = (int64_t)index * job->columns;
    rill_matrix matrix = {.lead = layout[LEAD], .transposed = layout[IS_TRANSPOSED]};
    struct gemm gemm = {
        (rill_dtype)layout[DTYPE],
        .n = (int)MIN(job->columns, layout[COLUMNS] - column),
        .k = (int)layout[ROWS],
        .b_layout = &matrix,
        .b = job->source + (layout[OFFSET] + column * (matrix.transposed ? matrix.lead : 1)) * size,
    };
    panels_pack(job->cpu, &gemm, job->copy + column * layout[ROWS] * size);
    return RILL_OK;
}

rill_status cpu_pack(void *state, const rill_packing *packing, void *copy, void *source)
{
    const struct cpu *cpu = state;
    const int64_t *layout = packing->layout;
    int64_t panel = (int64_t)(cpu->products->panel_bytes / dtypes[layout[DTYPE]].size);
    struct job job = {cpu, layout, copy, source,
                      panel * MAX(PART_ELEMENTS / panel / layout[ROWS], 1)};
    return cpu->host->split(cpu->device, (size_t)CEIL_DIV(layout[COLUMNS], job.columns), pack_part,
                            &job);
}
