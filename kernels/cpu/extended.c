#include "kernels/cpu/extended.h"

#include "kernels/cpu/reader.h"
#include "kernels/cpu/reals.h"
#include "kernels/cpu/wide.h"

#include <complex.h>
#include <float.h>
#include <math.h>

struct redoing {
    const struct plan *plans; /* of the terms, or of each of a dot product's factors */
    const rill_kernel *kernel;
    rill_dtype dtype;
    bool is_dot, multiplies, scans, is_complex;
    int64_t bands, units_per_part;
};

/* One total. The parts of a complex sum are two of these. */
struct column {
    int64_t at;      /* in reals, from the start of its band */
    bool ends_in_0;  /* as first computed, so it has no infinity or NaN */
    double infinite; /* the terms that are not finite, on which long doubles are very slow */
    union {
        struct {
            long double origin, sum, squares;
        };
        struct {
            double real, imaginary;
            int64_t exponent;
        };
        struct wide dot;
    };
};

static bool multiplies(const rill_kernel *kernel)
{
    return kernel->kind == RILL_KERNEL_PROD || kernel->kind == RILL_KERNEL_CUMULATIVE_PROD;
}

static bool is_spread(const rill_kernel *kernel)
{
    return kernel->kind == RILL_KERNEL_VARIANCE || kernel->kind == RILL_KERNEL_DEVIATION;
}

bool totals_are_in_range(const struct plan *plan, const rill_kernel *kernel, const void *totals,
                         size_t n)
{
    const double *reals = totals;
    if (!dtype_is(kernel->dtype, KIND_COMPLEX))
        return plan->cpu->folds->all_in_range(reals, n, multiplies(kernel) ? DBL_MIN : 0);
    for (size_t i = 0; multiplies(kernel) && i < n; i++)
        if (fabs(reals[2 * i]) + fabs(reals[2 * i + 1]) < DBL_MIN)
            return false;
    return plan->cpu->folds->all_in_range(reals, 2 * n, 0);
}

/* ---- Sums. A long double's range has room for the squares of doubles. ---- */

/* Returns false if no later value can change the result. */
static bool add(const struct redoing *r, struct column *c, double x, bool is_first)
{
    if (!isfinite(x)) {
        c->infinite += is_spread(r->kernel) ? NAN : x;
        return !isnan(c->infinite);
    }
    if (is_first && is_spread(r->kernel))
        c->origin = x;
    long double gap = x - c->origin;
    c->sum = is_first ? gap : c->sum + gap;
    c->squares += gap * gap;
    return true;
}

static bool add_product(const struct redoing *r, struct column *c, const void *const factors[2])
{
    int part = r->is_complex && c->at % 2;
    double x[2][2];
    for (int i = 0; i < 2; i++)
        for (int j = 0; j <= r->is_complex; j++)
            x[i][j] = real_at(r->dtype, factors[i], c->at - part + j);
    if (r->is_complex)
        wide_add_part(&c->dot, x[0], x[1], part);
    else
        wide_add(&c->dot, x[0][0], x[1][0]);
    return !isnan(c->dot.scaled);
}

static long double sum_of(const rill_kernel *k, const struct column *c)
{
    long double count = (long double)k->extent;
    if (k->kind == RILL_KERNEL_DOT)
        return wide_value(c->dot);
    if (c->infinite != 0)
        return c->infinite;
    if (!is_spread(k))
        return k->kind == RILL_KERNEL_MEAN ? c->sum / count : c->sum;
    long double variance = fmaxl(c->squares - c->sum * c->sum / count, 0) / (count - k->epsilon);
    return k->kind == RILL_KERNEL_DEVIATION ? sqrtl(variance) : variance;
}

/* ---- Products, whose exponents are counted apart ---- */

static void take_exponent(double *real, double *imaginary, int64_t *total)
{
    double size = MAX(fabs(*real), fabs(*imaginary));
    if ((size > 0x1p-400 && size < 0x1p400) || size == 0 || !isfinite(size))
        return;
    int exponent = ilogb(size);
    *real = scalbn(*real, -exponent);
    *imaginary = scalbn(*imaginary, -exponent);
    *total += exponent;
}

static bool multiply(const struct redoing *r, struct column *c, const void *values, bool is_first)
{
    double x = real_at(r->dtype, values, c->at),
           y = r->is_complex ? real_at(r->dtype, values, c->at + 1) : 0;
    take_exponent(&x, &y, &c->exponent);
    if (is_first || !r->is_complex) {
        c->real = is_first ? x : c->real * x;
        c->imaginary = y;
    } else {
        double complex z = __builtin_complex(c->real, c->imaginary) * __builtin_complex(x, y);
        c->real = creal(z);
        c->imaginary = cimag(z);
    }
    take_exponent(&c->real, &c->imaginary, &c->exponent);
    bool is_0 = c->real == 0 && c->imaginary == 0;
    return r->is_complex ? isfinite(x) && isfinite(y) && !(is_0 && c->ends_in_0)
                         : !isnan(c->real) && !(is_0 && c->ends_in_0);
}

/* ---- Walking ---- */

static bool take_term(const struct redoing *r, struct column *c, const void *const values[],
                      bool is_first)
{
    return r->is_dot       ? add_product(r, c, values)
           : r->multiplies ? multiply(r, c, values[0], is_first)
                           : add(r, c, real_at(r->dtype, values[0], c->at), is_first);
}

static void store(const struct redoing *r, const struct column *c, void *out)
{
    if (!r->multiplies) {
        set_real(r->dtype, out, c->at, (double)sum_of(r->kernel, c));
        return;
    }
    int exponent = (int)MAX(MIN(c->exponent, 2 * DBL_MAX_EXP), -2 * DBL_MAX_EXP);
    set_real(r->dtype, out, c->at, exponent ? scalbn(c->real, exponent) : c->real);
    if (r->is_complex)
        set_real(r->dtype, out, c->at + 1, scalbn(c->imaginary, exponent));
}

/* Of `n` results, list those that are in doubt. */
static size_t list_doubts(const struct redoing *r, const void *results, size_t n,
                          struct column columns[])
{
    size_t count = 0;
    int step = r->is_complex && r->multiplies ? 2 : 1;
    double least = !r->multiplies ? 0 : has_singles(r->dtype) ? FLT_MIN : DBL_MIN;
    for (int64_t at = 0; at < (int64_t)n << r->is_complex; at += step) {
        double size = fabs(real_at(r->dtype, results, at));
        size += step == 2 ? fabs(real_at(r->dtype, results, at + 1)) : 0;
        if (!(size >= least && size <= DBL_MAX))
            columns[count++] = (struct column){at, size == 0};
    }
    return count;
}

enum { COLUMNS = BLOCK / 2 };

/* A column leaves the list, with its result as first computed, once that is sure to be right. */
static void redo_unit(const struct redoing *r, struct reader readers[], int64_t outer, int64_t left)
{
    const rill_kernel *k = r->kernel;
    size_t width = (size_t)MIN(COLUMNS, k->inner - left), size = r->plans->element_size;
    int64_t origin = outer * k->extent * k->inner + left;
    char *out = r->plans->buffers[0];
    char *last =
        out +
        (size_t)(r->scans ? origin + (k->extent - 1) * k->inner : outer * k->inner + left) * size;
    struct column columns[2 * COLUMNS];
    size_t n = list_doubts(r, last, width, columns);
    for (int64_t row = 0; n > 0 && row < k->extent; row++) {
        int64_t start = origin + row * k->inner;
        const void *values[] = {read_values(readers, start, width),
                                r->is_dot ? read_values(readers + 1, start, width) : NULL};
        for (size_t i = n; i-- > 0;) {
            struct column *c = &columns[i];
            if (!take_term(r, c, values, row == 0))
                *c = columns[--n];
            else if (r->scans || row == k->extent - 1)
                store(r, c, r->scans ? out + (size_t)start * size : last);
        }
    }
}

static rill_status redo_part(size_t index, void *context)
{
    const struct redoing *r = context;
    struct reader readers[2];
    rill_status status = reader_open(readers, r->plans);
    if (status)
        return status;
    if (r->is_dot && (status = reader_open(readers + 1, r->plans + 1))) {
        evaluator_close(&readers->evaluator);
        return status;
    }
    int64_t first = (int64_t)index * r->units_per_part;
    int64_t end = MIN(first + r->units_per_part, r->kernel->outer * r->bands);
    for (int64_t unit = first; unit < end; unit++)
        redo_unit(r, readers, unit / r->bands, unit % r->bands * COLUMNS);
    evaluator_close(&readers[0].evaluator);
    if (r->is_dot)
        evaluator_close(&readers[1].evaluator);
    return RILL_OK;
}

rill_status extended_redo(const struct plan *plan, const rill_kernel *kernel)
{
    bool is_dot = kernel->kind == RILL_KERNEL_DOT;
    rill_map factors[2] = {*plan->map, *plan->map};
    struct plan of_factors[2];
    for (size_t i = 0; is_dot && i < 2; i++) {
        factors[i].n_steps = plan->map->steps[plan->map->n_steps - 1].args[i] + 1U;
        plan_init(&of_factors[i], plan->cpu, &factors[i], plan->buffers);
    }
    struct redoing r = {
        is_dot ? of_factors : plan,
        kernel,
        kernel->dtype,
        is_dot,
        multiplies(kernel),
        kernel->kind == RILL_KERNEL_CUMULATIVE_SUM || kernel->kind == RILL_KERNEL_CUMULATIVE_PROD,
        dtype_is(kernel->dtype, KIND_COMPLEX),
        CEIL_DIV(kernel->inner, COLUMNS),
        MAX(PART_ELEMENTS / (kernel->extent * MIN(kernel->inner, COLUMNS)), 1),
    };
    size_t parts = (size_t)CEIL_DIV(kernel->outer * r.bands, r.units_per_part);
    return plan->cpu->host->split(plan->cpu->device, parts, redo_part, &r);
}
