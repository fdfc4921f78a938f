/* The memory that object elements point to. Kernels only move those elements, so a result keeps
 * alive the boxes of all its operands, much as a view keeps its storage. Once most of that is
 * no longer the result's own, its elements are copied, so that a loop keeps no trail of old ones.
 */
#ifndef OPS_BOXES_H
#define OPS_BOXES_H

#include "ops/scope.h"

#include <rill/objects.h>

/* Copy what `count` elements point to into new boxes, and write the elements that point there. */
rill_status boxes_fill(struct boxes **boxes, rill_dtype dtype, void *out, const void *elements,
                       size_t count);

/* Boxes that keep those of all these tensors; NULL if they have none. */
rill_status boxes_join(struct boxes **boxes, rill_tensor *const tensors[], size_t n);

/* `t`, which is a new join of objects; or else the same value with boxes of its own. */
rill_tensor *boxes_trimmed(rill_scope *s, rill_tensor *t);

/* These accept NULL. */
struct boxes *boxes_retain(struct boxes *boxes);
void boxes_release(void *handle);

#endif
