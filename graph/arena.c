/* Placing temporaries in one arena. The largest go first, each at the lowest offset that is free
 * for all of its life.
 *
 * A tree over the steps finds that without a look at every other buffer. Each of its nodes covers a
 * stretch of steps, and has two sets of offsets: those that are taken for all of the stretch, and
 * those that are taken for some of it.
 */
#include "base/status.h"
#include "graph/bridge/bridge.h"
#include "graph/plan.h"

#include <stdlib.h>

struct range {
    size_t start, end;
};

/* In order, and with none that touch. */
struct set {
    uint32_t count, capacity;
    struct range *ranges;
};

struct tree {
    struct region region;
    size_t leaves;
    struct set *always, *sometimes; /* node 1 is the root, and the children of N are 2N and 2N+1 */
};

enum { MOST_SETS = 4 * 32 }; /* for one life, with fewer than 2^32 steps */

/* The first range that ends after `offset`. */
static struct range *range_after(const struct set *set, size_t offset)
{
    size_t low = 0, high = set->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (set->ranges[middle].end > offset)
            high = middle;
        else
            low = middle + 1;
    }
    return set->ranges + low;
}

static void set_add(struct region *region, struct set *set, struct range added)
{
    if (set->count == set->capacity) {
        struct range *more = region_take(region, (2 * set->capacity + 1) * sizeof *more);
        if (!more)
            return;
        set->ranges = set->count ? memcpy(more, set->ranges, set->count * sizeof *more) : more;
        set->capacity = 2 * set->capacity + 1;
    }
    struct range *first = added.start ? range_after(set, added.start - 1) : set->ranges;
    struct range *rest = first, *end = set->ranges + set->count;
    for (; rest < end && rest->start <= added.end; rest++)
        added = (struct range){MIN(added.start, rest->start), MAX(added.end, rest->end)};
    if (rest != first + 1)
        memmove(first + 1, rest, (size_t)(end - rest) * sizeof *rest);
    set->count = set->count + 1 - (uint32_t)(rest - first);
    *first = added;
}

/* Many small gaps could make the search slow, so after a while it takes the top. */
static size_t lowest_gap(const struct set *const sets[], size_t n, size_t bytes)
{
    enum { MOST_ROUNDS = 64 };
    size_t offset = 0, before = SIZE_MAX;
    for (size_t round = 0; offset != before; round++) {
        before = offset;
        for (size_t i = 0; i < n; i++) {
            const struct range *end = sets[i]->ranges + sets[i]->count;
            const struct range *next = range_after(sets[i], offset);
            if (next < end && next->start < offset + bytes)
                offset = round < MOST_ROUNDS ? next->end : end[-1].end;
        }
    }
    return offset;
}

static void place(struct tree *tree, struct plan_buffer *b, size_t bytes)
{
    /* The nodes that make up its life, and those above its two ends. */
    size_t within[MOST_SETS / 2], above[MOST_SETS / 2], n_within = 0, n_above = 0;
    size_t first = tree->leaves + b->first, last = tree->leaves + b->last;
    for (size_t low = first, high = last + 1; low < high; low /= 2, high /= 2) {
        if (low & 1)
            within[n_within++] = low++;
        if (high & 1)
            within[n_within++] = --high;
    }
    for (first /= 2, last /= 2; first > 0; first /= 2, last /= 2) {
        above[n_above++] = first;
        if (last != first)
            above[n_above++] = last;
    }
    const struct set *taken[MOST_SETS];
    size_t n = 0;
    for (size_t i = 0; i < n_above + n_within; i++) {
        taken[n] = i < n_above ? &tree->always[above[i]] : &tree->sometimes[within[i - n_above]];
        n += taken[n]->count > 0;
    }
    b->offset = lowest_gap(taken, n, bytes);
    struct range range = {b->offset, b->offset + bytes};
    for (size_t i = 0; i < n_within; i++) {
        set_add(&tree->region, &tree->always[within[i]], range);
        set_add(&tree->region, &tree->sometimes[within[i]], range);
    }
    for (size_t i = 0; i < n_above; i++)
        set_add(&tree->region, &tree->sometimes[above[i]], range);
}

static int largest_first(const void *a, const void *b)
{
    const struct plan_buffer *x = *(struct plan_buffer *const *)a;
    const struct plan_buffer *y = *(struct plan_buffer *const *)b;
    return x->bytes != y->bytes ? ORDER_OF(y->bytes, x->bytes) : ORDER_OF(x, y);
}

/* Other devices' buffers are opaque, and a call makes data of its own. Any that the host's address
 * space could not hold is left to fail by itself. */
static void choose_residents(struct plan *plan)
{
    size_t total = 0;
    for (struct plan_buffer *b = plan->buffers; b < plan->buffers + plan->n_buffers; b++) {
        if (b->role == BUFFER_TEMPORARY && b->bytes && b->bytes < PTRDIFF_MAX / 4 - total) {
            b->role = BUFFER_IN_ARENA;
            total = MIN(total + b->bytes + CACHE_LINE, PTRDIFF_MAX / 4);
        }
    }
    for (const struct step *step = plan->steps; step < plan->steps + plan->n_steps; step++) {
        bool has_addresses =
            step->device == bridge_host(plan->rt) && (int)step->kernel.kind != NODE_CALL;
        for (size_t i = 0; !has_addresses && i < step->n_buffers; i++)
            if (plan->buffers[step->buffers[i]].role == BUFFER_IN_ARENA)
                plan->buffers[step->buffers[i]].role = BUFFER_TEMPORARY;
    }
}

rill_status plan_arena(struct plan *plan)
{
    plan_find_lifetimes(plan);
    choose_residents(plan);
    struct tree tree = {.leaves = 1};
    while (tree.leaves < plan->n_steps)
        tree.leaves *= 2;
    tree.always = region_zeroed(&tree.region, 2 * tree.leaves * sizeof *tree.always);
    tree.sometimes = region_zeroed(&tree.region, 2 * tree.leaves * sizeof *tree.sometimes);
    struct plan_buffer **order = region_take(&tree.region, (plan->n_buffers + 1) * sizeof(void *));
    size_t n = 0;
    for (size_t i = 0; !tree.region.has_failed && i < plan->n_buffers; i++)
        if (plan->buffers[i].role == BUFFER_IN_ARENA)
            order[n++] = &plan->buffers[i];
    if (n)
        qsort(order, n, sizeof(void *), largest_first);
    for (size_t i = 0; !tree.region.has_failed && i < n; i++) {
        size_t bytes = ROUND_UP(order[i]->bytes, CACHE_LINE);
        place(&tree, order[i], bytes);
        plan->arena_bytes = MAX(plan->arena_bytes, order[i]->offset + bytes);
    }
    region_free(&tree.region);
    if (n) {
        plan->buffers[plan->n_buffers] = (struct plan_buffer){
            plan->arena_bytes, .role = BUFFER_ARENA, .same_as = plan->n_buffers};
        plan->n_buffers++;
    }
    return tree.region.has_failed ? RILL_ERR_MEMORY : RILL_OK;
}
