/* The raw steps that ops are built from. They check nothing and record nothing. They pass an error
 * on, so that they nest like public ops do. */
#ifndef OPS_BUILD_H
#define OPS_BUILD_H

#include "ops/hold.h"
#include "ops/table.h"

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

/* Another view of x's storage. `shift` is added to x's offset. */
rill_tensor *build_view(rill_scope *s, rill_tensor *x, rill_shape shape, int64_t shift,
                        const int64_t strides[]);

/* x's bytes as other elements, which must start aligned. It is dense, unless only its dtype
 * changes. */
rill_tensor *build_reinterpreted(rill_scope *s, rill_tensor *x, rill_dtype dtype, rill_shape shape);

/* The same elements in row-major order. The counts agree. */
rill_tensor *build_reshaped(rill_scope *s, rill_tensor *x, rill_shape shape);

/* Store the pieces in turn, cast to `dtype`. Between them they cover the result. Any that is weak
 * has been through weak_meet(). */
rill_tensor *build_pieced(rill_scope *s, rill_dtype dtype, rill_shape shape,
                          const struct piece pieces[], size_t n);

#endif
