/* The jobs of bench/parallelism.py.
 *
 * usage: run                   lists the ops' cases
 *        run CASE TRACE...     records a run in each file; with none, prints a run's seconds
 *
 * A model's case is FILE.onnx, for one image of 224 x 224, or FILE.onnx:TOKENS.
 */
#include "bench/clock.h"
#include "bench/parallelism/cases.h"

#include <err.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static rill_runtime *rt;
static const struct op_case *op;
static rill_program *model;
static rill_tensor *inputs[MOST_OPERANDS];

static void check(rill_status status)
{
    if (status)
        errx(1, "%s", rill_last_error());
}

static rill_tensor *operand_for(rill_scope *s, const struct operand *it)
{
    static rill_random stream;
    rill_shape shape = {0, it->dims};
    while (shape.rank < MOST_AXES && it->dims[shape.rank])
        shape.rank++;
    rill_dtype drawn = it->dtype == RILL_COMPLEX64 ? RILL_FLOAT32 : it->dtype;
    rill_tensor *t = it->limit ? rill_random_integers(s, &stream, drawn, shape, 0, it->limit)
                               : rill_random_normal(s, &stream, drawn, shape);
    return rill_astype(s, t, it->dtype);
}

static void load_model(rill_scope *s, char *path)
{
    enum { WORDS = 20000 };
    char *colon = strrchr(path, ':');
    int64_t tokens = colon ? strtol(colon + 1, NULL, 10) : 0;
    if (colon)
        *colon = '\0';
    if (!(model = rill_onnx_load(rt, path, NULL)))
        errx(1, "%s", rill_last_error());
    if (rill_program_input_count(model) != (tokens ? 3 : 1) ||
        rill_program_output_count(model) > MOST_OPERANDS)
        errx(1, "%s is neither a classifier nor a BERT model", path);
    inputs[0] = operand_for(s, tokens ? &(struct operand){RILL_INT64, WORDS, {1, tokens}}
                                      : &(struct operand){RILL_FLOAT32, 0, {1, 3, 224, 224}});
    inputs[1] = tokens ? rill_ones_like(s, inputs[0]) : NULL;
    inputs[2] = tokens ? rill_zeros_like(s, inputs[0]) : NULL;
}

static void prepare(rill_scope *s, char *name)
{
    for (op = op_cases; op->name && strcmp(op->name, name) != 0;)
        op++;
    if (!op->name)
        load_model(s, name);
    for (size_t i = 0; i < MOST_OPERANDS; i++) {
        if (op->operands[i].dtype)
            inputs[i] = operand_for(s, &op->operands[i]);
        if (inputs[i])
            check(rill_eval(inputs[i]));
    }
}

static void run(rill_scope *s)
{
    rill_tensor *outputs[MOST_OPERANDS] = {0};
    if (model)
        check(rill_program_run(s, model, inputs, outputs));
    else
        *outputs = op->run(s, inputs[0], inputs[1], inputs[2]);
    for (size_t i = 0; i < MOST_OPERANDS && outputs[i]; i++)
        check(rill_eval(outputs[i]));
    rill_scope_clear(s);
}

static double least_seconds(rill_scope *s)
{
    double least = 1e9, began = now();
    do {
        double start = now();
        run(s);
        double seconds = now() - start;
        least = seconds < least ? seconds : least;
    } while (now() - began < 0.15);
    return least;
}

/* ---- Tracing. Kernels are cut for all the workers, but only the caller runs their pieces, so
 * that none is pre-empted when there are more workers than cores. ---- */

struct parking {
    pthread_t caller;
    sem_t arrived, released;
};

static rill_status park(rill_call *call, void *const buffers[], void *arg)
{
    (void)call, (void)buffers;
    struct parking *p = arg;
    if (pthread_equal(pthread_self(), p->caller))
        return RILL_OK;
    sem_post(&p->arrived);
    while (sem_wait(&p->released)) {
    }
    return RILL_OK;
}

static void record(rill_scope *s, char *const paths[])
{
    struct parking p = {pthread_self()};
    sem_init(&p.arrived, 0, 0);
    sem_init(&p.released, 0, 0);
    rill_group *group = rill_group_new(rt);
    size_t others = rill_runtime_workers(rt) - 1;
    for (size_t i = 0; i < others; i++) {
        check(rill_submit(group, RILL_TASK(.cpu = park, .arg = &p)));
        struct timespec deadline;
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_sec += 10;
        if (sem_timedwait(&p.arrived, &deadline))
            errx(1, "worker %zu took no task", i + 1);
    }
    run(s);
    for (; *paths; paths++) {
        check(rill_trace_start(rt, *paths));
        run(s);
        check(rill_trace_stop(rt));
    }
    for (size_t i = 0; i < others; i++)
        sem_post(&p.released);
    check(rill_wait(group));
    rill_group_free(group);
}

int main(int argc, char *argv[])
{
    if (argc == 1) {
        for (op = op_cases; op->name; op++)
            puts(op->name);
        return 0;
    }
    rt = rill_runtime_new(NULL);
    rill_scope *kept = rill_scope_new(rt), *s = rill_scope_new(rt);
    if (!kept || !s)
        errx(1, "%s", rill_last_error());
    prepare(kept, argv[1]);
    if (argc > 2) {
        record(s, argv + 2);
    } else {
        run(s);
        printf("%g\n", least_seconds(s));
    }
    rill_scope_free(s);
    rill_scope_free(kept);
    rill_program_free(model);
    return rill_runtime_free(rt);
}
