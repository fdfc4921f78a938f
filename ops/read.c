/* Getting values out. */
#include "ops/build.h"
#include "ops/lower.h"
#include "scheduler/data.h"
#include "scheduler/device.h"
#include "scheduler/hold.h"
#include "scheduler/submit.h"

static rill_status start(rill_tensor *t, const char *function)
{
    if (!t || (!is_error(t) && !runtime_is_open(t->rt)))
        return runtime_refuse(t ? t->rt : NULL, function);
    tensor_start(t);
    return failure_report(tensor_failure(t));
}

rill_status rill_start(rill_tensor *t)
{
    return start(t, __func__);
}

static rill_status finish_queue(rill_call *call, void *const buffers[], void *device)
{
    (void)call, (void)buffers;
    return device_finish(device);
}

/* A device's calls end when they are queued, so one more waits for the queue, and nothing moves. */
static rill_status wait_on_device(rill_data *data, rill_device *device)
{
    rill_data *signal = data_new_shared(data->rt, 0, "rill_eval");
    if (!signal)
        return last_error()->status;
    rill_access access[] = {{data, RILL_READ}, {signal, RILL_WRITE}};
    rill_status status = submit_internal(data->rt,
                                         RILL_TASK(.name = "rill_eval", .cpu = finish_queue,
                                                   .arg = device, .access = access, .n_access = 2,
                                                   .flags = CALL_QUIET | CALL_UNTRACED),
                                         device);
    if (!status)
        status = hold_read(signal, NULL, NULL, "rill_eval");
    rill_data_release(signal);
    return status;
}

rill_status rill_eval(rill_tensor *t)
{
    rill_status status = start(t, __func__);
    if (status)
        return status;
    return device_is_cpu(t->device) ? hold_read(tensor_data(t), NULL, NULL, __func__)
                                    : wait_on_device(tensor_data(t), t->device);
}

static rill_data *row_major_data(rill_tensor *t, const char *function)
{
    if (start(t, function))
        return NULL;
    rill_scope *s = tensor_is_dense(t) ? NULL : rill_scope_new(t->rt);
    rill_tensor *dense = s ? build_dense(s, t) : t;
    rill_data *data =
        !tensor_is_dense(dense) || start(dense, function) ? NULL : data_retain(tensor_data(dense));
    rill_scope_free(s);
    return data;
}

rill_data *rill_data_of(rill_tensor *t)
{
    return row_major_data(t, __func__);
}

rill_status rill_read(rill_tensor *t, void *out, size_t bytes)
{
    if (t && !is_error(t) && (bytes != tensor_bytes(t) || (bytes && !out)))
        return rill_fail(RILL_ERR_INVALID, "rill_read: %s of shape %s takes %zu bytes, not %zu%s",
                         dtypes[t->dtype].name, SHAPE_TEXT(tensor_shape(t)), tensor_bytes(t), bytes,
                         out ? "" : " at NULL");
    rill_data *data = row_major_data(t, __func__);
    if (!data)
        return last_error()->status;
    rill_status status = rill_data_read(data, out, bytes);
    rill_data_release(data);
    return status;
}
