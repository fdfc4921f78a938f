#include "ops/scope.h"

#include "base/alloc.h"
#include "ops/build.h"
#include "ops/record.h"
#include "ops/tiny.h"

#include <string.h>

rill_tensor *scope_keep(rill_scope *s, rill_tensor *t)
{
    if (t && (s->count < s->capacity || !array_reserve(&s->tensors, &s->capacity, s->count + 1,
                                                       sizeof(rill_tensor *), "a scope"))) {
        tensor_enter_scope(t);
        return s->tensors[s->count++] = t;
    }
    tensor_unref(t);
    return &tensor_no_memory;
}

static void drop_since(rill_scope *s, size_t count)
{
    while (s->count > count)
        tensor_leave_scope(s->tensors[--s->count]);
}

rill_tensor *scope_keep_only(rill_scope *s, size_t count, rill_tensor *result)
{
    if (s->count == count + 1 && s->tensors[count] == result)
        return result;
    tensor_ref(result);
    drop_since(s, count);
    return scope_keep(s, result);
}

rill_status scope_keep_several(rill_scope *s, size_t count, rill_tensor *const results[], size_t n)
{
    if (array_reserve(&s->tensors, &s->capacity, count + n, sizeof(rill_tensor *), "a scope"))
        return RILL_ERR_MEMORY;
    for (size_t i = 0; i < n; i++)
        tensor_ref(results[i]);
    drop_since(s, count);
    for (size_t i = 0; i < n; i++)
        scope_keep(s, results[i]);
    return RILL_OK;
}

rill_tensor *scope_fail(rill_scope *s)
{
    if (!s)
        return &tensor_no_scope;
    rill_tensor *t = tensor_new(s->rt, s->device, 0, RILL_SHAPE_SCALAR);
    if (t)
        atomic_store(&t->storage->failure, failure_from_last_error());
    return scope_keep(s, t);
}

rill_tensor *rill_error(rill_scope *s, rill_status status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fail_v(status ? status : RILL_ERR_INVALID, format, args);
    va_end(args);
    return scope_fail(s);
}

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
    record_end_watches(s);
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
    drop_since(s, 0);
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
