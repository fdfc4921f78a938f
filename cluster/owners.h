/* Data with an owner. Every rank sees the same submits, so an owner knows with no word from the
 * others which of them has a copy, and when each will expect one. Whether a copy is still up to
 * date is the job of reuse.c and fetch.c. */
#ifndef CLUSTER_OWNERS_H
#define CLUSTER_OWNERS_H

#include "cluster/rank.h"

/* For when every rank knows that a datum, which may have no owner, has changed. */
void owned_forget_copies(rill_mpi *mpi, rill_data *data);
void owned_free_all(rill_mpi *mpi);

#endif
