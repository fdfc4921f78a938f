/* Programs among threads and tasks, what they keep alive, and what they refuse. */
#include "tests/building.h"

#include <pthread.h>

/* ---- Many at once ---- */

static atomic_int building, builds;

/* x @ ones + 1. It waits for work of its own, during which its thread may run other tasks. */
BUILD(row_sums)
{
    EXPECT_EQ(building++, 0);
    builds++;
    int64_t width = rill_shape_of(in[0]).dims[1];
    rill_tensor *ones = G(exp, G(multiply, G(arange, RILL_FLOAT32, 0, 1 << 16, 1), G(scalar, 0)));
    OK(rill_eval(ones));
    out[0] = G(add, G(matmul, in[0], G(abs, G(narrow, ones, 0, 0, width))), G(scalar, 1));
    building--;
}

BUILD(forwarding)
{
    rill_program_run(scope, context, in, out);
}

/* Some are large enough to need a task, and some are differentiated. */
static void run_row_sums(rill_scope *scope, rill_program *p, uint64_t *seed)
{
    int64_t width = 1 + (int64_t)random_below(seed, 12), rows = width % 4 ? 2 : 1 << 15;
    double value = (double)random_below(seed, 100), total = 0;
    rill_tensor *x = G(full, RILL_FLOAT32, RILL_SHAPE(rows, width), value), *g;
    bool is_watched = random_below(seed, 3) == 0;
    x = is_watched ? G(watch, x) : x;
    rill_tensor *y = first_output(scope, p, &x);
    OK(rill_item(G(min, y, RILL_ALL_AXES, false), &total));
    EXPECT_EQ(total, value * (double)width + 1);
    if (is_watched) {
        OK(rill_grad(scope, y, &x, 1, &g));
        OK(rill_item(G(sum, g, RILL_ALL_AXES, false), &total));
        EXPECT_EQ(total, rows * width);
    }
    rill_scope_clear(scope);
}

static rill_program *shared[2]; /* the second runs the first */
static atomic_int users;

static void *use_the_programs(void *unused UNUSED)
{
    uint64_t seed = (uint64_t)users++;
    rill_scope *scope = rill_scope_new(rt);
    for (int i = 0; i < 6; i++)
        run_row_sums(scope, shared[i % 2], &seed);
    rill_scope_free(scope);
    return NULL;
}

TASK(use_them_in_a_task)
{
    use_the_programs(NULL);
    return RILL_OK;
}

TEST_EACH(threads_and_tasks_run_one_program_at_once, 6, ANYWHERE)
{
    bool has_room = variant % 2;
    start(RILL_OPTIONS(.workers = worker_counts[variant / 2]));
    shared[0] = rill_program_new(rt, row_sums, 1, 1, NULL);
    shared[1] = rill_program_new(rt, forwarding, 1, 1, shared[0]);
    for (size_t i = 0; i < 2; i++)
        OK(rill_program_set_options(shared[i], RILL_PROGRAM_OPTIONS(.plans = has_room ? 24 : 2)));
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        EXPECT(!pthread_create(&threads[i], NULL, use_the_programs, NULL));
    for (int i = 0; i < 12; i++)
        OK(SPAWN(group, use_them_in_a_task, NULL));
    OK(rill_wait(group));
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    EXPECT(users == 16 && (has_room ? builds <= 24 : builds > 24));
    rill_program_free(shared[0]);
    rill_program_free(shared[1]);
}

static rill_tensor *result_of_the_task;

TASK(run_after_a_cancel)
{
    rill_group_cancel(group);
    rill_scope *scope = rill_call_scope(call);
    result_of_the_task =
        rill_retain(first_output(scope, arg, IN(G(ones, RILL_FLOAT32, RILL_SHAPE(1, 1 << 16)))));
    return RILL_OK;
}

TEST(cancelling_the_task_that_built_a_plan_does_not_spoil_it)
{
    start(RILL_OPTIONS(.workers = 1));
    rill_program *p = rill_program_new(rt, row_sums, 1, 1, NULL);
    OK(SPAWN(group, run_after_a_cancel, p));
    rill_wait(group);
    EXPECT_VALUES(result_of_the_task, 65537);
    rill_release(result_of_the_task);
    EXPECT_VALUES(first_output(s, p, IN(F(ones, RILL_FLOAT32, RILL_SHAPE(1, 1 << 16)))), 65537);
    rill_program_free(p);
}

/* ---- What a program keeps ---- */

BUILD(weighing)
{
    builds++;
    out[0] = G(matmul, in[0], G(square, G(matrix_transpose, context)));
}

enum { WIDTH = 512, WEIGHT_BYTES = 4 * WIDTH * WIDTH };

static rill_tensor *filled(int64_t rows, double value)
{
    rill_tensor *t = F(add, F(full, RILL_FLOAT32, RILL_SHAPE(rows, WIDTH), value),
                       F(multiply, F(arange, RILL_FLOAT32, 0, WIDTH, 1), F(scalar, 0)));
    OK(rill_eval(t));
    return t;
}

#define LEAST(t) F(min, t, RILL_ALL_AXES, false)

/* The weights, their squares, and a packed copy of those for each direction. */
TEST(plans_share_their_folded_and_packed_constants)
{
    TRACKED(.workers = 1);
    rill_tensor *weights = rill_retain(filled(WIDTH, 2));
    rill_program *p = rill_program_new(rt, weighing, 1, 1, weights);
    for (int64_t rows = 1; rows < 40; rows++) {
        rill_tensor *x = F(watch, filled(rows, 1)), *y = first_output(s, p, &x), *g;
        OK(rill_grad(s, y, &x, 1, &g));
        EXPECT_VALUES(LEAST(F(add, y, g)), 8 * WIDTH);
        rill_scope_clear(s);
    }
    size_t peak;
    OK(rill_allocator_usage(rt, NULL, &peak));
    EXPECT_THAT(peak < 5 * WEIGHT_BYTES, "the peak is %zu", peak);
    rill_release(weights);
    rill_program_free(p);
    EXPECT_EQ(bytes_in_use(), 0);
}

TEST(the_plan_that_has_been_unused_longest_is_dropped)
{
    start(NULL);
    rill_program *p = rill_program_new(rt, weighing, 1, 1, FLOATS(RILL_SHAPE(1, 1), 3));
    OK(rill_program_set_options(p, RILL_PROGRAM_OPTIONS(.plans = 2)));
    static const int rows[] = {1, 2, 1, 3, 1, 2}, built[] = {1, 2, 2, 3, 3, 4};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        EXPECT_VALUES(LEAST(first_output(s, p, IN(F(ones, RILL_FLOAT32, RILL_SHAPE(rows[i], 1))))),
                      9);
        EXPECT_EQ(builds, built[i]);
    }
    rill_program_free(p);
}

static void count_drop(void *context UNUSED)
{
    users++;
}

/* With one worker, nothing runs before the wait. */
TEST_EACH(runs_and_gradients_outlast_their_program, 2, ANYWHERE)
{
    start(RILL_OPTIONS(.workers = variant ? 3 : 1));
    rill_tensor *weights = rill_retain(filled(WIDTH, 2)), *y[3], *g;
    rill_scope_clear(s);
    rill_program *inner = rill_program_new(rt, weighing, 1, 1, weights);
    rill_program *outer = rill_program_new(rt, forwarding, 1, 1, inner);
    OK(rill_program_set_options(inner, RILL_PROGRAM_OPTIONS(.plans = 1, .drop = count_drop)));
    rill_tensor *x[] = {filled(64, 1), filled(65, 2), F(watch, filled(66, 3))};
    for (size_t i = 0; i < 3; i++)
        y[i] = first_output(s, i ? outer : inner, &x[i]);
    rill_program_free(inner);
    rill_program_free(outer);
    rill_release(weights);
    EXPECT_EQ(users, 1);
    OK(rill_grad(s, y[2], &x[2], 1, &g));
    for (size_t i = 0; i < 3; i++)
        EXPECT_VALUES(LEAST(y[i]), 4 * WIDTH * (i + 1));
    EXPECT_VALUES(LEAST(g), 4 * WIDTH);
}

TEST(a_program_outlasts_its_runtime)
{
    start(RILL_OPTIONS(.workers = 1));
    rill_program *p = rill_program_new(rt, weighing, 1, 1, filled(WIDTH, 2));
    first_output(s, p, IN(F(watch, filled(64, 1))));
    rill_scope *late = rill_scope_new(rt);
    rill_tensor *x = rill_ones(late, RILL_FLOAT32, RILL_SHAPE(64, WIDTH)), *y;
    stop();
    FAILS(rill_program_run(late, p, &x, &y), RILL_ERR_INVALID, "has been freed");
    REFUSED(rill_program_plan(late, p, &x, RILL_PLAN_TEXT), "has been freed");
    FAILS(rill_program_set_input(p, 0, RILL_PORT(.name = "x")), RILL_ERR_INVALID, "has been freed");
    rill_scope_free(late);
    rill_program_free(p);
}

BUILD(doubling)
{
    out[0] = G(add, in[0], in[0]);
}

TEST_EACH(an_input_is_not_overwritten_while_something_else_needs_it, 5, ANYWHERE)
{
    start(RILL_OPTIONS(.workers = 1));
    rill_program *p = rill_program_new(rt, doubling, 1, 1, NULL);
    OK(rill_program_set_input(p, 0, RILL_PORT(.flags = RILL_GIVEN_UP)));
    rill_tensor *x = filled(WIDTH, 1), *other = NULL;
    rill_program *keeper = rill_program_new(rt, weighing, 1, 1, x);
    rill_data *data = NULL;
    if (variant == 0) /* a held op */
        other = F(abs, x);
    else if (variant == 1) /* a task that has not run */
        other = rill_scope_exit(rill_scope_inner(s),
                                F(matmul, x, F(eye, RILL_FLOAT32, WIDTH, WIDTH, 0)));
    else if (variant == 2) /* a run that has not folded its constant yet */
        other = F(divide, first_output(s, keeper, IN(filled(1, 1))), F(scalar, WIDTH));
    else if (variant == 3) /* a datum */
        other = F(from_data, data = rill_data_of(x), RILL_FLOAT32, rill_shape_of(x));
    else { /* a gradient's rule */
        rill_tensor *w = F(watch, filled(WIDTH, 5));
        other = F(multiply, w, x);
        OK(rill_eval(other));
        EXPECT_VALUES(LEAST(first_output(s, p, &x)), 2);
        OK(rill_grad(s, other, &w, 1, &other));
    }
    if (variant < 4)
        EXPECT_VALUES(LEAST(first_output(s, p, &x)), 2);
    EXPECT_VALUES(F(max, other, RILL_ALL_AXES, false), 1);
    rill_data_release(data);
    rill_program_free(keeper);
    rill_program_free(p);
}

/* ---- Strings ---- */

static rill_tensor *words_of(rill_scope *scope, const char *first, const char *second)
{
    rill_string both[] = {{first, strlen(first)}, {second, strlen(second)}};
    return G(from, RILL_STRING, RILL_SHAPE(2), both, sizeof both);
}

static void expect_words(rill_tensor *t, const char *expected)
{
    char *text = rill_summarize(t, 10, RILL_SUMMARY_CLASSIC);
    EXPECT_THAT(text && !strcmp(text, expected), "%s", text ? text : rill_last_error());
    free(text);
}

BUILD(mixing_words)
{
    rill_tensor *own = G(flip, words_of(scope, "own", "kept"), RILL_AXES(0));
    out[0] = G(concat, LIST(G(narrow, in[0], 0, 1, 2), G(narrow, own, 0, 0, 1)), 0);
    out[1] = G(equal, in[0], own);
}

BUILD(around_words)
{
    rill_program_run(scope, context, IN(G(roll, in[0], 2, 0)), out);
    out[0] = G(slice_update, out[0], 0, 0, 1, 1, G(narrow, words_of(scope, "outer", ""), 0, 0, 1));
}

/* The results' bytes must outlast the inputs, the programs and their constants. */
TEST_EACH(strings_go_in_and_out, 3, ANYWHERE)
{
    start(NULL);
    rill_program *inner = rill_program_new(rt, mixing_words, 1, 2, NULL);
    rill_program *outer =
        rill_program_new(rt, variant == 1 ? forwarding : around_words, 1, 2, inner);
    OK(rill_program_set_input(inner, 0, RILL_PORT(.flags = RILL_GIVEN_UP)));
    rill_tensor *out[2];
    OK(rill_program_run(s, variant ? outer : inner, IN(words_of(s, "kept", "given")), out));
    EXPECT_VALUES(out[1], 1, 0);
    rill_tensor *y = rill_retain(F(roll, out[0], 1, 0));
    OK(rill_eval(y));
    rill_scope_clear(s);
    rill_program_free(inner);
    rill_program_free(outer);
    words_of(s, "what takes", "their place");
    expect_words(y, variant == 2 ? "kept outer" : "kept given");
    rill_release(y);
}

/* ---- Scalars and parts of buffers ---- */

BUILD(adding)
{
    out[0] = G(add, in[0], in[1]);
}

static void expect_as_an_op(rill_program *p, rill_tensor *x, rill_tensor *scalar)
{
    char *expected = rill_debug_string(F(add, x, scalar), 4);
    char *actual = rill_debug_string(first_output(s, p, IN(x, scalar)), 4);
    EXPECT_THAT(expected && actual ? !strcmp(expected, actual) : expected == actual,
                "%s, not %s: %s", actual ? actual : "an error", expected ? expected : "an error",
                rill_last_error());
    free(expected);
    free(actual);
}

TEST_EACH(a_scalar_input_meets_a_dtype_as_it_would_in_an_op, 2, ANYWHERE)
{
    static const double numbers[] = {3, 0.5, -1, 300, 1e10, 1e-10, NAN, 0x1p60};
    start(NULL);
    rill_program *inner = rill_program_new(rt, adding, 2, 1, NULL);
    rill_program *outer = rill_program_new(rt, forwarding, 2, 1, inner);
    for (size_t i = 0; i < N_TYPES; i++)
        for (size_t j = 0; j < COUNT_OF(numbers); j++)
            expect_as_an_op(variant ? outer : inner, F(astype, VECTOR(0, 1), types[i].dtype),
                            F(scalar, numbers[j]));
    rill_program_free(inner);
    rill_program_free(outer);
}

TEST(long_integers_that_round_to_one_double_have_plans_of_their_own)
{
    start(NULL);
    rill_program *p = rill_program_new(rt, adding, 2, 1, NULL);
    OK(rill_program_set_input(p, 1, RILL_PORT(.flags = RILL_BY_VALUE)));
    for (int i = 0; i < 3; i++) {
        expect_as_an_op(p, INDICES(0, 1), F(scalar_int64, -(INT64_C(1) << 60) - i));
        expect_as_an_op(p, F(zeros, RILL_UINT64, RILL_SHAPE(1)),
                        F(scalar_uint64, UINT64_MAX - (unsigned)i));
    }
    rill_program_free(p);
}

static rill_status negate_doubles(rill_call *call UNUSED, rill_array y, const rill_array x[],
                                  size_t n UNUSED, void *arg UNUSED)
{
    EXPECT((uintptr_t)x->elements % sizeof(double) == 0);
    for (size_t i = 0; i < 2; i++)
        ((double *)y.elements)[i] = -((const double *)x->elements)[i];
    return RILL_OK;
}

BUILD(reinterpreting)
{
    rill_tensor *x = G(bitcast, context ? context : in[0], RILL_FLOAT64, RILL_SHAPE(2));
    out[0] = G(apply, RILL_OP(.cpu = negate_doubles), &x, 1);
}

TEST(bytes_that_are_read_as_doubles_may_start_anywhere)
{
    start(NULL);
    rill_program *p = rill_program_new(rt, reinterpreting, 1, 1, NULL);
    for (int64_t start = 0; start <= 8; start++) {
        static _Alignas(double) uint8_t bytes[24];
        memcpy(bytes + start, (double[]){1.5, -2}, 16);
        rill_tensor *all = F(from, RILL_UINT8, RILL_SHAPE(24), bytes, sizeof bytes);
        EXPECT_VALUES(first_output(s, p, IN(F(narrow, all, 0, start, start + 16))), -1.5, 2);
        all = F(adopt, RILL_UINT8, RILL_SHAPE(16), bytes + start, 16, NULL, NULL);
        EXPECT_VALUES(first_output(s, p, &all), -1.5, 2);
        rill_program *keeper = rill_program_new(rt, reinterpreting, 0, 1, all);
        EXPECT_VALUES(first_output(s, keeper, NULL), -1.5, 2);
        rill_program_free(keeper);
        rill_scope_clear(s);
    }
    rill_program_free(p);
}

/* ---- Mistakes ---- */

#define INVALID(call, text) FAILS(call, RILL_ERR_INVALID, text)

TEST(making_and_setting_up_refuse_bad_arguments)
{
    start(NULL);
    REFUSED(rill_program_new(NULL, adding, 2, 1, NULL), "rill_program_new: ");
    REFUSED(rill_program_new(rt, NULL, 2, 1, NULL), "`build` is NULL");
    REFUSED(rill_program_new(rt, adding, SIZE_MAX, 1, NULL), "the limit is 65536");
    REFUSED(rill_program_new(rt, adding, 2, SIZE_MAX, NULL), "the limit is 65536");
    rill_program_free(NULL);
    EXPECT(!rill_program_input_count(NULL) && !rill_program_output_count(NULL));
    rill_program *p = rill_program_new(rt, adding, 2, 1, NULL), *both[] = {NULL, p};
    for (size_t i = 0; i < 2; i++) {
        EXPECT(!rill_program_input(both[i], 2) && !rill_program_output(both[i], 1));
        EXPECT(!rill_program_input_name(both[i], 0) &&
               !rill_program_output_name(both[i], SIZE_MAX));
    }
    INVALID(rill_program_set_options(NULL, RILL_PROGRAM_OPTIONS(.plans = 1)), "NULL");
    INVALID(rill_program_set_options(p, NULL), "NULL");
    INVALID(rill_program_set_options(p, &(rill_program_options){0}), "size is 0");
    INVALID(rill_program_set_options(p, RILL_PROGRAM_OPTIONS(.skipped_passes = "fuse,fol")),
            "\"fol\" is not one of the passes");
    INVALID(rill_program_set_input(NULL, 0, RILL_PORT(.name = "x")), "NULL");
    INVALID(rill_program_set_input(p, 0, NULL), "NULL");
    INVALID(rill_program_set_input(p, 0, &(rill_port){0}), "size is 0");
    INVALID(rill_program_set_input(p, 2, RILL_PORT(.name = "x")), "index 2 is out of range");
    INVALID(rill_program_set_output(p, 1, RILL_PORT(.name = "x")), "index 1 is out of range");
    INVALID(rill_program_set_input(p, 0, RILL_PORT(.dtype = 99)), "99 is not a dtype");
    INVALID(rill_program_set_input(p, 0, RILL_PORT(.flags = 3)), "flags 0x3");
    INVALID(rill_program_set_input(p, 0, RILL_PORT(.flags = 4)), "flags 0x4");
    INVALID(rill_program_set_output(p, 0, RILL_PORT(.flags = RILL_GIVEN_UP)), "flags 0x1");
    INVALID(rill_program_set_input(p, 0, RILL_PORT(.shape = &RILL_SHAPE(2, -2))), "below -1");
    INVALID(rill_program_set_input(p, 0, RILL_PORT(.shape = &(rill_shape){2})), "NULL");
    EXPECT_VALUES(first_output(s, p, IN(VECTOR(1), VECTOR(2))), 3);
    INVALID(rill_program_set_input(p, 0, RILL_PORT(.name = "x")), "has been used already");
    INVALID(rill_program_set_options(p, RILL_PROGRAM_OPTIONS(.plans = 1)), "has been used already");
    rill_program_free(p);
}

enum { BY_RUN, BY_IF, BY_WHILE, BY_FOR, BY_PLAN, BY_FIGURES, N_CALLS };

static rill_status use(int which, rill_scope *scope, rill_program *p, rill_tensor *const in[],
                       rill_tensor *out[])
{
    if (which == BY_PLAN) {
        char *text = rill_program_plan(scope, p, in, RILL_PLAN_TEXT);
        free(text);
        return text ? RILL_OK : RILL_ERR_INVALID;
    }
    return which == BY_RUN     ? rill_program_run(scope, p, in, out)
           : which == BY_IF    ? rill_if(scope, F(ones, RILL_BOOL, RILL_SHAPE(1)), p, p, in, out)
           : which == BY_FOR   ? rill_for(scope, F(ones, RILL_INT64, RILL_SHAPE(1)), p, in, out)
           : which == BY_WHILE ? rill_while(scope, p, in, out)
                               : rill_program_figures(
                                     scope, p, in, &(rill_plan_figures){sizeof(rill_plan_figures)});
}

BUILD(stopping)
{
    out[0] = G(logical_and, in[0], in[1]);
}

TEST_EACH(each_call_that_takes_inputs_refuses_bad_ones, N_CALLS, ANYWHERE)
{
    start(NULL);
    rill_runtime *another = rill_runtime_new(RILL_OPTIONS(.workers = 1));
    rill_scope *foreign = rill_scope_new(another);
    rill_program *p = rill_program_new(rt, stopping, 2, 1, NULL);
    rill_program *stranger = rill_program_new(another, stopping, 2, 1, NULL);
    OK(rill_program_set_input(p, 1, RILL_PORT(.name = "flag", .shape = &RILL_SHAPE(-1))));
    rill_tensor *no = F(zeros, RILL_BOOL, RILL_SHAPE(1)), *y = NULL;
    const struct {
        rill_scope *scope;
        rill_program *program;
        rill_tensor *const *in;
        const char *message;
    } mistakes[] = {
        {NULL, p, IN(no, no), "scope"},
        {s, NULL, IN(no, no), "the program is NULL"},
        {s, stranger, IN(no, no), "belongs to another runtime"},
        {s, p, NULL, "NULL"},
        {s, p, IN(no, NULL), "operand 2 is NULL"},
        {s, p, IN(no, rill_zeros(foreign, RILL_BOOL, RILL_SHAPE(1))), "belongs to another runtime"},
        {s, p, IN(no, F(error, RILL_ERR_INVALID, "an earlier error")), "an earlier error"},
        {s, p, IN(no, F(reshape, no, RILL_SHAPE(1, 1))), "input 1 (\"flag\") must be"},
        {s, p, IN(no, words_of(s, "a", "b")), "string"},
    };
    for (size_t i = 0; i < COUNT_OF(mistakes); i++, y = NULL) {
        INVALID(use(variant, mistakes[i].scope, mistakes[i].program, mistakes[i].in, &y),
                mistakes[i].message);
        if (variant < BY_PLAN && mistakes[i].program)
            INVALID(rill_status_of(y), mistakes[i].message);
    }
    if (variant < BY_PLAN)
        INVALID(use(variant, s, p, IN(no, no), NULL), "NULL");
    OK(use(variant, s, p, IN(no, no), &y));
    INVALID(rill_status_of(F(reshape, no, RILL_SHAPE(2))), "reshape: "); /* no op was left open */
    rill_program_free(p);
    rill_program_free(stranger);
    rill_scope_free(foreign);
    OK(rill_runtime_free(another));
}

static rill_status failing(rill_scope *scope UNUSED, rill_tensor *const in[] UNUSED,
                           rill_tensor *out[] UNUSED, void *message)
{
    return message ? rill_fail(RILL_ERR_IO, "%s", (char *)message) : RILL_ERR_IO;
}

TEST(branches_loops_and_plans_refuse_programs_that_do_not_suit)
{
    start(NULL);
    rill_program *all[] = {rill_program_new(rt, adding, 2, 1, NULL),
                           rill_program_new(rt, stopping, 2, 1, NULL),
                           rill_program_new(rt, doubling, 1, 1, NULL),
                           rill_program_new(rt, stopping, 2, 1, NULL),
                           rill_program_new(rt, failing, 2, 1, "no weights"),
                           rill_program_new(rt, failing, 0, 0, NULL),
                           rill_program_new(rt, doubling, 2, 1, NULL)};
    rill_program *sum = all[0], *both = all[1], *twice = all[2], *staged = all[3], *first = all[6];
    OK(rill_program_set_options(staged, RILL_PROGRAM_OPTIONS(.is_staged = 1)));
    OK(rill_program_set_input(twice, 0, RILL_PORT(.flags = RILL_BY_VALUE)));
    rill_tensor *yes = F(ones, RILL_BOOL, RILL_SHAPE(1)), *x = VECTOR(1), *y;
    INVALID(rill_if(s, NULL, sum, sum, IN(x, x), &y), "is NULL");
    INVALID(rill_if(s, x, sum, sum, IN(x, x), &y), "not one bool");
    INVALID(rill_if(s, yes, sum, NULL, IN(x, x), &y), "the program is NULL");
    INVALID(rill_if(s, yes, sum, twice, IN(x, x), &y), "as many inputs and outputs");
    INVALID(rill_if(s, yes, sum, first, IN(x, VECTOR(1, 2)), &y),
            "the other branch's is float32 of shape [1]");
    INVALID(rill_while(s, sum, IN(x, x), &y), "not one bool");
    INVALID(rill_for(s, NULL, sum, IN(x, x), &y), "is NULL");
    INVALID(rill_for(s, x, sum, IN(x, x), &y), "not one int64");
    INVALID(rill_for(s, rill_scalar(s, 2.5), sum, IN(x, x), &y), "2.5");
    INVALID(rill_while(s, all[5], NULL, &y), "from 1 to as many outputs");
    INVALID(rill_while(s, twice, &yes, &y), "cannot be taken by value");
    INVALID(rill_while(s, both, IN(yes, F(ones, RILL_BOOL, RILL_SHAPE(2))), &y),
            "its input is bool of shape [1]");
    INVALID(rill_program_run(s, twice, IN(filled((4 << 20) / WIDTH + 1, 0)), &y),
            "no plain 16 MiB");
    for (int which = BY_IF; which < N_CALLS; which++)
        INVALID(use(which, s, staged, IN(yes, yes), &y), "is staged");
    for (int which = 0; which < N_CALLS; which++)
        FAILS(use(which, s, all[4], IN(yes, yes), &y),
              which == BY_PLAN ? RILL_ERR_INVALID : RILL_ERR_IO, "no weights");
    FAILS(rill_program_run(s, all[5], NULL, NULL), RILL_ERR_IO, "`build` returned");
    REFUSED(rill_program_plan(s, sum, IN(x, x), 2), "2 is not a style");
    INVALID(rill_program_figures(s, sum, IN(x, x), NULL), "`figures` is NULL");
    INVALID(rill_program_figures(s, sum, IN(x, x), &(rill_plan_figures){0}), "size is 0");
    for (size_t i = 0; i < COUNT_OF(all); i++)
        rill_program_free(all[i]);
}

BUILD(nothing) {}

BUILD(seven)
{
    out[0] = G(scalar, 7);
}

TEST(a_program_may_have_no_inputs_or_no_outputs)
{
    start(NULL);
    rill_program *source = rill_program_new(rt, seven, 0, 1, NULL);
    rill_program *sink = rill_program_new(rt, nothing, 1, 0, NULL);
    EXPECT_VALUES(first_output(s, source, NULL), 7);
    OK(rill_program_run(s, sink, IN(VECTOR(1)), NULL));
    char *text = rill_program_plan(s, sink, IN(VECTOR(1)), RILL_PLAN_TEXT);
    EXPECT_TEXT(text, "program: 0 kernels in 0 tasks");
    free(text);
    rill_program_free(source);
    rill_program_free(sink);
}
