/* Results that are larger than their operands: joined, repeated or padded. */
#include "base/alloc.h"
#include "ops/library/slices.h"
#include "ops/library/views.h"
#include "ops/read.h"
#include "ops/tiny.h"
#include "ops/weak.h"

/* Past any valid size, and safe to add to one. */
#define TOO_LARGE (INT64_C(1) << 60)

static int64_t capped_product(int64_t a, int64_t b)
{
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? TOO_LARGE : MIN(product, TOO_LARGE);
}

/* ---- Joining ---- */

/* Its memo is each input's cut. */
static rill_tensor *concat_gradient(const struct backward *back)
{
    return sliced(back->s, back->g, ((const struct cut *)back->memo)[back->which]);
}

static rill_status joined_shape(rill_scope *s, rill_tensor *const xs[], size_t n, size_t axis,
                                rill_dims *dims)
{
    int64_t total = 0;
    for (size_t i = 0; i < n; i++) {
        if (xs[i]->rank != xs[0]->rank ||
            !shape_equal(resized(dims, tensor_shape(xs[0]), axis, xs[i]->dims[axis]),
                         tensor_shape(xs[i])))
            return refuse(s, "shapes %s and %s differ in more than axis %zu", SHAPE_OF(xs[0]),
                          SHAPE_OF(xs[i]), axis);
        total = MIN(total + xs[i]->dims[axis], TOO_LARGE);
    }
    return check_shape(s, resized(dims, tensor_shape(xs[0]), axis, total));
}

static rill_tensor *joined(rill_scope *s, rill_tensor *const xs[], size_t n, size_t axis,
                           rill_dtype dtype, rill_shape shape)
{
    struct piece *pieces = alloc_zeroed(n, sizeof *pieces, "a list of tensors");
    struct cut *cuts = alloc_zeroed(n, sizeof *cuts, "a list of tensors");
    rill_tensor *y = NULL;
    if (pieces && cuts) {
        int64_t strides[MAX_RANK], start = 0;
        strides_row_major(shape, strides);
        for (size_t i = 0; i < n; start += xs[i++]->dims[axis]) {
            pieces[i] = (struct piece){weak_meet(s, xs[i], dtype), start * strides[axis], strides};
            cuts[i] = (struct cut){axis, start, xs[i]->dims[axis], 1};
        }
        y = tiny_pieced(s, dtype, shape, pieces, n);
        y = record(s, y ? y : build_pieced(s, dtype, shape, pieces, n),
                   RULE(concat_gradient, NO_VALUES), xs, n, cuts, n * sizeof *cuts);
    }
    free(pieces);
    free(cuts);
    return y;
}

/* Matrices that are all transposed are joined as they are stored. */
static bool are_transposed(rill_tensor *const xs[], size_t n)
{
    size_t order[2], axes;
    while (n > 0 && xs[n - 1]->rank == 2 &&
           (tensor_is_permuted(xs[n - 1], order, &axes) || axes < 2))
        n--;
    return n == 0 &&
           (tensor_is_permuted(xs[0], order, &axes) || tensor_is_permuted(xs[1], order, &axes));
}

/* So are images, if most of them have their channels last. */
static bool have_channels_last(rill_tensor *const xs[], size_t n)
{
    int64_t balance = 0;
    for (size_t i = 0; i < n; i++)
        balance += tensor_count(xs[i]) * (tensor_has_channels_last(xs[i]) ? 1 : -1);
    return balance > 0;
}

/* With the axis `moved` stored last. */
static rill_tensor *joined_as_stored(rill_scope *s, rill_tensor *const xs[], size_t n, size_t axis,
                                     size_t moved, rill_dtype dtype)
{
    rill_tensor **stored = alloc_zeroed(n, sizeof(rill_tensor *), "a list of tensors"), *y = NULL;
    rill_axes own = RILL_AXES((int64_t)moved), last = RILL_AXES(-1);
    for (size_t i = 0; stored && i < n; i++)
        stored[i] = F(moveaxis, xs[i], own, last);
    rill_dims dims;
    axis = axis == moved ? xs[0]->rank - 1 : axis - (axis > moved);
    if (stored && !(y = first_error(stored, n)) && !joined_shape(s, stored, n, axis, &dims))
        y = F(moveaxis, joined(s, stored, n, axis, dtype, dims_shape(&dims)), last, own);
    free(stored);
    return y;
}

rill_tensor *rill_concat(rill_scope *s, rill_tensor *const xs[], size_t n, int64_t axis)
{
    size_t at;
    rill_dtype dtype;
    rill_dims dims;
    if (op_begin(s, &op_concat, xs, n) || check_list(s, xs, n, 1) ||
        check_axis(s, tensor_shape(xs[0]), axis, &at) || check_promotion(s, xs, n, &dtype) ||
        joined_shape(s, xs, n, at, &dims))
        return op_fail(s);
    return op_end(s, n == 1                      ? xs[0]
                     : are_transposed(xs, n)     ? joined_as_stored(s, xs, n, at, 0, dtype)
                     : have_channels_last(xs, n) ? joined_as_stored(s, xs, n, at, 1, dtype)
                                                 : joined(s, xs, n, at, dtype, dims_shape(&dims)));
}

rill_tensor *rill_stack(rill_scope *s, rill_tensor *const xs[], size_t n, int64_t axis)
{
    rill_dtype dtype;
    if (op_begin(s, &op_stack, xs, n) || check_list(s, xs, n, 1) ||
        check_promotion(s, xs, n, &dtype))
        return op_fail(s);
    for (size_t i = 1; i < n; i++)
        if (!shape_equal(tensor_shape(xs[i]), tensor_shape(xs[0])))
            return op_refuse(s, "shapes %s and %s differ", SHAPE_OF(xs[0]), SHAPE_OF(xs[i]));
    rill_tensor **layers = alloc_zeroed(n, sizeof(rill_tensor *), "a list of tensors");
    for (size_t i = 0; layers && i < n; i++)
        layers[i] = F(expand_dims, is_weak(xs[i]) ? F(astype, xs[i], dtype) : xs[i], axis);
    rill_tensor *y = layers ? F(concat, layers, n, axis) : NULL;
    free(layers);
    return op_end(s, y);
}

rill_tensor *rill_roll(rill_scope *s, rill_tensor *x, int64_t shift, int64_t axis)
{
    size_t at;
    if (OP_BEGIN(s, roll, x) || check_axis(s, tensor_shape(x), axis, &at))
        return op_fail(s);
    int64_t size = x->dims[at], split = size ? (size - shift % size) % size : 0;
    if (split == 0)
        return op_end(s, x);
    rill_tensor *halves[] = {between(s, x, at, split, size), between(s, x, at, 0, split)};
    size_t order[MAX_RANK], n;
    if (x->rank == 2 &&
        tensor_is_permuted(x, order, &n)) /* which its halves may be too thin to show */
        return op_end(s, joined_as_stored(s, halves, 2, at, 0, x->dtype));
    return op_end(s, F(concat, halves, 2, axis));
}

/* ---- Repeating ---- */

static rill_status check_times(rill_scope *s, int64_t times)
{
    return times < 0 ? refuse(s, "cannot repeat %" PRId64 " times", times) : RILL_OK;
}

/* Repeat each element of an axis, or else the whole axis. */
static rill_tensor *repeated(rill_scope *s, rill_tensor *x, size_t axis, int64_t times, bool each)
{
    rill_dims dims;
    if (is_error(x) || times == 1)
        return x;
    int64_t size = capped_product(x->dims[axis], times);
    if (check_times(s, times) || check_shape(s, resized(&dims, tensor_shape(x), axis, size)))
        return scope_fail(s);
    rill_tensor *y = F(expand_dims, around_axis(s, x, axis), 1 + each);
    if (is_error(y))
        return y;
    rill_dims wider;
    return F(reshape, F(broadcast_to, y, resized(&wider, tensor_shape(y), 1 + each, times)),
             dims_shape(&dims));
}

rill_tensor *rill_tile(rill_scope *s, rill_tensor *x, rill_shape repetitions)
{
    if (OP_BEGIN(s, tile, x) || shape_check_rank(s->op, repetitions))
        return op_fail(s);
    while (!is_error(x) && x->rank < repetitions.rank)
        x = F(expand_dims, x, 0);
    for (size_t i = 1; !is_error(x) && i <= repetitions.rank; i++)
        x = repeated(s, x, x->rank - i, repetitions.dims[repetitions.rank - i], false);
    return op_end(s, x);
}

/* For each position of the result, count the elements that end at or before it. */
static rill_tensor *repeated_unevenly(rill_scope *s, rill_tensor *x, rill_tensor *repeats,
                                      int64_t axis)
{
    rill_tensor *ends = F(cumulative_sum, repeats, 0, false);
    rill_tensor *facts[] = {F(min, repeats, RILL_ALL_AXES, false),
                            F(min, ends, RILL_ALL_AXES, false), F(select, ends, 0, -1)};
    struct {
        int64_t fewest, lowest_end, total;
    } seen;
    if (tensor_read(F(stack, facts, COUNT_OF(facts), 0), &seen, sizeof seen, s->op))
        return NULL;
    int64_t total = seen.lowest_end < 0 ? TOO_LARGE : seen.total; /* that end has overflowed */
    if (check_times(s, seen.fewest) || check_shape(s, RILL_SHAPE(total)))
        return NULL;
    rill_tensor *marks = F(scatter_add, F(zeros, RILL_INT64, RILL_SHAPE(total + 1)), ends, N(1), 0);
    return F(take, x, F(cumulative_sum, between(s, marks, 0, 0, total), 0, false), axis);
}

rill_tensor *rill_repeat(rill_scope *s, rill_tensor *x, rill_tensor *repeats, int64_t axis)
{
    size_t at;
    if (OP_BEGIN(s, repeat, x, repeats) || check_axis(s, tensor_shape(x), axis, &at) ||
        (weak_gives_way(repeats) ? weak_check(s, repeats, RILL_INT64)
                                 : check_dtype(s, "the repeats", repeats->dtype, KIND_INTEGER)) ||
        check_broadcasts_to(s, "the repeats", repeats, RILL_SHAPE(x->dims[at])))
        return op_fail(s);
    if (x->dims[at] == 0)
        return op_end(s, x);
    if (tensor_is_constant(repeats))
        return op_end(
            s, repeated(s, x, at, (int64_t)fmin(tensor_op(repeats)->number, TOO_LARGE), true));
    repeats = F(broadcast_to, F(astype, repeats, RILL_INT64), RILL_SHAPE(x->dims[at]));
    return op_end(s, repeated_unevenly(s, x, repeats, axis));
}

/* ---- Padding ---- */

/* Where each of `total` elements comes from, when the axis's own start at cut.start. */
static rill_tensor *padding_sources(rill_scope *s, struct cut cut, int64_t total, rill_padding how)
{
    rill_tensor *place = SUB(build_positions(s, RILL_SHAPE(total)), WHOLE(cut.start));
    rill_tensor *last = WHOLE(cut.length - 1);
    if (how == RILL_PAD_EDGE || cut.length == 1)
        return F(clip, place, N(0), last);
    if (how == RILL_PAD_WRAP)
        return F(remainder, place, WHOLE(cut.length));
    return SUB(last, F(abs, SUB(F(remainder, place, ADD(last, last)), last)));
}

static rill_status padded_shape(rill_scope *s, const rill_tensor *x, rill_shape before,
                                rill_shape after, rill_padding how, struct cut cuts[],
                                rill_dims *dims)
{
    rill_status status = shape_check_rank(s->op, before);
    if (status || (status = shape_check_rank(s->op, after)))
        return status;
    if ((unsigned)how > RILL_PAD_WRAP)
        return refuse(s, "%d is not a kind of padding", (int)how);
    bool fits = before.rank == after.rank && before.rank <= x->rank;
    dims_set(dims, tensor_shape(x));
    for (size_t i = 0; fits && i < before.rank; i++) {
        size_t axis = x->rank - before.rank + i;
        cuts[i] = (struct cut){axis, before.dims[i], x->dims[axis], 1};
        if ((fits = before.dims[i] >= 0 && after.dims[i] >= 0))
            dims->at[axis] += MIN(before.dims[i], TOO_LARGE) + MIN(after.dims[i], TOO_LARGE);
        fits &= how == RILL_PAD_CONSTANT || x->dims[axis] > 0 || dims->at[axis] == 0;
    }
    if (!fits)
        return refuse(s, "shape %s cannot be padded by %s and %s", SHAPE_OF(x), SHAPE_TEXT(before),
                      SHAPE_TEXT(after));
    return check_shape(s, dims_shape(dims));
}

static rill_tensor *pad(rill_scope *s, rill_tensor *x, rill_shape before, rill_shape after,
                        rill_padding how, struct number fill)
{
    struct cut cuts[MAX_RANK];
    rill_dims dims;
    if (OP_BEGIN(s, pad, x) || padded_shape(s, x, before, after, how, cuts, &dims) ||
        (how == RILL_PAD_CONSTANT && fill.value != 0 && check_holds(s, x->dtype, fill)))
        return op_fail(s);
    if (how == RILL_PAD_CONSTANT && !shape_equal(dims_shape(&dims), tensor_shape(x)))
        return op_end(s, surrounded(s, x, dims_shape(&dims), cuts, before.rank, fill));
    for (const struct cut *cut = cuts; cut < cuts + before.rank; cut++)
        if (dims.at[cut->axis] > cut->length)
            x = F(take, x, padding_sources(s, *cut, dims.at[cut->axis], how), (int64_t)cut->axis);
    return op_end(s, x);
}

/* clang-format off */
#define DEFINE_PAD(suffix, type, convert) \
    rill_tensor *(rill_pad##suffix)(rill_scope *s, rill_tensor *x, rill_shape before, \
                                    rill_shape after, rill_padding how, type value) \
    { \
        return pad(s, x, before, after, how, convert(value)); \
    }
NUMBER_FORMS(DEFINE_PAD)
/* clang-format on */
