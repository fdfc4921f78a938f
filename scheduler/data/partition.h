/* The blocks that a datum is split into. The split and the join are calls that write the whole and
 * every block, so the lines order them like any other; they move no bytes, only validity and marks.
 * A tensor's datum is only read by its split, stays in use, and is never joined.
 */
#ifndef SCHEDULER_DATA_PARTITION_H
#define SCHEDULER_DATA_PARTITION_H

#include <rill/task.h>
#include <stdatomic.h>

struct partition {
    atomic_size_t refs; /* the whole's line, and the split and the join while they are in flight */
    struct partition *next; /* among those that are being freed */
    size_t count;
    rill_access access[]; /* the whole, and then the blocks, whose handles this shares */
};

static inline bool partition_only_reads(const struct partition *partition)
{
    return partition->access->mode == RILL_READ;
}

static inline struct partition *partition_retain(struct partition *partition)
{
    if (partition)
        atomic_fetch_add(&partition->refs, 1);
    return partition;
}

#endif
