/* The device benchmark. Each contender runs in a process of its own, checks its result, and gives
 * the seconds that one run takes. Anything that goes wrong ends that process with a message. */
#ifndef BENCH_DEVICES_BENCH_H
#define BENCH_DEVICES_BENCH_H

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum {
    ELEMENTS = 1 << 24,
    SIDE = 4096,  /* of the softmax, whose elements are as many */
    CHAIN = 1000, /* steps, each of which adds 1 to TINY floats */
    TINY = 16,
    UNAVAILABLE = 77 /* the exit status of a contender that this machine lacks */
};

struct job {
    const char *device;  /* "opencl:N" */
    const char *setting; /* the contender's own */
    size_t size;
};

typedef double contender_fn(const struct job *job);

/* ours.c */
contender_fn ours_matmul, ours_map, ours_sum, ours_softmax, ours_tasks, ours_ops, ours_naps;

/* plain.c */
contender_fn plain_matmul, plain_copy, plain_map, plain_sum, plain_softmax, plain_chain;

/* cublas.c */
contender_fn cublas_matmul;

/* work.c: what contenders share. Inputs are in [-1, 1), and the same for the same `seed`. */
double median(double values[], size_t count);
double time_runs(void (*run)(void *context), void *context);
float *floats_new(size_t count);
float *floats_random(size_t count, unsigned seed);
void expect_near(const char *what, double actual, double expected, double tolerance);

/* These take inputs with the seeds 0, 1 and 2. */
void check_matmul(const float *result, size_t size);
void check_map(const float *result);
void check_sum(const float *result);
void check_softmax(const float *result);
void check_chain(const float result[TINY]); /* from zeros, after any number of runs */

extern const char step_source[]; /* kernel `step_up`, of one buffer */

#endif
