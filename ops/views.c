#include "ops/build.h"

#include <inttypes.h>
#include <rill/ops.h>

/* Work out the size given as -1, if there is one, and check that the counts agree. */
static rill_status complete_shape(const rill_tensor *x, rill_shape shape, struct dims *dims)
{
    rill_status status = shape_check_rank("reshape", shape);
    if (status)
        return status;
    dims_set(dims, shape);
    size_t open = 0;
    while (open < shape.rank && shape.dims[open] != -1)
        open++;
    if (open < shape.rank)
        dims->at[open] = 1;
    if (shape_check("reshape", dims_shape(dims)))
        return shape_check("reshape", shape); /* for the message, as the caller wrote it */
    int64_t known = shape_count(dims_shape(dims)), count = tensor_count(x);
    if (open < shape.rank && known > 0)
        dims->at[open] = count / known;
    if (shape_count(dims_shape(dims)) != count || (open < shape.rank && known == 0))
        return rill_fail(RILL_ERR_INVALID,
                         "reshape: shape %s, with %" PRId64 " elements, cannot become %s",
                         SHAPE_TEXT(tensor_shape(x)), count, SHAPE_TEXT(shape));
    return RILL_OK;
}

rill_tensor *rill_reshape(rill_scope *s, rill_tensor *x, rill_shape shape)
{
    rill_tensor *refusal = op_refusal(s, "reshape", 1, &x);
    if (refusal)
        return refusal;
    struct dims dims;
    if (complete_shape(x, shape, &dims))
        return scope_fail(s);
    size_t before = s->count;
    return scope_keep_only(s, before, build_reshaped(s, x, dims_shape(&dims)));
}

rill_tensor *rill_broadcast_to(rill_scope *s, rill_tensor *x, rill_shape shape)
{
    rill_tensor *refusal = op_refusal(s, "broadcast_to", 1, &x);
    if (refusal)
        return refusal;
    if (shape_check("broadcast_to", shape))
        return scope_fail(s);
    struct dims dims;
    dims_set(&dims, shape);
    if (!shape_broadcast(&dims, tensor_shape(x)) || !shape_equal(dims_shape(&dims), shape))
        return rill_error(s, RILL_ERR_INVALID, "broadcast_to: shape %s does not broadcast to %s",
                          SHAPE_TEXT(tensor_shape(x)), SHAPE_TEXT(shape));
    int64_t strides[MAX_RANK];
    strides_broadcast(tensor_shape(x), x->strides, shape.rank, strides);
    return build_view(s, x, shape, strides);
}

rill_tensor *rill_permute_dims(rill_scope *s, rill_tensor *x, rill_axes order)
{
    rill_tensor *refusal = op_refusal(s, "permute_dims", 1, &x);
    if (refusal)
        return refusal;
    rill_shape list = {order.count, order.axes};
    if (order.count == SIZE_MAX) /* all of them, in order */
        return scope_keep(s, tensor_ref(x));
    if (shape_check_rank("permute_dims", list))
        return scope_fail(s);
    size_t axes[MAX_RANK];
    bool seen[MAX_RANK] = {0}, is_permutation = order.count == x->rank;
    for (size_t i = 0; is_permutation && i < order.count; i++) {
        if (shape_axis("permute_dims", tensor_shape(x), order.axes[i], &axes[i]))
            return scope_fail(s);
        is_permutation = !seen[axes[i]];
        seen[axes[i]] = true;
    }
    if (!is_permutation)
        return rill_error(s, RILL_ERR_INVALID,
                          "permute_dims: %s does not list each axis of shape %s once",
                          SHAPE_TEXT(list), SHAPE_TEXT(tensor_shape(x)));
    size_t before = s->count;
    return scope_keep_only(s, before, build_permuted(s, x, axes));
}

rill_tensor *rill_matrix_transpose(rill_scope *s, rill_tensor *x)
{
    rill_tensor *refusal = op_refusal(s, "matrix_transpose", 1, &x);
    if (refusal)
        return refusal;
    if (x->rank < 2)
        return rill_error(s, RILL_ERR_INVALID, "matrix_transpose: shape %s has fewer than two axes",
                          SHAPE_TEXT(tensor_shape(x)));
    size_t order[MAX_RANK];
    for (size_t i = 0; i < x->rank; i++)
        order[i] = i + 2 < x->rank ? i : 2 * x->rank - 3 - i;
    return build_permuted(s, x, order);
}
