/* The kernels that a backend may take for convolution, pooling and resizing. images_plugin.c has
 * those and no others, so under RILL_STRICT an op succeeds there only if it is taken whole. */
#include "tests/array.h"

enum { CONV, CONV_TRANSPOSE, MAX_POOL, AVG_POOL, RESIZE, N_OPS };

/* A case is made again from its seed, for each device and each way of running it. */
struct trial {
    int op;
    uint64_t seed;
    size_t rank;
    int64_t groups;
    bool has_bias;
};

static int64_t between(uint64_t *seed, int64_t least, int64_t most)
{
    return least + (int64_t)random_below(seed, (size_t)(most - least + 1));
}

/* A program would copy a view, which the plugin cannot do. */
static void make_operands(const struct trial *t, bool as_views, rill_tensor *operands[3])
{
    uint64_t seed = t->seed;
    int64_t channels = between(&seed, 1, 3), outputs = between(&seed, 1, 3);
    int64_t dims[3][5] = {{between(&seed, 1, 2), t->groups * (t->op == CONV ? channels : outputs)},
                          {t->groups * outputs, channels},
                          {t->groups * (t->op == CONV ? outputs : channels)}};
    for (size_t i = 0; i < t->rank; i++) {
        dims[0][2 + i] = between(&seed, 5, 8 - (int64_t)t->rank);
        dims[1][2 + i] = between(&seed, 1, 3);
    }
    for (size_t i = 0; i < 3; i++) {
        struct array x =
            array_new(type_of(RILL_FLOAT32), (rill_shape){i < 2 ? 2 + t->rank : 1, dims[i]});
        for (size_t j = 0; j < x.count; j++)
            x.values[j] = (number)between(&seed, -8, 8) / 4;
        uint64_t layout = random_next(&seed);
        operands[i] = array_upload(&x, as_views ? &layout : NULL);
    }
}

static rill_tensor *resize(rill_scope *scope, rill_tensor *x, size_t rank, uint64_t seed)
{
    int64_t sizes[3];
    rill_resize_options o = {sizeof o};
    o.filter = (rill_filter)between(&seed, RILL_NEAREST, RILL_CUBIC);
    o.coordinates = (rill_coordinates)between(&seed, RILL_HALF_PIXEL, RILL_CROP);
    o.rounding = (rill_rounding)between(&seed, RILL_ROUND_HALF_DOWN, RILL_ROUND_UP);
    o.antialias = (uint32_t)between(&seed, 0, 1);
    o.exclude_outside = (size_t)between(&seed, 0, 1);
    for (size_t i = 0; i < rank; i++) {
        sizes[i] = between(&seed, 1, rank < 3 ? 9 : 3);
        o.crop_start[i] = (double)between(&seed, 0, 8) / 8;
        o.crop_end[i] = (double)between(&seed, 0, 8) / 8;
    }
    return rill_resize(scope, x, (rill_shape){rank, sizes}, &o);
}

static rill_status build(rill_scope *scope, rill_tensor *const in[], rill_tensor *out[],
                         void *context)
{
    const struct trial *t = context;
    uint64_t seed = ~t->seed;
    rill_conv_options c = {sizeof c, .groups = t->groups};
    rill_pool_options p = {sizeof p, .ceil_mode = t->has_bias, .exclude_padding = t->groups > 1};
    for (size_t i = 0; i < t->rank; i++) {
        p.stride[i] = c.stride[i] = between(&seed, 1, 3);
        p.dilation[i] = c.dilation[i] = between(&seed, 1, 2);
        p.pad_before[i] = c.pad_before[i] = between(&seed, 0, 2);
        p.pad_after[i] = c.pad_after[i] = between(&seed, 0, 2);
        c.output_padding[i] = t->op == CONV ? 0 : between(&seed, 0, 2);
    }
    rill_shape window = {t->rank, rill_shape_of(in[1]).dims + 2};
    rill_tensor *x = rill_flip(scope, *in, RILL_AXES(-1)); /* so that it has an offset */
    if (t->op == RESIZE)
        *out = resize(scope, x, t->rank, seed);
    else if (t->op >= MAX_POOL)
        *out = (t->op == MAX_POOL ? rill_max_pool : rill_avg_pool)(scope, x, window, &p);
    else
        *out = (t->op == CONV ? rill_conv : rill_conv_transpose)(scope, x, in[1],
                                                                 t->has_bias ? in[2] : NULL, &c);
    return RILL_OK;
}

static rill_tensor *run_on(const char *device, struct trial *t, bool is_a_program)
{
    rill_tensor *in[3], *y;
    OK(rill_scope_set_device(s, rill_device_find(rt, device)));
    make_operands(t, !is_a_program, in);
    if (!is_a_program) {
        OK(build(s, in, &y, t));
        return y;
    }
    rill_program *program = rill_program_new(rt, build, 3, 1, t);
    OK(rill_program_run(s, program, in, &y));
    rill_program_free(program);
    return y;
}

TEST_EACH(a_backend_that_takes_the_kernel_agrees_with_the_decomposition, N_OPS, ANYWHERE)
{
    start(RILL_OPTIONS(.strict = 1));
    uint64_t seed = 1;
    for (size_t i = 0; i < 72; i++) {
        struct trial t = {variant, random_next(&seed), 1 + i % 3, 1 + (int64_t)(i / 3 % 2),
                          i / 6 % 2};
        struct array expected = array_download(run_on("cpu", &t, false));
        rill_tensor *y = run_on("images:0", &t, i / 12 % 2);
        OK(rill_eval(y));
        OK(rill_scope_set_device(s, rill_device_find(rt, "cpu")));
        expect_array(rill_to(s, y, rill_scope_device(s)), &expected, 0,
                     variant < AVG_POOL ? 1e-30 : 1e-5, "the kernel");
        expect_array(run_on("cpu", &t, true), &expected, 0, 1e-30, "the program");
        arrays_clear();
        rill_scope_clear(s);
    }
}

/* The gradient of the images is a kernel too. Float64 is declined, and so decomposed. */
TEST(what_is_declined_is_decomposed)
{
    start(RILL_OPTIONS(.device = "images:0"));
    for (int wide = 0; wide < 2; wide++) {
        rill_tensor *x = rill_reshape(s, VECTOR(1, 2, 3), RILL_SHAPE(1, 1, 3)), *gradient;
        x = rill_astype(s, x, wide ? RILL_FLOAT64 : RILL_FLOAT32);
        rill_tensor *watched = rill_watch(s, x);
        rill_tensor *y = rill_conv(s, watched, x, NULL, RILL_CONV(.pad_after = {1}));
        EXPECT_VALUES(y, 14, 8);
        OK(rill_grad(s, y, &watched, 1, &gradient));
        EXPECT_VALUES(gradient, 1, 3, 5);
    }
}

/* Their settings are all that tells the two apart. */
static rill_status pool_twice(rill_scope *scope, rill_tensor *const in[], rill_tensor *out[],
                              void *context UNUSED)
{
    for (size_t i = 0; i < 2; i++)
        out[i] = rill_avg_pool(scope, *in, RILL_SHAPE(2),
                               RILL_POOL(.padding = {1}, .exclude_padding = i));
    return RILL_OK;
}

TEST(a_program_does_not_merge_kernels_with_other_settings)
{
    start(RILL_OPTIONS(.device = "images:0"));
    rill_tensor *x = VECTOR(2, 4), *out[2];
    rill_program *program = rill_program_new(rt, pool_twice, 1, 2, NULL);
    OK(rill_program_run(s, program, &x, out));
    rill_program_free(program);
    EXPECT_VALUES(out[0], 1, 2);
    EXPECT_VALUES(out[1], 2, 4);
}
