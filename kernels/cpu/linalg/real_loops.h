/* The loops of loops.h for one real type. It is included once for each, with these defined:
 *
 *   OWN(name)           a name for this type
 *   real, word, vector  the type, a signed integer of its size, and a vector of it
 *   FUSED(a, b, c)      a b + c, on vectors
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
    UNROLLED for (int j = 0; j < width; j++) factors[j] = ALL(x[j]);
    for (int64_t i = head; i < n; i += LANES) {
        vector total = *(vector *)(y + i), xs = *(const vector *)(x + i);
        UNROLLED for (int j = 0; j < width; j++)
        {
            vector column = *(const vector *)(a + j * lead + i);
            total = FUSED(column, factors[j], total);
            sums[j] = FUSED(column, xs, sums[j]);
        }
        *(vector *)(y + i) = total;
    }
    UNROLLED for (int j = 0; j < width; j++)
    {
        UNROLLED for (int lane = 0; lane < LANES; lane++) rest[j] += sums[j][lane];
        y[j] += rest[j];
    }
}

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

/* ---- Tiny matrices, one in each lane ---- */

static ALWAYS_INLINE vector OWN(size)(vector x)
{
    return (vector)((mask)x & MAGNITUDE);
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

static ALWAYS_INLINE void OWN(subtract)(vector *from, vector factor, const vector *row, int n)
{
    for (int j = 0; j < n; j++)
        from[j] = FUSED(-factor, row[j], from[j]);
}

static ALWAYS_INLINE vector OWN(largest_of)(const vector *x, int n)
{
    vector most = {0};
    for (int i = 0; i < n; i++)
        most = OWN(chosen)((mask)OWN(size)(x[i]) > (mask)most, OWN(size)(x[i]), most);
    return most;
}

static ALWAYS_INLINE mask OWN(are_finite)(const vector *x, int n)
{
    vector zero = {0};
    for (int i = 0; i < n; i++)
        zero += x[i] * 0;
    return (mask)(zero == 0);
}

static ALWAYS_INLINE mask OWN(is_normal)(vector x)
{
    return (mask)(OWN(size)(x) >= LIMIT(MIN)) & (mask)(OWN(size)(x) <= LIMIT(MAX));
}

static uint32_t OWN(doubts)(mask is_sure)
{
    uint32_t doubts = 0;
    for (int lane = 0; lane < LANES; lane++)
        doubts |= (uint32_t)!is_sure[lane] << lane;
    return doubts;
}

/* A pivot above this share of the largest element cannot be mere rounding error. */
#define SURE_PIVOT (1024 * LIMIT(EPSILON))

/* Gaussian elimination with partial pivoting. Each row that has a larger pivot changes places with
 * the top one, so the lanes need no indices. */
static ALWAYS_INLINE mask OWN(eliminate)(vector *a, vector *b, const int n, int columns,
                                         vector *determinant)
{
    const vector least = OWN(largest_of)(a, n * n) * SURE_PIVOT;
    mask is_sure = ~(mask){0};
    vector product = ALL(1);
    for (int k = 0; k < n; k++) {
        vector *top = a + k * n + k;
        for (int i = 1; i < n - k; i++) {
            mask is_larger = (mask)(OWN(size)(top[i * n]) > OWN(size)(*top));
            OWN(swap_where)(is_larger, top, top + i * n, n - k);
            OWN(swap_where)(is_larger, b + k * columns, b + (k + i) * columns, columns);
            product = OWN(chosen)(is_larger, -product, product);
        }
        product *= *top;
        is_sure &= (mask)(OWN(size)(*top) > least) & OWN(is_normal)(*top);
        is_sure &= determinant ? OWN(is_normal)(product) : is_sure;
        for (int i = 1; i < n - k; i++) {
            vector factor = top[i * n] / *top; /* exactly 1 for a repeated row */
            OWN(subtract)(top + i * n + 1, factor, top + 1, n - k - 1);
            OWN(subtract)(b + (k + i) * columns, factor, b + k * columns, columns);
        }
    }
    if (determinant)
        *determinant = product;
    return is_sure;
}

static ALWAYS_INLINE mask OWN(substitute)(const vector *a, vector *b, const int n, int columns,
                                          const bool upper)
{
    for (int step = 0; step < n; step++) {
        int i = upper ? n - 1 - step : step;
        for (int j = 0; j < columns; j++) {
            vector x = b[i * columns + j];
            for (int k = upper ? i + 1 : 0; k < (upper ? n : i); k++)
                x = FUSED(-a[i * n + k], b[k * columns + j], x);
            b[i * columns + j] = x / a[i * n + i];
        }
    }
    return OWN(are_finite)(b, n * columns);
}

static ALWAYS_INLINE mask OWN(solve_of)(vector *a, vector *b, const int n, int columns)
{
    mask is_sure = OWN(eliminate)(a, b, n, columns, NULL);
    return is_sure & OWN(substitute)(a, b, n, columns, true);
}

static ALWAYS_INLINE mask OWN(solve_lower_of)(vector *a, vector *b, const int n, int columns)
{
    return OWN(are_finite)(a, n * n) & OWN(substitute)(a, b, n, columns, false);
}

static ALWAYS_INLINE mask OWN(determinant_of)(vector *a, vector *b, const int n, int columns)
{
    (void)columns;
    return OWN(eliminate)(a, b, n, 0, b);
}

static ALWAYS_INLINE mask OWN(cholesky_of)(vector *a, vector *b, const int n, int columns)
{
    (void)b, (void)columns;
    mask is_sure = OWN(are_finite)(a, n * n);
    for (int j = 0; j < n; j++) {
        vector *row = a + j * n, pivot = row[j];
        for (int k = 0; k < j; k++)
            pivot = FUSED(-row[k], row[k], pivot);
        is_sure &= (mask)(pivot > OWN(size)(row[j]) * SURE_PIVOT) & OWN(is_normal)(pivot);
        SIMD
        for (int lane = 0; lane < LANES; lane++)
            ((real *)&row[j])[lane] = _Generic(pivot[0], float : sqrtf, double : sqrt)(pivot[lane]);
        for (int i = j + 1; i < n; i++) {
            vector x = a[i * n + j];
            for (int k = 0; k < j; k++)
                x = FUSED(-a[i * n + k], row[k], x);
            a[i * n + j] = x / row[j];
            row[i] = (vector){0};
        }
    }
    return is_sure;
}

/* The commonest orders have their loops unrolled. */
#define TINY(name)                                                       \
    static uint32_t OWN(name)(void *a, void *b, int n, int columns)      \
    {                                                                    \
        return OWN(doubts)(n == 3   ? OWN(name##_of)(a, b, 3, columns)   \
                           : n == 4 ? OWN(name##_of)(a, b, 4, columns)   \
                                    : OWN(name##_of)(a, b, n, columns)); \
    }
TINY(solve)
TINY(solve_lower)
TINY(determinant)
TINY(cholesky)

/* ---- Small matrices, a vector of columns at a time ---- */

/* The bits of a size, whose last are replaced so that the largest key names the first row with the
 * largest size, or one within 0.002% of that. */
static ALWAYS_INLINE word OWN(key)(real x, int row)
{
    word bits;
    memcpy(&bits, &x, sizeof x);
    return (bits & MAGNITUDE & -SMALL_ORDER) | (SMALL_ORDER - 1 - row);
}

static ALWAYS_INLINE void OWN(factorise_panel)(vector *a, int n, int vectors, int panel,
                                               int pivots[])
{
    mask lanes;
    UNROLLED for (int lane = 0; lane < LANES; lane++) lanes[lane] = lane;
    vector *column = a + panel;
    word best = 0;
    for (int i = panel * LANES; i < n; i++)
        best = MAX(best, OWN(key)(column[i * vectors][0], i));
    for (int k = panel * LANES, lane = 0; lane < LANES && k < n; k++, lane++) {
        int other = pivots[k] = SMALL_ORDER - 1 - (int)(best & (SMALL_ORDER - 1));
        OWN(swap_where)(~(mask){0}, a + k * vectors, a + other * vectors, vectors);
        const vector top = column[k * vectors];
        const vector rest = OWN(chosen)(lanes > lane, top, (vector){0});
        const real pivot = top[lane], inverse = 1 / pivot;
        const bool is_vanishing = !(pivot >= LIMIT(MIN) || pivot <= -LIMIT(MIN));
        const int next = MIN(lane + 1, LANES - 1);
        best = 0;
        for (int i = k + 1; i < n; i++) {
            real *row = (real *)(column + i * vectors);
            real factor =
                UNLIKELY(is_vanishing) ? (pivot ? row[lane] / pivot : 0) : row[lane] * inverse;
            vector factors = ALL(factor);
            *(vector *)row =
                OWN(chosen)(lanes == lane, factors, FUSED(-factors, rest, *(vector *)row));
            best = MAX(best, OWN(key)(row[next], i));
        }
    }
}

static void OWN(factorise)(void *elements, int n, int lead, int pivots[])
{
    vector *a = elements;
    const int vectors = lead / LANES;
    for (int panel = 0; panel * LANES < n; panel++) {
        OWN(factorise_panel)(a, n, vectors, panel, pivots);
        for (int j = panel + 1; j * LANES < n; j++) {
            vector u[LANES], *row = a + panel * LANES * vectors;
            UNROLLED for (int i = 0; i < LANES; i++, row += vectors)
            {
                u[i] = row[j];
                UNROLLED for (int k = 0; k < i; k++) u[i] = FUSED(-ALL(row[panel][k]), u[k], u[i]);
                row[j] = u[i];
            }
            for (; row < a + n * vectors; row += vectors) {
                vector sums[2] = {row[j]};
                UNROLLED for (int k = 0; k < LANES; k++) sums[k % 2] =
                    FUSED(-ALL(((const real *)&row[panel])[k]), u[k], sums[k % 2]);
                row[j] = sums[0] + sums[1];
            }
        }
    }
}

#undef TINY
#undef SURE_PIVOT
#undef ALL
#undef MAGNITUDE
#undef LANES
#undef mask
#undef OWN
#undef real
#undef word
#undef vector
#undef FUSED
#undef LIMIT
