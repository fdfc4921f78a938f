/* Eigenvalues and singular values, by LAPACK's drivers. */
#include "kernels/cpu/linalg/loops.h"
#include "kernels/cpu/linalg/problem.h"
#include "kernels/cpu/linalg/sharing.h"

#include <limits.h>
#include <math.h>

#define WORK void *work, integer
typedef void syevd_fn(letter, letter, integer n, void *a, integer, void *w, WORK, int *iwork,
                      integer, int *info, size_t, size_t);
typedef void heevd_fn(letter, letter, integer n, void *a, integer, void *w, WORK, void *rwork,
                      integer, int *iwork, integer, int *info, size_t, size_t);
typedef void real_gesdd_fn(letter, integer m, integer n, void *a, integer, void *s, void *u,
                           integer, void *vt, integer, WORK, int *iwork, int *info, size_t);
typedef void complex_gesdd_fn(letter, integer m, integer n, void *a, integer, void *s, void *u,
                              integer, void *vt, integer, WORK, void *rwork, int *iwork, int *info,
                              size_t);
typedef void real_geev_fn(letter, letter, integer n, void *a, integer, void *wr, void *wi, void *vl,
                          integer, void *vr, integer, WORK, int *info, size_t, size_t);
typedef void complex_geev_fn(letter, letter, integer n, void *a, integer, void *w, void *vl,
                             integer, void *vr, integer, WORK, void *rwork, int *info, size_t,
                             size_t);
syevd_fn ssyevd_, dsyevd_;
heevd_fn cheevd_, zheevd_;
real_gesdd_fn sgesdd_, dgesdd_;
complex_gesdd_fn cgesdd_, zgesdd_;
real_geev_fn sgeev_, dgeev_;
complex_geev_fn cgeev_, zgeev_;

/* Past this order, the workspace for vectors has more elements than LAPACK's int can count. */
enum { MOST_VECTORS = 18000 };

/* A driver's arguments. The matrices lie by columns. */
struct driver {
    struct matrix a, left, right;
    letter job;
    void *values;
    int64_t reals, integers; /* in `rwork` and `iwork` */
    void *work, *rwork;
    int *iwork;
    char *partials;
};

/* With a `size` of -1 it only stores the size that it wants in `work`. Returns LAPACK's `info`. */
typedef int driver_fn(const struct driver *d, int size);

static bool is_single(const struct driver *d)
{
    return dtype_real(d->a.dtype) == RILL_FLOAT32;
}

static rill_status call(const struct problem *p, driver_fn *run, const struct driver *d, int size)
{
    struct lapack_call call = {p->cpu, true, d->partials};
    rill_status status = lapack_begin(&call);
    if (status)
        return status;
    int info = run(d, size);
    lapack_end();
    return info || call.was_refused ? problem_fail(p, "keeps LAPACK from converging") : RILL_OK;
}

static rill_status ask_for_workspace(struct problem *p, driver_fn *run, struct driver d)
{
    double complex wanted = 0;
    d.work = &wanted;
    rill_status status = call(p, run, &d, -1);
    double elements = creal(number_at(&wanted, d.a.dtype));
    p->workspace = (int)MIN(elements * (1 + FLT_EPSILON), INT_MAX); /* a float may round it down */
    return status;
}

/* `a` and the vectors have room by now. */
static rill_status drive(struct problem *p, driver_fn *run, struct driver *d)
{
    rill_dtype dtype = d->a.dtype;
    size_t size = (size_t)size_of(dtype), real_size = (size_t)size_of(dtype_real(dtype));
    size_t sharing = lapack_sharing_bytes(d->a);
    rill_status status;
    if ((status = problem_load(p, &p->spec->a, d->a, NULL)) ||
        (status = scratch_bytes(p, (size_t)d->reals * real_size, &d->rwork)) ||
        (status = scratch_bytes(p, (size_t)d->integers * sizeof(int), &d->iwork)) ||
        (sharing && (status = scratch_bytes(p, sharing, &d->partials))) ||
        (!p->workspace && (status = ask_for_workspace(p, run, *d))))
        return status;
    /* See scratch_matrix() for the last stride. */
    size_t elements = (size_t)p->workspace + (size_t)MAX(d->a.rows, d->a.columns);
    status = scratch_bytes(p, elements * size, &d->work);
    return status ? status : call(p, run, d, p->workspace);
}

/* LAPACK scales a matrix into range, and its values back, which may not fit. */
static rill_status check_values(const struct problem *p, struct matrix values)
{
    int64_t parts = values.columns << is_complex(values.dtype);
    return isfinite(real_loops(p->cpu, values.dtype)->largest(values.at, 1, parts, parts))
               ? RILL_OK
               : problem_fail(p, OVERFLOWS);
}

static rill_status check_order(const struct problem *p)
{
    return p->spec->vectors && MIN(p->spec->m, p->spec->n) > MOST_VECTORS
               ? rill_fail(RILL_ERR_LIMIT, "LAPACK can find at most %d vectors", MOST_VECTORS)
               : RILL_OK;
}

/* ---- Hermitian matrices ---- */

static int eigh(const struct driver *d, int size)
{
    int info;
    if (is_complex(d->a.dtype))
        (is_single(d) ? cheevd_ : zheevd_)(d->job, "L", INT(d->a.rows), MATRIX(d->a), d->values,
                                           d->work, &size, d->rwork, INT(d->reals), d->iwork,
                                           INT(d->integers), &info, 1, 1);
    else
        (is_single(d) ? ssyevd_ : dsyevd_)(d->job, "L", INT(d->a.rows), MATRIX(d->a), d->values,
                                           d->work, &size, d->iwork, INT(d->integers), &info, 1, 1);
    return info;
}

rill_status run_eigh(struct problem *p)
{
    const rill_matrices *spec = p->spec;
    int64_t n = spec->n;
    struct matrix values = problem_result(p, 0, dtype_real(spec->dtype), 1, n);
    struct driver d = {
        .job = spec->vectors ? "V" : "N",
        .values = values.at,
        .reals = is_complex(spec->dtype) ? 1 + 5 * n + (spec->vectors ? 2 * n * n : 0) : 0,
        .integers = 3 + 5 * n,
    };
    rill_status status;
    if ((status = check_order(p)) || (status = scratch_matrix(p, n, n, true, &d.a)) ||
        (status = drive(p, eigh, &d)) || (status = check_values(p, values)) || !spec->vectors)
        return status;
    return problem_store(p, problem_result(p, 1, spec->dtype, n, n), d.a, WHOLE);
}

/* ---- Singular values ---- */

static int svd(const struct driver *d, int size)
{
    int info;
    integer m = INT(d->a.rows), n = INT(d->a.columns);
    if (is_complex(d->a.dtype))
        (is_single(d) ? cgesdd_ : zgesdd_)(d->job, m, n, MATRIX(d->a), d->values, MATRIX(d->left),
                                           MATRIX(d->right), d->work, &size, d->rwork, d->iwork,
                                           &info, 1);
    else
        (is_single(d) ? sgesdd_ : dgesdd_)(d->job, m, n, MATRIX(d->a), d->values, MATRIX(d->left),
                                           MATRIX(d->right), d->work, &size, d->iwork, &info, 1);
    return info;
}

rill_status run_svd(struct problem *p)
{
    const rill_matrices *spec = p->spec;
    int64_t m = spec->m, n = spec->n, k = MIN(m, n);
    bool is_full = spec->vectors == RILL_ALL_VECTORS;
    struct matrix values = problem_result(p, spec->vectors > 0, dtype_real(spec->dtype), 1, k);
    struct driver d = {
        .left.lead = 1,
        .right.lead = 1,
        .job = is_full         ? "A"
               : spec->vectors ? "S"
                               : "N",
        .values = values.at,
        .reals = is_complex(spec->dtype) ? 7 * k + (spec->vectors ? 6 * k * k : 0) : 0,
        .integers = 8 * k,
    };
    rill_status status;
    if ((status = check_order(p)) || (status = scratch_matrix(p, m, n, true, &d.a)))
        return status;
    if (!spec->vectors)
        return (status = drive(p, svd, &d)) ? status : check_values(p, values);
    struct matrix u = problem_result(p, 0, spec->dtype, m, is_full ? m : k);
    struct matrix vh = problem_result(p, 2, spec->dtype, is_full ? n : k, n);
    if ((status = scratch_matrix(p, m, u.columns, true, &d.left)) ||
        (status = scratch_matrix(p, vh.rows, n, true, &d.right)) || (status = drive(p, svd, &d)) ||
        (status = check_values(p, values)) || (status = problem_store(p, u, d.left, WHOLE)))
        return status;
    return problem_store(p, vh, d.right, WHOLE);
}

/* ---- Any square matrix ---- */

/* A real one leaves the real and then the imaginary parts of its eigenvalues in `rwork`. */
static int eig(const struct driver *d, int size)
{
    int info;
    int64_t n = d->a.rows;
    if (is_complex(d->a.dtype))
        (is_single(d) ? cgeev_ : zgeev_)("N", d->job, INT(n), MATRIX(d->a), d->values, NULL, INT(1),
                                         MATRIX(d->right), d->work, &size, d->rwork, &info, 1, 1);
    else
        (is_single(d) ? sgeev_ : dgeev_)("N", d->job, INT(n), MATRIX(d->a), d->rwork,
                                         (char *)d->rwork + n * size_of(d->a.dtype), NULL, INT(1),
                                         MATRIX(d->right), d->work, &size, &info, 1, 1);
    return info;
}

static double real_at(struct matrix m, int64_t row, int64_t column)
{
    return creal(number_at(element_of(m, row, column), m.dtype));
}

/* Of two conjugate vectors, LAPACK gives the real part and then the imaginary part. */
static void join_parts(const struct driver *d, struct matrix values, struct matrix vectors)
{
    struct matrix parts = dense_matrix(d->rwork, d->a.dtype, 2, values.columns), v = d->right;
    for (int64_t j = 0; j < values.columns; j++) {
        double imaginary = real_at(parts, 1, j);
        set_number(element_of(values, 0, j), values.dtype,
                   __builtin_complex(real_at(parts, 0, j), imaginary));
        for (int64_t i = 0; i < vectors.rows; i++)
            set_number(element_of(vectors, i, j), vectors.dtype,
                       imaginary > 0   ? __builtin_complex(real_at(v, i, j), real_at(v, i, j + 1))
                       : imaginary < 0 ? __builtin_complex(real_at(v, i, j - 1), -real_at(v, i, j))
                                       : real_at(v, i, j));
    }
}

rill_status run_eig(struct problem *p)
{
    const rill_matrices *spec = p->spec;
    int64_t n = spec->n;
    rill_dtype dtype = dtype_real(spec->dtype) == RILL_FLOAT32 ? RILL_COMPLEX64 : RILL_COMPLEX128;
    struct matrix values = problem_result(p, 0, dtype, 1, n);
    struct matrix vectors = spec->vectors ? problem_result(p, 1, dtype, n, n) : (struct matrix){0};
    struct driver d = {.job = spec->vectors ? "V" : "N", .values = values.at, .reals = 2 * n};
    rill_status status;
    if ((status = scratch_matrix(p, n, n, true, &d.a)) ||
        (status = scratch_matrix(p, n, vectors.columns, true, &d.right)) ||
        (status = drive(p, eig, &d)))
        return status;
    if (!is_complex(spec->dtype))
        join_parts(&d, values, vectors);
    else if (spec->vectors)
        status = problem_store(p, vectors, d.right, WHOLE);
    return status ? status : check_values(p, values);
}
