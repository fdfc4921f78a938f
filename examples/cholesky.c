/* A tiled Cholesky factorisation, A = L L^T, with OpenBLAS and LAPACK kernels as tasks.
 *
 * The loops are the serial algorithm's. Each call names the tiles that it reads and updates, and
 * Rill works out the rest.
 */
#include "cli.h"
#include "tiles.h"

#include <err.h>
#include <stdlib.h>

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

int main(int argc, char **argv)
{
    struct tiling tiling = tiling_from_options(argc, argv);
    int side = tiling.side, count = tiling.count;
    size_t n_tiles = tiling.n_tiles;
    rill_runtime *rt = rill_runtime_new(NULL);
    rill_group *group = rt ? rill_group_new(rt) : NULL;
    rill_data *matrix = group ? rill_data_new(rt, n_tiles * tiling.tile_bytes) : NULL;
    if (!matrix)
        errx(1, "%s", rill_last_error());
    rill_data **tiles = calloc(n_tiles, sizeof(rill_data *));
    if (!tiles)
        err(1, "the list of tiles");
    cli_check(rill_data_split(matrix, n_tiles, NULL, tiles));
    for (int i = 0; i < count; i++)
        for (int j = 0; j <= i; j++)
            submit(group, "fill", fill, (struct tile){side, i, j},
                   (rill_access){AT(i, j), RILL_WRITE}, NULL, NULL);
    cli_check(rill_wait(group));

    double start = seconds();
    factorise(group, tiles, count, side);
    cli_check(rill_wait(group));
    double elapsed = seconds() - start;

    double squares[2] = {0, 0};
    rill_data *sums[2];
    for (int i = 0; i < 2; i++) {
        sums[i] = rill_data_wrap(rt, &squares[i], sizeof(double));
        cli_check(rill_data_set_reduction(sums[i], zero, add, NULL));
    }
    for (int i = 0; i < count; i++)
        for (int j = 0; j <= i; j++)
            measure(rt, group, tiles, (struct tile){side, i, j}, sums[0], sums[1]);
    cli_check(rill_group_free(group));

    for (size_t i = 0; i < n_tiles; i++)
        rill_data_release(tiles[i]);
    free(tiles);
    rill_data_release(matrix);
    rill_data_release(sums[0]);
    rill_data_release(sums[1]);
    cli_check(rill_runtime_free(rt));

    report(tiling, elapsed, squares);
    return 0;
}
