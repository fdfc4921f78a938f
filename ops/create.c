/* Getting values in: from memory, from a datum, from a number, or from another device. */
#include "ops/build.h"
#include "scheduler/data.h"
#include "scheduler/device.h"
#include "scheduler/hold.h"
#include "scheduler/submit.h"

static rill_status check_layout(const char *op, rill_dtype dtype, rill_shape shape, size_t bytes)
{
    rill_status status = op_check_dtype(op, dtype, KIND_ORDERED);
    if (status || (status = shape_check(op, shape)))
        return status;
    size_t needed = (size_t)shape_count(shape) * dtypes[dtype].size;
    if (bytes != needed)
        return rill_fail(RILL_ERR_INVALID, "%s: %s of shape %s takes %zu bytes, not %zu", op,
                         dtypes[dtype].name, SHAPE_TEXT(shape), needed, bytes);
    return RILL_OK;
}

static rill_status do_nothing(rill_call *call, void *const buffers[], void *arg)
{
    (void)call, (void)buffers, (void)arg;
    return RILL_OK;
}

/* The scheduler brings a task's data to it, so an empty task is a copy. */
static rill_status send_to(rill_data *data, rill_device *device)
{
    bool to_cpu = device_is_cpu(device);
    if (atomic_load(&data->valid) & ON_HOST << device->slot)
        return RILL_OK;
    return submit_internal(data->rt,
                           RILL_TASK(.name = "to", .cpu = do_nothing, .n_access = 1,
                                     .access = &(rill_access){data, RILL_READ},
                                     .flags = CALL_QUIET | CALL_UNTRACED | CALL_EAGER),
                           to_cpu ? NULL : device);
}

/* Takes over `data`, which may be NULL, and whose writer was submitted with `status`. */
static rill_tensor *over_data(rill_scope *s, rill_data *data, rill_status status, rill_dtype dtype,
                              rill_shape shape)
{
    if (!data || status || (!device_is_cpu(s->device) && send_to(data, s->device))) {
        rill_tensor *error = scope_fail(s);
        rill_data_release(data);
        return error;
    }
    rill_tensor *t = tensor_new(s->rt, s->device, dtype, shape);
    data_freeze(data);
    if (t)
        t->data = data;
    else
        rill_data_release(data);
    return scope_keep(s, t);
}

rill_tensor *rill_from(rill_scope *s, rill_dtype dtype, rill_shape shape, const void *values,
                       size_t bytes)
{
    rill_tensor *refusal = op_refusal(s, __func__, 0, NULL);
    if (refusal)
        return refusal;
    if (check_layout(__func__, dtype, shape, bytes))
        return scope_fail(s);
    if (bytes && !values)
        return rill_error(s, RILL_ERR_INVALID, "rill_from: the values are NULL");
    rill_data *data = data_new_shared(s->rt, bytes, __func__);
    return over_data(s, data, data ? rill_data_write(data, values, bytes) : RILL_OK, dtype, shape);
}

rill_tensor *rill_from_data(rill_scope *s, rill_data *data, rill_dtype dtype, rill_shape shape)
{
    rill_tensor *refusal = op_refusal(s, __func__, 0, NULL);
    if (refusal)
        return refusal;
    if (!data || data->rt != s->rt)
        return rill_error(s, RILL_ERR_INVALID,
                          "rill_from_data: the datum is NULL, or belongs to another runtime");
    if (check_layout(__func__, dtype, shape, data->bytes))
        return scope_fail(s);
    if (data->frozen) /* it cannot change, so it needs no copy */
        return over_data(s, data_retain(data), RILL_OK, dtype, shape);
    rill_data *copy = data_new_shared(s->rt, data->bytes, __func__);
    return over_data(s, copy, copy ? data_copy(copy, data, __func__) : RILL_OK, dtype, shape);
}

rill_tensor *rill_full(rill_scope *s, rill_dtype dtype, rill_shape shape, double value)
{
    rill_tensor *refusal = op_refusal(s, "full", 0, NULL);
    if (refusal)
        return refusal;
    if (op_check_dtype("full", dtype, KIND_ORDERED) || shape_check("full", shape))
        return scope_fail(s);
    if (!dtype_holds(dtype, value))
        return rill_error(s, RILL_ERR_INVALID, "full: %s cannot hold %.17g", dtypes[dtype].name,
                          value);
    return build_constant(s, dtype, shape, value);
}

rill_tensor *rill_scalar(rill_scope *s, double value)
{
    rill_tensor *t = rill_full(s, RILL_FLOAT32, RILL_SHAPE_SCALAR, value);
    if (!is_error(t))
        t->is_scalar = true;
    return t;
}

rill_tensor *rill_to(rill_scope *s, rill_tensor *t, rill_device *device)
{
    rill_tensor *refusal = op_refusal(s, __func__, 1, &t);
    if (refusal)
        return refusal;
    if (!device || device->rt != s->rt)
        return rill_error(s, RILL_ERR_INVALID,
                          "rill_to: the device is NULL, or belongs to another runtime");
    rill_tensor *moved = build_view(s, t, tensor_shape(t), t->strides);
    if (is_error(moved))
        return moved;
    moved->device = device;
    moved->is_scalar = t->is_scalar;
    return moved->data && send_to(moved->data, device) ? scope_fail(s) : moved;
}
