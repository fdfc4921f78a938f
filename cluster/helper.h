/* The other ranks' part in a batch: a run of their own, which reads rank 0's questions, computes
 * them as the user says, and writes the answers. */
#ifndef CLUSTER_HELPER_H
#define CLUSTER_HELPER_H

#include "cluster/rank.h"

/* `batch` is NULL if it was refused. */
rill_status helper_run(rill_mpi *mpi, rill_group *group, const rill_batch *batch, uint64_t number);

#endif
