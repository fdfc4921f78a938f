#include "scheduler/memory/pool.h"

#include <stdlib.h>

/* A driver's small buffers cost more than their bytes. */
enum { MOST_SPARES = 1024 };

struct spare {
    void *buffer;
    size_t bytes;
    int64_t expiry;
    struct spare *previous, *next; /* in its bucket, newest first */
    struct spare *older, *newer;
};

size_t pool_size_class(const struct pool *pool, size_t shelf, size_t bytes)
{
    if (bytes >= pool->exact_from)
        return bytes;
    size_t step = ((size_t)1 << (63 - __builtin_clzl(bytes))) >> pool->shelves[shelf].precision;
    step = MIN(MAX(step, CACHE_LINE), 2 * MIB);
    return ROUND_UP(bytes, step);
}

/* ---- With a shelf's lock held ---- */

static struct spare **bucket_for(struct pool_shelf *shelf, size_t bytes)
{
    return &shelf->by_size[bytes * 0x9e3779b97f4a7c15 >> (64 - SHELF_BUCKET_BITS)];
}

static void shelve(struct pool_shelf *shelf, struct spare *spare)
{
    LIST_PUSH(*bucket_for(shelf, spare->bytes), spare);
    spare->older = shelf->newest;
    *(shelf->newest ? &shelf->newest->newer : &shelf->oldest) = spare;
    shelf->newest = spare;
    shelf->spare_bytes += spare->bytes;
    shelf->n_spare++;
}

/* Move it to `list`. */
static void unshelve(struct pool_shelf *shelf, struct spare *spare, struct spare **list)
{
    LIST_UNLINK(*bucket_for(shelf, spare->bytes), spare);
    *(spare->newer ? &spare->newer->older : &shelf->newest) = spare->older;
    *(spare->older ? &spare->older->newer : &shelf->oldest) = spare->newer;
    shelf->spare_bytes -= spare->bytes;
    shelf->n_spare--;
    spare->next = *list;
    *list = spare;
}

static void drop_oldest(struct pool *pool, struct pool_shelf *shelf, struct spare **dropped)
{
    atomic_fetch_sub(&pool->held, shelf->oldest->bytes);
    unshelve(shelf, shelf->oldest, dropped);
}

static bool is_over_limit(const struct pool *pool)
{
    return atomic_load(&pool->held) > atomic_load(&pool->limit);
}

static void trim_to(struct pool *pool, struct pool_shelf *shelf, size_t spare_bytes,
                    struct spare **dropped)
{
    while (shelf->oldest && (shelf->spare_bytes > spare_bytes || shelf->n_spare > MOST_SPARES ||
                             is_over_limit(pool)))
        drop_oldest(pool, shelf, dropped);
}

/* When its oldest buffer should go; 0 if never. */
static int64_t expiry_of(const struct pool *pool, const struct pool_shelf *shelf)
{
    return shelf->spare_bytes * pool->n_shelves > POOL_KEPT ? shelf->oldest->expiry : 0;
}

static void drop_expired(struct pool *pool, struct pool_shelf *shelf, int64_t now,
                         struct spare **dropped)
{
    for (int64_t expiry; (expiry = expiry_of(pool, shelf)) && expiry <= now;) {
        shelf->allowance -= MIN(shelf->oldest->bytes, shelf->allowance - pool->eager);
        drop_oldest(pool, shelf, dropped);
    }
}

static void unlock_and_release(const struct pool *pool, struct pool_shelf *shelf,
                               struct spare *dropped)
{
    spin_unlock(&shelf->lock);
    for (struct spare *spare; (spare = dropped); free(spare)) {
        dropped = spare->next;
        pool->source.release(pool->source.context, spare->buffer, spare->bytes);
    }
}

/* ---- The pool ---- */

void pool_init(struct pool *pool, struct pool_source source, size_t limit,
               struct pool_shelf shelves[], size_t n_shelves)
{
    *pool = (struct pool){source,
                          shelves,
                          n_shelves,
                          .exact_from = SIZE_MAX,
                          .eager = POOL_KEPT,
                          .slack = 2 * POOL_KEPT,
                          .patience = POOL_PATIENCE,
                          .limit = limit};
    for (size_t i = 0; i < n_shelves; i++)
        shelves[i] = (struct pool_shelf){.precision = 3, .allowance = POOL_KEPT};
}

void pool_keep_more(struct pool *pool, size_t bytes, int64_t patience)
{
    pool->eager = MAX(pool->eager, bytes);
    pool->slack = MAX(pool->slack, bytes);
    pool->patience = patience;
    for (size_t i = 0; i < pool->n_shelves; i++)
        pool->shelves[i].allowance = pool->eager;
}

/* With SIZE_MAX, only as far as the limit asks. */
static void trim_all_to(struct pool *pool, size_t spare_bytes)
{
    for (size_t i = 0; i < pool->n_shelves && (spare_bytes < SIZE_MAX || is_over_limit(pool));
         i++) {
        struct spare *dropped = NULL;
        spin_lock(&pool->shelves[i].lock);
        trim_to(pool, &pool->shelves[i], spare_bytes, &dropped);
        unlock_and_release(pool, &pool->shelves[i], dropped);
    }
}

rill_status pool_take_new(struct pool *pool, size_t index, size_t bytes, void **buffer)
{
    struct pool_shelf *shelf = &pool->shelves[index];
    struct spare *dropped = NULL;
    bytes = pool_size_class(pool, index, bytes);
    atomic_fetch_add(&pool->held, bytes);
    spin_lock(&shelf->lock);
    size_t missed = MIN(bytes, shelf->shed);
    shelf->shed -= missed;
    shelf->allowance += missed;
    trim_to(pool, shelf, MAX(shelf->spare_bytes, pool->slack + bytes) - bytes, &dropped);
    unlock_and_release(pool, shelf, dropped);
    trim_all_to(pool, SIZE_MAX);
    if (!pool->source.allocate(pool->source.context, bytes, index, buffer))
        return RILL_OK;

    pool_drop_spares(pool);
    rill_status status = pool->source.allocate(pool->source.context, bytes, index, buffer);
    if (status)
        atomic_fetch_sub(&pool->held, bytes);
    return status;
}

rill_status pool_take(struct pool *pool, size_t index, size_t bytes, void **buffer)
{
    struct pool_shelf *shelf = &pool->shelves[index];
    size_t size = pool_size_class(pool, index, bytes);
    spin_lock(&shelf->lock);
    struct spare *spare = *bucket_for(shelf, size); /* the newest is the likeliest to be in cache */
    while (spare && spare->bytes != size)
        spare = spare->next;
    if (spare) {
        *buffer = spare->buffer;
        unshelve(shelf, spare, &shelf->unused);
    }
    spin_unlock(&shelf->lock);
    return spare ? RILL_OK : pool_take_new(pool, index, bytes, buffer);
}

bool pool_give(struct pool *pool, size_t index, void *buffer, size_t bytes)
{
    struct pool_shelf *shelf = &pool->shelves[index];
    bytes = pool_size_class(pool, index, bytes);
    int64_t now = clock_read(CLOCK_MONOTONIC_COARSE);
    spin_lock(&shelf->lock);
    struct spare *spare = shelf->unused, *dropped = NULL;
    if (spare) {
        shelf->unused = spare->next;
    } else {
        spin_unlock(&shelf->lock);
        if (!(spare = malloc(sizeof *spare))) {
            atomic_fetch_sub(&pool->held, bytes);
            pool->source.release(pool->source.context, buffer, bytes);
            return false;
        }
        spin_lock(&shelf->lock);
    }
    drop_expired(pool, shelf, now, &dropped);
    *spare = (struct spare){buffer, bytes, now + pool->patience};
    shelve(shelf, spare);
    size_t offered = shelf->spare_bytes;
    trim_to(pool, shelf, shelf->allowance, &dropped);
    shelf->shed += offered - shelf->spare_bytes;
    int64_t expiry = expiry_of(pool, shelf);
    unlock_and_release(pool, shelf, dropped);
    return expiry && !atomic_load(&pool->next_expiry) &&
           atomic_compare_exchange_strong(&pool->next_expiry, &(int64_t){0}, expiry);
}

/* The time is cleared first, so a shelf that fills after it has been seen here sets it again. */
void pool_expire(struct pool *pool)
{
    atomic_store(&pool->next_expiry, 0);
    int64_t now = clock_now(), next = 0;
    for (struct pool_shelf *shelf = pool->shelves; shelf < pool->shelves + pool->n_shelves;
         shelf++) {
        struct spare *dropped = NULL;
        spin_lock(&shelf->lock);
        drop_expired(pool, shelf, now, &dropped);
        int64_t expiry = expiry_of(pool, shelf);
        unlock_and_release(pool, shelf, dropped);
        next = expiry && (!next || expiry < next) ? expiry : next;
    }
    if (next)
        atomic_store(&pool->next_expiry, next);
}

void pool_drop_spares(struct pool *pool)
{
    trim_all_to(pool, 0);
}

void pool_close(struct pool *pool)
{
    atomic_store(&pool->limit, 0);
    pool_drop_spares(pool);
    for (struct pool_shelf *shelf = pool->shelves; shelf < pool->shelves + pool->n_shelves;
         shelf++) {
        spin_lock(&shelf->lock);
        for (struct spare *spare; (spare = shelf->unused); free(spare))
            shelf->unused = spare->next;
        spin_unlock(&shelf->lock);
    }
}
