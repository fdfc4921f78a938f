/* Allocation. A call that fails has set the message, which names `purpose`. Undo with free(). */
#ifndef BASE_ALLOC_H
#define BASE_ALLOC_H

#include <rill/status.h>
#include <stdlib.h>

void *alloc_zeroed(size_t count, size_t size, const char *purpose);

/* Aligned to a cache line, and not zeroed. */
void *alloc_aligned(size_t bytes, const char *purpose);

/* The same for a few lines, several times faster. Only free_lines() frees them. */
void *alloc_lines(size_t bytes, const char *purpose);
void free_lines(void *memory);

char *alloc_string(const char *text, const char *purpose);

/* Make room for `count` items in the array that `items` points to, by doubling. */
rill_status array_reserve(void *items, size_t *capacity, size_t count, size_t size,
                          const char *purpose);

#endif
