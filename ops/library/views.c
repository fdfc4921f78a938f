/* Views that keep every element: reshaping, broadcasting and reordering axes. */
#include "ops/library/views.h"

#include "ops/record.h"

rill_shape resized(rill_dims *room, rill_shape shape, size_t axis, int64_t size)
{
    dims_set(room, shape);
    room->at[axis] = size;
    return dims_shape(room);
}

/* ---- Reshaping ---- */

static rill_tensor *reshape_gradient(const struct backward *back)
{
    return rill_reshape(back->s, back->g, tensor_shape(back->inputs[0]));
}

/* Work out the size given as -1, if there is one, and check that the counts agree. */
static rill_status complete_shape(rill_scope *s, const rill_tensor *x, rill_shape shape,
                                  rill_dims *dims)
{
    rill_status status = shape_check_rank(s->op, shape);
    if (status)
        return status;
    dims_set(dims, shape);
    size_t open = 0;
    while (open < shape.rank && shape.dims[open] != -1)
        open++;
    if (open < shape.rank)
        dims->at[open] = 1;
    if (check_shape(s, dims_shape(dims)))
        return check_shape(s, shape); /* for the message, as the caller wrote it */
    int64_t known = shape_count(dims_shape(dims)), count = tensor_count(x);
    if (open < shape.rank && known > 0)
        dims->at[open] = count / known;
    if (shape_count(dims_shape(dims)) != count || (open < shape.rank && known == 0))
        return refuse(s, "shape %s, with %" PRId64 " elements, cannot become %s", SHAPE_OF(x),
                      count, SHAPE_TEXT(shape));
    return RILL_OK;
}

rill_tensor *rill_reshape(rill_scope *s, rill_tensor *x, rill_shape shape)
{
    rill_dims dims;
    if (OP_BEGIN(s, reshape, x) || complete_shape(s, x, shape, &dims))
        return op_fail(s);
    return op_end(s, record(s, build_reshaped(s, x, dims_shape(&dims)),
                            RULE(reshape_gradient, NO_VALUES), &x, 1, NULL, 0));
}

rill_tensor *around_axis(rill_scope *s, rill_tensor *x, size_t axis)
{
    if (is_error(x))
        return x;
    int64_t outer = span(tensor_shape(x), 0, axis),
            inner = span(tensor_shape(x), axis + 1, x->rank);
    return F(reshape, x, RILL_SHAPE(outer, x->dims[axis], inner));
}

rill_tensor *along_axis(rill_scope *s, rill_tensor *vector, size_t axis, size_t rank)
{
    int64_t dims[MAX_RANK];
    for (size_t i = 0; i < rank; i++)
        dims[i] = i == axis ? tensor_count(vector) : 1;
    return F(reshape, vector, (rill_shape){rank, dims});
}

rill_tensor *rill_expand_dims(rill_scope *s, rill_tensor *x, int64_t axis)
{
    if (OP_BEGIN(s, expand_dims, x))
        return op_fail(s);
    int64_t rank = (int64_t)x->rank + 1, dims[MAX_RANK + 1];
    if (axis < -rank || axis >= rank)
        return op_refuse(s, "a new axis %" PRId64 " is out of range for shape %s", axis,
                         SHAPE_OF(x));
    for (int64_t i = 0, at = axis < 0 ? axis + rank : axis; i < rank; i++)
        dims[i] = i == at ? 1 : x->dims[i - (i > at)];
    return op_end(s, F(reshape, x, (rill_shape){x->rank + 1, dims}));
}

rill_tensor *rill_squeeze(rill_scope *s, rill_tensor *x, rill_axes axes)
{
    bool named[MAX_RANK];
    if (OP_BEGIN(s, squeeze, x) || check_axes(s, tensor_shape(x), axes, named))
        return op_fail(s);
    rill_dims dims;
    dims.rank = 0;
    for (size_t i = 0; i < x->rank; i++) {
        if (named[i] && x->dims[i] != 1 && axes.count != SIZE_MAX)
            return op_refuse(s, "axis %zu of shape %s is not of size 1", i, SHAPE_OF(x));
        if (!named[i] || x->dims[i] != 1)
            dims.at[dims.rank++] = x->dims[i];
    }
    return op_end(s, F(reshape, x, dims_shape(&dims)));
}

/* ---- Broadcasting ---- */

rill_tensor *rill_broadcast_to(rill_scope *s, rill_tensor *x, rill_shape shape)
{
    if (OP_BEGIN(s, broadcast_to, x) || check_shape(s, shape) ||
        check_broadcasts_to(s, NULL, x, shape))
        return op_fail(s);
    if (shape_equal(tensor_shape(x), shape))
        return op_end(s, x);
    int64_t strides[MAX_RANK];
    strides_broadcast(tensor_shape(x), x->strides, shape.rank, strides);
    return op_end(s, record(s, build_view(s, x, shape, 0, strides), IDENTITY_RULE, &x, 1, NULL, 0));
}

rill_status rill_broadcast_arrays(rill_scope *s, rill_tensor *const xs[], size_t n,
                                  rill_tensor *out[])
{
    rill_dims dims;
    if (op_begin(s, &op_broadcast_arrays, xs, n) || check_list(s, out, n, 0) ||
        check_broadcast(s, xs, n, &dims))
        return op_fail_several(s, out, n);
    for (size_t i = 0; i < n; i++)
        out[i] = F(broadcast_to, xs[i], dims_shape(&dims));
    return op_end_several(s, out, n);
}

rill_status rill_meshgrid(rill_scope *s, rill_tensor *const xs[], size_t n, bool xy,
                          rill_tensor *grids[])
{
    int64_t dims[MAX_RANK];
    if (op_begin(s, &op_meshgrid, xs, n) || check_list(s, grids, n, 0) ||
        shape_check_rank(s->op, (rill_shape){n, dims}))
        return op_fail_several(s, grids, n);
    size_t swap = xy && n > 1;
    for (size_t i = 0; i < n; i++) {
        if (check_rank(s, xs[i], 1, 1))
            return op_fail_several(s, grids, n);
        dims[i < 2 ? i ^ swap : i] = xs[i]->dims[0];
    }
    for (size_t i = 0; i < n; i++)
        grids[i] =
            F(broadcast_to, along_axis(s, xs[i], i < 2 ? i ^ swap : i, n), (rill_shape){n, dims});
    return op_end_several(s, grids, n);
}

/* ---- Reordering axes ---- */

static rill_tensor *permute_gradient(const struct backward *back)
{
    const size_t *order = back->memo;
    size_t inverse[MAX_RANK] = {0};
    for (size_t i = 0; i < back->y->rank; i++)
        inverse[order[i]] = i;
    return permuted(back->s, back->g, inverse);
}

rill_tensor *permuted(rill_scope *s, rill_tensor *x, const size_t order[])
{
    int64_t dims[MAX_RANK], strides[MAX_RANK];
    bool same = true;
    for (size_t i = 0; i < x->rank; i++) {
        dims[i] = x->dims[order[i]]; /* NOLINT(*.ArraySubscript): the ranks agree */
        strides[i] = x->strides[order[i]];
        same &= order[i] == i;
    }
    if (same)
        return x;
    rill_tensor *y = build_view(s, x, (rill_shape){x->rank, dims}, 0, strides);
    return record(s, y, RULE(permute_gradient, NO_VALUES), &x, 1, order, x->rank * sizeof *order);
}

rill_tensor *swapped_with_last(rill_scope *s, rill_tensor *x, size_t axis)
{
    size_t order[MAX_RANK];
    for (size_t i = 0; i < x->rank; i++)
        order[i] = i == axis ? x->rank - 1 : i == x->rank - 1 ? axis : i;
    return permuted(s, x, order);
}

rill_tensor *rill_permute_dims(rill_scope *s, rill_tensor *x, rill_axes order)
{
    bool named[MAX_RANK];
    if (OP_BEGIN(s, permute_dims, x) || check_axes(s, tensor_shape(x), order, named))
        return op_fail(s);
    if (axes_count(order, x->rank) != x->rank)
        return op_refuse(s, "%s does not list each axis of shape %s",
                         SHAPE_TEXT(((rill_shape){order.count, order.axes})), SHAPE_OF(x));
    size_t axes[MAX_RANK];
    for (size_t i = 0; i < x->rank; i++)
        axes[i] = axis_at(order, i, x->rank);
    return op_end(s, permuted(s, x, axes));
}

rill_tensor *rill_matrix_transpose(rill_scope *s, rill_tensor *x)
{
    if (OP_BEGIN(s, matrix_transpose, x) || check_rank(s, x, 2, MAX_RANK))
        return op_fail(s);
    return op_end(s, swapped_with_last(s, x, x->rank - 2));
}

rill_tensor *rill_moveaxis(rill_scope *s, rill_tensor *x, rill_axes source, rill_axes destination)
{
    bool moves[MAX_RANK], taken[MAX_RANK];
    if (OP_BEGIN(s, moveaxis, x) || check_axes(s, tensor_shape(x), source, moves) ||
        check_axes(s, tensor_shape(x), destination, taken))
        return op_fail(s);
    size_t n = axes_count(source, x->rank), order[MAX_RANK];
    if (n != axes_count(destination, x->rank))
        return op_refuse(s, "%zu axes cannot go to %zu places", n,
                         axes_count(destination, x->rank));
    for (size_t i = 0; i < n; i++)
        order[axis_at(destination, i, x->rank)] = axis_at(source, i, x->rank);
    for (size_t i = 0, next = 0; i < x->rank; i++) {
        while (!taken[i] && moves[next])
            next++;
        if (!taken[i])
            order[i] = next++;
    }
    return op_end(s, permuted(s, x, order));
}
