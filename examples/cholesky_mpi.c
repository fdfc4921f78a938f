/* `cholesky` over MPI. The tiles are dealt block-cyclically to a grid of ranks. Every rank runs the
 * same loops, and Rill runs each task where its tile is, and sends it the others that it reads. */
#include "cli.h"
#include "ranks.h"
#include "tiles.h"

#include <err.h>
#include <stdlib.h>

static rill_mpi *mpi;
static rill_group *group;
static rill_data **tiles;

static rill_data *new_tile(struct tiling tiling, int row, int column)
{
    rill_data *tile = rill_data_new(rill_mpi_runtime(mpi), tiling.tile_bytes);
    cli_check(rill_mpi_own(mpi, tile, tile_owner(row, column, rill_mpi_size(mpi))));
    rill_data_release(tile); /* it lasts until it is disowned */
    return tile;
}

/* The further left a task's tile, the sooner other ranks will wait for it. */
static void submit(const char *name, rill_task_fn *function, struct tile tile, rill_access target,
                   rill_data *a, rill_data *b)
{
    rill_access access[] = {target, {a, RILL_READ}, {b, RILL_READ}};
    rill_mpi_submit(mpi, group,
                    RILL_TASK(.name = name, .cpu = function, .arg = &tile, .arg_size = sizeof tile,
                              .access = access, .n_access = 1 + !!a + !!b,
                              .priority = -tile.column));
}

static void factorise(int count, int side)
{
    for (int k = 0; k < count; k++) {
        submit("potrf", potrf, (struct tile){side, k, k}, (rill_access){AT(k, k), RILL_READ_WRITE},
               NULL, NULL);
        for (int i = k + 1; i < count; i++)
            submit("trsm", trsm, (struct tile){side, i, k},
                   (rill_access){AT(i, k), RILL_READ_WRITE}, AT(k, k), NULL);
        for (int j = k + 1; j < count; j++)
            for (int i = j; i < count; i++)
                submit("update", update, (struct tile){side, i, j},
                       (rill_access){AT(i, j), RILL_READ_WRITE}, AT(i, k), AT(j, k));
        for (int i = k; i < count; i++) /* frees the other ranks' copies of this column */
            rill_mpi_own(mpi, AT(i, k), tile_owner(i, k, rill_mpi_size(mpi)));
    }
}

/* Sum the squares of A, and of A - L L^T. The sums have no owner, so each rank adds to its own. */
static void measure(struct tiling tiling, struct tile t, rill_data *const sums[2])
{
    rill_data *rest = new_tile(tiling, t.row, t.column);
    submit("fill", fill, t, (rill_access){rest, RILL_WRITE}, NULL, NULL);
    submit("norm", add_squares, t, (rill_access){sums[0], RILL_COMMUTE}, rest, NULL);
    for (int k = 0; k <= t.column; k++)
        submit("update", update, t, (rill_access){rest, RILL_COMMUTE}, AT(t.row, k),
               AT(t.column, k));
    submit("norm", add_squares, t, (rill_access){sums[1], RILL_COMMUTE}, rest, NULL);
    rill_mpi_disown(mpi, rest);
}

static double seconds_when_all_are_done(void)
{
    cli_check(rill_wait(group));
    MPI_Barrier(MPI_COMM_WORLD);
    return seconds();
}

int main(int argc, char **argv)
{
    bool is_first = ranks_begin();
    struct tiling tiling = tiling_from_options(argc, argv);
    int side = tiling.side, count = tiling.count;
    mpi = ranks_start(NULL);
    group = rill_group_new(rill_mpi_runtime(mpi));
    if (!(tiles = calloc(tiling.n_tiles, sizeof(rill_data *))))
        err(1, "the list of tiles");
    for (int i = 0; i < count; i++)
        for (int j = 0; j <= i; j++)
            submit("fill", fill, (struct tile){side, i, j},
                   (rill_access){AT(i, j) = new_tile(tiling, i, j), RILL_WRITE}, NULL, NULL);

    double start = seconds_when_all_are_done();
    factorise(count, side);
    double elapsed = seconds_when_all_are_done() - start;

    double squares[2] = {0, 0};
    rill_data *sums[2];
    for (int i = 0; i < 2; i++)
        sums[i] = rill_data_wrap(rill_mpi_runtime(mpi), &squares[i], sizeof(double));
    for (int i = 0; i < count; i++)
        for (int j = 0; j <= i; j++)
            measure(tiling, (struct tile){side, i, j}, sums);
    for (int i = 0; i < 2; i++) {
        rill_mpi_all_reduce(mpi, group, sums[i], RILL_FLOAT64, RILL_MPI_SUM);
        rill_data_release(sums[i]);
    }
    cli_check(rill_group_free(group));
    free(tiles);
    ranks_end(mpi);
    if (is_first)
        report(tiling, elapsed, squares);
    return 0;
}
