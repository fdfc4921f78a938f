/* Splitting and joining; see data/partition.h. */
#ifndef SCHEDULER_SUBMISSION_PARTITION_H
#define SCHEDULER_SUBMISSION_PARTITION_H

#include "scheduler/data/lifetime.h"

/* With room for `count` blocks. NULL on failure. Undo with partition_free(). */
struct partition *partition_new(rill_data *whole, size_t count, const char *function);

/* The next block, which the partition owns; see data_new_block(). */
rill_data *partition_add(struct partition *partition, size_t offset, size_t bytes, size_t room,
                         const char *function);

rill_status partition_split(struct partition *partition, const char *function);

/* Join the datum. If `only` is given, do nothing unless that is how it is split. */
rill_status partition_join(rill_data *whole, const struct partition *only, const char *function);

#endif
