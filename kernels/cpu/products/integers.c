#include "kernels/cpu/products/integers.h"

#include "base/shape.h"
#include "kernels/cpu/products/gemm.h"

#include <string.h>

/* ---- Packing: the panels, and then the sum of each column ---- */

enum { IS_SIGNED = PACKERS_OWN, OFFSET, TAPS, ROWS, COLUMNS, DOWN, ACROSS, PART_COLUMNS };

rill_packing integers_packing(const struct cpu *cpu, const rill_kernel *kernel,
                              const rill_operand *b, int64_t taps, int64_t k, int64_t n,
                              int64_t down, int64_t across)
{
    const struct microkernel *micro = &cpu->integers->microkernel;
    int64_t columns = micro->panel * MAX(PART_ELEMENTS / micro->panel / k / taps, 1);
    return (rill_packing){
        b->buffer,
        (size_t)panels_bytes(micro, taps * count_terms(cpu, k), n) + (size_t)n * sizeof(int32_t),
        {BY_pack_integers, CEIL_DIV(n, columns), kernel->integers->b_dtype == RILL_INT8, b->offset,
         taps, k, n, down, across, columns},
    };
}

void pack_integers(const struct cpu *cpu, const int64_t layout[], int64_t part, char *copy,
                   const char *source)
{
    const struct microkernel *micro = &cpu->integers->microkernel;
    int64_t each = count_terms(cpu, layout[ROWS]), terms = layout[TAPS] * each;
    int64_t first = part * layout[PART_COLUMNS];
    int64_t end = MIN(first + layout[PART_COLUMNS], layout[COLUMNS]);
    int32_t *sums = (int32_t *)(copy + panels_bytes(micro, terms, layout[COLUMNS]));
    memset(sums + first, 0, (size_t)(end - first) * sizeof *sums);
    for (int64_t column = first; column < end; column += micro->panel) {
        int64_t n = MIN(micro->panel, end - column);
        for (int64_t tap = 0; tap < layout[TAPS]; tap++)
            cpu->integers->pack_panel(
                (int8_t *)copy + panels_bytes(micro, terms, column) +
                    panels_bytes(micro, tap * each, n),
                sums + column,
                (const uint8_t *)source + (layout[OFFSET] + tap + column * layout[ACROSS]),
                layout[DOWN], layout[ACROSS], layout[ROWS], n, layout[IS_SIGNED]);
    }
}

/* ---- Zero points ---- */

static size_t batch_rank(const rill_kernel *kernel)
{
    return kernel->product ? kernel->product->rank : 0;
}

/* Those of `n` rows of `a` or columns of `b` from `first`, shifted as their factor has been. */
static void read_zero_points(const struct tiling *t, bool of_b, int64_t batch, int64_t first,
                             int64_t n, int32_t out[])
{
    const rill_integer_factors *f = t->kernel->integers;
    const rill_operand *operand = of_b ? &f->b_zero : &f->a_zero;
    bool is_signed = (of_b ? f->b_dtype : f->a_dtype) == RILL_INT8;
    int32_t shift = of_b ? -128 * !is_signed : t->cpu->integers->shifts[is_signed];
    const uint8_t none = 0, *at = &none;
    int64_t stride = operand->buffer ? operand->strides[batch_rank(t->kernel)] : 0;
    if (operand->buffer)
        at = (const uint8_t *)t->buffers[operand->buffer] + first * stride +
             (t->kernel->product ? batch_offset(t->kernel->product, operand, batch)
                                 : operand->offset);
    for (int64_t i = 0; i < n; i++)
        out[i] = shift + (is_signed ? (int8_t)at[i * stride] : at[i * stride]);
}

static bool varies(const rill_operand *operand, size_t rank)
{
    while (operand->buffer && rank > 0 && !operand->strides[rank - 1])
        rank--;
    return operand->buffer && rank > 0;
}

static const char *panels_nearby(const struct multiplying *it)
{
    return packed_nearby(it->tiling.cpu, it->tiling.kernel, it->panels);
}

static const int32_t *column_sums(const struct multiplying *it)
{
    const struct microkernel *micro = &it->tiling.cpu->integers->microkernel;
    return (const int32_t *)(panels_nearby(it) + panels_bytes(micro, it->terms, it->tiling.n));
}

/* Returns false if the rows do not all start from the same sums. */
static bool find_first_sums(const struct multiplying *it, int32_t sums[])
{
    const struct tiling *t = &it->tiling;
    const rill_integer_factors *f = t->kernel->integers;
    int32_t of_a, any = 0;
    read_zero_points(t, false, 0, 0, 1, &of_a);
    read_zero_points(t, true, 0, 0, t->n, sums);
    for (int64_t i = 0; i < t->n; i++)
        any |= sums[i];
    t->cpu->integers->start_sums(sums, false, of_a, column_sums(it), 0, sums, t->n);
    return !any && !varies(&f->a_zero, batch_rank(t->kernel) + 1) &&
           !varies(&f->b_zero, batch_rank(t->kernel));
}

void integers_sum_rows(const struct nest *nest, const struct block *block, const char *pointers[],
                       int64_t bytes)
{
    const struct integer_nest *it = (const struct integer_nest *)nest;
    int64_t rows = block->box.rows;
    if (it->of->first_sums)
        return;
    read_zero_points(&it->of->tiling, false, it->batch, it->row + block->box.row, rows,
                     it->row_sums);
    for (int64_t i = 0; i < rows; i++) {
        it->row_sums[i] *= -(int32_t)bytes;
        for (int64_t run = 0; run < block->runs; run++)
            it->row_sums[i] +=
                nest->cpu->integers->sum_terms(pointers[run * rows + i], block->depth);
    }
}

static void start_sums(const struct nest *nest, const struct block *block, const struct target *to)
{
    const struct integer_nest *it = (const struct integer_nest *)nest;
    const struct tiling *t = &it->of->tiling;
    const struct box *box = &block->box;
    int32_t of_a[PATCH_ROWS], of_b[SLAB_COLUMNS];
    read_zero_points(t, false, it->batch, it->row + box->row, box->rows, of_a);
    read_zero_points(t, true, it->batch, to->column, box->columns, of_b);
    const int32_t *sums = column_sums(it->of) + to->column;
    for (int64_t i = 0; i < box->rows; i++)
        t->cpu->integers->start_sums((int32_t *)to->c + i * to->lead, block->first || block->run,
                                     of_a[i], sums, it->row_sums[i], of_b, box->columns);
}

/* ---- Tiles ---- */

rill_status integers_multiply(struct integer_nest *it, struct sink *sink, struct box box)
{
    const struct multiplying *of = it->of = (const struct multiplying *)sink->tiling;
    struct nest *nest = &it->nest;
    int32_t row_sums[PATCH_ROWS];
    it->row_sums = row_sums;
    nest->cpu = of->tiling.cpu;
    nest->microkernel = &nest->cpu->integers->microkernel;
    nest->m = box.rows;
    nest->n = box.columns;
    nest->depth = of->terms / nest->runs;
    nest->b = panels_nearby(of) + panels_bytes(nest->microkernel, of->terms, box.column);
    nest->first_sums = of->first_sums ? (const char *)(of->first_sums + box.column) : NULL;
    nest->start = of->first_sums ? NULL : start_sums;
    rill_status status = sink_multiply(sink, nest, sink_target(sink, box.row, box.column));
    it->row_sums = NULL;
    return status;
}

rill_status integers_run(struct multiplying *it, int64_t matrices, int64_t m)
{
    struct tiling *t = &it->tiling;
    const struct cpu *cpu = t->cpu;
    size_t bytes = ROUND_UP((size_t)t->n * sizeof(int32_t), CACHE_LINE);
    void *sums;
    rill_status status = cpu->host->borrow(cpu->device, bytes, &sums);
    if (status)
        return status;
    struct packed b;
    if (!(status = packed_open(&b, cpu, t->kernel, t->buffers))) {
        it->panels = b.at;
        it->first_sums = find_first_sums(it, memset(sums, 0, bytes)) ? sums : NULL;
        t->has_epilogues = true;
        tiling_cut(t, &cpu->integers->microkernel, matrices, m, t->n, it->terms);
        tiling_count(t, matrices, m, t->n, it->terms);
        status = tiling_run(t);
    }
    packed_close(&b, cpu);
    cpu->host->give_back(cpu->device, sums, bytes);
    return status;
}
