/* Moving data on request: prefetching, evicting, asking where it is, and bringing home what a group
 * has lent to devices. */
#ifndef SCHEDULER_DEVICES_RESIDENCE_H
#define SCHEDULER_DEVICES_RESIDENCE_H

#include "scheduler/workers/worker.h"

/* Note those of the task's data that whoever waits for the group will use in place: wrapped memory,
 * and a parent's buffers. `devices` has a bit for each that the task may run on. */
rill_status residence_lend(rill_group *group, const rill_task *task, uint64_t devices);

/* Once the group is empty, submit to it the evictions that bring them home. */
void residence_recall(struct worker *self, rill_group *group);

/* The same for a running task that has not waited for its children. */
void residence_recall_children(struct worker *self, rill_call *parent);

/* Forget them, when the runtime has brought them home by closing its devices. */
void residence_forget(rill_group *group);

/* Start to copy a tensor's datum to a device. */
rill_status residence_send(rill_data *data, rill_device *device);

/* Wait until a tensor's datum has been computed, and any copy of it to `device` made. Moves
 * nothing. */
rill_status residence_await(rill_data *data, rill_device *device, const char *function);

#endif
