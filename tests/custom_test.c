/* Ops of the user's own. */
#include "tests/array.h"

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
