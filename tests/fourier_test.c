/* The Fourier transforms as ops: their errors, their kernels, programs and gradients. tests/numpy/
 * compares their values with NumPy's. */
#include "tests/array.h"

#include <complex.h>

#define F(op, ...) rill_##op(s, __VA_ARGS__)
#define BACKWARD RILL_FFT_BACKWARD
#define TERMS(...)                                                                                \
    TENSOR(RILL_COMPLEX64, float complex, RILL_SHAPE(COUNT_OF(((float complex[]){__VA_ARGS__}))), \
           __VA_ARGS__)
#define INVALID(t, text) FAILS(rill_status_of(t), RILL_ERR_INVALID, text)

static void expect_equal_terms(rill_tensor *actual, rill_tensor *expected)
{
    EXPECT_EQ(rill_dtype_of(actual), rill_dtype_of(expected));
    EXPECT_VALUES(F(array_equal, actual, expected), 1);
}

static void start_strictly(void)
{
    start(RILL_OPTIONS(.device = test_device, .strict = 1));
}

/* A length of 4 needs no rounding. */
TEST_IF(each_transform_has_its_sign_and_its_scale, ON_EACH_DEVICE)
{
    start_strictly();
    rill_tensor *x = VECTOR(1, 2, 3, 4), *half = TERMS(10, -2 + 2 * I, -2);
    rill_tensor *z = TERMS(1, 2, 3, 4), *whole = TERMS(10, -2 + 2 * I, -2, -2 - 2 * I);
    expect_equal_terms(F(fft, z, 0, 0, BACKWARD), whole);
    expect_equal_terms(F(ifft, whole, 0, 0, BACKWARD), z);
    expect_equal_terms(F(fft, z, 0, 0, RILL_FFT_ORTHO), TERMS(5, -1 + I, -1, -1 - I));
    expect_equal_terms(F(ifft, whole, 0, 0, RILL_FFT_FORWARD), TERMS(4, 8, 12, 16));
    expect_equal_terms(F(rfft, x, 0, 0, BACKWARD), half);
    EXPECT_VALUES(F(irfft, half, 0, 0, BACKWARD), 1, 2, 3, 4);
    EXPECT_VALUES(F(hfft, half, 0, 0, BACKWARD), 4, 16, 12, 8);
    expect_equal_terms(F(ihfft, x, 0, 0, BACKWARD), TERMS(2.5F, -0.5F - 0.5F * I, -0.5F));
}

TEST_IF(the_terms_that_must_be_real_are_taken_to_be, ON_EACH_DEVICE)
{
    start_strictly();
    rill_tensor *half = F(complex, VECTOR(10, -2, -2), VECTOR(NAN, 2, INFINITY));
    EXPECT_VALUES(F(irfft, half, 0, 0, BACKWARD), 1, 2, 3, 4);
}

TEST(an_empty_axis_can_be_padded_and_an_empty_batch_stays_empty)
{
    start(NULL);
    rill_tensor *none = F(zeros, RILL_FLOAT32, RILL_SHAPE(2, 0));
    EXPECT_VALUES(F(real, F(rfft, none, 2, 1, BACKWARD)), 0, 0, 0, 0);
    rill_tensor *y = F(rfft, none, 1 << 30, 0, BACKWARD);
    OK(rill_eval(y));
    EXPECT(rill_shape_equal(rill_shape_of(y), RILL_SHAPE((1 << 29) + 1, 0)));
}

TEST(no_axes_leave_the_values_as_complex_numbers)
{
    start(NULL);
    expect_equal_terms(F(fftn, VECTOR(1, 2), RILL_SHAPE_SCALAR, (rill_axes){0}, BACKWARD),
                       TERMS(1, 2));
}

TEST(a_transform_of_scalars_keeps_their_precision)
{
    start(NULL);
    rill_tensor *tenths = F(broadcast_to, F(scalar, 0.1), RILL_SHAPE(4));
    rill_tensor *y = F(real, F(rfft, tenths, 0, 0, BACKWARD));
    EXPECT_EQ(rill_dtype_of(y), RILL_FLOAT32);
    EXPECT_VALUES(F(add, y, F(zeros, RILL_FLOAT64, RILL_SHAPE(3))), 0.4, 0, 0);
}

TEST(mistakes_are_named)
{
    start(NULL);
    rill_tensor *x = F(ones, RILL_FLOAT32, RILL_SHAPE(3, 1, 0));
    INVALID(F(fft, x, -1, 0, BACKWARD), "fft: n is -1, and must be 0 or more");
    INVALID(F(ifft, x, 0, 3, BACKWARD), "ifft: axis 3 is out of range");
    INVALID(F(fft, F(scalar, 1), 0, -1, BACKWARD), "fft: axis -1 is out of range");
    INVALID(F(rfft, x, 0, 2, BACKWARD), "axis 2 of shape [3, 1, 0] gives a transform of length 0");
    INVALID(F(irfft, x, 0, 1, BACKWARD), "axis 1 of shape [3, 1, 0] gives a transform of length 0");
    INVALID(F(hfft, x, 0, 0, (rill_fft_norm)3), "hfft: 3 is not a rill_fft_norm");
    INVALID(F(fft, INDICES(1), 0, 0, BACKWARD), "needs a floating-point dtype, not int64");
    INVALID(F(rfft, TERMS(1), 0, 0, BACKWARD), "needs a real floating-point dtype, not complex64");
    INVALID(F(fftn, x, RILL_SHAPE(2), RILL_ALL_AXES, BACKWARD), "[2] are not one for each of 3");
    INVALID(F(fftn, x, (rill_shape){1, NULL}, RILL_AXES(0), BACKWARD), "is NULL");
    INVALID(F(ifftn, x, RILL_SHAPE_SCALAR, RILL_AXES(0, -3), BACKWARD), "axis 0 is named twice");
    INVALID(F(rfftn, x, RILL_SHAPE_SCALAR, (rill_axes){0}, BACKWARD), "needs an axis to transform");
    FAILS(rill_status_of(F(irfft, x, INT64_MAX, 0, BACKWARD)), RILL_ERR_LIMIT, "past the limit");
    INVALID(F(fftfreq, RILL_FLOAT32, 0, 1), "fftfreq: n is 0, and must be 1 or more");
    INVALID(F(rfftfreq, RILL_FLOAT32, 4, 0), "rfftfreq: the spacing is 0");
    INVALID(F(fftfreq, RILL_FLOAT32, 4, NAN), "fftfreq: the spacing is nan");
    INVALID(F(fftfreq, RILL_INT32, 4, 1), "needs a real floating-point dtype, not int32");
    INVALID(F(fftshift, x, RILL_AXES(5)), "fftshift: axis 5 is out of range");
}

/* ---- Programs and gradients ---- */

/* The gradient of the energy in each term of a half spectrum, and the gradient of its sum. */
static rill_status build_gradients(rill_scope *scope, rill_tensor *const in[], rill_tensor *out[],
                                   void *context)
{
    (void)context;
    rill_tensor *x = rill_watch(scope, in[0]), *y = rill_rfft(scope, x, 0, 0, BACKWARD);
    rill_tensor *energy = rill_real(scope, rill_multiply(scope, y, rill_conj(scope, y)));
    rill_status status = rill_grad(scope, energy, &x, 1, &out[0]);
    return status ? status : rill_grad(scope, out[0], &x, 1, &out[1]);
}

/* Twice that energy is n sum(x^2) + sum(x)^2 + (x0 - x1 + x2 - x3)^2. */
TEST_IF(gradients_are_the_same_op_by_op_and_in_a_program, ON_EACH_DEVICE)
{
    start_strictly();
    rill_program *program = rill_program_new(rt, build_gradients, 1, 2, NULL);
    for (int in_program = 0; in_program < 2; in_program++) {
        rill_tensor *x = VECTOR(1, 2, 3, 5), *out[2];
        OK(in_program ? rill_program_run(s, program, &x, out) : build_gradients(s, &x, out, NULL));
        EXPECT_VALUES(out[0], 4 + 11 - 3, 8 + 11 + 3, 12 + 11 - 3, 20 + 11 + 3);
        EXPECT_VALUES(out[1], 8, 8, 8, 8);
    }
    rill_program_free(program);
}

TEST(a_complex_gradient_is_the_direction_of_steepest_ascent)
{
    start(NULL);
    rill_tensor *z = F(watch, TERMS(1, 2, 3, 4)), *half = F(watch, TERMS(1, 2, 3)), *g;
    OK(rill_grad(s, F(real, F(select, F(fft, z, 0, 0, BACKWARD), 0, 1)), &z, 1, &g));
    expect_equal_terms(g, TERMS(1, I, -1, -I));
    OK(rill_grad(s, F(select, F(irfft, half, 0, 0, RILL_FFT_FORWARD), 0, 1), &half, 1, &g));
    expect_equal_terms(g, TERMS(1, -2 * I, -1));
}

static rill_status build_variants(rill_scope *scope, rill_tensor *const in[], rill_tensor *out[],
                                  void *context)
{
    (void)context;
    out[0] = rill_fft(scope, in[0], 0, 0, BACKWARD);
    out[1] = rill_fft(scope, in[0], 0, 0, RILL_FFT_FORWARD);
    out[2] = rill_irfft(scope, in[0], 2, 0, RILL_FFT_FORWARD);
    out[3] = rill_irfft(scope, in[0], 3, 0, RILL_FFT_FORWARD);
    return RILL_OK;
}

TEST(a_program_does_not_merge_transforms_that_differ_in_scale_or_length)
{
    start(NULL);
    rill_program *program = rill_program_new(rt, build_variants, 1, 4, NULL);
    rill_tensor *z = TERMS(3, 1), *out[4];
    OK(rill_program_run(s, program, &z, out));
    expect_equal_terms(out[0], TERMS(4, 2));
    expect_equal_terms(out[1], TERMS(2, 1));
    EXPECT_VALUES(out[2], 4, 2);
    EXPECT_VALUES(out[3], 5, 2, 2);
    rill_program_free(program);
}

static rill_status build_windowed(rill_scope *scope, rill_tensor *const in[], rill_tensor *out[],
                                  void *context)
{
    (void)context;
    rill_tensor *columns = rill_matrix_transpose(scope, rill_multiply(scope, in[0], in[1]));
    *out = rill_matrix_transpose(scope, rill_rfft(scope, columns, 0, 0, BACKWARD));
    return RILL_OK;
}

TEST(a_window_and_a_transpose_need_no_kernels_of_their_own)
{
    start(NULL);
    rill_program *program = rill_program_new(rt, build_windowed, 2, 1, NULL);
    rill_tensor *in[] = {FLOATS(RILL_SHAPE(2, 2), 1, 2, 3, 4), VECTOR(10, 1)}, *y;
    OK(rill_program_run(s, program, in, &y));
    EXPECT_VALUES(F(real, y), 12, 8, 34, 26);
    rill_plan_figures figures = {sizeof figures};
    OK(rill_program_figures(s, program, in, &figures));
    EXPECT_EQ(figures.kernels, 1);
    rill_program_free(program);
}

TEST(a_transposed_operand_gives_a_transposed_result)
{
    start(NULL);
    rill_tensor *x = F(matrix_transpose, FLOATS(RILL_SHAPE(2, 4), 1, 2, 3, 4, 1, 0, 1, 0));
    rill_tensor *y = F(rfft, x, 0, 0, BACKWARD);
    rill_storage storage = {sizeof storage};
    EXPECT_VALUES(F(real, y), 10, 2, -2, 0, -2, 2);
    OK(rill_storage_of(y, &storage));
    EXPECT(storage.strides[0] == 1 && storage.strides[1] == 3);
}
