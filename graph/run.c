/* Running a plan: making each datum when its first task is submitted, and letting it go after the
 * last. */
#include "graph/bridge/bridge.h"
#include "graph/call.h"

#include <stdio.h>

static rill_status launch(const struct plan *plan, const struct plan_task *task,
                          const struct run *run)
{
    if ((int)task->steps->kernel.kind == NODE_CALL)
        return call_run(task->steps, run->data);
    for (const struct use *use = task->uses; use < task->uses + task->n_uses; use++) {
        rill_data **data = &run->data[use->buffer];
        if (!*data && !(*data = run->new_datum(run, use->buffer, task->name)))
            return last_error()->status;
    }
    return bridge_launch(plan, task, run);
}

static void release(const struct run *run, uint32_t buffer)
{
    rill_data_release(run->data[buffer]);
    run->data[buffer] = NULL;
}

rill_status plan_run(const struct plan *plan, const struct run *run)
{
    for (const struct plan_task *task = plan->tasks; task < plan->tasks + plan->n_tasks; task++) {
        rill_status status = launch(plan, task, run);
        for (uint32_t i = 0; status && i < plan->n_buffers; i++)
            if (plan->buffers[i].role != BUFFER_GIVEN)
                release(run, i);
        if (status)
            return status;
        for (const struct use *use = task->uses; use < task->uses + task->n_uses; use++) {
            enum buffer_role role = plan->buffers[use->buffer].role;
            if (use->is_last && (role == BUFFER_TEMPORARY || role == BUFFER_ARENA))
                release(run, use->buffer);
            else if (use->is_last_write)
                bridge_freeze(run->data[use->buffer]);
        }
    }
    return RILL_OK;
}

static size_t put_view(char text[STEP_TEXT_SIZE], size_t used, const char *before,
                       const struct view *view)
{
    int length = snprintf(text + used, STEP_TEXT_SIZE - used, "%s%s%s", before,
                          dtypes[view->dtype].name, SHAPE_TEXT(view_shape(view)));
    return MIN(used + (size_t)length, STEP_TEXT_SIZE - 1);
}

const char *step_shapes(char text[STEP_TEXT_SIZE], const struct step *step)
{
    size_t used = 0, i = step->n_results;
    if (!step->n_views)
        return NULL;
    for (; i < step->n_views && used < STEP_TEXT_SIZE / 2; i++)
        used = put_view(text, used, used ? ", " : "", &step->views[i].view);
    const char *arrow = i < step->n_views ? ", ... -> " : used ? " -> " : "-> ";
    for (i = 0; i < step->n_results; i++)
        used = put_view(text, used, i ? ", " : arrow, &step->views[i].view);
    return text;
}
