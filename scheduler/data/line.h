/* A line holds the unfinished accesses to one datum, in submission order, under a lock.
 *
 * The accesses at the front that can share the datum are granted. A call is ready once all of its
 * accesses are. A submit holds the locks of all its lines at once, taken in address order, which
 * puts all submits in one order and so rules out cycles. Children queue in a line of their own,
 * inside their parent's access. tasks/order.h has the steps that make calls ready.
 */
#ifndef SCHEDULER_DATA_LINE_H
#define SCHEDULER_DATA_LINE_H

#include "base/spin.h"

#include <rill/task.h>

/* How much of a datum a call needs; see tasks/halos.h. */
enum reach {
    REACH_WHOLE,
    REACH_HALO,         /* all of a tile, with its halo around it */
    REACH_EDGES,        /* only what lies in the call's halos */
    REACH_EDGES_ON_HOST /* the same, once a device has brought that to the host */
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
    uint8_t followers;    /* in a row up to here; see follow_into_group() */
    uint8_t reducing : 2; /* an enum reducing; see tasks/modes.c */
    uint8_t reach : 2;
    uint32_t checksum; /* see tasks/check.c */
};

enum line_state { LINE_OPEN, LINE_SPLIT, LINE_JOINED, LINE_LEASED, LINE_HALO };

struct worker;

/* A replay has empty lines to itself, and runs its tasks with no turns in them. Anyone else who
 * would enter one first breaks the lease, which puts the unfinished tasks in their lines. */
struct lease {
    atomic_size_t refs;               /* one may be taken under the lock of a leased line */
    _Atomic(struct worker *) breaker; /* who is entering those tasks */
    void (*break_and_release)(struct lease *lease, struct worker *self);
};

struct line {
    struct spin lock;
    uint8_t state;
    bool released;   /* the datum has no handles left */
    bool exclusive;  /* a RILL_COMMUTE call is running, or a reducer has the datum's own bytes */
    uint32_t blocks; /* from splits, that keep the datum alive */
    struct access *last;
    struct failure *refusal;      /* a refused task was to write it, and nothing has since */
    union {                       /* for the mode that is granted, and NULL once none of that is */
        rill_call *parked;        /* RILL_COMMUTE calls that wait for `exclusive` */
        struct partial *partials; /* results of RILL_REDUCE that no call is using */
        struct lease *lease;      /* with LINE_LEASED */
    };
    size_t reducers_to_come; /* granted, and not yet begun */
    struct partition *partition;
    union {
        void *bytes;            /* in a nested line, the parent's partial result, if it has one */
        _Atomic uint64_t taint; /* in a datum's own line; see taint.h */
    };
    struct history *history; /* see trace/history.c */
};

_Static_assert(sizeof(struct line) <= CACHE_LINE, "a submit touches one cache line of it");

static inline bool modes_share(unsigned a, unsigned b)
{
    return a == b && a != RILL_WRITE && a != RILL_READ_WRITE;
}

/* With the lock held. Returns whether the access is granted. */
static inline bool line_enter(struct line *line, struct access *access)
{
    struct access *last = line->last;
    access->previous = last;
    access->next = NULL;
    access->granted = !last || (last->granted && modes_share(last->mode, access->mode));
    if (UNLIKELY(access->mode == RILL_REDUCE))
        line->reducers_to_come += access->granted;
    if (last)
        last->next = access;
    line->last = access;
    return access->granted;
}

/* With the lock held: whether nothing keeps the datum alive. */
static inline bool line_is_dead(const struct line *line)
{
    return line->released && !line->last && !line->blocks;
}

#endif
