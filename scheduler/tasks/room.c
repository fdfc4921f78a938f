#include "scheduler/tasks/room.h"

#include "scheduler/trace/spans.h"
#include "scheduler/workers/wait.h"

void room_init(rill_runtime *rt)
{
    size_t budget = rt->settings.memory;
    size_t kept_free =
        (rt->settings.workers + MAX_BLOCKING_THREADS) * 2 * SLAB_CALLS; /* by seats */
    rt->calls.crowd = CROWD_WINDOWS * MIN(rt->settings.window, UINT32_MAX) + kept_free;
    rt->backlog_limit = budget ? MIN(BACKLOG_LIMIT, budget / 2) : BACKLOG_LIMIT;
    rt->charged_least = !budget              ? SIZE_MAX
                        : rt->memory_is_soft ? CHARGED_LEAST
                                             : MIN(CHARGED_LEAST, budget / MOST_UNCHARGED);
}

/* However large the data, this many tasks in flight keep the workers busy. */
static int64_t enough_in_flight(const rill_runtime *rt)
{
    return 2 * (int64_t)rt->settings.workers;
}

/* What counts as in flight, but ends only when the program says so. */
static int64_t held_open(const struct worker *self, const rill_group *group)
{
    const rill_call *current = self->current;
    bool has_deferred = current && group == &current->children && current->flags & CALL_DEFERRED;
    return (int64_t)LOAD_RELAXED(&group->acquired) + has_deferred;
}

static rill_status throttle(struct worker *self, struct wait *wait)
{
    static const char *const limits[] = {
        [WAIT_GROUP] = "window", [WAIT_BACKLOG] = "backlog", [WAIT_BUDGET] = "memory budget"};
    int64_t start = trace_start(self->rt);
    rill_status status = wait_until(self, wait);
    trace_span(self, "throttle", limits[wait->goal], start);
    return status;
}

/* Wait at a limit of `wait.group`. A wait that cannot end is no error: this returns false, and the
 * limit is exceeded. Finding that out takes a while, so it is not tried again until twice as many
 * calls are in flight. A callback never waits, and nor does a task that is near MAX_WAIT_DEPTH. */
static bool help(struct worker *self, struct wait wait)
{
    rill_group *group = wait.group;
    int64_t in_flight = group_in_flight(group), stuck_at = group->stuck_at;
    wait.level += held_open(self, group);
    wait.is_a_limit = true;
    if (in_flight < stuck_at)
        group->stuck_at = 0;
    if (in_flight <= wait.level)
        return true;
    if ((self->depth > 0 && !self->current) || self->depth >= MAX_WAIT_DEPTH / 2 ||
        (in_flight >= stuck_at && in_flight < 2 * stuck_at))
        return false;
    rill_status status = throttle(self, &wait);
    if (!status)
        group->stuck_at = 0;
    else if (!wait.never_sleeps && !atomic_load(&self->rt->deferred)) /* those end unaided */
        group->stuck_at = (uint32_t)MIN(group_in_flight(group), UINT32_MAX);
    return !status;
}

static void keep_to_window(struct worker *self, rill_group *group, unsigned cost)
{
    int64_t level = (int64_t)self->rt->settings.window * 3 / 4, open = held_open(self, group);
    bool stuck = false;
    if (group_recount(group) - open > level) {
        stuck = !help(self, (struct wait){.goal = WAIT_GROUP, .group = group, .level = level});
        /* Behind a queue, tiny tasks are never ready when submitted, and so never run at once. */
        if (!stuck && cost & COST_TINY)
            help(self, (struct wait){.goal = WAIT_GROUP, .group = group, .never_sleeps = true});
    }
    /* When helping cannot work, try again only after another quarter of a window. */
    group_arm(group, stuck ? level : group_in_flight(group) - open);
}

/* ---- The memory budget ---- */

static bool fits(const rill_runtime *rt, size_t bytes)
{
    return atomic_load(&rt->memory.charged) + bytes <= rt->settings.memory;
}

/* Wait until `bytes` fit, or the submitter has nothing left to wait for. */
static void wait_for_own_tasks(struct worker *self, rill_group *group, size_t bytes)
{
    enum { SOFT_SHARE = 16 };
    rill_runtime *rt = self->rt;
    struct wait wait = {.goal = WAIT_BUDGET, .group = group, .bytes = bytes};
    /* A program that keeps more than a soft budget should still run its smaller tasks in parallel.
     */
    if (rt->memory_is_soft)
        wait.level = MIN(enough_in_flight(rt), (int64_t)(rt->settings.memory / SOFT_SHARE / bytes));
    help(self, wait);
    rill_call *current = self->current;
    if (!current || fits(rt, bytes))
        return;
    wait.group = call_children(current);
    if (wait.group == group)
        group->overdrawn = true;
    else
        help(self, wait);
}

/* False if they cannot fit, and the task is to be refused. */
static bool make_room_for(struct worker *self, rill_group *group, size_t bytes)
{
    const rill_runtime *rt = self->rt;
    if (fits(rt, bytes))
        return true;
    if (!rt->memory_is_soft && bytes > rt->settings.memory)
        return false;
    if (!rt->memory_is_soft && self->depth == 0)
        return !throttle(self, &(struct wait){.goal = WAIT_BUDGET, .group = group, .bytes = bytes});
    wait_for_own_tasks(self, group, bytes);
    return true;
}

static rill_status keep_to_budget(struct worker *self, rill_group *group, const rill_task *task)
{
    const rill_access *end = task->access + task->n_access;
    size_t bytes = 0;
    for (const rill_access *access = task->access; access < end; access++)
        if (room_is_needed(access))
            bytes = MIN(bytes + access->data->bytes, PTRDIFF_MAX);
    if (bytes > 0 && !make_room_for(self, group, bytes))
        return rill_fail(RILL_ERR_MEMORY,
                         "it needs %zu bytes, and %zu of the memory budget of %zu are in use",
                         bytes, atomic_load(&self->rt->memory.charged), self->rt->settings.memory);
    for (const rill_access *access = task->access; access < end; access++)
        if (room_is_needed(access))
            data_charge(access->data);
    return RILL_OK;
}

rill_status room_make_slowly(struct worker *self, rill_group *group, const rill_task *task,
                             const rill_device *device, unsigned cost)
{
    rill_runtime *rt = self->rt;
    if (group->unposted >= (int64_t)rt->settings.window)
        keep_to_window(self, group, cost);
    if (atomic_load(&rt->memory.backlog) > rt->backlog_limit)
        help(self,
             (struct wait){.goal = WAIT_BACKLOG, .group = group, .level = enough_in_flight(rt)});
    return rt->settings.memory && task->n_access && !device ? keep_to_budget(self, group, task)
                                                            : RILL_OK;
}

/* Running a crowd depth first keeps it small, whatever order its priorities would give. */
void room_repay(struct worker *self, rill_call *parent)
{
    rill_group *children = &parent->children;
    if (children->overdrawn && !fits(self->rt, 0))
        help(self, (struct wait){.goal = WAIT_BUDGET, .group = children});
    children->overdrawn = false;
    if (LOAD_RELAXED(&self->rt->calls.is_crowded) && self->depth < CROWD_DEPTH &&
        group_in_flight(children) > 0)
        wait_until(self, &(struct wait){.goal = WAIT_GROUP,
                                        .group = children,
                                        .is_a_limit = true,
                                        .never_idles = true});
}
