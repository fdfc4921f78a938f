/* Diagonals and traces. */
#include "ops/library/linalg/matrices.h"
#include "ops/library/slices.h"

/* Each element of the gradient goes to its column, and from there to the diagonal. */
static rill_tensor *diagonal_gradient(const struct backward *back)
{
    rill_scope *s = back->s;
    const rill_tensor *x = back->inputs[0];
    int64_t offset = *(const int64_t *)back->memo;
    size_t axis = x->rank - 2;
    rill_dims dims;
    dims_set(&dims, stack_of(x));
    dims.at[dims.rank++] = columns_of(x);
    struct cut cut = {axis, MAX(offset, 0), back->y->dims[axis], 1};
    rill_tensor *row = AS_ROW(embedded(s, back->g, dims_shape(&dims), &cut, 1, 0));
    return IF(F(eye, RILL_BOOL, rows_of(x), columns_of(x), offset), row, N(0));
}

rill_tensor *rill_diagonal(rill_scope *s, rill_tensor *x, int64_t offset)
{
    if (OP_BEGIN(s, diagonal, x) || check_rank(s, x, 2, MAX_RANK))
        return op_fail(s);
    offset = MAX(MIN(offset, columns_of(x)), -rows_of(x)); /* any further out is empty too */
    size_t axis = x->rank - 2;
    int64_t row = MAX(-offset, 0), column = MAX(offset, 0), dims[MAX_RANK], strides[MAX_RANK];
    for (size_t i = 0; i < axis; i++) {
        dims[i] = x->dims[i];
        strides[i] = x->strides[i];
    }
    dims[axis] = MIN(rows_of(x) - row, columns_of(x) - column);
    strides[axis] = dims[axis] > 1 ? x->strides[axis] + x->strides[axis + 1] : 1;
    rill_shape shape = {axis + 1, dims};
    int64_t shift = shape_count(shape) ? row * x->strides[axis] + column * x->strides[axis + 1] : 0;
    return op_end(s, record(s, build_view(s, x, shape, shift, strides),
                            RULE(diagonal_gradient, NO_VALUES), &x, 1, &offset, sizeof offset));
}

rill_tensor *rill_trace(rill_scope *s, rill_tensor *x, int64_t offset)
{
    if (OP_BEGIN(s, trace, x))
        return op_fail(s);
    return op_end(s, F(sum, F(diagonal, x, offset), RILL_AXES(-1), false));
}
