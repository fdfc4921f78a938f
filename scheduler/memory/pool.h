/* A cache of large buffers, for the host or one device. Fresh pages cost ten times what reusing
 * them does. Serves any thread.
 *
 * It keeps POOL_KEPT bytes of spare buffers, and gives the rest back at once. If what it gave back
 * is asked for again, as in a loop, it keeps that much more, until a buffer lies unused for a
 * while.
 */
#ifndef SCHEDULER_MEMORY_POOL_H
#define SCHEDULER_MEMORY_POOL_H

#include "base/spin.h"
#include "base/util.h"

#include <pthread.h>
#include <rill/status.h>
#include <stdatomic.h>

struct pool_source {
    rill_status (*allocate)(void *context, size_t bytes, int domain, void **buffer);
    void (*release)(void *context, void *buffer, size_t bytes);
    void *context;
};

enum { POOL_SLOTS = 64 };
#define POOL_KEPT (64 * MIB)
#define POOL_PATIENCE SECOND

struct pool {
    struct pool_source source;
    size_t limit;      /* spare buffers are dropped to keep `lent` + `spare_bytes` within this */
    size_t exact_from; /* smaller sizes are rounded up, so that similar ones share buffers */
    size_t eager;      /* the allowance that it need not learn */
    size_t slack;      /* spare bytes that survive a miss, which bounds the peak */
    int64_t patience;
    pthread_mutex_t lock;
    size_t lent, spare_bytes, n_spare;
    size_t allowance;            /* of spare bytes */
    size_t shed;                 /* bytes given back for lack of it, and not asked for since */
    _Atomic int64_t next_expiry; /* when to call pool_expire(), or 0; read without the lock */
    struct spare {
        void *buffer;
        size_t bytes;
        int domain;
        int64_t expiry;
    } spare[POOL_SLOTS]; /* oldest first */
};

void pool_init(struct pool *pool, struct pool_source source, size_t limit);

/* Keep that many spare bytes from the start, until they have lain unused for `patience`. */
void pool_keep_more(struct pool *pool, size_t bytes, int64_t patience);

size_t pool_size_class(const struct pool *pool, size_t bytes);
rill_status pool_take(struct pool *pool, size_t bytes, int domain, void **buffer);

/* True if the pool had no `next_expiry`, and now has one. */
bool pool_give(struct pool *pool, void *buffer, size_t bytes, int domain);

void pool_expire(struct pool *pool);

void pool_drop_spares(struct pool *pool);

/* The same, and keep none from now on. */
void pool_close(struct pool *pool);

#endif
