/* The public calls on shapes. An edit is made to a copy, which is kept only if it is valid. */
#include "base/shape.h"

#include <string.h>

/* ---- Questions ---- */

int64_t rill_shape_count(rill_shape shape)
{
    return shape_check_pure(__func__, shape) ? -1 : shape_count(shape);
}

bool rill_shape_equal(rill_shape a, rill_shape b)
{
    return !shape_check_rank(__func__, a) && !shape_check_rank(__func__, b) && shape_equal(a, b);
}

bool rill_shape_starts_with(rill_shape shape, rill_shape prefix)
{
    return !shape_check_rank(__func__, shape) && !shape_check_rank(__func__, prefix) &&
           prefix.rank <= shape.rank && shape_equal((rill_shape){prefix.rank, shape.dims}, prefix);
}

bool rill_shape_is(rill_shape shape, rill_shape_class wanted)
{
    if (shape_check_rank(__func__, shape))
        return false;
    switch (wanted) {
    case RILL_CLASS_SCALAR: return shape.rank == 0;
    case RILL_CLASS_VECTOR: return shape.rank == 1;
    case RILL_CLASS_MATRIX: return shape.rank == 2;
    case RILL_CLASS_VECTOR_OR_HIGHER: return shape.rank >= 1;
    case RILL_CLASS_MATRIX_OR_HIGHER: return shape.rank >= 2;
    case RILL_CLASS_LEGACY_SCALAR:
        return shape.rank == 0 || (shape.rank == 1 && shape.dims[0] == 1);
    case RILL_CLASS_LEGACY_VECTOR: return shape.rank <= 1;
    }
    rill_fail(RILL_ERR_INVALID, "%s: %d is not a class of shapes", __func__, (int)wanted);
    return false;
}

/* ---- Edits ---- */

rill_shape rill_dims_shape(const rill_dims *dims)
{
    return dims ? dims_shape(dims) : RILL_SHAPE_SCALAR;
}

static rill_status check_dims(const char *function, const rill_dims *dims)
{
    if (dims)
        return shape_check_rank(function, dims_shape(dims));
    rill_fail(RILL_ERR_INVALID, "%s: `dims` is NULL", function);
    return RILL_ERR_INVALID;
}

/* Replace `removed` sizes from `index` on with `added`, which may be a view of `dims`. */
static rill_status splice(const char *function, rill_dims *dims, size_t index, size_t removed,
                          rill_shape added)
{
    rill_status status = check_dims(function, dims);
    if (status || (status = shape_check_rank(function, added)))
        return status;
    if (index > dims->rank || removed > dims->rank - index)
        return rill_fail(RILL_ERR_INVALID, "%s: index %zu is out of range for shape %s", function,
                         index, SHAPE_TEXT(dims_shape(dims)));
    int64_t sizes[2 * MAX_RANK];
    size_t rank = index;
    memcpy(sizes, dims->at, index * sizeof *sizes);
    for (size_t i = 0; i < added.rank; i++)
        sizes[rank++] = added.dims[i];
    for (size_t i = index + removed; i < dims->rank; i++)
        sizes[rank++] = dims->at[i];
    if (!(status = shape_check_pure(function, (rill_shape){rank, sizes})))
        dims_set(dims, (rill_shape){rank, sizes});
    return status;
}

rill_status rill_dims_append(rill_dims *dims, rill_shape more)
{
    return splice(__func__, dims, dims ? dims->rank : 0, 0, more);
}

rill_status rill_dims_insert(rill_dims *dims, size_t index, int64_t size)
{
    return splice(__func__, dims, index, 0, RILL_SHAPE(size));
}

rill_status rill_dims_set(rill_dims *dims, size_t index, int64_t size)
{
    return splice(__func__, dims, index, 1, RILL_SHAPE(size));
}

rill_status rill_dims_remove(rill_dims *dims, size_t index)
{
    return splice(__func__, dims, index, 1, RILL_SHAPE_SCALAR);
}

/* -1 if it does not fit, as may happen after a 0 in a valid shape. */
static int64_t merged_size(const int64_t sizes[], size_t n)
{
    int64_t product = 1;
    bool overflowed = false;
    for (size_t i = 0; i < n; i++) {
        if (sizes[i] == 0)
            return 0;
        overflowed |= __builtin_mul_overflow(product, sizes[i], &product);
    }
    return overflowed ? -1 : product;
}

rill_status rill_dims_fit(rill_dims *dims, size_t rank, rill_fit how)
{
    rill_status status = check_dims(__func__, dims);
    if (status || (status = shape_check_pure(__func__, dims_shape(dims))) ||
        (status = shape_check_rank(__func__, (rill_shape){rank, dims->at})))
        return status;
    if ((unsigned)how > RILL_FIT_TRAILING)
        return rill_fail(RILL_ERR_INVALID, "%s: %d is not a way to fit", __func__, (int)how);
    bool leading = how == RILL_FIT_LEADING, merges = leading || how == RILL_FIT_TRAILING;
    if (rank == dims->rank || (rank > dims->rank && how != RILL_FIT_EXACT)) {
        int64_t ones[MAX_RANK];
        for (size_t i = 0; i < MAX_RANK; i++)
            ones[i] = 1;
        return splice(__func__, dims, leading ? 0 : dims->rank, 0,
                      (rill_shape){rank - dims->rank, ones});
    }
    if (!merges || (rank == 0 && shape_count(dims_shape(dims)) != 1))
        return rill_fail(RILL_ERR_INVALID, "%s: shape %s does not fit %zu axes", __func__,
                         SHAPE_TEXT(dims_shape(dims)), rank);
    if (rank == 0)
        return splice(__func__, dims, 0, dims->rank, RILL_SHAPE_SCALAR);
    size_t first = leading ? 0 : rank - 1, n = dims->rank - rank + 1;
    int64_t size = merged_size(dims->at + first, n);
    if (size < 0)
        return rill_fail(RILL_ERR_LIMIT, "%s: shape %s in %zu axes has a size past 2^63 - 1",
                         __func__, SHAPE_TEXT(dims_shape(dims)), rank);
    return splice(__func__, dims, first, n, RILL_SHAPE(size));
}
