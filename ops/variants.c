#include "ops/variants.h"

#include "base/sized.h"
#include "ops/runtime.h"
#include "ops/scope.h"

#include <rill/rill.h>
#include <string.h>

ASSERT_NO_TAIL_PADDING(rill_variant_type, decode);

/* ---- A tensor as a variant's value ---- */

static void *keep_tensor(const void *value)
{
    rill_tensor *t = (rill_tensor *)value;
    return rill_start(t) ? NULL : tensor_ref(t);
}

static void drop_tensor(void *value)
{
    tensor_unref(value);
}

/* One that cannot be read equals nothing. */
static bool tensors_equal(const void *a, const void *b)
{
    rill_tensor *x = (rill_tensor *)a, *y = (rill_tensor *)b;
    rill_scope *s = x->dtype == y->dtype ? rill_scope_new(x->rt) : NULL;
    bool equal = false;
    if (s) {
        s->device = bridge_host(x->rt);
        rill_read(rill_array_equal(s, rill_to(s, x, s->device), rill_to(s, y, s->device)), &equal,
                  sizeof equal);
    }
    rill_scope_free(s);
    return equal;
}

static char *print_tensor(const void *value)
{
    return rill_debug_string((rill_tensor *)value, 3);
}

static rill_tensor *encode_tensor(rill_scope *s, const void *value, size_t part)
{
    return part == 0   ? rill_zeros(s, RILL_STRING, RILL_SHAPE_SCALAR)
           : part == 1 ? (rill_tensor *)value
                       : NULL;
}

static void *decode_tensor(rill_tensor *const parts[], size_t n)
{
    if (n == 2)
        return keep_tensor(parts[1]);
    rill_fail(RILL_ERR_FORMAT, "it holds one tensor, not %zu", n - 1);
    return NULL;
}

const rill_variant_type tensor_variant = {
    .size = sizeof tensor_variant,
    .name = "tensorflow::Tensor",
    .copy = keep_tensor,
    .free = drop_tensor,
    .equal = tensors_equal,
    .print = print_tensor,
    .encode = encode_tensor,
    .decode = decode_tensor,
};

/* ---- The registry ---- */

rill_status variant_type_check(const rill_variant_type *type)
{
    rill_variant_type ours;
    rill_status status = sized_copy(&ours, sizeof ours, type, "rill_variant_type");
    if (!status && (type->size < sizeof ours || !ours.name || !ours.copy || !ours.free))
        return rill_fail(RILL_ERR_INVALID,
                         "a variant's type needs its size, a name, `copy` and `free`");
    return status;
}

rill_status variant_gave_null(uint64_t serial, rill_status otherwise)
{
    const struct last_error *error = last_error();
    bool has_said_why = error->serial != serial && error->status;
    return has_said_why ? error->status : rill_fail(otherwise, "its function gave NULL");
}

/* With the lock held. */
static const rill_variant_type *find(const struct ops_state *state, const char *name)
{
    for (size_t i = 0; i < state->n_variant_types; i++)
        if (!strcmp(state->variant_types[i]->name, name))
            return state->variant_types[i];
    return strcmp(name, tensor_variant.name) ? NULL : &tensor_variant;
}

rill_status rill_variant_register(rill_runtime *rt, const rill_variant_type *type)
{
    rill_status status = bridge_check(type ? rt : NULL, __func__);
    if (status || (status = variant_type_check(type)))
        return status;
    struct ops_state *state = ops_state(rt);
    pthread_mutex_lock(&state->lock);
    const rill_variant_type *known = find(state, type->name);
    if (known && known != type)
        status =
            rill_fail(RILL_ERR_INVALID, "%s: another type is called \"%s\"", __func__, type->name);
    else if (!known && state->n_variant_types == MAX_VARIANT_TYPES)
        status =
            rill_fail(RILL_ERR_LIMIT, "%s: the limit is %d types", __func__, MAX_VARIANT_TYPES);
    else if (!known)
        state->variant_types[state->n_variant_types++] = type;
    pthread_mutex_unlock(&state->lock);
    return status;
}

const rill_variant_type *rill_variant_find(rill_runtime *rt, const char *name)
{
    if (bridge_check(name ? rt : NULL, __func__))
        return NULL;
    pthread_mutex_lock(&ops_state(rt)->lock);
    const rill_variant_type *type = find(ops_state(rt), name);
    pthread_mutex_unlock(&ops_state(rt)->lock);
    if (!type)
        rill_fail(RILL_ERR_UNSUPPORTED, "no variant type \"%.200s\" is registered", name);
    return type;
}
