#include "scheduler/data/lifetime.h"

#include "base/alloc.h"
#include "base/status.h"
#include "scheduler/data/allocator.h"
#include "scheduler/trace/spans.h"
#include "scheduler/workers/worker.h"

#include <search.h>

static void trace_host_memory(rill_data *data, bool allocated)
{
    struct recorder *r = &data->rt->recorder;
    size_t change = allocated ? data->bytes : -data->bytes;
    data->trace.is_counted = allocated;
    trace_bytes(&data->rt->recorder, "host", atomic_fetch_add(&r->host_bytes, change) + change,
                &r->shown_bytes);
}

static uint64_t current_call_id(rill_runtime *rt)
{
    struct worker *self = worker_here(rt);
    return self && self->current ? rt->upcalls.task_id(self) : 0;
}

/* A few bytes follow the datum itself, which saves an allocation. */
static bool holds_own_bytes(const rill_runtime *rt, enum data_kind kind, size_t bytes)
{
    return kind == DATA_OWNED && bytes <= DATA_OWN_BYTES && !rt->settings.allocator;
}

static ALWAYS_INLINE void init(rill_data *data, rill_runtime *rt, size_t bytes, enum data_kind kind)
{
    *data = (rill_data){
        .rt = rt,
        .bytes = bytes,
        .creator = current_call_id(rt),
        .home = NO_DOMAIN,
        .kind = (uint8_t)kind,
        .handles = 1,
    };
}

static ALWAYS_INLINE rill_data *create(rill_runtime *rt, size_t bytes, enum data_kind kind,
                                       size_t room, const char *function)
{
    if (runtime_check(rt, function))
        return NULL;
    if (bytes > PTRDIFF_MAX / 2) {
        rill_fail(RILL_ERR_LIMIT, "%s: %zu bytes are past the limit of 2^62", function, bytes);
        return NULL;
    }
    rill_data *data = alloc_lines(
        sizeof *data + (holds_own_bytes(rt, kind, bytes) ? bytes : 0) + room, "a datum");
    if (data)
        init(data, runtime_retain(rt, data), bytes, kind);
    return data;
}

rill_data *data_create(rill_runtime *rt, size_t bytes, enum data_kind kind, const char *function)
{
    return create(rt, bytes, kind, 0, function);
}

rill_data *data_new_with_room(rill_runtime *rt, size_t bytes, size_t room, void **in_room)
{
    size_t own = holds_own_bytes(rt, DATA_OWNED, bytes) ? bytes : 0;
    size_t before = ROUND_UP(own, sizeof(max_align_t));
    rill_data *data = create(rt, bytes, DATA_OWNED, before - own + room, "an op");
    if (data) {
        data->shared = true;
        *in_room = (char *)(data + 1) + before;
    }
    return data;
}

rill_data *rill_data_new(rill_runtime *rt, size_t bytes)
{
    return data_create(rt, bytes, DATA_OWNED, __func__);
}

rill_data *data_new_shared(rill_runtime *rt, size_t bytes, const char *function)
{
    rill_data *data = data_create(rt, bytes, DATA_OWNED, function);
    if (data)
        data->shared = true;
    return data;
}

rill_data *data_new_block(rill_data *whole, size_t offset, size_t bytes, size_t room,
                          const char *function)
{
    rill_data *block = create(whole->rt, bytes, DATA_BLOCK, room, function);
    if (!block)
        return NULL;
    block->owner.whole = whole;
    block->owner.offset = offset;
    block->lent = whole->lent;
    spin_lock(&whole->line.lock);
    whole->line.blocks++;
    spin_unlock(&whole->line.lock);
    return block;
}

/* The handle keeps ops from updating the tensor in place. */
void data_freeze_block(rill_data *block)
{
    data_retain(block->owner.whole);
    block->shared = block->frozen = true;
}

void data_find_home(rill_data *data)
{
    const struct topology *topology = &data->rt->topology;
    if (topology->n_domains == 1 || data->bytes < HOME_LEAST)
        return;
    int first = topology_domain_of(topology, data->host);
    bool is_in_one = first == topology_domain_of(topology, (char *)data->host + data->bytes - 1);
    STORE_RELAXED(&data->home, (int16_t)(is_in_one ? first : NO_DOMAIN));
}

/* A tensor is written by all the workers, and a user's datum by one. */
static void choose_home(rill_data *data)
{
    rill_runtime *rt = data->rt;
    enum layout layout = data->owner.layout ? data->owner.layout
                         : data->shared     ? LAYOUT_SPREAD
                                            : LAYOUT_LOCAL;
    size_t shelf = memory_shelf(&rt->memory, data->bytes, worker_place_here(rt), layout);
    data->owner.shelf = (uint16_t)shelf;
    bool is_users = rt->settings.allocator && rt->settings.allocator->allocate;
    STORE_RELAXED(&data->home, (int16_t)(is_users ? NO_DOMAIN : memory_home(&rt->memory, shelf)));
}

static rill_data *create_over(rill_runtime *rt, void *host, size_t bytes, const char *function)
{
    if (!host && bytes) {
        rill_fail(RILL_ERR_INVALID, "%s: the pointer to %zu bytes is NULL", function, bytes);
        return NULL;
    }
    rill_data *data = data_create(rt, bytes, DATA_ADOPTED, function);
    if (!data)
        return NULL;
    data->host = host;
    STORE_RELAXED(&data->valid, ON_HOST);
    data_find_home(data);
    return data;
}

rill_data *rill_data_adopt(rill_runtime *rt, void *host, size_t bytes, void (*drop)(void *),
                           void *context)
{
    rill_data *data = create_over(rt, host, bytes, __func__);
    if (data) {
        data->owner.drop = drop;
        data->owner.drop_context = context;
    }
    return data;
}

/* Ranges that overlap compare equal. */
static int by_range(const void *a, const void *b)
{
    const rill_data *x = a, *y = b;
    if ((uintptr_t)x->host + x->bytes <= (uintptr_t)y->host)
        return -1;
    return (uintptr_t)y->host + y->bytes <= (uintptr_t)x->host;
}

rill_data *rill_data_wrap(rill_runtime *rt, void *host, size_t bytes)
{
    rill_data *data = create_over(rt, host, bytes, __func__);
    if (!data || !bytes)
        return data;
    pthread_mutex_lock(&rt->lock);
    rill_data **found = tsearch(data, &rt->wrapped, by_range);
    if (!found) {
        fail_memory(sizeof *data, "a datum");
    } else if (*found != data) {
        rill_fail(RILL_ERR_INVALID,
                  "rill_data_wrap: %zu bytes at %p overlap %s, which is still wrapped or in use",
                  bytes, host, DATA_TEXT(*found));
    } else {
        data->kind = DATA_WRAPPED;
        data->lent = true;
    }
    pthread_mutex_unlock(&rt->lock);
    if (data->lent)
        return data;
    data_destroy(data);
    return NULL;
}

rill_status data_allocate(rill_data *data)
{
    static _Alignas(CACHE_LINE) char nothing[1]; /* tasks may hand an empty buffer to memcpy() */
    if (data->host)
        return RILL_OK;
    if (!data->bytes) {
        if (data->kind == DATA_OWNED)
            data->host = nothing;
        return RILL_OK;
    }
    if (data->kind == DATA_BLOCK)
        return fail_memory(data->owner.whole->bytes, "the datum that was split");
    rill_runtime *rt = data->rt;
    data_charge(data);
    if (data->bytes >= HOME_LEAST)
        choose_home(data);
    rill_status status = RILL_OK;
    if (UNLIKELY(rt->settings.allocator))
        status = allocator_take(data);
    else if (holds_own_bytes(rt, data->kind, data->bytes))
        data->host = data + 1;
    else
        status = memory_take(&rt->memory, data->owner.shelf, data->bytes, &data->host);
    if (UNLIKELY(is_recording(rt)) && !status)
        trace_host_memory(data, true);
    return status;
}

/* A drop may release another datum that has one, and so on without end. Past a few levels those
 * wait for the outermost to return, in a list through `whole`, which only a block has. */
static _Thread_local struct {
    unsigned depth;
    rill_data *postponed;
} dropping;

static bool postpone(rill_data *data)
{
    enum { MOST_NESTED = 8 };
    if (!data->owner.drop || dropping.depth < MOST_NESTED)
        return false;
    data->owner.whole = dropping.postponed;
    dropping.postponed = data;
    return true;
}

static void call_drop(rill_data *data)
{
    dropping.depth++;
    data->owner.drop(data->owner.drop_context);
    for (rill_data *next; dropping.depth == 1 && (next = dropping.postponed);) {
        dropping.postponed = next->owner.whole;
        next->owner.whole = NULL;
        data_destroy(next);
    }
    dropping.depth--;
}

/* Returns the whole, if this was its last block and nothing else keeps it. */
static rill_data *free_bytes(rill_data *data)
{
    rill_runtime *rt = data->rt;
    bool last = false;
    if (data->owner.drop)
        call_drop(data);
    if (UNLIKELY(data->trace.is_counted))
        trace_host_memory(data, false);
    if (data->kind == DATA_OWNED) {
        if (UNLIKELY(rt->settings.allocator))
            allocator_give(data);
        else if (data->host && !holds_own_bytes(rt, data->kind, data->bytes))
            memory_give(&rt->memory, data->owner.shelf, data->host, data->bytes);
    } else if (data->kind == DATA_WRAPPED) {
        pthread_mutex_lock(&rt->lock);
        tdelete(data, &rt->wrapped, by_range);
        pthread_mutex_unlock(&rt->lock);
    } else if (data->owner.whole) {
        if (data->frozen)
            rill_data_release(data->owner.whole);
        spin_lock(&data->owner.whole->line.lock);
        data->owner.whole->line.blocks--;
        last = line_is_dead(&data->owner.whole->line);
        spin_unlock(&data->owner.whole->line.lock);
    }
    return last ? data->owner.whole : NULL;
}

/* Take bytes off the counts, and wake whoever waits for that, or for an account. */
static void credit(rill_runtime *rt, size_t backlog, size_t charged)
{
    atomic_fetch_sub(&rt->memory.backlog, backlog);
    size_t before = atomic_fetch_sub(&rt->memory.charged, charged);
    if (before > LOAD_RELAXED(&rt->memory.high_water))
        STORE_RELAXED(&rt->memory.high_water, before);
    wake_waiters(&rt->sleepers, &rt->memory);
}

/* False if a device will destroy the datum later. */
static bool discard_copies(rill_data *data)
{
    return !atomic_load(&data->devices.copies) || data->rt->upcalls.discard_copies(data);
}

void data_destroy(rill_data *data)
{
    while (data && !postpone(data) && discard_copies(data)) {
        rill_runtime *rt = data->rt;
        rill_data *whole = free_bytes(data);
        struct account *account = LOAD_RELAXED(&data->owner.account);
        bool charged = LOAD_RELAXED(&data->charged);
        if (UNLIKELY(account))
            account_take_off(account, data->bytes);
        if (account || charged || data->in_backlog)
            credit(rt, data->in_backlog ? data->bytes : 0, charged ? data->bytes : 0);
        failure_release(LOAD_RELAXED(&data->mark));
        failure_release(data->line.refusal);
        if (UNLIKELY(data->name || data->line.history)) {
            free(data->name);
            free(data->line.history);
        }
        runtime_release(rt, data);
        free_lines(data);
        data = whole;
    }
}

/* The first load acquires what those who dropped the other handles did with it. */
bool data_renew(rill_data *data)
{
    if (atomic_load(&data->handles) > 1 || data->host != data + 1 ||
        !data_is_settled(data, RILL_WRITE) || LOAD_RELAXED(&data->devices.copies) ||
        LOAD_RELAXED(&data->owner.account) || LOAD_RELAXED(&data->charged) ||
        data->trace.is_counted || data->owner.drop || data->name || data->line.history ||
        data->line.blocks)
        return false;
    init(data, data->rt, data->bytes, DATA_OWNED);
    data->shared = true;
    return true;
}

/* If that was the last handle and the datum is split, the caller frees the partition. */
static struct partition *drop_handle(rill_data *data)
{
    if (!drop_reference(&data->handles))
        return NULL;
    struct line *line = &data->line;
    spin_lock(&line->lock);
    struct partition *unjoined = line->partition;
    line->released = true;
    bool dead = line_is_dead(line);
    if (!dead && !data->lent && !data->owner.whole && data->bytes >= BACKLOG_LEAST) {
        data->in_backlog = true;
        atomic_fetch_add(&data->rt->memory.backlog, data->bytes);
    }
    spin_unlock(&line->lock);
    if (dead)
        data_destroy(data);
    return unjoined;
}

static void drop_into(struct partition **unused, struct partition *partition)
{
    if (partition && atomic_fetch_sub(&partition->refs, 1) == 1) {
        partition->next = *unused;
        *unused = partition;
    }
}

/* Blocks may be split to any depth, so this keeps a list and does not recurse. */
void partition_free(struct partition *partition)
{
    struct partition *unused = NULL;
    for (drop_into(&unused, partition); (partition = unused); free(partition)) {
        unused = partition->next;
        for (size_t i = 1; i <= partition->count; i++)
            drop_into(&unused, drop_handle(partition->access[i].data));
    }
}

void rill_data_release(rill_data *data)
{
    struct partition *unjoined = data && !runtime_is_inherited(data->rt) ? drop_handle(data) : NULL;
    if (UNLIKELY(unjoined))
        partition_free(unjoined);
}
