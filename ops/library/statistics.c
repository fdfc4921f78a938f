/* Statistics that are composed from the plain reductions. */
#include "ops/library/reductions.h"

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

rill_tensor *rill_logsumexp(rill_scope *s, rill_tensor *x, rill_axes axes, bool keepdims)
{
    if (OP_BEGIN(s, logsumexp, x))
        return op_fail(s);
    rill_tensor *wide = WIDENED(x, x->dtype), *shift = shift_for(s, wide, axes);
    double most = dtypes[dtype_computed(x->dtype)].max;
    shift = F(clip, shift, N(-most), N(most)); /* an infinity less itself would be NaN */
    rill_tensor *y = F(log, F(sum, F(exp, SUB(wide, shift)), axes, keepdims));
    return op_end(s, F(astype, ADD(y, F(reshape, shift, tensor_shape(y))), x->dtype));
}
