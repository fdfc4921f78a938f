/* Comparing strings, resources and variants. */
#include "ops/library/objects.h"

#include "ops/op.h"

#include <string.h>

static bool strings_equal(rill_string a, rill_string b)
{
    return a.length == b.length && (!a.length || !memcmp(a.bytes, b.bytes, a.length));
}

static bool resources_equal(const rill_resource *a, const rill_resource *b)
{
    static const rill_resource blank;
    a = a ? a : &blank;
    b = b ? b : &blank;
    bool equal = strings_equal(a->device, b->device) && strings_equal(a->container, b->container) &&
                 strings_equal(a->name, b->name) && strings_equal(a->type_name, b->type_name) &&
                 a->hash == b->hash && a->count == b->count;
    for (size_t i = 0; equal && i < a->count; i++)
        equal = a->dtypes[i] == b->dtypes[i] && shape_equal(a->shapes[i], b->shapes[i]);
    return equal;
}

static rill_status compare_variants(rill_variant a, rill_variant b, bool *equal)
{
    bool alike = a.type && b.type && !strcmp(a.type->name, b.type->name);
    if (alike && !a.type->equal)
        return rill_fail(RILL_ERR_UNSUPPORTED, "variants of type \"%s\" cannot be compared",
                         a.type->name);
    *equal = alike ? a.type->equal(a.value, b.value) : !a.type && !b.type;
    return RILL_OK;
}

static rill_status compare(rill_call *call, rill_array result, const rill_array operands[],
                           size_t n, void *arg)
{
    (void)call, (void)n, (void)arg;
    const void *a = operands[0].elements, *b = operands[1].elements;
    bool *equal = result.elements;
    rill_status status = RILL_OK;
    for (int64_t i = 0, count = shape_count(result.shape); !status && i < count; i++) {
        if (operands->dtype == RILL_STRING)
            equal[i] = strings_equal(((const rill_string *)a)[i], ((const rill_string *)b)[i]);
        else if (operands->dtype == RILL_RESOURCE)
            equal[i] = resources_equal(((const rill_resource *const *)a)[i],
                                       ((const rill_resource *const *)b)[i]);
        else
            status = compare_variants(((const rill_variant *)a)[i], ((const rill_variant *)b)[i],
                                      &equal[i]);
    }
    return status;
}

static rill_status gives_bool(rill_tensor *const operands[], size_t n, rill_dtype *dtype,
                              rill_dims *dims, void *arg)
{
    (void)operands, (void)n, (void)dims, (void)arg;
    *dtype = RILL_BOOL;
    return RILL_OK;
}

rill_tensor *objects_equal(rill_scope *s, rill_tensor *a, rill_tensor *b)
{
    rill_tensor *both[] = {a, b};
    F(broadcast_arrays, both, 2, both);
    return F(apply, RILL_OP(.shape = gives_bool, .cpu = compare), both, 2);
}
