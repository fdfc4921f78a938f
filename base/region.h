/* A region hands out memory that is all freed at once. It starts in a buffer of the caller's, so a
 * small one never calls malloc(). */
#ifndef BASE_REGION_H
#define BASE_REGION_H

#include "base/util.h"

#include <stdbool.h>
#include <string.h>

struct region {
    char *free;
    size_t room;
    struct region_block *blocks;
    bool has_failed; /* so a run of copies needs only one check, at its end */
};

void *region_grow(struct region *region, size_t bytes);
void region_free(struct region *region);

/* Aligned to 8 bytes, and not zeroed. These give NULL, with the message set, on failure. */
static inline void *region_take(struct region *region, size_t bytes)
{
    bytes = ROUND_UP(bytes, sizeof(int64_t));
    if (UNLIKELY(bytes > region->room))
        return region_grow(region, bytes);
    region->room -= bytes;
    region->free += bytes;
    return region->free - bytes;
}

static inline void *region_zeroed(struct region *region, size_t bytes)
{
    void *memory = region_take(region, bytes);
    return memory ? memset(memory, 0, bytes) : NULL;
}

static inline void *region_copy(struct region *region, const void *from, size_t bytes)
{
    void *memory = region_take(region, bytes);
    return memory && bytes ? memcpy(memory, from, bytes) : memory;
}

static inline const char *region_string(struct region *region, const char *text)
{
    return text ? region_copy(region, text, strlen(text) + 1) : NULL;
}

#endif
