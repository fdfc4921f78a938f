/* Programs that write just outside a buffer of `size` bytes, or into one that is gone. */
#include "user.h"

#include <string.h>

/* `check` looks for this name in the report. */
static __attribute__((noinline)) void scribble(void *buffer, size_t at)
{
    ((volatile char *)buffer)[at] = 1;
}

static rill_status overrun(rill_call *call, void *const buffers[], void *arg)
{
    (void)call, (void)arg;
    memset(buffers[0], 0, size);
    scribble(buffers[0], size);
    return RILL_OK;
}

static void datum(void)
{
    rill_data *data = rill_data_new(rt, size);
    SUBMIT(group, .cpu = overrun, USES(data, RILL_WRITE));
    rill_data_release(data);
}

static void *allocate(size_t bytes, void *context)
{
    (void)context;
    return aligned_alloc(64, bytes);
}

static void release(void *memory, size_t bytes, void *context)
{
    (void)bytes, (void)context;
    free(memory);
}

static void own_allocator(void)
{
    restart(RILL_OPTIONS(.allocator = RILL_ALLOCATOR(.allocate = allocate, .release = release)));
    datum();
}

static rill_status stay_open(rill_call *call, void *const buffers[], void *arg)
{
    (void)buffers;
    *(rill_call **)arg = call;
    return rill_call_defer(call);
}

/* The first reducer keeps the datum's own bytes. */
static void partial_result(void)
{
    rill_call *first;
    rill_data *data = rill_data_new(rt, size);
    OK(rill_data_set_reduction(data, zero, add, NULL));
    SUBMIT(group, .cpu = stay_open, .arg = &first, USES(data, RILL_REDUCE), .flags = RILL_EAGER);
    SUBMIT(group, .cpu = overrun, USES(data, RILL_REDUCE), .flags = RILL_EAGER);
    rill_call_complete(first, RILL_OK);
    rill_data_release(data);
}

static rill_tensor *bytes(void)
{
    return rill_random_integers(s, &(rill_random){1}, RILL_UINT8, RILL_SHAPE((int64_t)size), 0, 9);
}

static void tensors_datum(void)
{
    void *host;
    rill_data *data = rill_data_of(bytes());
    OK(rill_data_acquire(data, RILL_READ, &host));
    scribble(host, size);
    OK(rill_data_relinquish(data));
    rill_data_release(data);
}

static rill_status overrun_result(rill_call *call, rill_array out, const rill_array in[], size_t n,
                                  void *arg)
{
    (void)in, (void)n;
    return overrun(call, &out.elements, arg);
}

static rill_status build(rill_scope *scope, rill_tensor *const in[], rill_tensor *out[], void *arg)
{
    (void)arg;
    rill_tensor *x = rill_square(scope, in[0]);
    *out = rill_add(scope, x, rill_apply(scope, RILL_OP(.cpu = overrun_result), &x, 1));
    return RILL_OK;
}

static void own_op(void)
{
    rill_tensor *x = bytes();
    build(s, &x, &x, NULL);
    OK(rill_eval(x));
}

static void own_op_in_a_program(void)
{
    rill_tensor *x = bytes();
    rill_program *program = rill_program_new(rt, build, 1, 1, NULL);
    OK(rill_program_run(s, program, &x, &x));
    OK(rill_eval(x));
    rill_program_free(program);
}

static void empty_datum(void)
{
    size = 0;
    datum();
}

const struct example overruns[] = {
    EXAMPLE(datum),  EXAMPLE(own_allocator),       EXAMPLE(partial_result), EXAMPLE(tensors_datum),
    EXAMPLE(own_op), EXAMPLE(own_op_in_a_program), EXAMPLE(empty_datum),    {0}};

/* A pool would have given the same buffer to the second datum. */
static void released_datum(void)
{
    void *old, *host;
    rill_data *data = rill_data_new(rt, size);
    OK(rill_data_acquire(data, RILL_WRITE, &old));
    OK(rill_data_relinquish(data));
    rill_data_release(data);
    data = rill_data_new(rt, size);
    OK(rill_data_acquire(data, RILL_WRITE, &host));
    scribble(old, 0);
    OK(rill_data_relinquish(data));
    rill_data_release(data);
}

const struct example stale_uses[] = {EXAMPLE(released_datum), {0}};
