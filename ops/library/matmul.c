#include "ops/library/matmul.h"

#include "graph/lower/lowering.h"
#include "ops/decompose.h"
#include "ops/library/contraction.h"
#include "ops/library/slices.h"
#include "ops/library/views.h"
#include "ops/record.h"
#include "ops/start.h"
#include "ops/weak.h"

#include <limits.h>

/* The gradient of `x`, which is a times b. If `x` was broadcast, and a product for each use would
 * take more memory than a and b do, then the uses are added up within one longer product. */
static rill_tensor *factor_gradient(rill_scope *s, rill_tensor *a, rill_tensor *b, rill_tensor *x,
                                    int64_t matrices)
{
    if (is_error(a) || is_error(b))
        return is_error(a) ? a : b;
    double each = (double)x->dims[x->rank - 2] * (double)x->dims[x->rank - 1];
    double separate = each * (double)matrices, uses = separate / (double)tensor_count(x);
    bool is_large = separate > (double)(tensor_count(a) + tensor_count(b));
    return uses > 1 && is_large && uses * (double)a->dims[a->rank - 1] <= INT_MAX
               ? matmul_summed_like(s, a, b, x)
               : F(matmul, a, b);
}

/* The inputs have two axes or more, and the result may lack those that a vector was given. */
static rill_tensor *product_gradient(const struct backward *back)
{
    rill_scope *s = back->s;
    rill_tensor *a = back->inputs[0], *b = back->inputs[1];
    int64_t m = a->dims[a->rank - 2], k = a->dims[a->rank - 1], n = b->dims[b->rank - 1];
    if (back->which == 1 && b->rank == 2) /* one tall product, not one for each of a's matrices */
        return F(matmul, F(matrix_transpose, F(reshape, a, RILL_SHAPE(-1, k))),
                 F(reshape, back->g, RILL_SHAPE(-1, n)));
    rill_dims dims;
    dims_set(&dims, (rill_shape){a->rank - 2, a->dims});
    shape_broadcast(&dims, (rill_shape){b->rank - 2, b->dims});
    int64_t matrices = shape_count(dims_shape(&dims));
    dims.at[dims.rank++] = m;
    dims.at[dims.rank++] = n;
    rill_tensor *g = F(reshape, back->g, dims_shape(&dims));
    return back->which == 0 ? factor_gradient(s, g, F(matrix_transpose, b), a, matrices)
                            : factor_gradient(s, F(matrix_transpose, a), g, b, matrices);
}

static rill_tensor *zero_gradient(const struct backward *back)
{
    return rill_zeros_like(back->s, back->inputs[back->which]);
}

rill_tensor *as_factor(rill_scope *s, rill_tensor *x, rill_dtype dtype)
{
    rill_matrix layout;
    x = build_stored(s, build_cast(s, x, dtype));
    x = is_error(x) || matrix_layout(tensor_shape(x), x->strides, &layout) ? x : build_copy(s, x);
    if (!is_error(x) && !tensor_is_constant(x))
        build_start(s, x); /* it cannot be fused, and would use up the ops that may be held back */
    return x;
}

/* A product adds its terms in chains of its own dtype, and a long one of float32s stops growing.
 * So past LONGEST_CHAIN the terms are taken in parts, whose products are summed. That also gives
 * work to many workers, in any dtype, if the results are few. A part may overflow where the whole
 * does not, and a last kernel mends that. */
enum { LONGEST_CHAIN = 1 << 16, PART_DEPTH = 1 << 14, FEW_RESULTS = 1 << 14 };

/* The first `parts` stretches of one of the last two axes, along a new axis before those. */
static rill_tensor *in_parts(rill_scope *s, rill_tensor *x, size_t axis, int64_t parts)
{
    int64_t dims[MAX_RANK], strides[MAX_RANK];
    size_t added = x->rank - 2;
    for (size_t i = 0; i < x->rank; i++) {
        dims[i + (i >= added)] = i == axis ? PART_DEPTH : x->dims[i];
        strides[i + (i >= added)] = x->strides[i];
    }
    dims[added] = parts;
    strides[added] = x->strides[axis] * PART_DEPTH;
    return build_view(s, x, (rill_shape){x->rank + 1, dims}, 0, strides);
}

static rill_tensor *long_product(rill_scope *s, rill_tensor *a, rill_tensor *b, rill_shape shape)
{
    size_t of_a = a->rank - 1, of_b = b->rank - 2;
    int64_t depth = a->dims[of_a], parts = depth / PART_DEPTH, done = parts * PART_DEPTH;
    s->unrecorded++;
    rill_tensor *y = F(matmul, in_parts(s, a, of_a, parts), in_parts(s, b, of_b, parts));
    y = F(sum, y, RILL_AXES(-3), false);
    if (done < depth)
        y = ADD(y, F(matmul, between(s, a, of_a, done, depth), between(s, b, of_b, done, depth)));
    y = F(reshape, y, shape);
    s->unrecorded--;
    return is_error(y) ? y
                       : build_held(s, y->dtype, shape,
                                    (struct held){{"matmul", RILL_KERNEL_MATMUL_REDO,
                                                   .operand_dtype = y->dtype},
                                                  {a, b, y}});
}

/* `a` and `b` are factors, of `dtype` or else narrow. */
static rill_tensor *short_product(rill_scope *s, rill_tensor *a, rill_tensor *b, rill_dtype dtype,
                                  rill_shape shape)
{
    bool is_narrow = !is_error(a) && !is_error(b) && (a->dtype != dtype || b->dtype != dtype);
    return build_held(
        s, dtype, shape,
        (struct held){{"matmul", is_narrow ? RILL_KERNEL_NARROW_MATMUL : RILL_KERNEL_MATMUL},
                      {a, b}});
}

void decompose_narrow_matmul(rill_scope *s, const struct operation *op,
                             rill_tensor *const operands[], rill_tensor *results[])
{
    (void)op;
    *results = short_product(s, as_factor(s, operands[0], RILL_FLOAT32),
                             as_factor(s, operands[1], RILL_FLOAT32), RILL_FLOAT32,
                             tensor_shape(*results));
}

/* Some devices read floats of 16 bits as they are. */
static rill_dtype factor_dtype(const rill_scope *s, const rill_tensor *x, rill_dtype dtype,
                               int64_t depth)
{
    bool stays = (x->dtype == RILL_FLOAT16 || x->dtype == RILL_BFLOAT16) && dtype == RILL_FLOAT32 &&
                 depth <= LONGEST_CHAIN && bridge_takes_after(s->device, RILL_KERNEL_NARROW_MATMUL);
    return stays ? x->dtype : dtype;
}

static rill_tensor *blas_product(rill_scope *s, rill_tensor *a, rill_tensor *b, rill_dtype dtype,
                                 rill_shape shape)
{
    int64_t depth = a->dims[a->rank - 1];
    rill_tensor *left = as_factor(s, a, factor_dtype(s, a, dtype, depth));
    rill_tensor *right = as_factor(s, b, factor_dtype(s, b, dtype, depth));
    bool is_long = (dtype_real(dtype) == RILL_FLOAT32 || shape_count(shape) <= FEW_RESULTS) &&
                   !is_error(left) && !is_error(right) && depth > LONGEST_CHAIN &&
                   MAX(a->rank, b->rank) < MAX_RANK;
    rill_tensor *y =
        is_long ? long_product(s, left, right, shape) : short_product(s, left, right, dtype, shape);
    return record(s, y, PRODUCT_RULE(product_gradient), TENSORS(a, b), NULL, 0);
}

/* BLAS has no integers. The products are fused into their sum, and never stored. */
static rill_tensor *integer_product(rill_scope *s, rill_tensor *a, rill_tensor *b)
{
    rill_tensor *rows = F(expand_dims, build_dense(s, a), -2);
    rill_tensor *columns = F(expand_dims, build_dense(s, F(matrix_transpose, b)), -3);
    return F(sum, MUL(rows, columns), RILL_AXES(-1), false);
}

rill_status check_product_shape(rill_scope *s, const rill_tensor *a, const rill_tensor *b,
                                rill_dims *dims)
{
    const char *fault = NULL;
    dims_set(dims, (rill_shape){a->rank > 2 ? a->rank - 2 : 0, a->dims});
    if (a->rank == 0 || b->rank == 0)
        fault = "a scalar has no axis to multiply along";
    else if (a->dims[a->rank - 1] != b->dims[b->rank - 1 - (b->rank > 1)])
        fault = "the inner sizes differ";
    else if (!shape_broadcast(dims, (rill_shape){b->rank > 2 ? b->rank - 2 : 0, b->dims}))
        fault = "the leading axes do not broadcast";
    if (fault)
        return refuse(s, "shapes %s and %s: %s", SHAPE_OF(a), SHAPE_OF(b), fault);
    if (a->rank > 1)
        dims->at[dims->rank++] = a->dims[a->rank - 2];
    if (b->rank > 1)
        dims->at[dims->rank++] = b->dims[b->rank - 1];
    if (a->dims[a->rank - 1] > INT_MAX || (b->rank > 1 && b->dims[b->rank - 1] > INT_MAX))
        return rill_fail(RILL_ERR_LIMIT, "%s: shapes %s and %s: a row may have 2^31 - 1 elements",
                         s->op, SHAPE_OF(a), SHAPE_OF(b));
    return check_shape(s, dims_shape(dims));
}

rill_tensor *rill_matmul(rill_scope *s, rill_tensor *a, rill_tensor *b)
{
    rill_dtype dtype;
    rill_dims dims;
    if (OP_BEGIN(s, matmul, a, b) || check_product_shape(s, a, b, &dims) ||
        check_promotion(s, TENSORS(a, b), &dtype))
        return op_fail(s);
    rill_shape shape = dims_shape(&dims);
    if (a->dims[a->rank - 1] == 0 || shape_count(shape) == 0) {
        rill_tensor *zeros = build_constant(s, dtype, shape, 0);
        return op_end(s, record(s, zeros, RULE(zero_gradient, NO_VALUES), TENSORS(a, b), NULL, 0));
    }
    rill_dtype room = weak_room(TENSORS(a, b), dtype);
    a = a->rank == 1 ? F(expand_dims, a, 0) : a;
    b = b->rank == 1 ? F(expand_dims, b, 1) : b;
    rill_tensor *y = dtype_is(dtype, KIND_INEXACT)
                         ? blas_product(s, a, b, dtype_computed(room), shape)
                         : F(reshape, integer_product(s, a, b), shape);
    return op_end(s, F(astype, y, dtype));
}
