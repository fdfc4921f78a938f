#include "cluster/crowding.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* In milliseconds. A receiver that takes a message this often slows its senders down instead,
     * so that a stream to a slower rank never fills a disk. */
    PATIENCE = 1000,
    /* One that cannot make room may still be merely slow, and has this long to take a message. */
    LAST_PATIENCE = 15000,
    KNOCKS = 3, /* spread over that time, before a sender gives up */
    CAUSE_SIZE = 512
};

/* NOLINTBEGIN(*MPI-Checker): later calls test the requests */
static void open_door(struct crowding *c, int door)
{
    MPI_Irecv(NULL, 0, MPI_BYTE, door / c->doors_each, 0, c->comm, &c->doors[door]);
}

/* A ticker always replies, however long its file takes, so its rank lets only one knock end. */
bool crowding_open(struct crowding *c, MPI_Comm comm, bool has_ticker)
{
    int ranks;
    MPI_Comm_size(comm, &ranks);
    *c = (struct crowding){comm, calloc((size_t)ranks, sizeof *c->neighbours),
                           calloc((size_t)ranks, KNOCKS * sizeof(MPI_Request)),
                           calloc((size_t)ranks, KNOCKS * sizeof(int)),
                           .doors_each = has_ticker ? 1 : KNOCKS};
    if (!c->neighbours || !c->doors || !c->knocked)
        return false;
    for (int peer = 0; peer < ranks; peer++)
        c->neighbours[peer].knock = MPI_REQUEST_NULL;
    for (; c->n_doors < ranks * c->doors_each; c->n_doors++)
        open_door(c, c->n_doors);
    return true;
}

void crowding_close(struct crowding *c, bool may_call_mpi)
{
    for (int door = 0; may_call_mpi && door < c->n_doors; door++) {
        MPI_Cancel(&c->doors[door]);
        MPI_Wait(&c->doors[door], MPI_STATUS_IGNORE);
    }
    free(c->neighbours);
    free(c->doors);
    free(c->knocked);
}

/* ---- The receiver ---- */

/* The rest of the sender's credit may be in a receipt that is not due yet. */
static bool is_full(const struct matcher *m, int peer)
{
    return m->backlog.shares[peer].bytes >= m->wire.allowance - m->wire.allowance / 16;
}

static void make_room(struct crowding *c, struct matcher *m, int peer, int64_t now)
{
    struct share *share = &m->backlog.shares[peer];
    c->neighbours[peer].spill_error = 0;
    if (!is_full(m, peer) || m->is_closed)
        return;
    if (!share->full_since)
        share->full_since = now;
    int error = now - share->full_since >= PATIENCE ? backlog_spill(&m->backlog, peer) : 0;
    if (now - share->full_since >= LAST_PATIENCE)
        c->neighbours[peer].spill_error = error;
}

void crowding_lose_patience(struct matcher *m)
{
    for (int peer = 0; peer < m->wire.size; peer++)
        if (is_full(m, peer))
            m->backlog.shares[peer].full_since = -LAST_PATIENCE;
}

static void reply(struct wire *w, int peer, int error)
{
    char why[CAUSE_SIZE] = "";
    if (error == EFBIG)
        snprintf(why, sizeof why,
                 "its file for the rest has reached %d GiB, or the limit of `ulimit -f`",
                 SPILL_MOST_GIB);
    else if (error)
        snprintf(why, sizeof why, "it cannot move them to a file in %s (see TMPDIR): %s",
                 spill_folder(), strerror(error));
    wire_tell(w, (struct address){peer, RECEIPT}, error ? RILL_ERR_LIMIT : RILL_OK, why);
}

static void answer_knocks(struct crowding *c, struct wire *w)
{
    int count = 0;
    MPI_Testsome(c->n_doors, c->doors, &count, c->knocked, MPI_STATUSES_IGNORE);
    for (int i = 0; i < count; i++) {
        int peer = c->knocked[i] / c->doors_each;
        reply(w, peer, c->neighbours[peer].spill_error);
        open_door(c, c->knocked[i]);
        w->unsettled--;
    }
}

/* ---- The sender ---- */

static void give_up(struct outbox *o, int peer, const char *why)
{
    const struct wire *w = o->wire;
    char cause[2 * CAUSE_SIZE];
    snprintf(cause, sizeof cause,
             "rank %d holds its limit of %d KiB of unreceived messages from rank %d, and %s", peer,
             (int)(w->allowance >> 10), w->rank, why);
    outbox_give_up(o, peer, cause);
}

static void see_whether_knock_ended(struct neighbour *n, struct wire *w, int64_t now)
{
    int has_ended = false;
    if (n->knock != MPI_REQUEST_NULL)
        MPI_Test(&n->knock, &has_ended, MPI_STATUS_IGNORE);
    if (has_ended) {
        n->unanswered++;
        n->silent_since = now;
        w->unsettled--;
        w->events++;
    }
}

/* The last knock's reply has its time to come too. */
static void watch(struct crowding *c, struct matcher *m, struct outbox *o, int peer, int64_t now)
{
    struct neighbour *n = &c->neighbours[peer];
    struct sender *heard = &m->senders[peer];
    struct wire *w = &m->wire;
    bool waits = o->routes[peer].held.first && wire_is_crowded(w, peer);
    see_whether_knock_ended(n, w, now);
    if (waits && heard->refusal)
        give_up(o, peer, heard->refusal);
    bool is_due = now - n->silent_since >= (n->unanswered ? LAST_PATIENCE / KNOCKS : PATIENCE);
    if (!waits || heard->has_replied || !n->silent_since) {
        n->unanswered = 0;
        n->silent_since = waits ? now : 0;
    } else if (is_due && n->unanswered == KNOCKS) {
        give_up(o, peer,
                "it stays in MPI's own calls, where it cannot make room without "
                "MPI_THREAD_MULTIPLE");
    } else if (is_due && n->knock == MPI_REQUEST_NULL) {
        MPI_Issend(NULL, 0, MPI_BYTE, peer, 0, c->comm, &n->knock);
        w->unsettled += 2; /* the requests at both ends */
    }
    heard->has_replied = false;
    free(heard->refusal);
    heard->refusal = NULL;
}
/* NOLINTEND(*MPI-Checker) */

void crowding_sweep(struct crowding *c, struct matcher *m, struct outbox *o, int64_t now)
{
    for (int peer = 0; peer < m->wire.size; peer++) {
        make_room(c, m, peer, now);
        watch(c, m, o, peer, now);
    }
    answer_knocks(c, &m->wire);
}
