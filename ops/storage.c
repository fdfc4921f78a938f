#include "ops/storage.h"

#include "base/sized.h"
#include "ops/text/grid.h"
#include "scheduler/data/data.h"
#include "scheduler/devices/device.h"

#include <rill/objects.h>
#include <rill/storage.h>
#include <string.h>

ASSERT_NO_TAIL_PADDING(rill_storage, strides);

enum { STRING_BYTES = 24 }; /* of TensorFlow's tstring */

/* Borrowed; NULL if it has none. */
static const rill_data *buffer_of(const rill_tensor *t)
{
    const rill_data *data = t && !is_error(t) ? tensor_data(tensor_stored(t)) : NULL;
    return data && data->bytes ? data : NULL;
}

bool rill_shares_buffer(const rill_tensor *a, const rill_tensor *b)
{
    const rill_data *data = buffer_of(a);
    return data && data == buffer_of(b);
}

rill_status storage_inspect(rill_tensor *t, const rill_data **data, struct allocation *allocation)
{
    *allocation = (struct allocation){.allocator = ""};
    *data = buffer_of(t);
    rill_status status = *data ? rill_eval(t) : RILL_OK;
    if (status || !*data)
        return status;
    if (atomic_load(&(*data)->valid) & ON_HOST) /* until then, a download may be allocating */
        *allocation = allocation_of(*data);
    else
        *allocation = (struct allocation){.allocator = t->device->name,
                                          .requested = (*data)->bytes,
                                          .single = atomic_load(&(*data)->handles) == 1};
    return RILL_OK;
}

/* Sizes stop at SIZE_MAX, which a broadcast string can pass. */
static rill_status add_length(const void *element, void *context)
{
    size_t *total = context;
    *total += MIN(((const rill_string *)element)->length, SIZE_MAX - *total);
    return RILL_OK;
}

static rill_status count_bytes(rill_tensor *t, size_t *total)
{
    size_t count = (size_t)tensor_count(t), lengths = 0;
    *total = t->dtype == RILL_STRING ? count * STRING_BYTES : tensor_bytes(t);
    if (t->dtype != RILL_STRING || count == 0)
        return RILL_OK;
    struct grid grid;
    grid_of(&grid, t, WHOLE_AXES);
    int64_t distinct = grid_distinct(&grid);
    rill_status status = grid_visit(&grid, t, distinct, add_length, &lengths, "rill_storage_of");
    if (__builtin_mul_overflow(lengths, count / (size_t)distinct, &lengths) ||
        __builtin_add_overflow(*total, lengths, total))
        *total = SIZE_MAX;
    return status;
}

static bool is_slice(const rill_tensor *t, const rill_data *data)
{
    size_t bytes = dtypes[t->dtype].size;
    for (size_t i = 0; i < t->rank; i++)
        bytes *= (size_t)(t->strides[i] ? t->dims[i] : MIN(t->dims[i], 1));
    return bytes < data->bytes;
}

static rill_status fill(rill_storage *storage, rill_tensor *t)
{
    const rill_data *data;
    struct allocation allocation;
    size_t total;
    rill_status status = count_bytes(t, &total);
    if (status || (status = storage_inspect(t, &data, &allocation)))
        return status;
    bool empty = tensor_count(t) == 0;
    size_t start = (size_t)t->offset * dtypes[t->dtype].size;
    *storage = (rill_storage){
        .size = storage->size,
        .address = allocation.address && !empty ? (const char *)allocation.address + start : NULL,
        .total_bytes = total,
        .requested_bytes = allocation.requested,
        .allocated_bytes = allocation.id ? allocation.allocated : total,
        .allocator = allocation.allocator,
        .allocation_id = allocation.id,
        .initialized = data || empty,
        .single_reference = allocation.single,
        .aligned = empty || t->dtype == RILL_STRING ||
                   ((uintptr_t)allocation.address + start) % CACHE_LINE == 0,
        .device_owned = allocation.address && data && data->is_mapped,
        .strides = t->strides,
    };
    if (data)
        storage->references = is_slice(t, data) ? -1 : (int64_t)atomic_load(&data->handles);
    return RILL_OK;
}

rill_status rill_storage_of(rill_tensor *t, rill_storage *storage)
{
    if (!storage)
        return rill_fail(RILL_ERR_INVALID, "%s: `storage` is NULL", __func__);
    rill_storage ours;
    rill_status status = tensor_check(t, __func__);
    if (status || (status = sized_copy(&ours, sizeof ours, storage, "rill_storage")) ||
        (status = fill(&ours, tensor_stored(t))))
        return status;
    ours.size = storage->size;
    memcpy(storage, &ours, MIN(ours.size, sizeof ours));
    return RILL_OK;
}
