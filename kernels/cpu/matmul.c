/* Matrix products, cut into tiles of the result. Each tile is one single-threaded OpenBLAS call,
 * followed by the `after` map while the tile is in cache. */
#include "base/shape.h"
#include "kernels/cpu/blas.h"
#include "kernels/cpu/tail.h"

/* OpenBLAS repacks both operands for each tile, so large tiles waste least: about a tenth of the
 * time at 512 a side, and a twentieth at 1024. Tiles shrink only to make enough parts. */
static const struct {
    int64_t side, until_parts;
} shrink_to[] = {{2048, INT64_MAX}, {1024, 32}, {512, 16}, {256, 8}, {64, 2}};

/* Multiply-adds that are worth a part of their own: about ten microseconds. */
#define PART_WORK (INT64_C(1) << 19)

struct tiling {
    struct plan after;
    const rill_kernel *kernel;
    void *const *buffers;
    int64_t rows, columns; /* of a tile */
    int64_t down, across;  /* tiles in a matrix */
    int64_t tiles, tiles_per_part;
};

static int64_t side_for(int64_t length, int64_t pieces)
{
    return MIN(ROUND_UP(CEIL_DIV(length, pieces), 16), length);
}

static void choose_tiles(struct tiling *t, const rill_product *p)
{
    int64_t batches = shape_count((rill_shape){p->rank, p->dims}), down = 1, across = 1;
    for (size_t i = 0; i < COUNT_OF(shrink_to); i++) {
        for (;;) {
            t->rows = side_for(p->m, down);
            t->columns = side_for(p->n, across);
            int64_t longer = MAX(t->rows, t->columns), area = t->rows * t->columns;
            bool fits = i == 0 && area <= shrink_to[0].side * shrink_to[0].side;
            if (fits || longer < (i ? 2 : 1) * shrink_to[i].side || area < 2 * PART_WORK / p->k ||
                batches * down * across >= shrink_to[i].until_parts)
                break;
            *(t->rows >= t->columns ? &down : &across) *= 2;
        }
    }
    t->down = CEIL_DIV(p->m, t->rows);
    t->across = CEIL_DIV(p->n, t->columns);
    t->tiles = batches * t->down * t->across;
    t->tiles_per_part = MAX(PART_WORK / p->k / (t->rows * t->columns), 1);
}

static const char *element_at(const struct tiling *t, const rill_matrix *matrix, int64_t batch,
                              int64_t row, int64_t column)
{
    const rill_product *p = t->kernel->product;
    int64_t offset = matrix->batch.offset;
    for (size_t axis = p->rank; axis-- > 0; batch /= p->dims[axis])
        offset += batch % p->dims[axis] * matrix->batch.strides[axis];
    offset += matrix->transposed ? column * matrix->lead + row : row * matrix->lead + column;
    return (const char *)t->buffers[matrix->batch.buffer] +
           offset * (ptrdiff_t)dtypes[t->kernel->dtype].size;
}

static void multiply_tile(const struct tiling *t, struct tail *tail, int64_t tile)
{
    const rill_product *p = t->kernel->product;
    size_t size = dtypes[t->kernel->dtype].size;
    int64_t batch = tile / t->down / t->across;
    int64_t row = tile % t->down * t->rows, column = tile / t->down % t->across * t->columns;
    int64_t start = (batch * p->m + row) * p->n + column;
    struct gemm gemm = {
        .dtype = t->kernel->dtype,
        .m = (int)MIN(t->rows, p->m - row),
        .n = (int)MIN(t->columns, p->n - column),
        .k = (int)p->k,
        .a_layout = &p->a,
        .b_layout = &p->b,
        .a = element_at(t, &p->a, batch, row, 0),
        .b = element_at(t, &p->b, batch, 0, column),
        .c = tail->scratch ? tail->scratch : (char *)t->buffers[0] + (size_t)start * size,
        .c_lead = (int)(tail->scratch ? t->columns : p->n),
    };
    blas_gemm(&gemm);
    if (gemm.n == p->n) { /* the rows follow on from each other */
        tail_apply(tail, start, (size_t)gemm.m * (size_t)gemm.n, gemm.c);
        return;
    }
    for (int64_t i = 0; i < gemm.m; i++)
        tail_apply(tail, start + i * p->n, (size_t)gemm.n,
                   (char *)gemm.c + (size_t)(i * gemm.c_lead) * size);
}

static rill_status matmul_part(size_t index, void *context)
{
    const struct tiling *t = context;
    struct tail tail;
    rill_status status = tail_open(&tail, t->kernel, &t->after, (size_t)(t->rows * t->columns));
    if (status)
        return status;
    int64_t first = (int64_t)index * t->tiles_per_part;
    for (int64_t tile = first; tile < MIN(first + t->tiles_per_part, t->tiles); tile++)
        multiply_tile(t, &tail, tile);
    tail_close(&tail);
    return RILL_OK;
}

rill_status cpu_matmul(const struct cpu *cpu, const rill_kernel *kernel, void *const buffers[])
{
    if (!cpu->keep_blas_threads)
        blas_use_one_thread();
    struct tiling t;
    t.kernel = kernel;
    t.buffers = buffers;
    choose_tiles(&t, kernel->product);
    if (kernel->after)
        plan_init(&t.after, cpu, kernel->after, buffers);
    return cpu->host->split(cpu->device, (size_t)CEIL_DIV(t.tiles, t.tiles_per_part), matmul_part,
                            &t);
}
