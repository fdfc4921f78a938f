/* The device called "auto": each call goes where it is predicted to finish first.
 *
 * A call is placed late, when a worker is about to run it, so its data's places and the devices'
 * backlogs are known. Costs are measured for each key and device: every run on the CPU, and the
 * first two and then a sample on a device, where measuring means waiting for the queue.
 */
#ifndef SCHEDULER_DEVICES_CHOOSER_H
#define SCHEDULER_DEVICES_CHOOSER_H

#include "scheduler/workers/worker.h"

/* NULL if there is no memory. Undo with free(). */
struct chooser *chooser_new(void);

/* The call, which has STEP_AUTO, is joining the workers' queues. */
void chooser_note_queued(rill_runtime *rt, rill_call *call);

/* True if the call is to run on the CPU. If not, it is no longer the caller's. */
bool chooser_place(struct worker *self, rill_call *call);

/* A call that was placed on `device` has had its turn. `nanoseconds` is 0 if it was not timed. */
void chooser_note_run(rill_device *device, const rill_call *call, int64_t nanoseconds);

/* The device has finished `count` such calls, and has room for more. */
void chooser_note_finished(struct worker *self, rill_device *device, size_t count);

#endif
