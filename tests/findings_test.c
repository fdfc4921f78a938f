/* Findings. Those that depend on times come from stored traces: the gallery's, and ones that are
 * written here. Those that depend on counts come from real runs. */
#include "tests/report.h"

#include <stdarg.h>

static const json_t *finding_at(size_t rank)
{
    return json_array_get(json_object_get(report, "findings"), rank);
}

static double predicted_on(size_t workers)
{
    size_t index = (size_t)__builtin_ctzl(workers);
    return figure(json_array_get(json_object_get(report, "predicted"), index), "wall_us");
}

/* ---- The gallery, as bench/gallery.py has recorded it ---- */

static void report_on_exhibit(const char *name, const char *form)
{
    char path[128];
    snprintf(path, sizeof path, "gallery/%s.%s.json.gz", name, form);
    report_on(path);
}

TEST(each_slow_program_has_its_cause_and_price_and_no_twin_has_any)
{
    copy_samples("gallery");
    char *listing = read_file(scratch("gallery/exhibits.tsv")), *rest = listing;
    size_t n_slow = 0, n_healthy = 0;
    for (char *line; *(line = strsep(&rest, "\n"));) {
        const char *name = strsep(&line, "\t"), *kind = strsep(&line, "\t");
        const char *what = strsep(&line, "\t"), *advice = line;
        report_on_exhibit(name, "mended");
        EXPECT_THAT(!finding_at(0), "%s, mended: %s", name, words(finding_at(0), "what"));
        n_healthy += !kind;
        if (!kind)
            continue;
        n_slow++;
        double mended = figure(report, "wall_us");
        report_on_exhibit(name, "slow");
        const json_t *first = finding_at(0);
        EXPECT_THAT(first && !strcmp(words(first, "kind"), kind), "%s: %.3000s", name,
                    strstr(out, "\"findings"));
        EXPECT_TEXT(words(first, "what"), what);
        EXPECT_TEXT(words(first, "advice"), advice);
        double ratio = figure(first, "cost_us") / (figure(report, "wall_us") - mended);
        EXPECT_THAT(ratio > 1 / 1.5 && ratio < 1.5, "%s is priced at %.2f of the gain", name,
                    ratio);
    }
    EXPECT(n_slow >= 20 && n_healthy >= 5);
    free(listing);
}

/* There each piece costs ten times as much to take. */
TEST(a_grain_of_one_is_found_on_sixteen_cores)
{
    copy_samples("gallery");
    report_on_exhibit("grain-of-one", "slow-on-16");
    EXPECT_TEXT(words(finding_at(0), "kind"), "tasks too small");
    EXPECT(figure(report, "workers") == 16 &&
           figure(finding_at(0), "cost_us") > 0.55 * figure(report, "wall_us"));
}

TEST(a_cause_hides_its_symptoms)
{
    static const char *const names[] = {"busy-machine", "decoding-in-read", "one-mutex",
                                        "locked-body",  "from-op-read",     "one-total"};
    copy_samples("gallery");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        report_on_exhibit(names[i], "slow");
        EXPECT_THAT(!finding_at(1), "%s: %s", names[i], words(finding_at(1), "what"));
    }
    EXPECT_TEXT(words(finding_at(0), "name"), "tally");
    EXPECT_TEXT(words(finding_at(0), "datum"), "total");
}

TEST(the_prediction_stops_at_a_lock_and_at_the_bandwidth)
{
    copy_samples("gallery");
    report_on_exhibit("one-mutex", "slow");
    EXPECT(predicted_on(128) > 0.9 * figure(report, "wall_us"));
    report_on_exhibit("one-mutex", "mended");
    EXPECT(predicted_on(128) < 0.2 * figure(report, "wall_us"));

    report_on_exhibit("large-sums", "mended");
    const json_t *add = entry_in("names", "name", "add");
    double least =
        figure(add, "count") * 3 * 64 * MIB / figure(report, "bandwidth_gb_per_s") / 1000;
    EXPECT_TEXT(words(add, "bound"), "memory");
    EXPECT(predicted_on(128) >= 0.99 * least && predicted_on(128) < 1.2 * least);
    EXPECT(run("rill report gallery/large-sums.*") == 0 && strstr(out, "memory: add, at"));
    report_on_exhibit("large-products", "mended");
    EXPECT_TEXT(words(entry_in("names", "name", "matmul"), "bound"), "arithmetic");
    EXPECT(predicted_on(128) < 0.25 * figure(report, "wall_us"));
}

/* ---- Traces of two workers, on the tracks 2 and 3, with times in milliseconds ---- */

static FILE *written;
static int last_id;

/* It is written with ' for ". */
static void RILL_PRINTF(1, 2) event(const char *format, ...)
{
    if (!written) {
        EXPECT(written = fopen(scratch("quoted"), "w"));
        fputs("[{'ph':'M','args':{'rill_trace_version':2,'workers':2}},\n"
              "{'ph':'M','name':'thread_name','tid':2,'args':{'name':'0','kind':'caller'}},\n"
              "{'ph':'M','name':'thread_name','tid':3,'args':{'name':'1','kind':'worker'}}",
              written);
        last_id = 1;
    }
    va_list values;
    va_start(values, format);
    fputs(",\n", written);
    vfprintf(written, format, values);
    va_end(values);
}

/* Its id is then `last_id`. */
static void span(const char *name, const char *category, int track, double start, double length,
                 const char *more)
{
    event("{'ph':'X','name':'%s','cat':'%s','tid':%d,'ts':%f,'dur':%f,'args':{'id':%d,'group':1,"
          "'submitted':0,'ready':0%s}}",
          name, category, track, 1000 * start, 1000 * length, written ? last_id + 1 : 2, more);
    last_id++;
}

static void absence(int track, double since, double until, double blocked, double preempted)
{
    event("{'ph':'i','cat':'cpu','tid':%d,'ts':%f,'args':{'since':%f,'blocked':%f,'preempted':%f}}",
          track, 1000 * until, 1000 * since, 1000 * blocked, 1000 * preempted);
}

/* The caller waits for it all, and the wait is a loop's if it has `parts`. */
static void report_on_events(double start, double end, int parts)
{
    event("{'ph':'X','name':'parallel_for','cat':'wait','tid':2,'ts':%f,'dur':%f,'args':{'id':1,"
          "'parts':%d}}]",
          1000 * start, 1000 * (end - start), parts);
    EXPECT(!fclose(written));
    written = NULL;
    EXPECT_EQ(run("tr \\' '\"' <quoted >run.json"), 0);
    report_on("run.json");
}

/* Ten tasks of 10 ms, and then one that takes 200 because it computes, sleeps or is preempted. */
TEST_EACH(a_long_task_is_told_by_what_it_was_doing, 3, ANYWHERE)
{
    for (int i = 0; i < 10; i++)
        span("step", "task", 2 + i % 2, 10 * (i >> 1), 10, "");
    span("step", "task", 3, 50, 200, "");
    absence(3, 49, 250, variant == 1 ? 190 : 0, variant == 2 ? 190 : 0);
    report_on_events(0, 250, 0);
    EXPECT_TEXT(words(finding_at(0), "kind"), variant == 2 ? "lost CPU time" : "straggler");
    EXPECT_EQ(figure(finding_at(0), "cost_us"), variant == 2 ? 190000 : 100000);
    EXPECT_EQ(!strstr(words(finding_at(0), "what"), "spent blocked"), variant != 1);
    EXPECT(!finding_at(1));
    EXPECT_EQ(figure(report, "blocked_us"), variant == 1 ? 190000 : 0);
    EXPECT_EQ(figure(report, "preempted_us"), variant == 2 ? 190000 : 0);
    EXPECT_EQ(predicted_on(1), variant == 2 ? 110000 : 300000);
}

TEST_EACH(a_long_piece_of_a_loop_straggles_unless_it_was_preempted, 2, ANYWHERE)
{
    span("parallel_for", "part", 2, 0, 60, ",'longest':1000,'pieces':60");
    span("parallel_for", "part", 3, 0, 460, ",'longest':401000,'pieces':60");
    absence(3, 0, 460, 0, variant ? 400 : 0);
    report_on_events(60, 460, 120);
    EXPECT_TEXT(words(finding_at(0), "what"), variant ? "no CPU" : "A piece of \"parallel_for\"");
    EXPECT(!finding_at(1));
}

/* Of its four workers, two have a CPU. */
TEST(a_price_counts_the_cpus_and_not_the_workers)
{
    event("{'ph':'M','args':{'rill_trace_version':2,'workers':4}},"
          "{'ph':'M','name':'rill_machine','args':{'cpus':2}}");
    span("step", "task", 3, 0, 100, "");
    report_on_events(0, 100, 0);
    EXPECT(figure(report, "workers") == 4 && figure(finding_at(0), "cost_us") == 50000);
}

/* The span that queues the upload lasts as long. */
TEST(an_upload_is_counted_once)
{
    event("{'ph':'M','name':'thread_name','tid':4,'args':{'name':'device','kind':'device'}},"
          "{'ph':'M','name':'thread_name','tid':5,'args':{'name':'copies','kind':'queue'}}");
    span("to", "bookkeeping", 4, 0, 10, "");
    event("{'ph':'X','name':'upload','cat':'copy','tid':5,'ts':0,'dur':10000,'args':{'for':%d}}",
          last_id);
    report_on_events(0, 10, 0);
    EXPECT_EQ(predicted_on(2), 10000);
}

/* Half of the time goes to other programs, or to the process's other threads. */
TEST_EACH(time_that_the_process_took_from_itself_is_not_lost, 2, ANYWHERE)
{
    for (int i = 0; i < 20; i++) {
        span("step", "task", 2 + i % 2, 20 * (i >> 1), 20, "");
        absence(2 + i % 2, 20 * (i >> 1), 20 * (i >> 1) + 20, 0, 10);
    }
    event("{'ph':'M','name':'rill_machine','args':{'cpus':4,'cpu_time':%d,"
          "'workers_cpu_time':200000}}",
          variant ? 400000 : 200000);
    report_on_events(0, 200, 0);
    EXPECT(variant ? !finding_at(0) : figure(finding_at(0), "cost_us") == 100000);
}

TEST_EACH(a_loop_that_waits_for_the_disk_is_not_told_of_locks, 2, ANYWHERE)
{
    for (int track = 2; track <= 3; track++) {
        span("parallel_for", "part", track, 0, 100, ",'longest':2000,'pieces':50");
        event("{'ph':'i','cat':'cpu','tid':%d,'ts':100000,'args':{'since':0,'blocked':60000,"
              "'disk':%d}}",
              track, variant ? 1 << 20 : 4096);
    }
    report_on_events(100, 100, 100);
    EXPECT_TEXT(words(finding_at(0), "advice"), variant ? "cached it" : "takes a lock");
    EXPECT_EQ(figure(finding_at(0), "cost_us"), 60000);
}

TEST(a_worker_that_sleeps_is_not_a_task_that_blocks)
{
    event("{'ph':'X','name':'sleep','cat':'sleep','tid':3,'ts':0,'dur':30000}");
    span("step", "task", 3, 30, 100, "");
    absence(3, 0, 130, 32, 0);
    report_on_events(0, 130, 0);
    EXPECT_EQ(figure(entry_in("names", "name", "step"), "blocked_us"), 2000);
}

/* Two data change places at every other step. A task's time follows from that, or does not. */
TEST_EACH(tasks_that_merely_vary_have_no_poor_locality, 2, ANYWHERE)
{
    double now = 0;
    for (int step = 0; step < 64; step++) {
        double length = (variant ? step / 2 % 2 : step % 2 == 0) ? 3 : 1;
        for (int datum = 0; datum < 2; datum++) {
            char more[64];
            snprintf(more, sizeof more,
                     step ? ",'data':[%d],'modes':'u'" : ",'data':[[%d,65536]],'modes':'u'",
                     1000 + datum);
            span("relax", "task", 2 + (datum + step / 2) % 2, now, length, more);
        }
        now += length;
    }
    report_on_events(0, now, 0);
    EXPECT(variant ? !finding_at(0) : figure(finding_at(0), "cost_us") == 62000);
    if (!variant)
        EXPECT_TEXT(words(finding_at(0), "what"),
                    "1.00 ms on the worker that last used its data, and 3.00 ms");
}

/* Each task names a larger datum too, which it only reads. */
TEST(a_chain_through_a_datum_with_no_name_gives_its_size)
{
    span("link", "task", 3, 0, 10, ",'data':[[100,4096,'table'],[101,8]],'modes':'ru'");
    for (int i = 1; i < 10; i++) {
        char more[64];
        snprintf(more, sizeof more, ",'after':[%d],'data':[100,101],'modes':'ru'", last_id);
        span("link", "task", 3, 10 * i, 10, more);
    }
    report_on_events(0, 100, 0);
    EXPECT_TEXT(words(finding_at(0), "what"), "updates one datum of 8 bytes");
    EXPECT_EQ(figure(finding_at(0), "cost_us"), 50000);
}

/* Each kernel takes 10 ms, and its input is copied meanwhile, in 8. */
TEST(an_upload_beside_the_kernel_before_is_not_on_the_path)
{
    event("{'ph':'M','name':'thread_name','tid':4,'args':{'name':'device','kind':'device'}},"
          "{'ph':'M','name':'thread_name','tid':5,'args':{'name':'copies','kind':'queue'}},"
          "{'ph':'M','name':'thread_name','tid':6,'args':{'name':'compute','kind':'queue'}}");
    for (int i = 0; i < 10; i++) {
        char more[64];
        snprintf(more, sizeof more, ",'name':'kernel','after':[%d]", i ? last_id : 0);
        span("launch", "launch", 4, 10 * i, 8, more);
        event(
            "{'ph':'X','name':'upload','cat':'copy','tid':5,'ts':%d,'dur':8000,'args':{'for':%d}},"
            "{'ph':'X','name':'kernel','cat':'task','tid':6,'ts':%d,'dur':10000,'args':{'for':%d}}",
            10000 * i, last_id, 10000 * i + 8000, last_id);
    }
    report_on_events(0, 108, 0);
    EXPECT(figure(report, "span_us") == 108000 && predicted_on(2) == 108000);
}

/* ---- Real runs ---- */

static void expect_finding(const char *kind, const char *text)
{
    make_report();
    const json_t *finding = entry_in("findings", "kind", kind);
    EXPECT_TEXT(words(finding, "what"), text);
    EXPECT(figure(finding, "cost_us") > 0 && *words(finding, "advice"));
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
           strstr(out, "\"total\"") && strstr(out, "RILL_REDUCE"));
    EXPECT_EQ(run("RILL_WORKERS=4 RILL_TRACE=fast.json primes --reduce && rill report fast.json"),
              0);
    EXPECT(strstr(out, "14630843 primes") && !strstr(out, "serial chain"));
}
