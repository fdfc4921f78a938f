/* The receives that wait for their messages, by address. It is a hash table whose chains go through
 * the transfers' `next`, so adding one allocates nothing and cannot fail. */
#ifndef CLUSTER_RECEIVES_H
#define CLUSTER_RECEIVES_H

#include "cluster/transfer.h"

enum { FEWEST_BUCKET_BITS = 4 };

struct receives {
    size_t count;
    unsigned bits;
    struct transfer **buckets; /* `few`, until there are more */
    struct transfer *few[1 << FEWEST_BUCKET_BITS];
};

void receives_open(struct receives *receives);
void receives_close(struct receives *receives);

void receives_add(struct receives *receives, struct transfer *transfer);

/* NULL if there is none. */
struct transfer *receives_take(struct receives *receives, const struct address *address);

/* `visit` returns the receive to keep it, another with its address to replace it, or NULL to remove
 * it. It may queue one that it does not keep. */
void receives_visit(struct receives *receives,
                    struct transfer *(*visit)(struct transfer *receive, void *context),
                    void *context);

#endif
