/* Matrix products, cut into tiles of the result. Each tile is one single-threaded call of OpenBLAS
 * or panels.c, followed by the `after` map while the tile is in cache. */
#include "base/cost.h"
#include "base/fpmode.h"
#include "base/shape.h"
#include "kernels/cpu/panels.h"
#include "kernels/cpu/redo.h"
#include "kernels/cpu/tail.h"

/* OpenBLAS repacks both operands for each tile, so large tiles waste least: about a tenth of the
 * time at 512 a side, and a twentieth at 1024. Tiles shrink only to make enough parts. */
static const struct {
    int64_t side, until_parts;
} shrink_to[] = {{2048, INT64_MAX}, {1024, 32}, {512, 16}, {256, 8}, {64, 2}};

/* Multiply-adds that are worth a part of their own: about five microseconds. */
#define PART_WORK (INT64_C(1) << 18)

struct tiling {
    struct plan after;
    const struct cpu *cpu;
    const rill_kernel *kernel;
    void *const *buffers;
    bool in_panels;
    int64_t rows, columns, rows_at_once; /* of a tile */
    int64_t down, across;                /* tiles in a matrix */
    int64_t tiles, tiles_per_part;
};

static int64_t side_for(int64_t length, int64_t pieces)
{
    return MIN(ROUND_UP(CEIL_DIV(length, pieces), 16), length);
}

/* In multiply-adds, of which a byte of a map's cost takes about one. */
static int64_t work_of_element(const struct tiling *t)
{
    return t->kernel->product->k + (t->kernel->after ? map_cost(t->kernel->after) : 0);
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
}

/* Bits do not depend on these tiles, so they can suit the workers. Each tile packs its columns of
 * `b`, so those are cut first, unless the tiles would still be taller than they are wide. */
static void cut_for_panels(struct tiling *t, const rill_product *p, int64_t batches)
{
    int64_t panel = (int64_t)(t->cpu->products->panel_bytes / dtypes[t->kernel->dtype].size);
    int64_t panels = CEIL_DIV(p->n, panel), workers = (int64_t)t->cpu->workers;
    double parts =
        (double)p->m * (double)ROUND_UP(p->n, panel) * (double)work_of_element(t) / PART_WORK;
    int64_t each = workers > 1 && parts * (double)batches > 512.0 * (double)workers ? 2 : 1;
    int64_t wanted = (int64_t)MAX(MIN(parts, (double)CEIL_DIV(workers * each, batches)), 1);
    int64_t narrowest = CEIL_DIV(128, panel);
    int64_t widest = MIN(panels_in_block(t->cpu, p->k), CEIL_DIV(2048, panel));
    bool is_tall = p->m / wanted >= p->n;
    int64_t across = MAX(is_tall ? 1 : MIN(wanted, panels / narrowest), CEIL_DIV(panels, widest));
    if (batches == 1 && workers > 1 && across > workers)
        across = MIN(ROUND_UP(across, workers), panels);
    int64_t down = MAX(CEIL_DIV(wanted, across), CEIL_DIV(p->m, 4096));
    t->columns = MIN(CEIL_DIV(panels, across) * panel, p->n);
    if (batches == 1 && CEIL_DIV(p->n, t->columns) * down < 2 * workers && wanted >= workers)
        while (CEIL_DIV(p->n, t->columns) * down % workers)
            down++; /* or the last round would leave some idle */
    t->rows = MIN(ROUND_UP(CEIL_DIV(p->m, down), STRIP_ROWS), p->m);
}

static void choose_tiles(struct tiling *t, const rill_product *p)
{
    int64_t batches = shape_count((rill_shape){p->rank, p->dims});
    (t->in_panels ? cut_for_panels : cut_for_blas)(t, p, batches);
    t->rows_at_once = t->in_panels ? panels_rows_at_once(t->rows, p->k) : t->rows;
    t->down = CEIL_DIV(p->m, t->rows);
    t->across = CEIL_DIV(p->n, t->columns);
    t->tiles = batches * t->down * t->across;
    t->tiles_per_part = MAX(PART_WORK / work_of_element(t) / (t->rows * t->columns), 1);
}

struct tile {
    struct tail *tail;
    int64_t start, row_length; /* in the whole result */
    bool has_overflowed;       /* perhaps in a block that is not finished yet */
};

static void finish_block(void *context, const struct gemm *block, int64_t row, int64_t column)
{
    struct tile *tile = context;
    if (UNLIKELY(tile->has_overflowed |= fpmode_take_overflow()))
        redo_product(block);
    int64_t together = block->n == tile->row_length ? block->m : 1;
    for (int64_t i = 0; tile->tail->plan && i < block->m; i += together)
        tail_apply(tile->tail, tile->start + (row + i) * tile->row_length + column,
                   (size_t)(block->n * together),
                   (char *)block->c + (size_t)(i * block->c_lead) * dtypes[block->dtype].size);
    if (tile->tail->plan)
        fpmode_take_overflow(); /* the map's own is no fault */
}

static rill_status multiply_tile(const struct tiling *t, struct tail *tail, int64_t index)
{
    const rill_product *p = t->kernel->product;
    size_t size = dtypes[t->kernel->dtype].size;
    int64_t batch = index / t->down / t->across;
    int64_t row = index % t->down * t->rows, column = index / t->down % t->across * t->columns;
    int64_t start = (batch * p->m + row) * p->n + column;
    struct gemm gemm = {
        .dtype = t->kernel->dtype,
        .m = (int)MIN(t->rows, p->m - row),
        .n = (int)MIN(t->columns, p->n - column),
        .k = (int)p->k,
        .a_layout = &p->a,
        .b_layout = &p->b,
        .a = matrix_element(t->kernel, t->buffers, &p->a, batch, row, 0),
        .b = matrix_element(t->kernel, t->buffers, &p->b, batch, 0, column),
        .c = tail->scratch ? tail->scratch : (char *)t->buffers[0] + (size_t)start * size,
        .c_lead = (int)(tail->scratch ? t->columns : p->n),
        .reuses_c = tail->scratch && t->rows_at_once < t->rows,
    };
    if (t->kernel->packed)
        gemm.b_panels = (char *)t->buffers[t->kernel->packed] + (size_t)(column * p->k) * size;
    struct tile tile = {tail, start, p->n};
    if (t->kernel->kind == RILL_KERNEL_MATMUL_REDO) {
        redo_product(&gemm);
        return RILL_OK;
    }
    if (t->in_panels)
        return panels_multiply(t->cpu, &gemm, finish_block, &tile);
    rill_status status = blas_gemm(t->cpu->blas, &gemm);
    if (!status)
        finish_block(&tile, &gemm, 0, 0);
    return status;
}

static rill_status matmul_part(size_t index, void *context)
{
    const struct tiling *t = context;
    struct tail tail;
    rill_status status =
        tail_open(&tail, t->kernel, &t->after, (size_t)(t->rows_at_once * t->columns));
    if (status)
        return status;
    fpmode_take_overflow();
    int64_t first = (int64_t)index * t->tiles_per_part;
    for (int64_t tile = first; !status && tile < MIN(first + t->tiles_per_part, t->tiles); tile++)
        status = multiply_tile(t, &tail, tile);
    tail_close(&tail);
    return status;
}

rill_status cpu_matmul(const struct cpu *cpu, const rill_kernel *kernel, void *const buffers[])
{
    rill_status status = kernel->before ? cpu_map(cpu, kernel, buffers) : RILL_OK;
    if (status)
        return status;
    struct tiling t;
    const rill_product *p = kernel->product;
    t.cpu = cpu;
    t.in_panels = panels_suit(cpu, kernel->dtype, p->m, p->n, p->k);
    t.kernel = kernel;
    t.buffers = buffers;
    choose_tiles(&t, kernel->product);
    t.after.map = NULL;
    if (kernel->after)
        plan_init_last(&t.after, cpu, kernel, buffers);
    return cpu->host->split(cpu->device, (size_t)CEIL_DIV(t.tiles, t.tiles_per_part), matmul_part,
                            &t);
}
