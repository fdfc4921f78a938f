/* The shortest digits come from Steele and White's method, in exact integers. It takes any
 * precision, and so serves the 8-bit and 16-bit floats that libc cannot parse. */
#include "ops/text/digits.h"

#include "base/dtype.h"
#include "base/util.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* ---- Whole numbers up to about 2^1085, which float64's extremes need ---- */

struct big {
    size_t n; /* the last limb is not 0 */
    uint32_t limbs[36];
};

static uint32_t limb(const struct big *x, size_t i)
{
    return i < x->n ? x->limbs[i] : 0;
}

static void big_multiply(struct big *x, uint32_t factor)
{
    uint64_t carry = 0;
    for (size_t i = 0; i < x->n; i++, carry >>= 32)
        x->limbs[i] = (uint32_t)(carry += (uint64_t)x->limbs[i] * factor);
    if (carry)
        x->limbs[x->n++] = (uint32_t)carry;
}

/* `value` * 2^`twos` * 10^`tens`, where a negative power counts as 0. */
static void big_set(struct big *x, uint64_t value, int twos, int tens)
{
    static const uint32_t powers[] = {1,      10,      100,      1000,      10000,
                                      100000, 1000000, 10000000, 100000000, 1000000000};
    x->limbs[0] = (uint32_t)value;
    x->limbs[1] = (uint32_t)(value >> 32);
    x->n = x->limbs[1] ? 2 : 1;
    for (; twos > 0; twos -= 31)
        big_multiply(x, UINT32_C(1) << MIN(twos, 31));
    for (; tens > 0; tens -= 9)
        big_multiply(x, powers[MIN(tens, 9)]);
}

static int big_compare(const struct big *a, const struct big *b)
{
    for (size_t i = MAX(a->n, b->n); i-- > 0;)
        if (limb(a, i) != limb(b, i))
            return limb(a, i) < limb(b, i) ? -1 : 1;
    return 0;
}

/* `a` is no less than `b`, and may be `difference`. */
static void big_subtract(struct big *difference, const struct big *a, const struct big *b)
{
    uint64_t borrow = 0;
    size_t n = 0;
    for (size_t i = 0; i < a->n; i++) {
        uint64_t part = (uint64_t)a->limbs[i] - limb(b, i) - borrow;
        borrow = part >> 63;
        if ((difference->limbs[i] = (uint32_t)part))
            n = i + 1;
    }
    difference->n = n;
}

/* ---- The shortest digits ---- */

struct decimal {
    char digits[17];
    int count, exponent; /* of the first digit */
};

/* What is left of the value is rest / unit. Anything within the margins rounds to it. */
struct fraction {
    struct big rest, unit, below, above;
    bool closed; /* the margins' ends do too, since ties go to even */
};

static void scale(struct fraction *f, double value, const struct dtype_info *type, int tens)
{
    int least = 1 - type->bias, binade = MAX(ilogb(value), least), twos = binade - type->digits + 1;
    uint64_t steps = (uint64_t)ldexp(value, -twos);
    bool lopsided = binade > least && steps == UINT64_C(1) << (type->digits - 1);
    big_set(&f->rest, 4 * steps, twos, -tens);
    big_set(&f->unit, 4, -twos, tens);
    big_set(&f->below, lopsided ? 1 : 2, twos, -tens);
    big_set(&f->above, 2, twos, -tens);
    f->closed = steps % 2 == 0;
}

static void next_place(struct fraction *f)
{
    big_multiply(&f->rest, 10);
    big_multiply(&f->below, 10);
    big_multiply(&f->above, 10);
}

/* `value` is finite and above 0. */
static struct decimal shortest(double value, const struct dtype_info *type)
{
    /* This is the exponent or one more, however log10() rounds. */
    struct decimal d = {.exponent = (int)floor(log10(value) + 1e-9)};
    struct fraction f;
    scale(&f, value, type, d.exponent);
    if (big_compare(&f.rest, &f.unit) < 0) {
        d.exponent--;
        next_place(&f);
    }
    for (;; next_place(&f)) {
        int digit = 0;
        for (; big_compare(&f.rest, &f.unit) >= 0; digit++)
            big_subtract(&f.rest, &f.rest, &f.unit);
        struct big gap; /* up to the next digit */
        big_subtract(&gap, &f.unit, &f.rest);
        bool down = big_compare(&f.rest, &f.below) < f.closed;
        bool up = big_compare(&gap, &f.above) < f.closed;
        digit += up && (!down || big_compare(&gap, &f.rest) < digit % 2);
        d.exponent += digit == 10; /* only a first digit can carry */
        d.digits[d.count++] = (char)('0' + (digit == 10 ? 1 : digit));
        if (down || up)
            return d;
    }
}

static void write_scientific(struct text *text, const struct decimal *d)
{
    text_add(text, d->digits, 1);
    text_repeat(text, '.', d->count > 1);
    text_add(text, d->digits + 1, (size_t)d->count - 1);
    text_put(text, d->exponent < 0 ? "e-" : "e+");
    text_repeat(text, '0', abs(d->exponent) < 10);
    text_signed(text, abs(d->exponent));
}

static void write_positional(struct text *text, const struct decimal *d)
{
    int whole = MAX(d->exponent + 1, 0), before = MIN(whole, d->count);
    text_add(text, d->digits, (size_t)before);
    text_repeat(text, '0', (size_t)(whole ? whole - before : 1));
    text_put(text, ".");
    text_repeat(text, '0', (size_t)(whole ? before == d->count : -d->exponent - 1));
    text_add(text, d->digits + before, (size_t)(d->count - before));
}

static double largest_positional(rill_dtype dtype)
{
    return dtype == RILL_FLOAT64 ? 0x1p53 : 0x1p24;
}

void write_shortest(struct text *text, double value, rill_dtype dtype)
{
    double size = fabs(value);
    text_repeat(text, '-', signbit(value) && !isnan(value));
    if (!isfinite(size) || size == 0) {
        text_put(text, isnan(size) ? "nan" : isinf(size) ? "inf" : "0.0");
        return;
    }
    struct decimal d = shortest(size, &dtypes[dtype]);
    if (d.exponent < -4 || size > largest_positional(dtype))
        write_scientific(text, &d);
    else
        write_positional(text, &d);
}

size_t shortest_length_bound(double value, rill_dtype dtype)
{
    size_t sign = signbit(value) != 0, digits = (size_t)dtypes[dtype].digits * 30103 / 100000 + 2;
    double size = fabs(value);
    if (!isfinite(size) || size == 0)
        return sign + 3;
    if (size < 1e-99 || size >= 1e99)
        return sign + digits + sizeof ".e+100" - 1;
    if (size < 1e-3 || size > largest_positional(dtype))
        return sign + digits + sizeof "0.000" - 1; /* as long as ".e+00" */
    if (size < 1)
        return sign + digits + 2 + (size < 0.1) + (size < 0.01);
    /* The narrow floats may need more places before the point than they have digits. */
    return sign + MAX(digits + 1, size < 9 ? 4 : sizeof "16777216.0" - 1);
}

void write_general(struct text *text, double value, rill_dtype dtype)
{
    if (isnan(value)) {
        text_put(text, signbit(value) ? "-nan" : "nan");
        return;
    }
    char digits[32];
    bool wide = dtype == RILL_FLOAT64;
    snprintf(digits, sizeof digits, "%.*g", wide ? 15 : 6, value);
    if ((wide ? strtod(digits, NULL) : strtof(digits, NULL)) != value)
        snprintf(digits, sizeof digits, "%.*g", wide ? 17 : 9, value);
    text_put(text, digits);
}
