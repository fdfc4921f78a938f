/* The kernels of Fourier transforms. They choose how the signals meet the lanes of a vector, which
 * changes no bits, and share them among the workers. */
#include "base/fpmode.h"
#include "kernels/cpu/evaluate.h"
#include "kernels/cpu/fourier/cache.h"
#include "kernels/cpu/fourier/lanes.h"
#include "kernels/cpu/fourier/rows.h"
#include "kernels/cpu/fourier/transposing.h"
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

static bool exceeds_cache(const struct batch *b)
{
    return (size_t)(b->outer * plane_bytes(b, &b->plan->out)) > b->cpu->cache_bytes;
}

/* Of `units` that each have this many signals. A part's first unit has not been fetched, so parts
 * are long while there are still several for each worker. */
static int64_t part_length(const struct batch *b, int64_t units, int64_t signals)
{
    enum { PARTS_EACH = 8, LEAST_ELEMENTS = PART_ELEMENTS / 2, MOST_ELEMENTS = 16 * PART_ELEMENTS };
    int64_t elements = signals * b->plan->problem.length;
    int64_t even = units / (PARTS_EACH * (int64_t)b->cpu->workers);
    return MAX(MAX(LEAST_ELEMENTS / elements, MIN(even, MOST_ELEMENTS / elements)), 1);
}

/* ---- Whole planes: one in each lane, or a row that is spread over them ---- */

static int64_t planes_together(const struct batch *b)
{
    return b->plan->problem.per_lane ? b->plan->problem.loops->lanes : 1;
}

static void transform_planes(const struct batch *b, char *out, const char *in, int64_t count,
                             char *room)
{
    const struct fft_plan *plan = b->plan;
    int64_t in_reals = plane_reals(b, &plan->in), out_reals = plane_reals(b, &plan->out);
    struct fft_signals from = {IN_ROWS, (char *)in, in_reals, count, in_reals};
    struct fft_signals to = {IN_ROWS, out, out_reals, count, out_reals};
    struct fft_region fetched[2] = {{0}};
    if (exceeds_cache(b) && b->in)
        fetched[0] = fft_region_of(plan, &from, count * plane_bytes(b, &plan->in));
    if (exceeds_cache(b))
        fetched[1] = fft_region_of(plan, &to, 0);
    fft_lanes(plan, &to, &from, b->scale, room, fetched);
}

/* `room` is for the transforms, and `evaluated` for their operands. */
static rill_status run_in_room(const struct batch *b, int64_t first, int64_t end, bool is_shared,
                               char *room, char *evaluated)
{
    const struct fft_plan *plan = b->plan;
    struct fft_job job = {b->cpu, plan, room, is_shared};
    if (!plan->problem.per_lane)
        fft_prepare_rows(&job, b->scale, exceeds_cache(b) && b->in, exceeds_cache(b));
    rill_status status = RILL_OK;
    for (int64_t at = first, count; !status && at < end; at += count) {
        count = MIN(planes_together(b), end - at);
        int64_t elements = plan->in.count * b->inner;
        const char *in = b->in ? b->in + at * plane_bytes(b, &plan->in) : evaluated;
        char *out = b->out + at * plane_bytes(b, &plan->out);
        if (!b->in && (status = evaluate(b->map, at * elements, count * elements, evaluated)))
            break;
        if (plan->problem.per_lane)
            transform_planes(b, out, in, count, room);
        else
            status = fft_row(&job, out, in);
    }
    return status;
}

static rill_status run_planes(const struct batch *b, int64_t first, int64_t end, bool is_shared)
{
    const struct fft_plan *plan = b->plan;
    size_t work =
        fft_with_margin(plan->problem.per_lane ? fft_lanes_room(plan) : fft_job_room(plan));
    size_t bytes = work + (b->in ? 0 : (size_t)(planes_together(b) * plane_bytes(b, &plan->in)));
    void *room;
    rill_status status = b->cpu->host->borrow(b->cpu->device, bytes, &room);
    if (status)
        return status;
    status = run_in_room(b, first, end, is_shared, room, (char *)room + work);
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
    enum { LEAST_SHARED = 1 << 15, HUGE_ROW = 1 << 19 };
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

static int64_t column_tiles(const struct batch *b)
{
    return b->outer * CEIL_DIV(b->inner, b->plan->problem.loops->lanes);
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

static void transform_columns(const struct batch *b, int64_t tile, char *room)
{
    const struct fft_plan *plan = b->plan;
    struct fft_signals in = columns_of(b, b->in, &plan->in, tile);
    struct fft_signals out = columns_of(b, b->out, &plan->out, tile);
    out.streams = b->outer * plane_bytes(b, &plan->out) >= LEAST_STREAMED_TRANSFORM &&
                  fft_can_stream(plan, &out);
    struct fft_region fetched[2] = {{0}};
    if (exceeds_cache(b) && tile + 1 < column_tiles(b)) {
        struct fft_signals next = columns_of(b, b->in, &plan->in, tile + 1);
        fetched[0] = fft_region_of(plan, &next, 0);
    }
    if (exceeds_cache(b) && !out.streams)
        fetched[1] = fft_region_of(plan, &out, 0);
    fft_lanes(plan, &out, &in, b->scale, room, fetched);
}

static rill_status columns_part(void *context, int64_t first, int64_t end)
{
    const struct batch *b = context;
    size_t bytes = fft_with_margin(fft_lanes_room(b->plan));
    void *room;
    rill_status status = b->cpu->host->borrow(b->cpu->device, bytes, &room);
    if (status)
        return status;
    for (int64_t tile = first; tile < end; tile++)
        transform_columns(b, tile, room);
    b->cpu->moves->end_streaming();
    b->cpu->host->give_back(b->cpu->device, room, bytes);
    return RILL_OK;
}

/* ---- Columns that cannot lie in lanes are transposed into rows, and back ---- */

static rill_status run_batch(struct batch *b);

static rill_status run_transposed(const struct batch *b)
{
    const struct cpu *cpu = b->cpu;
    const struct fft_side *in = &b->plan->in, *out = &b->plan->out;
    int64_t size = b->plan->real_size, inner = b->inner;
    size_t before = ROUND_UP((size_t)(b->outer * plane_bytes(b, in)), CACHE_LINE);
    size_t bytes = before + (size_t)(b->outer * plane_bytes(b, out));
    void *room;
    rill_status status = cpu->host->borrow(cpu->device, bytes, &room);
    if (status)
        return status;
    char *results = (char *)room + before;
    struct batch rows = {cpu, b->plan, NULL, room, results, b->outer * inner, 1, b->scale};
    struct transposing there = {cpu, room, b->in, in->count, inner, in->parts * size};
    struct transposing back = {cpu, b->out, results, inner, out->count, out->parts * size};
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
        return split_range(b->cpu, column_tiles(b), part_length(b, column_tiles(b), lanes),
                           columns_part, b);
    if (shares_rows(b))
        return run_planes(b, 0, b->outer, true);
    return split_range(b->cpu, b->outer,
                       together * part_length(b, b->outer / together, together * b->inner),
                       planes_part, b);
}

/* See fft_problem.per_lane. A signal that is spread takes more shuffles and leaves lanes idle, most
 * of them if a prime is most of its length. So enough signals are better side by side, while their
 * tiles fit the cache. With 16 lanes, rows that make whole squares were a quarter faster spread. */
static int64_t signals_per_lane(const struct cpu *cpu, const struct fft_problem *problem,
                                int64_t outer, int64_t inner)
{
    int64_t points = fft_points(problem), lanes = problem->loops->lanes;
    int64_t prime = fft_largest_factor(points);
    if (points > LONGEST_TABULATED || !prime)
        return 0;
    if (2 * inner > lanes)
        return 1;
    if (points <= LONGEST_UNSPLIT)
        return outer > inner ? inner : 1;
    size_t tile = (size_t)(2 * inner * points * lanes) * dtypes[problem->dtype].size;
    if (lanes == 16 && inner == 1 && points % (lanes * lanes) == 0)
        return 0;
    bool are_enough = outer >= MIN(lanes, points / prime);
    return are_enough && tile <= cpu->cache_bytes / 2 ? inner : 0;
}

static rill_status run_kernel(const struct cpu *cpu, const rill_kernel *kernel,
                              void *const buffers[])
{
    rill_dtype dtype = dtype_real(kernel->dtype);
    struct fft_problem problem = {cpu->fourier[dtype == RILL_FLOAT64], dtype,
                                  kernel->dtype == dtype || map_dtype(kernel->before) == dtype,
                                  kernel->kind == RILL_KERNEL_INVERSE_FFT, kernel->extent};
    problem.per_lane = signals_per_lane(cpu, &problem, kernel->outer, kernel->inner);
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

/* Plans are computed outside split(), and outlive the call. */
rill_status cpu_fourier(const struct cpu *cpu, const rill_kernel *kernel, void *const buffers[])
{
    fpmode callers = fpmode_default();
    rill_status status = run_kernel(cpu, kernel, buffers);
    fpmode_restore(callers);
    return status;
}
