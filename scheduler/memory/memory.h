/* Host memory for data, and the two counts that slow a submitter down. */
#ifndef SCHEDULER_MEMORY_MEMORY_H
#define SCHEDULER_MEMORY_MEMORY_H

#include "base/util.h"
#include "scheduler/memory/account.h"
#include "scheduler/memory/pool.h"
#include "scheduler/topology/topology.h"

#include <rill/runtime.h>
#include <stdatomic.h>

struct memory {
    _Alignas(CACHE_LINE) atomic_size_t backlog; /* released data that tasks still name */
    atomic_size_t charged; /* under a budget: data that is allocated, or is about to be written */
    atomic_uint waiters;   /* raised before a look at the counts, and read after lowering them */
    /* The most that `charged` has fallen from since a batch last reset this. It is only a hint. */
    atomic_size_t high_water;
    /* The two counts, when a limit on each last gave way to the program; see submission/room.c. */
    atomic_size_t excused_backlog, excused_charge;
    struct account callbacks; /* under a hard budget: what they have written at once */
    struct account postponed;
    size_t postponed_leeway; /* its lane's: what that may hold, since waiting was in vain */
    const struct topology *topology;
    void (*watch)(void *watcher);
    void *watcher;
    struct pool pool;
    _Atomic(char *) rests[17]; /* of a range, for no domain and for each of the first few */

    /* The flag is read by every op, so it keeps clear of counts that change without a log. */
    _Alignas(CACHE_LINE) bool logs;
    _Atomic uint32_t wrapped_version; /* each wait may give wrapped memory back; see data.h */
    _Atomic uint64_t last_id;
    atomic_size_t in_use, peak;
};

/* `watch` is called when the pool comes to need pool_expire(). */
void memory_init(struct memory *memory, const struct topology *topology, size_t limit,
                 void (*watch)(void *), void *watcher);
void memory_close(struct memory *memory);
rill_status memory_take(struct memory *memory, size_t bytes, int domain, void **buffer);
void memory_give(struct memory *memory, void *buffer, size_t bytes, int domain);

/* What memory_take() really takes. */
size_t memory_size_of(const struct memory *memory, size_t bytes);

#endif
