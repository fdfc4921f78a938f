/* The frame around every op, and the notation that ops are composed in.
 *
 *     if (OP_BEGIN(s, name, x) || check_axis(s, tensor_shape(x), axis, &at))
 *         return op_fail(s);
 *     return op_end(s, result);
 *
 * Ops are composed of other ops. The outermost one gives its name to every message, and at its end
 * drops the temporaries of them all. An inner op may give an error tensor, which the next passes
 * on; only code that reads a result's sizes need look for that.
 */
#ifndef OPS_OP_H
#define OPS_OP_H

#include "base/util.h"
#include "ops/build.h"
#include "ops/check.h"
#include "ops/start.h"

#include <inttypes.h>
#include <math.h>
#include <rill/rill.h>

/* Whatever this returns, one of the functions that end an op must follow. */
rill_status op_begin(rill_scope *s, const struct op *op, rill_tensor *const operands[], size_t n);

#define TENSORS(...) \
    (rill_tensor *const[]){__VA_ARGS__}, COUNT_OF(((rill_tensor *const[]){__VA_ARGS__}))
#define OP_BEGIN(s, name, ...) op_begin(s, &op_##name, TENSORS(__VA_ARGS__))

/* An op with no operands, that makes this dtype and shape. */
rill_status op_begin_creating(rill_scope *s, const struct op *op, rill_dtype dtype,
                              rill_shape shape);

/* For the public functions that give tensors but are not in the table. */
#define CALL_ROW (&(const struct op){__func__, FAMILY_VIEW, KIND_ANY, true})
#define CALL_BEGIN(s, operands, n) op_begin(s, CALL_ROW, operands, n)

/* A NULL result stands for this thread's last error. */
rill_tensor *op_end(rill_scope *s, rill_tensor *result);

/* If any result is NULL or an error, they all become that error, whose status is returned. */
rill_status op_end_several(rill_scope *s, rill_tensor *results[], size_t n);

static inline rill_tensor *op_fail(rill_scope *s)
{
    return op_end(s, NULL);
}

rill_status op_fail_several(rill_scope *s, rill_tensor *results[], size_t n);

#define op_refuse(s, ...) (refuse(s, __VA_ARGS__), op_fail(s))

/* NULL if none of them is an error. */
static inline rill_tensor *first_error(rill_tensor *const tensors[], size_t n)
{
    for (size_t i = 0; i < n; i++)
        if (is_error(tensors[i]))
            return tensors[i];
    return NULL;
}

/* ---- Notation for composing ops, in the scope `s`. ---- */

#define F(op, ...) rill_##op(s, __VA_ARGS__)
#define N(number) F(scalar, number)
#define WHOLE(number) build_whole(s, RILL_INT64, (uint64_t)(number))
#define NEG(a) F(negative, a)
#define ADD(a, b) F(add, a, b)
#define SUB(a, b) F(subtract, a, b)
#define MUL(a, b) F(multiply, a, b)
#define DIV(a, b) F(divide, a, b)
#define EQ(a, b) F(equal, a, b)
#define AND(a, b) F(logical_and, a, b)
#define OR(a, b) F(logical_or, a, b)
#define IF(condition, a, b) F(where, condition, a, b)

/* `x` in the dtype that `dtype` is computed in. */
#define WIDENED(x, dtype) F(astype, x, dtype_computed(dtype))

#endif
