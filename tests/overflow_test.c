/* Sums of products that fit, though their terms do not. See also tests/numpy/test_overflow.py. */
#include "tests/decomposed.h"
#include "tests/numerics.h"

/* `x`, with `count` copies of it along a new axis. */
static rill_tensor *repeated(rill_tensor *x, int64_t axis, int64_t count)
{
    return rill_repeat(s, rill_expand_dims(s, x, axis),
                       rill_full(s, RILL_INT64, RILL_SHAPE_SCALAR, count), axis);
}

static const struct {
    rill_dtype dtype;
    double most, root; /* near the largest value, and a power of two whose square is far past it */
} ranges[] = {{RILL_FLOAT32, 3e38, 0x1p100}, {RILL_FLOAT64, 1.5e308, 0x1p900}};

NUMERICS_TEST(matrix_products_that_fit_do_not_overflow_on_the_way)
{
    static const int64_t sides[][2] = {{1, 1}, {1, 50}, {50, 1}, {31, 70}};
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        double most = ranges[i].most, root = ranges[i].root * 1.1;
        rill_tensor *a = rill_astype(s, DOUBLES(most, most, -most), ranges[i].dtype);
        rill_tensor *b = rill_astype(s, DOUBLES(root, root, 3), ranges[i].dtype);
        const struct {
            rill_tensor *row, *column;
            number product;
        } cases[] = {
            {a, VECTOR(1, 1, 1), most},         {a, VECTOR(4, -1, 3.5F), -most / 2},
            {a, VECTOR(-2, -2, -1), -INFINITY}, {a, VECTOR(-2, -2, -INFINITY), INFINITY},
            {a, VECTOR(2, 2, NAN), NAN},        {b, rill_multiply(s, b, VECTOR(1, -1, 1)), 9},
        };
        for (size_t j = 0; j < COUNT_OF(cases); j++) {
            EXPECT_NEAR(rill_vecdot(s, cases[j].row, cases[j].column, 0), cases[j].product);
            for (size_t k = 0; k < COUNT_OF(sides); k++)
                EXPECT_NEAR(rill_matmul(s, repeated(cases[j].row, 0, sides[k][0]),
                                        repeated(cases[j].column, 1, sides[k][1])),
                            cases[j].product);
        }
    }
}

NUMERICS_TEST(the_parts_of_a_long_product_need_not_fit)
{
    rill_tensor *signs = rill_sign(s, rill_arange(s, RILL_FLOAT32, -39999.5, 40001, 1));
    rill_tensor *huge = rill_full(s, RILL_FLOAT32, RILL_SHAPE(2, 80001), 0x1p126);
    EXPECT_NEAR(rill_matmul(s, huge, signs), 0x1p126);
    EXPECT_NEAR(rill_vecdot(s, huge, signs, -1), 0x1p126);
}

NUMERICS_TEST(a_scalar_in_a_product_need_not_fit)
{
    rill_tensor *x = VECTOR(1e-30F, 2);
    rill_tensor *huge =
        rill_where(s, rill_less(s, x, rill_scalar(s, 1)), rill_scalar(s, 1e50), rill_scalar(s, 1));
    EXPECT_NEAR(rill_matmul(s, x, huge), 1e20);
    EXPECT_NEAR(rill_vecdot(s, huge, x, 0), 1e20);
    EXPECT_NEAR(rill_einsum(s, "i,i", (rill_tensor *[]){x, huge}, 2), 1e20);
    rill_shape image = RILL_SHAPE(1, 1, 1, 2);
    EXPECT_NEAR(rill_conv2d(s, rill_reshape(s, huge, image), rill_reshape(s, x, image), NULL, NULL),
                1e20);
}

NUMERICS_TEST(scatters_that_fit_do_not_overflow_on_the_way)
{
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        double most = ranges[i].most;
        rill_tensor *x = rill_astype(s, DOUBLES(most, 1e-37, -most), ranges[i].dtype);
        rill_tensor *terms = DOUBLES(most, 1e-37, -most, -most, -1e-37, 0);
        for (int64_t n = 1; n < 100; n *= 50) {
            rill_tensor *places = rill_remainder(s, rill_arange(s, RILL_INT64, 0, 6 * n, 1),
                                                 rill_full(s, RILL_INT64, RILL_SHAPE_SCALAR, 3));
            rill_tensor *all = rill_tile(s, rill_astype(s, terms, ranges[i].dtype), RILL_SHAPE(n));
            EXPECT_NEAR(rill_scatter_add(s, x, places, all, 0), most, 1e-37, -INFINITY);
        }
    }
}

/* The first query's scores are far too large, the second's are far too small, and the third has
 * two that fit beside those. */
NUMERICS_TEST(attention_is_found_whatever_its_scores)
{
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        double root = ranges[i].root;
        rill_tensor *q = DOUBLES(root, 0, -root, 0, -root, 1);
        rill_tensor *k = DOUBLES(root, 0, 2 * root, 0, 2 * root, 0, 0, log(3), 0, 0);
        q = rill_astype(s, rill_reshape(s, q, RILL_SHAPE(3, 2)), ranges[i].dtype);
        k = rill_astype(s, rill_reshape(s, k, RILL_SHAPE(5, 2)), ranges[i].dtype);
        rill_tensor *mask =
            FLOATS(RILL_SHAPE(3, 5), 0, 0, 0, 0, 0, 0, 0, 0, -INFINITY, -INFINITY, 0, 0, 0, 0, 0);
        rill_tensor *v = rill_eye(s, RILL_FLOAT32, 5, 5, 0);
        v = rill_watch(s, v);
        for (int is_whole = 0; is_whole < 2; is_whole++)
            EXPECT_NEAR(is_whole ? rill_attention(s, q, k, v, mask, false, 1)
                                 : decomposed_attention(q, k, v, NULL, mask, false, 1),
                        0, 0.5, 0.5, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0.75, 0.25);
        rill_tensor *y = rill_attention(s, q, k, v, NULL, false, 1);
        EXPECT_NEAR(rill_select(s, gradient(y, v), 1, 0), 0, 0.5, 0.5, 1.25, 0.75);
    }
}

/* The scores are log(3) and 0, so making room for larger ones must not lose them. The last key is
 * hidden. */
NUMERICS_TEST(attention_keeps_the_small_elements_of_queries)
{
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        double root = ranges[i].root, most = ranges[i].most, half = sqrt(root);
        const double cases[][4] = {/* the query, the first key's second element, and the scale */
                                   {most, 1 / root, root, 1},
                                   {0, 1 / half, 1 / half, root}};
        for (size_t j = 0; j < COUNT_OF(cases); j++) {
            const double *c = cases[j];
            rill_tensor *q = rill_reshape(s, DOUBLES(c[0], c[1]), RILL_SHAPE(1, 2));
            rill_tensor *k = DOUBLES(0, c[2] * log(3), 0, 0, most, most);
            q = rill_astype(s, q, ranges[i].dtype);
            k = rill_astype(s, rill_reshape(s, k, RILL_SHAPE(3, 2)), ranges[i].dtype);
            rill_tensor *v = rill_watch(s, rill_eye(s, RILL_FLOAT32, 3, 3, 0));
            rill_tensor *mask = FLOATS(RILL_SHAPE(3), 0, 0, -INFINITY);
            EXPECT_NEAR(rill_attention(s, q, k, v, mask, false, c[3]), 0.75, 0.25, 0);
            EXPECT_NEAR(decomposed_attention(q, k, v, NULL, mask, false, c[3]), 0.75, 0.25, 0);
        }
    }
}

NUMERICS_TEST(attention_takes_a_scale_beyond_its_dtype)
{
    rill_tensor *x = rill_eye(s, RILL_FLOAT32, 64, 64, 0);
    rill_tensor *y = rill_attention(s, x, x, x, NULL, false, 1e40);
    EXPECT_NEAR(rill_max(s, rill_abs(s, rill_subtract(s, y, x)), RILL_ALL_AXES, false), 0);
}
