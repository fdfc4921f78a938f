#include "kernels/cpu/fourier/roots.h"

#include <math.h>

/* Taylor's series of the sine or the cosine of x, from its term in this power, and divided by that
 * term. */
static double series_from(int power, double square)
{
    double sum = 1;
    for (int i = power + 16; i > power; i -= 2)
        sum = 1 - square / (i * (i - 1)) * sum;
    return sum;
}

/* e^(i (x + low)), where x is at most pi / 4 in size. The large terms are exact, and are added
 * last. */
static struct root rotation(double x, double low)
{
    double square = x * x, near_cosine = 1 - square / 2;
    double lost = (1 - near_cosine - square / 2) - fma(x, x, -square) / 2;
    return (struct root){near_cosine +
                             (lost - low * x + square * square / 24 * series_from(4, square)),
                         x + (low * near_cosine - x * square / 6 * series_from(3, square))};
}

/* Whole quarters of a turn are taken out in integers, so nothing is lost to the angle's size. */
struct root fft_root(int64_t k, int64_t n)
{
    const double rest_of_quarter = 6.123233995736766e-17; /* pi / 2 - M_PI_2 */
    int64_t turn = (n - k % n) % n, quarters = (8 * turn + n) / (2 * n);
    double above = (double)(4 * turn - quarters * n), below = (double)n;
    double ratio = above / below, angle = ratio * M_PI_2;
    double lost = fma(ratio, M_PI_2, -angle) + ratio * rest_of_quarter +
                  fma(-ratio, below, above) / below * M_PI_2;
    struct root z = rotation(angle, lost);
    const double cosines[] = {z.re, -z.im, -z.re, z.im};
    return (struct root){cosines[quarters % 4], cosines[(quarters + 3) % 4]};
}
