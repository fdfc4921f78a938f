/* What the tests of awkward values share. */
#ifndef TESTS_NUMERICS_H
#define TESTS_NUMERICS_H

#include "tests/array.h"

#define ALL RILL_ALL_AXES, false
#define DOUBLES(...) \
    TENSOR(RILL_FLOAT64, double, RILL_SHAPE(COUNT_OF(((double[]){__VA_ARGS__}))), __VA_ARGS__)

/* Each new program takes OpenCL a second to compile, so there they are for the full suite. It has
 * them with the kernels of a CPU and of a GPU. */
#define NUMERICS_TEST(name)                                    \
    TEST_ON_EACH_ISA(name)                                     \
    TEST_EACH(name##_on_opencl, 2, NEEDS_OPENCL | FULL_ONLY)   \
    {                                                          \
        setenv("RILL_OPENCL_LAYOUT", variant ? "gpu" : "", 1); \
        start_variant(0);                                      \
        name##_body();                                         \
    }                                                          \
    static void name##_body(void)

/* Each value of `t` is near the expected ones, which repeat. */
#define EXPECT_NEAR(t, ...) \
    expect_near(t, (number[]){__VA_ARGS__}, COUNT_OF(((number[]){__VA_ARGS__})), __LINE__)
static inline void expect_near(rill_tensor *t, const number expected[], size_t n, int line)
{
    struct array actual = array_download(t);
    for (size_t i = 0; i < actual.count; i++) {
        number x = actual.values[i], wanted = expected[i % n];
        if (x != wanted && !(isnan(x) && isnan(wanted)) && !(fabsl(x / wanted - 1) < 2e-6))
            test_fail(__FILE__, line, "element %zu is %.9Lg, not %.9Lg", i, x, wanted);
    }
}

static inline rill_tensor *gradient(rill_tensor *y, rill_tensor *x)
{
    OK(rill_grad(s, y, &x, 1, &x));
    return x;
}

#endif
