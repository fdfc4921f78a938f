/* Changing a tensor's dtype, its precision, or how its bytes are read. */
#include "ops/op.h"
#include "ops/record.h"
#include "ops/tiny.h"

rill_tensor *rill_astype(rill_scope *s, rill_tensor *x, rill_dtype dtype)
{
    if (OP_BEGIN(s, astype, x) || check_dtype(s, NULL, dtype, KIND_ANY))
        return op_fail(s);
    const char *from = dtypes[x->dtype].name, *to = dtypes[dtype].name;
    if (x->dtype != dtype && (dtype_is(x->dtype, KIND_OBJECT) || dtype_is(dtype, KIND_OBJECT)))
        return op_refuse(s, "%s cannot become %s", from, to);
    if (dtype_is(x->dtype, KIND_COMPLEX) && !dtype_is(dtype, KIND_COMPLEX | KIND_BOOL))
        return op_refuse(s, "%s cannot become %s; choose a part with rill_real() or rill_imag()",
                         from, to);
    rill_tensor *y = x->dtype == dtype
                         ? NULL
                         : tiny_map(s, RILL_OP_CAST, &x, 1, x->dtype, dtype, tensor_shape(x));
    return op_end(s, record(s, y ? y : build_cast(s, x, dtype), IDENTITY_RULE, &x, 1, NULL, 0));
}

static rill_tensor *in_full(const struct backward *back)
{
    return back->g->reduced ? rill_to_full_precision(back->s, back->g) : back->g;
}

static rill_tensor *in_reduced(const struct backward *back)
{
    return back->g->reduced ? back->g : rill_to_reduced_precision(back->s, back->g);
}

static rill_status check_precision(rill_scope *s, const rill_tensor *t, bool reduced)
{
    if (t->dtype != RILL_FLOAT32)
        return refuse(s, "needs float32, not %s", dtypes[t->dtype].name);
    if (!t->reduced == reduced)
        return refuse(s, "the tensor is in %s precision already", reduced ? "full" : "reduced");
    return RILL_OK;
}

rill_tensor *rill_to_reduced_precision(rill_scope *s, rill_tensor *t)
{
    if (op_begin(s, &(const struct op){__func__, FAMILY_ELEMENTWISE, KIND_ANY, true}, &t, 1) ||
        check_precision(s, t, false))
        return op_fail(s);
    rill_tensor *y = build_reduced(s, build_cast(s, t, RILL_BFLOAT16));
    return op_end(s, record(s, y, RULE(in_full, NO_VALUES), &t, 1, NULL, 0));
}

rill_tensor *rill_to_full_precision(rill_scope *s, rill_tensor *t)
{
    if (CALL_BEGIN(s, &t, 1) || check_precision(s, t, true))
        return op_fail(s);
    return op_end(s, record(s, build_copy(s, t), RULE(in_reduced, NO_VALUES), &t, 1, NULL, 0));
}

/* Whether a view can have elements of `dtype`, which must be aligned. */
static bool can_reinterpret(const rill_tensor *x, rill_dtype dtype, rill_shape shape)
{
    const rill_data *data = tensor_data(x);
    size_t start = (size_t)x->offset * dtypes[x->dtype].size;
    bool same_layout =
        dtypes[dtype].size == dtypes[x->dtype].size && shape_equal(shape, tensor_shape(x));
    return !x->reduced && (same_layout || tensor_is_dense(x)) && start % dtypes[dtype].size == 0 &&
           (!data || bridge_is_aligned(data, dtypes[dtype_real(dtype)].size));
}

rill_tensor *rill_bitcast(rill_scope *s, rill_tensor *x, rill_dtype dtype, rill_shape shape)
{
    if (OP_BEGIN(s, bitcast, x) || check_dtype(s, NULL, dtype, KIND_PLAIN) || check_shape(s, shape))
        return op_fail(s);
    size_t bytes = (size_t)shape_count(shape) * dtypes[dtype].size;
    if (bytes != tensor_bytes(x))
        return op_refuse(s, "%s of shape %s has %zu bytes, and %s of shape %s has %zu",
                         dtypes[x->dtype].name, SHAPE_OF(x), tensor_bytes(x), dtypes[dtype].name,
                         SHAPE_TEXT(shape), bytes);
    if (dtype == x->dtype)
        return op_end(s, F(reshape, x, shape));
    rill_tensor *stored = can_reinterpret(x, dtype, shape) ? x : build_copy(s, x);
    return op_end(s, record(s, build_reinterpreted(s, stored, dtype, shape), RULE(NULL, NO_VALUES),
                            &x, 1, NULL, 0));
}
