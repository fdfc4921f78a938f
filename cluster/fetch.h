/* The runner's side of a cached copy: bringing it the value that each reader needs.
 *
 * The owner sends a value once, and may overwrite its own straight away. So a cancel on the runner
 * must lose neither a value nor the word that there is a new one, although it ends the tasks that
 * wait for those. Their messages then go to an heir, which saves the value for the next reader.
 */
#ifndef CLUSTER_FETCH_H
#define CLUSTER_FETCH_H

#include "cluster/rank.h"

#include <stdatomic.h>

/* One copy's fetches that a later reader may depend on. One that is all zeros has none. */
struct fetches {
    _Atomic(struct fetch *) newest; /* it changes under `mpi->lock` */
};

enum { OWNED_LAYOUT_SIZE = 32 };

struct copy {
    rill_data *data; /* NULL if there was no memory for it */
    size_t size;
    const char *layout; /* in OWNED_LAYOUT_SIZE bytes */
    int owner;
    struct fetches *fetches;
};

/* Before the copy's first reader, and before each later one; see reuse.c. */
void fetch_first(rill_mpi *mpi, rill_group *group, struct copy copy);
void fetch_again(rill_mpi *mpi, rill_group *group, struct copy copy);

/* No later reader needs what they bring: the copy has been written here, or is dropped. */
void fetches_forget(rill_mpi *mpi, struct fetches *fetches);

#endif
