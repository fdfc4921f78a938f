/* The OpenCL backend's Fourier transforms: each way through its passes, and what they ask of the
 * driver. */
#include "tests/array.h"
#include "tests/driver_shim.h"

#include <complex.h>

#define F(op, ...) rill_##op(s, __VA_ARGS__)

enum way { FORWARD, INVERSE, FROM_REALS, TO_REALS, WAYS };

static struct driver_shim *driver;
static rill_random stream = {1};

static rill_tensor *along_the_middle(rill_tensor *x, enum way way, int64_t n)
{
    static rill_tensor *(*const ops[])(rill_scope *, rill_tensor *, int64_t, int64_t,
                                       rill_fft_norm) = {rill_fft, rill_ifft, rill_rfft,
                                                         rill_irfft};
    return ops[way](s, x, n, 1, RILL_FFT_ORTHO);
}

/* Made on the host and stored, so that nothing is fused or compiled for it. */
static rill_tensor *operand_for(enum way way, rill_dtype real, int64_t outer, int64_t n,
                                int64_t inner)
{
    rill_scope *host = rill_scope_new(rt);
    OK(rill_scope_set_device(host, rill_device_find(rt, "cpu")));
    rill_shape shape = RILL_SHAPE(outer, way == TO_REALS ? n / 2 + 1 : n, inner);
    rill_tensor *x = rill_random_normal(host, &stream, real, shape);
    if (way != FROM_REALS)
        x = rill_complex(host, x, rill_random_normal(host, &stream, real, shape));
    OK(rill_eval(x));
    x = F(to, x, rill_scope_device(s));
    rill_scope_free(host);
    return x;
}

/* ---- Against the definition ---- */

/* To be freed. */
static double complex *elements_of(rill_tensor *t)
{
    rill_scope *host = rill_scope_new(rt);
    rill_device *cpu = rill_device_find(rt, "cpu");
    OK(rill_scope_set_device(host, cpu));
    size_t bytes = (size_t)rill_shape_count(rill_shape_of(t)) * sizeof(double complex);
    double complex *elements = malloc(bytes);
    OK(rill_read(rill_astype(host, rill_to(host, t, cpu), RILL_COMPLEX128), elements, bytes));
    rill_scope_free(host);
    return elements;
}

static long double complex term_of(const double complex x[], int64_t step, enum way way, int64_t n,
                                   int64_t k)
{
    long double turn = (way == INVERSE || way == TO_REALS ? 2 : -2) * M_PIl / (long double)n;
    long double complex sum = 0;
    for (int64_t j = 0; j < n; j++) {
        double complex z = way == TO_REALS && 2 * j > n ? conj(x[(n - j) * step]) : x[j * step];
        sum += z * cexpl(I * turn * (long double)(j * k % n));
    }
    return (way == TO_REALS ? creall(sum) : sum) / sqrtl((long double)n);
}

/* At both ends of the result, and at some places between. */
static void expect_transform(enum way way, rill_dtype real, int64_t outer, int64_t n, int64_t inner)
{
    enum { SAMPLES = 8, EPSILONS = 16 };
    rill_tensor *x = operand_for(way, real, outer, n, inner), *y = along_the_middle(x, way, n);
    double complex *in = elements_of(x), *out = elements_of(y);
    int64_t given = rill_dim(x, 1), kept = rill_dim(y, 1), count = outer * kept * inner;
    uint64_t seed = (uint64_t)n;
    for (int i = 0; i < SAMPLES; i++) {
        int64_t at = i < 2 ? i * (count - 1) : (int64_t)random_below(&seed, (size_t)count);
        const double complex *sequence = in + at / inner / kept * given * inner + at % inner;
        long double error = cabsl(out[at] - term_of(sequence, inner, way, n, at / inner % kept));
        EXPECT_THAT(error < EPSILONS * (real == RILL_FLOAT32 ? 0x1p-23 : 0x1p-52),
                    "way %d, length %d: element %d is off by %Lg", way, (int)n, (int)at, error);
    }
    free(in);
    free(out);
    rill_scope_clear(s);
}

static void start_with(size_t local_memory, const rill_options *options)
{
    driver = load_shim("driver");
    driver->gpu = H100;
    driver->gpu.local_memory = local_memory;
    setenv("RILL_OPENCL_LAYOUT", "gpu", 1);
    start(options);
}

#define STRICTLY(...) RILL_OPTIONS(.device = test_device, .strict = 1, __VA_ARGS__)

/* The least tile holds 512 terms, so these take up to three passes, and twice that to convolve. */
TEST_EACH(every_way_through_the_passes_is_right, 2 * WAYS, NEEDS_OPENCL)
{
    static const int64_t lengths[] = {1,   2,   3,   16,  35,   105,  122,  143,  67,    134,
                                      512, 840, 257, 514, 1024, 2205, 3599, 7198, 20160, 8209};
    start_with(4 << 10, STRICTLY(.cache = NULL));
    bool is_across = variant >= WAYS;
    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        expect_transform(variant % WAYS, is_across ? RILL_FLOAT64 : RILL_FLOAT32,
                         lengths[i] < 100 ? 37 : 2, lengths[i], is_across ? 3 : 1);
}

/* The operand's positions are far apart, but take no memory. */
TEST_IF(a_transform_may_have_wide_indices, NEEDS_OPENCL)
{
    const int64_t step = INT64_C(1) << 24, n = 8192;
    start(STRICTLY(.cache = NULL));
    rill_tensor *ramp =
        F(slice, F(arange_int64, RILL_INT64, 0, n * step, 1), 0, 0, RILL_OPEN, step);
    rill_tensor *x = F(reshape, F(astype, ramp, RILL_FLOAT32), RILL_SHAPE(1, n));
    double complex *y = elements_of(along_the_middle(x, FROM_REALS, n));
    for (int64_t k = 1; k <= n / 2; k++) {
        double complex expected =
            (double)step * sqrt((double)n) / (cexp(-2 * M_PI * I * (double)k / (double)n) - 1);
        EXPECT(cabs(y[k] - expected) < 1e-6 * cabs(y[0]));
    }
    free(y);
}

/* One slow core would take seconds over this, which a watchdog may not allow. */
TEST_IF(a_long_pass_is_launched_in_parts, NEEDS_OPENCL)
{
    driver = load_shim("driver");
    driver->gpu = (struct played_gpu){0x1002, 1, 500, 64 << 10};
    start(STRICTLY(.cache = NULL));
    expect_transform(FORWARD, RILL_FLOAT64, 200, 1024, 1);
    EXPECT(driver->launches > 1);
}

/* A sixteenth of the budget is too little for these tables, or for all the rows' scratch space. */
TEST_IF(a_small_budget_takes_a_few_rows_at_a_time, NEEDS_OPENCL)
{
    start_with(4 << 10, STRICTLY(.device_memory = 1 << 20));
    for (int round = 0; round < 2; round++) {
        expect_transform(FORWARD, RILL_FLOAT32, 7, 4099, 1);
        expect_transform(FORWARD, RILL_FLOAT32, 19, 1024, 1);
    }
}

TEST_IF(more_lengths_than_are_kept_stay_right, NEEDS_OPENCL)
{
    start_with(4 << 10, STRICTLY(.cache = NULL));
    for (int64_t i = 0; i < 200; i++)
        expect_transform(FORWARD, RILL_FLOAT32, 1, 1 + i % 100, 1);
}

/* ---- What is asked of the driver ---- */

static void start_dry(struct played_gpu gpu)
{
    driver = load_shim("driver");
    driver->gpu = gpu;
    driver->is_dry = true;
    setenv("RILL_OPENCL_LAYOUT", "gpu", 1);
    start(STRICTLY(.cache = "off"));
}

static size_t launches_for(enum way way, int64_t n)
{
    rill_dtype dtype = way == FROM_REALS ? RILL_FLOAT32 : RILL_COMPLEX64;
    rill_tensor *x = F(exp, F(ones, dtype, RILL_SHAPE(1, n)));
    driver->launches = 0;
    OK(rill_eval(along_the_middle(x, way, n)));
    rill_scope_clear(s);
    return driver->launches;
}

/* The map before each is part of its first launch. */
TEST_EACH(one_program_takes_any_length_in_a_few_launches, 2, NEEDS_OPENCL)
{
    static const struct {
        int64_t n;
        size_t of_complex, of_reals;
    } cases[] = {{400, 1, 1},  {2039, 1, 1},    {4096, 1, 1},    {4410, 2, 1},
                 {8192, 2, 1}, {1 << 20, 2, 3}, {1 << 22, 3, 4}, {100003, 4, 4}};
    start_dry(variant ? H100 : MI210);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        EXPECT_EQ(launches_for(FORWARD, cases[i].n), cases[i].of_complex);
        EXPECT_EQ(launches_for(INVERSE, cases[i].n), cases[i].of_complex);
        EXPECT_EQ(launches_for(FROM_REALS, cases[i].n), cases[i].of_reals);
    }
    EXPECT_EQ(driver->programs, 2);
}

TEST_IF(a_second_transform_finds_its_tables, NEEDS_OPENCL)
{
    start_dry(H100);
    for (int round = 0; round < 2; round++) {
        driver->buffers = 0;
        launches_for(FORWARD, 100003);
        launches_for(FROM_REALS, 4410);
        EXPECT_EQ(driver->buffers > 0, round == 0);
    }
}

/* ---- What is left to the CPU ---- */

static rill_tensor *declined(int variant)
{
    rill_tensor *x = F(ones, variant == 0 ? RILL_FLOAT64 : RILL_FLOAT32, RILL_SHAPE(1, 4));
    return variant < 2 ? F(irfft, F(rfft, x, 0, 1, RILL_FFT_FORWARD), 0, 1, RILL_FFT_FORWARD)
                       : F(solve, F(ones, RILL_FLOAT32, RILL_SHAPE(1, 1)), x);
}

TEST_EACH(float64_a_tiny_local_memory_and_factorisations_fall_back, 3, NEEDS_OPENCL)
{
    driver = load_shim("driver");
    driver->gpu = H100;
    driver->lacks_float64 = variant == 0;
    driver->gpu.local_memory = variant == 1 ? 2 << 10 : 48 << 10;
    start(RILL_OPTIONS(.device = test_device));
    EXPECT_VALUES(declined(variant), 1, 1, 1, 1);
    stop();
    start(STRICTLY(.cache = NULL));
    FAILS(rill_eval(declined(variant)), RILL_ERR_UNSUPPORTED, "RILL_STRICT");
}
