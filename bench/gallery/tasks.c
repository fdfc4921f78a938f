#include "bench/gallery/gallery.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static rill_status insert(rill_call *call, void *const buffers[], void *is_mended)
{
    (void)call, (void)buffers;
    crunch(*(bool *)is_mended ? 500 * US : 0);
    pthread_mutex_lock(&lock);
    crunch(*(bool *)is_mended ? 0 : 500 * US);
    pthread_mutex_unlock(&lock);
    return RILL_OK;
}

static void one_mutex(bool is_mended)
{
    begin();
    for (size_t i = 0; i < steps(600); i++)
        check(rill_submit(group, RILL_TASK(.name = "insert", .cpu = insert, .arg = &is_mended,
                                           .arg_size = sizeof is_mended)));
}

static rill_status fetch(rill_call *call, void *const buffers[], void *arg)
{
    (void)call, (void)buffers, (void)arg;
    nap(2 * MS);
    return RILL_OK;
}

static void undeclared_io(bool is_mended)
{
    begin();
    for (size_t i = 0; i < steps(300); i++) {
        rill_data *page = rill_data_new(rt, 64);
        check(rill_submit(group, RILL_TASK(.name = "fetch", .cpu = fetch,
                                           .access = &(rill_access){page, RILL_WRITE},
                                           .n_access = 1, .flags = is_mended ? RILL_BLOCKING : 0)));
        submit("parse", 700 * US, page, RILL_READ);
        rill_data_release(page);
    }
}

static void tiny_tasks(bool is_mended)
{
    enum { CELLS = 64 };
    size_t together = is_mended ? 1000 : 1;
    rill_data *cells[CELLS];
    for (size_t i = 0; i < CELLS; i++)
        cells[i] = datum("cell", 8);
    begin();
    for (size_t i = 0; i < steps(100000) / together; i++)
        submit("count", 40 * together, cells[i % CELLS], RILL_READ_WRITE);
}

struct branch {
    size_t leaves, least;
};

static rill_status divide(rill_call *call, void *const buffers[], void *arg)
{
    (void)buffers;
    struct branch half = *(struct branch *)arg;
    if (half.leaves <= half.least) {
        crunch(40 * half.leaves);
        return RILL_OK;
    }
    half.leaves /= 2;
    for (int i = 0; i < 2; i++)
        rill_submit(rill_call_group(call), RILL_TASK(.name = "divide", .cpu = divide, .arg = &half,
                                                     .arg_size = sizeof half));
    return rill_wait(rill_call_group(call));
}

static void no_cutoff(bool is_mended)
{
    struct branch tree = {steps(10) * 4096, is_mended ? 1024 : 1};
    begin();
    check(rill_submit(
        group, RILL_TASK(.name = "divide", .cpu = divide, .arg = &tree, .arg_size = sizeof tree)));
}

static void preparing_inputs(bool is_mended)
{
    begin();
    for (size_t i = 0; i < steps(400); i++) {
        crunch(is_mended ? 0 : 600 * US);
        submit("score", is_mended ? 700 * US : 100 * US, NULL, 0);
    }
}

static void clear(void *value, size_t bytes, void *context)
{
    (void)context;
    memset(value, 0, bytes);
}

static void add(void *into, const void *from, size_t bytes, void *context)
{
    (void)bytes, (void)context;
    *(uint64_t *)into += *(const uint64_t *)from;
}

/* Every eighth task takes `longest` nanoseconds. */
static void add_up(uint32_t mode, size_t usual, size_t longest)
{
    rill_data *total = datum("total", 8);
    check(rill_data_set_reduction(total, clear, add, NULL));
    begin();
    for (size_t i = 0; i < steps(400); i++)
        submit("tally", i % 8 ? usual : longest, total, mode);
}

static void one_total(bool is_mended)
{
    add_up(is_mended ? RILL_REDUCE : RILL_READ_WRITE, 100 * US, 2 * MS);
}

static void commuting(bool is_mended)
{
    add_up(is_mended ? RILL_REDUCE : RILL_COMMUTE, 500 * US, 500 * US);
}

static void one_buffer(bool is_mended)
{
    rill_data *shared = datum("scratch", 4096);
    begin();
    for (size_t i = 0; i < steps(300); i++) {
        rill_data *buffer = is_mended ? rill_data_new(rt, 4096) : rill_data_retain(shared);
        submit("fill", 300 * US, buffer, RILL_WRITE);
        submit("use", 400 * US, buffer, RILL_READ);
        rill_data_release(buffer);
    }
}

static void waiting_for_each(bool is_mended)
{
    begin();
    for (size_t i = 0; i < steps(400); i++) {
        submit("render", 500 * US, NULL, 0);
        check(is_mended ? RILL_OK : rill_wait(group));
    }
}

static void one_long_task(bool is_mended)
{
    size_t pieces = is_mended ? steps(200) : 1;
    begin();
    for (size_t i = 0; i < steps(100); i++)
        submit("compress", MS, NULL, 0);
    for (size_t i = 0; i < pieces; i++)
        submit("compress", steps(200) * MS / pieces, NULL, 0);
}

static void equal_tasks(bool unused)
{
    (void)unused;
    begin();
    for (size_t i = 0; i < steps(600); i++)
        submit("step", 500 * US, NULL, 0);
}

/* Another program spins on each CPU until this one ends. */
static void busy_machine(bool is_mended)
{
    pid_t parent = getpid();
    for (size_t i = 0; !is_mended && i < rill_runtime_workers(rt); i++) {
        if (fork() == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            while (getppid() == parent)
                crunch(MS);
            _exit(0);
        }
    }
    nap(20 * MS);
    equal_tasks(true);
}

enum { BLOCK = 256 << 10, LINE = 64 };

/* Each line leads to the next, so a block that is in another core's cache arrives line by line. */
static rill_status walk(rill_call *call, void *const buffers[], void *block)
{
    (void)call, (void)buffers;
    uint32_t *words = block, at = 0;
    for (size_t i = 0; i < BLOCK / LINE; i++) {
        uint32_t *line = words + (size_t)at * (LINE / sizeof *words);
        line[1]++;
        at = (at * 2053 + 1 + line[0]) % (BLOCK / LINE);
    }
    return RILL_OK;
}

struct walks {
    void *block;
    size_t count;
};

static rill_status relax(rill_call *call, void *const buffers[], void *arg)
{
    const struct walks *walks = arg;
    for (size_t i = 0; i < walks->count; i++)
        walk(call, buffers, walks->block);
    return RILL_OK;
}

/* The tasks name only a token for each block, and come in a new order at each step. */
static void wandering_blocks(bool is_mended)
{
    size_t n = 2 * rill_runtime_workers(rt), together = is_mended ? 200 : 1;
    n = n < 64 ? n : 64;
    char *blocks = aligned_alloc(LINE, n * BLOCK);
    rill_data *tokens[64];
    for (size_t i = 0; i < n; i++) {
        memset(blocks + i * BLOCK, 0, BLOCK);
        tokens[i] = datum("token", 1);
    }
    begin();
    for (size_t step = 0; step < steps(2000) / together; step++) {
        for (size_t i = 0, first = is_mended ? 0 : crunch(step % 64) >> 40; i < n; i++) {
            size_t k = (first + i) % n;
            struct walks walks = {blocks + k * BLOCK, together};
            check(rill_submit(group,
                              RILL_TASK(.name = "relax", .cpu = relax, .arg = &walks,
                                        .arg_size = sizeof walks, .n_access = 1,
                                        .access = &(rill_access){tokens[k], RILL_READ_WRITE})));
        }
        check(rill_wait(group));
    }
    free(blocks);
}

static void uneven_chains(bool unused)
{
    enum { WIDTH = 64 };
    rill_data *columns[WIDTH];
    (void)unused;
    for (size_t i = 0; i < WIDTH; i++)
        columns[i] = datum("column", 4096);
    begin();
    for (size_t i = 0; i < steps(4000); i++)
        submit("cell", (20 + i * 7919 % 61) * US, columns[i % WIDTH], RILL_READ_WRITE);
}

const struct exhibit task_exhibits[] = {
    {"one-mutex", one_mutex, "blocked in a task", "\"insert\"", "lock"},
    {"undeclared-io", undeclared_io, "blocked in a task", "\"fetch\"", "RILL_BLOCKING"},
    {"tiny-tasks", tiny_tasks, "tasks too small", "\"count\"", "each task"},
    {"no-cutoff", no_cutoff, "tasks too small", "\"divide\"", "Stop dividing"},
    {"preparing-inputs", preparing_inputs, "slow submitter", "between submits", "into the tasks"},
    {"one-total", one_total, "serial chain", "updates the datum \"total\"", "RILL_REDUCE"},
    {"commuting", commuting, "serial chain", "updates the datum \"total\"", "RILL_REDUCE"},
    {"one-buffer", one_buffer, "serial chain", "reuses the datum \"scratch\"", "of its own"},
    {"waiting-for-each", waiting_for_each, "serial chain", "waits for each", "wait once"},
    {"one-long-task", one_long_task, "straggler", "\"compress\"", "Split it"},
    {"busy-machine", busy_machine, "lost CPU time", "no CPU", "not at fault"},
    {"wandering-blocks", wandering_blocks, "poor locality", "\"relax\"", "in one task"},
    {"equal-tasks", equal_tasks},
    {"uneven-chains", uneven_chains},
    {0}};
