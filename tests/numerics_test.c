/* Values that plain formulas get wrong. tests/numpy/test_extremes.py sweeps more widely. */
#include "tests/decomposed.h"
#include "tests/numerics.h"

#include <float.h>

/* ---- Attention ---- */

enum { TOKENS = 12, SEEN = 9, WIDTH = 8 };
enum masking { CAUSAL, KEY_MASK, FULL_MASK, ADDED_MASK, N_MASKINGS };

/* The tokens from SEEN on are `padding`. */
static rill_tensor *tokens(uint64_t seed, number padding)
{
    struct array x =
        array_random(type_of(RILL_FLOAT32), RILL_SHAPE(2, TOKENS, WIDTH), &seed, false);
    for (size_t i = 0; i < x.count; i++)
        x.values[i] = i / WIDTH % TOKENS < SEEN ? x.values[i] : padding;
    return array_upload(&x, NULL);
}

/* No query sees a padded key. In the last two maskings, a padded query sees nothing. */
static rill_tensor *attend(rill_tensor *const qkv[3], enum masking masking, bool is_whole)
{
    rill_tensor *is_real =
        rill_less(s, rill_arange(s, RILL_INT32, 0, TOKENS, 1), rill_scalar(s, SEEN));
    rill_tensor *both = rill_logical_and(s, is_real, rill_expand_dims(s, is_real, 1));
    rill_tensor *masks[] = {NULL, is_real, both,
                            rill_where(s, both, VECTOR(0.5F), VECTOR(-INFINITY))};
    rill_tensor *q = masking < FULL_MASK ? rill_narrow(s, qkv[0], 1, 0, SEEN) : qkv[0];
    bool causal = masking == CAUSAL;
    return is_whole ? rill_attention(s, q, qkv[1], qkv[2], masks[masking], causal, 0.01)
                    : decomposed_attention(q, qkv[1], qkv[2], NULL, masks[masking], causal, 0.01);
}

/* The decomposed result, the result, and the three gradients. */
static void attend_and_differentiate(enum masking masking, number padding, rill_tensor *found[5])
{
    rill_tensor *qkv[3];
    for (size_t i = 0; i < 3; i++)
        qkv[i] = tokens(i + 1, padding);
    found[0] = attend(qkv, masking, false);
    for (size_t i = 0; i < 3; i++)
        qkv[i] = rill_watch(s, qkv[i]);
    found[1] = attend(qkv, masking, true);
    OK(rill_grad(s, rill_square(s, found[1]), qkv, 3, found + 2));
}

NUMERICS_TEST(what_a_mask_hides_has_no_effect)
{
    const number paddings[] = {NAN, INFINITY, -INFINITY, FLT_MAX};
    for (enum masking masking = CAUSAL; masking < N_MASKINGS; masking++) {
        rill_tensor *clean[5], *found[5];
        attend_and_differentiate(masking, 1, clean);
        for (size_t i = 0; i < COUNT_OF(paddings); i++) {
            attend_and_differentiate(masking, paddings[i], found);
            for (size_t j = 0; j < 5; j++) {
                EXPECT_VALUES(rill_all(s, rill_isfinite(s, found[j]), ALL), true);
                EXPECT_VALUES(rill_array_equal(s, found[j], clean[j]), true);
            }
        }
    }
}

NUMERICS_TEST(a_value_that_is_not_finite_reaches_the_queries_that_see_it)
{
    rill_tensor *q = rill_zeros(s, RILL_FLOAT32, RILL_SHAPE(4, 2));
    rill_tensor *v = FLOATS(RILL_SHAPE(4, 3), 1, 1, 1, INFINITY, 3, 1, 0, 2, NAN, -INFINITY, 2, 1);
    for (int is_whole = 0; is_whole < 2; is_whole++)
        EXPECT_NEAR(is_whole ? rill_attention(s, q, q, v, NULL, true, 1)
                             : decomposed_attention(q, q, v, NULL, NULL, true, 1),
                    1, 1, 1, INFINITY, 2, 1, INFINITY, 2, NAN, NAN, 2, NAN);
}

/* ---- Zeros and equal values ---- */

NUMERICS_TEST(a_class_with_a_label_of_0_adds_no_loss)
{
    rill_tensor *logits = rill_watch(s, VECTOR(0, 0, -INFINITY));
    rill_tensor *loss = rill_cross_entropy(s, logits, VECTOR(0.25F, 0.75F, 0));
    EXPECT_NEAR(loss, M_LN2);
    EXPECT_NEAR(gradient(loss, logits), 0.25, -0.25, 0);
    EXPECT_NEAR(rill_cross_entropy(s, logits, VECTOR(0.5F, 0, 0.5F)), INFINITY);
}

NUMERICS_TEST(a_finite_value_beside_infinity_has_no_share_of_a_logsumexp)
{
    rill_tensor *x = rill_watch(s, VECTOR(500, INFINITY));
    EXPECT_NEAR(rill_logsumexp(s, x, ALL), INFINITY);
    EXPECT_NEAR(gradient(rill_logsumexp(s, x, ALL), x), 0, NAN);
}

NUMERICS_TEST(a_constant_column_has_no_spread)
{
    static const int64_t lengths[] = {7, 100, 70001};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        for (int64_t columns = 1; columns < 4; columns += 2) {
            rill_tensor *row = rill_narrow(s, VECTOR(1.1F, 3e38F, 1e-38F), 0, 0, columns);
            rill_tensor *x =
                rill_watch(s, rill_broadcast_to(s, row, RILL_SHAPE(lengths[i], columns)));
            rill_tensor *std = rill_std(s, x, RILL_AXES(0), 1, false);
            rill_tensor *var = rill_var(s, x, RILL_AXES(0), 0, false);
            EXPECT_NEAR(std, 0);
            EXPECT_NEAR(var, 0);
            EXPECT_NEAR(gradient(std, x), 0);
            EXPECT_NEAR(gradient(var, x), 0);
        }
    }
}

NUMERICS_TEST(a_mean_between_two_floats_spoils_no_spread)
{
    rill_tensor *x = VECTOR(1e8F, 1e8F + 8);
    EXPECT_NEAR(rill_var(s, x, RILL_ALL_AXES, 0, false), 16);
    EXPECT_NEAR(rill_layer_norm(s, x, NULL, NULL, 0), -1, 1);
}

/* ---- Integers ---- */

NUMERICS_TEST(an_integer_has_no_negative_power)
{
    const char *message = "an integer cannot be raised to a negative power";
    FAILS(rill_status_of(rill_pow(s, INDICES(2), rill_scalar(s, -1))), RILL_ERR_INVALID, message);
    FAILS(rill_eval(rill_pow(s, INDICES(2), INDICES(3, -1, 0))), RILL_ERR_INVALID, message);
    EXPECT_VALUES(rill_pow(s, INDICES(-2), INDICES(3, 1, 0)), -8, -2, 1);
    EXPECT_VALUES(rill_pow(s, VECTOR(2), rill_scalar(s, -1)), 0.5);
    OK(rill_eval(rill_pow(s, rill_zeros(s, RILL_INT64, RILL_SHAPE(0)), INDICES(-1))));
}

NUMERICS_TEST(a_bound_of_a_wider_dtype_does_not_wrap)
{
    rill_tensor *x = TENSOR(RILL_UINT8, uint8_t, RILL_SHAPE(2), 1, 2);
    EXPECT_VALUES(rill_clip(s, x, INDICES(300, -1), NULL), 255, 2);
    EXPECT_VALUES(rill_clip(s, x, NULL, INDICES(300, -1)), 1, 0);
}

/* ---- Range ---- */

NUMERICS_TEST(totals_that_fit_do_not_overflow_on_the_way)
{
    const number most = 0x1.8p1023;
    rill_tensor *floats = VECTOR(3e38F, 3e38F, -3e38F), *doubles = DOUBLES(most, most, -most);
    EXPECT_NEAR(rill_sum(s, floats, ALL), 3e38);
    EXPECT_NEAR(rill_mean(s, floats, ALL), 1e38);
    EXPECT_NEAR(rill_cumulative_sum(s, floats, 0, false), 3e38, INFINITY, 3e38);
    EXPECT_NEAR(rill_sum(s, doubles, ALL), most);
    EXPECT_NEAR(rill_mean(s, doubles, ALL), most / 3);
    EXPECT_NEAR(rill_cumulative_sum(s, doubles, 0, false), most, INFINITY, most);
    EXPECT_NEAR(rill_sum(s, DOUBLES(-most, -most, INFINITY), ALL), INFINITY);
    EXPECT_NEAR(rill_sum(s, DOUBLES(INFINITY, 1, -INFINITY), ALL), NAN);
    EXPECT_NEAR(
        rill_mean(s, rill_full(s, RILL_FLOAT32, RILL_SHAPE(70001, 3), 3e38), RILL_AXES(0), false),
        3e38);
}

NUMERICS_TEST(products_that_fit_do_not_overflow_on_the_way)
{
    rill_tensor *x = DOUBLES(1e200, 1e200, 1e-200, 3e-200);
    EXPECT_NEAR(rill_prod(s, x, ALL), 3);
    EXPECT_NEAR(rill_cumulative_prod(s, rill_flip(s, x, RILL_ALL_AXES), 0, false), 3e-200, 0,
                3e-200, 3);
    EXPECT_NEAR(rill_prod(s, rill_tile(s, VECTOR(0x1p100F, 0x1p-100F), RILL_SHAPE(5000)), ALL), 1);
    x = rill_watch(s, x);
    EXPECT_NEAR(gradient(rill_prod(s, x, ALL), x), 3e-200, 3e-200, 3e200, 1e200);
    x = rill_watch(s, VECTOR(1e-30F, 1, 1e30F, 1e30F));
    EXPECT_NEAR(gradient(rill_cumulative_prod(s, x, 0, false), x), INFINITY, 1e30, 1, 1);
    x = rill_watch(s, VECTOR(0, 0, 1e30F, 1e30F));
    EXPECT_NEAR(rill_narrow(s, gradient(rill_cumulative_prod(s, x, 0, false), x), 0, 1, 4), 0);

    rill_tensor *z = rill_complex(s, VECTOR(1.9e19F), VECTOR(0.8e19F));
    EXPECT_NEAR(rill_real(s, rill_square(s, z)), 2.97e38);
}

NUMERICS_TEST(spreads_and_norms_have_the_whole_range)
{
    static const struct {
        rill_dtype dtype;
        double size;
    } cases[] = {
        {RILL_FLOAT32, 3e38}, {RILL_FLOAT32, 1e-30}, {RILL_FLOAT64, 1e308}, {RILL_FLOAT64, 1e-300}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        rill_tensor *signs = rill_astype(s, VECTOR(1, -1, 1, -1), cases[i].dtype);
        rill_tensor *x = rill_watch(s, rill_multiply(s, signs, rill_scalar(s, cases[i].size)));
        rill_tensor *std = rill_std(s, x, RILL_ALL_AXES, 0, false);
        EXPECT_NEAR(std, cases[i].size);
        EXPECT_NEAR(gradient(std, x), 0.25, -0.25);
        EXPECT_NEAR(rill_layer_norm(s, x, NULL, NULL, 0), 1, -1);
        EXPECT_NEAR(rill_rms_norm(s, x, NULL, 0), 1, -1);
    }
    EXPECT_NEAR(rill_var(s, VECTOR(2e19F, -2e19F, 0, 0), RILL_ALL_AXES, 0, false), 2e38);
}

NUMERICS_TEST(a_loss_that_fits_is_found_from_logits_of_any_span)
{
    rill_tensor *logits = rill_watch(s, VECTOR(3e38F, -3e38F));
    rill_tensor *labels = rill_watch(s, VECTOR(0.875F, 0.125F));
    rill_tensor *loss = rill_cross_entropy(s, logits, labels);
    EXPECT_NEAR(loss, 7.5e37);
    EXPECT_NEAR(gradient(loss, logits), 0.125, -0.125);
    EXPECT_NEAR(gradient(rill_multiply(s, loss, VECTOR(0.25F)), labels), 0, 1.5e38);
    EXPECT_NEAR(rill_cross_entropy(s, DOUBLES(1e308, -1e308), labels), 2.5e307);

    logits = rill_watch(s, FLOATS(RILL_SHAPE(2, 2), 3e38F, -3e38F, 3e38F, 0));
    loss = rill_mean(s, rill_cross_entropy(s, logits, INDICES(0, 1)), ALL);
    EXPECT_NEAR(loss, 1.5e38);
    EXPECT_NEAR(gradient(loss, logits), 0, 0, 0.5, -0.5);
}

NUMERICS_TEST(differences_that_fit_do_not_overflow_on_the_way)
{
    rill_tensor *x = VECTOR(-3e38F, 1e38F, 3e38F), *zeros = rill_watch(s, VECTOR(0, 0, 0, 0, 0));
    EXPECT_NEAR(rill_diff(s, x, 0, 2, NULL, NULL), -2e38);
    EXPECT_NEAR(rill_diff(s, DOUBLES(1e308, -1e308, -1e308, 1.5e308), 0, 3, NULL, NULL), 5e307);
    EXPECT_NEAR(rill_imag(s, rill_diff(s, rill_complex(s, VECTOR(INFINITY), x), 0, 2, NULL, NULL)),
                -2e38);
    EXPECT_NEAR(gradient(rill_multiply(s, rill_diff(s, zeros, 0, 2, NULL, NULL), x), zeros), -3e38,
                INFINITY, -2e38, -INFINITY, 3e38);
    EXPECT_NEAR(rill_diff(s, VECTOR(0, 0x1p-149F, 0, 3e38F), 0, 2, NULL, NULL), -0x1p-148, 3e38);
    EXPECT_NEAR(rill_diff(s, rill_full(s, RILL_FLOAT32, RILL_SHAPE(302), 3e38), 0, 300, NULL, NULL),
                0);
}

/* The gradient of `x`, when that of `y` is `incoming`. */
static rill_tensor *passed_back(float incoming, rill_tensor *y, rill_tensor *x)
{
    return gradient(rill_multiply(s, y, VECTOR(incoming)), x);
}

NUMERICS_TEST(a_gradient_that_fits_needs_no_slope_that_fits)
{
    rill_tensor *x = rill_watch(s, VECTOR(1e-30F)), *two = rill_watch(s, VECTOR(2));
    EXPECT_NEAR(passed_back(1e-30F, rill_divide(s, VECTOR(1), x), x), -1e30);
    EXPECT_NEAR(passed_back(1e-30F, rill_reciprocal(s, x), x), -1e30);
    EXPECT_NEAR(passed_back(1e-30F, rill_pow(s, x, VECTOR(-1)), x), -1e30);
    EXPECT_NEAR(passed_back(0x1p-100F, rill_pow(s, two, rill_scalar(s, 127)), two), 127 * 0x1p26);
    EXPECT_NEAR(passed_back(0x1p-100F, rill_pow(s, VECTOR(0x1p63F), two), two),
                63 * M_LN2 * 0x1p26);
    EXPECT_NEAR(passed_back(0x1p127F, rill_pow(s, VECTOR(0x1p-50F), two), two),
                -50 * M_LN2 * 0x1p27);
    EXPECT_NEAR(passed_back(3e38F, rill_log2(s, two), two), 1.5e38 * M_LOG2E);
    EXPECT_NEAR(passed_back(0x1p120F, rill_atan2(s, VECTOR(0x1p100F), two), two), -0x1p20);
    x = rill_watch(s, VECTOR(1e-30F, 1e30F, 1e30F));
    EXPECT_NEAR(passed_back(1e-30F, rill_prod(s, x, ALL), x), 1e30, 1e-30, 1e-30);
    x = rill_watch(s, VECTOR(0.5F, -0.5F));
    EXPECT_NEAR(passed_back(3e38F, rill_var(s, x, RILL_ALL_AXES, 0, false), x), 1.5e38, -1.5e38);
    EXPECT_NEAR(passed_back(3e38F, rill_std(s, x, RILL_ALL_AXES, 1, false), x), 3e38 * M_SQRT1_2,
                -3e38 * M_SQRT1_2);
}

/* ---- Long sums of float32. Each starts at 2^24, where adding 1 changes nothing. ---- */

NUMERICS_TEST(a_scatter_does_not_stall)
{
    enum { TERMS = 5000 };
    static const int64_t shapes[][2] = {{1, 1}, {1, 300}, {3 * TERMS, 1}, {3 * TERMS, 2}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        int64_t rows = shapes[i][0], columns = shapes[i][1];
        rill_tensor *x = rill_full(s, RILL_FLOAT32, RILL_SHAPE(rows, columns), 0x1p24);
        for (size_t rank = 1; rank < 3; rank++) {
            rill_tensor *last =
                rill_full(s, RILL_INT64, (rill_shape){rank, (int64_t[]){TERMS, columns}}, -1);
            rill_tensor *y = rill_scatter_add(s, x, last, rill_scalar(s, 1), 0);
            EXPECT_NEAR(rill_select(s, y, 0, -1), 0x1p24 + TERMS);
            EXPECT_NEAR(rill_narrow(s, y, 0, 0, rows - 1), 0x1p24);
        }
    }
}

NUMERICS_TEST(a_long_product_does_not_stall)
{
    enum { DEPTH = 3000001 };
    rill_tensor *a = rill_full(s, RILL_FLOAT32, RILL_SHAPE(2, DEPTH), 0.1);
    rill_tensor *y = rill_matmul(s, a, rill_ones(s, RILL_FLOAT32, RILL_SHAPE(DEPTH)));
    struct array totals = array_download(y);
    EXPECT(fabsl(totals.values[1] / DEPTH / 0.1L - 1) < 3e-4);
}
