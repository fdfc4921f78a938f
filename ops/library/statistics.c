/* Statistics that are composed from the plain reductions. */
#include "base/fpmode.h"
#include "ops/library/reductions.h"
#include "ops/record.h"

rill_tensor *rill_count_nonzero(rill_scope *s, rill_tensor *x, rill_axes axes, bool keepdims)
{
    if (OP_BEGIN(s, count_nonzero, x))
        return op_fail(s);
    return op_end(s, F(sum, F(astype, x, RILL_BOOL), axes, keepdims));
}

rill_tensor *rill_array_equal(rill_scope *s, rill_tensor *a, rill_tensor *b)
{
    rill_dtype dtype;
    if (OP_BEGIN(s, array_equal, a, b) || check_promotion(s, TENSORS(a, b), &dtype))
        return op_fail(s);
    if (!shape_equal(tensor_shape(a), tensor_shape(b)))
        return op_end(s, F(zeros, RILL_BOOL, RILL_SHAPE_SCALAR));
    return op_end(s, F(all, EQ(a, b), RILL_ALL_AXES, false));
}

struct saved_axes {
    size_t count;
    int64_t axes[MAX_RANK];
};

static rill_tensor *deviations(rill_scope *s, rill_tensor *x, rill_axes axes)
{
    return SUB(x, F(mean, x, axes, true));
}

/* The squares are summed and the deviations sum to 0, so nothing goes back through the mean. */
static rill_tensor *squares_gradient(const struct backward *back)
{
    rill_scope *s = back->s;
    const struct saved_axes *saved = back->memo;
    return MUL(ADD(back->g, back->g),
               deviations(s, back->inputs[0], (rill_axes){saved->count, saved->axes}));
}

/* In two passes, so that a large mean does not drown the spread. */
static rill_tensor *variance(rill_scope *s, rill_tensor *x, rill_axes axes, double correction,
                             bool keepdims)
{
    x = WIDENED(x, x->dtype);
    s->unrecorded++;
    rill_tensor *squares = F(square, deviations(s, x, axes));
    s->unrecorded--;
    if (is_error(squares))
        return squares;
    struct saved_axes saved = {axes.count};
    for (size_t i = 0; axes.count != SIZE_MAX && i < axes.count; i++)
        saved.axes[i] = axes.axes[i];
    squares = record(s, squares, RULE(squares_gradient, INPUTS), &x, 1, &saved, sizeof saved);
    squares = F(sum, squares, axes, keepdims);
    int64_t count = tensor_count(x) / MAX(tensor_count(squares), 1);
    double freedom = fpmode_subtract((double)count, correction);
    return DIV(squares, N(freedom > 0 ? freedom : NAN));
}

rill_tensor *rill_var(rill_scope *s, rill_tensor *x, rill_axes axes, double correction,
                      bool keepdims)
{
    if (OP_BEGIN(s, var, x))
        return op_fail(s);
    return op_end(s, F(astype, variance(s, x, axes, correction, keepdims), x->dtype));
}

/* Where all the values are equal, it is 0 and not NaN. */
static rill_tensor *root_gradient(const struct backward *back)
{
    rill_scope *s = back->s;
    rill_tensor *flat = EQ(back->y, N(0));
    return IF(flat, N(0), DIV(back->g, IF(flat, N(1), ADD(back->y, back->y))));
}

rill_tensor *rill_std(rill_scope *s, rill_tensor *x, rill_axes axes, double correction,
                      bool keepdims)
{
    if (OP_BEGIN(s, std, x))
        return op_fail(s);
    rill_tensor *squared = variance(s, x, axes, correction, keepdims);
    rill_tensor *y = F(sqrt, F(stop_gradient, squared));
    return op_end(
        s, F(astype, record(s, y, RULE(root_gradient, RESULT), &squared, 1, NULL, 0), x->dtype));
}

rill_tensor *rill_logsumexp(rill_scope *s, rill_tensor *x, rill_axes axes, bool keepdims)
{
    if (OP_BEGIN(s, logsumexp, x))
        return op_fail(s);
    rill_tensor *wide = WIDENED(x, x->dtype), *shift = shift_for(s, wide, axes);
    shift = IF(F(isinf, shift), N(0), shift);
    rill_tensor *y = F(log, F(sum, F(exp, SUB(wide, shift)), axes, keepdims));
    return op_end(s, F(astype, ADD(y, F(reshape, shift, tensor_shape(y))), x->dtype));
}
