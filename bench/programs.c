/* What a program costs apart from its kernels: a run, planning, and memory. Run it with
 * `make bench-programs`. */
#include "bench/clock.h"

#include <err.h>
#include <rill/rill.h>
#include <stdio.h>
#include <stdlib.h>

#define F(op, ...) rill_##op(s, __VA_ARGS__)

enum { ROUNDS = 9 };

static void check(rill_status status)
{
    if (status)
        errx(1, "%s", rill_last_error());
}

static int by_size(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double times[ROUNDS])
{
    qsort(times, ROUNDS, sizeof *times, by_size);
    return times[ROUNDS / 2];
}

static rill_tensor *noise(rill_scope *s, rill_shape shape)
{
    rill_tensor *t = rill_retain(F(random_uniform, &(rill_random){1}, RILL_FLOAT32, shape));
    check(rill_eval(t));
    return t;
}

/* ---- A run ---- */

static rill_status add(rill_scope *s, rill_tensor *const in[], rill_tensor *out[], void *context)
{
    (void)context;
    *out = F(add, in[0], in[1]);
    return RILL_OK;
}

static void time_runs(rill_runtime *rt, rill_scope *s)
{
    enum { RUNS = 100000 };
    rill_program *program = rill_program_new(rt, add, 2, 1, NULL);
    rill_tensor *in[] = {noise(s, RILL_SHAPE(16)), noise(s, RILL_SHAPE(16))}, *out;
    double times[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        double start = now();
        for (int i = 0; i < RUNS; i++) {
            rill_program_run(s, program, in, &out);
            check(rill_eval(out));
            rill_scope_clear(s);
        }
        times[round] = (now() - start) / RUNS;
    }
    printf("| A run of one add of 16, awaited | %.2f µs |\n", 1e6 * median(times));
    rill_release(in[0]);
    rill_release(in[1]);
    rill_program_free(program);
}

/* ---- Planning, and the arena ---- */

struct network {
    int layers;
    bool trains;
};

/* A layer is five ops. The widths vary, and every fourth result is used again four layers on. */
static rill_status network(rill_scope *s, rill_tensor *const in[], rill_tensor *out[],
                           void *context)
{
    static const int64_t widths[] = {256, 1024, 96, 384, 256, 64, 768, 512};
    const struct network *net = context;
    rill_tensor *first = net->trains ? F(watch, in[0]) : in[0], *x = first, *skip = x;
    for (int i = 1; i <= net->layers; i++) {
        rill_tensor *w = F(narrow, F(narrow, in[1], 0, 0, rill_dim(x, 1)), 1, 0, widths[i % 8]);
        x = F(matmul, x, w);
        x = F(add, x, i % 4 ? F(narrow, in[2], 0, 0, widths[i % 8]) : skip);
        x = F(softmax, F(multiply, F(tanh, x), x), -1);
        skip = i % 4 ? skip : x;
    }
    *out = x;
    return net->trains ? rill_grad(s, x, &first, 1, out) : RILL_OK;
}

static double plan(rill_runtime *rt, rill_scope *s, struct network net, rill_plan_figures *figures)
{
    rill_tensor *in[] = {F(empty, RILL_FLOAT32, RILL_SHAPE(128, 256)),
                         F(empty, RILL_FLOAT32, RILL_SHAPE(1024, 1024)),
                         F(empty, RILL_FLOAT32, RILL_SHAPE(1024))};
    double times[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        rill_program *program = rill_program_new(rt, network, 3, 1, &net);
        double start = now();
        *figures = (rill_plan_figures){sizeof *figures};
        check(rill_program_figures(s, program, in, figures));
        times[round] = now() - start;
        rill_program_free(program);
    }
    return median(times);
}

static void time_planning(rill_runtime *rt, rill_scope *s)
{
    rill_plan_figures figures;
    for (int nodes = 1000; nodes <= 100000; nodes *= 10)
        printf("| Building and planning %d nodes | %.1f ms |\n", nodes,
               1e3 * plan(rt, s, (struct network){nodes / 5}, &figures));
    for (int trains = 0; trains < 2; trains++) {
        plan(rt, s, (struct network){200, trains}, &figures);
        printf(
            "| The arena of 200 layers%s, beside the least that their lifetimes allow | %.3f |\n",
            trains ? " and their gradient" : "",
            (double)figures.arena_bytes / (double)figures.least_arena_bytes);
    }
}

/* ---- Appending ---- */

static void time_appending(rill_scope *s, int64_t rows)
{
    enum { APPENDS = 1000, WIDTH = 64 };
    rill_tensor *cache = noise(s, RILL_SHAPE(rows, WIDTH)), *row = noise(s, RILL_SHAPE(1, WIDTH));
    rill_scope_clear(s);
    double times[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        double start = now();
        for (int64_t i = rows - APPENDS; i < rows; i++) {
            rill_tensor *next = rill_retain(F(slice_update, cache, 0, i, i + 1, 1, row));
            rill_release(cache);
            check(rill_eval(cache = next));
            rill_scope_clear(s);
        }
        times[round] = (now() - start) / APPENDS;
    }
    printf("| Appending to a cache of %lld rows | %.2f µs |\n", (long long)rows,
           1e6 * median(times));
    rill_release(cache);
    rill_release(row);
}

int main(void)
{
    rill_runtime *rt = rill_runtime_new(RILL_OPTIONS(.workers = 2));
    rill_scope *s = rill_scope_new(rt);
    check(s ? RILL_OK : RILL_ERR_INVALID);
    puts("| Case | Result |\n|---|---|");
    time_runs(rt, s);
    time_planning(rt, s);
    time_appending(s, 1000);
    time_appending(s, 1000000);
    rill_scope_free(s);
    return rill_runtime_free(rt);
}
