/* Ops of the user's own. */
#include "tests/array.h"

#include <pthread.h>
#include <unistd.h>

#define SHAPE_RULE(name)                                                           \
    static rill_status name(rill_tensor *const operands[] UNUSED, size_t n UNUSED, \
                            rill_dtype *dtype UNUSED, rill_dims *dims UNUSED, void *arg UNUSED)
#define OP_TASK(name)                                                         \
    static rill_status name(rill_call *call UNUSED, rill_array result UNUSED, \
                            const rill_array operands[] UNUSED, size_t n UNUSED, void *arg UNUSED)
#define GRADIENT(name)                                                                         \
    static rill_tensor *name(rill_scope *in UNUSED, rill_tensor *upstream UNUSED,              \
                             rill_tensor *result UNUSED, rill_tensor *const operands[] UNUSED, \
                             size_t n UNUSED, size_t which UNUSED, void *arg UNUSED)

/* k a b for each pair of elements of two vectors. */
SHAPE_RULE(outer_shape)
{
    if (dims->rank != 1 || rill_shape_of(operands[1]).rank != 1)
        return rill_fail(RILL_ERR_INVALID, "it takes two vectors");
    *dims = (rill_dims){2, {dims->at[0], rill_dim(operands[1], 0)}};
    return RILL_OK;
}

OP_TASK(outer_task)
{
    const float *a = operands[0].elements, *b = operands[1].elements;
    float *out = result.elements;
    for (int64_t i = 0; i < result.shape.dims[0]; i++)
        for (int64_t j = 0; j < result.shape.dims[1]; j++)
            *out++ = *(const float *)arg * a[i] * b[j];
    return RILL_OK;
}

GRADIENT(outer_gradient)
{
    rill_tensor *g =
        which ? rill_matmul(in, operands[0], upstream) : rill_matmul(in, upstream, operands[1]);
    return rill_multiply(in, g, rill_scalar(in, *(const float *)arg));
}

static rill_tensor *outer(rill_tensor *a, rill_tensor *b, float k)
{
    return rill_apply(s,
                      RILL_OP(.name = "outer", .shape = outer_shape, .cpu = outer_task,
                              .gradient = outer_gradient, .arg = &k, .arg_size = sizeof k),
                      LIST(a, b));
}

TEST_WITH_WORKERS(an_op_of_ones_own_works_like_any_other)
{
    rill_tensor *x = rill_watch(s, VECTOR(9, 1, 2)), *g, *h;
    rill_tensor *a = rill_narrow(s, x, 0, 1, 3), *y = outer(a, rill_flip(s, a, RILL_ALL_AXES), 10);
    EXPECT_VALUES(rill_negative(s, y), -20, -10, -40, -20);
    OK(rill_grad(s, y, &x, 1, &g));
    OK(rill_grad(s, g, &x, 1, &h));
    EXPECT_VALUES(g, 0, 60, 60);
    EXPECT_VALUES(h, 0, 40, 40);
    EXPECT_VALUES(
        rill_sum(s, outer(a, rill_zeros(s, RILL_FLOAT32, RILL_SHAPE(0)), 1), RILL_AXES(1), false),
        0, 0);
}

OP_TASK(second_operand)
{
    memcpy(result.elements, operands[1].elements, rill_dtype_size(result.dtype));
    return RILL_OK;
}

TEST(a_scalar_takes_the_dtype_of_the_first_operand)
{
    start(NULL);
    const rill_op *op = RILL_OP(.name = "second", .cpu = second_operand);
    EXPECT_VALUES(
        rill_apply(s, op, LIST(rill_ones(s, RILL_FLOAT64, RILL_SHAPE(1)), rill_scalar(s, 0.1))),
        0.1);
    FAILS(rill_eval(rill_apply(s, op, LIST(INDICES(1), rill_scalar(s, 0.5)))), RILL_ERR_INVALID,
          "second: int64 cannot hold");
}

OP_TASK(go_wrong_in_an_op)
{
    return rill_fail(RILL_ERR_IO, "the disk is on fire");
}

OP_TASK(copy_floats)
{
    memcpy(result.elements, operands->elements, (size_t)result.shape.dims[0] * sizeof(float));
    return RILL_OK;
}

GRADIENT(misshapen)
{
    return arg ? NULL : rill_ones(in, RILL_FLOAT32, RILL_SHAPE(7));
}

SHAPE_RULE(unreasonable)
{
    dims->rank = arg ? 1 : 999;
    *dtype = arg ? RILL_STRING : RILL_FLOAT32;
    return RILL_OK;
}

TEST(mistakes_in_an_op_of_ones_own_name_it)
{
    start(NULL);
    rill_tensor *x = rill_watch(s, VECTOR(1, 2)), *g;
#define APPLY(...) rill_apply(s, RILL_OP(.name = "mine", __VA_ARGS__), &x, 1)
    FAILS(rill_eval(outer(x, rill_scalar(s, 1), 1)), RILL_ERR_INVALID,
          "outer: it takes two vectors");
    FAILS(rill_eval(rill_exp(s, APPLY(.cpu = go_wrong_in_an_op))), RILL_ERR_IO,
          "mine: the disk is on fire");
    FAILS(rill_eval(APPLY(.shape = outer_shape)), RILL_ERR_INVALID, "mine: the op has no `cpu`");
    FAILS(rill_eval(APPLY(.cpu = copy_floats, .shape = unreasonable)), RILL_ERR_LIMIT,
          "mine: 999 axes");
    FAILS(rill_eval(APPLY(.cpu = copy_floats, .shape = unreasonable, .arg = s)), RILL_ERR_INVALID,
          "not string");
    FAILS(rill_grad(s, APPLY(.cpu = copy_floats), &x, 1, &g), RILL_ERR_UNSUPPORTED,
          "mine has no gradient");
    FAILS(rill_grad(s, APPLY(.cpu = copy_floats, .gradient = misshapen), &x, 1, &g),
          RILL_ERR_INVALID, "operand 1 of mine, of shape [2], is float32 of shape [7]");
    FAILS(rill_grad(s, APPLY(.cpu = copy_floats, .gradient = misshapen, .arg = s), &x, 1, &g),
          RILL_ERR_INVALID, "is NULL");
    FAILS(rill_eval(rill_apply(s, NULL, &x, 1)), RILL_ERR_INVALID, "the op is NULL");
}

TEST_EACH(on_a_device_it_is_a_fall_back, 2, ANYWHERE)
{
    start(RILL_OPTIONS(.device = "test:0", .strict = (size_t)variant));
    rill_tensor *y = outer(VECTOR(2), VECTOR(3), 1);
    if (variant)
        FAILS(rill_eval(y), RILL_ERR_UNSUPPORTED, "outer: test:0 cannot run this");
    else
        EXPECT_VALUES(y, 6);
}

/* ---- Variants ---- */

struct sizes {
    int32_t columns;
    float k;
    atomic_int *dones;
};

static const char outer_source[] =
    "typedef struct { int columns; float k; ulong dones; } Sizes;\n"
    "kernel void outer(global float *y, global const float *a, global const float *b, Sizes n)\n"
    "{ size_t i = get_global_id(0); y[i] = n.k * a[i / n.columns] * b[i % n.columns]; }";

SHAPE_RULE(sized_shape)
{
    ((struct sizes *)arg)->columns = (int32_t)rill_dim(operands[1], 0);
    return outer_shape(operands, n, dtype, dims, arg);
}

OP_TASK(sized_task)
{
    return outer_task(call, result, operands, n, &((struct sizes *)arg)->k);
}

static atomic_int dones, done_status;

static void count_done(void *arg, rill_status status)
{
    done_status = (int)status;
    ++*((struct sizes *)arg)->dones;
}

static rill_status with_variant(rill_scope *in, rill_tensor *const x[], rill_tensor *y[], void *how)
{
    struct sizes sizes = {.k = 2, .dones = &dones};
    rill_tensor *operands[] = {x[0], rill_narrow(in, x[1], 0, 1, rill_dim(x[1], 0))};
    *y = rill_apply(in,
                    RILL_OP(.name = "outer", .shape = sized_shape, .cpu = sized_task, .arg = &sizes,
                            .arg_size = sizeof sizes, .done = count_done, .variant = how),
                    operands, 2);
    return RILL_OK;
}

#define OUTER(...)                                                                            \
    (void *)RILL_TASK_VARIANT(.backend = "opencl", .source = outer_source, .kernel = "outer", \
                              __VA_ARGS__)

TEST_EACH(a_variant_runs_on_its_device_eagerly_and_in_a_program, 2, ON_EACH_DEVICE)
{
    start(RILL_OPTIONS(.device = test_device, .strict = 1));
    void *how = OUTER(.options = NULL);
    rill_program *program = rill_program_new(rt, with_variant, 2, 1, how);
    OK(rill_program_set_options(program, RILL_PROGRAM_OPTIONS(.is_staged = !variant)));
    rill_tensor *x = VECTOR(1, 2, 3), *y, *in[] = {rill_narrow(s, x, 0, 1, 3), VECTOR(9, 1, 10)};
    OK(rill_program_run(s, program, in, &y));
    EXPECT_VALUES(y, 4, 40, 6, 60);
    in[0] = rill_slice(s, x, 0, 0, 3, 2);
    OK(rill_program_run(s, program, in, &y));
    EXPECT_VALUES(y, 2, 20, 6, 60);
    EXPECT(!variant || dones == 0); /* a plan may yet run it again */
    OK(rill_program_run(s, program, (rill_tensor *[]){x, x}, &y));
    EXPECT_VALUES(y, 4, 6, 8, 12, 12, 18);
    OK(rill_program_run(s, program, (rill_tensor *[]){rill_narrow(s, x, 0, 0, 0), x}, &y));
    OK(rill_eval(y));
    rill_program_free(program);
    stop();
    EXPECT_EQ(dones, variant ? 3 : 4); /* once for each rill_apply() */
    EXPECT_EQ(done_status, RILL_OK);
}

TEST_EACH(a_faulty_variant_fails_its_result_and_its_done, 4, NEEDS_OPENCL)
{
    static const char *const messages[] = {"\"opncl\" is unknown", "outer: a variant needs",
                                           "do not divide", "cannot run this"};
    start(RILL_OPTIONS(.device = test_device, .strict = 1));
    rill_task_variant *how = OUTER(.group = {variant == 2 ? 3 : 0});
    how->backend = variant == 0 ? "opncl" : variant == 3 ? "test" : how->backend;
    how->kernel = variant == 1 ? NULL : how->kernel;
    rill_tensor *y;
    with_variant(s, (rill_tensor *[]){VECTOR(1, 2), VECTOR(1, 2, 3)}, &y, how);
    rill_status status = variant == 3 ? RILL_ERR_UNSUPPORTED : RILL_ERR_INVALID;
    FAILS(rill_eval(y), status, messages[variant]);
    stop();
    EXPECT_EQ(dones, 1);
    EXPECT_EQ(done_status, status);
}

enum { COUNT = 1 << 16 };

struct tally {
    atomic_int on_device, seen_by_done, dones;
    _Atomic pthread_t device_thread, done_thread; /* two `done`s may run at once */
};

static rill_status add_there(void *queue UNUSED, void *const buffers[], void *arg)
{
    for (size_t i = 0; i < COUNT; i++)
        ((float *)buffers[0])[i] = ((float *)buffers[1])[i] + ((float *)buffers[2])[i];
    ((struct tally *)arg)->device_thread = pthread_self();
    ((struct tally *)arg)->on_device++;
    return RILL_OK;
}

OP_TASK(add_here)
{
    void *buffers[] = {result.elements, operands[0].elements, operands[1].elements};
    usleep(2000); /* `auto` tries no device for an op that is over before its copies would be */
    return add_there(NULL, buffers, &(struct tally){0});
}

static void look_at_tally(void *arg, rill_status status)
{
    struct tally *tally = arg;
    OK(status);
    tally->seen_by_done = tally->on_device;
    tally->done_thread = pthread_self();
    tally->dones++;
}

static rill_tensor *doubled(rill_scope *in, rill_tensor *x, struct tally *tally,
                            void (*done)(void *, rill_status))
{
    return rill_apply(
        in,
        RILL_OP(.name = "double", .cpu = add_here, .arg = tally, .done = done,
                .variant = RILL_TASK_VARIANT(.backend = "test", .function = add_there)),
        LIST(x, x));
}

/* That device runs what is queued as late as it can. */
TEST(done_comes_after_the_work_that_a_variant_has_queued)
{
    static struct tally tally;
    start(RILL_OPTIONS(.workers = 2));
    rill_tensor *x = rill_arange(s, RILL_FLOAT32, 0, COUNT, 1);
    OK(rill_scope_set_device(s, rill_device_find(rt, "test:0")));
    rill_tensor *y = doubled(s, x, &tally, look_at_tally);
    OK(rill_start(y));
    await_count(&tally.dones, 1);
    EXPECT_EQ(tally.seen_by_done, 1);
    OK(rill_scope_set_device(s, rill_device_find(rt, "cpu")));
    EXPECT_VALUES(rill_narrow(s, y, 0, 3, 5), 6, 8);
}

static rill_status doubled_often(rill_scope *in, rill_tensor *const x[], rill_tensor *y[],
                                 void *tally)
{
    *y = doubled(in, *x, tally, look_at_tally);
    for (int i = 0; i < 600; i++) /* more than are queued between two syncs */
        *y = doubled(in, *y, (struct tally *)tally + 1, NULL);
    return RILL_OK;
}

/* It may wait for that device. Here a later kernel is the last to let go of the plan. */
TEST(done_is_not_called_on_the_thread_of_a_device)
{
    static struct tally tallies[2];
    static const float zeros[COUNT];
    start(RILL_OPTIONS(.device = "test:0"));
    rill_program *program = rill_program_new(rt, doubled_often, 1, 1, tallies);
    rill_tensor *x = rill_from(s, RILL_FLOAT32, RILL_SHAPE(COUNT), zeros, sizeof zeros), *y;
    OK(rill_program_run(s, program, &x, &y));
    rill_program_free(program);
    OK(rill_eval(y));
    await_count(&tallies->dones, 1);
    EXPECT(!pthread_equal(tallies->done_thread, tallies->device_thread));
}

TEST(auto_tries_an_ops_variant)
{
    static struct tally tally;
    start(RILL_OPTIONS(.device = "auto", .strict = 1));
    EXPECT(rill_device_find(rt, "test:0"));
    rill_tensor *x = rill_ones(s, RILL_FLOAT32, RILL_SHAPE(COUNT));
    for (int i = 0; i < 20; i++)
        OK(rill_eval(x = doubled(s, x, &tally, look_at_tally)));
    EXPECT_VALUES(rill_min(s, x, RILL_ALL_AXES, false), 1 << 20);
    stop();
    EXPECT(tally.on_device > 0);
    EXPECT_EQ(tally.dones, 20);
}
