/* Weights of 2, 4 or 8 bits, which are taken a 32-bit word at a time; see products/microkernels.h.
 * Only products.c includes this. */

typedef uint32_t words __attribute__((vector_size(VECTOR), aligned(1), may_alias));

static ALWAYS_INLINE floats as_floats(words x)
{
    return __builtin_convertvector((ints)x, floats);
}

/* Lane i of the result is from[places[i]]. A vector's worth may be read. */
static ALWAYS_INLINE floats picked(const float *from, ints places)
{
#if defined(__AVX512F__)
    return _mm512_permutexvar_ps((__m512i)places, *(const floats *)from);
#elif defined(__AVX2__)
    return _mm256_permutevar8x32_ps(*(const floats *)from, (__m256i)places);
#else
    floats y = {0};
    for (int i = 0; i < FLOAT_LANES; i++)
        y[i] = from[places[i]];
    return y;
#endif
}

/* The first `n` words, and zeros. */
static ALWAYS_INLINE words first_words(const uint8_t *from, ptrdiff_t n)
{
#if defined(__AVX512F__)
    return (words)_mm512_maskz_loadu_epi32((__mmask16)((1U << n) - 1), from);
#elif defined(__AVX2__)
    ints is_wanted = (ints){0, 1, 2, 3, 4, 5, 6, 7} < (int)n;
    return (words)_mm256_maskload_epi32((const void *)from, (__m256i)is_wanted);
#else
    words w = {0};
    memcpy(&w, from, 4 * (size_t)n);
    return w;
#endif
}

/* A weight is only masked out of its half of the word, and not shifted down: the value that it
 * meets has been made as much smaller. A vector of words has one of values for each of its weights,
 * and then one of their sums. */
static void arrange_values(float *out, const float *x, ptrdiff_t k, ptrdiff_t n_words, int bits)
{
    const ptrdiff_t each = 32 / bits;
    memset(out, 0, (size_t)(ROUND_UP(n_words, FLOAT_LANES) * (each + 1)) * sizeof *out);
    for (ptrdiff_t word = 0; word * each < k; word++) {
        float *to = out + word / FLOAT_LANES * FLOAT_LANES * (each + 1) + word % FLOAT_LANES,
              sum = 0;
        for (ptrdiff_t i = 0; i < MIN(each, k - word * each); i++) {
            to[i * FLOAT_LANES] = x[word * each + i] / (float)(1 << i * bits % 16);
            sum += x[word * each + i];
        }
        to[each * FLOAT_LANES] = sum;
    }
}

/* clang-format off */
static ALWAYS_INLINE floats add_words(floats total, words w, const floats *x, floats scale, floats zero, const int bits)
{
    const int half = 16 / bits;
    const words high = w >> 16;
    floats sums[2] = {-zero * x[2 * half]};
    UNROLLED for (int i = 0; i < half; i++) {
        const uint32_t mask = ((1U << bits) - 1) << i * bits;
        sums[0] = fused(as_floats(w & mask), x[i], sums[0]);
        sums[1] = fused(as_floats(high & mask), x[half + i], sums[1]);
    }
    return fused(sums[0] + sums[1], scale, total);
}

/* Two rows go together, to share the values. An odd one is done twice. */
static ALWAYS_INLINE void dots_of(float *out, const float *x, const struct weight_rows *w, const int bits)
{
    enum { AHEAD = 2048, TOGETHER = 2 };
    const int each = 32 / bits, shift = __builtin_ctzll((uint64_t)w->block_words);
    const ptrdiff_t n_words = w->blocks * w->block_words;
    ints places = {0};
    for (int i = 0; i < FLOAT_LANES; i++)
        places[i] = i >> shift;
    for (ptrdiff_t top = 0; top < w->rows; top += TOGETHER) {
        const ptrdiff_t rows[TOGETHER] = {top, MIN(top + 1, w->rows - 1)};
        const floats *values = (const floats *)x;
        floats totals[TOGETHER] = {0};
        for (ptrdiff_t word = 0; word < n_words; word += FLOAT_LANES, values += each + 1) {
            UNROLLED for (int i = 0; i < TOGETHER; i++) {
                const uint8_t *bytes = w->bytes + rows[i] * w->lead + 4 * word;
                const ptrdiff_t block = rows[i] * w->blocks + (word >> shift);
                floats zero = REPEATED(floats, (float)(1 << (bits - 1)));
                if (w->zeros)
                    zero = picked(w->zeros + block, places);
                __builtin_prefetch(beyond(bytes, AHEAD));
                words next = word + FLOAT_LANES <= n_words ? *(const words *)bytes : first_words(bytes, n_words - word);
                totals[i] = add_words(totals[i], next, values, picked(w->scales + block, places), zero, bits);
            }
        }
        UNROLLED for (int i = 0; i < TOGETHER; i++)
            out[rows[i]] = sum_of_lanes(totals[i]);
    }
}
/* clang-format on */

static void block_dots(float *out, const float *x, const struct weight_rows *w)
{
    if (w->bits == 4)
        dots_of(out, x, w, 4);
    else if (w->bits == 8)
        dots_of(out, x, w, 8);
    else
        dots_of(out, x, w, 2);
}

static void expand_words(float *panel, const uint32_t *in, ptrdiff_t width, ptrdiff_t depth,
                         const float *scales, const float *zeros, int bits)
{
    const uint32_t mask = (1U << bits) - 1;
    for (ptrdiff_t column = 0; column < width; column += FLOAT_LANES) {
        const floats scale = *(const floats *)(scales + column);
        const floats zero = *(const floats *)(zeros + column);
        const uint32_t *next = in + column;
        for (ptrdiff_t k = 0; k < depth; next += width) {
            words w = *(const words *)next;
            for (ptrdiff_t end = MIN(k + 32 / bits, depth); k < end; k++, w >>= bits)
                *(floats *)(panel + k * width + column) = (as_floats(w & mask) - zero) * scale;
        }
    }
}
