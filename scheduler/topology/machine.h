/* What hwloc and the kernel say of the machine, as far as this process may use it. */
#ifndef SCHEDULER_TOPOLOGY_MACHINE_H
#define SCHEDULER_TOPOLOGY_MACHINE_H

#include <hwloc.h>
#include <rill/status.h>
#include <stdbool.h>

/* `here` becomes the CPU that the caller is on. Free even after failure. */
rill_status machine_load(hwloc_topology_t *machine, bool keeps_affinity, size_t *here);
void machine_free(hwloc_topology_t machine);

/* The slow cores of a hybrid processor, to be freed. NULL if there are none, or no memory. */
hwloc_bitmap_t machine_slow_cpus(hwloc_topology_t machine);

/* As numactl or set_mempolicy() gives it. Threads inherit it from the one that starts them. */
bool machine_has_memory_policy(void);

#endif
