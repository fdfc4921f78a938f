/* What a thread waits for, which also decides what it may run meanwhile. */
#ifndef SCHEDULER_QUEUES_GOAL_H
#define SCHEDULER_QUEUES_GOAL_H

#include "scheduler/memory/account.h"

#include <rill/task.h>

enum goal {
    WAIT_GROUP,   /* at most `level` of the group's calls are in flight */
    WAIT_BACKLOG, /* the same, or the runtime's backlog is at most `bytes` */
    WAIT_BUDGET,  /* `bytes` more fit in the memory budget; for a limit, or as WAIT_GROUP */
    WAIT_ACCOUNT, /* `account` has at most `bytes` */
    WAIT_HOLD,    /* `hold` has its turn */
    WAIT_ALL,     /* nothing is in flight */
    WAIT_STOP     /* the runtime is closing: a pool thread's whole life */
};

/* Every wait zeroes one, so it is kept small. */
struct wait {
    enum goal goal;
    bool never_sleeps; /* gives up with RILL_ERR_TIMEOUT where it would sleep */
    bool never_idles;  /* gives up as soon as it has nothing at hand to run */
    bool is_a_limit;   /* gives up where it cannot end, or only the program can end it */
    bool is_doubtful;  /* a limit that also gives up once nothing has changed for MEMORY_PATIENCE */
    rill_group *group;
    int64_t level;
    size_t bytes;
    rill_call *hold;
    const struct account *account;
    int64_t deadline; /* 0: none, as for any limit */

    /* The rest starts as zero, and is the wait's own. */
    uint64_t id;                       /* set if it may run only what it needs */
    uint32_t stamps_begin, stamps_end; /* the depths of the calls that it has stamped */
    int64_t idle_since;                /* or since it last looked at every call */
    int64_t stalled_since, next_look;  /* these and the next: see deadlock.c */
    uint32_t stalled_at;
    bool was_woken_for_work;
    bool is_up_to_program; /* it gave up, though it might yet have ended */
    bool is_anothers;      /* `group` is one that another task waits for, and may be gone */
    bool has_lent;         /* this and the next: see lend.h */
    rill_task_fn *trusted;
};

#endif
