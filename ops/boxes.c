#include "ops/boxes.h"

#include "base/alloc.h"
#include "base/util.h"
#include "ops/build.h"
#include "ops/start.h"
#include "ops/variants.h"

#include <string.h>

/* Tensors within variants are compared and printed by recursion. */
enum { MAX_NESTING = 100 };

/* A leaf has the copies that one rill_from() made, or that a task makes `later`. A join has only a
 * list of leaves. */
struct boxes {
    atomic_size_t refs;
    size_t nesting, n_leaves, n_variants;
    size_t n_elements; /* that it keeps alive */
    struct boxes *later;
    union {
        struct boxes *leaf;
        rill_variant variant;
        max_align_t memory;
    } items[];
};

static struct boxes *boxes_new(size_t bytes)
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
    if (!boxes || atomic_fetch_sub(&boxes->refs, 1) > 1)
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

/* ---- Strings and resources: one pass measures and checks them, and the next copies. ---- */

struct arena {
    char *memory; /* NULL while measuring */
    size_t used;
    const char *fault;
};

/* `room` is at least `bytes`, and the rest of it is zero. */
static void *keep(struct arena *arena, const void *from, size_t bytes, size_t room,
                  size_t alignment)
{
    if ((bytes && !from) || bytes > PTRDIFF_MAX / 4 || arena->used > PTRDIFF_MAX / 4) {
        arena->fault = from ? "is too large" : "has a NULL pointer with a length";
        return NULL;
    }
    size_t at = ROUND_UP(arena->used, alignment);
    arena->used = at + room;
    if (arena->memory && bytes)
        memcpy(arena->memory + at, from, bytes);
    return arena->memory ? arena->memory + at : NULL;
}

static void *keep_array(struct arena *arena, const void *from, size_t count, size_t size)
{
    size_t bytes = MIN(count, PTRDIFF_MAX / size) * size;
    return keep(arena, from, bytes, bytes, sizeof(int64_t));
}

static rill_string keep_string(struct arena *arena, rill_string text)
{
    return (rill_string){keep(arena, text.bytes, text.length, text.length + 1, 1), text.length};
}

static const rill_resource *keep_resource(struct arena *arena, const rill_resource *from)
{
    if (!from)
        return NULL;
    rill_resource copy = *from;
    copy.device = keep_string(arena, from->device);
    copy.container = keep_string(arena, from->container);
    copy.name = keep_string(arena, from->name);
    copy.type_name = keep_string(arena, from->type_name);
    copy.dtypes = keep_array(arena, from->dtypes, from->count, sizeof *from->dtypes);
    rill_shape *shapes = keep_array(arena, from->shapes, from->count, sizeof *shapes);
    for (size_t i = 0; !arena->fault && i < from->count; i++) {
        const int64_t *dims =
            keep_array(arena, from->shapes[i].dims, from->shapes[i].rank, sizeof *dims);
        if (shapes)
            shapes[i].dims = dims;
    }
    copy.shapes = shapes;
    return keep_array(arena, &copy, 1, sizeof copy);
}

static rill_status keep_all(struct arena *arena, rill_dtype dtype, void *out, const void *elements,
                            size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (dtype == RILL_STRING)
            ((rill_string *)out)[i] = keep_string(arena, ((const rill_string *)elements)[i]);
        else
            ((const rill_resource **)out)[i] =
                keep_resource(arena, ((const rill_resource *const *)elements)[i]);
        if (arena->fault)
            return rill_fail(RILL_ERR_INVALID, "%s %zu %s", dtypes[dtype].name, i, arena->fault);
    }
    return RILL_OK;
}

static rill_status copy_plain(struct boxes **boxes, rill_dtype dtype, void *out,
                              const void *elements, size_t count)
{
    struct arena measured = {0};
    rill_status status = keep_all(&measured, dtype, out, elements, count);
    if (status)
        return status;
    if (!(*boxes = boxes_new(measured.used)))
        return RILL_ERR_MEMORY;
    return keep_all(&(struct arena){(char *)(*boxes)->items}, dtype, out, elements, count);
}

/* ---- Variants ---- */

static rill_status copy_variant(struct boxes *boxes, rill_variant *out, rill_variant from,
                                size_t index)
{
    *out = (rill_variant){0};
    if (!from.type)
        return RILL_OK;
    if (variant_type_check(from.type))
        return last_error()->status;
    const rill_tensor *inner = from.type == &tensor_variant ? from.value : NULL;
    if (inner && inner->storage->boxes &&
        (boxes->nesting = MAX(boxes->nesting, inner->storage->boxes->nesting + 1)) >= MAX_NESTING)
        return rill_fail(RILL_ERR_LIMIT, "variants may be nested %d deep at most", MAX_NESTING);
    uint64_t serial = last_error()->serial;
    if (!(out->value = from.type->copy(from.value))) {
        rill_status status = variant_gave_null(serial, RILL_ERR_MEMORY);
        return rill_fail(status, "variant %zu, a \"%s\", was not copied: %s", index,
                         from.type->name, rill_last_error());
    }
    out->type = from.type;
    boxes->items[boxes->n_variants++].variant = *out;
    return RILL_OK;
}

static rill_status copy_variants(struct boxes **boxes, rill_variant out[],
                                 const rill_variant from[], size_t count)
{
    *boxes = boxes_new(count * sizeof *(*boxes)->items);
    rill_status status = *boxes ? RILL_OK : RILL_ERR_MEMORY;
    for (size_t i = 0; !status && i < count; i++)
        status = copy_variant(*boxes, &out[i], from[i], i);
    return status;
}

rill_status boxes_fill(struct boxes **boxes, rill_dtype dtype, void *out, const void *elements,
                       size_t count)
{
    rill_status status = dtype == RILL_VARIANT ? copy_variants(boxes, out, elements, count)
                                               : copy_plain(boxes, dtype, out, elements, count);
    if (*boxes)
        (*boxes)->n_elements = count;
    return status;
}

/* ---- Trimming. Only a task can do it, since the elements may not have been computed yet. ---- */

struct trimming {
    struct boxes *leaf; /* which the result's datum keeps alive */
    rill_dtype dtype;
};

static rill_status copy_elements(rill_call *call, void *const buffers[], void *arg)
{
    (void)call;
    const struct trimming *trimming = arg;
    return boxes_fill(&trimming->leaf->later, trimming->dtype, buffers[0], buffers[1],
                      trimming->leaf->n_elements);
}

static rill_status submit_copy(rill_tensor *to, const rill_tensor *from, const char *name)
{
    if (!(to->storage->boxes = boxes_new(0)))
        return RILL_ERR_MEMORY;
    to->storage->boxes->nesting = from->storage->boxes->nesting;
    to->storage->boxes->n_elements = (size_t)tensor_count(to);
    rill_data *data = tensor_give(to, tensor_new_datum(to, name));
    if (!data)
        return last_error()->status;
    struct trimming trimming = {to->storage->boxes, to->dtype};
    rill_status status =
        bridge_transform(data, tensor_data(from), name, copy_elements, &trimming, sizeof trimming);
    bridge_freeze(data);
    return status ? status : bridge_send(data, to->device);
}

/* At least as many elements are let go as are copied, so a loop's cost stays linear. */
rill_tensor *boxes_trimmed(rill_scope *s, rill_tensor *t)
{
    enum { FEW_LEAVES = 16 };
    if (!t->storage->boxes || t->storage->boxes->n_leaves <= FEW_LEAVES ||
        t->storage->boxes->n_elements / 2 <= (size_t)tensor_count(t))
        return t;
    build_start(s, t);
    if (!tensor_data(t))
        return t;
    rill_tensor *copy = build_blank(s, t->dtype, tensor_shape(t));
    if (is_error(copy))
        return copy;
    memcpy(copy->strides, t->strides, t->rank * sizeof *t->strides);
    return submit_copy(copy, t, s->op) ? scope_fail(s) : copy;
}
