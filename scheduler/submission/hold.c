#include "scheduler/submission/hold.h"

#include "scheduler/execution/finish.h"
#include "scheduler/execution/wait.h"
#include "scheduler/submission/submit.h"
#include "scheduler/tasks/races.h"

#include <search.h>

rill_status hold_take(struct worker *self, rill_data *data, uint32_t mode, const char *function,
                      rill_call **hold)
{
    uint32_t looks = mode & CALL_LOOKS;
    const rill_task *task =
        RILL_TASK(.name = function, .access = &(rill_access){data, mode - looks}, .n_access = 1,
                  .flags = CALL_HOLD | CALL_EAGER | CALL_QUIET | looks);
    rill_status status =
        submit_to(self, submit_own_group(self), task, &(struct submit_extras){NULL, hold});
    if (status)
        return rill_fail(status, "%s: %s", function, rill_last_error());
    if (!hold_is_granted(*hold))
        status = wait_until(self, &(struct wait){.goal = WAIT_HOLD, .hold = *hold});
    if (status && !atomic_exchange(&(*hold)->hold.is_decided, true))
        return status;
    while (!hold_is_granted(*hold)) /* it is being granted at this moment */
        sched_yield();
    races_join(*hold);
    if (UNLIKELY((*hold)->parts & HAS_TRACE)) {
        int64_t now = clock_now();
        trace_call(self, *hold, (*hold)->traced.submitted, now);
        sheets_flush_at_times(&self->rt->recorder, now);
    }
    struct failure *failure = failure_retain((*hold)->failure);
    if (!failure)
        return RILL_OK;
    finish_call(self, *hold);
    status = failure_report(failure);
    failure_release(failure);
    return status;
}

rill_status hold_read(rill_data *data, void (*use)(const void *bytes, void *context), void *context,
                      const char *function)
{
    if (data && runtime_is_open(data->rt) && !is_watched(data->rt) && data_is_final(data)) {
        if (use)
            use(data->host, context);
        return RILL_OK;
    }
    struct visit visit;
    struct worker *self = worker_enter(data ? data->rt : NULL, &visit, function);
    if (!self)
        return last_error()->status;
    rill_call *hold;
    rill_status status = hold_take(self, data, RILL_READ, function, &hold);
    if (!status) {
        if (use)
            use(hold->buffers[0], context);
        finish_call(self, hold);
    }
    worker_leave(self, &visit);
    return status;
}

rill_status hold_look(rill_data *data, uint32_t mode, uint64_t *valid, const char *function)
{
    struct visit visit;
    struct worker *self = worker_enter(data->rt, &visit, function);
    if (!self)
        return last_error()->status;
    rill_call *hold;
    rill_status status = hold_take(self, data, mode | CALL_LOOKS, function, &hold);
    if (!status) {
        *valid = atomic_load(&data->valid);
        finish_call(self, hold);
    }
    worker_leave(self, &visit);
    return status;
}

/* ---- Holds that belong to the user ---- */

static int by_datum_and_thread(const void *a, const void *b)
{
    const struct acquisition *x = a, *y = b;
    uintptr_t p = (uintptr_t)x->data, q = (uintptr_t)y->data;
    if (p == q)
        p = (uintptr_t)x->thread, q = (uintptr_t)y->thread;
    return (p > q) - (p < q);
}

static bool enlist(rill_runtime *rt, rill_call *hold)
{
    struct acquisition *ours = &hold->hold.acquisition;
    *ours =
        (struct acquisition){.data = hold->access->data, .thread = pthread_self(), .hold = hold};
    pthread_mutex_lock(&rt->lock);
    struct acquisition **latest = tsearch(ours, &rt->acquired_tree, by_datum_and_thread);
    if (latest) {
        ours->earlier = *latest == ours ? NULL : *latest;
        *latest = ours;
        LIST_PUSH(rt->acquired, ours);
        atomic_fetch_add(&LOAD_RELAXED(&hold->group)->acquired, 1);
        atomic_store(&hold->state, CALL_ACQUIRED);
    }
    pthread_mutex_unlock(&rt->lock);
    return latest != NULL;
}

/* With the runtime's lock held. */
static void delist(rill_runtime *rt, struct acquisition *ours)
{
    struct acquisition **link = tfind(ours, &rt->acquired_tree, by_datum_and_thread);
    if (*link == ours && !ours->earlier) {
        tdelete(ours, &rt->acquired_tree, by_datum_and_thread);
    } else {
        while (*link != ours)
            link = &(*link)->earlier;
        *link = ours->earlier;
    }
    LIST_UNLINK(rt->acquired, ours);
    atomic_fetch_sub(&LOAD_RELAXED(&ours->hold->group)->acquired, 1);
    atomic_store(&ours->hold->state, CALL_GRANTED);
}

rill_status rill_data_acquire(rill_data *data, uint32_t mode, void **host)
{
    if (!host || mode < RILL_READ || mode > RILL_READ_WRITE)
        return rill_fail(RILL_ERR_INVALID, "rill_data_acquire: %s",
                         host ? "the mode must be read, write or both" : "`host` is NULL");
    *host = NULL;
    struct visit visit;
    struct worker *self = worker_enter(data ? data->rt : NULL, &visit, __func__);
    if (!self)
        return last_error()->status;
    rill_call *hold;
    rill_status status = hold_take(self, data, mode, __func__, &hold);
    if (!status && enlist(self->rt, hold)) {
        *host = hold->buffers[0];
    } else if (!status) {
        status = fail_memory(sizeof hold->hold.acquisition, "an acquired datum");
        if (mode == RILL_WRITE) /* its turn has made it count as written */
            hold->failure = failure_from_last_error();
        finish_call(self, hold);
    }
    worker_leave(self, &visit);
    return status;
}

rill_status rill_data_relinquish(rill_data *data)
{
    struct visit visit;
    struct worker *self = worker_enter(data ? data->rt : NULL, &visit, __func__);
    if (!self)
        return last_error()->status;
    rill_runtime *rt = self->rt;
    pthread_mutex_lock(&rt->lock);
    struct acquisition **latest =
        tfind(&(struct acquisition){.data = data, .thread = pthread_self()}, &rt->acquired_tree,
              by_datum_and_thread);
    rill_call *hold = latest ? (*latest)->hold : NULL;
    if (hold)
        delist(rt, *latest);
    pthread_mutex_unlock(&rt->lock);
    if (hold)
        finish_call(self, hold);
    worker_leave(self, &visit);
    return hold ? RILL_OK
                : rill_fail(RILL_ERR_INVALID,
                            "rill_data_relinquish: this thread has not acquired %s",
                            DATA_TEXT(data));
}

void holds_relinquish_all(struct worker *self, bool even_tasks)
{
    rill_runtime *rt = self->rt;
    struct call_list holds = {0};
    pthread_mutex_lock(&rt->lock);
    for (struct acquisition *each = rt->acquired; each; each = each->next) {
        if (even_tasks || !LOAD_RELAXED(&each->hold->parent)) {
            delist(rt, each);
            call_list_add(&holds, each->hold);
        }
    }
    pthread_mutex_unlock(&rt->lock);
    for (rill_call *hold; (hold = call_list_take(&holds));)
        finish_call(self, hold);
}
