/* The loops of resizing; see products/microkernels.h. Only products.c includes this. Each sum goes
 * through its taps in order, however the channels lie. */

/* clang-format off */
static void filter_add_row(float *sums, const float *row, float weight, ptrdiff_t n, bool is_first)
{
    if (is_first) {
        SIMD for (ptrdiff_t i = 0; i < n; i++)
            sums[i] = weight * row[i];
        return;
    }
    SIMD for (ptrdiff_t i = 0; i < n; i++)
        sums[i] += weight * row[i];
}

static void filter_singles(float *out, const float *in, const struct taps *taps, ptrdiff_t n)
{
    const int32_t *places = taps->places;
    const float *weights = taps->weights;
    SIMD for (ptrdiff_t i = 0; i < n; i++)
        out[i] = weights[i] * in[places[i]];
    for (ptrdiff_t tap = 1; tap < taps->count; tap++) {
        weights += taps->lead;
        SIMD for (ptrdiff_t i = 0; i < n; i++)
            out[i] += weights[i] * (in + tap)[places[i]];
    }
}

/* A pixel's last piece overlaps the one before; or if it is the only one, the next pixel. */
#define FILTER_PIXELS(name, piece) \
    static void name(float *out, const float *in, const struct taps *taps, ptrdiff_t n, ptrdiff_t channels) \
    { \
        const ptrdiff_t lanes = sizeof(piece) / sizeof(float), count = taps->count, lead = taps->lead; \
        for (ptrdiff_t i = 0; i < n; i++, out += channels) { \
            const float *first = in + taps->places[i] * channels, *weights = taps->weights + i; \
            for (ptrdiff_t next = 0; next < channels; next += lanes) { \
                const ptrdiff_t at = MAX(MIN(next, channels - lanes), 0); \
                piece sum = *weights * *(const piece *)(first + at); \
                for (ptrdiff_t tap = 1; tap < count; tap++) \
                    sum += weights[tap * lead] * *(const piece *)(first + tap * channels + at); \
                if (channels >= lanes || i + 1 < n) \
                    *(piece *)(out + at) = sum; \
                else \
                    memcpy(out, &(piece[]){sum}, (size_t)channels * sizeof *out); \
            } \
        } \
    }

typedef float four_floats __attribute__((vector_size(16), aligned(1), may_alias));
FILTER_PIXELS(filter_narrow_pixels, four_floats)
FILTER_PIXELS(filter_wide_pixels, floats)
/* clang-format on */

static void filter_row(float *out, const float *in, const struct taps *taps, ptrdiff_t n,
                       ptrdiff_t channels)
{
    if (channels == 1)
        filter_singles(out, in, taps, n);
    else
        (channels < FLOAT_LANES ? filter_narrow_pixels : filter_wide_pixels)(out, in, taps, n,
                                                                             channels);
}
