#include "scheduler/memory/memory.h"

#include "base/alloc.h"
#include "base/status.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#define POOLED_LEAST (64 * KIB) /* malloc reuses smaller blocks well by itself */
#define HUGE_PAGE (2 * MIB)

/* Only the part of a range that is touched takes any memory. */
#define RANGE (64 * MIB)

/* From here a buffer takes so long to fill that its shelf's lock cannot be busy. It is then worth
 * spreading, and too large to keep on many shelves. */
#define LARGE (4 * MIB)

/* ---- Shelves. Each few workers of a domain have one, and then each layout across domains. ---- */

enum { WORKERS_PER_SHELF = 8 };

struct memory_domain {
    size_t first_shelf;
    _Atomic(char *) rest; /* of a range */
};

static size_t shelf_across(const struct memory *memory, enum layout layout)
{
    return memory->n_local_shelves + (layout == LAYOUT_COPIES);
}

size_t memory_shelf(const struct memory *memory, size_t bytes, size_t worker, enum layout layout)
{
    const struct topology *topology = memory->topology;
    if (topology->places_memory &&
        (layout == LAYOUT_COPIES || (layout == LAYOUT_SPREAD && bytes >= LARGE)))
        return shelf_across(memory, layout);
    const struct place *place = &topology->places[worker];
    size_t first = memory->domains[place->domain].first_shelf;
    return bytes >= LARGE ? first
                          : first + (worker - place->within[SAME_DOMAIN].begin) / WORKERS_PER_SHELF;
}

static int domain_of_shelf(const struct memory *memory, size_t shelf)
{
    if (shelf >= memory->n_local_shelves)
        return EVERY_DOMAIN;
    size_t domain = memory->topology->n_domains - 1;
    while (memory->domains[domain].first_shelf > shelf)
        domain--;
    return (int)domain;
}

int memory_home(const struct memory *memory, size_t shelf)
{
    return memory->topology->places_memory && shelf != shelf_across(memory, LAYOUT_COPIES)
               ? domain_of_shelf(memory, shelf)
               : NO_DOMAIN;
}

int memory_home_within(const struct memory *memory, size_t bytes, size_t offset)
{
    const struct topology *topology = memory->topology;
    size_t worker = (size_t)((double)offset / (double)bytes * (double)topology->n_workers);
    return topology->places[MIN(worker, topology->n_workers - 1)].domain;
}

/* ---- Replicas ---- */

/* What malloc would serve cannot be placed. A huge page cannot lie in two domains, so a part is
 * made of whole ones if that at most doubles it. */
size_t memory_replica_bytes(const struct memory *memory, size_t bytes)
{
    const struct topology *topology = memory->topology;
    if (!topology->places_memory || bytes < POOLED_LEAST ||
        bytes > PTRDIFF_MAX / 4 / topology->n_domains)
        return 0;
    return ROUND_UP(bytes, bytes >= HUGE_PAGE / 2 ? HUGE_PAGE : (size_t)getpagesize());
}

/* Replicas only save time, so they leave three quarters of the smallest node to everything else.
 * The count guards no other memory, so it needs no ordering. */
bool memory_reserve_replicas(struct memory *memory, size_t part, size_t sharers)
{
    size_t smallest = SIZE_MAX;
    for (size_t i = 0; i < memory->topology->n_domains; i++)
        smallest = MIN(smallest, topology_domain_bytes(memory->topology, i));
    size_t share = smallest / 4 / MAX(sharers, 1), taken = LOAD_RELAXED(&memory->replicated);
    do {
        if (part > share - taken)
            return false;
    } while (!atomic_compare_exchange_weak(&memory->replicated, &taken, taken + part));
    return true;
}

void memory_release_replicas(struct memory *memory, size_t part)
{
    atomic_fetch_sub(&memory->replicated, part);
}

/* ---- Pages ---- */

/* A loop gives each worker an equal share, so a domain gets as much of a buffer as it has workers.
 */
static size_t start_of_part(const struct memory *memory, size_t length, size_t shelf, size_t domain)
{
    const struct topology *topology = memory->topology;
    size_t page = (size_t)getpagesize(), pages = length / page;
    if (domain == topology->n_domains)
        return length;
    if (shelf == shelf_across(memory, LAYOUT_COPIES))
        return pages / topology->n_domains * domain * page;
    return (size_t)((double)pages * topology->domains[domain].workers.begin /
                    (double)topology->n_workers) *
           page;
}

static void place(const struct memory *memory, char *buffer, size_t length, size_t shelf)
{
    int home = memory->topology->places_memory ? domain_of_shelf(memory, shelf) : NO_DOMAIN;
    if (home >= 0)
        topology_bind_memory(memory->topology, buffer, length, home);
    for (size_t domain = 0; home == EVERY_DOMAIN && domain < memory->topology->n_domains;
         domain++) {
        size_t start = start_of_part(memory, length, shelf, domain);
        topology_bind_memory(memory->topology, buffer + start,
                             start_of_part(memory, length, shelf, domain + 1) - start, (int)domain);
    }
}

static void *map_anywhere(size_t length)
{
    return mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static rill_status map_pages(struct memory *memory, size_t length, size_t alignment, size_t shelf,
                             void **buffer)
{
    size_t extra = length >= alignment ? alignment : 0;
    char *mapped = map_anywhere(length + extra);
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
    place(memory, *buffer, length, shelf);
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
static rill_status take_pages(void *context, size_t bytes, size_t shelf, void **buffer)
{
    struct memory *memory = context;
    size_t length = ROUND_UP(bytes, (size_t)getpagesize());
    int domain = domain_of_shelf(memory, shelf);
    if (length > RANGE / 4 || length % HUGE_PAGE == 0 || domain == EVERY_DOMAIN)
        return map_pages(memory, length, HUGE_PAGE, shelf, buffer);
    _Atomic(char *) *rest = &memory->domains[domain].rest;
    *buffer = atomic_exchange(rest, NULL);
    if (left_at(*buffer) < length) {
        unmap_rest(*buffer);
        if (map_pages(memory, RANGE, RANGE, shelf, buffer))
            return map_pages(memory, length, HUGE_PAGE, shelf, buffer);
    }
    unmap_rest(atomic_exchange(rest, (char *)*buffer + length));
    return RILL_OK;
}

static void unmap_pages(void *context, void *buffer, size_t bytes)
{
    (void)context;
    munmap(buffer, bytes);
}

/* ---- Buffers ---- */

rill_status memory_init(struct memory *memory, const struct topology *topology, size_t limit,
                        void (*watch)(void *), void *watcher)
{
    *memory = (struct memory){.callbacks = ACCOUNT_OPEN,
                              .postponed = ACCOUNT_OPEN,
                              .topology = topology,
                              .watch = watch,
                              .watcher = watcher};
    if (!(memory->domains =
              alloc_zeroed(topology->n_domains, sizeof *memory->domains, "the runtime")))
        return RILL_ERR_MEMORY;
    for (size_t i = 0; i < topology->n_domains; i++) {
        size_t workers =
            (size_t)(topology->domains[i].workers.end - topology->domains[i].workers.begin);
        memory->domains[i].first_shelf = memory->n_local_shelves;
        memory->n_local_shelves += CEIL_DIV(workers, WORKERS_PER_SHELF);
    }
    size_t n_shelves = memory->n_local_shelves + (topology->places_memory ? 2 : 0);
    struct pool_shelf *shelves = alloc_aligned(n_shelves * sizeof *shelves, "the runtime");
    if (!shelves)
        return RILL_ERR_MEMORY;
    pool_init(&memory->pool, (struct pool_source){take_pages, unmap_pages, memory}, limit, shelves,
              n_shelves);
    if (topology->places_memory) { /* what is added to a size moves the edges between the domains */
        shelves[shelf_across(memory, LAYOUT_SPREAD)].precision = 7;
        shelves[shelf_across(memory, LAYOUT_COPIES)].precision = 63;
    }
    return RILL_OK;
}

void memory_close(struct memory *memory)
{
    pool_close(&memory->pool);
    for (size_t i = 0; memory->domains && i < memory->topology->n_domains; i++)
        unmap_rest(atomic_exchange(&memory->domains[i].rest, NULL));
}

void memory_free(struct memory *memory)
{
    free(memory->domains);
    free(memory->pool.shelves);
}

/* A sanitizer's allocator aborts if it has no room, so the kernel is asked first. */
static bool could_map(size_t bytes)
{
    const size_t sanitizers_limit = (size_t)1 << 39;
    void *probe = bytes < sanitizers_limit ? map_anywhere(bytes) : MAP_FAILED;
    return probe != MAP_FAILED && !munmap(probe, bytes);
}

static COLD rill_status take_exactly(size_t bytes, void **buffer)
{
    tsan_hide();
    *buffer = bytes < LARGE || could_map(bytes) ? memalign(CACHE_LINE, bytes) : NULL;
    tsan_show();
    return *buffer ? RILL_OK : fail_memory(bytes, "a buffer");
}

rill_status memory_take(struct memory *memory, size_t shelf, size_t bytes, void **buffer)
{
    if (UNLIKELY(memory->is_exact))
        return take_exactly(bytes, buffer);
    if (bytes >= POOLED_LEAST)
        return pool_take(&memory->pool, shelf, bytes, buffer);
    *buffer = alloc_lines(bytes, "a buffer");
    return *buffer ? RILL_OK : RILL_ERR_MEMORY;
}

size_t memory_size_of(const struct memory *memory, size_t shelf, size_t bytes)
{
    if (memory->is_exact)
        return bytes;
    return bytes >= POOLED_LEAST ? pool_size_class(&memory->pool, shelf, bytes)
                                 : ROUND_UP(bytes, CACHE_LINE);
}

void memory_give(struct memory *memory, size_t shelf, void *buffer, size_t bytes)
{
    if (UNLIKELY(memory->is_exact))
        free(buffer);
    else if (bytes < POOLED_LEAST)
        free_lines(buffer);
    else if (pool_give(&memory->pool, shelf, buffer, bytes))
        memory->watch(memory->watcher);
}
