#include "scheduler/workers/quota.h"

#include "base/util.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

static size_t quota_in(const char *folder, bool v2)
{
    long long quota = number_at(folder, v2 ? "cpu.max" : "cpu.cfs_quota_us", 0);
    long long period = number_at(folder, v2 ? "cpu.max" : "cpu.cfs_period_us", v2);
    return quota > 0 && period > 0 ? (size_t)CEIL_DIV(quota, period) : SIZE_MAX;
}

/* Every ancestor's quota applies. In a container, only the mount's root may exist. */
static size_t quota_along(const char *mount, const char *path, bool v2)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%s%s", mount, v2 ? "" : "/cpu", path);
    size_t least = SIZE_MAX;
    for (char *end = folder + strlen(folder); end && end >= folder + strlen(mount);
         end = strrchr(folder, '/')) {
        *end = '\0';
        size_t cpus = quota_in(folder, v2);
        least = MIN(least, cpus);
    }
    return least;
}

static bool lists_cpu(char *controllers)
{
    for (char *name; (name = strsep(&controllers, ","));)
        if (!strcmp(name, "cpu"))
            return true;
    return false;
}

size_t quota_cpus(const char *membership, const char *mount)
{
    size_t least = SIZE_MAX;
    FILE *file = fopen(membership, "re");
    if (!file)
        return least;
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
        char *path = line; /* "number:controllers:path" */
        line[strcspn(line, "\n")] = '\0';
        strsep(&path, ":");
        char *controllers = strsep(&path, ":");
        bool v2 = path && !*controllers;
        size_t cpus = v2 || (path && lists_cpu(controllers)) ? quota_along(mount, path, v2) : least;
        least = MIN(least, cpus);
    }
    fclose(file);
    return least;
}
