/* Gradients through complex numbers. Each op's own is checked in numpy/. */
#include "tests/building.h"

typedef rill_tensor *unary_fn(rill_scope *scope, rill_tensor *x);

static rill_tensor *pair(float re, float im)
{
    return F(complex, VECTOR(re), VECTOR(im));
}

static rill_tensor *gradient(rill_tensor *y, rill_tensor *x)
{
    rill_tensor *g;
    OK(rill_grad(s, y, &x, 1, &g));
    EXPECT_EQ(rill_dtype_of(g), rill_dtype_of(x));
    return g;
}

#define EXPECT_PAIR(z, re, im) expect_pair(z, re, im, __LINE__)

static void expect_pair(rill_tensor *z, number re, number im, int line)
{
    expect_values(F(concat, LIST(F(real, z), F(imag, z)), 0), (number[]){re, im}, 2, __FILE__,
                  line);
}

static void expect_near(rill_tensor *z, rill_tensor *expected)
{
    double error;
    OK(rill_item(
        F(max, F(abs, F(divide, F(subtract, z, expected), expected)), RILL_ALL_AXES, false),
        &error));
    EXPECT_THAT(error < 1e-5, "the relative error is %g", error);
}

TEST_IF(a_gradient_is_the_slope_along_each_part, ON_EACH_DEVICE)
{
    start_variant(0);
    rill_tensor *z = F(watch, pair(3, 4)), *c = pair(5, 7);
    EXPECT_PAIR(gradient(F(real, z), z), 1, 0);
    EXPECT_PAIR(gradient(F(imag, z), z), 0, 1);
    EXPECT_PAIR(gradient(F(imag, F(conj, z)), z), 0, -1);
    EXPECT_PAIR(gradient(F(real, F(multiply, z, c)), z), 5, -7);
    EXPECT_PAIR(gradient(F(imag, F(multiply, z, c)), z), 7, 5);
    EXPECT_PAIR(gradient(F(real, F(multiply, z, F(conj, z))), z), 6, 8);
    expect_near(gradient(F(abs, z), z), pair(0.6F, 0.8F));
}

/* The real part of z^3 is a^3 - 3ab^2. */
TEST(complex_gradients_have_gradients)
{
    start(NULL);
    rill_tensor *z = F(watch, pair(1, 2)), *g = F(multiply, F(square, z), z);
    EXPECT_PAIR(g = gradient(F(real, g), z), -9, -12);
    EXPECT_PAIR(g = gradient(F(imag, g), z), -12, -6);
    EXPECT_PAIR(g = gradient(F(real, g), z), 0, -6);
    EXPECT_PAIR(gradient(F(imag, g), z), 0, 0);
}

TEST_IF(a_real_input_has_a_real_gradient, ON_EACH_DEVICE)
{
    start_variant(0);
    rill_tensor *x = F(watch, VECTOR(2)), *half = F(watch, F(astype, VECTOR(2), RILL_FLOAT16));
    rill_tensor *c = F(complex, VECTOR(1, 2), VECTOR(10, 20));
    EXPECT_VALUES(gradient(F(real, F(multiply, x, c)), x), 3);
    EXPECT_VALUES(gradient(F(imag, F(multiply, c, half)), half), 30);
    EXPECT_VALUES(gradient(F(imag, F(matmul, F(broadcast_to, x, RILL_SHAPE(2)), c)), x), 30);
    EXPECT_VALUES(gradient(F(real, F(square, F(astype, x, RILL_COMPLEX64))), x), 4);
    EXPECT_VALUES(gradient(F(real, F(multiply, F(complex, VECTOR(1), x), c)), x), -30);
}

TEST(a_complex_result_is_refused)
{
    start(NULL);
    rill_tensor *z = F(watch, pair(1, 2)), *g;
    FAILS(rill_grad(s, F(square, z), &z, 1, &g), RILL_ERR_INVALID,
          "rill_grad: the result is complex64, and must be real; take its rill_real()");
    FAILS(rill_eval(g), RILL_ERR_INVALID, "must be real");
    EXPECT_PAIR(gradient(VECTOR(1), z), 0, 0);
}

TEST_IF(complex_gradients_at_zero_are_finite, ON_EACH_DEVICE)
{
    start_variant(0);
    rill_tensor *zero = F(watch, pair(0, 0)), *two = F(watch, pair(2, 0));
    EXPECT_PAIR(gradient(F(abs, zero), zero), 0, 0);
    EXPECT_PAIR(gradient(F(imag, F(sign, zero)), zero), 0, 0);
    EXPECT_PAIR(gradient(F(real, gradient(F(abs, zero), zero)), zero), 0, 0);
    EXPECT_PAIR(gradient(F(real, F(pow, zero, F(scalar, 0))), zero), 0, 0);
    EXPECT_PAIR(gradient(F(real, F(pow, zero, F(scalar, 1))), zero), 1, 0);
    EXPECT_PAIR(gradient(F(real, F(pow, zero, two)), zero), 0, 0);
    EXPECT_PAIR(gradient(F(real, F(pow, zero, two)), two), 0, 0);
    rill_tensor *factors = F(concat, LIST(pair(1, 2), zero, pair(0, 3)), 0);
    EXPECT_PAIR(gradient(F(real, F(prod, factors, RILL_ALL_AXES, false)), zero), -6, -3);
    EXPECT_PAIR(gradient(F(real, F(cumulative_prod, factors, 0, false)), zero), -5, -5);
}

static rill_tensor *slope_of(unary_fn *function, rill_tensor *re, rill_tensor *im)
{
    rill_tensor *z = F(watch, F(complex, re, im));
    return gradient(F(real, function(s, z)), z);
}

TEST(on_a_branch_cut_the_gradient_is_that_of_the_zeros_side)
{
    static unary_fn *const functions[] = {rill_sqrt, rill_log,   rill_asin,  rill_acos,
                                          rill_atan, rill_asinh, rill_acosh, rill_atanh};
    start(NULL);
    rill_tensor *along = VECTOR(-2, -2, -0.5F, -0.5F, 2, 2);
    rill_tensor *near = F(multiply, VECTOR(1, -1, 1, -1, 1, -1), F(scalar, 1e-7));
    rill_tensor *on = F(multiply, near, F(scalar, 0));
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        expect_near(slope_of(functions[i], along, on), slope_of(functions[i], along, near));
        expect_near(slope_of(functions[i], on, along), slope_of(functions[i], near, along));
    }
}

/* Far out, each derivative is 1 / z, or i times that. */
TEST(the_square_of_a_large_number_does_not_overflow_a_gradient)
{
    start(NULL);
    rill_tensor *re = VECTOR(3e30F), *im = VECTOR(4e30F);
    expect_near(slope_of(rill_asinh, re, im), pair(1.2e-31F, 1.6e-31F));
    expect_near(slope_of(rill_acosh, re, im), pair(1.2e-31F, 1.6e-31F));
    expect_near(slope_of(rill_asin, re, im), pair(1.6e-31F, -1.2e-31F));
    expect_near(slope_of(rill_abs, re, im), pair(0.6F, 0.8F));
}

/* ---- Ops of one's own ---- */

static rill_status cube_task(rill_call *call UNUSED, rill_array out, const rill_array in[],
                             size_t n UNUSED, void *arg UNUSED)
{
    _Complex float z = *(_Complex float *)in[0].elements;
    *(_Complex float *)out.elements = z * z * z;
    return RILL_OK;
}

static rill_tensor *cube_gradient(rill_scope *scope, rill_tensor *upstream, rill_tensor *y UNUSED,
                                  rill_tensor *const in[], size_t n UNUSED, size_t which UNUSED,
                                  void *arg UNUSED)
{
    return G(multiply, upstream, G(conj, G(multiply, G(square, in[0]), G(scalar, 3))));
}

TEST(an_op_of_ones_own_takes_and_gives_the_same_convention)
{
    start(NULL);
    rill_tensor *z = F(watch, pair(1, 2));
    rill_tensor *y = F(apply, RILL_OP(.cpu = cube_task, .gradient = cube_gradient), &z, 1);
    rill_tensor *g = gradient(F(imag, y), z);
    EXPECT_PAIR(g, 12, -9);
    EXPECT_PAIR(gradient(F(real, g), z), 12, 6);
}

/* ---- Programs ---- */

/* A complex output and a real one, from a complex matrix and a real vector. */
BUILD(mixture)
{
    out[0] = G(matmul, G(tanh, in[0]), G(multiply, in[1], G(select, G(conj, in[0]), 0, 0)));
    out[1] = G(abs, G(cumulative_prod, out[0], 0, false));
}

static rill_tensor *loss_of(rill_scope *scope, rill_tensor *const out[])
{
    return G(add, G(imag, G(square, out[0])), out[1]);
}

BUILD(mixtures_gradients)
{
    rill_tensor *wrt[] = {G(watch, in[0]), G(watch, in[1])};
    mixture(scope, wrt, out, NULL);
    rill_grad(scope, loss_of(scope, out), wrt, 2, out);
}

TEST_IF(programs_have_the_complex_gradients_of_their_ops, ON_EACH_DEVICE)
{
    start_variant(0);
    rill_program *forward = rill_program_new(rt, mixture, 2, 2, NULL);
    rill_program *backward = rill_program_new(rt, mixtures_gradients, 2, 2, NULL);
    rill_tensor *re = FLOATS(RILL_SHAPE(2, 2), 0.5F, -1, 0.25F, 0.75F);
    rill_tensor *in[] = {F(watch, F(complex, re, F(flip, re, RILL_ALL_AXES))),
                         F(watch, VECTOR(2, -3))};
    rill_tensor *expected[2], *through[2], *within[2];
    mixture(s, in, expected, NULL);
    OK(rill_program_run(s, forward, in, through));
    OK(rill_program_run(s, backward, in, within));
    for (int order = 1; order <= 2; order++) {
        OK(rill_grad(s, loss_of(s, expected), in, 2, expected));
        OK(rill_grad(s, loss_of(s, through), in, 2, through));
        if (order == 2)
            OK(rill_grad(s, loss_of(s, within), in, 2, within));
        for (int i = 0; i < 2; i++) {
            expect_near(through[i], expected[i]);
            expect_near(within[i], expected[i]);
        }
    }
    rill_program_free(forward);
    rill_program_free(backward);
}

BUILD(product)
{
    out[0] = G(multiply, in[0], in[1]);
}

BUILD(conjugate)
{
    out[0] = G(conj, in[0]);
}

TEST(complex_gradients_flow_through_branches_and_loops)
{
    start(NULL);
    rill_program *times = rill_program_new(rt, product, 2, 1, NULL);
    rill_program *mirror = rill_program_new(rt, conjugate, 2, 1, NULL);
    rill_tensor *z = F(watch, pair(1, 2)), *y;
    OK(rill_for(s, F(scalar, 2), times, IN(z, z), &y));
    EXPECT_PAIR(gradient(F(real, y), z), -9, -12);
    OK(rill_if(s, F(ones, RILL_BOOL, RILL_SHAPE(1)), times, mirror, IN(z, pair(5, 7)), &y));
    EXPECT_PAIR(gradient(F(imag, y), z), 7, 5);
    OK(rill_if(s, F(zeros, RILL_BOOL, RILL_SHAPE(1)), times, mirror, IN(z, pair(5, 7)), &y));
    EXPECT_PAIR(gradient(F(imag, y), z), 0, -1);
    rill_program_free(times);
    rill_program_free(mirror);
}
