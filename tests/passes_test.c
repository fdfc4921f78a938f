/* Each pass by itself, on a graph of a few nodes that is printed before and after. */
#include "graph/bridge/bridge.h"
#include "graph/passes/passes.h"
#include "graph/plan.h"
#include "graph/print.h"
#include "tests/test.h"

/* ---- Writing graphs ---- */

static struct graph graph;

#define MAP(name, code) \
    (&(const struct operation){name, .opcode = RILL_OP_##code, .operand_dtype = RILL_FLOAT32})
#define KERNEL(name, kind) (&(const struct operation){name, kind, .operand_dtype = RILL_FLOAT32})
static const struct operation *const exp_op = MAP("exp", EXP), *const abs_op = MAP("abs", ABS),
                                     *const add_op = MAP("add", ADD),
                                     *const copy_op = MAP("copy", CAST),
                                     *const full_op = MAP("full", CONSTANT),
                                     *const sum_op = KERNEL("sum", RILL_KERNEL_SUM),
                                     *const matmul_op = KERNEL("matmul", RILL_KERNEL_MATMUL),
                                     *const top_op = KERNEL("top", RILL_KERNEL_TOP),
                                     *const place_op = KERNEL("place", RILL_KERNEL_PLACE),
                                     *const apply_op = KERNEL("apply", NODE_APPLY);

static struct view view_by(rill_shape shape, const int64_t strides[], int64_t offset)
{
    size_t bytes = shape.rank * sizeof *strides;
    struct view view = {RILL_FLOAT32, (uint32_t)shape.rank,
                        region_copy(&graph.region, shape.dims, bytes),
                        region_copy(&graph.region, strides, bytes), offset};
    EXPECT(view.dims && view.strides);
    return view;
}

static struct operand shaped(struct value *value, rill_shape shape)
{
    int64_t strides[MAX_RANK] = {0};
    strides_row_major(shape, strides);
    value->view = view_by(shape, strides, 0);
    value->bytes = sizeof(float) * (size_t)shape_count(shape);
    return (struct operand){value, value->view};
}

static struct operand input(rill_shape shape)
{
    struct value *value = graph_new_values(&graph, 1);
    value->digest.low = graph.n_values;
    return shaped(value, shape);
}

static struct operand constant(rill_shape shape)
{
    struct operand x = input(shape);
    x.value->is_constant = true;
    return x;
}

static struct operand given_up(rill_shape shape)
{
    struct operand x = input(shape);
    x.value->is_given_up = true;
    return x;
}

static struct operand new_node(const struct operation *op, rill_shape shape,
                               const struct operand operands[], size_t n)
{
    struct node *node = graph_new_node(&graph, op, bridge_host(rt), n, op == top_op ? 2 : 1);
    for (size_t i = 0; i < n; i++)
        node->operands[i] = operands[i];
    graph_append(&graph, node);
    shaped(&node->results[node->n_results - 1], shape);
    return shaped(node->results, shape);
}

#define NODE(op, shape, ...)                             \
    new_node(op, shape, (struct operand[]){__VA_ARGS__}, \
             COUNT_OF(((struct operand[]){__VA_ARGS__})))

static struct operand unary(const struct operation *op, struct operand x)
{
    return NODE(op, view_shape(&x.view), x);
}

static struct operand add(struct operand a, struct operand b)
{
    return NODE(add_op, view_shape(&a.view), a, b);
}

static struct operand output(struct operand x)
{
    x.value->is_output = true;
    return x;
}

static struct operand seen(struct operand x, rill_shape shape, rill_shape strides, int64_t offset)
{
    return (struct operand){x.value, view_by(shape, strides.dims, offset)};
}

static void clear(void)
{
    region_free(&graph.region);
    graph = (struct graph){.rt = rt};
}

#define PASS_TEST(name)                    \
    static void name##_body(void);         \
    TEST(name)                             \
    {                                      \
        start(RILL_OPTIONS(.workers = 1)); \
        clear();                           \
        name##_body();                     \
        clear();                           \
    }                                      \
    static void name##_body(void)

/* ---- Reading them ---- */

enum { TEXT_SIZE = 900 };

static void expect_text(const char *text, const char *expected, int line)
{
    if (strcmp(text, expected) != 0)
        test_fail(__FILE__, line, "got\n%s\nand not\n%s", text, expected);
}

static const char *printed(char text[TEXT_SIZE], struct graph *which)
{
    FILE *out = fmemopen(text, TEXT_SIZE, "w");
    graph_print(out, which);
    fclose(out);
    return text;
}

#define PRINTED(which) printed((char[TEXT_SIZE]){0}, which)
#define EXPECT_GRAPH(expected) expect_text(PRINTED(&graph), expected, __LINE__)
#define EXPECT_NO_CHANGE(passes)              \
    do {                                      \
        const char *before = PRINTED(&graph); \
        EXPECT(!(passes));                    \
        EXPECT_GRAPH(before);                 \
        clear();                              \
    } while (0)

#define FOUR RILL_SHAPE(4)
#define SQUARE RILL_SHAPE(2, 2)
#define TRANSPOSED(x) seen(x, SQUARE, RILL_SHAPE(1, 2), 0)

/* ---- order, prune and simplify ---- */

PASS_TEST(order_follows_the_serials)
{
    struct operand x = input(FOUR), a = unary(exp_op, x), b = unary(abs_op, x);
    a.value->producer->serial = 2;
    b.value->producer->serial = 1;
    output(add(a, b)).value->producer->serial = 3;
    EXPECT_GRAPH("v0 float32[4] = input\n"
                 "v1 float32[4] = exp(v0)\n"
                 "v2 float32[4] = abs(v0)\n"
                 "v3 float32[4] = add(v1, v2), output\n");
    OK(pass_order(&graph));
    EXPECT_GRAPH("v0 float32[4] = input\n"
                 "v1 float32[4] = abs(v0)\n"
                 "v2 float32[4] = exp(v0)\n"
                 "v3 float32[4] = add(v2, v1), output\n");
}

PASS_TEST(prune_keeps_a_node_if_any_of_its_results_is_needed)
{
    struct operand x = input(FOUR), top = NODE(top_op, RILL_SHAPE(2), x);
    unary(abs_op, unary(exp_op, top));
    output(unary(abs_op, (struct operand){top.value + 1, top.view}));
    EXPECT_GRAPH("v0 float32[4] = input\n"
                 "v1 float32[2], v2 float32[2] = top(v0)\n"
                 "v3 float32[2] = exp(v1)\n"
                 "v4 float32[2] = abs(v3)\n"
                 "v5 float32[2] = abs(v2), output\n");
    OK(pass_prune(&graph));
    EXPECT_GRAPH("v0 float32[4] = input\n"
                 "v1 float32[2], v2 float32[2] = top(v0)\n"
                 "v3 float32[2] = abs(v2), output\n");
}

PASS_TEST(simplify_drops_copies_and_keeps_their_labels)
{
    struct operand copy = unary(copy_op, unary(exp_op, unary(copy_op, input(FOUR))));
    copy.value->producer->label = "hidden";
    output(unary(abs_op, TRANSPOSED(copy)));
    EXPECT_GRAPH("v0 float32[4] = input\n"
                 "v1 float32[4] = copy(v0)\n"
                 "v2 float32[4] = exp(v1)\n"
                 "v3 float32[4] = copy(v2), \"hidden\"\n"
                 "v4 float32[2, 2] = abs(v3 as float32[2, 2] by [1, 2]), output\n");
    OK(pass_simplify(&graph));
    EXPECT_GRAPH("v0 float32[4] = input\n"
                 "v1 float32[4] = exp(v0), \"hidden\"\n"
                 "v2 float32[2, 2] = abs(v1 as float32[2, 2] by [1, 2]), output\n");
}

PASS_TEST(simplify_keeps_copies_that_move_elements_or_are_outputs)
{
    struct operand x = input(SQUARE);
    output(unary(exp_op, unary(copy_op, TRANSPOSED(x))));
    output(unary(exp_op, unary(copy_op, seen(x, RILL_SHAPE(2), RILL_SHAPE(1), 0))));
    output(unary(exp_op, unary(copy_op, new_node(full_op, FOUR, NULL, 0))));
    output(unary(copy_op, x));
    EXPECT_NO_CHANGE(pass_simplify(&graph));
}

/* ---- digest and merge ---- */

static bool are_alike(struct operand a, struct operand b)
{
    return !memcmp(&a.value->digest, &b.value->digest, sizeof a.value->digest);
}

PASS_TEST(digests_differ_unless_the_computation_is_the_same)
{
    struct operand x = input(SQUARE), y = input(SQUARE), weak = y;
    weak.is_weak = true;
    struct operation other_sum = *sum_op;
    other_sum.inner = 2;
    struct operand top = NODE(top_op, SQUARE, x);
    struct operand all[] = {add(x, y),
                            add(y, x),
                            add(x, x),
                            add(x, weak),
                            add(x, TRANSPOSED(y)),
                            add(x, seen(y, RILL_SHAPE(2), RILL_SHAPE(1), 0)),
                            add(x, seen(y, RILL_SHAPE(2), RILL_SHAPE(1), 2)),
                            unary(exp_op, x),
                            unary(abs_op, x),
                            unary(sum_op, x),
                            unary(&other_sum, x),
                            top,
                            {top.value + 1}};
    struct operand again = add(x, y), deep = unary(exp_op, again), twin = unary(exp_op, all[0]);
    OK(pass_digest(&graph));
    EXPECT(are_alike(again, all[0]) && are_alike(deep, twin));
    for (size_t i = 0; i < COUNT_OF(all); i++)
        for (size_t j = 0; j < i; j++)
            EXPECT_THAT(!are_alike(all[i], all[j]), "%zu and %zu have one digest", j, i);
}

PASS_TEST(merge_drops_a_chain_that_repeats)
{
    struct operand x = input(FOUR), first = unary(abs_op, unary(exp_op, x));
    output(add(first, unary(abs_op, unary(exp_op, x))));
    EXPECT_GRAPH("v0 float32[4] = input\n"
                 "v1 float32[4] = exp(v0)\n"
                 "v2 float32[4] = abs(v1)\n"
                 "v3 float32[4] = exp(v0)\n"
                 "v4 float32[4] = abs(v3)\n"
                 "v5 float32[4] = add(v2, v4), output\n");
    EXPECT(!pass_digest(&graph) && !pass_merge(&graph));
    EXPECT_GRAPH("v0 float32[4] = input\n"
                 "v1 float32[4] = exp(v0)\n"
                 "v2 float32[4] = abs(v1)\n"
                 "v3 float32[4] = add(v2, v2), output\n");
}

PASS_TEST(merge_keeps_outputs_and_large_values_that_are_cheap)
{
    struct operand small = input(FOUR), large = input(RILL_SHAPE(1 << 20));
    for (int i = 0; i < 2; i++) {
        output(unary(exp_op, small));
        output(NODE(sum_op, RILL_SHAPE(1), unary(abs_op, large)));
    }
    EXPECT_NO_CHANGE(pass_digest(&graph) || pass_merge(&graph));
}

/* ---- fold ---- */

PASS_TEST(fold_moves_what_depends_only_on_constants)
{
    struct operand two = new_node(full_op, FOUR, NULL, 0);
    struct operand weights = unary(exp_op, add(constant(FOUR), two));
    output(add(add(input(FOUR), weights), two));
    EXPECT_GRAPH("v0 float32[4] = full()\n"
                 "v1 float32[4] = constant\n"
                 "v2 float32[4] = add(v1, v0)\n"
                 "v3 float32[4] = exp(v2)\n"
                 "v4 float32[4] = input\n"
                 "v5 float32[4] = add(v4, v3)\n"
                 "v6 float32[4] = add(v5, v0), output\n");
    struct graph folded = {.rt = rt};
    OK(pass_fold(&graph, &folded));
    expect_text(PRINTED(&folded),
                "v0 float32[4] = full()\n"
                "v1 float32[4] = constant\n"
                "v2 float32[4] = add(v1, v0)\n"
                "v3 float32[4] = exp(v2), output\n",
                __LINE__);
    EXPECT_GRAPH("v0 float32[4] = full()\n"
                 "v1 float32[4] = input\n"
                 "v2 float32[4] = constant\n"
                 "v3 float32[4] = add(v1, v2)\n"
                 "v4 float32[4] = add(v3, v0), output\n");
}

PASS_TEST(fold_leaves_outputs_users_ops_and_what_would_grow)
{
    struct operand x = constant(RILL_SHAPE(1024));
    struct operand rows = seen(x, RILL_SHAPE(1024, 1024), RILL_SHAPE(0, 1), 0);
    output(unary(exp_op, x));
    output(unary(exp_op, unary(apply_op, x)));
    output(NODE(sum_op, RILL_SHAPE(1), unary(exp_op, rows)));
    struct graph folded = {.rt = rt};
    EXPECT_NO_CHANGE(pass_fold(&graph, &folded) || folded.n_nodes);
}

/* ---- sink ---- */

PASS_TEST(sink_moves_a_view_through_a_chain_of_maps)
{
    struct operand x = input(RILL_SHAPE(2, 3)), y = unary(exp_op, add(x, input(RILL_SHAPE(3))));
    output(unary(abs_op, seen(y, RILL_SHAPE(3, 2), RILL_SHAPE(1, 3), 0)));
    EXPECT_GRAPH("v0 float32[2, 3] = input\n"
                 "v1 float32[3] = input\n"
                 "v2 float32[2, 3] = add(v0, v1)\n"
                 "v3 float32[2, 3] = exp(v2)\n"
                 "v4 float32[3, 2] = abs(v3 as float32[3, 2] by [1, 3]), output\n");
    OK(pass_sink(&graph));
    EXPECT_GRAPH(
        "v0 float32[2, 3] = input\n"
        "v1 float32[3] = input\n"
        "v2 float32[3, 2] by [1, 3] = add(v0 as float32[3, 2] by [1, 3], v1 as float32[3, 1])\n"
        "v3 float32[3, 2] by [1, 3] = exp(v2)\n"
        "v4 float32[3, 2] = abs(v3), output\n");
}

PASS_TEST(sink_leaves_slices_mixed_views_and_shapes_that_an_operand_cannot_take)
{
    struct operand x = input(SQUARE), twice = unary(exp_op, x);
    output(add(twice, TRANSPOSED(twice)));
    output(unary(abs_op, seen(unary(exp_op, x), RILL_SHAPE(2), RILL_SHAPE(1), 2)));
    output(unary(abs_op, seen(add(x, input(RILL_SHAPE(2))), FOUR, RILL_SHAPE(1), 0)));
    output(NODE(matmul_op, SQUARE, x, TRANSPOSED(unary(exp_op, x))));
    EXPECT_NO_CHANGE(pass_sink(&graph));
}

/* ---- fuse ---- */

static void write_a_layer(void)
{
    struct operand x = unary(exp_op, input(SQUARE)), y = NODE(matmul_op, SQUARE, x, x);
    struct operand hidden = unary(abs_op, add(y, new_node(full_op, SQUARE, NULL, 0)));
    output(NODE(sum_op, RILL_SHAPE(1), unary(exp_op, output(hidden))));
}

PASS_TEST(fuse_puts_maps_after_a_product_and_before_a_sum)
{
    write_a_layer();
    OK(pass_fuse(&graph));
    EXPECT_GRAPH("v0 float32[2, 2] = input\n"
                 "v1 float32[2, 2] = exp(v0), stored\n"
                 "v2 float32[2, 2] = matmul(v1, v1)\n"
                 "v3 float32[2, 2] = full()\n"
                 "v4 float32[2, 2] = add(v2, v3)\n"
                 "v5 float32[2, 2] = abs(v4), output, after v2\n"
                 "v6 float32[2, 2] = exp(v5)\n"
                 "v7 float32[1] = sum(v6), output\n");
}

PASS_TEST(store_fuses_only_constants)
{
    write_a_layer();
    OK(pass_store(&graph));
    EXPECT_GRAPH("v0 float32[2, 2] = input\n"
                 "v1 float32[2, 2] = exp(v0), stored\n"
                 "v2 float32[2, 2] = matmul(v1, v1), stored\n"
                 "v3 float32[2, 2] = full()\n"
                 "v4 float32[2, 2] = add(v2, v3), stored\n"
                 "v5 float32[2, 2] = abs(v4), output\n"
                 "v6 float32[2, 2] = exp(v5), stored\n"
                 "v7 float32[1] = sum(v6), output\n");
}

PASS_TEST(fuse_computes_nothing_twice)
{
    struct operand row = unary(exp_op, input(RILL_SHAPE(2))), x = input(SQUARE);
    struct operand shared = unary(exp_op, x), turned = unary(abs_op, x), diamond = add(shared, row);
    struct operand both_ways = add(turned, TRANSPOSED(turned));
    output(add(add(unary(abs_op, diamond), diamond), both_ways));
    output(unary(abs_op, shared));
    OK(pass_fuse(&graph));
    EXPECT_GRAPH("v0 float32[2] = input\n"
                 "v1 float32[2] = exp(v0), stored\n"
                 "v2 float32[2, 2] = input\n"
                 "v3 float32[2, 2] = exp(v2), stored\n"
                 "v4 float32[2, 2] = abs(v2), stored\n"
                 "v5 float32[2, 2] = add(v3, v1)\n"
                 "v6 float32[2, 2] = add(v4, v4 as float32[2, 2] by [1, 2])\n"
                 "v7 float32[2, 2] = abs(v5)\n"
                 "v8 float32[2, 2] = add(v7, v5)\n"
                 "v9 float32[2, 2] = add(v8, v6), output\n"
                 "v10 float32[2, 2] = abs(v3), output\n");
}

PASS_TEST(fuse_fills_maps_up_to_their_limits)
{
    for (int is_wide = 0; is_wide < 2; is_wide++, clear()) {
        struct operand y = input(FOUR);
        for (int i = 0; i < 300; i++)
            y = is_wide ? add(y, input(FOUR)) : unary(exp_op, y);
        output(y);
        OK(pass_fuse(&graph));
        struct plan *plan = plan_lower(&graph, false);
        EXPECT_EQ(plan->n_steps, is_wide ? 300 / (RILL_MAP_MAX_INPUTS - 1) : 3);
        for (const struct step *step = plan->steps; step < plan->steps + plan->n_steps; step++)
            EXPECT(step->kernel.before->n_steps <= RILL_MAP_MAX_STEPS &&
                   step->kernel.before->n_inputs <= RILL_MAP_MAX_INPUTS);
        plan_release(plan);
    }
}

/* ---- overwrite ---- */

/* "exp 0 1; ...": each step, with the buffers that it writes and reads. */
static const char *listed(char text[TEXT_SIZE], const struct plan *plan)
{
    FILE *out = fmemopen(text, TEXT_SIZE, "w");
    for (const struct step *step = plan->steps; step < plan->steps + plan->n_steps; step++) {
        fprintf(out, "%s%s", step > plan->steps ? "; " : "", step->kernel.name);
        for (size_t i = 0; i < step->n_buffers; i++)
            fprintf(out, i == step->n_results ? " <- b%u" : " b%u", step->buffers[i]);
    }
    fclose(out);
    return text;
}

static void expect_overwriting(const char *before, const char *after, int line)
{
    OK(pass_fuse(&graph));
    struct plan *plan = plan_lower(&graph, false);
    expect_text(listed((char[TEXT_SIZE]){0}, plan), before, line);
    plan_overwrite(plan);
    expect_text(listed((char[TEXT_SIZE]){0}, plan), after ? after : before, line);
    plan_release(plan);
    clear();
}

static struct operand placed(struct operand start, struct operand piece)
{
    static const struct operation positions_op = {"arange", .opcode = RILL_OP_INDEX};
    struct operand positions = new_node(&positions_op, view_shape(&piece.view), NULL, 0);
    positions.view.dtype = positions.value->view.dtype = RILL_INT64;
    return NODE(place_op, view_shape(&start.view), start, piece, positions);
}

PASS_TEST(overwrite_drops_the_copy_that_an_update_starts_with_if_that_is_dead)
{
    struct operand piece = input(RILL_SHAPE(2));
    output(placed(placed(given_up(FOUR), piece), piece));
    expect_overwriting("place b0 <- b1; place b0 <- b2; place b3 <- b0; place b3 <- b2",
                       "place b1 <- b2; place b1 <- b2", __LINE__);
    output(placed(input(FOUR), input(RILL_SHAPE(2))));
    expect_overwriting("place b0 <- b1; place b0 <- b2", NULL, __LINE__);
    struct operand x = given_up(FOUR);
    output(placed(x, seen(x, RILL_SHAPE(2), RILL_SHAPE(1), 2)));
    expect_overwriting("place b0 <- b1; place b0 <- b1", NULL, __LINE__);
}

PASS_TEST(overwrite_lets_the_last_map_of_an_input_write_over_it)
{
    struct operand x = given_up(SQUARE);
    output(unary(exp_op, x));
    output(unary(abs_op, x));
    expect_overwriting("exp b0 <- b1; abs b2 <- b1", "exp b0 <- b1; abs b1 <- b1", __LINE__);
    x = given_up(SQUARE);
    output(add(x, TRANSPOSED(x)));
    expect_overwriting("add b0 <- b1", NULL, __LINE__);
}

PASS_TEST(overwrite_lets_a_product_write_over_what_is_added_but_not_over_a_factor)
{
    struct operand x = input(SQUARE);
    output(add(NODE(matmul_op, SQUARE, x, x), given_up(SQUARE)));
    expect_overwriting("matmul+add b0 <- b1 b2", "matmul+add b2 <- b1 b2", __LINE__);
    x = given_up(SQUARE);
    output(add(NODE(matmul_op, SQUARE, x, x), x));
    expect_overwriting("matmul+add b0 <- b1", NULL, __LINE__);
}
