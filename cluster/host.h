/* What ranks on one host must not all take: its cores, its devices, its control group's
 * limits, and the trace's name. */
#ifndef CLUSTER_HOST_H
#define CLUSTER_HOST_H

#include "cluster/rank.h"

/* Start `mpi->rt` on this rank's share of its host. Every rank calls it, even with NULL `options`,
 * which only takes part in the sharing. */
rill_status host_start_runtime(MPI_Comm comm, rill_mpi *mpi, const rill_options *options);

#endif
