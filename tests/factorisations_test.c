/* The CPU's factorisations, by their residuals, at orders on each side of every change of method:
 * vector lanes, one call of LAPACK, and graphs of tiles. */
#include "tests/array.h"

#include <float.h>
#include <limits.h>
#include <pthread.h>

#define F(op, ...) rill_##op(s, __VA_ARGS__)
#define N(number) F(scalar, number)
#define TIMES(a, b) F(matmul, a, b)
#define ADJOINT(x) F(conj, F(matrix_transpose, x))

static const rill_dtype all_dtypes[] = {RILL_FLOAT32, RILL_FLOAT64, RILL_COMPLEX64,
                                        RILL_COMPLEX128};
static rill_random stream = {1};

/* Each dtype on the best instruction set, and then each real one on the others. */
enum { N_VARIANTS = 4 + 2 * (N_ISAS - 1) };

static rill_dtype begin(int variant)
{
    start_variant(variant < 4 ? 0 : variant / 2 - 1);
    return all_dtypes[variant < 4 ? variant : variant % 2];
}

static bool is_single(rill_dtype dtype)
{
    return dtype == RILL_FLOAT32 || dtype == RILL_COMPLEX64;
}

static rill_tensor *drawn(rill_dtype dtype, rill_shape shape)
{
    rill_dtype real = is_single(dtype) ? RILL_FLOAT32 : RILL_FLOAT64;
    rill_tensor *x = F(random_normal, &stream, real, shape);
    return dtype == real ? x : F(complex, x, F(random_normal, &stream, real, shape));
}

static rill_tensor *identity(rill_dtype dtype, int64_t n)
{
    return F(eye, dtype, n, n, 0);
}

static rill_tensor *definite(rill_dtype dtype, int64_t count, int64_t n)
{
    rill_tensor *x = drawn(dtype, RILL_SHAPE(count, n, n));
    return F(add, F(add, x, ADJOINT(x)),
             F(multiply, identity(dtype, n), N(12 + 5 * sqrt((double)n))));
}

static double largest(rill_tensor *x)
{
    double value;
    OK(rill_item(F(max, F(abs, x), RILL_ALL_AXES, false), &value));
    return value;
}

/* Within some roundings of sums of `n` terms of this size. */
static void expect_near(rill_tensor *x, rill_tensor *y, double size, int64_t n, const char *what)
{
    double error = largest(F(subtract, x, y));
    double bound =
        (double)(n + 8) * size * (is_single(rill_dtype_of(x)) ? FLT_EPSILON : DBL_EPSILON);
    EXPECT_THAT(error <= 2 * bound, "%s of order %d is off by %g, not %g", what, (int)n, error,
                bound);
}

static void expect_solves(rill_tensor *a, rill_tensor *x, rill_tensor *b, const char *what)
{
    rill_tensor *size = F(max, F(abs, x), RILL_AXES(-2), true);
    double growth = 1 + sqrt((double)rill_dim(a, -1)) / 4; /* of elements, with partial pivoting */
    expect_near(F(divide, TIMES(a, x), size), F(divide, b, size), growth * largest(a),
                rill_dim(a, -1), what);
}

static void expect_orthonormal(rill_tensor *q, const char *what)
{
    expect_near(TIMES(ADJOINT(q), q), identity(rill_dtype_of(q), rill_dim(q, -1)), 1,
                rill_dim(q, -2), what);
}

static const int64_t orders[] = {1, 2, 3, 4, 7, 16, 17, 33, 64, 100, 128, 129, 257, 650};
#define FOR_EACH_ORDER(n, count)                                                    \
    for (int64_t at = 0, n, count;                                                  \
         at < (int64_t)COUNT_OF(orders) && (n = orders[at], count = n < 64    ? 37  \
                                                                    : n < 200 ? 2   \
                                                                              : 1); \
         at++, rill_scope_clear(s))

TEST_EACH(cholesky_gives_its_matrix_back, N_VARIANTS, ANYWHERE)
{
    rill_dtype dtype = begin(variant);
    FOR_EACH_ORDER (n, count) {
        rill_tensor *a = definite(dtype, count, n), *l = F(cholesky, a, false);
        expect_near(TIMES(l, ADJOINT(l)), a, largest(a), n, "L L^H");
        EXPECT_EQ(largest(F(triu, l, 1)), 0);
        expect_near(F(cholesky, F(triu, a, 0), true), ADJOINT(l), largest(l), n, "U");
    }
}

TEST_EACH(solves_leave_small_residuals, N_VARIANTS, ANYWHERE)
{
    rill_dtype dtype = begin(variant);
    FOR_EACH_ORDER (n, count) {
        rill_tensor *a = drawn(dtype, RILL_SHAPE(count, n, n)), *t = definite(dtype, count, n);
        const int64_t widths[] = {1, 5, 16, n < 16 ? 17 : 1100};
        for (size_t i = 0; i < COUNT_OF(widths); i++) {
            rill_tensor *b = drawn(dtype, RILL_SHAPE(count, n, widths[i]));
            expect_solves(a, F(solve, a, b), b, "a solve");
            expect_solves(F(tril, t, 0), F(solve_triangular, t, b, false), b, "a lower solve");
            expect_solves(F(triu, t, 0), F(solve_triangular, t, b, true), b, "an upper solve");
        }
    }
}

/* Reversing the rows takes n / 2 swaps. */
TEST_EACH(determinants_are_those_of_known_factors, N_VARIANTS, ANYWHERE)
{
    rill_dtype dtype = begin(variant);
    FOR_EACH_ORDER (n, count) {
        rill_tensor *l = F(tril, definite(dtype, count, n), 0), *diagonal = F(diagonal, l, 0);
        rill_tensor *a = F(flip, TIMES(l, ADJOINT(l)), RILL_AXES(-2)), *logarithm;
        rill_tensor *sign = F(slogdet, a, &logarithm);
        rill_tensor *half = F(sum, F(log, F(abs, diagonal)), RILL_AXES(-1), false);
        expect_near(sign, N(n / 2 % 2 ? -1 : 1), 4, n, "a sign");
        expect_near(logarithm, F(add, half, half), 8 + log((double)n), 4 * n, "a logarithm");
        if (n <= 7)
            expect_near(F(divide, F(det, a), F(exp, logarithm)), sign, 16, n, "a determinant");
    }
}

TEST_EACH(qr_gives_its_matrix_back, N_VARIANTS, ANYWHERE)
{
    rill_dtype dtype = begin(variant);
    const int64_t shapes[][2] = {{1, 1},   {1, 5},    {5, 1},    {32, 32},   {33, 70},
                                 {70, 33}, {1000, 9}, {9, 5000}, {300, 260}, {260, 450}};
    for (size_t i = 0; i < 2 * COUNT_OF(shapes); i++, rill_scope_clear(s)) {
        int64_t m = shapes[i / 2][0], n = shapes[i / 2][1];
        rill_tensor *a = drawn(dtype, RILL_SHAPE(2, m, n)), *r, *q = F(qr, a, i % 2, &r);
        EXPECT_EQ(rill_dim(q, -1), i % 2 ? m : MIN(m, n));
        expect_orthonormal(q, "Q");
        expect_near(TIMES(q, r), a, largest(a), m, "Q R");
        EXPECT_EQ(largest(F(tril, r, -1)), 0);
    }
}

/* The larger orders have steps that the workers share. */
TEST_EACH(eigenvectors_and_singular_vectors_fit, N_VARIANTS, ANYWHERE)
{
    rill_dtype dtype = begin(variant);
    const int64_t shapes[][2] = {{1, 1}, {3, 2}, {5, 40}, {90, 30}, {130, 140}, {450, 420}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++, rill_scope_clear(s)) {
        int64_t m = shapes[i][0], n = shapes[i][1], count = m < 100 ? 3 : 1;
        rill_tensor *a = drawn(dtype, RILL_SHAPE(count, m, n)), *w, *v;
        rill_tensor *u = F(svd, a, false, &w, &v);
        expect_orthonormal(u, "U");
        expect_orthonormal(ADJOINT(v), "V");
        expect_near(TIMES(u, F(multiply, F(expand_dims, w, -1), v)), a, largest(w), m + n, "U S V");
        expect_near(F(svdvals, a), w, largest(w), m + n, "singular values");

        a = definite(dtype, count, m);
        w = F(eigh, F(tril, a, 0), &v);
        expect_orthonormal(v, "eigenvectors");
        expect_near(TIMES(a, v), F(multiply, v, F(expand_dims, w, -2)), largest(w), m, "A V");
        expect_near(F(eigvalsh, a), w, largest(w), m, "eigenvalues");

        a = drawn(dtype, RILL_SHAPE(count, MIN(m, 200), MIN(m, 200)));
        w = F(eig, a, &v);
        expect_near(TIMES(a, v), F(multiply, v, F(expand_dims, w, -2)), largest(w), m, "any A V");
        EXPECT(largest(v) > 0.05);
    }
}

/* ---- Faults ---- */

static rill_tensor *with_part(rill_tensor *x, int64_t axis, int64_t index, rill_tensor *part)
{
    return F(slice_update, x, axis, index, index + 1, 1, part);
}

/* In a stack of [2, 20], or [2, 3] if they are large, the one at [1, 1] and the last are `bad`. */
static rill_tensor *among_good(rill_tensor *bad)
{
    int64_t n = rill_dim(bad, -1), each = n < 100 ? 20 : 3;
    rill_tensor *stack = definite(rill_dtype_of(bad), 2 * each, n);
    stack = with_part(with_part(stack, 0, each + 1, bad), 0, 2 * each - 1, bad);
    return F(reshape, stack, RILL_SHAPE(2, each, n, n));
}

#define FAILS_THERE(result, fault) \
    FAILS(rill_eval(result), RILL_ERR_INVALID, " at [1, 1] of the stack " fault)

TEST_EACH(the_first_bad_matrix_is_named, 4, ANYWHERE)
{
    rill_dtype dtype = begin(variant);
    const int64_t sizes[] = {2, 4, 20, 300};
    for (size_t i = 0; i < COUNT_OF(sizes); i++, rill_scope_clear(s)) {
        int64_t n = sizes[i];
        rill_tensor *good = definite(dtype, 1, n), *b = drawn(dtype, RILL_SHAPE(n, 1));
        for (int corner = 0; corner < 2; corner++) {
            rill_tensor *is_bad = F(eye, RILL_BOOL, n, n, corner ? n - 1 : 1 - n);
            rill_tensor *a = among_good(F(where, is_bad, N(NAN), good));
            rill_tensor *results[] = {F(cholesky, a, false),
                                      F(solve, a, b),
                                      F(det, a),
                                      F(solve_triangular, a, b, false),
                                      F(qr, a, false, NULL),
                                      F(eigvalsh, a),
                                      F(eigvals, a),
                                      F(svdvals, a)};
            for (size_t j = 0; j < COUNT_OF(results); j++)
                FAILS_THERE(results[j], "holds a NaN");
            a = among_good(F(where, is_bad, N(-INFINITY), good));
            FAILS_THERE(F(solve, a, b), "holds an infinity");
            FAILS_THERE(F(det, a), "holds an infinity");
            FAILS_THERE(F(solve, among_good(good), a), "holds an infinity");
            EXPECT_TEXT(rill_last_error(), "right-hand side");
        }
        rill_tensor *hollow = among_good(with_part(good, 1, n - 1, N(0)));
        FAILS_THERE(F(solve, hollow, b), "is singular");
        FAILS_THERE(F(solve_triangular, hollow, b, false), "is singular");
        FAILS_THERE(F(cholesky, hollow, false), "is not positive definite");
        FAILS_THERE(F(cholesky, among_good(F(negative, good)), true), "is not positive definite");
        EXPECT_EQ(largest(F(select, F(select, F(slogdet, hollow, NULL), 0, 1), 0, 1)), 0);
    }
}

/* None of these need leave a pivot of exactly 0. */
TEST_EACH(rounding_does_not_hide_a_singular_matrix, N_VARIANTS, ANYWHERE)
{
    rill_dtype dtype = begin(variant);
    rill_tensor *counting = F(astype, FLOATS(RILL_SHAPE(3, 3), 1, 2, 3, 4, 5, 6, 7, 8, 9), dtype);
    FAILS(rill_eval(F(inv, counting)), RILL_ERR_INVALID, "the matrix is singular");
    for (int k = 1; k < 50; k++)
        FAILS(rill_eval(F(cholesky, F(full, dtype, RILL_SHAPE(2, 2), k), false)), RILL_ERR_INVALID,
              "the matrix is not positive definite");
    FOR_EACH_ORDER (n, count) {
        rill_tensor *a = drawn(dtype, RILL_SHAPE(n, n));
        a = with_part(a, 0, n / 2, n > 1 ? F(select, a, 0, 0) : N(0));
        rill_tensor *b = F(ones, dtype, RILL_SHAPE(count, n, 1));
        FAILS(rill_eval(F(solve, a, b)), RILL_ERR_INVALID, "the matrix is singular");
        FAILS(rill_eval(F(solve, ADJOINT(a), b)), RILL_ERR_INVALID, "the matrix is singular");
        /* Each pivot is the rounding error of the one before, until they underflow. */
        EXPECT(largest(F(det, F(full, dtype, RILL_SHAPE(n + 1, n + 1), 0.41))) < 1e-7);
    }
}

TEST_EACH(a_badly_scaled_matrix_is_not_singular, 4, ANYWHERE)
{
    rill_dtype dtype = begin(variant), real = is_single(dtype) ? RILL_FLOAT32 : RILL_FLOAT64;
    FOR_EACH_ORDER (n, count) {
        rill_tensor *powers = F(random_uniform, &stream, real, RILL_SHAPE(n, 1));
        rill_tensor *scales = F(pow, N(2), F(round, F(multiply, powers, N(-60))));
        rill_tensor *a = definite(dtype, count, n), *b = drawn(dtype, RILL_SHAPE(count, n, 2));
        rill_tensor *x = F(solve, F(multiply, a, scales), F(multiply, b, scales));
        EXPECT(largest(F(subtract, TIMES(a, x), b)) < 0.05);
        rill_tensor *l = F(cholesky, F(multiply, F(multiply, a, scales), ADJOINT(scales)), false);
        expect_near(F(divide, l, scales), F(cholesky, a, false), largest(a), n, "a scaled L");
    }
}

TEST(a_determinant_overflows_only_if_its_value_does)
{
    start(NULL);
    rill_tensor *sizes = VECTOR(0x1p100F, 0x1p100F, 0x1p-100F, 0x1p-99F), *logarithm;
    EXPECT_VALUES(F(det, F(multiply, identity(RILL_FLOAT32, 4), sizes)), 2);
    EXPECT_VALUES(F(det, F(multiply, identity(RILL_FLOAT32, 4), F(flip, sizes, RILL_ALL_AXES))), 2);
    EXPECT_VALUES(F(det, FLOATS(RILL_SHAPE(2, 2), 0x1p-140F, 0, 0x1p-141F, 0x1p100F)), 0x1p-40);
    rill_tensor *huge = F(multiply, identity(RILL_FLOAT32, 3), N(-0x1p100));
    EXPECT_VALUES(F(det, huge), -INFINITY);
    EXPECT_VALUES(F(slogdet, huge, &logarithm), -1);
    EXPECT_VALUES(logarithm, (float)(300 * M_LN2));
    FAILS(rill_eval(F(inv, FLOATS(RILL_SHAPE(2, 2), 3e38F, 3e38F, -3e38F, 3e38F))),
          RILL_ERR_INVALID, "the matrix overflows");
}

/* ---- Schedules ---- */

enum { N_RESULTS = 6, ORDER = 520 };

static void factorise_each_way(bool is_strided, float *results)
{
    stream = (rill_random){7};
    rill_tensor *a = F(select, definite(RILL_FLOAT32, 1, ORDER), 0, 0), *vectors;
    if (is_strided)
        a = F(select, F(stack, LIST(F(flip, a, RILL_ALL_AXES), a), 2), 2, 0);
    OK(rill_eval(a));
    a = is_strided ? F(flip, a, RILL_ALL_AXES) : a;
    F(eigh, a, &vectors);
    rill_tensor *tiny = F(reshape, a, RILL_SHAPE(-1, 4, 4));
    rill_tensor *all =
        F(stack,
          LIST(F(cholesky, a, false), F(inv, a), F(qr, a, false, NULL), vectors,
               F(svd, a, false, NULL, NULL), F(reshape, F(inv, tiny), RILL_SHAPE(ORDER, ORDER))),
          0);
    OK(rill_read(all, results, sizeof(float[N_RESULTS][ORDER][ORDER])));
}

TEST(the_bits_depend_on_neither_workers_nor_strides)
{
    static float results[2][N_RESULTS][ORDER * ORDER];
    for (size_t i = 0; i < COUNT_OF(worker_counts); i++) {
        start(RILL_OPTIONS(.workers = worker_counts[i]));
        factorise_each_way(i % 2, results[i > 0][0]);
        for (size_t j = 0; i && j < N_RESULTS; j++)
            EXPECT_THAT(!memcmp((char *)results[0][j], (char *)results[1][j], sizeof **results),
                        "result %zu differs with %zu workers", j, worker_counts[i]);
        stop();
    }
}

static void *factorise_small_matrices(void *unused)
{
    const int64_t sizes[] = {3, 16, 20, 36};
    for (size_t i = 0; i < 4 * COUNT_OF(sizes); i++) {
        int64_t n = sizes[i / 4];
        rill_tensor *a = definite(all_dtypes[i % 4], 1, n), *v;
        OK(rill_eval(a)); /* so that the kernels run at once, on this stack */
        rill_tensor *w = F(eig, a, &v), *inverse = F(inv, a), *l = F(cholesky, a, false);
        rill_tensor *u = F(svd, a, false, NULL, NULL), *q = F(qr, a, false, NULL);
        expect_near(TIMES(a, v), F(multiply, v, F(expand_dims, w, -2)), largest(w), n, "A V");
        expect_solves(a, inverse, identity(all_dtypes[i % 4], n), "an inverse");
        expect_near(TIMES(l, ADJOINT(l)), a, largest(a), n, "L L^H");
        expect_orthonormal(u, "U");
        expect_orthonormal(q, "Q");
    }
    return unused;
}

TEST_IF(a_thread_with_a_small_stack_can_factorise, NOT_SANITIZED)
{
    start(RILL_OPTIONS(.workers = 1));
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setguardsize(&attributes, 1 << 20); /* a large frame would skip over one page */
    EXPECT(!pthread_attr_setstacksize(&attributes, MAX(128 << 10, PTHREAD_STACK_MIN)));
    EXPECT(!pthread_create(&thread, &attributes, factorise_small_matrices, NULL));
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}
