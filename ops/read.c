/* Getting values out. */
#include "ops/escape.h"
#include "ops/lower/start.h"
#include "ops/weak.h"
#include "scheduler/data/data.h"
#include "scheduler/data/hold.h"
#include "scheduler/data/taint.h"
#include "scheduler/devices/device.h"
#include "scheduler/devices/residence.h"

#include <string.h>

static rill_status start(rill_tensor *t, const char *function)
{
    if (t && !is_error(t) && runtime_is_open(t->rt))
        tensor_start(t);
    return tensor_check(t, function);
}

rill_status rill_start(rill_tensor *t)
{
    return start(t, __func__);
}

rill_status rill_eval(rill_tensor *t)
{
    rill_status status = start(t, __func__);
    if (status)
        return status;
    t = tensor_stored(t);
    return residence_await(tensor_data(t), t->device, __func__);
}

static rill_data *copied_data(rill_tensor *t, const char *function)
{
    rill_scope *s = rill_scope_new(t->rt);
    rill_tensor *copy = s ? build_copy(s, t) : NULL;
    rill_data *data = !copy || start(copy, function) ? NULL : data_retain(tensor_data(copy));
    rill_scope_free(s);
    return data;
}

/* These two are for a tensor that has been started. */
static bool fills_its_datum(const rill_tensor *t)
{
    return tensor_is_dense(t) && tensor_data(t)->bytes == tensor_bytes(t);
}

static rill_data *row_major_data(rill_tensor *t, const char *function)
{
    return fills_its_datum(t) ? data_retain(tensor_data(t)) : copied_data(t, function);
}

/* Recorded and plain tensors may share a datum, and only the former may hand out a taint. */
rill_data *rill_data_of(rill_tensor *t)
{
    if (start(t, __func__))
        return NULL;
    rill_data *own = fills_its_datum(t) ? tensor_data(t) : NULL;
    bool escapes = is_recorded(t);
    bool serves = own && (escapes ? atomic_load(&own->handles) == 1 : !data_taint(own));
    rill_data *data = serves ? data_retain(own) : copied_data(t, __func__);
    if (data && escapes)
        escape_note(t, data);
    return data;
}

struct range {
    void *out;
    size_t start, bytes;
};

static void copy_range(const void *bytes, void *context)
{
    const struct range *range = context;
    if (range->bytes)
        memcpy(range->out, (const char *)bytes + range->start, range->bytes);
}

static rill_status read_into(rill_tensor *t, void *out, size_t bytes, const char *function)
{
    if (!t)
        return tensor_check(t, function);
    if (!is_error(t) && (bytes != tensor_bytes(t) || (bytes && !out)))
        return rill_fail(RILL_ERR_INVALID, "%s: %s of shape %s takes %zu bytes, not %zu%s",
                         function, dtypes[t->dtype].name, SHAPE_TEXT(tensor_shape(t)),
                         tensor_bytes(t), bytes, out ? "" : " at NULL");
    rill_status status = start(t, function);
    if (status)
        return status;
    /* From a device, only the elements that are asked for should travel. */
    bool in_place = tensor_is_dense(t) && device_is_cpu(t->device);
    rill_data *data = in_place ? data_retain(tensor_data(t)) : row_major_data(t, function);
    if (!data)
        return last_error()->status;
    struct range range = {out, in_place ? (size_t)t->offset * dtypes[t->dtype].size : 0, bytes};
    status = hold_read(data, copy_range, &range, function);
    rill_data_release(data);
    return status;
}

rill_status rill_read(rill_tensor *t, void *out, size_t bytes)
{
    return read_into(t, out, bytes, __func__);
}

rill_status rill_read_as(rill_tensor *t, rill_dtype dtype, void *out, size_t bytes)
{
    if (t && !is_error(t) && t->dtype != dtype)
        return rill_fail(RILL_ERR_INVALID, "rill_read_as: the tensor is %s, not %s",
                         dtypes[t->dtype].name,
                         dtype_is_valid(dtype) ? dtypes[dtype].name : "an unknown dtype");
    return read_into(t, out, bytes, __func__);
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
    s->device = t->rt->cpu;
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
    rill_status status = read_into(is_error(alone) ? alone : build_cast(s, alone, widest(dtype)),
                                   &value, sizeof value, function);
    rill_scope_free(s);
    *number = dtype == RILL_INT64    ? number_of_int64(value.with_sign)
              : dtype == RILL_UINT64 ? number_of_uint64(value.without)
                                     : number_of_double(value.real);
    return status;
}

static rill_status item(rill_tensor *t, rill_dtype wanted, void *out, const char *function)
{
    rill_status status = start(t, function);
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
