/* Gathers and scatters. */
#include "onnx/ops/shared.h"

rill_tensor *onnx_checked_indices(struct onnx_call *c, rill_tensor *indices, int64_t size)
{
    return F(take, POSITIONS(size), indices, 0);
}

/* ---- Gathers ---- */

static rill_tensor *gather(struct onnx_call *c)
{
    int64_t axis = AXIS(RANK(X), INT("axis"));
    if (onnx_is_fixed_number(c, 1) && !RANK(IN(1)) && dtype_is(DTYPE(IN(1)), KIND_INTEGER))
        return F(select, X, axis, INTEGER(IN(1), 0));
    return F(take, X, IN(1), axis);
}

/* Along its other axes, the indices may stop short of `x`, and do not broadcast. */
static rill_tensor *cut_to(struct onnx_call *c, rill_tensor *x, rill_tensor *indices, int64_t axis)
{
    for (int64_t i = 0; HAS_RANK(indices, RANK(X), RANK(X)) && i < RANK(X); i++)
        if (i != axis && DIM(indices, i) != DIM(X, i))
            x = F(narrow, x, i, 0, DIM(indices, i));
    return x;
}

static rill_tensor *gather_elements(struct onnx_call *c)
{
    int64_t axis = AXIS(RANK(X), INT("axis"));
    return F(take_along_axis, cut_to(c, X, IN(1), axis), IN(1), axis);
}

/* The last axis of `tuples` has an index for each axis of X from `first`. This gives their places
 * in those axes, merged into one. */
static rill_tensor *merged_indices(struct onnx_call *c, rill_tensor *tuples, int64_t first)
{
    int64_t n = DIM(tuples, -1);
    if (n < 1 || n > RANK(X) - first)
        return REFUSE("indices of shape %s do not suit shape %s", SHAPE_TEXT(SHAPE(tuples)),
                      SHAPE_TEXT(SHAPE(X)));
    rill_tensor *place = NULL;
    for (int64_t i = 0; i < n; i++) {
        int64_t size = DIM(X, AXIS(RANK(X), first + i));
        rill_tensor *index = onnx_checked_indices(c, F(select, tuples, -1, i), size);
        place = place ? ADD(MUL(place, N(size)), index) : index;
    }
    return place;
}

static rill_tensor *gather_nd(struct onnx_call *c)
{
    rill_tensor *tuples = IN(1);
    int64_t b = INT("batch_dims"), last = RANK(tuples) - 1, rest = b + DIM(tuples, -1);
    if (b < 0 || b > last || !rill_shape_equal(onnx_sizes(X, 0, b), onnx_sizes(tuples, 0, b)))
        return REFUSE("its inputs do not share %" PRId64 " first axes", b);
    int64_t batches = onnx_span(X, 0, b);
    rill_tensor *places =
        VIEW(merged_indices(c, tuples, b), batches, onnx_span(tuples, b, last), 1);
    rill_tensor *x = VIEW(X, batches, onnx_span(X, b, rest), onnx_span(X, rest, RANK(X)));
    return RESHAPED(F(take_along_axis, x, places, 1), onnx_sizes(tuples, 0, last),
                    onnx_sizes(X, rest, RANK(X)));
}

/* ---- Scatters ---- */

enum { REPLACE, SUM, PRODUCT, MAXIMUM, MINIMUM, MEAN };

/* Rill's scatters only add and replace. So the updates are sorted by place, each is combined with
 * all before it that have the same place, in log n rounds, and the last of each run stays. */
static rill_tensor *scatter_combined(struct onnx_call *c, rill_tensor *x, rill_tensor *places,
                                     rill_tensor *updates, int64_t how)
{
    rill_tensor *(*combine)(rill_scope *, rill_tensor *, rill_tensor *) =
        how == PRODUCT   ? rill_multiply
        : how == MAXIMUM ? rill_maximum
                         : rill_minimum;
    rill_tensor *order = F(argsort, places, 0, false);
    places = F(take, places, order, 0);
    updates = F(take, updates, order, 0);
    for (int64_t n = DIM(places, 0), gap = 1; gap < n; gap *= 2) {
        rill_tensor *earlier = F(narrow, updates, 0, 0, n - gap),
                    *later = F(narrow, updates, 0, gap, n);
        rill_tensor *same =
            F(equal, F(narrow, places, 0, 0, n - gap), F(narrow, places, 0, gap, n));
        updates = JOINED(0, F(narrow, updates, 0, 0, gap),
                         IF(VIEW(same, n - gap, 1), combine(c->s, earlier, later), later));
    }
    return F(scatter, x, places, combine(c->s, F(take, x, places, 0), updates), 0);
}

/* What was there counts as one of the values. A mean of integers is rounded down. */
static rill_tensor *scatter_mean(struct onnx_call *c, rill_tensor *x, rill_tensor *places,
                                 rill_tensor *updates)
{
    bool is_whole = dtype_is(DTYPE(x), KIND_INTEGER);
    x = is_whole && DTYPE(x) != RILL_UINT64 ? AS(x, RILL_INT64) : onnx_wide(c->s, x);
    rill_tensor *sums = F(scatter_add, x, places, updates, 0);
    rill_tensor *counts =
        F(scatter_add, F(ones, DTYPE(x), RILL_SHAPE(DIM(x, 0), 1)), places, N(1), 0);
    return is_whole ? F(floor_divide, sums, counts) : DIV(sums, counts);
}

/* Into the rows of X as a matrix with `inner` columns. Of bools, + is "or" and * is "and". */
static rill_tensor *scatter_rows(struct onnx_call *c, rill_tensor *places, int64_t rows,
                                 int64_t inner)
{
    int64_t how = INT("reduction"), n = COUNT(places);
    bool are_bools = DTYPE(X) == RILL_BOOL && how != REPLACE && how != MEAN;
    rill_tensor *x = VIEW(X, rows, inner), *updates = VIEW(IN(2), n, inner);
    places = VIEW(places, n);
    if (are_bools)
        x = scatter_combined(c, AS(x, RILL_UINT8), places, AS(updates, RILL_UINT8),
                             how == SUM ? MAXIMUM : how);
    else
        x = how == REPLACE ? F(scatter, x, places, updates, 0)
            : how == SUM   ? F(scatter_add, x, places, updates, 0)
            : how == MEAN  ? scatter_mean(c, x, places, updates)
                           : scatter_combined(c, x, places, updates, how);
    return F(reshape, AS(x, DTYPE(X)), SHAPE(X));
}

static rill_tensor *scatter_elements(struct onnx_call *c)
{
    int64_t axis = AXIS(RANK(X), INT("axis"));
    if (!rill_shape_equal(SHAPE(IN(1)), SHAPE(IN(2))))
        return REFUSE("its indices and updates differ in shape");
    rill_tensor *all = cut_to(c, F(reshape, POSITIONS(COUNT(X)), SHAPE(X)), IN(1), axis);
    if (INT("reduction") == REPLACE && COUNT(all) == COUNT(X))
        return F(scatter, X, IN(1), IN(2), axis);
    return scatter_rows(c, F(take_along_axis, all, IN(1), axis), COUNT(X), 1);
}

static rill_tensor *scatter_nd(struct onnx_call *c)
{
    int64_t n = DIM(IN(1), -1);
    return scatter_rows(c, merged_indices(c, IN(1), 0), onnx_span(X, 0, n),
                        onnx_span(X, n, RANK(X)));
}

/* Unsigned, so that a negative place is out of range. */
static rill_tensor *tensor_scatter(struct onnx_call *c)
{
    int64_t rank = RANK(X), axis = AXIS(rank, INT("axis"));
    if (!HAS_RANK(IN(1), rank, rank) || !axis)
        return REFUSE("its axis cannot be the first");
    rill_tensor *starts = IN(2) ? IN(2) : F(zeros, RILL_INT64, RILL_SHAPE(1));
    rill_tensor *at =
        ADD(onnx_along(c, starts, 0, rank), onnx_along(c, POSITIONS(DIM(IN(1), axis)), axis, rank));
    at = INT("mode") ? F(remainder, at, N(DIM(X, axis))) : at;
    return F(scatter, X, F(bitcast, at, RILL_UINT64, SHAPE(at)), IN(1), axis);
}

#define REDUCTION A_CHOICE("reduction", "none|add|mul|max|min|mean")

/* clang-format off */
const struct onnx_op onnx_indexing_ops[] = {
    {"Gather", 1, "TT", 1, gather, ROWWISE | GATHERS, RULES(AN_INT("axis", 0))},
    {"GatherElements", 11, "TT", 1, gather_elements, ROWWISE | GATHERS, RULES(AN_INT("axis", 0))},
    {"GatherND", 11, "TT", 1, gather_nd, ROWWISE | GATHERS, RULES(AN_INT("batch_dims", 0))},
    {"Scatter", 9, "TTT", 1, scatter_elements, ROWWISE, RULES(AN_INT("axis", 0))},
    {"ScatterElements", 11, "TTT", 1, scatter_elements, ROWWISE, RULES(AN_INT("axis", 0), REDUCTION)},
    {"ScatterND", 11, "TTT", 1, scatter_nd, 0, RULES(REDUCTION)},
    {"TensorScatter", 24, "TTt", 1, tensor_scatter, BATCHED,
     RULES(AN_INT("axis", -2), A_CHOICE("mode", "linear|circular"))},
    {0},
};
/* clang-format on */
