#include "scheduler/data/allocator.h"

#include "base/alloc.h"
#include "base/sized.h"
#include "scheduler/data/clocks.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

ASSERT_NO_TAIL_PADDING(rill_allocator, log);

#define OWN_NAME "rill"
#define LOG_TAG "__LOG_MEMORY__ "
enum { NAME_SIZE = 64 };

/* It goes between quotes in the log as it is. */
static bool is_plain_name(const char *name)
{
    size_t n = 0;
    while (name[n] >= ' ' && name[n] <= '~' && name[n] != '"' && name[n] != '\\')
        n++;
    return !name[n] && n < NAME_SIZE;
}

rill_status allocator_copy(const rill_allocator **copy, const rill_allocator *given)
{
    rill_allocator ours;
    rill_status status = given ? sized_copy(&ours, sizeof ours, given, "rill_allocator") : RILL_OK;
    if (status || !given)
        return status;
    if (!ours.allocate != !ours.release)
        return rill_fail(RILL_ERR_INVALID,
                         "rill_allocator needs both `allocate` and `release`, or neither");
    if (ours.track > 1)
        return rill_fail(RILL_ERR_INVALID, "rill_allocator.track is %zu; expected 0 or 1",
                         ours.track);
    if (!ours.name || !*ours.name)
        ours.name = ours.allocate ? "user" : OWN_NAME;
    if (!is_plain_name(ours.name))
        return rill_fail(RILL_ERR_INVALID,
                         "rill_allocator.name may have %d printable ASCII characters at most, and "
                         "no quote or backslash",
                         NAME_SIZE - 1);
    rill_allocator *kept = alloc_zeroed(1, sizeof *kept + NAME_SIZE, "a setting");
    if (!kept)
        return RILL_ERR_MEMORY;
    *kept = ours;
    kept->name = memcpy(kept + 1, ours.name, strlen(ours.name));
    kept->track = ours.track || ours.log;
    *copy = kept;
    return RILL_OK;
}

static size_t allocated_bytes(const rill_data *data)
{
    return data->rt->settings.allocator->allocate
               ? ROUND_UP(data->bytes, CACHE_LINE)
               : memory_size_of(&data->rt->memory, data->owner.shelf, data->bytes);
}

static rill_status take_from_user(const rill_allocator *allocator, size_t bytes, void **buffer)
{
    void *memory = allocator->allocate(bytes, allocator->context);
    if (!memory)
        return rill_fail(RILL_ERR_MEMORY, "out of memory: %zu bytes from the allocator \"%s\"",
                         bytes, allocator->name);
    if ((uintptr_t)memory % CACHE_LINE == 0) {
        *buffer = memory;
        return RILL_OK;
    }
    rill_status status = rill_fail(RILL_ERR_INVALID,
                                   "the allocator \"%s\" gave %p, which is not aligned to %d bytes",
                                   allocator->name, memory, CACHE_LINE);
    allocator->release(memory, bytes, allocator->context);
    return status;
}

static void count_in(struct memory *memory, size_t bytes)
{
    size_t now = atomic_fetch_add(&memory->in_use, bytes) + bytes,
           peak = atomic_load(&memory->peak);
    while (peak < now && !atomic_compare_exchange_weak(&memory->peak, &peak, now)) {
    }
}

static COLD void log_allocation(const rill_allocator *allocator, const rill_data *data)
{
    char line[ORIGIN_SIZE + ALLOCATION_TEXT_SIZE + 64];
    struct allocation allocation = allocation_of(data);
    snprintf(line, sizeof line, LOG_TAG "MemoryLogTensorAllocation { %s %s } }",
             data->owner.origin ? data->owner.origin : ORIGIN_UNKNOWN,
             ALLOCATION_TEXT(&allocation));
    allocator->log(line, allocator->context);
}

static COLD void log_release(const rill_allocator *allocator, const rill_data *data)
{
    char line[NAME_SIZE + 128];
    snprintf(line, sizeof line,
             LOG_TAG "MemoryLogTensorDeallocation { allocation_id: %" PRIu64
                     " allocator_name: \"%s\" }",
             data->owner.allocation_id, allocator->name);
    allocator->log(line, allocator->context);
}

rill_status allocator_take(rill_data *data)
{
    rill_runtime *rt = data->rt;
    const rill_allocator *allocator = rt->settings.allocator;
    size_t bytes = allocated_bytes(data);
    rill_status status =
        allocator->allocate ? take_from_user(allocator, bytes, &data->host)
                            : memory_take(&rt->memory, data->owner.shelf, data->bytes, &data->host);
    if (status)
        return status;
    if (allocator->allocate && rt->memory.is_exact)
        asan_poison((char *)data->host + data->bytes, bytes - data->bytes);
    if (!allocator->track)
        return RILL_OK;
    data->owner.allocation_id = atomic_fetch_add(&rt->memory.last_id, 1) + 1;
    count_in(&rt->memory, bytes);
    if (allocator->log)
        log_allocation(allocator, data);
    return RILL_OK;
}

void allocator_give(rill_data *data)
{
    rill_runtime *rt = data->rt;
    const rill_allocator *allocator = rt->settings.allocator;
    free(data->owner.origin);
    if (!data->host || !data->bytes)
        return;
    if (allocator->log) /* first, or the address might be logged as taken again before this */
        log_release(allocator, data);
    if (allocator->track)
        atomic_fetch_sub(&rt->memory.in_use, allocated_bytes(data));
    if (allocator->release) {
        asan_unpoison(data->host, allocated_bytes(data));
        data_clocks_end(data);
        allocator->release(data->host, allocated_bytes(data), allocator->context);
    } else {
        memory_give(&rt->memory, data->owner.shelf, data->host, data->bytes);
    }
}

rill_status rill_allocator_usage(const rill_runtime *rt, size_t *in_use, size_t *peak)
{
    rill_status status = runtime_check(rt, __func__);
    if (status)
        return status;
    if (!rt->settings.allocator || !rt->settings.allocator->track)
        return rill_fail(RILL_ERR_INVALID, "%s: set rill_allocator.track to count bytes", __func__);
    size_t now = atomic_load(&rt->memory.in_use), most = atomic_load(&rt->memory.peak);
    if (in_use)
        *in_use = now;
    if (peak)
        *peak = MAX(now, most); /* another thread may be about to raise it */
    return RILL_OK;
}

struct allocation allocation_of(const rill_data *data)
{
    const rill_allocator *allocator = data->rt->settings.allocator;
    bool owned = data->kind == DATA_OWNED;
    const char *name = allocator ? allocator->name : OWN_NAME;
    return (struct allocation){
        .address = data->host,
        .allocator = owned ? name : "caller",
        .requested = data->bytes,
        .allocated = allocator && data->owner.allocation_id ? allocated_bytes(data) : 0,
        .id = data->owner.allocation_id,
        .single = owned && atomic_load(&data->handles) <= 1,
    };
}

const char *allocation_format(char text[ALLOCATION_TEXT_SIZE], const struct allocation *allocation)
{
    char allocated[40] = "", id[72] = "", address[32] = "";
    if (allocation->id) {
        snprintf(allocated, sizeof allocated, " allocated_bytes: %zu", allocation->allocated);
        snprintf(id, sizeof id, " allocation_id: %" PRIu64 "%s", allocation->id,
                 allocation->single ? " has_single_reference: true" : "");
    }
    if (allocation->address)
        snprintf(address, sizeof address, " ptr: %" PRIuPTR, (uintptr_t)allocation->address);
    snprintf(text, ALLOCATION_TEXT_SIZE,
             "allocation_description { requested_bytes: %zu%s allocator_name: \"%.63s\"%s%s }",
             allocation->requested, allocated, allocation->allocator, id, address);
    return text;
}
