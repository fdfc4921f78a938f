/* Workers beyond the number of CPUs are spare. While the regular ones keep the CPUs busy, more
 * threads would only take turns with them, and carry tasks away from their caches.
 *
 * So new work wakes no spare but the one on watch, which looks at the regular workers now and then.
 * If one of those is blocked, or none finishes anything, the spares join in until the work runs
 * out.
 */
#ifndef SCHEDULER_EXECUTION_SPARE_H
#define SCHEDULER_EXECUTION_SPARE_H

#include "scheduler/workers/worker.h"

/* Sleep until it is needed, and return a call for it to run. NULL once the runtime is stopping. */
rill_call *spare_await_call(struct worker *self);

#endif
