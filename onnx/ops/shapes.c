/* Moving elements about, by their positions alone. */
#include "onnx/ops/shared.h"

/* ---- Reshaping ---- */

static rill_tensor *reshape(struct onnx_call *c)
{
    struct onnx_list sizes = INTEGERS(IN(1));
    int64_t *dims = onnx_scratch(c, (int64_t)sizes.n, sizeof *dims);
    for (size_t i = 0; dims && i < sizes.n; i++) {
        if (!sizes.at[i] && !INT("allowzero") && (int64_t)i >= RANK(X))
            return REFUSE("size %zu is 0, and shape %s has none to keep", i, SHAPE_TEXT(SHAPE(X)));
        dims[i] = sizes.at[i] || INT("allowzero") ? sizes.at[i] : DIM(X, (int64_t)i);
    }
    return dims ? F(reshape, X, (rill_shape){sizes.n, dims}) : c->error;
}

static rill_tensor *flatten(struct onnx_call *c)
{
    int64_t axis = INT("axis") == RANK(X) ? RANK(X) : AXIS(RANK(X), INT("axis"));
    return VIEW(X, onnx_span(X, 0, axis), onnx_span(X, axis, RANK(X)));
}

static rill_tensor *squeeze(struct onnx_call *c)
{
    struct onnx_list axes = LIST_OR("axes", IN(1));
    return F(squeeze, X, axes.n ? AS_AXES(axes) : RILL_ALL_AXES);
}

static rill_tensor *unsqueeze(struct onnx_call *c)
{
    struct onnx_list axes = LIST_OR("axes", IN(1));
    rill_dims dims = {SHAPE(X).rank + axes.n};
    if (dims.rank > MAX_RANK || !axes.is_given)
        return REFUSE("it needs a list of axes, for a rank of %d at most", MAX_RANK);
    for (size_t i = 0; i < axes.n; i++)
        if (dims.at[AXIS((int64_t)dims.rank, axes.at[i])]++)
            return REFUSE("axis %" PRId64 " is named twice", axes.at[i]);
    for (size_t i = 0, old = 0; i < dims.rank; i++)
        dims.at[i] = dims.at[i] ? 1 : SHAPE(X).dims[old++];
    return F(reshape, X, DIMS(dims));
}

static rill_tensor *transpose(struct onnx_call *c)
{
    struct onnx_list order = LIST("perm");
    int64_t reversed[MAX_RANK];
    for (int64_t i = 0; i < RANK(X); i++)
        reversed[i] = RANK(X) - 1 - i;
    return F(permute_dims, X, order.n ? AS_AXES(order) : (rill_axes){SHAPE(X).rank, reversed});
}

static rill_tensor *expand(struct onnx_call *c)
{
    struct onnx_list sizes = INTEGERS(IN(1));
    rill_dims dims = onnx_dims(X);
    if (sizes.n > MAX_RANK || !shape_broadcast(&dims, AS_SHAPE(sizes)))
        return REFUSE("shape %s does not broadcast with %s", SHAPE_TEXT(SHAPE(X)),
                      SHAPE_TEXT(AS_SHAPE(sizes)));
    return F(broadcast_to, X, DIMS(dims));
}

static rill_tensor *tile(struct onnx_call *c)
{
    struct onnx_list repeats = INTEGERS(IN(1));
    return HAS_RANK(X, (int64_t)repeats.n, (int64_t)repeats.n) ? F(tile, X, AS_SHAPE(repeats))
                                                               : c->error;
}

/* The mode says whether the depth is ordered by block, and then by channel, or the other way. */
static rill_tensor *depth_to_space(struct onnx_call *c)
{
    int64_t b = INT("blocksize"), n = DIM(X, 0), h = DIM(X, 2), w = DIM(X, 3);
    if (!HAS_RANK(X, 4, 4))
        return c->error;
    int64_t channels = onnx_share(c, DIM(X, 1), b * b, "places in a block");
    rill_tensor *y = INT("mode") ? PERMUTED(VIEW(X, n, channels, b, b, h, w), 0, 1, 4, 2, 5, 3)
                                 : PERMUTED(VIEW(X, n, b, b, channels, h, w), 0, 3, 4, 1, 5, 2);
    return VIEW(y, n, channels, onnx_times(h, b), onnx_times(w, b));
}

static rill_tensor *space_to_depth(struct onnx_call *c)
{
    int64_t b = INT("blocksize"), n = DIM(X, 0), channels = DIM(X, 1);
    if (!HAS_RANK(X, 4, 4))
        return c->error;
    int64_t h = onnx_share(c, DIM(X, 2), b, "rows"), w = onnx_share(c, DIM(X, 3), b, "columns");
    rill_tensor *y = VIEW(X, n, channels, h, b, w, b);
    y = INT("mode") ? PERMUTED(y, 0, 1, 3, 5, 2, 4) : PERMUTED(y, 0, 3, 5, 1, 2, 4);
    return VIEW(y, n, onnx_times(channels, b * b), h, w);
}

/* ---- Joining and cutting ---- */

/* Exporters leave in empty tensors whose other sizes do not match, as ONNX Runtime allows. */
static rill_tensor *concat(struct onnx_call *c)
{
    rill_tensor **parts = onnx_scratch(c, (int64_t)c->n_in, sizeof(void *));
    size_t n = 0;
    for (size_t i = 0; parts && i < c->n_in; i++)
        if (COUNT(IN(i)))
            parts[n++] = IN(i);
    int64_t axis = AXIS(RANK(n ? *parts : X), INT("axis"));
    for (size_t i = 0; n && i < c->n_in; i++)
        if (!COUNT(IN(i)) && RANK(IN(i)) == RANK(*parts) && DIM(IN(i), axis))
            n = 0;
    return n == 1 ? *parts : n ? F(concat, parts, n, axis) : F(concat, c->in, c->n_in, axis);
}

static rill_tensor *split(struct onnx_call *c)
{
    struct onnx_list sizes = LIST_OR("split", IN(1));
    int64_t axis = AXIS(RANK(X), INT("axis")), total = DIM(X, axis), start = 0;
    int64_t n = HAS("num_outputs") ? INT("num_outputs") : (int64_t)MAX(sizes.n, c->n_out);
    if (n < (int64_t)c->n_out || (sizes.n && (int64_t)sizes.n != n))
        return REFUSE("its sizes do not match its %zu outputs", c->n_out);
    for (size_t i = 0; i < MAX(sizes.n, c->n_out); i++) {
        int64_t size = sizes.n ? sizes.at[i] : MIN(CEIL_DIV(total, MAX(n, 1)), total - start);
        if (size < 0 || size > total - start || (i + 1 == sizes.n && size != total - start))
            return REFUSE("its sizes do not add up to the %" PRId64 " of the axis", total);
        if (i < c->n_out)
            c->out[i] = F(narrow, X, axis, start, start + size);
        start += size;
    }
    return c->out[0];
}

static int64_t clamped(int64_t place, int64_t size, int64_t least, int64_t most)
{
    place += place < 0 ? size : 0;
    return MAX(MIN(place, most), least);
}

static rill_tensor *slice(struct onnx_call *c)
{
    struct onnx_list starts = LIST_OR("starts", IN(1)), ends = LIST_OR("ends", IN(2));
    struct onnx_list axes = LIST_OR("axes", IN(3)), steps = INTEGERS(IN(4));
    if (!starts.is_given || ends.n != starts.n || (axes.n && axes.n != starts.n) ||
        (steps.n && steps.n != starts.n))
        return REFUSE("its starts, ends, axes and steps differ in number");
    rill_tensor *y = X;
    for (size_t i = 0; i < starts.n && !c->error; i++) {
        uint64_t along = c->along;
        int64_t axis = AXIS(RANK(X), axes.n ? axes.at[i] : (int64_t)i), size = DIM(X, axis);
        int64_t step = steps.n ? steps.at[i] : 1, back = step < 0;
        int64_t start = clamped(starts.at[i], size, 0, size - back);
        int64_t end = clamped(ends.at[i], size, -back, size - back);
        if (step == 1 && !starts.at[i] && (ends.at[i] == size || ends.at[i] >= INT32_MAX) &&
            end == size)
            c->along = along; /* all of it, however long it is */
        else
            y = F(slice, y, axis, start, end < 0 ? RILL_OPEN : end, MAX(step, -INT64_MAX));
    }
    return y;
}

/* ---- Padding ---- */

static rill_tensor *filled(struct onnx_call *c, rill_tensor *x, rill_shape before, rill_shape after)
{
    static const rill_padding modes[] = {RILL_PAD_CONSTANT, RILL_PAD_EDGE, RILL_PAD_REFLECT,
                                         RILL_PAD_WRAP};
    rill_padding mode = modes[INT("mode")];
    rill_tensor *value = mode == RILL_PAD_CONSTANT && IN(2) && COUNT(IN(2)) ? IN(2) : NULL;
    if (DTYPE(x) == RILL_UINT64)
        return F(pad, x, before, after, mode, (uint64_t)INTEGER(value, 0));
    if (DTYPE(x) == RILL_INT64)
        return F(pad, x, before, after, mode, INTEGER(value, 0));
    return F(pad, x, before, after, mode, NUMBER(value, REAL("value")));
}

static rill_tensor *pad(struct onnx_call *c)
{
    struct onnx_list pads = LIST_OR("pads", IN(1)), axes = INTEGERS(IN(3));
    size_t n = axes.is_given ? axes.n : SHAPE(X).rank;
    rill_dims more[2] = {{SHAPE(X).rank}, {SHAPE(X).rank}};
    int64_t fewer[MAX_RANK][2] = {0};
    if (pads.n != 2 * n)
        return REFUSE("it has %zu pads for %zu axes", pads.n, n);
    for (size_t i = 0; i < pads.n; i++) {
        if (!pads.at[i])
            continue;
        int64_t axis = AXIS(RANK(X), axes.is_given ? axes.at[i % n] : (int64_t)(i % n));
        more[i / n].at[axis] = MAX(pads.at[i], 0);
        fewer[axis][i / n] = MAX(MIN(pads.at[i], 0), -MAX_ELEMENTS);
    }
    /* A constant may be cut off again, but what is cut off is not reflected. */
    rill_tensor *y = INT("mode") ? X : filled(c, X, DIMS(more[0]), DIMS(more[1]));
    for (int64_t axis = 0; axis < RANK(X); axis++)
        y = onnx_padded(c, y, axis, fewer[axis][0], fewer[axis][1], 0);
    return INT("mode") ? filled(c, y, DIMS(more[0]), DIMS(more[1])) : y;
}

static rill_tensor *center_crop_pad(struct onnx_call *c)
{
    struct onnx_list sizes = INTEGERS(IN(1)), axes = LIST("axes");
    rill_tensor *y = X;
    if (sizes.n != (axes.is_given ? axes.n : SHAPE(X).rank))
        return REFUSE("it has %zu sizes, and should have one for each axis", sizes.n);
    for (size_t i = 0; i < sizes.n && !c->error; i++) {
        int64_t axis = AXIS(RANK(X), axes.is_given ? axes.at[i] : (int64_t)i);
        int64_t more = MAX(MIN(sizes.at[i], MAX_ELEMENTS), -1) - DIM(X, axis);
        y = onnx_padded(c, y, axis, more / 2, more - more / 2, 0);
    }
    return y;
}

/* ---- The rest ---- */

static rill_tensor *trilu(struct onnx_call *c)
{
    AXIS(RANK(X), -1);
    AXIS(RANK(X), -2);
    return INT("upper") ? F(triu, X, INTEGER(IN(1), 0)) : F(tril, X, INTEGER(IN(1), 0));
}

rill_tensor *onnx_reversed(struct onnx_call *c, rill_tensor *x, rill_tensor *lengths)
{
    int64_t rank = RANK(x), steps = DIM(x, 0);
    lengths = F(bitcast, AS(lengths, RILL_INT64), RILL_UINT64, RILL_SHAPE(DIM(x, 1)));
    lengths = onnx_along(c, onnx_checked_indices(c, lengths, steps + 1), 1, rank);
    rill_tensor *step = onnx_along(c, POSITIONS(steps), 0, rank);
    return F(take_along_axis, x, IF(F(less, step, lengths), SUB(SUB(lengths, N(1)), step), step),
             0);
}

static rill_tensor *reverse_sequence(struct onnx_call *c)
{
    int64_t time = AXIS(2, INT("time_axis"));
    if (INT("batch_axis") != 1 - time)
        return REFUSE("its batch and time axes must be the first two");
    rill_tensor *y = onnx_reversed(c, F(moveaxis, X, RILL_AXES(time), RILL_AXES(0)), IN(1));
    return F(moveaxis, y, RILL_AXES(0), RILL_AXES(time));
}

#define BLOCKS RULES(REQUIRED("blocksize", ONNX_INT), A_CHOICE("mode", "DCR|CRD"))

/* clang-format off */
const struct onnx_op onnx_shape_ops[] = {
    {"CenterCropPad", 18, "TV", 1, center_crop_pad, ROWWISE, RULES(A_LIST("axes"))},
    {"Concat", 4, "T*", 1, concat, ROWWISE, RULES(REQUIRED("axis", ONNX_INT))},
    {"DepthToSpace", 1, "T", 1, depth_to_space, BATCHED, BLOCKS},
    {"Expand", 8, "TV", 1, expand, ROWWISE | SIZED | SPREADS},
    {"Flatten", 1, "T", 1, flatten, RESHAPES, RULES(AN_INT("axis", 1))},
    {"Pad", 2, "Tvvv", 1, pad, ROWWISE,
     RULES(A_CHOICE("mode", "constant|edge|reflect|wrap"), A_LIST("pads"), A_FLOAT("value", 0))},
    {"Reshape", 5, "TV", 1, reshape, RESHAPES | SIZED, RULES(A_FLAG("allowzero", 0))},
    {"ReverseSequence", 10, "TT", 1, reverse_sequence, ROWWISE,
     RULES(AN_INT("batch_axis", 1), AN_INT("time_axis", 0))},
    {"Slice", 1, "Tvvvv", 1, slice, ROWWISE | SIZED,
     RULES({"starts", ONNX_INTS, RULE_WIDE}, {"ends", ONNX_INTS, RULE_WIDE}, A_LIST("axes"))},
    {"SpaceToDepth", 1, "T", 1, space_to_depth, BATCHED, BLOCKS},
    {"Split", 2, "Tv", ANY_NUMBER, split, ROWWISE,
     RULES(AN_INT("axis", 0), A_LIST("split"), AN_INT("num_outputs", 0))},
    {"Squeeze", 1, "Tv", 1, squeeze, RESHAPES, RULES(A_LIST("axes"))},
    {"Tile", 6, "TV", 1, tile, ROWWISE | SIZED | SPREADS},
    {"Transpose", 1, "T", 1, transpose, ROWWISE, RULES(A_LIST("perm"))},
    {"Trilu", 14, "Tv", 1, trilu, ROWWISE, RULES(A_FLAG("upper", 1))},
    {"Unsqueeze", 1, "Tv", 1, unsqueeze, RESHAPES, RULES(A_LIST("axes"))},
    {0},
};
/* clang-format on */
