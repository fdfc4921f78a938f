/* Settings: "submit", or "replay" for a recorded graph. */
#include "bench/tasks/peer.h"

#include <rill/rill.h>

#include <err.h>
#include <stdlib.h>
#include <string.h>

static rill_runtime *rt;
static rill_group *group;
static rill_data **data;
static rill_graph *graph;
static bool replays;
static void (*body)(const struct step *step);

static void check(rill_status status)
{
    if (status)
        errx(1, "%s", rill_last_error());
}

void peer_start(int workers, const char *setting)
{
    rt = rill_runtime_new(RILL_OPTIONS(.workers = (size_t)workers));
    group = rill_group_new(rt);
    replays = !strcmp(setting, "replay");
}

void peer_stop(void)
{
    check(rill_group_free(group));
    check(rill_runtime_free(rt));
}

static rill_status run_step(rill_call *call, void *const buffers[], void *step)
{
    (void)call, (void)buffers;
    body(step);
    return RILL_OK;
}

static void add_steps(const struct workload *workload, bool record)
{
    for (struct step *step = workload->steps; step < workload->steps + workload->n_steps; step++) {
        rill_access access[MOST_READS + 1];
        size_t n = 0;
        for (; n < step->n_reads; n++)
            access[n] = (rill_access){data[step->reads[n]], RILL_READ};
        if (step->target != NO_TARGET)
            access[n++] =
                (rill_access){data[step->target], step->overwrites ? RILL_WRITE : RILL_READ_WRITE};
        const rill_task *task = RILL_TASK(.name = "step", .cpu = run_step, .arg = step,
                                          .access = access, .n_access = n);
        check(record ? rill_graph_add(graph, task) : rill_submit(group, task));
    }
}

void peer_prepare(const struct workload *workload)
{
    body = workload->run;
    data = calloc(workload->n_data + 1, sizeof(rill_data *));
    for (size_t i = 0; i < workload->n_data; i++)
        data[i] =
            rill_data_wrap(rt, workload->data + i * workload->datum_bytes, workload->datum_bytes);
    graph = rill_graph_new(rt);
    if (replays)
        add_steps(workload, true);
}

void peer_forget(const struct workload *workload)
{
    rill_graph_free(graph);
    for (size_t i = 0; i < workload->n_data; i++)
        rill_data_release(data[i]);
    free(data);
}

void peer_run(const struct workload *workload)
{
    if (replays)
        check(rill_graph_replay(graph, group));
    else
        add_steps(workload, false);
    check(rill_wait(group));
}

struct fib {
    int n;
    long value;
};

static rill_status fib(rill_call *call, void *const buffers[], void *arg)
{
    (void)buffers;
    struct fib *f = arg, a = {f->n - 1, 0}, b = {f->n - 2, 0};
    f->value = f->n;
    if (f->n < 2)
        return RILL_OK;
    rill_group *children = rill_call_group(call);
    rill_submit(children, RILL_TASK(.name = "fib", .cpu = fib, .arg = &a));
    rill_submit(children, RILL_TASK(.name = "fib", .cpu = fib, .arg = &b));
    rill_status status = rill_wait(children);
    f->value = a.value + b.value;
    return status;
}

long peer_fib(int n)
{
    struct fib f = {n, 0};
    rill_submit(group, RILL_TASK(.name = "fib", .cpu = fib, .arg = &f));
    check(rill_wait(group));
    return f.value;
}
