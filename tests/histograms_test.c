/* bincount and the histograms in programs. tests/numpy/ compares their values with NumPy's. */
#include "tests/array.h"

static rill_status build_bins(rill_scope *scope, rill_tensor *const in[], rill_tensor *out[],
                              void *context)
{
    (void)context;
    rill_tensor *weights = rill_watch(scope, rill_square(scope, in[0]));
    out[0] = rill_histogram(scope, in[0], NULL, 2, NULL, &out[1]);
    out[2] =
        rill_histogram(scope, rill_negative(scope, in[0]), weights, 2, (double[]){-4, 0}, NULL);
    out[3] = rill_narrow(
        scope, rill_bincount(scope, rill_astype(scope, in[0], RILL_UINT8), NULL, 256), 0, 0, 4);
    return rill_grad(scope, out[2], &weights, 1, &out[4]);
}

TEST_IF(each_run_of_a_program_finds_its_own_range, ON_EACH_DEVICE)
{
    start(RILL_OPTIONS(.device = test_device, .strict = 1));
    rill_program *program = rill_program_new(rt, build_bins, 1, 5, NULL);
    rill_tensor *x = FLOATS(RILL_SHAPE(4), 0, 1, 1, 3), *out[5];
    OK(rill_program_run(s, program, &x, out));
    EXPECT_VALUES(out[0], 3, 1);
    EXPECT_VALUES(out[1], 0, 1.5, 3);
    EXPECT_VALUES(out[2], 9, 2);
    EXPECT_VALUES(out[3], 1, 2, 0, 1);

    x = FLOATS(RILL_SHAPE(4), 2, 9, 10, 6);
    OK(rill_program_run(s, program, &x, out));
    EXPECT_VALUES(out[0], 1, 3);
    EXPECT_VALUES(out[1], 2, 6, 10);
    EXPECT_VALUES(out[2], 0, 4);
    EXPECT_VALUES(out[4], 1, 0, 0, 0);

    x = FLOATS(RILL_SHAPE(4), 2, NAN, 10, 6);
    OK(rill_program_run(s, program, &x, out));
    FAILS(rill_eval(out[0]), RILL_ERR_INVALID, "the values are not all finite");
    rill_program_free(program);
}

static rill_status build_bincount(rill_scope *scope, rill_tensor *const in[], rill_tensor *out[],
                                  void *context)
{
    (void)context;
    *out = rill_bincount(scope, *in, NULL, 10);
    return RILL_OK;
}

TEST(a_program_refuses_a_bincount_whose_length_depends_on_values)
{
    start(RILL_OPTIONS(.device = test_device, .strict = 1));
    rill_program *program = rill_program_new(rt, build_bincount, 1, 1, NULL);
    rill_tensor *x = rill_arange(s, RILL_INT32, 0, 4, 1), *y;
    FAILS(rill_program_run(s, program, &x, &y), RILL_ERR_INVALID, "bincount: the tensor depends");
    rill_program_free(program);
}
