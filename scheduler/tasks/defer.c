/* A deferred call has a child that is no call: rill_call_complete() counts it off. */
#include "scheduler/tasks/finish.h"
#include "scheduler/workers/ready.h"

rill_status rill_call_defer(rill_call *call)
{
    rill_runtime *rt = call ? LOAD_RELAXED(&call->group)->rt : NULL;
    const struct worker *self = worker_here(rt);
    if (!call || !self || self->current != call)
        return rill_fail(RILL_ERR_INVALID, "rill_call_defer: only the task's own function may");
    call_children(call)->unposted++;
    call->flags |= CALL_DEFERRED;
    atomic_fetch_add(&rt->deferred, 1);
    return RILL_OK;
}

/* The runtime outlasts this function, because closing it waits for `completing` to fall. */
void rill_call_complete(rill_call *call, rill_status status)
{
    if (!call)
        return;
    rill_group *children = &call->children;
    rill_runtime *rt = children->rt;
    if (status) {
        struct failure *failure = failure_new(status, "%s", rill_last_error());
        group_add_failure(children, UINT64_MAX, __func__, failure, false);
        failure_release(failure);
    }
    struct worker *self = worker_here(rt);
    if (self) {
        atomic_fetch_sub(&rt->deferred, 1);
        finish_count_off(self, children, 1);
        return;
    }
    atomic_fetch_add(&rt->completing, 1);
    if (group_count_off(rt, children, 1))
        ready_return(rt, call);
    atomic_fetch_sub(&rt->deferred, 1); /* last, so that no standstill is seen meanwhile */
    atomic_fetch_sub(&rt->completing, 1);
}
