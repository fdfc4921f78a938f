/* A program for each finding. Each is far past what it takes, and may have others besides. */
#include "tests/report.h"

static void expect_finding(const char *kind, const char *text)
{
    make_report();
    const json_t *finding = entry_in("findings", "kind", kind);
    EXPECT_TEXT(words(finding, "what"), text);
    EXPECT(figure(finding, "cost_us") > 0 && *words(finding, "advice"));
}

TEST(a_healthy_program_has_none)
{
    RECORD(.workers = 2);
    for (int i = 0; i < 400; i++)
        submit_nap(group, "nap", 8, NULL, 0);
    make_report();
    EXPECT_THAT(!json_array_size(json_object_get(report, "findings")), "%s", out);
}

TEST_IF(tasks_too_small, NOT_SANITIZED)
{
    RECORD(.workers = 1);
    atomic_int calls = 0;
    for (int i = 0; i < 50000; i++)
        OK(SPAWN(group, count_call, &calls));
    expect_finding("tasks too small", "\"count_call\"");
}

TEST(a_serial_chain)
{
    RECORD(.workers = 4);
    rill_data *data = fresh(8);
    for (int i = 0; i < 50; i++)
        submit_nap(group, "link", 10, data, RILL_WRITE);
    expect_finding("serial chain", "\"link\"");
}

TEST(a_slow_submitter)
{
    RECORD(.workers = 4);
    for (int i = 0; i < 30; i++, sleep_ms(10))
        submit_nap(group, "nap", 1, NULL, 0);
    expect_finding("slow submitter", "between submits");
    EXPECT(figure(entry_in("waiting", "cause", "the program"), "idle_us") > 0);
}

TEST(a_straggler)
{
    RECORD(.workers = 4);
    for (int i = 0; i < 40; i++)
        submit_nap(group, "nap", i == 39 ? 400 : 2, NULL, 0);
    expect_finding("straggler", "where most take");
    EXPECT(!entry_in("findings", "kind", "serial chain"));
}

static rill_status nap_unevenly(size_t begin, size_t end UNUSED, void *arg UNUSED)
{
    sleep_ms(begin == 9 ? 400 : 1);
    return RILL_OK;
}

TEST(a_straggler_in_a_loop)
{
    RECORD(.workers = 4);
    OK(rill_parallel_for(rt, 64, 1, nap_unevenly, NULL));
    expect_finding("straggler", "A piece of \"parallel_for\"");
    EXPECT(figure(report, "span_us") >= 400000);
}

static rill_status do_nothing(void *queue UNUSED, void *const buffers[] UNUSED, void *arg UNUSED)
{
    return RILL_OK;
}

/* In this order, though a device would rather finish with the data that it has. */
static void submit_to_device(rill_data *data)
{
    static rill_data *order;
    order = order ? order : fresh(8);
    OK(rill_submit(
        group, RILL_TASK(.name = "kernel", .device = rill_device_find(rt, "test:0"),
                         .variant = RILL_TASK_VARIANT(.backend = "test", .function = do_nothing),
                         ACCESSES({data, RILL_READ_WRITE}, {order, RILL_WRITE}))));
}

static char blocks[3][64 * KIB];

TEST_EACH(data_bouncing_but_not_data_that_stays, 2, ANYWHERE)
{
    RECORD(.workers = 2);
    rill_data *data = WRAP(blocks[0]);
    for (int i = 0; i < 8; i++) {
        submit_to_device(data);
        submit_nap(group, "on the host", 0, data, variant ? RILL_READ : RILL_READ_WRITE);
    }
    if (variant)
        make_report(), EXPECT(!entry_in("findings", "kind", "data bouncing"));
    else
        expect_finding("data bouncing", "7 times, 448 KiB in all");
}

TEST(data_bouncing_through_waits)
{
    RECORD(.workers = 2);
    rill_data *data = WRAP(blocks[0]);
    for (int i = 0; i < 6; i++) {
        submit_to_device(data);
        OK(rill_wait(group));
    }
    expect_finding("data bouncing", "5 times, 320 KiB in all");
    EXPECT_EQ(figure(entry_in("names", "name", "download"), "path_count"), 6);
}

TEST(eviction_thrash)
{
    RECORD(.device_memory = 2 * sizeof *blocks + KIB);
    rill_data *data[] = {WRAP(blocks[0]), WRAP(blocks[1]), WRAP(blocks[2])};
    for (int i = 0; i < 12; i++)
        submit_to_device(data[i % 3]);
    expect_finding("eviction thrash", "9 times, 576 KiB in all");
    EXPECT(!entry_in("findings", "kind", "data bouncing"));
}

static void sum_of_exp(void)
{
    float values[6] = {0}, total;
    rill_tensor *x = rill_from(s, RILL_FLOAT32, RILL_SHAPE(6), values, sizeof values);
    OK(rill_read(rill_sum(s, rill_exp(s, x), RILL_ALL_AXES, false), &total, sizeof total));
}

TEST(a_fall_back)
{
    RECORD(.device = "test:0");
    sum_of_exp();
    expect_finding("fall-back", "\"exp+sum\"");
}

/* PoCL keeps a cache of its own. */
TEST_IF(compile_time, NEEDS_OPENCL)
{
    setenv("POCL_KERNEL_CACHE", "0", 1);
    start(RILL_OPTIONS(.device = test_device, .cache = "off"));
    OK(rill_trace_start(rt, scratch("run.json")));
    sum_of_exp();
    expect_finding("compile time", "\"compile exp+sum\"");
    EXPECT(entry_in("tracks", "kind", "queue"));
}

TEST_IF(the_manuals_slow_program_is_mended_by_the_advice, NOT_SANITIZED)
{
    EXPECT_EQ(run("RILL_WORKERS=4 RILL_TRACE=slow.json primes && rill report slow.json"), 0);
    EXPECT(strstr(out, "14630843 primes") && strstr(out, "serial chain") &&
           strstr(out, "RILL_REDUCE"));
    EXPECT_EQ(run("RILL_WORKERS=4 RILL_TRACE=fast.json primes --reduce && rill report fast.json"),
              0);
    EXPECT(strstr(out, "14630843 primes") && !strstr(out, "serial chain"));
}
