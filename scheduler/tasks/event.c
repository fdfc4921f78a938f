#include "scheduler/tasks/event.h"

#include "base/alloc.h"
#include "scheduler/data/data.h"
#include "scheduler/data/hold.h"
#include "scheduler/tasks/submit.h"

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

rill_status event_submit(struct worker *self, rill_group *group, const rill_task *task)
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
