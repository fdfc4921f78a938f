#include "scheduler/devices/copies.h"

#include "base/alloc.h"
#include "scheduler/data/lifetime.h"
#include "scheduler/devices/spans.h"
#include "scheduler/devices/staging.h"
#include "scheduler/devices/sync.h"
#include "scheduler/tasks/check.h"
#include "scheduler/tasks/modes.h"

/* ---- Buffers ---- */

static rill_status allocate(void *context, size_t bytes, size_t shelf, void **buffer)
{
    (void)shelf;
    const rill_device *device = context;
    return device->backend.allocate(device->state, bytes, buffer);
}

static void release(void *context, void *buffer, size_t bytes)
{
    (void)bytes;
    const rill_device *device = context;
    device->backend.release(device->state, buffer);
}

void copies_init(rill_device *device)
{
    const rill_options *settings = &device->rt->settings;
    rill_device_info *info = &device->info;
    if (!info->memory)
        info->memory = SIZE_MAX;
    if (settings->device_memory && settings->device_memory < info->memory && !device_is_cpu(device))
        info->memory = settings->device_memory;
    if (!info->largest_buffer || info->largest_buffer > info->memory)
        info->largest_buffer = info->memory;
    info->shares_memory &= !settings->device_memory && !settings->separate_buffers;
    pool_init(&device->pool, (struct pool_source){allocate, release, device}, info->memory,
              &device->shelf, 1);
    if (!device_is_cpu(device))
        pool_keep_more(&device->pool, info->memory / DEVICE_SPARE_SHARE, DEVICE_PATIENCE);
    device->pool.exact_from = settings->device_memory ? 0 : info->largest_buffer / 2;
}

void device_give_back(rill_device *device, void *buffer, size_t bytes)
{
    if (device_is_cpu(device)) {
        scratch_give(device->rt, buffer, bytes);
    } else {
        device->in_use -= bytes;
        trace_device_memory(device);
        pool_give(&device->pool, 0, buffer, MAX(bytes, 1));
    }
}

static void unlist(rill_device *device, struct copy *copy)
{
    *(copy->newer ? &copy->newer->older : &device->newest) = copy->older;
    *(copy->older ? &copy->older->newer : &device->oldest) = copy->newer;
}

static void list_as_newest(rill_device *device, struct copy *copy)
{
    copy->newer = NULL;
    copy->older = device->newest;
    *(device->newest ? &device->newest->newer : &device->oldest) = copy;
    device->newest = copy;
    copy->turn = device->turn;
}

void copies_touch(rill_device *device, struct copy *copy)
{
    unlist(device, copy);
    list_as_newest(device, copy);
}

/* If it is the host's bytes, no queued work may be using them. */
static void drop_buffer(rill_device *device, struct copy *copy)
{
    if (!copy->buffer)
        return;
    unlist(device, copy);
    if (copy->mapped)
        device->backend.unmap(device->state, copy->buffer, copy->mapped);
    if (copy->is_host) {
        device->backend.release(device->state, copy->buffer);
        atomic_store(&copy->data->devices.sharer, NULL);
    } else {
        device_give_back(device, copy->buffer, copy->bytes);
    }
    copy->buffer = NULL;
    copy->is_host = false;
    copy->doubts = 0;
    copy->filled = 0;
    partial_free(device->rt, copy->partial);
    copy->partial = NULL;
}

/* ---- Transfers ---- */

static void note_speed(rill_device *device, size_t bytes, int64_t start)
{
    if (bytes < MIB)
        return;
    double speed = (double)bytes / (double)(clock_now() - start + 1);
    STORE_RELAXED(&device->copy_speed, (LOAD_RELAXED(&device->copy_speed) + speed) / 2);
}

/* If a tensor's datum will not be written again, the host may read it where it lies. */
static bool map(rill_device *device, struct copy *copy)
{
    rill_data *data = copy->data;
    if (!device->info.shares_memory || !device->backend.map || !data->shared || data->host ||
        data->bytes < SHARED_LEAST || device->rt->settings.allocator ||
        device->in_use > device->info.memory / 2) /* what is mapped cannot be evicted */
        return false;
    if (!data_claim(data, FATE_MAPPED))
        return false;
    data->host = copy->mapped = device->backend.map(device->state, copy->buffer, data->bytes);
    return data->devices.is_mapped = copy->mapped != NULL;
}

static rill_status download(rill_device *device, const struct copy *copy, enum last_move why)
{
    rill_data *data = copy->data;
    rill_status status = data_allocate(data);
    if (status)
        return status;
    int64_t start = clock_now();
    if ((status = staging_download(device, copy, why)))
        return status;
    if (!copy->is_host && !device->queued)
        note_speed(device, data->bytes, start);
    return RILL_OK;
}

/* For a sole copy with no doubts. Only this thread can be downloading it. */
static rill_status write_back(rill_device *device, struct copy *copy, bool may_map,
                              enum last_move why)
{
    rill_data *data = copy->data;
    if (device->lost)
        return failure_report(device->lost);
    rill_status status = may_map && map(device, copy) ? RILL_OK : download(device, copy, why);
    if (status)
        return status;
    check_forget(data);
    atomic_fetch_or(&data->valid, ON_HOST); /* pairs with the loads in execution/run.c */
    return RILL_OK;
}

/* ---- Evicting ---- */

/* Give the host whatever only this copy has. */
static rill_status save(rill_device *device, struct copy *copy, enum last_move why)
{
    if (copy->partial_of)
        return staging_fold_partial(device, copy);
    return copy_is_sole(device, copy->data) ? write_back(device, copy, false, why) : RILL_OK;
}

static rill_status evict(rill_device *device, struct copy *copy, enum last_move why)
{
    bool goes_back = copy_is_sole(device, copy->data);
    rill_status status = save(device, copy, why);
    if (status)
        return status;
    STORE_RELAXED(&copy->data->trace.last_move,
                  (uint8_t)(goes_back || why == MOVED_BY_EVICTION ? why : MOVED_NOT));
    atomic_fetch_and(&copy->data->valid, ~device_bit(device));
    drop_buffer(device, copy);
    return RILL_OK;
}

rill_status copies_evict(rill_device *device, rill_data *data)
{
    struct copy *copy = copy_on(device, data);
    if (!copy || !copy->buffer || copy->mapped)
        return RILL_OK;
    if (copy->doubts || copy->is_host)
        device_sync(device); /* a loss shows in the write-back, if it matters */
    return evict(device, copy, MOVED_TO_HOST);
}

rill_status copies_recall(rill_device *device, rill_data *data)
{
    rill_status status = copies_evict(device, data);
    if (status != RILL_ERR_MEMORY || !data->lent || !copy_is_sole(device, data))
        return status;
    struct failure *failure = failure_from_last_error();
    data_add_mark(data, failure);
    failure_release(failure);
    atomic_store(&data->valid, ON_HOST); /* pairs with the loads in execution/run.c */
    drop_buffer(device, copy_on(device, data));
    return status;
}

/* With the lock held. */
static void reclaim_discarded(rill_device *device)
{
    for (struct copy *copy; (copy = device->discarded); free(copy)) {
        device->discarded = copy->next_of_data;
        drop_buffer(device, copy);
    }
    device->discarded_bytes = 0;
}

/* Free the least recently used buffers until `in_use` is at most `wanted`. */
static rill_status evict_down_to(rill_device *device, size_t wanted)
{
    rill_status status = device->tickets ? device_sync(device) : RILL_OK;
    pthread_mutex_lock(&device->lock);
    reclaim_discarded(device);
    for (struct copy *copy = device->oldest, *next; !status && copy && device->in_use > wanted;
         copy = next) {
        next = copy->newer;
        if (copy->turn == device->turn || copy->is_host || copy->mapped || !copy->bytes)
            continue;
        int64_t start = clock_now();
        status = evict(device, copy, MOVED_BY_EVICTION);
        trace_here(device, &(rill_span){NULL, "evict", "evict", start, clock_now(), copy->bytes});
    }
    pthread_mutex_unlock(&device->lock);
    return status;
}

void copies_make_room(rill_device *device)
{
    evict_down_to(device, 0);
    pool_drop_spares(&device->pool);
    device_sync(device); /* a driver frees a buffer only once its work is done */
}

/* A buffer that `lasts` is a new one, since the run that has left a spare will want it again. */
static rill_status borrow(rill_device *device, size_t bytes, bool lasts, void **buffer)
{
    if (bytes > device->info.largest_buffer)
        return device_refuse(device, bytes, bytes);
    size_t wanted = device->info.memory - bytes;
    rill_status status = device->in_use > wanted ? evict_down_to(device, wanted) : RILL_OK;
    if (status || device->in_use > wanted)
        return status ? status : device_refuse(device, bytes, device->in_use + bytes);
    /* The driver may have less than it said, so free half at a time until it relents. */
    for (bool freed = true;
         (status = (lasts ? pool_take_new : pool_take)(&device->pool, 0, MAX(bytes, 1), buffer));) {
        size_t before = device->in_use;
        if (status != RILL_ERR_MEMORY || !freed)
            return rill_fail(status, "%s has %zu bytes in use, and gave no %zu more: %s",
                             device->name, before, bytes, rill_last_error());
        if ((status = evict_down_to(device, before / 2)) || (status = device_sync(device)))
            return status;
        freed = device->in_use < before;
    }
    device->in_use += bytes;
    trace_device_memory(device);
    return RILL_OK;
}

rill_status device_borrow(rill_device *device, size_t bytes, void **buffer)
{
    return device_is_cpu(device) ? scratch_take(device->rt, bytes, buffer)
                                 : borrow(device, bytes, false, buffer);
}

/* ---- A call's data ---- */

struct copy *copy_on(const rill_device *device, const rill_data *data)
{
    struct copy *copy = atomic_load(&data->devices.copies);
    while (copy && copy->device != device)
        copy = copy->next_of_data;
    return copy;
}

static struct copy *add_copy(rill_device *device, rill_data *data)
{
    size_t versions = data->tile ? DIRECTIONS * sizeof(uint64_t) : 0;
    struct copy *copy = alloc_zeroed(1, sizeof *copy + versions, "a copy of a datum");
    if (!copy)
        return NULL;
    *copy = (struct copy){device, data, .bytes = data_device_bytes(data),
                          .next_of_data = atomic_load(&data->devices.copies)};
    while (!atomic_compare_exchange_weak(&data->devices.copies, &copy->next_of_data, copy)) {
    } /* other devices may be reading it too */
    return copy;
}

/* Results of ops are left to the pool, whose buffers can be reused with no wait. */
static bool share(rill_device *device, struct copy *copy, unsigned mode)
{
    rill_data *data = copy->data;
    rill_device *none = NULL;
    if (!device->info.shares_memory || !device->backend.share || data->bytes < SHARED_LEAST ||
        data->kind == DATA_BLOCK || data->devices.is_mapped ||
        (data->shared && mode != RILL_READ) || data_allocate(data) ||
        !atomic_compare_exchange_strong(&data->devices.sharer, &none, device))
        return false;
    /* The user's memory may be a read-only mapping, to which a driver must not write back. */
    copy->is_constant =
        mode == RILL_READ && data->kind != DATA_OWNED && device->backend.share_constant;
    copy->buffer = copy->is_constant
                       ? device->backend.share_constant(device->state, data->host, data->bytes)
                       : device->backend.share(device->state, data->host, data->bytes);
    copy->is_host = copy->buffer != NULL;
    if (!copy->is_host)
        atomic_store(&data->devices.sharer, NULL);
    return copy->is_host;
}

static rill_status give_buffer(rill_device *device, struct copy *copy, unsigned mode)
{
    rill_data *data = copy->data;
    void *buffer = NULL;
    bool is_shared = mode != RILL_REDUCE && share(device, copy, mode);
    rill_status status =
        is_shared ? RILL_OK
                  : borrow(device, copy->bytes, LOAD_RELAXED(&data->devices.is_lasting), &buffer);
    if (status)
        return status;
    copy->buffer = is_shared ? copy->buffer : buffer;
    list_as_newest(device, copy);
    return RILL_OK;
}

static rill_status upload(rill_device *device, struct copy *copy,
                          rill_status (*send)(rill_device *, struct copy *))
{
    int64_t start = clock_now();
    rill_status status = send(device, copy);
    if (status == RILL_ERR_MEMORY) {
        copies_make_room(device);
        status = send(device, copy);
    }
    if (!status)
        note_speed(device, copy->bytes, start);
    return status;
}

static rill_status fold_partial(rill_device *device, struct copy *copy)
{
    if (copy->doubts)
        device_sync(device); /* a loss shows in the download */
    return staging_fold_partial(device, copy);
}

static rill_status start_partial(rill_device *device, struct copy *copy,
                                 const struct access *access)
{
    rill_status status = copy->is_host ? device_sync(device) : RILL_OK;
    if (status)
        return status;
    atomic_fetch_and(&copy->data->valid, ~device_bit(device));
    if (copy->is_host)
        drop_buffer(device, copy);
    if ((!copy->buffer && (status = give_buffer(device, copy, RILL_REDUCE))) ||
        (status = upload(device, copy, staging_start_partial)) ||
        (status = reduce_begin_on(access, device_bit(device))))
        return status;
    copy->partial_of = access->line;
    return RILL_OK;
}

static rill_status acquire_value(rill_device *device, struct copy *copy, unsigned mode)
{
    rill_data *data = copy->data;
    bool is_stale = mode & RILL_READ && !(atomic_load(&data->valid) & device_bit(device));
    bool is_first_write = copy->is_host && copy->is_constant && mode & RILL_WRITE;
    rill_status status = is_first_write ? device_sync(device) : RILL_OK;
    if (status)
        return status;
    if (is_first_write || (is_stale && copy->is_host))
        drop_buffer(device, copy);
    is_stale |= is_first_write && mode & RILL_READ;
    if ((!copy->buffer && (status = give_buffer(device, copy, mode))) ||
        (is_stale && data->bytes && !copy->is_host &&
         (status = upload(device, copy, staging_upload))))
        return status;
    if (is_stale)
        atomic_fetch_or(&data->valid, device_bit(device));
    return RILL_OK;
}

/* Reducers add to the value itself while only this device has it: any elsewhere come here first. */
rill_status copies_acquire(rill_device *device, const struct access *access)
{
    rill_data *data = access->data;
    struct copy *copy = copy_on(device, data);
    if (!copy && !(copy = add_copy(device, data)))
        return RILL_ERR_MEMORY;
    bool reduces = access->mode == RILL_REDUCE;
    if (reduces && copy->partial_of == access->line &&
        atomic_load(&data->devices.partials) & device_bit(device))
        return RILL_OK;
    rill_status status = copy->partial_of ? fold_partial(device, copy) : RILL_OK;
    if (status && access->mode & RILL_READ)
        return status;
    if (reduces)
        return copy_is_sole(device, data) ? RILL_OK : start_partial(device, copy, access);
    return acquire_value(device, copy, access->mode);
}

rill_status copies_yield(rill_device *device, const struct access *access)
{
    rill_data *data = access->data;
    struct copy *copy = copy_on(device, data);
    if (copy && copy->partial_of && access->mode != RILL_REDUCE)
        fold_partial(device, copy); /* a reader will see the mark of a failure */
    if (!copy || copy->partial_of || access->reach == REACH_EDGES_ON_HOST)
        return RILL_OK;
    bool reads = access->mode & RILL_READ && copy_is_sole(device, data);
    bool unshares = access->mode & RILL_WRITE && copy->is_host;
    /* An empty datum stands for the end of a task. */
    rill_status status =
        unshares || (reads && (copy->doubts || !data->bytes)) ? device_sync(device) : RILL_OK;
    if (reads &&
        (status || (status = write_back(device, copy, access->mode == RILL_READ, MOVED_TO_HOST))))
        return status;
    if (access->mode & RILL_WRITE) {
        atomic_fetch_and(&data->valid, ~device_bit(device));
        copy->doubts = 0;
    }
    if (unshares)
        drop_buffer(device, copy);
    return RILL_OK;
}

/* ---- The end of a datum ---- */

/* Queued work may be using its bytes, so the device destroys it after its next sync. */
static bool leave_to(rill_device *device, rill_data *data)
{
    pthread_mutex_lock(&device->lock);
    bool left = atomic_load(&data->devices.sharer) == device;
    if (left) {
        struct copy *copy = copy_on(device, data);
        copy->next_dying = device->dying;
        device->dying = copy;
        device->dying_bytes += data->bytes;
        lane_poke(&device->lane);
    }
    pthread_mutex_unlock(&device->lock);
    return left;
}

bool copies_discard(rill_data *data)
{
    rill_device *sharer = atomic_load(&data->devices.sharer);
    if (sharer && leave_to(sharer, data))
        return false;
    for (struct copy *copy = atomic_load(&data->devices.copies), *next; copy; copy = next) {
        rill_device *device = copy->device;
        pthread_mutex_lock(&device->lock);
        next = copy->next_of_data;
        if (device->closed) {
            free(copy);
        } else {
            copy->data = NULL;
            copy->next_of_data = device->discarded;
            device->discarded = copy;
            if ((device->discarded_bytes += copy->bytes) > POOL_KEPT)
                lane_poke(&device->lane); /* less can wait for its next call */
        }
        pthread_mutex_unlock(&device->lock);
    }
    if (data->devices.is_mapped)
        data->host = NULL;
    return true;
}

static void destroy_dying(rill_device *device, struct copy *dying)
{
    for (struct copy *copy; (copy = dying);) {
        dying = copy->next_dying;
        rill_data *data = copy->data;
        drop_buffer(device, copy);
        data_destroy(data);
    }
}

void copies_reclaim(rill_device *device, bool synced)
{
    pthread_mutex_lock(&device->lock);
    reclaim_discarded(device);
    struct copy *dying = synced ? device->dying : NULL;
    if (synced) {
        device->dying = NULL;
        device->dying_bytes = 0;
    }
    pthread_mutex_unlock(&device->lock);
    destroy_dying(device, dying);
}

void copies_close(rill_device *device)
{
    pthread_mutex_lock(&device->lock);
    reclaim_discarded(device);
    for (struct copy *copy; (copy = device->newest); drop_buffer(device, copy)) {
        if (copy->data->lent && save(device, copy, MOVED_TO_HOST)) {
            struct failure *failure = failure_from_last_error();
            runtime_note_failure(device->rt, failure);
            failure_release(failure);
        }
    }
    struct copy *dying = device->dying;
    device->closed = true;
    pthread_mutex_unlock(&device->lock);
    destroy_dying(device, dying);
    pool_close(&device->pool);
}
