#include "base/region.h"

#include "base/status.h"

#include <stdlib.h>

struct region_block {
    struct region_block *next;
    size_t size;
};

/* The first block is small enough for malloc()'s quickest path. Later ones double, up to a size
 * that it still takes from its heap, and not from fresh pages. */
void *region_grow(struct region *region, size_t bytes)
{
    enum { FIRST = 1000, LARGEST = 64 * KIB };
    size_t size = MAX(region->blocks ? MIN(2 * region->blocks->size, LARGEST) : FIRST, bytes);
    struct region_block *block = size < PTRDIFF_MAX / 2 ? malloc(sizeof *block + size) : NULL;
    if (!block) {
        region->has_failed = true;
        fail_memory(size, "an op");
        return NULL;
    }
    *block = (struct region_block){region->blocks, size};
    region->blocks = block;
    region->free = (char *)(block + 1) + bytes;
    region->room = size - bytes;
    return block + 1;
}

void region_free(struct region *region)
{
    for (struct region_block *block; (block = region->blocks); free(block))
        region->blocks = block->next;
}
