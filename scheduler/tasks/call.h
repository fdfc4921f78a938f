/* A call is one submitted task, from its submit until it and its children have finished.
 *
 * Calls are recycled but never freed while the runtime is open, so a pointer to one can always be
 * followed. Queues rely on that: an entry is only a hint, and whoever changes `state` from
 * CALL_READY to CALL_CLAIMED owns the call. The atomic fields can be read without owning it, as
 * hints.
 */
#ifndef SCHEDULER_TASKS_CALL_H
#define SCHEDULER_TASKS_CALL_H

#include "scheduler/data/line.h"
#include "scheduler/tasks/group.h"
#include "scheduler/trace/events.h"
#include "scheduler/workers/worker.h"

#include <pthread.h>

/* What becomes of a call. Any value between the first two is a call that is blocked, and counts the
 * accesses that still wait for their turn. */
enum call_state {
    CALL_CLAIMED = 0,     /* a thread is taking it somewhere, running it or finishing it */
    CALL_READY = 1 << 30, /* it is queued, and any thread may claim it */
    CALL_DEFERRED, /* it ends when the program says so; only a hint, for execution/obstacle.c */
    CALL_GRANTED,  /* a hold, whose thread has its turn */
    CALL_ACQUIRED, /* the same, once the program has been given the bytes */
    CALL_FREE
};

/* `options`: what the submitter asked for. Rill's own tasks add these to a rill_task's flags. */
enum {
    CALL_PUBLIC_FLAGS = RILL_BLOCKING | RILL_EAGER | RILL_UNCANCELLABLE,
    /* When it runs. */
    CALL_EAGER = 1 << 3,     /* within the submit if it can */
    CALL_QUEUED = 1 << 4,    /* never there, whatever its function has cost */
    CALL_TENTATIVE = 1 << 5, /* only after rill_call_decide(); see api/defer.c */
    CALL_POSTPONED = 1 << 6, /* see submission/postpone.h */
    /* What it does with its turn. */
    CALL_LOOKS = 1 << 7, /* checks, brings and marks nothing */
    CALL_HOLD = 1 << 8,  /* gives it to a waiting thread; see submission/hold.h */
    CALL_SPLIT = 1 << 9, /* these two always run, and see to marks; see data/partition.h */
    CALL_JOIN = 1 << 10,
    CALL_SEES_TO_MARKS = CALL_SPLIT | CALL_JOIN,
    /* Who hears of it. */
    CALL_QUIET = 1 << 11,    /* cannot be cancelled, and fails its data but not its group */
    CALL_OP = 1 << 12,       /* a tensor op, in traces and messages */
    CALL_PART = 1 << 13,     /* shares a loop's pieces, in traces */
    CALL_UNTRACED = 1 << 14, /* bookkeeping; a failure is left to whatever needs its data */
    CALL_FOLLOWS = 1 << 15   /* on wrapped memory, joins the group of the call before it */
};

/* `steps`: what lies between being ready and its function. Most calls have none. */
enum {
    STEP_POSTPONE = 1 << 0, /* these four choose the thread, in this order */
    STEP_DEVICE = 1 << 1,
    STEP_AUTO = 1 << 2, /* see devices/chooser.h */
    STEP_BLOCKING = 1 << 3,
    STEP_COMMUTE = 1 << 4,    /* it has RILL_COMMUTE accesses that it does not own yet */
    STEP_REDUCE = 1 << 5,     /* it has RILL_REDUCE accesses */
    STEP_SKIP = 1 << 6,       /* its failure is another's, and its function is not called */
    STEP_ONLY_FINISH = 1 << 7 /* it has returned, or was withdrawn */
};

/* `parts`: the optional fields that are in use. */
enum {
    HAS_CHILDREN = 1 << 0,
    HAS_DEFERRAL = 1 << 1, /* one of those is no call */
    HAS_SCOPE = 1 << 2,
    HAS_HEAP_STORAGE = 1 << 3,
    HAS_PLACING = 1 << 4,
    HAS_TRACE = 1 << 5,
    HAS_ID = 1 << 6,
    HAS_LARGE_DATA = 1 << 7 /* has no field, but a preferred place; see queues/affinity.h */
};

/* A hold that belongs to the user. It is under the runtime's lock; see submission/hold.c. */
struct acquisition {
    const rill_data *data;
    pthread_t thread;
    rill_call *hold;
    struct acquisition *earlier; /* of the same datum by the same thread */
    struct acquisition *previous, *next;
};

enum { CALL_STORAGE = 6 * CACHE_LINE, FEW_ACCESSES = 4 };

/* See ancestry.h. */
struct milestone {
    _Atomic(rill_call *) near, far; /* storing them publishes their slabs, like `parent` */
    _Atomic uint64_t verdict;       /* see group_is_cancelled(); 0 is none */
};

/* For a call that may run on a device. One block of memory, which the call owns. */
struct placing {
    const rill_task_variant *variant; /* NULL unless the user waits for it; see devices/sync.c */
    size_t n_buffers, arg_size;       /* as the user gave them */
    uint64_t doubts;                  /* see devices/sync.c */
    bool calls_back;                  /* its `done` is Rill's, but may call the user's */

    /* For `auto`; see devices/chooser.c. */
    uint64_t candidates; /* a bit for each device */
    uint64_t key;        /* calls with one key cost about the same */
    bool is_queued, is_chosen, is_timed;
};

/* A scope that the layer above frees at the call's end. */
struct call_scope {
    void *scope;
    void (*free)(void *scope);
};

struct call_hold {
    atomic_bool is_decided; /* whoever sets it first has either granted or abandoned the hold */
    struct acquisition acquisition;
};

/* What lets others find a call in the middle of a queue or a line. */
struct call_search {
    _Atomic(rill_group *) awaited; /* while its function waits; a hint for execution/obstacle.c */
    _Atomic uint64_t letter;       /* the arrival of its latest one; see queues/mailbox.c */
    uint64_t visited;              /* this and the next: see queues/needs.c */
    rill_call *next_visit;
};

struct rill_call {
    /* Its place in the schedule. */
    _Atomic uint32_t state;
    _Atomic uint32_t depth; /* the number of ancestors */
    _Atomic(rill_group *) group;
    _Atomic(rill_call *) parent;
    _Atomic uint64_t wanted_by; /* a wait that needs it; see queues/needs.c */
    uint16_t options;
    uint8_t steps, parts;
    int32_t priority;
    uint32_t n_access, n_buffers;
    struct access *access; /* no datum twice; sorted by datum, unless there are few */
    void **buffers;        /* as the user listed them: the data, and from the start their bytes */

    /* What it runs. */
    rill_task_fn *function;
    void *arg;
    void (*done)(void *arg, rill_status status);
    const char *name;
    struct failure *failure;
    uint64_t index; /* in its group */
    rill_device *device;
    rill_call *next; /* in whichever list its owner keeps it */

    _Alignas(CACHE_LINE) unsigned char storage[CALL_STORAGE];

    /* Each of these is set only along with its bit in `parts`. */
    rill_group children;
    uint64_t id; /* never reused; marks the data that the call creates */
    struct call_scope scope;
    void *heap_storage;
    struct placing *placing;
    struct traced traced;

    /* Each of these belongs to one module. */
    struct call_hold hold;
    struct call_search search;
    struct milestone milestone;
    struct account *account; /* see `debts` in its children */
    struct worker *lender;   /* NULL unless it is queued in a lane; see execution/lend.h */
    rill_call *next_batch;
    char kept_name[MAX_NAME + 1];
};

static inline uint32_t call_state(const rill_call *call)
{
    return LOAD_RELAXED(&call->state);
}

/* For its owner, where nothing is published with it. */
static inline void call_set_state(rill_call *call, enum call_state state)
{
    STORE_RELAXED(&call->state, state);
}

static inline bool state_is_blocked(uint32_t state)
{
    return state > CALL_CLAIMED && state < CALL_READY;
}

/* Whether it is blocked or ready, so that no thread has it. */
static inline bool state_is_waiting(uint32_t state)
{
    return state > CALL_CLAIMED && state <= CALL_READY;
}

/* Whether auto has given it a device. */
static inline bool call_was_chosen(const rill_call *call)
{
    return call->parts & HAS_PLACING && call->placing->is_chosen;
}

static inline const char *task_name(const rill_task *task)
{
    return task->name ? task->name : "unnamed";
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
    return call_state(call) == ready &&
           atomic_compare_exchange_strong(&call->state, &ready, CALL_CLAIMED);
}

/* Count off one thing that the call waited for. True if the caller now owns it. */
static inline bool call_unblock(rill_call *call)
{
    return atomic_fetch_sub(&call->state, 1) == 1;
}

static inline rill_group *call_children(rill_call *call)
{
    if (!(call->parts & HAS_CHILDREN)) {
        call->parts |= HAS_CHILDREN;
        group_init(&call->children, LOAD_RELAXED(&call->group)->rt, call);
    }
    return &call->children;
}

/* Of the running task; 0 if there is none. */
static inline uint64_t worker_task_id(struct worker *self)
{
    rill_call *call = self->current;
    if (call && !(call->parts & HAS_ID)) {
        call->parts |= HAS_ID;
        call->id = worker_new_id(self);
    }
    return call ? call->id : 0;
}

/* The call's access to a datum; NULL if it has none. */
struct access *call_access(const rill_call *call, const rill_data *data);

/* Fail the call with this thread's last error, under the call's name. */
void call_fail(rill_call *call, rill_status status);

/* Skip the call because of `cause`, unless it has failed already. */
void call_skip(rill_call *call, struct failure *cause);

/* The function of a call that is there only to take its turn, or to have its data brought. */
rill_task_fn call_nothing;

/* With the runtime's lock held. The load acquires the hold's `acquisition`. */
static inline bool hold_is_this_threads(const rill_call *call)
{
    return atomic_load(&call->state) == CALL_ACQUIRED &&
           pthread_equal(call->hold.acquisition.thread, pthread_self());
}

/* Acquires what hold_grant() released. */
static inline bool hold_is_granted(const rill_call *hold)
{
    return atomic_load(&hold->state) == CALL_GRANTED;
}

/* Whether any call ends only when the program says so: it is acquired, deferred or undecided. */
bool holds_are_with_program(rill_runtime *rt);

#endif
