#include "ops/build.h"

#include <rill/ops.h>

static rill_status broadcast_operands(const struct op *op, rill_tensor *const operands[],
                                      struct dims *dims)
{
    dims_set(dims, tensor_shape(operands[0]));
    for (size_t i = 1; i < op->n_operands; i++) {
        if (shape_broadcast(dims, tensor_shape(operands[i])))
            continue;
        bool three = op->n_operands == 3;
        return rill_fail(RILL_ERR_INVALID, "%s: shapes %s%s%s and %s do not broadcast", op->name,
                         SHAPE_TEXT(tensor_shape(operands[0])), three ? ", " : "",
                         three ? SHAPE_TEXT(tensor_shape(operands[1])) : "",
                         SHAPE_TEXT(tensor_shape(operands[op->n_operands - 1])));
    }
    return shape_check(op->name, dims_shape(dims));
}

static rill_tensor *apply(rill_scope *s, const struct op *op, rill_tensor *a, rill_tensor *b,
                          rill_tensor *c)
{
    struct held held = {.op = op, .operands = {a, b, c}};
    rill_tensor *refusal = op_refusal_to_compute(s, op->name, op->n_operands, held.operands);
    if (refusal)
        return refusal;
    size_t conditions = op->opcode == RILL_OP_WHERE;
    struct dims dims;
    if ((conditions && op_check_dtype("where: the condition", a->dtype, KIND_BOOL)) ||
        op_promote(op->name, op->n_operands - conditions, held.operands + conditions,
                   &held.operand_dtype) ||
        op_check_dtype(op->name, held.operand_dtype, op->accepts) ||
        broadcast_operands(op, held.operands, &dims))
        return scope_fail(s);
    return build_held(s, op->gives == GIVES_BOOL ? RILL_BOOL : held.operand_dtype,
                      dims_shape(&dims), held);
}

/* clang-format off */
#define PARAMETERS_1 rill_tensor *x
#define PARAMETERS_2 rill_tensor *a, rill_tensor *b
#define PARAMETERS_3 rill_tensor *condition, rill_tensor *a, rill_tensor *b
#define ARGUMENTS_1 x, NULL, NULL
#define ARGUMENTS_2 a, b, NULL
#define ARGUMENTS_3 condition, a, b
#define DEFINE(name, operands, opcode, accepts, gives) \
    rill_tensor *rill_##name(rill_scope *s, PARAMETERS_##operands) \
    { \
        static const struct op op = {#name, RILL_KERNEL_MAP, RILL_OP_##opcode, operands, accepts, \
                                     gives, EMPTY_IS_ERROR}; \
        return apply(s, &op, ARGUMENTS_##operands); \
    }
ELEMENTWISE_OPS(DEFINE)
/* clang-format on */

rill_tensor *rill_astype(rill_scope *s, rill_tensor *x, rill_dtype dtype)
{
    rill_tensor *refusal = op_refusal_to_compute(s, "astype", 1, &x);
    if (refusal)
        return refusal;
    if (op_check_dtype("astype", dtype, KIND_ORDERED))
        return scope_fail(s);
    double value;
    if (x->is_scalar && tensor_is_constant(x, &value) && dtype_holds(dtype, value))
        return build_constant(s, dtype, RILL_SHAPE_SCALAR, value);
    return x->dtype == dtype ? scope_keep(s, tensor_ref(x)) : build_cast(s, x, dtype);
}
