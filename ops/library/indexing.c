/* Gathers and scatters. Each op is reshaped to one of the two kernels in gathers.h. */
#include "ops/library/indexing.h"

#include "ops/library/gathers.h"
#include "ops/library/scatters.h"
#include "ops/library/views.h"
#include "ops/record.h"
#include "ops/tiny.h"
#include "ops/weak.h"

/* A huge unsigned index must not pass for a negative one. */
static bool may_wrap(const rill_tensor *indices)
{
    return dtype_is(indices->dtype, RILL_KIND_SIGNED);
}

static rill_status check_indices(rill_scope *s, const rill_tensor *x, const rill_tensor *indices,
                                 int64_t axis, size_t *at)
{
    return check_dtype(s, "the indices", indices->dtype, KIND_INTEGER)
               ? RILL_ERR_INVALID
               : check_axis(s, tensor_shape(x), axis, at);
}

/* The shape that indices have once they and the other axes of `x` are broadcast together. */
static rill_status paired_shape(rill_scope *s, const rill_tensor *x, const rill_tensor *indices,
                                size_t axis, rill_dims *dims)
{
    resized(dims, tensor_shape(x), axis, 1);
    if (indices->rank != x->rank || !shape_broadcast(dims, tensor_shape(indices)))
        return refuse(s, "indices of shape %s do not match shape %s outside axis %zu",
                      SHAPE_OF(indices), SHAPE_OF(x), axis);
    return check_shape(s, dims_shape(dims));
}

/* `x` is never broadcast: the axes along which it would be are merged into `axis`. */
static rill_tensor *taken_along(rill_scope *s, rill_tensor *x, rill_tensor *indices, size_t axis,
                                bool wraps)
{
    rill_dims dims;
    if (is_error(indices))
        return indices;
    if (paired_shape(s, x, indices, axis, &dims))
        return scope_fail(s);
    size_t order[MAX_RANK], inverse[MAX_RANK], n = 0;
    int64_t sizes[3] = {1, 1, 1};
    for (size_t part = 0; part < 3; part++) {
        for (size_t i = 0; i < x->rank; i++) {
            if (part == (i == axis || x->dims[i] != dims.at[i] ? 1 : i < axis ? 0 : 2)) {
                sizes[part] *= dims.at[i];
                order[inverse[i] = n++] = i;
            }
        }
    }
    indices =
        permuted(s, F(broadcast_to, F(astype, indices, RILL_INT64), dims_shape(&dims)), order);
    rill_tensor *y =
        gathered(s, around_axis(s, x, axis), F(reshape, indices, (rill_shape){3, sizes}), wraps);
    return permuted(s, F(reshape, y, tensor_shape(indices)), inverse);
}

rill_tensor *rill_take_along_axis(rill_scope *s, rill_tensor *x, rill_tensor *indices, int64_t axis)
{
    size_t at;
    if (OP_BEGIN(s, take_along_axis, x, indices) || check_indices(s, x, indices, axis, &at))
        return op_fail(s);
    return op_end(s, taken_along(s, x, indices, at, may_wrap(indices)));
}

rill_tensor *picked(rill_scope *s, rill_tensor *x, rill_tensor *indices)
{
    if (is_error(x))
        return x;
    rill_tensor *column = taken_along(s, x, F(expand_dims, indices, -1), x->rank - 1, false);
    return F(squeeze, column, RILL_AXES(-1));
}

rill_tensor *rill_take(rill_scope *s, rill_tensor *x, rill_tensor *indices, int64_t axis)
{
    size_t at;
    if (OP_BEGIN(s, take, x, indices) || check_indices(s, x, indices, axis, &at))
        return op_fail(s);
    int64_t dims[2 * MAX_RANK];
    rill_shape shape = {x->rank - 1 + indices->rank, dims};
    for (size_t i = 0; i < shape.rank; i++)
        dims[i] = i < at                   ? x->dims[i]
                  : i < at + indices->rank ? indices->dims[i - at]
                                           : x->dims[i + 1 - indices->rank];
    if (check_shape(s, shape))
        return op_fail(s);
    rill_tensor *tiny = is_recorded(x) ? NULL : tiny_take(s, x, indices, at, shape);
    if (tiny)
        return op_end(s, tiny);
    bool wraps = may_wrap(indices);
    indices = F(reshape, F(astype, indices, RILL_INT64), RILL_SHAPE(tensor_count(indices)));
    if (is_error(indices) || is_error(x = around_axis(s, x, at)))
        return op_end(s, is_error(x) ? x : indices);
    indices = build_view(s, indices, RILL_SHAPE(x->dims[0], indices->dims[0], x->dims[2]), 0,
                         (int64_t[]){0, indices->strides[0], 0});
    return op_end(s, F(reshape, gathered(s, x, indices, wraps), shape));
}

/* That cast would change no bits, and so needs no kernel. */
static rill_tensor *as_int64(rill_scope *s, rill_tensor *indices)
{
    return indices->dtype == RILL_UINT64 ? F(bitcast, indices, RILL_INT64, tensor_shape(indices))
                                         : F(astype, indices, RILL_INT64);
}

rill_status check_scattering(rill_scope *s, rill_tensor *x, rill_tensor *indices,
                             rill_tensor *updates, int64_t axis, struct scattering *to)
{
    if (check_indices(s, x, indices, axis, &to->axis) ||
        check_promotion(s, TENSORS(x, updates), &to->dtype))
        return RILL_ERR_INVALID;
    to->wraps = may_wrap(indices);
    indices = indices->rank == 1 ? along_axis(s, indices, to->axis, x->rank) : indices;
    if (is_error(to->indices = indices = as_int64(s, indices)))
        return rill_status_of(indices);
    if (paired_shape(s, x, indices, to->axis, &to->dims) ||
        check_broadcasts_to(s, "updates", updates, dims_shape(&to->dims)))
        return RILL_ERR_INVALID;
    rill_dims target;
    if (!shape_equal(resized(&target, dims_shape(&to->dims), to->axis, x->dims[to->axis]),
                     tensor_shape(x)))
        return refuse(s, "indices of shape %s reach outside shape %s", SHAPE_OF(indices),
                      SHAPE_OF(x));
    return RILL_OK;
}

rill_tensor *rill_scatter_add(rill_scope *s, rill_tensor *x, rill_tensor *indices,
                              rill_tensor *updates, int64_t axis)
{
    struct scattering to;
    if (OP_BEGIN(s, scatter_add, x, indices, updates) ||
        check_scattering(s, x, indices, updates, axis, &to))
        return op_fail(s);
    rill_dtype room = weak_room(TENSORS(x, updates), to.dtype);
    struct scatter of = {F(astype, x, room), to.indices, WIDENED(updates, room), to.axis, to.wraps};
    return op_end(s, F(astype, broadcast_scatter(s, of), to.dtype));
}

rill_tensor *rill_one_hot(rill_scope *s, rill_tensor *indices, int64_t classes, rill_dtype dtype)
{
    if (OP_BEGIN(s, one_hot, indices) || check_dtype(s, NULL, dtype, KIND_PLAIN))
        return op_fail(s);
    int64_t dims[MAX_RANK + 1], rows = tensor_count(indices);
    rill_shape shape = {indices->rank + 1, dims}, each = RILL_SHAPE(rows, 1, 1);
    for (size_t i = 0; i < shape.rank; i++)
        dims[i] = i < indices->rank ? indices->dims[i] : classes;
    if (check_shape(s, shape))
        return op_fail(s);
    rill_tensor *marks =
        scattered(s, F(zeros, RILL_UINT8, RILL_SHAPE(rows, classes, 1)), F(ones, RILL_UINT8, each),
                  F(reshape, F(astype, indices, RILL_INT64), each), false);
    return op_end(s, F(astype, F(reshape, marks, shape), dtype));
}
