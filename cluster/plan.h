/* A plan is one rank's steps in a collective. Each collective takes O(log ranks) of them. */
#ifndef CLUSTER_PLAN_H
#define CLUSTER_PLAN_H

#include "cluster/exchange.h"

enum { NOBODY = -1, MOST_LEVELS = 31, MOST_ROUNDS = MOST_LEVELS + 1, FEW_STEPS = 6 };

struct piece {
    int peer;
    char *bytes;
    size_t size;
};

/* Send and receive at once. Then, if there is an `into`, give it `size` bytes: those of `first`,
 * combined with any `second`. */
struct step {
    uint32_t number; /* the same on both sides */
    bool agrees;     /* it is a round of the agreement */
    struct piece out, in;
    char *into;
    const char *first, *second;
    size_t size;
};

struct plan {
    struct step *steps;
    size_t count;
    char *scratch;

    /* These spare a small collective two allocations. */
    struct step few_steps[FEW_STEPS];
    _Alignas(max_align_t) char little_scratch[64];
};

/* False without memory. Free it in either case. */
bool plan_make(struct plan *plan, const struct exchange *x, const void *in, void *out);
void plan_free(struct plan *plan);

/* Every plan starts with the same rounds, whatever the collective. In each, a rank tells another
 * what it is doing, or the first failure that it has heard of; by the last, all know. They are the
 * steps of a small all-reduce, which therefore sends its data with them and needs no others.
 *
 * This adds them, with no data, to a plan that has room for MOST_ROUNDS. */
void plan_agreement(struct plan *plan, const rill_mpi *mpi);

#endif
