/* Getting values in: from memory, from a datum, from a number, or from another device. */
#include "base/alloc.h"
#include "ops/boxing.h"
#include "ops/escape.h"
#include "ops/op.h"
#include "ops/read.h"
#include "ops/record.h"
#include "ops/start.h"
#include "ops/variants.h"

static rill_status check_layout(rill_scope *s, rill_dtype dtype, unsigned kinds, rill_shape shape,
                                size_t bytes)
{
    if (check_dtype(s, NULL, dtype, kinds) || check_shape(s, shape))
        return last_error()->status;
    size_t needed = (size_t)shape_count(shape) * dtypes[dtype].size;
    if (bytes != needed)
        return refuse(s, "%s of shape %s takes %zu bytes, not %zu", dtypes[dtype].name,
                      SHAPE_TEXT(shape), needed, bytes);
    return RILL_OK;
}

static rill_status check_values(rill_scope *s, const void *values, size_t bytes)
{
    return bytes && !values ? refuse(s, "the values are NULL") : RILL_OK;
}

/* A tensor with no value yet; NULL on failure. */
static rill_tensor *blank(rill_scope *s, rill_dtype dtype, rill_shape shape)
{
    rill_tensor *t = build_blank(s, dtype, shape);
    return failure_report(tensor_failure(t)) ? NULL : t;
}

/* For a tensor whose datum's writer has been submitted. */
static rill_tensor *completed(rill_tensor *t)
{
    bridge_freeze(tensor_data(t));
    return bridge_send(tensor_data(t), t->device) ? NULL : t;
}

static rill_status copy_values(rill_tensor *t, const void *values)
{
    if (tensor_bytes(t) < PARALLEL_COPY_BYTES)
        return rill_data_write(tensor_data(t), values, tensor_bytes(t));
    void *own;
    rill_status status = rill_data_acquire(tensor_data(t), RILL_WRITE, &own);
    if (!status) {
        copy_in_parallel(t->rt, own, values, tensor_bytes(t));
        rill_data_relinquish(tensor_data(t));
    }
    return status;
}

static rill_status write_values(rill_tensor *t, const char *name, const void *values)
{
    tensor_give(t, tensor_new_datum(t, name));
    if (!tensor_data(t))
        return last_error()->status;
    int64_t start = bridge_copy_begin(t->device);
    rill_status status = copy_values(t, values);
    bridge_copy_end(t->device, start, name, values, tensor_bytes(t));
    return status;
}

static rill_status write_objects(rill_scope *s, rill_tensor *t, const void *elements)
{
    void *copies = alloc_aligned(tensor_bytes(t), "objects");
    rill_status status =
        copies ? boxes_fill(&t->storage->boxes, t->dtype, copies, elements, (size_t)tensor_count(t))
               : RILL_ERR_MEMORY;
    status = status ? rill_fail(status, "%s: %s", s->op, rill_last_error())
                    : write_values(t, s->op, copies);
    free(copies);
    return status;
}

rill_tensor *rill_from(rill_scope *s, rill_dtype dtype, rill_shape shape, const void *values,
                       size_t bytes)
{
    rill_tensor *t;
    if (CALL_BEGIN(s, NULL, 0) || check_layout(s, dtype, KIND_ANY, shape, bytes) ||
        check_values(s, values, bytes) || !(t = blank(s, dtype, shape)) ||
        (dtype_is(dtype, KIND_OBJECT) ? write_objects(s, t, values)
                                      : write_values(t, s->op, values)))
        return op_fail(s);
    return op_end(s, completed(t));
}

static rill_status check_alignment(rill_scope *s, rill_dtype dtype, const void *values)
{
    size_t alignment = dtypes[dtype_real(dtype)].size;
    return (uintptr_t)values % alignment
               ? refuse(s, "%s must be aligned to %zu bytes, and %p is not", dtypes[dtype].name,
                        alignment, values)
               : RILL_OK;
}

/* Finishes the op. `t` is NULL if it has failed already. */
static rill_tensor *end_adopting(rill_scope *s, rill_tensor *t, const void *start, size_t bytes,
                                 void (*drop)(void *), void *context)
{
    if (!t || !tensor_give(t, bridge_datum_adopt(s->rt, start, bytes, drop, context))) {
        rill_tensor *error = op_fail(s);
        if (drop)
            drop(context);
        return error;
    }
    return op_end(s, completed(t));
}

rill_tensor *rill_adopt(rill_scope *s, rill_dtype dtype, rill_shape shape, const void *values,
                        size_t bytes, void (*drop)(void *), void *context)
{
    bool failed = CALL_BEGIN(s, NULL, 0) || check_layout(s, dtype, KIND_PLAIN, shape, bytes) ||
                  check_values(s, values, bytes) || check_alignment(s, dtype, values);
    return end_adopting(s, failed ? NULL : blank(s, dtype, shape), values, bytes, drop, context);
}

/* Set the strides and the offset, and give the bytes that the elements span. */
static rill_status lay_out(rill_scope *s, rill_tensor *t, const int64_t strides[], size_t *bytes)
{
    int64_t span = 1;
    *bytes = tensor_bytes(t);
    if (!strides || !*bytes)
        return RILL_OK;
    for (size_t i = 0; i < t->rank; i++) {
        int64_t reach = 0;
        if (t->dims[i] == 1) /* its stride may be anything */
            continue;
        if (__builtin_mul_overflow(strides[i], t->dims[i] - 1, &reach) || reach < -MAX_ELEMENTS ||
            reach > MAX_ELEMENTS || (span += llabs(reach)) > MAX_ELEMENTS)
            return refuse(s, "stride %" PRId64 " of axis %zu reaches past any memory", strides[i],
                          i);
        t->strides[i] = strides[i];
        t->offset -= MIN(reach, 0);
    }
    *bytes = (size_t)span * dtypes[t->dtype].size;
    return RILL_OK;
}

rill_tensor *rill_adopt_strided(rill_scope *s, rill_dtype dtype, rill_shape shape,
                                const int64_t strides[], const void *first, void (*drop)(void *),
                                void *context)
{
    rill_tensor *t = NULL;
    size_t bytes = 0;
    if (CALL_BEGIN(s, NULL, 0) || check_dtype(s, NULL, dtype, KIND_PLAIN) ||
        check_shape(s, shape) || !(t = blank(s, dtype, shape)) || lay_out(s, t, strides, &bytes) ||
        check_values(s, first, bytes) || (bytes && check_alignment(s, dtype, first)))
        t = NULL;
    const char *start =
        t && bytes ? (const char *)first - (size_t)t->offset * dtypes[dtype].size : NULL;
    return end_adopting(s, t, start, bytes, drop, context);
}

static rill_status fill_in(rill_tensor *t, rill_fill_fn *fill, void *context)
{
    void *values;
    rill_status status = rill_data_acquire(tensor_data(t), RILL_WRITE, &values);
    if (status)
        return status;
    uint64_t serial = last_error()->serial;
    if ((status = fill(values, tensor_bytes(t), context)))
        rill_fail(status, "%s",
                  serial == last_error()->serial ? "rill_from_callback: the callback failed"
                                                 : rill_last_error());
    rill_data_relinquish(tensor_data(t));
    return status;
}

/* The callback runs outside the op's frame, so that it may use the scope too. */
rill_tensor *rill_from_callback(rill_scope *s, rill_dtype dtype, rill_shape shape,
                                rill_fill_fn *fill, void *context)
{
    rill_tensor *t;
    if (CALL_BEGIN(s, NULL, 0) || check_dtype(s, NULL, dtype, KIND_PLAIN) ||
        check_shape(s, shape) || (!fill && refuse(s, "the callback is NULL")) ||
        !(t = blank(s, dtype, shape)) || !tensor_give(t, tensor_new_datum(t, s->op)))
        return op_fail(s);
    tensor_ref(t);
    op_end(s, t);
    if (!fill_in(t, fill, context) && completed(t))
        return scope_keep(s, t);
    rill_tensor *error = scope_fail(s);
    tensor_unref(t);
    return error;
}

static rill_status check_handle(rill_scope *s, const char *what, const rill_runtime *its)
{
    if (its)
        return its == s->rt ? RILL_OK : refuse(s, "the %s belongs to another runtime", what);
    fail_null("%s: the %s is NULL", s->op, what);
    return refused();
}

rill_tensor *rill_from_data(rill_scope *s, rill_data *data, rill_dtype dtype, rill_shape shape)
{
    if (CALL_BEGIN(s, NULL, 0))
        return op_fail(s);
    if (check_handle(s, "datum", data ? bridge_runtime_of_datum(data) : NULL))
        return op_fail(s);
    rill_tensor *t;
    if (check_layout(s, dtype, KIND_PLAIN, shape, rill_data_size(data)) ||
        !(t = blank(s, dtype, shape)))
        return op_fail(s);
    uint64_t taint = bridge_taint(data);
    /* What is frozen cannot change, so it needs no copy. */
    if (bridge_is_frozen(data) && bridge_is_aligned(data, dtypes[dtype_real(dtype)].size))
        tensor_give(t, rill_data_retain(data));
    else if (!tensor_give(t, tensor_new_datum(t, s->op)) ||
             bridge_copy(tensor_data(t), data, s->op))
        return op_fail(s);
    t = completed(t);
    return op_end(s, t && taint ? escape_record(s, t, taint) : t);
}

static rill_tensor *scalar(rill_scope *s, struct number number)
{
    if (op_begin(s, &(const struct op){"rill_scalar", FAMILY_CREATION, KIND_ANY, true}, NULL, 0))
        return op_fail(s);
    return op_end(s, build_scalar(s, RILL_SHAPE_SCALAR, number));
}

#define DEFINE_SCALAR(suffix, type, convert)                       \
    rill_tensor *(rill_scalar##suffix)(rill_scope * s, type value) \
    {                                                              \
        return scalar(s, convert(value));                          \
    }
NUMBER_FORMS(DEFINE_SCALAR)

static rill_tensor *moved(rill_scope *s, rill_tensor *t, rill_device *device)
{
    if (t->reduced)
        return build_reduced(s, moved(s, t->reduced, device));
    t = build_portable(s, t, device);
    rill_tensor *view = build_view(s, t, tensor_shape(t), 0, t->strides);
    if (is_error(view))
        return view;
    view->device = device;
    if (!tensor_is_constant(view))
        build_start(s, view);
    return tensor_data(view) && bridge_send(tensor_data(view), device) ? scope_fail(s) : view;
}

rill_tensor *rill_to(rill_scope *s, rill_tensor *t, rill_device *device)
{
    if (CALL_BEGIN(s, &t, 1))
        return op_fail(s);
    if (check_handle(s, "device", device ? bridge_runtime_of_device(device) : NULL))
        return op_fail(s);
    return op_end(s, record(s, moved(s, t, device), IDENTITY_RULE, &t, 1, NULL, 0));
}

rill_tensor *rill_variant_decode(rill_scope *s, const char *name, rill_tensor *const parts[],
                                 size_t n)
{
    const rill_variant_type *type;
    if (CALL_BEGIN(s, parts, n) || check_list(s, parts, n, 1) ||
        !(type = rill_variant_find(s->rt, name)))
        return op_fail(s);
    if (!type->decode)
        return op_refuse(s, "\"%s\" has no `decode`", name);
    if (parts[0]->dtype != RILL_STRING || parts[0]->rank != 0)
        return op_refuse(s, "the first part of a \"%s\" is not one string", name);
    uint64_t serial = last_error()->serial;
    void *value = type->decode(parts, n);
    if (!value) {
        rill_status status = variant_gave_null(serial, RILL_ERR_FORMAT);
        return op_end(s, rill_error(s, status, "%s: \"%s\": %s", s->op, name, rill_last_error()));
    }
    rill_tensor *t = F(from, RILL_VARIANT, RILL_SHAPE_SCALAR, &(rill_variant){type, value},
                       sizeof(rill_variant));
    type->free(value);
    return op_end(s, t);
}
