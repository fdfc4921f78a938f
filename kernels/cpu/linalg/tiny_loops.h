/* Tiny matrices, with one in each lane of the vectors. This is a part of real_loops.h. */

static ALWAYS_INLINE vector OWN(size)(vector x)
{
    return (vector)((mask)x & MAGNITUDE);
}

static ALWAYS_INLINE void OWN(subtract)(vector *from, vector factor, const vector *row, int n)
{
    for (int j = 0; j < n; j++)
        from[j] = LESS_PRODUCT(factor, row[j], from[j]);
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
                x = LESS_PRODUCT(a[i * n + k], b[k * columns + j], x);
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
    mask is_sure = OWN(are_finite)(a, n * n);
    for (int i = 0; i < n; i++)
        is_sure &= OWN(is_normal)(a[i * n + i]);
    return is_sure & OWN(substitute)(a, b, n, columns, false);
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
            pivot = LESS_PRODUCT(row[k], row[k], pivot);
        is_sure &= (mask)(pivot > OWN(size)(row[j]) * SURE_PIVOT) & OWN(is_normal)(pivot);
        SIMD
        for (int lane = 0; lane < LANES; lane++)
            ((real *)&row[j])[lane] = _Generic(pivot[0], float : sqrtf, double : sqrt)(pivot[lane]);
        for (int i = j + 1; i < n; i++) {
            vector x = a[i * n + j];
            for (int k = 0; k < j; k++)
                x = LESS_PRODUCT(a[i * n + k], row[k], x);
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

#undef TINY
#undef SURE_PIVOT
