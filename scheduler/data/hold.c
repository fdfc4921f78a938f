#include "scheduler/data/hold.h"

#include "scheduler/data/data.h"
#include "scheduler/tasks/finish.h"
#include "scheduler/tasks/submit.h"
#include "scheduler/trace/calls.h"
#include "scheduler/trace/file.h"
#include "scheduler/workers/wait.h"

bool hold_grant(struct worker *self, rill_call *hold)
{
    int waiting = HOLD_WAITING;
    if (!atomic_compare_exchange_strong(&hold->hold, &waiting, HOLD_GRANTED))
        return false;
    if (atomic_load(&self->rt->sleepers.count))
        wake_waiters(self->rt, hold);
    return true;
}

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
    int waiting = HOLD_WAITING;
    if (status && atomic_compare_exchange_strong(&(*hold)->hold, &waiting, HOLD_ABANDONED))
        return status;
    if (UNLIKELY((*hold)->flags & CALL_TRACED)) {
        int64_t now = clock_now();
        trace_call(self, *hold, (*hold)->traced.submitted, now);
        sheets_flush_at_times(self->rt, now);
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
    if (data && runtime_is_open(data->rt) && data_is_final(data)) {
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
    if (!status) {
        *host = hold->buffers[0];
        hold->holder = pthread_self();
        pthread_mutex_lock(&self->rt->lock);
        hold->next = self->rt->acquired;
        self->rt->acquired = hold;
        pthread_mutex_unlock(&self->rt->lock);
    }
    worker_leave(self, &visit);
    return status;
}

static bool is_ours(const rill_call *hold, const void *data)
{
    return hold->access->data == data && pthread_equal(hold->holder, pthread_self());
}

static bool is_up_for_taking(const rill_call *hold, const void *even_a_tasks)
{
    return *(const bool *)even_a_tasks || !LOAD_RELAXED(&hold->parent);
}

/* The latest hold that matches. */
static rill_call *unlist(rill_runtime *rt, bool (*matches)(const rill_call *, const void *),
                         const void *context)
{
    pthread_mutex_lock(&rt->lock);
    rill_call **link = &rt->acquired;
    while (*link && !matches(*link, context))
        link = &(*link)->next;
    rill_call *hold = *link;
    if (hold)
        *link = hold->next;
    pthread_mutex_unlock(&rt->lock);
    return hold;
}

rill_status rill_data_relinquish(rill_data *data)
{
    struct visit visit;
    struct worker *self = worker_enter(data ? data->rt : NULL, &visit, __func__);
    if (!self)
        return last_error()->status;
    rill_call *hold = unlist(self->rt, is_ours, data);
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
    for (rill_call *hold; (hold = unlist(self->rt, is_up_for_taking, &even_tasks));)
        finish_call(self, hold);
}
