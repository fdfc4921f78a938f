/* Ops and gradients that avoid a large temporary give what the formula with that temporary does.
 * The values are small whole numbers, so every order of summing them is exact. */
#include "tests/numerics.h"

#define F(op, ...) rill_##op(s, __VA_ARGS__)
#define S RILL_SHAPE

static rill_random stream = {1};

static bool is_complex;

static rill_tensor *whole_reals(rill_shape shape)
{
    return F(astype, F(random_integers, &stream, RILL_INT8, shape, -2, 3), RILL_FLOAT64);
}

static rill_tensor *whole(rill_shape shape)
{
    rill_tensor *x = whole_reals(shape);
    return is_complex ? F(complex, x, whole_reals(shape)) : x;
}

static rill_tensor *weighted(rill_tensor *y, int order, rill_tensor *weights)
{
    return F(real, F(multiply, order == 1 ? F(square, y) : y, weights));
}

static rill_tensor *watched(rill_shape shape)
{
    return F(watch, whole(shape));
}

static void expect_same(rill_tensor *x, rill_tensor *expected)
{
    EXPECT_VALUES(F(array_equal, x, expected), true);
}

/* The values, the gradients of their squares, and the gradients of the first of those. */
static void expect_same_derivatives(rill_tensor *y, rill_tensor *plain, rill_tensor *const in[],
                                    size_t n)
{
    rill_tensor *found[4], *expected[4];
    expect_same(y, plain);
    for (int order = 1; order <= 2; order++) {
        rill_tensor *weights = whole(rill_shape_of(y));
        OK(rill_grad(s, weighted(y, order, weights), in, n, found));
        OK(rill_grad(s, weighted(plain, order, weights), in, n, expected));
        for (size_t i = 0; i < n; i++)
            expect_same(found[i], expected[i]);
        y = found[0];
        plain = expected[0];
    }
    rill_scope_clear(s);
}

TEST_EACH(a_broadcast_factor_gets_the_sum_of_its_gradients, 2, ANYWHERE)
{
    const rill_shape shapes[][2] = {{S(9, 8), S(20, 8, 1)},
                                    {S(1, 9, 8), S(20, 8, 2)},
                                    {S(20, 1, 8), S(1, 8, 9)},
                                    {S(3, 1, 9, 8), S(20, 8, 1)},
                                    {S(20, 1, 1, 8), S(3, 8, 9)},
                                    {S(4, 1, 5, 1, 8), S(6, 1, 8, 7)},
                                    {S(1, 3, 1, 9, 8), S(4, 3, 5, 8, 1)},
                                    {S(7, 1, 9, 1), S(6, 1, 8)}};
    start_variant(0);
    is_complex = variant;
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        rill_tensor *a = watched(shapes[i][0]), *b = watched(shapes[i][1]);
        rill_tensor *terms = F(multiply, F(expand_dims, a, -1), F(expand_dims, b, -3));
        expect_same_derivatives(F(matmul, a, b), F(sum, terms, RILL_AXES(-2), false), LIST(a, b));
    }
}

TEST_EACH(a_broadcast_vector_gets_the_sum_of_its_gradients, 2, ANYWHERE)
{
    const rill_shape shapes[][2] = {{S(12, 1, 12), S(12, 12)},
                                    {S(5, 1, 4, 12, 1), S(6, 1, 12, 7)},
                                    {S(12, 2, 11, 1), S(12, 2, 1, 13)}};
    const int64_t axes[] = {-1, -2, 0};
    start_variant(0);
    is_complex = variant;
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        rill_tensor *a = watched(shapes[i][0]), *b = watched(shapes[i][1]);
        expect_same_derivatives(F(vecdot, a, b, axes[i]),
                                F(sum, F(multiply, F(conj, a), b), RILL_AXES(axes[i]), false),
                                LIST(a, b));
    }
}

/* The first is cut along a label of the output, and the second along one that is summed. */
TEST_EACH(einsum_in_tiles_is_einsum_in_pairs, 4, ANYWHERE)
{
    start_variant(0);
    is_complex = variant / 2;
    rill_tensor *a = watched(S(41, 400)), *b = watched(S(40, 400)), *c = watched(S(40, 400));
    if (variant % 2 == 0) {
        rill_tensor *pair = F(einsum, "ir,jr->ijr", LIST(a, b));
        expect_same_derivatives(F(einsum, "ir,jr,kr->kij", LIST(a, b, c)),
                                F(einsum, "ijr,kr->kij", LIST(pair, c)), LIST(a, b, c));
    } else {
        rill_tensor *d = watched(S(41, 40, 40)), *pair = F(einsum, "ir,jr->ijr", LIST(a, b));
        rill_tensor *plain = F(einsum, "ijk,ijk", LIST(F(einsum, "ijr,kr", LIST(pair, c)), d));
        expect_same_derivatives(F(einsum, "ir,jr,kr,ijk", LIST(a, b, c, d)), plain,
                                LIST(a, b, c, d));
    }
}

/* The axes after the first cannot become one without a copy, so the result is found in tiles too.
 */
TEST_EACH(a_scatter_of_broadcast_terms_is_that_of_their_copies, 4, ANYWHERE)
{
    start_variant(0);
    rill_shape terms = S(4000, 9, 15);
    rill_tensor *x = watched(S(5, 9, 15)), *updates = watched(variant % 2 ? S(4000, 9, 1) : S(15));
    rill_tensor *indices = F(random_integers, &stream, RILL_INT32, S(4000, 1, 15), -5, 5);
    rill_tensor *all_indices = F(add, indices, F(zeros, RILL_INT32, terms));
    rill_tensor *all_updates = F(add, updates, F(zeros, RILL_FLOAT64, terms));
    __typeof__(rill_scatter) *op = variant < 2 ? rill_scatter_add : rill_scatter;
    expect_same_derivatives(op(s, x, indices, updates, 0), op(s, x, all_indices, all_updates, 0),
                            LIST(updates, x));
}

/* ---- Sums over tiles whose first half alone would overflow ---- */

/* Along the first axis, `size` for half of the way, then its negative, and 0 at the end. */
static rill_tensor *rise_and_fall(rill_dtype dtype, rill_shape shape, double size)
{
    int64_t n = *shape.dims, dims[] = {n, 1, 1, 1};
    rill_tensor *at = F(reshape, F(arange, dtype, 0, (double)n, 1), (rill_shape){shape.rank, dims});
    rill_tensor *signs = F(sign, F(subtract, F(scalar, (double)n / 2 - 0.5), at));
    signs = F(where, F(less, at, F(scalar, (double)n - 1)), signs, F(scalar, 0));
    return F(multiply, signs, F(full, dtype, shape, size));
}

TEST_EACH(a_sum_over_tiles_that_fits_does_not_overflow_on_the_way, 2, ANYWHERE)
{
    start_variant(0);
    rill_dtype dtype = variant ? RILL_FLOAT64 : RILL_FLOAT32;
    double top = variant ? 0x1p1023 : 0x1p127;

    rill_tensor *k = F(watch, F(zeros, dtype, S(512, 1)));
    rill_tensor *v = F(subtract, F(eye, dtype, 512, 1, 0), F(eye, dtype, 512, 1, -1));
    rill_tensor *y = F(attention, rise_and_fall(dtype, S(4096, 1), top), k, v, NULL, false, 1);
    EXPECT_VALUES(F(narrow, gradient(y, k), 0, 0, 3), top / 512, -top / 512, 0);

    rill_tensor *ones = F(ones, dtype, S(1024, 64)), *some = F(narrow, ones, 1, 0, 32);
    y = F(einsum, "ri,rj,rk,ijk",
          LIST(rise_and_fall(dtype, S(1024, 32), top), some, ones,
               F(full, dtype, S(32, 32, 64), 0x1p-16)));
    EXPECT_VALUES(y, top);

    rill_tensor *updates = F(watch, F(zeros, dtype, S(1024)));
    y = F(scatter_add, F(zeros, dtype, S(3, 1024)),
          F(astype, F(add, rise_and_fall(dtype, S(2048, 1), 1), F(scalar, 1)), RILL_INT32), updates,
          0);
    rill_tensor *slopes = F(reshape, F(astype, DOUBLES(-top, 0, top), dtype), S(3, 1));
    EXPECT_VALUES(F(unique_values, gradient(F(multiply, y, slopes), updates)), top);

    rill_tensor *weights = F(watch, F(zeros, dtype, S(1, 1, 3, 3)));
    y = F(conv, F(ones, dtype, S(64, 1, 66, 66)), weights, NULL, NULL);
    y = F(multiply, y, rise_and_fall(dtype, rill_shape_of(y), top / 4096));
    EXPECT_VALUES(F(unique_values, gradient(y, weights)), top);
}

TEST(a_sum_over_tiles_of_16_bit_floats_is_rounded_once)
{
    start_variant(0);
    rill_tensor *updates = F(watch, F(zeros, RILL_BFLOAT16, S(1024)));
    rill_tensor *y = F(scatter_add, F(zeros, RILL_BFLOAT16, S(1, 1024)),
                       F(zeros, RILL_INT32, S(50 * 255, 1)), updates, 0);
    EXPECT_VALUES(F(unique_values, gradient(y, updates)), 12736); /* the nearest to 12,750 */
}

TEST(a_result_that_no_memory_could_hold_fails_at_its_first_tile)
{
    start_variant(0);
    rill_tensor *y = F(resize, F(ones, RILL_FLOAT32, S(1, 1, 2)), S((int64_t)1 << 42), NULL);
    FAILS(rill_eval(y), RILL_ERR_MEMORY, "result");
}
