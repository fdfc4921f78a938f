/* A sum of products that cannot overflow. Huge terms are summed apart, and scaled down. */
#ifndef KERNELS_CPU_WIDE_H
#define KERNELS_CPU_WIDE_H

#include <math.h>

struct wide {
    double plain, scaled;
};

/* The square of this leaves room for 2^32 of the largest products. */
#define WIDE_SCALE 0x1p-528

/* Only the larger factor is scaled, since the other might underflow. */
static inline void wide_add(struct wide *sum, double a, double b)
{
    if (fabs(a * b) < 0x1p600)
        sum->plain += a * b;
    else if (fabs(a) < fabs(b))
        sum->scaled += b * WIDE_SCALE * WIDE_SCALE * a;
    else
        sum->scaled += a * WIDE_SCALE * WIDE_SCALE * b;
}

/* The real (0) or imaginary (1) part of a complex product. */
static inline void wide_add_part(struct wide *sum, const double a[2], const double b[2], int part)
{
    wide_add(sum, a[0], b[part]);
    wide_add(sum, part ? a[1] : -a[1], b[!part]);
}

/* A long double has the range, but is very slow on what is not finite. */
static inline long double wide_value(struct wide sum)
{
    return isfinite(sum.scaled) ? (long double)sum.scaled / WIDE_SCALE / WIDE_SCALE + sum.plain
                                : sum.scaled;
}

#endif
