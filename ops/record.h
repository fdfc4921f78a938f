/* Recording ops for their gradients. */
#ifndef OPS_RECORD_H
#define OPS_RECORD_H

#include "ops/records.h"
#include "ops/scope.h"

static inline bool any_is_recorded(rill_tensor *const tensors[], size_t n)
{
    while (n > 0 && !is_recorded(tensors[n - 1]))
        n--;
    return n > 0;
}

/* Note that the scope's op made `y`, if it has recorded inputs. `y` is new, or else is the only
 * input that it depends on. The memo is copied. Returns `y`, or an error. */
rill_tensor *record(rill_scope *s, rill_tensor *y, struct rule rule, rill_tensor *const inputs[],
                    size_t n, const void *memo, size_t memo_size);

/* The rule of an op that only moves, casts or broadcasts its input. */
gradient_fn identity_gradient;
#define IDENTITY_RULE RULE(identity_gradient, NO_VALUES)

/* How many records have been made so far. */
uint64_t record_count(rill_runtime *rt);

/* In a build: list those of the tensors that were recorded before it began. */
rill_status record_note_outsiders(rill_scope *s, rill_tensor *const tensors[], size_t n);

/* Record `y`, a new alias of `x`, until unwatch_all(). */
rill_tensor *record_watch(rill_scope *s, rill_tensor *y, rill_tensor *x);

#endif
