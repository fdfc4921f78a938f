/* A recorded value escapes when rill_data_of() hands it to tasks, which have no gradients. If what
 * they make comes back through rill_from_data(), a gradient must fail rather than leave it out.
 *
 * Escapes are numbered. The datum is tainted with the number (see scheduler/data/taint.h), and each
 * record beneath the value notes the first escape that it fed. A tensor from a tainted datum may
 * depend on the records whose first escape is no later than its taint, and on no others. That needs
 * no references, so an escape keeps nothing alive.
 */
#ifndef OPS_ESCAPE_H
#define OPS_ESCAPE_H

#include "ops/record.h"

/* Taint `data`, which has the value of `t`, and is no other tensor's. */
void escape_note(rill_tensor *t, rill_data *data);

/* Record `y`, which is new, as coming from a datum with this taint. Returns `y`, or an error. */
rill_tensor *escape_record(rill_scope *s, rill_tensor *y, uint64_t taint);

/* ---- With ops_state's lock held. ---- */

/* The taint of a record from escape_record(), and 0 for any other. */
uint64_t escape_taint_of(const struct record *r);

#endif
