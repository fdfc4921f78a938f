#include "scheduler/tasks/group.h"

#include "base/alloc.h"
#include "scheduler/workers/runtime.h"

bool group_count_off(rill_runtime *rt, rill_group *group, int64_t count)
{
    int64_t before = atomic_fetch_sub(&group->posted, count * GROUP_UNIT);
    int64_t after = before - count * GROUP_UNIT;
    if (before & GROUP_CLOSED)
        return after == GROUP_CLOSED;
    if (before > 0 && after <= 0)
        wake_waiters(&rt->sleepers, group); /* only its address is used */
    return false;
}

/* ---- Cancelling ---- */

void rill_group_cancel(rill_group *group)
{
    if (!group)
        return;
    /* Once the cancel shows, the group's own thread may free it, and the runtime too. */
    rill_runtime *rt = runtime_retain(group->rt, group);
    atomic_fetch_add(&rt->cancels, 1); /* first, so that it is never too low */
    if (atomic_exchange(&group->cancelled, true))
        atomic_fetch_sub(&rt->cancels, 1);
    atomic_fetch_add(&rt->cancel_epoch, 1);
    runtime_release(rt, group);
}

static void uncancel(rill_group *group)
{
    if (LOAD_RELAXED(&group->cancelled) && atomic_exchange(&group->cancelled, false)) {
        atomic_fetch_add(&group->rt->cancel_epoch, 1);
        atomic_fetch_sub(&group->rt->cancels, 1);
    }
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

rill_status group_report_failures(rill_group *group)
{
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

struct failure *group_drop_failures(rill_group *group)
{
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
