/* Tasks that outlast their function, polling for their ends, and batch items that are delegated. */
#include "tests/test.h"

#include <pthread.h>

static _Atomic(rill_call *) deferred[64];
static void *_Atomic cells[64];
static atomic_int n_deferred;

TASK(put_off)
{
    static atomic_int next;
    int i = next++;
    OK(rill_call_defer(call));
    cells[i] = arg ? buffers[0] : NULL;
    deferred[i] = call;
    n_deferred++;
    return RILL_OK;
}

/* Well after the waiter could have taken the silence for a deadlock. */
static void *complete_late(void *fails)
{
    await_count(&n_deferred, 1);
    sleep_ms(30);
    *(int64_t *)cells[0] = 41;
    rill_call_complete(deferred[0], fails ? rill_fail(RILL_ERR_IO, "the line is down") : RILL_OK);
    return NULL;
}

static char cause[256];

static void note_cause(void *arg UNUSED, rill_status status)
{
    snprintf(cause, sizeof cause, "%s", status ? rill_last_error() : "none");
}

TEST_EACH(another_thread_completes_or_fails_a_task, 4, ANYWHERE)
{
    start(RILL_OPTIONS(.workers = 1 + (size_t)variant / 2));
    rill_data *cell = fresh(8);
    pthread_t thread;
    pthread_create(&thread, NULL, complete_late, variant % 2 ? &thread : NULL);
    OK(rill_submit(group, RILL_TASK(.name = "fetch", .cpu = put_off, .arg = cell,
                                    .done = note_cause, ACCESSES({cell, RILL_WRITE}))));
    OK(SUBMIT(group, increment, NULL, {cell, RILL_READ_WRITE}));
    const char *expected = variant % 2 ? "task \"fetch\" failed: the line is down" : "none";
    FAILS(rill_wait(group), variant % 2 ? RILL_ERR_IO : RILL_OK, expected);
    EXPECT(!strcmp(cause, expected) && (variant % 2 || read_cell(cell) == 42));
    stop(); /* perhaps before the thread has left rill_call_complete() */
    pthread_join(thread, NULL);
}

static void complete_any(void *context UNUSED)
{
    for (int i = 0; i < n_deferred; i++)
        rill_call_complete(atomic_exchange(&deferred[i], NULL), RILL_OK);
}

TEST_EACH(a_poll_completes_tasks, 4, ANYWHERE)
{
    start(RILL_OPTIONS(.workers = workers_for(variant), .poll = complete_any));
    int64_t value = 0;
    rill_data *cell = WRAP(value);
    for (int i = 0; i < 60; i++) {
        OK(SUBMIT(group, put_off, NULL, {cell, RILL_READ_WRITE}));
        OK(SUBMIT(group, increment, NULL, {cell, RILL_READ_WRITE}));
    }
    OK(rill_wait(group));
    EXPECT_EQ(value, 60);
}

TASK(complete_the_rest)
{
    complete_any(NULL);
    return RILL_OK;
}

TEST(a_window_full_of_deferred_tasks_lets_more_in)
{
    start(RILL_OPTIONS(.workers = 1, .window = 8));
    for (int i = 0; i < 20; i++)
        OK(rill_submit(group, RILL_TASK(.cpu = put_off, .priority = 1)));
    OK(rill_submit(group, RILL_TASK(.cpu = complete_the_rest, .priority = -1)));
    OK(rill_wait(group));
    EXPECT_EQ(n_deferred, 20);
}

TASK(defer_its_parent)
{
    return rill_call_defer(arg);
}

TASK(misuse)
{
    return SPAWN(rill_call_group(call), defer_its_parent, call);
}

TEST(only_its_own_function_defers_a_task)
{
    start(NULL);
    OK(SPAWN(group, misuse, NULL));
    FAILS(rill_wait(group), RILL_ERR_INVALID, "only the task's own function");
    FAILS(rill_call_defer(NULL), RILL_ERR_INVALID, "rill_call_defer");
}

TEST(a_retained_datum_outlives_its_first_handle)
{
    start(NULL);
    rill_data *data = rill_data_new(rt, 8);
    OK(SUBMIT(group, set_to_seven, NULL, {data, RILL_WRITE}));
    EXPECT(rill_data_retain(data) == data && !rill_data_retain(NULL) && !rill_data_size(NULL));
    rill_data_release(data);
    EXPECT(read_cell(data) == 7 && rill_data_size(data) == 8);
    rill_data_release(data);
}

static rill_status fill_nothing(rill_call *call UNUSED, rill_array result UNUSED,
                                const rill_array operands[] UNUSED, size_t n UNUSED,
                                void *arg UNUSED)
{
    return RILL_OK;
}

static void count_and_note(void *count, rill_status status)
{
    ++*(atomic_int *)count;
    note_cause(NULL, status);
}

TEST(an_op_s_done_is_called_once_whatever_happens)
{
    start(NULL);
    rill_tensor *one = rill_ones(s, RILL_INT32, RILL_SHAPE(1));
    const struct {
        rill_tensor *operand;
        const char *cause;
    } cases[] = {{one, "none"},
                 {rill_error(s, RILL_ERR_IO, "early"), "early"},
                 {rill_take(s, one, one, 0), "take"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        atomic_int count = 0;
        rill_eval(rill_apply(s, RILL_OP(.cpu = fill_nothing, .arg = &count, .done = count_and_note),
                             &cases[i].operand, 1));
        EXPECT_EQ(count, 1);
        EXPECT_TEXT(cause, cases[i].cause);
    }
}

static rill_status fail_to_fill(rill_call *call UNUSED, rill_array result UNUSED,
                                const rill_array operands[] UNUSED, size_t n UNUSED,
                                void *arg UNUSED)
{
    return rill_fail(RILL_ERR_IO, "no ink");
}

static void count_slowly(void *count, rill_status status UNUSED)
{
    sleep_ms(20);
    ++*(atomic_int *)count;
}

/* Whoever sees the failure may free the op's argument. */
TEST(an_op_s_failure_shows_only_after_its_done)
{
    start(RILL_OPTIONS(.workers = 2));
    atomic_int count = 0;
    rill_tensor *one = rill_ones(s, RILL_INT32, RILL_SHAPE(1));
    rill_tensor *y =
        rill_apply(s, RILL_OP(.cpu = fail_to_fill, .arg = &count, .done = count_slowly), &one, 1);
    while (!rill_status_of(y))
        sleep_ms(0.1);
    EXPECT_EQ(count, 1);
}

/* ---- Batches ---- */

static atomic_int away, most_away, computed, written;

static rill_status square(rill_batch_item *item)
{
    computed++;
    *(uint64_t *)item->data = item->index * item->index;
    return RILL_OK;
}

TASK(square_elsewhere)
{
    rill_batch_item *item = arg;
    sleep_ms(0.2);
    away--;
    return item->index == 1 ? rill_fail(RILL_ERR_IO, "lost on the way") : square(item);
}

static rill_status delegate(rill_batch_item *item, void *context)
{
    EXPECT(context == &away && ++away <= 3);
    most_away = MAX(most_away, away);
    return rill_submit(rill_call_group(item->call),
                       RILL_TASK(.cpu = square_elsewhere, .arg = item, .flags = RILL_BLOCKING));
}

static rill_status check_square(rill_batch_item *item)
{
    EXPECT((int)item->index == written + (written > 0));
    EXPECT_EQ(*(uint64_t *)item->data, item->index * item->index);
    written++;
    return RILL_OK;
}

TEST_WITH_WORKERS(delegated_items_join_the_others_in_order)
{
    FAILS(rill_batch_run(group, RILL_BATCH(.compute = square, .write = check_square, .count = 200,
                                           .item_size = 8, .delegate = delegate,
                                           .delegate_context = &away, .max_delegated = 3)),
          RILL_ERR_IO, "1 of 200 items failed; the first: item 1 failed in compute");
    EXPECT(computed == 199 && written == 199 && most_away > 0);
    FAILS(rill_batch_run(group, RILL_BATCH(.count = 1, .max_delegated = 1)), RILL_ERR_INVALID,
          "needs a `delegate`");
}

static rill_status read_until_stopped(rill_batch_item *item)
{
    while (item->index > 0 && !rill_batch_is_stopping(item))
        sleep_ms(0.1);
    return item->index > 0 ? RILL_END : RILL_OK;
}

static rill_status go_wrong_slowly(rill_batch_item *item UNUSED)
{
    sleep_ms(5);
    return rill_fail(RILL_ERR_IO, "wrong");
}

TEST_WITH_WORKERS(a_read_that_waits_learns_that_the_run_has_stopped)
{
    FAILS(rill_batch_run(group, RILL_BATCH(.read = read_until_stopped, .compute = go_wrong_slowly,
                                           .max_failures = 1)),
          RILL_ERR_IO, "stopped after 1 failed");
}

TEST(an_eager_task_that_is_ready_runs_within_its_submit)
{
    start(RILL_OPTIONS(.workers = 1));
    atomic_int calls = 0;
    rill_data *cell = fresh(8);
    const rill_task *eager = RILL_TASK(.cpu = count_call, .arg = &calls, .flags = RILL_EAGER,
                                       .priority = 1, ACCESSES({cell, RILL_WRITE}));
    OK(rill_submit(group, eager));
    EXPECT_EQ(calls, 1);
    OK(rill_submit(group,
                   RILL_TASK(.cpu = increment, .priority = 1, ACCESSES({cell, RILL_READ_WRITE}))));
    OK(rill_submit(group, eager));
    EXPECT_EQ(calls, 1);
    OK(rill_wait(group));
    EXPECT_EQ(calls, 2);
}

TEST(a_cancel_does_not_skip_an_uncancellable_task_but_a_failed_input_does)
{
    start(RILL_OPTIONS(.workers = 1));
    atomic_int calls = 0;
    rill_data *cell = fresh(8);
    const rill_task *reply = RILL_TASK(.cpu = count_call, .arg = &calls,
                                       .flags = RILL_UNCANCELLABLE, ACCESSES({cell, RILL_READ}));
    OK(rill_data_write(cell, &(int64_t){0}, 8));
    rill_group_cancel(group);
    OK(rill_submit(group, reply));
    OK(SUBMIT(group, set_to_seven, NULL, {cell, RILL_WRITE}));
    OK(rill_submit(group, reply));
    FAILS(rill_wait(group), RILL_ERR_CANCELLED, "set_to_seven");
    EXPECT_EQ(calls, 1);
}

/* The first reader lasts until the end, so the second runs only if nothing writes between them. */
TEST_EACH(a_tentative_task_runs_in_its_place_or_is_withdrawn, 4, ANYWHERE)
{
    start(RILL_OPTIONS(.workers = 1 + (size_t)variant / 2, .check = (size_t)variant / 2));
    bool runs = variant % 2;
    int64_t value = 1;
    rill_data *cell = WRAP(value), *seen = fresh(8);
    rill_call *tentative;
    OK(SUBMIT(group, put_off, NULL, {cell, RILL_READ}));
    OK(rill_submit_tentative(
        group, RILL_TASK(.cpu = set_to_seven, .done = note_cause, ACCESSES({cell, RILL_WRITE})),
        &tentative));
    OK(SUBMIT(group, copy_cell, NULL, {seen, RILL_WRITE}, {cell, RILL_READ}));
    do
        FAILS(rill_wait_for(group, 0.005), RILL_ERR_TIMEOUT, "3 tasks");
    while (!n_deferred);
    OK(rill_call_decide(tentative, runs));
    EXPECT(runs || read_cell(seen) == 1);
    complete_any(NULL);
    OK(rill_wait(group));
    EXPECT(read_cell(seen) == (runs ? 7 : 1) && !strcmp(cause, "none"));

    FAILS(rill_submit_tentative(group, RILL_TASK(.cpu = increment, ACCESSES({seen, RILL_COMMUTE})),
                                &tentative),
          RILL_ERR_UNSUPPORTED, "a tentative task cannot");
    FAILS(rill_call_decide(tentative, true), RILL_ERR_INVALID, "NULL");
    FAILS(rill_wait(group), RILL_ERR_UNSUPPORTED, "a tentative task cannot");
}

static void complete_if_stalled(void *context)
{
    if (rill_poll_stalled()) {
        EXPECT_EQ(rill_poll_stalled(), 2);
        complete_any(context);
    }
}

TEST(a_poll_learns_when_only_deferred_tasks_are_left)
{
    start(RILL_OPTIONS(.workers = 1, .poll = complete_if_stalled));
    for (int i = 0; i < 2; i++)
        OK(SPAWN(group, put_off, NULL));
    FAILS(rill_wait_for(group, 0.05), RILL_ERR_TIMEOUT, "2 tasks");
    OK(rill_wait(group));
    EXPECT_EQ(rill_poll_stalled(), 0);
}

static bool has_changed(rill_data *data, uint64_t *version)
{
    uint64_t before = *version;
    return (*version = rill_data_version(data)) != before;
}

TEST(every_way_of_changing_a_datum_changes_its_version)
{
    start(RILL_OPTIONS(.workers = 1));
    int64_t value = 0;
    rill_data *cell = fresh(8), *wrapped = WRAP(value), *block;
    uint64_t version = rill_data_version(cell), of_wrapped = rill_data_version(wrapped);
    OK(rill_data_write(cell, &value, 8));
    EXPECT(has_changed(cell, &version));
    for (int i = 0; i < 500; i++) { /* until they are known to be tiny */
        OK(SUBMIT(group, increment, NULL, {cell, RILL_READ_WRITE}));
        EXPECT(has_changed(cell, &version));
    }
    OK(SUBMIT(group, copy_cell, NULL, {fresh(8), RILL_WRITE}, {cell, RILL_READ}));
    EXPECT(!has_changed(wrapped, &of_wrapped));
    OK(rill_wait(group));
    EXPECT(!has_changed(cell, &version) && has_changed(wrapped, &of_wrapped));
    OK(rill_data_acquire(cell, RILL_WRITE, &(void *){0}));
    OK(rill_data_relinquish(cell));
    EXPECT(has_changed(cell, &version));
    OK(rill_data_split(cell, 1, NULL, &block));
    OK(rill_data_join(cell));
    rill_data_release(block);
    EXPECT(has_changed(cell, &version));
    EXPECT(rill_submit(group, RILL_TASK(ACCESSES({cell, RILL_WRITE}))) && rill_wait(group));
    EXPECT(has_changed(cell, &version));
}
