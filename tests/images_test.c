/* Convolution, pooling and resizing: a few exact values, and what only shows in images that are
 * large enough to be cut into tiles. tests/numpy tries their options. */
#include "tests/array.h"

#include <fenv.h>

#define SIGNAL(...) rill_reshape(s, VECTOR(__VA_ARGS__), RILL_SHAPE(1, 1, -1))

static rill_tensor *gradient_of(rill_tensor *y, rill_tensor *x)
{
    rill_tensor *gradient;
    OK(rill_grad(s, y, &x, 1, &gradient));
    return gradient;
}

/* ---- Small cases ---- */

TEST_EVERYWHERE(convolutions_take_any_padding)
{
    rill_tensor *x = SIGNAL(1, 2, 3, 4), *weights = SIGNAL(1, 10, 100);
    EXPECT_VALUES(rill_conv(s, x, weights, NULL, RILL_CONV(.pad_before = {2})), 100, 210, 321, 432);
    EXPECT_VALUES(
        rill_conv_transpose(s, x, weights, VECTOR(0.5F),
                            RILL_CONV(.stride = {2}, .pad_before = {1}, .output_padding = {1})),
        10.5, 102.5, 20.5, 203.5, 30.5, 304.5, 40.5, 400.5, 0.5);
}

TEST_EVERYWHERE(an_average_counts_padding_but_no_overhang)
{
    rill_tensor *x = VECTOR(3, 6, 9, 12);
    EXPECT_VALUES(rill_avg_pool(s, x, RILL_SHAPE(4), RILL_POOL(.pad_before = {2}, .ceil_mode = 1)),
                  2.25, 10.5);
    EXPECT_VALUES(
        rill_avg_pool(s, x, RILL_SHAPE(4), RILL_POOL(.padding = {2}, .exclude_padding = 1)), 4.5,
        10.5);
}

TEST_EVERYWHERE(a_maximum_is_the_first_that_is_not_padding)
{
    rill_tensor *x = rill_watch(s, VECTOR(-INFINITY, 5, 5, NAN, NAN));
    const rill_pool_options *o = RILL_POOL(.pad_before = {3});
    EXPECT_VALUES(rill_argmax_pool(s, x, RILL_SHAPE(2), o), -1, 0, 1, 3);
    EXPECT_VALUES(gradient_of(rill_max_pool(s, x, RILL_SHAPE(2), o), x), 1, 1, 0, 1, 0);
}

TEST_EVERYWHERE(an_infinite_weight_reaches_only_what_it_multiplies)
{
    rill_tensor *x = rill_watch(s, FLOATS(RILL_SHAPE(1, 1, 4), 1, 1, 1, 1)), *g;
    rill_tensor *weights = FLOATS(RILL_SHAPE(1, 1, 2), INFINITY, 1);
    OK(rill_grad(s, rill_conv(s, x, weights, NULL, NULL), &x, 1, &g));
    EXPECT_VALUES(g, INFINITY, INFINITY, INFINITY, 1);
    EXPECT_VALUES(
        rill_conv_transpose(s, FLOATS(RILL_SHAPE(1, 1, 3), -1, 0, 2), weights, NULL, NULL),
        -INFINITY, NAN, INFINITY, 2);
}

TEST_EVERYWHERE(an_infinity_is_not_resized_into_what_gives_it_no_weight)
{
    const rill_resize_options *o =
        RILL_RESIZE(.filter = RILL_LINEAR, .coordinates = RILL_ALIGN_CORNERS);
    EXPECT_VALUES(rill_resize(s, VECTOR(2, 4, INFINITY), RILL_SHAPE(5), o), 2, 3, 4, INFINITY,
                  INFINITY);
}

TEST_EVERYWHERE(sums_over_windows_do_not_overflow_on_the_way)
{
    rill_tensor *x = SIGNAL(0x1p127F, 0x1p127F, -0x1p127F), *ones = SIGNAL(1, 1, 1);
    EXPECT_VALUES(rill_conv_transpose(s, x, ones, NULL, RILL_CONV(.padding = {2})), 0x1p127);
    EXPECT_VALUES(rill_avg_pool(s, x, RILL_SHAPE(2),
                                RILL_POOL(.padding = {1}, .stride = {1}, .exclude_padding = 1)),
                  0x1p127, 0x1p127, 0, -0x1p127);
}

TEST(the_weights_of_a_resizing_do_not_depend_on_the_rounding_mode)
{
    start(NULL);
    const rill_resize_options *o = RILL_RESIZE(.filter = RILL_CUBIC, .antialias = 1);
    rill_tensor *x = rill_eye(s, RILL_FLOAT32, 7, 7, 0);
    struct array expected = array_download(rill_resize(s, x, RILL_SHAPE(3), o));
    fesetround(FE_UPWARD);
    rill_tensor *y = rill_resize(s, x, RILL_SHAPE(3), o);
    fesetround(FE_TONEAREST);
    expect_array(y, &expected, 0, 0, "resize");
}

/* ---- Large cases ---- */

enum op { CONV, CONV_TRANSPOSE, MAX_POOL, AVG_POOL, RESIZE };

/* Of two axes. For a resizing, `window` is the new size. */
struct layer {
    const char *name;
    enum op op;
    int64_t images, channels, size[2], outputs, window[2], stride, padding[2], dilation, groups;
};

static const struct layer layers[] = {
    {"one large image", CONV, 1, 1, {700, 800}, 1, {7, 7}, 1, {3, 3}, 1, 1},
    {"one long row", CONV, 1, 2, {1, 300000}, 3, {1, 9}, 2, {0, 4}, 3, 1},
    {"many small images", CONV, 2000, 4, {8, 8}, 4, {5, 5}, 1, {2, 2}, 1, 1},
    {"short rows", CONV, 40, 6, {40, 50}, 6, {3, 3}, 1, {1, 1}, 1, 2},
    {"many channels", CONV, 1, 256, {40, 40}, 8, {5, 5}, 2, {2, 2}, 1, 1},
    {"depthwise", CONV, 2, 64, {60, 60}, 64, {5, 5}, 1, {2, 2}, 1, 64},
    {"a wide filter", CONV, 1, 2, {150, 300}, 2, {35, 35}, 1, {17, 17}, 1, 2},
    {"mostly padding", CONV, 50, 16, {20, 20}, 16, {3, 3}, 1, {300, 300}, 300, 1},
    {"doubling", CONV_TRANSPOSE, 1, 8, {200, 250}, 2, {4, 4}, 2, {1, 1}, 1, 1},
    {"patches", CONV_TRANSPOSE, 2, 16, {16, 16}, 3, {16, 16}, 16, {0, 0}, 1, 1},
    {"one large image's maxima", MAX_POOL, 1, 1, {700, 800}, 0, {3, 3}, 1, {1, 1}, 1},
    {"wide maxima", MAX_POOL, 4, 300, {20, 20}, 0, {13, 13}, 1, {6, 6}, 1},
    {"maxima of mostly padding", MAX_POOL, 30, 1000, {4, 4}, 0, {61, 61}, 2, {30, 30}, 1},
    {"a global maximum", MAX_POOL, 1, 2, {500, 500}, 0, {500, 500}, 1, {0, 0}, 1},
    {"wide means", AVG_POOL, 1, 1, {700, 800}, 0, {31, 31}, 3, {15, 15}, 1},
    {"dilated means", AVG_POOL, 20, 60, {20, 20}, 0, {3, 3}, 1, {200, 200}, 200},
    {"enlarging", RESIZE, 1, 1, {300, 400}, 0, {700, 900}},
    {"shrinking", RESIZE, 2, 3, {300, 400}, 0, {20, 7}},
    {"one long signal", RESIZE, 1, 1, {1, 400000}, 0, {1, 500001}},
};

static const rill_resize_options cubic = {sizeof cubic, RILL_CUBIC, .antialias = 1};

static rill_tensor *applied(rill_scope *in, const struct layer *l, rill_tensor *x,
                            rill_tensor *weights)
{
    rill_conv_options c = {sizeof c, .groups = l->groups};
    rill_pool_options p = {sizeof p};
    for (size_t i = 0; i < 2; i++) {
        p.stride[i] = c.stride[i] = l->stride;
        p.padding[i] = c.padding[i] = l->padding[i];
        p.dilation[i] = c.dilation[i] = l->dilation;
    }
    rill_shape window = {2, l->window};
    return l->op == CONV             ? rill_conv(in, x, weights, NULL, &c)
           : l->op == CONV_TRANSPOSE ? rill_conv_transpose(in, x, weights, NULL, &c)
           : l->op == MAX_POOL       ? rill_max_pool(in, x, window, &p)
           : l->op == AVG_POOL       ? rill_avg_pool(in, x, window, &p)
                                     : rill_resize(in, x, window, &cubic);
}

/* Small integers, whose sums of products are exact. */
static rill_tensor *drawn(rill_shape shape, uint64_t seed)
{
    rill_scope *inner = rill_scope_inner(s);
    rill_tensor *t = rill_random_integers(inner, &(rill_random){seed}, RILL_INT8, shape, -3, 4);
    t = rill_scope_exit(inner, rill_astype(inner, t, RILL_FLOAT32));
    OK(rill_eval(t));
    return t;
}

/* The gradients are those of the sum of `g` times `y`. */
struct run {
    rill_tensor *x, *weights, *y, *g, *gradients[2];
};

static void draw_operands(const struct layer *l, struct run *r)
{
    int64_t first = l->op == CONV ? l->outputs : l->channels,
            second = l->op == CONV ? l->channels : l->outputs;
    r->x = drawn(RILL_SHAPE(l->images, l->channels, l->size[0], l->size[1]), 1);
    r->weights =
        drawn(l->op < MAX_POOL ? RILL_SHAPE(first, second / l->groups, l->window[0], l->window[1])
                               : RILL_SHAPE(1),
              2);
}

static void run_forward(const struct layer *l, struct run *r)
{
    draw_operands(l, r);
    r->x = rill_watch(s, r->x);
    r->weights = rill_watch(s, r->weights);
    OK(rill_eval(r->y = applied(s, l, r->x, r->weights)));
}

static void run_backward(struct run *r)
{
    r->g = drawn(rill_shape_of(r->y), 3);
    OK(rill_grad(s, rill_multiply(s, r->y, r->g), LIST(r->x, r->weights), r->gradients));
    OK(rill_eval(r->gradients[0]));
    OK(rill_eval(r->gradients[1]));
}

static int64_t count_of(rill_tensor *t)
{
    rill_shape shape = rill_shape_of(t);
    int64_t count = 1;
    for (size_t i = 0; i < shape.rank; i++)
        count *= shape.dims[i];
    return count;
}

/* Beyond its share, an op may take two of the smallest tiles. */
static void expect_little_memory(const struct layer *l, const char *pass, int64_t floats)
{
    size_t peak, bytes = (size_t)floats * sizeof(float);
    OK(rill_allocator_usage(rt, NULL, &peak));
    EXPECT_THAT(peak <= 3 * bytes + 4 * MIB, "%s, %s: a peak of %zu bytes, for tensors of %zu",
                l->name, pass, peak, bytes);
}

static double dot(rill_tensor *a, rill_tensor *b)
{
    double total;
    rill_tensor *terms = rill_multiply(s, rill_astype(s, a, RILL_FLOAT64), b);
    OK(rill_item(rill_sum(s, terms, RILL_ALL_AXES, false), &total));
    return total;
}

/* Each op is linear in each operand, given where the maxima are. So an operand and its gradient,
 * which are cut into other tiles than the result, have the same dot product as the result and its.
 */
static void expect_gradients_to_agree(const struct layer *l, const struct run *r)
{
    double expected = dot(r->y, r->g), error = l->op > MAX_POOL ? 1e-5 * sqrt(dot(r->y, r->y)) : 0;
    EXPECT_THAT(expected != 0 && fabs(dot(r->x, r->gradients[0]) - expected) <= error, "%s",
                l->name);
    EXPECT_EQ(dot(r->weights, r->gradients[1]), l->op < MAX_POOL ? expected : 0);
}

/* The inputs are `x`, `weights` and `g`, and the outputs `y` and the gradients. */
static rill_status build_step(rill_scope *in, rill_tensor *const inputs[], rill_tensor *outputs[],
                              void *context)
{
    rill_tensor *watched[] = {rill_watch(in, inputs[0]), rill_watch(in, inputs[1])};
    outputs[0] = applied(in, context, watched[0], watched[1]);
    return rill_grad(in, rill_multiply(in, outputs[0], inputs[2]), watched, 2, outputs + 1);
}

/* Do `r` again as a program, in a new runtime, which has a peak of its own. */
static void expect_the_same_of_a_program(struct layer l, struct run r, int64_t floats)
{
    int64_t dims[4];
    memcpy(dims, rill_shape_of(r.y).dims, sizeof dims);
    double expected = dot(r.y, r.g);
    stop();
    start(RILL_OPTIONS(.workers = 2, .allocator = RILL_ALLOCATOR(.track = 1)));
    draw_operands(&l, &r);
    r.g = drawn((rill_shape){4, dims}, 3);
    rill_tensor *out[3];
    rill_program *step = rill_program_new(rt, build_step, 3, 3, &l);
    OK(rill_program_run(s, step, (rill_tensor *[]){r.x, r.weights, r.g}, out));
    rill_program_free(step);
    for (size_t i = 0; i < 3; i++)
        OK(rill_eval(out[i]));
    /* A resizing's plan keeps a place and four weights for each new position, and so does its
     * gradient's. Only the length of one long signal makes that count. */
    int64_t tables = l.op == RESIZE ? 2 * 5 * (l.window[0] + l.window[1]) : 0;
    expect_little_memory(&l, "as a program", floats + tables / 3);
    EXPECT_EQ(dot(out[0], r.g), expected);
    expect_gradients_to_agree(&l, &(struct run){r.x, r.weights, out[0], r.g, {out[1], out[2]}});
}

/* With one worker, the order of the kernels and so the peak are always the same. */
TEST_EACH(large_layers_take_little_more_than_their_tensors, COUNT_OF(layers), ANYWHERE)
{
    const struct layer *l = &layers[variant];
    start(RILL_OPTIONS(.workers = 1, .allocator = RILL_ALLOCATOR(.track = 1)));
    struct run r;
    run_forward(l, &r);
    int64_t floats = count_of(r.x) + count_of(r.weights) + count_of(r.y);
    expect_little_memory(l, "forward", floats);
    run_backward(&r);
    expect_little_memory(l, "backward", 2 * floats);
    expect_gradients_to_agree(l, &r);
    expect_the_same_of_a_program(*l, r, 2 * floats);
}

TEST_EACH(large_layers_run_on_opencl, COUNT_OF(layers), NEEDS_OPENCL | FULL_ONLY)
{
    start_variant(0);
    struct run r;
    run_forward(&layers[variant], &r);
    run_backward(&r);
    expect_gradients_to_agree(&layers[variant], &r);
}
