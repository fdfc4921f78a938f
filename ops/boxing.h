/* Copying objects into boxes: when a tensor is made, and once most of those that it keeps alive are
 * no longer its own, so that a loop keeps no trail of old ones. */
#ifndef OPS_BOXING_H
#define OPS_BOXING_H

#include "ops/boxes.h"

/* Copy what `count` elements point to into new boxes, and write the elements that point there. */
rill_status boxes_fill(struct boxes **boxes, rill_dtype dtype, void *out, const void *elements,
                       size_t count);

/* `t`, which is a new join of objects; or else the same value with boxes of its own. */
rill_tensor *boxes_trimmed(rill_scope *s, rill_tensor *t);

#endif
