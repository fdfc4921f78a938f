/* A datum's loans and checksum are under the runtime's lock; this mode is not for speed. */
#include "scheduler/tasks/check.h"

#include "base/alloc.h"
#include "scheduler/tasks/halos.h"

#include <search.h>
#include <stdio.h>
#include <zlib.h>

/* A group has named a wrapped datum, and has not been waited for. */
struct loan {
    rill_group *group;
    rill_data *data;
    struct loan *next_of_group;
    uint64_t index; /* of the latest task that named it */
    char task[MAX_NAME + 1];
};

#define CHANGED_IN_FLIGHT "the program changed %s between a submit that named it and the wait"

static uint32_t checksum_of_box(uint32_t checksum, const rill_data *data, struct box box)
{
    struct view view = view_of_tile(data, box.origin);
    for (size_t i = 0; i < box.size[0]; i++)
        for (size_t j = 0; j < box.size[1]; j++)
            checksum = (uint32_t)crc32_z(
                checksum, (const Bytef *)view.first + i * view.plane + j * view.row, box.size[2]);
    return checksum;
}

static uint32_t checksum_of(const rill_data *data)
{
    return data_is_dense(data) ? (uint32_t)crc32_z(0, data->host, data->bytes)
                               : checksum_of_box(0, data, tile_whole(data->tile));
}

/* Of a neighbour, only the edges need be on the host. */
static uint32_t checksum_of_read(const struct access *access)
{
    if (!access_is_to_edges(access))
        return checksum_of(access->data);
    uint32_t checksum = 0;
    for (struct edges walk = {access->call}; edges_next(&walk);)
        if (walk.edge.data == access->data)
            checksum = checksum_of_box(checksum, access->data, walk.edge.box);
    return checksum;
}

/* Take the checksum afresh, and return whether it differs from a known one. */
static bool has_changed(rill_data *data)
{
    /* A device may be writing those very bytes. */
    if (!(atomic_load(&data->valid) & ON_HOST) || atomic_load(&data->devices.partials))
        return data->check.checksum_known = false;
    uint32_t before = data->check.checksum;
    bool known = data->check.checksum_known;
    data->check.checksum = checksum_of(data);
    data->check.checksum_known = true;
    return known && data->check.checksum != before;
}

/* The same, unless a task may be writing it. */
static bool has_changed_at_rest(rill_data *data)
{
    spin_lock(&data->line.lock);
    bool changed = !data->line.last && data->line.state == LINE_OPEN && has_changed(data);
    spin_unlock(&data->line.lock);
    return changed;
}

static bool is_callers(const struct access *access)
{
    return access->data->lent && access->line == &access->data->line;
}

static int by_group_and_datum(const void *a, const void *b)
{
    const struct loan *x = a, *y = b;
    uintptr_t p = (uintptr_t)x->group, q = (uintptr_t)y->group;
    if (p == q)
        p = (uintptr_t)x->data, q = (uintptr_t)y->data;
    return (p > q) - (p < q);
}

static struct loan *loan_for(rill_group *group, rill_data *data)
{
    const struct loan wanted = {.group = group, .data = data, .next_of_group = group->loans};
    struct loan **found = tfind(&wanted, &group->rt->loans, by_group_and_datum);
    struct loan *loan = found ? *found : alloc_zeroed(1, sizeof *loan, "RILL_CHECK");
    if (found || !loan)
        return loan;
    *loan = wanted;
    if (!tsearch(loan, &group->rt->loans, by_group_and_datum)) {
        free(loan);
        fail_memory(sizeof wanted, "RILL_CHECK");
        return NULL;
    }
    if (data_retain(data)->check.n_loans++ == 0) {
        data->check.checksum_known = false;
        has_changed_at_rest(data);
    }
    return group->loans = loan;
}

rill_status check_lend(rill_group *group, const rill_call *call)
{
    rill_status status = RILL_OK;
    pthread_mutex_lock(&group->rt->lock);
    for (size_t i = 0; !status && i < call->n_access; i++) {
        if (!is_callers(&call->access[i]))
            continue;
        struct loan *loan = loan_for(group, call->access[i].data);
        if (loan) {
            loan->index = call->index;
            snprintf(loan->task, sizeof loan->task, "%s", call->name);
        } else {
            status = RILL_ERR_MEMORY;
        }
    }
    pthread_mutex_unlock(&group->rt->lock);
    return status;
}

void check_before(rill_call *call)
{
    for (struct access *a = call->access; a < call->access + call->n_access; a++) {
        rill_data *data = a->data;
        if (a->mode == RILL_READ)
            a->checksum = checksum_of_read(a);
        if (!is_callers(a))
            continue;
        pthread_mutex_lock(&data->rt->lock);
        bool changed = data->check.n_loans && a->mode != RILL_REDUCE && has_changed(data);
        pthread_mutex_unlock(&data->rt->lock);
        if (changed)
            call_fail(call, rill_fail(RILL_ERR_INVALID, CHANGED_IN_FLIGHT, DATA_TEXT(data)));
    }
}

void check_forget(rill_data *data)
{
    if (!data->rt->settings.check)
        return;
    pthread_mutex_lock(&data->rt->lock);
    data->check.checksum_known = false;
    pthread_mutex_unlock(&data->rt->lock);
}

void check_reads(rill_call *call)
{
    for (const struct access *a = call->access; a < call->access + call->n_access; a++) {
        if (a->mode != RILL_READ || a->checksum == checksum_of_read(a))
            continue;
        check_forget(a->data); /* so that this is reported once */
        call_fail(call, rill_fail(RILL_ERR_INVALID,
                                  "it declared %s as read, but that changed while it ran",
                                  DATA_TEXT(a->data)));
    }
}

void check_after(const rill_call *call)
{
    for (const struct access *a = call->access; a < call->access + call->n_access; a++) {
        if (!is_callers(a) || !(a->mode & RILL_WRITE))
            continue;
        pthread_mutex_lock(&a->data->rt->lock);
        a->data->check.checksum_known = false;
        /* Other reducers, or the blocks' tasks, may be writing it now. */
        if (a->data->check.n_loans && a->mode != RILL_REDUCE && !(call->options & CALL_SPLIT))
            has_changed(a->data);
        pthread_mutex_unlock(&a->data->rt->lock);
    }
}

void check_end_loans(rill_group *group)
{
    for (struct loan *loan; (loan = group->loans);) {
        rill_data *data = loan->data;
        group->loans = loan->next_of_group;
        pthread_mutex_lock(&group->rt->lock);
        tdelete(loan, &group->rt->loans, by_group_and_datum);
        data->check.n_loans--;
        /* Once the runtime is freed, the memory may be gone. */
        bool changed = runtime_is_open(group->rt) && !group->parent && has_changed_at_rest(data);
        pthread_mutex_unlock(&group->rt->lock);
        if (changed) {
            struct failure *failure = failure_new(
                RILL_ERR_INVALID, "task \"%s\": " CHANGED_IN_FLIGHT, loan->task, DATA_TEXT(data));
            group_add_failure(group, loan->index, loan->task, failure, false);
            failure_release(failure);
        }
        rill_data_release(data);
        free(loan);
    }
}
