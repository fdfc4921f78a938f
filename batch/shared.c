/* The fingerprint of a batch's `shared` tensors. It depends on their dtypes, shapes and values, and
 * not on where or how those are stored. */
#include "base/alloc.h"
#include "base/status.h"
#include "batch/digest.h"

#include <rill/rill.h>

static size_t count_of(const rill_tensor *t)
{
    return (size_t)rill_shape_count(rill_shape_of(t));
}

/* NULL unless the values lie on the host in row-major order. */
static const void *values_in_place(rill_tensor *t)
{
    rill_storage storage = {sizeof storage};
    if (rill_is_reduced_precision(t) || rill_storage_of(t, &storage) || !storage.address)
        return NULL;
    rill_shape shape = rill_shape_of(t);
    int64_t stride = 1;
    for (int64_t axis = (int64_t)shape.rank; axis-- > 0; stride *= shape.dims[axis])
        if (shape.dims[axis] > 1 && storage.strides[axis] != stride)
            return NULL;
    return storage.address;
}

static rill_status add_values(rill_tensor *t, uint64_t *digest)
{
    bool are_strings = rill_dtype_of(t) == RILL_STRING;
    size_t count = count_of(t), size = rill_dtype_size(rill_dtype_of(t));
    const void *values = are_strings ? NULL : values_in_place(t);
    void *copy = NULL;
    if (!values && !(values = copy = alloc_zeroed(count, size, "a shared tensor's fingerprint")))
        return RILL_ERR_MEMORY;
    rill_status status = copy ? rill_read(t, copy, count * size) : RILL_OK;
    if (!status && !are_strings)
        *digest = digest_after(*digest, values, count * size);
    const rill_string *strings = values;
    for (size_t i = 0; !status && are_strings && i < count; i++)
        *digest = digest_after(*digest, strings[i].bytes, strings[i].length);
    free(copy);
    return status;
}

/* Variants whose type cannot encode them are opaque, and count by their shape alone. */
static rill_status add_encoded(rill_tensor *t, uint64_t *digest)
{
    void *bytes = NULL;
    size_t size = 0;
    rill_status status =
        rill_save_memory(&(rill_named_tensor){NULL, t}, 1,
                         RILL_SAVE_OPTIONS(.format = RILL_FORMAT_TENSORPROTO), &bytes, &size);
    if (!status)
        *digest = digest_after(*digest, bytes, size);
    free(bytes);
    return status == RILL_ERR_UNSUPPORTED ? RILL_OK : status;
}

static rill_status add_tensor(rill_scope *s, rill_tensor *t, uint64_t *digest)
{
    rill_shape shape = rill_shape_of(t);
    uint64_t dtype = rill_dtype_of(t);
    *digest = digest_after(*digest, &dtype, sizeof dtype);
    *digest = digest_after(*digest, shape.dims, (size_t)shape.rank * sizeof *shape.dims);
    if (dtype == RILL_FLOAT32 && shape.rank == 0) /* a rill_scalar() has more digits than that */
        t = rill_astype(s, t, RILL_FLOAT64);
    rill_status status = rill_eval(t);
    if (status || !count_of(t))
        return status;
    return dtype == RILL_RESOURCE || dtype == RILL_VARIANT ? add_encoded(t, digest)
                                                           : add_values(t, digest);
}

rill_status rill_batch_fingerprint(rill_tensor *const shared[], size_t n_shared,
                                   uint64_t *fingerprint)
{
    if (!fingerprint)
        return rill_fail(RILL_ERR_INVALID, "%s: `fingerprint` is NULL", __func__);
    *fingerprint = 0;
    rill_status status = RILL_OK;
    for (size_t i = 0; !status && i < n_shared; i++) {
        if (!shared || !shared[i])
            return rill_fail(RILL_ERR_INVALID, "a shared tensor is NULL");
        if ((status = rill_status_of(shared[i])))
            return status;
        rill_runtime *rt = rill_device_runtime(rill_device_of(shared[i]));
        rill_scope *s = rill_scope_new(rt);
        status = s ? rill_scope_set_device(s, rill_device_find(rt, "cpu")) : last_error()->status;
        if (!status)
            status = add_tensor(s, rill_to(s, shared[i], rill_scope_device(s)), fingerprint);
        rill_scope_free(s);
    }
    return status;
}
