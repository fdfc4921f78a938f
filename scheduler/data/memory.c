#include "scheduler/data/memory.h"

#include "base/alloc.h"
#include "base/status.h"
#include "scheduler/runtime.h"

#include <rill/storage.h>
#include <sys/mman.h>
#include <unistd.h>

#define POOLED_LEAST (64 * KIB) /* malloc reuses smaller blocks well by itself */
#define HUGE_PAGE (2 * MIB)

/* Only the part of a range that is touched takes any memory. */
#define RANGE (64 * MIB)

static rill_status map_pages(rill_runtime *rt, size_t length, size_t alignment, int domain,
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
    topology_bind_memory(&rt->topology, *buffer, length, domain);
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
    rill_runtime *rt = context;
    size_t length = ROUND_UP(bytes, (size_t)getpagesize()), index = (size_t)(domain - NO_DOMAIN);
    if (length > RANGE / 4 || length % HUGE_PAGE == 0 || index >= COUNT_OF(rt->memory.rests))
        return map_pages(rt, length, HUGE_PAGE, domain, buffer);
    _Atomic(char *) *rest = &rt->memory.rests[index];
    *buffer = atomic_exchange(rest, NULL);
    if (left_at(*buffer) < length) {
        unmap_rest(*buffer);
        if (map_pages(rt, RANGE, RANGE, domain, buffer))
            return map_pages(rt, length, HUGE_PAGE, domain, buffer);
    }
    unmap_rest(atomic_exchange(rest, (char *)*buffer + length));
    return RILL_OK;
}

static void unmap_pages(void *context, void *buffer, size_t bytes)
{
    (void)context;
    munmap(buffer, bytes);
}

void memory_init(rill_runtime *rt)
{
    pool_init(&rt->memory.pool, (struct pool_source){take_pages, unmap_pages, rt},
              rt->settings.memory ? rt->settings.memory : SIZE_MAX);
    rt->memory.callbacks = rt->memory.postponed = ACCOUNT_OPEN;
    rt->memory.logs = rt->settings.allocator && rt->settings.allocator->log;
}

void memory_close(rill_runtime *rt)
{
    pool_close(&rt->memory.pool);
    for (size_t i = 0; i < COUNT_OF(rt->memory.rests); i++)
        unmap_rest(atomic_exchange(&rt->memory.rests[i], NULL));
}

rill_status memory_take(rill_runtime *rt, size_t bytes, int domain, void **buffer)
{
    if (bytes >= POOLED_LEAST)
        return pool_take(&rt->memory.pool, bytes, domain, buffer);
    *buffer = alloc_lines(bytes, "a buffer");
    return *buffer ? RILL_OK : RILL_ERR_MEMORY;
}

size_t memory_size_of(const rill_runtime *rt, size_t bytes)
{
    return bytes >= POOLED_LEAST ? pool_size_class(&rt->memory.pool, bytes)
                                 : ROUND_UP(bytes, CACHE_LINE);
}

void memory_give(rill_runtime *rt, void *buffer, size_t bytes, int domain)
{
    if (bytes < POOLED_LEAST)
        free_lines(buffer);
    else if (pool_give(&rt->memory.pool, buffer, bytes, domain))
        lane_watch_pool(&rt->blocking);
}

void memory_credit(rill_runtime *rt, size_t backlog, size_t charged)
{
    atomic_fetch_sub(&rt->memory.backlog, backlog);
    size_t before = atomic_fetch_sub(&rt->memory.charged, charged);
    if (before > LOAD_RELAXED(&rt->memory.high_water))
        STORE_RELAXED(&rt->memory.high_water, before);
    if (atomic_load(&rt->memory.waiters))
        wake_waiters(rt, NULL);
}
