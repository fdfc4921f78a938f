/* Matrices that fit the first-level cache, a vector of columns at a time. This is a part of
 * real_loops.h. */

/* The bits of a size, whose last are replaced so that the largest key names the first row with the
 * largest size, or one within 0.002% of that. */
static ALWAYS_INLINE word OWN(key)(real x, int row)
{
    word bits;
    memcpy(&bits, &x, sizeof x);
    return (bits & MAGNITUDE & -SMALL_ORDER) | (SMALL_ORDER - 1 - row);
}

/* clang-format off */
/* The columns of one vector. Whole rows are swapped, and the search for the next pivot goes along
 * with the elimination. */
static ALWAYS_INLINE void OWN(factorise_panel)(vector *a, int n, int vectors, int panel,
                                               int pivots[])
{
    mask lanes;
    UNROLLED for (int lane = 0; lane < LANES; lane++)
        lanes[lane] = lane;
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
            UNROLLED for (int i = 0; i < LANES; i++, row += vectors) {
                u[i] = row[j];
                UNROLLED for (int k = 0; k < i; k++)
                    u[i] = FUSED(-ALL(row[panel][k]), u[k], u[i]);
                row[j] = u[i];
            }
            for (; row < a + n * vectors; row += vectors) {
                vector sums[2] = {row[j]};
                UNROLLED for (int k = 0; k < LANES; k++)
                    sums[k % 2] = FUSED(-ALL(((const real *)&row[panel])[k]), u[k], sums[k % 2]);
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
            FOR_EACH_SUM(sums[i][j] = FUSED(-ALL(factors[i][k * across]), x[k][j], sums[i][j]))
        UNROLLED for (int j = 0; j < width; j++) {
            vector first = sums[0][j];
            if (!is_unit)
                first /= factors[0][top * across];
            vector second = FUSED(-ALL(factors[1][top * across]), first, sums[1][j]);
            if (!is_unit)
                second /= factors[1][rows[1] * across];
            x[rows[1]][j] = second;
            x[top][j] = first;
        }
    }
}
/* clang-format on */
