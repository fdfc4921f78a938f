/* Counting values, or adding up their weights, in bins. */
#include "base/fpmode.h"
#include "ops/decompose.h"
#include "ops/library/custom.h"
#include "ops/library/slices.h"
#include "ops/op.h"
#include "ops/read.h"
#include "ops/record.h"

#include <float.h>

/* Beyond any memory, and within what a double holds exactly. */
#define MOST_BINS (INT64_C(1) << 52)

/* Bin i has the values from edges[i] up to edges[i + 1], and the last has its upper edge too. With
 * no edges, the values are unsigned and below `bins`, and each is its own bin. */
struct binning {
    rill_tensor *x, *edges, *weights; /* the last two may be NULL */
    int64_t bins;
};

static rill_tensor *lower_edges(rill_scope *s, rill_tensor *edges, int64_t bins)
{
    return between(s, edges, 0, 0, bins);
}

static rill_tensor *upper_edges(rill_scope *s, rill_tensor *edges, int64_t bins)
{
    return between(s, edges, 0, 1, bins + 1);
}

/* ---- The kernels ---- */

/* A vector that has 1 more than each value's bin. Outside the edges that is 0 or `bins` + 1. */
static rill_tensor *slots_of(rill_scope *s, struct binning b)
{
    rill_tensor *x = F(reshape, b.x, RILL_SHAPE(tensor_count(b.x)));
    if (!b.edges)
        return ADD(F(astype, x, RILL_INT64), N(1));
    return IF(EQ(x, F(select, b.edges, 0, b.bins)), WHOLE(b.bins),
              F(searchsorted, b.edges, x, true, NULL));
}

void decompose_bins(rill_scope *s, const struct operation *op, rill_tensor *const operands[],
                    rill_tensor *results[])
{
    bool has_edges = op->kind == RILL_KERNEL_HISTOGRAM;
    struct binning b = {*operands, has_edges ? operands[1] : NULL, operands[1 + has_edges],
                        op->extent};
    rill_tensor *terms = b.weights ? F(reshape, b.weights, RILL_SHAPE(tensor_count(b.x))) : N(1);
    rill_tensor *totals = F(zeros, (*results)->dtype, RILL_SHAPE(b.bins + 2));
    *results = between(s, F(scatter_add, totals, slots_of(s, b), terms, 0), 0, 1, b.bins + 1);
}

/* The inputs are the values, any edges, and the weights. */
static rill_tensor *weights_gradient(const struct backward *back)
{
    rill_scope *s = back->s;
    struct binning b = {back->inputs[0], back->n_inputs > 2 ? back->inputs[1] : NULL,
                        .bins = back->y->dims[0]};
    rill_tensor *padded = F(pad, back->g, RILL_SHAPE(1), RILL_SHAPE(1), RILL_PAD_CONSTANT, 0);
    return F(reshape, F(take, padded, slots_of(s, b), 0), tensor_shape(b.x));
}

/* That of rill_sum() of the weights, or of ones. */
static rill_dtype dtype_of_totals(const rill_tensor *weights)
{
    if (weights && dtype_is(weights->dtype, KIND_FLOAT))
        return weights->dtype;
    return weights && dtype_is(weights->dtype, RILL_KIND_UNSIGNED) ? RILL_UINT64 : RILL_INT64;
}

/* Zeros, which fail if the edges do. */
static rill_tensor *no_counts(rill_scope *s, struct binning b)
{
    if (!b.edges)
        return F(zeros, RILL_BOOL, RILL_SHAPE(b.bins));
    return F(greater, lower_edges(s, b.edges, b.bins), upper_edges(s, b.edges, b.bins));
}

static rill_tensor *totals_in_bins(rill_scope *s, struct binning b)
{
    rill_dtype dtype = dtype_of_totals(b.weights), computed = dtype_computed(dtype);
    struct held held = {{s->op, b.edges ? RILL_KERNEL_HISTOGRAM : RILL_KERNEL_BINCOUNT,
                         .operand_dtype = b.x->dtype, .in_stored_order = !b.weights,
                         .extent = b.bins}};
    size_t n = 0;
    held.operands[n++] = F(stop_gradient, b.x);
    if (b.edges)
        held.operands[n++] = build_dense(s, build_stored(s, F(stop_gradient, b.edges)));
    if (b.weights)
        held.operands[n++] = F(broadcast_to, F(astype, b.weights, computed), tensor_shape(b.x));
    rill_tensor *y = first_error(held.operands, n);
    if (y)
        return y;
    if (!tensor_count(b.x))
        return F(astype, no_counts(s, b), dtype);
    y = build_held(s, computed, RILL_SHAPE(b.bins), held);
    y = record(s, y, (struct rule){weights_gradient, READS_FIRST | READS_SECOND}, held.operands, n,
               NULL, 0);
    return F(astype, y, dtype);
}

static rill_status check_weights(rill_scope *s, const rill_tensor *weights, const rill_tensor *x)
{
    if (!weights)
        return RILL_OK;
    rill_status status = check_dtype(s, "the weights", weights->dtype, KIND_ORDERED);
    return status ? status : check_broadcasts_to(s, "the weights", weights, tensor_shape(x));
}

/* ---- Integers ---- */

/* Negative ones wrap. */
static rill_tensor *as_unsigned(rill_scope *s, rill_tensor *x)
{
    if (x->dtype == RILL_BOOL)
        return F(astype, x, RILL_UINT8);
    return F(bitcast, x, dtype_with(RILL_KIND_UNSIGNED, dtypes[x->dtype].size), tensor_shape(x));
}

static uint64_t largest_of(rill_dtype dtype)
{
    size_t bits =
        dtype == RILL_BOOL ? 1 : 8 * dtypes[dtype].size - dtype_is(dtype, RILL_KIND_SIGNED);
    return UINT64_MAX >> (64 - bits);
}

/* Raise `*bins` above every value. One pass finds a negative one too, as a very large one. */
static rill_status make_room(rill_scope *s, rill_tensor *x, int64_t *bins)
{
    if (!tensor_count(x) ||
        (!dtype_is(x->dtype, RILL_KIND_SIGNED) && (uint64_t)*bins > largest_of(x->dtype)))
        return RILL_OK;
    uint64_t most;
    rill_tensor *peak = F(max, as_unsigned(s, x), RILL_ALL_AXES, false);
    rill_status status = tensor_read(F(astype, peak, RILL_UINT64), &most, sizeof most, s->op);
    if (status)
        return status;
    if (most > largest_of(x->dtype))
        return refuse(s, "%" PRId64 " is negative, and has no bin",
                      (int64_t)(most | ~largest_of(x->dtype)));
    if (most >= MOST_BINS)
        return rill_fail(RILL_ERR_LIMIT, "%s: the value %" PRIu64 " needs too many bins", s->op,
                         most);
    *bins = MAX(*bins, (int64_t)most + 1);
    return RILL_OK;
}

rill_tensor *rill_bincount(rill_scope *s, rill_tensor *x, rill_tensor *weights, int64_t minlength)
{
    int64_t bins = minlength;
    if (OP_BEGIN(s, bincount, x, weights ? weights : x) || check_weights(s, weights, x) ||
        (minlength < 0 && refuse(s, "minlength is %" PRId64 ", which is negative", minlength)) ||
        make_room(s, x, &bins) || check_shape(s, RILL_SHAPE(bins)))
        return op_fail(s);
    x = as_unsigned(s, x);
    return op_end(s, is_error(x) ? x : totals_in_bins(s, (struct binning){x, NULL, weights, bins}));
}

/* ---- Between edges ---- */

/* Where narrow integers far outnumber their possible values, those are counted first, and then
 * stand for them with their counts as weights. */
static struct binning condensed(rill_scope *s, struct binning b)
{
    size_t size = dtypes[b.x->dtype].size;
    if (b.weights || !dtype_is(b.x->dtype, KIND_INTEGER) || size > 2)
        return b;
    int64_t possible = INT64_C(1) << 8 * size;
    if (tensor_count(b.x) < 16 * possible)
        return b;
    b.weights = F(bincount, as_unsigned(s, b.x), NULL, possible);
    b.x = F(astype, build_positions(s, RILL_SHAPE(possible)), b.x->dtype);
    return b;
}

/* Values and edges are compared in `dtype`. */
static rill_tensor *between_edges(rill_scope *s, struct binning b, rill_dtype dtype)
{
    b = condensed(s, b);
    b.x = WIDENED(F(astype, b.x, dtype), dtype);
    b.edges = WIDENED(F(astype, b.edges, dtype), dtype);
    rill_tensor *error = first_error(TENSORS(b.x, b.edges, b.weights ? b.weights : b.x));
    return error ? error : totals_in_bins(s, b);
}

/* `x`, which fails unless the condition holds everywhere. */
static rill_tensor *provided(rill_scope *s, rill_tensor *x, rill_tensor *condition,
                             const char *message)
{
    return IF(asserted(s, F(all, condition, RILL_ALL_AXES, false), message), x, F(zeros_like, x));
}

rill_tensor *rill_histogram_between(rill_scope *s, rill_tensor *x, rill_tensor *weights,
                                    rill_tensor *edges)
{
    if (OP_BEGIN(s, histogram_between, x, edges, weights ? weights : x) ||
        check_weights(s, weights, x) || check_dtype(s, "the edges", edges->dtype, KIND_REAL))
        return op_fail(s);
    if (edges->rank != 1 || edges->dims[0] < 2)
        return op_refuse(s, "the edges have shape %s; expected a vector of two or more",
                         SHAPE_OF(edges));
    rill_dtype dtype = RILL_FLOAT64;
    if (dtype_is(x->dtype, KIND_FLOAT) == dtype_is(edges->dtype, KIND_FLOAT) &&
        check_promotion(s, TENSORS(x, edges), &dtype))
        return op_fail(s);
    int64_t bins = edges->dims[0] - 1;
    edges = F(astype, edges, dtype);
    edges =
        provided(s, edges, F(less_equal, lower_edges(s, edges, bins), upper_edges(s, edges, bins)),
                 "the edges must be in ascending order, with no NaN");
    return op_end(s, between_edges(s, (struct binning){x, edges, weights, bins}, dtype));
}

/* ---- Equal bins ---- */

/* The arithmetic and its dtype are NumPy's, since a last bit decides where a value on an edge goes.
 * As there, a range of one value first gains this on each side. */
#define WIDENING 0.5

static rill_tensor *equal_edges(rill_scope *s, rill_tensor *low, rill_tensor *high,
                                rill_tensor *step, int64_t bins)
{
    if (is_error(step))
        return step;
    rill_tensor *positions = build_positions(s, RILL_SHAPE(bins + 1));
    return IF(EQ(positions, WHOLE(bins)), high,
              ADD(MUL(F(astype, positions, step->dtype), step), low));
}

static rill_tensor *checked_to_differ(rill_scope *s, rill_tensor *edges, int64_t bins)
{
    rill_tensor *differ = F(less, lower_edges(s, edges, bins), upper_edges(s, edges, bins));
    return provided(s, edges, AND(differ, F(isfinite, upper_edges(s, edges, bins))),
                    "the dtype cannot hold that many distinct edges in the range");
}

/* Whether each bin spans several numbers of the dtype, so that no task need check the edges. */
static bool has_room(double size, double step, rill_dtype dtype)
{
    return dtypes[dtype].size >= sizeof(float) && size < FLT_MAX && step > FLT_MIN &&
           step > 8 * size * (dtype == RILL_FLOAT32 ? FLT_EPSILON : DBL_EPSILON);
}

static rill_tensor *float64(rill_scope *s, double value)
{
    return build_constant(s, RILL_FLOAT64, RILL_SHAPE_SCALAR, value);
}

static rill_tensor *edges_of_range(rill_scope *s, const double range[2], int64_t bins,
                                   rill_dtype dtype)
{
    double low = range[0] < range[1] ? range[0] : fpmode_subtract(range[0], WIDENING);
    double high = range[0] < range[1] ? range[1] : fpmode_subtract(range[1], -WIDENING);
    double step = fpmode_divide(fpmode_subtract(high, low), (double)bins);
    rill_tensor *edges =
        F(astype, equal_edges(s, float64(s, low), float64(s, high), float64(s, step), bins), dtype);
    return has_room(MAX(fabs(low), fabs(high)), step, dtype) ? edges
                                                             : checked_to_differ(s, edges, bins);
}

static rill_tensor *edges_of_values(rill_scope *s, rill_tensor *x, int64_t bins, rill_dtype dtype)
{
    if (!tensor_count(x))
        return edges_of_range(s, (double[]){0, 1}, bins, dtype);
    rill_tensor *low = F(astype, F(min, x, RILL_ALL_AXES, false), dtype);
    rill_tensor *high = F(astype, F(max, x, RILL_ALL_AXES, false), dtype);
    if (dtype_is(x->dtype, KIND_FLOAT))
        low = provided(s, low, AND(F(isfinite, low), F(isfinite, high)),
                       "the values are not all finite, so a range must be given");
    rill_tensor *is_one_value = EQ(low, high);
    low = IF(is_one_value, SUB(low, N(WIDENING)), low);
    high = IF(is_one_value, ADD(high, N(WIDENING)), high);
    rill_tensor *step = DIV(SUB(high, low), F(astype, WHOLE(bins), dtype));
    return checked_to_differ(s, equal_edges(s, low, high, step, bins), bins);
}

static rill_status check_bins(rill_scope *s, int64_t bins, const double *range)
{
    if (bins < 1)
        return refuse(s, "there must be at least one bin, not %" PRId64, bins);
    if (range && !(isfinite(range[0]) && isfinite(range[1]) && range[0] <= range[1]))
        return refuse(s, "the range from %g to %g must be finite and ascending", range[0],
                      range[1]);
    return bins > MOST_BINS
               ? rill_fail(RILL_ERR_LIMIT, "%s: %" PRId64 " bins are too many", s->op, bins)
               : RILL_OK;
}

rill_tensor *rill_histogram(rill_scope *s, rill_tensor *x, rill_tensor *weights, int64_t bins,
                            const double *range, rill_tensor **edges)
{
    rill_tensor *results[2] = {0};
    if (OP_BEGIN(s, histogram, x, weights ? weights : x) || check_weights(s, weights, x) ||
        check_bins(s, bins, range)) {
        op_fail_several(s, results, 2);
    } else {
        rill_dtype dtype = dtype_is(x->dtype, KIND_FLOAT) ? x->dtype : RILL_FLOAT64;
        results[1] =
            range ? edges_of_range(s, range, bins, dtype) : edges_of_values(s, x, bins, dtype);
        results[0] = between_edges(s, (struct binning){x, results[1], weights, bins}, dtype);
        op_end_several(s, results, 2);
    }
    if (edges)
        *edges = results[1];
    return results[0];
}
