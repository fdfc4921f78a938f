#include "ops/matmul.h"

#include "ops/build.h"

#include <limits.h>
#include <rill/ops.h>

static const struct op matmul_op = {"matmul", RILL_KERNEL_MATMUL, .n_operands = 2};

bool matrix_layout(const rill_tensor *t, rill_matrix *matrix)
{
    const int64_t *dims = t->dims + t->rank - 2, *strides = t->strides + t->rank - 2;
    for (int transposed = 0; transposed < 2; transposed++) {
        int along = !transposed, between = transposed;
        int64_t lead = dims[between] == 1 ? dims[along] : strides[between];
        if ((dims[along] == 1 || strides[along] == 1) && lead >= dims[along] && lead <= INT_MAX) {
            matrix->lead = lead;
            matrix->transposed = transposed;
            return true;
        }
    }
    return false;
}

/* A view with a new axis of size 1, which has `after` axes after it. */
static rill_tensor *with_axis(rill_scope *s, rill_tensor *x, size_t after)
{
    if (is_error(x))
        return x;
    struct dims dims;
    dims.rank = x->rank + 1;
    for (size_t i = 0, at = x->rank - after; i <= x->rank; i++)
        dims.at[i] = i == at ? 1 : x->dims[i - (i > at)];
    return build_reshaped(s, x, dims_shape(&dims));
}

static rill_tensor *for_blas(rill_scope *s, rill_tensor *x, rill_dtype dtype)
{
    rill_matrix layout;
    x = build_cast(s, x, dtype);
    return is_error(x) || matrix_layout(x, &layout) ? x : build_dense(s, x);
}

/* BLAS has no integers. The products are fused into their sum, and never stored. */
static rill_tensor *integer_product(rill_scope *s, rill_tensor *a, rill_tensor *b)
{
    b = rill_matrix_transpose(s, b);
    if (is_error(a) || is_error(b))
        return is_error(a) ? a : b;
    if (a->rank == MAX_RANK || b->rank == MAX_RANK)
        return rill_error(s, RILL_ERR_LIMIT, "matmul: integers may have %d axes at most",
                          MAX_RANK - 1);
    rill_tensor *rows = with_axis(s, build_dense(s, a), 1);
    rill_tensor *columns = with_axis(s, build_dense(s, b), 2);
    return rill_sum(s, rill_multiply(s, rows, columns), RILL_AXES(-1), false);
}

static rill_status result_shape(const rill_tensor *a, const rill_tensor *b, struct dims *dims)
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
        return rill_fail(RILL_ERR_INVALID, "matmul: shapes %s and %s: %s",
                         SHAPE_TEXT(tensor_shape(a)), SHAPE_TEXT(tensor_shape(b)), fault);
    if (a->rank > 1)
        dims->at[dims->rank++] = a->dims[a->rank - 2];
    if (b->rank > 1)
        dims->at[dims->rank++] = b->dims[b->rank - 1];
    if (a->dims[a->rank - 1] > INT_MAX || (b->rank > 1 && b->dims[b->rank - 1] > INT_MAX))
        return rill_fail(RILL_ERR_LIMIT,
                         "matmul: shapes %s and %s: a row may have 2^31 - 1 elements",
                         SHAPE_TEXT(tensor_shape(a)), SHAPE_TEXT(tensor_shape(b)));
    return shape_check("matmul", dims_shape(dims));
}

rill_tensor *rill_matmul(rill_scope *s, rill_tensor *a, rill_tensor *b)
{
    rill_tensor *operands[] = {a, b};
    rill_tensor *refusal = op_refusal_to_compute(s, "matmul", 2, operands);
    if (refusal)
        return refusal;
    rill_dtype dtype;
    struct dims dims;
    if (result_shape(a, b, &dims) || op_promote("matmul", 2, operands, &dtype) ||
        op_check_dtype("matmul", dtype, KIND_REAL))
        return scope_fail(s);
    rill_shape shape = dims_shape(&dims);
    if (a->dims[a->rank - 1] == 0 || shape_count(shape) == 0)
        return build_constant(s, dtype, shape, 0);

    size_t before = s->count;
    a = a->rank == 1 ? with_axis(s, a, 1) : a;
    b = b->rank == 1 ? with_axis(s, b, 0) : b;
    rill_dtype computed = dtype_computed(dtype);
    rill_tensor *product = dtypes[dtype].kind == KIND_FLOAT
                               ? build_held(s, computed, shape,
                                            (struct held){.op = &matmul_op,
                                                          .operands = {for_blas(s, a, computed),
                                                                       for_blas(s, b, computed)}})
                               : build_reshaped(s, integer_product(s, a, b), shape);
    return scope_keep_only(s, before, build_cast(s, product, dtype));
}
