#include "ops/bounds.h"

#include "base/fpmode.h"

#include <float.h>
#include <string.h>

struct bounds bounds_of_number(struct number number)
{
    double size = fabs(number.value);
    return size == 0 || !isfinite(size) ? BOUNDS_OF_NOTHING
                                        : (struct bounds){size, size, !number_is_double(number)};
}

struct bounds bounds_union(struct bounds a, struct bounds b)
{
    return (struct bounds){fmin(a.least, b.least), fmax(a.most, b.most),
                           a.has_long_integer || b.has_long_integer};
}

/* ---- Through an op. One that is not listed may give anything. ---- */

#define BOUNDS_OF_ANYTHING ((struct bounds){DBL_TRUE_MIN, DBL_MAX})

/* Terms that cancel leave at least a last place of the smallest. */
static struct bounds of_sum(struct bounds terms, double count)
{
    return (struct bounds){terms.least * (DBL_EPSILON / 2), terms.most * count};
}

static struct bounds of_map(rill_opcode opcode, struct bounds a, struct bounds b)
{
    switch (opcode) {
    case RILL_OP_NEGATIVE:
    case RILL_OP_ABS:
    case RILL_OP_MAXIMUM:
    case RILL_OP_MINIMUM: return bounds_union(a, b);
    case RILL_OP_ADD:
    case RILL_OP_SUBTRACT: return of_sum(bounds_union(a, b), 2);
    case RILL_OP_SQUARE:
    case RILL_OP_MULTIPLY: return (struct bounds){a.least * b.least, a.most * b.most};
    case RILL_OP_DIVIDE: return (struct bounds){a.least / b.most, a.most / b.least};
    case RILL_OP_SQRT: return (struct bounds){sqrt(a.least), sqrt(a.most)};
    default: return BOUNDS_OF_ANYTHING;
    }
}

static struct bounds of_kernel(const struct held *held, struct bounds a, struct bounds b)
{
    double count = (double)held->op.extent;
    switch (held->op.kind) {
    case RILL_KERNEL_MAP: return of_map(held->op.opcode, a, b);
    case RILL_KERNEL_MAX:
    case RILL_KERNEL_MIN: return a;
    case RILL_KERNEL_SUM:
    case RILL_KERNEL_CUMULATIVE_SUM: return of_sum(a, count);
    case RILL_KERNEL_MEAN: return (struct bounds){of_sum(a, count).least / count, a.most};
    default: return BOUNDS_OF_ANYTHING;
    }
}

struct bounds bounds_after(const struct held *held, struct bounds a, struct bounds b)
{
    /* These may overflow, which must not trap. Volatile keeps them between the mode changes. */
    fpmode callers = fpmode_default();
    volatile struct bounds first = a, last = b, found = BOUNDS_OF_ANYTHING;
    if (!dtype_is(held->op.operand_dtype, KIND_COMPLEX))
        found = of_kernel(held, first, last);
    fpmode_restore(callers);
    return (struct bounds){fmax(found.least, DBL_TRUE_MIN), fmin(found.most, DBL_MAX)};
}

/* ---- Against a dtype ---- */

static float rounded(rill_dtype dtype, double size)
{
    unsigned char element[LARGEST_ELEMENT];
    float value;
    dtype_encode(dtype, size, element);
    memcpy(&value, element, sizeof value);
    return value;
}

bool bounds_exceed(struct bounds bounds, rill_dtype dtype, bool compares)
{
    if (bounds.least > bounds.most)
        return false;
    float least = rounded(dtype, bounds.least);
    bool is_exact = least == bounds.least && bounds.least == bounds.most;
    return isinf(rounded(dtype, bounds.most)) || least == 0 ||
           (!compares && bounds.least < FLT_MIN && !is_exact);
}
