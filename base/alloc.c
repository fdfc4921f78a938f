#include "base/alloc.h"

#include "base/status.h"
#include "base/util.h"

#include <string.h>

static void *checked(void *memory, size_t bytes, const char *purpose)
{
    if (!memory)
        fail_memory(bytes, purpose);
    return memory;
}

void *alloc_zeroed(size_t count, size_t size, const char *purpose)
{
    return checked(calloc(MAX(count, 1), size), count * size, purpose);
}

void *alloc_aligned(size_t bytes, const char *purpose)
{
    size_t whole = ROUND_UP(MAX(bytes, 1), CACHE_LINE);
    return checked(bytes <= PTRDIFF_MAX ? aligned_alloc(CACHE_LINE, whole) : NULL, bytes, purpose);
}

/* AddressSanitizer would not see an overrun into the slack. */
#if defined(__SANITIZE_ADDRESS__)
void *alloc_lines(size_t bytes, const char *purpose)
{
    return alloc_aligned(bytes, purpose);
}

void free_lines(void *memory)
{
    free(memory);
}
#else
void *alloc_lines(size_t bytes, const char *purpose)
{
    char *block = checked(malloc(ROUND_UP(bytes, CACHE_LINE) + CACHE_LINE), bytes, purpose);
    if (!block)
        return NULL;
    char *lines = block + CACHE_LINE - (uintptr_t)block % CACHE_LINE;
    lines[-1] = (char)(lines - block);
    return lines;
}

void free_lines(void *memory)
{
    char *lines = memory;
    free(lines - lines[-1]);
}
#endif

char *alloc_string(const char *text, const char *purpose)
{
    return checked(strdup(text), strlen(text) + 1, purpose);
}

rill_status array_reserve(void *items, size_t *capacity, size_t count, size_t size,
                          const char *purpose)
{
    if (count <= *capacity)
        return RILL_OK;
    size_t grown = MAX(count, MAX(2 * *capacity, 16));
    void *array;
    memcpy(&array, items, sizeof array);
    array = reallocarray(array, grown, size);
    if (!array)
        return fail_memory(grown * size, purpose);
    memcpy(items, &array, sizeof array);
    *capacity = grown;
    return RILL_OK;
}
