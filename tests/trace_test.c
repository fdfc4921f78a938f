/* Traces, and through them where ops run and what moves. */
#include "tests/array.h"
#include "tests/shell.h"

#include <fcntl.h>
#include <jansson.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static json_t *trace, *events;

static const char *text_of(const json_t *event, const char *key)
{
    const char *text = json_string_value(json_object_get(event, key));
    return text ? text : "";
}

static int64_t nanoseconds(const json_t *event, const char *key)
{
    return llround(1000 * json_number_value(json_object_get(event, key)));
}

static const char *track_of(const json_t *span)
{
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);
        if (!strcmp(text_of(event, "name"), "thread_name") && !strcmp(text_of(event, "ph"), "M") &&
            json_equal(json_object_get(event, "tid"), json_object_get(span, "tid")))
            return text_of(json_object_get(event, "args"), "name");
    }
    test_fail(__FILE__, __LINE__, "the track of %s has no name", text_of(span, "name"));
}

/* Spans of a category, with a name and on a track that start as given. */
static size_t count_spans(const char *category, const char *name, const char *track)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);
        count += !strcmp(text_of(event, "cat"), category) &&
                 (!name || !strcmp(text_of(event, "name"), name)) &&
                 (!track || !strncmp(track_of(event), track, strlen(track)));
    }
    return count;
}

/* Viewers drop one of two spans that overlap in part on a track. */
static void expect_spans_to_nest(void)
{
    size_t n = MIN(json_array_size(events), 1000);
    for (size_t i = 0; i < n * n; i++) {
        const json_t *a = json_array_get(events, i / n), *b = json_array_get(events, i % n);
        if (!json_equal(json_object_get(a, "tid"), json_object_get(b, "tid")))
            continue;
        int64_t a_end = nanoseconds(a, "ts") + nanoseconds(a, "dur"),
                b_start = nanoseconds(b, "ts");
        EXPECT(b_start <= nanoseconds(a, "ts") || b_start >= a_end ||
               b_start + nanoseconds(b, "dur") <= a_end);
    }
}

static void stop_and_load(const char *name)
{
    json_error_t error;
    stop();
    json_decref(trace);
    trace = json_load_file(scratch(name), 0, &error);
    EXPECT_THAT(trace, "line %d: %s", error.line, error.text);
    events = json_object_get(trace, "traceEvents");
    const json_t *header = json_object_get(json_array_get(events, 0), "args");
    EXPECT_EQ(json_integer_value(json_object_get(header, "rill_trace_version")), 2);
    EXPECT_TEXT(json_object_iter_key(json_object_iter(trace)), "traceEvents");
    expect_spans_to_nest();
}

TASK(parent)
{
    OK(SPAWN(rill_call_group(call), count_call, arg));
    return rill_wait(rill_call_group(call));
}

TEST(every_task_is_on_a_workers_track)
{
    setenv("RILL_TRACE", scratch("trace.json"), 1);
    start(RILL_OPTIONS(.workers = 3));
    atomic_int calls = 0;
    for (int i = 0; i < 5000; i++)
        OK(SPAWN(group, parent, &calls));
    OK(rill_submit(
        group, RILL_TASK(.name = "io", .cpu = count_call, .arg = &calls, .flags = RILL_BLOCKING)));
    stop_and_load("trace.json");
    EXPECT(count_spans("task", "parent", "worker") == 5000 &&
           count_spans("task", "count_call", NULL) == 5000);
    EXPECT_EQ(count_spans("task", "io", "blocking"), 1);
}

static const json_t *args_of(const char *category, size_t index)
{
    for (size_t i = 0; i < json_array_size(events); i++)
        if (!strcmp(text_of(json_array_get(events, i), "cat"), category) && !index--)
            return json_object_get(json_array_get(events, i), "args");
    return NULL;
}

TASK(sleep_then_compute)
{
    sleep_ms(30);
    for (int64_t end = clock_read(CLOCK_THREAD_CPUTIME_ID) + 20 * MILLISECOND;
         clock_read(CLOCK_THREAD_CPUTIME_ID) < end;) {
    }
    return RILL_OK;
}

/* However busy the machine is, only its preempted time can grow. */
TEST(running_and_blocked_time_are_told_apart)
{
    start(RILL_OPTIONS(.trace = scratch("trace.json"), .workers = 1));
    OK(SPAWN(group, sleep_then_compute, NULL));
    stop_and_load("trace.json");
    const json_t *args, *longest = NULL;
    for (size_t i = 0; (args = args_of("cpu", i)); i++)
        longest = nanoseconds(args, "blocked") > nanoseconds(longest, "blocked") ? args : longest;
    EXPECT(nanoseconds(longest, "blocked") >= 29 * MILLISECOND);
    EXPECT(nanoseconds(longest, "running") >= 19 * MILLISECOND);
}

TEST(a_datum_is_described_once_in_each_recording)
{
    start(RILL_OPTIONS(.workers = 1));
    rill_data *whole = fresh(16), *halves[2];
    OK(rill_data_set_name(whole, "a \"pair\""));
    OK(rill_data_split(whole, 2, NULL, halves));
    for (int recording = 0; recording < 2; recording++) {
        OK(rill_trace_start(rt, scratch("trace.json")));
        OK(SUBMIT(group, set_to_seven, NULL, {halves[0], RILL_WRITE}));
        OK(SUBMIT(group, increment, NULL, {halves[0], RILL_READ_WRITE}));
        OK(rill_wait(group));
        OK(rill_trace_stop(rt));
    }
    rill_data_release(halves[0]);
    rill_data_release(halves[1]);
    stop_and_load("trace.json");
    const json_t *first = json_array_get(json_object_get(args_of("task", 0), "data"), 0);
    EXPECT_EQ(json_integer_value(json_array_get(first, 1)), 8);
    EXPECT_TEXT(json_string_value(json_array_get(first, 2)), "a \"pair\"");
    EXPECT(json_equal(json_array_get(first, 0),
                      json_array_get(json_object_get(args_of("task", 1), "data"), 0)));
    EXPECT(*text_of(args_of("task", 0), "modes") == 'w' &&
           *text_of(args_of("task", 1), "modes") == 'u');
}

TEST(many_data_with_long_names_fit_an_event)
{
    enum { MANY = 100 };
    char name[300] = "";
    memset(name, '\1', sizeof name - 1);
    start(RILL_OPTIONS(.trace = scratch("trace.json")));
    rill_access access[MANY];
    for (size_t i = 0; i < MANY; i++) {
        access[i] = (rill_access){fresh(8), RILL_WRITE};
        OK(rill_data_set_name(access[i].data, name));
    }
    for (size_t i = 0; i < MANY; i++)
        OK(rill_submit(group, RILL_TASK(.name = name, .annotation = name, .cpu = set_to_seven,
                                        .access = access, .n_access = MANY)));
    stop_and_load("trace.json");
    for (size_t i = 0; i < MANY; i++)
        EXPECT_EQ(json_array_size(json_object_get(args_of("task", i), "data")),
                  strlen(text_of(args_of("task", i), "modes")));
    EXPECT_EQ(count_spans("task", NULL, NULL), MANY);
}

static rill_status skip_items(size_t begin UNUSED, size_t end UNUSED, void *arg UNUSED)
{
    return RILL_OK;
}

TEST(a_loops_parts_have_its_name_and_count_their_pieces)
{
    start(RILL_OPTIONS(.trace = scratch("trace.json"), .workers = 3));
    OK(rill_parallel_for_named(rt, "rows", 10001, 2, skip_items, NULL));
    stop_and_load("trace.json");
    json_int_t pieces = 0;
    for (size_t i = 0; args_of("part", i); i++)
        pieces += json_integer_value(json_object_get(args_of("part", i), "pieces"));
    EXPECT_EQ(pieces, 5001);
    EXPECT(count_spans("wait", "rows", NULL) == 1 && count_spans("part", "rows", NULL));
}

/* The third has other values, and the fourth is too small to have a digest. */
TEST(inputs_that_are_the_same_have_the_same_digest)
{
    static float values[1 << 14];
    start(RILL_OPTIONS(.trace = scratch("trace.json"), .device = "test:0"));
    for (int64_t i = 0, count = COUNT_OF(values); i < 4; i++, values[0] = i >= 2, count -= i == 3)
        OK(rill_eval(
            rill_from(s, RILL_FLOAT32, RILL_SHAPE(count), values, (size_t)count * sizeof *values)));
    stop_and_load("trace.json");
    for (int is_upload = 0; is_upload < 2; is_upload++) {
        json_int_t digests[4];
        for (size_t i = 0; i < 4; i++)
            digests[i] = json_integer_value(
                json_object_get(args_of(is_upload ? "copy" : "host copy", i), "digest"));
        EXPECT(digests[0] && digests[0] == digests[1] && digests[2] && digests[2] != digests[1] &&
               !digests[3]);
    }
}

/* Pictures of 1 MiB that differ only within a margin. */
TEST(a_digest_does_not_fall_into_step_with_rows)
{
    static uint8_t picture[1024][1024];
    start(RILL_OPTIONS(.trace = scratch("trace.json"), .device = "test:0"));
    for (int i = 0; i < 2; i++) {
        for (size_t row = 64; row < 960; row++)
            memset(&picture[row][64], i, 896);
        OK(rill_eval(rill_from(s, RILL_UINT8, RILL_SHAPE(1024, 1024), picture, sizeof picture)));
    }
    stop_and_load("trace.json");
    EXPECT(!json_equal(json_object_get(args_of("copy", 0), "digest"),
                       json_object_get(args_of("copy", 1), "digest")));
}

/* With little traffic, with much, and with much but no room to measure. */
TEST_EACH(the_bandwidth_is_measured_if_ops_could_have_met_it, 3, ANYWHERE)
{
    start(RILL_OPTIONS(.trace = scratch("trace.json"), .memory = variant == 2 ? 32 * MIB : 0));
    rill_tensor *x = rill_arange(s, RILL_FLOAT32, 0, MIB, 1);
    OK(rill_eval(x));
    for (int i = 0; i < (variant ? 20 : 2); i++)
        OK(rill_eval(rill_max(s, x, RILL_ALL_AXES, false)));
    stop_and_load("trace.json");
    const json_t *machine = NULL;
    for (size_t i = 0; i < json_array_size(events); i++)
        if (!strcmp(text_of(json_array_get(events, i), "name"), "rill_machine"))
            machine = json_object_get(json_array_get(events, i), "args");
    EXPECT(nanoseconds(machine, "cpu_time") > 0);
    EXPECT_EQ(json_integer_value(json_object_get(machine, "bandwidth")) > 0, variant == 1);
}

TEST(any_name_stays_text)
{
    char longest[400] = "";
    for (size_t i = 0; i < 398; i += 2) /* cut in the middle of a character */
        memcpy(longest + i, "é", 3);
    const char *const names[][2] = {{"\"},{\"ph\":\\ </script>\n\033[2J", NULL},
                                    {"naïve 图像 🙂", NULL},
                                    {"\xff\xc0\x80 \xed\xa0\x80 \xe2\x82", "��� ��� ��"},
                                    {longest, ""}};
    start(RILL_OPTIONS(.trace = scratch("trace.json")));
    atomic_int calls = 0;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        OK(rill_submit(group, RILL_TASK(.name = names[i][0], .cpu = count_call, .arg = &calls)));
    stop_and_load("trace.json");
    EXPECT_EQ(count_spans("task", NULL, NULL), 4);
    for (size_t i = 0; i < 3; i++)
        EXPECT_EQ(count_spans("task", names[i][names[i][1] != NULL], NULL), 1);
}

/* The second starts on a new file, beside an old trace, or just after that has been replaced. */
TEST_EACH(two_runtimes_do_not_share_a_file, 3, ANYWHERE)
{
    atomic_int calls = 0;
    if (variant)
        write_file(scratch("trace.json"), "old", 3);
    rill_runtime *first = rill_runtime_new(RILL_OPTIONS(.trace = scratch("trace.json")));
    if (variant == 2)
        OK(rill_trace_counter(first, "early", 1));
    start(RILL_OPTIONS(.trace = scratch("trace.json")));
    OK(SPAWN(group, count_call, &calls));
    OK(rill_trace_span(first, "late", rill_trace_clock()));
    OK(rill_runtime_free(first));
    stop_and_load("trace.json.2");
    EXPECT_EQ(count_spans("task", NULL, NULL), 1);
    stop_and_load("trace.json");
    EXPECT(count_spans("task", NULL, NULL) == 0 && count_spans("user", "late", NULL) == 1);
}

TEST(an_old_trace_stays_if_the_run_records_no_work)
{
    write_file(scratch("trace.json"), "old", 3);
    REFUSED(rill_runtime_new(RILL_OPTIONS(.trace = scratch("trace.json"), .device = "none")),
            "none");
    start(RILL_OPTIONS(.trace = scratch("trace.json")));
    OK(rill_wait(group));
    stop();
    EXPECT_EQ(run("grep -qx old trace.json && ! ls -A | grep rill-"), 0);
}

/* The recording has only a task that fails, only a span, only a point, or is stopped by hand. */
TEST_EACH(a_new_trace_replaces_the_old_though_the_program_changes_its_folder, 4, ANYWHERE)
{
    int before = open(".", O_RDONLY | O_CLOEXEC);
    write_file(scratch("trace.json"), "old", 3);
    EXPECT(!chdir(scratch(".")));
    rill_runtime *own = rill_runtime_new(RILL_OPTIONS(.trace = "trace.json"));
    EXPECT(!fchdir(before) && !close(before));
    rill_group *tasks = rill_group_new(own);
    OK(variant == 0   ? SPAWN(tasks, go_wrong, NULL)
       : variant == 1 ? rill_trace_span(own, "span", rill_trace_clock())
       : variant == 2 ? rill_trace_counter(own, "point", 1)
                      : rill_trace_stop(own));
    EXPECT_EQ(rill_group_free(tasks), variant ? RILL_OK : RILL_ERR_IO);
    OK(rill_runtime_free(own));
    stop_and_load("trace.json");
    EXPECT_EQ(count_spans("task", "go_wrong", NULL), variant == 0);
    EXPECT_EQ(count_spans("user", "span", NULL), variant == 1);
}

/* It is killed at once, or after a task. */
TEST_EACH(a_killed_run_leaves_the_old_trace_or_its_own, 2, NOT_SANITIZED)
{
    write_file(scratch("trace.json"), "old", 3);
    if (fork() == 0) {
        atomic_int calls = 0;
        start(RILL_OPTIONS(.trace = scratch("trace.json"), .workers = 1));
        if (variant)
            OK(SPAWN(group, count_call, &calls));
        OK(rill_wait(group));
        raise(SIGKILL);
    }
    int status;
    EXPECT(wait(&status) > 0 && status == SIGKILL);
    EXPECT_EQ(run(variant ? "rill report trace.json | grep 'tasks 1,'" : "grep -qx old trace.json"),
              0);
}

TEST(a_trace_goes_down_a_pipe)
{
    EXPECT_EQ(run("ln -s /dev/stdout profile.json; means missing.npy | cat >piped"), 0);
    stop_and_load("piped");
    EXPECT_EQ(count_spans("batch", "read", NULL), 1);
}

TEST(two_runtimes_do_not_share_a_pipe)
{
    char unnamed[32];
    int ends[2];
    EXPECT(!mkfifo(scratch("pipe"), 0600) && !pipe(ends));
    int reader = open(scratch("pipe"), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    rill_runtime *first = rill_runtime_new(RILL_OPTIONS(.trace = scratch("pipe"), .workers = 1));
    start(RILL_OPTIONS(.trace = scratch("pipe")));
    stop_and_load("pipe.2");
    OK(rill_trace_stop(first));

    snprintf(unnamed, sizeof unnamed, "/dev/fd/%d", ends[1]);
    OK(rill_trace_start(first, unnamed));
    REFUSED(rill_runtime_new(RILL_OPTIONS(.trace = unnamed)), "busy");
    OK(rill_runtime_free(first));
    close(reader), close(ends[0]), close(ends[1]);
}

TEST(a_full_disk_is_reported)
{
    REFUSED(rill_runtime_new(RILL_OPTIONS(.trace = "/dev/full")), "No space left");
}

static rill_tensor *ones(int64_t rows, int64_t columns)
{
    float values[64];
    for (size_t i = 0; i < COUNT_OF(values); i++)
        values[i] = 1;
    return rill_from(s, RILL_FLOAT32, RILL_SHAPE(rows, columns), values,
                     (size_t)(rows * columns) * sizeof *values);
}

static number total_of(rill_tensor *t)
{
    return array_download(rill_sum(s, t, RILL_ALL_AXES, false)).values[0];
}

TEST_IF(neighbouring_ops_become_one_kernel, ON_EACH_DEVICE)
{
    start(RILL_OPTIONS(.trace = scratch("trace.json"), .device = test_device, .strict = 1));
    rill_tensor *x = ones(8, 8);
    rill_tensor *layer = rill_maximum(s, rill_add(s, rill_matmul(s, x, x), x), rill_scalar(s, 0));
    EXPECT_EQ(total_of(rill_matmul(s, layer, x)), 64 * 72);
    EXPECT_EQ(total_of(rill_square(s, rill_add(s, x, x))), 64 * 4);
    stop_and_load("trace.json");
    const char *track = on_cpu() ? "worker" : "opencl:0 compute";
    EXPECT_EQ(count_spans("op", "matmul+add+maximum", track), 1);
    EXPECT_EQ(count_spans("op", "add+square+sum", track), 1);
    EXPECT_EQ(count_spans("op", NULL, NULL), 4);
    EXPECT_EQ(count_spans("copy", "upload", "opencl:0 copies"), on_cpu() ? 0 : 1);
    EXPECT_EQ(count_spans("copy", "download", "opencl:0 copies"), on_cpu() ? 0 : 2);
    EXPECT(on_cpu() == !count_spans("compile", NULL, NULL));
}

TEST_IF(building_clblast_is_a_compile_and_its_kernels_are_one_span, NEEDS_OPENCL | NEEDS_POCL)
{
    start(RILL_OPTIONS(.trace = scratch("trace.json"), .device = test_device, .strict = 1));
    rill_tensor *x = rill_triu(s, rill_ones(s, RILL_FLOAT32, RILL_SHAPE(1024, 1024)), -1024);
    OK(rill_eval(rill_matmul(s, x, x)));
    stop_and_load("trace.json");
    EXPECT_EQ(count_spans("compile", "CLBlast sgemm", NULL), 1);
    EXPECT_EQ(count_spans("op", "matmul", "opencl:0 compute"), 1);
}

TEST(a_shared_chain_is_stored_once_and_a_reduced_one_never)
{
    start(RILL_OPTIONS(.trace = scratch("trace.json")));
    rill_tensor *x = ones(8, 8), *shared = rill_abs(s, rill_negative(s, x));
    EXPECT_EQ(total_of(shared), 64);
    EXPECT_EQ(total_of(rill_square(s, rill_matmul(s, shared, x))), 64 * 64);
    stop_and_load("trace.json");
    EXPECT(count_spans("op", "negative+abs", NULL) == 1 &&
           count_spans("op", "square+sum", NULL) == 1);
    EXPECT_EQ(count_spans("op", NULL, NULL), 4);
}

TEST_IF(one_program_serves_all_sizes_and_constants, NEEDS_OPENCL)
{
    start(RILL_OPTIONS(.trace = scratch("trace.json"), .device = test_device));
    for (int i = 2; i <= 8; i++)
        OK(rill_eval(rill_add(s, ones(i, 3), rill_scalar(s, i))));
    stop_and_load("trace.json");
    EXPECT(count_spans("compile", NULL, NULL) == 1 && count_spans("op", "add", NULL) == 7);
    EXPECT_EQ(count_spans("copy", "download", NULL), 0);
}

TEST(a_copy_is_made_once_and_goes_by_way_of_the_host)
{
    start(RILL_OPTIONS(.trace = scratch("trace.json")));
    rill_tensor *x = ones(2, 2);
    for (int i = 0; i < 6; i++)
        OK(rill_eval(x = rill_to(s, x, rill_device_find(rt, i % 2 ? "test:1" : "test"))));
    EXPECT_EQ(total_of(x), 4);
    stop_and_load("trace.json");
    EXPECT(count_spans("copy", "upload", "test:0") == 1 &&
           count_spans("copy", "upload", "test:1") == 1);
    EXPECT_EQ(count_spans("copy", "download", NULL), 0);
}

TEST(a_declined_op_falls_back_to_the_cpu_in_plain_sight)
{
    start(RILL_OPTIONS(.trace = scratch("trace.json"), .device = "test:0"));
    EXPECT_EQ(total_of(rill_negative(s, ones(2, 2))), -4);
    stop_and_load("trace.json");
    EXPECT(count_spans("fall-back", "negative+sum", NULL) == 1 &&
           count_spans("op", NULL, "worker") == 1);
}

TEST(a_task_with_no_variant_for_the_device_falls_back_in_plain_sight)
{
    start(RILL_OPTIONS(.trace = scratch("trace.json"), .device = "test:0"));
    atomic_int calls = 0;
    OK(rill_submit(group, RILL_TASK(.name = "mine", .cpu = count_call, .arg = &calls,
                                    .variant = RILL_TASK_VARIANT(.backend = "opencl", .source = "",
                                                                 .kernel = "mine"))));
    stop_and_load("trace.json");
    EXPECT(calls == 1 && count_spans("fall-back", "mine", NULL) == 1);
}

/* Its scratch space does not fit, or then the order that it is gathered by. */
TEST_EACH(a_sort_beyond_the_budget_falls_back_in_plain_sight, 2, NEEDS_OPENCL)
{
    enum { COUNT = 1 << 16 };
    static float values[COUNT];
    for (int i = 0; i < COUNT; i++)
        values[i] = (float)(i * 12345 % COUNT);
    size_t budget = variant ? sizeof values * 3 / 2 : sizeof values * 4;
    start(RILL_OPTIONS(.device = test_device, .device_memory = budget, .strict = 1));
#define SORTED \
    rill_sort(s, rill_from(s, RILL_FLOAT32, RILL_SHAPE(COUNT), values, sizeof values), 0, false)
    FAILS(rill_eval(SORTED), RILL_ERR_MEMORY, "available");
    stop();
    start(RILL_OPTIONS(.trace = scratch("trace.json"), .device = test_device,
                       .device_memory = budget));
    OK(rill_read(SORTED, values, sizeof values));
    for (int i = 0; i < COUNT; i++)
        EXPECT_EQ(values[i], i);
    stop_and_load("trace.json");
    EXPECT_EQ(count_spans("fall-back", "sort", NULL), 1 + variant);
    EXPECT_EQ(count_spans("op", "sort", "worker"), 1 + variant);
}

TEST(a_users_spans_that_overlap_in_part_get_separate_tracks)
{
    start(RILL_OPTIONS(.trace = scratch("trace.json")));
    int64_t first = rill_trace_clock();
    sleep_ms(1);
    int64_t second = rill_trace_clock();
    OK(rill_trace_span(rt, "load", first));
    OK(rill_trace_span(rt, "parse", second));
    OK(rill_trace_counter(rt, "loss", 0.25));
    FAILS(rill_trace_counter(rt, "loss", NAN), RILL_ERR_INVALID, "nan");
    FAILS(rill_trace_span(rt, "late", INT64_MAX), RILL_ERR_INVALID, "future");
    stop_and_load("trace.json");
    EXPECT(count_spans("user", "load", "spans") == 1 && count_spans("user", "parse", "spans") == 1);
    EXPECT_EQ(count_spans("user", "loss", NULL), 1);
}

TEST(annotations_arrows_throttling_and_memory_are_recorded)
{
    start(RILL_OPTIONS(.trace = scratch("trace.json"), .workers = 1, .window = 4));
    rill_data *data = fresh(MIB);
    for (int i = 0; i < 10; i++)
        OK(rill_submit(group, RILL_TASK(.cpu = set_to_seven, .annotation = "row 7",
                                        ACCESSES({data, RILL_WRITE}))));
    stop_and_load("trace.json");
    EXPECT_EQ(count_spans("flow", NULL, NULL), 2 * 9);
    EXPECT(count_spans("memory", "host memory", NULL) && count_spans("throttle", "window", NULL));
    char *text = read_file(scratch("trace.json"));
    EXPECT_TEXT(text, "\"annotation\":\"row 7\"");
    free(text);
}
