/* Host memory for data, and the two counts that slow a submitter down. */
#ifndef SCHEDULER_DATA_MEMORY_H
#define SCHEDULER_DATA_MEMORY_H

#include "base/util.h"
#include "scheduler/data/account.h"
#include "scheduler/data/pool.h"

#include <rill/runtime.h>
#include <stdatomic.h>

struct memory {
    _Alignas(CACHE_LINE) atomic_size_t backlog; /* released data that tasks still name */
    atomic_size_t charged; /* under a budget: data that is allocated, or is about to be written */
    atomic_uint waiters;   /* raised before a look at the counts, and read after lowering them */
    /* The most that `charged` has fallen from since a batch last reset this. It is only a hint. */
    atomic_size_t high_water;
    /* The two counts, when a limit on each last gave way to the program; see tasks/room.c. */
    atomic_size_t excused_backlog, excused_charge;
    struct account callbacks; /* under a hard budget: what they have written at once */
    struct account postponed;
    size_t postponed_leeway; /* its lane's: what that may hold, since waiting was in vain */
    struct pool pool;
    _Atomic(char *) rests[17]; /* of a range, for no domain and for each of the first few */

    /* The flag is read by every op, so it keeps clear of counts that change without a log. */
    _Alignas(CACHE_LINE) bool logs;
    _Atomic uint32_t wrapped_version; /* each wait may give wrapped memory back; see data.h */
    _Atomic uint64_t last_id;
    atomic_size_t in_use, peak;
};

void memory_init(rill_runtime *rt);
void memory_close(rill_runtime *rt);
rill_status memory_take(rill_runtime *rt, size_t bytes, int domain, void **buffer);
void memory_give(rill_runtime *rt, void *buffer, size_t bytes, int domain);

/* What memory_take() really takes. */
size_t memory_size_of(const rill_runtime *rt, size_t bytes);

/* Take bytes off the counts, and wake whoever waits for that, or for an account. */
void memory_credit(rill_runtime *rt, size_t backlog, size_t charged);

#endif
