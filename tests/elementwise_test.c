/* Every element-wise op and cast against the reference, driven by the op table. */
#include "ops/table.h"
#include "tests/array.h"

static number left_over(number a, number b)
{
    number rest = fmodl(a, b);
    return rest == 0 ? copysignl(0, b) : (rest < 0) == (b < 0) ? rest : rest + b;
}

static number floored(number a, number b)
{
    number rest = fmodl(a, b),
           quotient = rintl((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0));
    return isnan(rest) || isinf(b) ? a / b : copysignl(quotient, a / b);
}

static uint64_t power(uint64_t base, uint64_t exponent)
{
    return exponent ? power(base * base, exponent / 2) * (exponent % 2 ? base : 1) : 1;
}

/* glibc's powl() is wrong for 0 or infinity to the power of -2^63. */
static number real_power(number a, number b)
{
    return a == 0 || isinf(a) ? pow((double)a, (double)b) : powl(a, b);
}

/* The shortest step towards `b` that rounding does not undo. */
static number neighbour(const struct type *type, number a, number b)
{
    if (a == b || isnan(a) || isnan(b))
        return isnan(a) ? a : b;
    if (isinf(a))
        return copysignl(ldexpl(2 - ldexpl(2, -type->digits), type->exponents), a);
    number step = ldexpl(b > a ? 1 : -1, a == 0 ? 1 - type->exponents - type->digits
                                                : ilogbl(a) - type->digits - 1);
    while (round_to(type, a + step) == a)
        step *= 2;
    return copysignl(a + step, a == 0 ? step : a);
}

/* Exact results. An op in the table with no line here does not compile. Complex numbers are left to
 * the comparison with NumPy. */
/* clang-format off */
#define EXACTLY_positive            a
#define EXACTLY_negative            ARITHMETIC(-a, -x)
#define EXACTLY_abs                 ARITHMETIC(fabsl(a), a < 0 ? -x : x)
#define EXACTLY_sign                isnan(a) ? a : (a > 0) - (a < 0)
#define EXACTLY_square              ARITHMETIC(a * a, x * x)
#define EXACTLY_reciprocal          ARITHMETIC(1 / a, fabsl(a) == 1 ? x : 0)
#define EXACTLY_floor               floorl(a)
#define EXACTLY_ceil                ceill(a)
#define EXACTLY_trunc               truncl(a)
#define EXACTLY_round               rintl(a)
#define EXACTLY_add                 ARITHMETIC(a + b, x + y)
#define EXACTLY_subtract            ARITHMETIC(a - b, x - y)
#define EXACTLY_multiply            ARITHMETIC(a * b, x * y)
#define EXACTLY_divide              ARITHMETIC(a / b, 0)
#define EXACTLY_floor_divide        ARITHMETIC(floored(a, b), b == 0 ? 0 : low_bits(floored(a, b)))
#define EXACTLY_remainder           ARITHMETIC(left_over(a, b), b == 0 ? 0 : low_bits(left_over(a, b)))
#define EXACTLY_pow                 ARITHMETIC(real_power(a, b), power(x, y))
#define EXACTLY_maximum             isnan(a) || a >= b ? a : b
#define EXACTLY_minimum             isnan(a) || a <= b ? a : b
#define EXACTLY_copysign            copysignl(a, b)
#define EXACTLY_nextafter           neighbour(type, a, b)
#define EXACTLY_sqrt                type->digits == 53 ? sqrt((double)a) : sqrtl(a)
#define EXACTLY_exp                 expl(a)
#define EXACTLY_expm1               expm1l(a)
#define EXACTLY_log                 logl(a)
#define EXACTLY_log1p               log1pl(a)
#define EXACTLY_log2                log2l(a)
#define EXACTLY_log10               log10l(a)
#define EXACTLY_sin                 sinl(a)
#define EXACTLY_cos                 cosl(a)
#define EXACTLY_tan                 tanl(a)
#define EXACTLY_asin                asinl(a)
#define EXACTLY_acos                acosl(a)
#define EXACTLY_atan                atanl(a)
#define EXACTLY_sinh                sinhl(a)
#define EXACTLY_cosh                coshl(a)
#define EXACTLY_tanh                tanhl(a)
#define EXACTLY_asinh               asinhl(a)
#define EXACTLY_acosh               acoshl(a)
#define EXACTLY_atanh               atanhl(a)
#define EXACTLY_erf                 erfl(a)
#define EXACTLY_atan2               atan2l(a, b)
#define EXACTLY_hypot               hypotl(a, b)
#define EXACTLY_logaddexp           a == b ? a + logl(2) : fmaxl(a, b) + log1pl(expl(-fabsl(a - b)))
#define EXACTLY_sigmoid             1 / (1 + expl(-a))
#define EXACTLY_relu                a < 0 ? 0 : a
#define EXACTLY_gelu                a == -INFINITY ? -0.0L : a * erfcl(-a / sqrtl(2)) / 2
#define EXACTLY_silu                a == -INFINITY ? -0.0L : a * (1 / (1 + expl(-a)))
#define EXACTLY_real                a
#define EXACTLY_imag                0
#define EXACTLY_conj                a
#define EXACTLY_complex             0
#define EXACTLY_isnan               isnan(a) != 0
#define EXACTLY_isinf               isinf(a) != 0
#define EXACTLY_isfinite            isfinite(a) != 0
#define EXACTLY_signbit             signbit(a) != 0
#define EXACTLY_equal               a == b
#define EXACTLY_not_equal           a != b
#define EXACTLY_less                a < b
#define EXACTLY_less_equal          a <= b
#define EXACTLY_greater             a > b
#define EXACTLY_greater_equal       a >= b
#define EXACTLY_logical_not         !a
#define EXACTLY_logical_and         a && b
#define EXACTLY_logical_or          a || b
#define EXACTLY_logical_xor         !a != !b
#define EXACTLY_bitwise_invert      type->kind == 'b' ? !a : wrap_to(type, ~x)
#define EXACTLY_bitwise_and         wrap_to(type, x & y)
#define EXACTLY_bitwise_or          wrap_to(type, x | y)
#define EXACTLY_bitwise_xor         wrap_to(type, x ^ y)
#define EXACTLY_bitwise_left_shift  y < 64 ? wrap_to(type, x << y) : 0
#define EXACTLY_bitwise_right_shift floorl(ldexpl(a, -(int)MIN(y, 64)))
#define EXACTLY_where               a ? b : c

#define ARITHMETIC(real, whole) (type->kind == 'f' ? (real) : wrap_to(type, whole))
#define ARGUMENTS_1 t[0]
#define ARGUMENTS_2 t[0], t[1]
#define ARGUMENTS_3 t[0], t[1], t[2]
#define FUNCTIONS(name, operands, ...) \
    static number exact_##name(const struct type *type, number a, number b UNUSED, number c UNUSED) \
    { \
        uint64_t x UNUSED = type->kind == 'f' ? 0 : low_bits(a); \
        uint64_t y UNUSED = type->kind == 'f' ? 0 : low_bits(b); \
        return EXACTLY_##name; \
    } \
    static rill_tensor *call_##name(rill_tensor *const t[]) { return rill_##name(s, ARGUMENTS_##operands); }
#define ROW(name, operands, accepts, gives, ...) \
    {#name, operands, KIND_##accepts, GIVES_##gives, exact_##name, call_##name},
/* clang-format on */

ELEMENTWISE_OPS(FUNCTIONS)

static const struct row {
    const char *name;
    size_t n_operands;
    unsigned accepts;
    enum gives gives;
    number (*exact)(const struct type *, number, number, number);
    rill_tensor *(*call)(rill_tensor *const[]);
} rows[] = {ELEMENTWISE_OPS(ROW)};

/* The ops that are not exact: their limits in last places, on the CPU and in the OpenCL standard.
 */
static const struct limit {
    const char *names;
    double cpu, opencl;
} limits[] = {
    {" divide reciprocal sqrt ", 0, 3},
    {" exp log ", 1, 3},
    {" tanh ", 3, 5},
    {" expm1 log1p log2 log10 sin cos tan asin acos atan sinh cosh asinh acosh atanh hypot atan2 ",
     4, 6},
    {" erf pow ", 4, 16},
    {" sigmoid silu logaddexp gelu ", 5, 20},
    {" floor_divide ", 1, 1}, /* for quotients too large to have a fraction */
};

static bool is_among(const char *name, const char *names)
{
    char word[32];
    snprintf(word, sizeof word, " %s ", name);
    return strstr(names, word);
}

static double ulps_for(const struct row *row, const struct type *type)
{
    /* A long double rounds before float64 does, which can cost the reference a last place. */
    double ulps = type->digits == 53 &&
                  is_among(row->name, " square add subtract multiply divide reciprocal remainder ");
    for (const struct limit *limit = limits; limit < limits + COUNT_OF(limits); limit++)
        if (is_among(row->name, limit->names))
            ulps = MAX(ulps, on_cpu() ? limit->cpu : limit->opencl);
    return type->digits < 24 ? MIN(ulps, 1) : ulps;
}

/* These cancel, or underflow on the way, so their error near 0 is that of a larger number. */
static double slack_for(const struct row *row, const struct type *type)
{
    double eps = ldexp(1, -MAX(type->digits, 24));
    return is_among(row->name, " logaddexp ")   ? 2 * eps
           : is_among(row->name, " gelu silu ") ? eps / 16
                                                : 0;
}

static void check_op(const struct row *row, const struct type *type, rill_shape shape,
                     uint64_t *seed, bool varied)
{
    struct array operands[3], expected = array_new(row->gives == GIVES_BOOL ? types : type, shape);
    rill_tensor *tensors[3];
    size_t full = random_below(seed, row->n_operands);
    for (size_t i = 0; i < row->n_operands; i++) {
        int64_t dims[MOST_AXES];
        bool shrinks = varied && i != full;
        size_t dropped = shrinks ? random_below(seed, shape.rank + 1) : 0;
        for (size_t axis = 0; axis < shape.rank; axis++)
            dims[axis] = shrinks && random_below(seed, 3) == 0 ? 1 : shape.dims[axis];
        operands[i] = array_random(row->n_operands == 3 && i == 0 ? types : type,
                                   (rill_shape){shape.rank - dropped, dims + dropped}, seed, true);
        for (size_t j = 0;
             row->call == call_reciprocal && type->kind != 'f' && j < operands[i].count; j++)
            operands[i].values[j] += operands[i].values[j] == 0;
        for (size_t j = 0;
             row->call == call_pow && i == 1 && type->kind == 'i' && j < operands[i].count; j++)
            operands[i].values[j] = MAX(operands[i].values[j], -1 - operands[i].values[j]);
        tensors[i] = array_upload(&operands[i], varied ? seed : NULL);
    }
    bool accepted = row->accepts & dtypes[type->dtype].kind;
    for (size_t index = 0; accepted && index < expected.count; index++) {
        number v[3] = {0};
        for (size_t i = 0; i < row->n_operands; i++)
            v[i] = array_at(&operands[i], &expected, index);
        expected.values[index] = round_to(expected.type, row->exact(type, v[0], v[1], v[2]));
    }
    if (accepted)
        expect_array(row->call(tensors), &expected, ulps_for(row, type), slack_for(row, type),
                     row->name);
    else
        FAILS(rill_eval(row->call(tensors)), RILL_ERR_INVALID, type->name);
    arrays_clear();
}

TEST_EVERYWHERE(each_op_matches_the_reference_in_each_dtype)
{
    const rill_shape shapes[] = {RILL_SHAPE_SCALAR, RILL_SHAPE(3, 0, 2), RILL_SHAPE(5, 131),
                                 RILL_SHAPE(7, 1, 3, 4)};
    uint64_t seed = 1;
    for (const struct row *row = rows; row < rows + COUNT_OF(rows); row++) {
        for (const struct type *type = types; type < types + N_TYPES; type++) {
            if (row->gives == GIVES_COMPLEX || !in_sample(&seed, 40))
                continue;
            check_op(row, type, RILL_SHAPE(1061), &seed, false);
            for (size_t i = 0; on_cpu() && i < COUNT_OF(shapes); i++)
                check_op(row, type, shapes[i], &seed, true);
        }
    }
}

TEST_EVERYWHERE(strided_and_broadcast_operands_are_read_in_order)
{
    const struct row *where = &rows[COUNT_OF(rows) - 1];
    uint64_t seed = 2;
    for (int i = 0; i < (!on_cpu() ? 4 : 100) * (test_full ? 10 : 1); i++) {
        int64_t dims[5];
        size_t rank = 1 + random_below(&seed, 5), longest = random_below(&seed, rank);
        for (size_t axis = 0; axis < rank; axis++)
            dims[axis] = 1 + (int64_t)random_below(&seed, axis == longest ? 700 : 4);
        check_op(where, &types[random_below(&seed, N_TYPES)], (rill_shape){rank, dims}, &seed,
                 true);
    }
    check_op(where, type_of(RILL_FLOAT32), RILL_SHAPE(301, 499), &seed,
             true); /* in several parts */
}

TEST_EVERYWHERE(each_cast_matches_the_reference)
{
    uint64_t seed = 3;
    for (const struct type *from = types; from < types + N_TYPES; from++) {
        for (const struct type *to = types; to < types + N_TYPES; to++) {
            if (!in_sample(&seed, 14))
                continue;
            struct array x = array_random(from, RILL_SHAPE(2000), &seed, true);
            struct array expected = array_new(to, RILL_SHAPE(2000));
            bool wraps = from->kind != 'f' && (to->kind == 'i' || to->kind == 'u');
            for (size_t i = 0; i < x.count; i++)
                expected.values[i] =
                    wraps ? wrap_to(to, low_bits(x.values[i])) : round_to(to, x.values[i]);
            expect_array(rill_astype(s, array_upload(&x, NULL), to->dtype), &expected, 0, 0,
                         from->name);
            arrays_clear();
        }
    }
}

TEST_EVERYWHERE(casts_saturate_and_round_once)
{
    uint32_t whole[3];
    rill_tensor *x = rill_from(s, RILL_FLOAT32, RILL_SHAPE(3), (float[]){0x1p32F, -1, NAN}, 12);
    OK(rill_read(rill_astype(s, x, RILL_UINT32), whole, sizeof whole));
    EXPECT(whole[0] == UINT32_MAX && whole[1] == 0 && whole[2] == 0);

    const double past_a_tie = 1 + 0x1p-11 + 0x1p-40; /* by way of float32, it would go down to 1 */
    x = rill_from(s, RILL_FLOAT64, RILL_SHAPE(1), &past_a_tie, 8);
    EXPECT_EQ(array_download(rill_astype(s, x, RILL_FLOAT16)).values[0], 1 + 0x1p-10);
    EXPECT_EQ(array_download(rill_full(s, RILL_FLOAT16, RILL_SHAPE(1), past_a_tie)).values[0],
              1 + 0x1p-10);
    x = rill_from(s, RILL_INT64, RILL_SHAPE(1), &(int64_t){(INT64_C(257) << 53) + 1}, 8);
    EXPECT_EQ(array_download(rill_astype(s, x, RILL_BFLOAT16)).values[0], INT64_C(258) << 53);

    x = rill_from(s, RILL_BOOL, RILL_SHAPE(3), (uint8_t[]){0, 2, 255}, 3);
    EXPECT_EQ(array_download(rill_sum(s, x, RILL_ALL_AXES, false)).values[0], 2);
}

TEST(dtypes_promote_as_in_the_array_api)
{
    static const rill_dtype cases[][3] = {
        {RILL_INT8, RILL_INT64, RILL_INT64},
        {RILL_UINT8, RILL_INT32, RILL_INT32},
        {RILL_UINT8, RILL_INT8, RILL_INT16},
        {RILL_UINT32, RILL_INT16, RILL_INT64},
        {RILL_UINT8, RILL_UINT64, RILL_UINT64},
        {RILL_FLOAT32, RILL_FLOAT64, RILL_FLOAT64},
        {RILL_BFLOAT16, RILL_FLOAT32, RILL_FLOAT32},
        {RILL_FLOAT16, RILL_FLOAT64, RILL_FLOAT64},
        {RILL_UINT64, RILL_INT8, 0},
        {RILL_INT32, RILL_FLOAT32, 0},
        {RILL_BOOL, RILL_UINT8, 0},
        {RILL_FLOAT16, RILL_BFLOAT16, 0},
    };
    start(NULL);
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        rill_tensor *a = rill_full(s, cases[i / 2][i % 2], RILL_SHAPE(2), 1);
        rill_tensor *sum = rill_add(s, a, rill_full(s, cases[i / 2][1 - i % 2], RILL_SHAPE(1), 1));
        EXPECT(rill_dtype_of(sum) == cases[i / 2][2]);
        if (cases[i / 2][2])
            EXPECT_EQ(array_download(sum).values[1], 2);
        else
            FAILS(rill_eval(sum), RILL_ERR_INVALID, "have no common dtype");
    }
}

TEST_IF(a_scalar_takes_the_dtype_that_it_meets, ON_EACH_DEVICE)
{
    start_variant(0);
    rill_tensor *bytes = rill_full(s, RILL_UINT8, RILL_SHAPE(2), 200), *tenth = rill_scalar(s, 0.1);
    EXPECT_EQ(array_download(tenth).values[0], 0.1F);
    EXPECT_EQ(
        array_download(rill_add(s, tenth, rill_full(s, RILL_FLOAT64, RILL_SHAPE(1), 0))).values[0],
        0.1);
    EXPECT_EQ(array_download(rill_add(s, bytes, rill_scalar(s, 100))).values[0], 44);
    EXPECT_EQ(rill_dtype_of(rill_add(s, tenth, tenth)), RILL_FLOAT32);
    FAILS(rill_eval(rill_add(s, bytes, tenth)), RILL_ERR_INVALID,
          "add: uint8 cannot hold the scalar 0.1");
    FAILS(rill_eval(rill_add(s, bytes, rill_scalar(s, 256))), RILL_ERR_INVALID, "256");
    FAILS(rill_eval(rill_less(s, rill_scalar(s, -1), bytes)), RILL_ERR_INVALID, "-1");
    FAILS(rill_eval(rill_full(s, RILL_INT64, RILL_SHAPE(1), 0x1p63)), RILL_ERR_INVALID,
          "cannot hold");
}
