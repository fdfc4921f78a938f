/* Calls that wait for word from outside the runtime. A deferred call has a child that is no call,
 * which rill_call_complete() counts off. A tentative one has a turn in its `state` that is no
 * line's, which rill_call_decide() grants. `rt->deferred` counts both. */
#include "base/sized.h"
#include "scheduler/execution/finish.h"
#include "scheduler/queues/ready.h"
#include "scheduler/submission/submit.h"
#include "scheduler/tasks/races.h"

rill_status rill_call_defer(rill_call *call)
{
    rill_runtime *rt = call ? LOAD_RELAXED(&call->group)->rt : NULL;
    const struct worker *self = worker_here(rt);
    if (!call || !self || self->current != call)
        return rill_fail(RILL_ERR_INVALID, "rill_call_defer: only the task's own function may");
    call_children(call)->unposted++;
    call->parts |= HAS_DEFERRAL;
    call_set_state(call, CALL_DEFERRED);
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
    call_set_state(call, CALL_CLAIMED);
    races_add(call);
    if (status) {
        struct failure *failure = failure_new(status, "%s", rill_last_error());
        group_add_failure(children, UINT64_MAX, __func__, failure, false);
        failure_release(failure);
    }
    struct worker *self = worker_here(rt);
    /* A `done` callback may complete the next call of a long row, so that is not always done here.
     */
    if (self && self->depth < MAX_INLINE_DEPTH && !worker_lacks_stack(self)) {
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

/* ---- Tentative calls ---- */

static rill_status check_tentative(const rill_runtime *rt, const rill_task *task, rill_call **call)
{
    rill_status status = submit_check_task(rt, task);
    if (status)
        return status;
    if (!call) {
        rill_fail(RILL_ERR_INVALID, "`call` is NULL");
        return RILL_ERR_INVALID;
    }
    bool is_plain = !task->n_after && !task->event && !task->device && !task->variant;
    for (size_t i = 0; i < task->n_access; i++)
        is_plain &= task->access[i].mode <= RILL_READ_WRITE;
    return is_plain ? RILL_OK
                    : rill_fail(RILL_ERR_UNSUPPORTED,
                                "a tentative task cannot have events, a device, a variant, "
                                "RILL_COMMUTE or RILL_REDUCE");
}

rill_status rill_submit_tentative(rill_group *group, const rill_task *task, rill_call **call)
{
    rill_task ours = {0};
    rill_status status = task ? sized_copy(&ours, sizeof ours, task, "rill_task")
                              : rill_fail(RILL_ERR_INVALID, "it is NULL");
    if (call)
        *call = NULL;
    struct visit visit;
    rill_runtime *rt = group ? group->rt : NULL;
    struct worker *self = worker_enter(rt, &visit, __func__);
    if (!self)
        return submit_refuse(runtime_is_open(rt) ? group : NULL, &ours, last_error()->status);
    group = submit_group_for(self, group);
    rill_call *submitted = NULL;
    if (!status && !(status = check_tentative(rt, &ours, call))) {
        ours.flags |= CALL_TENTATIVE;
        status = submit_to(self, group, &ours,
                           &(struct submit_extras){.call = &submitted, .is_users = true});
    }
    if (status) {
        submit_refuse(group, &ours, status);
    } else {
        atomic_fetch_add(&rt->deferred, 1);
        *call = submitted;
    }
    worker_leave(self, &visit);
    return status;
}

/* It stays in its lines, as a reader that is only finished when its turn comes. */
static void withdraw(struct worker *self, rill_call *call)
{
    struct call_list unblocked = {0};
    call->options |= CALL_LOOKS;
    call->steps |= STEP_ONLY_FINISH;
    failure_release(call->failure);
    call->failure = NULL;
    for (struct access *access = call->access; access < call->access + call->n_access; access++) {
        spin_lock(&access->line->lock);
        line_weaken(access, &unblocked);
        spin_unlock(&access->line->lock);
    }
    ready_add_all(self, &unblocked);
    if (call_unblock(call))
        finish_call(self, call);
}

rill_status rill_call_decide(rill_call *call, bool runs)
{
    struct visit visit;
    rill_runtime *rt = call ? LOAD_RELAXED(&call->group)->rt : NULL;
    struct worker *self = worker_enter(rt, &visit, __func__);
    if (!self || !call)
        return last_error()->status;
    atomic_fetch_add(&rt->completing, 1); /* as in rill_call_complete() */
    atomic_fetch_sub(&rt->deferred, 1);
    races_add(call);
    if (!runs)
        withdraw(self, call);
    else if (call_unblock(call))
        ready_add(self, call);
    worker_leave(self, &visit);
    atomic_fetch_sub(&rt->completing, 1);
    return RILL_OK;
}
