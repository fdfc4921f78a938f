/* Holding back an element-wise op on a few elements costs several times as much as computing it. So
 * such an op takes the bridge's shortcut as soon as it is called, if its operands are ready. */
#ifndef OPS_TINY_H
#define OPS_TINY_H

#include "ops/scope.h"

/* The result, which belongs to the scope, of an opcode on operands that promote to `given`; NULL if
 * it is to be held back. */
rill_tensor *tiny_result(rill_scope *s, rill_opcode opcode, rill_tensor *const operands[], size_t n,
                         rill_dtype given, rill_dtype dtype, rill_shape shape);

/* A loop tends to make the same results after each clear. So a scope keeps the dead ones, which lie
 * in their data, until its next clear. Returns whether it has taken over the scope's reference. */
bool tiny_keep_spare(rill_scope *s, rill_tensor *t);
void tiny_drop_spares(rill_scope *s);

#endif
