/* examples/cholesky_mpi on StarPU-MPI: the same kernels, owners, order and priorities. */
#include "examples/tiles.h"

#include <err.h>
#include <starpu_mpi.h>
#include <stdlib.h>

enum { LAST_TAG = INT32_MAX };

static starpu_data_handle_t *tiles;
static int rank, ranks;

struct work {
    rill_task_fn *function;
    struct tile tile;
};

static void run(void *buffers[], void *arg)
{
    struct work work;
    void *pointers[3];
    starpu_codelet_unpack_args(arg, &work);
    for (int i = 0; i < starpu_task_get_current()->cl->nbuffers; i++)
        pointers[i] = (void *)STARPU_VECTOR_GET_PTR(buffers[i]); /* NOLINT(*-no-int-to-ptr) */
    if (work.function(NULL, pointers, &work.tile))
        errx(1, "a kernel has failed");
}

static struct starpu_codelet codelets[] = {
    {.cpu_funcs = {run}, .nbuffers = 1, .modes = {STARPU_RW}},
    {.cpu_funcs = {run}, .nbuffers = 2, .modes = {STARPU_RW, STARPU_R}},
    {.cpu_funcs = {run}, .nbuffers = 3, .modes = {STARPU_RW, STARPU_R, STARPU_R}},
};

static void submit(rill_task_fn *function, struct tile tile, starpu_data_handle_t a,
                   starpu_data_handle_t b)
{
    struct work work = {function, tile};
    /* The list ends at the first mode that is 0. */
    if (starpu_mpi_task_insert(MPI_COMM_WORLD, &codelets[!!a + !!b], STARPU_VALUE, &work,
                               sizeof work, STARPU_PRIORITY, -tile.column, STARPU_RW,
                               AT(tile.row, tile.column), a ? STARPU_R : 0, a, b ? STARPU_R : 0, b,
                               0))
        errx(1, "StarPU refused a task");
}

static void factorise(int count, int side)
{
    for (int k = 0; k < count; k++) {
        submit(potrf, (struct tile){side, k, k}, NULL, NULL);
        for (int i = k + 1; i < count; i++)
            submit(trsm, (struct tile){side, i, k}, AT(k, k), NULL);
        for (int j = k + 1; j < count; j++)
            for (int i = j; i < count; i++)
                submit(update, (struct tile){side, i, j}, AT(i, k), AT(j, k));
        for (int i = k; i < count; i++)
            starpu_mpi_cache_flush(MPI_COMM_WORLD, AT(i, k));
    }
}

/* Where StarPU's MPI thread runs the tasks too, it does so only while it expects a message. */
static double seconds_when_all_are_done(void)
{
    static char bytes[2];
    starpu_data_handle_t ends[2];
    for (int i = 0; i < 2; i++)
        starpu_variable_data_register(&ends[i], STARPU_MAIN_RAM, (uintptr_t)&bytes[i], 1);
    starpu_mpi_irecv_detached(ends[0], rank, LAST_TAG, MPI_COMM_WORLD, NULL, NULL);
    starpu_task_wait_for_all();
    starpu_mpi_isend_detached(ends[1], rank, LAST_TAG, MPI_COMM_WORLD, NULL, NULL);
    starpu_mpi_wait_for_all(MPI_COMM_WORLD);
    for (int i = 0; i < 2; i++)
        starpu_data_unregister(ends[i]);
    starpu_mpi_barrier(MPI_COMM_WORLD);
    return seconds();
}

/* Gathers L, and sums the squares of A and of A - L L^T. */
static void measure(struct tiling tiling, double *storage, double squares[2])
{
    size_t values = tiling.tile_bytes / sizeof(double);
    MPI_Allreduce(MPI_IN_PLACE, storage, (int)(tiling.n_tiles * values), MPI_DOUBLE, MPI_SUM,
                  MPI_COMM_WORLD);
    double *rest = malloc(tiling.tile_bytes);
    for (int i = 0; i < tiling.count; i++) {
        for (int j = 0; j <= i && i % ranks == rank; j++) {
            struct tile t = {tiling.side, i, j};
            fill(NULL, (void *[]){rest}, &t);
            add_squares(NULL, (void *[]){&squares[0], rest}, &t);
            for (int k = 0; k <= j; k++)
                update(NULL,
                       (void *[]){rest, storage + (size_t)(&AT(i, k) - tiles) * values,
                                  storage + (size_t)(&AT(j, k) - tiles) * values},
                       &t);
            add_squares(NULL, (void *[]){&squares[1], rest}, &t);
        }
    }
    MPI_Allreduce(MPI_IN_PLACE, squares, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    free(rest);
}

int main(int argc, char **argv)
{
    struct tiling tiling = tiling_from_options(argc, argv);
    int level;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
    struct starpu_conf conf; /* STARPU_MPI_DRIVER_CALL_FREQUENCY needs one */
    if (starpu_conf_init(&conf) || starpu_mpi_init_conf(NULL, NULL, 0, MPI_COMM_WORLD, &conf))
        errx(1, "StarPU did not start");
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    size_t values = tiling.tile_bytes / sizeof(double);
    double *storage = calloc(tiling.n_tiles, tiling.tile_bytes);
    if (!storage || !(tiles = calloc(tiling.n_tiles, sizeof(starpu_data_handle_t))))
        err(1, "the matrix");
    for (int i = 0, n = 0; i < tiling.count; i++) {
        for (int j = 0; j <= i; j++, n++) {
            int owner = tile_owner(i, j, ranks);
            double *tile = owner == rank ? storage + (size_t)n * values : NULL;
            if (tile)
                fill(NULL, (void *[]){tile}, &(struct tile){tiling.side, i, j});
            starpu_vector_data_register(&tiles[n], tile ? STARPU_MAIN_RAM : -1, (uintptr_t)tile,
                                        (uint32_t)values, sizeof(double));
            starpu_mpi_data_register(tiles[n], n, owner);
        }
    }

    double start = seconds_when_all_are_done();
    factorise(tiling.count, tiling.side);
    double elapsed = seconds_when_all_are_done() - start, squares[2] = {0, 0};

    for (size_t n = 0; n < tiling.n_tiles; n++)
        starpu_data_unregister(tiles[n]);
    starpu_mpi_shutdown();
    measure(tiling, storage, squares);
    if (rank == 0)
        report(tiling, elapsed, squares);
    free(storage);
    return MPI_Finalize();
}
