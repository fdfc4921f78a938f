/* Roots take most of the time of a new plan, so they use few divisions. */
#include "kernels/cpu/fourier/roots.h"

#include <math.h>

/* Taylor's series of the cosine from its term in x^4, or of the sine from that in x^3, without that
 * power of x. */
static const double cosine_series[8] = {
    1.0 / 24,        -1.0 / 720,         1.0 / 40320,          -1.0 / 3628800,
    1.0 / 479001600, -1.0 / 87178291200, 1.0 / 20922789888000, -1.0 / 6402373705728000};
static const double sine_series[8] = {
    -1.0 / 6,        1.0 / 120,        -1.0 / 5040,          1.0 / 362880,
    -1.0 / 39916800, 1.0 / 6227020800, -1.0 / 1307674368000, 1.0 / 355687428096000};

/* By Estrin's scheme, whose products need not wait for each other. */
static inline double polynomial(const double c[8], double x)
{
    double square = x * x, high = c[4] + c[5] * x + (c[6] + c[7] * x) * square;
    return c[0] + (c[1] * x + (c[2] + c[3] * x) * square + high * (square * square));
}

/* e^(i (x + low)), where x is at most pi / 4 in size. The large terms are exact, and are added
 * last. */
static struct root rotation(double x, double low)
{
    double square = x * x, near_cosine = 1 - square / 2;
    double lost = (1 - near_cosine - square / 2) - fma(x, x, -square) / 2;
    return (struct root){near_cosine +
                             (lost - low * x + square * square * polynomial(cosine_series, square)),
                         x + (low * near_cosine + x * square * polynomial(sine_series, square))};
}

/* Whole quarters of a turn are taken out in integers, so nothing is lost to the angle's size. */
struct root fft_root(int64_t k, int64_t n)
{
    const double rest_of_quarter = 6.123233995736766e-17; /* pi / 2 - M_PI_2 */
    double below = (double)n, inverse = 1 / below;
    int64_t turn = n - (k > -n && k < n ? k : k % n);
    int64_t quarters = ((int64_t)((double)(8 * turn) * inverse) + 1) / 2;
    double above = (double)(4 * turn - quarters * n);
    double ratio = above / below, angle = ratio * M_PI_2;
    double lost = fma(ratio, M_PI_2, -angle) + ratio * rest_of_quarter +
                  fma(-ratio, below, above) * inverse * M_PI_2;
    struct root z = rotation(angle, lost);
    const double cosines[] = {z.re, -z.im, -z.re, z.im};
    return (struct root){cosines[quarters & 3], cosines[(quarters + 3) & 3]};
}
