/* A sum may fit its dtype where its parts do not. A kernel sees to that for its own sums. One that
 * is added up over tiles is scaled by a power of two, which changes no bits. */
#ifndef OPS_LIBRARY_ROOM_H
#define OPS_LIBRARY_ROOM_H

#include "ops/op.h"

/* The scale for a sum of `terms` products of these factors, in the dtype of the first. It is nearly
 * always 1, and is NULL for integers. */
rill_tensor *room_for_sum(rill_scope *s, rill_tensor *const factors[], size_t n, double terms);

/* Scale one factor by that, and the sum back. `room` may be NULL. */
rill_tensor *room_made(rill_scope *s, rill_tensor *factor, rill_tensor *room);
rill_tensor *room_undone(rill_scope *s, rill_tensor *sum, rill_tensor *room);

#endif
