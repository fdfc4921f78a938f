#include "kernels/cpu/fourier/plans.h"

#include "base/alloc.h"
#include "base/util.h"
#include "kernels/cpu/fourier/roots.h"
#include "kernels/cpu/reals.h"

#include <math.h>

/* ---- Memory. After a failure there is no more, and the tables are left unfilled. ---- */

struct allocation {
    struct allocation *next;
    _Alignas(CACHE_LINE) char bytes[];
};

static void *allocate(struct fft_plan *plan, int64_t bytes)
{
    size_t size = sizeof(struct allocation) + (size_t)bytes;
    struct allocation *it = plan->lacks_memory ? NULL : alloc_aligned(size, "a transform's tables");
    plan->lacks_memory = !it;
    if (!it)
        return NULL;
    it->next = plan->allocations;
    plan->allocations = it;
    plan->bytes += size;
    return it->bytes;
}

void fft_plan_clear(struct fft_plan *plan)
{
    for (struct allocation *it = plan->allocations, *next; it; it = next) {
        next = it->next;
        free(it);
    }
}

/* ---- Roots of unity ---- */

/* A table of powers of an nth root of unity. Entry (i, j) is start + i down + j across + i j both.
 */
struct powers {
    int64_t rows, columns, n;
    int64_t start, down, across, both;
    bool is_in_tiles; /* of its columns, which fill whole vectors */
};

static void *roots(struct fft_plan *plan, struct powers p)
{
    int64_t lanes = p.is_in_tiles ? plan->problem.loops->lanes : 1;
    void *table = allocate(plan, p.rows * p.columns * 2 * plan->real_size);
    for (int64_t i = 0; table && i < p.rows; i++) {
        for (int64_t j = 0; j < p.columns; j++) {
            struct root root = fft_root(p.start + i * p.down + j * (p.across + i * p.both), p.n);
            int64_t at = p.is_in_tiles ? 2 * lanes * (j / lanes * p.rows + i) + j % lanes
                                       : 2 * (i * p.columns + j);
            set_real(plan->problem.dtype, table, at, root.re);
            set_real(plan->problem.dtype, table, at + lanes, root.im);
        }
    }
    return table;
}

/* ---- Factors ---- */

int64_t fft_largest_factor(int64_t length)
{
    int64_t factor = 1;
    while (length > 1 && ++factor <= LARGEST_RADIX)
        while (length % factor == 0)
            length /= factor;
    return length == 1 ? factor : 0;
}

/* The largest that fits the registers, though 16 is better as two of 4; or else the least prime. */
static int64_t next_radix(int64_t rest)
{
    if (rest % 2 == 0)
        return rest % 8 == 0 && rest % 32 != 16 ? 8 : rest % 4 == 0 ? 4 : 2;
    int64_t radix = rest % 9 == 0 ? 9 : MIN(rest, 3);
    while (rest % radix)
        radix += 2;
    return radix;
}

/* Of the matrix that a signal is seen as. The best leaves few lanes idle, and has no long side. */
static int64_t rows_for(int64_t count, int64_t lanes)
{
    int64_t best = 1;
    double least = INFINITY;
    for (int64_t rows = 1; rows * rows <= count; rows++) {
        int64_t columns = count / rows;
        int64_t slots = ROUND_UP(rows, lanes) * columns + ROUND_UP(columns, lanes) * rows;
        double cost = (double)slots * (1 + (double)columns / (double)rows / 64);
        if (count % rows == 0 && cost < least) {
            best = rows;
            least = cost;
        }
    }
    return best;
}

/* The least from `least` that is `unit` times powers of 2, 3 and 5. */
static int64_t quick_length(int64_t least, int64_t unit)
{
    int64_t best = INT64_MAX;
    for (int64_t fives = unit; fives < best; fives *= 5) {
        for (int64_t threes = fives; threes < best; threes *= 3) {
            int64_t length = threes;
            while (length < least)
                length *= 2;
            best = MIN(best, length);
        }
    }
    return best;
}

/* ---- Passes and matrices ---- */

static fft_slot digit_reversed(const struct fft_passes *passes, int64_t index)
{
    int64_t place = 0;
    for (ptrdiff_t i = passes->last - passes->first; i >= 0; index /= passes->first[i--].radix)
        place += index % passes->first[i].radix * passes->first[i].span;
    return (fft_slot)place;
}

static struct fft_passes plan_passes(struct fft_plan *plan, int64_t count)
{
    int64_t n_passes = 1;
    for (int64_t rest = count; (rest /= next_radix(rest)) > 1;)
        n_passes++;
    struct fft_pass *list = allocate(plan, n_passes * (int64_t)sizeof *list);
    fft_slot *order = allocate(plan, count * (int64_t)sizeof *order);
    if (!list || !order)
        return (struct fft_passes){count};
    for (int64_t i = 0, span = 1; i < n_passes; span *= list[i++].radix) {
        int64_t radix = next_radix(count / span);
        list[i] = (struct fft_pass){radix, span};
        list[i].twiddles =
            roots(plan, (struct powers){span, radix - 1, span * radix, .down = 1, .both = 1});
        list[i].roots = roots(plan, (struct powers){1, radix, radix, .across = 1});
    }
    struct fft_passes passes = {count, CEIL_DIV(count, plan->problem.loops->lanes), list,
                                list + n_passes - 1, order};
    for (int64_t i = 0; i < count; i++)
        order[i] = digit_reversed(&passes, i);
    return passes;
}

static struct fft_matrix plan_matrix(struct fft_plan *plan, struct fft_passes column,
                                     struct fft_passes row)
{
    struct fft_matrix matrix = {column, row};
    int64_t rows = column.count, columns = row.count, n = rows * columns;
    int64_t lanes = plan->problem.loops->lanes, tiles = row.tiles;
    if (plan->problem.per_lane) {
        matrix.numbers = roots(plan, (struct powers){columns, rows, n, .both = 1});
        return matrix;
    }
    if (n > LONGEST_TABULATED)
        matrix.numbers = roots(plan, (struct powers){tiles, rows, n, .both = lanes});
    int64_t width = matrix.numbers ? lanes : tiles * lanes;
    matrix.points = roots(plan, (struct powers){rows, width, n, .both = 1, .is_in_tiles = true});
    return matrix;
}

static void plan_convolution(struct fft_plan *plan, int64_t count)
{
    int64_t lanes = plan->problem.loops->lanes, length = quick_length(2 * count - 1, lanes);
    int64_t rows = rows_for(length, lanes), columns = length / rows;
    struct fft_passes column = plan_passes(plan, rows), row = plan_passes(plan, columns);
    plan->matrix = plan_matrix(plan, column, row);
    plan->back = plan_matrix(plan, row, column);
    plan->chirp = allocate(plan, row.tiles * CEIL_DIV(count, columns) * plan->point_size);
    plan->filter = allocate(plan, column.tiles * columns * plan->point_size);
}

/* ---- Slots ---- */

/* The point of a tile that has each of a signal's, before the transform or after it. */
static int64_t place_of(const struct fft_plan *plan, bool is_operand, int64_t index)
{
    const struct fft_passes *column = &plan->matrix.column, *row = &plan->matrix.row;
    int64_t lead = fft_lead(column);
    if (!plan->problem.per_lane)
        return is_operand && !plan->chirp ? column->order[index] : index;
    if (index == column->count * row->count)
        return column->count;
    return is_operand ? row->order[index % row->count] * lead + column->order[index / row->count]
                      : index / column->count * lead + index % column->count;
}

/* For [elements, signals, parts]. Bluestein's method begins by swapping the parts itself. */
static const fft_slot *slots_for(struct fft_plan *plan, bool is_operand, struct fft_side side,
                                 int64_t signals)
{
    int64_t apart = fft_lead(&plan->matrix.column) * plan->matrix.row.count;
    bool swaps = plan->problem.is_inverse != (is_operand && plan->chirp);
    bool is_paired = side.parts == 1 && plan->mixing.n;
    fft_slot *slots = allocate(plan, side.count * signals * side.parts * (int64_t)sizeof *slots);
    for (int64_t i = 0, next = 0; slots && i < side.count; i++) {
        int64_t place = place_of(plan, is_operand, is_paired ? i / 2 : i);
        for (int64_t signal = 0; signal < signals; signal++)
            for (int64_t part = 0; part < side.parts; part++)
                slots[next++] =
                    (fft_slot)(2 * (signal * apart + place) + ((is_paired ? i % 2 : part) ^ swaps));
    }
    return slots;
}

static void plan_lane_slots(struct fft_plan *plan)
{
    bool is_inverse = plan->problem.is_inverse;
    plan->in.slots = slots_for(plan, true, plan->in, plan->problem.per_lane);
    plan->out.slots = slots_for(plan, false, plan->out, plan->problem.per_lane);
    if (plan->problem.is_real)
        plan->terms = slots_for(plan, is_inverse, is_inverse ? plan->in : plan->out, 1);
}

static void plan_row_slots(struct fft_plan *plan)
{
    const struct fft_matrix *first = &plan->matrix, *last = plan->chirp ? &plan->back : first;
    struct fft_side in = {first->column.count, plan->mixing.n ? 2 : plan->in.parts};
    struct fft_side out = {last->row.count, plan->mixing.n ? 2 : plan->out.parts};
    plan->in.slots = slots_for(plan, true, in, 1);
    plan->out.slots = slots_for(plan, false, out, 1);
}

/* ---- Whole plans ---- */

/* The twiddles are -i e^(-pi i k / n), or their conjugates. */
static void plan_mixing(struct fft_plan *plan, int64_t n, bool is_inverse)
{
    int64_t sign = is_inverse ? -1 : 1;
    struct powers powers = {1, n / 2 + 1, 4 * n, .start = sign * n, .across = sign * 2};
    plan->mixing = (struct fft_mixing){n, roots(plan, powers), is_inverse};
}

rill_status fft_plan_init(struct fft_plan *plan, const struct fft_problem *problem)
{
    int64_t count = fft_points(problem), lanes = problem->loops->lanes;
    int64_t size = (int64_t)dtypes[problem->dtype].size;
    struct fft_side signal = {problem->length, problem->is_real ? 1 : 2};
    struct fft_side terms = {problem->is_real ? problem->length / 2 + 1 : problem->length, 2};
    *plan =
        (struct fft_plan){*problem, size, 2 * lanes * size, problem->is_inverse ? terms : signal,
                          problem->is_inverse ? signal : terms};
    if (count < problem->length)
        plan_mixing(plan, count, problem->is_inverse);
    if (fft_largest_factor(count)) {
        int64_t rows = count <= LONGEST_UNSPLIT ? count : rows_for(count, lanes);
        struct fft_passes column = plan_passes(plan, rows);
        plan->matrix = plan_matrix(plan, column, plan_passes(plan, count / rows));
    } else {
        plan_convolution(plan, count);
    }
    (problem->per_lane ? plan_lane_slots : plan_row_slots)(plan);
    return plan->lacks_memory ? RILL_ERR_MEMORY : RILL_OK;
}

void fft_halve_first_term(const struct fft_plan *plan, void *tile, const fft_slot slots[2],
                          int64_t lanes)
{
    rill_dtype dtype = plan->problem.dtype;
    int64_t re = slots[0] * plan->problem.loops->lanes, im = slots[1] * plan->problem.loops->lanes;
    for (int64_t i = 0; i < lanes; i++) {
        set_real(dtype, tile, re + i, real_at(dtype, tile, re + i) / 2);
        set_real(dtype, tile, im + i, 0);
    }
}
