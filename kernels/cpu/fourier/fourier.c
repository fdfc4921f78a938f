/* The kernels of Fourier transforms. They choose how the signals meet the lanes of a vector, which
 * changes no bits, and share them among the workers. */
#include "kernels/cpu/evaluate.h"
#include "kernels/cpu/fourier/cache.h"
#include "kernels/cpu/fourier/lanes.h"
#include "kernels/cpu/fourier/rows.h"
#include "kernels/cpu/split.h"

/* [outer, length, inner], where each index of `outer` is a plane. */
struct batch {
    const struct cpu *cpu;
    const struct fft_plan *plan;
    const struct plan *map; /* gives the operand, if `in` is NULL */
    const char *in;
    char *out;
    int64_t outer, inner;
    double scale;
};

static int64_t plane_reals(const struct batch *b, const struct fft_side *side)
{
    return side->count * b->inner * side->parts;
}

static int64_t plane_bytes(const struct batch *b, const struct fft_side *side)
{
    return plane_reals(b, side) * b->plan->real_size;
}

static rill_status evaluate(const struct plan *map, int64_t first, int64_t count, void *out)
{
    struct evaluator evaluator;
    rill_status status = evaluator_open(&evaluator, map);
    if (!status) {
        evaluate_into(&evaluator, first, (size_t)count, NULL, out);
        evaluator_close(&evaluator);
    }
    return status;
}

/* Units in a part, if each has this many signals. */
static int64_t part_length(const struct batch *b, int64_t signals)
{
    return MAX(PART_ELEMENTS / 2 / (signals * b->plan->problem.length), 1);
}

/* ---- Whole planes: one in each lane, or a row that is spread over them ---- */

static int64_t planes_together(const struct batch *b)
{
    return b->plan->problem.per_lane ? b->plan->problem.loops->lanes : 1;
}

static rill_status transform_planes(const struct batch *b, int64_t first, int64_t count,
                                    const char *in, char *room, bool is_shared)
{
    const struct fft_plan *plan = b->plan;
    char *out = b->out + first * plane_bytes(b, &plan->out);
    if (!plan->problem.per_lane)
        return fft_row(&(struct fft_row){b->cpu, plan, in, out, room, b->scale, is_shared});
    int64_t from = plane_reals(b, &plan->in), to = plane_reals(b, &plan->out);
    fft_lanes(plan, &(struct fft_signals){IN_ROWS, out, to, count, to},
              &(struct fft_signals){IN_ROWS, (char *)in, from, count, from}, b->scale, room);
    return RILL_OK;
}

static rill_status run_planes(const struct batch *b, int64_t first, int64_t end, bool is_shared)
{
    const struct fft_plan *plan = b->plan;
    int64_t together = planes_together(b), elements = plan->in.count * b->inner;
    size_t work = plan->problem.per_lane ? fft_lanes_room(plan) : fft_row_room(plan);
    size_t bytes = work + (b->in ? 0 : (size_t)(together * plane_bytes(b, &plan->in)));
    void *room;
    rill_status status = b->cpu->host->borrow(b->cpu->device, bytes, &room);
    if (status)
        return status;
    for (int64_t at = first; !status && at < end; at += together) {
        int64_t count = MIN(together, end - at);
        const char *in = b->in ? b->in + at * plane_bytes(b, &plan->in) : (char *)room + work;
        if (!b->in)
            status = evaluate(b->map, at * elements, count * elements, (char *)room + work);
        status = status ? status : transform_planes(b, at, count, in, room, is_shared);
    }
    b->cpu->host->give_back(b->cpu->device, room, bytes);
    return status;
}

static rill_status planes_part(void *context, int64_t first, int64_t end)
{
    return run_planes(context, first, end, false);
}

/* A huge row is always shared, so that there is only one set of tiles for it. */
static bool shares_rows(const struct batch *b)
{
    enum { LEAST_SHARED = 1 << 14, HUGE_ROW = 1 << 19 };
    const struct fft_matrix *matrix = &b->plan->matrix;
    int64_t points = matrix->column.count * matrix->row.count;
    return !b->plan->problem.per_lane &&
           (points >= HUGE_ROW ||
            (points >= LEAST_SHARED && is_worth_cutting(b->cpu, b->outer, 1.3)));
}

/* ---- Columns: each lane has one, from neighbours in a plane ---- */

static bool is_in_columns(const struct batch *b)
{
    return b->plan->problem.per_lane == 1 && b->inner > 1;
}

static struct fft_signals columns_of(const struct batch *b, const char *data,
                                     const struct fft_side *side, int64_t tile)
{
    int64_t lanes = b->plan->problem.loops->lanes, tiles = CEIL_DIV(b->inner, lanes);
    int64_t first = tile % tiles * lanes;
    data += tile / tiles * plane_bytes(b, side) + first * side->parts * b->plan->real_size;
    return (struct fft_signals){fft_columns_of(side->parts), (char *)data,
                                side->count * side->parts, MIN(lanes, b->inner - first),
                                b->inner * side->parts};
}

static rill_status columns_part(void *context, int64_t first, int64_t end)
{
    const struct batch *b = context;
    void *room;
    rill_status status = b->cpu->host->borrow(b->cpu->device, fft_lanes_room(b->plan), &room);
    if (status)
        return status;
    for (int64_t tile = first; tile < end; tile++) {
        struct fft_signals in = columns_of(b, b->in, &b->plan->in, tile);
        struct fft_signals out = columns_of(b, b->out, &b->plan->out, tile);
        fft_lanes(b->plan, &out, &in, b->scale, room);
    }
    b->cpu->host->give_back(b->cpu->device, room, fft_lanes_room(b->plan));
    return RILL_OK;
}

/* ---- Columns that cannot lie in lanes are transposed into rows, and back ---- */

struct transposing {
    const struct cpu *cpu;
    char *out;
    const char *in;
    int64_t rows, columns, size; /* of each plane of `in` */
};

/* A band cuts the longer side. */
static int64_t band_length(const struct transposing *t)
{
    return MAX(PART_ELEMENTS / MIN(t->rows, t->columns), CACHE_LINE);
}

static int64_t bands_in_plane(const struct transposing *t)
{
    return CEIL_DIV(MAX(t->rows, t->columns), band_length(t));
}

static rill_status transpose_bands(void *context, int64_t first, int64_t end)
{
    const struct transposing *t = context;
    for (int64_t band = first, length = band_length(t); band < end; band++) {
        int64_t plane = band / bands_in_plane(t) * t->rows * t->columns;
        int64_t start = band % bands_in_plane(t) * length;
        bool is_tall = t->rows > t->columns;
        int64_t top = is_tall ? start : 0, left = is_tall ? 0 : start;
        t->cpu->moves->transposes[t->size](
            t->out + (plane + left * t->rows + top) * t->size, t->rows,
            t->in + (plane + top * t->columns + left) * t->size, t->columns,
            (size_t)(is_tall ? t->columns : MIN(length, t->columns - left)),
            (size_t)(is_tall ? MIN(length, t->rows - top) : t->rows));
    }
    return RILL_OK;
}

static rill_status transpose_planes(struct transposing *t, int64_t planes)
{
    return split_range(t->cpu, planes * bands_in_plane(t),
                       MAX(PART_ELEMENTS / (t->rows * t->columns), 1), transpose_bands, t);
}

static rill_status run_batch(struct batch *b);

static rill_status run_transposed(const struct batch *b)
{
    const struct cpu *cpu = b->cpu;
    const struct fft_side *in = &b->plan->in, *out = &b->plan->out;
    size_t before = ROUND_UP((size_t)(b->outer * plane_bytes(b, in)), CACHE_LINE);
    size_t bytes = before + (size_t)(b->outer * plane_bytes(b, out));
    void *room;
    rill_status status = cpu->host->borrow(cpu->device, bytes, &room);
    if (status)
        return status;
    struct batch rows = {cpu, b->plan, NULL, room, (char *)room + before, b->outer * b->inner,
                         1,   b->scale};
    struct transposing there = {cpu,       room,     b->in,
                                in->count, b->inner, in->parts * b->plan->real_size};
    struct transposing back = {cpu,      b->out,     rows.out,
                               b->inner, out->count, out->parts * b->plan->real_size};
    status = transpose_planes(&there, b->outer);
    status = status ? status : run_batch(&rows);
    status = status ? status : transpose_planes(&back, b->outer);
    cpu->host->give_back(cpu->device, room, bytes);
    return status;
}

/* ---- Whole kernels ---- */

static rill_status evaluate_part(void *context, int64_t first, int64_t end)
{
    const struct batch *b = context;
    return evaluate(b->map, first, end - first,
                    (char *)b->in + (size_t)first * b->map->element_size);
}

/* Only whole planes can be evaluated as they are needed. For the rest, the operand is stored. */
static rill_status store_and_run(struct batch *b)
{
    const struct cpu *cpu = b->cpu;
    size_t bytes = (size_t)b->map->count * b->map->element_size;
    void *operand;
    rill_status status = cpu->host->borrow(cpu->device, bytes, &operand);
    if (status)
        return status;
    b->in = operand;
    status = split_range(cpu, b->map->count, plan_part_length(b->map), evaluate_part, b);
    status = status ? status : run_batch(b);
    cpu->host->give_back(cpu->device, operand, bytes);
    return status;
}

static rill_status run_batch(struct batch *b)
{
    int64_t lanes = b->plan->problem.loops->lanes, together = planes_together(b);
    bool is_transposed = !b->plan->problem.per_lane && b->inner > 1;
    if (!b->in && (is_transposed || is_in_columns(b) || shares_rows(b)))
        return store_and_run(b);
    if (is_transposed)
        return run_transposed(b);
    if (is_in_columns(b))
        return split_range(b->cpu, b->outer * CEIL_DIV(b->inner, lanes), part_length(b, lanes),
                           columns_part, b);
    if (shares_rows(b))
        return run_planes(b, 0, b->outer, true);
    return split_range(b->cpu, b->outer, together * part_length(b, together * b->inner),
                       planes_part, b);
}

/* See fft_problem.per_lane. */
static int64_t signals_per_lane(const struct fft_problem *problem, int64_t outer, int64_t inner)
{
    int64_t points = fft_points(problem), lanes = problem->loops->lanes;
    if (points > LONGEST_TABULATED || !fft_is_smooth(points))
        return 0;
    if (2 * inner > lanes)
        return 1;
    return points > LONGEST_UNSPLIT ? 0 : outer > inner ? inner : 1;
}

rill_status cpu_fourier(const struct cpu *cpu, const rill_kernel *kernel, void *const buffers[])
{
    rill_dtype dtype = dtype_real(kernel->dtype);
    struct fft_problem problem = {cpu->fourier[dtype == RILL_FLOAT64], dtype,
                                  kernel->dtype == dtype || map_dtype(kernel->before) == dtype,
                                  kernel->kind == RILL_KERNEL_INVERSE_FFT, kernel->extent};
    problem.per_lane = signals_per_lane(&problem, kernel->outer, kernel->inner);
    const struct fft_plan *plan = fft_plan_acquire(cpu, &problem);
    if (!plan)
        return RILL_ERR_MEMORY;
    struct plan map;
    plan_init(&map, cpu, kernel->before, buffers);
    rill_status status =
        run_batch(&(struct batch){cpu, plan, &map, evaluate_in_place(&map, 0), buffers[0],
                                  kernel->outer, kernel->inner, kernel->epsilon});
    fft_plan_release(cpu, plan);
    return status;
}
