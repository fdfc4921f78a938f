/* Attention in the CPU's one kernel, and in tiles of other ops. */
#include "ops/library/attention.h"
#include "tests/numerics.h"
#include "tests/peaks.h"

enum masking { NO_MASK, FULL_MASK, KEY_MASK, QUERY_MASK, ADDED_MASK, N_MASKINGS };

static rill_tensor *random_mask(enum masking masking, const struct type *type, int64_t batch,
                                int64_t queries, int64_t keys, uint64_t *seed)
{
    if (masking == NO_MASK)
        return NULL;
    struct array mask = array_random(masking == ADDED_MASK ? type : type_of(RILL_BOOL),
                                     masking == KEY_MASK     ? RILL_SHAPE(batch, 1, 1, keys)
                                     : masking == QUERY_MASK ? RILL_SHAPE(queries, 1)
                                                             : RILL_SHAPE(queries, keys),
                                     seed, false);
    for (size_t i = 0; i < (size_t)mask.dims[mask.rank - 1]; i++) /* a query that sees nothing */
        mask.values[i] = masking == ADDED_MASK ? -INFINITY : 0;
    return array_upload(&mask, seed);
}

/* [batch, heads, rows, width], sometimes cut out of rows as a transformer does. */
static rill_tensor *random_heads(const struct type *type, rill_shape shape, uint64_t *seed)
{
    const int64_t *d = shape.dims;
    bool is_cut = random_below(seed, 2);
    struct array x =
        array_random(type, is_cut ? RILL_SHAPE(d[0], d[2], d[1], d[3]) : shape, seed, false);
    return is_cut ? rill_permute_dims(s, array_upload(&x, NULL), RILL_AXES(0, 2, 1, 3))
                  : array_upload(&x, seed);
}

/* What a backend that declines attention would be given. */
static rill_tensor *decomposed(rill_tensor *q, rill_tensor *k, rill_tensor *v, rill_tensor *mask,
                               bool causal, double scale)
{
    rill_tensor *y = F(zeros_like, F(attention, q, k, v, mask, causal, scale));
    struct attention a = {scale, y->dtype, mask != NULL, causal};
    struct attention_operands in = {RESULT + 1,
                                    {WIDENED(q, y->dtype), WIDENED(k, y->dtype),
                                     WIDENED(v, y->dtype),
                                     mask ? mask : F(ones, RILL_BOOL, RILL_SHAPE(1, 1)), y}};
    return F(astype, attention_decomposed(s, &a, &in), y->dtype);
}

TEST_EACH(one_kernel_gives_the_bits_of_the_separate_ops, N_ISAS, ANYWHERE)
{
    static const struct {
        int64_t batch, heads, queries, keys, depth, width;
    } sizes[] = {{2, 3, 16, 16, 8, 8},   {1, 2, 7, 33, 5, 19},   {2, 1, 101, 9, 32, 3},
                 {1, 1, 200, 70, 3, 65}, {1, 1, 5, 1100, 4, 16}, {3, 2, 2, 2, 1, 2}};
    const rill_dtype tried[] = {RILL_FLOAT32, RILL_FLOAT64, RILL_FLOAT32, RILL_BFLOAT16};
    start_variant(variant);
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(sizes) * N_MASKINGS * 2; i++) {
        const struct type *type = type_of(tried[random_below(&seed, COUNT_OF(tried))]);
        const __typeof__(*sizes) z = sizes[i % COUNT_OF(sizes)];
        int64_t key_heads = random_below(&seed, 2) ? z.heads : 1;
        rill_tensor *q =
            random_heads(type, RILL_SHAPE(z.batch, z.heads, z.queries, z.depth), &seed);
        rill_tensor *k = random_heads(type, RILL_SHAPE(z.batch, key_heads, z.keys, z.depth), &seed);
        rill_tensor *v = random_heads(type, RILL_SHAPE(1, key_heads, z.keys, z.width), &seed);
        rill_tensor *mask = random_mask((enum masking)(i / COUNT_OF(sizes) % N_MASKINGS), type,
                                        z.batch, z.queries, z.keys, &seed);
        bool causal = i >= COUNT_OF(sizes) * N_MASKINGS;
        struct array expected = array_download(decomposed(q, k, v, mask, causal, 0.03));
        expect_array(rill_attention(s, q, k, v, mask, causal, 0.03), &expected, 0, 0, "attention");
        arrays_clear();
        rill_scope_clear(s);
    }
}

/* ---- Tiles ---- */

static rill_random stream = {1};

static rill_tensor *normal(rill_shape shape)
{
    return F(random_normal, &stream, RILL_FLOAT64, shape);
}

/* The formula, which stores the scores. Each query sees a key. */
static rill_tensor *plain_attention(rill_tensor *const in[4], bool causal)
{
    rill_tensor *y = ADD(MUL(F(matmul, in[0], F(matrix_transpose, in[1])), N(0.25)), in[3]);
    if (causal)
        y = IF(F(tril, F(ones, RILL_BOOL, (rill_shape){2, y->dims + y->rank - 2}), 0), y,
               N(-INFINITY));
    return F(matmul, F(softmax, y, -1), in[2]);
}

static void expect_close(rill_tensor *x, rill_tensor *expected, const char *what, int order)
{
    double error, size;
    EXPECT(shape_equal(tensor_shape(x), tensor_shape(expected)));
    OK(rill_item(F(max, F(abs, SUB(x, expected)), ALL), &error));
    OK(rill_item(F(max, F(abs, expected), ALL), &size));
    EXPECT_THAT(error <= 1e-11 * MAX(size, 1), "%s of order %d is off by %g, in values up to %g",
                what, order, error, size);
}

/* Each order differentiates a random mixture of the gradients of the order before. */
static void expect_derivatives(const rill_shape shapes[4], bool causal, int orders)
{
    static const char *const names[] = {"the queries'", "the keys'", "the values'", "the mask's"};
    rill_tensor *in[4], *found[4], *expected[4];
    for (size_t i = 0; i < 4; i++)
        in[i] = F(watch, normal(shapes[i]));
    rill_tensor *y = F(attention, in[0], in[1], in[2], in[3], causal, 0.25);
    rill_tensor *plain = plain_attention(in, causal);
    expect_close(y, plain, "the result", 0);
    expect_close(F(stop_gradient, decomposed(in[0], in[1], in[2], in[3], causal, 0.25)), plain,
                 "the decomposition", 0);
    y = F(sin, y);
    plain = F(sin, plain);
    for (int order = 1; order <= orders; order++) {
        OK(rill_grad(s, y, in, 4, found));
        OK(rill_grad(s, plain, in, 4, expected));
        y = plain = N(0);
        for (size_t i = 0; i < 4; i++) {
            expect_close(found[i], expected[i], names[i], order);
            rill_tensor *weights = normal(shapes[i]);
            y = ADD(y, F(sum, MUL(found[i], weights), ALL));
            plain = ADD(plain, F(sum, MUL(expected[i], weights), ALL));
        }
    }
    rill_scope_clear(s);
}

#define SHAPES(...) ((const rill_shape[]){__VA_ARGS__})
#define S RILL_SHAPE

/* Each has a few more scores than one tile holds. */
TEST_EACH(tiles_give_the_derivatives_of_the_formula, 4, ANYWHERE)
{
    start_variant(variant % N_ISAS);
    if (variant == 0) /* the queries are cut, and the first tile leaves out keys */
        expect_derivatives(SHAPES(S(601, 3), S(450, 3), S(450, 2), S(601, 450)), true, 2);
    if (variant == 1) /* the matrices are cut, and then their queries */
        expect_derivatives(SHAPES(S(2, 1, 511, 2), S(520, 2), S(2, 1, 520, 1), S(1, 520)), false,
                           1);
    if (variant == 2) /* queries and keys are broadcast along the axes that are cut */
        expect_derivatives(SHAPES(S(3, 1, 60, 4), S(25, 64, 4), S(25, 64, 2), S(3, 1, 1, 64)), true,
                           2);
    if (variant == 3) /* the values have more matrices than the scores */
        expect_derivatives(SHAPES(S(70, 2), S(80, 2), S(50, 80, 1), S(70, 1)), false, 2);
}

TEST(attention_has_derivatives_of_high_orders)
{
    start_variant(0);
    expect_derivatives(SHAPES(S(2, 3, 2), S(4, 2), S(2, 4, 3), S(3, 4)), true, 3);
}

enum { LONG = 600 };

/* The last tokens are padding, which no query sees and whose own queries see nothing. */
static void attend_to_padding(double padding, rill_tensor *found[4])
{
    rill_tensor *is_real = F(less, F(arange, RILL_INT32, 0, LONG, 1), N(LONG - 30)), *in[3];
    rill_tensor *column = F(expand_dims, is_real, 1);
    rill_random same = {2};
    for (size_t i = 0; i < 3; i++)
        in[i] = F(watch, IF(column, F(random_normal, &same, RILL_FLOAT32, S(LONG, 2)), N(padding)));
    found[3] = F(attention, in[0], in[1], in[2], AND(is_real, column), true, 0);
    OK(rill_grad(s, F(square, found[3]), in, 3, found));
}

TEST(what_a_mask_hides_has_no_effect_on_any_tile)
{
    start_variant(0);
    rill_tensor *clean[4], *found[4];
    attend_to_padding(1, clean);
    attend_to_padding(NAN, found);
    for (size_t i = 0; i < 4; i++)
        EXPECT_VALUES(F(array_equal, found[i], clean[i]), true);
}

/* Every query sees only the first key. The first tile's part of its value's gradient is too large
 * for float32, and the second takes most of that away. */
TEST(a_gradient_that_fits_is_found_across_tiles)
{
    start_variant(0);
    rill_tensor *x = F(zeros, RILL_FLOAT32, S(LONG, 1)), *v = F(watch, x);
    rill_tensor *place = F(arange, RILL_INT32, 0, LONG, 1);
    rill_tensor *g = IF(F(less_equal, place, N(LONG / 2)), N(0x1p126), N(-0x1p126));
    rill_tensor *y = F(attention, x, x, v, EQ(place, N(0)), false, 0);
    EXPECT_VALUES(F(narrow, gradient(MUL(y, F(expand_dims, g, 1)), v), 0, 0, 2), 0x1p127, 0);
}

/* ---- Memory ---- */

/* Its scores would take 25 MiB, and so would a causal mask of floats. */
static rill_tensor *long_attention(bool causal)
{
    rill_tensor *in[3];
    for (size_t i = 0; i < 3; i++)
        in[i] = peak_floats(RILL_FLOAT32, S(2560, 8));
    return F(attention, in[0], in[1], in[2], NULL, causal, 0);
}

static rill_tensor *long_plain_attention(void)
{
    return long_attention(false);
}

static rill_tensor *long_causal_attention(void)
{
    return long_attention(true);
}

TEST_EACH(attention_does_not_store_its_scores, 2 * N_ISAS, NOT_SANITIZED)
{
    const char *isa = isa_of_variant(variant / 2);
    for (int order = 0; order <= (isa ? 1 : 2); order++)
        expect_modest_peak("attention", variant % 2 ? long_causal_attention : long_plain_attention,
                           order, true, isa);
}
