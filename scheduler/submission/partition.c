#include "base/alloc.h"
#include "scheduler/data/lifetime.h"
#include "scheduler/submission/submit.h"

static void inherit_home(rill_data *block, const rill_data *whole, size_t offset)
{
    int home = LOAD_RELAXED(&whole->home);
    if (home == EVERY_DOMAIN)
        home = memory_home_within(&whole->rt->memory, whole->bytes, offset + block->bytes / 2);
    STORE_RELAXED(&block->home, (int16_t)home);
    if (home == NO_DOMAIN && block->host)
        data_find_home(block);
}

static rill_status hand_out(rill_call *call, void *const buffers[], void *arg)
{
    (void)buffers;
    const struct partition *partition = arg;
    rill_data *whole = partition->access->data;
    whole->owner.layout = LAYOUT_SPREAD;
    rill_status status = data_allocate(whole);
    if (status)
        call_fail(call, status);
    atomic_fetch_and(&whole->valid, ON_HOST);
    size_t offset = 0;
    for (size_t i = 1; i <= partition->count; i++) {
        rill_data *block = partition->access[i].data;
        block->host = whole->host ? (char *)whole->host + offset : NULL;
        inherit_home(block, whole, offset);
        offset += block->bytes;
        STORE_RELAXED(&block->valid, LOAD_RELAXED(&whole->valid) & ON_HOST);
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
        const rill_data *block = partition->access[i].data;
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

static rill_status check_sizes(const rill_data *data, size_t count, const size_t sizes[])
{
    if (count == 0 || count >= MAX_ACCESSES)
        return rill_fail(count ? RILL_ERR_LIMIT : RILL_ERR_INVALID,
                         "rill_data_split: %zu blocks; there may be 1 to %zu", count,
                         MAX_ACCESSES - 1);
    size_t total = sizes ? 0 : data->bytes / count * count;
    bool overflows = false;
    for (size_t i = 0; sizes && i < count; i++)
        overflows |= __builtin_add_overflow(total, sizes[i], &total);
    if (overflows || total != data->bytes)
        return rill_fail(RILL_ERR_INVALID, "rill_data_split: %zu %s do not add up to %zu bytes",
                         count, sizes ? "blocks of these sizes" : "equal blocks", data->bytes);
    return RILL_OK;
}

static rill_data *new_block(rill_data *whole, size_t bytes)
{
    rill_data *block = data_create(whole->rt, bytes, DATA_BLOCK, "rill_data_split");
    if (!block)
        return NULL;
    block->owner.whole = whole;
    block->lent = whole->lent;
    spin_lock(&whole->line.lock);
    whole->line.blocks++;
    spin_unlock(&whole->line.lock);
    return block;
}

rill_status rill_data_split(rill_data *data, size_t count, const size_t sizes[],
                            rill_data *blocks[])
{
    rill_status status = runtime_check(data ? data->rt : NULL, __func__);
    if (!status && !blocks)
        return rill_fail(RILL_ERR_INVALID, "%s: `blocks` is NULL", __func__);
    if (status || (status = check_sizes(data, count, sizes)))
        return status;
    for (size_t i = 0; i < count; i++)
        blocks[i] = NULL;
    struct partition *partition =
        alloc_zeroed(1, sizeof *partition + (count + 1) * sizeof(rill_access), "a split");
    if (!partition)
        return RILL_ERR_MEMORY;
    atomic_init(&partition->refs, 1);
    partition->access[0] = (rill_access){data, RILL_READ_WRITE};
    while (!status && partition->count < count) {
        rill_data *block = new_block(data, sizes ? sizes[partition->count] : data->bytes / count);
        if (block)
            partition->access[++partition->count] = (rill_access){block, RILL_READ_WRITE};
        else
            status = RILL_ERR_MEMORY;
    }
    if (!status)
        status = submit_switch(partition_retain(partition), CALL_SPLIT, __func__);
    for (size_t i = 0; !status && i < count; i++)
        blocks[i] = data_retain(partition->access[i + 1].data);
    partition_free(partition);
    return status;
}

rill_status rill_data_join(rill_data *data)
{
    rill_status status = runtime_check(data ? data->rt : NULL, __func__);
    if (status)
        return status;
    const struct worker *self = worker_here(data->rt);
    struct line *line = submit_line_for(self ? self->current : NULL, data, RILL_READ_WRITE);
    if (!line)
        return rill_fail(last_error()->status, "rill_data_join: %s", rill_last_error());
    spin_lock(&line->lock);
    struct partition *partition = partition_retain(line->partition);
    spin_unlock(&line->lock);
    if (!partition)
        return rill_fail(RILL_ERR_INVALID, "rill_data_join: %s is not split", DATA_TEXT(data));
    return submit_switch(partition, CALL_JOIN, __func__);
}
