/* Halos on a device's thread. A tile's buffer has a margin, into which its neighbours' edges are
 * copied; the queue is in order, so readers of one halo may share it. Only edges cross between the
 * host and a device, each through a scratch buffer on both sides. */
#ifndef SCHEDULER_DEVICES_EDGES_H
#define SCHEDULER_DEVICES_EDGES_H

#include "scheduler/devices/device.h"

/* For a call that runs here, and whose tiles have their buffers: fill the margins that it reads. */
rill_status edges_fill(rill_device *device, const rill_call *call);

/* For a call that runs elsewhere: bring to the host those of its edges that only this device has.
 * If that cannot be done, its accesses are left to copies_yield(), which brings whole tiles. */
void edges_yield(rill_device *device, rill_call *call);

#endif
