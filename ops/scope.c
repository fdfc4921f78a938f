#include "ops/scope.h"

#include "base/alloc.h"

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

void scope_drop_since(rill_scope *s, size_t count)
{
    while (s->count > count)
        tensor_leave_scope(s->tensors[--s->count]);
}

rill_tensor *scope_keep_only(rill_scope *s, size_t count, rill_tensor *result)
{
    if (s->count == count + 1 && s->tensors[count] == result)
        return result;
    tensor_ref(result);
    scope_drop_since(s, count);
    return scope_keep(s, result);
}

rill_status scope_keep_several(rill_scope *s, size_t count, rill_tensor *const results[], size_t n)
{
    if (array_reserve(&s->tensors, &s->capacity, count + n, sizeof(rill_tensor *), "a scope"))
        return RILL_ERR_MEMORY;
    for (size_t i = 0; i < n; i++)
        tensor_ref(results[i]);
    scope_drop_since(s, count);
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
