#include "scheduler/topology/quota.h"

#include "base/util.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A number from a file's first line; 0 if there is none, as in "max". */
static long long number_at(const char *folder, const char *name, int column)
{
    char path[PATH_MAX + 32], line[64] = "", *rest = line;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    bool read = fgets(line, sizeof line, file);
    fclose(file);
    long long value = 0;
    for (int i = 0; read && i <= column; i++)
        value = strtoll(rest, &rest, 10);
    return value;
}

static size_t cpus_in(const char *folder, bool v2)
{
    long long quota = number_at(folder, v2 ? "cpu.max" : "cpu.cfs_quota_us", 0);
    long long period = number_at(folder, v2 ? "cpu.max" : "cpu.cfs_period_us", v2);
    return quota > 0 && period > 0 ? (size_t)CEIL_DIV(quota, period) : SIZE_MAX;
}

/* v1 writes "no limit" as a huge number. */
static size_t bytes_at(const char *folder, const char *name)
{
    long long bytes = number_at(folder, name, 0);
    return bytes > 0 && bytes / getpagesize() < sysconf(_SC_PHYS_PAGES) ? (size_t)bytes : SIZE_MAX;
}

/* Past memory.high a process is throttled, and past the others it is killed. */
static size_t memory_in(const char *folder, bool v2)
{
    size_t most = bytes_at(folder, v2 ? "memory.max" : "memory.limit_in_bytes");
    size_t high = v2 ? bytes_at(folder, "memory.high") : SIZE_MAX;
    return MIN(most, high);
}

struct controller {
    const char *name;
    size_t (*limit_in)(const char *folder, bool v2);
};

/* Every ancestor's limit applies. In a container, only the mount's root may exist. */
static size_t limit_along(struct controller controller, const char *mount, const char *path,
                          bool v2)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/%s%s", mount, v2 ? "." : controller.name, path);
    size_t least = SIZE_MAX;
    for (char *end = folder + strlen(folder); end && end > folder + strlen(mount);
         end = strrchr(folder, '/')) {
        *end = '\0';
        size_t limit = controller.limit_in(folder, v2);
        least = MIN(least, limit);
    }
    return least;
}

static bool is_listed(const char *wanted, char *names)
{
    for (char *name; (name = strsep(&names, ","));)
        if (!strcmp(name, wanted))
            return true;
    return false;
}

static size_t share_of(struct controller controller, const char *membership, const char *mount,
                       size_t sharers)
{
    size_t least = SIZE_MAX;
    FILE *file = fopen(membership, "re");
    if (!file)
        return least;
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
        char *path = line; /* "number:controllers:path" */
        line[strcspn(line, "\n")] = '\0';
        strsep(&path, ":");
        char *names = strsep(&path, ":");
        bool v2 = path && !*names;
        if (v2 || (path && is_listed(controller.name, names))) {
            size_t limit = limit_along(controller, mount, path, v2);
            least = MIN(least, limit);
        }
    }
    fclose(file);
    return least == SIZE_MAX ? least : MAX(least / sharers, 1);
}

struct quota quota_read(const char *membership, const char *mount, size_t sharers)
{
    return (struct quota){
        share_of((struct controller){"cpu", cpus_in}, membership, mount, sharers),
        share_of((struct controller){"memory", memory_in}, membership, mount, sharers),
    };
}
