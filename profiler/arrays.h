/* Memory for a command that has nothing to do without it: on failure these print why, and exit. */
#ifndef PROFILER_ARRAYS_H
#define PROFILER_ARRAYS_H

#include "base/util.h"

#include <stdbool.h>
#include <stdlib.h>

void *must(void *allocated) __attribute__((returns_nonnull));

/* Zeroed, with one to spare. */
#define NEW(type, count) ((type *)must(calloc((size_t)(count) + 1, sizeof(type))))

/* The new last item of an array that has grown only in this way. Its indices fit 31 bits. */
#define APPEND(items, count) \
    (*((items) = with_room(items, count, sizeof *(items)), &(items)[(count)++]))
void *with_room(void *items, size_t count, size_t size) __attribute__((returns_nonnull));

#define SORT(items, count, order) ((count) ? qsort(items, count, sizeof *(items), order) : (void)0)
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* It sorts them. 0 if there are none. */
double median_of(double values[], size_t count);

#endif
