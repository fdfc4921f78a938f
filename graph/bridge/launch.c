/* One of a plan's tasks becomes one of the scheduler's, on the device that can run it. */
#include "base/alloc.h"
#include "graph/bridge/apply.h"
#include "graph/bridge/bridge.h"
#include "graph/bridge/steps.h"
#include "scheduler/devices/device.h"
#include "scheduler/devices/dispatch.h"
#include "scheduler/devices/variants.h"
#include "scheduler/submission/room.h"
#include "scheduler/submission/submit.h"
#include "scheduler/tasks/record.h"

/* Below this a kernel is over before a device could have started on it. */
enum { SMALL_WORK = 1 << 18 };

/* One use of a task. A `start` for each datum follows, if there are any. */
struct job {
    struct plan *plan;
    const struct plan_task *task;
    bool has_starts;
    size_t starts[];
};

static rill_status run_job(rill_call *call, void *const buffers[], void *arg)
{
    const struct job *job = arg;
    for (size_t i = 0; job->has_starts && i < job->task->n_uses; i++)
        call->buffers[i] = job->starts[i] ? (char *)buffers[i] + job->starts[i] : buffers[i];
    return task_run_steps(job->task, call, buffers);
}

static void end_job(void *arg, rill_status status)
{
    const struct job *job = arg;
    const struct step *step = job->task->steps;
    if (status && (int)step->kernel.kind == NODE_APPLY) {
        struct failure *failure = failure_from_last_error();
        application_fail((struct application *)step->detail, failure);
        failure_release(failure);
    }
    if ((int)step->kernel.kind == NODE_APPLY) /* see end_application() */
        tsan_release(step->detail);
    plan_release(job->plan);
}

/* ---- Where it runs ---- */

struct demand {
    size_t largest, total; /* bytes */
    bool on_host;
};

static struct demand demand_of(const struct plan_task *task, const struct run *run)
{
    struct demand demand = {.on_host = true};
    for (size_t i = task->steps->kernel.in_place; i < task->n_uses; i++) {
        const rill_data *data = run->data[task->uses[i].buffer];
        demand.largest = MAX(demand.largest, data->bytes);
        demand.total = MIN(demand.total + data->bytes, PTRDIFF_MAX);
        uint64_t valid = LOAD_RELAXED(&data->valid);
        demand.on_host &= !valid || valid & ON_HOST;
    }
    return demand;
}

static bool is_taken(const struct step *step, const rill_device *device)
{
    if (application_op(step))
        return variant_for(application_variants(step), device);
    return (int)step->kernel.kind < NODE_APPLY ? bridge_accepts(device, &step->kernel)
                                               : (int)step->kernel.kind >= NODE_PACK;
}

static rill_status place_automatically(const struct plan_task *task, struct demand demand,
                                       struct submit_extras *extras)
{
    const struct step *step = task->steps;
    uint64_t candidates = ON_HOST;
    FOR_EACH_DEVICE (device, step->device->rt)
        if ((task->work > SMALL_WORK || !demand.on_host) &&
            device_has_room(device, demand.largest, demand.total) && is_taken(step, device))
            candidates |= device_bit(device);
    if (candidates == ON_HOST)
        return RILL_OK;
    extras->device = step->device;
    extras->placing = placing_new(candidates, step->kernel.name, (uint64_t)task->work);
    return extras->placing ? RILL_OK : RILL_ERR_MEMORY;
}

/* Making a tensor that is larger than the device's memory is an error, as rill_to() would be.
 * Anything else that it cannot do falls back to the host. */
static rill_status place(const struct plan_task *task, const struct run *run,
                         struct submit_extras *extras)
{
    const struct step *step = task->steps;
    rill_device *device = step->device;
    const char *name = step->kernel.name;
    struct demand demand = demand_of(task, run);
    if (device_is_auto(device))
        return place_automatically(task, demand, extras);
    bool has_room = device_has_room(device, demand.largest, demand.total);
    if (has_room && is_taken(step, device))
        extras->device = device;
    if (extras->device || (int)step->kernel.kind == NODE_NOTHING)
        return RILL_OK;
    bool creates = step->kernel.kind == RILL_KERNEL_MAP && step->n_buffers == 1;
    bool is_strict = device->rt->settings.strict;
    if (!has_room && ((creates && demand.largest > device->info.memory) || is_strict)) {
        rill_status status = device_refuse(device, demand.largest, demand.total);
        return rill_fail(status, "%s: %s", name, rill_last_error());
    }
    if (has_room && application_op(step) &&
        variants_check_backends(device->rt, application_op(step)->variant))
        return rill_fail(last_error()->status, "%s: %s", name, rill_last_error());
    if (is_strict)
        return rill_fail(
            RILL_ERR_UNSUPPORTED,
            "%s: %s cannot run this on %s, and RILL_STRICT forbids falling back to the CPU", name,
            device->name, dtypes[step->kernel.dtype].name);
    trace_moment(device->rt, "fall-back", name);
    return RILL_OK;
}

/* ---- Submitting ---- */

/* An op's `done` must come after the work that it has queued, which the scheduler sees to for a
 * call that has variants. And it must not run on the device's thread, whichever task ends the plan.
 */
static rill_status await_device(const struct plan *plan, const struct step *step,
                                struct submit_extras *extras)
{
    if (!plan->calls_back || !extras->device)
        return RILL_OK;
    if (!extras->placing && !(extras->placing = placing_new(0, step->kernel.name, 0)))
        return RILL_ERR_MEMORY;
    const rill_op *op = application_op(step);
    extras->placing->variant = op && op->done ? op->variant : NULL;
    extras->placing->calls_back = true;
    return RILL_OK;
}

/* `job` and `access` have room for each of the task's data. */
static rill_status submit_job(struct job *job, rill_access access[], const struct run *run,
                              struct submit_extras *extras)
{
    const struct plan_task *task = job->task;
    const struct step *step = task->steps;
    for (size_t i = 0; i < task->n_uses; i++) {
        access[i] = (rill_access){run->data[task->uses[i].buffer], task->uses[i].mode};
        if (job->has_starts)
            job->starts[i] = run->starts[task->uses[i].buffer];
    }
    const rill_op *op = application_op(step);
    uint32_t when = op                       ? CALL_QUEUED | op->flags
                    : task->work > TINY_WORK ? CALL_QUEUED
                                             : CALL_EAGER;
    char shapes[STEP_TEXT_SIZE];
    struct kernel_notes notes;
    if (task->n_steps == 1 && is_recording(job->plan->rt)) {
        notes = step_notes(step, shapes);
        extras->notes = &notes;
    }
    return submit_placed(
        job->plan->rt,
        RILL_TASK(.name = task->name, .cpu = run_job, .arg = job,
                  .arg_size = sizeof *job + job->has_starts * task->n_uses * sizeof *job->starts,
                  .access = access, .n_access = task->n_uses, .done = end_job,
                  .priority = op ? op->priority : 0, .flags = CALL_OP | CALL_QUIET | when,
                  .annotation = task->n_steps == 1 ? step->annotation : NULL),
        extras);
}

rill_status bridge_launch(const struct plan *plan, const struct plan_task *task,
                          const struct run *run)
{
    struct submit_extras extras = {.has_room = run->never_waits};
    if (task->steps->device != plan->rt->cpu &&
        (place(task, run, &extras) || await_device(plan, task->steps, &extras)))
        return last_error()->status;
    if (!extras.device && bridge_take_shortcut(plan->rt->cpu, task, run))
        return RILL_OK;
    char few[sizeof(struct job) + FEW_DATA * (sizeof(size_t) + sizeof(rill_access))]
        __attribute__((aligned));
    struct region lists = {few, sizeof few};
    struct job *job = region_take(&lists, sizeof *job + task->n_uses * sizeof *job->starts);
    rill_access *access = region_take(&lists, task->n_uses * sizeof *access);
    rill_status status = RILL_ERR_MEMORY;
    if (job && access) {
        *job = (struct job){plan_retain(plan), task, run->starts != NULL};
        status = submit_job(job, access, run, &extras);
    } else {
        free(extras.placing);
    }
    region_free(&lists);
    return status;
}

void bridge_make_room(rill_runtime *rt)
{
    struct visit visit;
    struct worker *self = worker_enter(rt, &visit, "an op");
    if (self) {
        room_make(self, submit_own_group(self), RILL_TASK(.flags = CALL_POSTPONED), NULL, 0);
        worker_leave(self, &visit);
    }
}
