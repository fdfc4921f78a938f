/* Attention in the CPU's one kernel, and in tiles of other ops. */
#include "ops/op.h"
#include "tests/decomposed.h"
#include "tests/numerics.h"
#include "tests/peaks.h"

#include <sys/mman.h>
#include <unistd.h>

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

TEST_EACH(one_kernel_gives_what_the_separate_ops_do, N_ISAS, ANYWHERE)
{
    static const struct {
        int64_t batch, heads, queries, keys, depth, width;
    } sizes[] = {{2, 3, 16, 16, 8, 8},   {1, 2, 7, 33, 5, 19},   {2, 1, 101, 9, 32, 3},
                 {1, 1, 200, 70, 3, 65}, {1, 1, 5, 1100, 4, 16}, {3, 2, 2, 2, 1, 2},
                 {2, 3, 1, 40, 8, 8},    {1, 2, 9, 1, 4, 1},     {1, 1, 140, 205, 2, 7}};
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
        struct array expected =
            array_download(decomposed_attention(q, k, v, NULL, mask, causal, 0.03));
        expect_array(rill_attention(s, q, k, v, mask, causal, 0.03), &expected, 1,
                     type->dtype == RILL_FLOAT64 ? 1e-12 : 1e-4, "attention");
        arrays_clear();
        rill_scope_clear(s);
    }
}

/* Query 3 has scores that overflow, 5 sees an infinite value, and none sees the NaNs of key 100. A
 * query by itself does not go by FlashAttention. */
TEST_EACH(a_query_that_is_not_finite_leaves_the_others_alone, N_ISAS, ANYWHERE)
{
    enum { QUERIES = 20, KEYS = 110 };
    start_variant(variant);
    rill_random stream = {3};
    rill_tensor *query = F(arange, RILL_INT32, 0, QUERIES, 1),
                *key = F(arange, RILL_INT32, 0, KEYS, 1);
    query = F(expand_dims, query, 1);
    rill_tensor *column = F(expand_dims, key, 1), *in[3];
    for (size_t i = 0; i < 3; i++)
        in[i] = F(random_normal, &stream, RILL_FLOAT32, RILL_SHAPE(i ? KEYS : QUERIES, 4));
    in[0] = IF(EQ(query, N(3)), MUL(F(sign, in[0]), N(3e38)), in[0]);
    in[1] = IF(EQ(column, N(100)), N(NAN), in[1]);
    in[2] = IF(EQ(column, N(100)), N(NAN), IF(EQ(column, N(7)), N(INFINITY), in[2]));
    rill_tensor *mask = IF(EQ(key, N(7)), EQ(query, N(5)), F(not_equal, key, N(100))),
                *rows[QUERIES];
    for (int64_t i = 0; i < QUERIES; i++)
        rows[i] = F(attention, F(narrow, in[0], 0, i, i + 1), in[1], in[2], F(select, mask, 0, i),
                    false, 0);
    struct array expected = array_download(F(concat, rows, QUERIES, 0));
    EXPECT(isfinite(expected.values[3 * 4]) && isinf(expected.values[5 * 4]));
    expect_array(F(attention, in[0], in[1], in[2], mask, false, 0), &expected, 1, 1e-5,
                 "attention");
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
    expect_close(
        F(stop_gradient, decomposed_attention(in[0], in[1], in[2], NULL, in[3], causal, 0.25)),
        plain, "the decomposition", 0);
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

TEST_EACH(a_mixture_may_be_longer_than_one_chain_of_sums, N_ISAS, ANYWHERE)
{
    start_variant(variant);
    enum { KEYS = 3 << 16 };
    rill_tensor *k = F(zeros, RILL_FLOAT32, S(KEYS, 1));
    rill_tensor *v = F(reshape, F(arange, RILL_FLOAT32, 0, 2 * KEYS, 1), S(KEYS, 2));
    for (int64_t queries = 1; queries <= 2; queries++) {
        rill_tensor *y = F(attention, F(narrow, k, 0, 0, queries), k, v, NULL, false, 0);
        struct array expected = array_download(F(add, F(zeros_like, y), VECTOR(KEYS - 1, KEYS)));
        expect_array(y, &expected, 0, 1e-4 * KEYS, "the mean of the values");
    }
}

/* ---- A decoder's cache ---- */

enum { CAPACITY = 70 };

/* [2, heads, CAPACITY, width], with NaN from each sequence's length on. */
static rill_tensor *cache_of(rill_dtype dtype, int64_t heads, int64_t width, rill_tensor *lengths)
{
    rill_tensor *place = F(expand_dims, F(arange, RILL_INT64, 0, CAPACITY, 1), 1);
    rill_tensor *is_used = F(less, place, F(reshape, lengths, S(2, 1, 1, 1)));
    return F(astype, IF(is_used, normal(S(2, heads, CAPACITY, width)), N(NAN)), dtype);
}

/* What a cache of one sequence stands for: attention to the keys in use, with a mask if causal. */
static rill_tensor *attend_to_first(rill_tensor *const in[4], int64_t sequence, int64_t length,
                                    bool causal)
{
    rill_tensor *q = F(select, in[0], 0, sequence), *bias = F(narrow, in[3], -1, 0, length);
    int64_t queries = q->dims[1];
    if (causal)
        bias = IF(F(tril, F(ones, RILL_BOOL, S(queries, length)), length - queries), bias,
                  N(-INFINITY));
    return F(attention, q, F(narrow, F(select, in[1], 0, sequence), 1, 0, length),
             F(narrow, F(select, in[2], 0, sequence), 1, 0, length), bias, false, 0.3);
}

static void expect_like(rill_tensor *x, rill_tensor *expected, const char *what)
{
    struct array values = array_download(expected);
    EXPECT_VALUES(F(all, F(isfinite, expected), ALL), true);
    expect_array(x, &values, 2, x->dtype == RILL_FLOAT64 ? 1e-12 : 1e-5, what);
}

static void expect_cache(rill_dtype dtype, int64_t queries, int64_t key_heads,
                         const int64_t lengths[2], bool causal, bool is_masked)
{
    rill_tensor *length = TENSOR(RILL_INT64, int64_t, S(2, 1), lengths[0], lengths[1]);
    rill_tensor *in[] = {F(astype, normal(S(2, 3, queries, 8)), dtype),
                         cache_of(dtype, key_heads, 8, length),
                         cache_of(dtype, key_heads, 5, length),
                         F(astype, MUL(normal(S(CAPACITY)), N(is_masked)), dtype)};
    for (size_t i = 0; i < 3; i++)
        in[i] = F(watch, in[i]);
    rill_tensor *mask = is_masked ? in[3] : NULL, *found[3], *expected[3];
    rill_tensor *y = F(cached_attention, in[0], in[1], in[2], length, mask, causal, 0.3);
    rill_tensor *plain = F(stack,
                           LIST(attend_to_first(in, 0, lengths[0], causal),
                                attend_to_first(in, 1, lengths[1], causal)),
                           0);
    expect_like(y, plain, "the result");
    expect_like(decomposed_attention(in[0], in[1], in[2], length, mask, causal, 0.3), plain,
                "the decomposition");
    rill_tensor *g = F(astype, normal(tensor_shape(y)), dtype);
    OK(rill_grad(s, MUL(y, g), in, 3, found));
    OK(rill_grad(s, MUL(plain, g), in, 3, expected));
    for (size_t i = 0; i < 3; i++)
        expect_like(found[i], expected[i], "a gradient");
    arrays_clear();
    rill_scope_clear(s);
}

NUMERICS_TEST(a_cache_is_its_first_keys_and_values)
{
    static const int64_t lengths[][2] = {{CAPACITY, 33}, {0, 1}, {5, 64}};
    static const rill_dtype tried[] = {RILL_FLOAT32, RILL_FLOAT16, RILL_FLOAT64, RILL_BFLOAT16};
    uint64_t seed = 3;
    for (size_t i = 0; i < (on_cpu() ? 36 : 4); i++)
        expect_cache(tried[random_below(&seed, on_cpu() ? 4 : 2)], i / 2 % 2 ? 9 : 1,
                     random_below(&seed, 2) ? 3 : 1, lengths[i % 3], i % 2, random_below(&seed, 2));
}

NUMERICS_TEST(a_length_out_of_range_is_an_error)
{
    rill_tensor *x = F(ones, RILL_FLOAT32, S(2, 4, 3));
    for (int64_t length = -1; length <= 5; length += 6) {
        rill_tensor *lengths = INDICES(2, length);
        FAILS(rill_eval(F(cached_attention, x, x, x, lengths, NULL, true, 0)), RILL_ERR_INVALID,
              length < 0 ? "-1 is out of range" : "5 is out of range");
        FAILS(rill_eval(decomposed_attention(x, x, x, lengths, NULL, false, 1)), RILL_ERR_INVALID,
              length < 0 ? "-1 is out of range" : "5 is out of range");
    }
    FAILS(rill_eval(F(cached_attention, x, x, x, NULL, NULL, true, 0)), RILL_ERR_INVALID,
          "cached_attention: operand 4 is NULL");
    FAILS(rill_eval(F(cached_attention, x, x, x, VECTOR(2), NULL, true, 0)), RILL_ERR_INVALID,
          "the length");
    FAILS(rill_eval(F(cached_attention, x, x, x, INDICES(1, 2, 3), NULL, true, 0)),
          RILL_ERR_INVALID, "a length");
    EXPECT_NEAR(F(cached_attention, x, x, x, N(4), NULL, true, 0), 1);
}

/* Only the first page of each cache can be read, so the kernel cannot have touched the rest. */
TEST_EACH(the_cpu_reads_only_the_part_of_a_cache_that_is_in_use, 2 * N_ISAS, ANYWHERE)
{
    start(RILL_OPTIONS(.device = "cpu", .isa = isa_of_variant(variant / 2)));
    rill_dtype dtype = variant % 2 ? RILL_FLOAT16 : RILL_FLOAT32;
    size_t page = (size_t)sysconf(_SC_PAGESIZE), bytes = 1024 * page;
    int64_t used = (int64_t)(page / rill_dtype_size(dtype) / 16);
    char *memory = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(memory != MAP_FAILED && !mprotect(memory, page, PROT_READ | PROT_WRITE));
    rill_tensor *first = F(astype, normal(S(used, 16)), dtype);
    OK(rill_read(first, memory, page));
    rill_tensor *cache = F(adopt, dtype, S(1024 * used, 16), memory, bytes, NULL, NULL);
    for (int64_t queries = 1; queries <= 7; queries += 6) {
        rill_tensor *q = F(narrow, first, 0, 0, queries);
        expect_like(F(cached_attention, q, cache, cache, N(used), NULL, false, 0),
                    F(attention, q, first, first, NULL, false, 0), "the result");
    }
    stop();
    munmap(memory, bytes);
}

/* The inputs are a token, its position and the cache. */
static rill_status decode(rill_scope *scope, rill_tensor *const in[], rill_tensor *out[],
                          void *builds)
{
    ++*(int *)builds;
    rill_tensor *length = rill_add(scope, in[1], rill_scalar(scope, 1));
    out[1] = rill_update_at(scope, in[2], 0, in[1], in[0]);
    out[0] = rill_cached_attention(scope, in[0], out[1], out[1], length, NULL, true, 0);
    return RILL_OK;
}

NUMERICS_TEST(one_plan_decodes_at_every_length)
{
    int builds = 0;
    rill_program *step = rill_program_new(rt, decode, 3, 2, &builds);
    rill_tensor *tokens = F(astype, normal(S(6, 4)), RILL_FLOAT32), *out[2], *results[6];
    out[1] = F(full, RILL_FLOAT32, S(8, 4), NAN);
    for (int64_t i = 0; i < 6; i++) {
        rill_tensor *in[] = {F(narrow, tokens, 0, i, i + 1),
                             F(full, RILL_INT64, RILL_SHAPE_SCALAR, i), out[1]};
        OK(rill_program_run(s, step, in, out));
        results[i] = out[0];
    }
    expect_like(F(concat, results, 6, 0), F(attention, tokens, tokens, tokens, NULL, true, 0),
                "the results");
    EXPECT_EQ(builds, 1);
    rill_program_free(step);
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

static rill_tensor *long_decomposed_attention(void)
{
    rill_tensor *x = peak_floats(RILL_FLOAT32, S(2560, 8));
    return decomposed_attention(x, x, x, NULL, NULL, true, 1);
}

TEST_EACH(attention_does_not_store_its_scores, 2 * N_ISAS, NOT_SANITIZED)
{
    const char *isa = isa_of_variant(variant / 2);
    peak_fn *call = variant % 2 ? long_causal_attention : long_plain_attention;
    for (int order = 0; order <= (isa ? 1 : 2); order++)
        expect_modest_peak(&(struct peak_case){"attention", call, order, order > 0, .isa = isa});
    if (variant % 2)
        expect_modest_peak(&(struct peak_case){"its decomposition", long_decomposed_attention,
                                               .has_tiles = true, .isa = isa});
}
