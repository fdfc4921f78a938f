/* Each allocation of a varied program fails in turn. The linker sends librill's calls here. */
#include "ops/runtime.h"
#include "scheduler/workers/runtime.h"
#include "tests/building.h"
#include "tests/every_op.h"
#include "tests/onnx_models.h"
#include "tests/stored.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <search.h>
#include <sys/mman.h>

static atomic_long countdown, live; /* blocks and threads, counted only while armed */
static atomic_bool armed, for_good;

static bool should_fail(void)
{
    long left = armed ? countdown-- : 1;
    bool fails = left == 0 || (left < 0 && for_good);
    if (fails)
        errno = ENOMEM;
    return fails;
}

static void *counted(void *memory)
{
    live += armed && memory;
    return memory;
}

/* NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses): the linker's names */
#define WRAPPER(Result, name, parameters, body) \
    Result __real_##name parameters;            \
    Result __wrap_##name parameters;            \
    Result __wrap_##name parameters             \
    {                                           \
        body;                                   \
    }
#define ALLOCATOR(name, parameters, arguments) \
    WRAPPER(void *, name, parameters,          \
            return should_fail() ? NULL : counted(__real_##name arguments))

ALLOCATOR(malloc, (size_t n), (n))
ALLOCATOR(calloc, (size_t n, size_t size), (n, size))
ALLOCATOR(aligned_alloc, (size_t alignment, size_t n), (alignment, n))
ALLOCATOR(strdup, (const char *text), (text))
WRAPPER(void *, reallocarray, (void *old, size_t n, size_t size), if (should_fail()) return NULL;
        live += armed && !old; return __real_reallocarray(old, n, size))
WRAPPER(void, free, (void *memory), live -= armed && memory; __real_free(memory))
WRAPPER(void *, mmap, (void *at, size_t n, int access, int flags, int file, off_t offset),
        return should_fail() ? MAP_FAILED : __real_mmap(at, n, access, flags, file, offset))
WRAPPER(void *, tsearch, (const void *key, void **root, comparison_fn_t order),
        return should_fail() ? NULL : __real_tsearch(key, root, order))
WRAPPER(int, pthread_create,
        (pthread_t * thread, const pthread_attr_t *how, void *(*body)(void *), void *arg),
        if (should_fail()) return EAGAIN;
        live += armed; return __real_pthread_create(thread, how, body, arg))
WRAPPER(int, pthread_join, (pthread_t thread, void **result), live -= armed;
        return __real_pthread_join(thread, result))
/* NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses) */

/* The program goes on whatever fails. Any value that it is given without an error must be right. */
static atomic_bool troubled;

static bool fine(rill_status status)
{
    EXPECT_THAT(!status || status == RILL_ERR_MEMORY || (troubled && status == RILL_ERR_INVALID),
                "status %d: %s", (int)status, rill_last_error());
    EXPECT(!status || *rill_last_error());
    troubled |= status != RILL_OK;
    return !status;
}

static void *made(void *handle)
{
    troubled |= !handle;
    return handle;
}

static void zero(void *value, size_t bytes, void *context UNUSED)
{
    memset(value, 0, bytes);
}

static void add(void *into, const void *from, size_t bytes UNUSED, void *context UNUSED)
{
    *(int64_t *)into += *(const int64_t *)from;
}

TASK(increment_twice_by_children)
{
    fine(SUBMIT(rill_call_group(call), increment, NULL, {arg, RILL_READ_WRITE}));
    fine(SUBMIT(rill_call_group(call), increment, NULL, {arg, RILL_COMMUTE}));
    rill_scope *scope = made(rill_call_scope(call));
    float value = 0;
    EXPECT(!fine(rill_read(rill_exp(scope, rill_scalar(scope, 0)), &value, sizeof value)) ||
           value == 1);
    return RILL_OK;
}

static rill_status count_items(size_t begin, size_t end, void *count)
{
    atomic_fetch_add((atomic_int *)count, (int)(end - begin));
    return RILL_OK;
}

static void use_tasks(rill_runtime *runtime, rill_group *tasks)
{
    int64_t cells[2] = {0}, value = 0;
    char large_arg[1000] = "";
    rill_data *whole = made(rill_data_wrap(runtime, cells, sizeof cells)), *blocks[2] = {0};
    rill_data *cell = made(rill_data_new(runtime, 8));
    rill_event *event = NULL;
    rill_graph *graph = made(rill_graph_new(runtime));
    fine(rill_data_set_name(cell, "cell"));
    fine(rill_data_set_reduction(cell, zero, add, NULL));
    fine(rill_submit(tasks,
                     RILL_TASK(.cpu = set_to_seven, .arg = large_arg, .arg_size = sizeof large_arg,
                               .priority = 2, .event = &event, ACCESSES({cell, RILL_WRITE}))));
    fine(rill_submit(tasks, RILL_TASK(.cpu = increment, .flags = RILL_BLOCKING, .after = &event,
                                      .n_after = 1, ACCESSES({cell, RILL_REDUCE}))));
    fine(SUBMIT(tasks, increment, NULL, {cell, RILL_REDUCE}));
    fine(SUBMIT(tasks, increment_twice_by_children, cell, {cell, RILL_READ_WRITE}));
    fine(rill_graph_add(graph, RILL_TASK(.cpu = increment, ACCESSES({cell, RILL_READ_WRITE}))));
    bool replayed = fine(rill_graph_replay(graph, tasks));
    EXPECT(!fine(rill_data_read(cell, &value, 8)) || value == 11 + replayed);
    bool split = fine(rill_data_split(whole, 2, NULL, blocks));
    fine(SUBMIT(tasks, copy_cell, NULL, {blocks[1], RILL_WRITE}, {cell, RILL_READ}));
    bool written = fine(rill_data_write(cell, &(int64_t){1}, 8));
    fine(rill_data_join(whole));
    EXPECT(!fine(rill_wait(tasks)) || (split && cells[1] == 12));
    EXPECT(!written || !fine(rill_data_read(cell, &value, 8)) || value == 1);

    atomic_int items = 0;
    EXPECT(!fine(rill_parallel_for(runtime, 100, 0, count_items, &items)) || items == 100);
    SPAWN(tasks, go_wrong, NULL);
    EXPECT(rill_wait(tasks) != RILL_OK);
    rill_graph_free(graph);
    rill_event_release(event);
    rill_data *all[] = {whole, blocks[0], blocks[1], cell};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        rill_data_release(all[i]);
}

static rill_status increment_on_a_device(void *queue UNUSED, void *const buffers[], void *arg)
{
    return increment(NULL, buffers, arg);
}

static void use_devices(rill_runtime *runtime, rill_group *tasks)
{
    int64_t cell = 0;
    rill_data *data = made(rill_data_wrap(runtime, &cell, sizeof cell));
    rill_device *devices[] = {made(rill_device_find(runtime, "test:0")),
                              made(rill_device_find(runtime, "auto"))};
    fine(rill_prefetch(tasks, data, devices[0]));
    for (size_t i = 0; i < 2; i++)
        fine(rill_submit(
            tasks, RILL_TASK(.cpu = increment, ACCESSES({data, RILL_COMMUTE}), .device = devices[i],
                             .variant = RILL_TASK_VARIANT(.backend = "test",
                                                          .function = increment_on_a_device))));
    bool waited = fine(rill_wait(tasks));
    EXPECT(!waited || cell == 2);
    rill_data_release(data);
}

static void use_tensors(rill_runtime *runtime, rill_scope *scope)
{
    double total = 0;
    rill_scope *inner = made(rill_scope_inner(scope));
    rill_tensor *row = rill_from(inner, RILL_FLOAT32, RILL_SHAPE(2), (float[]){1, 1}, 8);
    row = rill_to(inner, row, made(rill_device_find(runtime, "test:0")));
    rill_tensor *x = rill_broadcast_to(inner, row, RILL_SHAPE(300, 2));
    rill_tensor *square = rill_matmul(inner, x, rill_matrix_transpose(inner, x));
    rill_tensor *y = rill_softmax(inner, rill_astype(inner, square, RILL_FLOAT64), -1);
    y = rill_scope_exit(inner, rill_sum(inner, y, RILL_ALL_AXES, false));
    EXPECT(!fine(rill_read(y, &total, sizeof total)) || (total > 299.99 && total < 300.01));
}

/* Run a program again and again, with a later allocation failing each time. Returns how often. */
static long fail_each_allocation(const rill_options *options,
                                 void (*program)(rill_runtime *, rill_group *))
{
    long n = 0;
    do {
        countdown = n++;
        troubled = false;
        armed = true;
        rill_runtime *runtime = made(rill_runtime_new(options));
        rill_group *tasks = made(rill_group_new(runtime));
        program(runtime, tasks);
        fine(rill_group_free(tasks));
        fine(rill_runtime_free(runtime));
        armed = false;
        EXPECT_THAT(live == 0, "failing allocation %ld leaks %ld blocks", n - 1, (long)live);
    } while (countdown < 0);
    EXPECT(!troubled);
    return n;
}

static void use_everything(rill_runtime *runtime, rill_group *tasks)
{
    rill_scope *scope = made(rill_scope_new(runtime));
    use_tasks(runtime, tasks);
    use_devices(runtime, tasks);
    use_tensors(runtime, scope);
    rill_scope_free(scope);
}

/* Any GPU is hidden, since `auto` would open it anew in each round. */
TEST_EACH(every_allocation_may_fail, 4, ANYWHERE)
{
    setenv("OCL_ICD_VENDORS", scratch("."), 1);
    const rill_options *options =
        RILL_OPTIONS(.workers = variant % 2 ? 3 : 1, .check = (size_t)variant % 2,
                     .trace = scratch("trace.json"));
    for_good = variant >= 2;
    EXPECT(fail_each_allocation(options, use_everything) > 80);
}

/* In lanes, in transposed rows with a chirp, and in one row that is shared. */
static void use_transforms(rill_runtime *runtime, rill_group *tasks UNUSED)
{
    static const int64_t shapes[][2] = {{12, 20}, {257, 2}, {1 << 16, 1}};
    rill_scope *scope = made(rill_scope_new(runtime));
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        rill_tensor *x = rill_full(scope, RILL_FLOAT64, (rill_shape){2, shapes[i]}, 1);
        x = rill_rfft(scope, x, 0, 0, RILL_FFT_FORWARD);
        double total = 0;
        x = rill_sum(scope, rill_abs(scope, x), RILL_ALL_AXES, false);
        EXPECT(!fine(rill_read(x, &total, sizeof total)) ||
               fabs(total - (double)shapes[i][1]) < 1e-9);
    }
    rill_scope_free(scope);
}

TEST_EACH(every_allocation_of_a_transform_may_fail, 4, ANYWHERE)
{
    for_good = variant >= 2;
    EXPECT(fail_each_allocation(RILL_OPTIONS(.workers = variant % 2 ? 3 : 1), use_transforms) > 60);
}

/* Of order * I plus a matrix of ones, which has one eigenvalue of twice its order, and the rest of
 * its order. */
static void use_factorisations(rill_runtime *runtime, int64_t order, bool is_spectral)
{
    rill_scope *scope = made(rill_scope_new(runtime));
    double n = (double)order, value = 0;
    rill_tensor *a =
        rill_where(scope, rill_eye(scope, RILL_BOOL, order, order, 0),
                   rill_full(scope, RILL_FLOAT64, RILL_SHAPE(1), n + 1), rill_scalar(scope, 1));
    rill_tensor *y = is_spectral
                         ? rill_eigvalsh(scope, a)
                         : rill_solve(scope, a, rill_ones(scope, RILL_FLOAT64, RILL_SHAPE(order)));
    EXPECT(!fine(rill_item(rill_sum(scope, y, RILL_ALL_AXES, false), &value)) ||
           fabs(value - (is_spectral ? n * (n + 1) : 0.5)) < 1e-6);
    rill_scope_free(scope);
}

static void use_a_graph_of_tiles(rill_runtime *runtime, rill_group *tasks UNUSED)
{
    use_factorisations(runtime, 260, false);
}

static void use_shared_steps_of_lapack(rill_runtime *runtime, rill_group *tasks UNUSED)
{
    use_factorisations(runtime, 520, true);
}

TEST_EACH(every_allocation_of_a_large_factorisation_may_fail, 8, ANYWHERE)
{
    for_good = variant / 2 % 2;
    EXPECT(fail_each_allocation(RILL_OPTIONS(.workers = variant % 2 ? 3 : 1),
                                variant < 4 ? use_a_graph_of_tiles : use_shared_steps_of_lapack) >
           20);
}

TASK(add_the_cell_before)
{
    CELL(1) += ((const int64_t *)buffers[0])[-1];
    return RILL_OK;
}

static void use_tiles(rill_runtime *runtime, rill_group *tasks)
{
    int64_t cells[4][4] = {{0, 10}}, total = 100, value = 0;
    const rill_tiling *tiling = RILL_TILING(.element = 8, .shape = {4, 4}, .tile = {2, 2},
                                            .halo = {1, 1}, .flags = RILL_CORNERS);
    rill_data *sum = made(rill_data_wrap(runtime, &total, sizeof total));
    rill_device *device = made(rill_device_find(runtime, "test:0"));
    rill_tiles *tiles = made(rill_tiles_wrap(runtime, cells, tiling));
    const rill_tile_info *tile = tiles ? rill_tiles_get(tiles, 1) : &(rill_tile_info){0};
    fine(rill_data_reduce_by(sum, RILL_SUM, RILL_INT64));
    fine(SUBMIT(tasks, add_the_cell_before, NULL, {tile->halo, RILL_READ}, {sum, RILL_REDUCE}));
    fine(rill_submit(
        tasks,
        RILL_TASK(.cpu = increment, ACCESSES({sum, RILL_REDUCE}, {tile->data, RILL_READ_WRITE}),
                  .device = device,
                  .variant =
                      RILL_TASK_VARIANT(.backend = "test", .function = increment_on_a_device))));
    bool joined = fine(rill_tiles_free(tiles));
    EXPECT(!fine(rill_wait(tasks)) || !joined || (total == 111 && cells[0][1] == 10));

    rill_scope *scope = made(rill_scope_new(runtime));
    rill_data *frozen = made(rill_data_of(rill_arange(scope, RILL_INT64, 0, 16, 1)));
    tiles = made(rill_tiles_new(frozen, RILL_TILING(.element = 8, .shape = {16}, .tile = {1})));
    EXPECT(!tiles || !fine(rill_data_read(rill_tiles_get(tiles, 9)->data, &value, 8)) ||
           value == 9);
    fine(rill_tiles_free(tiles));
    rill_scope_free(scope);
    rill_data_release(sum);
    rill_data_release(frozen);
}

TEST_EACH(every_allocation_of_tiles_and_reductions_may_fail, 4, ANYWHERE)
{
    for_good = variant >= 2;
    EXPECT(fail_each_allocation(
               RILL_OPTIONS(.workers = variant % 2 ? 3 : 1, .check = (size_t)variant % 2),
               use_tiles) > 40);
}

static rill_status queue_nothing(void *queue UNUSED, void *const buffers[] UNUSED, void *arg UNUSED)
{
    return RILL_OK;
}

/* One edge goes to the device, and another comes back. */
static void use_halos_on_a_device(rill_runtime *runtime, rill_group *tasks)
{
    int64_t cells[2][4] = {{0, 10}}, total = 0;
    rill_tiles *tiles = made(rill_tiles_wrap(
        runtime, cells,
        RILL_TILING(.element = 8, .shape = {2, 4}, .tile = {0, 2}, .halo = {0, 1})));
    rill_data *sum = made(rill_data_wrap(runtime, &total, sizeof total));
    const rill_tile_info none = {0}, *left = tiles ? rill_tiles_get(tiles, 0) : &none,
                         *right = tiles ? rill_tiles_get(tiles, 1) : &none;
    fine(rill_submit(
        tasks,
        RILL_TASK(ACCESSES({left->halo, RILL_READ}, {left->data, RILL_READ_WRITE}),
                  .variant = RILL_TASK_VARIANT(.backend = "opencl", .function = queue_nothing))));
    fine(
        SUBMIT(tasks, add_the_cell_before, NULL, {right->halo, RILL_READ}, {sum, RILL_READ_WRITE}));
    EXPECT(!fine(rill_wait(tasks)) || total == 10);
    fine(rill_tiles_free(tiles));
    rill_data_release(sum);
}

TEST_EACH(every_allocation_of_a_halo_on_a_device_may_fail, 2, NEEDS_OPENCL)
{
    for_good = variant;
    EXPECT(fail_each_allocation(RILL_OPTIONS(.workers = 1, .device = test_device),
                                use_halos_on_a_device) > 30);
}

static void replay_short_tasks(rill_runtime *runtime, rill_group *tasks)
{
    enum { WIDTH = 4, WAVES = 3 };
    int64_t cells[WIDTH] = {0};
    char large_arg[1000] = "";
    rill_data *data[WIDTH];
    rill_graph *graph = made(rill_graph_new(runtime));
    for (size_t i = 0; i < WIDTH; i++)
        data[i] = made(rill_data_wrap(runtime, &cells[i], 8));
    for (size_t i = 0; i < (size_t)WIDTH * WAVES; i++)
        fine(rill_graph_add(graph, RILL_TASK(.cpu = increment, .arg = large_arg,
                                             .arg_size = sizeof large_arg,
                                             ACCESSES({data[i % WIDTH], RILL_READ_WRITE}))));
    if (runtime)
        cost_set(&runtime->costs, increment, COST_KNOWN | COST_BRIEF | COST_SHORT);
    bool replayed = fine(rill_graph_replay(graph, tasks)), waited = fine(rill_wait(tasks));
    for (size_t i = 0; i < WIDTH; i++) {
        EXPECT(!replayed || !waited || cells[i] == WAVES);
        rill_data_release(data[i]);
    }
    rill_graph_free(graph);
}

TEST_EACH(every_allocation_of_a_dealt_replay_may_fail, 2, ANYWHERE)
{
    setenv("HWLOC_SYNTHETIC", "core:2 pu:1", 1);
    for_good = variant;
    EXPECT(fail_each_allocation(NULL, replay_short_tasks) > 30);
}

TEST(a_device_that_could_not_be_opened_opens_at_the_next_try)
{
    long n = 0;
    for (bool was_refused = true; was_refused; n++) {
        countdown = LONG_MAX;
        armed = true;
        rill_runtime *runtime = rill_runtime_new(RILL_OPTIONS(.workers = 1));
        countdown = n;
        was_refused = !rill_device_find(runtime, "test:0");
        countdown = LONG_MAX;
        EXPECT(rill_device_find(runtime, "test:0"));
        OK(rill_runtime_free(runtime));
        armed = false;
        EXPECT_THAT(live == 0, "failing allocation %ld leaves a count of %ld", n, (long)live);
    }
    EXPECT(n > 3);
}

static void *wait_for_the_group(void *waited)
{
    OK(rill_wait(waited));
    return NULL;
}

TEST(a_caller_that_gets_no_seat_leaves_no_stale_value)
{
    start(RILL_OPTIONS(.workers = 1));
    int64_t cells[2] = {0};
    rill_data *data[] = {WRAP(cells[0]), WRAP(cells[1])};
    rill_graph *graph = rill_graph_new(rt);
    OK(rill_graph_add(graph, RILL_TASK(.cpu = set_to_seven, ACCESSES({data[0], RILL_WRITE}))));
    struct gate gate = {0};
    rill_group *other = rill_group_new(rt);
    pthread_t seated;
    OK(SPAWN(other, pass_gate, &gate));
    EXPECT(!pthread_create(&seated, NULL, wait_for_the_group, other));
    await_count(&gate.arrived, 1);

    countdown = 0;
    armed = true;
    FAILS(rill_graph_replay(graph, group), RILL_ERR_MEMORY, "a worker");
    countdown = 0;
    FAILS(SUBMIT(group, set_to_seven, NULL, {data[1], RILL_WRITE}), RILL_ERR_MEMORY, "a worker");
    armed = false;
    gate.open = true;
    pthread_join(seated, NULL);
    for (size_t i = 0; i < 2; i++)
        FAILS(rill_data_read(data[i], &cells[i], 8), RILL_ERR_MEMORY, "a worker");
    FAILS(rill_wait(group), RILL_ERR_MEMORY, "\"replay\" was refused");
    OK(rill_group_free(other));
    rill_graph_free(graph);
}

/* A runtime keeps a fixed number of these, which are no leak. */
static void forget_plans(rill_runtime *runtime)
{
    recent_plans_clear(&ops_state(runtime)->recent);
}

/* The op, its value, and its first and second gradients. */
static void use_op(const struct use *use)
{
    rill_tensor *x = rill_watch(s, every_op_operand()), *y = use->call(x), *g, *h;
    fine(rill_eval(y));
    if (!use->has_gradient)
        return;
    fine(rill_grad(s, rill_real(s, rill_square(s, y)), &x, 1, &g));
    fine(rill_grad(s, g, &x, 1, &h));
    fine(rill_eval(h));
}

TEST_EACH(every_allocation_of_every_op_may_fail, 8, ANYWHERE)
{
    for_good = variant % 2;
    rill_runtime *runtime = rill_runtime_new(RILL_OPTIONS(.workers = 1));
    for (size_t i = (size_t)variant / 2; i < n_uses; i += 4) {
        s = rill_scope_new(runtime);
        use_op(&uses[i]); /* fills the runtime's own pools */
        rill_scope_free(s);
        forget_plans(runtime);
        long n = 0;
        do {
            countdown = n++;
            troubled = false;
            armed = true;
            s = made(rill_scope_new(runtime));
            use_op(&uses[i]);
            rill_scope_free(s);
            forget_plans(runtime);
            armed = false;
            s = NULL;
            /* The runtime keeps one failure that nobody has seen. */
            EXPECT_THAT(live <= 1, "failing allocation %ld of %s leaks %ld blocks", n - 1,
                        uses[i].name, (long)live);
            n += test_full ? 0 : n / 64;
        } while (countdown < 0);
        EXPECT_THAT(!troubled, "%s: %s", uses[i].name, rill_last_error());
    }
    troubled = true;
    fine(rill_runtime_free(runtime));
}

static rill_tensor *attend_in_tiles(rill_tensor *x)
{
    x = rill_tile(s, x, RILL_SHAPE(380, 1));
    return rill_attention(s, x, x, x, NULL, true, 0);
}

static rill_tensor *contract_in_tiles(rill_tensor *x)
{
    x = rill_tile(s, x, RILL_SHAPE(12, 320));
    return rill_einsum(s, "ir,jr,kr->ijk", LIST(x, x, x));
}

static rill_tensor *scatter_in_tiles(rill_tensor *x)
{
    x = rill_tile(s, x, RILL_SHAPE(2, 8, 8));
    rill_tensor *indices = rill_astype(s, rill_select(s, x, 1, 0), RILL_INT32);
    indices = rill_expand_dims(s, rill_tile(s, indices, RILL_SHAPE(700, 1)), 1);
    return rill_scatter_add(s, x, indices, rill_select(s, x, 0, 0), 0);
}

static rill_tensor *convolve_in_tiles(rill_tensor *x)
{
    rill_tensor *weights = rill_tile(s, x, RILL_SHAPE(1, 1, 4, 3));
    x = rill_tile(s, x, RILL_SHAPE(2, 1, 70, 50));
    return rill_conv(s, x, weights, NULL, RILL_CONV(.stride = {1, 2}, .padding = {1, 1}));
}

TEST_EACH(allocations_may_fail_between_tiles, 8, FULL_ONLY)
{
    static const struct use ops[] = {{"attention", attend_in_tiles, true},
                                     {"einsum", contract_in_tiles, true},
                                     {"scatter_add", scatter_in_tiles, true},
                                     {"conv", convolve_in_tiles, true}};
    for_good = variant % 2;
    const struct use *use = &ops[variant / 2];
    long n = 0;
    do { /* tasks may outlive the scope, so each try has a runtime of its own */
        countdown = n;
        troubled = false;
        armed = true;
        rill_runtime *runtime = made(rill_runtime_new(RILL_OPTIONS(.workers = 1)));
        s = made(rill_scope_new(runtime));
        use_op(use);
        rill_scope_free(s);
        fine(rill_runtime_free(runtime));
        armed = false;
        s = NULL;
        EXPECT_THAT(live == 0, "failing allocation %ld of %s leaks %ld blocks", n, use->name,
                    (long)live);
        n += 1 + n / 128;
    } while (countdown < 0);
    EXPECT_THAT(!troubled, "%s: %s", use->name, rill_last_error());
}

static rill_status copy_on_a_device(void *queue UNUSED, void *const buffers[], void *arg UNUSED)
{
    memcpy(buffers[0], buffers[1], 4 * sizeof(float));
    return RILL_OK;
}

static rill_status copy_here(rill_call *call UNUSED, rill_array y, const rill_array x[],
                             size_t n UNUSED, void *arg)
{
    return copy_on_a_device(NULL, (void *[]){y.elements, x->elements}, arg);
}

static atomic_int owed_dones;

static void pay_done(void *arg UNUSED, rill_status status UNUSED)
{
    owed_dones--;
}

static rill_status pack_and_apply(rill_scope *in, rill_tensor *const x[], rill_tensor *y[], void *w)
{
    rill_tensor *product = rill_matmul(in, rill_matmul(in, *x, w), w);
    fine(rill_scope_set_device(
        in, made(rill_device_find(rill_device_runtime(rill_scope_device(in)), "test:0"))));
    owed_dones++;
    *y = rill_apply(
        in,
        RILL_OP(.cpu = copy_here, .done = pay_done,
                .variant = RILL_TASK_VARIANT(.backend = "test", .function = copy_on_a_device)),
        &product, 1);
    return RILL_OK;
}

TEST_EACH(every_allocation_for_packing_and_variants_may_fail, 2, ANYWHERE)
{
    for_good = variant;
    long n = 0;
    do {
        countdown = n++;
        troubled = false;
        armed = true;
        rill_runtime *runtime = made(rill_runtime_new(RILL_OPTIONS(.workers = 1)));
        rill_scope *scope = made(rill_scope_new(runtime));
        float values[] = {1, 2, 3, 4};
        rill_tensor *x = rill_from(scope, RILL_FLOAT32, RILL_SHAPE(2, 2), values, sizeof values),
                    *y;
        rill_program *program = made(rill_program_new(runtime, pack_and_apply, 1, 1, x));
        if (fine(rill_program_run(scope, program, &x, &y)) &&
            fine(rill_read(y, values, sizeof values)))
            EXPECT(values[0] == 37 && values[1] == 54 && values[2] == 81 && values[3] == 118);
        rill_program_free(program);
        rill_scope_free(scope);
        fine(rill_runtime_free(runtime));
        armed = false;
        EXPECT_THAT(live == 0, "failing allocation %ld leaks %ld blocks", n - 1, (long)live);
        EXPECT_EQ(owed_dones, 0);
    } while (countdown < 0);
    EXPECT(!troubled);
}

/* ---- Programs ---- */

static void expect_total(rill_scope *scope, rill_tensor *t, double expected)
{
    double total = 0;
    if (fine(rill_item(G(sum, t, RILL_ALL_AXES, false), &total)))
        EXPECT_EQ(total, expected);
}

/* Its weights are folded, and it has several outputs, an arena and an update. */
BUILD(layer)
{
    fine(G(scope_set_layer, "layer"));
    rill_tensor *weights =
        G(abs, G(from, RILL_FLOAT32, RILL_SHAPE(2, 2), (float[]){-1, 0, 0, -2}, 16));
    rill_tensor *y = G(matmul, G(matmul, in[0], weights), weights);
    out[0] = G(slice_update, in[0], 0, 0, 1, 1, G(multiply, G(narrow, y, 0, 0, 1), in[1]));
    out[1] = G(top_k, y, 1, 1, NULL);
}

BUILD(halved)
{
    out[0] = G(multiply, in[0], G(scalar, 0.5));
}

BUILD(negated)
{
    out[0] = G(negative, in[0]);
}

enum { LAYER, HALVED, NEGATED, BODY, WHOLE, STAGED, WORDS, N_PROGRAMS };
static rill_program *programs[N_PROGRAMS];

/* Halves what is over 3, and negates the rest, until it is negative. */
BUILD(loop_body)
{
    fine(rill_if(scope, G(greater, in[1], G(scalar, 3)), programs[HALVED], programs[NEGATED],
                 &in[1], &out[1]));
    out[0] = G(greater, out[1], G(scalar, 0));
}

BUILD(whole)
{
    rill_tensor *y = first_output(scope, programs[LAYER], IN(in[0], G(scalar, 2)));
    rill_tensor *state[] = {G(ones, RILL_BOOL, RILL_SHAPE_SCALAR), G(sum, y, RILL_ALL_AXES, false)};
    if (fine(rill_while(scope, programs[BODY], state, state)))
        out[0] = state[1];
}

BUILD(words)
{
    out[0] =
        G(concat, LIST(in[0], G(from, RILL_STRING, RILL_SHAPE(1), &(rill_string){"b", 1}, 16)), 0);
}

static void make_programs(rill_runtime *runtime)
{
    static const struct {
        rill_program_fn *build;
        size_t n_inputs, n_outputs;
    } rows[N_PROGRAMS] = {{layer, 2, 2}, {halved, 1, 1}, {negated, 1, 1}, {loop_body, 2, 2},
                          {whole, 1, 1}, {whole, 1, 1},  {words, 1, 1}};
    for (size_t i = 0; i < N_PROGRAMS; i++)
        programs[i] = made(
            rill_program_new(runtime, rows[i].build, rows[i].n_inputs, rows[i].n_outputs, NULL));
    fine(rill_program_set_options(programs[STAGED],
                                  RILL_PROGRAM_OPTIONS(.name = "stages", .is_staged = 1)));
    fine(rill_program_set_input(
        programs[LAYER], 0,
        RILL_PORT(.name = "x", .shape = &RILL_SHAPE(-1, 2), .flags = RILL_GIVEN_UP)));
}

static rill_tensor *ones(rill_scope *scope, int64_t rows)
{
    rill_tensor *row = G(from, RILL_FLOAT32, RILL_SHAPE(1, 2), (float[]){1, 1}, 8);
    return G(tile, row, RILL_SHAPE(rows, 1));
}

static void run_a_layer(rill_scope *scope)
{
    for (int64_t rows = 2; rows <= 8192; rows *= 4096) { /* the second needs tasks */
        rill_tensor *out[2] = {0};
        fine(rill_program_run(scope, programs[LAYER], IN(ones(scope, rows), G(scalar, 2)), out));
        expect_total(scope, out[0], 8 + 2 * (double)rows);
        expect_total(scope, out[1], 4 * (double)rows);
    }
    rill_tensor *word = G(from, RILL_STRING, RILL_SHAPE(1), &(rill_string){"a", 1}, 16);
    expect_total(scope, G(equal, first_output(scope, programs[WORDS], &word), word), 1);
}

static void differentiate_a_layer(rill_scope *scope)
{
    rill_tensor *x = G(watch, ones(scope, 2)), *g;
    rill_tensor *y = first_output(scope, programs[LAYER], IN(x, G(scalar, 2)));
    fine(rill_grad(scope, G(square, y), &x, 1, &g));
    expect_total(scope, g, 8 + 128 + 2 + 2);
    fine(rill_grad(scope, g, &x, 1, &g));
    expect_total(scope, g, 8 + 128 + 2 + 2);
}

static void branch_and_loop(rill_scope *scope)
{
    expect_total(scope, first_output(scope, programs[WHOLE], IN(ones(scope, 2))), -3);
    expect_total(scope, first_output(scope, programs[STAGED], IN(ones(scope, 2))), -3);
}

static void print_a_plan(rill_scope *scope)
{
    rill_tensor *in[] = {ones(scope, 2), G(scalar, 2)};
    for (rill_plan_style style = 0; style <= RILL_PLAN_GRAPHVIZ; style++) {
        char *text = made(rill_program_plan(scope, programs[LAYER], in, style));
        EXPECT(text ? strstr(text, "output 1") && text[strlen(text) - 1] == '\n'
                    : *rill_last_error());
        free(text);
    }
    rill_plan_figures figures = {sizeof figures};
    EXPECT(!fine(rill_program_figures(scope, programs[LAYER], in, &figures)) ||
           figures.arena_bytes);
}

static void end_without_leaks(long n)
{
    troubled = true;
    fine(rill_runtime_free(rt));
    rt = NULL;
    stop();
    armed = false;
    EXPECT_THAT(live == 0 && n > 50, "%ld failures leak %ld blocks", n, (long)live);
}

TEST_EACH(every_allocation_of_a_program_may_fail_and_a_later_run_works, 16, ANYWHERE)
{
    static void (*const ways_to_use[])(rill_scope *) = {run_a_layer, differentiate_a_layer,
                                                        branch_and_loop, print_a_plan};
    void (*use)(rill_scope *) = ways_to_use[variant / 4];
    bool is_traced = variant & 2;
    for_good = variant % 2;
    countdown = LONG_MAX;
    armed = true;
    start(RILL_OPTIONS(.workers = is_traced ? 2 : 1,
                       .trace = is_traced ? scratch("trace.json") : NULL));
    long n = -1, left; /* the first round fills the runtime's own pools */
    do {
        countdown = n < 0 ? LONG_MAX : n;
        troubled = false;
        make_programs(rt);
        bool were_made = !troubled;
        use(s);
        rill_scope_clear(s);
        left = atomic_exchange(&countdown, LONG_MAX);
        EXPECT_THAT(left < 0 || !troubled, "%s", rill_last_error());
        troubled = false;
        if (were_made)
            use(s);
        EXPECT_THAT(!troubled, "after failing allocation %ld: %s", n, rill_last_error());
        rill_scope_clear(s);
        for (size_t i = 0; i < N_PROGRAMS; i++)
            rill_program_free(programs[i]);
    } while (n++ < 0 || left < 0);
    end_without_leaks(n);
}

/* Later rounds of the loop repeat the allocations of the first, so most are passed over. */
TEST_EACH(every_allocation_of_a_model_may_fail, 2 * N_SAMPLES, ANYWHERE)
{
    rill_string bytes = sample_model(variant / 2);
    const rill_onnx_options *options =
        RILL_ONNX_OPTIONS(.independent_rows = variant / 2 == ONE_PLAN);
    for_good = variant % 2;
    countdown = LONG_MAX;
    armed = true;
    start(RILL_OPTIONS(.workers = 1));
    long n = -1, left;
    do {
        countdown = n < 0 ? LONG_MAX : n;
        troubled = false;
        rill_program *model = made(rill_onnx_load_memory(rt, bytes.bytes, bytes.length, options));
        rill_tensor *x = sample_input(s, 2);
        if (model && fine(rill_program_run(s, model, &x, &x)))
            fine(sample_check(x, 2));
        rill_scope_clear(s);
        rill_program_free(model);
        left = atomic_exchange(&countdown, LONG_MAX);
        EXPECT_THAT(left < 0 || !troubled, "%s", rill_last_error());
        n += test_full || n < 200 ? 1 : 7;
    } while (n == 0 || left < 0);
    end_without_leaks(n);
}

TEST(a_stream_of_new_shapes_stays_in_bounded_memory)
{
    countdown = LONG_MAX;
    armed = true;
    TRACKED(.workers = 1);
    make_programs(rt);
    long blocks = 0;
    size_t bytes = 0;
    for (int64_t rows = 600; rows > 0; rows--, rill_scope_clear(s)) {
        forget_plans(rt);
        blocks = rows == 550 ? live : blocks;
        bytes = rows == 550 ? bytes_in_use() : bytes;
        EXPECT_THAT(rows > 550 || (live <= blocks + 16 && bytes_in_use() <= bytes),
                    "%ld blocks have become %ld", blocks, (long)live);
        rill_tensor *x = F(watch, ones(s, rows)), *g;
        OK(rill_grad(s, first_output(s, programs[LAYER], IN(x, F(scalar, 2))), &x, 1, &g));
        expect_total(s, g, 8 + 2 * (double)rows);
        OK(rill_eval(first_output(s, programs[WHOLE], IN(ones(s, rows)))));
    }
    for (size_t i = 0; i < N_PROGRAMS; i++)
        rill_program_free(programs[i]);
    stop();
    armed = false;
    EXPECT(live == 0 && !troubled);
}

/* ---- Text, files and batches ---- */

static void sink(const char *line UNUSED, void *context UNUSED) {}

TEST_EACH(every_allocation_for_text_may_fail, 2, ANYWHERE)
{
    for_good = variant;
    long n = 0;
    do {
        countdown = n++;
        armed = true;
        rill_runtime *runtime =
            rill_runtime_new(RILL_OPTIONS(.workers = 1, .allocator = RILL_ALLOCATOR(.log = sink)));
        rill_scope *scope = rill_scope_new(runtime);
        rill_tensor *x = rill_arange(scope, RILL_FLOAT32, 0, 2000, 1);
        rill_variant boxed = {rill_variant_find(runtime, "tensorflow::Tensor"), x};
        rill_tensor *all[] = {
            rill_annotate(scope, rill_exp(scope, x), "label"),
            rill_full(scope, RILL_FLOAT16, RILL_SHAPE(50, 50), 0.5),
            rill_from(scope, RILL_STRING, RILL_SHAPE(1), &(rill_string){"a\n", 2}, 16),
            rill_from(scope, RILL_VARIANT, RILL_SHAPE(1), &boxed, sizeof boxed)};
        for (size_t i = 0; i < COUNT_OF(all); i++) {
            char *texts[] = {rill_pending_text(all[i]),
                             rill_annotations(all[i]),
                             rill_describe(all[i], NULL),
                             rill_debug_string(all[i], 3),
                             rill_summarize(all[i], 2, RILL_SUMMARY_EDGES),
                             rill_storage_text(all[i]),
                             rill_shape_text(rill_shape_of(all[i]), RILL_SHAPE_PROTO)};
            for (size_t j = 0; j < COUNT_OF(texts); j++) {
                EXPECT(texts[j] || (countdown < 0 && *rill_last_error()));
                free(texts[j]);
            }
        }
        rill_scope_free(scope);
        rill_runtime_free(runtime);
        armed = false;
        EXPECT_THAT(live == 0, "failing allocation %ld leaks %ld blocks", n - 1, (long)live);
    } while (countdown < 0);
}

static void use_file(const struct way *way, rill_tensor *t)
{
    char name[32];
    snprintf(name, sizeof name, "t%s", way->extension);
    const char *path = scratch(name);
    rill_status status = rill_save_all(path, &(rill_named_tensor){"t", t}, 1, &way->options);
    if (status == RILL_ERR_UNSUPPORTED || !fine(status))
        return;
    rill_scope *scope = made(rill_scope_new(rt));
    rill_tensor *back = rill_load(scope, path, NULL);
    if (fine(rill_eval(back)) && rill_dtype_of(t) == RILL_FLOAT64) {
        struct DLManagedTensorVersioned *managed = made(rill_to_dlpack(back));
        if (managed)
            back = rill_from_dlpack(scope, managed);
    }
    bool was_armed = atomic_exchange(&armed, false);
    if (!rill_status_of(back))
        expect_same(back, t);
    armed = was_armed;
    rill_scope_free(scope);
}

TEST_EACH(every_allocation_for_files_may_fail, 2 * N_WAYS, ANYWHERE)
{
    static const rill_dtype dtypes[] = {RILL_FLOAT64, RILL_BOOL, RILL_STRING, RILL_RESOURCE,
                                        RILL_VARIANT};
    for_good = variant % 2;
    uint64_t seed = 4;
    start(RILL_OPTIONS(.workers = 1));
    for (size_t i = 0; i < COUNT_OF(dtypes); i++) {
        rill_tensor *t = random_tensor(dtypes[i], RILL_SHAPE(2, 2), &seed, true);
        use_file(&ways[variant / 2], t); /* fills the runtime's own pools */
        long n = 0;
        do {
            countdown = n++;
            troubled = false;
            armed = true;
            use_file(&ways[variant / 2], t);
            armed = false;
            EXPECT_THAT(live <= 1, "failing allocation %ld leaks %ld blocks", n - 1, (long)live);
        } while (countdown < 0);
        EXPECT(!troubled);
    }
    troubled = true;
    rill_scope_clear(s);
    fine(rill_runtime_free(rt));
    rt = NULL;
}

static rill_status read_number(rill_batch_item *item)
{
    item->tensor = rill_full(item->scope, RILL_FLOAT64, RILL_SHAPE(1), (double)item->index);
    return RILL_OK;
}

static rill_status square_number(rill_batch_item *item)
{
    item->tensor = rill_square(item->scope, item->tensor);
    return RILL_OK;
}

static rill_status write_number(rill_batch_item *item)
{
    double value = 0;
    rill_status status = rill_item(item->tensor, &value);
    fprintf(item->out, "%g ", value);
    return status;
}

TEST_EACH(every_allocation_of_a_batch_may_fail_and_a_resume_finishes_it, 6, ANYWHERE)
{
    for_good = variant % 2;
    char *output = strdup(scratch("output")), *state = strdup(scratch("state"));
    rill_batch batch =
        *RILL_BATCH(.read = read_number, .compute = square_number, .write = write_number,
                    .count = 5, .max_failures = 1, .output = output, .state = state);
    char *names[] = {"a", "b", "c", "d", "e"};
    if (variant >= 4)
        batch.names = names, batch.incremental = 1;
    long n = 0;
    do {
        countdown = n++;
        troubled = false;
        armed = true;
        rill_runtime *runtime =
            made(rill_runtime_new(RILL_OPTIONS(.workers = variant / 2 ? 3 : 1)));
        rill_group *tasks = made(rill_group_new(runtime));
        fine(rill_batch_run(tasks, &batch));
        fine(rill_group_free(tasks));
        fine(rill_runtime_free(runtime));
        armed = false;
        EXPECT_THAT(live == 0, "failing allocation %ld leaks %ld blocks", n - 1, (long)live);
        start(RILL_OPTIONS(.workers = 1));
        OK(rill_batch_run(group, &batch));
        stop();
        char *text = read_file(output);
        EXPECT(!strcmp(text, "0 1 4 9 16 ") && !remove(state));
        free(text);
    } while (countdown < 0);
    free(output), free(state);
}
