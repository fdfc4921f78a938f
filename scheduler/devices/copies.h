/* A device's copies of data: making them, sharing the host's memory, and evicting.
 *
 * All of this runs on the device's thread, but for copies_discard(). Evicting takes no turn in the
 * datum's line, which is safe for two reasons. While a device has the only valid copy, or is using
 * the host's own bytes, any call that writes the datum elsewhere comes to that device first; see
 * run_check_inputs(). And the device's lock keeps the datum from being destroyed.
 */
#ifndef SCHEDULER_DEVICES_COPIES_H
#define SCHEDULER_DEVICES_COPIES_H

#include "scheduler/devices/device.h"

void copies_init(rill_device *device);

/* NULL if the datum has never had one there. */
struct copy *copy_on(const rill_device *device, const rill_data *data);

/* Keep a copy that has a buffer from being evicted during this turn. */
void copies_touch(rill_device *device, struct copy *copy);

/* Give the access a buffer for this turn, with the datum's value if it reads. A reducer may get
 * a partial result instead. */
rill_status copies_acquire(rill_device *device, const struct access *access);

/* Do what this device must before the access can go ahead elsewhere. */
rill_status copies_yield(rill_device *device, const struct access *access);

/* Write the datum back if need be, and give up its buffer. */
rill_status copies_evict(rill_device *device, rill_data *data);

/* The same for a wait. Wrapped memory may not be written after that, so a value that cannot be
 * brought back now is lost. */
rill_status copies_recall(rill_device *device, rill_data *data);

/* Evict all that this turn does not use, and drop the spare buffers. */
void copies_make_room(rill_device *device);

/* Take back the buffers of destroyed data. After a sync, those that are the host's bytes too. */
void copies_reclaim(rill_device *device, bool synced);

/* After a sync. Wrapped memory is written back; other data that outlive the runtime keep their
 * `struct copy`, but not the buffer. */
void copies_close(rill_device *device);

/* See rill_host. These serve the CPU as well. */
rill_status device_borrow(rill_device *device, size_t bytes, void **buffer);
void device_give_back(rill_device *device, void *buffer, size_t bytes);

/* From any thread, for a datum that is being destroyed. False if a device will do that later. */
bool copies_discard(rill_data *data);

#endif
