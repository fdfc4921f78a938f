#include "kernels/cpu/linalg/tiles.h"

#include "base/alloc.h"
#include "kernels/cpu/linalg/lapack.h"

struct job {
    step_fn *run;
    void *context;
    struct step step;
    bool is_shared;
};

static rill_status run_job(const struct graph *g, const struct job *job)
{
    struct lapack_call call = {g->cpu, job->is_shared};
    rill_status status = lapack_begin(&call);
    if (status)
        return status;
    status = job->run(job->context, job->step);
    lapack_end();
    return status;
}

void graph_add(struct graph *g, step_fn *run, void *context, struct step step, rill_tile_task task)
{
    const struct job job = {run, context, step, task.priority == PANEL};
    if (g->status)
        return;
    if (g->is_small) {
        g->status = run_job(g, &job);
    } else if (array_reserve(&g->tasks, &g->tasks_capacity, g->count + 1, sizeof task, "tiles") ||
               array_reserve(&g->jobs, &g->jobs_capacity, g->count + 1, sizeof job, "tiles")) {
        g->status = RILL_ERR_MEMORY;
    } else {
        task.writes = tiles_at(g, step.i, step.rows, step.j);
        g->tasks[g->count] = task;
        g->jobs[g->count++] = job;
    }
}

static rill_status run_task(size_t index, void *context)
{
    const struct graph *g = context;
    return run_job(g, &g->jobs[index]);
}

rill_status graph_finish(struct graph *g)
{
    if (!g->status && g->count)
        g->status = g->cpu->host->run_tiles(g->cpu->device, (size_t)(g->down * g->across), g->tasks,
                                            g->count, run_task, g);
    free(g->tasks);
    free(g->jobs);
    return g->status;
}
