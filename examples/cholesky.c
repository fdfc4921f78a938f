/* A tiled Cholesky factorisation, A = L L^T, with OpenBLAS and LAPACK kernels as tasks.
 *
 * The loops are the serial algorithm's. Each call names the tiles that it reads and updates, and
 * Rill works out the rest. Only the lower triangle is stored, tile by tile, column-major.
 */
#include "cli.h"

#include <rill/rill.h>

#include <cblas.h>
#include <err.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

void dpotrf_(const char *triangle, const int *n, double *a, const int *lead, int *info, size_t);

static const char usage[] =
    "usage: cholesky [--size N] [--tile N]\n"
    "Factorise a positive definite matrix in tiles, and check the residual.\n\n"
    "  --size N  rows in the matrix, at most 65536 (default 2048)\n"
    "  --tile N  rows in a tile, which divides the size into at most 1024 (default 128)\n"
    "  --help    print this\n";

struct tile {
    int side, row, column; /* in tiles */
};

/* A smooth kernel matrix, with enough on the diagonal to be positive definite. */
static double entry(const struct tile *t, int i, int j)
{
    int apart = abs((t->row - t->column) * t->side + i - j);
    return 1.0 / (1 + apart) + (apart == 0);
}

static rill_status fill(rill_call *call, void *const tiles[], void *arg)
{
    (void)call;
    const struct tile *t = arg;
    double *a = tiles[0];
    for (int j = 0; j < t->side; j++)
        for (int i = 0; i < t->side; i++)
            *a++ = t->row > t->column || i >= j ? entry(t, i, j) : 0;
    return RILL_OK;
}

static rill_status potrf(rill_call *call, void *const tiles[], void *arg)
{
    (void)call;
    const struct tile *t = arg;
    int info;
    dpotrf_("L", &t->side, tiles[0], &t->side, &info, 1);
    return info ? rill_fail(RILL_ERR_TASK, "not positive definite at row %d",
                            t->row * t->side + info)
                : RILL_OK;
}

static rill_status trsm(rill_call *call, void *const tiles[], void *arg)
{
    (void)call;
    int n = ((const struct tile *)arg)->side;
    cblas_dtrsm(CblasColMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, n, n, 1, tiles[1],
                n, tiles[0], n);
    return RILL_OK;
}

/* tiles[0] -= tiles[1] tiles[2]^T; on the diagonal, for the lower triangle only. */
static rill_status update(rill_call *call, void *const tiles[], void *arg)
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

static rill_status add_squares(rill_call *call, void *const buffers[], void *arg)
{
    (void)call;
    int n = ((const struct tile *)arg)->side;
    for (const double *column = buffers[1], *end = column + (size_t)n * n; column < end;
         column += n)
        *(double *)buffers[0] += cblas_ddot(n, column, 1, column, 1);
    return RILL_OK;
}

static void zero(void *value, size_t bytes, void *context)
{
    (void)bytes, (void)context;
    *(double *)value = 0;
}

static void add(void *into, const void *from, size_t bytes, void *context)
{
    (void)bytes, (void)context;
    *(double *)into += *(const double *)from;
}

/* A task that uses `target` in `mode`, and reads `a` and `b` if they are given. A refusal needs no
 * check here: the next wait reports it. */
static void submit(rill_group *group, const char *name, rill_task_fn *function, struct tile tile,
                   rill_access target, rill_data *a, rill_data *b)
{
    rill_access access[] = {target, {a, RILL_READ}, {b, RILL_READ}};
    rill_submit(group,
                RILL_TASK(.name = name, .cpu = function, .arg = &tile, .arg_size = sizeof tile,
                          .access = access, .n_access = 1 + !!a + !!b));
}

#define AT(i, j) tiles[(i) * ((i) + 1) / 2 + (j)]

static void factorise(rill_group *group, rill_data *const tiles[], int count, int side)
{
    for (int k = 0; k < count; k++) {
        submit(group, "potrf", potrf, (struct tile){side, k, k},
               (rill_access){AT(k, k), RILL_READ_WRITE}, NULL, NULL);
        for (int i = k + 1; i < count; i++)
            submit(group, "trsm", trsm, (struct tile){side, i, k},
                   (rill_access){AT(i, k), RILL_READ_WRITE}, AT(k, k), NULL);
        for (int j = k + 1; j < count; j++)
            for (int i = j; i < count; i++)
                submit(group, "update", update, (struct tile){side, i, j},
                       (rill_access){AT(i, j), RILL_READ_WRITE}, AT(i, k), AT(j, k));
    }
}

/* Sum the squares of A into `before`, and of A - L L^T into `after`, a tile at a time. */
static void measure(rill_runtime *rt, rill_group *group, rill_data *const tiles[], struct tile t,
                    rill_data *before, rill_data *after)
{
    rill_data *rest = rill_data_new(rt, (size_t)t.side * t.side * sizeof(double));
    submit(group, "fill", fill, t, (rill_access){rest, RILL_WRITE}, NULL, NULL);
    submit(group, "norm", add_squares, t, (rill_access){before, RILL_REDUCE}, rest, NULL);
    for (int k = 0; k <= t.column; k++)
        submit(group, "update", update, t, (rill_access){rest, RILL_COMMUTE}, AT(t.row, k),
               AT(t.column, k));
    submit(group, "norm", add_squares, t, (rill_access){after, RILL_REDUCE}, rest, NULL);
    rill_data_release(rest);
}

static void check(rill_status status)
{
    if (status)
        errx(1, "%s", rill_last_error());
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
    size_t size = 2048, tile = 128;
    const struct cli_option options[] = {{"size", .count = &size}, {"tile", .count = &tile}, {0}};
    if (cli_parse(argc, argv, usage, options) != argc)
        errx(2, "unknown argument %s; try --help", argv[argc - 1]);
    if (size > 65536 || size % tile != 0 || size / tile > 1024)
        errx(2, "tiles of %zu do not suit a size of %zu; try --help", tile, size);
    int side = (int)tile, count = (int)(size / tile);
    size_t n_tiles = (size_t)count * (count + 1) / 2;

    openblas_set_num_threads(1); /* the workers are the parallelism */
    rill_runtime *rt = rill_runtime_new(NULL);
    rill_group *group = rt ? rill_group_new(rt) : NULL;
    rill_data *matrix = group ? rill_data_new(rt, n_tiles * tile * tile * sizeof(double)) : NULL;
    if (!matrix)
        errx(1, "%s", rill_last_error());
    rill_data **tiles = calloc(n_tiles, sizeof(rill_data *));
    if (!tiles)
        err(1, "the list of tiles");
    check(rill_data_split(matrix, n_tiles, NULL, tiles));
    for (int i = 0; i < count; i++)
        for (int j = 0; j <= i; j++)
            submit(group, "fill", fill, (struct tile){side, i, j},
                   (rill_access){AT(i, j), RILL_WRITE}, NULL, NULL);
    check(rill_wait(group));

    double start = seconds();
    factorise(group, tiles, count, side);
    check(rill_wait(group));
    double elapsed = seconds() - start;

    double squares[2] = {0, 0};
    rill_data *sums[2];
    for (int i = 0; i < 2; i++) {
        sums[i] = rill_data_wrap(rt, &squares[i], sizeof(double));
        check(rill_data_set_reduction(sums[i], zero, add, NULL));
    }
    for (int i = 0; i < count; i++)
        for (int j = 0; j <= i; j++)
            measure(rt, group, tiles, (struct tile){side, i, j}, sums[0], sums[1]);
    check(rill_group_free(group));

    for (size_t i = 0; i < n_tiles; i++)
        rill_data_release(tiles[i]);
    free(tiles);
    rill_data_release(matrix);
    rill_data_release(sums[0]);
    rill_data_release(sums[1]);
    check(rill_runtime_free(rt));

    double residual = sqrt(squares[1] / squares[0]);
    printf("%zu x %zu in tiles of %zu: %.1f ms, %.1f GFLOP/s\nresidual: %.1e\n", size, size, tile,
           1e3 * elapsed, pow((double)size, 3) / 3e9 / elapsed, residual);
    if (!(residual < 1e-13))
        errx(1, "the residual is too large");
    return 0;
}
