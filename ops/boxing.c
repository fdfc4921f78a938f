#include "ops/boxing.h"

#include "base/alloc.h"
#include "base/util.h"
#include "ops/hold.h"
#include "ops/start.h"
#include "ops/variants.h"

#include <string.h>

/* Tensors within variants are compared and printed by recursion. */
enum { MAX_NESTING = 100 };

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
