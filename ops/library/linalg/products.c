/* Powers of matrices, and outer and cross products. */
#include "ops/library/linalg/matrices.h"
#include "ops/library/reductions.h"
#include "ops/weak.h"

/* For each bit of `n` after its first: square, and multiply by `x` once more if the bit is set. */
static rill_tensor *power_of(rill_scope *s, rill_tensor *x, uint64_t n)
{
    size_t start = s->count;
    rill_tensor *y = x;
    for (int bit = 62 - __builtin_clzll(n); bit >= 0; bit--) {
        y = MM(y, y);
        y = scope_keep_only(s, start, n >> bit & 1 ? MM(y, x) : y);
    }
    return y;
}

rill_tensor *rill_matrix_power(rill_scope *s, rill_tensor *x, int64_t n)
{
    if (OP_BEGIN(s, matrix_power, x) || check_square(s, x))
        return op_fail(s);
    bool is_inexact = dtype_is(x->dtype, KIND_INEXACT);
    if (n < 0 && !is_inexact)
        return op_refuse(s, "a power of %" PRId64 " needs floats or complex numbers, not %s", n,
                         dtypes[x->dtype].name);
    if (n == 0)
        return op_end(s, identities(s, x->dtype, tensor_shape(x)));
    rill_tensor *base = is_inexact ? WIDENED(x, x->dtype) : x;
    rill_tensor *y =
        n < 0 ? power_of(s, F(inv, base), 0 - (uint64_t)n) : power_of(s, base, (uint64_t)n);
    return op_end(s, rounded_for(s, y, x->dtype));
}

rill_tensor *rill_outer(rill_scope *s, rill_tensor *a, rill_tensor *b)
{
    if (OP_BEGIN(s, outer, a, b) || check_rank(s, a, 1, 1) || check_rank(s, b, 1, 1))
        return op_fail(s);
    return op_end(s, MUL(AS_COLUMN(a), b));
}

rill_tensor *rill_cross(rill_scope *s, rill_tensor *a, rill_tensor *b, int64_t axis)
{
    rill_dtype dtype;
    rill_dims dims;
    size_t at;
    if (OP_BEGIN(s, cross, a, b) || check_promotion(s, TENSORS(a, b), &dtype) ||
        check_vector_axis(s, a, b, axis, &dims, &at))
        return op_fail(s);
    if (dims.at[at] != 3)
        return op_refuse(s,
                         "shapes %s and %s have %" PRId64 " elements along axis %" PRId64 ", not 3",
                         SHAPE_OF(a), SHAPE_OF(b), dims.at[at], axis);
    axis = (int64_t)at - (int64_t)dims.rank;
    rill_dtype room = weak_room(TENSORS(a, b), dtype);
    rill_tensor *u[3], *v[3], *parts[3];
    for (int64_t i = 0; i < 3; i++) {
        u[i] = WIDENED(F(select, a, axis, i), room);
        v[i] = WIDENED(F(select, b, axis, i), room);
    }
    for (size_t i = 0; i < 3; i++) {
        size_t j = (i + 1) % 3, k = (i + 2) % 3;
        parts[i] = F(astype, SUB(MUL(u[j], v[k]), MUL(u[k], v[j])), dtype);
    }
    return op_end(s, F(stack, parts, 3, axis));
}
