/* The task graphs that are measured. There is one at a time. */
#ifndef BENCH_TASKS_WORKLOADS_H
#define BENCH_TASKS_WORKLOADS_H

#include "bench/tasks/peer.h"

/* `size` is the number of tasks in a pattern, the side of a tile for "cholesky" or of the grid for
 * "jacobi", or a block's KiB for "butterfly". */
const struct workload *workload_make(const char *name, size_t size);

/* Lengthen each task of a pattern by this many turns of a loop. */
void workload_set_delay(uint64_t turns);

void workload_reset(void);
uint64_t workload_checksum(void);

enum { CHOLESKY_SIZE = 2048 };

#endif
