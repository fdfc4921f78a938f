#include "scheduler/submission/room.h"

#include "base/alloc.h"
#include "scheduler/execution/lend.h"
#include "scheduler/execution/obstacle.h"
#include "scheduler/execution/wait.h"
#include "scheduler/submission/postpone.h"
#include "scheduler/tasks/store.h"
#include "scheduler/trace/spans.h"

/* A group's `debts`. */
enum {
    OVERDRAWN = 1,  /* its parent has exceeded the memory budget */
    HAS_ACCOUNT = 2 /* its parent's `account` is open */
};

void room_init(rill_runtime *rt)
{
    size_t budget = rt->settings.memory;
    size_t kept_free =
        (rt->settings.workers + MAX_BLOCKING_THREADS) * 2 * SLAB_CALLS; /* by seats */
    rt->calls->crowd = CROWD_WINDOWS * MIN(rt->settings.window, UINT32_MAX) + kept_free;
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
    bool has_deferred = current && group == &current->children && current->parts & HAS_DEFERRAL;
    return (int64_t)LOAD_RELAXED(&group->acquired) + has_deferred;
}

static rill_status throttle(struct worker *self, struct wait *wait)
{
    static const char *const limits[] = {[WAIT_GROUP] = "window",
                                         [WAIT_BACKLOG] = "backlog",
                                         [WAIT_BUDGET] = "memory budget",
                                         [WAIT_ACCOUNT] = "memory budget"};
    int64_t start = trace_start(self->rt);
    rill_status status = wait_until(self, wait);
    if (status && !wait->never_sleeps && lend_borrower(self, wait))
        lend_note_stall(self);
    trace_span(&self->trace, "throttle", limits[wait->goal], start);
    return status;
}

static bool is_in_callback(const struct worker *self)
{
    return self->depth > 0 && !self->current;
}

static bool may_wait(const struct worker *self)
{
    return !is_in_callback(self) && self->depth < MAX_WAIT_DEPTH / 2;
}

/* Finding out that a wait cannot end takes a while, so it is not tried again until twice as many
 * calls are in flight. */
static bool is_still_stuck(const rill_group *group, int64_t in_flight)
{
    return in_flight >= group->stuck_at && in_flight < 2 * (int64_t)group->stuck_at;
}

/* Wait at a limit of `wait->group`. A wait that cannot end is no error: this returns false, and the
 * limit is exceeded. The group is then stuck, unless the program may end the wait at any time. */
static bool help(struct worker *self, struct wait *wait)
{
    rill_group *group = wait->group;
    int64_t in_flight = group_in_flight(group);
    if (in_flight < group->stuck_at)
        group->stuck_at = 0;
    int64_t stuck_at = group->stuck_at;
    wait->level = MAX(wait->level + held_open(self, group), wait->is_doubtful ? stuck_at : 0);
    wait->is_a_limit = true;
    if (in_flight <= wait->level)
        return true;
    if (!may_wait(self) || is_still_stuck(group, in_flight))
        return false;
    rill_status status = throttle(self, wait);
    in_flight = group_in_flight(group);
    if (status && !wait->never_sleeps && !wait->is_up_to_program)
        group->stuck_at = (uint32_t)MIN(in_flight, UINT32_MAX);
    else if (in_flight < stuck_at)
        group->stuck_at = 0;
    return !status;
}

/* Once a limit on memory has given way to the program, it waits again only when its count has moved
 * by a step. Otherwise every small submit would be held for LIMIT_PATIENCE. */
static bool is_excused(const rill_runtime *rt, size_t count, size_t excused_at)
{
    size_t moved = MAX(count, excused_at) - MIN(count, excused_at);
    return excused_at && moved < rt->backlog_limit / STEP_SHARE;
}

static void help_for_memory(struct worker *self, struct wait *wait)
{
    struct memory *memory = &self->rt->memory;
    bool is_backlog = wait->goal == WAIT_BACKLOG;
    atomic_size_t *excused = is_backlog ? &memory->excused_backlog : &memory->excused_charge;
    size_t count = atomic_load(is_backlog ? &memory->backlog : &memory->charged);
    size_t before = LOAD_RELAXED(excused);
    if (is_excused(self->rt, count, before))
        return;
    help(self, wait);
    if (before || wait->is_up_to_program)
        STORE_RELAXED(excused, wait->is_up_to_program ? count : 0);
}

/* How many calls to let in once the window has given way: a quarter of it. Among very many calls,
 * looking at them all takes longer than LIMIT_PATIENCE, and the step grows to keep up the rate. */
static int64_t step_after(const struct wait *wait, int64_t quarter)
{
    enum { LARGEST_SHARE = 8 };
    if (!wait->is_up_to_program)
        return quarter;
    int64_t periods = (clock_now() - wait->stalled_since) / LIMIT_PATIENCE;
    return MAX(quarter, MIN(quarter * periods, group_in_flight(wait->group) / LARGEST_SHARE));
}

void room_drain(struct worker *self, rill_group *group)
{
    help(self, &(struct wait){.goal = WAIT_GROUP, .group = group, .never_sleeps = true});
}

static void keep_to_window(struct worker *self, rill_group *group, unsigned cost)
{
    int64_t window = (int64_t)self->rt->settings.window, level = window * 3 / 4;
    int64_t open = held_open(self, group);
    struct wait wait = {.goal = WAIT_GROUP, .group = group, .level = level};
    bool stuck = false;
    if (group_recount(group) - open > level) {
        stuck = !help(self, &wait);
        /* Behind a queue, tiny tasks are never ready when submitted, and so never run at once. */
        if (!stuck && cost & COST_TINY)
            room_drain(self, group);
    }
    group_arm(group,
              stuck ? window - step_after(&wait, window - level) : group_in_flight(group) - open);
}

/* ---- The memory budget ---- */

static bool fits(const rill_runtime *rt, size_t bytes)
{
    return atomic_load(&rt->memory.charged) + bytes <= rt->settings.memory;
}

/* Tasks that name data may release some as they end, or may run until the submitter stops them. So
 * this waits while more than `enough` of those are left, and trusts none of them to end. Counting
 * them takes a while, so it is done only before a wait, which is for a share of the group. */
static void wait_for_releases(struct worker *self, rill_group *group, size_t bytes, int64_t enough)
{
    enum { ROUND_SHARE = 8 };
    const struct memory *memory = &self->rt->memory;
    for (int64_t level = INT64_MAX; !fits(self->rt, bytes);) {
        int64_t in_flight = group_in_flight(group), left = in_flight - held_open(self, group);
        bool gave_way = left > level || is_still_stuck(group, in_flight) ||
                        is_excused(self->rt, atomic_load(&memory->charged),
                                   LOAD_RELAXED(&memory->excused_charge));
        if (left <= enough || gave_way || !may_wait(self))
            return;
        int64_t surplus = enough ? obstacle_count_with_data(group) - enough : left;
        if (surplus <= 0)
            return;
        level = MAX(enough, left - MAX(surplus, left / ROUND_SHARE));
        help_for_memory(self, &(struct wait){.goal = WAIT_BUDGET,
                                             .group = group,
                                             .level = level,
                                             .bytes = bytes,
                                             .is_doubtful = true});
    }
}

/* Wait until `bytes` fit, for as long as the group's tasks may free memory. They are known to while
 * there is a backlog. A budget that nobody set must cost little, so it leaves enough of them in
 * flight to keep the workers busy. */
static void wait_for_group(struct worker *self, rill_group *group, size_t bytes)
{
    rill_runtime *rt = self->rt;
    size_t wanted = atomic_load(&rt->memory.charged) + bytes, budget = rt->settings.memory;
    if (wanted <= budget)
        return;
    size_t backlog = atomic_load(&rt->memory.backlog), slight = budget / SLIGHT_SHARE;
    int64_t enough = rt->memory_is_soft ? enough_in_flight(rt) : 0;
    if (backlog > slight)
        help_for_memory(
            self, &(struct wait){.goal = WAIT_BACKLOG,
                                 .group = group,
                                 .level = MIN(enough, (int64_t)(slight / MAX(bytes, 1))),
                                 .bytes = MAX(slight, backlog - MIN(backlog, wanted - budget)),
                                 .is_doubtful = rt->memory_is_soft});
    wait_for_releases(self, group, bytes, enough);
}

static void wait_for_own_tasks(struct worker *self, rill_group *group, size_t bytes)
{
    wait_for_group(self, group, bytes);
    rill_call *current = self->current;
    if (!current || fits(self->rt, bytes))
        return;
    if (call_children(current) == group)
        group->debts |= OVERDRAWN;
    else
        wait_for_group(self, &current->children, bytes);
}

/* Where to count the task's new data under a hard budget; NULL if nowhere. A batch's runner has
 * none, since it serves many items and the batch plans for those. */
static struct account *account_for(struct worker *self, const rill_task *task)
{
    rill_call *current = self->current;
    if (self->rt->memory_is_soft || self->depth == 0 ||
        (current && current->options & CALL_UNTRACED))
        return NULL;
    if (!current)
        return task->flags & CALL_HOLD ? &self->rt->memory.callbacks : NULL;
    if (!(call_children(current)->debts & HAS_ACCOUNT)) {
        if (!(current->account = alloc_zeroed(1, sizeof *current->account, "a task")))
            return NULL;
        *current->account = ACCOUNT_OPEN;
        current->children.debts |= HAS_ACCOUNT;
    }
    return current->account;
}

/* Before a task is refused, it waits for all of the group, however long that takes, and then for as
 * long as others keep freeing what it has handed to them. */
static void wait_for_account(struct worker *self, rill_group *group, const struct account *account,
                             size_t bytes, size_t most)
{
    struct wait wait;
    do {
        wait = (struct wait){.goal = WAIT_BUDGET,
                             .group = group,
                             .level = held_open(self, group),
                             .bytes = bytes,
                             .is_a_limit = true};
    } while (throttle(self, &wait) && wait.is_up_to_program);
    throttle(self, &(struct wait){.goal = WAIT_ACCOUNT,
                                  .group = group,
                                  .bytes = most,
                                  .account = account,
                                  .is_a_limit = true,
                                  .is_doubtful = true});
}

/* Whether the running task has left work on data in a group other than `group`. That work may
 * release them as it ends, but the task cannot run it, and perhaps no other worker is free to. */
static bool has_work_elsewhere(struct worker *self, const rill_group *group)
{
    rill_runtime *rt = self->rt;
    uint64_t id = worker_task_id(self);
    bool found = false;
    pthread_mutex_lock(&rt->lock);
    for (const rill_group *other = rt->groups; id && other && !found; other = other->next)
        found = other != group && LOAD_RELAXED(&other->submitter) == id &&
                obstacle_count_with_data(other) > 0;
    pthread_mutex_unlock(&rt->lock);
    return found;
}

/* Whether the account's owner could keep `bytes` more if it had the budget to itself, so that the
 * answer does not depend on what runs beside it. What a task has released does not count. */
static bool could_keep(struct worker *self, rill_group *group, const struct account *account,
                       size_t bytes)
{
    const rill_runtime *rt = self->rt;
    size_t most =
        rt->settings.memory - bytes + (self->current ? atomic_load(&rt->memory.backlog) : 0);
    if (account_bytes(account) <= most)
        return true;
    if (may_wait(self))
        wait_for_account(self, group, account, bytes, most);
    /* In this order, since that work may end at any moment. */
    return has_work_elsewhere(self, group) || account_bytes(account) <= most;
}

/* False if they cannot fit, and the task is to be refused. */
static bool make_room_for(struct worker *self, rill_group *group, const struct account *account,
                          size_t bytes)
{
    const rill_runtime *rt = self->rt;
    if (fits(rt, bytes))
        return true;
    if (!rt->memory_is_soft && bytes > rt->settings.memory)
        return false;
    if (!rt->memory_is_soft && self->depth == 0)
        return !throttle(self, &(struct wait){.goal = WAIT_BUDGET, .group = group, .bytes = bytes});
    wait_for_own_tasks(self, group, bytes);
    return !account || could_keep(self, group, account, bytes);
}

static size_t new_bytes(const rill_task *task)
{
    size_t bytes = 0;
    for (size_t i = 0; i < task->n_access; i++)
        if (room_is_needed(&task->access[i]))
            bytes = MIN(bytes + task->access[i].data->bytes, PTRDIFF_MAX);
    return bytes;
}

static rill_status keep_to_budget(struct worker *self, rill_group *group, const rill_task *task)
{
    size_t bytes = new_bytes(task);
    if (bytes == 0)
        return RILL_OK;
    struct account *account = account_for(self, task);
    if (!make_room_for(self, group, account, bytes))
        return rill_fail(RILL_ERR_MEMORY,
                         "it needs %zu bytes, and %zu of the memory budget of %zu are in use",
                         bytes, atomic_load(&self->rt->memory.charged), self->rt->settings.memory);
    for (const rill_access *access = task->access; access < task->access + task->n_access;
         access++) {
        if (!room_is_needed(access))
            continue;
        data_charge(access->data);
        if (account)
            data_put_on_account(access->data, account);
    }
    return RILL_OK;
}

rill_status room_make_slowly(struct worker *self, rill_group *group, const rill_task *task,
                             const rill_device *device, unsigned cost)
{
    rill_runtime *rt = self->rt;
    if (group->unposted >= (int64_t)rt->settings.window)
        keep_to_window(self, group, cost);
    bool is_behind = atomic_load(&rt->memory.backlog) > rt->backlog_limit;
    if (UNLIKELY(is_in_callback(self)) && !device && !(task->flags & CALL_POSTPONED) &&
        (is_behind || (rt->settings.memory && !fits(rt, new_bytes(task)))) && postpone_suits(task))
        return ROOM_LATER;
    if (is_behind)
        help_for_memory(self, &(struct wait){.goal = WAIT_BACKLOG,
                                             .group = group,
                                             .level = enough_in_flight(rt),
                                             .bytes = rt->backlog_limit});
    return rt->settings.memory && task->n_access && !device ? keep_to_budget(self, group, task)
                                                            : RILL_OK;
}

/* Running a crowd depth first keeps it small, whatever order its priorities would give. */
void room_repay(struct worker *self, rill_call *parent)
{
    rill_group *children = &parent->children;
    if (children->debts & OVERDRAWN)
        wait_for_group(self, children, 0);
    if (children->debts & HAS_ACCOUNT)
        account_take_off(parent->account, 1);
    children->debts = 0;
    if (LOAD_RELAXED(&self->rt->calls->is_crowded) && self->depth < CROWD_DEPTH &&
        group_in_flight(children) > 0)
        wait_until(self, &(struct wait){.goal = WAIT_GROUP,
                                        .group = children,
                                        .is_a_limit = true,
                                        .never_idles = true});
}
