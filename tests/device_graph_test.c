/* Seeded random graphs over the CPU and the awkward devices of plugin.c, against a serial run. */
#include "tests/test.h"

enum { DATA = 12, WORDS = 8192, BYTES = WORDS * sizeof(uint64_t), SPOTS = 3, MOST_ACCESSES = 3 };

static const size_t spots[SPOTS] = {0, WORDS / 2, WORDS - 1}; /* the words that are used */

struct step {
    uint64_t salt;
    uint8_t n, modes[MOST_ACCESSES];
    bool fails;
};

static rill_status work(void *queue UNUSED, void *const buffers[], void *arg)
{
    const struct step *step = arg;
    for (const size_t *spot = spots; spot < spots + SPOTS; spot++) {
        uint64_t value = step->salt;
        for (size_t i = 0; i < step->n; i++)
            if (step->modes[i] & RILL_READ)
                /* NOLINTNEXTLINE(*.NullDereference): there is a buffer for each access */
                value = (value ^ ((uint64_t *)buffers[i])[*spot]) * 0x9e3779b97f4a7c15 + i;
        for (size_t i = 0; i < step->n; i++)
            if (step->modes[i] & RILL_WRITE)
                ((uint64_t *)buffers[i])[*spot] = value + i;
    }
    return step->fails ? RILL_ERR_TASK : RILL_OK;
}

TASK(work_on_the_cpu)
{
    return work(NULL, buffers, arg);
}

static struct world {
    rill_data *data[DATA]; /* the first third are wrapped */
    uint64_t wrapped[DATA / 3][WORDS], expected[DATA][WORDS];
    bool failed[DATA];
    rill_device *devices[4];
    bool may_lose; /* values, to a lost or full device */
    size_t seen;
    atomic_int calls;
} w;

/* As a child, and then the parent copies one word within what it may write. */
struct family {
    struct step step;
    rill_access access[MOST_ACCESSES];
    rill_device *device;
    bool waits;
};

static rill_status submit_step(rill_group *to, struct step step, const rill_access access[],
                               rill_device *device, bool has_cpu)
{
    return rill_submit(
        to,
        RILL_TASK(.name = step.salt % 2 || step.fails ? "doubtful" : "sure",
                  .cpu = has_cpu ? work_on_the_cpu : NULL, .arg = &step, .arg_size = sizeof step,
                  .access = access, .n_access = step.n, .device = device,
                  .variant = RILL_TASK_VARIANT(.backend = "test", .function = work)));
}

TASK(parent)
{
    struct family *f = arg;
    submit_step(rill_call_group(call), f->step, f->access, f->device, true);
    rill_status status = f->waits ? rill_wait(rill_call_group(call)) : RILL_OK;
    for (size_t i = 0; f->waits && !status && i < f->step.n; i++)
        f->step.modes[i] |= RILL_READ;
    return f->waits && !status ? work(NULL, buffers, &f->step) : status;
}

static void add_task(uint64_t *seed)
{
    struct family f = {{random_next(seed), 1 + (uint8_t)random_below(seed, MOST_ACCESSES),
                        .fails = random_below(seed, 60) == 0}};
    void *buffers[MOST_ACCESSES] = {w.expected[0], w.expected[0], w.expected[0]};
    size_t which[MOST_ACCESSES] = {0}, kind = random_below(seed, 8);
    bool fails = f.step.fails;
    for (size_t i = 0, first = random_below(seed, DATA); i < f.step.n; i++) {
        which[i] = (first + i * 5) % DATA;
        f.step.modes[i] = (uint8_t)(1 + random_below(seed, 3));
        f.access[i] = (rill_access){w.data[which[i]], f.step.modes[i]};
        buffers[i] = w.expected[which[i]];
        fails |= f.step.modes[i] & RILL_READ && w.failed[which[i]];
    }
    f.device = w.devices[random_below(seed, 4)];
    f.waits = kind == 0;
    if (kind < 2)
        OK(rill_submit(group, RILL_TASK(.cpu = parent, .arg = &f, .arg_size = sizeof f,
                                        .access = f.access, .n_access = f.step.n)));
    else
        OK(submit_step(group, f.step, f.access, f.device, f.device == w.devices[0] || kind % 2));
    work(NULL, buffers, &f.step);
    for (size_t i = 0; i < f.step.n; i++) {
        w.failed[which[i]] = f.step.modes[i] & RILL_WRITE ? fails : w.failed[which[i]];
        f.step.modes[i] |= RILL_READ;
    }
    if (f.waits)
        work(NULL, buffers, &f.step);
}

static bool is_loss(rill_status status)
{
    return w.may_lose && (status == RILL_ERR_DEVICE || status == RILL_ERR_MEMORY);
}

static void expect_value(size_t i, const uint64_t words[])
{
    for (const size_t *spot = spots; spot < spots + SPOTS; spot++)
        EXPECT_THAT(words[*spot] == w.expected[i][*spot], "datum %zu is stale", i);
    w.seen++;
}

static void read_one(size_t i)
{
    static uint64_t words[WORDS];
    rill_status status = rill_data_read(w.data[i], words, BYTES);
    EXPECT_THAT(is_loss(status) || status == (w.failed[i] ? RILL_ERR_TASK : RILL_OK),
                "datum %zu: %d, %s", i, (int)status, rill_last_error());
    if (!status)
        expect_value(i, words);
}

/* After a wait, wrapped memory is the program's to read and to change. */
static void wait_and_touch(uint64_t *seed)
{
    rill_wait(group);
    bool lost = false;
    for (size_t i = 0; i < rill_group_failure_count(group); i++) {
        const rill_failure *failure = rill_group_failure(group, i);
        lost |= is_loss(failure->status);
        EXPECT_THAT(is_loss(failure->status) || failure->status == RILL_ERR_TASK, "%s",
                    failure->message);
    }
    for (size_t i = 0; i < DATA / 3; i++) {
        if (lost || w.failed[i]) {
            OK(rill_data_write(w.data[i], w.expected[i], BYTES));
            OK(SUBMIT(group, count_call, &w.calls, {w.data[i], RILL_READ}));
            OK(rill_wait(group));
            w.failed[i] = false;
        }
        expect_value(i, w.wrapped[i]);
        w.wrapped[i][0] = w.expected[i][0] = random_next(seed);
    }
}

static void act(uint64_t *seed)
{
    size_t i = random_below(seed, DATA), choice = random_below(seed, 40);
    rill_device *device = w.devices[1 + random_below(seed, 2)];
    if (choice == 0) {
        wait_and_touch(seed);
    } else if (choice == 1) {
        read_one(i);
    } else if (choice == 2) {
        OK(rill_prefetch(group, w.data[i], device));
    } else if (choice == 3) {
        OK(rill_evict(group, w.data[i], device));
    } else if (choice < 7 && i >= DATA / 3) {
        if (choice == 4) {
            rill_data_release(w.data[i]);
            w.data[i] = rill_data_new(rt, BYTES);
        }
        w.expected[i][0] = random_next(seed);
        OK(rill_data_write(w.data[i], w.expected[i], BYTES));
        w.failed[i] = false;
    } else {
        add_task(seed);
    }
}

static const struct setting {
    const char *faults;
    size_t budget; /* in data */
    bool may_lose;
} settings[] = {
    {"", 0, false},         {"", 3, false},
    {"shares=1", 0, false}, {"real=270000", 0, false},
    {"delay=20", 4, false}, {"late=5", 6, true},
    {"loss=150", 4, true},  {"loss=90 shares=1", 0, true},
    {"", 2, true},
};

TEST_EACH(random_graphs_over_devices_equal_a_serial_run, 3 * COUNT_OF(settings), ANYWHERE)
{
    const struct setting *setting = &settings[variant / 3];
    setenv("TEST_PLUGIN", setting->faults, 1);
    for (uint64_t round = 0; round < (test_full ? 40 : 2); round++) {
        uint64_t seed = 100 * round + (uint64_t)variant + 1;
        start(RILL_OPTIONS(.workers = worker_counts[variant % 3],
                           .device_memory = setting->budget * BYTES,
                           .check = round % 2 && variant % 3 == 1));
        memset(&w, 0, sizeof w);
        w.may_lose = setting->may_lose;
        static const char *const names[] = {"cpu", "test:0", "test:1", "auto"};
        for (size_t i = 0; i < COUNT_OF(names); i++)
            w.devices[i] = rill_device_find(rt, names[i]);
        for (size_t i = 0; i < DATA; i++) {
            w.data[i] =
                i < DATA / 3 ? rill_data_wrap(rt, w.wrapped[i], BYTES) : rill_data_new(rt, BYTES);
            OK(rill_data_write(w.data[i], w.expected[i], BYTES));
        }
        for (int i = 0; i < 1200; i++)
            act(&seed);
        wait_and_touch(&seed);
        for (size_t i = 0; i < DATA; i++) {
            read_one(i);
            rill_data_release(w.data[i]);
        }
        EXPECT(w.seen > 50);
        rill_scope_free(s);
        OK(rill_group_free(group));
        rill_status status = rill_runtime_free(rt); /* a fault that was overwritten may be unseen */
        EXPECT(!status || status == RILL_ERR_TASK || is_loss(status));
        rt = NULL, group = NULL, s = NULL;
    }
}
