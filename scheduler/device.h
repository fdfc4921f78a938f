/* Devices: finding and opening them (device.c), and running calls on their copies (copies.c).
 *
 * Apart from the CPU, each has one thread, which alone touches its buffers. A call finishes as soon
 * as its kernel is queued: the device runs kernels in order, and a download follows them.
 */
#ifndef SCHEDULER_DEVICE_H
#define SCHEDULER_DEVICE_H

#include "scheduler/runtime.h"

enum { DEVICE_NAME_SIZE = 48 };

struct rill_device {
    rill_runtime *rt;
    size_t slot; /* in the runtime's devices; the CPU has 0 */
    char name[DEVICE_NAME_SIZE];
    bool is_gpu;
    rill_device_info info;
    rill_backend backend;
    void *state;
    struct lane lane;

    /* Its thread's. */
    struct pool pool;
    size_t in_use; /* bytes */
    size_t queued; /* calls since it last waited for the device */
    struct failure *lost;
    struct copy *copies;

    pthread_mutex_t lock; /* for these two */
    struct copy *discarded;
    bool closed;
};

static inline bool device_is_cpu(const rill_device *device)
{
    return device->slot == 0;
}

rill_status devices_open_cpu(rill_runtime *rt, rill_backend_entry_fn *entry);
void devices_close(rill_runtime *rt);
void devices_free(rill_runtime *rt);

/* Call `function` on the device's thread, after the calls that it already has, and wait. */
rill_status device_ask(rill_device *device, const char *name, rill_task_fn *function, void *arg);

/* On the device's thread. */
void device_serve(rill_device *device, struct worker *self, rill_call *call);
void device_wind_down(rill_device *device);
rill_status device_finish(rill_device *device);

void device_init_pool(rill_device *device);
rill_status device_borrow(rill_device *device, size_t bytes, void **buffer);
void device_give_back(rill_device *device, void *buffer, size_t bytes);

/* From any thread, for a datum that is being destroyed. */
void copies_discard(rill_data *data);

#endif
