/* Host memory for data, on the NUMA nodes that will use it, and the two counts that slow a
 * submitter down. */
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
    /* The most that `charged` has fallen from since a batch last reset this. It is only a hint. */
    atomic_size_t high_water;
    /* The two counts, when a limit on each last gave way to the program; see submission/room.c. */
    atomic_size_t excused_backlog, excused_charge;
    struct account callbacks; /* under a hard budget: what they have written at once */
    struct account postponed;
    size_t postponed_leeway; /* its lane's: what that may hold, since waiting was in vain */

    _Alignas(CACHE_LINE) const struct topology *topology;
    struct memory_domain *domains;
    size_t n_local_shelves;
    bool is_exact; /* for a sanitizer, each buffer is a block of the heap, and none is kept */
    void (*watch)(void *watcher);
    void *watcher;
    struct pool pool;

    /* The flag is read by every op, so it keeps clear of counts that change without a log. */
    _Alignas(CACHE_LINE) bool logs;
    _Atomic uint32_t wrapped_version; /* each wait may give wrapped memory back; see data.h */
    _Atomic uint64_t last_id;
    atomic_size_t in_use, peak;
    atomic_size_t replicated; /* the bytes that each domain has promised to replicas */
};

/* `watch` is called when the pool comes to need pool_expire(). A zeroed one may be closed and
 * freed. */
rill_status memory_init(struct memory *memory, const struct topology *topology, size_t limit,
                        void (*watch)(void *), void *watcher);
void memory_close(struct memory *memory);

/* Once every buffer has been given back. */
void memory_free(struct memory *memory);

/* How a buffer lies on a machine with several domains. */
enum layout {
    LAYOUT_LOCAL,  /* in the domain of the worker that asks for it */
    LAYOUT_SPREAD, /* if it is large, each part where a loop's share of it is computed */
    LAYOUT_COPIES  /* in equal parts of whole pages, one in each domain */
};

/* The pool's shelf for such a buffer, which decides where its pages lie. */
size_t memory_shelf(const struct memory *memory, size_t bytes, size_t worker, enum layout layout);

/* The domain of a shelf's buffers: one, or EVERY_DOMAIN. It is NO_DOMAIN if none is nearer than
 * another, because each has a copy or Rill does not place memory. */
int memory_home(const struct memory *memory, size_t shelf);

/* The domain of one byte of a buffer that is spread. */
int memory_home_within(const struct memory *memory, size_t bytes, size_t offset);

/* The size of each part of LAYOUT_COPIES that is to hold `bytes`; 0 if copies would not pay. */
size_t memory_replica_bytes(const struct memory *memory, size_t bytes);

/* Count one such part against each domain's share for replicas, which `sharers` processes divide.
 * False if it does not fit. */
bool memory_reserve_replicas(struct memory *memory, size_t part, size_t sharers);
void memory_release_replicas(struct memory *memory, size_t part);

rill_status memory_take(struct memory *memory, size_t shelf, size_t bytes, void **buffer);
void memory_give(struct memory *memory, size_t shelf, void *buffer, size_t bytes);

/* What memory_take() really takes. */
size_t memory_size_of(const struct memory *memory, size_t shelf, size_t bytes);

#endif
