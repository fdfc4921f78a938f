/* A hold is a call with no function: it waits its turn like any other, and then the thread that
 * asked for it uses the bytes and finishes it. */
#ifndef SCHEDULER_SUBMISSION_HOLD_H
#define SCHEDULER_SUBMISSION_HOLD_H

#include "scheduler/workers/worker.h"

/* Wait for a turn in `mode`, which may have CALL_LOOKS added. On success, the caller must pass
 * `*hold` to finish_call(). */
rill_status hold_take(struct worker *self, rill_data *data, uint32_t mode, const char *function,
                      rill_call **hold);

/* Wait for the datum's writer, and call `use` on its bytes, if `use` is not NULL. */
rill_status hold_read(rill_data *data, void (*use)(const void *bytes, void *context), void *context,
                      const char *function);

/* Wait for a turn in `mode`, and only see which copies are valid. */
rill_status hold_look(rill_data *data, uint32_t mode, uint64_t *valid, const char *function);

/* Give back what the program has acquired; with `even_tasks`, what its tasks have too. */
void holds_relinquish_all(struct worker *self, bool even_tasks);

#endif
