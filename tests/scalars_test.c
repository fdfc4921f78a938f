/* Numbers on their way in and out: the precision of scalars, exact integers, and random ones. */
#include "tests/array.h"

#include <fenv.h>
#include <float.h>

#define N(number) rill_scalar(s, number)
#define BIG INT64_C(1700000000123456789)
#define HUGE_UNSIGNED UINT64_C(18446744073709551557)

static rill_tensor *yes_no(void)
{
    return TENSOR(RILL_BOOL, bool, RILL_SHAPE(2), true, false);
}

static rill_tensor *plus_zeros(rill_tensor *x, rill_dtype dtype)
{
    return rill_add(s, x, rill_zeros(s, dtype, RILL_SHAPE_SCALAR));
}

static rill_tensor *in_float64(rill_tensor *x)
{
    return plus_zeros(x, RILL_FLOAT64);
}

static rill_tensor *halves(float a, float b)
{
    return rill_astype(s, VECTOR(a, b), RILL_FLOAT16);
}

static rill_tensor *tenth_or_zero(void)
{
    return rill_where(s, yes_no(), N(0.1), N(0));
}

/* ---- Precision ---- */

TEST_IF(ops_on_scalars_keep_their_precision, ON_EACH_DEVICE)
{
    start_variant(0);
    rill_tensor *root = rill_sqrt(s, N(2));
    EXPECT_VALUES(rill_multiply(s, rill_ones(s, RILL_FLOAT64, RILL_SHAPE(2)), root), sqrt(2),
                  sqrt(2));
    EXPECT_EQ(rill_dtype_of(root), RILL_FLOAT32);
    EXPECT_VALUES(root, sqrtf(2));
    EXPECT_VALUES(rill_subtract(s, rill_add(s, N(1e8), N(1)), N(1e8)), 1);
    EXPECT_VALUES(rill_less(s, N(0.1), N(0.1 + 1e-12)), true);
    EXPECT_VALUES(in_float64(rill_clip(s, N(0.3), N(0.1), N(0.2))), 0.2);
    EXPECT_VALUES(in_float64(rill_reciprocal(s, N(3))), 1.0 / 3);
    EXPECT(fabsl(array_download(in_float64(rill_sigmoid(s, N(1)))).values[0] - 1 / (1 + exp(-1))) <
           1e-15);
    EXPECT_VALUES(rill_add(s, INDICES(1), rill_negative(s, N(3))), -2);
    EXPECT_VALUES(rill_nextafter(s, N(1), N(2)), 1 + 0x1p-23);
}

TEST_IF(numbers_that_are_moved_keep_their_precision, ON_EACH_DEVICE)
{
    start_variant(0);
    rill_tensor *x = tenth_or_zero(), *pair = rill_stack(s, LIST(N(0.1), N(0.2)), 0);
    EXPECT_VALUES(in_float64(x), 0.1, 0);
    EXPECT_VALUES(x, 0.1F, 0);
    EXPECT_VALUES(in_float64(x), 0.1, 0); /* even once it has been stored as float32 */
    EXPECT_VALUES(in_float64(rill_flip(s, x, RILL_ALL_AXES)), 0, 0.1);
    EXPECT_VALUES(in_float64(rill_take(s, pair, INDICES(1, 0), 0)), 0.2, 0.1);
    EXPECT_VALUES(in_float64(rill_broadcast_to(s, N(0.1), RILL_SHAPE(2))), 0.1, 0.1);
    EXPECT_VALUES(in_float64(rill_annotate(s, x, "mask")), 0.1, 0);
    EXPECT_VALUES(in_float64(rill_to(s, x, rill_scope_device(s))), 0.1, 0);
    EXPECT_VALUES(in_float64(rill_pad(s, x, RILL_SHAPE(1), RILL_SHAPE(0), RILL_PAD_CONSTANT, 0.3)),
                  0.3, 0.1, 0);
    EXPECT_VALUES(rill_concat(s, LIST(x, rill_ones(s, RILL_FLOAT64, RILL_SHAPE(1))), 0), 0.1, 0, 1);
    rill_tensor *turned = rill_matrix_transpose(s, rill_stack(s, LIST(x, pair), 0));
    turned = rill_where(s, yes_no(), turned, N(0.7)); /* which is stored transposed */
    EXPECT_VALUES(in_float64(rill_reshape(s, turned, RILL_SHAPE(4))), 0.1, 0.7, 0, 0.7);
    EXPECT_VALUES(in_float64(rill_select(s, turned, 0, 0)), 0.1, 0.7);
    EXPECT_VALUES(rill_matmul(s, pair, TENSOR(RILL_FLOAT64, double, RILL_SHAPE(2), 0, 1)), 0.2);
}

TEST_IF(tensors_that_are_computed_from_numbers_keep_their_precision, ON_EACH_DEVICE)
{
    start_variant(0);
    rill_tensor *x = tenth_or_zero();
    EXPECT_VALUES(in_float64(rill_divide(s, x, N(3))), 0.1 / 3, 0);
    EXPECT_VALUES(in_float64(rill_mean(s, x, RILL_ALL_AXES, false)), 0.05);
    EXPECT_VALUES(rill_less(s, x, N(0.1 + 1e-12)), true, true);
    rill_tensor *z = rill_multiply(s, rill_complex(s, N(0.1), N(0.2)),
                                   rill_ones(s, RILL_COMPLEX128, RILL_SHAPE(1)));
    EXPECT_VALUES(rill_imag(s, z), 0.2);
}

TEST_IF(a_cast_or_a_watch_fixes_a_scalars_dtype, ON_EACH_DEVICE)
{
    start_variant(0);
    rill_tensor *weak[] = {N(0.1), rill_select(s, tenth_or_zero(), 0, 0)};
    for (size_t i = 0; i < COUNT_OF(weak); i++) {
        EXPECT_VALUES(in_float64(rill_astype(s, weak[i], RILL_FLOAT32)), 0.1F);
        EXPECT_VALUES(in_float64(rill_watch(s, weak[i])), 0.1F);
        EXPECT_VALUES(in_float64(rill_full_like(s, weak[i], 0.1)), 0.1F);
        EXPECT_VALUES(in_float64(plus_zeros(weak[i], RILL_FLOAT32)), 0.1F);
        EXPECT_VALUES(rill_astype(s, weak[i], RILL_FLOAT64), 0.1);
        EXPECT_EQ(rill_dtype_of(plus_zeros(weak[i], RILL_FLOAT16)), RILL_FLOAT16);
    }
    EXPECT_VALUES(rill_astype(s, N(16777217.5), RILL_INT32), 16777217);
    EXPECT_VALUES(rill_astype(s, N(-300), RILL_INT8), -128);
    EXPECT_EQ(rill_dim(rill_repeat(s, VECTOR(1), rill_astype(s, N(300), RILL_INT8), 0), 0), 127);
}

TEST(a_mask_of_numbers_costs_float32_no_float64)
{
    start(NULL);
    rill_tensor *least = rill_where(s, yes_no(), N(0), N(-FLT_MAX));
    rill_tensor *share = rill_divide(s, rill_subtract(s, N(1), tenth_or_zero()),
                                     rill_sum(s, tenth_or_zero(), RILL_ALL_AXES, false));
    OK(rill_eval(share));
    rill_tensor *masks[] = {tenth_or_zero(), least, share};
    for (size_t i = 0; i < COUNT_OF(masks); i++) {
        char *text = rill_pending_text(rill_add(s, VECTOR(1, 2), masks[i]));
        EXPECT(text && !strstr(text, "float64"));
        free(text);
    }
}

TEST(a_long_chain_of_numbers_stays_precise_and_small)
{
    start(NULL);
    rill_tensor *x = rill_retain(tenth_or_zero());
    for (int i = 0; i < 20001; i++) {
        rill_tensor *next = rill_retain(rill_flip(s, rill_where(s, yes_no(), x, x), RILL_ALL_AXES));
        rill_release(x);
        rill_scope_clear(s);
        x = next;
    }
    EXPECT_VALUES(in_float64(x), 0, 0.1);
    rill_release(x);
}

/* With all of the mask made again for each row, this would take 8 GB. */
TEST(rows_of_a_large_tensor_of_numbers_share_its_precise_form)
{
    enum { SIDE = 1000 };
    start(RILL_OPTIONS(.allocator = RILL_ALLOCATOR(.track = true)));
    rill_tensor *mask = rill_where(s, rill_ones(s, RILL_BOOL, RILL_SHAPE(SIDE, SIDE)), N(3), N(0));
    for (int whole = 0; whole < 2; whole++) {
        rill_tensor *total = rill_zeros(s, whole ? RILL_INT64 : RILL_FLOAT64, RILL_SHAPE(SIDE));
        for (int row = 0; row < SIDE; row++) {
            total = rill_add(s, total, rill_select(s, mask, 0, row));
            size_t in_use, peak;
            OK(rill_eval(total));
            OK(rill_allocator_usage(rt, &in_use, &peak));
            EXPECT(peak < 64 << 20);
        }
        EXPECT_VALUES(rill_select(s, total, 0, SIDE - 1), 3 * SIDE);
    }
}

TEST_IF(a_scalar_is_not_rounded_to_16_bits_first, ON_EACH_DEVICE)
{
    start_variant(0);
    rill_tensor *x = rill_watch(s, halves(0.02F, 0)), *slope;
    EXPECT_VALUES(rill_multiply(s, x, N(65536)), 1311, 0);
    EXPECT_VALUES(rill_divide(s, x, N(0x1p-16)), 1311, 0);
    EXPECT_VALUES(rill_multiply(s, x, rill_where(s, yes_no(), N(65536), N(1e6))), 1311, 0);
    EXPECT_VALUES(rill_einsum(s, "i,->i", LIST(x, N(65536))), 1311, 0);
    EXPECT_VALUES(rill_scatter_add(s, halves(-60000, 0), INDICES(0), N(65536), 0), 5536, 0);
    rill_tensor *y = rill_multiply(s, rill_multiply(s, x, N(65536)), N(0x1p-10));
    OK(rill_grad(s, y, &x, 1, &slope));
    EXPECT_VALUES(slope, 64, 64);
    EXPECT_VALUES(rill_equal(s, halves(0.1F, 0.2F), N(0.1)), true, false);
}

TEST_IF(a_scalar_beyond_a_dtypes_range_keeps_its_value, ON_EACH_DEVICE)
{
    start_variant(0);
    EXPECT_VALUES(rill_multiply(s, VECTOR(0x1p-100F, 0), N(0x1p130)), 0x1p30, 0);
    EXPECT_VALUES(rill_divide(s, VECTOR(0x1p-100F, 0), N(0x1p-160)), 0x1p60, 0);
    EXPECT_VALUES(rill_greater(s, VECTOR(INFINITY, 1), N(1e300)), true, false);
    EXPECT_VALUES(rill_less(s, halves(0, 1), N(1e-10)), true, false);
    EXPECT_VALUES(rill_less(s, N(1e5), halves(INFINITY, 1)), true, false);
}

TEST_IF(a_tensor_of_scalars_beyond_a_dtypes_range_keeps_its_values, ON_EACH_DEVICE)
{
    start_variant(0);
    rill_tensor *huge = rill_where(s, yes_no(), N(0x1p160), N(0.1));
    rill_tensor *tiny = rill_flip(s, rill_where(s, yes_no(), N(0.1), N(0x1p-160)), RILL_ALL_AXES);
    rill_tensor *in_range = rill_where(s, yes_no(), N(0x1p80), N(1));
    rill_tensor *x = rill_watch(s, VECTOR(0x1p-100F, 0)), *slope;
    EXPECT_VALUES(rill_multiply(s, x, huge), 0x1p60, 0);
    EXPECT_VALUES(rill_multiply(s, x, rill_square(s, in_range)), 0x1p60, 0);
    EXPECT_VALUES(rill_divide(s, x, tiny), 0x1p60, 0);
    rill_tensor *y = rill_multiply(s, rill_multiply(s, x, huge), VECTOR(0x1p-100F, 0));
    OK(rill_grad(s, y, &x, 1, &slope));
    EXPECT_VALUES(slope, 0x1p60, 0);

    /* Beside them, values that are in range are rounded for a comparison as ever. */
    EXPECT_VALUES(rill_equal(s, VECTOR(INFINITY, 0.1F), huge), false, true);
    EXPECT_VALUES(rill_less(s, halves(0, 0.1F), rill_where(s, yes_no(), N(1e-10), N(0.1))), true,
                  false);
    EXPECT_VALUES(rill_searchsorted(s, VECTOR(0.1F, INFINITY), huge, true, NULL), 1, 1);
}

TEST(the_norms_and_the_loss_take_scalars_beyond_a_dtypes_range)
{
    start(NULL);
    rill_tensor *x = rill_where(s, yes_no(), N(0x1p160), N(0));
    EXPECT_VALUES(rill_layer_norm(s, x, NULL, VECTOR(0, 0), 0), 1, -1);
    EXPECT_VALUES(rill_rms_norm(s, x, VECTOR(1, 1), 0), sqrtf(2), 0);
    EXPECT_VALUES(rill_cross_entropy(s, x, VECTOR(1, 0x1p-100F)), 0x1p60);
}

/* ---- Exact integers ---- */

TEST_IF(integer_arguments_are_exact, ON_EACH_DEVICE)
{
    start_variant(0);
    const int64_t dims[] = {1, 1};
    EXPECT_VALUES(rill_full(s, RILL_INT64, (rill_shape){2, (int64_t[]){1, 1}}, BIG), BIG);
    EXPECT_VALUES(rill_full(s, RILL_INT64, (rill_shape){1, dims}, INT64_MIN), INT64_MIN);
    EXPECT_VALUES(rill_full(s, RILL_UINT64, RILL_SHAPE(1), HUGE_UNSIGNED), HUGE_UNSIGNED);
    EXPECT_VALUES(rill_full_like(s, INDICES(0), -BIG), -BIG);
    EXPECT_VALUES(rill_add(s, INDICES(1), N(BIG)), BIG + 1);
    EXPECT_VALUES(rill_equal(s, INDICES(BIG, BIG + 1), N(BIG)), true, false);
    EXPECT_VALUES(rill_pad(s, INDICES(1), RILL_SHAPE(1), RILL_SHAPE(0), RILL_PAD_CONSTANT, BIG),
                  BIG, 1);
    EXPECT_VALUES(rill_arange(s, RILL_INT64, BIG, BIG + 3, 1), BIG, BIG + 1, BIG + 2);
    EXPECT_VALUES(rill_arange(s, RILL_INT64, INT64_MAX, INT64_MIN, -INT64_MAX), INT64_MAX, 0,
                  -INT64_MAX);
    EXPECT_VALUES(rill_arange(s, RILL_UINT64, UINT64_MAX, UINT64_MAX - 2, -1), UINT64_MAX,
                  UINT64_MAX - 1);
    EXPECT_VALUES(rill_arange(s, RILL_INT32, (size_t)1, -2, -1), 1, 0, -1);
    int64_t count = 3;
    EXPECT_VALUES(N(count++), 3);
    EXPECT_EQ(count, 4);
}

TEST_IF(integers_stay_exact_until_they_meet_a_dtype, ON_EACH_DEVICE)
{
    start_variant(0);
    EXPECT_VALUES(plus_zeros(rill_add(s, N(BIG), N(1)), RILL_INT64), BIG + 1);
    EXPECT_VALUES(rill_subtract(s, N(BIG + 1), N(BIG)), 1);
    EXPECT_VALUES(rill_remainder(s, N(-BIG), N(1000)), 211);
    EXPECT_VALUES(rill_less(s, N(BIG), N(BIG + 1)), true);
    EXPECT_VALUES(plus_zeros(rill_where(s, yes_no(), N(BIG), N(-1)), RILL_INT64), BIG, -1);
    EXPECT_VALUES(rill_astype(s, rill_stack(s, LIST(N(BIG), N(2)), 0), RILL_INT64), BIG, 2);
    FAILS(rill_eval(plus_zeros(tenth_or_zero(), RILL_INT32)), RILL_ERR_INVALID,
          "add: int32 cannot hold the scalar 0.1");
    FAILS(rill_eval(plus_zeros(rill_exp(s, tenth_or_zero()), RILL_INT32)), RILL_ERR_INVALID,
          "no common dtype");
}

TEST_IF(a_long_integer_in_a_tensor_of_scalars_is_exact_or_refused, ON_EACH_DEVICE)
{
    start_variant(0);
    rill_tensor *mixed = rill_where(s, yes_no(), N(BIG), N(-1.5));
    rill_tensor *close = rill_where(s, yes_no(), N(BIG), N(BIG + 1));
    EXPECT_VALUES(rill_astype(s, mixed, RILL_INT64), BIG, -1);
    EXPECT_VALUES(rill_astype(s, rill_flip(s, mixed, RILL_ALL_AXES), RILL_UINT8), 0, 255);
    EXPECT_VALUES(rill_equal(s, close, N(BIG)), true, false);
    EXPECT_VALUES(rill_argmax(s, close, 0, false), 1);
    FAILS(rill_eval(rill_astype(s, rill_add(s, close, N(1)), RILL_INT64)), RILL_ERR_INVALID,
          "astype: a scalar integer above 2^53 has been rounded");
    for (int i = 0; i < 40; i++)
        close = rill_flip(s, close, RILL_ALL_AXES);
    FAILS(rill_eval(rill_astype(s, close, RILL_INT64)), RILL_ERR_INVALID, "has been rounded");
}

TEST(an_integer_is_rounded_to_a_float_once)
{
    start(NULL);
    fesetround(FE_UPWARD);
    int64_t past_halfway = (INT64_C(1) << 60) + (INT64_C(1) << 36) + 1;
    rill_tensor *single = rill_full(s, RILL_FLOAT32, RILL_SHAPE(1), past_halfway);
    rill_tensor *twice = rill_full(s, RILL_FLOAT64, RILL_SHAPE(1), past_halfway);
    fesetround(FE_TONEAREST);
    EXPECT_VALUES(single, 0x1p60 + 0x1p37);
    EXPECT_VALUES(twice, 0x1p60 + 0x1p36);
}

TEST(a_number_that_may_have_been_rounded_or_does_not_fit_is_refused)
{
    start(NULL);
    rill_tensor *(*by_address)(rill_scope *, rill_dtype, rill_shape, double) = rill_full;
    double rounded = (double)BIG;
    rill_tensor *doubtful[] = {
        by_address(s, RILL_INT64, RILL_SHAPE(1), rounded),
        rill_full(s, RILL_UINT64, RILL_SHAPE(1), 0x1p53),
        rill_full_like(s, INDICES(0), -rounded),
        rill_add(s, INDICES(0), N(rounded)),
        rill_add(s, INDICES(0), rill_add(s, N(rounded), N(1))),
        rill_pad(s, INDICES(1), RILL_SHAPE(1), RILL_SHAPE(0), RILL_PAD_CONSTANT, rounded),
        rill_arange(s, RILL_INT64, rounded, rounded + 1024, 1),
    };
    for (size_t i = 0; i < COUNT_OF(doubtful); i++)
        FAILS(rill_eval(doubtful[i]), RILL_ERR_INVALID, "may have been rounded");
    EXPECT_VALUES(by_address(s, RILL_INT64, RILL_SHAPE(1), 0x1p53 - 1), 0x1p53 - 1);
    FAILS(rill_eval(rill_full(s, RILL_INT64, RILL_SHAPE(1), HUGE_UNSIGNED)), RILL_ERR_INVALID,
          "int64 cannot hold the scalar 18446744073709551557");
    FAILS(rill_eval(rill_full(s, RILL_UINT64, RILL_SHAPE(1), -BIG)), RILL_ERR_INVALID,
          "-1700000000123456789");
    FAILS(rill_eval(rill_arange(s, RILL_INT64, (uint64_t)INT64_MAX, (uint64_t)INT64_MAX + 2, 1)),
          RILL_ERR_INVALID, "to 9223372036854775808");
}

TEST_IF(items_are_exact_or_refused, ON_EACH_DEVICE)
{
    start_variant(0);
    int64_t whole = 0;
    uint64_t natural = 0;
    double real = 0;
    rill_tensor *huge = rill_full(s, RILL_UINT64, RILL_SHAPE(1), HUGE_UNSIGNED);
    OK(rill_item_int64(INDICES(-BIG), &whole));
    OK(rill_item_uint64(huge, &natural));
    OK(rill_item(INDICES(INT64_MIN), &real));
    EXPECT(whole == -BIG && natural == HUGE_UNSIGNED && real == -0x1p63);
    OK(rill_item_int64(N(BIG), &whole));
    OK(rill_item_uint64(VECTOR(0x1p63F), &natural));
    OK(rill_item(N(0.1), &real));
    EXPECT(whole == BIG && natural == UINT64_C(1) << 63 && real == 0.1F);
    FAILS(rill_item(INDICES(BIG), &real), RILL_ERR_INVALID, "rill_item_int64");
    FAILS(rill_item_int64(huge, &whole), RILL_ERR_INVALID, "18446744073709551557");
    FAILS(rill_item_uint64(INDICES(-1), &natural), RILL_ERR_INVALID, "cannot hold -1");
    FAILS(rill_item_int64(VECTOR(1.5F), &whole), RILL_ERR_INVALID, "cannot hold 1.5");
    FAILS(rill_item_int64(INDICES(1), NULL), RILL_ERR_INVALID, "NULL");
}

TEST_IF(ranges_do_not_overflow_on_the_way, ON_EACH_DEVICE)
{
    start_variant(0);
    EXPECT_VALUES(rill_linspace(s, RILL_FLOAT64, -1e308, 1e308, 3, true), -1e308, 0, 1e308);
    EXPECT_VALUES(rill_linspace(s, RILL_FLOAT64, -1e308, 1e308, 2, true), -1e308, 1e308);
    EXPECT_VALUES(rill_arange(s, RILL_FLOAT64, -1e308, 1.5e308, 1e308), -1e308, 0, 1e308);
    EXPECT_VALUES(rill_arange(s, RILL_FLOAT64, 0, 1e-300, 1e308), 0);
    EXPECT_VALUES(rill_linspace(s, RILL_FLOAT64, 0, 0x1p-1074, 4, true), 0, 0, 0x1p-1074,
                  0x1p-1074);
}

/* ---- Random integers ---- */

/* Modulo a range of 3 * 2^62, the lowest third would get half of the draws; scaled to it, the
 * multiples of 3 would. Each count has a standard deviation of 82. */
TEST_IF(random_integers_are_even_over_a_wide_range, ON_EACH_DEVICE)
{
    enum { COUNT = 30000 };
    static uint64_t drawn[COUNT], bits[COUNT], more_bits[COUNT];
    const uint64_t third = UINT64_C(1) << 62;
    start_variant(0);
    rill_random stream = {7};
    OK(rill_read(
        rill_random_integers(s, &stream, RILL_INT64, RILL_SHAPE(COUNT), INT64_MIN, (int64_t)third),
        drawn, sizeof drawn));
    EXPECT_EQ(stream.counter, COUNT);
    int thirds[4] = {0}, residues[3] = {0};
    for (size_t i = 0; i < COUNT; i++) {
        uint64_t offset = drawn[i] - (uint64_t)INT64_MIN;
        thirds[offset / third]++;
        residues[offset % 3]++;
    }
    for (size_t i = 0; i < 3; i++)
        EXPECT(abs(thirds[i] - COUNT / 3) < 400 && abs(residues[i] - COUNT / 3) < 400);
    EXPECT_EQ(thirds[3], 0);

    __extension__ typedef unsigned __int128 wide;
    const uint64_t range = HUGE_UNSIGNED - 5;
    OK(rill_read(rill_random_integers_uint64(s, &(rill_random){7}, RILL_UINT64, RILL_SHAPE(COUNT),
                                             5, HUGE_UNSIGNED),
                 drawn, sizeof drawn));
    OK(rill_read(rill_random_bits(s, &(rill_random){7}, RILL_SHAPE(COUNT)), bits, sizeof bits));
    OK(rill_read(rill_random_bits(s, &(rill_random){~UINT64_C(7)}, RILL_SHAPE(COUNT)), more_bits,
                 sizeof more_bits));
    for (size_t i = 0; i < COUNT; i++)
        EXPECT_EQ(
            drawn[i],
            5 + (uint64_t)(((wide)bits[i] * range + ((wide)more_bits[i] * range >> 64)) >> 64));
}
