/* Where a call may run, and how: what a user's task has said, and what `auto` needs to choose. */
#ifndef SCHEDULER_DEVICES_DISPATCH_H
#define SCHEDULER_DEVICES_DISPATCH_H

#include "scheduler/tasks/call.h"

/* For variants that go unused. One may be for a plugin that is not installed here, but if all are,
 * a name is far likelier to be misspelt, and this fails. */
rill_status variants_check_backends(rill_runtime *rt, const rill_task_variant *list);

/* Submit a checked task that names a device or has variants. Its first `n_own` accesses are the
 * user's. `with_halos` is as in submit_extras. A refusal only sets the message. */
rill_status placing_submit(struct worker *self, rill_group *group, const rill_task *task,
                           size_t n_own, const rill_task *with_halos);

/* For one of Rill's own calls, which `auto` may give to any of `candidates`. NULL on failure. */
struct placing *placing_new(uint64_t candidates, const char *name, uint64_t size);

#endif
