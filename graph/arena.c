/* Placing temporaries in one arena. The largest go first, each at the lowest offset that is free
 * for all of its life. On chains of mixed sizes that wastes up to 45%, so those that end up too
 * high are moved forward in the queue for another try, which brings the worst to about 15%.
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

static size_t place(struct tree *tree, const struct plan_buffer *b, size_t bytes)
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
    size_t offset = lowest_gap(taken, n, bytes);
    struct range range = {offset, offset + bytes};
    for (size_t i = 0; i < n_within; i++) {
        set_add(&tree->region, &tree->always[within[i]], range);
        set_add(&tree->region, &tree->sometimes[within[i]], range);
    }
    for (size_t i = 0; i < n_above; i++)
        set_add(&tree->region, &tree->sometimes[above[i]], range);
    return offset;
}

struct resident {
    struct plan_buffer *buffer;
    size_t bytes, offset;
    double priority;
};

static int by_priority(const void *a, const void *b)
{
    const struct resident *x = a, *y = b;
    return x->priority != y->priority ? ORDER_OF(y->priority, x->priority)
                                      : ORDER_OF(x->buffer, y->buffer);
}

/* Returns the size of the arena; 0 on failure. */
static size_t place_all(struct resident queue[], size_t n, size_t n_steps)
{
    struct tree tree = {.leaves = 1};
    while (tree.leaves < n_steps)
        tree.leaves *= 2;
    tree.always = region_zeroed(&tree.region, 2 * tree.leaves * sizeof *tree.always);
    tree.sometimes = region_zeroed(&tree.region, 2 * tree.leaves * sizeof *tree.sometimes);
    qsort(queue, n, sizeof *queue, by_priority);
    size_t top = 0;
    for (struct resident *r = queue; !tree.region.has_failed && r < queue + n; r++) {
        r->offset = place(&tree, r->buffer, r->bytes);
        top = MAX(top, r->offset + r->bytes);
    }
    region_free(&tree.region);
    return tree.region.has_failed ? 0 : top;
}

/* From 1 to 3.5. With one fixed factor, two buffers would overtake each other for ever. */
static double next_factor(uint32_t *state)
{
    *state = *state * 1664525 + 1013904223;
    return 1 + 2.5 * 0x1p-32 * *state;
}

/* Keep the best of some tries. A large plan gets fewer, to bound its time. */
static rill_status search(struct plan *plan, struct resident queue[], size_t n)
{
    enum { MOST_TRIES = 32, LEAST_TRIES = 3, PLACINGS = 1 << 14 };
    size_t enough = plan->least_arena_bytes + plan->least_arena_bytes / 20, best = SIZE_MAX;
    size_t tries = MIN(MAX(PLACINGS / n, LEAST_TRIES), MOST_TRIES);
    for (uint32_t state = 0; tries > 0 && best > enough; tries--) {
        size_t top = place_all(queue, n, plan->n_steps);
        if (!top)
            return RILL_ERR_MEMORY;
        for (struct resident *r = queue; r < queue + n; r++) {
            r->buffer->offset = top < best ? r->offset : r->buffer->offset;
            r->priority *= r->offset + r->bytes > enough ? next_factor(&state) : 1;
        }
        best = MIN(best, top);
    }
    plan->arena_bytes = best;
    return RILL_OK;
}

/* Other devices' buffers are opaque, and a call makes data of its own. Any that the host's address
 * space could not hold is left to fail by itself. A sanitizer must see where the buffers of a
 * user's op end. */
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
        int kind = (int)step->kernel.kind;
        bool uses_arena = step->device == bridge_host(plan->rt) && kind != NODE_CALL &&
                          !(kind == NODE_APPLY && bridge_is_sanitized(plan->rt));
        for (size_t i = 0; !uses_arena && i < step->n_buffers; i++)
            if (plan->buffers[step->buffers[i]].role == BUFFER_IN_ARENA)
                plan->buffers[step->buffers[i]].role = BUFFER_TEMPORARY;
    }
}

/* No arena can be smaller. `change` is zeroed, and has room for one more than the steps. */
static size_t most_live(const struct resident residents[], size_t n, size_t change[],
                        size_t n_steps)
{
    for (const struct resident *r = residents; r < residents + n; r++) {
        change[r->buffer->first] += r->bytes;
        change[r->buffer->last + 1] -= r->bytes;
    }
    size_t most = 0;
    for (size_t at = 0, live = 0; at < n_steps; at++) {
        live += change[at];
        most = MAX(most, live);
    }
    return most;
}

rill_status plan_arena(struct plan *plan)
{
    plan_find_lifetimes(plan);
    choose_residents(plan);
    struct region region = {0};
    struct resident *queue = region_take(&region, (plan->n_buffers + 1) * sizeof *queue);
    size_t *change = region_zeroed(&region, (plan->n_steps + 1) * sizeof *change), n = 0;
    rill_status status = queue && change ? RILL_OK : RILL_ERR_MEMORY;
    for (struct plan_buffer *b = plan->buffers; !status && b < plan->buffers + plan->n_buffers; b++)
        if (b->role == BUFFER_IN_ARENA)
            queue[n++] = (struct resident){b, ROUND_UP(b->bytes, CACHE_LINE), 0, (double)b->bytes};
    if (n) {
        plan->least_arena_bytes = most_live(queue, n, change, plan->n_steps);
        status = search(plan, queue, n);
        plan->buffers[plan->n_buffers] = (struct plan_buffer){
            plan->arena_bytes, .role = BUFFER_ARENA, .same_as = plan->n_buffers};
        plan->n_buffers++;
    }
    region_free(&region);
    return status;
}
