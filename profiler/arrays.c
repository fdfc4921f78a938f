#include "profiler/arrays.h"

#include <err.h>

void *must(void *allocated)
{
    if (!allocated)
        errx(1, "out of memory; record a shorter part of the run with rill_trace_start()");
    return allocated;
}

void *with_room(void *items, size_t count, size_t size)
{
    bool is_full = (count & (count - 1)) == 0;
    if (!is_full)
        return must(items);
    return must(count <= INT32_MAX ? reallocarray(items, count ? 2 * count : 1, size) : NULL);
}

static int by_value(const void *a, const void *b)
{
    return ORDER(*(const double *)a, *(const double *)b);
}

double median_of(double values[], size_t count)
{
    SORT(values, count, by_value);
    return count ? values[(count - 1) / 2] : 0;
}
