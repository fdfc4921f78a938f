#include "scheduler/api/submit.h"

#include "base/alloc.h"
#include "base/sized.h"
#include "scheduler/data/lifetime.h"
#include "scheduler/devices/dispatch.h"
#include "scheduler/submission/hold.h"
#include "scheduler/submission/submit.h"
#include "scheduler/tasks/halos.h"

/* For a task with no events. Its first `n_own` accesses are the user's. These two only set the
 * message of a refusal. */
static ALWAYS_INLINE rill_status submit_without_halos(struct worker *self, rill_group *group,
                                                      const rill_task *task, size_t n_own)
{
    return UNLIKELY(task->device || task->variant) ? placing_submit(self, group, task, n_own, NULL)
                                                   : submit_checked_to(self, group, task, NULL);
}

static rill_status submit_with_halos(struct worker *self, rill_group *group, const rill_task *task,
                                     size_t n_own)
{
    struct expansion expansion;
    rill_status status = halos_expand(task, &expansion);
    if (status)
        return status;
    rill_task expanded = *task;
    expanded.access = expansion.access;
    expanded.n_access = expansion.count;
    struct submit_extras extras = {.is_users = true, .with_halos = task};
    status = task->device || task->variant ? placing_submit(self, group, &expanded, n_own, task)
                                           : submit_checked_to(self, group, &expanded, &extras);
    if (expansion.access != expansion.few)
        free(expansion.access);
    return status;
}

static rill_status submit_checked(struct worker *self, rill_group *group, const rill_task *task,
                                  size_t n_own)
{
    rill_status status = task_names_halo(task) ? submit_with_halos(self, group, task, n_own)
                                               : submit_without_halos(self, group, task, n_own);
    return status ? submit_refuse(group, task, status) : RILL_OK;
}

/* ---- An event is an empty datum: its task writes it, and those that come after it read it. ----
 */

static rill_status check_events(const struct worker *self, const rill_task *task)
{
    if (task->n_after > MAX_ACCESSES)
        return rill_fail(RILL_ERR_LIMIT, "it comes after %zu events; the limit is %zu",
                         task->n_after, MAX_ACCESSES);
    for (size_t i = 0; i < task->n_after; i++) {
        if (!task->after || !task->after[i])
            return fail_null("event %zu is NULL", i);
        if (((rill_data *)task->after[i])->rt != self->rt)
            return rill_fail(RILL_ERR_INVALID, "event %zu is from another runtime", i);
    }
    return RILL_OK;
}

static rill_status event_submit(struct worker *self, rill_group *group, const rill_task *task)
{
    rill_status status = check_events(self, task);
    if (status)
        return submit_refuse(group, task, status);
    rill_access *access =
        alloc_zeroed(task->n_access + task->n_after + 1, sizeof *access, "a task");
    rill_data *event = access && task->event ? data_new_shared(self->rt, 0, "its event") : NULL;
    if (!access || (task->event && !event)) {
        free(access);
        return submit_refuse(group, task, RILL_ERR_MEMORY);
    }

    rill_task plain = *task;
    plain.access = access;
    plain.n_access = plain.n_after = 0;
    plain.event = NULL;
    for (size_t i = 0; i < task->n_access; i++)
        access[plain.n_access++] = task->access[i];
    for (size_t i = 0; i < task->n_after; i++)
        access[plain.n_access++] = (rill_access){(rill_data *)task->after[i], RILL_READ};
    if (event)
        access[plain.n_access++] = (rill_access){event, RILL_WRITE};
    status = submit_checked(self, group, &plain, task->n_access);
    free(access);
    if (status)
        rill_data_release(event);
    if (task->event)
        *task->event = status ? NULL : (rill_event *)event;
    return status;
}

rill_status rill_event_wait(rill_event *event)
{
    return hold_read((rill_data *)event, NULL, NULL, __func__);
}

void rill_event_release(rill_event *event)
{
    rill_data_release((rill_data *)event);
}

/* ---- Submitting ---- */

/* `status` is that of submit_check_up_to_halo(). */
static __attribute__((noinline)) rill_status
submit_unusual(struct worker *self, rill_group *group, const rill_task *task, rill_status status)
{
    if (status == SUBMIT_HAS_HALO)
        status = submit_check_task(self->rt, task);
    if (status)
        return submit_refuse(group, task, status);
    return task->n_after || task->event ? event_submit(self, group, task)
                                        : submit_checked(self, group, task, task->n_access);
}

rill_status submit_users(struct worker *self, rill_group *group, const rill_task *task)
{
    group = submit_group_for(self, group);
    rill_status status = submit_check_up_to_halo(self->rt, task);
    if (UNLIKELY(status || task->n_after || task->event))
        return submit_unusual(self, group, task, status);
    status = submit_without_halos(self, group, task, task->n_access);
    return UNLIKELY(status) ? submit_refuse(group, task, status) : RILL_OK;
}

rill_status rill_submit(rill_group *group, const rill_task *task)
{
    rill_task resized;
    rill_status status = RILL_OK;
    if (UNLIKELY(!task || task->size != sizeof *task)) {
        resized = (rill_task){0};
        status = task ? sized_copy(&resized, sizeof resized, task, "rill_task")
                      : rill_fail(RILL_ERR_INVALID, "it is NULL");
        task = &resized;
    }
    struct visit visit;
    rill_runtime *rt = group ? group->rt : NULL;
    struct worker *self = worker_enter(rt, &visit, __func__);
    if (UNLIKELY(!self))
        return submit_refuse(runtime_is_open(rt) ? group : NULL, task, last_error()->status);
    if (UNLIKELY(status))
        submit_refuse(submit_group_for(self, group), task, status);
    else if (!submit_directly(self, group, task, 1))
        status = submit_users(self, group, task);
    worker_leave(self, &visit);
    return status;
}
