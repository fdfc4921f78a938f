/* Recording and its lifetime. Each op's own gradient is checked in numpy/. */
#include "tests/array.h"

static rill_tensor *gradient(rill_tensor *y, rill_tensor *x)
{
    rill_tensor *g;
    rill_grad(s, y, &x, 1, &g);
    return g;
}

TEST_IF(gradients_follow_broadcasts_and_views, ON_EACH_DEVICE)
{
    start_variant(0);
    rill_tensor *wrt[] = {rill_watch(s, FLOATS(RILL_SHAPE(2, 2), 1, 2, 3, 4)),
                          rill_watch(s, VECTOR(10, 20)), rill_watch(s, VECTOR(5))};
    rill_tensor *y =
        rill_multiply(s, rill_flip(s, rill_matrix_transpose(s, wrt[0]), RILL_AXES(1)), wrt[1]);
    OK(rill_grad(s, y, wrt, 3, wrt));
    EXPECT_VALUES(wrt[0], 20, 20, 10, 10);
    EXPECT_VALUES(wrt[1], 7, 3);
    EXPECT_VALUES(wrt[2], 0);
}

TEST_IF(the_gradient_of_x_to_the_0_is_0, ON_EACH_DEVICE)
{
    start_variant(0);
    rill_tensor *x = rill_watch(s, VECTOR(0, 1));
    EXPECT_VALUES(gradient(rill_pow(s, x, rill_scalar(s, 0)), x), 0, 0);
}

TEST(gradients_have_gradients)
{
    start(NULL);
    rill_tensor *x = rill_watch(s, rill_scalar(s, 2)), *y = rill_square(s, rill_square(s, x));
    static const double derivatives[] = {32, 48, 48, 24, 0, 0};
    for (size_t i = 0; i < COUNT_OF(derivatives); i++)
        EXPECT_VALUES(y = gradient(y, x), derivatives[i]);
}

TEST(a_gradient_may_be_stopped_or_taken_part_way)
{
    start(NULL);
    rill_tensor *x = rill_watch(s, VECTOR(3)), *square = rill_square(s, x),
                *both[] = {square, x, square};
    EXPECT_VALUES(gradient(rill_multiply(s, rill_stop_gradient(s, square), x), x), 9);
    OK(rill_grad(s, rill_multiply(s, square, x), both, 3, both));
    EXPECT_VALUES(rill_concat(s, both, 3, 0), 3, 27, 3);
    EXPECT_VALUES(gradient(x, x), 1);
    EXPECT_VALUES(gradient(x, square), 0);
}

TEST(whole_results_are_constants_and_other_gaps_are_errors)
{
    start(NULL);
    rill_tensor *x = rill_watch(s, VECTOR(1.5F, 2.5F)), *other = rill_watch(s, VECTOR(1));
    rill_tensor *whole = rill_astype(s, rill_astype(s, x, RILL_INT32), RILL_FLOAT32);
    EXPECT_VALUES(gradient(rill_multiply(s, whole, x), x), 1, 2);
    EXPECT_VALUES(gradient(rill_argmax(s, x, 0, false), x), 0, 0);

    rill_tensor *coarse = rill_astype(s, x, RILL_FLOAT8_E5M2),
                *back = rill_astype(s, coarse, RILL_FLOAT32);
    FAILS(rill_eval(gradient(coarse, x)), RILL_ERR_UNSUPPORTED,
          "astype has no gradient for float8_e5m2");
    FAILS(rill_eval(gradient(rill_bitcast(s, x, RILL_FLOAT16, RILL_SHAPE(4)), x)),
          RILL_ERR_UNSUPPORTED, "bitcast has no gradient");
    EXPECT_VALUES(gradient(rill_add(s, back, other), other), 2); /* it is not on the way */

    FAILS(rill_eval(gradient(x, VECTOR(1))), RILL_ERR_INVALID, "wrt[0] is not watched");
    FAILS(rill_eval(gradient(rill_add(s, x, VECTOR(1, 2, 3)), x)), RILL_ERR_INVALID, "add: shapes");
    FAILS(rill_eval(rill_watch(s, INDICES(1))), RILL_ERR_INVALID, "rill_watch: needs a floating");
    FAILS(rill_grad(s, x, &x, 1, NULL), RILL_ERR_INVALID, "NULL");
    FAILS(rill_grad(s, x, NULL, 1, &other), RILL_ERR_INVALID, "NULL");
    FAILS(rill_grad(NULL, x, &x, 1, &other), RILL_ERR_INVALID, "NULL scope");
}

TEST(recording_follows_any_scope_until_the_watching_one_is_cleared)
{
    start(NULL);
    rill_scope *first = rill_scope_new(rt), *second = rill_scope_new(rt),
               *inner = rill_scope_inner(s);
    rill_tensor *a = rill_retain(rill_watch(first, VECTOR(2))), *b = rill_watch(second, VECTOR(5));
    rill_tensor *square = rill_scope_exit(inner, rill_square(inner, rill_positive(inner, a)));
    rill_tensor *y = rill_multiply(s, square, b);
    EXPECT_VALUES(gradient(y, a), 20);
    rill_scope_free(first);
    EXPECT_VALUES(gradient(y, b), 4);
    FAILS(rill_eval(gradient(y, a)), RILL_ERR_INVALID, "not watched");
    FAILS(rill_eval(gradient(y, square)), RILL_ERR_INVALID, "not watched");

    rill_tensor *again = rill_watch(s, y); /* and a watch of what is recorded cuts nothing */
    EXPECT_VALUES(gradient(rill_square(s, again), b), 160);
    rill_scope_free(second);
    EXPECT_VALUES(gradient(rill_square(s, again), again), 40);
    rill_release(a);
}

TEST_EACH(a_chain_of_300000_ops_is_differentiated_or_dropped, 3, ANYWHERE)
{
    start(RILL_OPTIONS(.workers = 2));
    rill_scope *steps = rill_scope_new(rt);
    rill_tensor *x = rill_watch(s, VECTOR(1)), *y = x;
    for (int i = 0; i < 300000; i++)
        y = rill_add(steps, y, x);
    if (variant == 0)
        EXPECT_VALUES(gradient(y, x), 300001);
    if (variant == 1)
        rill_scope_clear(s);
    rill_scope_free(steps);
}

/* Each would cost the size of the whole, 10^10 elements in all, if they were not put back together.
 */
TEST(the_gradients_of_many_slices_cost_no_more_than_the_slices)
{
    enum { ROWS = 20000, WIDTH = 25 };
    static rill_tensor *rows[ROWS];
    start(RILL_OPTIONS(.memory = 64 * MIB));
    rill_tensor *x = rill_watch(s, rill_reshape(s, rill_arange(s, RILL_FLOAT32, 0, ROWS * WIDTH, 1),
                                                RILL_SHAPE(ROWS, WIDTH)));
    OK(rill_unstack(s, x, 0, rows, ROWS));
    rill_tensor *g = gradient(rill_square(s, rill_stack(s, rows, ROWS, 1)), x);
    EXPECT_VALUES(rill_array_equal(s, g, rill_add(s, x, x)), 1);
}

/* With the watch cleared at each step and every loss kept, or with one watch for the whole loop. */
TEST_EACH(memory_stays_flat_over_a_long_loop, 2, NOT_SANITIZED)
{
    enum { STEPS = 20000 };
    static rill_tensor *losses[STEPS];
    start(RILL_OPTIONS(.workers = 2));
    rill_scope *outer = rill_scope_new(rt);
    rill_tensor *w = rill_retain(rill_watch(outer, rill_ones(s, RILL_FLOAT32, RILL_SHAPE(2048))));
    if (variant == 0)
        rill_scope_clear(outer);
    double before = peak_memory_mib();
    for (int i = 0; i < STEPS; i++) {
        rill_tensor *x = variant ? w : rill_watch(s, w);
        rill_tensor *loss =
            rill_sum(s, rill_square(s, rill_softmax(s, x, 0)), RILL_ALL_AXES, false);
        rill_tensor *next = rill_subtract(s, x, gradient(loss, x));
        if (variant == 0) {
            losses[i] = rill_retain(loss);
            rill_release(w);
            w = rill_retain(next);
        } else {
            OK(rill_start(next));
        }
        rill_scope_clear(s);
    }
    OK(rill_eval(w));
    EXPECT(peak_memory_mib() < before + 32); /* one step's tensors take 1/32 MiB */
    for (int i = 0; i < STEPS; i++)
        rill_release(losses[i]);
    rill_release(w);
    rill_scope_free(outer);
}

TEST_IF(gradients_cross_devices, NEEDS_OPENCL)
{
    start(RILL_OPTIONS(.strict = 1));
    rill_device *cpu = rill_device_find(rt, "cpu"), *device = rill_device_find(rt, test_device);
    rill_tensor *x = rill_watch(s, VECTOR(1, 2)), *there = rill_to(s, rill_square(s, x), device);
    OK(rill_scope_set_device(s, device));
    rill_tensor *y = rill_to(s, rill_square(s, there), cpu), *both[] = {x, there};
    OK(rill_grad(s, y, both, 2, both));
    EXPECT(rill_device_of(both[0]) == cpu && rill_device_of(both[1]) == device);
    EXPECT_VALUES(both[0], 4, 32);
    EXPECT_VALUES(both[1], 2, 8);
}

TASK(differentiate)
{
    rill_scope *own = rill_call_scope(call);
    rill_tensor *shared = arg, *x = rill_watch(own, rill_scalar(own, 3)), *g;
    double value;
    OK(rill_grad(own, rill_multiply(own, rill_square(own, x), shared), &x, 1, &g));
    OK(rill_item(g, &value));
    EXPECT_EQ(value, 24);
    return RILL_OK;
}

TEST_WITH_WORKERS(tasks_record_while_another_thread_ends_a_watch)
{
    for (int round = 0; round < 50; round++) {
        rill_tensor *shared = rill_retain(rill_square(s, rill_watch(s, VECTOR(2))));
        for (int i = 0; i < 8; i++)
            OK(SPAWN(group, differentiate, shared));
        rill_scope_clear(s);
        OK(rill_wait(group));
        rill_release(shared);
    }
}

/* Each take's gradient is as large as the table: 400 MiB in all, if the sums kept their terms. */
TEST(values_that_no_rule_reads_are_not_kept)
{
    start(RILL_OPTIONS(.memory = 48 * MIB));
    rill_tensor *table =
        rill_watch(s, rill_add(s, rill_zeros(s, RILL_FLOAT32, RILL_SHAPE(4096, 64)), VECTOR(3)));
    rill_tensor *loss = rill_scalar(s, 0);
    for (int64_t i = 0; i < 400; i++)
        loss = rill_add(s, loss,
                        rill_sum(s, rill_square(s, rill_take(s, table, INDICES(i % 100), 0)),
                                 RILL_ALL_AXES, false));
    EXPECT_VALUES(rill_max(s, gradient(loss, table), RILL_ALL_AXES, false), 24);
}

TEST(a_gather_never_stores_its_source_broadcast)
{
    enum { N = 50000 };
    start(RILL_OPTIONS(.memory = 16 * MIB));
    rill_tensor *x = rill_watch(
        s, rill_reshape(s, rill_arange(s, RILL_FLOAT32, 0, 2 * N, 1), RILL_SHAPE(2, 1, N)));
    rill_tensor *y = rill_take_along_axis(
        s, x, rill_reshape(s, rill_arange(s, RILL_INT32, 0, N, 1), RILL_SHAPE(1, N, 1)), 2);
    EXPECT_VALUES(rill_select(s, y, 1, 7), 7, N + 7);
    EXPECT_VALUES(rill_sum(s, gradient(y, x), RILL_ALL_AXES, false), 2 * N);
}

TEST(a_change_of_precision_goes_back_the_opposite_way)
{
    start(NULL);
    rill_tensor *x = rill_watch(s, rill_to_reduced_precision(s, VECTOR(1)));
    rill_tensor *g = gradient(rill_multiply(s, rill_to_full_precision(s, x), VECTOR(257)), x);
    EXPECT(rill_is_reduced_precision(g));
    EXPECT_VALUES(g, 256);
}

TEST(many_gradients_of_one_float16_tensor_all_add_up)
{
    start(NULL);
    rill_tensor *x = rill_watch(s, rill_zeros(s, RILL_FLOAT16, RILL_SHAPE(1))), *y = x;
    for (int i = 1; i < 3000; i++)
        y = rill_add(s, y, x);
    EXPECT_EQ(rill_dtype_of(gradient(y, x)), RILL_FLOAT16);
    EXPECT_VALUES(gradient(y, x), 3000);
}

/* ---- Paths through data. Each tensor is two floats, which are one cell. ---- */

static rill_tensor *from_cell(rill_data *data)
{
    return rill_from_data(s, data, RILL_FLOAT32, RILL_SHAPE(2));
}

static void copy_into(rill_data *to, rill_tensor *t)
{
    rill_data *from = rill_data_of(t);
    OK(SUBMIT(group, copy_cell, NULL, {to, RILL_WRITE}, {from, RILL_READ}));
    rill_data_release(from);
}

static void expect_no_gradient(rill_tensor *y, rill_tensor *x)
{
    rill_tensor *g;
    FAILS(rill_grad(s, y, &x, 1, &g), RILL_ERR_UNSUPPORTED, "rill_data_of() and rill_from_data()");
}

TEST_IF(a_gradient_through_a_datum_is_an_error, ON_EACH_DEVICE)
{
    start_variant(0);
    rill_tensor *x = rill_watch(s, VECTOR(1, 2)), *twice = rill_add(s, x, x);
    rill_data *direct = rill_data_of(x), *first = fresh(8), *second = fresh(8), *halves[2];
    EXPECT_VALUES(from_cell(direct), 1, 2);
    expect_no_gradient(rill_multiply(s, x, from_cell(direct)), x);
    rill_data_release(direct);

    for (int i = 0; i < 300; i++) { /* until the task is known to be tiny, and takes a short cut */
        copy_into(first, twice);
        OK(rill_wait(group));
        OK(rill_data_write(second, (float[]){0, 0}, 8));
        OK(SUBMIT(group, copy_cell, NULL, {second, RILL_WRITE}, {first, RILL_READ}));
    }
    OK(rill_data_split(second, 2, NULL, halves));
    expect_no_gradient(rill_from_data(s, halves[1], RILL_FLOAT32, RILL_SHAPE(1)), x);
    OK(rill_data_join(second));
    rill_data_release(halves[0]);
    rill_data_release(halves[1]);
    rill_tensor *y = rill_multiply(s, x, from_cell(second));
    EXPECT_VALUES(y, 2, 8);
    expect_no_gradient(y, x);
    expect_no_gradient(y, twice);
}

TEST_IF(a_datum_that_no_gradient_needs_is_a_constant, ON_EACH_DEVICE)
{
    start_variant(0);
    rill_tensor *plain = VECTOR(1, 2), *x = rill_watch(s, plain), *other = rill_watch(s, plain);
    rill_tensor *twice = rill_add(s, x, x);
    rill_data *logged = fresh(8), *data = fresh(8);
    OK(rill_save(scratch("other.npy"), other));
    copy_into(logged, x);
    copy_into(logged, twice);
    rill_tensor *back = from_cell(logged);
    EXPECT_VALUES(gradient(rill_multiply(s, other, back), other), 2, 4);
    EXPECT_VALUES(gradient(rill_square(s, back), back), 4, 8);
    rill_tensor *cut[] = {plain, rill_stop_gradient(s, x), rill_stop_gradient(s, twice),
                          rill_negative(s, rill_stop_gradient(s, back))};
    for (size_t i = 0; i < COUNT_OF(cut); i++) {
        copy_into(data, cut[i]);
        rill_tensor *g = gradient(rill_multiply(s, x, from_cell(data)), x);
        EXPECT_VALUES(rill_array_equal(s, g, cut[i]), true);
    }
    OK(rill_data_write(logged, (float[]){5, 6}, 8));
    EXPECT_VALUES(gradient(rill_multiply(s, x, from_cell(logged)), x), 5, 6);
}

static void no_cell(void *value, size_t bytes, void *context UNUSED)
{
    memset(value, 0, bytes);
}

static void or_cells(void *into, const void *from, size_t bytes UNUSED, void *context UNUSED)
{
    *(int64_t *)into |= *(const int64_t *)from;
}

TEST(a_gradient_through_a_reduction_of_data_is_an_error)
{
    start(NULL);
    rill_tensor *x = rill_watch(s, VECTOR(1, 2));
    rill_data *in = rill_data_of(x), *total = fresh(8);
    OK(rill_data_set_reduction(total, no_cell, or_cells, NULL));
    for (int i = 0; i < 2; i++)
        OK(SUBMIT(group, copy_cell, NULL, {total, RILL_REDUCE}, {in, RILL_READ}));
    rill_data_release(in);
    EXPECT_VALUES(from_cell(total), 1, 2);
    expect_no_gradient(from_cell(total), x);
}

TEST(weights_that_a_task_updates_can_be_watched_again)
{
    start(NULL);
    rill_data *weights = fresh(8);
    copy_into(weights, VECTOR(1, 2));
    for (int step = 0; step < 4; step++) {
        rill_tensor *w = rill_watch(s, from_cell(weights));
        copy_into(weights, gradient(rill_square(s, w), w));
        if (step % 2)
            rill_scope_clear(s);
    }
    EXPECT_VALUES(from_cell(weights), 16, 32);
}
