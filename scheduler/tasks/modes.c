#include "scheduler/tasks/modes.h"

#include "base/status.h"
#include "scheduler/data/lifetime.h"
#include "scheduler/data/tile.h"
#include "scheduler/tasks/check.h"

/* ---- RILL_COMMUTE ---- */

static void unpark_one(struct line *line, struct call_list *unblocked)
{
    rill_call *call = line->parked;
    if (!call)
        return;
    line->parked = call->next;
    if (call_unblock(call))
        call_list_add(unblocked, call);
}

bool commute_take(rill_call *call, struct call_list *unblocked)
{
    struct access *begin = call->access, *end = begin + call->n_access;
    struct line *busy = NULL;
    lines_lock(call);
    for (struct access *access = begin; access < end; access++)
        if (access->mode == RILL_COMMUTE && access->line->exclusive)
            busy = access->line;
    for (struct access *access = begin; access < end; access++) {
        if (access->mode != RILL_COMMUTE || access->line->exclusive)
            continue;
        if (busy) /* this call may have been woken to take the datum; let another try */
            unpark_one(access->line, unblocked);
        else
            access->line->exclusive = true;
    }
    if (busy) {
        call->next = busy->parked;
        busy->parked = call;
        atomic_store(&call->state, 1);
    } else {
        call->steps &= ~STEP_COMMUTE;
    }
    /* The busy line goes last: until then nobody can unpark the call and recycle it. */
    for (struct access *access = begin; access < end; access++)
        if (access->line != busy)
            spin_unlock(&access->line->lock);
    if (busy)
        spin_unlock(&busy->lock);
    return !busy;
}

void commute_give_back(struct line *line, struct call_list *unblocked)
{
    line->exclusive = false;
    unpark_one(line, unblocked);
}

/* ---- RILL_REDUCE ---- */

enum reducing { NOT_BEGUN, INTO_DATUM, INTO_PARTIAL };

/* Sits one cache line before the bytes that tasks see. */
struct partial {
    struct partial *next;
    size_t shelf, size;
};

static void *bytes_of(struct partial *partial)
{
    return (char *)partial + CACHE_LINE;
}

static struct partial *partial_of(void *bytes)
{
    return (struct partial *)((char *)bytes - CACHE_LINE);
}

rill_status partial_new(const rill_data *data, void **bytes)
{
    void *memory;
    size_t size = CACHE_LINE + data->bytes;
    size_t shelf = memory_shelf(&data->rt->memory, size, worker_place_here(data->rt), LAYOUT_LOCAL);
    rill_status status = memory_take(&data->rt->memory, shelf, size, &memory);
    if (!status) {
        *(struct partial *)memory = (struct partial){NULL, shelf, size};
        *bytes = bytes_of(memory);
    }
    return status;
}

void partial_free(rill_runtime *rt, void *bytes)
{
    struct partial *partial = bytes ? partial_of(bytes) : NULL;
    if (partial)
        memory_give(&rt->memory, partial->shelf, partial, partial->size);
}

static void leave_in(struct line *line, void *bytes)
{
    partial_of(bytes)->next = line->partials;
    line->partials = partial_of(bytes);
}

static void *parents_partial(const rill_data *data, const struct line *line)
{
    return line == &data->line ? NULL : line->bytes;
}

/* What the line's reducers add up to. NULL if nothing has written that, or its allocation has
 * failed. */
static void *own_bytes(const rill_data *data, const struct line *line)
{
    void *parents = parents_partial(data, line);
    return parents || !LOAD_RELAXED(&data->valid) ? parents : data->host;
}

/* Reducers are about to change the host's bytes, so devices' copies of those are stale. With
 * `has_started`, those bytes have only now been given a value. */
static void keep_to_host(rill_data *data, bool has_started)
{
    spin_lock(&data->line.lock);
    if (has_started || LOAD_RELAXED(&data->valid) & ON_HOST)
        atomic_store(&data->valid, ON_HOST | LOAD_RELAXED(&data->devices.partials));
    spin_unlock(&data->line.lock);
}

/* With `exclusive` held. */
static ALWAYS_INLINE rill_status start_own_bytes(const struct access *access)
{
    rill_data *data = access->data;
    if (parents_partial(data, access->line) || LOAD_RELAXED(&data->valid))
        return RILL_OK;
    rill_status status = data_allocate(data);
    if (!status) {
        data->reduction.identity(data->host, data->bytes, data->reduction.context);
        keep_to_host(data, true);
    }
    return status;
}

rill_status reduce_begin(struct access *access)
{
    struct line *line = access->line;
    rill_data *data = access->data;
    if (UNLIKELY(LOAD_RELAXED(&data->valid) > ON_HOST))
        keep_to_host(data, false);
    spin_lock(&line->lock);
    bool alone = !line->exclusive; /* the first comer needs no partial result */
    struct partial *partial = alone ? NULL : line->partials;
    line->exclusive = true;
    access->reducing = alone ? INTO_DATUM : INTO_PARTIAL;
    line->reducers_to_come--;
    if (partial)
        line->partials = partial->next;
    spin_unlock(&line->lock);

    if (alone) {
        rill_status status = start_own_bytes(access);
        access->partial = own_bytes(data, line);
        return status;
    }
    if (partial) {
        access->partial = bytes_of(partial);
        return RILL_OK;
    }
    rill_status status = partial_new(data, &access->partial);
    if (!status)
        data->reduction.identity(access->partial, data->bytes, data->reduction.context);
    return status;
}

/* Combine one of the line's partial results into `into`, with the lock dropped meanwhile. `into` is
 * NULL if the datum's allocation has failed, and marked it. */
static void fold_one(const struct access *access, void *into)
{
    struct line *line = access->line;
    rill_data *data = access->data;
    struct partial *partial = line->partials;
    line->partials = partial->next;
    spin_unlock(&line->lock);
    if (into)
        data->reduction.combine(into, bytes_of(partial), data->bytes, data->reduction.context);
    partial_free(data->rt, bytes_of(partial));
    spin_lock(&line->lock);
}

void reduce_end(struct access *access)
{
    struct line *line = access->line;
    line->reducers_to_come -= access->reducing == NOT_BEGUN;
    while (access->partial && line->partials && !line->reducers_to_come)
        fold_one(access, access->partial);
    if (access->reducing == INTO_DATUM)
        line->exclusive = false;
    else if (access->partial)
        leave_in(line, access->partial);
    while (line->partials && !access->previous && !(access->next && access->next->granted)) {
        line->exclusive = true;
        fold_one(access, own_bytes(access->data, line));
        line->exclusive = false;
    }
}

rill_status reduce_allow(rill_data *data, struct data_reduction reduction, const char *function)
{
    if (!data_is_plain(data))
        return rill_fail(RILL_ERR_UNSUPPORTED,
                         "%s: %s has gaps or a halo, which a partial result would lack", function,
                         DATA_TEXT(data));
    spin_lock(&data->line.lock);
    const struct access *last = data->line.last; /* a new block is in line only for its split */
    bool idle = !last || (!last->previous && data->owner.whole && last->call->options & CALL_SPLIT);
    bool is_pending = LOAD_RELAXED(&data->devices.partials);
    if (idle && !is_pending)
        data->reduction = reduction;
    spin_unlock(&data->line.lock);
    return idle && !is_pending
               ? RILL_OK
               : rill_fail(RILL_ERR_INVALID, "%s: %s %s", function,
                           idle ? "a device has a partial result of" : "tasks are using",
                           DATA_TEXT(data));
}

rill_status rill_data_set_reduction(rill_data *data, rill_identity_fn *identity,
                                    rill_combine_fn *combine, void *context)
{
    rill_status status = runtime_check(data ? data->rt : NULL, __func__);
    if (status)
        return status;
    if (!identity || !combine)
        return rill_fail(RILL_ERR_INVALID, "%s: a function is NULL", __func__);
    return reduce_allow(data, (struct data_reduction){identity, combine, context}, __func__);
}

/* ---- Devices' partial results ---- */

rill_status reduce_begin_on(const struct access *access, uint64_t device)
{
    struct line *line = access->line;
    rill_data *data = access->data;
    spin_lock(&line->lock);
    bool alone = !line->exclusive; /* or else another reducer sees to the host's bytes */
    line->exclusive = true;
    spin_unlock(&line->lock);
    rill_status status = alone ? start_own_bytes(access) : RILL_OK;
    if (alone) {
        spin_lock(&line->lock);
        line->exclusive = false;
        spin_unlock(&line->lock);
    }
    if (status)
        return status;
    spin_lock(&data->line.lock);
    atomic_fetch_or(&data->devices.partials, device);
    spin_unlock(&data->line.lock);
    keep_to_host(data, false);
    check_forget(data);
    return RILL_OK;
}

static bool has_reducers(const struct line *line)
{
    const struct access *first = line->last;
    while (first && !first->granted)
        first = first->previous;
    return first && first->mode == RILL_REDUCE;
}

/* With the lock of its own line held. The stores release what has been folded in. */
static void drop_partials(rill_data *data, uint64_t devices)
{
    devices &= LOAD_RELAXED(&data->devices.partials);
    atomic_fetch_and(&data->valid, ~devices);
    atomic_fetch_and(&data->devices.partials, ~devices);
}

/* Reducers that are in flight fold it in as they end. With none, the lock keeps new ones out, and
 * any other access is still waiting for the device's bit to go. */
void reduce_absorb(rill_data *data, uint64_t device, struct line *line, void *bytes)
{
    bool is_nested = line != &data->line;
    spin_lock(&data->line.lock);
    if (LOAD_RELAXED(&data->devices.partials) & device) { /* or else a nested line may be gone */
        if (is_nested)
            spin_lock(&line->lock);
        if (has_reducers(line)) {
            leave_in(line, bytes);
            bytes = NULL;
        } else if (own_bytes(data, line)) {
            data->reduction.combine(own_bytes(data, line), bytes, data->bytes,
                                    data->reduction.context);
        }
        if (is_nested)
            spin_unlock(&line->lock);
        drop_partials(data, device);
    }
    spin_unlock(&data->line.lock);
    partial_free(data->rt, bytes);
}

void reduce_forget(rill_data *data, uint64_t devices)
{
    if (!(atomic_load(&data->devices.partials) & devices))
        return;
    spin_lock(&data->line.lock);
    drop_partials(data, devices);
    spin_unlock(&data->line.lock);
}

void reduce_lose(rill_data *data, uint64_t devices)
{
    if (!(atomic_load(&data->devices.partials) & devices))
        return;
    struct failure *failure = failure_from_last_error();
    data_add_mark(data, failure);
    failure_release(failure);
    reduce_forget(data, devices);
}
