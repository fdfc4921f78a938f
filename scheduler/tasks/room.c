#include "scheduler/tasks/room.h"

#include "scheduler/data/data.h"
#include "scheduler/trace/spans.h"
#include "scheduler/workers/wait.h"

/* A wait for room that cannot end is no error: the limit is exceeded instead. */
static rill_status help(struct worker *self, const rill_group *group, struct wait wait)
{
    if (self->depth > 0) {
        if (!self->current || group->parent != self->current)
            return RILL_ERR_TIMEOUT;
        wait.never_idles = true;
    }
    wait.is_a_limit = wait.goal != WAIT_BUDGET;
    static const char *const limits[] = {
        [WAIT_GROUP] = "window", [WAIT_BACKLOG] = "backlog", [WAIT_BUDGET] = "memory budget"};
    bool fits = wait.goal == WAIT_BUDGET &&
                atomic_load(&self->rt->memory.charged) + wait.bytes <= self->rt->settings.memory;
    int64_t start = fits ? 0 : trace_start(self->rt);
    rill_status status = wait_until(self, &wait);
    trace_span(self, "throttle", limits[wait.goal], start);
    return status;
}

static void keep_to_window(struct worker *self, rill_group *group, unsigned cost)
{
    int64_t window = (int64_t)self->rt->settings.window;
    struct wait wait = {.goal = WAIT_GROUP, .group = group, .level = window * 3 / 4};
    if (group_recount(group) <= wait.level)
        return;
    bool stuck = help(self, group, wait);
    /* Behind a queue, tiny tasks are never ready when submitted, and so never run at once. */
    if (!stuck && cost & COST_TINY)
        help(self, group, (struct wait){.goal = WAIT_GROUP, .group = group, .never_sleeps = true});
    /* When helping cannot work, try again only after another quarter of a window. */
    group_arm(group, stuck ? wait.level : group_in_flight(group));
}

/* Bytes of the task's data that are not in the budget yet; with `charge`, put them in. */
static size_t new_bytes(rill_runtime *rt, const rill_task *task, bool charge)
{
    size_t total = 0;
    for (size_t i = 0; i < task->n_access; i++) {
        rill_data *data = task->access[i].data;
        if (data->kind != DATA_OWNED || !(task->access[i].mode & RILL_WRITE) ||
            (charge ? atomic_exchange(&data->charged, true) : atomic_load(&data->charged)))
            continue;
        total = MIN(total + data->bytes, PTRDIFF_MAX);
        if (charge)
            atomic_fetch_add(&rt->memory.charged, data->bytes);
    }
    return total;
}

static rill_status keep_to_budget(struct worker *self, rill_group *group, const rill_task *task)
{
    rill_runtime *rt = self->rt;
    size_t budget = rt->settings.memory, bytes = new_bytes(rt, task, false);
    if (bytes == 0)
        return RILL_OK;
    struct wait wait = {.goal = WAIT_BUDGET, .group = group, .bytes = bytes};
    if (bytes > budget || help(self, group, wait) == RILL_ERR_INVALID)
        return rill_fail(RILL_ERR_MEMORY,
                         "it needs %zu bytes, and %zu of the memory budget of %zu are in use",
                         bytes, atomic_load(&rt->memory.charged), budget);
    new_bytes(rt, task, true);
    return RILL_OK;
}

rill_status room_make_slowly(struct worker *self, rill_group *group, const rill_task *task,
                             const rill_device *device, unsigned cost)
{
    rill_runtime *rt = self->rt;
    if (group->unposted >= (int64_t)rt->settings.window)
        keep_to_window(self, group, cost);
    /* However large the data, enough tasks stay in flight to keep the workers busy. */
    int64_t enough = 2 * (int64_t)rt->settings.workers;
    if (atomic_load(&rt->memory.backlog) > BACKLOG_LIMIT)
        help(self, group, (struct wait){.goal = WAIT_BACKLOG, .group = group, .level = enough});
    return rt->settings.memory && !device ? keep_to_budget(self, group, task) : RILL_OK;
}
