#include "scheduler/api/runtime.h"
#include "base/alloc.h"
#include "graph/bridge/bridge.h"
#include "kernels/cpu/entry.h"
#include "scheduler/data/data.h"
#include "scheduler/devices/device.h"
#include "scheduler/devices/variants.h"
#include "scheduler/submission/hold.h"
#include "scheduler/submission/submit.h"

#include <sys/sysinfo.h>

rill_runtime *bridge_runtime_new(const rill_options *options, size_t above,
                                 void (*end_above)(void *))
{
    return runtime_new(options, cpu_backend_entry, above, end_above);
}

void *bridge_above(rill_runtime *rt)
{
    return rt->above;
}

rill_runtime *bridge_retain(rill_runtime *rt, void *handle)
{
    return runtime_retain(rt, handle);
}

void bridge_release(rill_runtime *rt, void *handle)
{
    runtime_release(rt, handle);
}

void bridge_explain(const rill_runtime *rt, const char *function)
{
    runtime_explain(rt, function);
}

bool bridge_is_open(const rill_runtime *rt)
{
    return runtime_is_open(rt);
}

bool bridge_is_inherited(const rill_runtime *rt)
{
    return runtime_is_inherited(rt);
}

bool bridge_is_recording(const rill_runtime *rt)
{
    return is_recording(rt);
}

bool bridge_is_sanitized(const rill_runtime *rt)
{
    return rt->memory.is_exact;
}

bool bridge_logs_memory(const rill_runtime *rt)
{
    return rt->memory.logs;
}

rill_device *bridge_host(const rill_runtime *rt)
{
    return rt->cpu;
}

bool bridge_leaves_tiny_work_to_host(const rill_device *device)
{
    return device == device->rt->cpu || device_is_auto(device);
}

rill_device *bridge_default_device(const rill_runtime *rt)
{
    return rt->default_device;
}

rill_runtime *bridge_runtime_of_device(const rill_device *device)
{
    return device->rt;
}

bool bridge_forbids_moves(const rill_device *device)
{
    return device->rt->settings.strict && !device_is_auto(device);
}

/* A kernel for `auto` has the forms that the host takes, which another backend may not know of. */
static bool knows_forms(const rill_device *device, const rill_kernel *kernel)
{
    int kind = (int)kernel->kind;
    return (!kernel->after || kind <= RILL_KERNEL_ASSIGN || kernel->source ||
            bridge_takes_after(device, kind)) &&
           (!kernel->windows || !kernel->windows->channels_last ||
            bridge_stores_channels_last(device, kind));
}

bool bridge_accepts(const rill_device *device, const rill_kernel *kernel)
{
    if (!device_is_auto(device))
        return device->backend.accepts && device->backend.run && bridge_may_compute(device, kernel);
    bool all_do = bridge_accepts(device->rt->cpu, kernel);
    FOR_EACH_DEVICE (other, device->rt)
        all_do = all_do && bridge_may_compute(other, kernel);
    return all_do;
}

bool bridge_surely_accepts(const rill_device *device, int kind)
{
    return device->info.sure_kinds >> kind & 1;
}

bool bridge_may_compute(const rill_device *device, const rill_kernel *kernel)
{
    return !device->backend.accepts ||
           (knows_forms(device, kernel) && device->backend.accepts(device->state, kernel));
}

bool bridge_works_in_place(const rill_device *device)
{
    return device->info.works_in_place;
}

bool bridge_takes_after(const rill_device *device, int kind)
{
    return device->info.after_kinds >> kind & 1;
}

int64_t bridge_panel(const rill_device *device)
{
    return (int64_t)device->info.panel;
}

bool bridge_stores_channels_last(const rill_device *device, int kind)
{
    return device->info.channels_last_kinds >> kind & 1;
}

bool bridge_prepare(const rill_device *device, const rill_kernel *kernel, uint64_t constants,
                    rill_packing *packing)
{
    const rill_backend *backend = &device->backend;
    return backend->prepare && backend->pack && bridge_accepts(device, kernel) &&
           backend->prepare(device->state, kernel, constants, packing);
}

bool bridge_has_room(const rill_device *device, size_t largest, size_t total)
{
    return device_has_room(device, largest, total);
}

bool bridge_could_hold(const rill_device *device, size_t bytes)
{
    struct sysinfo host;
    return (device != bridge_host(bridge_runtime_of_device(device)) &&
            device_has_room(device, bytes, bytes)) ||
           sysinfo(&host) || bytes / host.mem_unit <= host.totalram + host.totalswap;
}

void bridge_drop_spares(rill_runtime *rt)
{
    pool_drop_spares(&rt->memory.pool);
}

/* Half is left for what cannot be done without. */
bool bridge_can_spare(const rill_runtime *rt, size_t bytes)
{
    size_t half = rt->settings.memory / 2;
    return !half || (bytes <= half && LOAD_RELAXED(&rt->memory.charged) <= half - bytes);
}

rill_status bridge_copy_variants(const rill_task_variant *list, void **memory,
                                 const rill_task_variant **copy)
{
    return variants_copy(list, 0, memory, copy);
}

rill_status bridge_queue_variant(const rill_device *device, rill_device_task task,
                                 void *const buffers[])
{
    return variant_queue(device, task, buffers);
}

void *bridge_call_scope(rill_call *call, void *(*make)(rill_runtime *), void (*drop)(void *))
{
    if (!call)
        return make(NULL);
    if (!(call->parts & HAS_SCOPE) && (call->scope.scope = make(LOAD_RELAXED(&call->group)->rt))) {
        call->scope.free = drop;
        call->parts |= HAS_SCOPE;
    }
    return call->scope.scope;
}

/* ---- Turns ---- */

/* Its task and its waiter each have a reference. */
struct turn {
    atomic_size_t refs;
    void (*function)(void *);
    void *context;
    atomic_bool is_claimed;
    atomic_bool has_returned; /* its store releases what the function wrote */
};

static rill_status use_turn(rill_call *call, void *const buffers[], void *arg)
{
    (void)call, (void)buffers;
    struct turn *turn = arg;
    if (!atomic_exchange(&turn->is_claimed, true)) {
        turn->function(turn->context);
        tsan_release(turn);
        atomic_store(&turn->has_returned, true);
    }
    return RILL_OK;
}

static void release_turn(void *arg, rill_status status)
{
    (void)status;
    struct turn *turn = arg;
    if (drop_reference(&turn->refs))
        free(turn);
}

rill_status bridge_take_turn(rill_data *datum, const char *name, void (*function)(void *),
                             void *context)
{
    struct turn *turn = alloc_zeroed(1, sizeof *turn, "a task");
    if (!turn)
        return RILL_ERR_MEMORY;
    *turn = (struct turn){2, function, context};
    rill_status status =
        submit_internal(datum->rt,
                        RILL_TASK(.name = name, .cpu = use_turn, .arg = turn, .done = release_turn,
                                  .access = &(rill_access){datum, RILL_WRITE}, .n_access = 1,
                                  .flags = CALL_EAGER | CALL_QUIET | CALL_OP),
                        NULL);
    if (!status && !atomic_load(&turn->has_returned))
        status = hold_look(datum, RILL_READ, &(uint64_t){0}, name);
    /* A wait may fail while the function is running, and that has the caller's stack. */
    bool has_run = atomic_exchange(&turn->is_claimed, true);
    while (has_run && !atomic_load(&turn->has_returned))
        sched_yield();
    tsan_acquire(turn);
    release_turn(turn, RILL_OK);
    return has_run ? RILL_OK : status ? status : fail_memory(sizeof *turn, "a task");
}
