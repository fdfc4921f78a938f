/* Keeping a task near its data.
 *
 * A datum remembers the worker that last wrote it. A task is queued at the worker that has most of
 * its bytes, or else in the domain that has. Each queue says how much a task from it would lose by
 * moving, and a thief leaves it alone until it has been idle for that long, less the time that the
 * queue will take to drain. The loss grows with distance, so the nearest thieves come first.
 *
 * Lulls that are each too short for a theft can add up. A worker with such slack is handed a datum
 * that is computed from one of its own, which moves the border between two workers' blocks.
 */
#ifndef SCHEDULER_QUEUES_AFFINITY_H
#define SCHEDULER_QUEUES_AFFINITY_H

#include "scheduler/workers/worker.h"

enum { NO_WORKER = -1 };

struct affinity {
    int worker; /* or NO_WORKER */
    int domain;
    int64_t move_time;
};

/* For a call that has HAS_LARGE_DATA, and that `self` owns. */
struct affinity affinity_of(const struct worker *self, const rill_call *call);

/* Such a call is about to run here. */
void affinity_note_run(const struct worker *self, const rill_call *call);

/* The worker has waited for such a call since `start`. */
void affinity_note_lull(struct worker *self, int64_t start);

/* How long a thief should have been idle. */
static inline int64_t affinity_patience(int64_t move_time, enum distance distance, int64_t backlog)
{
    return distance == SAME_CORE ? 0 : (move_time << (distance - SAME_CACHE)) - backlog;
}

#endif
