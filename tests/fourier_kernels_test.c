/* Each way in which the CPU computes a Fourier transform, and its cache of plans. */
#include "kernels/cpu/fourier/cache.h"
#include "kernels/cpu/fourier/roots.h"
#include "tests/array.h"

#include <fenv.h>
#include <float.h>
#include <pthread.h>

typedef rill_tensor *transform_fn(rill_scope *s, rill_tensor *x, int64_t n, int64_t axis,
                                  rill_fft_norm norm);

/* clang-format off */
#define KERNEL_TEST(name) TEST_ON_EACH_ISA(name) static void name##_body(void)
/* clang-format on */

struct form {
    transform_fn *run, *undo;
    bool is_real, is_inverse, is_double;
};

static const struct form forms[] = {
    {rill_fft, rill_ifft},
    {rill_ifft, rill_fft, .is_inverse = true},
    {rill_rfft, rill_irfft, true},
    {rill_irfft, rill_rfft, true, true},
    {rill_fft, rill_ifft, .is_double = true},
    {rill_ifft, rill_fft, .is_inverse = true, .is_double = true},
    {rill_rfft, rill_irfft, true, .is_double = true},
    {rill_irfft, rill_rfft, true, true, true},
};

static rill_dtype real_dtype(const struct form *f)
{
    return f->is_double ? RILL_FLOAT64 : RILL_FLOAT32;
}

/* [outer, length, inner]. Its values are the same in both precisions. */
static rill_tensor *operand(const struct form *f, int64_t outer, int64_t n, int64_t inner)
{
    rill_random random = {(uint64_t)n};
    rill_shape shape = RILL_SHAPE(outer, f->is_real && f->is_inverse ? n / 2 + 1 : n, inner);
    rill_tensor *parts[2];
    for (int i = 0; i < 2; i++)
        parts[i] =
            rill_astype(s, rill_random_normal(s, &random, RILL_FLOAT32, shape), real_dtype(f));
    rill_tensor *x = f->is_real && !f->is_inverse ? parts[0] : rill_complex(s, parts[0], parts[1]);
    OK(rill_eval(x));
    return x;
}

static rill_tensor *transformed(const struct form *f, rill_tensor *x, int64_t n)
{
    return f->run(s, x, n, 1, RILL_FFT_ORTHO);
}

struct values {
    size_t count;
    double (*at)[2];
};

static struct values values_of(rill_tensor *t)
{
    OK(rill_eval(t));
    struct values v = {(size_t)(rill_dim(t, 0) * rill_dim(t, 1) * rill_dim(t, 2))};
    EXPECT(v.at = malloc(v.count * sizeof *v.at));
    OK(rill_read(rill_astype(s, t, RILL_COMPLEX128), v.at, v.count * sizeof *v.at));
    return v;
}

static void expect_same_bits(struct values a, struct values b, int64_t n, const struct form *f)
{
    EXPECT_EQ(a.count, b.count);
    EXPECT_THAT(!memcmp(a.at, b.at, a.count * sizeof *a.at), "form %td of %d differs", f - forms,
                (int)n);
    free(a.at);
    free(b.at);
}

/* ---- Values ---- */

/* A last place is at most half an epsilon, so rounding alone loses up to a quarter. */
TEST(roots_of_unity_are_rounded_once)
{
    for (int64_t n = 1; n < INT64_C(1) << 40; n += n < 100 ? 1 : n / 3) {
        for (int64_t k = -n; k <= n; k += n / 100 + 1) {
            struct root root = fft_root(k, n);
            EXPECT(fabsl(root.re - cosl(2 * M_PIl * k / n)) < 0.4 * DBL_EPSILON);
            EXPECT(fabsl(root.im + sinl(2 * M_PIl * k / n)) < 0.4 * DBL_EPSILON);
        }
    }
    EXPECT(fft_root(1, 3).re == -0.5 && fft_root(1, 4).re == 0 && fft_root(1, 4).im == -1);
}

TEST(opposite_roots_are_conjugates)
{
    for (int64_t n = 1; n < 1000; n++) {
        for (int64_t k = 0; k <= n / 2; k++) {
            struct root root = fft_root(k + 3 * n, n), opposite = fft_root(-k, n);
            EXPECT(root.re == opposite.re && root.im == -opposite.im);
        }
    }
}

/* Term k by the definition. Half a spectrum is completed with its conjugates. */
static void add_terms(number sum[2], const struct form *f, struct values x, int64_t n, int64_t k,
                      number (*roots)[2])
{
    for (int64_t j = 0, power = 0; j < n; j++, power = (power + k) % n) {
        bool is_mirrored = (size_t)j >= x.count;
        const double *value = x.at[is_mirrored ? n - j : j];
        number re = value[0], im = is_mirrored ? -value[1] : value[1];
        number cosine = roots[power][0], sine = f->is_inverse ? roots[power][1] : -roots[power][1];
        sum[0] += re * cosine - im * sine;
        sum[1] += f->is_real && f->is_inverse ? 0 : re * sine + im * cosine;
    }
}

/* A bound on the root mean square of the errors, which grows with the root of the passes. */
static number usual_error(const struct form *f, int64_t n)
{
    return (f->is_double ? DBL_EPSILON : FLT_EPSILON) * sqrt(log2((double)n) + 2);
}

/* A long transform has its ends and a sample checked. */
static void expect_definition(const struct form *f, rill_tensor *signal, int64_t n,
                              number (*roots)[2])
{
    struct values x = values_of(signal), y = values_of(transformed(f, signal, n));
    uint64_t seed = 1;
    size_t checked = MIN(y.count, MAX(100000 / (size_t)n, 4));
    for (size_t i = 0; i < checked; i++) {
        size_t k = checked == y.count || !i ? i
                   : i == 1                 ? y.count - 1
                                            : random_below(&seed, y.count);
        number sum[2] = {0}, scale = 1 / sqrtl(n);
        add_terms(sum, f, x, n, (int64_t)k, roots);
        number error = hypotl(y.at[k][0] - sum[0] * scale, y.at[k][1] - sum[1] * scale);
        EXPECT_THAT(error <= 4 * usual_error(f, n), "form %td of %d: term %zu is off by %Lg",
                    f - forms, (int)n, k, error);
    }
    if (f->is_real && !f->is_inverse)
        EXPECT(y.at[0][1] == 0 && (n % 2 || y.at[n / 2][1] == 0));
    free(x.at);
    free(y.at);
}

/* This sees every term. */
static void expect_round_trip(const struct form *f, rill_tensor *signal, int64_t n)
{
    struct values x = values_of(signal);
    struct values y = values_of(f->undo(s, transformed(f, signal, n), n, 1, RILL_FFT_ORTHO));
    double squares = 0;
    for (size_t i = 0; i < x.count; i++) {
        bool is_ignored = f->is_real && f->is_inverse && 2 * (int64_t)i % n == 0;
        double error = hypot(y.at[i][0] - x.at[i][0], y.at[i][1] - (is_ignored ? 0 : x.at[i][1]));
        squares += error * error;
    }
    double error = sqrt(squares / (double)x.count);
    EXPECT_THAT(error <= 2 * usual_error(f, n), "form %td of %d returns %g off", f - forms, (int)n,
                error);
    free(x.at);
    free(y.at);
}

static void check_length(int64_t n)
{
    number(*roots)[2] = malloc((size_t)n * sizeof *roots);
    EXPECT(roots);
    for (int64_t k = 0; k < n; k++)
        sincosl(2 * M_PIl * k / n, &roots[k][1], &roots[k][0]);
    for (const struct form *f = forms; f < forms + COUNT_OF(forms); f++) {
        rill_tensor *x = operand(f, 1, n, 1);
        expect_definition(f, x, n, roots);
        expect_round_trip(f, x, n);
        rill_scope_clear(s);
    }
    free(roots);
}

KERNEL_TEST(short_transforms_match_the_definition)
{
    for (int64_t n = 1; n <= 140; n += n < 66 ? 1 : 3)
        check_length(n);
}

/* On both sides of each limit in kernels/cpu/fourier/, with and without large primes. */
static const int64_t long_lengths[] = {
    127,  251,  254,  256,  257,  502,  264,  381,  400,   512,   514,   520,   1009,   1024,
    2018, 2187, 2205, 4096, 4410, 5005, 8191, 9409, 16384, 32771, 65536, 66150, 132300, 262144};

KERNEL_TEST(long_transforms_match_the_definition)
{
    for (size_t i = 0; i < COUNT_OF(long_lengths); i++)
        check_length(long_lengths[i]);
}

TEST_IF(huge_transforms_match_the_definition, FULL_ONLY)
{
    start(NULL);
    check_length(1000003);
    check_length(1 << 22);
    check_length(3 * 5 * 7 * 11 * 13 * 127);
}

/* ---- The same bits ---- */

static rill_tensor *stored(rill_tensor *t)
{
    size_t bytes = (size_t)(rill_dim(t, 0) * rill_dim(t, 1) * rill_dim(t, 2)) *
                   rill_dtype_size(rill_dtype_of(t));
    void *copy = malloc(bytes);
    OK(rill_read(t, copy, bytes));
    t = rill_from(s, rill_dtype_of(t), rill_shape_of(t), copy, bytes);
    free(copy);
    return t;
}

/* [outer, length, inner] as [outer * inner, length, 1]. */
static rill_tensor *in_rows(rill_tensor *t)
{
    rill_tensor *turned = rill_matrix_transpose(s, t);
    return stored(rill_reshape(s, turned, RILL_SHAPE(-1, rill_dim(t, 1), 1)));
}

KERNEL_TEST(a_signal_has_the_same_bits_in_any_layout)
{
    static const int64_t lengths[] = {1, 2, 7, 12, 33, 263, 400, 441, 1024, 1030, 4410};
    static const int64_t around[][2] = {{1, 2}, {18, 1}, {19, 3}, {2, 9}, {3, 16}, {1, 37}};
    for (size_t i = 0; i < COUNT_OF(lengths) * COUNT_OF(around); i++) {
        int64_t n = lengths[i / COUNT_OF(around)];
        const int64_t *sides = around[i % COUNT_OF(around)];
        for (const struct form *f = forms; f < forms + COUNT_OF(forms); f++) {
            rill_tensor *x = operand(f, sides[0], n, sides[1]), *rows = in_rows(x);
            rill_tensor *y = transformed(f, rows, n);
            expect_same_bits(values_of(in_rows(transformed(f, x, n))), values_of(y), n, f);
            rill_tensor *last = rill_slice(s, rows, 0, -1, RILL_OPEN, 1);
            expect_same_bits(values_of(transformed(f, last, n)),
                             values_of(rill_slice(s, y, 0, -1, RILL_OPEN, 1)), n, f);
            rill_scope_clear(s);
        }
    }
}

/* Enough columns are streamed. */
KERNEL_TEST(many_columns_have_the_bits_of_rows)
{
    for (const struct form *f = forms; f < forms + COUNT_OF(forms); f++) {
        rill_tensor *x = operand(f, 2, 512, 256);
        expect_same_bits(values_of(in_rows(transformed(f, x, 512))),
                         values_of(transformed(f, in_rows(x), 512)), 512, f);
        rill_scope_clear(s);
    }
}

/* [outer, length, inner], for each way of sharing the work. */
static const int64_t batches[][3] = {{700, 100, 1}, {300, 60, 3},  {2, 600, 70}, {50, 2048, 1},
                                     {3, 40000, 1}, {2, 1009, 20}, {1, 70001, 2}};

KERNEL_TEST(a_fused_or_strided_operand_changes_no_bits)
{
    for (size_t i = 0; i < COUNT_OF(batches); i++) {
        int64_t n = batches[i][1];
        for (const struct form *f = forms; f < forms + COUNT_OF(forms); f++) {
            rill_tensor *x = operand(f, batches[i][0], n, batches[i][2]);
            rill_tensor *flipped = rill_slice(s, x, 1, RILL_OPEN, RILL_OPEN, -1);
            struct values fused = values_of(transformed(f, rill_add(s, flipped, x), n));
            expect_same_bits(fused, values_of(transformed(f, stored(rill_add(s, flipped, x)), n)),
                             n, f);
            expect_same_bits(values_of(transformed(f, flipped, n)),
                             values_of(transformed(f, stored(flipped), n)), n, f);
            rill_scope_clear(s);
        }
    }
}

TEST_EACH(the_number_of_workers_changes_no_bits, COUNT_OF(batches), ANYWHERE)
{
    const int64_t *dims = batches[variant];
    struct values results[COUNT_OF(worker_counts)][COUNT_OF(forms)];
    for (size_t i = 0; i < COUNT_OF(worker_counts); i++) {
        start(RILL_OPTIONS(.workers = worker_counts[i]));
        for (const struct form *f = forms; f < forms + COUNT_OF(forms); f++)
            results[i][f - forms] =
                values_of(transformed(f, operand(f, dims[0], dims[1], dims[2]), dims[1]));
        stop();
    }
    for (const struct form *f = forms; f < forms + COUNT_OF(forms); f++) {
        struct values first = results[0][f - forms];
        for (size_t i = 1; i < COUNT_OF(worker_counts); i++) {
            EXPECT(!memcmp(first.at, results[i][f - forms].at, first.count * sizeof *first.at));
            free(results[i][f - forms].at);
        }
        free(first.at);
    }
}

TEST(the_callers_rounding_mode_changes_no_bits)
{
    static const int64_t lengths[] = {30, 514, 100000};
    for (const int64_t *n = lengths; n < lengths + COUNT_OF(lengths); n++) {
        struct values results[2];
        for (int i = 0; i < 2; i++) {
            start(RILL_OPTIONS(.workers = 1));
            rill_tensor *x = operand(&forms[6], 1, *n, 1);
            fesetround(i ? FE_UPWARD : FE_TONEAREST);
            results[i] = values_of(transformed(&forms[6], x, *n));
            fesetround(FE_TONEAREST);
            stop();
        }
        expect_same_bits(results[0], results[1], *n, &forms[6]);
    }
}

KERNEL_TEST(a_signal_that_is_not_finite_spoils_no_other)
{
    static const int64_t shapes[][3] = {
        {18, 15, 1}, {18, 16, 3}, {2, 30, 18}, {3, 1024, 1}, {3, 263, 2}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        int64_t outer = shapes[i][0], n = shapes[i][1], inner = shapes[i][2];
        for (const struct form *f = forms; f < forms + COUNT_OF(forms); f++) {
            rill_tensor *x = operand(f, outer, n, inner);
            rill_tensor *index =
                rill_reshape(s, rill_arange(s, real_dtype(f), 0, (double)(outer * inner), 1),
                             RILL_SHAPE(outer, 1, inner));
            rill_tensor *is_odd =
                rill_equal(s, rill_remainder(s, index, rill_scalar(s, 2)), rill_scalar(s, 1));
            rill_tensor *spoiled = rill_where(s, is_odd, rill_scalar(s, i % 2 ? NAN : INFINITY), x);
            rill_tensor *results[] = {in_rows(transformed(f, x, n)),
                                      in_rows(transformed(f, spoiled, n))};
            expect_same_bits(values_of(rill_slice(s, results[0], 0, 0, RILL_OPEN, 2)),
                             values_of(rill_slice(s, results[1], 0, 0, RILL_OPEN, 2)), n, f);
            struct values second = values_of(rill_slice(s, results[1], 0, 1, 2, 1));
            EXPECT(!isfinite(second.at[0][0]));
            free(second.at);
        }
    }
}

/* ---- The cache ---- */

static const struct fft_plan *plan_of(const struct cpu *cpu, int64_t length, bool is_inverse)
{
    const struct fft_plan *plan = fft_plan_acquire(
        cpu, &(struct fft_problem){&fourier64_baseline, RILL_FLOAT64, true, is_inverse, length});
    EXPECT(plan && plan->problem.length == length && plan->problem.is_inverse == is_inverse);
    return plan;
}

/* `plan` is in use, so a new one would have another address. */
static bool is_kept(const struct cpu *cpu, const struct fft_plan *plan)
{
    const struct fft_plan *again = plan_of(cpu, plan->problem.length, plan->problem.is_inverse);
    bool is_same = again == plan;
    fft_plan_release(cpu, again);
    return is_same;
}

TEST(the_cache_keeps_the_most_recent_plans)
{
    const struct cpu cpu = {.fft_plans = fft_cache_new()};
    const struct fft_plan *plans[MOST_FFT_PLANS + 1];
    for (int i = 0; i <= MOST_FFT_PLANS; i++) {
        plans[i] = plan_of(&cpu, 10 * (i + 1), false);
        EXPECT(is_kept(&cpu, plans[0]));
    }
    EXPECT(is_kept(&cpu, plans[2]) && !is_kept(&cpu, plans[1]));
    for (int i = 0; i <= MOST_FFT_PLANS; i++)
        fft_plan_release(&cpu, plans[i]);
    fft_cache_free(cpu.fft_plans);
}

TEST(the_cache_is_bounded_in_bytes)
{
    const struct cpu cpu = {.fft_plans = fft_cache_new()};
    const struct fft_plan *small = plan_of(&cpu, 1000, false),
                          *first = plan_of(&cpu, 1 << 24, false);
    const struct fft_plan *huge = plan_of(&cpu, 1 << 24, true);
    EXPECT(first->bytes + huge->bytes > MOST_FFT_PLAN_BYTES);
    EXPECT(is_kept(&cpu, small) && !is_kept(&cpu, first));
    fft_plan_release(&cpu, small);
    fft_plan_release(&cpu, first);
    fft_plan_release(&cpu, huge);
    fft_cache_free(cpu.fft_plans);
}

/* There are more lengths than the cache holds, so plans are evicted while others use them. */
static void *transform_impulses(void *seed)
{
    rill_scope *own = rill_scope_new(rt);
    for (int i = 0; i < 300; i++) {
        int64_t n = 100 + (int64_t)random_below(seed, 2 * MOST_FFT_PLANS);
        rill_tensor *terms =
            rill_fft(own, rill_eye(own, RILL_FLOAT64, 2, n, 0), 0, 1, RILL_FFT_BACKWARD);
        double values[2 * (100 + 2 * MOST_FFT_PLANS)][2];
        OK(rill_read(terms, values, 2 * (size_t)n * sizeof *values));
        for (int64_t k = 0; k < n; k++)
            EXPECT(fabs(values[n + k][1] + sin(2 * M_PI * (double)k / (double)n)) < 1e-14);
        rill_scope_clear(own);
    }
    rill_scope_free(own);
    return NULL;
}

TEST(threads_share_the_cache)
{
    start(RILL_OPTIONS(.workers = 4));
    pthread_t threads[4];
    uint64_t seeds[COUNT_OF(threads)] = {1, 1, 2, 3};
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        EXPECT(!pthread_create(&threads[i], NULL, transform_impulses, &seeds[i]));
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        EXPECT(!pthread_join(threads[i], NULL));
}
