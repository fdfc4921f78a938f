#include "graph/bridge/bridge.h"
#include "scheduler/data/allocator.h"
#include "scheduler/data/lifetime.h"
#include "scheduler/data/taint.h"
#include "scheduler/devices/device.h"
#include "scheduler/devices/residence.h"
#include "scheduler/devices/spans.h"
#include "scheduler/submission/copy.h"
#include "scheduler/submission/hold.h"
#include "scheduler/submission/submit.h"

_Static_assert((int)BRIDGE_ORIGIN_SIZE == ORIGIN_SIZE &&
                   (int)BRIDGE_ALLOCATION_TEXT_SIZE == ALLOCATION_TEXT_SIZE,
               "callers know the room for these texts");

rill_data *bridge_datum_new(rill_runtime *rt, size_t bytes, const char *name, void (*drop)(void *),
                            void *context)
{
    rill_data *data = data_new_shared(rt, bytes, name);
    if (data) {
        data->owner.drop = drop;
        data->owner.drop_context = context;
    }
    return data;
}

rill_data *bridge_datum_adopt(rill_runtime *rt, const void *start, size_t bytes,
                              void (*drop)(void *), void *context)
{
    rill_data *data = rill_data_adopt(rt, (void *)start, bytes, drop, context);
    if (data)
        data->shared = true;
    return data;
}

rill_data *bridge_datum_with_room(rill_runtime *rt, size_t bytes, size_t room, void **in_room)
{
    return data_new_with_room(rt, bytes, room, in_room);
}

bool bridge_datum_renew(rill_data *data)
{
    return data_renew(data);
}

rill_runtime *bridge_runtime_of_datum(const rill_data *data)
{
    return data->rt;
}

void bridge_set_origin(rill_data *data, char *origin)
{
    data->owner.origin = origin;
}

void bridge_mark_lasting(rill_data *data)
{
    STORE_RELAXED(&data->devices.is_lasting, true);
}

void bridge_freeze(rill_data *data)
{
    data_freeze(data);
}

/* The load acquires what those who dropped the other handles did with its bytes. */
bool bridge_thaw(rill_data *data)
{
    if (atomic_load(&data->handles) > 1 || data->kind != DATA_OWNED || data->owner.drop ||
        !data_claim(data, FATE_UPDATED))
        return false;
    data->frozen = false;
    STORE_RELAXED(&data->is_final, false);
    return true;
}

/* A tile's buffers are not a tensor's, and a block's bytes may not have come yet. */
bool bridge_is_frozen(const rill_data *data)
{
    return data->frozen && data->kind != DATA_BLOCK;
}

bool bridge_is_aligned(const rill_data *data, size_t alignment)
{
    return data->kind == DATA_OWNED || (uintptr_t)data->host % alignment == 0;
}

size_t bridge_bytes(const rill_data *data)
{
    return data->bytes;
}

size_t bridge_handles(const rill_data *data)
{
    return atomic_load(&data->handles);
}

struct failure *bridge_failure(const rill_data *data)
{
    return data_mark(data);
}

bool bridge_is_written(const rill_data *data)
{
    return atomic_load(&data->valid);
}

void *bridge_drop_context(const rill_data *data, void (*drop)(void *))
{
    return data->owner.drop == drop ? data->owner.drop_context : NULL;
}

bool bridge_must_travel(const rill_data *data, const rill_device *device)
{
    return !device_is_auto(device) && !(data && atomic_load(&data->valid) & device_bit(device));
}

rill_status bridge_send(rill_data *data, rill_device *device)
{
    bool has_no_others = !atomic_load(&data->rt->devices[1]);
    return has_no_others ? RILL_OK : residence_send(data, device);
}

rill_status bridge_copy(rill_data *to, rill_data *from, const char *function)
{
    return data_copy(to, from, function);
}

rill_status bridge_await(rill_data *data, rill_device *device, const char *function)
{
    return residence_await(data, device, function);
}

rill_status bridge_read(rill_data *data, void (*use)(const void *bytes, void *context),
                        void *context, const char *function)
{
    return hold_read(data, use, context, function);
}

int64_t bridge_copy_begin(const rill_device *device)
{
    return device != device->rt->cpu && !device_is_auto(device) ? trace_start(device->rt) : 0;
}

void bridge_copy_end(rill_device *device, int64_t start, const char *name, const void *input,
                     size_t bytes)
{
    if (UNLIKELY(start))
        trace_host_copy(device, &(rill_span){NULL, "host copy", name, start, clock_now(), bytes},
                        input);
}

rill_status bridge_transform(rill_data *to, rill_data *from, const char *name,
                             rill_task_fn *function, const void *arg, size_t arg_size)
{
    rill_access access[] = {{to, RILL_WRITE}, {from, RILL_READ}};
    return submit_internal(to->rt,
                           RILL_TASK(.name = name, .cpu = function, .arg = (void *)arg,
                                     .arg_size = arg_size, .access = access, .n_access = 2,
                                     .flags = CALL_EAGER | CALL_QUIET),
                           NULL);
}

uint64_t bridge_taint(const rill_data *data)
{
    return data_taint(data);
}

void bridge_set_taint(rill_data *data, uint64_t taint)
{
    STORE_RELAXED(&data->line.taint, taint);
}

void bridge_lapse_taints(rill_runtime *rt, uint64_t least)
{
    STORE_RELAXED(&rt->least_taint, least);
}

void bridge_inspect(const rill_data *data, const rill_device *device, bool is_shared,
                    rill_storage *storage, char *text)
{
    struct allocation allocation = {
        .allocator = device->name, .requested = data->bytes, .single = bridge_handles(data) == 1};
    if (atomic_load(&data->valid) & ON_HOST) /* until then, a download may be allocating */
        allocation = allocation_of(data);
    allocation.single &= !is_shared;
    storage->address = allocation.address;
    storage->requested_bytes = allocation.requested;
    storage->allocated_bytes = allocation.allocated;
    storage->allocator = allocation.allocator;
    storage->allocation_id = allocation.id;
    storage->single_reference = allocation.single;
    storage->device_owned = allocation.address && data->devices.is_mapped;
    if (text)
        allocation_format(text, &allocation);
}
