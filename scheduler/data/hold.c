#include "scheduler/data/hold.h"

#include "base/alloc.h"
#include "scheduler/data/data.h"
#include "scheduler/tasks/finish.h"
#include "scheduler/tasks/submit.h"
#include "scheduler/trace/calls.h"
#include "scheduler/trace/file.h"
#include "scheduler/workers/wait.h"

#include <string.h>

bool hold_grant(struct worker *self, rill_call *hold)
{
    int waiting = HOLD_WAITING;
    if (!atomic_compare_exchange_strong(&hold->hold, &waiting, HOLD_GRANTED))
        return false;
    if (atomic_load(&self->rt->sleepers.count))
        wake_waiters(self->rt, hold);
    return true;
}

/* `mode` may have CALL_LOOKS added. On success, the caller must pass `*hold` to finish_call(). */
static rill_status take(struct worker *self, rill_data *data, uint32_t mode, const char *function,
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
    rill_status status = take(self, data, RILL_READ, function, &hold);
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
    rill_status status = take(self, data, mode | CALL_LOOKS, function, &hold);
    if (!status) {
        *valid = atomic_load(&data->valid);
        finish_call(self, hold);
    }
    worker_leave(self, &visit);
    return status;
}

/* ---- Reading and writing ---- */

static rill_status check_copy(const rill_data *data, const void *memory, size_t bytes,
                              const char *function)
{
    if (!data || !runtime_is_open(data->rt))
        return runtime_refuse(data ? data->rt : NULL, function);
    if (bytes != data->bytes)
        return rill_fail(RILL_ERR_INVALID, "%s: %zu bytes were given for a datum of %zu", function,
                         bytes, data->bytes);
    if (bytes && !memory)
        return rill_fail(RILL_ERR_INVALID, "%s: the pointer is NULL", function);
    return RILL_OK;
}

struct copy_out {
    void *out;
    size_t bytes;
};

static void copy_out(const void *bytes, void *context)
{
    const struct copy_out *copy = context;
    if (copy->out && copy->bytes)
        memmove(copy->out, bytes, copy->bytes); /* `out` may be the wrapped memory itself */
}

rill_status rill_data_read(rill_data *data, void *out, size_t bytes)
{
    rill_status status = check_copy(data, out, bytes, __func__);
    return status ? status : hold_read(data, copy_out, &(struct copy_out){out, bytes}, __func__);
}

static bool is_idle(struct line *line)
{
    spin_lock(&line->lock);
    bool idle = !line->last;
    spin_unlock(&line->lock);
    return idle;
}

static rill_status write_now(struct worker *self, rill_data *data, const void *in,
                             const char *function)
{
    rill_call *hold;
    rill_status status = take(self, data, RILL_WRITE, function, &hold);
    if (status)
        return status;
    if (data->bytes)
        memmove(hold->buffers[0], in, data->bytes);
    finish_call(self, hold);
    return RILL_OK;
}

static rill_status copy_bytes(rill_call *call, void *const buffers[], void *arg)
{
    (void)arg;
    size_t bytes = call->access->data->bytes;
    if (bytes)
        memcpy(buffers[0], buffers[1], bytes);
    return RILL_OK;
}

/* Copies that join the user's groups escape their limits, so a long row of them is waited for. */
static void let_followers_finish(rill_data *data, const char *function)
{
    enum { MOST_FOLLOWERS = 64 };
    spin_lock(&data->line.lock);
    size_t followers = data->line.last ? data->line.last->followers : 0;
    spin_unlock(&data->line.lock);
    struct visit visit;
    bool crowded =
        followers >= MOST_FOLLOWERS || (followers > 1 && data->bytes > BACKLOG_LIMIT / followers);
    struct worker *self = crowded ? worker_enter(data->rt, &visit, function) : NULL;
    if (!self)
        return;
    rill_call *hold;
    if (self->depth == 0 && !take(self, data, RILL_READ_WRITE, function, &hold))
        finish_call(self, hold);
    worker_leave(self, &visit);
}

rill_status data_copy(rill_data *to, rill_data *from, const char *function)
{
    let_followers_finish(to->lent ? to : from, function);
    rill_access access[] = {{to, RILL_WRITE}, {from, RILL_READ}};
    rill_status status =
        submit_internal(to->rt,
                        RILL_TASK(.name = function, .cpu = copy_bytes, .access = access,
                                  .n_access = 2, .flags = CALL_EAGER | CALL_QUIET | CALL_FOLLOWS),
                        NULL);
    /* A device's tasks leave their lines early, so there may have been none to follow. */
    const rill_data *lent = to->lent ? to : from;
    if (!status && lent->lent && atomic_load(&lent->copies))
        hold_look(to, RILL_READ, &(uint64_t){0}, function);
    return status;
}

/* Behind other tasks, the bytes wait in a datum of their own, which the limits on memory see. */
static rill_status write_later(struct worker *self, rill_data *data, const void *in,
                               const char *function)
{
    rill_data *staged = data_create(self->rt, data->bytes, DATA_OWNED, function);
    if (!staged)
        return last_error()->status;
    rill_status status = write_now(self, staged, in, function);
    if (!status)
        status = data_copy(data, staged, function);
    rill_data_release(staged);
    return status;
}

rill_status rill_data_write(rill_data *data, const void *in, size_t bytes)
{
    struct visit visit;
    struct worker *self =
        check_copy(data, in, bytes, __func__) ? NULL : worker_enter(data->rt, &visit, __func__);
    if (!self)
        return last_error()->status;
    struct line *line = submit_line_for(self->current, data, RILL_WRITE);
    rill_status status = line && !is_idle(line) ? write_later(self, data, in, __func__)
                                                : write_now(self, data, in, __func__);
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
    rill_status status = take(self, data, mode, __func__, &hold);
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
