/* The public calls that make a group, wait for it and free it. */
#include "base/alloc.h"
#include "scheduler/devices/residence.h"
#include "scheduler/execution/poll.h"
#include "scheduler/execution/wait.h"
#include "scheduler/tasks/ancestry.h"
#include "scheduler/tasks/record.h"
#include "scheduler/tasks/settle.h"

#include <math.h>

rill_group *rill_group_new(rill_runtime *rt)
{
    rill_group *group =
        runtime_check(rt, __func__) ? NULL : alloc_aligned(sizeof *group, "a group");
    if (!group)
        return NULL;
    group_init(group, runtime_retain(rt, group), NULL);
    STORE_RELAXED(&group->submitter, 0);
    pthread_mutex_lock(&rt->lock);
    LIST_PUSH(rt->groups, group);
    pthread_mutex_unlock(&rt->lock);
    return group;
}

rill_group *rill_call_group(rill_call *call)
{
    if (call)
        return call_children(call);
    runtime_refuse(NULL, __func__);
    return NULL;
}

static rill_status refuse_own_group(const rill_call *waiter, const char *function)
{
    return rill_fail(RILL_ERR_INVALID, "%s: task \"%s\" waits for a group that it belongs to",
                     function, waiter->name);
}

static rill_status wait_in_flight(rill_group *group, int64_t deadline, const char *function)
{
    struct visit visit;
    struct worker *self = worker_enter(group ? group->rt : NULL, &visit, function);
    if (!self)
        return last_error()->status;
    rill_status status = RILL_OK;
    rill_call *waiter = self->current;
    int64_t start = trace_start(self->rt);
    if (waiter && waiter != group->parent && group_holds(group, waiter))
        status = refuse_own_group(waiter, function);
    bool has_waited = false;
    while (!status && (group_in_flight(group) > 0 || UNLIKELY(group->on_devices))) {
        has_waited = true;
        if (group->on_devices && group_in_flight(group) == 0)
            residence_recall(self, group);
        status = wait_until(
            self, &(struct wait){.goal = WAIT_GROUP, .group = group, .deadline = deadline});
    }
    if (!status)
        tsan_acquire(group); /* see tasks/races.h */
    /* A wait polls as it ends, since the last calls may have left it something to start. */
    if (!has_waited && UNLIKELY(self->rt->settings.poll) && self->depth == 0)
        wait_poll(self);
    if (UNLIKELY(start))
        trace_wait(self, function, start, status ? NULL : group, 0);
    if (status == RILL_ERR_TIMEOUT)
        rill_fail(status, "%s: timed out with %lld tasks unfinished", function,
                  (long long)group_in_flight(group));
    /* The task may now return, so its deadlocked children must not start on its stack. */
    if (status == RILL_ERR_INVALID && waiter && waiter == group->parent)
        rill_group_cancel(group);
    worker_leave(self, &visit);
    return status;
}

/* Tiny children have usually run within their submits. */
static bool are_finished_children(const rill_group *group)
{
    const struct worker *self = this_thread.seat;
    return group && self && group->parent && group->parent == self->current &&
           group_in_flight(group) == 0 && !group->on_devices && !is_watched(self->rt);
}

rill_status rill_wait(rill_group *group)
{
    rill_status status =
        are_finished_children(group) ? RILL_OK : wait_in_flight(group, 0, __func__);
    return status ? status : group_settle(group);
}

rill_status rill_wait_for(rill_group *group, double seconds)
{
    if (isnan(seconds))
        return rill_fail(RILL_ERR_INVALID, "rill_wait_for: the timeout is NaN");
    int64_t deadline = clock_now() + (int64_t)(MIN(MAX(seconds, 0), 1e9) * SECOND);
    rill_status status = wait_in_flight(group, deadline, __func__);
    return status ? status : group_settle(group);
}

rill_status rill_group_free(rill_group *group)
{
    if (!group || runtime_is_inherited(group->rt))
        return RILL_OK;
    if (group->parent)
        return rill_fail(RILL_ERR_INVALID, "rill_group_free: the group belongs to task \"%s\"",
                         group->parent->name);
    if (!runtime_is_open(group->rt)) { /* freeing the runtime drained it, and reported */
        group_destroy(group);
        return RILL_OK;
    }
    if (this_thread.seat && group_holds(group, this_thread.seat->current))
        return refuse_own_group(this_thread.seat->current, __func__);
    rill_status status = rill_wait(group);
    if (group_close(group)) /* it is not empty only after a deadlock */
        group_destroy(group);
    return status;
}

bool rill_call_is_cancelled(const rill_call *call)
{
    return call && group_is_cancelled(LOAD_RELAXED(&call->group));
}
