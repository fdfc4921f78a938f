/* The loops of FlashAttention; see products/microkernels.h. Only products.c includes this. */

/* e^x for x <= 0, within 3 ulp; 0 where it would be denormal. It is half as long as maths.h's. */
static ALWAYS_INLINE floats falling_powers(floats x)
{
    /* (2^f - 1) / f, fitted on [-0.5, 0.5]. */
    static const float terms[] = {0.693147F, 0.24022242F, 0.055507336F, 0.009671513F,
                                  0.0013264728F};
    const floats rounder = REPEATED(floats, 0x1.8p23F + 127), scale = REPEATED(floats, 1.442695F);
    x = GREATER_OF(REPEATED(floats, -88.0F), x);
    floats biased = fused(x, scale, rounder), f = fused(x, scale, rounder - biased);
    floats sum = REPEATED(floats, terms[COUNT_OF(terms) - 1]);
    UNROLLED for (int i = COUNT_OF(terms) - 2; i >= 0; i--) sum =
        fused(sum, f, REPEATED(floats, terms[i]));
    return fused(sum, f, REPEATED(floats, 1.0F)) * (floats)((ints)biased << 23);
}

/* clang-format off */

/* Add to `y`, which is [height, width], some rows of `a` times `b`, which is [terms, width]. */
static ALWAYS_INLINE void add_products(floats y[], const int height, const int width,
                                       const float *const a[], ptrdiff_t along, const floats *b, ptrdiff_t terms)
{
    _Pragma("GCC unroll 2") for (ptrdiff_t at = 0; terms > 0; terms--, at += along, b += width) {
        floats across[PANEL];
        UNROLLED for (int j = 0; j < width; j++)
            across[j] = b[j];
        UNROLLED for (int i = 0; i < height; i++) {
            const floats repeated = REPEATED(floats, a[i][at]);
            UNROLLED for (int j = 0; j < width; j++)
                ACCUMULATE(ps, 32, repeated, across[j], y[i * width + j]);
        }
    }
}

static ALWAYS_INLINE void fetch_rows(const struct rows_ahead *ahead, ptrdiff_t first, ptrdiff_t end)
{
    for (end = MIN(end, ahead->rows); first < end; first++)
        for (ptrdiff_t at = 0; at < ahead->bytes; at += CACHE_LINE)
            fetch(ahead->first, first * ahead->lead + at);
}

/* A strip that is short of rows computes its last one again. */
static ALWAYS_INLINE void score_strip(const struct flash_block *k, const int height, const int width,
                                      ptrdiff_t top, floats *scores, floats most[])
{
    floats y[STRIP_ROWS * PANEL];
    const float *a[STRIP_ROWS];
    UNROLLED for (int i = 0; i < height; i++)
        a[i] = k->keys.first + MIN(top + i, k->n_keys - 1) * k->keys.apart;
    FOR_EACH_SUM(y[i * width + j] = (floats){0})
    add_products(y, height, width, a, k->keys.along, (const floats *)k->queries, k->depth);
    __asm__ volatile("" : "+r"(k) : : "memory"); /* as in strips.h */
    const floats scale = REPEATED(floats, k->scale), nothing = REPEATED(floats, -INFINITY);
    UNROLLED for (int i = 0; i < height; i++) {
        const ptrdiff_t key = MIN(top + i, k->n_keys - 1);
        UNROLLED for (int j = 0; j < width; j++) {
            floats bias;
            if (k->biases)
                bias = ((const floats *)k->biases)[key * width + j];
            else
                bias = REPEATED(floats, k->shared_biases[key]);
            floats score = fused(y[i * width + j], scale, bias);
            score = chosen(bias == nothing, nothing, fused(score, (floats){0}, score));
            most[j] = GREATER_OF(score, most[j]);
            scores[key * width + j] = score;
        }
    }
}

static ALWAYS_INLINE void mix_strip(const struct flash_block *k, const int height, const int width,
                                    ptrdiff_t top, const floats *weights, const floats kept[])
{
    floats y[STRIP_ROWS * PANEL], *sums = (floats *)k->sums;
    const float *a[STRIP_ROWS];
    UNROLLED for (int i = 0; i < height; i++)
        a[i] = k->values.first + MIN(top + i, k->width - 1) * k->values.along;
    FOR_EACH_SUM(y[i * width + j] = sums[MIN(top + i, k->width - 1) * width + j] * kept[j])
    add_products(y, height, width, a, k->values.apart, weights, k->n_keys);
    __asm__ volatile("" : "+r"(k) : : "memory");
    FOR_EACH_SUM(((floats *)k->sums)[MIN(top + i, k->width - 1) * width + j] = y[i * width + j])
}

/* Strips of two rows are slow, so 8 rows are two strips of 4. Each fetches a share of `ahead`. */
#define IN_STRIPS(strip, n, ahead, ...) \
    for (ptrdiff_t top = 0, share = CEIL_DIV((ahead)->rows, n), height; top < (n); top += height) { \
        height = (n) - top > 8 || (n) - top == 5 || (n) - top == 6 ? STRIP_ROWS : 4; \
        fetch_rows(ahead, top * share, (top + height) * share); \
        if (height == 4) \
            strip(k, 4, width, top, __VA_ARGS__); \
        else \
            strip(k, STRIP_ROWS, width, top, __VA_ARGS__); \
    }

static ALWAYS_INLINE void take_block(const struct flash_block *k, const int width)
{
    _Alignas(VECTOR) floats weights[FLASH_KEYS * PANEL];
    floats *peaks = (floats *)k->peaks, *totals = (floats *)k->totals, most[PANEL], kept[PANEL], total[PANEL];
    UNROLLED for (int j = 0; j < width; j++)
        most[j] = peaks[j];
    IN_STRIPS(score_strip, k->n_keys, &k->ahead[0], weights, most)
    UNROLLED for (int j = 0; j < width; j++) {
        kept[j] = falling_powers(peaks[j] - most[j]);
        peaks[j] = most[j];
        total[j] = (floats){0};
    }
    for (ptrdiff_t key = 0; key < k->n_keys; key++) {
        fetch_rows(&k->ahead[1], key, key + 1);
        UNROLLED for (int j = 0; j < width; j++)
            total[j] += weights[key * width + j] = falling_powers(weights[key * width + j] - most[j]);
    }
    UNROLLED for (int j = 0; j < width; j++)
        totals[j] = fused(totals[j], kept[j], total[j]);
    IN_STRIPS(mix_strip, k->width, &k->ahead[2], weights, kept)
}

#define TAKE_BLOCK(width, unused) case width: take_block(k, width); break;

static void flash_take(const struct flash_block *k)
{
    switch (k->vectors) {
        WIDTHS(TAKE_BLOCK, 0)
    }
}
/* clang-format on */

static bool flash_finish(const struct flash_block *k)
{
    floats *sums = (floats *)k->sums, doubts = {0};
    for (ptrdiff_t j = 0; j < k->vectors; j++) {
        const floats total = ((const floats *)k->totals)[j];
        const floats scale = chosen(total == 0, total, 1 / total);
        floats own = {0};
        for (ptrdiff_t i = 0; i < k->width; i++)
            own += (sums[i * k->vectors + j] *= scale) * 0;
        doubts += own;
    }
    return sum_of_lanes(doubts) == 0;
}

static void flash_biases_of(float *biases, const uint8_t *seen, ptrdiff_t n)
{
    SIMD
    for (ptrdiff_t i = 0; i < n; i++)
        biases[i] = seen[i] ? 0 : -INFINITY;
}
