/* Tensors as values: views, lifetimes, fusion, threads, and mixing with tasks. */
#include "tests/stored.h"

#include <fenv.h>
#include <pthread.h>

TEST(a_result_too_large_for_memory_is_an_error)
{
    start(RILL_OPTIONS(.workers = 1)); /* or rill_start() might already see the last failure */
    rill_tensor *huge = rill_exp(s, rill_full(s, RILL_FLOAT32, RILL_SHAPE(INT64_C(1) << 50), 0));
    FAILS(rill_eval(huge), RILL_ERR_MEMORY, "exp: out of memory");
    FAILS(rill_status_of(huge), RILL_ERR_MEMORY, "exp");
    FAILS(rill_eval(rill_sum(s, huge, RILL_ALL_AXES, false)), RILL_ERR_MEMORY, "exp");
    rill_start(rill_log(s, rill_full(s, RILL_FLOAT32, RILL_SHAPE(INT64_C(1) << 50), 0)));
    FAILS(rill_runtime_free(rt), RILL_ERR_MEMORY, "log");
    rt = NULL;
}

TEST_IF(views_read_in_logical_order, ON_EACH_DEVICE)
{
    start_variant(0);
    rill_tensor *x = FLOATS(RILL_SHAPE(2, 3), 0, 1, 2, 3, 4, 5),
                *turned = rill_matrix_transpose(s, x);
    EXPECT_VALUES(turned, 0, 3, 1, 4, 2, 5);
    EXPECT_VALUES(rill_reshape(s, turned, RILL_SHAPE(-1)), 0, 3, 1, 4, 2, 5);
    EXPECT_VALUES(rill_reshape(s, turned, RILL_SHAPE(1, 3, 1, 2)), 0, 3, 1, 4, 2, 5);
    EXPECT_VALUES(rill_matrix_transpose(s, rill_reshape(s, turned, RILL_SHAPE(2, 3))), 0, 4, 3, 2,
                  1, 5);
    rill_tensor *wide = rill_broadcast_to(s, FLOATS(RILL_SHAPE(2, 1), 7, 8), RILL_SHAPE(2, 2, 2));
    EXPECT_VALUES(rill_reshape(s, wide, RILL_SHAPE(4, 2)), 7, 7, 8, 8, 7, 7, 8, 8);
    rill_tensor *square = rill_negative(s, FLOATS(RILL_SHAPE(2, 2), 0, -1, -2, -3));
    EXPECT_VALUES(rill_add(s, square, rill_matrix_transpose(s, square)), 0, 3, 3, 6);

    rill_data *whole = rill_data_of(x), *reshaped = rill_data_of(rill_reshape(s, x, RILL_SHAPE(6)));
    EXPECT(whole == reshaped);
    rill_data_release(whole);
    rill_data_release(reshaped);
}

TEST(random_reshapes_of_random_views_keep_the_order)
{
    start(NULL);
    uint64_t seed = 9;
    for (int round = 0; round < 500; round++) {
        int64_t dims[2][4] = {{1, 1, 1, 1}, {1, 1, 1, 1}};
        for (int factor = 0; factor < 10; factor++)
            dims[factor % 2][random_below(&seed, 4)] *= factor < 6 ? 2 : 3;
        struct array x = array_random(type_of(RILL_INT32), (rill_shape){4, dims[0]}, &seed, true),
                     y = x;
        memcpy(y.dims, dims[1], sizeof dims[1]);
        expect_array(rill_reshape(s, array_upload(&x, &seed), (rill_shape){4, dims[1]}), &y, 0, 0,
                     "reshape");
        arrays_clear();
    }
}

/* ---- Lifetimes ---- */

static rill_tensor *twice_plus_one(rill_scope *outer, rill_tensor *x)
{
    rill_scope *inner = rill_scope_inner(outer);
    return rill_scope_exit(inner, rill_add(inner, rill_add(inner, x, x), rill_scalar(inner, 1)));
}

TEST(results_may_leave_their_scope)
{
    start(NULL);
    rill_tensor *kept =
        rill_retain(twice_plus_one(s, twice_plus_one(s, FLOATS(RILL_SHAPE(2), 1, 2))));
    rill_scope_clear(s);
    EXPECT_VALUES(kept, 7, 11);
    rill_tensor *later = rill_negative(s, kept);
    rill_release(kept);
    rill_release(later); /* it was never retained, so this does nothing */
    EXPECT_VALUES(later, -7, -11);
    FAILS(rill_eval(rill_scope_exit(s, later)), RILL_ERR_INVALID,
          "did not come from rill_scope_inner");
}

TEST_EACH(a_chain_of_300000_ops_needs_no_stack, 2, ANYWHERE)
{
    start(RILL_OPTIONS(.workers = (size_t)variant + 1));
    for (int reads = 0; reads < 2; reads++) {
        rill_tensor *x = FLOATS(RILL_SHAPE(2), 0, 1), *one = rill_scalar(s, 1);
        for (int i = 0; i < 300000; i++)
            x = rill_add(s, x, one);
        if (reads)
            EXPECT_VALUES(x, 300000, 300001);
        rill_scope_clear(s);
    }
}

TEST_EACH(a_loop_that_never_reads_has_bounded_memory, 2, NOT_SANITIZED)
{
    start(RILL_OPTIONS(.workers = (size_t)variant + 1));
    rill_tensor *x = rill_retain(rill_full(s, RILL_FLOAT32, RILL_SHAPE(4096), 0));
    double before = peak_memory_mib();
    for (int i = 0; i < 200000; i++) {
        rill_tensor *next = rill_retain(rill_add(s, x, rill_scalar(s, 1)));
        rill_release(x);
        rill_scope_clear(s);
        x = next;
    }
    EXPECT_VALUES(rill_min(s, x, RILL_ALL_AXES, false), 200000);
    EXPECT(peak_memory_mib() < before + 32);
    rill_release(x);
}

TEST_EACH(small_results_do_not_keep_large_operands_alive, 2, ANYWHERE)
{
    static float values[1 << 18];
    start(RILL_OPTIONS(.memory = 8 * MIB));
    rill_tensor *sums[40];
    for (int i = 0; i < 40; i++) {
        rill_scope *inner = rill_scope_inner(s);
        values[0] = (float)i;
        rill_tensor *x =
            rill_from(inner, RILL_FLOAT32, RILL_SHAPE(COUNT_OF(values)), values, sizeof values);
        sums[i] = rill_scope_exit(inner, variant ? rill_sum(s, x, RILL_ALL_AXES, false)
                                                 : rill_matmul(inner, x, x));
    }
    for (int i = 0; i < 40; i++)
        EXPECT_VALUES(sums[i], (float)(variant ? i : i * i));
}

/* ---- Same bits ---- */

static bool stepwise; /* store every result, so that nothing is fused */

static rill_tensor *step(rill_tensor *t)
{
    OK(stepwise ? rill_start(t) : RILL_OK);
    return t;
}

static rill_tensor *random_op(rill_tensor *a, rill_tensor *b, uint64_t *seed)
{
    int64_t axis = (int64_t)random_below(seed, 2);
    switch (random_below(seed, 12)) {
    case 0: return rill_tanh(s, step(rill_add(s, step(rill_matmul(s, a, b)), a)));
    case 1: return rill_softmax(s, a, axis);
    case 2: return rill_layer_norm(s, a, b, NULL, 1e-3);
    case 3: return rill_subtract(s, b, step(rill_mean(s, a, RILL_AXES(axis), true)));
    case 4: return rill_add(s, a, step(rill_mean(s, b, RILL_ALL_AXES, false)));
    case 5: return rill_matrix_transpose(s, a);
    case 6: return rill_astype(s, step(rill_astype(s, a, RILL_BFLOAT16)), rill_dtype_of(a));
    case 7: return rill_where(s, step(rill_less(s, a, b)), step(rill_tanh(s, a)), b);
    case 8: return rill_multiply(s, a, rill_scalar(s, 0.3));
    case 9: return rill_tanh(s, step(rill_multiply(s, a, b)));
    default: return rill_add(s, a, b);
    }
}

static struct array run_random_program(uint64_t seed, size_t workers, int length)
{
    start(RILL_OPTIONS(.workers = workers, .device = test_device, .strict = 1));
    int64_t side = seed % 4 ? 9 : 290;
    const struct type *type = type_of(seed % 3 ? RILL_FLOAT32 : RILL_FLOAT16);
    rill_tensor *made[64];
    for (int i = 0; i < length; i++) {
        struct array x =
            i < 2 ? array_random(type, RILL_SHAPE(side, side), &seed, false) : (struct array){0};
        made[i] = i < 2 ? array_upload(&x, NULL)
                        : step(random_op(made[i - 1], made[random_below(&seed, (size_t)i)], &seed));
    }
    struct array result = array_download(made[length - 1]);
    stop();
    return result;
}

TEST_IF(bits_do_not_depend_on_workers_or_fusion, ON_EACH_DEVICE)
{
    int programs = (on_cpu() ? 24 : 1) * (test_full ? 8 : 1), length = on_cpu() ? 40 : 8;
    for (uint64_t seed = 1; seed <= (uint64_t)programs; seed++) {
        stepwise = true;
        struct array expected = run_random_program(seed, 1, length);
        stepwise = false;
        for (size_t workers = on_cpu() ? 1 : 6; workers <= 6; workers += 5) {
            struct array fused = run_random_program(seed, workers, length);
            for (size_t i = 0; i < fused.count; i++)
                EXPECT_THAT(fused.values[i] == expected.values[i], "seed %d, element %zu",
                            (int)seed, i);
        }
        arrays_clear();
    }
}

TEST(a_map_with_more_inputs_than_a_kernel_takes_is_split)
{
    start(NULL);
    rill_tensor *sum = FLOATS(RILL_SHAPE(1), 0);
    for (int i = 1; i <= 100; i++)
        sum = rill_add(s, sum, FLOATS(RILL_SHAPE(1), (float)i));
    EXPECT_VALUES(sum, 5050);
}

TEST_EACH(the_callers_floating_point_mode_changes_nothing, 2, ANYWHERE)
{
    fesetround(FE_UPWARD);
    start(RILL_OPTIONS(.workers = (size_t)variant * 3 + 1));
    rill_tensor *tiny = rill_broadcast_to(s, FLOATS(RILL_SHAPE(1), 0x1p-30F), RILL_SHAPE(500000));
    EXPECT_VALUES(rill_max(s, rill_add(s, tiny, rill_scalar(s, 1 + 0x1p-30)), RILL_ALL_AXES, false),
                  1);
    EXPECT_EQ(fegetround(), FE_UPWARD);
    fesetround(FE_TONEAREST);
}

static rill_tensor *with_numbers_worked_out_beforehand(void)
{
    static const char json[] = "{\"shape\":[3],\"scalars\":[0.1,0.3,9007199254740993]}";
    rill_tensor *x = TENSOR(RILL_FLOAT64, double, RILL_SHAPE(2, 3), 1, 2, 3, 3, 1, 2);
    rill_tensor *results[] = {
        rill_arange(s, RILL_FLOAT64, 0, 3, 0.3),
        rill_linspace(s, RILL_FLOAT64, 0.1, 3, 8, true),
        rill_var(s, x, RILL_AXES(1), 0.1, false),
        rill_reshape(s, rill_attention(s, x, x, x, NULL, false, 0), RILL_SHAPE(-1)),
        load_bytes(json, sizeof json - 1, NULL),
    };
    return rill_concat(s, results, COUNT_OF(results), 0);
}

TEST_EACH(numbers_worked_out_before_a_kernel_ignore_the_callers_mode, 2, ANYWHERE)
{
    start(NULL);
    fesetround(variant ? FE_UPWARD : FE_DOWNWARD);
    rill_tensor *rounded = with_numbers_worked_out_beforehand();
    fesetround(FE_TONEAREST);
    expect_same(rounded, with_numbers_worked_out_beforehand());
}

/* ---- Threads and tasks ---- */

static rill_tensor *shared[200];

static void *read_all_shared(void *backwards)
{
    rill_scope *own = rill_scope_new(rt);
    for (size_t i = 0; i < COUNT_OF(shared); i++) {
        size_t at = backwards ? COUNT_OF(shared) - 1 - i : i;
        EXPECT_VALUES(rill_max(own, shared[at], RILL_ALL_AXES, false), (float)at);
    }
    rill_scope_free(own);
    return NULL;
}

TEST_WITH_WORKERS(any_thread_may_claim_a_held_back_op)
{
    pthread_t threads[4];
    shared[0] = rill_broadcast_to(s, FLOATS(RILL_SHAPE(1), 0), RILL_SHAPE(5000));
    for (size_t i = 1; i < COUNT_OF(shared); i++)
        shared[i] = rill_add(s, shared[i - 1], rill_scalar(s, 1));
    for (size_t i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, read_all_shared, i % 2 ? shared : NULL);
    for (size_t i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

TASK(score_with_ops)
{
    rill_scope *scope = rill_call_scope(call);
    rill_tensor *scaled = rill_multiply(scope, arg, rill_scalar(scope, (double)CELL(0)));
    rill_tensor *total =
        rill_sum(scope, rill_astype(scope, scaled, RILL_INT64), RILL_ALL_AXES, false);
    return rill_read(total, buffers[0], sizeof(int64_t));
}

TEST_WITH_WORKERS(tasks_may_use_ops_on_tensors_from_outside)
{
    int64_t cells[20];
    rill_tensor *weights = rill_full(s, RILL_FLOAT32, RILL_SHAPE(300, 300), 0);
    for (int i = 0; i < 50; i++) /* these are still queued when the first task needs them */
        OK(rill_start(weights = rill_add(s, weights, rill_scalar(s, 1))));
    for (int i = 0; i < 20; i++) {
        cells[i] = i;
        OK(rill_submit(group, RILL_TASK(.cpu = score_with_ops, .arg = weights, .priority = 1,
                                        ACCESSES({WRAP(cells[i]), RILL_READ_WRITE}))));
    }
    OK(rill_wait(group));
    for (int i = 0; i < 20; i++)
        EXPECT_EQ(cells[i], 50 * 90000 * i);
}

TEST_IF(data_and_tensors_turn_into_each_other, ON_EACH_DEVICE)
{
    start(RILL_OPTIONS(.workers = 2, .device = test_device));
    int64_t cell = 1, result = 0;
    struct gate gate = {0};
    rill_data *data = WRAP(cell);
    OK(SUBMIT(group, pass_gate, &gate, {data, RILL_READ_WRITE}));
    OK(SUBMIT(group, increment, NULL, {data, RILL_READ_WRITE}));
    rill_tensor *then = rill_from_data(s, data, RILL_INT64, RILL_SHAPE(1));
    atomic_store(&gate.open, true);
    OK(rill_wait(group));
    cell = 100;
    rill_data *negated = rill_data_of(rill_negative(s, then));
    OK(SUBMIT(group, copy_cell, NULL, {WRAP(result), RILL_WRITE}, {negated, RILL_READ}));
    rill_data_release(negated);
    OK(rill_wait(group));
    EXPECT_EQ(result, -2);

    OK(SUBMIT(group, go_wrong, NULL, {data, RILL_WRITE}));
    FAILS(rill_eval(rill_negative(s, rill_from_data(s, data, RILL_INT64, RILL_SHAPE(1)))),
          RILL_ERR_IO, "on fire");
    FAILS(rill_wait(group), RILL_ERR_IO, "on fire");
    FAILS(rill_eval(rill_from_data(s, data, RILL_INT64, RILL_SHAPE(2))), RILL_ERR_INVALID,
          "16 bytes, not 8");
}
