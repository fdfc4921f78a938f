/* Devices: finding and opening them (device.c), and serving calls on them (serve.c, copies.c).
 * Apart from the CPU and auto, each has one thread, which alone touches its buffers. */
#ifndef SCHEDULER_DEVICES_DEVICE_H
#define SCHEDULER_DEVICES_DEVICE_H

#include "scheduler/runtime.h"

enum { DEVICE_NAME_SIZE = 48, AUTO_SLOT = MAX_DEVICES + 1 };

/* The calls that auto has given a device; under the chooser's lock. */
struct load {
    size_t outstanding;
    int64_t busy_until;
};

struct rill_device {
    rill_runtime *rt;
    size_t slot; /* in the runtime's devices; the CPU has 0 */
    char name[DEVICE_NAME_SIZE];
    bool is_gpu;
    rill_device_info info;
    rill_backend backend;
    void *state;
    struct lane lane;
    struct load load;
    atomic_bool is_lost;
    _Atomic double copy_speed; /* bytes in a nanosecond, as measured */

    /* Its thread's. */
    struct pool pool;
    size_t in_use; /* bytes */
    struct copy *newest, *oldest;
    uint64_t turn, synced_turn; /* it counts calls */
    size_t queued, chosen;      /* calls since the last sync; auto's, since it last settled */
    rill_call *serving;
    const rill_data *copied; /* for a trace, during a copy */
    const char *copy_cause;
    atomic_size_t shown_bytes;
    struct call_list unsettled;
    struct failure *lost;
    uint64_t tickets, own_tickets, failed_tickets; /* that are out; of `serving`; with a failure */
    struct {
        char name[96];
        struct failure *failure;
    } checks[RILL_CHECK_TICKETS];

    pthread_mutex_t lock; /* for the rest */
    struct copy *discarded, *dying;
    size_t discarded_bytes, dying_bytes;
    bool closed;
};

/* The open ones, apart from the CPU. */
#define FOR_EACH_DEVICE(device, rt)                                    \
    for (rill_device *device = atomic_load(&(rt)->devices[1]); device; \
         device = atomic_load(&(rt)->devices[device->slot + 1]))

static inline bool device_is_cpu(const rill_device *device)
{
    return device->slot == 0;
}

static inline bool device_is_auto(const rill_device *device)
{
    return device->slot == AUTO_SLOT;
}

/* In a datum's `valid`. Auto has none. */
static inline uint64_t device_bit(const rill_device *device)
{
    return UINT64_C(1) << device->slot;
}

/* Whether a call could ever run there, given its largest datum and the sum of them all. */
static inline bool device_has_room(const rill_device *device, size_t largest, size_t total)
{
    return largest <= device->info.largest_buffer && total <= device->info.memory;
}

/* The failure for one that could not. */
rill_status device_refuse(const rill_device *device, size_t largest, size_t total);

/* Nanoseconds, between the device and the host. */
static inline double device_copy_time(const rill_device *device, size_t bytes)
{
    double moved = device->info.shares_memory && bytes >= SHARED_LEAST ? 0 : (double)bytes;
    return device_is_cpu(device) ? 0 : COPY_LATENCY + moved / LOAD_RELAXED(&device->copy_speed);
}

rill_status devices_open_cpu(rill_runtime *rt, rill_backend_entry_fn *entry);
void devices_close(rill_runtime *rt);
void devices_free(rill_runtime *rt);

/* Whether it is OpenCL, built or not, or an installed plugin. Starts no driver. */
bool device_backend_exists(rill_runtime *rt, const char *backend);

/* Wait until the device has done all that it has been given so far. */
rill_status device_await_queue(rill_device *device, const char *function);

/* ---- On the device's thread ---- */

void device_serve(rill_device *device, struct worker *self, rill_call *call);
void device_go_idle(rill_device *device, struct worker *self);
void device_wind_down(rill_device *device);

/* Wait for its queued work. Fails if it is lost. */
rill_status device_sync(rill_device *device);

/* Give it up, for this thread's last error. */
rill_status device_lose(rill_device *device, rill_status status);

/* See rill_host. The first two serve the CPU as well. */
rill_status device_borrow(rill_device *device, size_t bytes, void **buffer);
void device_give_back(rill_device *device, void *buffer, size_t bytes);
unsigned device_defer_check(rill_device *device);
void device_fail_check(rill_device *device, unsigned ticket, rill_status status);

/* From any thread, for a datum that is being destroyed. False if a device will do that later. */
bool copies_discard(rill_data *data);

#endif
