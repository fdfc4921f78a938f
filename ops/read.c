#include "ops/read.h"

#include "ops/escape.h"
#include "ops/start.h"
#include "ops/weak.h"

#include <string.h>

rill_status rill_start(rill_tensor *t)
{
    if (t && !is_error(t) && bridge_is_open(t->rt))
        tensor_start(t);
    return tensor_check(t, __func__);
}

rill_status rill_eval(rill_tensor *t)
{
    rill_status status = tensor_need(t, __func__);
    if (status)
        return status;
    t = tensor_stored(t);
    return bridge_await(tensor_data(t), t->device, __func__);
}

static rill_data *copied_data(rill_tensor *t, const char *function)
{
    rill_scope *s = rill_scope_new(t->rt);
    rill_tensor *copy = s ? build_copy(s, t) : NULL;
    rill_data *data =
        !copy || tensor_need(copy, function) ? NULL : rill_data_retain(tensor_data(copy));
    rill_scope_free(s);
    return data;
}

/* For a tensor that has been started. */
static rill_data *row_major_data(rill_tensor *t, const char *function)
{
    return tensor_fills_its_storage(t) ? rill_data_retain(tensor_data(t))
                                       : copied_data(t, function);
}

/* Recorded and plain tensors may share a datum, and only the former may hand out a taint. */
rill_data *rill_data_of(rill_tensor *t)
{
    if (tensor_need(t, __func__))
        return NULL;
    rill_data *own = tensor_fills_its_storage(t) ? tensor_data(t) : NULL;
    bool escapes = is_recorded(t);
    bool is_alone = own && bridge_handles(own) == 1 && atomic_load(&t->storage->refs) == 1;
    bool serves = escapes ? is_alone : own && !bridge_taint(own);
    rill_data *data = serves ? rill_data_retain(own) : copied_data(t, __func__);
    if (data && escapes)
        escape_note(t, data);
    return data;
}

struct copying {
    char *out;
    const char *in;
};

static rill_status copy_piece(size_t begin, size_t end, void *context)
{
    const struct copying *copying = context;
    memcpy(copying->out + begin, copying->in + begin, end - begin);
    return RILL_OK;
}

/* A loop fails in a task that is cancelled, or is nested too deep. */
void copy_in_parallel(rill_runtime *rt, void *out, const void *in, size_t bytes)
{
    if (bytes < PARALLEL_COPY_BYTES ||
        rill_parallel_for_named(rt, "copy values", bytes, PARALLEL_COPY_BYTES / 8, copy_piece,
                                &(struct copying){out, in}))
        memcpy(out, in, bytes);
}

struct range {
    const rill_tensor *t;
    const char *function;
    void *out;
    size_t start, bytes;
};

static void copy_range(const void *bytes, void *context)
{
    const struct range *range = context;
    if (!range->bytes)
        return;
    int64_t began = bridge_copy_begin(range->t->device);
    copy_in_parallel(range->t->rt, range->out, (const char *)bytes + range->start, range->bytes);
    bridge_copy_end(range->t->device, began, range->function, NULL, range->bytes);
}

rill_status tensor_read(rill_tensor *t, void *out, size_t bytes, const char *function)
{
    if (!t)
        return tensor_check(t, function);
    if (!is_error(t) && (bytes != tensor_bytes(t) || (bytes && !out)))
        return rill_fail(RILL_ERR_INVALID, "%s: %s of shape %s takes %zu bytes, not %zu%s",
                         function, dtypes[t->dtype].name, SHAPE_TEXT(tensor_shape(t)),
                         tensor_bytes(t), bytes, out ? "" : " at NULL");
    rill_status status = tensor_need(t, function);
    if (status)
        return status;
    /* From a device, only the elements that are asked for should travel. */
    bool in_place = tensor_is_dense(t) && t->device == bridge_host(t->rt);
    rill_data *data = in_place ? rill_data_retain(tensor_data(t)) : row_major_data(t, function);
    if (!data)
        return last_error()->status;
    struct range range = {t, function, out,
                          in_place ? (size_t)t->offset * dtypes[t->dtype].size : 0, bytes};
    status = bridge_read(data, copy_range, &range, function);
    rill_data_release(data);
    return status;
}

rill_status rill_read(rill_tensor *t, void *out, size_t bytes)
{
    return tensor_read(t, out, bytes, __func__);
}

rill_status rill_read_as(rill_tensor *t, rill_dtype dtype, void *out, size_t bytes)
{
    if (t && !is_error(t) && t->dtype != dtype)
        return rill_fail(RILL_ERR_INVALID, "rill_read_as: the tensor is %s, not %s",
                         dtypes[t->dtype].name,
                         dtype_is_valid(dtype) ? dtypes[dtype].name : "an unknown dtype");
    return tensor_read(t, out, bytes, __func__);
}

/* ---- One element as a C number ---- */

/* The dtype of the 64 bits that hold any of these exactly. */
static rill_dtype widest(rill_dtype dtype)
{
    return dtype == RILL_INT64 || dtype == RILL_UINT64 ? dtype : RILL_FLOAT64;
}

/* It is converted on the CPU, since a device may lack float64. */
static rill_status read_number(rill_tensor *t, rill_dtype wanted, struct number *number,
                               const char *function)
{
    rill_scope *s = rill_scope_new(t->rt);
    if (!s)
        return last_error()->status;
    s->device = bridge_host(t->rt);
    s->op = function;
    bool meets_dtype = is_weak(t) && wanted != RILL_FLOAT64;
    rill_dtype dtype = meets_dtype && weak_fits(t, wanted) ? wanted
                       : meets_dtype                       ? RILL_FLOAT64
                                                           : t->dtype;
    union {
        double real;
        int64_t with_sign;
        uint64_t without;
    } value = {0};
    rill_tensor *alone = build_alias(s, build_cast(s, t, dtype));
    rill_status status = tensor_read(is_error(alone) ? alone : build_cast(s, alone, widest(dtype)),
                                     &value, sizeof value, function);
    rill_scope_free(s);
    *number = dtype == RILL_INT64    ? number_of_int64(value.with_sign)
              : dtype == RILL_UINT64 ? number_of_uint64(value.without)
                                     : number_of_double(value.real);
    return status;
}

static rill_status item(rill_tensor *t, rill_dtype wanted, void *out, const char *function)
{
    rill_status status = tensor_need(t, function);
    if (status)
        return status;
    if (tensor_count(t) != 1 || dtype_is(t->dtype, KIND_COMPLEX | KIND_OBJECT))
        return rill_fail(RILL_ERR_INVALID, "%s: %s of shape %s is not one real number", function,
                         dtypes[t->dtype].name, SHAPE_TEXT(tensor_shape(t)));
    if (!out)
        return rill_fail(RILL_ERR_INVALID, "%s: `value` is NULL", function);
    struct number number = {0};
    if ((status = read_number(t, wanted, &number, function)))
        return status;
    bool is_exact = wanted == RILL_FLOAT64          ? number_is_double(number)
                    : number.is_whole || is_weak(t) ? number_fits(wanted, number)
                                                    : dtype_holds(wanted, number.value);
    if (!is_exact)
        return rill_fail(RILL_ERR_INVALID, "%s: %s cannot hold %s exactly%s", function,
                         dtypes[wanted].name, NUMBER_TEXT(number),
                         wanted == RILL_FLOAT64 ? "; use rill_item_int64() or rill_item_uint64()"
                                                : "");
    unsigned char element[LARGEST_ELEMENT];
    number_encode(wanted, number, element);
    memcpy(out, element, dtypes[wanted].size);
    return RILL_OK;
}

rill_status rill_item(rill_tensor *t, double *value)
{
    return item(t, RILL_FLOAT64, value, __func__);
}

rill_status rill_item_int64(rill_tensor *t, int64_t *value)
{
    return item(t, RILL_INT64, value, __func__);
}

rill_status rill_item_uint64(rill_tensor *t, uint64_t *value)
{
    return item(t, RILL_UINT64, value, __func__);
}
