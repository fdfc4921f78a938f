#include "kernels/opencl/fourier/tables.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>

typedef long double complex Wide;

/* e^(-2 pi i power / n), for Terms of that size. The angle is brought within an eighth of a turn in
 * whole numbers, so the quarter turns are exact and the symmetries hold. */
static Wide root_of(size_t term_bytes, int64_t power, int64_t n)
{
    int64_t quarters = (8 * power + n) / (2 * n);
    long double angle = M_PI_2l * (long double)(4 * power - quarters * n) / (long double)n;
    bool is_long = term_bytes > sizeof(float complex);
    long double x = is_long ? cosl(angle) : cos((double)angle);
    long double y = is_long ? -sinl(angle) : -sin((double)angle);
    const long double turned[] = {x, y, -x, -y, x};
    return turned[quarters % 4] + turned[quarters % 4 + 1] * I;
}

static void set_term(const struct table *t, int64_t index, Wide z)
{
    if (t->each == sizeof(float complex))
        ((float complex *)t->values)[index] = (float complex)z;
    else if (t->each == sizeof(double complex))
        ((double complex *)t->values)[index] = (double complex)z;
    else
        ((Wide *)t->values)[index] = z;
}

static bool table_allocate(struct table *t)
{
    /* NOLINTNEXTLINE(*.UnixAPI): no table is empty */
    return (t->values = calloc((size_t)t->count, t->each));
}

/* ---- Adding to the tables. While they have no memory, their entries are only counted. ---- */

static void add_root(struct table *t, int64_t power, int64_t n)
{
    if (t->values)
        set_term(t, t->count, root_of(t->each, power, n));
    t->count++;
}

static void add_root_less_one(struct table *t, int64_t power, int64_t n)
{
    Wide half = root_of(t->each, power, 2 * n); /* a cosine near 1 would lose the difference */
    if (t->values)
        set_term(t, t->count, 2 * cimagl(half) * I * half);
    t->count++;
}

static void add_int(struct table *t, int64_t value)
{
    if (t->values)
        ((cl_uint *)t->values)[t->count] = (cl_uint)value;
    t->count++;
}

/* The first `count` powers of a root of `n`. */
static Roots add_roots(struct table *t, int64_t count, int64_t n)
{
    enum { LONGEST_WHOLE = 1 << 12 };
    Roots roots = {.coarse = t->count};
    while (count > LONGEST_WHOLE && count >> 2 * roots.bits > 1)
        roots.bits++;
    int64_t step = INT64_C(1) << roots.bits;
    for (int64_t power = 0; power < count; power += step)
        add_root(t, power, n);
    roots.fine = t->count;
    for (int64_t power = 0; power < step; power++)
        add_root_less_one(t, power, n);
    return roots;
}

static void add_stage(struct table *terms, struct table *schedule, int64_t radix, int64_t stride)
{
    const int64_t ints[STAGE_INTS] = {[STAGE_RADIX] = radix,
                                      [STAGE_STRIDE] = stride,
                                      [STAGE_RECIPROCAL] = pieces(INT64_C(1) << 31, stride),
                                      [STAGE_TABLE] = terms->count};
    for (size_t i = 0; i < STAGE_INTS; i++)
        add_int(schedule, ints[i]);
    for (int64_t power = 0; power < radix; power++)
        add_root(terms, power, radix);
    for (int64_t q = 1; q < radix; q++)
        for (int64_t k = 0; k < stride; k++)
            add_root(terms, q * k, radix * stride);
}

/* Where the stages leave term k: at its digits in reverse. */
static int64_t place_of(int64_t k, int64_t length, const int radices[], size_t n)
{
    int64_t place = 0;
    for (size_t i = 0; i < n; k /= radices[i++])
        place += k % radices[i] * (length /= radices[i]);
    return place;
}

static void add_pass(struct table *terms, struct table *schedule, Pass *pass)
{
    int radices[MOST_STAGES];
    size_t n = radices_of(pass->length, radices);
    pass->stages = schedule->count;
    pass->n_stages = (Index)n;
    for (int64_t i = 0, stride = pass->length; i < pass->n_stages; i++)
        add_stage(terms, schedule, radices[i], stride /= radices[i]);
    pass->places = schedule->count;
    for (int64_t k = 0; k < pass->length; k++)
        add_int(schedule, place_of(k, pass->length, radices, n));
}

/* Term j of the chirp is power j^2 of a root of twice the terms. This is the next such power. */
static int64_t next_square(const struct plan *plan, int64_t square, int64_t j)
{
    return (square + 2 * j + 1) % (2 * plan->terms);
}

/* The stages come first, so that their places in the tables fit ints. */
static void add_all(const struct plan *plan, Pass passes[], struct table *terms,
                    struct table *schedule)
{
    terms->count = schedule->count = 0;
    for (size_t i = 0; i < plan->n_passes; i++) {
        passes[i] = (Pass){.n = plan->n,
                           .terms = plan->terms,
                           .size = plan->size,
                           .length = plan->lengths[i],
                           .done = i ? passes[i - 1].done * passes[i - 1].length : 1};
        add_pass(terms, schedule, &passes[i]);
    }
    Roots turns = add_roots(terms, plan->n_passes > 1 ? plan->size : 0, plan->size);
    Roots halves = add_roots(terms, plan->terms < plan->n ? plan->terms : 0, plan->n);
    for (Pass *pass = passes; pass < passes + plan->n_passes; pass++) {
        pass->turns = turns;
        pass->halves = halves;
        pass->chirp = terms->count;
    }
    for (int64_t j = 0, square = 0; plan_convolves(plan) && j < plan->terms;
         square = next_square(plan, square, j++))
        add_root(terms, square, 2 * plan->terms);
}

bool tables_make(const struct plan *plan, Pass passes[], struct table *terms,
                 struct table *schedule)
{
    *terms = (struct table){.each = plan->term_bytes};
    *schedule = (struct table){.each = sizeof(cl_uint)};
    add_all(plan, passes, terms, schedule);
    if (!table_allocate(terms) || !table_allocate(schedule))
        return false;
    add_all(plan, passes, terms, schedule);
    return true;
}

/* ---- Bluestein's filter ---- */

/* Into `out`, which is zeroed: the transform of `n` terms that are `step` apart, as its roots are.
 * The odd factor of `n` is small. */
/* clang-format off */
#define DEFINE_TRANSFORM(name, Term) \
    static void name(Term out[], const Term in[], const Term roots[], int64_t n, int64_t step) \
    { \
        if (n % 2) { \
            for (int64_t i = 0; i < n * n; i++) \
                out[i / n] += in[i % n * step] * roots[i / n * (i % n) % n * step]; \
            return; \
        } \
        name(out, in, roots, n / 2, 2 * step); \
        name(out + n / 2, in + step, roots, n / 2, 2 * step); \
        for (int64_t k = 0; k < n / 2; k++) { \
            Term odd = out[n / 2 + k] * roots[k * step]; \
            out[n / 2 + k] = out[k] - odd; \
            out[k] += odd; \
        } \
    }
DEFINE_TRANSFORM(transform_doubles, double complex)
DEFINE_TRANSFORM(transform_long_doubles, Wide)
/* clang-format on */

/* The conjugate chirp on both sides of 0, over the size, and the roots of that size. */
static void set_chirp(const struct plan *plan, const struct table *chirp, const struct table *roots)
{
    int64_t size = plan->size;
    for (int64_t j = 0, square = 0; j < plan->terms; square = next_square(plan, square, j++)) {
        Wide z = conjl(root_of(plan->term_bytes, square, 2 * plan->terms)) / (long double)size;
        set_term(chirp, j, z);
        set_term(chirp, j ? size - j : 0, z);
    }
    for (int64_t power = 0; 2 * power <= size; power++) {
        Wide z = root_of(plan->term_bytes, power, size);
        set_term(roots, power ? size - power : 0, conjl(z));
        set_term(roots, power, z);
    }
}

/* The device could transform the chirp too, but that would add a fifth to every result's error. */
bool tables_make_filter(const struct plan *plan, struct table *filter)
{
    bool is_long = plan->term_bytes > sizeof(float complex);
    struct table wide = {NULL, plan->size, is_long ? sizeof(Wide) : sizeof(double complex)};
    struct table chirp = wide, roots = wide;
    *filter = (struct table){NULL, plan->size, plan->term_bytes};
    if (table_allocate(&wide) && table_allocate(&chirp) && table_allocate(&roots) &&
        table_allocate(filter)) {
        set_chirp(plan, &chirp, &roots);
        if (is_long)
            transform_long_doubles(wide.values, chirp.values, roots.values, plan->size, 1);
        else
            transform_doubles(wide.values, chirp.values, roots.values, plan->size, 1);
        for (int64_t k = 0; k < plan->size; k++)
            set_term(filter, k,
                     is_long ? ((Wide *)wide.values)[k] : ((double complex *)wide.values)[k]);
    }
    free(wide.values);
    free(chirp.values);
    free(roots.values);
    return filter->values;
}
