/* The graph that a report finds in a real run. Where a path depends on which task is longer, the
 * test asks the tasks, or makes the path the only one with all of them. */
#include "tests/report.h"

#include <math.h>

#define EXPECT_PATH(names) \
    EXPECT_THAT(!strcmp(critical_path(), names), "the path is %s", critical_path())

enum { JOBS = 40, CELLS = 12 };

static struct job {
    char name[8];
    size_t reads, writes;
    double nap, measured, traced;
} jobs[JOBS];

TASK(do_job)
{
    struct job *job = arg;
    int64_t start = rill_trace_clock();
    sleep_ms(job->nap);
    job->measured = (double)(rill_trace_clock() - start) / 1000;
    return RILL_OK;
}

/* The longest chain by one of the two times; its names go in `path`. */
static double longest_chain(bool as_traced, char path[])
{
    double end[JOBS + 1] = {0};
    size_t before[JOBS], last = JOBS;
    for (size_t j = 0; j < JOBS; j++) {
        const struct job *b = &jobs[j];
        before[j] = JOBS;
        for (const struct job *a = jobs; a < b; a++)
            if ((a->writes == b->reads || a->writes == b->writes || a->reads == b->writes) &&
                end[a - jobs] > end[before[j]])
                before[j] = (size_t)(a - jobs);
        end[j] = end[before[j]] + (as_traced ? b->traced : b->measured);
        last = end[j] > end[last] ? j : last;
    }
    *path = '\0';
    for (size_t j = last; j < JOBS; j = before[j]) {
        memmove(path + 4, path, strlen(path) + 1);
        memcpy(mempcpy(path, jobs[j].name, 3), " ", 1);
    }
    return end[last];
}

/* In the last variant, each task has finished before the next is submitted. */
TEST_EACH(a_random_graph_has_the_known_path_work_and_span, 4, ANYWHERE)
{
    RECORD(.workers = worker_counts[variant]);
    uint64_t seed = 7 + (uint64_t)variant;
    int64_t cells[CELLS];
    rill_data *data[CELLS];
    for (size_t i = 0; i < CELLS; i++)
        data[i] = WRAP(cells[i]);
    for (struct job *job = jobs; job < jobs + JOBS; job++) {
        job->reads = random_below(&seed, CELLS);
        job->writes = (job->reads + 1 + random_below(&seed, CELLS - 1)) % CELLS;
        job->nap = 2 + (double)random_below(&seed, 8);
        snprintf(job->name, sizeof job->name, "j%02d", (int)(job - jobs));
        OK(rill_submit(group, RILL_TASK(.name = job->name, .cpu = do_job, .arg = job,
                                        ACCESSES({data[job->reads], RILL_READ},
                                                 {data[job->writes], RILL_READ_WRITE}))));
        if (variant == 3)
            sleep_ms(job->nap + 3);
    }
    make_report();
    double work = 0;
    for (struct job *job = jobs; job < jobs + JOBS; job++) {
        job->traced = figure(entry_in("names", "name", job->name), "total_us");
        work += job->measured;
    }
    char path[4 * JOBS + 1];
    EXPECT_EQ(figure(report, "tasks"), JOBS);
    EXPECT(fabs(figure(report, "work_us") / work - 1) < 0.05);
    EXPECT(fabs(figure(report, "span_us") / longest_chain(false, path) - 1) < 0.05);
    EXPECT(fabs(figure(report, "span_us") - longest_chain(true, path)) < 0.01);
    EXPECT(figure(report, "wall_us") >= figure(report, "span_us"));
    EXPECT_PATH(path);
}

TASK(family)
{
    submit_nap(rill_call_group(call), "child", 2, NULL, 0);
    OK(rill_wait(rill_call_group(call)));
    submit_nap(rill_call_group(call), "late child", 2, NULL, 0);
    return RILL_OK;
}

TEST_WITH_WORKERS(waits_holds_events_and_children_are_dependencies)
{
    OK(rill_trace_start(rt, scratch("run.json")));
    int64_t cell = 0;
    rill_data *data = WRAP(cell);
    rill_event *event;
    atomic_int calls = 0;
    submit_nap(group, "waited", 1, NULL, 0);
    OK(rill_wait(group));
    submit_nap(group, "read back", 1, data, RILL_WRITE);
    read_cell(data);
    OK(rill_submit(group,
                   RILL_TASK(.name = "signal", .cpu = count_call, .arg = &calls, .event = &event)));
    OK(rill_submit(group, RILL_TASK(.name = "family", .cpu = family, .after = &event, .n_after = 1,
                                    ACCESSES({data, RILL_WRITE}))));
    rill_event_release(event);
    submit_nap(group, "last", 1, data, RILL_READ);
    make_report();
    EXPECT_PATH("waited read back signal family child family late child last ");
}

TEST(a_writer_comes_after_any_number_of_readers)
{
    RECORD(.workers = 2);
    int64_t cell = 0;
    rill_data *data = WRAP(cell);
    atomic_int calls = 0;
    submit_nap(group, "first", 1, data, RILL_WRITE);
    submit_nap(group, "slow reader", 500, data, RILL_READ);
    for (int i = 0; i < 5000; i++)
        OK(SUBMIT(group, count_call, &calls, {data, RILL_READ}));
    submit_nap(group, "last", 1, data, RILL_WRITE);
    make_report();
    EXPECT_PATH("first slow reader last ");
    EXPECT_EQ(figure(report, "tasks"), 5003);
}

TEST(commuting_tasks_form_a_chain)
{
    RECORD(.workers = 3);
    int64_t cell = 0;
    rill_data *data = WRAP(cell);
    for (int i = 0; i < 4; i++)
        submit_nap(group, "c", 1, data, RILL_COMMUTE);
    make_report();
    EXPECT_PATH("c c c c ");
}

static rill_status nap_through(size_t begin, size_t end, void *arg UNUSED)
{
    sleep_ms(10 * (double)(end - begin));
    return RILL_OK;
}

TEST_WITH_WORKERS(a_loop_is_as_parallel_as_it_has_pieces)
{
    OK(rill_trace_start(rt, scratch("run.json")));
    OK(rill_parallel_for(rt, 32, 2, nap_through, NULL));
    make_report();
    EXPECT_PATH("parallel_for ");
    EXPECT(fabs(figure(report, "parallelism") - 16) < 1e-6 && figure(report, "work_us") >= 320000);
}

static rill_status compute_through(size_t begin, size_t end, void *arg UNUSED)
{
    int64_t until = clock_read(CLOCK_THREAD_CPUTIME_ID) + 10 * MILLISECOND * (int64_t)(end - begin);
    while (clock_read(CLOCK_THREAD_CPUTIME_ID) < until) {
    }
    return RILL_OK;
}

static rill_status loop_within(size_t begin UNUSED, size_t end UNUSED, void *arg)
{
    return rill_parallel_for(rt, 2, 1, compute_through, arg);
}

TEST(a_loop_whose_pieces_use_rill_is_parallel_too)
{
    RECORD(.workers = 1);
    OK(rill_parallel_for(rt, 16, 1, loop_within, NULL));
    make_report();
    const json_t *on_four = json_array_get(json_object_get(report, "predicted"), 2);
    EXPECT(figure(report, "parallelism") > 8);
    EXPECT(figure(on_four, "wall_us") < figure(report, "work_us") / 2);
}

static void nap_when_done(void *arg UNUSED, rill_status status UNUSED)
{
    sleep_ms(10);
}

TEST(a_callback_is_work_on_the_path)
{
    RECORD(.workers = 2);
    int64_t cell = 0;
    rill_data *data = WRAP(cell);
    for (int i = 0; i < 3; i++)
        OK(rill_submit(group, RILL_TASK(.cpu = increment, .done = nap_when_done,
                                        ACCESSES({data, RILL_READ_WRITE}))));
    make_report();
    EXPECT(figure(report, "tasks") == 3 && figure(report, "span_us") >= 30000);
    EXPECT_PATH("unnamed done unnamed done unnamed done ");
}

TASK(stop_among_children)
{
    for (int i = 0; i < 3; i++) {
        submit_nap(rill_call_group(call), "child", 1, NULL, 0);
        OK(rill_wait(rill_call_group(call)));
    }
    return rill_trace_stop(rt);
}

TEST_WITH_WORKERS(the_waits_of_an_unfinished_task_are_dependencies)
{
    OK(rill_trace_start(rt, scratch("run.json")));
    OK(SPAWN(group, stop_among_children, NULL));
    OK(rill_wait(group));
    make_report();
    EXPECT_PATH("child child child ");
    EXPECT_EQ(figure(report, "tasks"), 3);
}

TEST(tasks_from_before_the_recording_bring_a_warning)
{
    start(RILL_OPTIONS(.workers = 1));
    submit_nap(group, "early", 1, NULL, 0);
    OK(rill_trace_start(rt, scratch("run.json")));
    stop();
    EXPECT_EQ(run("rill report run.json"), 0);
    EXPECT_TEXT(errors, "before the recording began");
}

static rill_status pass(rill_batch_item *item UNUSED)
{
    return RILL_OK;
}

static rill_status compute_slowly(rill_batch_item *item)
{
    sleep_ms(item->index == 2 ? 500 : 0);
    return RILL_OK;
}

TEST(a_batch_is_read_and_written_in_order)
{
    RECORD(.workers = 2);
    OK(rill_batch_run(
        group, RILL_BATCH(.read = pass, .compute = compute_slowly, .write = pass, .count = 4)));
    make_report();
    EXPECT_EQ(figure(report, "stages"), 12);
    EXPECT_TEXT(critical_path(), "compute write write ");
    EXPECT(!strncmp(critical_path(), "read ", 5));
}

TEST_IF(ops_and_their_copies_are_on_the_path, ON_EACH_DEVICE)
{
    RECORD(.device = test_device, .separate_buffers = 1, .cache = "off");
    float values[6] = {0}, total;
    rill_tensor *x = rill_from(s, RILL_FLOAT32, RILL_SHAPE(2, 3), values, sizeof values);
    OK(rill_read(rill_sum(s, rill_exp(s, x), RILL_ALL_AXES, false), &total, sizeof total));
    make_report();
    EXPECT_PATH(strcmp(test_device, "cpu") ? "upload compile exp+sum exp+sum download "
                                           : "exp+sum ");
    EXPECT_EQ(figure(report, "tasks"), 1);
    EXPECT_EQ(figure(report, "copied_bytes"), strcmp(test_device, "cpu") ? 28 : 0);
    EXPECT_EQ(run("grep -F 'float32[2, 3] -> float32[]' run.json"), 0);
}

TEST(failed_and_skipped_tasks_are_counted)
{
    RECORD(.workers = 2);
    int64_t cell = 0;
    rill_data *data = WRAP(cell);
    OK(SUBMIT(group, go_wrong, NULL, {data, RILL_WRITE}));
    OK(SUBMIT(group, increment, NULL, {data, RILL_READ_WRITE}));
    FAILS(rill_wait(group), RILL_ERR_IO, "fire");
    make_report();
    EXPECT(figure(report, "tasks") == 2 && figure(report, "failed") == 2);
}

TEST(a_recording_can_start_and_stop_among_running_tasks)
{
    start(RILL_OPTIONS(.workers = 3));
    int64_t cells[4] = {0};
    rill_data *data[] = {WRAP(cells[0]), WRAP(cells[1]), WRAP(cells[2]), WRAP(cells[3])};
    for (int i = 0; i < 20000; i++) {
        OK(SUBMIT(group, increment, NULL, {data[i % 4], RILL_READ_WRITE}));
        if (i % 500 == 0)
            submit_nap(group, "nap", 0.2, data[i % 3], RILL_READ);
        if (i % 250 == 0)
            OK(i % 500 ? rill_trace_stop(rt) : rill_trace_start(rt, scratch("run.json")));
    }
    OK(rill_wait(group));
    OK(rill_trace_start(rt, scratch("run.json")));
    FAILS(rill_trace_start(rt, scratch("other.json")), RILL_ERR_INVALID, "recording already");
    submit_nap(group, "within", 1, data[0], RILL_WRITE);
    OK(rill_wait(group));
    OK(rill_trace_stop(rt));
    submit_nap(group, "beyond", 1, data[0], RILL_WRITE);
    make_report();
    EXPECT_PATH("within ");
    EXPECT(figure(report, "tasks") == 1 && cells[3] == 5000);
}

TEST_EACH(totals_cover_every_task_of_a_long_run, 1, NOT_SANITIZED)
{
    RECORD(.workers = 2);
    int64_t cell = 0, count = test_full ? 3000000 : 150000;
    rill_data *data = WRAP(cell);
    for (int64_t i = 0; i < count; i++)
        OK(SUBMIT(group, increment, NULL, {data, RILL_READ_WRITE}));
    stop();
    EXPECT(peak_memory_mib() < 100);
    EXPECT_EQ(run("rill report run.json"), 0);
    EXPECT_TEXT(out, test_full ? "tasks 3,000,000," : "tasks 150,000,");
    EXPECT_TEXT(out, test_full ? "3,000,000 × increment" : "150,000 × increment");
}

TEST(a_trace_shows_the_tile_tasks_of_factorisations)
{
    RECORD(.workers = 2);
    rill_tensor *a = rill_eye(s, RILL_FLOAT32, 512, 512, 0);
    OK(rill_eval(rill_cholesky(s, a, false)));
    OK(rill_eval(rill_det(s, a)));
    OK(rill_eval(rill_qr(s, a, false, NULL)));
    make_report();
    EXPECT_EQ(figure(entry_in("names", "name", "potrf"), "count"), 4);
    EXPECT_EQ(figure(entry_in("names", "name", "getrf"), "count"), 4);
    EXPECT_EQ(figure(entry_in("names", "name", "geqrt"), "count"), 8);
    /* Which tiles the path takes between the first panel and the last depends on their times. */
    EXPECT_TEXT(critical_path(), "potrf trsm gemm");
    EXPECT_TEXT(critical_path(), "gemm potrf");
}
