/* Products of float matrices, cut into tiles of the result. Each tile goes to the nest, or is one
 * single-threaded call of OpenBLAS. */
#include "base/shape.h"
#include "kernels/cpu/products/best.h"
#include "kernels/cpu/products/gemm.h"
#include "kernels/cpu/products/pack.h"
#include "kernels/cpu/products/redo.h"
#include "kernels/cpu/products/tiling.h"

static bool is_own(const rill_kernel *kernel)
{
    const rill_product *p = kernel->product;
    return gemm_is_own(kernel->dtype, p->m, p->n, p->k, &p->b);
}

/* A transposed matrix by a column is a row by a matrix, which is Rill's own. */
static bool is_turned_row(const rill_kernel *kernel)
{
    const rill_product *p = kernel->product;
    return p->n == 1 && p->a.transposed &&
           gemm_is_own(kernel->dtype, 1, p->m, p->k, &(rill_matrix){0});
}

/* ---- Packing ---- */

enum { DTYPE = PACKERS_OWN, OFFSET, ROWS, COLUMNS, LEAD, IS_TRANSPOSED, PART_COLUMNS };

bool matmul_packing(const struct cpu *cpu, const rill_kernel *kernel, rill_packing *packing)
{
    const rill_product *p = kernel->product;
    if (!is_one_matrix(p, &p->b) || kernel->panels || p->m == 1 || !is_own(kernel))
        return false;
    const struct microkernel *micro = microkernel_of(cpu, kernel->dtype);
    int64_t columns = micro->panel * MAX(PART_ELEMENTS / micro->panel / p->k, 4);
    *packing = (rill_packing){
        p->b.batch.buffer,
        (size_t)panels_bytes(micro, p->k, p->n),
        {BY_pack_matrix, CEIL_DIV(p->n, columns), kernel->dtype, p->b.batch.offset, p->k, p->n,
         p->b.lead, p->b.transposed, columns},
    };
    return p->b.transposed || p->n % micro->lanes || p->b.lead > micro->panel;
}

void pack_matrix(const struct cpu *cpu, const int64_t layout[], int64_t part, char *copy,
                 const char *source)
{
    const struct microkernel *micro = microkernel_of(cpu, (rill_dtype)layout[DTYPE]);
    rill_matrix matrix = {.lead = layout[LEAD], .transposed = layout[IS_TRANSPOSED]};
    int64_t column = part * layout[PART_COLUMNS];
    gemm_pack(cpu, micro, copy + panels_bytes(micro, layout[ROWS], column),
              source + (layout[OFFSET] + matrix_offset(&matrix, 0, column)) * micro->size, &matrix,
              layout[ROWS], MIN(layout[PART_COLUMNS], layout[COLUMNS] - column));
}

/* ---- Cutting ---- */

/* OpenBLAS repacks both operands for each tile, so large tiles waste least: about a tenth of the
 * time at 512 a side, and a twentieth at 1024. Tiles shrink only to make enough parts. */
static const struct {
    int64_t side, until_parts;
} shrink_to[] = {{2048, INT64_MAX}, {1024, 64}, {512, 16}, {256, 8}, {64, 2}};

static int64_t side_for(int64_t length, int64_t pieces)
{
    return MIN(ROUND_UP(CEIL_DIV(length, pieces), 16), length);
}

static void cut_for_blas(struct tiling *t, const rill_product *p, int64_t batches)
{
    int64_t down = 1, across = 1;
    for (size_t i = 0; i < COUNT_OF(shrink_to); i++) {
        for (;;) {
            t->rows = side_for(p->m, down);
            t->columns = side_for(p->n, across);
            int64_t longer = MAX(t->rows, t->columns), area = t->rows * t->columns;
            bool fits = i == 0 && area <= shrink_to[0].side * shrink_to[0].side;
            if (fits || longer < (i ? 2 : 1) * shrink_to[i].side || area < 4 * PART_WORK / p->k ||
                batches * down * across >= shrink_to[i].until_parts)
                break;
            *(t->rows >= t->columns ? &down : &across) *= 2;
        }
    }
    t->rows_at_once = t->rows;
}

/* With a vector nothing is repacked, so small tiles cost little. */
static void cut_dot_products(struct tiling *t, const rill_product *p)
{
    int64_t side = ROUND_UP(CEIL_DIV(2 * PART_ELEMENTS, p->k), 8);
    t->rows = t->rows_at_once = MIN(side, p->m);
    t->columns = MIN(side, p->n);
}

/* Long runs of each row of the matrix are the fastest to read, so each worker gets one. */
static void cut_row(struct tiling *t, const rill_product *p, int64_t batches)
{
    int64_t n = p->m * p->n;
    int64_t parts = MIN(CEIL_DIV((int64_t)t->cpu->workers, batches), 8 * p->k * n / PART_WORK);
    int64_t side = MIN(side_for(n, MAX(parts, 1)), PART_ELEMENTS);
    t->rows = t->rows_at_once = MIN(side, p->m);
    t->columns = MIN(side, p->n);
}

/* ---- Multiplying ---- */

/* What was packed for the kernel, or else the weights that it was given in panels. */
static const char *panels_for(const struct tiling *t)
{
    const rill_kernel *k = t->kernel;
    return packed_nearby(t->cpu, k, t->buffers[k->packed ? k->packed : k->product->b.batch.buffer]);
}

/* With panels, `b` is the first of those. */
static struct gemm gemm_for(const struct tiling *t, const struct target *to, int64_t rows,
                            int64_t columns)
{
    const rill_kernel *k = t->kernel;
    const rill_product *p = k->product;
    int64_t batch = to->row / p->m;
    return (struct gemm){
        k->dtype,
        (int)rows,
        (int)columns,
        (int)p->k,
        &p->a,
        &p->b,
        matrix_element(k, t->buffers, &p->a, batch, to->row % p->m, 0),
        k->panels ? panels_for(t) + (size_t)(to->column * p->k) * dtypes[k->panels].size
                  : matrix_element(k, t->buffers, &p->b, batch, 0, to->column),
        to->c,
        (int)to->lead,
        k->panels == RILL_FLOAT16,
    };
}

static void mend(const struct tiling *t, const struct target *to, int64_t rows, int64_t columns)
{
    const rill_matrix panel = {.lead = t->cpu->products->floats.panel};
    int64_t step = t->kernel->panels ? panel.lead : columns;
    for (struct target part = *to; part.column < to->column + columns; part.column += step) {
        struct gemm gemm = gemm_for(t, &part, rows, step);
        gemm.b_layout = t->kernel->panels ? &panel : gemm.b_layout;
        redo_product(&gemm);
        part.c += (size_t)step * dtypes[gemm.dtype].size;
    }
}

static bool is_nested(const rill_kernel *kernel)
{
    return kernel->panels || (kernel->product->m > 1 && is_own(kernel));
}

static void multiply_turned_row(const struct cpu *cpu, const struct gemm *g)
{
    rill_matrix row = {.lead = matrix_offset(g->b_layout, 1, 0), .transposed = true};
    rill_matrix matrix = {.lead = g->a_layout->lead};
    gemm_multiply_row(
        cpu, &(struct gemm){g->dtype, 1, g->m, g->k, &row, &matrix, g->b, g->a, g->c, g->m});
}

static rill_status multiply_tile(const struct tiling *t, int64_t tile, struct sink *sink)
{
    const rill_kernel *kernel = t->kernel;
    const rill_product *p = kernel->product;
    struct box box = tiling_box(t, tile, p->m, p->n);
    struct target to = sink_target(sink, box.row, box.column);
    struct gemm gemm = gemm_for(t, &to, box.rows, box.columns);
    if (kernel->kind == RILL_KERNEL_MATMUL_REDO) {
        redo_product(&gemm);
        return RILL_OK;
    }
    if (!is_nested(kernel)) {
        rill_status status = RILL_OK;
        if (is_own(kernel))
            gemm_multiply_row(t->cpu, &gemm);
        else if (is_turned_row(kernel))
            multiply_turned_row(t->cpu, &gemm);
        else
            status = blas_gemm(t->cpu->blas, &gemm);
        if (!status)
            sink_finish(sink, &to, box.rows, box.columns);
        return status;
    }
    const char *panels = kernel->panels ? gemm.b : NULL;
    if (kernel->packed && !kernel->panels)
        panels =
            panels_for(t) + panels_bytes(microkernel_of(t->cpu, kernel->dtype), p->k, box.column);
    struct gemm_nest it;
    gemm_nest_init(&it, t->cpu, &gemm, panels);
    return sink_multiply(sink, &it.nest, to);
}

rill_status cpu_matmul(const struct cpu *cpu, const rill_kernel *kernel, void *const buffers[])
{
    rill_status status = kernel->before ? cpu_map(cpu, kernel, buffers) : RILL_OK;
    if (status)
        return status;
    const rill_product *p = kernel->product;
    bool suits_nest = is_nested(kernel);
    int64_t batches = shape_count((rill_shape){p->rank, p->dims});
    struct tiling t = {cpu,
                       kernel,
                       buffers,
                       p->n,
                       .has_epilogues = suits_nest && kernel->dtype == RILL_FLOAT32,
                       .compute = multiply_tile,
                       .mend = mend};
    if (kernel->panels ? kernel->panels == RILL_FLOAT32 : kernel->packed != 0)
        tiling_cut(&t, microkernel_of(cpu, kernel->dtype), batches, p->m, p->n, p->k);
    else if (suits_nest)
        tiling_cut_tall(&t, microkernel_of(cpu, kernel->dtype), batches, p->m, p->n, p->k);
    else if (is_own(kernel) || is_turned_row(kernel))
        cut_row(&t, p, batches);
    else if (p->m == 1 || p->n == 1)
        cut_dot_products(&t, p);
    else
        cut_for_blas(&t, p, batches);
    if (kernel->search && suits_nest) /* the tile is kept in scratch memory */
        t.columns = MIN(t.columns, SLAB_COLUMNS);
    /* With a vector, each term is a load from memory, which takes a few multiply-adds' time. */
    tiling_count(&t, batches, p->m, p->n, p->m == 1 || p->n == 1 ? 2 * p->k : p->k);
    return kernel->search ? best_find(&t, batches * p->m) : tiling_run(&t);
}
