#include "kernels/cpu/fourier/rows.h"

#include "kernels/cpu/fourier/bluestein.h"
#include "kernels/cpu/reals.h"

/* A long row fetches its next tile, and a short one the same tile of the next row. */
static bool is_long(const struct fft_job *job)
{
    const struct fft_plan *plan = job->plan;
    return job->is_shared ||
           (size_t)(plan->problem.length * plan->real_size) > job->cpu->cache_bytes / 16;
}

/* ---- Complex numbers ---- */

static void transform_columns(const struct fft_job *job, int64_t tile, char *room)
{
    const struct fft_matrix *matrix = &job->plan->matrix;
    struct fft_region later = fft_load_columns(job, tile, room, matrix->column.count);
    fft_transform_columns(job, matrix, tile, room, later);
}

static void transform_rows(const struct fft_job *job, int64_t tile, char *room)
{
    (void)room;
    struct fft_region later = fft_result_region(job, tile);
    fft_store_columns(job, tile, fft_transform_rows(job, &job->plan->matrix, tile, later));
}

static rill_status transform(const struct fft_job *job)
{
    const struct fft_matrix *matrix = &job->plan->matrix;
    if (job->plan->chirp)
        return fft_convolve(job);
    rill_status status = fft_run_step(job, transform_columns, matrix->row.tiles);
    return status ? status : fft_run_step(job, transform_rows, matrix->column.tiles);
}

/* ---- Pairs of reals ---- */

enum { MIXED_TOGETHER = 2048 };

static void mix_some(const struct fft_job *job, int64_t index, char *room)
{
    (void)room;
    const struct fft_mixing *mixing = &job->plan->mixing;
    int64_t first = 1 + index * MIXED_TOGETHER;
    job->plan->problem.loops->mix_row(job->out.data, job->in.data, mixing, job->out.scale, first,
                                      MIN(first + MIXED_TOGETHER, mixing->n / 2 + 1));
}

/* The first term and the last are real, and come from the two parts of one. It rounds as a tile
 * does. */
static void mix_ends(const struct fft_job *job)
{
    const struct fft_mixing *mixing = &job->plan->mixing;
    rill_dtype dtype = job->plan->problem.dtype;
    char *out = job->out.data;
    double first = real_at(dtype, job->in.data, 0);
    double other = real_at(dtype, job->in.data, mixing->is_inverse ? 2 * mixing->n : 1);
    set_real(dtype, out, 0, first + other);
    set_real(dtype, out, 1, first - other);
    if (mixing->is_inverse)
        return;
    double scale = dtype == RILL_FLOAT32 ? (float)job->out.scale : job->out.scale;
    set_real(dtype, out, 2 * mixing->n, 2 * real_at(dtype, out, 1) * scale);
    set_real(dtype, out, 2 * mixing->n + 1, 0);
    set_real(dtype, out, 0, 2 * real_at(dtype, out, 0) * scale);
    set_real(dtype, out, 1, 0);
}

static rill_status mix(const struct fft_job *job)
{
    mix_ends(job);
    return fft_run_step(job, mix_some, CEIL_DIV(job->plan->mixing.n / 2, MIXED_TOGETHER));
}

/* The result holds what the first of the two stages leaves for the second. */
static rill_status transform_pairs(struct fft_job *job)
{
    bool is_inverse = job->plan->mixing.is_inverse;
    double scale = job->out.scale;
    job->out.scale = 1;
    rill_status status = is_inverse ? mix(job) : transform(job);
    if (!is_long(job)) /* it is still the operand's next row that is fetched */
        job->in.ahead += (ptrdiff_t)((uintptr_t)job->in.data - (uintptr_t)job->out.data);
    job->in.data = job->out.data;
    job->out.scale = scale;
    return status ? status : is_inverse ? transform(job) : mix(job);
}

/* ---- Whole rows ---- */

static struct fft_view view_of(const struct fft_job *job, const struct fft_side *side,
                               int64_t columns, bool is_fetched, int64_t tiles_ahead)
{
    const struct fft_plan *plan = job->plan;
    int64_t count = plan->mixing.n ? plan->mixing.n : side->count;
    int64_t parts = plan->mixing.n ? 2 : side->parts;
    int64_t bytes = side->count * side->parts * plan->real_size;
    return (struct fft_view){NULL,
                             side->slots,
                             parts,
                             count / columns,
                             columns,
                             count % columns,
                             is_fetched || is_long(job),
                             is_long(job) ? tiles_ahead * parts * plan->point_size / 2 : bytes};
}

void fft_prepare_rows(struct fft_job *job, double scale, bool fetches_in, bool fetches_out)
{
    const struct fft_plan *plan = job->plan;
    const struct fft_matrix *last = plan->chirp ? &plan->back : &plan->matrix;
    job->in = view_of(job, &plan->in, plan->matrix.row.count, fetches_in, 1);
    job->out = view_of(job, &plan->out, last->column.count, fetches_out, 0);
    job->out.scale = fft_scale(plan, scale);
}

rill_status fft_row(const struct fft_job *prepared, char *out, const char *in)
{
    const struct fft_problem *problem = &prepared->plan->problem;
    struct fft_job job = *prepared;
    job.in.data = (char *)in;
    job.out.data = out;
    rill_status status = job.plan->mixing.n ? transform_pairs(&job) : transform(&job);
    if (job.plan->chirp && problem->is_real && !problem->is_inverse)
        set_real(problem->dtype, out, 1, 0); /* where the chirps leave a rounding error */
    return status;
}
