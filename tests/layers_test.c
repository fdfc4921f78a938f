/* What a program does with whole layers on the CPU: it reads weights from panels, and takes bands
 * of rows through chains of convolutions. Neither changes a bit of what the ops give one by one. */
#include "tests/array.h"

#define F(op, ...) rill_##op(s, __VA_ARGS__)
#define S RILL_SHAPE
#define ONE_OF(...) \
    ((int64_t[]){__VA_ARGS__}[random_below(&seed, COUNT_OF(((int64_t[]){__VA_ARGS__})))])

#define ON_EACH_ISA(name) TEST_ON_EACH_ISA(name) static void name##_body(void)

static uint64_t seed = 1;
static rill_random stream = {1};

static rill_tensor *normal(rill_shape shape)
{
    return F(random_normal, &stream, RILL_FLOAT32, shape);
}

static rill_tensor *run_program(rill_program_fn *build, void *context, rill_tensor *x,
                                const char *skipped, rill_plan_figures *figures)
{
    rill_program *program = rill_program_new(rt, build, 1, 1, context);
    rill_tensor *y;
    *figures = (rill_plan_figures){sizeof *figures};
    OK(rill_program_set_options(program, RILL_PROGRAM_OPTIONS(.skipped_passes = skipped)));
    OK(rill_program_run(s, program, &x, &y));
    OK(rill_program_figures(s, program, &x, figures));
    rill_program_free(program);
    return y;
}

static void expect_same(rill_tensor *x, rill_tensor *expected)
{
    EXPECT(rill_shape_equal(rill_shape_of(x), rill_shape_of(expected)));
    rill_tensor *are_nan = F(logical_and, F(isnan, x), F(isnan, expected));
    EXPECT_VALUES(F(all, F(logical_or, F(equal, x, expected), are_nan), RILL_ALL_AXES, false), 1);
}

/* ---- Packed weights ---- */

static rill_status multiply(rill_scope *in, rill_tensor *const x[], rill_tensor *y[], void *weights)
{
    *y = rill_relu(in, rill_matmul(in, *x, weights));
    return RILL_OK;
}

ON_EACH_ISA(packed_weights_are_kept_once)
{
    for (int trial = 0; trial < 16; trial++) {
        int64_t m = (int64_t[]){1, 3, 20, 130}[trial % 4], k = ONE_OF(7, 90, 600),
                n = ONE_OF(128, 576);
        rill_dtype dtype = trial & 4 ? RILL_FLOAT16 : RILL_FLOAT32;
        rill_tensor *x = normal(S(m, k)), *w = F(astype, normal(S(k, n)), dtype), *expected;
        rill_plan_figures figures;
        OK(multiply(s, &x, &expected, w));
        expect_same(run_program(multiply, F(pack_weights, w), x, NULL, &figures), expected);
        EXPECT_EQ(figures.constant_bytes, (size_t)(k * n) * rill_dtype_size(dtype));
        rill_scope_clear(s);
    }
}

/* The first two terms of each sum overflow. */
ON_EACH_ISA(a_sum_that_overflows_is_mended_from_panels)
{
    rill_tensor *terms = VECTOR(-0x1p127F, -0x1p127F, 0x1p127F, 0x1p127F, 0x1p100F);
    rill_tensor *x = F(multiply, terms, F(ones, RILL_FLOAT32, S(3, 1)));
    rill_tensor *columns = F(arange, RILL_FLOAT32, 0, 192, 1);
    rill_tensor *w =
        F(concat, LIST(F(ones, RILL_FLOAT32, S(4, 192)), F(expand_dims, columns, 0)), 0);
    rill_tensor *expected = F(multiply, columns, F(full, RILL_FLOAT32, S(3, 1), 0x1p100));
    rill_plan_figures figures;
    for (int is_half = 0; is_half < 2; is_half++) {
        rill_tensor *packed = F(pack_weights, is_half ? F(astype, w, RILL_FLOAT16) : w);
        expect_same(run_program(multiply, packed, x, NULL, &figures), expected);
    }
}

static rill_status multiply_both_ways(rill_scope *in, rill_tensor *const x[], rill_tensor *y[],
                                      void *w)
{
    *y = rill_matmul(in, rill_matmul(in, *x, w), rill_matrix_transpose(in, w));
    *y = rill_matmul(in, *y, rill_narrow(in, w, 1, 64, 128));
    return RILL_OK;
}

TEST(packed_weights_serve_any_use)
{
    start_variant(0);
    rill_tensor *x = normal(S(9, 40)), *w = F(watch, normal(S(40, 192))), *expected, *gradient;
    rill_tensor *packed = rill_retain(F(pack_weights, F(stop_gradient, w)));
    rill_plan_figures figures;
    OK(multiply_both_ways(s, &x, &expected, w));
    expect_same(run_program(multiply_both_ways, packed, x, NULL, &figures), expected);
    expect_same(run_program(multiply_both_ways, packed, x, "pack,fold", &figures), expected);
    expect_same(packed, w);
    rill_release(packed);
    OK(rill_grad(s, F(square, F(pack_weights, w)), &w, 1, &gradient));
    expect_same(gradient, F(add, w, w));
    EXPECT(F(pack_weights, x) == x);
    FAILS(rill_status_of(F(pack_weights, NULL)), RILL_ERR_INVALID, "rill_pack_weights");
}

/* ---- Convolutions ---- */

struct layer {
    rill_tensor *weights, *bias; /* none in a pooling */
    rill_conv_options options;
    bool adds_input;
};

/* The list ends with a layer whose options have no size. */
static rill_status convolve(rill_scope *in, rill_tensor *const x[], rill_tensor *y[], void *layers)
{
    *y = *x;
    for (const struct layer *l = layers; l->options.size; l++) {
        *y = l->weights
                 ? rill_conv(in, *y, l->weights, l->bias, &l->options)
                 : rill_max_pool(in, *y, S(3, 3), RILL_POOL(.stride = {2, 2}, .padding = {1, 1}));
        if (l->weights)
            *y = l->adds_input ? rill_add(in, *y, *x) : rill_silu(in, *y);
    }
    return RILL_OK;
}

static struct layer layer_of(int64_t channels, int64_t outputs, int64_t size,
                             const rill_conv_options *options)
{
    return (struct layer){normal(S(outputs, channels, size, size)), normal(S(outputs)), *options};
}

ON_EACH_ISA(packed_filters_are_kept_once_unless_they_are_transformed)
{
    rill_axes own = RILL_AXES(0, 1), stored = RILL_AXES(-1, -2);
    for (int trial = 0; trial < 4; trial++) {
        int64_t channels = trial & 1 ? 32 : 3, size = trial & 2 ? 3 : 2;
        struct layer layers[2] = {layer_of(channels, 128, size, RILL_CONV(.padding = {1, 1}))};
        rill_tensor *x = normal(S(1, channels, 17, 16)), *w = layers->weights;
        x = F(where, F(greater, x, F(scalar, 3.2)), F(scalar, INFINITY), x);
        rill_plan_figures plain, packed;
        rill_tensor *expected = run_program(convolve, layers, x, NULL, &plain);
        layers->weights = F(moveaxis, F(pack_weights, F(moveaxis, w, own, stored)), stored, own);
        expect_same(run_program(convolve, layers, x, NULL, &packed), expected);
        size_t bytes = (size_t)(128 * channels * size * size) * sizeof(float);
        EXPECT_EQ(plain.constant_bytes - packed.constant_bytes, trial == 3 ? 0 : bytes);
        expect_same(run_program(convolve, layers, x, "pack", &packed), expected);
    }
}

/* A block of MobileNet, or a stem with its pooling. */
static void choose_layers(int trial, struct layer layers[4])
{
    int64_t stride = trial & 1 ? 1 : ONE_OF(1, 2, 3), size = ONE_OF(3, 5), reach = ONE_OF(1, 1, 2);
    int64_t padding = trial & 1 ? size / 2 * reach : ONE_OF(0, 1, 6), wide = ONE_OF(72, 200);
    layers[0] = layer_of(16, wide, trial % 4 == 2 ? 2 : 1, RILL_CONV(.groups = 1));
    layers[1] = layer_of(1, wide, size,
                         RILL_CONV(.stride = {stride, stride}, .dilation = {reach, reach},
                                   .padding = {padding, padding}, .groups = wide));
    layers[2] = layer_of(wide, 16, 1, RILL_CONV(.groups = 1));
    layers[2].adds_input = trial & 1;
    layers[3] = (struct layer){0};
    if (trial % 4 == 2) {
        layers[1].weights = NULL;
        layers[2] = layers[3];
    }
}

TEST_EACH(a_chain_of_convolutions_stores_only_its_last_images, 3, ANYWHERE)
{
    start(RILL_OPTIONS(.workers = (size_t)variant + 1, .device = "cpu",
                       .isa = isa_of_variant(variant % N_ISAS)));
    size_t chained = 0;
    for (int trial = 0; trial < 8; trial++) {
        struct layer layers[4];
        choose_layers(trial, layers);
        rill_tensor *x = normal(S(ONE_OF(1, 1, 2, 3), 16, ONE_OF(30, 47), ONE_OF(24, 41))),
                    *expected;
        if (trial == 5) /* so that sums overflow, and are mended from the rows that are held */
            x = F(multiply, x, F(scalar, 3e36));
        rill_plan_figures joined, apart;
        OK(convolve(s, &x, &expected, layers));
        expect_same(run_program(convolve, layers, x, NULL, &joined), expected);
        expect_same(run_program(convolve, layers, x, "chain", &apart), expected);
        chained += joined.kernels < apart.kernels && joined.arena_bytes < apart.arena_bytes;
        rill_scope_clear(s);
    }
    EXPECT_THAT(chained >= 4, "only %zu were chained", chained);
}
