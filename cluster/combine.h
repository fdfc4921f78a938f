/* The element-wise loops of an all-reduce. */
#ifndef CLUSTER_COMBINE_H
#define CLUSTER_COMBINE_H

#include <rill/mpi.h>

typedef void combine_fn(void *into, const void *first, const void *second, size_t bytes);

/* NULL if there is none. */
combine_fn *combiner(rill_dtype dtype, rill_mpi_op op);

#endif
