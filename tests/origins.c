#include "tests/origins.h"

static void (*program)(rill_group *to);

TASK(run_in_task)
{
    program(rill_call_group(call));
    return RILL_OK;
}

TASK(run_in_own_group)
{
    rill_group *own = rill_group_new(rt);
    program(own);
    return rill_group_free(own);
}

static rill_status run_in_loop(size_t begin UNUSED, size_t end UNUSED, void *arg UNUSED)
{
    return run_in_own_group(NULL, NULL, NULL);
}

static rill_status run_in_stage(rill_batch_item *item)
{
    return run_in_task(item->call, NULL, NULL);
}

void run_from(int origin, void (*body)(rill_group *to))
{
    program = body;
    if (origin == CALLER)
        program(group);
    else if (origin == IN_LOOP)
        OK(rill_parallel_for(rt, 1, 1, run_in_loop, NULL));
    else if (origin == IN_STAGE)
        OK(rill_batch_run(group, RILL_BATCH(.count = 1, .compute = run_in_stage)));
    else
        OK(rill_submit(group,
                       RILL_TASK(.cpu = origin == IN_OWN_GROUP ? run_in_own_group : run_in_task,
                                 .flags = origin == IN_BLOCKING_TASK ? RILL_BLOCKING : 0)));
    OK(rill_wait(group));
}

void soften(void)
{
    rt->memory_is_soft = true;
    room_init(rt);
}

atomic_int consumed;

rill_status produce(rill_call *call UNUSED, void *const buffers[], void *arg UNUSED)
{
    CELL(0) = 1;
    return RILL_OK;
}

rill_status consume_slowly(rill_call *call UNUSED, void *const buffers[], void *arg UNUSED)
{
    sleep_ms(0.1);
    consumed += (int)CELL(0);
    return RILL_OK;
}
