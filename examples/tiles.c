#include "tiles.h"

#include "cli.h"

#include <cblas.h>
#include <err.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

void dpotrf_(const char *triangle, const blasint *n, double *a, const blasint *lead, blasint *info,
             size_t);

static const char usage[] =
    "[--size N] [--tile N]\n"
    "Factorise a positive definite matrix in tiles, and check the residual.\n\n"
    "  --size N  rows in the matrix, at most 65536 (default 2048)\n"
    "  --tile N  rows in a tile, which divides the size into at most 1024 (default 128)\n"
    "  --help    print this\n";

struct tiling tiling_from_options(int argc, char **argv)
{
    size_t size = 2048, tile = 128;
    const struct cli_option options[] = {{"size", .count = &size}, {"tile", .count = &tile}, {0}};
    if (cli_parse(argc, argv, usage, options) != argc)
        errx(2, "unknown argument %s; try --help", argv[argc - 1]);
    if (size > 65536 || size % tile != 0 || size / tile > 1024)
        errx(2, "tiles of %zu do not suit a size of %zu; try --help", tile, size);
    openblas_set_num_threads(1);
    size_t count = size / tile;
    return (struct tiling){(int)tile, (int)count, count * (count + 1) / 2,
                           tile * tile * sizeof(double)};
}

int tile_owner(int row, int column, int ranks)
{
    int rows = 1;
    for (int n = 1; n * n <= ranks; n++)
        rows = ranks % n ? rows : n;
    return column % (ranks / rows) * rows + row % rows;
}

/* A smooth kernel matrix, with enough on the diagonal to be positive definite. */
static double entry(const struct tile *t, int i, int j)
{
    int apart = abs((t->row - t->column) * t->side + i - j);
    return 1.0 / (1 + apart) + (apart == 0);
}

rill_status fill(rill_call *call, void *const tiles[], void *arg)
{
    (void)call;
    const struct tile *t = arg;
    double *a = tiles[0];
    for (int j = 0; j < t->side; j++)
        for (int i = 0; i < t->side; i++)
            *a++ = t->row > t->column || i >= j ? entry(t, i, j) : 0;
    return RILL_OK;
}

rill_status potrf(rill_call *call, void *const tiles[], void *arg)
{
    (void)call;
    const struct tile *t = arg;
    blasint side = t->side, info;
    dpotrf_("L", &side, tiles[0], &side, &info, 1);
    return info ? rill_fail(RILL_ERR_TASK, "not positive definite at row %d",
                            t->row * t->side + (int)info)
                : RILL_OK;
}

rill_status trsm(rill_call *call, void *const tiles[], void *arg)
{
    (void)call;
    int n = ((const struct tile *)arg)->side;
    cblas_dtrsm(CblasColMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, n, n, 1, tiles[1],
                n, tiles[0], n);
    return RILL_OK;
}

/* tiles[0] -= tiles[1] tiles[2]^T; on the diagonal, for the lower triangle only. */
rill_status update(rill_call *call, void *const tiles[], void *arg)
{
    (void)call;
    const struct tile *t = arg;
    int n = t->side;
    if (t->row == t->column)
        cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, n, n, -1, tiles[1], n, 1, tiles[0], n);
    else
        cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, n, n, n, -1, tiles[1], n, tiles[2], n,
                    1, tiles[0], n);
    return RILL_OK;
}

rill_status add_squares(rill_call *call, void *const buffers[], void *arg)
{
    (void)call;
    int n = ((const struct tile *)arg)->side;
    for (const double *column = buffers[1], *end = column + (size_t)n * n; column < end;
         column += n)
        *(double *)buffers[0] += cblas_ddot(n, column, 1, column, 1);
    return RILL_OK;
}

double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void report(struct tiling tiling, double elapsed, const double squares[2])
{
    int size = tiling.side * tiling.count;
    double residual = sqrt(squares[1] / squares[0]);
    printf("%d x %d in tiles of %d: %.1f ms, %.1f GFLOP/s\nresidual: %.1e\n", size, size,
           tiling.side, 1e3 * elapsed, pow(size, 3) / 3e9 / elapsed, residual);
    if (!(residual < 1e-13))
        errx(1, "the residual is too large");
}
