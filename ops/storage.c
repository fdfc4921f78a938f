#include "ops/storage.h"

#include "base/sized.h"
#include "ops/grid.h"
#include "ops/start.h"

#include <rill/objects.h>
#include <rill/storage.h>
#include <string.h>

ASSERT_NO_TAIL_PADDING(rill_storage, strides);

enum { STRING_BYTES = 24 }; /* of TensorFlow's tstring */

/* Borrowed; NULL if it has none. */
static const rill_data *buffer_of(const rill_tensor *t)
{
    const rill_data *data = tensor_data(tensor_stored(t));
    return rill_data_size(data) ? data : NULL;
}

/* Whether it is a view, or has one. Their op may still be held back. */
static bool is_viewed(const rill_tensor *t)
{
    return !t->is_maker || atomic_load(&t->storage->refs) > 1;
}

bool rill_shares_buffer(const rill_tensor *a, const rill_tensor *b)
{
    if (!a || !b || is_error(a) || is_error(b))
        return false;
    a = tensor_stored(a);
    b = tensor_stored(b);
    if (a->storage == b->storage && is_viewed(a))
        return tensor_storage_bytes(a) > 0;
    return buffer_of(a) && buffer_of(a) == buffer_of(b);
}

rill_status storage_inspect(rill_tensor *t, rill_storage *storage, char *text, const char *function)
{
    t = tensor_stored(t);
    rill_status status = is_viewed(t) || tensor_is_symbolic(t) ? tensor_need(t, function) : RILL_OK;
    const rill_data *data = buffer_of(t);
    if (status || !data || (status = rill_eval(t)))
        return status;
    storage->initialized = true;
    bridge_inspect(data, t->device, atomic_load(&t->storage->refs) > 1, storage, text);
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
    return bytes < rill_data_size(data);
}

static rill_status fill(rill_storage *storage, rill_tensor *t)
{
    *storage = (rill_storage){.size = storage->size, .allocator = "", .strides = t->strides};
    rill_status status = count_bytes(t, &storage->total_bytes);
    if (status || (status = storage_inspect(t, storage, NULL, "rill_storage_of")))
        return status;
    const rill_data *data = buffer_of(t);
    if (storage->initialized)
        storage->references =
            is_slice(t, data)
                ? -1
                : (int64_t)(bridge_handles(data) + atomic_load(&t->storage->refs) - 1);
    bool empty = tensor_count(t) == 0;
    size_t start = (size_t)t->offset * dtypes[t->dtype].size;
    storage->initialized |= empty;
    storage->aligned =
        empty || t->dtype == RILL_STRING || ((uintptr_t)storage->address + start) % CACHE_LINE == 0;
    storage->address = storage->address && !empty ? (const char *)storage->address + start : NULL;
    if (!storage->allocation_id)
        storage->allocated_bytes = storage->total_bytes;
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
