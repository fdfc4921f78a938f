#include "kernels/cpu/fourier/steps.h"

#include "kernels/cpu/split.h"

/* ---- The room has two tiles, and then the tiles of the rows of each of the plan's matrices ----
 */

static int64_t rows_bytes(const struct fft_plan *plan, const struct fft_matrix *matrix)
{
    return matrix->column.tiles * fft_tile_bytes(plan, &matrix->row);
}

size_t fft_job_room(const struct fft_plan *plan)
{
    return (size_t)(2 * fft_longest_tile(plan) + rows_bytes(plan, &plan->matrix) +
                    rows_bytes(plan, &plan->back));
}

static char *rows_of(const struct fft_job *job, const struct fft_matrix *matrix)
{
    const struct fft_plan *plan = job->plan;
    return job->room + 2 * fft_longest_tile(plan) +
           (matrix == &plan->back ? rows_bytes(plan, &plan->matrix) : 0);
}

static bool streams(const struct fft_job *job)
{
    return job->is_shared && job->plan->point_size >= CACHE_LINE &&
           rows_bytes(job->plan, &job->plan->matrix) >= LEAST_STREAMED_TRANSFORM;
}

/* ---- Running a step ---- */

struct step {
    const struct fft_job *job;
    fft_step_fn *run;
};

static rill_status run_tiles(void *context, int64_t first, int64_t end)
{
    const struct step *step = context;
    const struct cpu *cpu = step->job->cpu;
    size_t bytes = fft_with_margin(2 * (size_t)fft_longest_tile(step->job->plan));
    void *room;
    rill_status status = cpu->host->borrow(cpu->device, bytes, &room);
    if (status)
        return status;
    for (int64_t tile = first; tile < end; tile++)
        step->run(step->job, tile, room);
    cpu->moves->end_streaming();
    cpu->host->give_back(cpu->device, room, bytes);
    return RILL_OK;
}

rill_status fft_run_step(const struct fft_job *job, fft_step_fn *step, int64_t tiles)
{
    enum { PARTS_EACH = 8 };
    if (job->is_shared)
        return split_range(job->cpu, tiles,
                           CEIL_DIV(tiles, PARTS_EACH * (int64_t)job->cpu->workers), run_tiles,
                           &(struct step){job, step});
    for (int64_t tile = 0; tile < tiles; tile++)
        step(job, tile, job->room);
    return RILL_OK;
}

/* ---- Loading and storing. A view may end within a tile's last row. ---- */

static inline struct fft_signals whole_rows(const struct fft_plan *plan,
                                            const struct fft_view *view, int64_t tile)
{
    int64_t first = tile * plan->problem.loops->lanes;
    int64_t lanes = MIN(plan->problem.loops->lanes, view->columns - first);
    return (struct fft_signals){fft_columns_of(view->parts),
                                view->data + first * view->parts * plan->real_size,
                                view->rows * view->parts, lanes, view->columns * view->parts};
}

/* Returns false if the tile has nothing of that row. */
static bool move_to_rest(const struct fft_plan *plan, const struct fft_view *view, int64_t tile,
                         struct fft_signals *signals)
{
    int64_t lanes = view->rest - tile * plan->problem.loops->lanes;
    if (lanes > 0)
        *signals = (struct fft_signals){
            signals->layout, signals->data + view->rows * signals->lead * plan->real_size,
            view->parts, MIN(lanes, signals->lanes)};
    return lanes > 0;
}

struct fft_region fft_load_columns(const struct fft_job *job, int64_t tile, char *points,
                                   int64_t count)
{
    const struct fft_plan *plan = job->plan;
    const struct fft_view *in = &job->in;
    struct fft_signals signals = whole_rows(plan, in, tile);
    struct fft_region later = fft_region_of(plan, &signals, in->ahead);
    if (signals.count < 2 * count)
        memset(points, 0, (size_t)(count * plan->point_size));
    plan->problem.loops->load[signals.layout](points, in->slots, &signals);
    if (move_to_rest(plan, in, tile, &signals))
        plan->problem.loops->load[signals.layout](points, in->slots + in->rows * in->parts,
                                                  &signals);
    if (tile == 0 && fft_halves_first_term(plan))
        fft_halve_first_term(plan, points, in->slots, 1);
    return in->is_fetched ? later : (struct fft_region){0};
}

static inline struct fft_signals result_rows(const struct fft_job *job, int64_t tile)
{
    struct fft_signals signals = whole_rows(job->plan, &job->out, tile);
    signals.streams = streams(job) && fft_can_stream(job->plan, &signals);
    return signals;
}

struct fft_region fft_result_region(const struct fft_job *job, int64_t tile)
{
    if (!job->out.is_fetched)
        return (struct fft_region){0};
    struct fft_signals signals = result_rows(job, tile);
    return signals.streams ? (struct fft_region){0}
                           : fft_region_of(job->plan, &signals, job->out.ahead);
}

void fft_store_columns(const struct fft_job *job, int64_t tile, const char *points)
{
    const struct fourier_loops *loops = job->plan->problem.loops;
    const struct fft_view *out = &job->out;
    struct fft_signals signals = result_rows(job, tile);
    loops->store[signals.layout](&signals, points, out->slots, out->scale);
    if (move_to_rest(job->plan, out, tile, &signals))
        loops->store[signals.layout](&signals, points, out->slots + out->rows * out->parts,
                                     out->scale);
}

/* ---- Transforming ---- */

void fft_transform_columns(const struct fft_job *job, const struct fft_matrix *matrix, int64_t tile,
                           char *points, struct fft_region fetched)
{
    const struct fft_plan *plan = job->plan;
    const struct fourier_loops *loops = plan->problem.loops;
    struct fft_prefetch prefetch =
        fft_prefetch_of(fetched, (struct fft_region){0}, fft_work(&matrix->column));
    loops->transform(points, 1, &matrix->column, &prefetch);

    int64_t first = tile * loops->lanes, count = matrix->column.count;
    if (matrix->numbers)
        loops->twiddle(points, matrix->numbers + tile * count * 2 * plan->real_size, count);
    const char *twiddles = matrix->points + (matrix->numbers ? 0 : tile * count * plan->point_size);
    loops->turn(&(struct fft_turned){rows_of(job, matrix), fft_tile_bytes(plan, &matrix->row),
                                     matrix->row.order + first, matrix->row.count - first,
                                     streams(job)},
                points, twiddles, count);
}

char *fft_transform_rows(const struct fft_job *job, const struct fft_matrix *matrix, int64_t tile,
                         struct fft_region fetched)
{
    const struct fft_plan *plan = job->plan;
    int64_t bytes = fft_tile_bytes(plan, &matrix->row);
    char *points = rows_of(job, matrix) + tile * bytes;
    struct fft_region next = {points + bytes, job->is_shared ? matrix->row.count : 0,
                              plan->point_size};
    struct fft_prefetch prefetch = fft_prefetch_of(fetched, next, fft_work(&matrix->row));
    plan->problem.loops->transform(points, 1, &matrix->row, &prefetch);
    return points;
}
