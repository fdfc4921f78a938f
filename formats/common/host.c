/* Bringing tensors to the host, to be written or lent. */
#include "formats/common/format.h"

static unsigned char tidied(rill_dtype dtype, unsigned char byte)
{
    return dtype == RILL_BOOL ? byte != 0 : byte & 0xf;
}

static rill_status tidy(struct values *values, rill_dtype dtype)
{
    const unsigned char *bytes = values->at;
    unsigned char all = 0;
    for (size_t i = 0; i < values->bytes; i++)
        all |= bytes[i];
    if (all == tidied(dtype, all))
        return RILL_OK;
    unsigned char *copy = alloc_aligned(values->bytes, "a tensor's values");
    for (size_t i = 0; copy && i < values->bytes; i++)
        copy[i] = tidied(dtype, bytes[i]);
    values->at = values->copy = copy;
    return copy ? RILL_OK : RILL_ERR_MEMORY;
}

/* Nothing writes a tensor's datum, so its bytes stay where they are after it is relinquished. */
rill_status values_get(struct values *values, rill_tensor *t)
{
    rill_dtype dtype = rill_dtype_of(t);
    size_t count = (size_t)shape_count(rill_shape_of(t));
    *values = (struct values){NULL, count, count * rill_dtype_size(dtype)};
    rill_scope *s = rill_status_of(t) ? NULL : host_scope_for(t);
    if (s) /* the datum of a watched tensor would be a copy */
        values->data = rill_data_of(rill_stop_gradient(s, t));
    rill_scope_free(s);
    void *at;
    if (!values->data || rill_data_acquire(values->data, RILL_READ, &at) ||
        rill_data_relinquish(values->data))
        return last_error()->status;
    values->at = at;
    return dtype == RILL_BOOL || dtype == RILL_INT4 || dtype == RILL_UINT4 ? tidy(values, dtype)
                                                                           : RILL_OK;
}

void values_release(struct values *values)
{
    rill_data_release(values->data);
    free(values->copy);
    *values = (struct values){0};
}

rill_status scope_use_cpu(rill_scope *s)
{
    rill_device *cpu = rill_device_find(rill_device_runtime(rill_scope_device(s)), "cpu");
    return cpu ? rill_scope_set_device(s, cpu) : last_error()->status;
}

rill_scope *host_scope_for(const rill_tensor *t)
{
    rill_scope *s = rill_scope_new(rill_device_runtime(rill_device_of(t)));
    if (!s || !scope_use_cpu(s))
        return s;
    rill_scope_free(s);
    return NULL;
}
