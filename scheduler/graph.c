/* A graph is a list of tasks that own their names, arguments and accesses. Replaying submits them,
 * so they keep every promise that tasks do, beside whatever else is in flight. */
#include "base/alloc.h"
#include "base/sized.h"
#include "scheduler/data.h"
#include "scheduler/submit.h"

#include <rill/graph.h>
#include <string.h>

struct recorded {
    rill_task task;
    void *storage;
};

struct rill_graph {
    rill_runtime *rt;
    struct recorded *tasks;
    size_t count, capacity;
    struct failure *refusal; /* the first */
};

rill_graph *rill_graph_new(rill_runtime *rt)
{
    rill_graph *graph =
        runtime_check(rt, __func__) ? NULL : alloc_zeroed(1, sizeof *graph, "a graph");
    if (graph)
        graph->rt = runtime_retain(rt);
    return graph;
}

static rill_status record(rill_graph *graph, rill_task task)
{
    rill_status status = array_reserve(&graph->tasks, &graph->capacity, graph->count + 1,
                                       sizeof *graph->tasks, "a graph");
    if (status)
        return status;
    size_t list_bytes = task.n_access * sizeof *task.access;
    size_t name_length = task.name ? strnlen(task.name, MAX_NAME) : 0;
    char *storage = alloc_zeroed(1, list_bytes + task.arg_size + name_length + 1, "a graph");
    if (!storage)
        return RILL_ERR_MEMORY;
    if (task.n_access)
        task.access = memcpy(storage, task.access, list_bytes);
    if (task.arg_size)
        task.arg = memcpy(storage + list_bytes, task.arg, task.arg_size);
    if (task.name)
        task.name = memcpy(storage + list_bytes + task.arg_size, task.name, name_length);
    for (size_t i = 0; i < task.n_access; i++)
        data_retain(task.access[i].data);
    graph->tasks[graph->count++] = (struct recorded){task, storage};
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

rill_status rill_graph_replay(const rill_graph *graph, rill_group *group)
{
    struct visit visit;
    struct worker *self = worker_enter(group ? group->rt : NULL, &visit, __func__);
    if (!self)
        return last_error()->status;
    rill_status status = RILL_OK;
    bool is_ours = graph && graph->rt == group->rt;
    if (!is_ours || graph->refusal)
        status = submit_refuse(
            group, RILL_TASK(.name = "replay"),
            is_ours ? failure_report(graph->refusal)
                    : rill_fail(RILL_ERR_INVALID, "the graph is NULL, or from another runtime"));
    for (size_t i = 0; is_ours && i < graph->count; i++) {
        const rill_task *task = &graph->tasks[i].task;
        rill_status refused = graph->refusal
                                  ? submit_refuse(group, task, failure_report(graph->refusal))
                                  : submit_users(self, group, task);
        status = refused ? refused : status; /* the last, whose message stands */
    }
    worker_leave(self, &visit);
    return status;
}

void rill_graph_free(rill_graph *graph)
{
    if (!graph || runtime_is_inherited(graph->rt))
        return;
    for (const struct recorded *r = graph->tasks; r < graph->tasks + graph->count; r++) {
        for (size_t i = 0; i < r->task.n_access; i++)
            rill_data_release(r->task.access[i].data);
        free(r->storage);
    }
    free(graph->tasks);
    failure_release(graph->refusal);
    runtime_release(graph->rt);
    free(graph);
}
