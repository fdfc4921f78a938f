/* The runtime's shared state. Parts that change often have cache lines of their own.
 *
 * What belongs to later folders is opaque here. rill_runtime_free() closes it; the struct itself
 * lasts until its last handle has been freed.
 */
#ifndef SCHEDULER_WORKERS_RUNTIME_H
#define SCHEDULER_WORKERS_RUNTIME_H

#include "scheduler/memory/memory.h"
#include "scheduler/trace/recorder.h"
#include "scheduler/workers/cost.h"
#include "scheduler/workers/sleep.h"

#include <rill/backend.h>
#include <rill/runtime.h>
#include <signal.h>

struct worker;

/* The only calls from a folder of the scheduler to a later one. None is on a plain task's path. */
struct upcalls {
    void (*destroy)(rill_runtime *rt);
    rill_status (*equip)(struct worker *seat); /* gives it its group and mailboxes */
    uint64_t (*task_id)(struct worker *self);
    /* These are the devices'; see copies.h, residence.h and chooser.h there. */
    bool (*discard_copies)(rill_data *data);
    void (*forget_loans)(rill_group *group);
    void (*auto_queued)(rill_runtime *rt, rill_call *call);
    bool (*auto_place)(struct worker *self, rill_call *call);
    void (*auto_ran)(rill_device *device, const rill_call *call, int64_t nanoseconds);
    /* A task has returned with children in flight, and may have to wait for them. */
    void (*see_to_children)(struct worker *self, rill_call *parent);
};

/* Handles count in one of many places, each of which has one of the runtime's `refs` while it is
 * above 0. The runtime has a count in each until it is freed, so meanwhile none falls to 0. */
enum { REFERENCE_BITS = 8 };

struct references {
    _Alignas(CACHE_LINE) atomic_size_t count;
};

struct rill_runtime {
    /* Read by every task, and seldom written. */
    _Atomic uint64_t generation; /* process_generation while it can be used here; 0 once closed */
    rill_options settings;
    bool checks_races;    /* see tasks/races.h */
    bool memory_is_soft;  /* nobody asked for the budget, so it slows work and never refuses it */
    size_t backlog_limit; /* these two: see room_init() */
    size_t charged_least;
    struct worker *workers; /* one for each place; the first is for callers */
    struct mailbox *mailboxes;
    struct worker_set *stocked; /* this and the next: see queues/ready.c */
    atomic_bool guests_are_stocked;
    struct call_store *calls;
    struct lane *blocking, *postponed;
    struct upcalls upcalls;
    atomic_bool watched;           /* recording, or has_checks() */
    atomic_int cancels;            /* groups that are cancelled now */
    _Atomic uint64_t cancel_epoch; /* see group_is_cancelled() */
    atomic_bool unlisted;          /* a ready call found no room in any queue */
    atomic_bool draining, stopping;
    _Atomic uint64_t least_taint; /* see data/taint.h */
    rill_device *cpu, *default_device;
    struct topology topology;
    sigset_t signal_mask; /* its creator's */

    struct costs costs;
    struct sleepers sleepers;
    struct memory memory;
    struct recorder recorder;
    _Atomic uint64_t lane_sent, lane_received; /* equal when no call waits in a lane */

    _Alignas(CACHE_LINE) atomic_size_t deferred, completing; /* see api/defer.c */

    _Alignas(CACHE_LINE) atomic_size_t refs, threads_started;
    pthread_mutex_t lock; /* for the rest */
    rill_group *groups;
    struct acquisition *acquired; /* holds that belong to the user */
    void *acquired_tree;          /* the latest of them for each datum and thread */
    void *wrapped;                /* a search tree of wrapped ranges */
    void *loans;                  /* a search tree; see tasks/check.c */
    struct failure *unseen;       /* of work that no group reports */
    size_t n_threads;             /* pool threads that are running */

    pthread_mutex_t device_lock;
    struct plugin *plugins;
    _Atomic(rill_device *) devices[MAX_DEVICES + 2]; /* the last stays NULL */
    rill_device *automatic; /* these two are set when auto is first asked for */
    struct chooser *chooser;

    atomic_bool has_watcher; /* see execution/spare.c. Setting it acquires the next. */
    int64_t spares_needed_until;

    pthread_mutex_t search_lock; /* see queues/needs.c */
    uint64_t searches;

    struct references references[1 << REFERENCE_BITS];

    struct fibers *fibers; /* may be NULL */

    void (*end_above)(void *above);
    void *above; /* zeroed room for the layer above */
};

/* Starts at 1, and rises in the child of each fork. */
extern _Atomic uint64_t process_generation;

static inline bool runtime_is_open(const rill_runtime *rt)
{
    return rt && LOAD_RELAXED(&rt->generation) == LOAD_RELAXED(&process_generation);
}

static inline bool is_watched(const rill_runtime *rt)
{
    return LOAD_RELAXED(&rt->watched);
}

/* Whether it stays watched with no recording. */
static inline bool has_checks(const rill_runtime *rt)
{
    return rt->settings.check || rt->checks_races;
}

static inline bool is_recording(const rill_runtime *rt)
{
    return is_watched(rt) && LOAD_RELAXED(&rt->recorder.first_id);
}

/* The start of a span; 0 if it is not recording. */
static inline int64_t trace_start(const rill_runtime *rt)
{
    return UNLIKELY(is_recording(rt)) ? clock_now() : 0;
}

/* Its locks may be held by threads that did not survive the fork, so nothing may touch it. */
bool runtime_is_inherited(const rill_runtime *rt);

/* Make the last error say why `rt`, or a NULL handle, cannot be used. */
void runtime_explain(const rill_runtime *rt, const char *function);

static inline rill_status runtime_refuse(const rill_runtime *rt, const char *function)
{
    runtime_explain(rt, function);
    return RILL_ERR_INVALID;
}

static inline rill_status runtime_check(const rill_runtime *rt, const char *function)
{
    return runtime_is_open(rt) ? RILL_OK : runtime_refuse(rt, function);
}

/* Where a handle counts. malloc() serves each thread from a region of its own, of 64 MiB in glibc,
 * so threads seldom share one, and the handle need not remember it. */
static inline struct references *runtime_references(rill_runtime *rt, void *handle)
{
    return &rt->references[((uintptr_t)handle >> 26) * 0x9e3779b97f4a7c15 >> (64 - REFERENCE_BITS)];
}

/* The caller must have some other reference. */
static inline rill_runtime *runtime_retain(rill_runtime *rt, void *handle)
{
    if (UNLIKELY(atomic_fetch_add(&runtime_references(rt, handle)->count, 1) == 0))
        atomic_fetch_add(&rt->refs, 1);
    return rt;
}

void runtime_release(rill_runtime *rt, void *handle);

/* Give a new runtime its own counts, and take them away as it is freed. */
void runtime_count_references(rill_runtime *rt);
void runtime_disown(rill_runtime *rt);

/* Keep a failure for rill_runtime_free() to report, unless someone sees it before then. */
void runtime_note_failure(rill_runtime *rt, struct failure *failure);

#endif
