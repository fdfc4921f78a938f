#include "ops/scope.h"

#include "base/alloc.h"
#include "ops/lower/start.h"
#include "ops/record.h"
#include "scheduler/devices/device.h"

rill_tensor *scope_keep(rill_scope *s, rill_tensor *t)
{
    if (t && (s->count < s->capacity || !array_reserve(&s->tensors, &s->capacity, s->count + 1,
                                                       sizeof(rill_tensor *), "a scope")))
        return s->tensors[s->count++] = t;
    tensor_unref(t);
    return &tensor_no_memory;
}

static void drop_since(rill_scope *s, size_t count)
{
    while (s->count > count)
        tensor_unref(s->tensors[--s->count]);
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
        s->tensors[s->count++] = results[i];
    return RILL_OK;
}

rill_tensor *scope_fail(rill_scope *s)
{
    if (!s)
        return &tensor_no_scope;
    rill_tensor *t = tensor_new(s->rt, s->device, 0, RILL_SHAPE_SCALAR);
    if (t)
        atomic_store(&t->failure, failure_from_last_error());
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
    rill_scope *s = runtime_check(rt, function) ? NULL : alloc_zeroed(1, sizeof *s, "a scope");
    if (s)
        *s = (rill_scope){runtime_retain(rt), outer ? outer->device : rt->default_device,
                          .outer = outer};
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
    return runtime_check(s ? s->rt : NULL, __func__) ? NULL : s->device;
}

rill_status rill_scope_set_device(rill_scope *s, rill_device *device)
{
    rill_status status = runtime_check(s && device ? s->rt : NULL, __func__);
    if (status)
        return status;
    if (device->rt != s->rt)
        return rill_fail(RILL_ERR_INVALID, "rill_scope_set_device: %s belongs to another runtime",
                         device->name);
    s->device = device;
    return RILL_OK;
}

/* What outlives its scope is started, so that it lets go of its operands. */
static void start_survivor(rill_tensor *t)
{
    if (!is_error(t) && runtime_is_open(t->rt) && !tensor_is_constant(t))
        tensor_start(t);
}

void rill_scope_clear(rill_scope *s)
{
    if (!s || runtime_is_inherited(s->rt))
        return;
    record_end_watches(s); /* first, so that nothing is stored for a gradient's sake */
    for (size_t i = 0; i < s->count; i++)
        if (atomic_load(&s->tensors[i]->retains) > 0)
            start_survivor(s->tensors[i]);
    drop_since(s, 0);
    s->clears++;
}

static void scope_destroy(void *scope)
{
    rill_scope *s = scope;
    rill_scope_clear(s);
    runtime_release(s->rt);
    free(s->tensors);
    free(s->watched);
    free(s);
}

void rill_scope_free(rill_scope *s)
{
    if (s && s->of_call)
        rill_scope_clear(s);
    else if (s && !runtime_is_inherited(s->rt))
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
    start_survivor(result);
    rill_scope_free(inner);
    return result;
}

rill_scope *rill_call_scope(rill_call *call)
{
    if (call && call->flags & CALL_HAS_SCOPE)
        return call->scope;
    rill_scope *s = scope_new(call ? LOAD_RELAXED(&call->group)->rt : NULL, NULL, __func__);
    if (s) {
        s->of_call = true;
        call->scope = s;
        call->free_scope = scope_destroy;
        call->flags |= CALL_HAS_SCOPE;
    }
    return s;
}
