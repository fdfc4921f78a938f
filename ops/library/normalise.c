/* Normalising rows. Softmax and layer norm have a row kernel, with ordinary ops around it. */
#include "ops/library/indexing.h"
#include "ops/library/reductions.h"
#include "ops/library/views.h"
#include "ops/record.h"

#define LAST_AXIS RILL_AXES(-1), true

static rill_tensor *softmax_gradient(const struct backward *back)
{
    rill_scope *s = back->s;
    return MUL(back->y, SUB(back->g, F(sum, MUL(back->g, back->y), LAST_AXIS)));
}

static rill_tensor *standardize_gradient(const struct backward *back)
{
    rill_scope *s = back->s;
    rill_tensor *g = back->g, *y = back->y, *x = F(astype, back->inputs[0], y->dtype);
    rill_tensor *spread =
        F(sqrt, ADD(F(var, x, RILL_AXES(-1), 0, true), N(*(const double *)back->memo)));
    return DIV(SUB(SUB(g, F(mean, g, LAST_AXIS)), MUL(y, F(mean, MUL(g, y), LAST_AXIS))), spread);
}

/* The result has the dtype that `dtype` is computed in. */
static rill_tensor *along_last_axis(rill_scope *s, rill_kernel_kind kind, rill_tensor *x,
                                    rill_dtype dtype, double epsilon)
{
    if (is_error(x))
        return x;
    bool is_softmax = kind == RILL_KERNEL_SOFTMAX;
    struct held held = {
        is_softmax ? "softmax" : "layer_norm",
        {x},
        kind,
        .operand_dtype = dtype_computed(dtype),
        .number = epsilon,
        .outer = span(tensor_shape(x), 0, x->rank - 1),
        .extent = x->dims[x->rank - 1],
        .inner = 1,
    };
    return record(s, build_held(s, held.operand_dtype, tensor_shape(x), held),
                  is_softmax ? RULE(softmax_gradient, RESULT) : RULE(standardize_gradient, BOTH),
                  &x, 1, &epsilon, sizeof epsilon);
}

/* ---- Softmax, and the loss that is built on it ---- */

rill_tensor *rill_softmax(rill_scope *s, rill_tensor *x, int64_t axis)
{
    size_t at;
    if (OP_BEGIN(s, softmax, x) || check_axis(s, tensor_shape(x), axis, &at))
        return op_fail(s);
    rill_tensor *rows =
        along_last_axis(s, RILL_KERNEL_SOFTMAX, swapped_with_last(s, x, at), x->dtype, 0);
    return op_end(s, swapped_with_last(s, F(astype, rows, x->dtype), at));
}

rill_tensor *rill_log_softmax(rill_scope *s, rill_tensor *x, int64_t axis)
{
    if (OP_BEGIN(s, log_softmax, x))
        return op_fail(s);
    rill_tensor *wide = WIDENED(x, x->dtype);
    rill_tensor *low = SUB(wide, shift_for(s, wide, RILL_AXES(axis)));
    return op_end(
        s, F(astype, SUB(low, F(log, F(sum, F(exp, low), RILL_AXES(axis), true))), x->dtype));
}

rill_tensor *rill_cross_entropy(rill_scope *s, rill_tensor *logits, rill_tensor *labels)
{
    if (OP_BEGIN(s, cross_entropy, logits, labels) || check_rank(s, logits, 1, MAX_RANK) ||
        check_dtype(s, "the labels", labels->dtype, KIND_REAL))
        return op_fail(s);
    bool are_classes = dtype_is(labels->dtype, KIND_INTEGER);
    rill_shape wanted = {logits->rank - are_classes, logits->dims};
    rill_dtype dtype = logits->dtype;
    if (!shape_equal(tensor_shape(labels), wanted))
        return op_refuse(s, "logits of shape %s need %s labels of shape %s, not %s",
                         SHAPE_OF(logits), dtypes[labels->dtype].name, SHAPE_TEXT(wanted),
                         SHAPE_OF(labels));
    if (!are_classes && check_promotion(s, TENSORS(logits, labels), &dtype))
        return op_fail(s);
    rill_tensor *logs = F(log_softmax, WIDENED(logits, dtype), -1);
    rill_tensor *likelihood =
        are_classes ? picked(s, logs, labels) : F(sum, MUL(logs, labels), RILL_AXES(-1), false);
    return op_end(s, F(astype, SUB(N(0), likelihood), dtype));
}

/* ---- Layer norm and RMS norm ---- */

static rill_status begin_norm(rill_scope *s, const struct op *op, rill_tensor *x, rill_tensor *gain,
                              rill_tensor *bias, double eps, rill_dtype *dtype)
{
    rill_tensor *all[] = {x, gain ? gain : x, bias ? bias : x};
    size_t last;
    bool failed = op_begin(s, op, all, 3) || check_promotion(s, all, 3, dtype) ||
                  check_dtype(s, NULL, *dtype, KIND_FLOAT) ||
                  check_axis(s, tensor_shape(x), -1, &last) ||
                  (!(eps >= 0) && refuse(s, "eps is %g, and must be 0 or more", eps)) ||
                  check_broadcasts_to(s, "a gain", all[1], tensor_shape(x)) ||
                  check_broadcasts_to(s, "a bias", all[2], tensor_shape(x));
    return failed ? RILL_ERR_INVALID : RILL_OK;
}

rill_tensor *rill_layer_norm(rill_scope *s, rill_tensor *x, rill_tensor *gain, rill_tensor *bias,
                             double eps)
{
    rill_dtype dtype;
    if (begin_norm(s, &op_layer_norm, x, gain, bias, eps, &dtype))
        return op_fail(s);
    rill_tensor *y = along_last_axis(s, RILL_KERNEL_STANDARDIZE, x, dtype, eps);
    y = gain ? MUL(y, gain) : y;
    return op_end(s, F(astype, bias ? ADD(y, bias) : y, dtype));
}

rill_tensor *rill_rms_norm(rill_scope *s, rill_tensor *x, rill_tensor *gain, double eps)
{
    rill_dtype dtype;
    if (begin_norm(s, &op_rms_norm, x, gain, NULL, eps, &dtype))
        return op_fail(s);
    x = WIDENED(x, dtype);
    rill_tensor *y = MUL(x, F(reciprocal, F(sqrt, ADD(F(mean, F(square, x), LAST_AXIS), N(eps)))));
    return op_end(s, F(astype, gain ? MUL(y, gain) : y, dtype));
}
