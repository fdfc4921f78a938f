/* Products of 8-bit integers. The microkernel multiplies the bytes as they are, and the zero points
 * come in through sums of rows and columns:
 *
 *     sum (a - y)(b - z) = sum a b - y sum b - z sum (a - y) */
#include "base/shape.h"
#include "kernels/cpu/products/gemm.h"
#include "kernels/cpu/products/pack.h"
#include "kernels/cpu/products/tiling.h"

static bool is_a_byte(rill_dtype dtype)
{
    return dtype == RILL_INT8 || dtype == RILL_UINT8;
}

bool cpu_accepts_integers(const rill_kernel *kernel)
{
    return is_a_byte(kernel->integers->a_dtype) && is_a_byte(kernel->integers->b_dtype) &&
           is_one_matrix(kernel->product, &kernel->product->b);
}

static int64_t count_terms(const struct microkernel *micro, int64_t k)
{
    return CEIL_DIV(k, micro->b_size);
}

/* ---- Packing: the panels, and then the sum of each column ---- */

enum { IS_SIGNED = PACKERS_OWN, OFFSET, ROWS, COLUMNS, DOWN, ACROSS, PART_COLUMNS };

bool integer_packing(const struct cpu *cpu, const rill_kernel *kernel, rill_packing *packing)
{
    const rill_product *p = kernel->product;
    const struct microkernel *micro = &cpu->integers->microkernel;
    int64_t columns = micro->panel * MAX(PART_ELEMENTS / micro->panel / p->k, 4);
    *packing = (rill_packing){
        p->b.batch.buffer,
        (size_t)panels_bytes(micro, count_terms(micro, p->k), p->n) +
            (size_t)p->n * sizeof(int32_t),
        {BY_pack_integers, CEIL_DIV(p->n, columns), kernel->integers->b_dtype == RILL_INT8,
         p->b.batch.offset, p->k, p->n, matrix_offset(&p->b, 1, 0), matrix_offset(&p->b, 0, 1),
         columns},
    };
    return true;
}

void pack_integers(const struct cpu *cpu, const int64_t layout[], int64_t part, char *copy,
                   const char *source)
{
    const struct microkernel *micro = &cpu->integers->microkernel;
    int64_t terms = count_terms(micro, layout[ROWS]), first = part * layout[PART_COLUMNS];
    int64_t end = MIN(first + layout[PART_COLUMNS], layout[COLUMNS]);
    int32_t *sums = (int32_t *)(copy + panels_bytes(micro, terms, layout[COLUMNS]));
    for (int64_t column = first; column < end; column += micro->panel)
        cpu->integers->pack_panel(
            (int8_t *)copy + panels_bytes(micro, terms, column), sums + column,
            (const uint8_t *)source + (layout[OFFSET] + column * layout[ACROSS]), layout[DOWN],
            layout[ACROSS], layout[ROWS], MIN(micro->panel, end - column), layout[IS_SIGNED]);
}

/* ---- Multiplying ---- */

struct multiplying {
    struct tiling tiling;
    const char *panels;
};

struct integer_nest {
    struct nest nest;
    const struct multiplying *of;
    int64_t batch, row; /* the tile's first, within its matrix */
    int32_t *row_sums;  /* of the present block */
};

static int64_t bytes_in(const struct integer_nest *it, const struct block *block)
{
    int64_t group = it->nest.microkernel->b_size;
    return MIN(block->depth * group, it->of->tiling.kernel->product->k - block->first * group);
}

static void convert_rows(const struct nest *nest, const struct block *block, const char *pointers[],
                         const struct room *room)
{
    const struct integer_nest *it = (const struct integer_nest *)nest;
    const struct tiling *t = &it->of->tiling;
    const rill_matrix *a = &t->kernel->product->a;
    const uint8_t *first = (const uint8_t *)t->buffers[a->batch.buffer] +
                           batch_offset(t->kernel->product, &a->batch, it->batch);
    int64_t n = bytes_in(it, block);
    uint8_t gathered[BLOCK_DEPTH * sizeof(int32_t)];
    for (int64_t i = 0; i < block->box.rows; i++) {
        const uint8_t *row = first + matrix_offset(a, it->row + block->box.row + i,
                                                   block->first * nest->microkernel->b_size);
        if (a->transposed)
            t->cpu->moves->copies[1](gathered, 1, row, a->lead, (size_t)n);
        pointers[i] = room->at + i * room->lead;
        it->row_sums[i] =
            t->cpu->integers->convert_row(room->at + i * room->lead, a->transposed ? gathered : row,
                                          n, t->kernel->integers->a_dtype == RILL_INT8);
    }
}

/* Those of `n` rows or columns from `first`, with `shift` added as it was to their factor. */
static void read_zero_points(const struct integer_nest *it, const rill_operand *operand,
                             rill_dtype dtype, int32_t shift, int64_t first, int64_t n,
                             int32_t out[])
{
    const struct tiling *t = &it->of->tiling;
    const rill_product *p = t->kernel->product;
    const uint8_t none = 0, *at = &none;
    int64_t stride = operand->buffer ? operand->strides[p->rank] : 0;
    if (operand->buffer)
        at = (const uint8_t *)t->buffers[operand->buffer] +
             (batch_offset(p, operand, it->batch) + first * stride);
    for (int64_t i = 0; i < n; i++)
        out[i] = shift + (dtype == RILL_INT8 ? (int8_t)at[i * stride] : at[i * stride]);
}

static void start_sums(const struct nest *nest, const struct block *block, const struct target *to)
{
    const struct integer_nest *it = (const struct integer_nest *)nest;
    const struct tiling *t = &it->of->tiling;
    const rill_integer_factors *f = t->kernel->integers;
    const struct box *box = &block->box;
    int32_t of_a[PATCH_ROWS], of_b[SLAB_COLUMNS], n = (int32_t)bytes_in(it, block);
    read_zero_points(it, &f->a_zero, f->a_dtype, t->cpu->integers->shifts[f->a_dtype == RILL_INT8],
                     it->row + box->row, box->rows, of_a);
    read_zero_points(it, &f->b_zero, f->b_dtype, f->b_dtype == RILL_INT8 ? 0 : -128, to->column,
                     box->columns, of_b);
    const int32_t *column_sums =
        (const int32_t *)(it->of->panels + panels_bytes(nest->microkernel, nest->depth, t->n));
    for (int64_t i = 0; i < box->rows; i++)
        t->cpu->integers->start_sums((int32_t *)to->c + i * to->lead, block->first > 0, of_a[i],
                                     column_sums + to->column, it->row_sums[i] - n * of_a[i], of_b,
                                     box->columns);
}

static rill_status multiply_tile(const struct tiling *t, int64_t tile, struct sink *sink)
{
    const struct multiplying *of = (const struct multiplying *)t;
    const rill_product *p = t->kernel->product;
    const struct microkernel *micro = &t->cpu->integers->microkernel;
    struct box box = tiling_box(t, tile, p->m, p->n);
    int64_t terms = count_terms(micro, p->k);
    int32_t row_sums[PATCH_ROWS];
    struct integer_nest it = {
        {t->cpu, micro, box.rows, box.columns, 1, terms, convert_rows, .copies_a = true,
         .b = of->panels + panels_bytes(micro, terms, box.column), .start = start_sums},
        of,
        box.row / p->m,
        box.row % p->m,
        row_sums};
    return sink_multiply(sink, &it.nest, sink_target(sink, box.row, box.column));
}

rill_status cpu_integer_matmul(const struct cpu *cpu, const rill_kernel *kernel,
                               void *const buffers[])
{
    const rill_product *p = kernel->product;
    const struct microkernel *micro = &cpu->integers->microkernel;
    int64_t batches = shape_count((rill_shape){p->rank, p->dims}), terms = count_terms(micro, p->k);
    struct packed b;
    rill_status status = packed_open(&b, cpu, kernel, buffers);
    if (!status) {
        struct multiplying it = {
            {cpu, kernel, buffers, p->n, .has_epilogues = true, .compute = multiply_tile}, b.at};
        tiling_cut(&it.tiling, micro, batches, p->m, p->n, terms);
        tiling_count(&it.tiling, batches, p->m, p->n, terms);
        status = tiling_run(&it.tiling);
    }
    packed_close(&b, cpu);
    return status;
}
