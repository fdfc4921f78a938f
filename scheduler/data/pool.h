/* A cache of large buffers, for the host or one device. Fresh pages cost ten times what reusing
 * them does. Serves any thread. */
#ifndef SCHEDULER_DATA_POOL_H
#define SCHEDULER_DATA_POOL_H

#include <pthread.h>
#include <rill/status.h>

struct pool_source {
    rill_status (*allocate)(void *context, size_t bytes, int domain, void **buffer);
    void (*release)(void *context, void *buffer, size_t bytes);
    void *context;
};

enum { POOL_SLOTS = 64 };

struct pool {
    struct pool_source source;
    size_t limit;      /* spare buffers are dropped to keep `lent` + `spare_bytes` within this */
    size_t exact_from; /* smaller sizes are rounded up, so that similar ones share buffers */
    pthread_mutex_t lock;
    size_t lent, spare_bytes, n_spare;
    struct spare {
        void *buffer;
        size_t bytes;
        int domain;
    } spare[POOL_SLOTS]; /* oldest first */
};

void pool_init(struct pool *pool, struct pool_source source, size_t limit);
size_t pool_size_class(const struct pool *pool, size_t bytes);
rill_status pool_take(struct pool *pool, size_t bytes, int domain, void **buffer);
void pool_give(struct pool *pool, void *buffer, size_t bytes, int domain);

void pool_drop_spares(struct pool *pool);

/* The same, and keep none from now on. */
void pool_close(struct pool *pool);

#endif
