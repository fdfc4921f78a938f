#include "scheduler/device.h"

#include "base/alloc.h"
#include "scheduler/data.h"
#include "scheduler/finish.h"
#include "scheduler/ready.h"
#include "scheduler/run.h"

/* Bounds the driver's queue; waiting this seldom costs nothing measurable. */
enum { MOST_QUEUED = 256 };

/* A datum's buffer on one device. */
struct copy {
    rill_device *device;
    void *buffer;
    size_t bytes;
    struct copy *next_of_data; /* then, next to be discarded */
    struct copy *previous, *next;
};

/* ---- Buffers ---- */

static rill_status allocate(void *context, size_t bytes, int domain, void **buffer)
{
    (void)domain;
    const rill_device *device = context;
    return device->backend.allocate(device->state, bytes, buffer);
}

static void release(void *context, void *buffer, size_t bytes)
{
    (void)bytes;
    const rill_device *device = context;
    device->backend.release(device->state, buffer);
}

void device_init_pool(rill_device *device)
{
    size_t budget = device->rt->settings.device_memory;
    if (budget && budget < device->info.memory)
        device->info.memory = budget;
    pool_init(&device->pool, (struct pool_source){allocate, release, device}, device->info.memory);
}

rill_status device_borrow(rill_device *device, size_t bytes, void **buffer)
{
    if (device_is_cpu(device))
        return memory_take(device->rt, bytes, NO_DOMAIN, buffer);
    size_t available = device->info.memory - device->in_use;
    if (bytes > available)
        return rill_fail(RILL_ERR_MEMORY, "%s needs %zu bytes, and has %zu of %zu available",
                         device->name, bytes, available, device->info.memory);
    rill_status status = pool_take(&device->pool, MAX(bytes, 1), NO_DOMAIN, buffer);
    if (!status)
        device->in_use += bytes;
    return status;
}

void device_give_back(rill_device *device, void *buffer, size_t bytes)
{
    if (device_is_cpu(device)) {
        memory_give(device->rt, buffer, bytes, NO_DOMAIN);
    } else {
        device->in_use -= bytes;
        pool_give(&device->pool, buffer, MAX(bytes, 1), NO_DOMAIN);
    }
}

/* ---- Copies ---- */

static struct copy *copy_on(const rill_device *device, const rill_data *data)
{
    struct copy *copy = atomic_load(&data->copies);
    while (copy && copy->device != device)
        copy = copy->next_of_data;
    return copy;
}

static rill_status add_copy(rill_device *device, rill_data *data, struct copy **added)
{
    struct copy *copy = alloc_zeroed(1, sizeof *copy, "a copy of a datum");
    rill_status status = copy ? device_borrow(device, data->bytes, &copy->buffer) : RILL_ERR_MEMORY;
    if (status) {
        free(copy);
        return status;
    }
    copy->device = device;
    copy->bytes = data->bytes;
    LIST_PUSH(device->copies, copy);
    copy->next_of_data = atomic_load(&data->copies); /* other devices may be reading it too */
    while (!atomic_compare_exchange_weak(&data->copies, &copy->next_of_data, copy)) {
    }
    *added = copy;
    return RILL_OK;
}

void copies_discard(rill_data *data)
{
    for (struct copy *copy = atomic_load(&data->copies), *next; copy; copy = next) {
        rill_device *device = copy->device;
        next = copy->next_of_data;
        pthread_mutex_lock(&device->lock);
        if (device->closed) {
            free(copy);
        } else {
            copy->next_of_data = device->discarded;
            device->discarded = copy;
        }
        pthread_mutex_unlock(&device->lock);
    }
}

/* With the device's lock held. */
static void reclaim_discarded(rill_device *device)
{
    for (struct copy *copy; (copy = device->discarded); free(copy)) {
        device->discarded = copy->next_of_data;
        LIST_UNLINK(device->copies, copy);
        device_give_back(device, copy->buffer, copy->bytes);
    }
}

/* ---- Calls ---- */

/* Any queued kernel may be the one that failed, so nothing on the device can be trusted again. */
rill_status device_finish(rill_device *device)
{
    device->queued = 0;
    rill_status status = device->lost ? RILL_OK : device->backend.finish(device->state);
    if (status)
        device->lost = failure_new(status, "%s is lost: %s", device->name, rill_last_error());
    return device->lost ? rill_fail(device->lost->status, "%s", device->lost->message) : RILL_OK;
}

/* If the host has no valid copy, just one device has, so no two threads download one datum. */
static rill_status download_inputs(rill_device *device, const struct worker *self,
                                   const rill_call *call)
{
    rill_status status = RILL_OK;
    for (size_t i = 0; !status && i < call->n_access; i++) {
        rill_data *data = call->access[i].data;
        if (!(call->access[i].mode & RILL_READ) || atomic_load(&data->valid) != ON_HOST
                                                                                    << device->slot)
            continue;
        status = device_finish(device);
        if (!status && !(status = data_allocate(data, self->domain)) && data->bytes)
            status = device->backend.download(device->state, copy_on(device, data)->buffer,
                                              data->host, data->bytes);
        if (!status)
            atomic_fetch_or(&data->valid, ON_HOST);
    }
    return status;
}

static rill_status bring_here(rill_device *device, const struct access *access)
{
    rill_data *data = access->data;
    uint64_t here = ON_HOST << device->slot;
    struct copy *copy = copy_on(device, data);
    rill_status status = copy ? RILL_OK : add_copy(device, data, &copy);
    if (!status && access->mode & RILL_READ && !(atomic_load(&data->valid) & here)) {
        if (data->bytes)
            status = device->backend.upload(device->state, copy->buffer, data->host, data->bytes);
        if (!status)
            atomic_fetch_or(&data->valid, here);
    }
    if (!status && access->mode & RILL_WRITE) {
        atomic_store(&data->valid, here);
        data_set_mark(data, NULL);
    }
    return status;
}

static void run_here(rill_device *device, struct worker *self, rill_call *call)
{
    rill_status status =
        device->lost || ++device->queued > MOST_QUEUED ? device_finish(device) : RILL_OK;
    for (size_t i = 0; !status && i < call->n_access; i++)
        status = bring_here(device, &call->access[i]);
    if (status) {
        call_fail(call, status);
        return;
    }
    for (size_t i = 0; i < call->n_buffers; i++)
        call->buffers[i] = copy_on(device, call->buffers[i])->buffer;
    run_function(self, call);
}

void device_serve(rill_device *device, struct worker *self, rill_call *call)
{
    pthread_mutex_lock(&device->lock);
    reclaim_discarded(device);
    pthread_mutex_unlock(&device->lock);

    if (call->device != device) { /* it has only come to fetch its data */
        rill_status status = download_inputs(device, self, call);
        if (status)
            call_fail(call, status);
        ready_add(self, call);
        return;
    }
    rill_device *source = run_check_inputs(call, ON_HOST | ON_HOST << device->slot);
    if (source) {
        lane_send(&source->lane, call);
        return;
    }
    if (!call->failure)
        run_here(device, self, call);
    finish_call(self, call);
}

/* Data that outlive the runtime keep their `struct copy`, but not the buffer. */
void device_wind_down(rill_device *device)
{
    bool was_lost = device->lost;
    if (device_finish(device) && !was_lost)
        runtime_note_failure(device->rt, device->lost);
    pthread_mutex_lock(&device->lock);
    reclaim_discarded(device);
    for (const struct copy *copy = device->copies; copy; copy = copy->next)
        device_give_back(device, copy->buffer, copy->bytes);
    device->closed = true;
    pthread_mutex_unlock(&device->lock);
    pool_close(&device->pool);
}
