/* LAPACK's drivers spend most of their time in a few routines. The linker sends their calls of
 * those here, where they are cut into parts for the workers. Only shapes decide the cuts, so the
 * bits do not depend on the workers. */
#include "kernels/cpu/linalg/sharing.h"

#include "kernels/cpu/blas.h"
#include "kernels/cpu/linalg/loops.h"
#include "kernels/cpu/linalg/products.h"

#include <math.h>
#include <string.h>

/* A part takes about ten microseconds at the least. */
enum { MOST_PARTS = 16, PART_TERMS = 1 << 21, LEAST_WIDTH = 64, LONGEST_PARTIAL = 1 << 16 };

size_t lapack_sharing_bytes(struct matrix a)
{
    int64_t longest = MIN(MAX(a.rows, a.columns), LONGEST_PARTIAL);
    return a.rows * a.columns < PART_ELEMENTS
               ? 0
               : (size_t)(MOST_PARTS * ROUND_UP(longest * size_of(a.dtype), CACHE_LINE));
}

/* ---- Parts ---- */

struct step;
typedef void part_fn(const struct step *step, int64_t part, int64_t first, int64_t count);

/* c = alpha a b + beta c, or something like it, with `length` columns or rows to cut. */
struct step {
    part_fn *run;
    struct matrix a, b, c;
    const void *alpha, *beta;
    int64_t length;
    bool is_triangle; /* each column is shorter than the one before */
    letter letters[4];
    struct matrix work, partials;
    int64_t parts;
    const struct cpu *cpu;
};

static int64_t cut_at(const struct step *step, int64_t part)
{
    enum { UNIT = 16 };
    double share = (double)part / (double)step->parts;
    share = step->is_triangle ? 1 - sqrt(1 - share) : share;
    return MIN(ROUND_UP((int64_t)(share * (double)step->length), UNIT), step->length);
}

/* The caller has had a buffer of OpenBLAS's, so nothing here can fail. */
static rill_status run_part(size_t index, void *context)
{
    const struct step *step = context;
    int64_t part = (int64_t)index, first = cut_at(step, part);
    struct lapack_call call = {step->cpu};
    lapack_begin(&call);
    step->run(step, part, first, cut_at(step, part + 1) - first);
    lapack_end();
    return RILL_OK;
}

/* A power of 2, which most machines' workers divide. */
static int64_t parts_for(const struct step *step, double shares)
{
    int64_t parts = 1, most = lapack_present()->is_shared ? MOST_PARTS : 1;
    while (2 * parts <= MIN(step->length / LEAST_WIDTH, most) && 2 * (double)parts <= shares)
        parts *= 2;
    return parts;
}

static void share(struct step *step, int64_t parts)
{
    struct lapack_call *call = lapack_present();
    step->cpu = call->cpu;
    step->parts = parts;
    if (parts == 1) {
        step->run(step, 0, 0, step->length);
        return;
    }
    lapack_end();
    rill_status status = call->cpu->host->split(call->cpu->device, (size_t)parts, run_part, step);
    for (int64_t part = 0; status && part < parts; part++) /* it had no memory to start */
        run_part((size_t)part, step);
    lapack_begin(call);
}

/* Only the first letter counts, in either case. */
static bool is(letter word, char lower_case)
{
    return (*word | ' ') == lower_case;
}

static struct matrix operand(rill_dtype dtype, const void *at, integer lead, integer rows,
                             integer columns, letter operation)
{
    return (struct matrix){(char *)at,        dtype, *rows, *columns, *lead, is(operation, 'n'),
                           is(operation, 'c')};
}

static double terms_of(struct matrix c, int64_t depth)
{
    return (double)c.rows * (double)c.columns * (double)depth * (is_complex(c.dtype) ? 4 : 1);
}

/* ---- Products of matrices ---- */

static void gemm_part(const struct step *s, int64_t part, int64_t first, int64_t count)
{
    (void)part;
    multiply(columns_of(s->c, first, count), number_at(s->alpha, s->c.dtype), s->a,
             columns_of(s->b, first, count), number_at(s->beta, s->c.dtype));
}

/* Each part reads the whole of one factor, so the longer side of the result is cut. */
static void gemm(struct matrix c, const void *alpha, struct matrix a, struct matrix b,
                 const void *beta)
{
    struct step step = {gemm_part, a, b, c, alpha, beta, c.columns};
    if (c.rows > c.columns)
        step = (struct step){gemm_part, transposed(b), transposed(a), transposed(c),
                             alpha,     beta,          c.rows};
    share(&step, parts_for(&step, terms_of(c, a.columns) / PART_TERMS));
}

/* ---- Block reflectors. From the left they take each column of `c` alone, and else each row. ----
 */

static void larfb_part(const struct step *s, int64_t part, int64_t first, int64_t count)
{
    (void)part;
    const letter *l = s->letters;
    struct matrix c = is(l[0], 'l') ? columns_of(s->c, first, count) : rows_of(s->c, first, count);
    lapack_for(c.dtype)->larfb(l[0], l[1], l[2], l[3], INT(c.rows), INT(c.columns), INT(s->b.rows),
                               MATRIX(s->a), MATRIX(s->b), MATRIX(c),
                               MATRIX(rows_of(s->work, first, count)), 1, 1, 1, 1);
}

static void larfb(struct step step)
{
    step.length = is(step.letters[0], 'l') ? step.c.columns : step.c.rows;
    share(&step, parts_for(&step, 2 * terms_of(step.c, step.b.rows) / PART_TERMS));
}

/* ---- A matrix times a vector. Memory limits these, so they are all cut by columns, and a worker
 * finds in its cache the ones that it had before. Where the parts add to the same elements, each
 * but the first does so in a partial result of its own. ---- */

static struct matrix result_of_part(const struct step *s, int64_t part)
{
    struct matrix y = part ? columns_of(s->partials, part, 1) : s->c;
    if (part)
        matrix_zero(y);
    return y;
}

static void share_and_add(struct step *step, int64_t elements)
{
    struct matrix y = step->c;
    bool fits = lapack_present()->partials && y.by_columns && y.rows <= LONGEST_PARTIAL;
    int64_t parts = fits ? parts_for(step, (double)elements / PART_ELEMENTS) : 1;
    int64_t lead = ROUND_UP(y.rows, CACHE_LINE / size_of(y.dtype));
    step->partials =
        (struct matrix){lapack_present()->partials, y.dtype, y.rows, parts, lead, true};
    share(step, parts);
    for (int64_t part = 1; part < parts; part++)
        cpu_op_loop(step->cpu, RILL_OP_ADD,
                    dtype_real(y.dtype))(y.at, y.at, element_of(step->partials, 0, part), NULL,
                                         (size_t)y.rows << is_complex(y.dtype));
}

static void gemv_part(const struct step *s, int64_t part, int64_t first, int64_t count)
{
    bool is_plain = is(s->letters[0], 'n');
    struct matrix x = is_plain ? rows_of(s->b, first, count) : s->b;
    struct matrix y = is_plain ? result_of_part(s, part) : rows_of(s->c, first, count);
    lapack_for(y.dtype)->gemv(s->letters[0], INT(s->a.rows), INT(count), s->alpha,
                              MATRIX(columns_of(s->a, first, count)), x.at, INT(source_of(x).down),
                              s->beta, y.at, INT(source_of(y).down));
}

static struct matrix vector(rill_dtype dtype, const void *at, integer length, integer stride)
{
    return (struct matrix){(char *)at,  dtype, *length, 1, *stride == 1 ? *length : *stride,
                           *stride == 1};
}

static void gemv(struct step step, bool is_plain)
{
    int64_t elements = step.a.rows * step.a.columns;
    step.length = step.a.columns;
    if (is_plain)
        share_and_add(&step, elements);
    else
        share(&step, parts_for(&step, (double)elements / PART_ELEMENTS));
}

static void symv_part(const struct step *s, int64_t part, int64_t first, int64_t count)
{
    real_loops(s->cpu, s->a.dtype)
        ->symmetric_product(element_of(result_of_part(s, part), first, 0),
                            element_of(s->a, first, first), s->a.lead, element_of(s->b, first, 0),
                            s->length - first, count);
}

/* ---- What LAPACK calls ---- */

/* clang-format off */
#define HOOKS(prefix, dtype) \
    BLAS_HOOK(void, prefix##gemm_, (letter ta, letter tb, integer m, integer n, integer k, \
              const void *alpha, const void *a, integer lda, const void *b, integer ldb, \
              const void *beta, void *c, integer ldc)) \
    { \
        gemm(operand(dtype, c, ldc, m, n, "N"), alpha, operand(dtype, a, lda, m, k, ta), \
             operand(dtype, b, ldb, k, n, tb), beta); \
    } \
    BLAS_HOOK(void, prefix##larfb_, (letter side, letter trans, letter direction, letter storage, \
              integer m, integer n, integer k, const void *v, integer ldv, const void *t, \
              integer ldt, void *c, integer ldc, void *work, integer ldwork)) \
    { \
        larfb((struct step){larfb_part, operand(dtype, v, ldv, k, k, "N"), \
                            operand(dtype, t, ldt, k, k, "N"), operand(dtype, c, ldc, m, n, "N"), \
                            .letters = {side, trans, direction, storage}, \
                            .work = operand(dtype, work, ldwork, ldwork, k, "N")}); \
    } \
    BLAS_HOOK(void, prefix##gemv_, (letter trans, integer m, integer n, const void *alpha, \
              const void *a, integer lda, const void *x, integer incx, const void *beta, void *y, \
              integer incy)) \
    { \
        bool is_plain = is(trans, 'n'); \
        if ((int64_t)*m * *n < 2 * PART_ELEMENTS || *incx < 1 || *incy < 1) \
            lapack_for(dtype)->gemv(trans, m, n, alpha, a, lda, x, incx, beta, y, incy); \
        else \
            gemv((struct step){gemv_part, operand(dtype, a, lda, m, n, "N"), \
                               vector(dtype, x, is_plain ? n : m, incx), \
                               vector(dtype, y, is_plain ? m : n, incy), alpha, beta, \
                               .letters = {trans}}, is_plain); \
    }
HOOKS(s, RILL_FLOAT32)
HOOKS(d, RILL_FLOAT64)
HOOKS(c, RILL_COMPLEX64)
HOOKS(z, RILL_COMPLEX128)

/* Only the form that reduces a lower triangle to a tridiagonal matrix is Rill's own. */
#define SYMV_HOOK(prefix, T, dtype) \
    void prefix##symv_own(letter, integer, const T *, const T *, integer, const T *, integer, \
                          const T *, T *, integer) __asm__("__real_" #prefix "symv_"); \
    BLAS_HOOK(void, prefix##symv_, (letter half, integer n, const T *alpha, const T *a, integer lda, \
              const T *x, integer incx, const T *beta, T *y, integer incy)) \
    { \
        if (!is(half, 'l') || *alpha != 1 || *beta != 0 || *incx != 1 || *incy != 1 || *n < LEAST_WIDTH) { \
            prefix##symv_own(half, n, alpha, a, lda, x, incx, beta, y, incy); \
            return; \
        } \
        struct step step = {symv_part, operand(dtype, a, lda, n, n, "N"), vector(dtype, x, n, incx), \
                            vector(dtype, y, n, incy), .length = *n, .is_triangle = true}; \
        matrix_zero(step.c); \
        share_and_add(&step, (int64_t)*n * *n / 2); \
    }
SYMV_HOOK(s, float, RILL_FLOAT32)
SYMV_HOOK(d, double, RILL_FLOAT64)
/* clang-format on */
