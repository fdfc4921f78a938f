/* An exchange is one rank's part in a message or a collective, and the argument of its task. */
#ifndef CLUSTER_EXCHANGE_H
#define CLUSTER_EXCHANGE_H

#include "cluster/rank.h"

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
const char *exchange_annotate(const struct exchange *x, char text[ANNOTATION_SIZE]);

static inline const char *exchange_annotation(const struct exchange *x, char text[ANNOTATION_SIZE])
{
    return rill_trace_is_on(x->mpi->rt) ? exchange_annotate(x, text) : NULL;
}

#endif
