/* One of a plan's tasks becomes one of the scheduler's, on the device that can run it.
 *
 * There is one shortcut. If its kernels are over before another core could start on them, and its
 * data are ready on the host, the caller runs them with no task. A trace records that as it is.
 */
#include "base/alloc.h"
#include "graph/apply.h"
#include "graph/bridge/bridge.h"
#include "scheduler/data/data.h"
#include "scheduler/devices/device.h"
#include "scheduler/devices/placing.h"
#include "scheduler/tasks/room.h"
#include "scheduler/tasks/submit.h"
#include "scheduler/trace/calls.h"
#include "scheduler/trace/spans.h"

/* Below this a kernel is over before another core could have started on it. */
enum { TINY_WORK = 1 << 19 };
/* And below this, before a device could have. */
enum { SMALL_WORK = 1 << 18 };

enum { FEW_DATA = 64 }; /* at least as many as one kernel has buffers */

/* One use of a task. A `start` for each datum follows, if there are any. */
struct job {
    struct plan *plan;
    const struct plan_task *task;
    bool has_starts;
    size_t starts[];
};

static const char *name_of(const struct plan *plan, const struct plan_task *task)
{
    return task->n_steps > 1 ? plan->name : task->steps->kernel.name;
}

/* ---- Running ---- */

/* A step that has fallen back cannot use the layouts of the device that it was planned for. */
static COLD rill_status run_unpacked(const struct step *step, const rill_device *device,
                                     void *const buffers[])
{
    if ((int)step->kernel.kind == NODE_PACK)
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
        return device_is_cpu(device) ? application_run(step, call, data)
                                     : application_launch(step, device, data);
    void *located[FEW_DATA], *const *buffers = step->locations ? located : data;
    for (size_t i = 0; step->locations && i < step->n_buffers; i++)
        located[i] = step_address(step, data, i);
    if (UNLIKELY(device != step->device) && (step->kernel.packed || kind == NODE_PACK))
        return run_unpacked(step, device, buffers);
    if (kind == NODE_PACK) /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): it has two */
        return device->backend.pack(device->state, step->arguments, buffers[0], buffers[1]);
    return device->backend.run(device->state, &step->kernel, buffers);
}

static uint64_t end_traced_step(struct worker *self, struct traced_step *traced, const char *name,
                                const struct step *step)
{
    char shapes[STEP_TEXT_SIZE];
    return trace_step_end(self, traced, "op", name, step ? step->annotation : NULL,
                          step ? step_shapes(shapes, step) : NULL);
}

/* Each step lends the call its name, for the parts that it is split into. */
static rill_status run_steps(const struct plan *plan, const struct plan_task *task, rill_call *call,
                             void *const data[])
{
    const rill_device *device = call && call->device ? call->device : plan->rt->cpu;
    if (task->n_steps == 1)
        return run_step(task->steps, device, call, data);
    struct worker *self = is_recording(plan->rt) ? worker_here(plan->rt) : NULL;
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
            traced_depend(self, &traced.traced, previous);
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

static rill_status run_job(rill_call *call, void *const buffers[], void *arg)
{
    const struct job *job = arg;
    for (size_t i = 0; job->has_starts && i < job->task->n_uses; i++)
        call->buffers[i] = job->starts[i] ? (char *)buffers[i] + job->starts[i] : buffers[i];
    return run_steps(job->plan, job->task, call, buffers);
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
    plan_release(job->plan);
}

rill_status bridge_evaluate(rill_runtime *rt, const rill_kernel *kernel, void *const buffers[])
{
    return rt->cpu->backend.run(rt->cpu->state, kernel, buffers);
}

/* ---- The shortcut ---- */

static bool may_run_here(const struct plan *plan, const struct plan_task *task,
                         const struct run *run)
{
    if (task->work > TINY_WORK || task->n_uses > FEW_DATA || plan->rt->settings.check ||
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
    return room_allows(plan->rt, new_bytes);
}

/* A failure marks the results, as a task's would. */
static void run_here(const struct plan *plan, const struct plan_task *task, const struct run *run)
{
    void *addresses[FEW_DATA];
    rill_status status = RILL_OK;
    for (size_t i = 0; !status && i < task->n_uses; i++) {
        uint32_t buffer = task->uses[i].buffer;
        rill_data *data = run->data[buffer];
        status = data->host ? RILL_OK : data_allocate(data, NO_DOMAIN);
        addresses[i] = run->starts && run->starts[buffer] ? (char *)data->host + run->starts[buffer]
                                                          : data->host;
    }
    status = status ? status : run_steps(plan, task, NULL, addresses);
    struct failure *failure =
        status ? failure_new(status, "%s: %s", name_of(plan, task), rill_last_error()) : NULL;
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
        runtime_note_failure(plan->rt, failure);
        failure_release(failure);
    }
}

static COLD rill_status run_here_traced(const struct plan *plan, const struct plan_task *task,
                                        const struct run *run)
{
    struct visit visit;
    struct worker *self = worker_enter(plan->rt, &visit, name_of(plan, task));
    if (!self)
        return last_error()->status;
    struct traced_step traced;
    trace_step_begin(self, &traced, NULL);
    for (size_t i = 0; traced.traced.id && i < task->n_uses; i++)
        history_enter_step(self, &traced,
                           (rill_access){run->data[task->uses[i].buffer], task->uses[i].mode});
    run_here(plan, task, run);
    end_traced_step(self, &traced, name_of(plan, task), task->n_steps > 1 ? NULL : task->steps);
    worker_leave(self, &visit);
    return RILL_OK;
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
    bool creates = step->kernel.kind == RILL_KERNEL_MAP && task->n_uses == 1;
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

/* An op's `done` must come after the work that it has queued, and not on the device's thread. The
 * scheduler sees to both for a call that has variants. */
static rill_status await_device(const struct step *step, struct submit_extras *extras)
{
    const rill_op *op = application_op(step);
    if (!op || !op->done || !extras->device)
        return RILL_OK;
    if (!extras->placing && !(extras->placing = placing_new(0, op->name, 0)))
        return RILL_ERR_MEMORY;
    extras->placing->variant = op->variant;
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
    char shapes[STEP_TEXT_SIZE];
    if (task->n_steps == 1 && is_recording(job->plan->rt))
        extras->shapes = step_shapes(shapes, step);
    return submit_placed(
        job->plan->rt,
        RILL_TASK(.name = name_of(job->plan, task), .cpu = run_job, .arg = job,
                  .arg_size = sizeof *job + job->has_starts * task->n_uses * sizeof *job->starts,
                  .access = access, .n_access = task->n_uses, .done = end_job,
                  .priority = op ? op->priority : 0,
                  .flags = CALL_OP | CALL_QUIET | CALL_QUEUED | (op ? op->flags : 0),
                  .annotation = task->n_steps == 1 ? step->annotation : NULL),
        extras);
}

rill_status bridge_launch(const struct plan *plan, const struct plan_task *task,
                          const struct run *run)
{
    struct submit_extras extras = {.has_room = run->never_waits};
    if (task->steps->device != plan->rt->cpu &&
        (place(task, run, &extras) || await_device(task->steps, &extras)))
        return last_error()->status;
    if (!extras.device && may_run_here(plan, task, run)) {
        if (UNLIKELY(is_recording(plan->rt)))
            return run_here_traced(plan, task, run);
        run_here(plan, task, run);
        return RILL_OK;
    }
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
