/* Dealing a stretch of recorded tasks out to threads, ahead of their replay.
 *
 * A task's level is the longest chain of tasks before it. Each level is cut into equal runs, one
 * for each hand, so tasks that were recorded side by side stay on one thread. A deal never changes,
 * and has copies of all that it needs from the graph, but no handles.
 */
#ifndef SCHEDULER_SUBMISSION_DEAL_H
#define SCHEDULER_SUBMISSION_DEAL_H

#include "base/region.h"

#include <rill/task.h>
#include <stdatomic.h>

enum { MOST_HANDS = 64 };

struct dealt_task {
    rill_task_fn *function;
    const char *name;
    void *arg;
    const rill_access *access; /* sorted by datum, with none twice */
    rill_data *const *listed;  /* as the user listed them */
    const uint16_t *after;     /* slots */
    uint32_t arg_size;
    uint16_t n_access, n_listed, n_after;
    uint16_t index; /* in the stretch */
    uint8_t hand;
};

struct deal {
    atomic_size_t refs;
    size_t n_tasks, n_slots, n_hands, n_data;
    size_t most_storage; /* of any task's call */
    struct hand {
        size_t begin, end; /* slots. Each hand's begin on a cache line of flags of their own. */
    } hands[MOST_HANDS];
    struct dealt_task *tasks; /* by slot */
    uint16_t *slots;          /* by index */
    rill_access *data;        /* each datum, and the union of its modes */
    struct region region;
};

/* Whether a checked task can be part of one. */
bool deal_takes(const rill_task *task);

/* For up to MOST_DEALT of those, on at most that many threads. NULL if there is no memory. */
struct deal *deal_new(const rill_task tasks[], size_t count, size_t threads);

/* Accepts NULL. */
void deal_release(struct deal *deal);

#endif
