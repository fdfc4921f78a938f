/* The loops of the maths functions, on each instruction set, against long double. */
#include "kernels/cpu/simd.h"
#include "tests/test.h"

#include <float.h>
#include <math.h>

enum { BLOCK = 512 };

static long double gelul(long double x)
{
    if (isinf(x))
        return x > 0 ? x : -0.0L;
    /* The tail magnifies the rounding of erfc's argument, so the slope corrects for it. */
    long double z = -x * sqrtl(0.5L), tail = erfcl(z);
    if (z > 1 && tail > 0) {
        long double square = x * x;
        long double excess = 2 * z * z - square + 2 * fmal(z, z, -(z * z)) - fmal(x, x, -square);
        tail *= 1 + excess / 2;
    }
    return x * tail / 2;
}

static const struct function {
    const char *name;
    rill_opcode opcode;
    double bound;   /* in ulp */
    double span[2]; /* for float32 and float64: the function is interesting up to here */
    long double (*unary)(long double), (*binary)(long double, long double);
} functions[] = {
    {"exp", RILL_OP_EXP, 1.1, {105, 750}, expl},
    {"expm1", RILL_OP_EXPM1, 2, {90, 711}, expm1l},
    {"log", RILL_OP_LOG, 1, {4, 4}, logl},
    {"log1p", RILL_OP_LOG1P, 2, {4, 4}, log1pl},
    {"log2", RILL_OP_LOG2, 2, {4, 4}, log2l},
    {"log10", RILL_OP_LOG10, 2, {4, 4}, log10l},
    {"sin", RILL_OP_SIN, 2, {0x1p18, 0x1p41}, sinl},
    {"cos", RILL_OP_COS, 2, {0x1p18, 0x1p41}, cosl},
    {"tan", RILL_OP_TAN, 2.5, {0x1p18, 0x1p41}, tanl},
    {"asin", RILL_OP_ASIN, 2, {1, 1}, asinl},
    {"acos", RILL_OP_ACOS, 2, {1, 1}, acosl},
    {"atan", RILL_OP_ATAN, 2, {8, 8}, atanl},
    {"sinh", RILL_OP_SINH, 2, {90, 711}, sinhl},
    {"cosh", RILL_OP_COSH, 2, {90, 711}, coshl},
    {"tanh", RILL_OP_TANH, 2.5, {10, 20}, tanhl},
    {"asinh", RILL_OP_ASINH, 2, {8, 8}, asinhl},
    {"acosh", RILL_OP_ACOSH, 2.5, {8, 8}, acoshl},
    {"atanh", RILL_OP_ATANH, 2, {1, 1}, atanhl},
    {"erf", RILL_OP_ERF, 2, {5, 7}, erfl},
    {"gelu", RILL_OP_GELU, 4, {16, 40}, gelul},
    {"pow", RILL_OP_POW, 1, {16, 16}, NULL, powl},
    {"hypot", RILL_OP_HYPOT, 2, {8, 8}, NULL, hypotl},
    {"atan2", RILL_OP_ATAN2, 2, {8, 8}, NULL, atan2l},
};

static const struct format {
    const char *name;
    rill_dtype dtype;
    size_t size;
    int digits, least, most; /* 2^least is the smallest denormal, and 2^most overflows */
} formats[] = {
    {"float32", RILL_FLOAT32, sizeof(float), FLT_MANT_DIG, -149, FLT_MAX_EXP},
    {"float64", RILL_FLOAT64, sizeof(double), DBL_MANT_DIG, -1074, DBL_MAX_EXP},
};

static const struct isa {
    const char *name;
    const struct function_loops *loops;
} isas[] = {
    {"baseline", &functions_baseline},
#ifdef __x86_64__
    {"avx2", &functions_avx2},
    {"avx512", &functions_avx512},
#endif
};

/* How many of `isas` this CPU has. */
static size_t usable_isas(void)
{
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return 1;
    if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512bw") ||
        !__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512vl"))
        return 2;
#endif
    return COUNT_OF(isas);
}

/* What is being tested. */
static const struct function *function;
static const struct format *format;
static uint64_t seed = 1;

union block {
    float singles[BLOCK];
    double doubles[BLOCK];
    unsigned char bytes[BLOCK * sizeof(double)];
};

static double rounded(long double x)
{
    return format->dtype == RILL_FLOAT32 ? (float)x : (double)x;
}

static double get(const union block *block, size_t i)
{
    return format->dtype == RILL_FLOAT32 ? block->singles[i] : block->doubles[i];
}

static void put(union block *block, size_t i, double x)
{
    if (format->dtype == RILL_FLOAT32)
        block->singles[i] = (float)x;
    else
        block->doubles[i] = x;
}

static void run(size_t isa, void *out, const void *a, const void *b, size_t n)
{
    isas[isa].loops->ops[function->opcode][format->dtype](out, a, function->binary ? b : NULL, NULL,
                                                          n);
}

static long double reference(double a, double b)
{
    return function->binary ? function->binary(a, b) : function->unary(a);
}

static bool same(double a, double b)
{
    return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

/* A wrong sign, a wrong NaN, and anything but a true zero or overflow, are infinitely wrong. */
static double ulps(double got, long double exact)
{
    if (exact == 0 || !isfinite(rounded(exact)) || !isfinite(got))
        return same(got, rounded(exact)) ? 0 : INFINITY;
    if (!signbit(got) != !signbit(exact))
        return INFINITY;
    int place = MAX(ilogbl(exact) + 1 - format->digits, format->least);
    return (double)(fabsl(got - exact) / ldexp(1, place));
}

/* Check a block on each instruction set, and keep the worst errors. */
static void check(const union block *a, const union block *b, size_t n, double worst[])
{
    union block out[COUNT_OF(isas)];
    const size_t usable = usable_isas();
    for (size_t isa = 0; isa < usable; isa++)
        run(isa, &out[isa], a, b, n);
    for (size_t i = 0; i < n; i++) {
        long double exact = reference(get(a, i), get(b, i));
        for (size_t isa = 0; isa < usable; isa++) {
            double error = ulps(get(&out[isa], i), exact);
            EXPECT_THAT(error <= function->bound, "%s %s on %s of %a (%a) is %a, not %La: %.2f ulp",
                        format->name, function->name, isas[isa].name, get(a, i), get(b, i),
                        get(&out[isa], i), exact, error);
            worst[isa] = MAX(worst[isa], error);
        }
    }
}

static void expect_exactly(double x, double y, double expected)
{
    union block a, b, out;
    put(&a, 0, x);
    put(&b, 0, y);
    for (size_t isa = 0; isa < usable_isas(); isa++) {
        run(isa, &out, &a, &b, 1);
        EXPECT_THAT(same(get(&out, 0), expected), "%s %s on %s of %a (%a) is %a, not %a",
                    format->name, function->name, isas[isa].name, x, y, get(&out, 0), expected);
    }
}

static double uniform(double low, double high)
{
    return low + (high - low) * ((double)(random_next(&seed) >> 11) * 0x1p-53);
}

static double either_sign(double x)
{
    return random_below(&seed, 2) ? x : -x;
}

/* Of either sign, with an exponent from `low` up to but not including `high`. */
static double of_size(int low, int high)
{
    return either_sign(ldexp(uniform(1, 2), low + (int)random_below(&seed, (size_t)(high - low))));
}

static double any_argument(void)
{
    const double span = function->span[format - formats];
    switch (random_below(&seed, 8)) {
    case 0: return of_size(format->least, format->most);
    case 1: return of_size(-format->digits - 4, format->digits + 4);
    case 2: return either_sign(uniform(0, span));
    case 3: return either_sign(1 + of_size(-format->digits, 0));
    case 4: /* where reducing an angle cancels most */
        return (double)(rintl(of_size(0, ilogb(span) + 1)) * acosl(0));
    case 5: return of_size(-8, 0);
    default: return of_size(-2, 2);
    }
}

static double partner_of(double x)
{
    size_t kind = random_below(&seed, 4);
    if (kind == 0)
        return any_argument();
    if (function->opcode != RILL_OP_POW)
        return x * (kind == 1 ? of_size(-30, 30) : of_size(-2, 2));
    double y = uniform(format->least - 2, format->most + 2) / log2(fabs(x)); /* any result */
    return kind == 1 || x < 0 ? rint(y) : y;
}

static void fill(union block *a, union block *b)
{
    for (size_t i = 0; i < BLOCK; i++) {
        put(a, i, any_argument());
        put(b, i, function->binary ? partner_of(get(a, i)) : 0);
    }
}

enum { N_EDGES = 64 };

/* Special values, and the neighbours of places where a result overflows or a method changes. */
static double edge(size_t i)
{
    const double top = format->most * M_LN2, big = ldexp(1, format->digits);
    const double least = ldexp(1, format->least), normal = least * big / 2;
    const double most = ldexp(1 - 1 / big, format->most);
    /* clang-format off */
    const double edges[N_EDGES / 2] = {
        0, INFINITY, NAN, 1, least, 3 * least, normal - least, normal, most, most / 2, sqrt(most),
        1 - 1 / big, 1 + 2 / big, 0.5, 0.5 - 0.5 / big, 1.5, 2, 3, big / 2 - 0.5, big / 2 + 1,
        big - 1, big, top, top * (1 - 2 / big), top * (1 + 2 / big), top + M_LN2,
        (top + M_LN2) * (1 - 2 / big), (top + M_LN2) * (1 + 2 / big), (1 - format->least) * M_LN2,
        M_PI_2, 0x1p17, 0x1p40};
    /* clang-format on */
    return rounded(i % 2 ? -edges[i / 2] : edges[i / 2]);
}

#define TEST_EACH_LOOP(name)                                                   \
    static void name##_body(void);                                             \
    TEST_EACH(name, COUNT_OF(functions), ANYWHERE)                             \
    {                                                                          \
        function = &functions[variant];                                        \
        for (format = formats; format < formats + COUNT_OF(formats); format++) \
            name##_body();                                                     \
    }                                                                          \
    static void name##_body(void)

TEST_EACH_LOOP(errors_are_within_bounds)
{
    double worst[COUNT_OF(isas)] = {0};
    union block a, b;
    for (int round = 0; round < (test_full ? 8192 : 64); round++) {
        fill(&a, &b);
        check(&a, &b, BLOCK, worst);
    }
    if (!test_full)
        return;
    printf("%-5s %s, worst ulp:", function->name, format->name);
    for (size_t isa = 0; isa < usable_isas(); isa++)
        printf(" %s %.2f", isas[isa].name, worst[isa]);
    printf("\n");
    fflush(stdout);
}

static bool is_special(double x)
{
    return x == 0 || !isfinite(x);
}

TEST_EACH_LOOP(special_values_follow_annex_f)
{
    double worst[COUNT_OF(isas)] = {0};
    union block a, b;
    for (size_t j = 0; j < (function->binary ? N_EDGES : 1); j++) {
        for (size_t i = 0; i < N_EDGES; i++) {
            double x = edge(i), y = function->binary ? edge(j) : 1;
            put(&a, i, x);
            put(&b, i, y);
            if (is_special(x) || is_special(y) || (fabs(x) == 1 && fabsl(reference(x, y)) == 1))
                expect_exactly(x, y, rounded(reference(x, y)));
        }
        check(&a, &b, N_EDGES, worst);
    }
}

TEST_EACH_LOOP(results_depend_only_on_their_own_operands)
{
    union block a, b, whole, part;
    for (size_t isa = 0; isa < usable_isas(); isa++) {
        fill(&a, &b);
        for (size_t i = 0; i < N_EDGES; i++)
            put(&a, random_below(&seed, BLOCK), edge(i));
        run(isa, &whole, &a, &b, BLOCK);
        for (size_t n = 0; n < BLOCK; n += n < 70 ? 1 : 37) {
            size_t at = random_below(&seed, BLOCK - n) * format->size, bytes = n * format->size;
            for (int shared = 0; shared < (function->binary ? 3 : 2); shared++) {
                part = shared == 2 ? b : a;
                union block expected = part;
                memcpy(expected.bytes + at, whole.bytes + at, bytes);
                run(isa, part.bytes + at, (shared == 1 ? &part : &a)->bytes + at,
                    (shared == 2 ? &part : &b)->bytes + at, n);
                EXPECT_THAT(!memcmp(part.bytes, expected.bytes, BLOCK * format->size),
                            "%s %s on %s differs for %zu elements from byte %zu", format->name,
                            function->name, isas[isa].name, n, at);
            }
        }
    }
}

static void choose(rill_opcode opcode, int variant)
{
    format = &formats[variant];
    for (function = functions; function->opcode != opcode;)
        function++;
}

TEST_EACH(logarithms_of_powers_are_exact, COUNT_OF(formats), ANYWHERE)
{
    choose(RILL_OP_LOG2, variant);
    for (int n = format->least; n < format->most; n++)
        expect_exactly(ldexp(1, n), 0, n);
    choose(RILL_OP_LOG10, variant);
    for (int n = 0; isfinite(rounded(powl(10, n))); n++)
        expect_exactly(rounded(powl(10, n)), 0, n);
}

TEST_EACH(representable_powers_are_exact, COUNT_OF(formats), ANYWHERE)
{
    choose(RILL_OP_POW, variant);
    for (int n = format->least; n < format->most; n++)
        expect_exactly(2, n, ldexp(1, n));
    for (int base = -300; base <= 300; base++) {
        long double power = 1;
        for (int n = 0; n < 64 && fabsl(power) <= ldexp(1, format->digits); n++) {
            expect_exactly(base, n, (double)power);
            power *= base;
        }
    }
    for (int round = 0; round < (test_full ? 1000000 : 10000); round++) {
        double x = rounded(any_argument());
        expect_exactly(x, 0, 1);
        expect_exactly(x, 1, x);
        double half = (double)random_below(&seed, (size_t)1 << format->digits / 2);
        x = ldexp(half, (int)random_below(&seed, (size_t)format->most / 2) - format->most / 4);
        expect_exactly(-x, 2, x * x);
        expect_exactly(x * x, 0.5, x);
    }
}
