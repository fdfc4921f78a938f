/* A task's variants: its code for each backend. */
#ifndef SCHEDULER_DEVICES_VARIANTS_H
#define SCHEDULER_DEVICES_VARIANTS_H

#include <rill/backend.h>

/* A deep copy of a list of variants, after `head` bytes of zeros. Fails for an unsound one. */
rill_status variants_copy(const rill_task_variant *list, size_t head, void **memory,
                          const rill_task_variant **copy);

/* NULL if there is none for the device. */
const rill_task_variant *variant_for(const rill_task_variant *list, const rill_device *device);

/* What an older plugin lacks to run the variant, on halos or not; NULL if nothing. */
const char *variant_shortfall(const rill_task_variant *variant, const rill_device *device,
                              bool has_halos);

/* Fail if it lacks anything. */
rill_status variant_check(const rill_task_variant *variant, const rill_device *device,
                          bool has_halos);

/* On the device's thread: queue the one of the task's variants that is for it. */
rill_status variant_queue(const rill_device *device, rill_device_task task, void *const buffers[]);

#endif
