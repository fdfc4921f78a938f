/* A call is one submitted task, from its submit until it and its children have finished.
 *
 * Calls are recycled but never freed while the runtime is open, so a pointer to one can always be
 * followed. Queues rely on that: an entry is only a hint, and whoever changes `pending` from
 * CALL_READY to 0 owns the call. The atomic fields can be read without owning it, as hints.
 */
#ifndef SCHEDULER_TASKS_CALL_H
#define SCHEDULER_TASKS_CALL_H

#include "scheduler/tasks/ancestry.h"
#include "scheduler/tasks/group.h"
#include "scheduler/trace/state.h"
#include "scheduler/tuning.h"

#include <pthread.h>

/* `pending` is the number of accesses that still wait for their turn, or this. */
#define CALL_READY (UINT32_C(1) << 31)

/* In `flags`, once it has been recycled. One that has never been used is in no group instead. */
#define CALL_FREE (UINT32_C(1) << 31)

enum {
    CALL_PUBLIC_FLAGS = RILL_BLOCKING | RILL_EAGER | RILL_UNCANCELLABLE,
    /* Asked for by Rill's own tasks. */
    CALL_TENTATIVE = 1 << 5, /* waits for rill_call_decide() too; see tasks/defer.c */
    CALL_LOOKS = 1 << 7,     /* takes its turn, but checks, brings and marks nothing */
    CALL_EAGER = 1 << 8,     /* runs within the submit if it can */
    CALL_QUEUED = 1 << 9,    /* never does, whatever its function has cost */
    CALL_QUIET = 1 << 10,    /* cannot be cancelled, and fails its data but not its group */
    CALL_OP = 1 << 11,       /* a tensor op, in traces and messages */
    CALL_UNTRACED = 1 << 12, /* bookkeeping; a failure is left to whatever needs its data */
    CALL_HOLD = 1 << 13,     /* a waiting thread takes its turn; see data/hold.c */
    CALL_SPLIT = 1 << 14,    /* these two always run, and see to marks; see data/partition.c */
    CALL_JOIN = 1 << 15,
    CALL_SEES_TO_MARKS = CALL_SPLIT | CALL_JOIN,
    CALL_FOLLOWS = 1 << 16, /* on wrapped memory, joins the group of the call before it */
    /* Worked out on the way. */
    CALL_POSTPONED = 1 << 4, /* see tasks/postpone.h */
    CALL_DEFERRED = 1 << 6,
    CALL_COMMUTES = 1 << 17, /* has RILL_COMMUTE accesses that it does not own yet */
    CALL_REDUCES = 1 << 18,  /* has RILL_REDUCE accesses */
    CALL_ON_DEVICE = 1 << 19,
    CALL_SKIPPED = 1 << 20,
    CALL_HAS_CHILDREN = 1 << 21,
    CALL_HAS_ID = 1 << 22,
    CALL_HAS_SCOPE = 1 << 23,
    CALL_HAS_EXTRA = 1 << 24, /* its storage is in `extra` */
    CALL_BRIEF = 1 << 25,
    CALL_RETURNED = 1 << 26, /* is queued only to be finished */
    CALL_PLACED = 1 << 27,   /* has a `placing` */
    CALL_AUTO = 1 << 28,     /* has yet to be given a device; see devices/chooser.h */
    CALL_CHOSEN = 1 << 29,   /* has been given one */
    CALL_TRACED = 1 << 30    /* has a `traced` */
};

/* One datum that a call names, and the call's place in its line. */
struct access {
    rill_data *data;
    struct line *line;
    rill_call *call;
    struct access *previous, *next; /* under the line's lock, like `granted` */
    struct line *nested;            /* where the call's children queue for this datum */
    void *partial;                  /* for RILL_REDUCE, the buffer that it accumulates into */
    uint8_t mode;
    bool granted;
    uint8_t followers; /* in a row up to here; see follow_into_group() */
    bool owns_bytes;   /* its `partial` is the datum itself */
    uint32_t checksum; /* see data/check.c */
};

/* A hold that belongs to the user. It is under the runtime's lock; see data/hold.c. */
struct acquisition {
    const rill_data *data;
    pthread_t thread;
    rill_call *hold;
    struct acquisition *earlier; /* of the same datum by the same thread */
    struct acquisition *previous, *next;
};

enum { CALL_STORAGE = 6 * CACHE_LINE, FEW_ACCESSES = 4 };

struct rill_call {
    _Atomic uint32_t pending;
    _Atomic uint32_t depth; /* the number of ancestors */
    _Atomic(rill_group *) group;
    _Atomic(rill_call *) parent;
    _Atomic uint64_t wanted_by; /* a wait that needs it; see workers/needs.c */
    uint32_t flags;
    int32_t priority;
    uint32_t n_access, n_buffers;
    struct access *access; /* no datum twice; sorted by datum, unless there are few */
    void **buffers;        /* as the user listed them: the data, and from the start their bytes */

    rill_task_fn *function;
    void *arg;
    void (*done)(void *arg, rill_status status);
    const char *name;
    struct failure *failure;
    uint64_t index; /* in its group */
    rill_device *device;
    rill_call *next; /* in whichever list its owner keeps it */

    _Alignas(CACHE_LINE) unsigned char storage[CALL_STORAGE];

    /* Each of these is set only along with its flag, or by its own module. */
    struct traced traced;
    rill_group children;
    uint64_t id;                   /* never reused; marks the data that the call creates */
    _Atomic(rill_group *) awaited; /* while its function waits; a hint for workers/obstacle.c */
    struct account *account;       /* see `debts` in its children */
    struct worker *lender;         /* NULL unless it is queued in a lane; see workers/lend.h */
    void *extra;
    struct placing *placing;
    void *scope;
    void (*free_scope)(void *scope);
    atomic_int hold;
    struct acquisition acquisition;
    struct milestone milestone;
    _Atomic uint64_t letter; /* the arrival of its latest one; see workers/mailbox.c */
    uint64_t visited;
    rill_call *next_visit, *next_batch;
    char kept_name[MAX_NAME + 1];
};

enum { SLAB_CALLS = 64 };

struct slab {
    rill_call calls[SLAB_CALLS];
    struct slab *next;
    size_t number; /* of slabs, counting this and the older ones */
};

/* Workers keep free calls of their own, and trade them here a slab's worth at a time. */
struct call_store {
    _Alignas(CACHE_LINE) struct spin lock;
    rill_call *batches;
    _Atomic(struct slab *) slabs; /* only grows; storing it publishes the new slab */
    size_t lent, crowd;           /* calls that seats have taken, and how many are too many */
    _Alignas(CACHE_LINE) atomic_bool is_crowded; /* a hint, which seldom changes */
};

/* A list of SLAB_CALLS free calls; NULL if there is no memory. */
rill_call *call_store_take(struct call_store *store);
void call_store_give(struct call_store *store, rill_call *batch);
void call_store_free(struct call_store *store);

static inline const char *task_name(const rill_task *task)
{
    return task->name ? task->name : "unnamed";
}

/* The depth of the group's calls. */
static ALWAYS_INLINE uint32_t group_depth(const rill_group *group)
{
    return group->parent ? LOAD_RELAXED(&group->parent->depth) + 1 : 0;
}

static ALWAYS_INLINE void call_join_group(rill_call *call, rill_group *group)
{
    rill_call *parent = group->parent;
    uint32_t depth = group_depth(group);
    STORE_RELAXED(&call->group, group);
    /* Pairs with call_ancestor(), which may not have seen the parent's slab yet. */
    atomic_store_explicit(&call->parent, parent, memory_order_release);
    STORE_RELAXED(&call->depth, depth);
    if (parent && UNLIKELY(depth % MILESTONE == 0))
        milestone_init(call);
}

/* Everything but its storage. The name is still the submitter's. */
static ALWAYS_INLINE void call_init(rill_call *call, rill_group *group, const rill_task *task)
{
    call->flags = task->flags;
    call->priority = task->priority;
    call->function = task->cpu;
    call->done = task->done;
    call->name = task_name(task);
    call->failure = NULL;
    call->device = NULL;
    call->index = group->submitted;
    STORE_RELAXED(&call->wanted_by, 0);
    call_join_group(call, group);
}

/* A call that another core touched last would otherwise cost one cache miss after another. */
static ALWAYS_INLINE void call_prefetch(const rill_call *call, size_t n_access)
{
    size_t lines = offsetof(rill_call, storage) / CACHE_LINE + MIN(n_access, FEW_ACCESSES) + 1;
    for (size_t i = 0; i < lines; i++)
        prefetch((const char *)call + i * CACHE_LINE);
}

/* Acquires what was released by the store that made the call ready. */
static inline bool call_claim(rill_call *call)
{
    uint32_t ready = CALL_READY;
    return LOAD_RELAXED(&call->pending) == ready &&
           atomic_compare_exchange_strong(&call->pending, &ready, 0);
}

/* Count off one thing that the call waited for. True if the caller now owns it. */
static inline bool call_unblock(rill_call *call)
{
    return atomic_fetch_sub(&call->pending, 1) == 1;
}

static inline rill_group *call_children(rill_call *call)
{
    if (!(call->flags & CALL_HAS_CHILDREN)) {
        call->flags |= CALL_HAS_CHILDREN;
        group_init(&call->children, LOAD_RELAXED(&call->group)->rt, call);
    }
    return &call->children;
}

/* The call's access to a datum; NULL if it has none. */
struct access *call_access(const rill_call *call, const rill_data *data);

/* Fail the call with this thread's last error, under the call's name. */
void call_fail(rill_call *call, rill_status status);

/* Skip the call because of `cause`, unless it has failed already. */
void call_skip(rill_call *call, struct failure *cause);

/* The function of a call that is there only to take its turn, or to have its data brought. */
rill_task_fn call_nothing;

#endif
