/* A graph is a list of tasks that own their names, arguments, accesses and variants. Replaying
 * submits them, so they keep every promise that tasks do, beside whatever else is in flight. A
 * stretch of short ones is dealt out instead, for as long as nothing could tell the difference. */
#include "base/alloc.h"
#include "base/sized.h"
#include "scheduler/api/submit.h"
#include "scheduler/devices/variants.h"
#include "scheduler/submission/replay.h"
#include "scheduler/submission/room.h"
#include "scheduler/submission/submit.h"

#include <rill/graph.h>
#include <string.h>

/* Tasks in a row that can be dealt. */
struct stretch {
    size_t begin, end, n_functions;
    rill_task_fn *functions[8];
    _Atomic(struct deal *) deal; /* made by the first replay that wants it, and published so */
};

struct rill_graph {
    rill_runtime *rt;
    rill_task *tasks; /* each has one block of memory, which starts with its accesses */
    size_t count, capacity;
    size_t *run_ends; /* of each run of tasks that differ only in name and argument */
    size_t n_runs, run_capacity;
    struct stretch *stretches;
    size_t n_stretches, stretch_capacity;
    struct failure *refusal; /* the first */
};

rill_graph *rill_graph_new(rill_runtime *rt)
{
    rill_graph *graph =
        runtime_check(rt, __func__) ? NULL : alloc_zeroed(1, sizeof *graph, "a graph");
    if (graph)
        graph->rt = runtime_retain(rt, graph);
    return graph;
}

static bool are_alike(const rill_task *a, const rill_task *b)
{
    bool alike = a->cpu == b->cpu && a->n_access == b->n_access && a->arg_size == b->arg_size &&
                 a->done == b->done && a->priority == b->priority && a->flags == b->flags &&
                 a->device == b->device && a->variant == b->variant;
    for (size_t i = 0; alike && i < a->n_access; i++)
        alike = a->access[i].data == b->access[i].data && a->access[i].mode == b->access[i].mode;
    return alike;
}

static bool has_function(const struct stretch *stretch, rill_task_fn *function)
{
    for (size_t i = 0; i < stretch->n_functions; i++)
        if (stretch->functions[i] == function)
            return true;
    return false;
}

/* For the task that comes next. No more than a window of them may become calls at once. */
static void extend_stretch(rill_graph *graph, const rill_task *task)
{
    if (!deal_takes(task))
        return;
    struct stretch *last = &graph->stretches[MAX(graph->n_stretches, 1) - 1];
    if (!graph->n_stretches || last->end != graph->count ||
        last->end - last->begin == MIN(graph->rt->settings.window, MOST_DEALT) ||
        (last->n_functions == COUNT_OF(last->functions) && !has_function(last, task->cpu))) {
        last = &graph->stretches[graph->n_stretches++];
        *last = (struct stretch){graph->count, graph->count};
    }
    if (!has_function(last, task->cpu))
        last->functions[last->n_functions++] = task->cpu;
    last->end++;
    deal_release(atomic_exchange(&last->deal, NULL));
}

static rill_status record(rill_graph *graph, rill_task task)
{
    rill_status status = array_reserve(&graph->tasks, &graph->capacity, graph->count + 1,
                                       sizeof *graph->tasks, "a graph");
    if (status ||
        (status = array_reserve(&graph->run_ends, &graph->run_capacity, graph->n_runs + 1,
                                sizeof(size_t), "a graph")) ||
        (status = array_reserve(&graph->stretches, &graph->stretch_capacity, graph->n_stretches + 1,
                                sizeof *graph->stretches, "a graph")))
        return status;
    size_t list_bytes = task.n_access * sizeof *task.access;
    size_t name_length = task.name ? strnlen(task.name, MAX_NAME) : 0;
    size_t note_length = task.annotation ? strnlen(task.annotation, MAX_NAME) : 0;
    size_t note_at = list_bytes + task.arg_size + name_length + 1;
    void *memory;
    if ((status = variants_copy(task.variant, note_at + note_length + 1, &memory, &task.variant)))
        return status;
    char *storage = memory;
    task.access = task.n_access ? memcpy(storage, task.access, list_bytes) : (void *)storage;
    if (task.arg_size)
        task.arg = memcpy(storage + list_bytes, task.arg, task.arg_size);
    if (task.name)
        task.name = memcpy(storage + list_bytes + task.arg_size, task.name, name_length);
    if (task.annotation)
        task.annotation = memcpy(storage + note_at, task.annotation, note_length);
    for (size_t i = 0; i < task.n_access; i++)
        data_retain(task.access[i].data);
    graph->n_runs += !graph->count || !are_alike(&graph->tasks[graph->count - 1], &task);
    extend_stretch(graph, &task);
    graph->tasks[graph->count++] = task;
    graph->run_ends[graph->n_runs - 1] = graph->count;
    return RILL_OK;
}

/* Of a refused task, keep what it was to write, for a replay to mark. */
static void record_targets(rill_graph *graph, const rill_task *task)
{
    for (size_t i = 0; task->access && task->n_access <= MAX_ACCESSES && i < task->n_access; i++) {
        const rill_access *access = &task->access[i];
        if (access->data && access->data->rt == graph->rt && access->mode & RILL_WRITE)
            record(graph, *RILL_TASK(.name = task->name, .access = access, .n_access = 1));
    }
}

rill_status rill_graph_add(rill_graph *graph, const rill_task *task)
{
    rill_status status = runtime_check(graph ? graph->rt : NULL, __func__);
    if (status)
        return status;
    rill_task copy = {0};
    status = task ? sized_copy(&copy, sizeof copy, task, "rill_task")
                  : rill_fail(RILL_ERR_INVALID, "it is NULL");
    if (!status && (copy.n_after || copy.event))
        status = rill_fail(RILL_ERR_UNSUPPORTED, "a recorded task cannot use events");
    if (!status && !(status = submit_check_task(graph->rt, &copy)) &&
        !(status = record(graph, copy)))
        return RILL_OK;
    struct failure *refusal = failure_new(status, "task \"%.*s\" could not be recorded: %s",
                                          MAX_NAME, task_name(&copy), rill_last_error());
    if (!graph->refusal)
        graph->refusal = failure_retain(refusal);
    record_targets(graph, &copy);
    status = failure_report(refusal);
    failure_release(refusal);
    return status;
}

/* For this thread's last error, refuse the replay, and each task in it so that what they write is
 * marked. `graph` may be NULL. */
static rill_status refuse_all(const rill_graph *graph, rill_group *group)
{
    struct failure *cause = failure_from_last_error();
    rill_status status = submit_refuse(group, RILL_TASK(.name = "replay"), failure_report(cause));
    for (size_t i = 0; graph && i < graph->count; i++)
        submit_refuse(group, &graph->tasks[i], failure_report(cause));
    failure_release(cause);
    return status;
}

/* Tiny tasks are quicker still where they are submitted. */
static bool is_worth_dealing(const struct worker *self, const rill_group *group,
                             const struct stretch *stretch)
{
    rill_runtime *rt = self->rt;
    unsigned all = ~0u, any = 0;
    for (size_t i = 0; i < stretch->n_functions; i++) {
        all &= cost_of(&rt->costs, stretch->functions[i]);
        any |= cost_of(&rt->costs, stretch->functions[i]);
    }
    return (all & (COST_SHORT | COST_TINY)) == COST_SHORT && !(any & (COST_SPAWNS | COST_STALLS)) &&
           self->depth == 0 && !group->parent && !is_watched(rt) && !LOAD_RELAXED(&rt->cancels) &&
           !rt->settings.poll;
}

static struct deal *deal_of(const rill_graph *graph, struct stretch *stretch)
{
    const struct topology *topology = &graph->rt->topology;
    struct deal *deal = atomic_load(&stretch->deal), *ours = NULL;
    if (!deal &&
        (ours = deal_new(graph->tasks + stretch->begin, stretch->end - stretch->begin,
                         MIN(topology->n_workers, topology->n_cpus))) &&
        atomic_compare_exchange_strong(&stretch->deal, &deal, ours))
        return ours;
    deal_release(ours);
    return deal;
}

/* Behind the group's earlier tasks the data would never be idle, so a replay that would fill the
 * window anyway first helps to finish those. */
static bool try_dealing(struct worker *self, const rill_graph *graph, struct stretch *stretch,
                        rill_group *group, rill_status *status)
{
    struct deal *deal = is_worth_dealing(self, group, stretch) ? deal_of(graph, stretch) : NULL;
    if (!deal || deal->n_hands == 1)
        return false;
    if ((size_t)group_in_flight(group) + deal->n_tasks > self->rt->settings.window)
        room_drain(self, group);
    return replay_dealt(self, group, graph->tasks + stretch->begin, deal, status);
}

static rill_status submit_all(struct worker *self, const rill_graph *graph, rill_group *group)
{
    rill_status status = RILL_OK;
    for (size_t i = 0, run = 0, next = 0, done; i < graph->count; i += MAX(done, 1)) {
        const rill_task *task = &graph->tasks[i];
        while (next < graph->n_stretches && graph->stretches[next].begin < i)
            next++;
        struct stretch *stretch = next < graph->n_stretches ? &graph->stretches[next] : NULL;
        if (stretch && stretch->begin == i && try_dealing(self, graph, stretch, group, &status)) {
            done = stretch->end - i;
            continue;
        }
        while (graph->run_ends[run] <= i)
            run++;
        done = submit_directly(self, group, task, graph->run_ends[run] - i);
        rill_status refused = done ? RILL_OK : submit_users(self, group, task);
        status = refused ? refused : status; /* the last, whose message stands */
    }
    return status;
}

rill_status rill_graph_replay(const rill_graph *graph, rill_group *group)
{
    rill_runtime *rt = group ? group->rt : NULL;
    const rill_graph *ours = graph && graph->rt == rt ? graph : NULL;
    struct visit visit;
    struct worker *self = worker_enter(rt, &visit, __func__);
    if (!self)
        return runtime_is_open(rt) ? refuse_all(ours, group) : last_error()->status;
    group = submit_group_for(self, group);
    rill_status status = ours    ? failure_report(ours->refusal)
                         : graph ? rill_fail(RILL_ERR_INVALID, "the graph is from another runtime")
                                 : fail_null("the graph is NULL");
    status = status || !ours ? refuse_all(ours, group) : submit_all(self, ours, group);
    worker_leave(self, &visit);
    return status;
}

void rill_graph_free(rill_graph *graph)
{
    if (!graph || runtime_is_inherited(graph->rt))
        return;
    for (size_t n = 0; n < graph->count; n++) {
        const rill_task *task = &graph->tasks[n];
        for (size_t i = 0; i < task->n_access; i++)
            rill_data_release(task->access[i].data);
        free((void *)task->access);
    }
    for (size_t i = 0; i < graph->n_stretches; i++)
        deal_release(atomic_load(&graph->stretches[i].deal));
    free(graph->stretches);
    free(graph->run_ends);
    free(graph->tasks);
    failure_release(graph->refusal);
    runtime_release(graph->rt, graph);
    free(graph);
}
