#include "scheduler/memory/memory.h"

#include "base/alloc.h"
#include "base/status.h"

#include <rill/storage.h>
#include <sys/mman.h>
#include <unistd.h>

#define POOLED_LEAST (64 * KIB) /* malloc reuses smaller blocks well by itself */
#define HUGE_PAGE (2 * MIB)

/* Only the part of a range that is touched takes any memory. */
#define RANGE (64 * MIB)

static rill_status map_pages(struct memory *memory, size_t length, size_t alignment, int domain,
                             void **buffer)
{
    size_t extra = length >= alignment ? alignment : 0;
    char *mapped =
        mmap(NULL, length + extra, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
        return fail_memory(length, "a buffer");
    size_t before = extra ? -(uintptr_t)mapped % alignment : 0;
    *buffer = mapped + before;
    if (before)
        munmap(mapped, before);
    if (extra) {
        munmap(mapped + before + length, extra - before);
        madvise(*buffer, length, MADV_HUGEPAGE);
    }
    topology_bind_memory(memory->topology, *buffer, length, domain);
    return RILL_OK;
}

static size_t left_at(const char *rest)
{
    return -(uintptr_t)rest % RANGE;
}

static void unmap_rest(char *rest)
{
    if (left_at(rest))
        munmap(rest, left_at(rest));
}

/* Small pages take several times as long to fault in as to fill, and may halve the speed at which
 * weights are read. So buffers share huge ones, by following each other in a larger range. */
static rill_status take_pages(void *context, size_t bytes, int domain, void **buffer)
{
    struct memory *memory = context;
    size_t length = ROUND_UP(bytes, (size_t)getpagesize()), index = (size_t)(domain - NO_DOMAIN);
    if (length > RANGE / 4 || length % HUGE_PAGE == 0 || index >= COUNT_OF(memory->rests))
        return map_pages(memory, length, HUGE_PAGE, domain, buffer);
    _Atomic(char *) *rest = &memory->rests[index];
    *buffer = atomic_exchange(rest, NULL);
    if (left_at(*buffer) < length) {
        unmap_rest(*buffer);
        if (map_pages(memory, RANGE, RANGE, domain, buffer))
            return map_pages(memory, length, HUGE_PAGE, domain, buffer);
    }
    unmap_rest(atomic_exchange(rest, (char *)*buffer + length));
    return RILL_OK;
}

static void unmap_pages(void *context, void *buffer, size_t bytes)
{
    (void)context;
    munmap(buffer, bytes);
}

void memory_init(struct memory *memory, const struct topology *topology, size_t limit,
                 void (*watch)(void *), void *watcher)
{
    pool_init(&memory->pool, (struct pool_source){take_pages, unmap_pages, memory}, limit);
    memory->topology = topology;
    memory->watch = watch;
    memory->watcher = watcher;
    memory->callbacks = memory->postponed = ACCOUNT_OPEN;
}

void memory_close(struct memory *memory)
{
    pool_close(&memory->pool);
    for (size_t i = 0; i < COUNT_OF(memory->rests); i++)
        unmap_rest(atomic_exchange(&memory->rests[i], NULL));
}

rill_status memory_take(struct memory *memory, size_t bytes, int domain, void **buffer)
{
    if (bytes >= POOLED_LEAST)
        return pool_take(&memory->pool, bytes, domain, buffer);
    *buffer = alloc_lines(bytes, "a buffer");
    return *buffer ? RILL_OK : RILL_ERR_MEMORY;
}

size_t memory_size_of(const struct memory *memory, size_t bytes)
{
    return bytes >= POOLED_LEAST ? pool_size_class(&memory->pool, bytes)
                                 : ROUND_UP(bytes, CACHE_LINE);
}

void memory_give(struct memory *memory, void *buffer, size_t bytes, int domain)
{
    if (bytes < POOLED_LEAST)
        free_lines(buffer);
    else if (pool_give(&memory->pool, buffer, bytes, domain))
        memory->watch(memory->watcher);
}
