#include "scheduler/submission/partition.h"

#include "base/alloc.h"
#include "scheduler/data/tile.h"
#include "scheduler/submission/submit.h"
#include "scheduler/tasks/modes.h"

static void inherit_home(rill_data *block, const rill_data *whole)
{
    int home = LOAD_RELAXED(&whole->home);
    if (home == EVERY_DOMAIN)
        home = memory_home_within(&whole->rt->memory, whole->bytes,
                                  block->owner.offset + block->bytes / 2);
    STORE_RELAXED(&block->home, (int16_t)home);
    if (home == NO_DOMAIN && block->host)
        data_find_home(block);
}

/* Its bytes are to be written through the blocks, so no other copy of it stays valid. */
static void take_whole(rill_call *call, rill_data *whole)
{
    whole->owner.layout = LAYOUT_SPREAD;
    rill_status status = data_allocate(whole);
    if (status)
        call_fail(call, status);
    reduce_forget(whole, UINT64_MAX); /* only a failed split has not brought them */
    atomic_fetch_and(&whole->valid, ON_HOST);
}

static rill_status hand_out(rill_call *call, void *const buffers[], void *arg)
{
    (void)buffers;
    const struct partition *partition = arg;
    rill_data *whole = partition->access->data;
    if (!partition_only_reads(partition))
        take_whole(call, whole);
    /* Pairs with write_back(). Until that, a tensor's device may be giving it its host bytes. */
    uint64_t valid = atomic_load(&whole->valid) & ON_HOST;
    char *host = valid || !partition_only_reads(partition) ? whole->host : NULL;
    for (size_t i = 1; i <= partition->count; i++) {
        rill_data *block = partition->access[i].data;
        block->host = host ? host + block->owner.offset : NULL;
        inherit_home(block, whole);
        STORE_RELAXED(&block->valid, valid);
        data_set_mark(block, call->failure ? call->failure : data_mark(whole));
    }
    return RILL_OK;
}

static rill_status gather(rill_call *call, void *const buffers[], void *arg)
{
    (void)buffers;
    const struct partition *partition = arg;
    uint64_t valid = ON_HOST;
    struct failure *mark = call->failure;
    for (size_t i = 1; i <= partition->count; i++) {
        rill_data *block = partition->access[i].data;
        reduce_forget(block, UINT64_MAX);
        valid &= block->bytes ? LOAD_RELAXED(&block->valid) : ON_HOST;
        mark = mark ? mark : data_mark(block);
    }
    rill_data *whole = partition->access->data;
    STORE_RELAXED(&whole->valid, whole->host ? valid : 0);
    data_set_mark(whole, mark);
    return RILL_OK;
}

static void let_go(void *partition, rill_status status)
{
    (void)status;
    partition_free(partition);
}

/* Takes a reference to `partition` over. */
static rill_status submit_switch(struct partition *partition, uint32_t which, const char *function)
{
    return submit_internal(
        partition->access->data->rt,
        RILL_TASK(.name = function, .cpu = which == CALL_SPLIT ? hand_out : gather,
                  .arg = partition, .access = partition->access, .n_access = partition->count + 1,
                  .done = let_go,
                  .flags = which | CALL_EAGER | CALL_QUIET | CALL_UNTRACED | CALL_FOLLOWS),
        NULL);
}

struct partition *partition_new(rill_data *whole, size_t count, const char *function)
{
    if (count == 0 || count >= MAX_ACCESSES) {
        rill_fail(count ? RILL_ERR_LIMIT : RILL_ERR_INVALID,
                  "%s: %zu blocks; there may be 1 to %zu", function, count, MAX_ACCESSES - 1);
        return NULL;
    }
    struct partition *partition =
        alloc_zeroed(1, sizeof *partition + (count + 1) * sizeof(rill_access), "a split");
    if (partition) {
        atomic_init(&partition->refs, 1);
        partition->access[0] = (rill_access){whole, whole->frozen ? RILL_READ : RILL_READ_WRITE};
    }
    return partition;
}

rill_data *partition_add(struct partition *partition, size_t offset, size_t bytes, size_t room,
                         const char *function)
{
    rill_data *block = data_new_block(partition->access->data, offset, bytes, room, function);
    if (block)
        partition->access[++partition->count] = (rill_access){block, RILL_READ_WRITE};
    return block;
}

rill_status partition_split(struct partition *partition, const char *function)
{
    rill_status status = submit_switch(partition_retain(partition), CALL_SPLIT, function);
    for (size_t i = 1; !status && partition_only_reads(partition) && i <= partition->count; i++)
        data_freeze_block(partition->access[i].data);
    return status;
}

rill_status partition_join(rill_data *whole, const struct partition *only, const char *function)
{
    if (whole->frozen)
        return RILL_OK;
    const struct worker *self = worker_here(whole->rt);
    struct line *line = submit_line_for(self ? self->current : NULL, whole, RILL_READ_WRITE);
    if (!line)
        return rill_fail(last_error()->status, "%s: %s", function, rill_last_error());
    spin_lock(&line->lock);
    struct partition *partition =
        !only || line->partition == only ? partition_retain(line->partition) : NULL;
    spin_unlock(&line->lock);
    if (partition)
        return submit_switch(partition, CALL_JOIN, function);
    return only ? RILL_OK
                : rill_fail(RILL_ERR_INVALID, "%s: %s is not split", function, DATA_TEXT(whole));
}

/* ---- Consecutive blocks ---- */

static rill_status check_sizes(const rill_data *data, size_t count, const size_t sizes[])
{
    if (!data_is_dense(data))
        return rill_fail(RILL_ERR_INVALID,
                         "rill_data_split: %s has gaps; split it with rill_tiles_new()",
                         DATA_TEXT(data));
    size_t total = sizes ? 0 : data->bytes / count * count;
    bool overflows = false;
    for (size_t i = 0; sizes && i < count; i++)
        overflows |= __builtin_add_overflow(total, sizes[i], &total);
    if (overflows || total != data->bytes)
        return rill_fail(RILL_ERR_INVALID, "rill_data_split: %zu %s do not add up to %zu bytes",
                         count, sizes ? "blocks of these sizes" : "equal blocks", data->bytes);
    return RILL_OK;
}

rill_status rill_data_split(rill_data *data, size_t count, const size_t sizes[],
                            rill_data *blocks[])
{
    rill_status status = runtime_check(data ? data->rt : NULL, __func__);
    if (status || !blocks)
        return status ? status : rill_fail(RILL_ERR_INVALID, "%s: `blocks` is NULL", __func__);
    struct partition *partition = partition_new(data, count, __func__);
    if (!partition)
        return last_error()->status;
    status = check_sizes(data, count, sizes);
    for (size_t i = 0; !status && i < count; i++)
        blocks[i] = NULL;
    for (size_t i = 0, offset = 0; !status && i < count; i++) {
        size_t bytes = sizes ? sizes[i] : data->bytes / count;
        status = partition_add(partition, offset, bytes, 0, __func__) ? RILL_OK : RILL_ERR_MEMORY;
        offset += bytes;
    }
    if (!status)
        status = partition_split(partition, __func__);
    for (size_t i = 0; !status && i < count; i++)
        blocks[i] = data_retain(partition->access[i + 1].data);
    partition_free(partition);
    return status;
}

rill_status rill_data_join(rill_data *data)
{
    rill_status status = runtime_check(data ? data->rt : NULL, __func__);
    return status ? status : partition_join(data, NULL, __func__);
}
