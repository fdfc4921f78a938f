/* Overwriting parts of a tensor. Each op starts from its operand's own buffer, if that is dead. */
#include "ops/library/indexing.h"
#include "ops/library/scatters.h"
#include "ops/library/slices.h"
#include "ops/library/views.h"
#include "ops/weak.h"

/* ---- Slices ---- */

static rill_tensor *with_slice(rill_scope *s, rill_tensor *x, struct cut cut, rill_tensor *values);

static rill_tensor *slice_update_gradient(const struct backward *back)
{
    rill_scope *s = back->s;
    const struct cut *cut = back->memo;
    return back->which ? sliced(s, back->g, *cut)
                       : with_slice(s, back->g, *cut, F(zeros, back->g->dtype, RILL_SHAPE_SCALAR));
}

/* `values` has the dtype of `x`, and broadcasts to the slice. */
static rill_tensor *with_slice(rill_scope *s, rill_tensor *x, struct cut cut, rill_tensor *values)
{
    rill_dims dims;
    if (is_error(x) || is_error(values = F(broadcast_to, values,
                                           resized(&dims, tensor_shape(x), cut.axis, cut.length))))
        return is_error(x) ? x : values;
    if (tensor_count(values) == 0)
        return x;
    int64_t strides[MAX_RANK];
    strides_row_major(tensor_shape(x), strides);
    struct piece piece = {values, cut.start * strides[cut.axis], strides};
    strides[cut.axis] *= cut.length > 1 ? cut.step : 1;
    rill_tensor *y = build_update(s, x->dtype, tensor_shape(x), held_piece(s, x, &piece));
    return record(s, y, RULE(slice_update_gradient, NO_VALUES), TENSORS(x, values), &cut,
                  sizeof cut);
}

rill_tensor *rill_slice_update(rill_scope *s, rill_tensor *x, int64_t axis, int64_t start,
                               int64_t stop, int64_t step, rill_tensor *values)
{
    struct cut cut;
    rill_dtype dtype;
    rill_dims dims;
    if (OP_BEGIN(s, slice_update, x, values) || check_slice(s, x, axis, start, stop, step, &cut) ||
        check_promotion(s, TENSORS(x, values), &dtype) ||
        check_broadcasts_to(s, "values", values,
                            resized(&dims, tensor_shape(x), cut.axis, cut.length)))
        return op_fail(s);
    return op_end(s, with_slice(s, F(astype, x, dtype), cut, F(astype, values, dtype)));
}

/* ---- By index ---- */

rill_tensor *rill_scatter(rill_scope *s, rill_tensor *x, rill_tensor *indices, rill_tensor *updates,
                          int64_t axis)
{
    struct scattering to;
    if (OP_BEGIN(s, scatter, x, indices, updates) ||
        check_scattering(s, x, indices, updates, axis, &to))
        return op_fail(s);
    struct scatter of = {
        F(astype, x, to.dtype), to.indices, F(astype, updates, to.dtype), to.axis, to.wraps,
        .assigns = true};
    return op_end(s, broadcast_scatter(s, of));
}

/* ---- At a position that is known only when it runs ---- */

static rill_status check_start(rill_scope *s, rill_tensor *start)
{
    if (weak_gives_way(start) ? weak_check(s, start, RILL_INT64)
                              : check_dtype(s, "the start", start->dtype, KIND_INTEGER))
        return RILL_ERR_INVALID;
    return tensor_count(start) == 1
               ? RILL_OK
               : refuse(s, "the start has shape %s, and is not one number", SHAPE_OF(start));
}

/* Unsigned, so that a negative one is out of range, and does not count from the end. */
static rill_tensor *positions_from(rill_scope *s, rill_tensor *start, int64_t length)
{
    start = F(reshape, F(astype, start, RILL_INT64), RILL_SHAPE(1));
    start = length == 1 ? start : ADD(build_positions(s, RILL_SHAPE(length)), start);
    return F(bitcast, start, RILL_UINT64, RILL_SHAPE(length));
}

rill_tensor *rill_narrow_at(rill_scope *s, rill_tensor *x, int64_t axis, rill_tensor *start,
                            int64_t length)
{
    if (OP_BEGIN(s, narrow_at, x, start) || check_start(s, start) ||
        check_shape(s, RILL_SHAPE(length)))
        return op_fail(s);
    return op_end(s, F(take, x, positions_from(s, start, length), axis));
}

rill_tensor *rill_update_at(rill_scope *s, rill_tensor *x, int64_t axis, rill_tensor *start,
                            rill_tensor *values)
{
    size_t at;
    if (OP_BEGIN(s, update_at, x, start, values) || check_axis(s, tensor_shape(x), axis, &at) ||
        check_start(s, start) || check_rank(s, values, x->rank, x->rank))
        return op_fail(s);
    return op_end(s, F(scatter, x, positions_from(s, start, values->dims[at]), values, axis));
}
