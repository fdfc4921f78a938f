/* The lowest of build.h's steps. They take their operands as they are: none is moved, made again or
 * decomposed. */
#ifndef OPS_HOLD_H
#define OPS_HOLD_H

#include "ops/scope.h"

/* A tensor on the scope's device, which the caller gives a datum. */
rill_tensor *build_blank(rill_scope *s, rill_dtype dtype, rill_shape shape);

/* tensor_start(), unless the scope is a program's, which sees all of its ops at once. */
void build_start(rill_scope *s, rill_tensor *t);

/* A tensor whose op is held back, with no regard to the horizon or to its operands' layouts. */
rill_tensor *hold_node(rill_scope *s, rill_device *device, rill_dtype dtype, rill_shape shape,
                       const struct operation *op, rill_tensor *const operands[], size_t n);

/* The same with regard to both. A map with this very name is always stored row-major. */
extern const char copy_name[];
rill_tensor *hold_op(rill_scope *s, rill_device *device, rill_dtype dtype, rill_shape shape,
                     const struct held *held);

/* A tensor with the device, shape and layout of `model`, and the value of `held`; or a
 * view of x's storage. */
rill_tensor *build_held_like(rill_scope *s, const rill_tensor *model, rill_dtype dtype,
                             const struct held *held);
rill_tensor *build_view_like(rill_scope *s, const rill_tensor *model, rill_tensor *x);

/* One number everywhere, converted as a cast would. */
rill_tensor *build_number(rill_scope *s, rill_dtype dtype, rill_shape shape, struct number number);

static inline rill_tensor *build_constant(rill_scope *s, rill_dtype dtype, rill_shape shape,
                                          double value)
{
    return build_number(s, dtype, shape, number_of_double(value));
}

/* A weak one; see weak.h. */
rill_tensor *build_scalar(rill_scope *s, rill_shape shape, struct number number);

/* The constant `x`, on this device and in this shape. */
rill_tensor *build_constant_like(rill_scope *s, const rill_tensor *x, rill_device *device,
                                 rill_shape shape);

/* The op that stores one piece in `start`, which has the shape of the result. */
struct held held_piece(rill_scope *s, rill_tensor *start, const struct piece *piece);

/* As build_pieced(), but never weak, and with its objects untrimmed. */
rill_tensor *hold_pieces(rill_scope *s, rill_dtype dtype, rill_shape shape,
                         const struct piece pieces[], size_t n);

/* A float32 with the value of this bfloat16. */
rill_tensor *build_reduced(rill_scope *s, rill_tensor *stored);

/* A tensor with x's storage, and nothing else of its. */
rill_tensor *hold_view(rill_scope *s, rill_tensor *x, rill_dtype dtype, rill_shape shape,
                       int64_t offset, const int64_t strides[]);

#endif
