/* The raw steps that ops are built from. They check nothing and record nothing. They pass an error
 * on, so that they nest like public ops do. */
#ifndef OPS_BUILD_H
#define OPS_BUILD_H

#include "ops/scope.h"
#include "ops/table.h"

/* A tensor on the scope's device, which the caller gives a datum. */
rill_tensor *build_blank(rill_scope *s, rill_dtype dtype, rill_shape shape);

/* A tensor on the scope's device whose op is held back; or, if the device declines that kind, its
 * decomposition. */
rill_tensor *build_held(rill_scope *s, rill_dtype dtype, rill_shape shape, struct held held);

/* The same for any number of operands, which are taken as they are, and of results. Those come as
 * blanks, and are replaced. Outside a program it is started at once. */
void build_several(rill_scope *s, const struct operation *op, rill_tensor *const operands[],
                   size_t n, rill_tensor *results[], size_t n_results);

/* An op that starts from its first operand, and takes that one's buffer if it is dead by then. */
rill_tensor *build_update(rill_scope *s, rill_dtype dtype, rill_shape shape, struct held held);

/* A tensor that never has a value, whose op is a NODE_INPUT. */
rill_tensor *build_input(rill_scope *s, rill_dtype dtype, rill_shape shape,
                         const struct operation *op);

/* tensor_start(), unless the scope is a program's, which sees all of its ops at once. */
void build_start(rill_scope *s, rill_tensor *t);

/* One number everywhere, converted as a cast would. */
rill_tensor *build_number(rill_scope *s, rill_dtype dtype, rill_shape shape, struct number number);

static inline rill_tensor *build_constant(rill_scope *s, rill_dtype dtype, rill_shape shape,
                                          double value)
{
    return build_number(s, dtype, shape, number_of_double(value));
}

/* A weak one; see weak.h. */
rill_tensor *build_scalar(rill_scope *s, rill_shape shape, struct number number);

/* An integer of rank 0 with the low bits of `bits`, which a double might not hold. */
rill_tensor *build_whole(rill_scope *s, rill_dtype dtype, uint64_t bits);

/* Each element's int64 position in row-major order. It needs no storage. */
rill_tensor *build_positions(rill_scope *s, rill_shape shape);

/* `x` itself if it has that dtype already, unless it is weak and must stop being so. */
rill_tensor *build_cast(rill_scope *s, rill_tensor *x, rill_dtype dtype);

/* Another tensor of the same value and device, which costs no copy. */
rill_tensor *build_alias(rill_scope *s, rill_tensor *x);

/* The same, as an op of its own, which can carry a label into the kernel that it is fused into. */
rill_tensor *build_identity(rill_scope *s, rill_tensor *x);

/* The same value in new row-major storage, on x's own device. */
rill_tensor *build_copy(rill_scope *s, rill_tensor *x);

/* The same, but never weak, and with a buffer of its own even if `x` is a constant. */
rill_tensor *build_own_copy(rill_scope *s, rill_tensor *x);

/* `x`, or else a copy, if no kernel on the scope's device could read it from a datum. */
rill_tensor *build_stored(rill_scope *s, rill_tensor *x);

/* `x`, or else a copy, if it is not dense. */
rill_tensor *build_dense(rill_scope *s, rill_tensor *x);

/* `x`, or else a copy, if taking it to `device` would move a far larger datum. */
rill_tensor *build_portable(rill_scope *s, rill_tensor *x, const rill_device *device);

/* A float32 with the value of this bfloat16. */
rill_tensor *build_reduced(rill_scope *s, rill_tensor *stored);

/* Another view of x's storage. `shift` is added to x's offset. */
rill_tensor *build_view(rill_scope *s, rill_tensor *x, rill_shape shape, int64_t shift,
                        const int64_t strides[]);

/* x's bytes as other elements, which must start aligned. It is dense, unless only its dtype
 * changes. */
rill_tensor *build_reinterpreted(rill_scope *s, rill_tensor *x, rill_dtype dtype, rill_shape shape);

/* The same elements in row-major order. The counts agree. */
rill_tensor *build_reshaped(rill_scope *s, rill_tensor *x, rill_shape shape);

/* For weak.c: build_held() on any device, with a result that is not weak. */
rill_tensor *build_held_on(rill_scope *s, rill_device *device, rill_dtype dtype, rill_shape shape,
                           const struct held *held);

/* For weak.c: a tensor with the device, shape and layout of `model`, and the value of `held`; or a
 * view of x's storage. */
rill_tensor *build_held_like(rill_scope *s, const rill_tensor *model, rill_dtype dtype,
                             const struct held *held);
rill_tensor *build_view_like(rill_scope *s, const rill_tensor *model, rill_tensor *x);

/* Where a tensor goes within a row-major result. */
struct piece {
    rill_tensor *tensor;
    int64_t offset;
    const int64_t *strides;
};

/* The op that stores one piece in `start`, which has the shape of the result. */
struct held held_piece(rill_scope *s, rill_tensor *start, const struct piece *piece);

/* Store the pieces in turn, cast to `dtype`. Between them they cover the result. Any that is weak
 * has been through weak_meet(). */
rill_tensor *build_pieced(rill_scope *s, rill_dtype dtype, rill_shape shape,
                          const struct piece pieces[], size_t n);

#endif
