/* The tasks are children of the kernel's call. A datum with no bytes stands for each tile, and
 * orders them as any tasks are ordered. With no memory for those, the caller runs them in turn. */
#include "scheduler/submission/tile_graph.h"

#include "base/alloc.h"
#include "base/fpmode.h"
#include "scheduler/data/lifetime.h"
#include "scheduler/execution/wait.h"
#include "scheduler/submission/first_failure.h"
#include "scheduler/submission/submit.h"
#include "scheduler/tasks/record.h"

enum { MOST_IN_FLIGHT = 4096 }; /* several steps of the largest factorisation */

struct tile_graph {
    rill_part_fn *part;
    void *context;
    rill_data **tiles;
    rill_access *access; /* room for one task's */
    struct first_failure failure;
    rill_group group;
};

struct tile_call {
    struct tile_graph *graph;
    size_t index;
};

static rill_status run_task(rill_call *call, void *const buffers[], void *arg)
{
    (void)call, (void)buffers;
    const struct tile_call *it = arg;
    struct tile_graph *g = it->graph;
    if (!first_failure_allows(&g->failure, it->index))
        return RILL_OK;
    fpmode callers = fpmode_default();
    rill_status status = g->part(it->index, g->context);
    fpmode_restore(callers);
    if (status)
        first_failure_note(&g->failure, it->index, status);
    return RILL_OK;
}

static size_t add_accesses(struct tile_graph *g, size_t n, rill_tile_range range, uint32_t mode)
{
    for (size_t i = 0; i < range.count; i++)
        g->access[n++] = (rill_access){g->tiles[range.first + i], mode};
    return n;
}

static rill_status submit(struct worker *self, struct tile_graph *g, const rill_tile_task *task,
                          struct tile_call *call)
{
    size_t n = add_accesses(g, 0, task->writes, RILL_READ_WRITE);
    for (size_t i = 0; i < COUNT_OF(task->reads); i++)
        n = add_accesses(g, n, task->reads[i], RILL_READ);
    return submit_to(self, &g->group,
                     RILL_TASK(.name = task->name, .cpu = run_task, .arg = call,
                               .arg_size = sizeof *call, .access = g->access, .n_access = n,
                               .priority = task->priority,
                               .flags = CALL_OP | CALL_QUIET | CALL_QUEUED),
                     &(struct submit_extras){.has_room = true});
}

/* The tasks use the caller's stack frame, so not even a deadlock may end the wait. */
static void wait_for(struct worker *self, struct tile_graph *g, int64_t level)
{
    while (
        wait_until(self, &(struct wait){.goal = WAIT_GROUP, .group = &g->group, .level = level})) {
    }
}

/* Returns how many of the tasks are done with. */
static size_t run_as_tasks(struct worker *self, struct tile_graph *g, const rill_tile_task tasks[],
                           size_t count)
{
    group_init(&g->group, self->rt, self->current);
    size_t i = 0;
    for (; i < count && first_failure_allows(&g->failure, i); i++) {
        if (group_in_flight(&g->group) >= MOST_IN_FLIGHT)
            wait_for(self, g, MOST_IN_FLIGHT * 3 / 4);
        if (submit(self, g, &tasks[i], &(struct tile_call){g, i}))
            break;
    }
    int64_t start = trace_start(self->rt);
    wait_for(self, g, 0);
    trace_wait(self, self->current->name, start, &g->group, 0);
    return i;
}

static bool make_tiles(rill_runtime *rt, struct tile_graph *g, size_t n_tiles)
{
    if (!(g->tiles = alloc_zeroed(n_tiles, sizeof(rill_data *), "tiles")) ||
        !(g->access = alloc_zeroed(3 * n_tiles, sizeof *g->access, "tiles")))
        return false;
    for (size_t i = 0; i < n_tiles; i++)
        if (!(g->tiles[i] = rill_data_adopt(rt, NULL, 0, NULL, NULL)))
            return false;
    return true;
}

rill_status tile_graph_run(rill_runtime *rt, size_t n_tiles, const rill_tile_task tasks[],
                           size_t count, rill_part_fn *part, void *context)
{
    struct tile_graph g = {part, context, .failure.sound = count};
    struct worker *self = worker_here(rt);
    bool has_tasks = self && self->current && make_tiles(rt, &g, n_tiles);
    for (size_t i = has_tasks ? run_as_tasks(self, &g, tasks, count) : 0; i < count; i++)
        run_task(NULL, NULL, &(struct tile_call){&g, i});
    for (size_t i = 0; g.tiles && i < n_tiles; i++)
        rill_data_release(g.tiles[i]);
    free(g.tiles);
    free(g.access);
    return first_failure_end(&g.failure);
}
