/* Quicksort on vectors of a `key`, down to runs that a bitonic network sorts in registers. Only
 * sorts.c includes this. */

#define vector OWN(vector)
typedef key vector __attribute__((vector_size(KEY_LANES * sizeof(key))));

#define LEAST_KEY PICK(INT32_MIN, INT64_MIN)
#define MOST_KEY PICK(INT32_MAX, INT64_MAX)
#define NETWORK 16 /* vectors */
#define AT_ONCE 4  /* vectors that a partition reads between two branches */

/* ---- What differs between instruction sets ---- */

/* Leave the smaller of each pair in `a`. */
static ALWAYS_INLINE void OWN(exchange)(vector *a, vector *b)
{
#if VECTOR == 64
    vector low = (vector)PICK(_mm512_min_epi32, _mm512_min_epi64)((__m512i)*a, (__m512i)*b);
#elif VECTOR == 32
    vector low =
        PICK((vector)_mm256_min_epi32((__m256i)*a, (__m256i)*b), *a ^ ((*a ^ *b) & (*a > *b)));
#else
    vector low = {MIN((*a)[0], (*b)[0])};
#endif
    *b ^= *a ^ low; /* more ports can do this than can take a maximum */
    *a = low;
}

#ifdef __clang__
#define RETURN_PICKED(from_b, lane)                                                       \
    vector picks = {0};                                                                   \
    UNROLLED for (int i = 0; i < KEY_LANES; i++) picks[i] = (from_b) ? b[lane] : a[lane]; \
    return picks
#else
#define RETURN_PICKED(from_b, lane)                                                              \
    vector picks = {0};                                                                          \
    UNROLLED for (int i = 0; i < KEY_LANES; i++) picks[i] = (lane) + ((from_b) ? KEY_LANES : 0); \
    return __builtin_shuffle(a, b, picks)
#endif

/* Lane i is from lane i ^ flip: of `b` if i has the bit `upper`, and otherwise of `a`. */
static ALWAYS_INLINE vector OWN(mixed)(vector a, vector b, int flip, int upper)
{
    RETURN_PICKED(i & upper, i ^ flip);
}

/* One half of the lanes of both, taken in turn. */
static ALWAYS_INLINE vector OWN(zipped)(vector a, vector b, int half)
{
    RETURN_PICKED((half * KEY_LANES + i) % 2, (half * KEY_LANES + i) / 2);
}

/* Put the keys below the pivot after `*low`, and the others before `*high`. The gap between them,
 * which it may write anywhere in, is one vector exactly, or at least two. */
static ALWAYS_INLINE void OWN(deal)(vector keys, vector pivot, key **low, key **high)
{
#if VECTOR == 64
    unsigned mask =
        PICK(_mm512_cmplt_epi32_mask, _mm512_cmplt_epi64_mask)((__m512i)keys, (__m512i)pivot);
    int below = __builtin_popcount(mask), rest = KEY_LANES - below;
#define PACKED(chosen) \
    PICK(_mm512_maskz_compress_epi32, _mm512_maskz_compress_epi64)(chosen, (__m512i)keys)
    _mm512_storeu_si512(*low, PACKED(mask));
    PICK(_mm512_mask_storeu_epi32, _mm512_mask_storeu_epi64)
    (*high - rest, (1U << rest) - 1, PACKED(~mask));
#else
#if VECTOR == 32
    unsigned mask = (unsigned)_mm256_movemask_ps((__m256)(keys < pivot));
    int below = __builtin_popcount(mask) / PICK(1, 2);
    __m256i order = _mm256_srlv_epi32(_mm256_set1_epi32((int)orders[mask]),
                                      _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28));
    keys = (vector)_mm256_permutevar8x32_epi32((__m256i)keys, order);
#else
    int below = keys[0] < pivot[0];
#endif
    memcpy(*low, &keys, sizeof keys);
    memcpy(*high - KEY_LANES, &keys, sizeof keys);
#endif
    *low += below;
    *high -= KEY_LANES - below;
}

/* ---- The network. It counts keys down the `n` vectors first and then along the lanes, so most of
 * its steps are between whole vectors, and need no shuffle. ---- */

/* Order each key with the one whose vector and lane differ by these bits. */
static ALWAYS_INLINE void OWN(step)(vector v[], int n, int vectors, int lanes)
{
    int upper = lanes ? 1 << (31 - __builtin_clz((unsigned)lanes)) : 0;
    UNROLLED for (int i = 0; i < n; i++)
    {
        if (i > (i ^ vectors))
            continue;
        vector low = v[i], high = OWN(mixed)(v[i ^ vectors], v[i ^ vectors], lanes, 0);
        OWN(exchange)(&low, &high);
        v[i ^ vectors] = lanes ? OWN(mixed)(low, high, lanes, upper) : high;
        v[i] = OWN(mixed)(low, high, 0, upper);
    }
}

static ALWAYS_INLINE void OWN(network)(vector *memory, int n)
{
    vector v[NETWORK], zipped[NETWORK];
    UNROLLED for (int i = 0; i < n; i++) v[i] = memory[i];
    UNROLLED for (int level = 0; level < __builtin_ctz((unsigned)n * KEY_LANES); level++)
    {
        int mirror = (2 << level) - 1;
        OWN(step)(v, n, mirror % n, mirror / n);
        UNROLLED for (int bit = 7; bit >= 0; bit--) if (bit < level)
            OWN(step)(v, n, (1 << bit) % n, (1 << bit) / n);
    }
    UNROLLED for (int round = 0; round < __builtin_ctz((unsigned)n); round++)
    {
        UNROLLED for (int i = 0; i < n; i++) zipped[i] =
            OWN(zipped)(v[i / 2], v[i / 2 + n / 2], i % 2);
        UNROLLED for (int i = 0; i < n; i++) v[i] = zipped[i];
    }
    UNROLLED for (int i = 0; i < n; i++) memory[i] = v[i];
}

static void OWN(sort_few)(key *keys, size_t n)
{
    vector padded[NETWORK];
#define IF_WITHIN(count)                                                                         \
    if (n <= (count)*KEY_LANES) {                                                                \
        UNROLLED for (int i = (count) / 2; i < (count); i++) padded[i] = (vector){0} + MOST_KEY; \
        memcpy(padded, keys, n * sizeof(key));                                                   \
        OWN(network)(padded, count);                                                             \
        memcpy(keys, padded, n * sizeof(key));                                                   \
        return;                                                                                  \
    }
    IF_WITHIN(1) IF_WITHIN(2) IF_WITHIN(4) IF_WITHIN(8) IF_WITHIN(NETWORK)
}

/* ---- Partitioning ---- */

/* Returns how many keys are below the pivot. Those at both ends are set aside to make room, and
 * each step reads from the end that has less of it. */
static size_t OWN(partition)(key *keys, size_t n, key pivot)
{
    enum { STEP = AT_ONCE * KEY_LANES };
    const vector pivots = (vector){0} + pivot;
    vector aside[3 * AT_ONCE], step[AT_ONCE];
    key *low = keys, *high = keys + n, *first = keys + STEP, *end = high - STEP;
    memcpy(aside, keys, sizeof step);
    memcpy(aside + AT_ONCE, end, sizeof step);
    while (end - first >= STEP) {
        const key *from = first - low <= high - end ? (first += STEP) - STEP : (end -= STEP);
        UNROLLED for (int i = 0; i < AT_ONCE; i++)
            memcpy(&step[i], from + i * KEY_LANES, sizeof(vector));
        UNROLLED for (int i = 0; i < AT_ONCE; i++) OWN(deal)(step[i], pivots, &low, &high);
    }
    size_t left = 2 * STEP + (size_t)(end - first);
    memcpy(aside + 2 * AT_ONCE, first, sizeof step);
    for (; left % KEY_LANES; left--) {
        key one = aside[(left - 1) / KEY_LANES][(left - 1) % KEY_LANES];
        *low = high[-1] = one;
        low += one < pivot;
        high -= one >= pivot;
    }
    for (size_t i = 0; i < left / KEY_LANES; i++)
        OWN(deal)(aside[i], pivots, &low, &high);
    return (size_t)(low - keys);
}

static key OWN(median_of)(const key *keys, size_t n, size_t count)
{
    key samples[NETWORK * KEY_LANES];
    for (size_t i = 0, apart = n / count; i < count; i++)
        samples[i] = keys[i * apart + apart / 2];
    OWN(sort_few)(samples, count);
    return samples[count / 2];
}

/* The keys are from `least` to `most`. Once its `credit` of levels is spent, it halves that range
 * in place of sampling, so no input takes more than that many passes and one for each bit. */
static void OWN(quicksort)(key *keys, size_t n, key least, key most, int credit)
{
    for (; n > NETWORK * KEY_LANES && least < most; credit--) {
        key pivot = credit > 0 ? OWN(median_of)(keys, n, MAX(KEY_LANES, 4))
                               : (least >> 1) + (most >> 1) + 1;
        pivot += pivot == least;
        size_t below = OWN(partition)(keys, n, pivot);
        OWN(quicksort)(keys, below, least, pivot - 1, credit - 1);
        keys += below, n -= below, least = pivot;
    }
    if (n > 1 && least < most)
        OWN(sort_few)(keys, n);
}

static void OWN(sort)(void *keys, size_t n)
{
    OWN(quicksort)(keys, n, LEAST_KEY, MOST_KEY, 2 * (64 - __builtin_clzl(n | 1)));
}

static int64_t OWN(median)(const void *keys, size_t n)
{
    return OWN(median_of)(keys, n, NETWORK * KEY_LANES);
}

static size_t OWN(partition_by)(void *keys, size_t n, int64_t pivot)
{
    return OWN(partition)(keys, n, (key)pivot);
}

#undef vector
