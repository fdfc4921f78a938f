/* Recording a device's kernels, copies and memory. */
#ifndef SCHEDULER_DEVICES_SPANS_H
#define SCHEDULER_DEVICES_SPANS_H

#include "scheduler/data/data.h"

/* See rill_host. */
void trace_here(rill_device *device, const rill_span *span);
uint64_t trace_served_task(rill_device *device);

/* On its thread, before the device copies a datum to the host, or with MOVED_NOT, from it. */
void trace_copying(rill_device *device, rill_data *data, enum last_move move);

/* The caller has copied a tensor of the device's from the program's `input`, or out if that is
 * NULL. */
void trace_host_copy(rill_device *device, const rill_span *span, const void *input);

void trace_device_memory(rill_device *device);

#endif
