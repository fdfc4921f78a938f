/* Matrices that fit the first-level cache, a vector of columns at a time. This is a part of
 * real_loops.h. */

/* clang-format off */
/* Each lane keeps the bits of the largest size that it has seen. The last few are replaced by a
 * number that falls from row to row, so they name the first row with that size, or within 0.002%. */
static ALWAYS_INLINE mask OWN(better)(mask best, vector row, mask number)
{
    mask key = ((mask)row & (MAGNITUDE & -SMALL_ORDER)) | number;
    SIMD for (int lane = 0; lane < LANES; lane++)
        best[lane] = MAX(best[lane], key[lane]);
    return best;
}

/* The columns of one vector. Whole rows are swapped, and the search for the next pivot goes along
 * with the elimination. */
static ALWAYS_INLINE void OWN(factorise_panel)(vector *a, int n, int vectors, int panel, int pivots[])
{
    mask lanes, best = {0}, number = (mask){0} + (SMALL_ORDER - 1 - panel * LANES);
    UNROLLED for (int lane = 0; lane < LANES; lane++)
        lanes[lane] = lane;
    vector *column = a + panel, *end = column + n * vectors;
    for (vector *row = column + panel * LANES * vectors; row < end; row += vectors, number -= 1)
        best = OWN(better)(best, *row, number);
    for (int k = panel * LANES, lane = 0; lane < LANES && k < n; k++, lane++) {
        const mask found = best;
        int other = pivots[k] = SMALL_ORDER - 1 - (int)(found[lane] & (SMALL_ORDER - 1));
        const real pivot = ((const real *)&column[other * vectors])[lane];
        const vector rest = OWN(chosen)(lanes > lane, column[other * vectors], (vector){0});
        OWN(swap_where)(~(mask){0}, a + k * vectors, a + other * vectors, vectors);
        vector inverse = ALL(1 / pivot), *row = column + (k + 1) * vectors;
        if (UNLIKELY(!(pivot >= LIMIT(MIN) || pivot <= -LIMIT(MIN)))) { /* its reciprocal overflows */
            for (vector *below = row; pivot && below < end; below += vectors)
                ((real *)below)[lane] /= pivot;
            inverse = ALL(1);
        }
        best = (mask){0};
        number = best + (SMALL_ORDER - 2 - k);
        for (; row < end; row += vectors, number -= 1) {
            vector factor = ALL(((const real *)row)[lane]) * inverse;
            vector reduced = LESS_PRODUCT(factor, rest, *row);
            best = OWN(better)(best, reduced, number);
            *row = OWN(chosen)(lanes == lane, factor, reduced);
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
            UNROLLED for (int i = 0; i < LANES; i++, row += vectors) {
                u[i] = row[j];
                UNROLLED for (int k = 0; k < i; k++)
                    u[i] = LESS_PRODUCT(ALL(row[panel][k]), u[k], u[i]);
                row[j] = u[i];
            }
            for (; row < a + n * vectors; row += vectors) {
                vector sums[2] = {row[j]};
                UNROLLED for (int k = 0; k < LANES; k++)
                    sums[k % 2] = LESS_PRODUCT(ALL(((const real *)&row[panel])[k]), u[k], sums[k % 2]);
                row[j] = sums[0] + sums[1];
            }
        }
    }
}

/* Two rows at a time, which share their loads. The last may be taken twice. */
static void OWN(solve_band)(void *band, const void *t, int64_t down, int64_t across, int n,
                            bool is_unit)
{
    vector(*x)[BAND_VECTORS] = band;
    for (int top = 0; top < n; top += 2) {
        const int rows[2] = {top, MIN(top + 1, n - 1)};
        const real *factors[2] = {(const real *)t + top * down, (const real *)t + rows[1] * down};
        const int height = 2, width = BAND_VECTORS;
        vector sums[2][BAND_VECTORS];
        FOR_EACH_SUM(sums[i][j] = x[rows[i]][j])
        for (int k = 0; k < top; k++)
            FOR_EACH_SUM(sums[i][j] = LESS_PRODUCT(ALL(factors[i][k * across]), x[k][j], sums[i][j]))
        UNROLLED for (int j = 0; j < width; j++) {
            vector first = sums[0][j];
            if (!is_unit)
                first /= factors[0][top * across];
            vector second = LESS_PRODUCT(ALL(factors[1][top * across]), first, sums[1][j]);
            if (!is_unit)
                second /= factors[1][rows[1] * across];
            x[rows[1]][j] = second;
            x[top][j] = first;
        }
    }
}

/* The same for one column, whose rows are taken a few at a time so that their sums overlap. */
static void OWN(solve_column)(void *column, const void *t, int64_t down, int64_t across, int n, bool is_unit)
{
    enum { TOGETHER = 8 };
    real *x = column;
    for (int top = 0; top < n; top += TOGETHER) {
        const real *rows[TOGETHER];
        real sums[TOGETHER];
        UNROLLED for (int i = 0; i < TOGETHER; i++) {
            rows[i] = (const real *)t + MIN(top + i, n - 1) * down;
            sums[i] = x[MIN(top + i, n - 1)];
        }
        for (int k = 0; k < top; k++)
            UNROLLED for (int i = 0; i < TOGETHER; i++)
                sums[i] -= rows[i][k * across] * x[k];
        UNROLLED for (int i = 0; i < TOGETHER; i++) {
            if (top + i == n)
                return;
            x[top + i] = is_unit ? sums[i] : sums[i] / rows[i][(top + i) * across];
            UNROLLED for (int below = i + 1; below < TOGETHER; below++)
                sums[below] -= rows[below][(top + i) * across] * x[top + i];
        }
    }
}
/* clang-format on */
