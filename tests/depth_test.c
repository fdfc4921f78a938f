/* Deep nesting overflows no stack, on any thread. */
#include "scheduler/queues/lane.h"
#include "tests/test.h"

#include <pthread.h>
#include <sys/resource.h>
#include <ucontext.h>
#include <unistd.h>

static atomic_int levels_left;

static rill_status nest_loops(size_t begin UNUSED, size_t end UNUSED, void *arg)
{
    return --levels_left > 0 ? rill_parallel_for(rt, 1, 1, nest_loops, arg) : RILL_OK;
}

/* `arg` is a task like this one. */
TASK(nest_children)
{
    if (--levels_left == 0)
        return RILL_OK;
    OK(rill_submit(rill_call_group(call), arg));
    return rill_wait(rill_call_group(call));
}

static rill_status run_nested_children(rill_group *to, uint32_t flags)
{
    rill_task task = *RILL_TASK(.cpu = nest_children, .arg = &task, .flags = flags);
    OK(rill_submit(to, &task));
    return rill_wait(to);
}

static void run_on_thread(size_t stack_size, void *(*body)(void *))
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    EXPECT(!pthread_attr_setstacksize(&attributes, MAX(stack_size, (size_t)PTHREAD_STACK_MIN)));
    EXPECT(!pthread_create(&thread, &attributes, body, group));
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}

static void nest_deeply(rill_group *to)
{
    levels_left = 10000;
    OK(rill_parallel_for(rt, 1, 1, nest_loops, NULL));
    EXPECT_EQ(levels_left, 0);
    levels_left = 30000;
    OK(run_nested_children(to, 0));
    EXPECT_EQ(levels_left, 0);
}

static void *run_on_a_full_stack(void *to)
{
    volatile char used[STACK_SIZE / 2];
    levels_left = 2000;
    used[levels_left] = used[0] = 0; /* an unknown index makes the compiler keep all of it */
    OK(run_nested_children(to, 0));
    EXPECT_EQ(levels_left, used[0]);
    return NULL;
}

/* Small enough for the sanitizers, which take time for every frame beneath an allocation. */
TEST(a_wait_moves_off_a_stack_that_is_mostly_used)
{
    start(RILL_OPTIONS(.workers = 1));
    run_on_thread(STACK_SIZE * 3 / 4, run_on_a_full_stack);
    EXPECT(rt->workers->spare_stack);
}

TASK(nest_in_task)
{
    nest_deeply(rill_call_group(call));
    return RILL_OK;
}

TEST_EACH(loops_and_waiting_children_nest_deeply, 3, NOT_SANITIZED)
{
    start(RILL_OPTIONS(.workers = variant == 1 ? 3 : 1));
    if (variant == 2)
        OK(rill_submit(group, RILL_TASK(.cpu = nest_in_task, .flags = RILL_BLOCKING)));
    else
        nest_deeply(group);
    OK(rill_wait(group));
}

static void *nest_on_thread(void *to)
{
    nest_deeply(to);
    return NULL;
}

TEST_IF(a_caller_with_a_small_stack_nests_as_deeply, NOT_SANITIZED)
{
    start(RILL_OPTIONS(.workers = 1));
    run_on_thread(32 * KIB, nest_on_thread);
}

static void nest_in_coroutine(void)
{
    nest_deeply(group);
}

TEST_IF(a_coroutine_nests_as_deeply, NOT_SANITIZED)
{
    static char stack[32 * KIB];
    static ucontext_t here, there;
    start(RILL_OPTIONS(.workers = 1));
    getcontext(&there);
    there.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    there.uc_link = &here;
    makecontext(&there, nest_in_coroutine, 0);
    levels_left = -1;
    swapcontext(&here, &there);
    EXPECT_EQ(levels_left, 0);
}

TEST_EACH(nesting_past_the_limit_is_refused, 2, NOT_SANITIZED)
{
    start(RILL_OPTIONS(.workers = 1));
    levels_left = 2 * MAX_WAIT_DEPTH;
    FAILS(variant ? run_nested_children(group, 0) : rill_parallel_for(rt, 1, 1, nest_loops, NULL),
          RILL_ERR_LIMIT, "nested past the limit of 100000");
    EXPECT_EQ(levels_left, MAX_WAIT_DEPTH);
}

TEST_EACH(nesting_with_no_memory_for_a_stack_is_refused, 2, NOT_SANITIZED)
{
    start(RILL_OPTIONS(.workers = 1));
    levels_left = 60000; /* this leaves the calls, and one spare stack, ready for use */
    OK(run_nested_children(group, 0));
    size_t pages = 0;
    char sizes[128];
    FILE *file = fopen("/proc/self/statm", "r");
    EXPECT(file && fgets(sizes, sizeof sizes, file) && (pages = strtoul(sizes, NULL, 10)));
    fclose(file);
    struct rlimit before;
    getrlimit(RLIMIT_AS, &before);
    rlim_t tight = pages * (size_t)getpagesize() + STACK_SIZE * 3 / 4;
    EXPECT(!setrlimit(RLIMIT_AS, &(struct rlimit){tight, before.rlim_max}));
    levels_left = 60000;
    FAILS(variant ? run_nested_children(group, 0) : rill_parallel_for(rt, 1, 1, nest_loops, NULL),
          RILL_ERR_MEMORY, "a stack for nested tasks");
    setrlimit(RLIMIT_AS, &before);
}

TEST(nested_blocking_tasks_do_not_take_a_thread_each)
{
    start(RILL_OPTIONS(.workers = 2));
    levels_left = 5000;
    OK(run_nested_children(group, RILL_BLOCKING));
    EXPECT_EQ(levels_left, 0);
    EXPECT_THAT(rt->blocking->n_threads <= 200, "%zu threads", rt->blocking->n_threads);
}

static size_t count_handles(void)
{
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(rt->references); i++)
        count += rt->references[i].count;
    return count;
}

TEST_IF(blocks_may_be_split_to_any_depth, NOT_SANITIZED)
{
    start(RILL_OPTIONS(.workers = 1));
    enum { DEPTH = 200000 };
    static rill_data *nest[DEPTH + 1];
    nest[0] = rill_data_new(rt, 8);
    OK(rill_data_write(nest[0], &(int64_t){7}, 8));
    size_t refs = count_handles();
    for (size_t i = 0; i < DEPTH; i++)
        OK(rill_data_split(nest[i], 1, NULL, &nest[i + 1]));
    EXPECT_EQ(read_cell(nest[DEPTH]), 7);
    for (size_t i = DEPTH + 1; i-- > 0;)
        rill_data_release(nest[i]);
    EXPECT_EQ(count_handles(), refs - 1);
}

static rill_call *open_calls[50000];
static size_t n_open;

TASK(stay_open)
{
    return rill_call_defer(open_calls[n_open++] = call);
}

static void complete_the_next(void *arg UNUSED, rill_status status UNUSED)
{
    if (n_open > 0)
        rill_call_complete(open_calls[--n_open], RILL_OK);
}

TEST(each_completion_may_cause_the_next)
{
    start(RILL_OPTIONS(.workers = 1, .window = 2 * COUNT_OF(open_calls)));
    for (size_t i = 0; i < COUNT_OF(open_calls); i++)
        OK(rill_submit(group,
                       RILL_TASK(.cpu = stay_open, .done = complete_the_next, .priority = 1)));
    OK(rill_submit(group, RILL_TASK(.cpu = call_nothing, .done = complete_the_next)));
    OK(rill_wait(group));
    EXPECT_EQ(n_open, 0);
}
