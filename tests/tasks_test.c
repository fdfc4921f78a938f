/* Order, failure, cancelling and waiting, for tasks at the top level. */
#include "scheduler/workers/worker.h"
#include "tests/test.h"

#include <pthread.h>

TASK(append_digit)
{
    CELL(0) = CELL(0) * 10 + *(int *)arg;
    return RILL_OK;
}

TEST_WITH_WORKERS(updates_run_in_submission_order_with_copied_arguments)
{
    int64_t cell = 0;
    rill_data *data = WRAP(cell);
    for (int digit = 1; digit <= 9; digit++)
        OK(rill_submit(group,
                       RILL_TASK(.cpu = append_digit, .arg = &digit, .arg_size = sizeof digit,
                                 ACCESSES({data, RILL_READ_WRITE}))));
    OK(rill_wait(group));
    EXPECT_EQ(cell, 123456789);
}

TASK(meet)
{
    atomic_fetch_add((atomic_int *)arg, 1);
    await_count(arg, 4);
    return RILL_OK;
}

TEST(readers_run_at_the_same_time)
{
    start(RILL_OPTIONS(.workers = 4));
    atomic_int present = 0;
    rill_data *data = fresh(8);
    OK(SUBMIT(group, set_to_seven, NULL, {data, RILL_WRITE}));
    for (int i = 0; i < 4; i++)
        OK(SUBMIT(group, meet, &present, {data, RILL_READ}));
    OK(rill_wait(group));
    EXPECT_EQ(present, 4);
}

TASK(sum_all)
{
    for (int i = 1; i < 300; i++)
        CELL(0) += CELL(i);
    EXPECT((uintptr_t)arg % 64 == 0 && ((char *)arg)[4999] == 'z');
    return RILL_OK;
}

TEST_WITH_WORKERS(a_task_may_be_large_and_name_a_datum_twice)
{
    int64_t cells[100];
    rill_access access[300];
    char arg[5000] = {[4999] = 'z'};
    for (int i = 0; i < 300; i++) {
        if (i < 100)
            cells[i] = i;
        access[i] = (rill_access){i < 100 ? WRAP(cells[i]) : access[i % 100].data,
                                  i ? RILL_READ : RILL_WRITE};
    }
    OK(rill_submit(group, RILL_TASK(.cpu = sum_all, .arg = arg, .arg_size = sizeof arg,
                                    .access = access, .n_access = 300)));
    OK(rill_wait(group));
    EXPECT_EQ(cells[0], (4950 * 2 + 4950) * 2 + 4950);
}

TEST_WITH_WORKERS(a_failure_stops_only_what_depends_on_it)
{
    int64_t other = 0;
    rill_data *a = fresh(8), *b = fresh(8), *unrelated = WRAP(other);
    rill_group *second = rill_group_new(rt);
    OK(SUBMIT(group, go_wrong, NULL, {a, RILL_WRITE}));
    OK(SUBMIT(second, copy_cell, NULL, {b, RILL_WRITE}, {a, RILL_READ}));
    OK(SUBMIT(group, increment, NULL, {unrelated, RILL_READ_WRITE}));
    FAILS(rill_wait(group), RILL_ERR_IO, "task \"go_wrong\" failed: the disk is on fire");
    FAILS(rill_wait(second), RILL_ERR_IO,
          "task \"copy_cell\" was skipped: task \"go_wrong\" failed");
    EXPECT_EQ(other, 1);
    FAILS(rill_data_read(b, &other, 8), RILL_ERR_IO, "on fire");
    OK(SUBMIT(group, set_to_seven, NULL, {b, RILL_WRITE}));
    EXPECT_EQ(read_cell(b), 7);
    OK(rill_group_free(second));
}

TASK(fail_silently)
{
    sleep_ms(*(int *)arg ? 0 : 20); /* the first to be submitted is the last to fail */
    return *(int *)arg % 3 == 0 ? RILL_ERR_TASK : RILL_OK;
}

TEST_WITH_WORKERS(all_failures_are_listed_in_submission_order)
{
    rill_fail(RILL_ERR_IO, "an old message");
    for (int i = 0; i < 30; i++) {
        char name[24];
        snprintf(name, sizeof name, "item %d", i);
        OK(rill_submit(
            group, RILL_TASK(.name = name, .cpu = fail_silently, .arg = &i, .arg_size = sizeof i)));
    }
    FAILS(rill_wait(group), RILL_ERR_TASK, "task \"item 0\" failed: it returned RILL_ERR_TASK");
    EXPECT_EQ(rill_group_failure_count(group), 10);
    for (size_t i = 0; i < 10; i++) {
        const rill_failure *failure = rill_group_failure(group, i);
        EXPECT_EQ(failure->index, 3 * i);
        EXPECT_EQ(strtol(failure->task + 5, NULL, 10), 3 * i);
        EXPECT(failure->status == RILL_ERR_TASK && !failure->skipped);
        EXPECT_TEXT(failure->message, failure->task);
    }
    REFUSED(rill_group_failure(group, 10), "not on record");
    OK(rill_wait(group));
    EXPECT_EQ(rill_group_failure_count(group), 0);
}

TEST(failures_past_the_limit_are_counted)
{
    start(NULL);
    for (int i = 0; i < MAX_FAILURES_KEPT + 10; i++)
        OK(SPAWN(group, go_wrong, NULL));
    FAILS(rill_wait(group), RILL_ERR_IO, "on fire");
    EXPECT_EQ(rill_group_failure_count(group), MAX_FAILURES_KEPT + 10);
    EXPECT_EQ(rill_group_failure(group, 0)->index, 0);
    EXPECT(rill_group_failure(group, MAX_FAILURES_KEPT - 1) &&
           !rill_group_failure(group, MAX_FAILURES_KEPT));
}

TASK(parse_file)
{
    char *text = read_file(arg);
    bool whole = strlen(text) == 4;
    CELL(0) = strtol(text, NULL, 10);
    free(text);
    return whole ? RILL_OK : rill_fail(RILL_ERR_FORMAT, "%s is truncated", (char *)arg);
}

TEST_WITH_WORKERS(one_truncated_file_of_forty_fails_alone)
{
    int64_t results[40] = {0}, total = 0;
    for (int i = 0; i < 40; i++) {
        char name[24];
        snprintf(name, sizeof name, "input-%d", i);
        const char *path = scratch(name);
        write_file(path, "1000", i == 17 ? 2 : 4);
        rill_data *parsed = fresh(8);
        OK(rill_submit(group, RILL_TASK(.name = name, .cpu = parse_file, .arg = (void *)path,
                                        .arg_size = strlen(path) + 1, .flags = RILL_BLOCKING,
                                        ACCESSES({parsed, RILL_WRITE}))));
        OK(SUBMIT(group, copy_cell, NULL, {WRAP(results[i]), RILL_WRITE}, {parsed, RILL_READ}));
    }
    FAILS(rill_wait(group), RILL_ERR_FORMAT, "input-17 is truncated");
    EXPECT(rill_group_failure_count(group) == 2 && rill_group_failure(group, 1)->skipped);
    for (int i = 0; i < 40; i++)
        total += results[i];
    EXPECT_EQ(total, 39000);
}

TEST_WITH_WORKERS(reading_what_nothing_wrote_names_the_task_and_the_datum)
{
    rill_data *data = fresh(8);
    OK(rill_data_set_name(data, "totals"));
    OK(SUBMIT(group, increment, NULL, {data, RILL_READ_WRITE}));
    FAILS(rill_wait(group), RILL_ERR_INVALID,
          "task \"increment\" failed: it reads datum \"totals\", which nothing has written");
}

static void note_status(void *arg, rill_status status)
{
    atomic_fetch_add((atomic_int *)arg + status, 1);
}

TEST_WITH_WORKERS(done_is_called_once_whatever_happens)
{
    atomic_int seen[16] = {0};
    rill_data *data = fresh(8);
    rill_task task = *RILL_TASK(.cpu = set_to_seven, .arg = seen, .done = note_status,
                                ACCESSES({data, RILL_WRITE}));
    OK(rill_submit(group, &task));
    task.cpu = go_wrong;
    OK(rill_submit(group, &task));
    task.access = &(rill_access){data, RILL_READ};
    OK(rill_submit(group, &task));
    task.cpu = NULL;
    FAILS(rill_submit(group, &task), RILL_ERR_INVALID, "no function");
    FAILS(rill_submit(NULL, &task), RILL_ERR_INVALID, "NULL");
    FAILS(rill_wait(group), RILL_ERR_IO, "on fire");
    EXPECT(seen[RILL_OK] == 1 && seen[RILL_ERR_IO] == 2 && seen[RILL_ERR_INVALID] == 2);
}

TEST(misuse_is_refused_by_name_and_reported_by_the_wait)
{
    start(NULL);
    rill_data *data = fresh(8), *frozen = rill_data_of(rill_scalar(s, 1));
    const struct {
        rill_task task;
        rill_status status;
        const char *message;
    } cases[] = {
        {{ACCESSES({NULL, RILL_READ})}, RILL_ERR_INVALID, "the datum of access 0 is NULL"},
        {{ACCESSES({data, 0})}, RILL_ERR_INVALID, "unknown mode 0"},
        {{ACCESSES({data, RILL_READ}, {data, 99})},
         RILL_ERR_INVALID,
         "access 1 has the unknown mode 99"},
        {{ACCESSES({data, RILL_REDUCE})}, RILL_ERR_INVALID, "has no reduction"},
        {{ACCESSES({frozen, RILL_WRITE})}, RILL_ERR_INVALID, "can only be read"},
        {{.n_access = 2}, RILL_ERR_INVALID, "list of 2 accesses is NULL"},
        {{.n_access = SIZE_MAX}, RILL_ERR_LIMIT, "limits"},
        {{.arg_size = 4}, RILL_ERR_INVALID, "argument of 4 bytes is NULL"},
        {{.arg = &data, .arg_size = SIZE_MAX}, RILL_ERR_LIMIT, "limits"},
        {{.flags = 1 << 9}, RILL_ERR_UNSUPPORTED, "flags"},
        {{.n_after = 1}, RILL_ERR_INVALID, "event 0 is NULL"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        rill_task task = cases[i].task;
        task.size = sizeof task, task.name = "careless", task.cpu = increment;
        FAILS(rill_submit(group, &task), cases[i].status, cases[i].message);
        FAILS(rill_wait(group), cases[i].status, "task \"careless\" was refused");
    }
    FAILS(rill_submit(group, NULL), RILL_ERR_INVALID, "NULL");
    FAILS(rill_wait(group), RILL_ERR_INVALID, "NULL");
    rill_data_release(frozen);
}

TEST_WITH_WORKERS(a_refused_writer_leaves_no_stale_value)
{
    int64_t early = 0, value;
    rill_data *data = fresh(8);
    OK(SUBMIT(group, set_to_seven, NULL, {data, RILL_WRITE}));
    OK(SUBMIT(group, copy_cell, NULL, {WRAP(early), RILL_WRITE}, {data, RILL_READ}));
    FAILS(SUBMIT(group, copy_cell, NULL, {data, RILL_WRITE}, {NULL, RILL_READ}), RILL_ERR_INVALID,
          "NULL");
    FAILS(rill_data_read(data, &value, sizeof value), RILL_ERR_INVALID, "was refused");
    FAILS(rill_wait(group), RILL_ERR_INVALID, "was refused");
    EXPECT_EQ(early, 7);
    OK(rill_data_write(data, &(int64_t){3}, 8));
    EXPECT_EQ(read_cell(data), 3);
}

TASK(poll_until_cancelled)
{
    atomic_store((atomic_int *)arg, 1);
    while (!rill_call_is_cancelled(call))
        sleep_ms(0.1);
    return RILL_OK;
}

TEST(cancelling_skips_what_has_not_started_until_the_wait)
{
    start(RILL_OPTIONS(.workers = 2));
    atomic_int running = 0;
    int64_t cell = 0;
    rill_data *data = WRAP(cell);
    OK(SUBMIT(group, poll_until_cancelled, &running, {data, RILL_READ_WRITE}));
    for (int i = 0; i < 100; i++)
        OK(SUBMIT(group, increment, NULL, {data, RILL_READ_WRITE}));
    await_count(&running, 1);
    rill_group_cancel(group);
    OK(SPAWN(group, count_call, &running));
    FAILS(rill_wait(group), RILL_ERR_CANCELLED, "task \"increment\" was cancelled");
    EXPECT(cell == 0 && running == 1 && rill_group_failure_count(group) == 101);
    FAILS(rill_data_read(data, &cell, sizeof cell), RILL_ERR_CANCELLED, "cancelled");
    OK(SPAWN(group, count_call, &running));
    OK(rill_wait(group));
    EXPECT_EQ(running, 2);
}

TEST(a_wait_may_time_out_and_be_tried_again)
{
    start(RILL_OPTIONS(.workers = 2));
    struct gate gate = {0};
    OK(SPAWN(group, go_wrong, NULL));
    OK(SPAWN(group, pass_gate, &gate));
    FAILS(rill_wait_for(group, 0), RILL_ERR_TIMEOUT, "timed out");
    FAILS(rill_wait_for(group, 0.02), RILL_ERR_TIMEOUT, "timed out");
    atomic_store(&gate.open, true);
    FAILS(rill_wait_for(group, 1e300), RILL_ERR_IO, "on fire");
    OK(rill_wait_for(group, -1));
}

TEST(with_one_worker_tasks_advance_only_inside_calls)
{
    start(RILL_OPTIONS(.workers = 1));
    atomic_int calls = 0;
    OK(SPAWN(group, count_call, &calls));
    sleep_ms(20);
    EXPECT_EQ(calls, 0);
    OK(rill_wait_for(group, 60));
    EXPECT_EQ(calls, 1);
}

TEST_EACH(a_submit_wakes_a_worker_that_is_falling_asleep, 2, ANYWHERE)
{
    start(RILL_OPTIONS(.workers = 2));
    atomic_int calls = 0;
    uint64_t seed = 1;
    for (int i = 1; i <= 3000; i++) {
        int64_t until =
            clock_now() + SPIN_TIME * 3 / 4 + (int64_t)random_below(&seed, SPIN_TIME / 2);
        while (clock_now() < until) {
        }
        /* Neither kind of task runs within the submit, and no other call follows. */
        if (variant)
            OK(rill_submit(group, RILL_TASK(.cpu = count_call, .arg = &calls, .priority = 1)));
        else
            OK(SPAWN(group, count_call, &calls));
        cost_set(&rt->costs, count_call, 0);
        await_count(&calls, i);
    }
    OK(rill_wait(group));
}

static size_t sleepers(void)
{
    size_t count = 0;
    FOR_EACH_WORKER (seat, rt->workers)
        count += sleeper_is_asleep(&seat->sleeper);
    return count;
}

TASK(count_sleepers)
{
    while (sleepers() < 3)
        sleep_ms(1);
    return RILL_OK;
}

TEST(while_one_task_runs_the_other_workers_sleep)
{
    start(RILL_OPTIONS(.workers = 4));
    OK(SPAWN(group, count_sleepers, NULL));
    OK(rill_wait(group));
    while (sleepers() < 3) /* and so does an idle pool */
        sleep_ms(1);
}

struct flow {
    atomic_int submitted, finished, most_ahead;
};

TASK(note_lead)
{
    struct flow *flow = arg;
    int lead = flow->submitted - flow->finished++;
    if (lead > flow->most_ahead)
        flow->most_ahead = lead;
    sleep_ms(0.01);
    return RILL_OK;
}

TEST_EACH(a_fast_submitter_is_slowed_down, 4, ANYWHERE)
{
    start(RILL_OPTIONS(.workers = workers_for(variant), .window = 50));
    struct flow flow = {0};
    rill_data *data = fresh(8);
    for (int i = 0; i < 1000; i++) {
        OK(SUBMIT(group, note_lead, &flow, {data, RILL_WRITE}));
        flow.submitted++;
        if (i % 100 == 0 && rill_wait_for(group, 0))
            EXPECT_TEXT(rill_last_error(), "timed out");
    }
    OK(rill_wait(group));
    EXPECT(flow.finished == 1000 && flow.most_ahead <= 50);
}

TEST(one_long_task_does_not_stall_the_window)
{
    start(RILL_OPTIONS(.workers = 2, .window = 16));
    struct gate gate = {0};
    atomic_int calls = 0;
    OK(SPAWN(group, pass_gate, &gate));
    await_count(&gate.arrived, 1);
    for (int i = 0; i < 5000; i++)
        OK(SPAWN(group, count_call, &calls));
    EXPECT(calls >= 5000 - 16);
    atomic_store(&gate.open, true);
    OK(rill_wait(group));
}

TASK(sleep_if_asked)
{
    if (arg)
        sleep_ms(15);
    return RILL_OK;
}

TEST(a_function_that_turns_long_stops_running_within_the_submit)
{
    start(RILL_OPTIONS(.workers = 4));
    for (int i = 0; i < 20000; i++)
        OK(SPAWN(group, sleep_if_asked, NULL));
    OK(rill_wait(group));
    OK(SPAWN(group, sleep_if_asked, group));
    OK(rill_wait(group));
    EXPECT(!(cost_of(&rt->costs, sleep_if_asked) & COST_TINY));
}

static rill_data *pair[2];

TASK(advance_pair)
{
    EXPECT(CELL(0)++ == CELL(1)++);
    return RILL_OK;
}

static void *submit_pairs(void *swapped)
{
    rill_group *own = rill_group_new(rt);
    for (int i = 0; i < 5000; i++)
        OK(SUBMIT(own, advance_pair, NULL, {pair[!!swapped], RILL_READ_WRITE},
                  {pair[!swapped], RILL_READ_WRITE}));
    OK(rill_group_free(own));
    return NULL;
}

TEST_WITH_WORKERS(submits_from_many_threads_fall_in_one_order)
{
    int64_t cells[2] = {0};
    pthread_t threads[4];
    pair[0] = WRAP(cells[0]), pair[1] = WRAP(cells[1]);
    for (size_t i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, submit_pairs, i % 2 ? pair : NULL);
    for (size_t i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    EXPECT(cells[0] == 20000 && cells[1] == 20000);
}
