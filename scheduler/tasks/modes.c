#include "scheduler/tasks/modes.h"

#include "scheduler/data/clocks.h"
#include "scheduler/data/lifetime.h"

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
    size_t shelf;
};

static void *bytes_of(struct partial *partial)
{
    return (char *)partial + CACHE_LINE;
}

static void *parents_partial(const struct access *access)
{
    return access->line == &access->data->line ? NULL : access->line->bytes;
}

static void *own_bytes(const struct access *access)
{
    return parents_partial(access) ? parents_partial(access) : access->data->host;
}

static bool has_own_bytes(const struct access *access)
{
    return parents_partial(access) || LOAD_RELAXED(&access->data->valid);
}

/* With `exclusive` held. */
static rill_status start_own_bytes(struct access *access)
{
    rill_data *data = access->data;
    if (has_own_bytes(access))
        return RILL_OK;
    rill_status status = data_allocate(data);
    if (!status) {
        data->reduction.identity(data->host, data->bytes, data->reduction.context);
        STORE_RELAXED(&data->valid, ON_HOST);
    }
    return status;
}

rill_status reduce_begin(struct access *access)
{
    struct line *line = access->line;
    rill_data *data = access->data;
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
        access->partial = own_bytes(access);
        return status;
    }
    if (!partial) {
        void *memory;
        size_t bytes = CACHE_LINE + data->bytes;
        size_t shelf =
            memory_shelf(&data->rt->memory, bytes, worker_place_here(data->rt), LAYOUT_LOCAL);
        rill_status status = memory_take(&data->rt->memory, shelf, bytes, &memory);
        if (status)
            return status;
        partial = memory;
        partial->shelf = shelf;
        data->reduction.identity(bytes_of(partial), data->bytes, data->reduction.context);
    }
    access->partial = bytes_of(partial);
    return RILL_OK;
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
        data_combine(data, into, bytes_of(partial));
    memory_give(&data->rt->memory, partial->shelf, partial, CACHE_LINE + data->bytes);
    spin_lock(&line->lock);
}

void reduce_end(struct access *access)
{
    struct line *line = access->line;
    line->reducers_to_come -= access->reducing == NOT_BEGUN;
    while (access->partial && line->partials && !line->reducers_to_come)
        fold_one(access, access->partial);
    if (access->reducing == INTO_DATUM) {
        line->exclusive = false;
    } else if (access->partial) {
        struct partial *partial = (struct partial *)((char *)access->partial - CACHE_LINE);
        partial->next = line->partials;
        line->partials = partial;
    }
    while (line->partials && !access->previous && !(access->next && access->next->granted)) {
        line->exclusive = true;
        fold_one(access, has_own_bytes(access) ? own_bytes(access) : NULL);
        line->exclusive = false;
    }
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
    bool idle = !last || (!last->previous && data->owner.whole && last->call->options & CALL_SPLIT);
    if (idle) {
        data->reduction.identity = identity;
        data->reduction.combine = combine;
        data->reduction.context = context;
    }
    spin_unlock(&data->line.lock);
    return idle ? RILL_OK
                : rill_fail(RILL_ERR_INVALID, "rill_data_set_reduction: tasks are using %s",
                            DATA_TEXT(data));
}
