/* As jk = (j^2 + k^2 - (k - j)^2) / 2, a transform is a product with the chirp e^(-pi i j^2 / n), a
 * convolution with its conjugate, and another such product.
 *
 * Each product first swaps real and imaginary parts. In the middle one, that conjugates the filter
 * and makes the way back a forward transform. The last one swaps them back. */
#include "kernels/cpu/fourier/bluestein.h"

#include "kernels/cpu/fourier/roots.h"
#include "kernels/cpu/reals.h"

#include <string.h>

/* The rows of the matrix that are not all padding. */
static int64_t chirp_rows(const struct fft_plan *plan)
{
    return CEIL_DIV(fft_points(&plan->problem), plan->matrix.row.count);
}

static struct fft_region chirp_tile(const struct fft_plan *plan, int64_t tile)
{
    int64_t rows = chirp_rows(plan);
    return (struct fft_region){plan->chirp + tile * rows * plan->point_size, rows,
                               plan->point_size};
}

static struct fft_region filter_tile(const struct fft_plan *plan, int64_t tile)
{
    int64_t columns = plan->matrix.row.count;
    return (struct fft_region){plan->filter + tile * columns * plan->point_size, columns,
                               plan->point_size};
}

/* ---- The convolution ---- */

static void multiply(const struct fft_plan *plan, char *out, const fft_slot *order,
                     const char *points, struct fft_region factors)
{
    plan->problem.loops->swap_and_multiply(out, order, points, factors.first, factors.pieces);
}

static void begin(const struct fft_job *job, int64_t tile, char *room)
{
    const struct fft_plan *plan = job->plan;
    const struct fft_passes *column = &plan->matrix.column;
    struct fft_region chirp = chirp_tile(plan, tile);
    char *loaded = room + fft_longest_tile(plan);
    struct fft_region later = fft_load_columns(job, tile, loaded, chirp.pieces);
    memset(room, 0, (size_t)(column->count * plan->point_size));
    multiply(plan, room, column->order, loaded, chirp);
    fft_transform_columns(job, &plan->matrix, tile, room, later);
}

static void apply_filter(const struct fft_job *job, int64_t tile, char *room)
{
    const struct fft_plan *plan = job->plan;
    struct fft_region filter = filter_tile(plan, tile), none = {0};
    const char *terms =
        fft_transform_rows(job, &plan->matrix, tile, job->is_shared ? filter : none);
    multiply(plan, room, plan->back.column.order, terms, filter);
    fft_transform_columns(job, &plan->back, tile, room, none);
}

static void finish(const struct fft_job *job, int64_t tile, char *room)
{
    const struct fft_plan *plan = job->plan;
    const char *points = fft_transform_rows(job, &plan->back, tile, fft_result_region(job, tile));
    multiply(plan, room, NULL, points, chirp_tile(plan, tile));
    fft_store_columns(job, tile, room);
}

rill_status fft_convolve(const struct fft_job *job)
{
    const struct fft_matrix *matrix = &job->plan->matrix;
    rill_status status = fft_run_step(job, begin, matrix->row.tiles);
    status = status ? status : fft_run_step(job, apply_filter, matrix->column.tiles);
    return status ? status : fft_run_step(job, finish, matrix->row.tiles);
}

/* ---- Making the tables ---- */

/* It is 0 beyond the signal's length. */
static struct root chirp_at(int64_t j, int64_t n)
{
    __extension__ typedef unsigned __int128 wide;
    return j < n ? fft_root((int64_t)((wide)j * (wide)j % (wide)(2 * n)), 2 * n) : (struct root){0};
}

/* The filter is the transform of the chirp, with its negative indices wrapped around. */
static void make_chirp(const struct fft_job *job, int64_t tile, char *room)
{
    const struct fft_plan *plan = job->plan;
    const struct fft_passes *column = &plan->matrix.column;
    struct fft_region chirp = chirp_tile(plan, tile);
    int64_t lanes = plan->problem.loops->lanes, columns = plan->matrix.row.count;
    for (int64_t i = 0; i < column->count; i++) {
        char *point = room + column->order[i] * plan->point_size;
        for (int64_t lane = 0; lane < lanes; lane++) {
            int64_t j = i * columns + MIN(tile * lanes + lane, columns - 1);
            struct root root =
                chirp_at(MIN(j, column->count * columns - j), fft_points(&plan->problem));
            set_real(plan->problem.dtype, point, lane, root.re);
            set_real(plan->problem.dtype, point, lanes + lane, root.im);
        }
        if (i < chirp.pieces)
            memcpy((char *)chirp.first + i * plan->point_size, point, (size_t)plan->point_size);
    }
    fft_transform_columns(job, &plan->matrix, tile, room, (struct fft_region){0});
}

/* It is divided by its length, for the way back. */
static void make_filter(const struct fft_job *job, int64_t tile, char *room)
{
    (void)room;
    const struct fft_plan *plan = job->plan;
    const struct fft_matrix *matrix = &plan->matrix;
    const char *terms = fft_transform_rows(job, matrix, tile, (struct fft_region){0});
    char *filter = (char *)filter_tile(plan, tile).first;
    double length = (double)(matrix->column.count * matrix->row.count);
    for (int64_t i = 0; i < matrix->row.count * 2 * plan->problem.loops->lanes; i++)
        set_real(plan->problem.dtype, filter, i, real_at(plan->problem.dtype, terms, i) / length);
}

rill_status fft_fill_chirp(const struct cpu *cpu, const struct fft_plan *plan)
{
    void *room;
    rill_status status = cpu->host->borrow(cpu->device, fft_job_room(plan), &room);
    if (status)
        return status;
    const struct fft_job job = {cpu, plan, room, .is_shared = true};
    status = fft_run_step(&job, make_chirp, plan->matrix.row.tiles);
    status = status ? status : fft_run_step(&job, make_filter, plan->matrix.column.tiles);
    cpu->host->give_back(cpu->device, room, fft_job_room(plan));
    return status;
}
