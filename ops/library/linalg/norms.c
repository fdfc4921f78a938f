/* Norms of vectors and of matrices. Until an op ends, the axes that it reduces stay, with size 1.
 */
#include "ops/library/linalg/matrices.h"
#include "ops/library/reductions.h"
#include "ops/record.h"

/* The largest of numbers that are not negative, or 0 if there are none. */
static rill_tensor *largest(rill_scope *s, rill_tensor *sizes, rill_axes axes)
{
    return tensor_count(sizes) ? F(max, sizes, axes, true) : F(sum, sizes, axes, true);
}

static rill_tensor *least(rill_scope *s, rill_tensor *sizes, rill_axes axes)
{
    return F(min, sizes, axes, true);
}

/* ---- Euclidean lengths ---- */

static rill_tensor *length_gradient(const struct backward *back)
{
    rill_scope *s = back->s;
    rill_tensor *is_zero = EQ(back->y, N(0));
    return MUL(DIV(back->inputs[0], IF(is_zero, N(1), back->y)), IF(is_zero, N(0), back->g));
}

static rill_tensor *length(rill_scope *s, rill_tensor *x, rill_axes axes)
{
    s->unrecorded++;
    rill_tensor *re = F(real, x), *im = dtype_is(x->dtype, KIND_COMPLEX) ? F(imag, x) : NULL;
    rill_tensor *sizes = im ? F(maximum, F(abs, re), F(abs, im)) : F(abs, re);
    rill_tensor *scale = scale_for(s, largest(s, sizes, axes));
    rill_tensor *squares = F(square, MUL(F(real, x), scale));
    squares = im ? ADD(squares, F(square, MUL(F(imag, x), scale))) : squares;
    rill_tensor *y = DIV(F(sqrt, F(sum, squares, axes, true)), scale);
    s->unrecorded--;
    return record(s, y, RULE(length_gradient, BOTH), &x, 1, NULL, 0);
}

/* ---- Other orders ---- */

static rill_tensor *power_norm_gradient(const struct backward *back)
{
    rill_scope *s = back->s;
    double order = *(const double *)back->memo;
    rill_tensor *sizes = back->inputs[0], *is_zero = OR(EQ(sizes, N(0)), EQ(back->y, N(0)));
    rill_tensor *shares = DIV(IF(is_zero, N(1), sizes), IF(is_zero, N(1), back->y));
    return IF(is_zero, N(0), MUL(back->g, F(pow, shares, SUB(N(order), N(1)))));
}

/* What to divide by, so that the greatest power is 1. A root is always in range. */
static rill_tensor *dominant(rill_scope *s, rill_tensor *sizes, rill_axes axes, double order)
{
    if (fabs(order) < 1 || !tensor_count(sizes))
        return N(1);
    rill_tensor *size = order > 0 ? largest(s, sizes, axes) : least(s, sizes, axes);
    return IF(AND(F(isfinite, size), F(greater, size, N(0))), size, N(1));
}

static rill_tensor *power_norm(rill_scope *s, rill_tensor *sizes, rill_axes axes, double order)
{
    s->unrecorded++;
    rill_tensor *scale = dominant(s, sizes, axes, order);
    rill_tensor *total = F(sum, F(pow, DIV(sizes, scale), N(order)), axes, true);
    rill_tensor *y = MUL(F(pow, total, DIV(N(1), N(order))), scale);
    s->unrecorded--;
    return record(s, y, RULE(power_norm_gradient, BOTH), &sizes, 1, &order, sizeof order);
}

/* ---- Any order ---- */

static rill_tensor *norm_of_sizes(rill_scope *s, rill_tensor *sizes, rill_axes axes, double order)
{
    return order == 1           ? F(sum, sizes, axes, true)
           : order == INFINITY  ? largest(s, sizes, axes)
           : order == -INFINITY ? least(s, sizes, axes)
                                : power_norm(s, sizes, axes, order);
}

static rill_tensor *norm(rill_scope *s, rill_tensor *x, rill_axes axes, double order)
{
    if (order == 0)
        return F(astype, F(count_nonzero, x, axes, true), dtype_real(x->dtype));
    return order == 2 ? length(s, x, axes) : norm_of_sizes(s, F(abs, x), axes, order);
}

/* ---- The ops ---- */

static rill_tensor *end_norm(rill_scope *s, rill_tensor *y, const rill_tensor *x, rill_axes axes,
                             bool keepdims)
{
    bool reduced[MAX_RANK];
    rill_dims dims = {0};
    if (check_axes(s, tensor_shape(x), axes, reduced))
        return op_fail(s);
    for (size_t i = 0; i < x->rank; i++)
        if (keepdims || !reduced[i])
            dims.at[dims.rank++] = reduced[i] ? 1 : x->dims[i];
    return op_end(s, rounded_for(s, F(reshape, y, dims_shape(&dims)), x->dtype));
}

rill_tensor *rill_vector_norm(rill_scope *s, rill_tensor *x, rill_axes axes, bool keepdims,
                              double order)
{
    if (OP_BEGIN(s, vector_norm, x))
        return op_fail(s);
    if (isnan(order))
        return op_refuse(s, "the order is NaN");
    return end_norm(s, norm(s, WIDENED(x, x->dtype), axes, order), x, axes, keepdims);
}

/* Each is a vector norm: of the elements, of the singular values, or of the sums of |x|. */
enum measured { ELEMENTS, SINGULAR_VALUES, COLUMN_SUMS, ROW_SUMS };

static const struct {
    enum measured measured;
    double order;
} matrix_norms[] = {
    [RILL_NORM_FROBENIUS] = {ELEMENTS, 2},
    [RILL_NORM_NUCLEAR] = {SINGULAR_VALUES, 1},
    [RILL_NORM_ONE] = {COLUMN_SUMS, INFINITY},
    [RILL_NORM_MINUS_ONE] = {COLUMN_SUMS, -INFINITY},
    [RILL_NORM_TWO] = {SINGULAR_VALUES, INFINITY},
    [RILL_NORM_MINUS_TWO] = {SINGULAR_VALUES, -INFINITY},
    [RILL_NORM_INFINITY] = {ROW_SUMS, INFINITY},
    [RILL_NORM_MINUS_INFINITY] = {ROW_SUMS, -INFINITY},
};

static rill_tensor *measure(rill_scope *s, rill_tensor *x, enum measured measured)
{
    switch (measured) {
    case SINGULAR_VALUES: return AS_ROW(F(svdvals, x));
    case COLUMN_SUMS: return norm(s, x, RILL_AXES(-2), 1);
    case ROW_SUMS: return norm(s, x, RILL_AXES(-1), 1);
    default: return x;
    }
}

rill_tensor *rill_matrix_norm(rill_scope *s, rill_tensor *x, bool keepdims, rill_matrix_order order)
{
    if (OP_BEGIN(s, matrix_norm, x) || check_rank(s, x, 2, MAX_RANK))
        return op_fail(s);
    if ((unsigned)order >= COUNT_OF(matrix_norms))
        return op_refuse(s, "%d is not a rill_matrix_order", (int)order);
    rill_axes axes = RILL_AXES(-2, -1);
    rill_tensor *measures = measure(s, WIDENED(x, x->dtype), matrix_norms[order].measured);
    if (matrix_norms[order].order < 0 && !is_error(measures) &&
        MIN(rows_of(measures), columns_of(measures)) == 0)
        return op_refuse(s, "the matrices of shape %s are empty, and have no least value",
                         SHAPE_OF(x));
    rill_tensor *y = order == RILL_NORM_FROBENIUS
                         ? length(s, measures, axes)
                         : norm_of_sizes(s, measures, axes, matrix_norms[order].order);
    return end_norm(s, y, x, axes, keepdims);
}
