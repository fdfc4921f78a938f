/* What a program means. */
#include "tests/array.h"

#define F(op, ...) rill_##op(s, __VA_ARGS__)
#define N(number) F(scalar, number)
#define IN(...) ((rill_tensor *[]){__VA_ARGS__})

/* Counts its calls in `builds`. Its `s` hides the test's own. */
static atomic_int builds;
#define BUILD(name)                                                                         \
    static void name##_body(rill_scope *scope, rill_tensor *const in[], rill_tensor *out[], \
                            void *context);                                                 \
    static rill_status name(rill_scope *scope, rill_tensor *const in[], rill_tensor *out[], \
                            void *context)                                                  \
    {                                                                                       \
        rill_scope *own = s;                                                                \
        builds++;                                                                           \
        name##_body(s = scope, in, out, context);                                           \
        s = own;                                                                            \
        return RILL_OK;                                                                     \
    }                                                                                       \
    static void name##_body(rill_scope *scope UNUSED, rill_tensor *const in[] UNUSED,       \
                            rill_tensor *out[] UNUSED, void *context UNUSED)

static rill_program *made[8];
static size_t n_made;

static void free_programs(void)
{
    while (n_made > 0)
        rill_program_free(made[--n_made]);
}

static rill_program *program(rill_program_fn *build, size_t n_in, size_t n_out, void *context)
{
    if (n_made == 0)
        EXPECT(!atexit(free_programs)); /* after their runtime, which must be allowed */
    EXPECT(made[n_made] = rill_program_new(rt, build, n_in, n_out, context));
    return made[n_made++];
}

static rill_tensor *run(rill_program *p, rill_tensor *const in[])
{
    rill_tensor *out[4];
    rill_program_run(s, p, in, out);
    return *out;
}

static void start_here(void)
{
    start(RILL_OPTIONS(.device = test_device, .strict = 1));
}

BUILD(affine)
{
    out[0] = F(relu, F(add, F(matmul, in[0], F(negative, context)), in[1]));
}

TEST_IF(a_program_is_built_once_for_each_set_of_shapes, ON_EACH_DEVICE)
{
    start_here();
    rill_program *p = program(affine, 2, 1, FLOATS(RILL_SHAPE(2, 2), -1, -2, -3, -4));
    rill_tensor *rows = FLOATS(RILL_SHAPE(3, 2), 1, 0, 0, 1, 1, 1), *bias = VECTOR(-2, 0);
    for (int i = 0; i < 2; i++) {
        EXPECT_VALUES(run(p, IN(rows, bias)), 0, 2, 1, 4, 2, 6);
        EXPECT_VALUES(run(p, IN(F(flip, rows, RILL_AXES(0)), bias)), 2, 6, 1, 4, 0, 2);
        EXPECT_VALUES(run(p, IN(F(narrow, rows, 0, 1, 3), bias)), 1, 4, 2, 6);
    }
    EXPECT_EQ(builds, 2);
}

TEST_IF(constants_are_brought_to_the_device_even_if_moves_are_forbidden, NEEDS_OPENCL)
{
    start_here();
    rill_device *device = rill_scope_device(s);
    OK(rill_scope_set_device(s, rill_device_find(rt, "cpu")));
    rill_tensor *weights = FLOATS(RILL_SHAPE(2, 2), -1, -2, -3, -4), *left = VECTOR(1, 1);
    rill_program *p = program(affine, 2, 1, weights);
    OK(rill_scope_set_device(s, device));
    EXPECT_VALUES(run(p, IN(VECTOR(1, 1), VECTOR(-2, 0))), 2, 6);
    FAILS(rill_eval(run(p, IN(left, VECTOR(-2, 0)))), RILL_ERR_INVALID, "forbids a silent move");
    FAILS(rill_eval(F(negative, weights)), RILL_ERR_INVALID, "forbids a silent move");
}

BUILD(passing_on)
{
    out[0] = out[1] = F(matrix_transpose, F(exp, in[0]));
    out[2] = in[0];
    out[3] = N(7);
}

TEST_IF(outputs_may_be_views_inputs_and_constants, ON_EACH_DEVICE)
{
    start_here();
    rill_tensor *all[4] = {FLOATS(RILL_SHAPE(2, 2), 0, -INFINITY, 0, 0)};
    OK(rill_program_run(s, program(passing_on, 1, 4, NULL), all, all));
    EXPECT_VALUES(all[0], 1, 1, 0, 1);
    EXPECT_VALUES(all[1], 1, 1, 0, 1);
    EXPECT_VALUES(all[2], 0, -INFINITY, 0, 0);
    EXPECT_VALUES(all[3], 7);
}

BUILD(scaling)
{
    out[0] = F(multiply, in[0], in[1]);
}

TEST(a_scalar_input_is_given_at_run_time_and_keeps_its_precision)
{
    start(NULL);
    rill_program *p = program(scaling, 2, 1, NULL);
    rill_tensor *one = F(ones, RILL_FLOAT64, RILL_SHAPE(1));
    EXPECT_VALUES(run(p, IN(one, N(0.1))), 0.1);
    EXPECT_VALUES(run(p, IN(one, N(0.3))), 0.3);
    EXPECT_EQ(builds, 1);
    EXPECT_EQ(rill_dtype_of(run(p, IN(F(astype, one, RILL_FLOAT16), N(3)))), RILL_FLOAT16);
    EXPECT_VALUES(run(p, IN(VECTOR(0x1p-100F), N(0x1p200))), 0x1p100);
    EXPECT_VALUES(run(p, IN(F(to_reduced_precision, VECTOR(3)), N(2))), 6);
}

static rill_status reading(rill_scope *scope, rill_tensor *const in[], rill_tensor *out[],
                           void *how)
{
    double value;
    rill_tensor *y = *out = rill_sum(scope, *in, RILL_ALL_AXES, false);
    switch (*(int *)how) {
    case 0: return rill_item(y, &value);
    case 1: return rill_eval(y);
    case 2: return rill_data_of(y) ? RILL_OK : RILL_ERR_INVALID;
    case 3: return rill_describe(y, NULL) ? RILL_OK : RILL_ERR_INVALID;
    case 4: *out = rill_nonzero(scope, *in); break;
    case 5:
        *out = rill_random_uniform(scope, &(rill_random){1}, RILL_FLOAT32, RILL_SHAPE(2));
        break;
    default: *out = NULL;
    }
    return RILL_OK;
}

TEST_EACH(nothing_is_frozen_silently, 7, ANYWHERE)
{
    static const char *const messages[] = {"rill_item: the tensor depends on an input",
                                           "rill_eval: the tensor depends",
                                           "rill_data_of: the tensor depends",
                                           "rill_describe: the tensor depends",
                                           "nonzero: the tensor depends",
                                           "random_uniform: a program would repeat",
                                           "output 0 was not set"};
    start(NULL);
    rill_tensor *y;
    FAILS(rill_program_run(s, program(reading, 1, 1, &variant), IN(VECTOR(1, 2)), &y),
          RILL_ERR_INVALID, messages[variant]);
    FAILS(rill_status_of(y), RILL_ERR_INVALID, messages[variant]);
}

BUILD(taking)
{
    out[0] = F(exp, in[0]);
    OK(rill_scope_set_layer(s, "lookup"));
    out[1] = F(take, in[0], in[1], 0);
}

TEST_IF(after_a_failure_every_output_carries_the_error, ON_EACH_DEVICE)
{
    start_here();
    rill_program *p = program(taking, 2, 2, NULL);
    rill_tensor *out[2];
    rill_program_run(s, p, IN(VECTOR(0, 0), INDICES(2)), out);
    for (size_t i = 0; i < 2; i++)
        FAILS(rill_eval(out[i]), RILL_ERR_INVALID, "lookup: take: index 2 is out of range");
    EXPECT_VALUES(run(p, IN(VECTOR(0, 0), INDICES(1))), 1, 1);
}

BUILD(descending)
{
    rill_tensor *w = F(watch, in[0]), *g;
    rill_grad(s, F(square, F(subtract, F(matmul, in[1], w), in[2])), &w, 1, &g);
    out[0] = F(subtract, in[0], F(multiply, g, N(0.25)));
}

TEST_IF(a_training_step_updates_what_is_given_up_in_place, ON_EACH_DEVICE)
{
    start_here();
    rill_program *p = program(descending, 3, 1, NULL);
    OK(rill_program_set_input(p, 0, RILL_PORT(.flags = RILL_GIVEN_UP)));
    rill_tensor *first = VECTOR(0, 0), *view = F(reshape, first, RILL_SHAPE(2, 1));
    rill_tensor *x = F(eye, RILL_FLOAT32, 2, 2, 0), *y = VECTOR(8, 16);
    rill_tensor *second = run(p, IN(first, x, y));
    rill_storage before = {sizeof before}, after = before;
    OK(rill_storage_of(second, &before));
    rill_tensor *third = run(p, IN(second, x, y));
    EXPECT_VALUES(third, 6, 12);
    EXPECT_VALUES(view, 0, 0);
    OK(rill_storage_of(third, &after));
    EXPECT(!on_cpu() || after.address == before.address); /* a device's has none */
    FAILS(rill_eval(F(exp, second)), RILL_ERR_INVALID, "was given up");
}

BUILD(appending)
{
    out[0] = F(update_at, in[0], 0, in[1], in[2]);
    out[1] = F(sum, out[0], RILL_ALL_AXES, false);
}

TEST_IF(a_cache_grows_with_no_copy_and_no_new_plan, ON_EACH_DEVICE)
{
    enum { ROWS = 1 << 16 };
    start(
        RILL_OPTIONS(.device = test_device, .strict = 1, .allocator = RILL_ALLOCATOR(.track = 1)));
    rill_program *p = program(appending, 3, 2, NULL);
    OK(rill_program_set_input(p, 0, RILL_PORT(.flags = RILL_GIVEN_UP)));
    OK(rill_program_set_input(p, 1, RILL_PORT(.name = "length", .dtype = RILL_INT64)));
    rill_tensor *out[2] = {F(zeros, RILL_FLOAT32, RILL_SHAPE(ROWS))};
    for (int i = 0; i < 10; i++)
        OK(rill_program_run(s, p, IN(out[0], N(i), VECTOR((float)i)), out));
    EXPECT_VALUES(out[1], 45);
    size_t peak;
    OK(rill_allocator_usage(rt, NULL, &peak));
    EXPECT(builds == 1 && peak < 6 * ROWS);
    FAILS(rill_status_of(run(p, IN(out[0], VECTOR(1), VECTOR(1)))), RILL_ERR_INVALID,
          "program: input 1 (\"length\") must be int64, not float32 of shape [1]");
}

BUILD(two_results)
{
    out[0] = F(multiply, F(square, in[0]), in[1]);
    out[1] = F(top_k, in[0], 2, 0, &out[2]);
}

TEST_IF(gradients_flow_through_a_run, ON_EACH_DEVICE)
{
    start_here();
    rill_program *p = program(two_results, 2, 3, NULL);
    for (int i = 0; i < 2; i++) {
        rill_tensor *in[] = {F(watch, VECTOR(1, 3, 2)), F(watch, VECTOR(5))}, *out[3], *g[2];
        OK(rill_program_run(s, p, in, out));
        EXPECT_VALUES(out[2], 1, 2);
        OK(rill_grad(s, out[1], in, 1, g));
        EXPECT_VALUES(g[0], 0, 1, 1);
        OK(rill_grad(s, out[0], in, 2, g));
        EXPECT_VALUES(g[0], 10, 30, 20);
        EXPECT_VALUES(g[1], 14);
        OK(rill_grad(s, g[0], in, 2, g));
        EXPECT_VALUES(g[0], 10, 10, 10);
        EXPECT_VALUES(g[1], 12);
    }
    EXPECT_EQ(builds, 1);
}

TEST(a_watched_constant_has_no_silent_gradient)
{
    start(NULL);
    rill_tensor *w = F(watch, FLOATS(RILL_SHAPE(1, 1), -2)), *g;
    rill_tensor *y = run(program(affine, 2, 1, w), IN(VECTOR(3), VECTOR(0)));
    EXPECT_VALUES(y, 6);
    FAILS(rill_grad(s, y, &w, 1, &g), RILL_ERR_UNSUPPORTED, "has a watched tensor as a constant");
}

BUILD(nesting)
{
    rill_tensor *x = F(watch, in[0]);
    out[0] = run(context, IN(run(context, IN(x, N(3))), x));
    rill_grad(s, out[0], &x, 1, &out[1]);
}

TEST_IF(a_program_may_run_another, ON_EACH_DEVICE)
{
    start_here();
    rill_tensor *out[2];
    OK(rill_program_run(s, program(nesting, 1, 2, program(scaling, 2, 1, NULL)), IN(VECTOR(1, 2)),
                        out));
    EXPECT_VALUES(out[0], 3, 12);
    EXPECT_VALUES(out[1], 6, 12);
}

BUILD(recurring)
{
    out[0] = run(*(rill_program **)context, in);
}

TEST(a_program_cannot_run_itself)
{
    start(NULL);
    rill_program *p = program(recurring, 1, 1, &p);
    FAILS(rill_status_of(run(p, IN(VECTOR(1)))), RILL_ERR_INVALID, "program runs itself");
}

BUILD(halving)
{
    out[0] = F(floor_divide, in[0], N(2));
}

BUILD(tripling)
{
    out[0] = F(add, F(multiply, in[0], N(3)), N(1));
}

BUILD(collatz_step)
{
    rill_program **branches = context;
    rill_if(s, F(equal, F(remainder, in[1], N(2)), N(0)), branches[0], branches[1], &in[1],
            &out[1]);
    out[0] = F(not_equal, out[1], N(1));
    out[2] = F(add, in[2], N(1));
}

BUILD(collatz)
{
    rill_tensor *state[] = {F(not_equal, in[0], N(1)), in[0], F(zeros_like, in[0])};
    rill_while(s, context, state, state);
    out[0] = state[2];
}

TEST_IF(branches_and_loops_follow_each_runs_values, ON_EACH_DEVICE)
{
    start_here();
    rill_program *branches[] = {program(halving, 1, 1, NULL), program(tripling, 1, 1, NULL)};
    rill_program *p = program(collatz, 1, 1, program(collatz_step, 3, 3, branches));
    EXPECT_VALUES(run(p, IN(INDICES(27))), 111);
    EXPECT_VALUES(run(p, IN(INDICES(1))), 0);
    EXPECT_EQ(builds, 4);
}

BUILD(accumulating)
{
    out[0] = F(add, in[0], in[1]);
}

BUILD(multiplying_slowly)
{
    rill_for(s, in[1], context, IN(F(zeros_like, in[0]), in[0]), out);
}

TEST_IF(a_counted_loop_takes_its_count_from_each_run, ON_EACH_DEVICE)
{
    start_here();
    rill_program *body = program(accumulating, 2, 1, NULL);
    rill_program *p = program(multiplying_slowly, 2, 1, body);
    rill_tensor *x = VECTOR(1, 2), *y;
    EXPECT_VALUES(run(p, IN(x, INDICES(3))), 3, 6);
    EXPECT_VALUES(run(p, IN(x, INDICES(1030))), 1030, 2060);
    EXPECT_VALUES(run(p, IN(x, INDICES(-1))), 0, 0);
    EXPECT_EQ(builds, 2);
    OK(rill_for(s, N(4), body, IN(x, x), &y));
    EXPECT_VALUES(y, 5, 10);
}

BUILD(looking_further)
{
    out[0] = F(take, in[1], in[0], 0);
}

TEST(a_counted_loop_ends_soon_after_a_failure)
{
    start(NULL);
    rill_tensor *y;
    FAILS(rill_for(s, F(full, RILL_INT64, RILL_SHAPE_SCALAR, INT64_MAX),
                   program(looking_further, 2, 1, NULL), IN(INDICES(0), INDICES(1, 2, 3)), &y),
          RILL_ERR_INVALID, "index");
}

BUILD(counting)
{
    int64_t count;
    OK(rill_item_int64(in[0], &count));
    out[0] = F(arange, RILL_INT64, 0, count, 1);
}

BUILD(in_stages)
{
    out[0] = run(context, IN(F(count_nonzero, in[0], RILL_ALL_AXES, false)));
}

TEST_IF(a_stage_may_have_a_shape_that_depends_on_values, ON_EACH_DEVICE)
{
    start_here();
    rill_program *stage = program(counting, 1, 1, NULL), *p = program(in_stages, 1, 1, stage);
    OK(rill_program_set_input(stage, 0, RILL_PORT(.flags = RILL_BY_VALUE)));
    OK(rill_program_set_options(p, RILL_PROGRAM_OPTIONS(.is_staged = 1)));
    EXPECT_VALUES(run(p, IN(VECTOR(1, 0, 1))), 0, 1);
    EXPECT_VALUES(run(p, IN(VECTOR(1, 1, 1))), 0, 1, 2);
    EXPECT_VALUES(run(p, IN(VECTOR(0, 1, 1))), 0, 1);
    EXPECT_EQ(builds, 3 + 2);
}

BUILD(overwriting)
{
    int how = *(int *)context;
    rill_tensor *change = how == 1   ? F(matrix_transpose, in[1])
                          : how == 2 ? F(matmul, in[1], in[1])
                                     : in[1];
    out[0] = F(subtract, in[0], change);
    out[0] = how == 3 ? F(astype, out[0], RILL_INT32) : out[0];
}

TEST_EACH(maps_and_products_overwrite_what_is_given_up, 4, ON_EACH_DEVICE)
{
    enum { SIDE = 70 };
    start_here();
    rill_program *p = program(overwriting, 2, 1, &variant);
    OK(rill_program_set_input(p, 0, RILL_PORT(.flags = RILL_GIVEN_UP)));
    rill_tensor *all =
        F(reshape, F(arange, RILL_FLOAT32, 0, SIDE * SIDE, 1), RILL_SHAPE(SIDE, SIDE));
    rill_tensor *in[] = {F(negative, all), F(remainder, all, N(13))}, *expected;
    OK(overwriting(s, IN(F(negative, all), in[1]), &expected, &variant));
    rill_tensor *y = run(p, in);
    EXPECT_VALUES(F(count_nonzero, F(not_equal, y, expected), RILL_ALL_AXES, false), 0);
    FAILS(rill_eval(F(exp, in[0])), RILL_ERR_INVALID, "was given up");
}

/* Reading a large result may map the device's buffer, which must then not be overwritten. */
TEST_IF(what_has_been_read_may_be_given_up, ON_EACH_DEVICE)
{
    enum { COUNT = 1 << 19 };
    static float values[COUNT];
    start_here();
    rill_program *p = program(overwriting, 2, 1, &(int){0});
    OK(rill_program_set_input(p, 0, RILL_PORT(.flags = RILL_GIVEN_UP)));
    rill_tensor *x = F(arange, RILL_FLOAT32, 0, COUNT, 1), *one = VECTOR(1);
    x = F(abs, x);
    OK(rill_read(x, values, sizeof values));
    for (int i = 1; i <= 3; i++) {
        rill_storage storage = {sizeof storage};
        OK(rill_storage_of(x, &storage));
        rill_tensor *old = x;
        OK(rill_read(x = run(p, IN(x, one)), values, sizeof values));
        EXPECT_EQ(rill_eval(old), storage.device_owned ? RILL_OK : RILL_ERR_INVALID);
        EXPECT(values[0] == (float)-i && values[COUNT - 1] == (float)(COUNT - 1 - i));
    }
}

BUILD(decaying)
{
    out[0] = F(add, F(multiply, in[0], N(0.5)), in[1]);
}

/* That plugin fails a kernel whose result is also an input. */
TEST(a_plugin_built_for_release_1_0_runs_ops_and_programs)
{
    start(RILL_OPTIONS(.device = "released:0", .strict = 1));
    rill_program *p = program(decaying, 2, 1, NULL);
    OK(rill_program_set_input(p, 0, RILL_PORT(.flags = RILL_GIVEN_UP)));
    rill_tensor *step = VECTOR(1, 2), *x = F(multiply, step, N(8));
    EXPECT_VALUES(x, 8, 16);
    for (int i = 0; i < 2; i++)
        x = run(p, IN(x, step));
    EXPECT_VALUES(x, 3.5, 7);
}
