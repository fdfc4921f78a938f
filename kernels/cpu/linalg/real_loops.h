/* The loops of loops.h for one real type. It is included once for each, with these defined:
 *
 *   OWN(name)           a name for this type
 *   real, word, vector  the type, a signed integer of its size, and a vector of it
 *   FUSED(a, b, c)      a b + c, on vectors
 *   LESS_PRODUCT        c - a b, in the same way
 *   LIMIT(name)         from <float.h>
 */

typedef word OWN(mask) __attribute__((vector_size(VECTOR)));
#define mask OWN(mask)
#define LANES ((int)LANES_OF(real))
#define MAGNITUDE ((word)(UINT64_MAX >> (65 - 8 * sizeof(word))))
#define ALL(x) REPEATED(vector, (real)(x))

static double OWN(largest)(const void *rows, int64_t count, int64_t length, int64_t lead)
{
    word most = 0; /* as integers, sizes keep their order and NaNs come last */
    for (int64_t row = 0; row < count; row++) {
        const real *x = (const real *)rows + row * lead;
#pragma omp simd reduction(max : most)
        for (int64_t i = 0; i < length; i++) {
            union {
                real number;
                word bits;
            } one = {x[i]};
            most = MAX(most, one.bits & MAGNITUDE);
        }
    }
    real largest;
    memcpy(&largest, &most, sizeof most);
    return largest;
}

static void OWN(swap)(void *a, void *b, int64_t n)
{
    real *x = a, *y = b;
    SIMD
    for (int64_t i = 0; i < n; i++) {
        real kept = x[i];
        x[i] = y[i];
        y[i] = kept;
    }
}

static void OWN(scale)(void *x, int64_t n, double factor)
{
    SIMD
    for (int64_t i = 0; i < n; i++)
        ((real *)x)[i] *= (real)factor;
}

/* clang-format off */
static ALWAYS_INLINE void OWN(add_columns)(real *y, const real *a, int64_t lead, const real *x,
                                           int64_t n, const int width)
{
    vector sums[4] = {0};
    real rest[4] = {0};
    int64_t head = width + (n - width) % LANES;
    for (int j = 0; j < width; j++) {
        rest[j] = a[j * lead + j] * x[j];
        for (int64_t i = j + 1; i < head; i++) {
            y[i] += a[j * lead + i] * x[j];
            rest[j] += a[j * lead + i] * x[i];
        }
    }
    vector factors[4];
    UNROLLED for (int j = 0; j < width; j++)
        factors[j] = ALL(x[j]);
    for (int64_t i = head; i < n; i += LANES) {
        vector total = *(vector *)(y + i), xs = *(const vector *)(x + i);
        UNROLLED for (int j = 0; j < width; j++) {
            vector column = *(const vector *)(a + j * lead + i);
            total = FUSED(column, factors[j], total);
            sums[j] = FUSED(column, xs, sums[j]);
        }
        *(vector *)(y + i) = total;
    }
    UNROLLED for (int j = 0; j < width; j++) {
        UNROLLED for (int lane = 0; lane < LANES; lane++)
            rest[j] += sums[j][lane];
        y[j] += rest[j];
    }
}
/* clang-format on */

static void OWN(symmetric_product)(void *y, const void *a, int64_t lead, const void *x, int64_t n,
                                   int64_t columns)
{
    real *ys = y;
    const real *as = a, *xs = x;
    int64_t j = 0;
    for (; j + 4 <= columns; j += 4)
        OWN(add_columns)(ys + j, as + j * lead + j, lead, xs + j, n - j, 4);
    for (; j < columns; j++)
        OWN(add_columns)(ys + j, as + j * lead + j, lead, xs + j, n - j, 1);
}

static ALWAYS_INLINE vector OWN(chosen)(mask condition, vector a, vector b)
{
    return (vector)((condition & (mask)a) | (~condition & (mask)b));
}

static ALWAYS_INLINE void OWN(swap_where)(mask condition, vector *a, vector *b, int n)
{
    for (int j = 0; j < n; j++) {
        vector x = a[j], y = b[j];
        a[j] = OWN(chosen)(condition, y, x);
        b[j] = OWN(chosen)(condition, x, y);
    }
}

#include "kernels/cpu/linalg/small_loops.h"
#include "kernels/cpu/linalg/tiny_loops.h"

#undef ALL
#undef MAGNITUDE
#undef LANES
#undef mask
#undef OWN
#undef real
#undef word
#undef vector
#undef FUSED
#undef LESS_PRODUCT
#undef LIMIT
