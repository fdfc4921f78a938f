#include "ops/library/slices.h"

#include "base/alloc.h"
#include "ops/library/views.h"
#include "ops/recipe.h"

/* A step that is never taken may be anything, even one that would overflow a stride. */
static int64_t step_of(const struct cut *cut)
{
    return cut->length > 1 ? cut->step : 1;
}

rill_tensor *sliced(rill_scope *s, rill_tensor *x, struct cut cut)
{
    if (is_error(x) || (cut.length == x->dims[cut.axis] && step_of(&cut) == 1))
        return x;
    rill_dims dims, strides;
    int64_t stride = x->strides[cut.axis];
    rill_tensor *y = build_view(
        s, x, resized(&dims, tensor_shape(x), cut.axis, cut.length), cut.start * stride,
        resized(&strides, (rill_shape){x->rank, x->strides}, cut.axis, stride * step_of(&cut))
            .dims);
    return record(s, y, RULE(slice_gradient, NO_VALUES), &x, 1, &cut, sizeof cut);
}

/* Its memo is a cut for each axis. */
static rill_tensor *embed_gradient(const struct backward *back)
{
    const struct cut *cuts = back->memo;
    rill_tensor *g = back->g;
    for (size_t i = 0; i < back->y->rank; i++)
        g = sliced(back->s, g, cuts[i]);
    return g;
}

rill_tensor *surrounded(rill_scope *s, rill_tensor *x, rill_shape shape, const struct cut cuts[],
                        size_t n, struct number fill)
{
    if (is_error(x))
        return x;
    struct cut all[MAX_RANK];
    int64_t whole[MAX_RANK], strides[MAX_RANK], offset = 0;
    for (size_t i = 0; i < shape.rank; i++)
        all[i] = (struct cut){i, 0, shape.dims[i], 1};
    for (size_t i = 0; i < n; i++)
        all[cuts[i].axis] = cuts[i];
    strides_row_major(shape, whole);
    for (size_t i = 0; i < shape.rank; i++) {
        offset += all[i].start * whole[i];
        strides[i] = step_of(&all[i]) * whole[i];
    }
    rill_dtype of_fill = is_weak(x) ? RILL_FLOAT32 : x->dtype; /* no other constant is weak */
    const struct piece pieces[] = {{x, offset, strides},
                                   {build_number(s, of_fill, shape, fill), 0, whole},
                                   {x, offset, strides}};
    rill_tensor *y = tensor_count(x) == shape_count(shape)
                         ? build_pieced(s, x->dtype, shape, pieces, 1)
                         : build_pieced(s, x->dtype, shape, pieces + 1, 2);
    return record(s, y, RULE(embed_gradient, NO_VALUES), &x, 1, all, shape.rank * sizeof *all);
}

rill_tensor *slice_gradient(const struct backward *back)
{
    return embedded(back->s, back->g, tensor_shape(back->inputs[0]), back->memo, 1, 0);
}

rill_tensor *slices_gradient(rill_scope *s, rill_tensor *x, const struct slice_gradient slices[],
                             size_t n)
{
    if (n == 1)
        return slice_gradient(
            &(struct backward){s, slices->gradient, .inputs = &x, .memo = &slices->cut});
    size_t count = 0;
    for (size_t i = 0; i < n; i++)
        count += (size_t)slices[i].cut.length;
    int64_t *indices = alloc_zeroed(count, sizeof *indices, "gradients"), *next = indices;
    rill_tensor **parts = alloc_zeroed(n, sizeof(rill_tensor *), "gradients");
    for (size_t i = 0; indices && parts && i < n; i++) {
        parts[i] = slices[i].gradient;
        for (int64_t j = 0; j < slices[i].cut.length; j++)
            *next++ = slices[i].cut.start + j * slices[i].cut.step;
    }
    int64_t axis = (int64_t)slices->cut.axis;
    rill_tensor *g =
        !indices || !parts
            ? scope_fail(s)
            : F(scatter_add, F(zeros_like, x),
                F(from, RILL_INT64, RILL_SHAPE((int64_t)count), indices, count * sizeof *indices),
                F(concat, parts, n, axis), axis);
    free(indices);
    free(parts);
    return g;
}

/* ---- The ops ---- */

/* As Python does: count from the end, and then cut to the axis. */
static int64_t end_within(int64_t end, int64_t size, int64_t step)
{
    end += end < 0 ? size : 0;
    return step > 0 ? MAX(MIN(end, size), 0) : MAX(MIN(end, size - 1), -1);
}

rill_status check_slice(rill_scope *s, const rill_tensor *x, int64_t axis, int64_t start,
                        int64_t stop, int64_t step, struct cut *cut)
{
    size_t at;
    if (check_axis(s, tensor_shape(x), axis, &at))
        return RILL_ERR_INVALID;
    if (step == 0)
        return refuse(s, "the step is 0");
    step = step == RILL_OPEN ? 1 : step;
    start = end_within(start == RILL_OPEN && step < 0 ? INT64_MAX : start, x->dims[at], step);
    stop = end_within(stop == RILL_OPEN && step > 0 ? INT64_MAX : stop, x->dims[at], step);
    int64_t distance = MAX(step > 0 ? stop - start : start - stop, 0),
            length = CEIL_DIV(distance, llabs(step));
    *cut = (struct cut){at, length ? start : 0, length, step};
    return RILL_OK;
}

rill_tensor *rill_slice(rill_scope *s, rill_tensor *x, int64_t axis, int64_t start, int64_t stop,
                        int64_t step)
{
    struct cut cut;
    if (OP_BEGIN(s, slice, x) || check_slice(s, x, axis, start, stop, step, &cut))
        return op_fail(s);
    return op_end(s, sliced(s, x, cut));
}

rill_tensor *rill_narrow(rill_scope *s, rill_tensor *x, int64_t axis, int64_t start, int64_t stop)
{
    size_t at;
    if (OP_BEGIN(s, narrow, x) || check_axis(s, tensor_shape(x), axis, &at))
        return op_fail(s);
    if (start < 0 || start > stop || stop > x->dims[at])
        return op_refuse(s, "[%" PRId64 ", %" PRId64 ") is not within axis %zu of shape %s", start,
                         stop, at, SHAPE_OF(x));
    return op_end(s, between(s, x, at, start, stop));
}

rill_tensor *rill_select(rill_scope *s, rill_tensor *x, int64_t axis, int64_t index)
{
    size_t at;
    if (OP_BEGIN(s, select, x) || check_axis(s, tensor_shape(x), axis, &at))
        return op_fail(s);
    if (index < -x->dims[at] || index >= x->dims[at])
        return op_refuse(s, "index %" PRId64 " is out of range for axis %zu of shape %s", index, at,
                         SHAPE_OF(x));
    index += index < 0 ? x->dims[at] : 0;
    return op_end(s, F(squeeze, between(s, x, at, index, index + 1), RILL_AXES(axis)));
}

rill_status rill_unstack(rill_scope *s, rill_tensor *x, int64_t axis, rill_tensor *out[], size_t n)
{
    size_t at;
    if (OP_BEGIN(s, unstack, x) || check_list(s, out, n, 0) ||
        check_axis(s, tensor_shape(x), axis, &at) ||
        (n != (size_t)x->dims[at] &&
         refuse(s, "axis %zu of shape %s does not give %zu tensors", at, SHAPE_OF(x), n)))
        return op_fail_several(s, out, n);
    for (size_t i = 0; i < n; i++)
        out[i] = F(select, x, axis, (int64_t)i);
    return op_end_several(s, out, n);
}

rill_tensor *rill_flip(rill_scope *s, rill_tensor *x, rill_axes axes)
{
    bool named[MAX_RANK];
    if (OP_BEGIN(s, flip, x) || check_axes(s, tensor_shape(x), axes, named))
        return op_fail(s);
    for (size_t i = 0; i < x->rank; i++)
        x = named[i] ? F(slice, x, (int64_t)i, RILL_OPEN, RILL_OPEN, -1) : x;
    return op_end(s, x);
}
