/* Constants that a backend has packed once. */
#include "tests/array.h"
#include "tests/report.h"

#define F(op, ...) rill_##op(s, __VA_ARGS__)

static rill_random stream = {1};

static rill_tensor *noise(rill_dtype dtype, rill_shape shape)
{
    return F(random_normal, &stream, dtype, shape);
}

static rill_status times(rill_scope *in, rill_tensor *const x[], rill_tensor *y[], void *weights)
{
    *y = rill_relu(in, rill_matmul(in, *x, weights));
    return RILL_OK;
}

static void expect_same_bits(rill_tensor *actual, rill_tensor *expected)
{
    rill_dtype bits = rill_dtype_of(expected) == RILL_FLOAT32 ? RILL_INT32 : RILL_INT64;
    rill_tensor *same = F(equal, F(bitcast, actual, bits, rill_shape_of(actual)),
                          F(bitcast, expected, bits, rill_shape_of(expected)));
    EXPECT_VALUES(F(all, same, RILL_ALL_AXES, false), 1);
}

static void expect_as_op_by_op(rill_program *program, rill_program_fn *build, void *context,
                               rill_tensor *x)
{
    rill_tensor *actual, *expected;
    OK(rill_program_run(s, program, &x, &actual));
    OK(build(s, &x, &expected, context));
    expect_same_bits(actual, expected);
}

/* Stops the runtime. */
static void expect_packs(size_t count)
{
    make_report();
    const json_t *entry = entry_in("names", "name", "pack");
    EXPECT_EQ(entry ? figure(entry, "count") : 0, count);
}

TEST_EACH(packing_keeps_the_bits, 2 * N_ISAS, ANYWHERE)
{
    /* Ragged panels, several blocks of terms, and several tiles and parts. */
    static const int64_t sizes[][3] = {{2, 3, 5}, {7, 33, 70}, {31, 1100, 131}, {50, 130, 2100}};
    RECORD(.isa = isa_of_variant(variant / 2), .workers = 3);
    rill_dtype dtype = variant % 2 ? RILL_FLOAT64 : RILL_FLOAT32;
    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
        int64_t m = sizes[i / 2][0], k = sizes[i / 2][1], n = sizes[i / 2][2];
        rill_tensor *w = i % 2 ? F(matrix_transpose, noise(dtype, RILL_SHAPE(n + 1, k + 2)))
                               : noise(dtype, RILL_SHAPE(k + 2, n + 1));
        OK(rill_eval(w = F(narrow, F(narrow, w, 0, 2, k + 2), 1, 1, n + 1)));
        rill_program *program = rill_program_new(rt, times, 1, 1, w);
        expect_as_op_by_op(program, times, w, noise(dtype, RILL_SHAPE(m, k)));
        rill_program_free(program);
    }
    expect_packs(2 * COUNT_OF(sizes));
}

/* Three layouts: the weights, their transpose, and a folded constant. */
static rill_status reusing(rill_scope *in, rill_tensor *const x[], rill_tensor *y[], void *w)
{
    *y = rill_matmul(in, rill_matmul(in, rill_matmul(in, *x, w), rill_matrix_transpose(in, w)), w);
    *y = rill_matmul(in, *y, rill_negative(in, w));
    return RILL_OK;
}

enum hindrance { NONE, SKIPPED, NO_ROOM, N_HINDRANCES };

TEST_EACH(kernels_runs_and_plans_share_one_packed_copy, N_HINDRANCES, ANYWHERE)
{
    enum { SIDE = 1000, BYTES = SIDE * SIDE * sizeof(float) };
    RECORD(.memory = variant == NO_ROOM ? 4 * BYTES - BYTES / 4 : 0, .workers = 1);
    rill_tensor *w = noise(RILL_FLOAT32, RILL_SHAPE(SIDE, SIDE));
    OK(rill_eval(w));
    rill_program *program = rill_program_new(rt, reusing, 1, 1, w);
    OK(rill_program_set_options(
        program,
        RILL_PROGRAM_OPTIONS(.plans = 2, .skipped_passes = variant == SKIPPED ? "pack" : NULL)));
    rill_scope *outer = s;
    for (int64_t i = 0; i < 6; i++) {
        s = rill_scope_inner(outer);
        expect_as_op_by_op(program, reusing, w, noise(RILL_FLOAT32, RILL_SHAPE(2 + i / 2, SIDE)));
        rill_scope_free(s);
    }
    s = outer;
    rill_program_free(program);
    expect_packs(variant == NONE ? 3 : 0);
}

static rill_status by_an_input(rill_scope *in, rill_tensor *const x[], rill_tensor *y[], void *w)
{
    *y = rill_matmul(in, w, *x);
    return RILL_OK;
}

TEST(only_one_constant_matrix_on_the_right_is_packed)
{
    RECORD(.workers = 2);
    rill_tensor *w = noise(RILL_FLOAT32, RILL_SHAPE(2, 70, 70));
    for (int i = 0; i < 2; i++) {
        rill_program_fn *build = i ? times : by_an_input;
        rill_program *program = rill_program_new(rt, build, 1, 1, w);
        for (int run = 0; run < 2; run++)
            expect_as_op_by_op(program, build, w, noise(RILL_FLOAT32, RILL_SHAPE(70, 70)));
        rill_program_free(program);
    }
    expect_packs(0);
}

TEST(a_packed_product_overflows_only_if_its_result_does)
{
    start(NULL);
    rill_tensor *w = FLOATS(RILL_SHAPE(3, 2), 1, 1, 1, 0, -1, 0), *y;
    rill_tensor *x = F(full, RILL_FLOAT32, RILL_SHAPE(2, 3), 0x1p127);
    rill_program *program = rill_program_new(rt, times, 1, 1, w);
    OK(rill_program_run(s, program, &x, &y));
    EXPECT_VALUES(y, 0x1p127, 0x1p127, 0x1p127, 0x1p127);
    rill_program_free(program);
}

static rill_status product(rill_scope *in, rill_tensor *const x[], rill_tensor *y[], void *w)
{
    *y = rill_matmul(in, *x, w);
    return RILL_OK;
}

TEST(a_device_packs_once_and_a_fall_back_ignores_its_layout)
{
    RECORD(.device = "packer:0");
    rill_program *program =
        rill_program_new(rt, product, 1, 1, FLOATS(RILL_SHAPE(2, 3), 1, 2, 3, 10, 20, 30));
    for (int64_t rows = 5; rows <= 8; rows++) {
        rill_tensor *x = F(ones, RILL_FLOAT32, RILL_SHAPE(rows, 2)), *y;
        OK(rill_program_run(s, program, &x, &y));
        EXPECT_VALUES(F(select, y, 0, -1), 11, 22, 33);
    }
    rill_program_free(program);
    make_report();
    EXPECT_EQ(figure(entry_in("names", "name", "pack"), "count"), 1);
    EXPECT_EQ(run("test $(grep -o fall-back run.json | wc -l) = 1"), 0);
}
