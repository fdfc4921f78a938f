#include "ops/build.h"

#include <rill/ops.h>

static rill_status mark_axes(const char *op, rill_shape shape, rill_axes axes, bool reduced[])
{
    for (size_t i = 0; i < shape.rank; i++)
        reduced[i] = axes.count == SIZE_MAX;
    if (axes.count == SIZE_MAX)
        return RILL_OK;
    rill_status status = shape_check_rank(op, (rill_shape){axes.count, axes.axes});
    for (size_t i = 0, axis; !status && i < axes.count; i++) {
        if ((status = shape_axis(op, shape, axes.axes[i], &axis)))
            break;
        if (reduced[axis])
            status = rill_fail(RILL_ERR_INVALID, "%s: axis %zu is named twice", op, axis);
        reduced[axis] = true;
    }
    return status;
}

/* Sees `x` as [outer, extent, inner]: the kept axes after the last reduced one are `inner`, and the
 * others are `outer`. Returns the view in which they come in that order. */
static rill_tensor *gather_axes(rill_scope *s, rill_tensor *x, const bool reduced[],
                                struct held *held)
{
    size_t order[MAX_RANK], n = 0, first_inner = x->rank;
    while (first_inner > 0 && !reduced[first_inner - 1])
        first_inner--;
    int64_t *sizes[] = {&held->outer, &held->extent, &held->inner};
    for (size_t role = 0; role < 3; role++) {
        *sizes[role] = 1;
        for (size_t i = 0; i < x->rank; i++) {
            if (role == (i >= first_inner ? 2 : reduced[i])) {
                order[n++] = i;
                *sizes[role] *= x->dims[i];
            }
        }
    }
    return build_permuted(s, x, order);
}

static rill_dtype total_dtype(rill_dtype dtype)
{
    unsigned kind = dtypes[dtype].kind;
    return kind == KIND_FLOAT ? dtype : kind == RILL_KIND_UNSIGNED ? RILL_UINT64 : RILL_INT64;
}

static rill_tensor *reduce(rill_scope *s, const struct op *op, rill_tensor *x, rill_axes axes,
                           bool keepdims)
{
    rill_tensor *refusal = op_refusal_to_compute(s, op->name, 1, &x);
    if (refusal)
        return refusal;
    bool reduced[MAX_RANK];
    if (op_check_dtype(op->name, x->dtype, op->accepts) ||
        mark_axes(op->name, tensor_shape(x), axes, reduced))
        return scope_fail(s);
    struct dims dims;
    dims.rank = 0;
    for (size_t i = 0; i < x->rank; i++) {
        if (reduced[i] && x->dims[i] == 0 && op->of_nothing == EMPTY_IS_ERROR)
            return rill_error(s, RILL_ERR_INVALID, "%s: axis %zu of shape %s is empty", op->name, i,
                              SHAPE_TEXT(tensor_shape(x)));
        if (!reduced[i] || keepdims)
            dims.at[dims.rank++] = reduced[i] ? 1 : x->dims[i];
    }

    size_t before = s->count;
    rill_dtype dtype = op->gives == GIVES_TOTAL ? total_dtype(x->dtype) : x->dtype;
    struct held held = {.op = op, .operand_dtype = dtype_computed(dtype)};
    held.operands[0] = gather_axes(s, x, reduced, &held);
    rill_tensor *result =
        held.extent == 0
            ? build_constant(s, dtype, dims_shape(&dims), op->of_nothing == EMPTY_IS_ONE)
            : build_held(s, op->gives == GIVES_INDEX ? RILL_INT64 : held.operand_dtype,
                         dims_shape(&dims), held);
    if (op->gives == GIVES_MEAN)
        result = rill_divide(s, result, rill_scalar(s, (double)held.extent));
    return scope_keep_only(s, before,
                           op->gives == GIVES_INDEX ? result : build_cast(s, result, dtype));
}

/* clang-format off */
#define PARAMETER_AXES rill_axes axes
#define PARAMETER_AXIS int64_t axis
#define ARGUMENT_AXES axes
#define ARGUMENT_AXIS RILL_AXES(axis)
#define DEFINE(name, over, kernel, accepts, gives, of_nothing) \
    rill_tensor *rill_##name(rill_scope *s, rill_tensor *x, PARAMETER_##over, bool keepdims) \
    { \
        static const struct op op = {#name, RILL_KERNEL_##kernel, 0, 1, accepts, gives, of_nothing}; \
        return reduce(s, &op, x, ARGUMENT_##over, keepdims); \
    }
REDUCTION_OPS(DEFINE)
/* clang-format on */
