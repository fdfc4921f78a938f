/* The ops of linear algebra: what they refuse, what they run and keep, and programs and devices.
 * Their values and gradients are checked in numpy/. */
#include "ops/table.h"
#include "tests/building.h"
#include "tests/every_op.h"
#include "tests/peaks.h"

#define MATRIX(rows, columns, ...) FLOATS(RILL_SHAPE(rows, columns), __VA_ARGS__)
#define ONES(...) F(ones, RILL_FLOAT32, RILL_SHAPE(__VA_ARGS__))
#define EYE(n) F(eye, RILL_FLOAT32, n, n, 0)

static rill_random stream = {1};

static rill_tensor *noise(rill_shape shape)
{
    return F(random_normal, &stream, RILL_FLOAT32, shape);
}

static void expect_near(rill_tensor *actual, rill_tensor *expected, double error, const char *what)
{
    struct array wanted = array_download(expected);
    expect_array(actual, &wanted, 0, error, what);
}

TEST_IF(small_matrices_have_their_known_results, ON_EACH_DEVICE)
{
    start(RILL_OPTIONS(.device = test_device));
    rill_tensor *a = MATRIX(2, 2, 4, 2, 2, 5), *logarithm, *rank;
    EXPECT_VALUES(F(cholesky, a, false), 2, 0, 1, 2);
    EXPECT_VALUES(F(cholesky, a, true), 2, 1, 0, 2);
    EXPECT_VALUES(F(solve, a, VECTOR(8, 12)), 1, 2);
    EXPECT_VALUES(F(solve_triangular, a, VECTOR(8, 14), false), 2, 2);
    EXPECT_VALUES(F(solve_triangular, a, VECTOR(8, 10), true), 1, 2);
    EXPECT_VALUES(F(inv, a), 0.3125, -0.125, -0.125, 0.25);
    EXPECT_VALUES(F(det, a), 16);
    EXPECT_VALUES(F(slogdet, F(flip, a, RILL_AXES(0)), &logarithm), -1);
    expect_near(logarithm, F(log, F(det, a)), 1e-6, "slogdet");
    expect_near(F(eigvalsh, MATRIX(2, 2, 2, 99, 1, 2)), VECTOR(1, 3), 1e-6, "eigvalsh");
    expect_near(F(svdvals, MATRIX(2, 3, 0, 0, -2, 3, 0, 0)), VECTOR(3, 2), 1e-6, "svdvals");
    expect_near(F(lstsq, ONES(3, 2), VECTOR(1, 2, 9), NULL, &rank), VECTOR(2, 2), 1e-5, "lstsq");
    EXPECT_VALUES(rank, 1);
    EXPECT_VALUES(F(trace, a, 0), 9);
    EXPECT_VALUES(F(matrix_norm, a, false, RILL_NORM_FROBENIUS), 7);
    EXPECT_VALUES(F(cross, VECTOR(1, 0, 0), VECTOR(0, 2, 0), 0), 0, 0, 2);
    EXPECT_VALUES(F(outer, VECTOR(1, 2), VECTOR(3, 4)), 3, 4, 6, 8);
}

TEST(a_mistake_in_a_matrix_names_the_op_and_the_values)
{
    start(NULL);
    rill_tensor *x = ONES(2, 3), *a = ONES(2, 2), *v = ONES(3), *whole = F(astype, a, RILL_INT32);
    const struct {
        rill_tensor *result;
        const char *message;
    } cases[] = {
        {F(cholesky, x, false), "cholesky: the matrices of shape [2, 3] are not square"},
        {F(eigvals, v), "eigvals: shape [3] has fewer than 2 axes"},
        {F(det, whole), "det: needs a floating-point dtype, not int32"},
        {F(solve, a, v), "solve: shapes [2, 2] and [3]: the numbers of rows differ"},
        {F(solve, a, F(scalar, 1)), "solve: shapes [2, 2] and []: the right-hand side is neither"},
        {F(solve, ONES(3, 2, 2), ONES(4, 2, 1)), "the leading axes do not broadcast"},
        {F(solve_triangular, a, whole, true), "solve_triangular: float32 and int32 have no common"},
        {F(lstsq, x, v, NULL, NULL), "lstsq: shapes [2, 3] and [3]: the numbers of rows differ"},
        {F(pinv, x, v), "pinv: rtol of shape [3] does not broadcast to []"},
        {F(matrix_rank, x, INDICES(1)), "matrix_rank: rtol: needs a real floating-point dtype"},
        {F(diagonal, v, 0), "diagonal: shape [3] has fewer than 2 axes"},
        {F(trace, v, 0), "trace: shape [3] has fewer than 2 axes"},
        {F(vector_norm, x, RILL_ALL_AXES, false, NAN), "vector_norm: the order is NaN"},
        {F(vector_norm, x, RILL_AXES(2), false, 2), "vector_norm: axis 2"},
        {F(vector_norm, ONES(0), RILL_ALL_AXES, false, -INFINITY), "of shape [0] is empty"},
        {F(matrix_norm, x, false, 8), "matrix_norm: 8 is not a rill_matrix_order"},
        {F(matrix_norm, ONES(0, 3), false, RILL_NORM_MINUS_TWO),
         "matrices of shape [0, 3] are empty"},
        {F(matrix_power, whole, -1), "matrix_power: a power of -1 needs floats or complex numbers"},
        {F(outer, v, x), "outer: shape [2, 3] has more than 1 axes"},
        {F(cross, x, x, 0), "cross: shapes [2, 3] and [2, 3] have 2 elements along axis 0, not 3"},
        {F(cross, x, ONES(2, 1), -1), "cross: shapes [2, 3] and [2, 1] differ along axis -1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        FAILS(rill_status_of(cases[i].result), RILL_ERR_INVALID, cases[i].message);
}

TEST(sizes_that_lapack_cannot_count_are_refused)
{
    start(NULL);
    int64_t many = INT64_C(1) << 31;
    FAILS(rill_status_of(F(svdvals, ONES(many, 1))), RILL_ERR_LIMIT, "2^31 - 1 rows");
    FAILS(rill_status_of(F(solve, EYE(2), ONES(2, many))), RILL_ERR_LIMIT, "2^31 - 1");
    FAILS(rill_status_of(F(solve, EYE(2), ONES(many / 2, 2, 2))), RILL_ERR_LIMIT,
          "2^31 - 1 right-hand sides");
    FAILS(rill_status_of(F(qr, ONES(many - 1, 0), true, NULL)), RILL_ERR_LIMIT, "past the limit");
}

TEST(each_of_several_results_carries_an_error)
{
    start(NULL);
    rill_tensor *bad[] = {VECTOR(1), MATRIX(1, 1, NAN)}, *values, *vh;
    const char *causes[] = {"fewer than 2 axes", "NaN"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        FAILS(rill_eval(F(svd, bad[i], false, &values, &vh)), RILL_ERR_INVALID, causes[i]);
        FAILS(rill_eval(values), RILL_ERR_INVALID, causes[i]);
        FAILS(rill_eval(vh), RILL_ERR_INVALID, causes[i]);
        FAILS(rill_eval(F(lstsq, bad[i], VECTOR(1), NULL, &values)), RILL_ERR_INVALID, causes[i]);
        FAILS(rill_eval(values), RILL_ERR_INVALID, causes[i]);
        FAILS(rill_eval(F(eigh, bad[i], NULL)), RILL_ERR_INVALID, causes[i]);
    }
}

TEST(a_shared_matrix_is_named_by_its_own_place)
{
    start(NULL);
    rill_tensor *a = F(multiply, FLOATS(RILL_SHAPE(3, 1, 1, 1), 1, 1, 0), EYE(2));
    FAILS(rill_eval(F(solve, a, ONES(7, 3, 5, 2, 1))), RILL_ERR_INVALID, "[2, 0]");
}

TEST(a_diagonal_is_a_view_at_any_offset)
{
    TRACKED(.workers = 1);
    rill_tensor *x = MATRIX(2, 3, 1, 2, 3, 4, 5, 6), *above = F(diagonal, x, 1);
    size_t before = bytes_in_use();
    OK(rill_eval(above));
    EXPECT_EQ(bytes_in_use(), before);
    EXPECT_VALUES(above, 2, 6);
    EXPECT_VALUES(F(diagonal, F(flip, x, RILL_ALL_AXES), -1), 3);
    EXPECT_VALUES(F(trace, x, INT64_MIN), 0);
    EXPECT_VALUES(F(trace, x, INT64_MAX), 0);
}

TEST(any_power_takes_few_products)
{
    start(NULL);
    rill_tensor *quarter_turn = MATRIX(2, 2, 0, -1, 1, 0);
    rill_tensor *fibonacci = F(astype, MATRIX(2, 2, 1, 1, 1, 0), RILL_INT64);
    EXPECT_VALUES(F(matrix_power, quarter_turn, INT64_MIN), 1, 0, 0, 1);
    EXPECT_VALUES(F(matrix_power, quarter_turn, INT64_MIN + 1), 0, -1, 1, 0);
    EXPECT_VALUES(F(matrix_power, quarter_turn, INT64_MAX), 0, 1, -1, 0);
    EXPECT_VALUES(F(diagonal, F(matrix_power, fibonacci, 90), 1), INT64_C(2880067194370816120));
}

/* ---- What is computed ---- */

static rill_plan_figures figures_of(rill_program_fn *build, rill_tensor *const inputs[], size_t n)
{
    rill_plan_figures figures = {sizeof figures};
    rill_program *program = rill_program_new(rt, build, n, 1, NULL);
    OK(rill_program_figures(s, program, inputs, &figures));
    rill_program_free(program);
    return figures;
}

static size_t peak_bytes_of(rill_tensor *y)
{
    size_t peak;
    OK(rill_eval(y));
    OK(rill_allocator_usage(rt, NULL, &peak));
    return peak;
}

TEST(vectors_that_nobody_asks_for_are_not_stored)
{
    TRACKED(.workers = 1);
    rill_tensor *x = noise(RILL_SHAPE(500, 8, 8));
    size_t bytes = peak_bytes_of(x), limit = bytes + bytes * 7 / 8;
    rill_tensor *values[] = {F(eigh, x, NULL), F(eig, x, NULL), F(svdvals, x),
                             F(matrix_rank, x, NULL)};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        EXPECT(peak_bytes_of(values[i]) < limit);
    EXPECT(peak_bytes_of(F(eigvalsh, F(watch, x))) > limit);
}

BUILD(solution)
{
    *out = G(solve, in[0], in[1]);
}

BUILD(best_fit)
{
    *out = G(lstsq, in[0], in[1], NULL, NULL);
}

static char *plan_of(rill_program_fn *build, rill_tensor *const inputs[2])
{
    rill_program *program = rill_program_new(rt, build, 2, 1, NULL);
    char *plan = rill_program_plan(s, program, inputs, RILL_PLAN_TEXT);
    EXPECT(plan);
    rill_program_free(program);
    return plan;
}

TEST_EACH(a_matrix_that_meets_a_stack_is_factorised_once, 2, ANYWHERE)
{
    start(NULL);
    rill_tensor *in[] = {ONES(4, 4), ONES(100, 4, 2)};
    char *plan = plan_of(variant ? best_fit : solution, in);
    EXPECT_TEXT(plan, "[4, 200]");
    free(plan);
}

BUILD(two_factorisations)
{
    rill_tensor *sum = G(add, G(svdvals, *in), G(svdvals, *in));
    G(qr, *in, false, NULL);
    *out = G(add, sum, G(eigvalsh, *in));
}

TEST(a_program_drops_repeated_and_unused_factorisations)
{
    start(NULL);
    EXPECT_EQ(figures_of(two_factorisations, LIST(ONES(3, 3))).kernels, 3);
}

TEST(a_tall_fit_needs_no_left_vectors)
{
    start(NULL);
    rill_tensor *in[] = {ONES(100, 4), ONES(100)};
    char *plan = plan_of(best_fit, in);
    EXPECT_TEXT(plan, "[5, 5]");
    free(plan);
}

static rill_tensor *determinant(void)
{
    return F(det, peak_floats(RILL_FLOAT64, RILL_SHAPE(200, 200)));
}

/* It takes a product of singular values for each pair of them. */
TEST_IF(the_second_derivative_of_det_stores_no_cube, NOT_SANITIZED)
{
    expect_modest_peak(&(struct peak_case){"det", determinant, 2, .in_program = true});
}

TEST(factors_are_freed_with_their_scope)
{
    TRACKED(.workers = 1);
    rill_tensor *x = F(watch, noise(RILL_SHAPE(64, 64))), *values, *vh, *g, *h;
    OK(rill_eval(x));
    size_t before = bytes_in_use();
    rill_scope *scope = rill_scope_inner(s);
    rill_tensor *u = G(svd, x, false, &values, &vh);
    OK(G(grad, G(multiply, G(matmul, u, vh), values), &x, 1, &g));
    OK(G(grad, G(square, g), &x, 1, &h));
    OK(rill_eval(h));
    rill_scope_free(scope);
    for (int i = 0; i < 5000 && bytes_in_use() != before; i++)
        sleep_ms(1); /* a worker lets go of a task's operands after it has given the result */
    EXPECT_EQ(bytes_in_use(), before);
}

/* ---- Programs and devices ---- */

static bool is_linear_algebra(const struct use *use)
{
#define NAME_IF_LINALG(name, family, ...) FAMILY_##family == FAMILY_LINALG ? #name : "",
    static const char *const names[] = {COMPOSED_OPS(NAME_IF_LINALG) "diagonal", "outer", "cross"};
    size_t i = 0;
    while (i < COUNT_OF(names) && strcmp(names[i], use->name) != 0)
        i++;
    return i < COUNT_OF(names);
}

/* The first two derivatives of a loss through `y`. */
static void differentiate(rill_tensor *y, rill_tensor *x, rill_tensor *gradients[2])
{
    F(grad, F(sin, F(astype, y, RILL_FLOAT32)), &x, 1, &gradients[0]);
    F(grad, F(sin, gradients[0]), &x, 1, &gradients[1]);
}

static void run_use(const struct use *use, rill_tensor *x, rill_tensor *results[3])
{
    results[0] = use->call(x = F(watch, x));
    differentiate(results[0], x, results + 1);
}

/* The test waits meanwhile, so its scope can stand aside. */
BUILD(use_with_gradients)
{
    rill_scope *outer = s;
    s = scope;
    run_use(context, *in, out);
    s = outer;
}

static void expect_same_results(const struct use *use, rill_tensor *const actual[3],
                                rill_tensor *const expected[3], double error)
{
    for (size_t i = 0; i < 3; i++) {
        double size;
        OK(rill_item(F(max, F(abs, expected[i]), RILL_ALL_AXES, false), &size));
        expect_near(actual[i], expected[i], error * MAX(size, 1), use->name);
    }
}

/* Its first two columns are well conditioned too. */
static rill_tensor *operand(void)
{
    return MATRIX(2, 3, 1.25F, 0.25F, 0.5F, -0.125F, 0.75F, 0.375F);
}

/* A program may take the gradients itself, or be differentiated from outside. */
TEST_EACH(programs_give_the_same_values_and_gradients, 2, ANYWHERE)
{
    start(NULL);
    for (const struct use *use = uses; use < uses + n_uses; use++) {
        if (!is_linear_algebra(use))
            continue;
        rill_tensor *x = variant ? F(watch, operand()) : operand(), *expected[3], *actual[3];
        run_use(use, operand(), expected);
        rill_program *program = rill_program_new(rt, use_with_gradients, 1, 3, (void *)use);
        OK(rill_program_run(s, program, &x, actual));
        if (variant)
            differentiate(*actual, x, actual + 1);
        expect_same_results(use, actual, expected, variant ? 1e-5 : 0);
        rill_program_free(program);
        rill_scope_clear(s);
    }
}

TEST(a_failed_run_leaves_its_program_usable)
{
    start(NULL);
    rill_program *program = rill_program_new(rt, solution, 2, 1, NULL);
    FAILS(rill_eval(first_output(s, program, IN(ONES(2, 2), VECTOR(1, 2)))), RILL_ERR_INVALID,
          "singular");
    EXPECT_VALUES(first_output(s, program, IN(MATRIX(2, 2, 0, 2, 4, 0), VECTOR(2, 8))), 2, 1);
    rill_program_free(program);
}

TEST(a_device_gives_the_same_values_and_gradients)
{
    start(NULL);
    for (const struct use *use = uses; use < uses + n_uses; use++) {
        if (!is_linear_algebra(use))
            continue;
        rill_tensor *expected[3], *actual[3];
        OK(rill_scope_set_device(s, rill_device_find(rt, "cpu")));
        run_use(use, operand(), expected);
        OK(rill_scope_set_device(s, rill_device_find(rt, "test:0")));
        run_use(use, operand(), actual);
        expect_same_results(use, actual, expected, 1e-5);
        rill_scope_clear(s);
    }
}

TEST_EACH(a_trace_shows_a_factorisation_leave_its_device, 2, NEEDS_OPENCL)
{
    start(RILL_OPTIONS(.device = "opencl:0", .trace = scratch("run.json")));
    rill_tensor *a = F(add, EYE(2), EYE(2)), *b = VECTOR(2, 6);
    rill_program *program = rill_program_new(rt, solution, 2, 1, NULL);
    rill_tensor *x = variant ? first_output(s, program, IN(a, b)) : F(solve, a, b);
    EXPECT_VALUES(F(negative, x), -1, -3);
    rill_program_free(program);
    stop();
    char *trace = read_file(scratch("run.json")), *moment = strstr(trace, "\"fall-back\"");
    EXPECT(moment && !strstr(moment + 1, "\"fall-back\""));
    *moment = 0;
    EXPECT_TEXT(strrchr(trace, '\n'), "solve");
    free(trace);
}

TEST(strict_forbids_a_factorisation_to_leave_its_device)
{
    start(RILL_OPTIONS(.device = "test:0", .strict = 1));
    FAILS(rill_eval(F(cholesky, MATRIX(1, 1, 4), false)), RILL_ERR_UNSUPPORTED,
          "cholesky: test:0 cannot run this");
}
