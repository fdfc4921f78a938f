#include "scheduler/tasks/group.h"

#include "base/alloc.h"
#include "scheduler/data/check.h"
#include "scheduler/data/data.h"
#include "scheduler/devices/residence.h"
#include "scheduler/trace/spans.h"
#include "scheduler/workers/wait.h"

#include <math.h>

bool group_count_off(rill_runtime *rt, rill_group *group, int64_t count)
{
    int64_t before = atomic_fetch_sub(&group->posted, count * GROUP_UNIT);
    int64_t after = before - count * GROUP_UNIT;
    if (before & GROUP_CLOSED)
        return after == GROUP_CLOSED;
    if (before > 0 && after <= 0)
        wake_waiters(rt, group); /* only its address is used */
    return false;
}

/* ---- Cancelling ---- */

void rill_group_cancel(rill_group *group)
{
    if (!group)
        return;
    /* Once the cancel shows, the group's own thread may free it, and the runtime too. */
    rill_runtime *rt = runtime_retain(group->rt);
    atomic_fetch_add(&rt->cancels, 1); /* first, so that it is never too low */
    if (atomic_exchange(&group->cancelled, true))
        atomic_fetch_sub(&rt->cancels, 1);
    atomic_fetch_add(&rt->cancel_epoch, 1);
    runtime_release(rt);
}

static void uncancel(rill_group *group)
{
    if (LOAD_RELAXED(&group->cancelled) && atomic_exchange(&group->cancelled, false)) {
        atomic_fetch_add(&group->rt->cancel_epoch, 1);
        atomic_fetch_sub(&group->rt->cancels, 1);
    }
}

bool rill_call_is_cancelled(const rill_call *call)
{
    return call && group_is_cancelled(LOAD_RELAXED(&call->group));
}

/* ---- Failures ---- */

static const char name_lost[] = "?";

static struct failure_record record_new(uint64_t index, const char *task, struct failure *cause,
                                        bool skipped)
{
    const char *name = alloc_string(task, "a failed task's name");
    return (struct failure_record){
        {index, name ? name : name_lost, cause->message, cause->status, skipped},
        failure_retain(cause),
    };
}

static void record_free(struct failure_record *record)
{
    if (record->seen_as.task != name_lost)
        free((char *)record->seen_as.task);
    failure_release(record->cause);
}

static void failures_free(struct failures *failures)
{
    for (size_t i = 0; i < failures->count; i++)
        record_free(&failures->records[i]);
    free(failures->records);
}

/* Takes `record` over. */
static void failures_keep(struct failures *failures, struct failure_record record, size_t limit)
{
    if (failures->count < limit &&
        !array_reserve(&failures->records, &failures->capacity, failures->count + 1, sizeof record,
                       "the list of failures"))
        failures->records[failures->count++] = record;
    else
        record_free(&record);
}

void group_add_failure(rill_group *group, uint64_t index, const char *task, struct failure *cause,
                       bool skipped)
{
    struct failure_record record = record_new(index, task, cause, skipped);
    pthread_mutex_lock(&group->rt->lock);
    if (!LOAD_RELAXED(&group->failed)) {
        STORE_RELAXED(&group->failed, true);
        group->failing = (struct failures){0};
        group->earliest = record;
    } else if (index < group->earliest.seen_as.index) {
        failures_keep(&group->failing, group->earliest, MAX_FAILURES_KEPT - 1);
        group->earliest = record;
    } else {
        failures_keep(&group->failing, record, MAX_FAILURES_KEPT - 1);
    }
    group->failing.total++;
    pthread_mutex_unlock(&group->rt->lock);
}

static int by_index(const void *a, const void *b)
{
    uint64_t x = ((const rill_failure *)a)->index, y = ((const rill_failure *)b)->index;
    return (x > y) - (x < y);
}

static rill_status report(const struct failure_record *record)
{
    rill_status status = failure_report(record->cause);
    if (record->seen_as.skipped && status != RILL_ERR_CANCELLED)
        rill_fail(status, "task \"%s\" was skipped: %s", record->seen_as.task, rill_last_error());
    return status;
}

static void forget_reported(rill_group *group)
{
    if (group->reported)
        failures_free(&group->last_failures);
    group->reported = false;
}

/* With nothing in flight: report the earliest failure, and start afresh. */
static rill_status settle(rill_group *group)
{
    if (group->loans)
        check_end_loans(group);
    version_advance(&group->rt->memory.wrapped_version);
    group->submitted = 0;
    group->stuck_at = 0;
    if (UNLIKELY(group->unposted < 0)) /* the window gave way, and would stay as much too wide */
        group_recount(group);
    uncancel(group);
    forget_reported(group);
    if (!LOAD_RELAXED(&group->failed))
        return RILL_OK;
    struct failures *failures = &group->failing;
    struct failure_record earliest = group->earliest;
    bool room = !array_reserve(&failures->records, &failures->capacity, failures->count + 1,
                               sizeof earliest, "the list of failures");
    rill_status status = report(&earliest);
    failures_keep(failures, earliest, room ? MAX_FAILURES_KEPT : 0);
    if (failures->count)
        qsort(failures->records, failures->count, sizeof earliest, by_index);
    group->last_failures = *failures;
    group->reported = true;
    STORE_RELAXED(&group->failed, false);
    return status;
}

struct failure *group_dissolve(rill_group *group)
{
    if (group->on_devices)
        residence_forget(group);
    if (group->loans)
        check_end_loans(group);
    uncancel(group);
    forget_reported(group);
    if (!LOAD_RELAXED(&group->failed))
        return NULL;
    struct failure *cause = failure_retain(group->earliest.cause);
    record_free(&group->earliest);
    failures_free(&group->failing);
    STORE_RELAXED(&group->failed, false);
    return cause;
}

size_t rill_group_failure_count(const rill_group *group)
{
    return group && group->reported ? group->last_failures.total : 0;
}

const rill_failure *rill_group_failure(const rill_group *group, size_t index)
{
    if (group && group->reported && index < group->last_failures.count)
        return &group->last_failures.records[index].seen_as;
    rill_fail(RILL_ERR_INVALID, "rill_group_failure: failure %zu is not on record", index);
    return NULL;
}

rill_status groups_report_unseen(rill_runtime *rt)
{
    rill_status status = RILL_OK;
    pthread_mutex_lock(&rt->lock);
    for (rill_group *group = rt->groups; group; group = group->next) /* the oldest is last */
        if (LOAD_RELAXED(&group->failed))
            status = report(&group->earliest);
    pthread_mutex_unlock(&rt->lock);
    return status;
}

/* ---- Making, waiting and freeing ---- */

rill_group *rill_group_new(rill_runtime *rt)
{
    rill_group *group =
        runtime_check(rt, __func__) ? NULL : alloc_aligned(sizeof *group, "a group");
    if (!group)
        return NULL;
    group_init(group, runtime_retain(rt), NULL);
    STORE_RELAXED(&group->submitter, 0);
    pthread_mutex_lock(&rt->lock);
    LIST_PUSH(rt->groups, group);
    pthread_mutex_unlock(&rt->lock);
    return group;
}

void group_destroy(rill_group *group)
{
    rill_runtime *rt = group->rt;
    pthread_mutex_lock(&rt->lock);
    LIST_UNLINK(rt->groups, group);
    pthread_mutex_unlock(&rt->lock);
    struct failure *unseen = group_dissolve(group);
    runtime_note_failure(rt, unseen);
    failure_release(unseen);
    free(group);
    runtime_release(rt);
}

rill_group *rill_call_group(rill_call *call)
{
    if (call)
        return call_children(call);
    runtime_refuse(NULL, __func__);
    return NULL;
}

static rill_status refuse_own_group(const rill_call *waiter, const char *function)
{
    return rill_fail(RILL_ERR_INVALID, "%s: task \"%s\" waits for a group that it belongs to",
                     function, waiter->name);
}

static rill_status wait_in_flight(rill_group *group, int64_t deadline, const char *function)
{
    struct visit visit;
    struct worker *self = worker_enter(group ? group->rt : NULL, &visit, function);
    if (!self)
        return last_error()->status;
    rill_status status = RILL_OK;
    rill_call *waiter = self->current;
    int64_t start = trace_start(self->rt);
    if (waiter && waiter != group->parent && group_holds(group, waiter))
        status = refuse_own_group(waiter, function);
    bool has_waited = false;
    while (!status && (group_in_flight(group) > 0 || UNLIKELY(group->on_devices))) {
        has_waited = true;
        if (group->on_devices && group_in_flight(group) == 0)
            residence_recall(self, group);
        status = wait_until(
            self, &(struct wait){.goal = WAIT_GROUP, .group = group, .deadline = deadline});
    }
    /* A wait polls as it ends, since the last calls may have left it something to start. */
    if (!has_waited && UNLIKELY(self->rt->settings.poll) && self->depth == 0)
        wait_poll(self);
    if (UNLIKELY(start))
        trace_wait(self, function, start, status ? NULL : group, 0);
    if (status == RILL_ERR_TIMEOUT)
        rill_fail(status, "%s: timed out with %lld tasks unfinished", function,
                  (long long)group_in_flight(group));
    /* The task may now return, so its deadlocked children must not start on its stack. */
    if (status == RILL_ERR_INVALID && waiter && waiter == group->parent)
        rill_group_cancel(group);
    worker_leave(self, &visit);
    return status;
}

/* Tiny children have usually run within their submits. */
static bool are_finished_children(const rill_group *group)
{
    const struct worker *self = this_thread.seat;
    return group && self && group->parent && group->parent == self->current &&
           group_in_flight(group) == 0 && !group->on_devices && !is_watched(self->rt);
}

rill_status rill_wait(rill_group *group)
{
    rill_status status =
        are_finished_children(group) ? RILL_OK : wait_in_flight(group, 0, __func__);
    return status ? status : settle(group);
}

rill_status rill_wait_for(rill_group *group, double seconds)
{
    if (isnan(seconds))
        return rill_fail(RILL_ERR_INVALID, "rill_wait_for: the timeout is NaN");
    int64_t deadline = clock_now() + (int64_t)(MIN(MAX(seconds, 0), 1e9) * SECOND);
    rill_status status = wait_in_flight(group, deadline, __func__);
    return status ? status : settle(group);
}

rill_status rill_group_free(rill_group *group)
{
    if (!group || runtime_is_inherited(group->rt))
        return RILL_OK;
    if (group->parent)
        return rill_fail(RILL_ERR_INVALID, "rill_group_free: the group belongs to task \"%s\"",
                         group->parent->name);
    if (!runtime_is_open(group->rt)) { /* freeing the runtime drained it, and reported */
        group_destroy(group);
        return RILL_OK;
    }
    if (this_thread.seat && group_holds(group, this_thread.seat->current))
        return refuse_own_group(this_thread.seat->current, __func__);
    rill_status status = rill_wait(group);
    if (group_close(group)) /* it is not empty only after a deadlock */
        group_destroy(group);
    return status;
}
