/* Reductions, products and row normalisations against the reference. */
#include "tests/array.h"

/* ---- Reductions ---- */

/* A tolerance that only lets the extreme of +0 and -0 be either. */
#define EITHER_ZERO 0x1p-1074

enum fold { SUM, PROD, MEAN, MAX, MIN, ARGMAX, ARGMIN, N_FOLDS };
static const char *const fold_names[] = {"sum", "prod", "mean", "max", "min", "argmax", "argmin"};

static rill_tensor *call_fold(enum fold fold, rill_tensor *x, rill_axes axes, bool keepdims)
{
    static rill_tensor *(*const over_axes[])(rill_scope *, rill_tensor *, rill_axes, bool) = {
        rill_sum, rill_prod, rill_mean, rill_max, rill_min};
    return fold < ARGMAX
               ? over_axes[fold](s, x, axes, keepdims)
               : (fold == ARGMAX ? rill_argmax : rill_argmin)(s, x, axes.axes[0], keepdims);
}

static const struct type *fold_type(enum fold fold, const struct type *type)
{
    if (fold >= ARGMAX || (fold <= PROD && type->kind != 'f'))
        return type_of(fold <= PROD && type->kind == 'u' ? RILL_UINT64 : RILL_INT64);
    return type;
}

/* `reduced` has a bit for each axis. The result keeps its dims. */
static struct array fold_exactly(enum fold fold, const struct array *x, unsigned reduced)
{
    int64_t dims[MOST_AXES];
    for (size_t i = 0; i < x->rank; i++)
        dims[i] = reduced >> i & 1 ? 1 : x->dims[i];
    rill_shape shape = {x->rank, dims};
    struct array out = array_new(fold_type(fold, x->type), shape), best = array_new(x->type, shape);
    struct array seen = array_new(x->type, shape), numbering = array_new(x->type, shape);
    for (size_t i = 0; i < out.count; i++)
        numbering.values[i] = i, out.values[i] = fold == PROD;
    for (size_t i = 0; i < x->count; i++) {
        size_t at = (size_t)array_at(&numbering, x, i);
        number v = x->values[i], *o = &out.values[at], *b = &best.values[at],
               index = seen.values[at]++;
        if (fold <= MEAN && out.type->kind == 'f')
            *o = fold == PROD ? *o * v : *o + v;
        else if (fold <= MEAN)
            *o = wrap_to(out.type,
                         fold == PROD ? low_bits(*o) * low_bits(v) : low_bits(*o) + low_bits(v));
        else if (index == 0 ||
                 (!isnan(*b) && (isnan(v) || (fold % 2 == MAX % 2 ? v > *b : v < *b))))
            *b = v, *o = fold >= ARGMAX ? index : v;
    }
    for (size_t i = 0; i < out.count; i++)
        out.values[i] = round_to(out.type, out.values[i] / (fold == MEAN ? seen.values[i] : 1));
    return out;
}

static void check_fold(enum fold fold, const struct type *type, rill_shape shape, unsigned reduced,
                       uint64_t *seed)
{
    bool rounds = fold <= MEAN && type->kind == 'f';
    struct array x = array_random(type, shape, seed, !rounds && random_below(seed, 2));
    for (size_t i = 0; rounds && fold == PROD && i < x.count; i++)
        x.values[i] = round_to(type, i % 50 ? 1 : 1 + x.values[i] / 256);
    int64_t axes[MOST_AXES];
    size_t n = 0;
    for (size_t i = 0; i < shape.rank; i++)
        if (reduced >> i & 1)
            axes[n++] = (int64_t)i - (random_below(seed, 2) ? (int64_t)shape.rank : 0);
    struct array expected = fold_exactly(fold, &x, reduced);
    double terms = (double)x.count / (double)MAX(expected.count, 1);
    double noise =
        ldexp(fold == MEAN ? 16 : 16 * sqrt(terms) * log2(2 + terms), -MAX(type->digits, 24));
    rill_tensor *result = call_fold(fold, array_upload(&x, seed), (rill_axes){n, axes}, true);
    expect_array(result, &expected, rounds, rounds ? noise : EITHER_ZERO, fold_names[fold]);
    arrays_clear();
}

TEST_EVERYWHERE(each_reduction_matches_the_reference_in_each_dtype)
{
    uint64_t seed = 4;
    for (enum fold fold = 0; fold < N_FOLDS; fold++)
        for (const struct type *type = types; type < types + N_TYPES; type++)
            for (unsigned reduced = 1; reduced <= 2; reduced++)
                if (in_sample(&seed, 20) && (fold != MEAN || type->kind == 'f'))
                    check_fold(fold, type, RILL_SHAPE(11, 601), reduced, &seed);
}

TEST_EVERYWHERE(reductions_cover_any_axes_and_sizes)
{
    const rill_shape shapes[] = {RILL_SHAPE(3, 4, 5, 2),  RILL_SHAPE(300001),
                                 RILL_SHAPE(2, 70001, 2), RILL_SHAPE(270, 2100),
                                 RILL_SHAPE(9000, 3),     RILL_SHAPE(1, 33, 1)};
    uint64_t seed = 5;
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        for (unsigned reduced = 0; reduced < 1U << shapes[i].rank; reduced++) {
            bool one_axis = __builtin_popcount(reduced) == 1;
            if (!in_sample(&seed, 6) || (reduced == 0 && i > 0))
                continue;
            check_fold(SUM, type_of(i % 2 ? RILL_FLOAT32 : RILL_INT32), shapes[i], reduced, &seed);
            check_fold(one_axis ? ARGMIN : MAX, type_of(i % 2 ? RILL_INT8 : RILL_FLOAT32),
                       shapes[i], reduced, &seed);
        }
    }
}

static number first_value(rill_tensor *t)
{
    return array_download(t).values[0];
}

TEST_EVERYWHERE(a_nan_in_any_position_wins)
{
    enum { N = 100 };
    static float values[N][N];
    for (int i = 0; i < N; i++)
        values[i][N - 1] = values[i][i] = NAN;
    rill_tensor *x = rill_from(s, RILL_FLOAT32, RILL_SHAPE(N, N), values, sizeof values);
    struct array largest = array_download(rill_max(s, x, RILL_AXES(1), false));
    struct array where = array_download(rill_argmax(s, x, 1, false));
    for (int i = 0; i < N; i++)
        EXPECT(isnan(largest.values[i]) && where.values[i] == i);
    x = rill_from(s, RILL_FLOAT32, RILL_SHAPE(5), (float[]){2, 3, 0, 3, 3}, 20);
    EXPECT_EQ(first_value(rill_argmax(s, x, 0, false)), 1);
}

TEST_IF(reductions_of_nothing_and_over_nothing, ON_EACH_DEVICE)
{
    start_variant(0);
    rill_tensor *none = rill_from(s, RILL_FLOAT32, RILL_SHAPE(2, 0), NULL, 0);
    EXPECT_EQ(first_value(rill_sum(s, none, RILL_ALL_AXES, false)), 0);
    EXPECT_EQ(first_value(rill_prod(s, none, RILL_AXES(1), false)), 1);
    EXPECT(isnan(first_value(rill_mean(s, none, RILL_AXES(1), false))));
    EXPECT_EQ(array_download(rill_max(s, none, RILL_AXES(0), false)).count, 0);
    FAILS(rill_eval(rill_max(s, none, RILL_ALL_AXES, false)), RILL_ERR_INVALID,
          "max: axis 1 of shape [2, 0] is empty");
    EXPECT_EQ(first_value(rill_max(s, rill_scalar(s, 4), RILL_ALL_AXES, true)), 4);
}

TEST_IF(a_float32_sum_of_100_million_ones_is_accurate, ON_EACH_DEVICE)
{
    start_variant(0);
    rill_tensor *ones = rill_full(s, RILL_FLOAT32, RILL_SHAPE(100000000), 1);
    EXPECT(fabsl(first_value(rill_sum(s, ones, RILL_ALL_AXES, false)) - 1e8) <= 100);
}

TASK(set_the_last_of_4_gigabytes)
{
    memset(buffers[0], 0, (size_t)1 << 32);
    ((char *)buffers[0])[UINT32_MAX] = 1;
    return RILL_OK;
}

TEST_IF(indices_may_pass_32_bits, FULL_ONLY)
{
    start(NULL);
    rill_data *data = rill_data_new(rt, (size_t)1 << 32);
    OK(SUBMIT(group, set_the_last_of_4_gigabytes, NULL, {data, RILL_WRITE}));
    rill_tensor *x = rill_from_data(s, data, RILL_UINT8, RILL_SHAPE(INT64_C(1) << 32));
    rill_data_release(data);
    EXPECT_EQ(first_value(rill_max(s, x, RILL_ALL_AXES, false)), 1);
    EXPECT_EQ(first_value(rill_argmax(s, x, 0, false)), UINT32_MAX);
}

/* The same without the memory, which a device may not have: the 1 is where two 1s cross. */
TEST_IF(indices_may_pass_32_bits_in_a_fused_map, FULL_ONLY | ON_EACH_DEVICE)
{
    static uint8_t edge[1 << 16];
    edge[sizeof edge - 1] = 1; /* as an initialiser, this takes clang-tidy minutes */
    start_variant(0);
    rill_tensor *x =
        rill_multiply(s, rill_from(s, RILL_UINT8, RILL_SHAPE(1 << 16, 1), edge, sizeof edge),
                      rill_from(s, RILL_UINT8, RILL_SHAPE(1 << 16), edge, sizeof edge));
    EXPECT_EQ(first_value(rill_sum(s, x, RILL_ALL_AXES, false)), 1);
}

/* ---- Products ---- */

static struct array multiply_exactly(const struct array *a, const struct array *b, rill_shape shape)
{
    struct array out = array_new(a->type, shape);
    size_t k = (size_t)a->dims[a->rank - 1];
    size_t m = a->rank > 1 ? (size_t)a->dims[a->rank - 2] : 1,
           n = b->rank > 1 ? (size_t)b->dims[b->rank - 1] : 1;
    struct array batches =
        array_new(a->type, (rill_shape){shape.rank - (a->rank > 1) - (b->rank > 1), shape.dims});
    struct array numbering[2];
    for (size_t side = 0; side < 2; side++) {
        const struct array *x = side ? b : a;
        numbering[side] = array_new(x->type, (rill_shape){MAX(x->rank, 2) - 2, x->dims});
        for (size_t i = 0; i < numbering[side].count; i++)
            numbering[side].values[i] = i;
    }
    for (size_t i = 0; i < out.count; i++) {
        const number *row =
            a->values + ((size_t)array_at(&numbering[0], &batches, i / n / m) * m + i / n % m) * k;
        const number *column =
            b->values + (size_t)array_at(&numbering[1], &batches, i / n / m) * k * n + i % n;
        number sum = 0;
        for (size_t j = 0; j < k; j++)
            sum += row[j] * column[j * n];
        out.values[i] =
            a->type->kind == 'f' ? round_to(a->type, sum) : wrap_to(a->type, low_bits(sum));
    }
    return out;
}

TEST_IF(products_match_the_reference, ON_EACH_DEVICE)
{
    const rill_shape cases[][3] = {
        {RILL_SHAPE(5, 7), RILL_SHAPE(7, 3), RILL_SHAPE(5, 3)},
        {RILL_SHAPE(7), RILL_SHAPE(7), RILL_SHAPE_SCALAR},
        {RILL_SHAPE(4), RILL_SHAPE(3, 4, 5), RILL_SHAPE(3, 5)},
        {RILL_SHAPE(2, 3, 4), RILL_SHAPE(4), RILL_SHAPE(2, 3)},
        {RILL_SHAPE(2, 1, 3, 4), RILL_SHAPE(5, 4, 2), RILL_SHAPE(2, 5, 3, 2)},
        {RILL_SHAPE(6, 9, 33), RILL_SHAPE(33, 2), RILL_SHAPE(6, 9, 2)},
        {RILL_SHAPE(9, 1), RILL_SHAPE(1, 8), RILL_SHAPE(9, 8)},
        {RILL_SHAPE(3, 0), RILL_SHAPE(0, 2), RILL_SHAPE(3, 2)},
        {RILL_SHAPE(0, 3, 2), RILL_SHAPE(2, 2), RILL_SHAPE(0, 3, 2)},
        {RILL_SHAPE(531, 20), RILL_SHAPE(20, 601), RILL_SHAPE(531, 601)},
    };
    const rill_dtype tried[] = {RILL_FLOAT32,  RILL_FLOAT64, RILL_FLOAT16,
                                RILL_BFLOAT16, RILL_INT32,   RILL_UINT8};
    start_variant(0);
    uint64_t seed = 6;
    for (size_t i = 0; i < COUNT_OF(cases) * COUNT_OF(tried) * 2; i++) {
        const rill_shape *shapes = cases[i % COUNT_OF(cases)];
        const struct type *type = type_of(tried[i / COUNT_OF(cases) / 2]);
        if (type->dtype != RILL_FLOAT32 &&
            (!in_sample(&seed, 16) || (type->digits == 53 && !on_cpu() && !test_full)))
            continue;
        struct array a = array_random(type, shapes[0], &seed, false),
                     b = array_random(type, shapes[1], &seed, false);
        struct array expected = multiply_exactly(&a, &b, shapes[2]);
        expect_array(rill_matmul(s, array_upload(&a, &seed), array_upload(&b, &seed)), &expected, 1,
                     ldexp(512, -MAX(type->digits, 24)), "matmul");
        arrays_clear();
    }
}

TEST_IF(a_map_on_a_product_sees_each_element_at_its_place, ON_EACH_DEVICE)
{
    start_variant(0);
    uint64_t seed = 7;
    const struct type *whole = type_of(RILL_INT16);
    struct array a = array_random(whole, RILL_SHAPE(2, 530, 16), &seed, false);
    struct array b = array_random(whole, RILL_SHAPE(2, 16, 600), &seed, false);
    struct array bias = array_random(whole, RILL_SHAPE(530, 1), &seed, false);
    struct array expected = multiply_exactly(&a, &b, RILL_SHAPE(2, 530, 600));
    for (size_t i = 0; i < expected.count; i++)
        expected.values[i] += array_at(&bias, &expected, i);
    rill_tensor *x = rill_astype(s, array_upload(&a, NULL), RILL_FLOAT32);
    rill_tensor *y = rill_astype(s, array_upload(&b, NULL), RILL_FLOAT32);
    rill_tensor *z = rill_astype(s, array_upload(&bias, NULL), RILL_FLOAT32);
    for (int narrows = 0; narrows < 2; narrows++) {
        expected.type = narrows ? whole : type_of(RILL_FLOAT32);
        rill_tensor *sum = rill_add(s, rill_matmul(s, x, y), z);
        expect_array(rill_astype(s, sum, expected.type->dtype), &expected, 0, 1e-9,
                     "matmul and add");
    }
}

/* ---- Rows ---- */

static struct array normalise_exactly(const struct array *x, size_t axis, bool softmax)
{
    struct array wide = *x;
    wide.type = type_of(RILL_FLOAT64);
    struct array centre = fold_exactly(softmax ? MAX : MEAN, &wide, 1U << axis);
    struct array out = array_new(wide.type, (rill_shape){x->rank, x->dims}),
                 spread = array_new(wide.type, (rill_shape){x->rank, x->dims});
    for (size_t i = 0; i < x->count; i++) {
        number d = x->values[i] - array_at(&centre, x, i);
        out.values[i] = softmax ? expl(d) : d;
        spread.values[i] = softmax ? expl(d) : d * d;
    }
    struct array total = fold_exactly(softmax ? SUM : MEAN, &spread, 1U << axis);
    for (size_t i = 0; i < x->count; i++)
        out.values[i] /= softmax ? array_at(&total, x, i) : sqrtl(array_at(&total, x, i) + 1e-5);
    out.type = x->type;
    return out;
}

TEST_EVERYWHERE(softmax_and_layer_norm_match_the_reference)
{
    const rill_shape shapes[] = {RILL_SHAPE(3, 5, 7), RILL_SHAPE(1), RILL_SHAPE(4, 0),
                                 RILL_SHAPE(2, 5003), RILL_SHAPE(700, 100)};
    uint64_t seed = 8;
    for (const struct type *type = type_of(RILL_FLOAT16); type < types + N_TYPES; type++) {
        for (const rill_shape *shape = shapes; shape < shapes + COUNT_OF(shapes); shape++) {
            if (!in_sample(&seed, 5))
                continue;
            size_t axis = random_below(&seed, shape->rank), last = shape->rank - 1;
            struct array x = array_random(type, *shape, &seed, false);
            struct array gain =
                array_random(type, (rill_shape){1, shape->dims + last}, &seed, false);
            struct array expected = normalise_exactly(&x, axis, true);
            expect_array(rill_softmax(s, array_upload(&x, &seed), (int64_t)axis), &expected,
                         type->digits < 24 ? 1 : 16, 0, "softmax");

            expected = normalise_exactly(&x, last, false);
            for (size_t i = 0; i < x.count; i++)
                expected.values[i] = (expected.values[i] + 1) * array_at(&gain, &x, i);
            rill_tensor *g = array_upload(&gain, NULL);
            expect_array(rill_layer_norm(s, array_upload(&x, &seed), g, g, 1e-5), &expected, 1,
                         ldexp(128, -MAX(type->digits, 24)), "layer_norm");
            arrays_clear();
        }
    }
}

TEST_EVERYWHERE(large_values_do_not_overflow_a_row)
{
    float out[3];
    rill_tensor *x =
        rill_from(s, RILL_FLOAT32, RILL_SHAPE(3), (float[]){1000, 1000, -INFINITY}, 12);
    OK(rill_read(rill_softmax(s, x, 0), out, sizeof out));
    EXPECT(out[0] == 0.5 && out[1] == 0.5 && out[2] == 0);
    x = rill_from(s, RILL_FLOAT32, RILL_SHAPE(3), (float[]){1e7F - 1, 1e7F, 1e7F + 1}, 12);
    OK(rill_read(rill_layer_norm(s, x, NULL, NULL, 0), out, sizeof out));
    EXPECT(fabs(out[0] + sqrt(1.5)) < 1e-6 && out[1] == 0 && out[2] == -out[0]);
}
