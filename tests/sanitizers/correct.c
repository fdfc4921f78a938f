/* Correct programs. Each passes plain memory along an order that Rill promises, and has more tasks
 * than Rill has fibers. */
#include "user.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

enum { MANY = 300 };

/* ---- Data ---- */

static rill_status add_to(rill_call *call, void *const buffers[], void *arg)
{
    (void)call;
    *(long *)buffers[0] += *(long *)arg;
    *(long *)arg = 0; /* the copy is its own */
    return RILL_OK;
}

static rill_status copy_out(rill_call *call, void *const buffers[], void *arg)
{
    (void)call;
    *(long *)arg = *(long *)buffers[0];
    return RILL_OK;
}

static rill_status fill(rill_call *call, void *const buffers[], void *bytes)
{
    (void)call;
    memset(buffers[0], 0, *(size_t *)bytes);
    return RILL_OK;
}

static void add_one(rill_group *to, rill_data *data, uint32_t mode, uint32_t flags)
{
    SUBMIT(to, .cpu = add_to, .arg = &(long){1}, .arg_size = sizeof(long), USES(data, mode),
           .flags = flags);
}

static void modes(void)
{
    static const uint32_t updates[] = {RILL_READ_WRITE, RILL_COMMUTE, RILL_REDUCE};
    long total = 0, seen[MANY][2];
    rill_data *data = rill_data_wrap(rt, &total, sizeof total);
    OK(rill_data_set_reduction(data, zero, add, NULL));
    for (int i = 0; i < MANY; i++) {
        for (int j = 0; j < 8; j++)
            add_one(group, data, updates[(i + j / 6) % 3], i % 5 ? 0 : RILL_BLOCKING);
        for (int j = 0; j < 2; j++)
            SUBMIT(group, .cpu = copy_out, .arg = &seen[i][j], USES(data, RILL_READ));
    }
    rill_data_release(data);
    OK(rill_wait(group));
    for (long i = 0; i < MANY; i++)
        EXPECT(seen[i][0] == 8 * (i + 1) && seen[i][1] == seen[i][0]);
    EXPECT(total == 8L * MANY);
}

/* A reducer that waits for a loop lets others begin, so they need partial results. */
static rill_status idle(size_t begin, size_t end, void *arg)
{
    (void)begin, (void)end, (void)arg;
    return RILL_OK;
}

static rill_status add_slowly(rill_call *call, void *const buffers[], void *arg)
{
    (void)call, (void)arg;
    ++*(long *)buffers[0];
    return rill_parallel_for(rt, 4, 1, idle, NULL);
}

static void partial_results(void)
{
    rill_data *data = rill_data_new(rt, sizeof(long));
    OK(rill_data_set_reduction(data, zero, add, NULL));
    for (int i = 0; i < MANY; i++)
        SUBMIT(group, .cpu = add_slowly, USES(data, RILL_REDUCE), .flags = RILL_BLOCKING);
    long total;
    OK(rill_data_read(data, &total, sizeof total));
    EXPECT(total == MANY);
    rill_data_release(data);
}

/* Every third task runs on the CPU, and the rest on the default device. */
static rill_device *place_of(size_t task)
{
    return task % 3 ? NULL : rill_device_find(rt, "cpu");
}

static void ready_made_reductions(void)
{
    long total = 0;
    rill_data *data = rill_data_wrap(rt, &total, sizeof total);
    OK(rill_data_reduce_by(data, RILL_SUM, RILL_INT64));
    for (size_t i = 0; i < MANY; i++) {
        SUBMIT(group, .cpu = add_slowly, USES(data, RILL_REDUCE), .device = place_of(i),
               .variant = RILL_TASK_VARIANT(.backend = "opencl", .kernel = "add", .items = {1},
                                            .source = "kernel void add(global long *x) { ++*x; }"));
        if (i % 50 == 49)
            add_one(group, data, RILL_READ_WRITE, 0);
    }
    rill_data_release(data);
    OK(rill_wait(group));
    EXPECT(total == MANY + MANY / 50);
}

static rill_status spread(rill_call *call, void *const buffers[], void *arg)
{
    (void)call;
    const rill_tile_info *tile = arg;
    const int *u = buffers[0];
    for (int64_t y = 0, row = tile->stride[0]; y < tile->shape[0]; y++)
        for (int64_t i = y * row; i < y * row + tile->shape[1]; i++)
            ((int *)buffers[1])[i] = u[i - row] | u[i - 1] | u[i] | u[i + 1] | u[i + row];
    return RILL_OK;
}

static void tiles_and_halos(void)
{
    static const char source[] =
        "kernel void spread(global int *u, global int *v, long first, long row) {"
        "    long i = first + get_global_id(1) * row + get_global_id(0);"
        "    v[i] = u[i - row] | u[i - 1] | u[i] | u[i + 1] | u[i + row]; }";
    static int grids[2][14][14] = {{[1][1] = 1}};
    const rill_tiling *tiling = RILL_TILING(.element = sizeof(int), .shape = {14, 14},
                                            .tile = {4, 3}, .halo = {1, 1}, .flags = RILL_FRAME);
    rill_tiles *t[] = {rill_tiles_wrap(rt, grids[0], tiling),
                       rill_tiles_wrap(rt, grids[1], tiling)};
    for (size_t step = 0; step < 22; step++) {
        for (size_t i = 0; i < rill_tiles_count(t[0]); i++) {
            const rill_tile_info *v = rill_tiles_get(t[!(step % 2)], i);
            rill_access use[] = {{rill_tiles_get(t[step % 2], i)->halo, RILL_READ},
                                 {v->data, RILL_WRITE}};
            rill_value values[] = {RILL_VALUE(v->device_offset), RILL_VALUE(v->device_stride[0])};
            SUBMIT(group, .cpu = spread, .arg = (void *)v, .access = use, .n_access = 2,
                   .device = place_of(i + step),
                   .variant =
                       RILL_TASK_VARIANT(.backend = "opencl", .source = source, .kernel = "spread",
                                         .items = {v->shape[1], v->shape[0]}, .values = values,
                                         .n_values = 2));
        }
    }
    OK(rill_tiles_free(t[0]));
    OK(rill_tiles_free(t[1]));
    OK(rill_wait(group));
    EXPECT(grids[0][12][12] == 1 && grids[1][12][12] == 0);
}

static void reused_memory(void)
{
    static long seen[MANY];
    for (size_t i = 0; i < MANY; i++) {
        size_t bytes = (size_t)8 << 7 * (i % 3);
        rill_data *data = rill_data_new(rt, bytes);
        SUBMIT(group, .cpu = fill, .arg = &bytes, .arg_size = sizeof bytes, USES(data, RILL_WRITE));
        add_one(group, data, RILL_READ_WRITE, 0);
        SUBMIT(group, .cpu = copy_out, .arg = &seen[i], USES(data, RILL_READ));
        rill_data_release(data);
    }
    OK(rill_wait(group));
    for (size_t i = 0; i < MANY; i++)
        EXPECT(seen[i] == 1);
}

static void *allocate(size_t bytes, void *context)
{
    (void)context;
    return aligned_alloc(64, bytes);
}

static void release(void *memory, size_t bytes, void *context)
{
    (void)context;
    memset(memory, 0, bytes);
    free(memory);
}

static void own_allocator(void)
{
    restart(RILL_OPTIONS(.allocator = RILL_ALLOCATOR(.allocate = allocate, .release = release)));
    reused_memory();
}

static void adopted_memory(void)
{
    static long seen[MANY][3];
    for (long i = 0; i < MANY; i++) {
        long *value = malloc(sizeof *value);
        EXPECT(value);
        *value = i;
        rill_data *data = rill_data_adopt(rt, value, sizeof *value, free, value);
        for (int j = 0; j < 3; j++)
            SUBMIT(group, .cpu = copy_out, .arg = &seen[i][j], USES(data, RILL_READ));
        rill_data_release(data);
    }
    OK(rill_wait(group));
    EXPECT(seen[MANY - 1][2] == MANY - 1);
}

static void acquire_and_write(void)
{
    rill_data *data = rill_data_new(rt, sizeof(long));
    for (long i = 0, seen; i < MANY; i++) {
        void *host;
        OK(rill_data_write(data, &i, sizeof i));
        add_one(group, data, RILL_READ_WRITE, 0);
        SUBMIT(group, .cpu = copy_out, .arg = &seen, USES(data, RILL_READ));
        OK(rill_data_acquire(data, RILL_READ_WRITE, &host));
        add_one(group, data, RILL_READ_WRITE, 0);
        EXPECT(seen == i + 1 && ++*(long *)host == i + 2);
        OK(rill_data_relinquish(data));
    }
    rill_data_release(data);
}

static void split_and_join(void)
{
    long values[4] = {0};
    rill_data *whole = rill_data_wrap(rt, values, sizeof values), *blocks[4];
    for (int i = 0; i < MANY; i++) {
        OK(rill_data_split(whole, 4, NULL, blocks));
        for (int j = 0; j < 4; j++) {
            add_one(group, blocks[j], RILL_READ_WRITE, 0);
            rill_data_release(blocks[j]);
        }
        OK(rill_data_join(whole));
        add_one(group, whole, RILL_READ_WRITE, 0);
    }
    rill_data_release(whole);
    OK(rill_wait(group));
    EXPECT(values[0] == 2L * MANY && values[3] == MANY);
}

/* ---- Tasks ---- */

static void count_done(void *arg, rill_status status)
{
    *(long *)arg += status == RILL_OK ? 1 : 10;
}

static void events_and_done(void)
{
    long count = 0;
    rill_event *before = NULL, *event;
    for (int i = 0; i < MANY; i++, before = event) {
        SUBMIT(group, .cpu = increment, .arg = &count, .done = count_done, .after = &before,
               .n_after = before != NULL, .event = &event);
        rill_event_release(before);
    }
    OK(rill_event_wait(before));
    EXPECT(count == 2L * MANY);
    rill_event_release(before);
}

static rill_status fail(rill_call *call, void *const buffers[], void *arg)
{
    increment(call, buffers, arg);
    return rill_fail(RILL_ERR_TASK, "on purpose");
}

static void failures(void)
{
    long count = 0;
    rill_data *data = rill_data_new(rt, sizeof(long));
    for (int i = 0; i < MANY; i++) {
        SUBMIT(group, .name = "fail", .cpu = fail, .arg = &count, USES(data, RILL_WRITE));
        SUBMIT(group, .cpu = increment, .arg = &count, .done = count_done, USES(data, RILL_READ));
    }
    EXPECT(rill_wait(group) == RILL_ERR_TASK && strstr(rill_last_error(), "on purpose"));
    EXPECT(!strcmp(rill_group_failure(group, 0)->task, "fail") && count == 11L * MANY);
    rill_data_release(data);
}

static rill_status fibonacci(rill_call *call, void *const buffers[], void *arg)
{
    (void)buffers;
    long *n = arg, parts[2] = {*n - 1, *n - 2};
    if (*n < 2)
        return RILL_OK;
    for (int i = 0; i < 2; i++)
        SUBMIT(rill_call_group(call), .cpu = fibonacci, .arg = &parts[i]);
    OK(rill_wait(rill_call_group(call)));
    *n = parts[0] + parts[1];
    return RILL_OK;
}

static rill_status leave_children(rill_call *call, void *const buffers[], void *data)
{
    ++*(long *)buffers[0];
    for (int i = 0; i < 3; i++)
        add_one(rill_call_group(call), data, RILL_READ_WRITE, 0);
    return RILL_OK;
}

static void children(void)
{
    long n = 14, total = 0;
    SUBMIT(group, .cpu = fibonacci, .arg = &n);
    rill_data *data = rill_data_wrap(rt, &total, sizeof total);
    for (int i = 0; i < MANY; i++)
        SUBMIT(group, .cpu = leave_children, .arg = data, USES(data, RILL_READ_WRITE));
    rill_data_release(data);
    OK(rill_wait_for(group, 1e3));
    EXPECT(n == 377 && total == 4L * MANY);
}

/* Its frames are large, so that it outgrows its stack too. */
static rill_status descend(rill_call *call, void *const buffers[], void *arg)
{
    (void)buffers;
    long below[1024] = {*(long *)arg - 1};
    if (*below >= 0)
        SUBMIT(rill_call_group(call), .cpu = descend, .arg = below);
    OK(rill_wait(rill_call_group(call)));
    *(long *)arg = *below + 1;
    return RILL_OK;
}

static void deep_nesting(void)
{
    long depths[2] = {1000, 1000};
    for (int i = 0; i < 2; i++)
        SUBMIT(group, .cpu = descend, .arg = &depths[i]);
    OK(rill_wait(group));
    EXPECT(depths[0] == 1000 && depths[1] == 1000);
}

static rill_status use_thread_locals(rill_call *call, void *const buffers[], void *arg)
{
    (void)call, (void)buffers;
    static _Thread_local char text[32];
    errno = 0;
    snprintf(text, sizeof text, "%ld", *(long *)arg + 1);
    *(long *)arg = strtol(text, NULL, 10);
    return errno ? RILL_ERR_TASK : RILL_OK;
}

static void thread_locals(void)
{
    long values[MANY] = {0};
    for (int i = 0; i < MANY; i++)
        SUBMIT(group, .cpu = use_thread_locals, .arg = &values[i]);
    OK(rill_wait(group));
    EXPECT(values[0] == 1 && values[MANY - 1] == 1);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static rill_status increment_locked(rill_call *call, void *const buffers[], void *arg)
{
    pthread_mutex_lock(&lock);
    increment(call, buffers, arg);
    pthread_mutex_unlock(&lock);
    return RILL_OK;
}

static void *submit_from_thread(void *count)
{
    rill_group *own = rill_group_new(rt);
    for (int i = 0; i < MANY; i++)
        SUBMIT(own, .cpu = increment_locked, .arg = count);
    OK(rill_group_free(own));
    return NULL;
}

static void own_threads_and_locks(void)
{
    long count = 0;
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        EXPECT(!pthread_create(&threads[i], NULL, submit_from_thread, &count));
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    EXPECT(count == 3L * MANY);
}

static void freeing_the_runtime(void)
{
    long count = 0;
    rill_runtime *own = rill_runtime_new(NULL);
    rill_group *unwaited = rill_group_new(own);
    SUBMIT(unwaited, .cpu = increment, .arg = &count);
    OK(rill_runtime_free(own));
    EXPECT(count == 1);
    OK(rill_group_free(unwaited));
}

static rill_status increment_range(size_t begin, size_t end, void *arg)
{
    for (size_t i = begin; i < end; i++)
        ((long *)arg)[i]++;
    return RILL_OK;
}

static rill_status increment_rows(size_t begin, size_t end, void *arg)
{
    for (size_t i = begin; i < end; i++)
        OK(rill_parallel_for(rt, 8, 1, increment_range, (long *)arg + 8 * i));
    return RILL_OK;
}

static void loops(void)
{
    long values[8 * MANY] = {0};
    for (long i = 0; i < 4; i++) {
        OK(rill_parallel_for(rt, 8L * MANY, 7 * (size_t)i, increment_range, values));
        OK(rill_parallel_for(rt, MANY, (size_t)i, increment_rows, values));
        for (int j = 0; j < 8 * MANY; j++)
            EXPECT(values[j]++ == 3 * i + 2);
    }
}

struct request {
    rill_call *call;
    long *value;
    pthread_t thread;
};

static void *complete(void *arg)
{
    const struct request *request = arg;
    ++*request->value;
    rill_call_complete(request->call, RILL_OK);
    return NULL;
}

static rill_status start_request(rill_call *call, void *const buffers[], void *arg)
{
    struct request *request = arg;
    request->call = call;
    request->value = buffers[0];
    OK(rill_call_defer(call));
    EXPECT(!pthread_create(&request->thread, NULL, complete, request));
    return RILL_OK;
}

static void deferred_and_tentative(void)
{
    struct request requests[20];
    long total = 0, count = 0;
    rill_data *data = rill_data_wrap(rt, &total, sizeof total);
    for (int i = 0; i < 20; i++) {
        rill_call *call;
        SUBMIT(group, .cpu = start_request, .arg = &requests[i], USES(data, RILL_READ_WRITE));
        OK(rill_submit_tentative(
            group, RILL_TASK(.cpu = increment, .arg = &count, USES(data, RILL_READ_WRITE)), &call));
        if (i == 0)
            count = 100;
        OK(rill_call_decide(call, i % 2 == 0));
    }
    rill_data_release(data);
    OK(rill_wait(group));
    EXPECT(total == 20 && count == 110);
    for (int i = 0; i < 20; i++)
        pthread_join(requests[i].thread, NULL);
}

static void recorded_graphs(void)
{
    long totals[4] = {0};
    rill_graph *graph = rill_graph_new(rt);
    for (int i = 0; i < 4; i++) {
        rill_data *data = rill_data_wrap(rt, &totals[i], sizeof(long));
        for (int j = 0; j < 4; j++)
            OK(rill_graph_add(graph,
                              RILL_TASK(.cpu = add_to, .arg = &(long){1}, .arg_size = sizeof(long),
                                        USES(data, RILL_READ_WRITE))));
        rill_data_release(data);
    }
    for (long i = 1; i <= 50; i++) {
        OK(rill_graph_replay(graph, group));
        OK(rill_graph_replay(graph, group));
        OK(rill_wait(group));
        EXPECT(totals[0] == 8 * i && totals[3] == 8 * i);
    }
    rill_graph_free(graph);
}

static void recording_a_trace(void)
{
    OK(rill_trace_start(rt, "trace.json"));
    children();
    OK(rill_trace_stop(rt));
    events_and_done();
}

/* ---- Batches ---- */

struct tally {
    long read, written;
};

static rill_status read_item(rill_batch_item *item)
{
    *(long *)item->data = ((struct tally *)item->context)->read++;
    item->tensor = rill_ones(item->scope, RILL_FLOAT32, RILL_SHAPE(64));
    return RILL_OK;
}

static rill_status compute_item(rill_batch_item *item)
{
    *(long *)item->data *= 2;
    item->tensor = rill_vecdot(item->scope, item->tensor, item->shared[0], 0);
    return RILL_OK;
}

static rill_status write_item(rill_batch_item *item)
{
    double value;
    OK(rill_item(item->tensor, &value));
    ((struct tally *)item->context)->written += *(long *)item->data + (long)value;
    fprintf(item->out, "%g\n", value);
    return RILL_OK;
}

static void batches(void)
{
    struct tally tally = {0};
    rill_tensor *weights = rill_arange(s, RILL_FLOAT32, 0, 64, 1);
    OK(rill_batch_run(group,
                      RILL_BATCH(.read = read_item, .compute = compute_item, .write = write_item,
                                 .context = &tally, .count = MANY, .item_size = sizeof(long),
                                 .shared = &weights, .n_shared = 1, .output = "batch.txt")));
    EXPECT(tally.written == (MANY - 1L + 2016) * MANY);
}

static rill_status print_name(rill_batch_item *item)
{
    ++*(long *)item->context;
    fprintf(item->out, "%s\n", item->name);
    return RILL_OK;
}

/* The second run has one more file. */
static void incremental_batches(void)
{
    char *names[] = {"a", "b", "c"};
    for (size_t i = 0; i < 3; i++) {
        FILE *file = fopen(names[i], "w");
        EXPECT(file && !fclose(file));
    }
    long written = 0;
    for (size_t count = 2; count <= 3; count++)
        OK(rill_batch_run(group,
                          RILL_BATCH(.write = print_name, .context = &written, .names = names,
                                     .count = count, .output = "names.txt", .state = "names.state",
                                     .incremental = 1, .restart = count == 2)));
    EXPECT(written == 3);
}

/* ---- Tensors ---- */

static double total_of(rill_scope *scope, rill_tensor *x)
{
    double total;
    OK(rill_item(rill_sum(scope, x, RILL_ALL_AXES, false), &total));
    return total;
}

static rill_status twice(rill_call *call, rill_array out, const rill_array in[], size_t n,
                         void *runs)
{
    (void)call, (void)n;
    for (int64_t i = 0; i < rill_shape_count(out.shape); i++)
        ((float *)out.elements)[i] = 2 * ((const float *)in->elements)[i];
    if (runs)
        ++*(long *)runs;
    return RILL_OK;
}

static void own_ops(void)
{
    for (int i = 0; i < 100; i++, rill_scope_clear(s)) {
        long runs = 0;
        int64_t n = i % 10 ? 8 : 1 << 17;
        rill_tensor *x = rill_ones(s, RILL_FLOAT32, RILL_SHAPE(n));
        for (int j = 0; j < 2; j++)
            x = rill_negative(s, rill_apply(s, RILL_OP(.cpu = twice, .arg = &runs), &x, 1));
        EXPECT(total_of(s, x) == 4.0 * (double)n && runs == 2);
    }
}

static void free_arg(void *arg, rill_status status)
{
    (void)status;
    free(arg);
}

static void done_of_own_ops(void)
{
    rill_tensor *x = rill_ones(s, RILL_FLOAT32, RILL_SHAPE(8));
    for (int i = 0; i < 20; i++)
        x = rill_apply(s, RILL_OP(.cpu = twice, .arg = calloc(1, sizeof(long)), .done = free_arg),
                       &x, 1);
    EXPECT(total_of(s, x) == 8 << 20);
}

static rill_status sum_floats(rill_call *call, void *const buffers[], void *arg)
{
    (void)call;
    for (int i = 0; i < 1 << 16; i++)
        *(long *)arg += (long)((const float *)buffers[0])[i];
    return RILL_OK;
}

static rill_status fill_floats(rill_call *call, void *const buffers[], void *arg)
{
    (void)call, (void)arg;
    for (int i = 0; i < 1 << 16; i++)
        ((float *)buffers[0])[i] = 3;
    return RILL_OK;
}

static void between_tasks_and_tensors(void)
{
    long totals[10] = {0};
    for (int i = 0; i < 10; i++, rill_scope_clear(s)) {
        rill_data *in = rill_data_new(rt, sizeof(float) << 16);
        SUBMIT(group, .cpu = fill_floats, USES(in, RILL_WRITE));
        rill_data *out =
            rill_data_of(rill_square(s, rill_from_data(s, in, RILL_FLOAT32, RILL_SHAPE(1 << 16))));
        SUBMIT(group, .cpu = sum_floats, .arg = &totals[i], USES(out, RILL_READ));
        rill_data_release(in);
        rill_data_release(out);
    }
    OK(rill_wait(group));
    EXPECT(totals[0] == 9 << 16 && totals[9] == 9 << 16);
}

struct model {
    rill_program *program;
    rill_tensor *weights;
    float *values;
    long builds;
};

static rill_status build(rill_scope *scope, rill_tensor *const in[], rill_tensor *out[], void *arg)
{
    struct model *model = arg;
    model->builds++;
    rill_tensor *y = rill_matmul(scope, in[0], model->weights);
    out[0] = rill_relu(scope, rill_apply(scope, RILL_OP(.cpu = twice), &y, 1));
    return RILL_OK;
}

static rill_status use_model(rill_call *call, void *const buffers[], void *arg)
{
    (void)buffers;
    const struct model *model = arg;
    rill_scope *scope = rill_call_scope(call);
    rill_tensor *x = rill_watch(scope, rill_ones(scope, RILL_FLOAT32, RILL_SHAPE(2, 16))), *y;
    OK(rill_grad(scope, rill_matmul(scope, x, model->weights), &x, 1, &y));
    OK(rill_program_run(scope, model->program, (rill_tensor *[]){rill_stop_gradient(scope, y)},
                        &y));
    char *text = rill_describe(y, NULL);
    EXPECT(text && strstr(text, "512") && total_of(scope, y) == 512 * 32 && *model->values == 1);
    free(text);
    rill_release(model->weights);
    return RILL_OK;
}

/* The tasks share an op that is still held back, the plans, and the memory that the last frees. */
static void shared_tensors_and_programs(void)
{
    struct model model = {rill_program_new(rt, build, 1, 1, &model), .values = malloc(1024)};
    EXPECT(model.values);
    for (int i = 0; i < 256; i++)
        model.values[i] = 1;
    model.weights = rill_abs(
        s, rill_adopt(s, RILL_FLOAT32, RILL_SHAPE(16, 16), model.values, 1024, NULL, NULL));
    for (int i = 0; i < 50; i++) {
        rill_retain(model.weights);
        SUBMIT(group, .cpu = use_model, .arg = &model);
    }
    OK(rill_wait(group));
    EXPECT(model.builds == 1);
    rill_program_free(model.program);
    rill_scope_clear(s);
    free(model.values);
}

struct loan {
    rill_tensor *tensor;
    const float *values;
};

static rill_status read_and_release(rill_call *call, void *const buffers[], void *arg)
{
    (void)call, (void)buffers;
    const struct loan *loan = arg;
    EXPECT(*loan->values == 0);
    rill_release(loan->tensor);
    return RILL_OK;
}

static void last_release_frees(void)
{
    for (int i = 0; i < 50; i++, rill_scope_clear(s)) {
        float *values = calloc(4, sizeof *values);
        struct loan loan = {rill_adopt(s, RILL_FLOAT32, RILL_SHAPE(4), values, 16, free, values),
                            values};
        for (int j = 0; j < 3; j++) {
            rill_retain(loan.tensor);
            SUBMIT(group, .cpu = read_and_release, .arg = &loan, .arg_size = sizeof loan);
        }
    }
    OK(rill_wait(group));
}

const struct example correct[] = {EXAMPLE(modes),
                                  EXAMPLE(partial_results),
                                  EXAMPLE(ready_made_reductions),
                                  EXAMPLE(tiles_and_halos),
                                  EXAMPLE(reused_memory),
                                  EXAMPLE(own_allocator),
                                  EXAMPLE(adopted_memory),
                                  EXAMPLE(acquire_and_write),
                                  EXAMPLE(split_and_join),
                                  EXAMPLE(events_and_done),
                                  EXAMPLE(failures),
                                  EXAMPLE(children),
                                  EXAMPLE(deep_nesting),
                                  EXAMPLE(thread_locals),
                                  EXAMPLE(own_threads_and_locks),
                                  EXAMPLE(freeing_the_runtime),
                                  EXAMPLE(loops),
                                  EXAMPLE(deferred_and_tentative),
                                  EXAMPLE(recorded_graphs),
                                  EXAMPLE(recording_a_trace),
                                  EXAMPLE(batches),
                                  EXAMPLE(incremental_batches),
                                  EXAMPLE(own_ops),
                                  EXAMPLE(done_of_own_ops),
                                  EXAMPLE(between_tasks_and_tensors),
                                  EXAMPLE(shared_tensors_and_programs),
                                  EXAMPLE(last_release_frees),
                                  {0}};
