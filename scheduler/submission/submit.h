/* Submitting: check a task, make room, turn it into a call and put that in its lines. */
#ifndef SCHEDULER_SUBMISSION_SUBMIT_H
#define SCHEDULER_SUBMISSION_SUBMIT_H

#include "scheduler/tasks/call.h"

/* What Rill's own tasks add to a rill_task, whose `flags` may then be any of the CALL_ ones. */
struct submit_extras {
    rill_device *device; /* NULL: the CPU. Otherwise `cpu` runs on its thread, on its buffers. */
    rill_call **call;    /* receives the call, which only a hold may rely on */
    struct placing *placing;          /* the call's, if it is accepted; auto needs one */
    bool is_users;                    /* it is not one of Rill's own after all */
    bool has_room;                    /* the caller has made it, and cannot wait now */
    const struct kernel_notes *notes; /* for a trace */
    const rill_task *with_halos;      /* the task as it was before halos_expand() */
};

/* `task` has our size. A refusal only sets the message: no `done`, no marks. */
rill_status submit_to(struct worker *self, rill_group *group, const rill_task *task,
                      const struct submit_extras *extras);

/* The same for a task whose accesses have been checked. `extras` is NULL for a user's plain one. */
rill_status submit_checked_to(struct worker *self, rill_group *group, const rill_task *task,
                              const struct submit_extras *extras);

/* One of Rill's own tasks, from a public call. It is a child of the running task, if there is one.
 * `done` is called, and `placing` freed, even if it is refused. */
rill_status submit_placed(rill_runtime *rt, const rill_task *task,
                          const struct submit_extras *extras);

static inline rill_status submit_internal(rill_runtime *rt, const rill_task *task,
                                          rill_device *device)
{
    return submit_placed(rt, task, &(struct submit_extras){device});
}

/* One of Rill's own with no data, a lasting name and at most a few words of argument, for a group
 * that serves another thread. The caller keeps that group from ending, as one of its tasks does. It
 * never runs or waits here. */
rill_status submit_beside(struct worker *self, rill_group *group, const rill_task *task);

/* The same for one that the group counts already, and that `worker` gets if it is idle. */
rill_status submit_counted(struct worker *self, rill_group *group, const rill_task *task,
                           size_t worker);

/* The group for one of Rill's own tasks. */
static inline rill_group *submit_own_group(struct worker *self)
{
    return self->current ? call_children(self->current) : self->group;
}

/* The line in which `parent`'s child, or a top-level task, queues for a datum. NULL on failure. */
struct line *submit_line_for(rill_call *parent, rill_data *data, unsigned mode);

/* What rill_submit() checks of a user's task before looking at any state. */
rill_status submit_check_task(const rill_runtime *rt, const rill_task *task);

/* The same, but it stops at a halo with this status and no message. That spares other tasks a
 * second pass over their data. */
#define SUBMIT_HAS_HALO RILL_END
rill_status submit_check_up_to_halo(const rill_runtime *rt, const rill_task *task);

/* run_directly(), if the first task is tiny and may run here. */
size_t submit_directly(struct worker *self, rill_group *group, const rill_task tasks[],
                       size_t count);

/* The group that a task given to `group` really joins. */
rill_group *submit_group_for(struct worker *self, rill_group *group);

/* Report a refusal, whose message is set, everywhere that a failure would show. */
rill_status submit_refuse(rill_group *group, const rill_task *task, rill_status status);

#endif
