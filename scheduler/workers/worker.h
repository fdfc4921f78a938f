/* A worker is a seat at the runtime: what one thread needs to submit, run and wait.
 *
 * Pool threads and lane threads each keep one. A caller takes a free one for the length of a call,
 * so nothing is left behind in its thread. Other threads touch only the deque, the inbox, the
 * sleeper and the atomics.
 */
#ifndef SCHEDULER_WORKERS_WORKER_H
#define SCHEDULER_WORKERS_WORKER_H

#include "scheduler/workers/deque.h"
#include "scheduler/workers/runtime.h"
#include "scheduler/workers/signals.h"
#include "scheduler/workers/stack.h"

#include <stdlib.h>

enum { WORKER_NAME_SIZE = 64 };

/* What a seat has got done; see execution/spare.c. */
struct progress {
    uint64_t finished, wakes;
    int64_t cpu_time;
    bool is_working;
};

struct worker {
    rill_runtime *rt;
    rill_call *current; /* whose function is running */
    unsigned depth;     /* of task functions and callbacks on the stack */
    int domain;
    struct thread *occupant;
    struct worker *outer; /* the thread's seat in another runtime, further up the stack */

    rill_call *free_calls, *spare_calls; /* the spare list is a whole batch, or empty */
    size_t n_free;
    rill_group *tally_group; /* finished calls that their group has not been told of */
    int64_t tally;
    uint64_t ids;
    int until_sample;
    bool takes_oldest;            /* see ready_take() */
    bool blocks_signals;          /* see signals.h */
    int64_t sampled_at, tick;     /* see execution/run.c */
    int64_t sampled_length;       /* until it next runs out of work */
    int64_t idle_since, steal_at; /* see queues/steal.h */
    int64_t lull_ended;
    rill_call *last_blocked; /* of those submitted here; this and the next: see needs.c */
    bool searched_in_vain;
    rill_task_fn *borrowers_function; /* this and the next: see lend.h */
    _Atomic(rill_call *) borrower;
    rill_group *group;    /* for Rill's own tasks, when they are submitted outside any task */
    struct mailbox *sent; /* see queues/mailbox.h */
    void *spare_stack;    /* may be NULL */
    /* Calls begun and finished at this seat. Storing `finished` releases the call's effects. */
    _Atomic uint64_t begun, finished;

    _Alignas(CACHE_LINE) atomic_bool taken; /* taking it acquires what leaving it released */
    bool for_callers;
    size_t index;
    const struct place *place;
    struct mailbox *inbox;         /* see queues/mailbox.h */
    _Atomic(struct worker *) next; /* all seats; the list only grows */
    pthread_t thread;
    _Atomic clockid_t cpu_clock; /* its last occupant's, as a hint */
    struct lane *lane;           /* if it is a lane thread's */
    char name[WORKER_NAME_SIZE];

    _Alignas(CACHE_LINE) _Atomic int64_t slack; /* a hint; see queues/affinity.h */
    atomic_size_t invitations; /* unfinished helpers of its replays; see submission/replay.c */

    _Alignas(CACHE_LINE) struct tracer trace;
    struct sleeper sleeper;
    /* What it sleeps in. These are published by the sleeper's signal; see execution/deadlock.h. */
    _Atomic(rill_call *) sleeping_task;
    _Atomic(pthread_t) sleeping_thread;
    atomic_bool has_deadline, gives_way;
    struct deque deque;
    struct progress watched; /* belongs to the spare on watch */
};

/* One struct, because each thread-local costs a call to find. */
extern _Thread_local struct thread {
    struct worker *seat; /* while it is inside a call */
    struct last_error *error;
    struct stack stack;
    clockid_t cpu_clock;
    size_t favourite; /* the index of the seat that it took last, so that it keeps to its own */
} this_thread;

#define FOR_EACH_WORKER(seat, first) \
    for (struct worker *seat = (first); seat; (seat) = atomic_load(&(seat)->next))

/* Whether it is a seat that a caller or a lane has added to the pool's. */
static inline bool worker_is_guest(const struct worker *seat)
{
    return seat->index >= seat->rt->settings.workers;
}

/* The worker whose place it has: a guest borrows the first one's. */
static inline size_t worker_place_index(const struct worker *seat)
{
    return worker_is_guest(seat) ? 0 : seat->index;
}

/* The seats that callers and lanes have added to the pool's. */
static inline struct worker *workers_added(const rill_runtime *rt)
{
    return atomic_load(&rt->workers[rt->settings.workers - 1].next);
}

rill_status workers_create(rill_runtime *rt);
rill_status workers_start(rill_runtime *rt, void *(*body)(void *));
void workers_stop(rill_runtime *rt);
void workers_free(rill_runtime *rt);

/* Start a thread that runs `body(*seat)`, adding a seat if that is NULL. The texts are for its
 * track in a trace. */
rill_status worker_spawn(rill_runtime *rt, const char *name, const char *kind,
                         void *(*body)(void *), struct lane *lane, struct worker **seat);

/* For such a thread to call first. */
void worker_settle_in(struct worker *self);

/* This thread's seat at `rt`; NULL if it is not inside a call on it. */
struct worker *worker_here(const rill_runtime *rt);

/* The worker whose place this thread has. */
static inline size_t worker_place_here(const rill_runtime *rt)
{
    const struct worker *self = worker_here(rt);
    return self ? worker_place_index(self) : 0;
}

struct visit {
    struct thread *seated; /* if the seat was taken for this visit */
};

/* Take a free seat for a caller, adding one if need be. */
struct worker *worker_find_seat(rill_runtime *rt, struct thread *thread);

/* Bracket a public call. NULL, with the message set, if `rt` cannot be used. */
static ALWAYS_INLINE struct worker *worker_enter(rill_runtime *rt, struct visit *visit,
                                                 const char *function)
{
    struct thread *thread = &this_thread;
    __asm__("" : "+r"(thread)); /* or the compiler would find it again for each use */
    struct worker *self = thread->seat;
    visit->seated = NULL;
    if (rt && self && self->rt == rt)
        return self;
    if (runtime_check(rt, function) || !rt)
        return NULL;
    if (self && (self = worker_here(rt)))
        return self;
    self = rt->workers;
    if (UNLIKELY(!thread->error || thread->favourite || atomic_exchange(&self->taken, true)) &&
        !(self = worker_find_seat(rt, thread)))
        return NULL;
    visit->seated = thread;
    self->outer = thread->seat;
    self->occupant = thread;
    STORE_RELAXED(&self->cpu_clock, thread->cpu_clock);
    return thread->seat = self;
}

static inline void worker_leave(struct worker *self, const struct visit *visit)
{
    if (visit->seated) {
        visit->seated->seat = self->outer;
        /* Pairs with the exchange by which the next caller takes the seat. */
        atomic_store_explicit(&self->taken, false, memory_order_release);
    }
}

enum { SEAT_BITS = 20 };

/* Unique in the runtime, and never 0. The part above SEAT_BITS counts up. */
static inline uint64_t worker_new_id(struct worker *self)
{
    return ++self->ids << SEAT_BITS | self->index;
}

static ALWAYS_INLINE bool worker_lacks_stack(const struct worker *self)
{
    return stack_is_short(&self->occupant->stack);
}

/* On one of Rill's threads, with no task on its stack. */
static inline void signals_before_sleep(struct worker *self)
{
    if (!self->blocks_signals)
        signals_block(NULL);
    self->blocks_signals = true;
}

/* On any thread, before it may run the program's code. */
static inline void signals_before_work(struct worker *self)
{
    if (UNLIKELY(self->blocks_signals)) {
        pthread_sigmask(SIG_SETMASK, &self->rt->signal_mask, NULL);
        self->blocks_signals = false;
    }
}

/* sleep_listen(), where new work will find it if it has an appetite. */
void worker_listen(struct worker *self, enum appetite appetite, bool has_deadline, bool gives_way);

/* Wake a thread that takes any work, as near to the worker `near` as there is one. */
bool workers_wake_one(rill_runtime *rt, size_t near);

#endif
