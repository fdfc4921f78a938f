/* Timing, inputs and the checks of results. */
#include "bench/clock.h"
#include "bench/devices/bench.h"

#include <err.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

const char step_source[] = "kernel void step_up(global float *x) { x[get_global_id(0)] += 1; }";

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double median(double values[], size_t count)
{
    qsort(values, count, sizeof *values, compare);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/* The first run compiles. The warm-up after it raises a GPU's clocks, and lets "auto" learn. */
double time_runs(void (*run)(void *context), void *context)
{
    enum { LEAST_RUNS = 3, MOST_RUNS = 1000 };
    const double warm_up = 0.15, measuring = 0.25;
    double times[MOST_RUNS];
    run(context);
    size_t n = 0;
    for (double end = now() + warm_up; n < MOST_RUNS && (n < 2 || now() < end); n++)
        run(context);
    n = 0;
    for (double end = now() + measuring; n < MOST_RUNS && (n < LEAST_RUNS || now() < end); n++) {
        double start = now();
        run(context);
        times[n] = now() - start;
    }
    return median(times, n);
}

float *floats_new(size_t count)
{
    float *values = calloc(count, sizeof *values);
    if (!values)
        err(1, "%zu floats", count);
    return values;
}

static float input(size_t index, unsigned seed)
{
    uint64_t x = (index * 4 + seed + 1) * 0x9e3779b97f4a7c15;
    x = (x ^ x >> 32) * 0xd6e8feb86659fd93;
    return (float)(x >> 40) * 0x1p-23F - 1;
}

float *floats_random(size_t count, unsigned seed)
{
    float *values = floats_new(count);
    for (size_t i = 0; i < count; i++)
        values[i] = input(i, seed);
    return values;
}

void expect_near(const char *what, double actual, double expected, double tolerance)
{
    if (!(fabs(actual - expected) <= tolerance))
        errx(1, "%s is wrong: %.9g, not %.9g", what, actual, expected);
}

/* An element of each row and column. The tolerance is too tight for TF32. */
void check_matmul(const float *result, size_t size)
{
    for (size_t row = 0; row < size; row++) {
        size_t column = (row * 37 + 11) % size;
        double sum = 0;
        for (size_t i = 0; i < size; i++)
            sum += (double)input(row * size + i, 0) * input(i * size + column, 1);
        expect_near("the product", result[row * size + column], sum, 5e-7 * (double)size);
    }
}

void check_map(const float *result)
{
    for (size_t i = 0; i < ELEMENTS; i += 63) {
        double a = input(i, 0);
        expect_near("the map", result[i], tanh(a * input(i, 1) + input(i, 2)) * 0.5 + a, 2e-6);
    }
}

void check_sum(const float *result)
{
    double sum = 0;
    for (size_t i = 0; i < ELEMENTS; i++)
        sum += input(i, 0);
    expect_near("the sum", *result, sum, 0.05);
}

void check_softmax(const float *result)
{
    for (size_t row = 0; row < SIDE; row += 63) {
        double total = 0;
        for (size_t i = row * SIDE; i < (row + 1) * SIDE; i++)
            total += exp((double)input(i, 0));
        for (size_t i = row * SIDE; i < (row + 1) * SIDE; i++)
            expect_near("the softmax", result[i], exp((double)input(i, 0)) / total, 1e-8);
    }
}

void check_chain(const float result[TINY])
{
    for (size_t i = 0; i < TINY; i++)
        expect_near("the chain", result[i], CHAIN * fmax(1, round((double)result[0] / CHAIN)), 0);
}
