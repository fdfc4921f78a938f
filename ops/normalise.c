/* Softmax and layer norm: a row kernel along the last axis, with ordinary ops around it. */
#include "ops/build.h"

#include <rill/ops.h>

static const struct op softmax_op = {"softmax", RILL_KERNEL_SOFTMAX, .n_operands = 1};
static const struct op layer_norm_op = {"layer_norm", RILL_KERNEL_STANDARDIZE, .n_operands = 1};

/* The result has the dtype that `dtype` is computed in. */
static rill_tensor *along_last_axis(rill_scope *s, const struct op *op, rill_tensor *x,
                                    rill_dtype dtype, double epsilon)
{
    if (is_error(x))
        return x;
    struct held held = {
        .op = op,
        .operands = {x},
        .operand_dtype = dtype_computed(dtype),
        .number = epsilon,
        .outer = shape_count((rill_shape){x->rank - 1, x->dims}),
        .extent = x->dims[x->rank - 1],
        .inner = 1,
    };
    return build_held(s, held.operand_dtype, tensor_shape(x), held);
}

rill_tensor *rill_softmax(rill_scope *s, rill_tensor *x, int64_t axis)
{
    rill_tensor *refusal = op_refusal_to_compute(s, "softmax", 1, &x);
    if (refusal)
        return refusal;
    size_t index, order[MAX_RANK], before = s->count;
    if (op_check_dtype("softmax", x->dtype, KIND_FLOAT) ||
        shape_axis("softmax", tensor_shape(x), axis, &index))
        return scope_fail(s);
    for (size_t i = 0; i < x->rank; i++) /* swapping with the last axis undoes itself */
        order[i] = i == index ? x->rank - 1 : i == x->rank - 1 ? index : i;
    rill_tensor *rows = along_last_axis(s, &softmax_op, build_permuted(s, x, order), x->dtype, 0);
    return scope_keep_only(s, before, build_permuted(s, build_cast(s, rows, x->dtype), order));
}

static rill_status check_layer_norm(size_t n, rill_tensor *const operands[], double eps,
                                    rill_dtype *dtype)
{
    rill_shape shape = tensor_shape(operands[0]);
    size_t last;
    rill_status status;
    if ((status = op_promote("layer_norm", n, operands, dtype)) ||
        (status = op_check_dtype("layer_norm", *dtype, KIND_FLOAT)) ||
        (status = shape_axis("layer_norm", shape, -1, &last)))
        return status;
    if (!(eps >= 0))
        return rill_fail(RILL_ERR_INVALID, "layer_norm: eps is %g, and must be 0 or more", eps);
    for (size_t i = 1; i < n; i++) {
        struct dims dims;
        dims_set(&dims, shape);
        if (!shape_broadcast(&dims, tensor_shape(operands[i])) ||
            !shape_equal(dims_shape(&dims), shape))
            return rill_fail(RILL_ERR_INVALID,
                             "layer_norm: a gain or bias of shape %s does not broadcast to %s",
                             SHAPE_TEXT(tensor_shape(operands[i])), SHAPE_TEXT(shape));
    }
    return RILL_OK;
}

rill_tensor *rill_layer_norm(rill_scope *s, rill_tensor *x, rill_tensor *gain, rill_tensor *bias,
                             double eps)
{
    rill_tensor *operands[] = {x, gain ? gain : bias, bias};
    size_t n = 1 + (size_t) !!gain + !!bias;
    rill_tensor *refusal = op_refusal_to_compute(s, "layer_norm", n, operands);
    if (refusal)
        return refusal;
    rill_dtype dtype;
    if (check_layer_norm(n, operands, eps, &dtype))
        return scope_fail(s);
    size_t before = s->count;
    rill_tensor *y = along_last_axis(s, &layer_norm_op, x, dtype, eps);
    y = gain ? rill_multiply(s, y, gain) : y;
    y = bias ? rill_add(s, y, bias) : y;
    return scope_keep_only(s, before, build_cast(s, y, dtype));
}
