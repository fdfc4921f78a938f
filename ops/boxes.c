#include "ops/boxes.h"

#include "base/alloc.h"
#include "base/util.h"

#include <string.h>

struct boxes *boxes_new(size_t bytes)
{
    struct boxes *boxes = alloc_zeroed(1, sizeof *boxes + MIN(bytes, PTRDIFF_MAX / 2), "objects");
    if (boxes)
        boxes->refs = 1;
    return boxes;
}

struct boxes *boxes_retain(struct boxes *boxes)
{
    if (boxes)
        atomic_fetch_add(&boxes->refs, 1);
    return boxes;
}

void boxes_release(void *handle)
{
    struct boxes *boxes = handle;
    if (!boxes || !drop_visibly(&boxes->refs, 1))
        return;
    for (size_t i = 0; i < boxes->n_leaves; i++)
        boxes_release(boxes->items[i].leaf);
    for (size_t i = 0; i < boxes->n_variants; i++)
        boxes->items[i].variant.type->free((void *)boxes->items[i].variant.value);
    boxes_release(boxes->later);
    free(boxes);
}

/* ---- Joining ---- */

static int by_address(const void *a, const void *b)
{
    struct boxes *const *x = a, *const *y = b;
    return ORDER_OF((uintptr_t)*x, (uintptr_t)*y);
}

/* Sort the items' pointers, and drop the repeats. */
static size_t distinct(struct boxes *list, size_t n)
{
    qsort(list->items, n, sizeof *list->items, by_address);
    size_t kept = 0;
    for (size_t i = 0; i < n; i++)
        if (list->items[i].leaf && (!kept || list->items[i].leaf != list->items[kept - 1].leaf))
            list->items[kept++] = list->items[i];
    return kept;
}

static struct boxes *flattened(const struct boxes *sources, size_t n)
{
    size_t total = 0;
    for (size_t i = 0; i < n; i++)
        total += MAX(sources->items[i].leaf->n_leaves, 1);
    struct boxes *join = boxes_new(total * sizeof *join->items);
    if (!join)
        return NULL;
    for (size_t i = 0, at = 0; i < n; i++) {
        struct boxes *source = sources->items[i].leaf;
        join->nesting = MAX(join->nesting, source->nesting);
        if (!source->n_leaves)
            join->items[at++].leaf = source;
        for (size_t j = 0; j < source->n_leaves; j++)
            join->items[at++] = source->items[j];
    }
    join->n_leaves = distinct(join, total);
    for (size_t i = 0; i < join->n_leaves; i++)
        join->n_elements += boxes_retain(join->items[i].leaf)->n_elements;
    return join;
}

rill_status boxes_join(struct boxes **boxes, rill_tensor *const tensors[], size_t n)
{
    struct boxes *sources = boxes_new(n * sizeof *sources->items);
    if (!sources)
        return RILL_ERR_MEMORY;
    for (size_t i = 0; i < n; i++)
        sources->items[i].leaf = tensors[i]->storage->boxes;
    n = distinct(sources, n);
    *boxes = n > 1 ? flattened(sources, n) : n ? boxes_retain(sources->items[0].leaf) : NULL;
    free(sources);
    return n && !*boxes ? RILL_ERR_MEMORY : RILL_OK;
}
