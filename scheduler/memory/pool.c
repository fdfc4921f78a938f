#include "scheduler/memory/pool.h"

#include <string.h>

/* Eight sizes to each doubling, so that similar requests share buffers. */
size_t pool_size_class(const struct pool *pool, size_t bytes)
{
    if (bytes >= pool->exact_from)
        return bytes;
    size_t step = MAX(((size_t)1 << (63 - __builtin_clzl(bytes))) / 8, CACHE_LINE);
    step = MIN(step, 2 * MIB);
    return ROUND_UP(bytes, step);
}

static struct spare take_spare(struct pool *pool, size_t index)
{
    struct spare spare = pool->spare[index];
    pool->spare_bytes -= spare.bytes;
    memmove(&pool->spare[index], &pool->spare[index + 1], (--pool->n_spare - index) * sizeof spare);
    return spare;
}

static void drop_oldest(struct pool *pool)
{
    struct spare spare = take_spare(pool, 0);
    pool->source.release(pool->source.context, spare.buffer, spare.bytes);
}

static void trim_to(struct pool *pool, size_t spare_bytes)
{
    while (pool->n_spare &&
           (pool->spare_bytes > spare_bytes || pool->lent + pool->spare_bytes > pool->limit))
        drop_oldest(pool);
}

static void drop_expired(struct pool *pool, int64_t now)
{
    while (pool->spare_bytes > POOL_KEPT && pool->spare[0].expiry <= now) {
        pool->allowance -= MIN(pool->spare[0].bytes, pool->allowance - pool->eager);
        drop_oldest(pool);
    }
}

void pool_init(struct pool *pool, struct pool_source source, size_t limit)
{
    *pool = (struct pool){.source = source,
                          .limit = limit,
                          .exact_from = SIZE_MAX,
                          .eager = POOL_KEPT,
                          .slack = 2 * POOL_KEPT,
                          .patience = POOL_PATIENCE,
                          .allowance = POOL_KEPT,
                          .lock = PTHREAD_MUTEX_INITIALIZER};
}

void pool_keep_more(struct pool *pool, size_t bytes, int64_t patience)
{
    pool->allowance = pool->eager = MAX(pool->eager, bytes);
    pool->slack = MAX(pool->slack, bytes);
    pool->patience = patience;
}

rill_status pool_take(struct pool *pool, size_t bytes, int domain, void **buffer)
{
    bytes = pool_size_class(pool, bytes);
    pthread_mutex_lock(&pool->lock);
    pool->lent += bytes;
    size_t i = pool->n_spare; /* the newest is the likeliest to be in cache */
    while (i > 0 && (pool->spare[i - 1].bytes != bytes || pool->spare[i - 1].domain != domain))
        i--;
    if (i > 0) {
        *buffer = take_spare(pool, i - 1).buffer;
    } else {
        size_t missed = MIN(bytes, pool->shed);
        pool->shed -= missed;
        pool->allowance += missed;
        trim_to(pool, MAX(pool->spare_bytes, pool->slack + bytes) - bytes);
    }
    pthread_mutex_unlock(&pool->lock);
    if (i > 0 || !pool->source.allocate(pool->source.context, bytes, domain, buffer))
        return RILL_OK;

    pthread_mutex_lock(&pool->lock);
    trim_to(pool, 0);
    rill_status status = pool->source.allocate(pool->source.context, bytes, domain, buffer);
    if (status)
        pool->lent -= bytes;
    pthread_mutex_unlock(&pool->lock);
    return status;
}

bool pool_give(struct pool *pool, void *buffer, size_t bytes, int domain)
{
    bytes = pool_size_class(pool, bytes);
    int64_t now = clock_read(CLOCK_MONOTONIC_COARSE);
    pthread_mutex_lock(&pool->lock);
    drop_expired(pool, now);
    if (pool->n_spare == POOL_SLOTS)
        drop_oldest(pool);
    pool->spare[pool->n_spare++] = (struct spare){buffer, bytes, domain, now + pool->patience};
    size_t offered = pool->spare_bytes += bytes;
    pool->lent -= bytes;
    trim_to(pool, pool->allowance);
    pool->shed += offered - pool->spare_bytes;
    bool needs_watching = pool->spare_bytes > POOL_KEPT && !LOAD_RELAXED(&pool->next_expiry);
    if (needs_watching)
        STORE_RELAXED(&pool->next_expiry, pool->spare[0].expiry);
    pthread_mutex_unlock(&pool->lock);
    return needs_watching;
}

void pool_expire(struct pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    drop_expired(pool, clock_now());
    STORE_RELAXED(&pool->next_expiry, pool->spare_bytes > POOL_KEPT ? pool->spare[0].expiry : 0);
    pthread_mutex_unlock(&pool->lock);
}

void pool_drop_spares(struct pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    trim_to(pool, 0);
    pthread_mutex_unlock(&pool->lock);
}

void pool_close(struct pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pool->limit = 0;
    trim_to(pool, 0);
    pthread_mutex_unlock(&pool->lock);
}
