/* Having something done on a device's thread, and waiting for it. */
#ifndef SCHEDULER_DEVICES_REQUEST_H
#define SCHEDULER_DEVICES_REQUEST_H

#include <rill/backend.h>

/* Wait until the device has done all that it has been given so far. */
rill_status device_await_queue(rill_device *device, const char *function);

#endif
