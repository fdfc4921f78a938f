/* An exchange is one rank's part in a message or a collective. It is a task's argument, and defers
 * that task until its bytes have moved. If the task never starts, the other ranks are told why. */
#ifndef CLUSTER_EXCHANGE_H
#define CLUSTER_EXCHANGE_H

#include "cluster/cluster.h"

enum verb { SEND, RECEIVE, BROADCAST, ALL_REDUCE, ALL_GATHER, SCATTER };
extern const char *const verb_names[SCATTER + 1];

struct exchange {
    /* A message's own. For a collective: the root, its number, and the size of a rank's part. */
    struct transfer transfer;
    rill_mpi *mpi;
    rill_call *call; /* once it has started */
    uint8_t verb, dtype, op;
    bool has_place; /* in the order that the ranks share, so another waits for it */
    char layout[LAYOUT_SIZE];
};

/* These take the exchange's place in the order. After a failure too, one of the calls that submit
 * or refuse it must follow. */
rill_status exchange_tagged(struct exchange *x, rill_mpi *mpi, enum verb verb, int peer,
                            uint64_t tag);
void exchange_owned(struct exchange *x, rill_mpi *mpi, enum verb verb, int peer);
void exchange_at(struct exchange *x, rill_mpi *mpi, enum verb verb, struct address address);
rill_status exchange_collective(struct exchange *x, rill_mpi *mpi, enum verb verb, int root);

rill_status exchange_set_op(struct exchange *x, rill_dtype dtype, rill_mpi_op op);

/* Say what is exchanged, for the ranks to compare. `what` may be NULL. */
void exchange_describe(struct exchange *x, size_t size, const char *what);

/* What joins the ranks' tasks in a report; NULL if there is no trace. */
enum { ANNOTATION_SIZE = 128 };
const char *exchange_annotation(const struct exchange *x, char text[ANNOTATION_SIZE]);

/* Wait, and run tasks, while `peer` has too many of this rank's messages still to receive. */
void exchange_make_room(rill_mpi *mpi, rill_group *group, int peer);

/* As a task of the group. Either datum may be NULL if this rank has no use for it. */
rill_status exchange_submit(struct exchange *x, rill_group *group, rill_data *in, rill_data *out);

/* The same for a send that the program has asked for. With one worker it runs tasks until that has
 * started, or none is ready. */
rill_status exchange_send(struct exchange *x, rill_group *group, rill_data *in);

/* As exchange_submit() for a receive, with a `done` that calls exchange_done() and does more. */
rill_status exchange_receive(struct exchange *x, rill_group *group, rill_data *out,
                             void (*done)(void *exchange, rill_status status));

/* Report this thread's last error as a refused submit would. `x` and `out` may be NULL. */
rill_status exchange_refuse(struct exchange *x, rill_group *group, rill_data *out,
                            rill_status status, const char *function);

/* The task's function, and its `done`. */
rill_status exchange_start(struct exchange *x, rill_call *call, const void *in, void *out);
void exchange_done(void *exchange, rill_status status);

/* ---- collective.c ---- */

/* A failure means that nothing has been posted. */
rill_status collective_start(const struct exchange *x, rill_call *call, const void *in, void *out);
void collective_abandon(const struct exchange *x, rill_status status);

/* ---- combine.c ---- */

typedef void combine_fn(void *into, const void *first, const void *second, size_t bytes);

/* NULL if there is none. */
combine_fn *combiner(rill_dtype dtype, rill_mpi_op op);

#endif
