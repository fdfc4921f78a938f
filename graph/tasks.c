/* Dividing a plan's steps among tasks, and listing the data that each names. */
#include "graph/bridge/apply.h"
#include "graph/bridge/bridge.h"
#include "graph/plan.h"

rill_status plan_join(struct plan *plan, rill_device *device)
{
    struct step step = {{"join", (rill_kernel_kind)NODE_NOTHING}, device, .updates = true};
    for (size_t i = 0; i < plan->n_buffers; i++)
        step.n_results += plan->buffers[i].is_output;
    if (step.n_results < 2)
        return RILL_OK;
    if (!(step.buffers = region_take(&plan->region, step.n_results * sizeof *step.buffers)))
        return RILL_ERR_MEMORY;
    for (uint32_t i = 0; i < plan->n_buffers; i++)
        if (plan->buffers[i].is_output)
            step.buffers[step.n_buffers++] = i;
    plan->steps[plan->n_steps++] = step;
    return RILL_OK;
}

static bool takes_baton(const struct step *step)
{
    return !bridge_leaves_tiny_work_to_host(step->device) && (int)step->kernel.kind < NODE_INPUT;
}

void plan_keep_order(struct plan *plan)
{
    size_t n = 0;
    for (size_t i = 0; i < plan->n_steps; i++)
        n += takes_baton(&plan->steps[i]);
    if (n < 2)
        return;
    plan->baton = plan->n_buffers++;
    plan->buffers[plan->baton] =
        (struct plan_buffer){.role = BUFFER_TEMPORARY, .same_as = plan->baton};
}

static bool may_share_a_task(const struct plan *plan, const struct step *step)
{
    return step->device == bridge_host(plan->rt) && !kind_has((int)step->kernel.kind, RUNS_ALONE);
}

static uint8_t mode_of(const struct step *step, size_t i)
{
    return i >= step->n_results ? RILL_READ : step->updates ? RILL_READ_WRITE : RILL_WRITE;
}

/* The arena is the last buffer. A task that first writes a datum need not have its old value. */
static struct location add_use(struct plan *plan, struct plan_task *task, uint32_t index,
                               uint8_t mode)
{
    struct plan_buffer *b = &plan->buffers[index];
    size_t offset = b->offset;
    if (b->role == BUFFER_IN_ARENA) {
        b = &plan->buffers[index = plan->n_buffers - 1];
        mode = b->first == UINT32_MAX ? RILL_WRITE : RILL_READ_WRITE;
        b->first = 0;
    }
    if (b->slot >= task->n_uses || task->uses[b->slot].buffer != index)
        task->uses[b->slot = task->n_uses++] = (struct use){index, mode};
    task->uses[b->slot].mode |= mode & RILL_WRITE;
    return (struct location){b->slot, offset};
}

static void list_uses(struct plan *plan, struct plan_task *task, struct step steps[], bool is_plain)
{
    size_t most = 0;
    for (size_t i = 0; i < task->n_steps; i++) {
        most += steps[i].n_buffers;
        task->work = MIN(task->work + steps[i].work, INT64_MAX / 2);
    }
    most = MIN(most, plan->n_buffers + 1) + (plan->baton > 0);
    task->uses = region_take(&plan->region, most * sizeof *task->uses);
    for (struct step *step = steps; task->uses && step < steps + task->n_steps; step++) {
        if (!is_plain && !(step->locations = region_take(
                               &plan->region, step->n_buffers * sizeof *step->locations)))
            return;
        for (size_t i = 0; i < step->n_buffers; i++) {
            if (is_plain)
                task->uses[task->n_uses++] = (struct use){step->buffers[i], mode_of(step, i)};
            else
                step->locations[i] = add_use(plan, task, step->buffers[i], mode_of(step, i));
        }
        if (plan->baton && takes_baton(step))
            task->uses[task->n_uses++] = (struct use){plan->baton, RILL_WRITE};
    }
}

static void mark_last_uses(struct plan *plan)
{
    enum { USED = 1, WRITTEN = 2 }; /* by a later task */
    for (size_t i = 0; i < plan->n_buffers; i++)
        plan->buffers[i].slot = 0;
    for (struct plan_task *task = plan->tasks + plan->n_tasks; task-- > plan->tasks;) {
        for (struct use *use = task->uses + task->n_uses; use-- > task->uses;) {
            uint32_t *later = &plan->buffers[use->buffer].slot;
            use->is_last = !*later;
            use->is_last_write = use->mode & RILL_WRITE && !(*later & WRITTEN);
            *later |= USED | (use->mode & RILL_WRITE ? WRITTEN : 0);
        }
    }
}

rill_status plan_tasks(struct plan *plan, bool groups)
{
    if (!(plan->tasks = region_take(&plan->region, plan->n_steps * sizeof *plan->tasks)))
        return RILL_ERR_MEMORY;
    if (plan->arena_bytes)
        plan->buffers[plan->n_buffers - 1].first = UINT32_MAX;
    plan->is_all_on_host = true;
    for (struct step *step = plan->steps, *end = step + plan->n_steps; step < end;) {
        uint32_t n = 1;
        while (groups && step + n < end && may_share_a_task(plan, step) &&
               may_share_a_task(plan, step + n))
            n++;
        struct plan_task *task = &plan->tasks[plan->n_tasks++];
        *task = (struct plan_task){n > 1 ? plan->name : step->kernel.name, step, n};
        bool has_addresses =
            step->device == bridge_host(plan->rt) && (int)step->kernel.kind != NODE_CALL;
        plan->is_all_on_host &= has_addresses;
        const rill_op *op = application_op(step);
        plan->calls_back |= op ? op->done != NULL : (int)step->kernel.kind == NODE_CALL;
        list_uses(plan, task, step, n == 1 && !(has_addresses && plan->arena_bytes));
        step += n;
    }
    if (plan->region.has_failed)
        return RILL_ERR_MEMORY;
    mark_last_uses(plan);
    return RILL_OK;
}
