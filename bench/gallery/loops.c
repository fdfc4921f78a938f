/* Parallel loops, and code that should have been one. */
#include "bench/gallery/gallery.h"

#include <pthread.h>

enum { ITEMS = 100000 };

static float values[ITEMS];

static rill_status scale(size_t first, size_t end, void *unused)
{
    (void)unused;
    for (size_t i = first; i < end; i++)
        values[i] = values[i] * 0.5F + 1;
    return RILL_OK;
}

static void grain_of_one(bool is_mended)
{
    begin();
    for (size_t i = 0; i < steps(200); i++)
        check(rill_parallel_for(rt, ITEMS, is_mended ? 0 : 1, scale, NULL));
}

static rill_status crunch_items(size_t first, size_t end, void *nanoseconds)
{
    crunch((end - first) * *(size_t *)nanoseconds);
    return RILL_OK;
}

static void inner_loop(bool is_mended)
{
    enum { COLUMNS = 64 };
    size_t each = is_mended ? 2 * COLUMNS : 2, rows = steps(20000);
    begin();
    for (size_t i = 0; i < (is_mended ? 1 : rows); i++)
        check(rill_parallel_for(rt, is_mended ? rows : COLUMNS, 0, crunch_items, &each));
}

static void one_piece(bool is_mended)
{
    size_t each = 10 * US;
    begin();
    for (size_t i = 0; i < steps(100); i++)
        check(rill_parallel_for(rt, 200, is_mended ? 0 : 1024, crunch_items, &each));
}

static rill_status append(size_t first, size_t end, void *is_mended)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    for (size_t i = first; i < end; i++) {
        crunch(*(bool *)is_mended ? 200 * US : 0);
        pthread_mutex_lock(&lock);
        crunch(*(bool *)is_mended ? 0 : 200 * US);
        pthread_mutex_unlock(&lock);
    }
    return RILL_OK;
}

static void locked_body(bool is_mended)
{
    begin();
    check(rill_parallel_for_named(rt, "append", steps(1200), 1, append, &is_mended));
}

static void own_code(size_t nanoseconds, bool is_mended)
{
    if (is_mended)
        crunch_in_parallel(nanoseconds);
    else
        crunch(nanoseconds);
}

static void run_tasks(size_t count)
{
    for (size_t i = 0; i < count; i++)
        submit("simulate", 200 * US, NULL, 0);
    check(rill_wait(group));
}

static void long_epilogue(bool is_mended)
{
    begin();
    run_tasks(steps(300) * rill_runtime_workers(rt));
    own_code(steps(140) * MS, is_mended);
}

static void long_prologue(bool is_mended)
{
    begin();
    int64_t start = rill_trace_clock();
    own_code(steps(140) * MS, is_mended);
    check(rill_trace_span(rt, "build index", start));
    run_tasks(steps(300) * rill_runtime_workers(rt));
}

static void serial_updates(bool is_mended)
{
    begin();
    for (size_t i = 0; i < steps(50); i++) {
        run_tasks(10 * rill_runtime_workers(rt));
        own_code(3 * MS, is_mended);
    }
}

static rill_status triangle(size_t first, size_t end, void *unused)
{
    (void)unused;
    for (size_t i = first; i < end; i++)
        crunch(i * 20);
    return RILL_OK;
}

static void uneven_loop(bool unused)
{
    (void)unused;
    begin();
    for (size_t i = 0; i < steps(20); i++)
        check(rill_parallel_for(rt, 1000, 0, triangle, NULL));
}

const struct exhibit loop_exhibits[] = {
    {"grain-of-one", grain_of_one, "tasks too small", "pieces of loops", "a grain of 0"},
    {"inner-loop", inner_loop, "tasks too small", "\"parallel_for\"", "the loop around it"},
    {"one-piece", one_piece, "serial chain", "\"parallel_for\"", "smaller grain"},
    {"locked-body", locked_body, "blocked in a task", "\"append\"", "loop's body"},
    {"long-epilogue", long_epilogue, "serial code", "after its last task", "rill_parallel_for"},
    {"long-prologue", long_prologue, "serial code", "\"build index\"", "rill_parallel_for"},
    {"serial-updates", serial_updates, "serial code", "between a wait", "rill_parallel_for"},
    {"uneven-loop", uneven_loop},
    {0}};
