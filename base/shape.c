#include "base/shape.h"

#include "base/util.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void dims_set(rill_dims *dims, rill_shape shape)
{
    dims->rank = shape.rank;
    for (size_t i = 0; i < shape.rank; i++)
        dims->at[i] = shape.dims[i];
}

const char *shape_format(char text[SHAPE_TEXT_SIZE], rill_shape shape)
{
    enum { LONGEST_END = sizeof ", -9223372036854775808, ...]" };
    size_t used = 1, i = 0;
    text[0] = '[';
    for (; i < shape.rank && used + LONGEST_END < SHAPE_TEXT_SIZE; i++)
        used +=
            (size_t)snprintf(text + used, LONGEST_END, "%s%" PRId64, i ? ", " : "", shape.dims[i]);
    snprintf(text + used, SHAPE_TEXT_SIZE - used, "%s]", i < shape.rank ? ", ..." : "");
    return text;
}

rill_status shape_check_rank(const char *op, rill_shape shape)
{
    if (shape.rank > MAX_RANK)
        return rill_fail(RILL_ERR_LIMIT, "%s: %zu axes are more than the limit of %d", op,
                         shape.rank, MAX_RANK);
    if (shape.rank && !shape.dims)
        return rill_fail(RILL_ERR_INVALID, "%s: the list of %zu axes is NULL", op, shape.rank);
    return RILL_OK;
}

rill_status shape_check(const char *op, rill_shape shape)
{
    rill_status status = shape_check_rank(op, shape);
    int64_t count = 1; /* zeros count as ones, so that every stride fits too */
    for (size_t i = 0; !status && i < shape.rank; i++) {
        if (shape.dims[i] < 0)
            status = rill_fail(RILL_ERR_INVALID, "%s: shape %s has a negative size", op,
                               SHAPE_TEXT(shape));
        else if (__builtin_mul_overflow(count, MAX(shape.dims[i], 1), &count) ||
                 count > MAX_ELEMENTS)
            status = rill_fail(RILL_ERR_LIMIT, "%s: shape %s is past the limit of 2^58 elements",
                               op, SHAPE_TEXT(shape));
    }
    return status;
}

rill_status shape_check_pure(const char *op, rill_shape shape)
{
    rill_status status = shape_check_rank(op, shape);
    int64_t count = 1;
    for (size_t i = 0; !status && i < shape.rank; i++) {
        if (shape.dims[i] < 0)
            status = rill_fail(RILL_ERR_INVALID,
                               "%s: shape %s has the negative size %" PRId64 " at axis %zu", op,
                               SHAPE_TEXT(shape), shape.dims[i], i);
        else if (__builtin_mul_overflow(count, shape.dims[i], &count))
            status = rill_fail(RILL_ERR_LIMIT,
                               "%s: the product of shape %s passes 2^63 - 1 with the size %" PRId64
                               " at axis %zu",
                               op, SHAPE_TEXT(shape), shape.dims[i], i);
    }
    return status;
}

bool shape_equal(rill_shape a, rill_shape b)
{
    return a.rank == b.rank && (!a.rank || !memcmp(a.dims, b.dims, a.rank * sizeof *a.dims));
}

bool shape_broadcast(rill_dims *dims, rill_shape shape)
{
    if (shape.rank > dims->rank) {
        size_t added = shape.rank - dims->rank;
        for (size_t i = shape.rank; i-- > 0;)
            dims->at[i] = i < added ? shape.dims[i] : dims->at[i - added];
        dims->rank = shape.rank;
    }
    int64_t *tail = dims->at + dims->rank - shape.rank;
    for (size_t i = 0; i < shape.rank; i++) {
        if (tail[i] == 1)
            tail[i] = shape.dims[i];
        else if (shape.dims[i] != 1 && shape.dims[i] != tail[i])
            return false;
    }
    return true;
}

bool shape_broadcasts_to(rill_shape shape, rill_shape target)
{
    if (shape.rank > target.rank)
        return false;
    for (size_t i = 0, added = target.rank - shape.rank; i < shape.rank; i++)
        if (shape.dims[i] != 1 && shape.dims[i] != target.dims[added + i])
            return false;
    return true;
}

rill_status shape_axis(const char *op, rill_shape shape, int64_t axis, size_t *index)
{
    int64_t rank = (int64_t)shape.rank;
    if (axis < -rank || axis >= rank)
        return rill_fail(RILL_ERR_INVALID, "%s: axis %" PRId64 " is out of range for shape %s", op,
                         axis, SHAPE_TEXT(shape));
    *index = (size_t)(axis < 0 ? axis + rank : axis);
    return RILL_OK;
}

bool strides_are_row_major(rill_shape shape, const int64_t strides[])
{
    int64_t step = 1;
    for (size_t i = shape.rank; i-- > 0; step *= shape.dims[i])
        if (shape.dims[i] != 1 && strides[i] != step)
            return false;
    return true;
}

bool strides_have_outputs_last(rill_shape shape, const int64_t strides[])
{
    int64_t step = 1;
    for (size_t i = 0; i < shape.rank; i++) {
        size_t axis = i < 2 ? i : shape.rank + 1 - i;
        if (shape.dims[axis] > 1 && strides[axis] != step)
            return false;
        step *= shape.dims[axis];
    }
    return true;
}

size_t strides_order(rill_shape shape, const int64_t strides[], size_t order[])
{
    size_t n = 0;
    for (size_t axis = 0; axis < shape.rank; axis++) {
        if (shape.dims[axis] == 1)
            continue;
        size_t hole = n++;
        for (; hole > 0 && llabs(strides[order[hole - 1]]) < llabs(strides[axis]); hole--)
            order[hole] = order[hole - 1];
        order[hole] = axis;
    }
    return n;
}

void strides_broadcast(rill_shape from, const int64_t strides[], size_t rank, int64_t out[])
{
    size_t added = rank - from.rank;
    for (size_t i = 0; i < rank; i++)
        out[i] = i < added || from.dims[i - added] == 1 ? 0 : strides[i - added];
}

size_t strides_merge(size_t rank, int64_t dims[], size_t n, int64_t *const strides[])
{
    size_t kept = 0;
    for (size_t axis = 0; axis < rank; axis++) {
        int64_t size = dims[axis];
        if (size == 1)
            continue;
        bool merges = kept > 0;
        for (size_t i = 0; merges && i < n; i++)
            merges = strides[i][kept - 1] == strides[i][axis] * size;
        if (merges)
            dims[kept - 1] *= size;
        else
            dims[kept++] = size;
        for (size_t i = 0; i < n; i++)
            strides[i][kept - 1] = strides[i][axis];
    }
    if (kept > 0)
        return kept;
    dims[0] = 1;
    for (size_t i = 0; i < n; i++)
        strides[i][0] = 0;
    return 1;
}

/* After merging, each of the old axes must be a whole run of the new ones. */
bool strides_reshape(rill_shape from, const int64_t strides[], rill_shape to, int64_t out[])
{
    int64_t dims[MAX_RANK], steps[MAX_RANK];
    for (size_t i = 0; i < from.rank; i++) {
        dims[i] = from.dims[i];
        steps[i] = strides[i];
    }
    size_t axis = strides_merge(from.rank, dims, 1, (int64_t *[]){steps}) - 1;
    for (size_t i = to.rank; i-- > 0;) {
        if (dims[axis] == 1 && axis > 0)
            axis--;
        if (dims[axis] % to.dims[i] != 0)
            return false;
        out[i] = steps[axis];
        steps[axis] *= to.dims[i];
        dims[axis] /= to.dims[i];
    }
    return true;
}
