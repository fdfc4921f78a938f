/* What RILL_COMMUTE and RILL_REDUCE need beyond their shared turn in a line. */
#ifndef SCHEDULER_TASKS_MODES_H
#define SCHEDULER_TASKS_MODES_H

#include "scheduler/data/data.h"
#include "scheduler/tasks/order.h"

/* Take all the call's commutative data, or none. If false, the call is parked and no longer the
 * caller's. Either way, other calls may have been unblocked. */
bool commute_take(rill_call *call, struct call_list *unblocked);

/* With the line's lock held. */
void commute_give_back(struct line *line, struct call_list *unblocked);

/* Set the datum's reduction, for the public call `function`. */
rill_status reduce_allow(rill_data *data, struct data_reduction reduction, const char *function);

/* Give the access a buffer to accumulate into. */
rill_status reduce_begin(struct access *access);

/* With the line's lock held, which this may drop meanwhile. Once no reducer is still to begin, each
 * that ends folds in the results of those before it, so they are combined in parallel. The last one
 * out folds what is left into the datum, so the host has no others once no reducer is in flight. */
void reduce_end(struct access *access);

/* ---- A device keeps its partial result from one task to the next, until something other than a
 * reducer comes for the datum. Meanwhile the device has its bit in the datum's `partials`, and in
 * `valid` too, so that nothing takes the host's bytes for the whole. Those bits change under the
 * lock of the datum's own line. ---- */

/* Room for a partial result on the host. Freeing accepts NULL. */
rill_status partial_new(const rill_data *data, void **bytes);
void partial_free(rill_runtime *rt, void *bytes);

/* In place of reduce_begin(), for the first reducer into a device's partial result. */
rill_status reduce_begin_on(const struct access *access, uint64_t device);

/* Fold in the device's result, for reducers in `line`, and free `bytes`. This needs no turn. */
void reduce_absorb(rill_data *data, uint64_t device, struct line *line, void *bytes);

/* Do without the partial results of these devices. The second marks the datum, if there were any,
 * with this thread's last error. */
void reduce_forget(rill_data *data, uint64_t devices);
void reduce_lose(rill_data *data, uint64_t devices);

/* The devices that the access must visit before it runs where the copies in `here` would do. The
 * load pairs with the end of reduce_absorb(). */
static inline uint64_t access_sources(const struct access *access, uint64_t valid, uint64_t here)
{
    uint64_t partials = atomic_load(&access->data->devices.partials);
    if (UNLIKELY(partials))
        return access->mode == RILL_REDUCE ? 0 : partials & ~here;
    return valid & here || access->reach == REACH_EDGES_ON_HOST ? 0 : valid;
}

#endif
