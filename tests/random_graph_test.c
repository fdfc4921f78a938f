/* Seeded random programs must give what a serial run does. They have every mode, children that are
 * waited for or not, failures, cancels, priorities, blocking tasks and several submitters. */
#include "tests/test.h"

#include <pthread.h>

enum {
    N_DATA = 12,
    MOST_ACCESSES = 4,
    MOST_CHILDREN = 4,
    DEEPEST = 3,
    NODES = 2000,
    SUBMITTERS = 3
};

struct node {
    struct program *program;
    size_t n_access, n_children;
    struct {
        size_t datum;
        uint32_t mode;
    } access[MOST_ACCESSES];
    struct node *children;
    int32_t priority;
    bool fails, waits, blocks, is_slow, cancels;
    /* What happened. */
    bool started;
    int dones;
    uint64_t seen;
    rill_status status;
};

struct program {
    uint64_t seed;
    struct node nodes[NODES];
    size_t n_nodes, n_roots;
    rill_group *group;
    rill_data *data[N_DATA];
    uint64_t wrapped[N_DATA];
    /* The serial run's state. */
    uint64_t values[N_DATA];
    bool marked[N_DATA];
};

static bool is_loose(uint32_t mode)
{
    return mode == RILL_COMMUTE || mode == RILL_REDUCE;
}

/* Whether it is skipped can depend on the order, so such a task writes nothing else. */
static bool node_is_loose(const struct node *node)
{
    return node->n_access > 0 && is_loose(node->access[0].mode);
}

/* ---- Making a program ---- */

static bool one_in(struct program *p, size_t n)
{
    return random_below(&p->seed, n) == 0;
}

static void choose_accesses(struct program *p, struct node *node, const struct node *parent)
{
    static const uint32_t modes[] = {RILL_READ,  RILL_READ,       RILL_READ,    RILL_WRITE,
                                     RILL_WRITE, RILL_READ_WRITE, RILL_COMMUTE, RILL_REDUCE};
    size_t choices = parent ? parent->n_access : N_DATA, first = random_below(&p->seed, N_DATA);
    size_t wanted = random_below(&p->seed, MOST_ACCESSES + 1);
    for (size_t i = 0; i < MIN(wanted, choices); i++) {
        size_t choice = (first + i) % choices;
        uint32_t mode = modes[random_below(&p->seed, COUNT_OF(modes))];
        uint32_t held = parent ? parent->access[choice].mode : RILL_READ_WRITE;
        if (held == RILL_READ || is_loose(held))
            mode = held;
        if (i > 0 && (is_loose(mode) || node_is_loose(node))) {
            if (is_loose(held))
                continue;
            mode = RILL_READ;
        }
        node->access[node->n_access].datum = parent ? parent->access[choice].datum : choice;
        node->access[node->n_access++].mode = mode;
    }
}

static void make_node(struct program *p, struct node *node, const struct node *parent, int depth)
{
    *node = (struct node){
        .program = p,
        .priority = one_in(p, 8) ? (int32_t)random_below(&p->seed, 5) - 2 : 0,
        .fails = one_in(p, 60),
        .blocks = one_in(p, 200),
        .is_slow = one_in(p, 4),
        .cancels = one_in(p, (size_t)5 * NODES),
    };
    choose_accesses(p, node, parent);
    node->waits = !node_is_loose(node) && one_in(p, 2);
    size_t children =
        depth < DEEPEST && one_in(p, 5) ? 1 + random_below(&p->seed, MOST_CHILDREN) : 0;
    node->n_children = MIN(children, NODES - p->n_nodes);
    node->children = &p->nodes[p->n_nodes];
    p->n_nodes += node->n_children;
    for (size_t i = 0; i < node->n_children; i++)
        make_node(p, &node->children[i], node, depth + 1);
}

/* ---- What a task computes, in both runs ---- */

static uint64_t compute(const struct node *node, uint64_t *const cells[], bool reads)
{
    uint64_t seen = (uint64_t)(node - node->program->nodes);
    for (size_t i = 0; reads && i < node->n_access; i++)
        if (node->access[i].mode == RILL_READ || node->access[i].mode == RILL_READ_WRITE)
            seen = random_next(&seen) ^ *cells[i];
    for (size_t i = 0; i < node->n_access; i++)
        if (node->access[i].mode & RILL_WRITE)
            *cells[i] = (is_loose(node->access[i].mode) ? *cells[i] : i) + seen;
    return seen;
}

/* ---- The real run ---- */

static void submit_node(rill_group *to, struct node *node);

TASK(run_node)
{
    struct node *node = arg;
    node->started = true;
    node->seen = compute(node, (uint64_t *const *)buffers, true);
    if (node->cancels)
        rill_group_cancel(node->program->group);
    for (size_t i = 0; i < node->n_children; i++)
        submit_node(rill_call_group(call), &node->children[i]);
    if (node->waits && rill_wait(rill_call_group(call)))
        compute(node, (uint64_t *const *)buffers, false); /* repair what the children left */
    return node->fails ? RILL_ERR_TASK : RILL_OK;
}

/* Too slow to be run within its submit. */
TASK(run_node_slowly)
{
    for (int64_t until = clock_now() + 400; clock_now() < until;) {
    }
    return run_node(call, buffers, arg);
}

static void note_end(void *arg, rill_status status)
{
    struct node *node = arg;
    node->dones++;
    node->status = status;
}

static void submit_node(rill_group *to, struct node *node)
{
    rill_access access[MOST_ACCESSES];
    for (size_t i = 0; i < node->n_access; i++)
        access[i] = (rill_access){node->program->data[node->access[i].datum], node->access[i].mode};
    OK(rill_submit(to, RILL_TASK(.cpu = node->is_slow ? run_node_slowly : run_node, .arg = node,
                                 .access = access, .n_access = node->n_access, .done = note_end,
                                 .priority = node->priority,
                                 .flags = node->blocks ? RILL_BLOCKING : 0)));
}

/* ---- The serial run, which checks the real one. It takes only the cancels from that. ---- */

static bool model_node(struct program *p, const struct node *node, bool exact)
{
    uint64_t *cells[MOST_ACCESSES];
    bool failed = !node->started && node->status == RILL_ERR_CANCELLED;
    for (size_t i = 0; i < node->n_access; i++) {
        cells[i] = &p->values[node->access[i].datum];
        failed |= node->access[i].mode & RILL_READ && p->marked[node->access[i].datum];
    }
    exact &= !node_is_loose(node);
    EXPECT(!exact || (node->dones == 1 && node->started == !failed));
    if (!failed) {
        uint64_t seen = compute(node, cells, true);
        EXPECT(!exact || node->seen == seen);
        for (size_t i = 0; i < node->n_access; i++)
            p->marked[node->access[i].datum] = false;
        for (size_t i = 0; i < node->n_children; i++)
            failed |= model_node(p, &node->children[i], exact);
        if (failed && node->waits)
            compute(node, cells, false);
        failed = node->fails || (failed && !node->waits);
    }
    for (size_t i = 0; i < node->n_access; i++)
        if (node->access[i].mode & RILL_WRITE)
            p->marked[node->access[i].datum] = failed;
    EXPECT(!exact || (node->status != RILL_OK) == failed);
    return failed;
}

static void zero(void *value, size_t bytes, void *context UNUSED)
{
    memset(value, 0, bytes);
}

static void add(void *into, const void *from, size_t bytes UNUSED, void *context UNUSED)
{
    *(uint64_t *)into += *(const uint64_t *)from;
}

static void set_up_program(struct program *p)
{
    p->n_nodes = p->n_roots = NODES / 2;
    for (size_t i = 0; i < p->n_roots; i++)
        make_node(p, &p->nodes[i], NULL, 0);
    for (size_t i = 0; i < N_DATA; i++) {
        p->data[i] = i % 2 ? rill_data_new(rt, 8) : rill_data_wrap(rt, &p->wrapped[i], 8);
        OK(rill_data_set_reduction(p->data[i], zero, add, NULL));
        p->values[i] = i;
        p->marked[i] = false;
        OK(rill_data_write(p->data[i], &p->values[i], 8));
    }
}

static void check_program(struct program *p)
{
    rill_status status = rill_wait(p->group);
    bool any_failed = false;
    for (size_t i = 0; i < p->n_roots; i++)
        any_failed |= model_node(p, &p->nodes[i], true);
    EXPECT((status != RILL_OK) == any_failed);
    for (size_t i = 0; i < N_DATA; i++) {
        uint64_t value;
        EXPECT(i % 2 || p->marked[i] || p->wrapped[i] == p->values[i]);
        EXPECT((rill_data_read(p->data[i], &value, 8) != RILL_OK) == p->marked[i]);
        EXPECT(p->marked[i] || value == p->values[i]);
        rill_data_release(p->data[i]);
    }
}

/* ---- Several submitters, who also share two counters ---- */

static rill_data *counters[2];
static atomic_llong tasks_left, counted;

TASK(count_twice)
{
    CELL(0)++, CELL(1)++;
    return RILL_OK;
}

static void *submit_programs(void *program)
{
    static const uint32_t modes[] = {RILL_READ_WRITE, RILL_COMMUTE, RILL_REDUCE};
    struct program *p = program;
    rill_group *shared = rill_group_new(rt);
    p->group = rill_group_new(rt);
    while (atomic_load(&tasks_left) > 0) {
        set_up_program(p);
        for (size_t i = 0; i < p->n_roots; i++) {
            submit_node(p->group, &p->nodes[i]);
            if (one_in(p, 16)) {
                OK(SUBMIT(shared, count_twice, NULL, {counters[i % 2], modes[i % 3]},
                          {counters[1 - i % 2], modes[i / 3 % 3]}));
                counted++;
            }
        }
        check_program(p);
        for (size_t i = 0; i < p->n_nodes; i++)
            tasks_left -= p->nodes[i].dones;
    }
    OK(rill_group_free(p->group));
    OK(rill_group_free(shared));
    return NULL;
}

static void run_programs(const rill_options *options, long long tasks, uint64_t seed)
{
    static struct program programs[SUBMITTERS];
    pthread_t threads[SUBMITTERS];
    int64_t cells[2] = {0};
    start(options);
    for (size_t i = 0; i < 2; i++)
        OK(rill_data_set_reduction(counters[i] = WRAP(cells[i]), zero, add, NULL));
    counted = 0;
    for (size_t submitters = 1; submitters <= SUBMITTERS; submitters += SUBMITTERS - 1) {
        tasks_left = tasks / 2;
        for (size_t i = 0; i < submitters; i++) {
            programs[i].seed = random_next(&seed);
            pthread_create(&threads[i], NULL, submit_programs, &programs[i]);
        }
        for (size_t i = 0; i < submitters; i++)
            pthread_join(threads[i], NULL);
    }
    EXPECT(cells[0] == counted && cells[1] == counted && counted > 0);
    stop();
}

TEST_EACH(random_graphs_equal_a_serial_run, 4, ANYWHERE)
{
    size_t workers = workers_for(variant);
    long long tasks = test_full ? 1000000 : 60000;
    run_programs(RILL_OPTIONS(.workers = workers), tasks, workers);
    run_programs(RILL_OPTIONS(.workers = workers, .window = 8), tasks / 3, workers + 100);
}

TEST(checking_finds_nothing_in_a_correct_program)
{
    run_programs(RILL_OPTIONS(.workers = 3, .check = 1), 40000, 7);
}

TEST(random_graphs_run_on_four_numa_nodes)
{
    setenv("HWLOC_SYNTHETIC", "pack:4 numa:1 core:2 pu:1", 1);
    run_programs(NULL, 40000, 8);
}

TEST_EACH(a_hundred_million_tasks_equal_a_serial_run, 4, SOAK_ONLY)
{
    run_programs(RILL_OPTIONS(.workers = workers_for(variant)), 25000000, 1000 + (uint64_t)variant);
}
