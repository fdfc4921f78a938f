/* The CPU's products and convolutions, on shapes that reach the edges of every strip, panel, block
 * and tile, beside plain loops. Small whole numbers make most of the sums exact. */
#include "tests/array.h"

#define F(op, ...) rill_##op(s, __VA_ARGS__)
#define ONE_OF(...) \
    ((int64_t[]){__VA_ARGS__}[random_below(&seed, COUNT_OF(((int64_t[]){__VA_ARGS__})))])

#define ON_EACH_ISA(name) TEST_ON_EACH_ISA(name) static void name##_body(void)

static uint64_t seed = 1;

static int64_t between(int64_t least, int64_t most)
{
    return least + (int64_t)random_below(&seed, (size_t)(most - least + 1));
}

static struct array wholes(rill_dtype dtype, rill_shape shape, int64_t least, int64_t most)
{
    struct array x = array_new(type_of(dtype), shape);
    for (size_t i = 0; i < x.count; i++)
        x.values[i] = (number)between(least, most);
    return x;
}

static struct array floats(rill_shape shape)
{
    return wholes(RILL_FLOAT32, shape, -3, 3);
}

static rill_tensor *channels_last(rill_tensor *x)
{
    rill_tensor *turned = F(permute_dims, x, RILL_AXES(0, 2, 3, 1));
    turned = F(reshape, F(reshape, turned, RILL_SHAPE(-1)), rill_shape_of(turned));
    return F(permute_dims, turned, RILL_AXES(0, 3, 1, 2));
}

/* ---- Maps that follow ---- */

/* An epilogue can take all of the first and the last, and only the start of the others. */
enum { N_ENDINGS = 6 };

static rill_tensor *ended(rill_scope *in, int ending, rill_tensor *y, rill_tensor *other)
{
    rill_tensor *low = rill_scalar(in, -20), *high = rill_scalar(in, 30);
    y = rill_add(in, other, rill_multiply(in, y, rill_scalar(in, 2)));
    return ending == 0   ? rill_clip(in, y, low, high)
           : ending == 1 ? rill_multiply(in, y, rill_sign(in, y))
           : ending == 2 ? rill_astype(in, rill_multiply(in, y, other), RILL_FLOAT64)
           : ending == 3 ? rill_subtract(in, other, rill_minimum(in, y, other))
           : ending == 4 ? rill_maximum(in, low, y)
                         : rill_subtract(in, rill_multiply(in, y, rill_scalar(in, 2)), other);
}

static void end_array(int ending, struct array *y, const struct array *other)
{
    for (size_t i = 0; i < y->count; i++) {
        number x = array_at(other, y, i),
               sum = round_to(type_of(RILL_FLOAT32), x + 2 * y->values[i]);
        y->values[i] = ending == 0   ? fminl(fmaxl(sum, -20), 30)
                       : ending == 1 ? fabsl(sum)
                       : ending == 2 ? round_to(type_of(RILL_FLOAT32), sum * x)
                       : ending == 3 ? round_to(type_of(RILL_FLOAT32), x - fminl(sum, x))
                       : ending == 4 ? fmaxl(sum, -20)
                                     : round_to(type_of(RILL_FLOAT32), 2 * sum - x);
    }
    y->type = type_of(ending == 2 ? RILL_FLOAT64 : RILL_FLOAT32);
}

#define EXACTLY 0, 1e-30 /* whatever the sign of a zero */

/* A row, a column, one number or a whole matrix joins in. */
static void expect_matrix(rill_tensor *y, struct array expected, const char *what)
{
    int ending = (int)between(0, N_ENDINGS);
    if (ending < N_ENDINGS) {
        struct array other = floats(
            RILL_SHAPE(ONE_OF(1, expected.dims[0]), ONE_OF(1, expected.dims[1], expected.dims[1])));
        y = ended(s, ending, F(astype, y, RILL_FLOAT32), array_upload(&other, NULL));
        for (size_t i = 0; i < expected.count; i++)
            expected.values[i] = round_to(type_of(RILL_FLOAT32), expected.values[i]);
        end_array(ending, &expected, &other);
    }
    expect_array(y, &expected, EXACTLY, what);
    rill_scope_clear(s);
    arrays_clear();
}

/* ---- Products ---- */

static struct array product_of(rill_dtype dtype, const struct array *a, const struct array *b)
{
    int64_t m = a->dims[0], k = a->dims[1], n = b->dims[1];
    struct array y = array_new(type_of(dtype), RILL_SHAPE(m, n));
    for (int64_t i = 0; i < m * n; i++) {
        y.values[i] = 0;
        for (int64_t term = 0; term < k; term++)
            y.values[i] += a->values[i / n * k + term] * b->values[term * n + i % n];
    }
    return y;
}

/* One of the three is long. */
static void choose_sizes(int trial, int64_t *m, int64_t *k, int64_t *n)
{
    *m = trial % 3 == 0 ? between(190, 420) : between(1, 15);
    *k = trial % 3 == 1 ? between(500, 2200) : between(1, 40);
    *n = trial % 3 == 2 ? between(500, 1100) : ONE_OF(16, 24, 64, between(1, 90));
}

ON_EACH_ISA(a_product_is_finished_by_any_map)
{
    for (int trial = 0; trial < 45; trial++) {
        int64_t m, k, n;
        choose_sizes(trial, &m, &k, &n);
        struct array a = floats(RILL_SHAPE(m, k)), b = floats(RILL_SHAPE(k, n));
        expect_matrix(F(matmul, array_upload(&a, &seed), array_upload(&b, &seed)),
                      product_of(RILL_FLOAT32, &a, &b), "matmul");
    }
}

struct search {
    int ending; /* or N_ENDINGS for none */
    bool is_least, is_stored;
    rill_tensor *b, *other;
};

static rill_status search_product(rill_scope *in, rill_tensor *const a[], rill_tensor *y[],
                                  void *context)
{
    const struct search *it = context;
    rill_tensor *x = rill_matmul(in, *a, it->b);
    x = it->ending < N_ENDINGS ? ended(in, it->ending, x, it->other) : x;
    *y = (it->is_least ? rill_argmin : rill_argmax)(in, x, -1, false);
    y[1] = it->is_stored ? x : *a;
    return RILL_OK;
}

/* Most rows have ties, and some a NaN, or terms that overflow and then cancel. */
ON_EACH_ISA(a_large_product_is_searched_without_being_stored)
{
    static const struct {
        rill_dtype dtype;
        int64_t batches, m, k, n;
    } cases[] = {{RILL_FLOAT32, 1, 700, 9, 1531},    {RILL_FLOAT32, 3, 5501, 5, 64},
                 {RILL_FLOAT32, 1, 1, 4, 1 << 20},   {RILL_FLOAT64, 1, 300, 6, 1800},
                 {RILL_FLOAT32, 1, 1030, 520, 1025}, {RILL_FLOAT32, 2, 7, 4, 80001}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t m = cases[i].m, k = cases[i].k, n = cases[i].n;
        struct array a = wholes(cases[i].dtype, RILL_SHAPE(cases[i].batches, m, k), -3, 3);
        struct array b = wholes(cases[i].dtype, RILL_SHAPE(k, n), -1, 1);
        struct array other = wholes(cases[i].dtype, RILL_SHAPE(n), -3, 3);
        for (int64_t term = 0; m > 1 && term < k; term++)
            a.values[k + term] = term > 3 ? 0 : term > 1 ? -0x1p127L : 0x1p127L;
        if (i & 1)
            b.values[n - 3] = b.values[n / 2] = NAN;
        rill_tensor *given = array_upload(&a, NULL), *y[3][2];
        struct search it = {(int)(N_ENDINGS - i), i & 2, false, array_upload(&b, NULL),
                            array_upload(&other, NULL)};
        OK(search_product(s, &given, y[0], &it));
        OK(rill_eval(y[0][0]));
        for (size_t way = 1; way < 3; way++, it.is_stored = true) {
            rill_program *program = rill_program_new(rt, search_product, 1, 2, &it);
            char *plan = rill_program_plan(s, program, &given, RILL_PLAN_TEXT);
            ck_assert_msg(!strstr(plan, "+argm") == it.is_stored, "%s", plan);
            free(plan);
            OK(rill_program_run(s, program, &given, y[way]));
            rill_program_free(program);
        }
        for (size_t way = 0; way < 2; way++)
            EXPECT_VALUES(F(array_equal, y[way][0], y[2][0]), 1);
        rill_scope_clear(s);
        arrays_clear();
    }
}

static rill_status add_and_normalise(rill_scope *in, rill_tensor *const x[], rill_tensor *y[],
                                     void *context)
{
    (void)context;
    *y = rill_softmax(in, rill_add(in, rill_add(in, rill_matmul(in, x[0], x[1]), x[2]), x[0]), -1);
    return RILL_OK;
}

TEST(a_bias_and_a_residual_go_with_their_product_and_not_the_rows_after)
{
    start(NULL);
    rill_tensor *ones = F(ones, RILL_FLOAT32, RILL_SHAPE(64, 64));
    rill_tensor *x[] = {ones, ones, F(ones, RILL_FLOAT32, RILL_SHAPE(64))};
    rill_program *program = rill_program_new(rt, add_and_normalise, 3, 1, NULL);
    char *plan = rill_program_plan(s, program, x, RILL_PLAN_TEXT);
    ck_assert_msg(strstr(plan, "matmul+add+add"), "%s", plan);
    free(plan);
    rill_program_free(program);
}

static struct array bytes(rill_dtype dtype, rill_shape shape)
{
    return dtype == RILL_INT8 ? wholes(dtype, shape, -128, 127) : wholes(dtype, shape, 0, 255);
}

/* Gives the zero points, if there are any, and takes them from `x`. */
static rill_tensor *centre(struct array *x, rill_shape shape)
{
    if (!between(0, 3))
        return NULL;
    struct array zero = bytes(x->type->dtype, shape);
    for (size_t i = 0; i < x->count; i++)
        x->values[i] -= array_at(&zero, x, i);
    return array_upload(&zero, NULL);
}

ON_EACH_ISA(a_product_of_bytes_is_exact)
{
    for (int trial = 0; trial < 45; trial++) {
        int64_t m, k, n;
        choose_sizes(trial, &m, &k, &n);
        struct array a = bytes(trial & 1 ? RILL_INT8 : RILL_UINT8, RILL_SHAPE(m, k));
        struct array b = bytes(trial & 2 ? RILL_INT8 : RILL_UINT8, RILL_SHAPE(k, n));
        rill_tensor *left = array_upload(&a, &seed), *right = array_upload(&b, &seed);
        rill_tensor *a_zero = centre(&a, RILL_SHAPE(ONE_OF(1, m), 1));
        rill_tensor *b_zero = centre(&b, RILL_SHAPE(1, ONE_OF(1, n)));
        expect_matrix(F(integer_matmul, left, a_zero, right, b_zero),
                      product_of(RILL_INT32, &a, &b), "integer_matmul");
    }
}

static number unpacked(const number bytes[], int64_t i, int bits)
{
    return (int)bytes[i * bits / 8] >> i * bits % 8 & ((1 << bits) - 1);
}

ON_EACH_ISA(weights_in_blocks_meet_few_rows_or_many)
{
    for (int trial = 0; trial < 60; trial++) {
        int64_t m, k, n, block = ONE_OF(16, 32, 128, 1024);
        int bits = (int)ONE_OF(2, 4, 8), zeros = (int)between(0, 2);
        choose_sizes(trial, &m, &k, &n);
        m = trial & 1 ? m : between(1, 3);
        int64_t blocks = CEIL_DIV(k, block), row = blocks * block * bits / 8;
        struct array x = floats(RILL_SHAPE(m, k)), weights = floats(RILL_SHAPE(k, n));
        struct array packed = bytes(RILL_UINT8, RILL_SHAPE(n, blocks, row / blocks));
        struct array scales =
            wholes((rill_dtype)ONE_OF(RILL_FLOAT32, RILL_FLOAT16), RILL_SHAPE(n, blocks), -2, 2);
        struct array zero = zeros == 1
                                ? bytes(RILL_UINT8, RILL_SHAPE(n, CEIL_DIV(blocks * bits, 8)))
                                : floats(RILL_SHAPE(n, blocks));
        for (int64_t i = 0; i < k * n; i++) {
            int64_t term = i / n, column = i % n, which = column * blocks + term / block;
            number z = zeros == 0 ? 1 << (bits - 1)
                       : zeros == 1
                           ? unpacked(zero.values + column * zero.dims[1], term / block, bits)
                           : zero.values[which];
            weights.values[i] =
                (unpacked(packed.values + column * row, term, bits) - z) * scales.values[which];
        }
        expect_matrix(F(block_matmul, array_upload(&x, NULL), array_upload(&packed, NULL),
                        array_upload(&scales, &seed), zeros ? array_upload(&zero, &seed) : NULL,
                        bits),
                      product_of(RILL_FLOAT32, &x, &weights), "block_matmul");
    }
}

/* ---- Convolutions ---- */

struct layer {
    struct array x, weights, bias, expected;
    rill_conv_options options;
    rill_tensor *tensors[2]; /* the weights and the bias */
};

/* A maximum, if there are no weights. */
static number window_at(const struct layer *l, int64_t image, int64_t output, int64_t y, int64_t x)
{
    const rill_conv_options *o = &l->options;
    const int64_t *size = l->weights.dims, *input = l->x.dims;
    int64_t first = output / (size[0] / o->groups) * size[1];
    number total = l->weights.values ? l->bias.values[output] : -INFINITY;
    for (int64_t i = 0; i < size[1] * size[2] * size[3]; i++) {
        int64_t row = y * o->stride[0] + i / size[3] % size[2] * o->dilation[0] - o->pad_before[0];
        int64_t column = x * o->stride[1] + i % size[3] * o->dilation[1] - o->pad_before[1];
        int64_t plane = image * input[1] + first + i / size[3] / size[2];
        if (row < 0 || row >= input[2] || column < 0 || column >= input[3])
            continue;
        number value = l->x.values[(plane * input[2] + row) * input[3] + column];
        total = l->weights.values
                    ? total + value * l->weights.values[output * size[1] * size[2] * size[3] + i]
                : isnan(value) || value > total ? value
                                                : total;
    }
    return total;
}

static void find_expected(struct layer *l)
{
    const rill_conv_options *o = &l->options;
    int64_t dims[4] = {l->x.dims[0], l->weights.dims[0]};
    for (size_t i = 0; i < 2; i++)
        dims[2 + i] = (l->x.dims[2 + i] + o->pad_before[i] + o->pad_after[i] -
                       (l->weights.dims[2 + i] - 1) * o->dilation[i] - 1) /
                          o->stride[i] +
                      1;
    l->expected = array_new(type_of(RILL_FLOAT32), (rill_shape){4, dims});
    for (int64_t i = 0, area = dims[2] * dims[3]; i < (int64_t)l->expected.count; i++)
        l->expected.values[i] =
            round_to(l->expected.type, window_at(l, i / area / dims[1], i / area % dims[1],
                                                 i % area / dims[3], i % dims[3]));
}

static struct layer random_layer(int64_t groups, int64_t channels, int64_t outputs, int64_t widest)
{
    struct layer l = {.options = *RILL_CONV(.groups = groups)};
    int64_t size[2], input[2];
    for (size_t i = 0; i < 2; i++) {
        size[i] = ONE_OF(1, 2, 3, 3, 5);
        l.options.stride[i] = ONE_OF(1, 1, 2, 3);
        l.options.dilation[i] = ONE_OF(1, 1, 1, 3);
        l.options.pad_before[i] = between(0, 3);
        l.options.pad_after[i] = between(0, 3);
        input[i] = (size[i] - 1) * l.options.dilation[i] + between(1, widest);
    }
    l.x = floats(RILL_SHAPE(between(1, 2), groups * channels, input[0], input[1]));
    l.weights = floats(RILL_SHAPE(groups * outputs, channels, size[0], size[1]));
    l.bias = floats(RILL_SHAPE(groups * outputs));
    return l;
}

static rill_status convolve(rill_scope *in, rill_tensor *const x[], rill_tensor *y[], void *layer)
{
    const struct layer *l = layer;
    *y = rill_conv(in, *x, l->tensors[0], l->tensors[1], &l->options);
    return RILL_OK;
}

static rill_tensor *upload(struct layer *l)
{
    find_expected(l);
    l->tensors[0] = array_upload(&l->weights, NULL);
    l->tensors[1] = array_upload(&l->bias, NULL);
    rill_tensor *x = array_upload(&l->x, &seed);
    return between(0, 1) ? channels_last(x) : x;
}

ON_EACH_ISA(convolutions_read_their_windows_where_they_lie)
{
    for (int trial = 0; trial < 48; trial++) {
        struct layer l =
            trial % 4 == 0   ? random_layer(1, between(1, 4), ONE_OF(4, 16, 21), 24)
            : trial % 4 == 1 ? random_layer(1, ONE_OF(33, 70, 600), ONE_OF(1, 9, 24), 2)
            : trial % 4 == 2 ? random_layer(between(2, 3), between(1, 9), ONE_OF(4, 17), 7)
                             : random_layer(between(16, 50), 1, 1, 18);
        rill_tensor *x = upload(&l), *y;
        int ending = (int)between(0, N_ENDINGS - 1);
        struct array other = floats((rill_shape){4, l.expected.dims});
        rill_tensor *residual = channels_last(array_upload(&other, NULL));
        OK(convolve(s, &x, &y, &l));
        end_array(ending, &l.expected, &other);
        expect_array(ended(s, ending, y, residual), &l.expected, EXACTLY, "conv");
        rill_scope_clear(s);
        arrays_clear();
    }
}

ON_EACH_ISA(a_convolution_of_bytes_is_exact)
{
    for (int trial = 0; trial < 24; trial++) {
        struct layer l = trial % 3 == 0   ? random_layer(1, between(1, 7), ONE_OF(4, 21), 24)
                         : trial % 3 == 1 ? random_layer(1, ONE_OF(36, 131, 2100), ONE_OF(1, 9), 2)
                                          : random_layer(1, ONE_OF(8, 64), 70, 4);
        l.x = bytes(trial & 1 ? RILL_INT8 : RILL_UINT8, (rill_shape){4, l.x.dims});
        l.weights = wholes(trial & 2 ? RILL_INT8 : RILL_UINT8, (rill_shape){4, l.weights.dims},
                           trial & 2 ? -3 : 0, 3);
        int64_t outputs = l.weights.dims[0];
        rill_tensor *x = array_upload(&l.x, &seed), *w = array_upload(&l.weights, NULL);
        rill_tensor *x_zero = centre(&l.x, RILL_SHAPE(1));
        rill_tensor *w_zero = trial & 4 ? centre(&l.weights, RILL_SHAPE(outputs, 1, 1, 1)) : NULL;
        find_expected(&l);
        rill_tensor *y = F(integer_conv, between(0, 1) ? channels_last(x) : x, x_zero, w,
                           w_zero ? F(reshape, w_zero, RILL_SHAPE(outputs)) : NULL, &l.options);
        rill_tensor *bias =
            F(reshape, F(astype, array_upload(&l.bias, NULL), RILL_INT32), RILL_SHAPE(-1, 1, 1));
        OK(rill_eval(bias));
        expect_array(F(astype, F(add, y, bias), RILL_FLOAT32), &l.expected, EXACTLY,
                     "integer_conv");
        rill_scope_clear(s);
        arrays_clear();
    }
}

/* A short piece goes step by step, and a long one through the loops for whole phrases. */
ON_EACH_ISA(quantizing_gives_the_same_at_any_length)
{
    rill_tensor *piece =
        VECTOR(NAN, INFINITY, -INFINITY, 3e9F, -3e9F, 0.25F, 0.75F, -1.25F, 60.3F, -0.0F, 63.75F);
    rill_tensor *all = F(tile, piece, RILL_SHAPE(100)), *scale = VECTOR(0.5F);
    OK(rill_eval(all));
    for (int is_signed = 0; is_signed < 2; is_signed++) {
        rill_dtype dtype = is_signed ? RILL_INT8 : RILL_UINT8;
        rill_tensor *zero = F(astype, VECTOR(is_signed ? -7 : 130), dtype), *y[2][2];
        for (size_t i = 0; i < 2; i++) {
            OK(rill_eval(y[i][0] = F(quantize, i ? all : piece, scale, zero, dtype, NULL)));
            y[i][1] = F(dequantize, y[i][0], scale, zero, NULL);
        }
        for (size_t i = 0; i < 2; i++)
            EXPECT_VALUES(F(array_equal, y[1][i], F(tile, y[0][i], RILL_SHAPE(100))), 1);
    }
}

ON_EACH_ISA(maxima_of_pixels_pass_a_nan_on)
{
    for (int trial = 0; trial < 12; trial++) {
        struct layer l = random_layer(between(16, 50), 1, 1, 12);
        const rill_conv_options *o = &l.options;
        for (size_t i = 0; i < l.x.count; i += 97)
            l.x.values[i] = NAN;
        l.weights.values = NULL;
        find_expected(&l);
        rill_pool_options pool = *RILL_POOL(.ceil_mode = 0);
        for (size_t i = 0; i < 2; i++) {
            pool.stride[i] = o->stride[i], pool.dilation[i] = o->dilation[i];
            pool.pad_before[i] = o->pad_before[i], pool.pad_after[i] = o->pad_after[i];
        }
        rill_shape window = {2, l.weights.dims + 2};
        expect_array(F(max_pool, channels_last(array_upload(&l.x, NULL)), window, &pool),
                     &l.expected, EXACTLY, "max_pool");
        arrays_clear();
    }
}

/* ---- Winograd's method ---- */

static struct layer layer_of_3_by_3(int64_t channels, int64_t outputs)
{
    struct layer l = {floats(RILL_SHAPE(between(1, 2), channels, between(16, 19), between(16, 25))),
                      floats(RILL_SHAPE(outputs, channels, 3, 3)), floats(RILL_SHAPE(outputs))};
    l.options = *RILL_CONV(.stride = {1, 1}, .dilation = {1, 1}, .pad_before = {1, between(0, 2)},
                           .pad_after = {between(0, 2), 1}, .groups = 1);
    return l;
}

static rill_tensor *as_a_program(rill_program_fn *build, struct layer *l, rill_tensor *x,
                                 const char *skipped)
{
    rill_program *program = rill_program_new(rt, build, 1, 1, l);
    rill_tensor *y;
    OK(rill_program_set_options(program, RILL_PROGRAM_OPTIONS(.skipped_passes = skipped)));
    OK(rill_program_run(s, program, &x, &y));
    rill_program_free(program);
    return y;
}

/* docs/programs.md's, for values and weights of up to 3. */
static double bound_for(const struct layer *l)
{
    return 0x1p-19 * 9 * 9 * (double)l->x.dims[1];
}

ON_EACH_ISA(only_a_program_transforms_a_convolution)
{
    struct layer l = layer_of_3_by_3(35, 80);
    rill_tensor *x = upload(&l), *y = as_a_program(convolve, &l, x, NULL), *plain;
    expect_array(y, &l.expected, 0, bound_for(&l), "transformed");
    struct array transformed = array_download(y);
    expect_array(as_a_program(convolve, &l, x, "pack"), &transformed, 0, 0, "not packed");
    expect_array(as_a_program(convolve, &l, x, "transform"), &l.expected, EXACTLY, "plain");
    OK(convolve(s, &x, &plain, &l));
    expect_array(plain, &l.expected, EXACTLY, "op by op");
    EXPECT_VALUES(F(all, F(equal, y, plain), RILL_ALL_AXES, false), 0);
}

static rill_status convolve_and_rectify(rill_scope *in, rill_tensor *const x[], rill_tensor *y[],
                                        void *layer)
{
    convolve(in, x, y, layer);
    *y = rill_relu(in, *y);
    return RILL_OK;
}

ON_EACH_ISA(a_transform_keeps_a_nan_within_the_windows_that_have_it)
{
    struct layer l = layer_of_3_by_3(32, 32);
    l.x.values[100] = NAN;
    l.x.values[1500] = -INFINITY;
    rill_tensor *x = upload(&l);
    for (size_t i = 0; i < l.expected.count; i++)
        l.expected.values[i] = l.expected.values[i] < 0 ? 0 : l.expected.values[i];
    expect_array(as_a_program(convolve_and_rectify, &l, x, NULL), &l.expected, 0, bound_for(&l),
                 "conv");
}

TEST(bits_do_not_depend_on_the_workers)
{
    struct layer l = layer_of_3_by_3(32, 144);
    struct array first[2];
    for (size_t i = 0; i < l.x.count; i++)
        l.x.values[i] = (float)l.x.values[i] / 7;
    for (size_t i = 0; i < COUNT_OF(worker_counts); i++) {
        start(RILL_OPTIONS(.workers = worker_counts[i]));
        l.tensors[0] = array_upload(&l.weights, NULL);
        for (size_t way = 0; way < 2; way++) {
            rill_tensor *y =
                as_a_program(convolve, &l, array_upload(&l.x, NULL), way ? "transform" : NULL);
            first[way] = i ? first[way] : array_download(y);
            expect_array(y, &first[way], 0, 0, "conv");
        }
        stop();
    }
}

/* ---- Overflow ---- */

/* The first two terms overflow, and a rectifier would make that 0. */
ON_EACH_ISA(an_epilogue_hides_no_overflow)
{
    rill_tensor *terms = VECTOR(-0x1p127F, -0x1p127F, 0x1p127F, 0x1p127F, 0x1p126F, 0, 0, 0);
    rill_tensor *rows = F(multiply, terms, F(ones, RILL_FLOAT32, RILL_SHAPE(9, 1)));
    rill_tensor *ones = F(ones, RILL_FLOAT32, RILL_SHAPE(16, 8));
    rill_tensor *nines = F(full, RILL_UINT8, RILL_SHAPE(16, 1, 4), 0x99);
    rill_tensor *scales = F(ones, RILL_FLOAT32, RILL_SHAPE(16, 1));
    rill_tensor *results[] = {
        F(matmul, rows, F(matrix_transpose, ones)),
        F(conv, F(expand_dims, rows, 2), F(expand_dims, ones, 2), NULL, NULL),
        F(conv, F(broadcast_to, terms, RILL_SHAPE(1, 16, 8)), F(expand_dims, ones, 1), NULL,
          RILL_CONV(.groups = 16)),
        F(block_matmul, rows, nines, scales, NULL, 4),
        F(block_matmul, terms, nines, scales, NULL, 4),
    };
    for (size_t i = 0; i < COUNT_OF(results); i++) {
        rill_tensor *y = F(relu, results[i]);
        OK(rill_eval(y));
        EXPECT_VALUES(F(all, F(equal, y, VECTOR(0x1p126F)), RILL_ALL_AXES, false), 1);
    }
}

/* ---- Resizing ---- */

/* Doubles take the decomposition. */
ON_EACH_ISA(resizing_gives_the_same_in_any_layout)
{
    for (int trial = 0; trial < 30; trial++) {
        struct array x = floats(
            RILL_SHAPE(between(1, 2), ONE_OF(1, 2, 3, 5, 16, 37), between(1, 12), between(1, 12)));
        x.values[x.count / 2] = trial % 5 ? 1 : INFINITY;
        rill_shape sizes =
            RILL_SHAPE(ONE_OF(x.dims[2], between(1, 20)), ONE_OF(x.dims[3], between(1, 40)));
        const rill_resize_options *how =
            RILL_RESIZE(.filter = trial % 5 > 2 ? RILL_CUBIC : RILL_LINEAR, .antialias = trial & 1);
        rill_tensor *given = array_upload(&x, &seed), *y = F(resize, given, sizes, how);
        rill_tensor *wide = F(resize, F(astype, given, RILL_FLOAT64), sizes, how);
        struct array expected = array_download(F(astype, wide, RILL_FLOAT32)),
                     found = array_download(y);
        expect_array(y, &expected, 0, 1e-5, "resize");
        expect_array(F(resize, channels_last(given), sizes, how), &found, 0, 0, "channels last");
        rill_scope_clear(s);
        arrays_clear();
    }
}
