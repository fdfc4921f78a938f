#include "graph/bridge/steps.h"

#include "graph/bridge/apply.h"
#include "graph/bridge/bridge.h"
#include "graph/bridge/replicas.h"
#include "graph/kinds.h"
#include "scheduler/data/lifetime.h"
#include "scheduler/devices/device.h"
#include "scheduler/submission/room.h"
#include "scheduler/tasks/record.h"

/* A step that has fallen back cannot use the layouts of the device that it was planned for. */
static COLD rill_status run_unpacked(const struct step *step, const rill_device *device,
                                     void *const buffers[])
{
    if ((int)step->kernel.kind == NODE_PACK || step->kernel.panels)
        return rill_fail(RILL_ERR_MEMORY, "%s has no room for it", step->device->name);
    rill_kernel kernel = step->kernel;
    kernel.packed = 0;
    return device->backend.run(device->state, &kernel, buffers);
}

static rill_status run_step(const struct step *step, const rill_device *device, rill_call *call,
                            void *const data[])
{
    int kind = (int)step->kernel.kind;
    if (kind == NODE_NOTHING)
        return RILL_OK;
    if (kind == NODE_APPLY)
        return device == device->rt->cpu ? application_run(step, call, data)
                                         : application_launch(step, device, data);
    void *located[FEW_DATA], *const *buffers = step->locations ? located : data;
    for (size_t i = 0; step->locations && i < step->n_buffers; i++)
        located[i] = step_address(step, data, i);
    if (UNLIKELY(device != step->device) &&
        (step->kernel.packed || step->kernel.panels || kind == NODE_PACK))
        return run_unpacked(step, device, buffers);
    if (kind == NODE_PACK) /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): it has two */
        return replicas_fill(step, buffers[0], buffers[1]);
    return device->backend.run(device->state, &step->kernel, buffers);
}

static bool only_moves(const rill_kernel *kernel)
{
    int kind = (int)kernel->kind;
    return kind == RILL_KERNEL_GATHER || kind == RILL_KERNEL_SCATTER || kind == NODE_PACK ||
           kind_has(kind, UPDATES) || (kind == RILL_KERNEL_MAP && kernel->before->n_steps == 1);
}

struct kernel_notes step_notes(const struct step *step, char text[])
{
    return (struct kernel_notes){step_shapes(text, step), step->layer, step->flops, step->traffic,
                                 only_moves(&step->kernel)};
}

static uint64_t end_traced_step(struct worker *self, struct traced_step *traced, const char *name,
                                const struct step *step)
{
    char shapes[STEP_TEXT_SIZE];
    struct kernel_notes notes = step ? step_notes(step, shapes) : (struct kernel_notes){0};
    return trace_step_end(&self->trace, traced, "op", name, step ? step->annotation : NULL, &notes);
}

/* Each step lends the call its name, for the parts that it is split into. */
rill_status task_run_steps(const struct plan_task *task, rill_call *call, void *const data[])
{
    rill_runtime *rt = task->steps->device->rt;
    const rill_device *device = call && call->device ? call->device : rt->cpu;
    if (task->n_steps == 1)
        return run_step(task->steps, device, call, data);
    struct worker *self = is_recording(rt) ? worker_here(rt) : NULL;
    const char *own_name = call ? call->name : NULL;
    rill_status status = RILL_OK;
    uint64_t previous = 0;
    for (const struct step *step = task->steps; !status && step < task->steps + task->n_steps;
         step++) {
        struct traced_step traced;
        bool is_traced = self && (int)step->kernel.kind != NODE_NOTHING;
        if (is_traced)
            trace_step_begin(self, &traced, NULL);
        if (is_traced && traced.traced.id)
            traced_depend(&self->trace, &traced.traced, previous);
        if (call)
            call->name = step->kernel.name;
        if ((status = run_step(step, device, call, data)))
            rill_fail(status, "%s: %s", step->kernel.name, rill_last_error());
        if (is_traced)
            previous = end_traced_step(self, &traced, step->kernel.name, step);
    }
    if (call)
        call->name = own_name;
    return status;
}

rill_status bridge_evaluate(rill_runtime *rt, const rill_kernel *kernel, void *const buffers[])
{
    return rt->cpu->backend.run(rt->cpu->state, kernel, buffers);
}

/* ---- The shortcut. If a task is tiny, and its data are ready on the host, the caller runs its
 * steps with no call. A trace records that as it is. ---- */

static bool may_run_here(rill_runtime *rt, const struct plan_task *task, const struct run *run)
{
    if (task->work > TINY_WORK || task->n_uses > FEW_DATA || has_checks(rt) ||
        (int)task->steps->kernel.kind == NODE_APPLY)
        return false;
    size_t new_bytes = 0;
    for (const struct use *use = task->uses; use < task->uses + task->n_uses; use++) {
        rill_data *data = run->data[use->buffer];
        if (use->mode == RILL_WRITE)
            new_bytes += data->bytes;
        else if (data->frozen ? !data_is_final(data) : !data_is_settled(data, use->mode))
            return false;
    }
    return room_allows(rt, new_bytes);
}

/* A failure marks the results, as a task's would. */
static void run_here(rill_runtime *rt, const struct plan_task *task, const struct run *run)
{
    void *addresses[FEW_DATA];
    rill_status status = RILL_OK;
    for (size_t i = 0; !status && i < task->n_uses; i++) {
        uint32_t buffer = task->uses[i].buffer;
        rill_data *data = run->data[buffer];
        status = data->host ? RILL_OK : data_allocate(data);
        addresses[i] = run->starts && run->starts[buffer] ? (char *)data->host + run->starts[buffer]
                                                          : data->host;
    }
    status = status ? status : task_run_steps(task, NULL, addresses);
    struct failure *failure =
        status ? failure_new(status, "%s: %s", task->name, rill_last_error()) : NULL;
    for (const struct use *use = task->uses; use < task->uses + task->n_uses; use++) {
        rill_data *data = run->data[use->buffer];
        if (use->mode & RILL_WRITE && failure)
            data_set_mark(data, failure);
        else if (use->is_last_write)
            data_make_final(data);
        else if (use->mode & RILL_WRITE)
            STORE_RELAXED(&data->valid, ON_HOST);
    }
    if (UNLIKELY(failure)) {
        runtime_note_failure(rt, failure);
        failure_release(failure);
    }
}

static COLD bool run_here_traced(rill_runtime *rt, const struct plan_task *task,
                                 const struct run *run)
{
    struct visit visit;
    struct worker *self = worker_enter(rt, &visit, task->name);
    if (!self)
        return false;
    struct traced_step traced;
    trace_step_begin(self, &traced, NULL);
    for (size_t i = 0; traced.traced.id && i < task->n_uses; i++)
        history_enter_step(self, &traced,
                           (rill_access){run->data[task->uses[i].buffer], task->uses[i].mode});
    run_here(rt, task, run);
    end_traced_step(self, &traced, task->name, task->n_steps > 1 ? NULL : task->steps);
    worker_leave(self, &visit);
    return true;
}

bool bridge_take_shortcut(rill_device *device, const struct plan_task *task, const struct run *run)
{
    rill_runtime *rt = device->rt;
    if (device != rt->cpu || !may_run_here(rt, task, run))
        return false;
    if (UNLIKELY(is_recording(rt)))
        return run_here_traced(rt, task, run);
    run_here(rt, task, run);
    return true;
}
