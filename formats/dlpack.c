/* Borrowing, copying out and lending host memory through DLPack. */
#include "formats/dlpack.h"

#include "formats/common/format.h"

/* DLPack's code for a dtype, whose bits are those of its size; -1 if it has none. */
static int code_of(rill_dtype dtype)
{
    switch (dtype) {
    case RILL_BFLOAT16: return 4;
    case RILL_BOOL: return 6;
    case RILL_FLOAT8_E4M3B11FNUZ: return 9;
    case RILL_FLOAT8_E4M3FN: return 10;
    case RILL_FLOAT8_E4M3FNUZ: return 11;
    case RILL_FLOAT8_E5M2: return 12;
    case RILL_FLOAT8_E5M2FNUZ: return 13;
    default:
        return dtype_is(dtype, RILL_KIND_SIGNED)     ? 0
               : dtype_is(dtype, RILL_KIND_UNSIGNED) ? 1
               : dtype_is(dtype, RILL_KIND_FLOAT)    ? 2
               : dtype_is(dtype, RILL_KIND_COMPLEX)  ? 5
                                                     : -1;
    }
}

/* ---- In ---- */

static void give_back(void *context)
{
    struct DLManagedTensorVersioned *managed = context;
    if (managed->deleter)
        managed->deleter(managed);
}

static rill_status check_import(const struct DLManagedTensorVersioned *managed, rill_dtype *dtype)
{
    if (managed->major != DL_MAJOR)
        return rill_fail(RILL_ERR_UNSUPPORTED, "its version is %u.%u, and Rill knows 1.x",
                         (unsigned)managed->major, (unsigned)managed->minor);
    const struct dl_tensor *it = &managed->tensor;
    if (it->device_type != DL_CPU && it->device_type != DL_CUDA_HOST &&
        it->device_type != DL_ROCM_HOST)
        return rill_fail(RILL_ERR_UNSUPPORTED, "it is on a device of type %d, not on the host",
                         (int)it->device_type);
    if (it->rank < 0)
        return rill_fail(RILL_ERR_INVALID, "its rank is %d", (int)it->rank);
    for (*dtype = 1; (int)*dtype < DTYPE_LIMIT; ++*dtype)
        if (code_of(*dtype) == it->code && dtypes[*dtype].size * 8 == it->bits && it->lanes == 1)
            return RILL_OK;
    return rill_fail(RILL_ERR_UNSUPPORTED, "Rill has no dtype of code %u, %u bits and %u lanes",
                     it->code, it->bits, it->lanes);
}

rill_tensor *rill_from_dlpack(rill_scope *s, struct DLManagedTensorVersioned *managed)
{
    if (!managed)
        return rill_error(s, RILL_ERR_INVALID, "%s: the tensor is NULL", __func__);
    rill_dtype dtype = 0;
    rill_status status = check_import(managed, &dtype);
    if (status) {
        rill_tensor *error = rill_error(s, status, "%s: %s", __func__, rill_last_error());
        give_back(managed);
        return error;
    }
    const struct dl_tensor *it = &managed->tensor;
    return rill_adopt_strided(s, dtype, (rill_shape){(size_t)it->rank, it->dims}, it->strides,
                              it->data ? (char *)it->data + it->byte_offset : NULL, give_back,
                              managed);
}

/* ---- Out ---- */

struct loan {
    struct DLManagedTensorVersioned managed;
    int64_t dims_and_strides[];
};

static void end_loan(struct DLManagedTensorVersioned *managed)
{
    rill_release(managed->context);
    free(managed);
}

static rill_status copy_values(void *values, size_t bytes, void *t)
{
    return rill_read(t, values, bytes);
}

/* No other tensor sees its buffer. NULL on failure. */
static rill_tensor *private_copy(rill_scope *s, rill_tensor *t, rill_storage *storage)
{
    t = rill_from_callback(s, rill_dtype_of(t), rill_shape_of(t), copy_values, t);
    return rill_storage_of(t, storage) ? NULL : t;
}

/* The same value, in memory of the host's own. NULL on failure. */
static rill_tensor *on_host(rill_scope *s, rill_tensor *t, rill_storage *storage)
{
    t = rill_to(s, t, rill_scope_device(s));
    t = rill_is_reduced_precision(t) ? rill_to_full_precision(s, t) : t;
    if (rill_eval(t) || rill_storage_of(t, storage))
        return NULL;
    return storage->device_owned ? private_copy(s, t, storage) : t;
}

static struct loan *lend(rill_tensor *t, const rill_storage *storage, uint64_t flags)
{
    rill_shape shape = rill_shape_of(t);
    rill_dtype dtype = rill_dtype_of(t);
    struct loan *it = alloc_zeroed(1, sizeof *it + 2 * shape.rank * sizeof(int64_t), "an export");
    if (!it)
        return NULL;
    int64_t *dims = it->dims_and_strides, *strides = dims + shape.rank;
    for (size_t i = 0; i < shape.rank; i++) {
        dims[i] = shape.dims[i];
        strides[i] = storage->strides[i];
    }
    it->managed = (struct DLManagedTensorVersioned){
        .major = DL_MAJOR,
        .minor = DL_MINOR,
        .context = rill_retain(t),
        .deleter = end_loan,
        .flags = flags,
    };
    it->managed.tensor = (struct dl_tensor){
        .data = (void *)storage->address,
        .device_type = DL_CPU,
        .rank = (int32_t)shape.rank,
        .code = (uint8_t)code_of(dtype),
        .bits = (uint8_t)(8 * dtypes[dtype].size),
        .lanes = 1,
        .dims = dims,
        .strides = strides,
    };
    return it;
}

static struct DLManagedTensorVersioned *export_tensor(rill_tensor *t, uint64_t flags,
                                                      const char *function)
{
    if (t ? rill_status_of(t) : rill_fail(RILL_ERR_INVALID, "%s: the tensor is NULL", function))
        return NULL;
    if (code_of(rill_dtype_of(t)) < 0) {
        rill_fail(RILL_ERR_UNSUPPORTED, "%s: DLPack cannot hold %s", function,
                  rill_dtype_name(rill_dtype_of(t)));
        return NULL;
    }
    rill_storage storage = {sizeof storage};
    rill_scope *s = host_scope_for(t);
    if (!s)
        return NULL;
    t = flags & DL_IS_COPIED ? private_copy(s, t, &storage) : on_host(s, t, &storage);
    struct loan *it = t ? lend(t, &storage, flags) : NULL;
    rill_scope_free(s);
    return it ? &it->managed : NULL;
}

struct DLManagedTensorVersioned *rill_to_dlpack(rill_tensor *t)
{
    return export_tensor(t, DL_IS_COPIED, __func__);
}

struct DLManagedTensorVersioned *rill_lend_dlpack(rill_tensor *t)
{
    return export_tensor(t, DL_READ_ONLY, __func__);
}
