#include "scheduler/execution/finish.h"

#include "scheduler/queues/lane.h"
#include "scheduler/queues/ready.h"
#include "scheduler/tasks/check.h"
#include "scheduler/tasks/settle.h"

/* The user's code may call Rill from here, and must not be made to wait for other tasks. */
static void call_back(struct worker *self, rill_call *call)
{
    rill_call *outer = self->current;
    struct trace_context context = self->trace.context;
    self->current = NULL;
    self->trace.context.task = call->parts & HAS_TRACE ? call->traced.id : 0;
    self->depth++;
    if (call->parts & HAS_SCOPE)
        call->scope.free(call->scope.scope);
    int64_t start = call->done && call->parts & HAS_TRACE ? clock_now() : 0;
    if (call->done && call->failure)
        rill_fail(call->failure->status, "%s", call->failure->message);
    if (call->done)
        call->done(call->arg, call->failure ? call->failure->status : RILL_OK);
    if (UNLIKELY(start))
        trace_callback(self, call, start);
    self->depth--;
    self->current = outer;
    self->trace.context = context;
}

static void set_marks(const rill_call *call)
{
    for (const struct access *a = call->access; a < call->access + call->n_access; a++) {
        if (a->mode == RILL_REDUCE && call->failure)
            data_add_mark(a->data, call->failure);
        else if (a->mode != RILL_REDUCE && a->mode & RILL_WRITE && (call->failure || !call->device))
            data_set_mark(a->data, call->failure); /* success overrules a child's failure */
    }
}

void finish_unusually(struct worker *self, rill_call *call)
{
    if (call->parts & HAS_CHILDREN && group_needs_dissolving(&call->children)) {
        struct failure *childs = group_dissolve(&call->children);
        if (childs && !call->failure && call->parts & HAS_DEFERRAL)
            call_fail(call, failure_report(childs)); /* which gives it the call's name */
        if (call->failure)
            failure_release(childs);
        else
            call->failure = childs;
    }
    if (call->parts & HAS_TRACE)
        trace_finish(self, call);
    if (self->rt->settings.check && !call->device && !(call->options & CALL_LOOKS))
        check_after(call);
    if (call->done || call->parts & HAS_SCOPE)
        call_back(self, call);
    /* Last, since a tensor's reader sees a mark out of turn, and may then free what `done` uses. */
    if (!(call->options & (CALL_SEES_TO_MARKS | CALL_LOOKS)))
        set_marks(call);
    if (call->failure && !(call->options & CALL_QUIET))
        group_add_failure(LOAD_RELAXED(&call->group), call->index, call->name, call->failure,
                          call->steps & STEP_SKIP);
    else if (call->failure &&
             !(call->steps & STEP_SKIP || call->options & (CALL_HOLD | CALL_UNTRACED)))
        runtime_note_failure(self->rt, call->failure);
    failure_release(call->failure);
}

struct finishing {
    struct worker *self;
    rill_call *call;
    struct call_list *unblocked;
};

/* Leaving a line may call the program's `combine` or `drop`, which a wait for the group covers. */
static void finish_step(void *arg)
{
    const struct finishing *f = arg;
    finish_unusually(f->self, f->call);
    races_end(f->call);
    finish_leave_lines(f->call, f->unblocked);
    f->call->n_access = 0;
    races_end(f->call);
}

COLD void finish_on_fiber(struct worker *self, rill_call *call, struct call_list *unblocked)
{
    if (call->options & CALL_HOLD || call->device) /* this thread has done its work */
        races_add(call);
    races_run(self, call, finish_step, &(struct finishing){self, call, unblocked});
}

void finish_nested_line(struct line *line)
{
    failure_release(line->refusal);
    partition_free(line->partition);
    free(line->history);
    free(line);
}

void finish_count_off(struct worker *self, rill_group *group, int64_t count)
{
    for (; group_count_off(self->rt, group, count); count = 1) {
        rill_call *parent = group->parent;
        if (!parent) {
            group_destroy(group);
            return;
        }
        if (self->lane && self->lane->slot) { /* the user's callbacks may wait for this device */
            ready_return(self->rt, parent);
            return;
        }
        struct call_list unblocked = {0};
        group = LOAD_RELAXED(&parent->group);
        finish_retire(self, parent, &unblocked);
        ready_add_all(self, &unblocked);
    }
}

void finish_flush_tally(struct worker *self)
{
    rill_group *group = self->tally_group;
    int64_t count = self->tally;
    self->tally_group = NULL;
    self->tally = 0;
    if (count)
        finish_count_off(self, group, count);
}

void finish_call(struct worker *self, rill_call *call)
{
    struct call_list unblocked = {0};
    rill_group *group = LOAD_RELAXED(&call->group);
    finish_retire(self, call, &unblocked);
    ready_add_all(self, &unblocked);
    finish_count_off(self, group, 1);
}
