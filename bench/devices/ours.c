/* The contenders that use Rill. A setting names where they run, if not on the job's device. */
#include "bench/devices/bench.h"

#include <rill/rill.h>

#include <err.h>
#include <libgen.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef rill_tensor *compute_fn(rill_scope *s, rill_tensor *const x[]);

struct state {
    rill_runtime *rt;
    rill_device *device;
    rill_scope *inputs, *results;
    rill_tensor *x[3], *result;
    compute_fn *compute;
};

static void must(rill_status status)
{
    if (status)
        errx(1, "%s", rill_last_error());
}

static rill_device *find(rill_runtime *rt, const char *name)
{
    rill_device *device = rt ? rill_device_find(rt, name) : NULL;
    must(device ? RILL_OK : RILL_ERR_DEVICE);
    return device;
}

/* The OpenCL device is always open, so that "auto" may choose it. */
static struct state start(const struct job *job, rill_shape shape, unsigned n_inputs)
{
    struct state state = {rill_runtime_new(RILL_OPTIONS(.strict = !job->setting))};
    find(state.rt, job->device);
    state.device = find(state.rt, job->setting ? job->setting : job->device);
    must(rill_scope_set_device(state.inputs = rill_scope_new(state.rt), state.device));
    state.results = rill_scope_inner(state.inputs);
    size_t count = (size_t)(shape.dims[0] * (shape.rank > 1 ? shape.dims[1] : 1));
    for (unsigned i = 0; i < n_inputs; i++) {
        float *values = floats_random(count, i);
        state.x[i] = rill_from(state.inputs, RILL_FLOAT32, shape, values, count * sizeof *values);
        must(rill_eval(state.x[i]));
        free(values);
    }
    return state;
}

static void stop(struct state *state)
{
    rill_scope_free(state->results);
    rill_scope_free(state->inputs);
    must(rill_runtime_free(state->rt));
}

static void evaluate(void *context)
{
    struct state *state = context;
    rill_scope_clear(state->results);
    must(rill_eval(state->result = state->compute(state->results, state->x)));
}

/* Times `compute`, and gives its last result, which is to be freed. */
static float *result_of(struct state state, compute_fn *compute, size_t count, double *seconds)
{
    state.compute = compute;
    *seconds = time_runs(evaluate, &state);
    float *result = floats_new(count);
    must(rill_read(state.result, result, count * sizeof *result));
    stop(&state);
    return result;
}

static double measure(struct state state, compute_fn *compute, size_t count,
                      void (*check)(const float *result))
{
    double seconds;
    float *result = result_of(state, compute, count, &seconds);
    check(result);
    free(result);
    return seconds;
}

static rill_tensor *product(rill_scope *s, rill_tensor *const x[])
{
    return rill_matmul(s, x[0], x[1]);
}

double ours_matmul(const struct job *job)
{
    double seconds;
    int64_t n = (int64_t)job->size;
    float *result =
        result_of(start(job, RILL_SHAPE(n, n), 2), product, job->size * job->size, &seconds);
    check_matmul(result, job->size);
    free(result);
    return seconds;
}

static rill_tensor *map(rill_scope *s, rill_tensor *const x[])
{
    rill_tensor *bent = rill_tanh(s, rill_add(s, rill_multiply(s, x[0], x[1]), x[2]));
    return rill_add(s, rill_multiply(s, bent, rill_scalar(s, 0.5)), x[0]);
}

double ours_map(const struct job *job)
{
    return measure(start(job, RILL_SHAPE(ELEMENTS), 3), map, ELEMENTS, check_map);
}

static rill_tensor *sum(rill_scope *s, rill_tensor *const x[])
{
    return rill_sum(s, x[0], RILL_ALL_AXES, false);
}

double ours_sum(const struct job *job)
{
    return measure(start(job, RILL_SHAPE(ELEMENTS), 1), sum, 1, check_sum);
}

static rill_tensor *softmax(rill_scope *s, rill_tensor *const x[])
{
    return rill_softmax(s, x[0], -1);
}

double ours_softmax(const struct job *job)
{
    return measure(start(job, RILL_SHAPE(SIDE, SIDE), 1), softmax, ELEMENTS, check_softmax);
}

static rill_tensor *steps(rill_scope *s, rill_tensor *const x[])
{
    (void)x;
    rill_tensor *total = rill_full(s, RILL_FLOAT32, RILL_SHAPE(TINY), 0), *one = rill_scalar(s, 1);
    for (int i = 0; i < CHAIN; i++)
        must(rill_start(total = rill_add(s, total, one)));
    return total;
}

double ours_ops(const struct job *job)
{
    return measure(start(job, RILL_SHAPE(TINY), 0), steps, TINY, check_chain);
}

/* ---- Users' tasks ---- */

struct batch {
    rill_group *group;
    const rill_task *task;
    size_t count, submitted;
};

static void submit_all(void *context)
{
    struct batch *batch = context;
    for (size_t i = 0; i < batch->count; i++)
        must(rill_submit(batch->group, batch->task));
    must(rill_wait(batch->group));
    batch->submitted += batch->count;
}

double ours_tasks(const struct job *job)
{
    struct state state = start(job, RILL_SHAPE(TINY), 0);
    float values[TINY] = {0};
    rill_data *data = rill_data_new(state.rt, sizeof values);
    must(rill_data_write(data, values, sizeof values));
    struct batch batch = {
        rill_group_new(state.rt),
        RILL_TASK(.name = "step", .access = &(rill_access){data, RILL_READ_WRITE}, .n_access = 1,
                  .device = state.device,
                  .variant = RILL_TASK_VARIANT(.backend = "opencl", .source = step_source,
                                               .kernel = "step_up", .items = {TINY})),
        CHAIN};
    double seconds = time_runs(submit_all, &batch);
    must(rill_data_read(data, values, sizeof values));
    check_chain(values);
    must(rill_group_free(batch.group));
    rill_data_release(data);
    stop(&state);
    return seconds;
}

static rill_status count_nap(void *queue, void *const buffers[], void *arg)
{
    (void)queue, (void)buffers;
    atomic_fetch_add((atomic_size_t *)arg, 1);
    return RILL_OK;
}

double ours_naps(const struct job *job)
{
    char program[PATH_MAX] = "", folder[PATH_MAX + sizeof "/.libs"];
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0)
        err(1, "/proc/self/exe");
    snprintf(folder, sizeof folder, "%s/.libs", dirname(program));
    rill_runtime *rt = rill_runtime_new(RILL_OPTIONS(.plugin_path = folder));
    find(rt, "sleep:0"), find(rt, "sleep:1");
    atomic_size_t naps = 0;
    struct batch batch = {
        rill_group_new(rt),
        RILL_TASK(.name = "nap", .arg = &naps, .device = find(rt, job->setting),
                  .variant = RILL_TASK_VARIANT(.backend = "sleep", .function = count_nap)),
        job->size};
    double seconds = time_runs(submit_all, &batch);
    expect_near("the count of tasks", (double)naps, (double)batch.submitted, 0);
    must(rill_group_free(batch.group));
    must(rill_runtime_free(rt));
    return seconds;
}
