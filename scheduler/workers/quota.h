/* The CPU time that control groups allow this process; hwloc does not read it. */
#ifndef SCHEDULER_WORKERS_QUOTA_H
#define SCHEDULER_WORKERS_QUOTA_H

#include <stddef.h>

/* The tightest v1 or v2 quota in whole CPUs, rounded up; SIZE_MAX if there is none.
 * `membership` is /proc/self/cgroup and `mount` is /sys/fs/cgroup, except in tests. */
size_t quota_cpus(const char *membership, const char *mount);

#endif
