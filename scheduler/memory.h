/* Host memory for data, and the two counts that slow a submitter down. */
#ifndef SCHEDULER_MEMORY_H
#define SCHEDULER_MEMORY_H

#include "base/util.h"
#include "scheduler/pool.h"

#include <rill/storage.h>
#include <stdatomic.h>

struct memory {
    _Alignas(CACHE_LINE) atomic_size_t backlog; /* released data that tasks still name */
    atomic_size_t charged; /* under a budget: data that is allocated, or is about to be written */
    atomic_uint waiters;   /* raised before a look at the counts, and read after lowering them */
    struct pool pool;

    /* The flag is read by every op, so it keeps clear of counts that change without a log. */
    _Alignas(CACHE_LINE) bool logs;
    _Atomic uint64_t last_id;
    atomic_size_t in_use, peak;
};

void memory_init(rill_runtime *rt);
rill_status memory_take(rill_runtime *rt, size_t bytes, int domain, void **buffer);
void memory_give(rill_runtime *rt, void *buffer, size_t bytes, int domain);

/* Take bytes off the counts, and wake whoever waits for that. */
void memory_credit(rill_runtime *rt, size_t backlog, size_t charged);

/* ---- With rill_options.allocator. It serves data, but not scratch space. ---- */

/* Check `given`, which may be NULL, and copy it with its defaults filled in. Undo with free(). */
rill_status allocator_copy(const rill_allocator **copy, const rill_allocator *given);

/* Set, and give back, the host bytes of an owned datum. The second frees its origin too. */
rill_status allocator_take(rill_data *data);
void allocator_give(rill_data *data);

/* A datum's origin starts its line in the log, and leaves a brace open for the allocation. */
enum { ORIGIN_SIZE = 6144 };
#define ORIGIN_UNKNOWN "step_id: -6 kernel_name: \"Unknown\" tensor {"

struct allocation {
    const void *address;
    const char *allocator;
    size_t requested, allocated;
    uint64_t id; /* 0 if it is not tracked, and then neither `allocated` nor `single` is shown */
    bool single;
};

/* Of a datum whose host bytes the caller may read. */
struct allocation allocation_of(const rill_data *data);

enum { ALLOCATION_TEXT_SIZE = 320 };
const char *allocation_format(char text[ALLOCATION_TEXT_SIZE], const struct allocation *allocation);
#define ALLOCATION_TEXT(allocation) allocation_format((char[ALLOCATION_TEXT_SIZE]){0}, allocation)

#endif
