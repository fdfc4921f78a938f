/* Sizes and strides at which the CPU's kernels change their method: tiles, panels and streaming.
 * The values are whole numbers that tell their own places, so every result is exact. */
#include "tests/array.h"

static rill_tensor *counting(rill_dtype dtype, rill_shape shape)
{
    rill_tensor *places = rill_arange(s, RILL_INT64, 0, (double)rill_shape_count(shape), 1);
    return rill_reshape(s, rill_astype(s, places, dtype), shape);
}

/* Narrow integers wrap, so a value is compared modulo this. */
static int64_t *read_low_bits(rill_tensor *t, int64_t modulus)
{
    size_t bytes = (size_t)rill_shape_count(rill_shape_of(t)) * sizeof(int64_t);
    int64_t *values = malloc(bytes);
    OK(rill_eval(t));
    t = rill_dtype_of(t) == RILL_COMPLEX128 ? rill_real(s, t) : t;
    OK(rill_read(rill_astype(s, t, RILL_INT64), values, bytes));
    for (size_t i = 0; i < bytes / sizeof *values; i++)
        values[i] &= modulus - 1;
    return values;
}

/* x[a, b, c] is stored with its axes in `order`. */
static void check_turned(rill_dtype dtype, const int64_t dims[3], const int64_t order[3], bool adds)
{
    int64_t stored[3], strides[3], modulus = INT64_C(1) << MIN(8 * rill_dtype_size(dtype), 24);
    for (size_t i = 0; i < 3; i++)
        stored[order[i]] = dims[i];
    for (size_t i = 0; i < 3; i++)
        strides[i] = order[i] == 2 ? 1 : order[i] == 1 ? stored[2] : stored[1] * stored[2];
    rill_tensor *x =
        rill_permute_dims(s, counting(dtype, (rill_shape){3, stored}), (rill_axes){3, order});
    x = adds ? rill_add(s, rill_add(s, x, counting(dtype, (rill_shape){3, dims})), x)
             : rill_reshape(s, x, RILL_SHAPE(-1));
    int64_t *values = read_low_bits(x, modulus);
    for (int64_t i = 0; i < dims[0] * dims[1] * dims[2]; i++) {
        int64_t from = i / dims[2] / dims[1] * strides[0] + i / dims[2] % dims[1] * strides[1] +
                       i % dims[2] * strides[2];
        EXPECT_THAT(values[i] == (adds ? 2 * from + i : from) % modulus,
                    "%s %d x %d x %d differs at %d", rill_dtype_name(dtype), (int)dims[0],
                    (int)dims[1], (int)dims[2], (int)i);
    }
    free(values);
    rill_scope_clear(s);
}

TEST_EACH(permuted_operands_are_read_at_their_places, N_ISAS, ANYWHERE)
{
    static const rill_dtype dtypes[] = {RILL_UINT8, RILL_INT16, RILL_FLOAT32, RILL_INT64,
                                        RILL_COMPLEX128};
    static const int64_t sides[] = {1, 2, 3, 7, 16, 33, 65, 128, 517, 1024, 1100};
    static const int64_t orders[][3] = {{0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
    start_variant(variant);
    uint64_t seed = 5;
    for (int done = 0; done < 120;) {
        int64_t dims[3];
        for (size_t i = 0; i < 3; i++)
            dims[i] = sides[random_below(&seed, COUNT_OF(sides))];
        if (dims[0] * dims[1] * dims[2] > (done % 10 ? 50000 : 600000))
            continue;
        check_turned(dtypes[done++ % COUNT_OF(dtypes)], dims,
                     orders[random_below(&seed, COUNT_OF(orders))], random_below(&seed, 2));
    }
}

TEST_EACH(results_too_large_for_the_cache_are_whole, N_ISAS, ANYWHERE)
{
    enum { ROWS = 1031, COLUMNS = 3067 };
    start_variant(variant);
    check_turned(RILL_INT64, (int64_t[]){1, ROWS, COLUMNS}, (int64_t[]){0, 2, 1}, variant % 2);
    /* Rows of whole lines are streamed straight from the squares. */
    check_turned(RILL_FLOAT32, (int64_t[]){1, 3067, 2064}, (int64_t[]){0, 2, 1}, false);
    check_turned(variant % 2 ? RILL_INT64 : RILL_COMPLEX128, (int64_t[]){1, 273, 11528},
                 (int64_t[]){0, 2, 1}, false);

    /* A row gives the same bits alone, where it is not streamed. */
    rill_tensor *x = rill_sin(s, counting(RILL_FLOAT64, RILL_SHAPE(ROWS, COLUMNS)));
    rill_tensor *wholes[] = {rill_softmax(s, x, 1), rill_layer_norm(s, x, x, NULL, 0),
                             rill_concat(s, LIST(x, x), 1)};
    for (int64_t i = 0; i < ROWS; i += 103) {
        rill_tensor *row = rill_select(s, x, 0, i);
        rill_tensor *alone[] = {rill_softmax(s, row, 0), rill_layer_norm(s, row, row, NULL, 0),
                                rill_concat(s, LIST(row, row), 0)};
        for (size_t j = 0; j < COUNT_OF(alone); j++)
            EXPECT_VALUES(rill_array_equal(s, rill_select(s, wholes[j], 0, i), alone[j]), 1);
    }
}

/* A large map goes through loops of its own, which fetch its inputs meanwhile. */
TEST_EACH(a_function_has_the_same_bits_in_a_large_map_as_in_small_ones, N_ISAS, ANYWHERE)
{
    enum { PIECE = 270001 };
    static rill_tensor *(*const functions[])(rill_scope *, rill_tensor *) = {
        rill_exp,   rill_log,   rill_tanh,  rill_expm1, rill_log1p, rill_log2,
        rill_log10, rill_asin,  rill_acos,  rill_atan,  rill_sinh,  rill_cosh,
        rill_asinh, rill_acosh, rill_atanh, rill_erf,   rill_gelu};
    start_variant(variant);
    rill_random stream = {8};
    for (size_t i = 0; i < 2 * COUNT_OF(functions); i++, rill_scope_clear(s)) {
        rill_dtype dtype = i % 2 ? RILL_FLOAT64 : RILL_FLOAT32;
        /* The first is large enough to stream. There are up to five inputs, the last narrower. */
        int64_t pieces = i ? 2 : 24;
        size_t n_inputs = i / 2 % 5 + 1;
        rill_tensor *x = rill_random_normal(s, &stream, dtype, RILL_SHAPE(pieces * PIECE + 5));
        OK(rill_eval(x));
        rill_tensor *inputs[5];
        for (size_t j = 0; j < n_inputs; j++) {
            inputs[j] = rill_narrow(s, x, 0, (int64_t)j, (int64_t)j + pieces * PIECE);
            inputs[j] = j == 4 ? rill_astype(s, inputs[j], RILL_FLOAT16) : inputs[j];
            OK(rill_eval(inputs[j]));
        }
        size_t bytes = PIECE * rill_dtype_size(dtype);
        char *whole = malloc((size_t)pieces * bytes), *part = malloc(bytes);
        for (int64_t piece = -1; piece < pieces; piece++) {
            int64_t from = MAX(piece, 0) * PIECE, to = piece < 0 ? pieces * PIECE : from + PIECE;
            rill_tensor *y = rill_narrow(s, inputs[0], 0, from, to);
            for (size_t j = 1; j < n_inputs; j++)
                y = rill_add(s, y, rill_narrow(s, inputs[j], 0, from, to));
            OK(rill_read(functions[i / 2](s, y), piece < 0 ? whole : part,
                         (size_t)((to - from) / PIECE) * bytes));
            EXPECT_THAT(piece < 0 || !memcmp(whole + (size_t)piece * bytes, part, bytes),
                        "function %zu in %s", i / 2, rill_dtype_name(dtype));
        }
        free(whole);
        free(part);
    }
}

static rill_tensor *factor(rill_random *stream, int64_t rows, int64_t columns, rill_dtype dtype,
                           uint64_t *seed, rill_tensor **whole)
{
    bool transposed = random_below(seed, 2);
    int64_t length = transposed ? rows : columns, spare = random_below(seed, 2) ? 0 : 1000;
    rill_tensor *stored = rill_random_integers(
        s, stream, RILL_INT32, RILL_SHAPE(transposed ? columns : rows, length + spare), -8, 9);
    rill_tensor *both[] = {stored, rill_astype(s, stored, dtype)};
    for (size_t i = 0; i < 2; i++) {
        both[i] = rill_narrow(s, both[i], 1, spare, spare + length);
        both[i] = transposed ? rill_matrix_transpose(s, both[i]) : both[i];
    }
    *whole = both[0];
    return both[1];
}

TEST_EACH(float_products_of_whole_numbers_equal_the_integer_ones, N_ISAS, ANYWHERE)
{
    static const int64_t sides[] = {1, 1, 2, 3, 5, 6, 7, 16, 17, 48, 64, 101, 130, 513, 1030};
    start_variant(variant);
    uint64_t seed = 6;
    rill_random stream = {seed};
    for (int done = 0; done < 200; rill_scope_clear(s)) {
        int64_t m = sides[random_below(&seed, COUNT_OF(sides))],
                n = sides[random_below(&seed, COUNT_OF(sides))],
                k = sides[random_below(&seed, COUNT_OF(sides))];
        if (m * n * k > (done % 40 ? 1 << 19 : 1 << 25) || (done % 40 == 0 && m * n * k < 1 << 22))
            continue;
        rill_dtype dtype = done++ % 3 ? RILL_FLOAT32 : RILL_FLOAT64;
        rill_tensor *a, *b, *places = counting(RILL_INT32, RILL_SHAPE(m, n));
        rill_tensor *left = factor(&stream, m, k, dtype, &seed, &a),
                    *right = factor(&stream, k, n, dtype, &seed, &b);
        rill_tensor *sum = rill_add(s, rill_matmul(s, left, right), rill_astype(s, places, dtype));
        if (random_below(&seed, 2))
            OK(rill_start(sum));
        double same;
        OK(rill_item(rill_array_equal(s, rill_astype(s, sum, RILL_INT32),
                                      rill_add(s, rill_matmul(s, a, b), places)),
                     &same));
        EXPECT_THAT(same, "%s %d x %d x %d", rill_dtype_name(dtype), (int)m, (int)k, (int)n);
    }
}

TEST_IF(a_map_of_transposed_operands_is_stored_as_they_are, ON_EACH_DEVICE)
{
    start_variant(0);
    rill_tensor *x = rill_matrix_transpose(s, FLOATS(RILL_SHAPE(2, 3), 1, 2, 3, 4, 5, 6));
    rill_tensor *y = rill_add(s, rill_negative(s, x), VECTOR(10, 20));
    EXPECT_VALUES(rill_argmax(s, y, 0, false), 0, 0);
    EXPECT_VALUES(rill_sum(s, y, RILL_AXES(1), false), 25, 23, 21);
    EXPECT_VALUES(y, 9, 16, 8, 15, 7, 14);
    EXPECT(rill_shares_buffer(y, rill_reshape(s, rill_matrix_transpose(s, y), RILL_SHAPE(6))));
    EXPECT_VALUES(rill_add(s, y, FLOATS(RILL_SHAPE(3, 2), 1, 2, 3, 4, 5, 6)), 10, 18, 11, 19, 12,
                  20);
    EXPECT_VALUES(rill_concat(s, LIST(x, y), 1), 1, 4, 9, 16, 2, 5, 8, 15, 3, 6, 7, 14);
}

/* A stored operand is summed several runs at a time, and a fused one block by block. */
TEST_EACH(a_sum_has_the_same_bits_fused_or_not, N_ISAS, ANYWHERE)
{
    static const int64_t shapes[][2] = {
        {1, 2300000}, {37, 1500}, {1030, 2051}, {5000, 3}, {5000, 31}};
    start_variant(variant);
    rill_random stream = {7};
    for (size_t i = 0; i < 2 * COUNT_OF(shapes); i++, rill_scope_clear(s)) {
        rill_tensor *x = rill_random_normal(s, &stream, i % 4 ? RILL_FLOAT32 : RILL_FLOAT64,
                                            (rill_shape){2, shapes[i / 2]});
        OK(rill_start(x));
        rill_tensor *stored = rill_negative(s, x);
        OK(rill_start(stored));
        for (int64_t axis = 0; axis < 2; axis++)
            EXPECT_VALUES(
                rill_array_equal(s, rill_sum(s, stored, RILL_AXES(axis), false),
                                 rill_sum(s, rill_negative(s, x), RILL_AXES(axis), false)),
                1);
    }
}

TEST(a_product_has_the_same_bits_on_any_number_of_workers)
{
    enum { M = 301, K = 700, N = 530 };
    static float results[2][M * N];
    for (size_t i = 0; i < COUNT_OF(worker_counts); i++, stop()) {
        start(RILL_OPTIONS(.workers = worker_counts[i]));
        rill_random stream = {8};
        rill_tensor *a = rill_random_normal(s, &stream, RILL_FLOAT32, RILL_SHAPE(M, K));
        rill_tensor *b = rill_random_normal(s, &stream, RILL_FLOAT32, RILL_SHAPE(K, N));
        OK(rill_read(rill_matmul(s, a, b), results[i > 0], sizeof *results));
        for (size_t j = 0; j < M * N; j++)
            EXPECT(results[i > 0][j] == results[0][j]);
    }
}

TEST_IF(a_small_transposed_view_is_reduced_on_another_device, NEEDS_OPENCL)
{
    start(NULL);
    rill_device *devices[] = {rill_device_find(rt, "cpu"), rill_device_find(rt, test_device)};
    for (size_t i = 0; i < 2; i++) {
        OK(rill_scope_set_device(s, devices[i]));
        rill_tensor *x = rill_matrix_transpose(
            s, rill_select(s, counting(RILL_FLOAT32, RILL_SHAPE(10, 2, 3)), 0, 0));
        OK(rill_scope_set_device(s, devices[!i]));
        EXPECT_VALUES(rill_sum(s, x, RILL_AXES(1), false), 3, 5, 7);
    }
}

TEST(an_infinite_pixel_reaches_only_the_weights_that_touch_it)
{
    start(NULL);
    rill_tensor *is_corner =
        rill_equal(s, counting(RILL_INT32, RILL_SHAPE(1, 1, 3, 8)), rill_scalar(s, 7));
    rill_tensor *x = rill_where(s, is_corner, rill_scalar(s, INFINITY), rill_scalar(s, 1));
    rill_tensor *weights = rill_watch(s, rill_ones(s, RILL_FLOAT32, RILL_SHAPE(1, 1, 2, 2))),
                *gradient;
    OK(rill_grad(s, rill_conv2d(s, x, weights, NULL, NULL), &weights, 1, &gradient));
    EXPECT_VALUES(gradient, 14, INFINITY, 14, 14);
}

TEST_EACH(an_extreme_is_found_at_any_place_in_a_run_of_any_length, N_ISAS, ANYWHERE)
{
    static const double odd_ones[] = {9, INFINITY, NAN};
    start_variant(variant);
    for (int64_t n = 2; n < 300; n += 1 + n / 20, rill_scope_clear(s)) {
        rill_dtype dtype = n % 3 ? RILL_FLOAT32 : RILL_FLOAT64;
        rill_tensor *places = rill_arange(s, RILL_INT64, 0, (double)n, 1);
        rill_tensor *diagonal = rill_equal(s, places, rill_reshape(s, places, RILL_SHAPE(n, 1)));
        rill_tensor *rest = rill_log(
            s,
            rill_sin(s, rill_remainder(s, counting(dtype, RILL_SHAPE(n, n)), rill_scalar(s, 3))));
        for (size_t i = 0; i < COUNT_OF(odd_ones); i++) {
            rill_tensor *x = rill_where(s, diagonal, rill_scalar(s, odd_ones[i]), rest);
            rill_tensor *found[] = {rill_argmax(s, x, 1, false),
                                    rill_argmin(s, rill_negative(s, x), 1, false)};
            for (size_t j = 0; j < COUNT_OF(found); j++)
                EXPECT_VALUES(rill_array_equal(s, found[j], places), 1);
            EXPECT_VALUES(rill_min(s, rill_max(s, x, RILL_AXES(1), false), RILL_ALL_AXES, false),
                          odd_ones[i]);
        }
    }
}

TEST(a_long_row_of_tiny_ops_keeps_its_values_and_gradient)
{
    enum { STEPS = 1000 };
    start(NULL);
    rill_tensor *step = VECTOR(1, 2, 3), *w = rill_watch(s, VECTOR(4, 5, 6)), *x = w, *gradient;
    for (int i = 0; i < STEPS; i++)
        x = rill_add(s, rill_add(s, x, step), w);
    OK(rill_grad(s, x, &w, 1, &gradient));
    EXPECT_VALUES(gradient, STEPS + 1, STEPS + 1, STEPS + 1);
    rill_data *data = rill_data_of(x);
    rill_scope_clear(s);
    float values[3];
    OK(rill_data_read(data, values, sizeof values));
    EXPECT(values[0] == 5 * STEPS + 4 && values[2] == 9 * STEPS + 6);
    stop();
    rill_data_release(data);
}

enum { N_TINY_OPS = 10 };

static rill_tensor *tiny_op(int which, rill_tensor *x, rill_tensor *indices)
{
    switch (which) {
    case 0: return rill_add(s, x, rill_select(s, x, 0, 0));
    case 1: return rill_astype(s, x, RILL_UINT8);
    case 2: return rill_count_nonzero(s, x, RILL_AXES(0), false);
    case 3: return rill_var(s, rill_astype(s, x, RILL_FLOAT32), RILL_AXES(1), 0, true);
    case 4: return rill_argmax(s, x, 1, false);
    case 5: return rill_argsort(s, x, 0, true);
    case 6: return rill_take(s, x, indices, 1);
    case 7: return rill_concat(s, (rill_tensor *[]){x, x, x}, 3, 1);
    case 8: return rill_nonzero(s, x);
    default: return rill_arange(s, rill_dtype_of(x), 1, 20, 3);
    }
}

/* A new scope holds its first ops back, and a busy one computes them at once. */
TEST(a_tiny_op_gives_the_same_at_once)
{
    start(RILL_OPTIONS(.device = "cpu"));
    rill_scope *busy = s;
    rill_tensor *indices = INDICES(2, -1, 0);
    for (int i = 0; i < 300; i++)
        OK(rill_eval(rill_negative(s, indices)));
    uint64_t seed = 1;
    for (int i = 0; i < 8 * N_TINY_OPS; i++) {
        struct array values =
            array_random(type_of(i / N_TINY_OPS % 2 ? RILL_INT16 : RILL_FLOAT32),
                         RILL_SHAPE(1 + (int64_t)random_below(&seed, 7), 5), &seed, false);
        rill_tensor *x = array_upload(&values, &seed);
        OK(rill_eval(x));
        s = rill_scope_new(rt);
        struct array expected = array_download(tiny_op(i % N_TINY_OPS, x, indices));
        rill_scope_free(s);
        s = busy;
        expect_array(tiny_op(i % N_TINY_OPS, x, indices), &expected, 0, 0, "a tiny op");
    }
    FAILS(rill_eval(rill_take(s, indices, INDICES(3), 0)), RILL_ERR_INVALID, "3 is out of range");
}

/* A scope reuses its dead tiny results. Each way to keep one must stop that. */
TEST(a_tiny_result_that_is_kept_is_not_reused_after_a_clear)
{
    start(NULL);
    rill_scope *other = rill_scope_new(rt);
    rill_tensor *x = rill_retain(VECTOR(1, 2, 3));
    for (int i = 0; i < 300; i++)
        OK(rill_eval(rill_add(s, x, x)));
    rill_scope_clear(s);
    rill_tensor *retained = rill_retain(rill_add(s, x, x));
    rill_tensor *view = rill_narrow(other, rill_multiply(s, x, x), 0, 1, 3);
    rill_tensor *held = rill_sum(other, rill_negative(s, x), RILL_ALL_AXES, false);
    rill_data *data = rill_data_of(rill_add(s, retained, x));
    for (int round = 0; round < 3; round++) {
        rill_scope_clear(s);
        for (int i = 0; i < 8; i++)
            EXPECT_VALUES(rill_multiply(s, x, rill_scalar(s, round)), round, 2 * round, 3 * round);
        EXPECT_VALUES(rill_less(s, x, rill_scalar(s, round + 1)), round > 0, round > 1, 0);
    }
    EXPECT_VALUES(retained, 2, 4, 6);
    EXPECT_VALUES(view, 4, 9);
    EXPECT_VALUES(held, -6);
    float values[3];
    OK(rill_data_read(data, values, sizeof values));
    EXPECT(values[0] == 3 && values[2] == 9);
    rill_data_release(data);
    rill_release(retained);
    rill_release(x);
    rill_scope_free(other);
}
