/* A group counts unfinished calls and collects their failures.
 *
 * The count is split, so that submitting touches no shared word: in flight are `unposted`, which
 * belongs to the thread that the group serves, plus `posted`, which finishing calls lower. Before
 * that thread sleeps it moves enough over for `posted` to reach zero just when it should wake, and
 * whoever takes it there wakes it. A closed group has no such thread: whoever takes it to zero
 * finishes the parent call, or frees the group.
 *
 * `posted` is sequentially consistent, which also makes the calls' effects visible to the waiter.
 */
#ifndef SCHEDULER_TASKS_GROUP_H
#define SCHEDULER_TASKS_GROUP_H

#include "base/spin.h"
#include "base/status.h"

#include <rill/task.h>

/* `posted` counts in GROUP_UNITs, and holds the closed flag beneath them. */
enum { GROUP_CLOSED = 1, GROUP_UNIT = 2 };

struct failure_record {
    rill_failure seen_as;
    struct failure *cause;
};

struct failures {
    size_t total; /* counts those that are not kept too */
    struct failure_record *records;
    size_t count, capacity;
};

struct rill_group {
    rill_runtime *rt;
    rill_call *parent; /* NULL at the top level */
    int64_t unposted;
    uint64_t submitted; /* since the last wait */
    atomic_bool cancelled;
    atomic_bool failed; /* something is in `failing`; the count orders it for the waiter */
    bool reported;      /* something is in `last_failures` */
    uint8_t debts;      /* what its parent must see to as it returns; see room_repay() */
    uint32_t stuck_at;  /* calls in flight when waiting at a limit last proved hopeless */
    struct loan *loans; /* see tasks/check.c */
    struct device_loans *on_devices; /* see devices/residence.c */
    _Atomic uint64_t traced; /* in a trace, the id of its next wait; 0 if no task has it yet */
    _Alignas(CACHE_LINE) _Atomic int64_t posted;
    atomic_uint acquired; /* holds in flight that the program has yet to give back */

    /* These are set up by the first failure, under the runtime's lock. */
    struct failure_record earliest; /* kept apart, because it must survive a lack of memory */
    struct failures failing, last_failures;
    rill_group *previous, *next;

    _Atomic uint64_t submitter; /* at the top level, the last task to submit; a hint for room.c */
};

struct worker;

static inline void group_init(rill_group *group, rill_runtime *rt, rill_call *parent)
{
    group->rt = rt;
    group->parent = parent;
    group->unposted = 0;
    group->submitted = 0;
    STORE_RELAXED(&group->cancelled, false);
    STORE_RELAXED(&group->failed, false);
    group->reported = false;
    group->debts = 0;
    group->stuck_at = 0;
    group->loans = NULL;
    group->on_devices = NULL;
    STORE_RELAXED(&group->traced, 0);
    STORE_RELAXED(&group->posted, 0);
    STORE_RELAXED(&group->acquired, 0);
}

static inline int64_t group_in_flight(const rill_group *group)
{
    return group->unposted + atomic_load(&group->posted) / GROUP_UNIT;
}

/* Have the waiter woken when at most `level` calls are in flight. */
static inline void group_arm(rill_group *group, int64_t level)
{
    atomic_fetch_add(&group->posted, (group->unposted - level) * GROUP_UNIT);
    group->unposted = level;
}

/* Undo that, and bring `unposted` to what is in flight, which it returns. */
static inline int64_t group_recount(rill_group *group)
{
    group_arm(group, group_in_flight(group));
    return group->unposted;
}

/* True if nothing is in flight, so that the caller must do what the last call otherwise would. */
static inline bool group_close(rill_group *group)
{
    int64_t rest = group->unposted * GROUP_UNIT;
    return group_in_flight(group) == 0 ||
           atomic_fetch_add(&group->posted, rest + GROUP_CLOSED) + rest == 0;
}

/* For any call's children, as a hint: whether the call has returned, and is yet to end. */
static inline bool group_outlasts_parent(const rill_group *group)
{
    int64_t posted = LOAD_RELAXED(&group->posted);
    return posted & GROUP_CLOSED && posted > GROUP_CLOSED;
}

/* True if the group is closed and these were its last calls, so that the caller must end it.
 * Otherwise it may be gone already. */
bool group_count_off(rill_runtime *rt, rill_group *group, int64_t count);

/* From any thread, before the call is counted as finished. */
void group_add_failure(rill_group *group, uint64_t index, const char *task, struct failure *cause,
                       bool skipped);

static inline bool group_needs_dissolving(const rill_group *group)
{
    return LOAD_RELAXED(&group->failed) || LOAD_RELAXED(&group->cancelled) || group->reported ||
           group->loans;
}

/* With nothing in flight, these two forget any cancel and failures. The first reports the earliest,
 * and lists them all for the user. The second returns the earliest, to release. */
rill_status group_report_failures(rill_group *group);
struct failure *group_drop_failures(rill_group *group);

rill_status groups_report_unseen(rill_runtime *rt);

#endif
