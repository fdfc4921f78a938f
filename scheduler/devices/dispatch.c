#include "scheduler/devices/dispatch.h"

#include "base/alloc.h"
#include "scheduler/data/tile.h"
#include "scheduler/devices/device.h"
#include "scheduler/devices/registry.h"
#include "scheduler/devices/residence.h"
#include "scheduler/devices/variants.h"
#include "scheduler/submission/submit.h"
#include "scheduler/tasks/record.h"

rill_status variants_check_backends(rill_runtime *rt, const rill_task_variant *list)
{
    for (const rill_task_variant *variant = list; variant; variant = variant->next)
        if (device_backend_exists(rt, variant->backend))
            return RILL_OK;
    return list ? rill_fail(RILL_ERR_INVALID,
                            "its variant's backend \"%.64s\" is unknown; use \"opencl\", or the "
                            "name of a plugin",
                            list->backend)
                : RILL_OK;
}

/* ---- Keys ---- */

/* Sizes within a factor of the square root of 2 count as one. */
static uint64_t key_of(uint64_t seed, const char *name, uint64_t size)
{
    int top = 63 - __builtin_clzll(size | 2);
    uint64_t key = seed * 131 + 2 * (uint64_t)top + (size >> (top - 1) & 1);
    for (; *name; name++)
        key = (key ^ (unsigned char)*name) * 0x100000001b3;
    return key;
}

struct placing *placing_new(uint64_t candidates, const char *name, uint64_t size)
{
    struct placing *placing = alloc_zeroed(1, sizeof *placing, "an op");
    if (placing)
        *placing = (struct placing){.candidates = candidates, .key = key_of(0, name, size)};
    return placing;
}

/* ---- The user's tasks ---- */

struct demand {
    size_t total, largest; /* bytes */
    bool has_halos, commutes, all_on_host;
};

/* A halo's neighbours need no room on a device. */
static struct demand demand_of(const rill_task *task, const rill_task *with_halos)
{
    struct demand demand = {.has_halos = with_halos, .all_on_host = true};
    for (size_t i = 0; i < task->n_access; i++) {
        const rill_access *access = &task->access[i];
        size_t bytes =
            !with_halos || i < with_halos->n_access ? data_device_bytes(access->data) : 0;
        demand.total = MIN(demand.total + bytes, PTRDIFF_MAX);
        demand.largest = MAX(demand.largest, bytes);
        demand.commutes |= access->mode == RILL_COMMUTE;
        demand.all_on_host &= LOAD_RELAXED(&access->data->valid) <= ON_HOST;
    }
    return demand;
}

/* The open devices that have a variant; those with room for it, if any have. With no others, those
 * that will refuse it, so that they say why. */
static uint64_t candidates_for(rill_runtime *rt, const rill_task *task,
                               const rill_task_variant *variants, struct demand demand)
{
    uint64_t able = task->cpu ? ON_HOST : 0, roomy = able, unable = 0;
    FOR_EACH_DEVICE (device, rt) {
        const rill_task_variant *variant = variant_for(variants, device);
        uint64_t bit = variant && !variant_shortfall(variant, device, demand.has_halos)
                           ? device_bit(device)
                           : 0;
        able |= bit;
        roomy |= device_has_room(device, demand.largest, demand.total) ? bit : 0;
        unable = variant && !bit ? device_bit(device) : unable;
    }
    return roomy ? roomy : able ? able : unable;
}

static rill_status choose_automatically(rill_runtime *rt, const rill_task *task,
                                        struct demand demand, struct placing *placing,
                                        rill_device **device)
{
    uint64_t candidates = candidates_for(rt, task, placing->variant, demand);
    if (candidates <= ON_HOST && variants_check_backends(rt, placing->variant))
        return last_error()->status;
    if (!candidates && placing->variant) { /* auto itself opens only GPUs */
        if (!rill_device_find(rt, placing->variant->backend))
            return last_error()->status;
        candidates = candidates_for(rt, task, placing->variant, demand);
    }
    bool is_tiny = task->cpu && demand.all_on_host && cost_of(&rt->costs, task->cpu) & COST_TINY;
    if (is_tiny || !(candidates & (candidates - 1)))
        *device = is_tiny || !candidates ? rt->cpu
                                         : atomic_load(&rt->devices[__builtin_ctzll(candidates)]);
    placing->candidates = candidates;
    placing->key = key_of((uintptr_t)task->cpu, task_name(task), demand.total);
    return RILL_OK;
}

static rill_status fail_lacking(const char *what, const rill_task *task, const rill_device *device)
{
    return rill_fail(RILL_ERR_INVALID, "it has no %s for %s%s", what, device->name,
                     task->device ? "" : "; name a device");
}

/* To the CPU, from a device for which it has no variant. */
static rill_status fall_back(const rill_task *task, const rill_task_variant *variants,
                             rill_device **device)
{
    rill_runtime *rt = (*device)->rt;
    if (variants_check_backends(rt, variants))
        return last_error()->status;
    if (task->device || !task->cpu)
        return fail_lacking("variant", task, *device);
    if (rt->settings.strict)
        return rill_fail(
            RILL_ERR_UNSUPPORTED,
            "it has no variant for %s, and RILL_STRICT forbids falling back to the CPU",
            (*device)->name);
    trace_moment(rt, "fall-back", task_name(task));
    *device = rt->cpu;
    return RILL_OK;
}

static rill_status choose(rill_runtime *rt, const rill_task *task, struct demand demand,
                          struct placing *placing, rill_device **device)
{
    *device = task->device ? task->device : rt->default_device;
    if ((*device)->rt != rt)
        return rill_fail(RILL_ERR_INVALID, "its device belongs to another runtime");
    rill_status status =
        device_is_auto(*device) ? choose_automatically(rt, task, demand, placing, device) : RILL_OK;
    if (status || device_is_auto(*device))
        return status;
    if (device_is_cpu(*device))
        return task->cpu ? RILL_OK : fail_lacking("function", task, *device);
    const rill_task_variant *variant = variant_for(placing->variant, *device);
    return variant ? variant_check(variant, *device, demand.has_halos)
                   : fall_back(task, placing->variant, device);
}

/* Stands in for the function of a task that never runs on the CPU. It is not call_nothing(), whose
 * known cost would have the task placed within its submit. */
static rill_status nothing(rill_call *call, void *const buffers[], void *arg)
{
    (void)call, (void)buffers, (void)arg;
    return RILL_OK;
}

/* A device runs its calls in order anyway, so commuting would gain nothing. */
static rill_access *ordered_accesses(const rill_task *task)
{
    rill_access *access = alloc_zeroed(task->n_access, sizeof *access, "a task");
    for (size_t i = 0; access && i < task->n_access; i++) {
        access[i] = task->access[i];
        if (access[i].mode == RILL_COMMUTE)
            access[i].mode = RILL_READ_WRITE;
    }
    return access;
}

rill_status placing_submit(struct worker *self, rill_group *group, const rill_task *task,
                           size_t n_own, const rill_task *with_halos)
{
    void *memory = NULL;
    const rill_task_variant *variants;
    rill_status status = variants_copy(task->variant, sizeof(struct placing), &memory, &variants);
    if (status)
        return status;
    struct placing *placing = memory;
    *placing = (struct placing){variants, n_own, task->arg_size};
    struct demand demand = demand_of(task, with_halos);
    struct submit_extras extras = {.is_users = true, .with_halos = with_halos};
    rill_device *device;
    if ((status = choose(self->rt, task, demand, placing, &device)) || device_is_cpu(device)) {
        free(placing);
        return status ? status : submit_to(self, group, task, &extras);
    }
    rill_task plain = *task;
    rill_access *ordered = NULL;
    plain.cpu = task->cpu ? task->cpu : nothing;
    status = residence_lend(group, task,
                            device_is_auto(device) ? placing->candidates : device_bit(device));
    if (!status && demand.commutes && !(plain.access = ordered = ordered_accesses(task)))
        status = RILL_ERR_MEMORY;
    extras.device = device;
    extras.placing = placing;
    if (status || (status = submit_to(self, group, &plain, &extras)))
        free(placing);
    free(ordered);
    return status;
}
