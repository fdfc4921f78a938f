/* The CPU time and memory that control groups allow this process; hwloc reads neither. */
#ifndef SCHEDULER_TOPOLOGY_QUOTA_H
#define SCHEDULER_TOPOLOGY_QUOTA_H

#include <stddef.h>

/* SIZE_MAX where there is no limit. */
struct quota {
    size_t cpus;   /* whole ones, and at least 1 */
    size_t memory; /* bytes */
};

/* One share of the tightest v1 or v2 limits, which `sharers` processes divide.
 * `membership` is /proc/self/cgroup and `mount` is /sys/fs/cgroup, except in tests. */
struct quota quota_read(const char *membership, const char *mount, size_t sharers);

#endif
