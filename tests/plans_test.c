/* What a plan shows of itself: as text, as a drawing, in figures and in a trace. */
#include "ops/runtime.h"
#include "tests/building.h"
#include "tests/report.h"

static rill_status network(rill_scope *scope, rill_tensor *const in[], rill_tensor *results[],
                           void *weights)
{
    G(scope_set_layer, "hidden");
    rill_tensor *y = G(relu, G(matmul, in[0], G(matrix_transpose, G(negative, weights))));
    G(scope_set_layer, "head");
    results[0] = G(sum, G(exp, G(flip, y, RILL_AXES(1))), RILL_AXES(1), false);
    results[1] = G(add, in[1], G(select, y, 0, 1));
    return RILL_OK;
}

static rill_program *new_network(int64_t width)
{
    rill_tensor *weights =
        F(reshape, F(arange, RILL_FLOAT32, 0, 2.0 * (double)width, 1), RILL_SHAPE(width, 2));
    OK(rill_eval(weights));
    rill_program *p = rill_program_new(rt, network, 2, 2, weights);
    /* What is packed depends on the instruction set. */
    OK(rill_program_set_options(p, RILL_PROGRAM_OPTIONS(.name = "net", .skipped_passes = "pack")));
    OK(rill_program_set_input(p, 0, RILL_PORT(.name = "x")));
    OK(rill_program_set_input(p, 1, RILL_PORT(.flags = RILL_GIVEN_UP)));
    OK(rill_program_set_output(p, 0, RILL_PORT(.name = "scores")));
    return p;
}

#define BLANK(...) F(empty, RILL_FLOAT32, RILL_SHAPE(__VA_ARGS__))

static void expect_plan(rill_program *p, rill_tensor *const in[], rill_plan_style style,
                        const char *expected)
{
    char *text = rill_program_plan(s, p, in, style);
    EXPECT_THAT(text && strstr(text, expected), "the plan is\n%s", text ? text : rill_last_error());
    free(text);
}

TEST(a_plan_lists_each_kernel_and_what_it_reads_and_writes)
{
    start(NULL);
    rill_program *p = new_network(4);
    expect_plan(
        p, IN(BLANK(3, 2), BLANK(4)), RILL_PLAN_TEXT,
        "net: 3 kernels in 1 task\n"
        "constants: 64 bytes\n"
        "arena: 64 bytes; the most that is live at once is 64\n"
        "\n"
        "task 1\n"
        "  1. hidden: matmul+relu  (matmul on cpu)\n"
        "       reads   input 0 \"x\"          float32[3, 2]                             24 bytes\n"
        "       reads   constant 0           float32[2, 4], strides [1, 2]             32 bytes\n"
        "       writes  arena + 0            float32[3, 4]                             48 bytes\n"
        "  2. head: exp+sum  (sum on cpu)\n"
        "       reads   arena + 0            float32[3, 4], strides [4, -1], offset 3  48 bytes\n"
        "       writes  output 0 \"scores\"    float32[3]                                12 bytes\n"
        "  3. head: add  (map on cpu)\n"
        "       reads   input 1 = output 1   float32[4]                                16 bytes\n"
        "       reads   arena + 0            float32[4], offset 4                      16 of 48 "
        "bytes\n"
        "       updates input 1 = output 1   float32[4]                                16 bytes\n");
    rill_plan_figures figures = {sizeof figures};
    OK(rill_program_figures(s, p, IN(BLANK(100, 2), BLANK(4)), &figures));
    EXPECT(figures.kernels == 3 && figures.tasks == 1 && figures.constant_bytes == 64);
    EXPECT(figures.arena_bytes == 1600 && figures.least_arena_bytes == 1600);
    rill_plan_figures older = {offsetof(rill_plan_figures, tasks), .tasks = 7};
    OK(rill_program_figures(s, p, IN(BLANK(100, 2), BLANK(4)), &older));
    EXPECT(older.kernels == 3 && older.tasks == 7);
    rill_program_free(p);
}

TEST(a_plan_shows_the_copies_that_are_packed)
{
    start(NULL);
    rill_program *p = new_network(64);
    OK(rill_program_set_options(p, RILL_PROGRAM_OPTIONS(.name = "packing")));
    rill_tensor *in[] = {BLANK(8, 2), BLANK(64)};
    rill_plan_figures figures = {sizeof figures};
    OK(rill_program_figures(s, p, in, &figures));
    bool is_packed = figures.constant_bytes > 2 * 512;
    expect_plan(p, in, RILL_PLAN_TEXT,
                is_packed ? "constant 1           packed" : "bytes\n       writes");
    expect_plan(p, in, RILL_PLAN_GRAPHVIZ, is_packed ? "-> k1 [label=\"packed" : "-> k1");
    rill_program_free(p);
}

TEST(a_plan_says_which_kernels_a_device_leaves_to_the_host)
{
    start(RILL_OPTIONS(.device = "test:0"));
    rill_program *p = new_network(4);
    rill_tensor *in[] = {BLANK(3, 2), BLANK(4)};
    expect_plan(p, in, RILL_PLAN_TEXT, "(matmul on test:0, which leaves it to the host)");
    expect_plan(p, in, RILL_PLAN_TEXT, "writes  temporary 0");
    rill_program_free(p);
}

/* Leaves the picture in `out`. */
static void draw(rill_program *p, rill_tensor *const in[])
{
    char *text = rill_program_plan(s, p, in, RILL_PLAN_GRAPHVIZ);
    EXPECT_THAT(text, "%s", rill_last_error());
    write_file(scratch("plan.dot"), text, strlen(text));
    free(text);
    EXPECT_THAT(run("dot -Tsvg plan.dot") == 0 && !*errors, "%s", errors);
}

TEST(a_drawing_joins_each_kernel_to_what_it_reads)
{
    start(NULL);
    rill_program *p = new_network(4);
    expect_plan(p, IN(BLANK(3, 2), BLANK(4)), RILL_PLAN_GRAPHVIZ,
                "    k3 [shape=box, label=\"3. head: add\\nmap on cpu\"];\n"
                "    in5 -> k3 [label=\"float32[4]\\n16 bytes\"];\n"
                "    k1 -> k3 [label=\"float32[4], offset 4\\n16 of 48 bytes at arena + 0\"];\n"
                "    out3 [peripheries=2, label=\"output 0 \\\"scores\\\"\"];\n"
                "    k2 -> out3 [label=\"float32[3]\\n12 bytes\"];\n");
    rill_program_free(p);
}

static rill_status labelled(rill_scope *scope, rill_tensor *const in[], rill_tensor *results[],
                            void *name)
{
    G(scope_set_layer, name);
    *results = G(annotate, G(exp, *in), name);
    return RILL_OK;
}

static rill_program *named(const char *name)
{
    rill_program *p = rill_program_new(rt, labelled, 1, 1, (void *)name);
    OK(rill_program_set_options(p, RILL_PROGRAM_OPTIONS(.name = name)));
    OK(rill_program_set_input(p, 0, RILL_PORT(.name = name)));
    OK(rill_program_set_output(p, 0, RILL_PORT(.name = name)));
    return p;
}

static const char odd_name[] = "é\"]; <b>&lt;\\N\n\033\xff\\";

TEST(names_in_a_plan_stay_text)
{
    start(NULL);
    rill_program *p = named(odd_name);
    expect_plan(p, IN(BLANK(1)), RILL_PLAN_TEXT,
                "input 0 \"é\\\"]; <b>&lt;\\\\N\\n\\033\\377\\\\\"");
    expect_plan(p, IN(BLANK(1)), RILL_PLAN_TEXT, "1. é\\\"]; <b>&lt;\\\\N\\n\\033\\377\\\\: exp+é");
    rill_program_free(p);
}

TEST_IF(graphviz_shows_any_name_as_it_is_listed, NEEDS_GRAPHVIZ)
{
    static char long_name[30001];
    for (size_t i = 0; i + 1 < sizeof long_name; i++)
        long_name[i] = "é"[i % 2];
    start(NULL);
    rill_program *all[] = {named(odd_name), named(long_name), new_network(4)};
    draw(all[0], IN(BLANK(1)));
    EXPECT_TEXT(out,
                ">input 0 &quot;é\\&quot;]; &lt;b&gt;&amp;lt;\\\\N\\n\\033\\377\\\\&quot;</text>");
    draw(all[1], IN(BLANK(1)));
    EXPECT_TEXT(out, "éé...</text>");
    draw(all[2], IN(BLANK(3, 2), BLANK(4)));
    EXPECT_TEXT(out, ">1. hidden: matmul+relu</text>");
    for (size_t i = 0; i < COUNT_OF(all); i++)
        rill_program_free(all[i]);
}

static rill_status long_chain(rill_scope *scope, rill_tensor *const in[], rill_tensor *results[],
                              void *context UNUSED)
{
    *results = *in;
    for (int i = 0; i < 40; i++)
        *results = G(tanh, *results);
    return RILL_OK;
}

TEST(a_name_that_is_cut_short_says_so)
{
    start(NULL);
    rill_program *p = rill_program_new(rt, long_chain, 1, 1, NULL);
    expect_plan(p, IN(BLANK(1)), RILL_PLAN_TEXT, "tanh+tanh+...  (map on cpu)");
    rill_program_free(p);
}

TEST(a_plan_does_not_depend_on_what_ran_before)
{
    start(NULL);
    rill_program *fresh_one = new_network(4), *used = new_network(4);
    for (int64_t rows = 2; rows < 40; rows++)
        OK(rill_eval(first_output(
            s, used, IN(F(ones, RILL_FLOAT32, RILL_SHAPE(rows, 2)), VECTOR(1, 2, 3, 4)))));
    char *text = rill_program_plan(s, fresh_one, IN(BLANK(3, 2), BLANK(4)), RILL_PLAN_TEXT);
    expect_plan(used, IN(BLANK(3, 2), BLANK(4)), RILL_PLAN_TEXT, text);
    free(text);
    rill_program_free(fresh_one);
    rill_program_free(used);
}

/* ---- Traces ---- */

/* A small run needs no task, and a large one is split. */
TEST_EACH(a_trace_has_each_kernel_under_its_layer, 2, ANYWHERE)
{
    RECORD(.workers = 3);
    int64_t size = variant ? 1000 : 4;
    rill_program *p = new_network(size);
    for (int i = 0; i < 3; i++)
        OK(rill_eval(
            first_output(s, p, IN(F(zeros, RILL_FLOAT32, RILL_SHAPE(size, 2)), BLANK(size)))));
    rill_program_free(p);
    make_report();
    static const char *const kernels[] = {"hidden: matmul+relu", "head: exp+sum", "head: add"};
    for (size_t i = 0; i < COUNT_OF(kernels); i++)
        EXPECT_EQ(figure(entry_in("names", "name", kernels[i]), "count"), 3);
    EXPECT_EQ(figure(entry_in("names", "name", "hidden: negative"), "count"), 1);
    EXPECT_EQ(figure(entry_in("names", "name", "plan"), "count"), 1);
}

/* With one worker, a task waits for a wait; so only the shortcut has its result's memory by now. */
TEST_EACH(tracing_does_not_change_the_way_that_an_op_takes, 2, ANYWHERE)
{
    TRACKED(.workers = 1, .trace = variant ? scratch("run.json") : NULL);
    rill_program *p = rill_program_new(rt, labelled, 1, 1, "layer");
    for (int is_tiny = 0; is_tiny < 2; is_tiny++) {
        rill_tensor *x = F(arange, RILL_FLOAT32, 0, is_tiny ? 16 : 1 << 20, 1);
        OK(rill_eval(x));
        size_t before = bytes_in_use();
        rill_tensor *y = first_output(s, p, &x);
        EXPECT_EQ(bytes_in_use() - before, is_tiny * 64);
        rill_scope *inner = rill_scope_inner(s);
        rill_tensor *z = rill_scope_exit(inner, rill_add(inner, x, x));
        EXPECT_EQ(bytes_in_use() - before, is_tiny * 128);
        EXPECT(!rill_eval(y) && !rill_eval(z));
    }
    rill_program_free(p);
}

/* ---- Ops that are held back ---- */

TEST(views_start_nothing)
{
    TRACKED(.workers = 1);
    rill_tensor *x = VECTOR(1, 2, 3, 4, 5, 6);
    size_t before = bytes_in_use();
    rill_tensor *y = F(reshape, F(negative, x), RILL_SHAPE(2, 3));
    y = F(bitcast, F(bitcast, y, RILL_INT32, RILL_SHAPE(2, 3)), RILL_FLOAT32, RILL_SHAPE(2, 3));
    y = F(flip, F(matrix_transpose, y), RILL_AXES(0));
    y = F(broadcast_to, F(expand_dims, F(slice, y, 0, 0, 3, 2), 0), RILL_SHAPE(2, 2, 2));
    y = F(select, F(squeeze, F(narrow, y, 0, 0, 1), RILL_AXES(0)), 1, 1);
    EXPECT_EQ(bytes_in_use(), before);
    EXPECT_VALUES(y, -6, -4);
}

/* Each kernel leaves one buffer of 64 bytes, if it is stored. */
TEST(fusion_does_not_depend_on_what_ran_before)
{
    TRACKED(.workers = 1);
    for (int round = 0; round < 6; round++, rill_scope_clear(s)) {
        rill_tensor *x = FLOATS(RILL_SHAPE(2, 2), 1, 2, 3, 4), *product = F(matmul, x, x);
        rill_tensor *negated = F(negative, product);
        size_t before = bytes_in_use();
        EXPECT_VALUES(F(abs, negated), 7, 10, 15, 22);
        EXPECT_EQ(bytes_in_use() - before, 64);
        EXPECT_VALUES(negated, -7, -10, -15, -22);
        EXPECT_VALUES(product, 7, 10, 15, 22);
    }
}

static size_t count_recent_plans(void)
{
    struct recent_plans *recent = &ops_state(rt)->recent;
    size_t n = 0;
    for (size_t i = 0; i < COUNT_OF(recent->slots); i++)
        n += atomic_load(&recent->slots[i]) != NULL;
    return n;
}

TEST(a_loop_plans_its_graph_once_and_gives_it_new_operands)
{
    start(NULL);
    for (int i = 0; i < 20; i++) {
        rill_tensor *x = VECTOR(1, 2, (float)i), *total = F(sum, F(square, x), RILL_ALL_AXES, true);
        OK(rill_eval(total));
        EXPECT_EQ(count_recent_plans(), 1);
        float value;
        OK(rill_read(total, &value, sizeof value));
        EXPECT_EQ(value, 5 + i * i);
    }
}

/* Each differs from the first in one thing. */
TEST(graphs_that_are_nearly_the_same_do_not_share_a_plan)
{
    start(NULL);
    rill_tensor *x = VECTOR(1, 2, 3, 4), *y = VECTOR(5, 6, 7, 8), *two = F(scalar, 2);
    rill_tensor *low = F(narrow, x, 0, 0, 2), *other = F(narrow, y, 0, 0, 2);
    for (int round = 0; round < 2; round++) {
        EXPECT_VALUES(F(subtract, F(multiply, low, two), other), -3, -2);
        EXPECT_VALUES(F(subtract, F(multiply, low, F(scalar, 3)), other), -2, 0);
        EXPECT_VALUES(F(subtract, F(multiply, F(narrow, x, 0, 1, 3), two), other), -1, 0);
        EXPECT_VALUES(F(subtract, F(multiply, F(slice, x, 0, 0, 4, 2), two), other), -3, 0);
        EXPECT_VALUES(F(subtract, F(multiply, low, two), low), 1, 2);
        EXPECT_VALUES(F(subtract, other, F(multiply, low, two)), 3, 2);
        EXPECT_VALUES(F(subtract, F(add, low, two), other), -2, -2);
        rill_tensor *shared = F(multiply, low, two), *later = F(negative, shared);
        EXPECT_VALUES(F(subtract, shared, other), -3, -2);
        EXPECT_VALUES(later, -2, -4);
    }
}
