/* The public calls that make, set up, clear and free a scope. */
#include "base/alloc.h"
#include "ops/hold.h"
#include "ops/tiny.h"
#include "ops/unwatch.h"

#include <string.h>

static rill_scope *scope_new(rill_runtime *rt, rill_scope *outer, const char *function)
{
    rill_scope *s = bridge_check(rt, function) ? NULL : alloc_zeroed(1, sizeof *s, "a scope");
    if (!s)
        return NULL;
    *s = (rill_scope){bridge_retain(rt, s), outer ? outer->device : bridge_default_device(rt),
                      outer};
    if (outer) {
        s->build = outer->build;
        s->origin.layer = (struct layer *)detail_retain((struct detail *)outer->origin.layer);
    }
    return s;
}

rill_scope *rill_scope_new(rill_runtime *rt)
{
    return scope_new(rt, NULL, __func__);
}

rill_scope *rill_scope_inner(rill_scope *outer)
{
    return scope_new(outer ? outer->rt : NULL, outer, __func__);
}

rill_device *rill_scope_device(const rill_scope *s)
{
    return bridge_check(s ? s->rt : NULL, __func__) ? NULL : s->device;
}

rill_status rill_scope_set_device(rill_scope *s, rill_device *device)
{
    rill_status status = bridge_check(s && device ? s->rt : NULL, __func__);
    if (status)
        return status;
    if (bridge_runtime_of_device(device) != s->rt)
        return rill_fail(RILL_ERR_INVALID, "rill_scope_set_device: %s belongs to another runtime",
                         rill_device_name(device));
    s->device = device;
    return RILL_OK;
}

rill_status rill_scope_set_layer(rill_scope *s, const char *name)
{
    rill_status status = bridge_check(s ? s->rt : NULL, __func__);
    if (status)
        return status;
    size_t size = name && *name ? strlen(name) + 1 : 0;
    struct layer *layer = size ? detail_new(sizeof *layer + size) : NULL;
    if (size && !layer)
        return RILL_ERR_MEMORY;
    if (layer)
        memcpy(layer->name, name, size);
    detail_release((struct detail *)s->origin.layer);
    s->origin.layer = layer;
    return RILL_OK;
}

/* What outlives its scope is started, so that it lets go of its operands. Packed weights
 * are meant to stay as they are. */
static void start_survivor(rill_scope *s, rill_tensor *t)
{
    if (is_error(t) || !bridge_is_open(t->rt) || tensor_is_constant(t))
        return;
    const struct producer *producer = tensor_stored(t)->storage->producer;
    if (!producer || !operation_unpacks(&producer->op))
        build_start(s, t);
}

/* The others go first, so that nothing is stored or copied for their sake. */
void rill_scope_clear(rill_scope *s)
{
    if (!s || bridge_is_inherited(s->rt))
        return;
    unwatch_all(s);
    size_t kept = 0;
    for (size_t i = 0; i < s->count; i++) {
        rill_tensor *t = s->tensors[i];
        if (atomic_load(&t->life.retains) > 0) {
            s->tensors[i] = s->tensors[kept];
            s->tensors[kept++] = t;
        }
    }
    tiny_drop_spares(s);
    while (s->count > kept) {
        rill_tensor *t = s->tensors[--s->count];
        if (!t->is_in_datum || !tiny_keep_spare(s, t))
            tensor_leave_scope(t);
    }
    for (size_t i = 0; i < kept; i++)
        start_survivor(s, s->tensors[i]);
    scope_drop_since(s, 0);
    s->clears++;
}

static void scope_destroy(void *scope)
{
    rill_scope *s = scope;
    rill_scope_clear(s);
    tiny_drop_spares(s);
    bridge_release(s->rt, s);
    detail_release((struct detail *)s->origin.layer);
    free(s->tensors);
    free(s->watched);
    free(s);
}

void rill_scope_free(rill_scope *s)
{
    if (s && s->of_call)
        rill_scope_clear(s);
    else if (s && !bridge_is_inherited(s->rt))
        scope_destroy(s);
}

rill_tensor *rill_scope_exit(rill_scope *inner, rill_tensor *result)
{
    if (!inner)
        return &tensor_no_scope;
    if (!inner->outer)
        return rill_error(inner, RILL_ERR_INVALID,
                          "rill_scope_exit: the scope did not come from rill_scope_inner()");
    result =
        result ? scope_keep(inner->outer, tensor_ref(result))
               : rill_error(inner->outer, RILL_ERR_INVALID, "rill_scope_exit: the result is NULL");
    rill_scope *outer = inner->outer;
    rill_scope_free(inner);
    start_survivor(outer, result);
    return result;
}

static void *new_call_scope(rill_runtime *rt)
{
    rill_scope *s = scope_new(rt, NULL, "rill_call_scope");
    if (s)
        s->of_call = true;
    return s;
}

rill_scope *rill_call_scope(rill_call *call)
{
    return bridge_call_scope(call, new_call_scope, scope_destroy);
}
