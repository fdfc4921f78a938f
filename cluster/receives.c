#include "cluster/receives.h"

#include <stdlib.h>

void receives_open(struct receives *r)
{
    *r = (struct receives){.bits = FEWEST_BUCKET_BITS, r->few};
}

void receives_close(struct receives *r)
{
    if (r->buckets != r->few)
        free(r->buckets);
}

static struct transfer **bucket_of(struct receives *r, const struct address *a)
{
    return &r->buckets[(address_hash(a) + a->sequence) * GOLDEN_RATIO >> (64 - r->bits)];
}

static void push(struct transfer **link, struct transfer *t)
{
    t->next = *link;
    *link = t;
}

/* Without memory, the chains only get longer. */
static void grow(struct receives *r)
{
    size_t size = (size_t)1 << r->bits;
    struct transfer **old = r->buckets, **more = calloc(4 * size, sizeof(struct transfer *));
    if (!more)
        return;
    r->buckets = more;
    r->bits += 2;
    for (size_t i = 0; i < size; i++) {
        for (struct transfer *t = old[i], *next; t; t = next) {
            next = t->next;
            push(bucket_of(r, &t->address), t);
        }
    }
    if (old != r->few)
        free(old);
}

void receives_add(struct receives *r, struct transfer *t)
{
    if (r->count++ >> r->bits)
        grow(r);
    push(bucket_of(r, &t->address), t);
}

struct transfer *receives_take(struct receives *r, const struct address *address)
{
    struct transfer **link = bucket_of(r, address), *t;
    while ((t = *link) && !address_equal(&t->address, address))
        link = &t->next;
    if (t) {
        *link = t->next;
        r->count--;
    }
    return t;
}

/* An empty table shrinks here, so that later visits do not pay for a burst that has passed. */
void receives_visit(struct receives *r,
                    struct transfer *(*visit)(struct transfer *receive, void *context),
                    void *context)
{
    for (size_t i = 0; r->count && i < (size_t)1 << r->bits; i++) {
        for (struct transfer **link = &r->buckets[i], *t; (t = *link);) {
            *link = t->next;
            if ((t = visit(t, context))) {
                push(link, t);
                link = &t->next;
            } else {
                r->count--;
            }
        }
    }
    if (!r->count) {
        receives_close(r);
        receives_open(r);
    }
}
