/* The owner's side of a cached copy. */
#ifndef CLUSTER_REUSE_H
#define CLUSTER_REUSE_H

#include "cluster/rank.h"

/* Before the copy's first reader, and before each later one. */
void reuse_send(rill_mpi *mpi, rill_group *group, rill_data *data, const char *layout, int runner);
void reuse_answer(rill_mpi *mpi, rill_group *group, rill_data *data, const char *layout, int runner,
                  bool has_changed);

#endif
