/* Programs in which two tasks touch memory with nothing to order them. Each must be reported
 * whatever the schedule, so none does anything to make its tasks overlap. */
#include "user.h"

static long shared, row[8];

/* ThreadSanitizer misses two accesses at the same instant, and a page fault in its shadow memory
 * would line them up. */
__attribute__((constructor)) static void touch_memory(void)
{
    *(volatile long *)&shared = *(volatile long *)&row[3] = 0;
}

static void no_access(void)
{
    for (int i = 0; i < 2; i++)
        SUBMIT(group, .cpu = increment, .arg = &shared);
}

/* By then the function has proved to be tiny, and runs within its submits. */
static void tiny_tasks(void)
{
    for (int i = 0; i < 1000; i++) {
        SUBMIT(group, .cpu = increment, .arg = &shared);
        OK(rill_wait(group));
    }
    no_access();
}

static void far_apart(void)
{
    static long others[50];
    SUBMIT(group, .cpu = increment, .arg = &shared);
    for (int i = 0; i < 50; i++)
        SUBMIT(group, .cpu = increment, .arg = &others[i]);
    SUBMIT(group, .cpu = increment, .arg = &shared);
}

static void on_own_data(void)
{
    for (int i = 0; i < 2; i++) {
        rill_data *data = rill_data_new(rt, 1 << 20);
        SUBMIT(group, .cpu = increment, .arg = &shared, USES(data, RILL_WRITE));
        rill_data_release(data);
    }
}

static void readers_that_write(void)
{
    rill_data *data = rill_data_wrap(rt, &shared, sizeof shared);
    for (int i = 0; i < 2; i++)
        SUBMIT(group, .cpu = increment, .arg = &shared, USES(data, RILL_READ));
    rill_data_release(data);
}

static void one_forgot_its_access(void)
{
    rill_data *data = rill_data_wrap(rt, &shared, sizeof shared);
    SUBMIT(group, .cpu = increment, .arg = &shared, USES(data, RILL_READ_WRITE));
    SUBMIT(group, .cpu = increment, .arg = &shared);
    rill_data_release(data);
}

static void program_did_not_wait(void)
{
    SUBMIT(group, .cpu = increment, .arg = &shared, .flags = RILL_EAGER);
    increment(NULL, NULL, &shared);
}

static void waited_for_another_group(void)
{
    static long other;
    rill_group *own = rill_group_new(rt);
    SUBMIT(group, .cpu = increment, .arg = &shared, .flags = RILL_EAGER);
    SUBMIT(own, .cpu = increment, .arg = &other);
    OK(rill_group_free(own));
    increment(NULL, NULL, &shared);
}

static void blocking_tasks(void)
{
    for (int i = 0; i < 2; i++)
        SUBMIT(group, .cpu = increment, .arg = &shared, .flags = RILL_BLOCKING);
}

static rill_status wait_for_child(rill_call *call, void *const buffers[], void *arg)
{
    (void)buffers;
    SUBMIT(rill_call_group(call), .cpu = increment, .arg = arg);
    return rill_wait(rill_call_group(call));
}

static void cousins(void)
{
    for (int i = 0; i < 2; i++)
        SUBMIT(group, .cpu = wait_for_child, .arg = &shared);
}

static rill_status increment_once(size_t begin, size_t end, void *arg)
{
    (void)begin, (void)end;
    return increment(NULL, NULL, arg);
}

static void pieces_of_a_loop(void)
{
    OK(rill_parallel_for(rt, 2, 1, increment_once, &shared));
}

static void replayed_tasks(void)
{
    rill_graph *graph = rill_graph_new(rt);
    for (int i = 0; i < 2; i++)
        OK(rill_graph_add(graph, RILL_TASK(.cpu = increment, .arg = &shared)));
    OK(rill_graph_replay(graph, group));
    rill_graph_free(graph);
}

static rill_status count_runs(rill_call *call, rill_array out, const rill_array in[], size_t n,
                              void *arg)
{
    (void)in, (void)n;
    *(float *)out.elements = 0;
    return increment(call, NULL, arg);
}

static void own_ops(void)
{
    rill_tensor *x = rill_arange(s, RILL_FLOAT32, 0, 1, 1), *y[2];
    for (int i = 0; i < 2; i++)
        y[i] = rill_apply(s, RILL_OP(.cpu = count_runs, .arg = &shared), &x, 1);
    OK(rill_eval(rill_add(s, y[0], y[1])));
}

/* The second reaches into its neighbour, and has not named its halo. */
static void past_a_tile(void)
{
    rill_tiles *tiles = rill_tiles_wrap(
        rt, row, RILL_TILING(.element = sizeof *row, .shape = {8}, .tile = {4}, .halo = {1}));
    for (size_t i = 0; i < 2; i++)
        SUBMIT(group, .cpu = increment, .arg = &row[3],
               USES(rill_tiles_get(tiles, i)->data, RILL_READ_WRITE));
    OK(rill_tiles_free(tiles));
}

const struct example races[] = {EXAMPLE(no_access),
                                EXAMPLE(tiny_tasks),
                                EXAMPLE(far_apart),
                                EXAMPLE(on_own_data),
                                EXAMPLE(readers_that_write),
                                EXAMPLE(one_forgot_its_access),
                                EXAMPLE(program_did_not_wait),
                                EXAMPLE(waited_for_another_group),
                                EXAMPLE(blocking_tasks),
                                EXAMPLE(cousins),
                                EXAMPLE(pieces_of_a_loop),
                                EXAMPLE(replayed_tasks),
                                EXAMPLE(own_ops),
                                EXAMPLE(past_a_tile),
                                {0}};
