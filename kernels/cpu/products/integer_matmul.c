/* Products of 8-bit integers, whose second factor is one matrix. */
#include "base/shape.h"
#include "kernels/cpu/products/gemm.h"
#include "kernels/cpu/products/integers.h"

bool cpu_accepts_integer_matmul(const rill_kernel *kernel)
{
    return is_a_byte(kernel->integers->a_dtype) && is_a_byte(kernel->integers->b_dtype) &&
           is_one_matrix(kernel->product, &kernel->product->b);
}

bool integer_matmul_packing(const struct cpu *cpu, const rill_kernel *kernel, rill_packing *packing)
{
    const rill_product *p = kernel->product;
    *packing = integers_packing(cpu, kernel, &p->b.batch, 1, p->k, p->n, matrix_offset(&p->b, 1, 0),
                                matrix_offset(&p->b, 0, 1));
    return true;
}

static const char *matrix_of(const struct tiling *t, int64_t batch)
{
    const rill_product *p = t->kernel->product;
    return (const char *)t->buffers[p->a.batch.buffer] + batch_offset(p, &p->a.batch, batch);
}

static void find_rows(const struct nest *nest, const struct block *block, const char *pointers[],
                      const struct room *room)
{
    const struct integer_nest *it = (const struct integer_nest *)nest;
    const struct tiling *t = &it->of->tiling;
    const rill_matrix *a = &t->kernel->product->a;
    const char *matrix = matrix_of(t, it->batch);
    int64_t group = nest->microkernel->b_size, first = block->first * group;
    int64_t n = MIN(block->depth * group, t->kernel->product->k - first);
    char gathered[BLOCK_DEPTH * sizeof(int32_t)];
    for (int64_t i = 0; i < block->box.rows; i++) {
        const char *row = matrix + matrix_offset(a, it->row + block->box.row + i, first);
        pointers[i] = nest->copies_a ? room->at + i * room->lead : row;
        if (a->transposed)
            t->cpu->moves->copies[1](gathered, 1, row, a->lead, (size_t)n);
        if (nest->copies_a)
            t->cpu->integers->convert_row(room->at + i * room->lead, a->transposed ? gathered : row,
                                          n, t->kernel->integers->a_dtype == RILL_INT8);
    }
    integers_sum_rows(nest, block, pointers, n);
}

static rill_status multiply_tile(const struct tiling *t, int64_t tile, struct sink *sink)
{
    const rill_product *p = t->kernel->product;
    struct box box = tiling_box(t, tile, p->m, p->n);
    bool has_terms = are_terms(t->cpu, t->kernel, matrix_of(t, box.row / p->m)) &&
                     !p->a.transposed && (p->k | p->a.lead) % (int64_t)sizeof(int32_t) == 0;
    struct integer_nest it = {{.runs = 1, .find_rows = find_rows, .copies_a = !has_terms},
                              .batch = box.row / p->m,
                              .row = box.row % p->m};
    return integers_multiply(&it, sink, box);
}

rill_status cpu_integer_matmul(const struct cpu *cpu, const rill_kernel *kernel,
                               void *const buffers[])
{
    const rill_product *p = kernel->product;
    struct multiplying it = {{cpu, kernel, buffers, p->n, .compute = multiply_tile},
                             count_terms(cpu, p->k)};
    return integers_run(&it, shape_count((rill_shape){p->rank, p->dims}), p->m);
}
