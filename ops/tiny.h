/* Holding back an op on a few elements costs several times as much as computing it. So the
 * commonest take the bridge's shortcut as soon as they are called, if their operands are ready.
 * Each function gives a result that belongs to the scope, or NULL if the op is to be held back. */
#ifndef OPS_TINY_H
#define OPS_TINY_H

#include "ops/build.h"

/* An opcode on operands that promote to `given`; or a cast of one that has that dtype. */
rill_tensor *tiny_map(rill_scope *s, rill_opcode opcode, rill_tensor *const operands[], size_t n,
                      rill_dtype given, rill_dtype dtype, rill_shape shape);

/* As build_pieced(). */
rill_tensor *tiny_pieced(rill_scope *s, rill_dtype dtype, rill_shape shape,
                         const struct piece pieces[], size_t n);

/* rill_take() along an axis, with no record. */
rill_tensor *tiny_take(rill_scope *s, rill_tensor *x, rill_tensor *indices, size_t axis,
                       rill_shape shape);

/* A kernel that lower_fold() would describe. This one falls back on build_held(). */
rill_tensor *tiny_or_held(rill_scope *s, rill_dtype dtype, rill_shape shape, struct held held);

/* A loop tends to make the same results after each clear. So a scope keeps the dead ones, which lie
 * in their data, until its next clear. Returns whether it has taken over the scope's reference. */
bool tiny_keep_spare(rill_scope *s, rill_tensor *t);
void tiny_drop_spares(rill_scope *s);

#endif
