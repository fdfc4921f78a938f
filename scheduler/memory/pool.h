/* A cache of large buffers, for the host or one device. Fresh pages cost ten times what reusing
 * them does. Serves any thread.
 *
 * Spare buffers lie on shelves. Each has a lock of its own, which is never held while a buffer is
 * made or freed. A shelf keeps POOL_KEPT bytes, and gives the rest back at once. If what it gave
 * back is asked for again, as in a loop, it keeps that much more. Buffers that lie unused for a
 * while go back too, until the whole pool has POOL_KEPT.
 */
#ifndef SCHEDULER_MEMORY_POOL_H
#define SCHEDULER_MEMORY_POOL_H

#include "base/spin.h"

#include <rill/status.h>

struct pool_source {
    rill_status (*allocate)(void *context, size_t bytes, size_t shelf, void **buffer);
    void (*release)(void *context, void *buffer, size_t bytes);
    void *context;
};

#define POOL_KEPT (64 * MIB)
#define POOL_PATIENCE SECOND

enum { SHELF_BUCKET_BITS = 6 };

struct pool_shelf {
    _Alignas(CACHE_LINE) struct spin lock;
    unsigned
        precision; /* sizes are rounded up to this many bits, so that similar ones share buffers */
    size_t spare_bytes, n_spare;
    size_t allowance; /* of spare bytes */
    size_t shed;      /* bytes given back for lack of it, and not asked for since */
    struct spare *oldest, *newest, *unused;
    struct spare *by_size[1 << SHELF_BUCKET_BITS];
};

struct pool {
    struct pool_source source;
    struct pool_shelf *shelves;
    size_t n_shelves;
    size_t exact_from; /* larger sizes are not rounded */
    size_t eager;      /* the allowance that a shelf need not learn */
    size_t slack;      /* a shelf's spare bytes that survive a miss, which bounds the peak */
    int64_t patience;
    atomic_size_t limit;         /* spare buffers are dropped to keep `held` within this */
    atomic_size_t held;          /* bytes that are lent or spare */
    _Atomic int64_t next_expiry; /* when to call pool_expire(), or 0 */
};

/* The shelves must last as long as any buffer. */
void pool_init(struct pool *pool, struct pool_source source, size_t limit,
               struct pool_shelf shelves[], size_t n_shelves);

/* Keep that many spare bytes from the start, until they have lain unused for `patience`. */
void pool_keep_more(struct pool *pool, size_t bytes, int64_t patience);

size_t pool_size_class(const struct pool *pool, size_t shelf, size_t bytes);

/* `index` is a shelf's. The second leaves the spare buffers to others. */
rill_status pool_take(struct pool *pool, size_t index, size_t bytes, void **buffer);
rill_status pool_take_new(struct pool *pool, size_t index, size_t bytes, void **buffer);

/* True if the pool had no `next_expiry`, and now has one. */
bool pool_give(struct pool *pool, size_t index, void *buffer, size_t bytes);

void pool_expire(struct pool *pool);

void pool_drop_spares(struct pool *pool);

/* The same, and keep none from now on. */
void pool_close(struct pool *pool);

#endif
