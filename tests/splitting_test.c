/* Kernels that cut one long row, or a few, among the workers. The sizes are just past those at
 * which they begin to. Each result has the same bits with any number of workers, and is checked
 * against a plain loop. */
#include "tests/test.h"

#include <math.h>

enum { LONG = 5 * (1 << 16) + 37, ROOM = 4 * LONG };

static uint64_t seed = 1;
static double xs[ROOM], ys[ROOM], expected[ROOM], results[ROOM];
static int64_t places[ROOM];

/* What a job needs to know. */
static rill_dtype dtype;
static int64_t outer, extent, inner;
static int way;
static size_t memory_limit;

static double uniform(void)
{
    return (double)(random_next(&seed) >> 40) * 0x1p-24;
}

static rill_tensor *tensor_of(const double *values, rill_shape shape)
{
    size_t count = 1;
    for (size_t i = 0; i < shape.rank; i++)
        count *= (size_t)shape.dims[i];
    rill_tensor *t =
        rill_astype(s, rill_from(s, RILL_FLOAT64, shape, values, count * sizeof *values), dtype);
    OK(rill_eval(t));
    return t;
}

/* Leaves the job's values in `results`, and returns how many they are. */
static size_t on_any_workers(rill_tensor *(*job)(void))
{
    static const size_t counts[] = {1, 2, 7, 24};
    static double later[ROOM];
    size_t n = 1;
    setenv("HWLOC_SYNTHETIC", "core:24 pu:1", 1); /* so that all of them take parts */
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        start(RILL_OPTIONS(.workers = counts[i], .memory = memory_limit));
        rill_tensor *y = rill_reshape(s, rill_astype(s, job(), RILL_FLOAT64), RILL_SHAPE(-1));
        OK(rill_eval(y));
        EXPECT((n = (size_t)rill_dim(y, 0)) <= ROOM);
        OK(rill_read(y, i ? later : results, n * sizeof(double)));
        EXPECT_THAT(!i || !memcmp((void *)later, (void *)results, n * sizeof(double)),
                    "%zu workers give other bits", counts[i]);
        stop();
    }
    return n;
}

/* The tolerance is relative, for values above 1. Without one, the bits must match. */
static void expect_from(rill_tensor *(*job)(void), int64_t count, double tolerance)
{
    EXPECT_EQ(on_any_workers(job), count);
    for (int64_t i = 0; i < count; i++) {
        double x = results[i], wanted = expected[i];
        bool is_near = tolerance && fabs(x - wanted) <= tolerance * fmax(fabs(wanted), 1);
        EXPECT_THAT(is_near || !memcmp((void *)&x, (void *)&wanted, sizeof x),
                    "element %ld is %.17g, not %.17g", (long)i, x, wanted);
    }
}

/* ---- Scans and reductions ---- */

static rill_tensor *running_sums(void)
{
    return rill_cumulative_sum(s, tensor_of(xs, RILL_SHAPE(outer, extent, inner)), 1, false);
}

TEST_EACH(running_sums_carry_between_chunks_and_never_fall, 6, ANYWHERE)
{
    static const int64_t shapes[][3] = {{1, LONG, 1},   {1, LONG, 1},     {2, LONG / 3, 3},
                                        {1, 270, 2050}, {1, LONG / 9, 9}, {LONG / 9, 5, 1}};
    dtype = variant == 1 ? RILL_INT64 : variant % 2 ? RILL_FLOAT32 : RILL_FLOAT64;
    outer = shapes[variant][0], extent = shapes[variant][1], inner = shapes[variant][2];
    int64_t count = outer * extent * inner;
    for (int64_t i = 0; i < count; i++) {
        xs[i] = uniform() < 0.8 ? 0 : dtype == RILL_INT64 ? floor(99 * uniform()) : uniform() / 3;
        expected[i] = xs[i] + (i / inner % extent ? expected[i - inner] : 0);
    }
    expect_from(running_sums, count, dtype == RILL_FLOAT32 ? 2e-7 : 1e-13);
    for (int64_t i = 0; i < count; i++)
        if (i / inner % extent)
            EXPECT(xs[i] ? results[i] >= results[i - inner] : results[i] == results[i - inner]);
}

TEST(a_running_sum_that_fits_is_found_though_a_chunks_own_does_not)
{
    dtype = RILL_FLOAT64, outer = inner = 1, extent = LONG;
    xs[5] = -0x1p1023;
    xs[LONG / 2] = xs[LONG / 2 + 1] = 0x1p1023;
    for (int64_t i = 1; i < LONG; i++)
        expected[i] = expected[i - 1] + xs[i];
    expect_from(running_sums, LONG, 1e-15);
}

static rill_tensor *running_products(void)
{
    return rill_cumulative_prod(s, tensor_of(xs, RILL_SHAPE(extent, inner)), 0, false);
}

enum { IN_RANGE, OWN_UNDERFLOWS, OWN_OVERFLOWS, HAS_A_ZERO, N_RANGES };

/* In the middle of a later chunk, its own product leaves the range and comes back. */
TEST_EACH(running_products_keep_their_digits_whatever_a_chunks_own_does, 2 * N_RANGES, ANYWHERE)
{
    int range = variant / 2;
    dtype = RILL_FLOAT64, inner = variant % 2 ? 64 : 1, extent = LONG / inner;
    for (int64_t i = 0; i < extent * inner; i++)
        xs[i] = 1 + (uniform() - 0.5) / 1000;
    double far = range == OWN_UNDERFLOWS ? 1e-160 : range == OWN_OVERFLOWS ? 1e160 : 1;
    double *middle = xs + extent / 2 * inner;
    xs[0] = 1 / far;
    middle[0] = middle[inner] = far;
    middle[2 * inner] = middle[3 * inner] = range == HAS_A_ZERO ? 0 : 1 / far;
    EXPECT_EQ(on_any_workers(running_products), extent * inner);
    for (int64_t i = 0; i < extent * inner; i++) {
        expected[i] = xs[i] * (i < inner ? 1 : expected[i - inner]);
        EXPECT_THAT(fabs(results[i] - expected[i]) <= 1e-12 * expected[i],
                    "element %ld is %.17g, not %.17g", (long)i, results[i], expected[i]);
    }
}

static rill_tensor *column_statistic(void)
{
    rill_tensor *x = tensor_of(xs, RILL_SHAPE(extent, inner));
    return way ? rill_argmax(s, x, 0, false) : rill_sum(s, x, RILL_AXES(0), false);
}

TEST_EACH(chunks_of_many_columns_merge_in_parts, 2, ANYWHERE)
{
    dtype = RILL_FLOAT64, extent = 520, inner = 2100, way = variant;
    for (int64_t i = 0; i < extent * inner; i++) {
        int64_t row = i / inner, column = i % inner;
        xs[i] = way ? floor(300 * uniform()) : uniform() / 3;
        if (!way)
            expected[column] += xs[i];
        else if (xs[i] > xs[(int64_t)expected[column] * inner + column])
            expected[column] = (double)row;
    }
    expect_from(column_statistic, inner, 1e-14);
}

/* ---- Rows ---- */

enum { SOFTMAX, LAYER_NORM, RMS_NORM, FAR_FROM_ZERO };

static rill_tensor *normalised(void)
{
    rill_tensor *x = tensor_of(xs, RILL_SHAPE(outer, extent)),
                *y = tensor_of(ys, RILL_SHAPE(extent));
    return way == SOFTMAX    ? rill_multiply(s, rill_softmax(s, rill_add(s, x, x), 1),
                                             rill_scalar(s, (double)extent))
           : way == RMS_NORM ? rill_rms_norm(s, x, y, 0)
                             : rill_layer_norm(s, x, y, y, 0);
}

TEST_EACH(workers_share_a_long_row, 4, ANYWHERE)
{
    dtype = variant == RMS_NORM ? RILL_FLOAT64 : RILL_FLOAT32;
    outer = 1 + (variant == LAYER_NORM), extent = LONG / 2, way = variant;
    for (int64_t i = 0; i < outer * extent; i++) {
        xs[i] = (float)(uniform() + (way == FAR_FROM_ZERO ? 1e4 : 0));
        ys[i] = uniform();
    }
    for (int64_t row = 0; row < outer * extent; row += extent) {
        double mean = 0, sum = 0, n = (double)extent;
        for (int64_t i = 0; way != SOFTMAX && way != RMS_NORM && i < extent; i++)
            mean += xs[row + i] / n;
        for (int64_t i = 0; i < extent; i++)
            sum += way == SOFTMAX ? exp(2 * xs[row + i]) : pow(xs[row + i] - mean, 2);
        for (int64_t i = 0; i < extent; i++)
            expected[row + i] = way == SOFTMAX ? exp(2 * xs[row + i]) / sum * n
                                               : (xs[row + i] - mean) / sqrt(sum / n) * ys[i] +
                                                     (way == RMS_NORM ? 0 : ys[i]);
    }
    expect_from(normalised, outer * extent, 2e-6);
}

/* ---- Sorts and lists ---- */

enum { VALUES, INDICES, TOP_VALUES, TOP_INDICES, WANTED = 300 };

static bool descends;

static rill_tensor *sorted(void)
{
    rill_tensor *x = tensor_of(xs, RILL_SHAPE(LONG)), *indices;
    if (way < TOP_VALUES)
        return (way == VALUES ? rill_sort : rill_argsort)(s, x, 0, descends);
    rill_tensor *values = rill_top_k(s, x, WANTED, 0, &indices);
    return way == TOP_VALUES ? values : indices;
}

static int by_value_then_place(const void *a, const void *b)
{
    int64_t i = *(const int64_t *)a, j = *(const int64_t *)b;
    int order = isnan(xs[i]) || isnan(xs[j]) ? !isnan(xs[j]) - !isnan(xs[i])
                                             : (xs[i] > xs[j]) - (xs[i] < xs[j]);
    return order ? descends ? -order : order : (i > j) - (i < j);
}

/* Floats have zeros of both signs, NaNs, ties, and clusters that differ only in their last bits. */
static double awkward_value(void)
{
    double x = uniform(), whole = floor(200 * uniform()) - 100;
    if (dtype == RILL_INT32) /* nearly all are the least */
        return x < 0.9 ? -100 : whole;
    if (dtype == RILL_INT8 || dtype == RILL_INT16)
        return dtype == RILL_INT8 ? whole : floor(60000 * x) - 30000;
    double close = dtype == RILL_FLOAT64 ? 1 + whole * 0x1p-50 : 1;
    return x < 0.0005 ? NAN : x < 0.1 ? 0 * whole : x < 0.6 ? close : x < 0.8 ? whole : x - 0.9375;
}

TEST_EACH(workers_share_a_long_sort, 5, ANYWHERE)
{
    dtype = (rill_dtype[]){RILL_FLOAT32, RILL_FLOAT64, RILL_INT8, RILL_INT16, RILL_INT32}[variant];
    descends = variant == 1 || variant == 2;
    for (int64_t i = 0; i < LONG; i++)
        xs[places[i] = i] = awkward_value();
    qsort(places, LONG, sizeof *places, by_value_then_place);
    for (way = VALUES; way <= (descends ? TOP_INDICES : INDICES); way++) {
        for (int64_t i = 0; i < LONG; i++)
            expected[i] = way == VALUES || way == TOP_VALUES ? xs[places[i]] : (double)places[i];
        expect_from(sorted, way < TOP_VALUES ? LONG : WANTED, 0);
    }
}

static rill_tensor *listed(void)
{
    return rill_nonzero(s, tensor_of(xs, RILL_SHAPE(extent, inner)));
}

TEST(workers_share_a_list_of_places)
{
    dtype = RILL_FLOAT32, inner = 7, extent = LONG / inner;
    int64_t count = 0;
    for (int64_t i = 0; i < extent * inner; i++) /* some parts have all, and some none */
        if ((xs[i] = i > LONG * 3 / 4 || (i < LONG / 3 && uniform() < 0.3)))
            places[count++] = i;
    for (int64_t i = 0; i < count; i++) {
        expected[i] = floor((double)places[i] / (double)inner);
        expected[count + i] = (double)(places[i] % inner);
    }
    expect_from(listed, 2 * count, 0);
}

/* ---- Scatters ---- */

static const struct scatter {
    rill_dtype dtype;
    int64_t outer, extent, inner, count;
    bool has_rows;   /* with one index each */
    bool is_crowded; /* a tenth of the terms go to one place */
    bool assigns;
} scatters[] = {
    {RILL_FLOAT32, 1, 1000, 1, LONG},
    {RILL_FLOAT32, 1, 3 * LONG, 1, LONG, .is_crowded = true},
    {RILL_FLOAT32, 1, LONG / 3, 3, LONG / 3, true},
    {RILL_FLOAT32, 1, LONG / 3, 3, LONG / 3, true, true},
    {RILL_FLOAT32, 1, 700, 300, LONG / 300, true, true},
    {RILL_FLOAT32, 2, 999, 5, LONG / 5},
    {RILL_FLOAT64, 1, 5, 20, LONG / 20, true},
    {RILL_INT16, 1, LONG, 1, LONG},
    {RILL_INT16, 1, 77, 3, LONG / 3, true},
    {RILL_INT16, 3, 99, 1, LONG},
    {RILL_FLOAT32, 1, 4, 1, LONG},
    {RILL_FLOAT32, 2, 2, 3, LONG / 3},
    {RILL_FLOAT32, 1, 3, 40, LONG / 40, true},
    {RILL_FLOAT64, 1, LONG / 2, 1, LONG, .assigns = true},
    {RILL_FLOAT32, 2, 999, 20, LONG / 20, true, .assigns = true},
};

static rill_tensor *scattered(void)
{
    const struct scatter *it = &scatters[way];
    rill_shape shape = RILL_SHAPE(it->outer, it->count, it->has_rows ? 1 : it->inner);
    size_t bytes = (size_t)(shape.dims[0] * shape.dims[1] * shape.dims[2]) * sizeof *places;
    return (it->assigns ? rill_scatter : rill_scatter_add)(
        s, tensor_of(xs, RILL_SHAPE(it->outer, it->extent, it->inner)),
        rill_from(s, RILL_INT64, shape, places, bytes),
        tensor_of(ys, RILL_SHAPE(it->outer, it->count, it->inner)), 1);
}

static void draw_scatter(const struct scatter *it)
{
    dtype = it->dtype;
    for (int64_t i = 0; i < it->outer * it->extent * it->inner; i++)
        expected[i] = xs[i] = floor(9 * uniform());
    for (int64_t i = 0; i < it->outer * it->count * it->inner; i++) {
        int64_t *index = &places[it->has_rows ? i / it->inner : i];
        if (!it->has_rows || i % it->inner == 0)
            *index = it->is_crowded && uniform() < 0.1
                         ? 3
                         : (int64_t)random_below(&seed, 2 * (size_t)it->extent) - it->extent;
        int64_t row = i / it->inner / it->count * it->extent + (*index + it->extent) % it->extent;
        double *total = &expected[row * it->inner + i % it->inner];
        ys[i] = dtype == RILL_INT16 ? floor(9 * uniform()) : uniform();
        ys[i] /= dtype == RILL_FLOAT64 ? 3 : 1;
        *total = it->assigns ? ys[i] : *total + ys[i];
    }
}

TEST_EACH(a_scatter_in_buckets_keeps_the_order_of_its_terms, COUNT_OF(scatters), ANYWHERE)
{
    const struct scatter *it = &scatters[way = variant];
    draw_scatter(it);
    expect_from(scattered, it->outer * it->extent * it->inner,
                dtype == RILL_FLOAT32 && !it->assigns ? 4e-7 : 0);
}

TEST_EACH(a_scatter_does_without_buckets_if_they_do_not_fit, 2, ANYWHERE)
{
    const struct scatter *it = &scatters[way = variant ? COUNT_OF(scatters) - 2 : 0];
    memory_limit = (variant ? 11 : 9) * MIB;
    draw_scatter(it);
    expect_from(scattered, it->extent, variant ? 0 : 4e-7);
}

TEST(a_scatter_in_buckets_mends_an_overflow_and_names_the_first_bad_index)
{
    const struct scatter *it = &scatters[way = 6];
    draw_scatter(it);
    for (int64_t i = 0; i < 3; i++) {
        places[i] = 2;
        ys[i * it->inner] = i < 2 ? 0x1p1023 : -0x1p1023;
    }
    on_any_workers(scattered);
    EXPECT(results[2 * it->inner] == 0x1p1023);
    places[it->count - 1] = 66;
    places[it->count / 3] = 55;
    start(RILL_OPTIONS(.workers = 24));
    FAILS(rill_eval(scattered()), RILL_ERR_INVALID, "index 55 is out of range");
}

/* The elements are the real and imaginary parts of three places, of which the last gets nothing. */
static rill_tensor *binned(void)
{
    rill_tensor *terms = tensor_of(ys, RILL_SHAPE(LONG)), *x = tensor_of(xs, RILL_SHAPE(3));
    rill_tensor *y =
        rill_scatter_add(s, rill_complex(s, x, x),
                         rill_from(s, RILL_INT64, RILL_SHAPE(LONG), places, LONG * sizeof *places),
                         rill_complex(s, terms, rill_negative(s, terms)), 0);
    return rill_concat(s, (rill_tensor *[]){rill_real(s, y), rill_imag(s, y)}, 2, 0);
}

TEST(a_scatter_in_parts_has_the_whole_range_and_names_the_first_bad_index)
{
    dtype = RILL_FLOAT32;
    xs[0] = xs[1] = 0, xs[2] = -0.0;
    for (int64_t i = 0; i < LONG; i++) {
        places[i] = i % 2;
        ys[i] = i % 2 ? 1 : i < LONG / 2 ? 0x1p127 : -0x1p127;
    }
    double odd = floor(LONG / 2.0);
    memcpy(expected, (double[]){-0x1p127, odd, -0.0, 0x1p127, -odd, -0.0}, 6 * sizeof(double));
    expect_from(binned, 6, 0);
    places[LONG - 1] = 66;
    places[LONG / 3] = 55;
    start(RILL_OPTIONS(.workers = 24));
    FAILS(rill_eval(binned()), RILL_ERR_INVALID, "index 55 is out of range");
}

/* ---- Products ---- */

/* [outer, extent] by [extent, inner], of which the first may be stored transposed. */
static rill_tensor *product(void)
{
    rill_tensor *a = way ? rill_matrix_transpose(s, tensor_of(xs, RILL_SHAPE(extent, outer)))
                         : tensor_of(xs, RILL_SHAPE(outer, extent));
    return rill_matmul(s, a, tensor_of(ys, RILL_SHAPE(extent, inner)));
}

TEST_EACH(workers_share_a_product_with_few_results, 5, ANYWHERE)
{
    static const int64_t shapes[][3] = {
        {613, 900, 1}, {613, 900, 1}, {2, LONG / 2, 3}, {7, 4000, 150}, {7, 4000, 150}};
    outer = shapes[variant][0], extent = shapes[variant][1], inner = shapes[variant][2];
    dtype = variant == 2 || variant == 4 ? RILL_FLOAT64 : RILL_FLOAT32, way = variant == 1;
    for (int64_t i = 0; i < MAX(outer, inner) * extent; i++) {
        xs[i] = uniform();
        ys[i] = uniform();
    }
    for (int64_t i = 0; i < outer * inner; i++)
        for (int64_t k = 0, row = i / inner; k < extent; k++)
            expected[i] += xs[way ? k * outer + row : row * extent + k] * ys[k * inner + i % inner];
    expect_from(product, outer * inner, dtype == RILL_FLOAT32 ? 2e-6 : 1e-13);
}

enum { SIDE = 14, CHANNELS = 64, OUTPUTS = 112 };

static rill_status convolve(rill_scope *scope, rill_tensor *const in[], rill_tensor *out[],
                            void *weights)
{
    *out = rill_conv(scope, *in, weights, NULL, RILL_CONV(.padding = {1, 1}));
    return RILL_OK;
}

/* In a program, where it may go by Winograd's method. */
static rill_tensor *convolved(void)
{
    rill_tensor *x = tensor_of(xs, RILL_SHAPE(1, CHANNELS, SIDE, SIDE)), *y;
    rill_program *program =
        rill_program_new(rt, convolve, 1, 1, tensor_of(ys, RILL_SHAPE(OUTPUTS, CHANNELS, 3, 3)));
    OK(rill_program_run(s, program, &x, &y));
    OK(rill_eval(y));
    rill_program_free(program);
    return y;
}

TEST(workers_share_a_small_image)
{
    dtype = RILL_FLOAT32;
    for (int i = 0; i < OUTPUTS * CHANNELS * 9; i++) {
        xs[i] = uniform();
        ys[i] = uniform();
    }
    for (int i = 0; i < OUTPUTS * SIDE * SIDE; i++) {
        for (int k = 0; k < CHANNELS * 9; k++) {
            int row = i / SIDE % SIDE + k / 3 % 3 - 1, column = i % SIDE + k % 3 - 1;
            if (MIN(row, column) >= 0 && MAX(row, column) < SIDE)
                expected[i] += xs[(k / 9 * SIDE + row) * SIDE + column] *
                               ys[i / SIDE / SIDE * CHANNELS * 9 + k];
        }
    }
    expect_from(convolved, OUTPUTS * SIDE * SIDE, 5e-5);
}

/* `outer` queries, and `extent` keys that are their own values. Each has a bias. */
static rill_tensor *attended(void)
{
    rill_tensor *keys = tensor_of(ys, RILL_SHAPE(extent, inner));
    return rill_attention(s, tensor_of(xs, RILL_SHAPE(outer, inner)), keys, keys,
                          tensor_of(xs, RILL_SHAPE(extent)), false, 2);
}

TEST_EACH(workers_share_one_head_of_attention, 4, ANYWHERE)
{
    static const int64_t shapes[][3] = {
        {1, 7000, 16}, {3, 7000, 16}, {100, 200, 16}, {2, LONG / 2, 4}};
    dtype = RILL_FLOAT32;
    outer = shapes[variant][0], extent = shapes[variant][1], inner = shapes[variant][2];
    for (int64_t i = 0; i < extent * inner; i++) {
        xs[i] = uniform();
        ys[i] = uniform();
    }
    for (int64_t row = 0; row < outer * inner; row += inner) {
        double total = 0;
        for (int64_t key = 0; key < extent; key++) {
            double score = xs[key];
            for (int64_t i = 0; i < inner; i++)
                score += 2 * xs[row + i] * ys[key * inner + i];
            total += exp(score);
            for (int64_t i = 0; i < inner; i++)
                expected[row + i] += exp(score) * ys[key * inner + i];
        }
        for (int64_t i = 0; i < inner; i++)
            expected[row + i] /= total;
    }
    expect_from(attended, outer * inner, 5e-6);
}

/* Its queries are stored transposed, so that a copy of some has other strides. */
static rill_tensor *gradient_of_attention(void)
{
    rill_tensor *x = rill_watch(s, tensor_of(xs, RILL_SHAPE(inner, extent))), *gradient;
    rill_tensor *rows = rill_matrix_transpose(s, x), *values = tensor_of(ys, rill_shape_of(rows));
    OK(rill_grad(s, rill_square(s, rill_attention(s, rows, rows, values, NULL, way, 1)), &x, 1,
                 &gradient));
    return gradient;
}

TEST_EACH(more_tiles_in_flight_keep_the_bits, 2, ANYWHERE)
{
    dtype = RILL_FLOAT32, extent = 1500, inner = 8, way = variant;
    for (int64_t i = 0; i < extent * inner; i++) {
        xs[i] = uniform();
        ys[i] = uniform();
    }
    EXPECT_EQ(on_any_workers(gradient_of_attention), extent * inner);
}
