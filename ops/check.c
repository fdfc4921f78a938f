#include "ops/check.h"

#include "ops/recipe.h"

void note_refusal(rill_scope *s, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fail_v(RILL_ERR_INVALID, format, args);
    va_end(args);
    rill_fail(RILL_ERR_INVALID, "%s: %s", s->op, rill_last_error());
}

static const char *kinds_text(unsigned kinds)
{
    switch (kinds) {
    case KIND_BOOL: return "bool";
    case KIND_INTEGER: return "an integer dtype";
    case KIND_BITS: return "bool or an integer dtype";
    case KIND_FLOAT: return "a real floating-point dtype";
    case KIND_INEXACT: return "a floating-point dtype";
    case KIND_COMPLEX: return "a complex dtype";
    case KIND_REAL: return "a real numeric dtype";
    case KIND_ORDERED: return "bool or a real numeric dtype";
    case KIND_NUMBER: return "a numeric dtype";
    case KIND_COMPUTING: return "bool or a numeric dtype";
    case KIND_WHOLE: return "an integer or quantized dtype";
    case KIND_CODE: return "an integer, quantized or float8 dtype";
    default: return "a dtype that is no object";
    }
}

rill_status check_dtype(rill_scope *s, const char *role, rill_dtype dtype, unsigned kinds)
{
    if (!dtype_is_valid(dtype))
        return refuse(s, "%d is not a dtype", (int)dtype);
    if (dtype_is(dtype, kinds))
        return RILL_OK;
    return refuse(s, "%s%sneeds %s, not %s%s", role ? role : "", role ? ": " : "",
                  kinds_text(kinds), dtypes[dtype].name,
                  dtype_is(dtype, KIND_PLAIN) ? "; convert with rill_astype()" : "");
}

rill_status check_shape(rill_scope *s, rill_shape shape)
{
    return shape_check(s->op, shape);
}

rill_status check_rank(rill_scope *s, const rill_tensor *x, size_t least, size_t most)
{
    if (x->rank >= least && x->rank <= most)
        return RILL_OK;
    return refuse(s, "shape %s has %s than %zu axes", SHAPE_OF(x),
                  x->rank < least ? "fewer" : "more", x->rank < least ? least : most);
}

rill_status check_axis(rill_scope *s, rill_shape shape, int64_t axis, size_t *index)
{
    return shape_axis(s->op, shape, axis, index);
}

rill_status check_axes(rill_scope *s, rill_shape shape, rill_axes axes, bool named[])
{
    for (size_t i = 0; i < shape.rank; i++)
        named[i] = axes.count == SIZE_MAX;
    if (axes.count == SIZE_MAX)
        return RILL_OK;
    rill_status status = shape_check_rank(s->op, (rill_shape){axes.count, axes.axes});
    for (size_t i = 0, axis; !status && i < axes.count; i++) {
        if ((status = check_axis(s, shape, axes.axes[i], &axis)))
            break;
        if (named[axis])
            status = refuse(s, "axis %zu is named twice", axis);
        named[axis] = true;
    }
    return status;
}

rill_status check_holds(rill_scope *s, rill_dtype dtype, struct number number)
{
    if (number_fits(dtype, number))
        return RILL_OK;
    if (!number.is_whole && dtype_holds(dtype, number.value))
        return refuse(s, "the double %.17g may have been rounded; give %s an int64_t or a uint64_t",
                      number.value, dtypes[dtype].name);
    return refuse(s, "%s cannot hold the scalar %s", dtypes[dtype].name, NUMBER_TEXT(number));
}

rill_status weak_check(rill_scope *s, const rill_tensor *x, rill_dtype dtype)
{
    if (!(x = weak_misfit(x, dtype, true)))
        return RILL_OK;
    return x->is_scalar
               ? check_holds(s, dtype, tensor_number(x))
               : refuse(s, "%s and %s have no common dtype; convert one with rill_astype()",
                        dtypes[dtype].name, dtypes[x->dtype].name);
}

rill_status check_promotion(rill_scope *s, rill_tensor *const operands[], size_t n,
                            rill_dtype *dtype)
{
    *dtype = 0;
    for (size_t i = 0; i < n; i++) {
        if (weak_gives_way(operands[i]))
            continue;
        rill_dtype before = *dtype, next = operands[i]->dtype;
        if (!(*dtype = before ? dtype_promote(before, next) : next))
            return refuse(s, "%s and %s have no common dtype; convert one with rill_astype()",
                          dtypes[before].name, dtypes[next].name);
    }
    if (!*dtype)
        *dtype = RILL_FLOAT32;
    for (size_t i = 0; !dtype_is(*dtype, KIND_INEXACT) && i < n; i++)
        if (weak_gives_way(operands[i]) && weak_check(s, operands[i], *dtype))
            return RILL_ERR_INVALID;
    return RILL_OK;
}

rill_status check_broadcast(rill_scope *s, rill_tensor *const operands[], size_t n, rill_dims *dims)
{
    if (n == 2 && (operands[1]->rank == 0 ||
                   shape_equal(tensor_shape(operands[0]), tensor_shape(operands[1])))) {
        dims_set(dims, tensor_shape(operands[0])); /* the usual case, and a valid shape already */
        return RILL_OK;
    }
    dims->rank = 0;
    for (size_t i = 0; i < n; i++) {
        if (shape_broadcast(dims, tensor_shape(operands[i])))
            continue;
        size_t other = 0; /* the earlier operand that it disagrees with */
        dims_set(dims, tensor_shape(operands[i]));
        while (shape_broadcast(dims, tensor_shape(operands[other])))
            other++;
        return refuse(s, "shapes %s and %s do not broadcast", SHAPE_OF(operands[other]),
                      SHAPE_OF(operands[i]));
    }
    return check_shape(s, dims_shape(dims));
}

rill_status check_broadcasts_to(rill_scope *s, const char *role, const rill_tensor *x,
                                rill_shape shape)
{
    if (shape_broadcasts_to(tensor_shape(x), shape))
        return RILL_OK;
    return refuse(s, "%s%sshape %s does not broadcast to %s", role ? role : "", role ? " of " : "",
                  SHAPE_OF(x), SHAPE_TEXT(shape));
}

rill_status check_stays(rill_scope *s, const rill_tensor *x, size_t index)
{
    bool moves_once = s->build && !tensor_is_symbolic(x); /* a program's constant */
    if (x->device == s->device || tensor_is_constant(x) || moves_once ||
        !bridge_forbids_moves(s->device))
        return RILL_OK;
    return refuse(s,
                  "operand %zu is on %s and the scope is on %s; RILL_STRICT forbids a silent move, "
                  "so use rill_to()",
                  index + 1, rill_device_name(x->device), rill_device_name(s->device));
}

rill_status check_list(rill_scope *s, const void *list, size_t n, size_t least)
{
    if (n < least)
        return refuse(s, "the list of tensors is empty");
    return n && !list ? refuse(s, "the list of %zu tensors is NULL", n) : RILL_OK;
}
