/* Waiting for a device's queue, on its thread, and what that finds out.
 *
 * A kernel that may yet find a fault takes a ticket. Each copy has `doubts`, the tickets that its
 * value depends on, and no value leaves the device while it has any: a sync settles them all.
 */
#ifndef SCHEDULER_DEVICES_SYNC_H
#define SCHEDULER_DEVICES_SYNC_H

#include <rill/backend.h>

/* Wait for its queued work. Fails if it is lost. */
rill_status device_sync(rill_device *device);

/* Give it up, for this thread's last error. */
rill_status device_lose(rill_device *device, rill_status status);

/* See rill_host. */
unsigned device_defer_check(rill_device *device);
void device_fail_check(rill_device *device, unsigned ticket, rill_status status);

#endif
