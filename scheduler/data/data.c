#include "scheduler/data/data.h"

#include "base/alloc.h"
#include "scheduler/data/allocator.h"
#include "scheduler/data/partition.h"
#include "scheduler/devices/device.h"
#include "scheduler/trace/spans.h"

#include <search.h>
#include <stdio.h>

const char *data_format(char text[DATA_TEXT_SIZE], const rill_data *data)
{
    if (data->name)
        snprintf(text, DATA_TEXT_SIZE, "datum \"%.100s\"", data->name);
    else if (data->kind == DATA_WRAPPED || data->kind == DATA_ADOPTED)
        snprintf(text, DATA_TEXT_SIZE, "the datum of %zu bytes at %p", data->bytes, data->host);
    else
        snprintf(text, DATA_TEXT_SIZE, "a datum of %zu bytes", data->bytes);
    return text;
}

static uint64_t current_call_id(rill_runtime *rt)
{
    struct worker *self = worker_here(rt);
    return self ? worker_task_id(self) : 0;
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
        init(data, runtime_retain(rt), bytes, kind);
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

static bool has_a_home(const rill_data *data)
{
    return data->rt->topology.n_domains > 1 && data->bytes >= AFFINITY_LEAST;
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
    if (has_a_home(data))
        STORE_RELAXED(&data->home, topology_domain_of(&rt->topology, host));
    return data;
}

rill_data *rill_data_adopt(rill_runtime *rt, void *host, size_t bytes, void (*drop)(void *),
                           void *context)
{
    rill_data *data = create_over(rt, host, bytes, __func__);
    if (data) {
        data->drop = drop;
        data->drop_context = context;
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

rill_status data_allocate(rill_data *data, int domain)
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
        return fail_memory(data->whole->bytes, "the datum that was split");
    rill_runtime *rt = data->rt;
    data_charge(data);
    STORE_RELAXED(&data->home, has_a_home(data) ? domain : NO_DOMAIN);
    rill_status status = RILL_OK;
    if (UNLIKELY(rt->settings.allocator))
        status = allocator_take(data);
    else if (holds_own_bytes(rt, data->kind, data->bytes))
        data->host = data + 1;
    else
        status = memory_take(rt, data->bytes, LOAD_RELAXED(&data->home), &data->host);
    if (UNLIKELY(is_recording(rt)) && !status)
        trace_host_memory(data, true);
    return status;
}

bool data_is_settled(rill_data *data, uint32_t mode)
{
    if (data->lent || atomic_load(&data->valid) != ON_HOST)
        return false;
    struct line *line = &data->line;
    spin_lock(&line->lock);
    const struct access *last = line->last;
    bool is_settled = (!last || (last->granted && modes_share(last->mode, mode))) &&
                      !line->refusal && line->state == LINE_OPEN &&
                      atomic_load(&data->valid) == ON_HOST && !data_mark(data) &&
                      !atomic_load(&data->sharer) && !data->is_mapped;
    spin_unlock(&line->lock);
    return is_settled;
}

bool data_has_become_final(rill_data *data)
{
    bool is_final = data->frozen && data_is_settled(data, RILL_READ);
    if (is_final)
        atomic_store_explicit(&data->is_final, true, memory_order_release);
    return is_final;
}

void data_set_mark(rill_data *data, struct failure *failure)
{
    if (LOAD_RELAXED(&data->mark) != failure)
        failure_release(atomic_exchange(&data->mark, failure_retain(failure)));
}

void data_add_mark(rill_data *data, struct failure *failure)
{
    struct failure *none = NULL;
    if (!atomic_compare_exchange_strong(&data->mark, &none, failure_retain(failure)))
        failure_release(failure);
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
    if (!data->drop || dropping.depth < MOST_NESTED)
        return false;
    data->whole = dropping.postponed;
    dropping.postponed = data;
    return true;
}

static void call_drop(rill_data *data)
{
    dropping.depth++;
    data->drop(data->drop_context);
    for (rill_data *next; dropping.depth == 1 && (next = dropping.postponed);) {
        dropping.postponed = next->whole;
        next->whole = NULL;
        data_destroy(next);
    }
    dropping.depth--;
}

/* Returns the whole, if this was its last block and nothing else keeps it. */
static rill_data *free_bytes(rill_data *data)
{
    rill_runtime *rt = data->rt;
    bool last = false;
    if (data->drop)
        call_drop(data);
    if (UNLIKELY(data->is_counted))
        trace_host_memory(data, false);
    if (data->kind == DATA_OWNED) {
        if (UNLIKELY(rt->settings.allocator))
            allocator_give(data);
        else if (data->host && !holds_own_bytes(rt, data->kind, data->bytes))
            memory_give(rt, data->host, data->bytes, LOAD_RELAXED(&data->home));
    } else if (data->kind == DATA_WRAPPED) {
        pthread_mutex_lock(&rt->lock);
        tdelete(data, &rt->wrapped, by_range);
        pthread_mutex_unlock(&rt->lock);
    } else if (data->whole) {
        spin_lock(&data->whole->line.lock);
        data->whole->line.blocks--;
        last = line_is_dead(&data->whole->line);
        spin_unlock(&data->whole->line.lock);
    }
    return last ? data->whole : NULL;
}

void data_destroy(rill_data *data)
{
    while (data && !postpone(data) && copies_discard(data)) {
        rill_runtime *rt = data->rt;
        rill_data *whole = free_bytes(data);
        struct account *account = LOAD_RELAXED(&data->account);
        bool charged = LOAD_RELAXED(&data->charged);
        if (UNLIKELY(account))
            account_take_off(account, data->bytes);
        if (account || charged || data->in_backlog)
            memory_credit(rt, data->in_backlog ? data->bytes : 0, charged ? data->bytes : 0);
        failure_release(LOAD_RELAXED(&data->mark));
        failure_release(data->line.refusal);
        if (UNLIKELY(data->name || data->line.history)) {
            free(data->name);
            free(data->line.history);
        }
        free_lines(data);
        runtime_release(rt);
        data = whole;
    }
}

/* The first load acquires what those who dropped the other handles did with it. */
bool data_renew(rill_data *data)
{
    if (atomic_load(&data->handles) > 1 || data->host != data + 1 ||
        !data_is_settled(data, RILL_WRITE) || LOAD_RELAXED(&data->copies) ||
        LOAD_RELAXED(&data->account) || LOAD_RELAXED(&data->charged) || data->is_counted ||
        data->drop || data->name || data->line.history || data->line.blocks)
        return false;
    init(data, data->rt, data->bytes, DATA_OWNED);
    data->shared = true;
    return true;
}

rill_data *rill_data_retain(rill_data *data)
{
    return data ? data_retain(data) : NULL;
}

size_t rill_data_size(const rill_data *data)
{
    return data ? data->bytes : 0;
}

static uint64_t version_learn(_Atomic uint32_t *version)
{
    uint32_t now = LOAD_RELAXED(version);
    return now & 1 ? now : atomic_fetch_or(version, 1) | 1;
}

uint64_t rill_data_version(rill_data *data)
{
    if (!data)
        return 0;
    uint64_t waits = data->lent ? version_learn(&data->rt->memory.wrapped_version) : 0;
    return waits << 32 | version_learn(&data->version);
}

struct partition *data_drop_handle(rill_data *data)
{
    if (!drop_reference(&data->handles))
        return NULL;
    struct line *line = &data->line;
    spin_lock(&line->lock);
    struct partition *unjoined = line->partition;
    line->released = true;
    bool dead = line_is_dead(line);
    if (!dead && !data->lent && !data->whole && data->bytes >= BACKLOG_LEAST) {
        data->in_backlog = true;
        atomic_fetch_add(&data->rt->memory.backlog, data->bytes);
    }
    spin_unlock(&line->lock);
    if (dead)
        data_destroy(data);
    return unjoined;
}

void rill_data_release(rill_data *data)
{
    struct partition *unjoined =
        data && !runtime_is_inherited(data->rt) ? data_drop_handle(data) : NULL;
    if (UNLIKELY(unjoined))
        partition_free(unjoined);
}

rill_status rill_data_set_name(rill_data *data, const char *name)
{
    rill_status status = runtime_check(data ? data->rt : NULL, __func__);
    if (status || !name)
        return status ? status : rill_fail(RILL_ERR_INVALID, "%s: the name is NULL", __func__);
    char *copy = alloc_string(name, "a datum's name");
    if (!copy)
        return RILL_ERR_MEMORY;
    free(data->name);
    data->name = copy;
    return RILL_OK;
}

rill_status rill_data_set_reduction(rill_data *data, rill_identity_fn *identity,
                                    rill_combine_fn *combine, void *context)
{
    rill_status status = runtime_check(data ? data->rt : NULL, __func__);
    if (status)
        return status;
    if (!identity || !combine)
        return rill_fail(RILL_ERR_INVALID, "rill_data_set_reduction: a function is NULL");
    spin_lock(&data->line.lock);
    const struct access *last = data->line.last; /* a new block is in line only for its split */
    bool idle =
        !last || (!last->previous && data->whole && last->call->function == partition_hand_out);
    if (idle) {
        data->identity = identity;
        data->combine = combine;
        data->reduction_context = context;
    }
    spin_unlock(&data->line.lock);
    return idle ? RILL_OK
                : rill_fail(RILL_ERR_INVALID, "rill_data_set_reduction: tasks are using %s",
                            DATA_TEXT(data));
}
