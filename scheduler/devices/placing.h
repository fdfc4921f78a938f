/* Where a call may run, and how: what a user's task has said, and what `auto` needs to choose. */
#ifndef SCHEDULER_DEVICES_PLACING_H
#define SCHEDULER_DEVICES_PLACING_H

#include "scheduler/workers/worker.h"

/* One block of memory, owned by its call. */
struct placing {
    const rill_task_variant *variant; /* NULL unless the user waits for it; see serve.c */
    size_t n_buffers, arg_size;       /* as the user gave them */
    uint64_t doubts;                  /* see serve.c */
    bool calls_back;                  /* its `done` is Rill's, but may call the user's */

    /* For `auto`; see chooser.c. */
    uint64_t candidates; /* a bit for each device */
    uint64_t key;        /* calls with one key cost about the same */
    bool is_queued, is_timed;
};

/* A deep copy of a list of variants, after `head` bytes of zeros. Fails for an unsound one. */
rill_status variants_copy(const rill_task_variant *list, size_t head, void **memory,
                          const rill_task_variant **copy);

/* NULL if there is none for the device. */
const rill_task_variant *variant_for(const rill_task_variant *list, const rill_device *device);

/* On the device's thread: queue the one of the task's variants that is for it. */
rill_status variant_queue(const rill_device *device, rill_device_task task, void *const buffers[]);

/* For variants that go unused. One may be for a plugin that is not installed here, but if all are,
 * a name is far likelier to be misspelt, and this fails. */
rill_status variants_check_backends(rill_runtime *rt, const rill_task_variant *list);

/* Submit a checked task that names a device or has variants. Its first `n_own` accesses are the
 * user's. A refusal only sets the message. */
rill_status placing_submit(struct worker *self, rill_group *group, const rill_task *task,
                           size_t n_own);

/* For one of Rill's own calls, which `auto` may give to any of `candidates`. NULL on failure. */
struct placing *placing_new(uint64_t candidates, const char *name, uint64_t size);

#endif
