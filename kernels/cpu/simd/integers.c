/* The microkernel of 8-bit integers; see products/microkernels.h. It is also compiled for the
 * instruction sets that only add dot products of bytes to another. */
#include "kernels/cpu/simd/registers.h"

#if defined(__AVX512VNNI__) && defined(__AVX512F__)
typedef uint8_t factor;
#define ADD_TERM(a, b, sums) \
    ((sums) = (ints)_mm512_dpbusd_epi32((__m512i)(sums), (__m512i)(a), (__m512i)(b)))
#define LOAD_B(at) (*(const ints *)(at))

#elif defined(__ARM_FEATURE_DOTPROD)
typedef int8_t factor;
#define ADD_TERM(a, b, sums) ((sums) = vdotq_s32(sums, (int8x16_t)(a), (int8x16_t)(b)))
#define LOAD_B(at) (*(const ints *)(at))

#else
/* x86's other product of bytes would be faster, but it saturates. */
typedef int16_t factor;

static ALWAYS_INLINE ints widened(const char *at)
{
#if defined(__AVX512F__)
    return (ints)_mm512_cvtepi8_epi16(_mm256_loadu_si256((const void *)at));
#elif defined(__AVX2__)
    return (ints)_mm256_cvtepi8_epi16(_mm_loadu_si128((const void *)at));
#else
    typedef int8_t bytes __attribute__((vector_size(VECTOR / 2), aligned(1), may_alias));
    typedef int16_t shorts __attribute__((vector_size(VECTOR)));
    return (ints) __builtin_convertvector(*(const bytes *)at, shorts);
#endif
}

/* The two halves of each lane of `a`, times those of `b`, and added. */
static ALWAYS_INLINE ints paired(ints a, ints b)
{
#if defined(__AVX512F__)
    return (ints)_mm512_madd_epi16((__m512i)a, (__m512i)b);
#elif defined(__AVX2__)
    return (ints)_mm256_madd_epi16((__m256i)a, (__m256i)b);
#elif defined(__SSE2__)
    return (ints)_mm_madd_epi16((__m128i)a, (__m128i)b);
#else
    return (a >> 16) * (b >> 16) + (a << 16 >> 16) * (b << 16 >> 16);
#endif
}

#define LOAD_B widened
#if defined(__AVX2__) && !defined(__clang__) /* as ACCUMULATE */
#define ADD_TERM(a, b, sums) __asm__("vpaddd %1, %0, %0" : "+v"(sums) : "v"(paired(a, b)))
#else
#define ADD_TERM(a, b, sums) ((sums) += paired(a, b))
#endif
#endif

#ifdef INTEGERS_ISA
#define TABLE JOIN(integers, INTEGERS_ISA)
#else
#define TABLE FOR_THIS_ISA(integers)
#endif

enum { GROUP = sizeof(int32_t) / sizeof(factor) };

/* What is added to a byte so that a factor can hold it. */
#define SHIFT(is_signed) (GROUP == 2 ? 0 : (factor)-1 > 0 ? 128 * (is_signed) : -128 * !(is_signed))

/* clang-format off */
static ALWAYS_INLINE void store_ints(ints sums[], const int height, const int width,
                                     const struct target *to, const int64_t rows[], int64_t column, unsigned last)
{
    floats y[STRIP_ROWS * PANEL];
    if (to->epilogue && to->epilogue->integer_bias) {
        const int32_t *bias = to->epilogue->integer_bias + to->column + column;
        FOR_EACH_SUM(sums[i * width + j] += (ints)LOAD_SOME(bias + j * FLOAT_LANES, MASK_OF(j)))
    }
    FOR_EACH_SUM(y[i * width + j] = (floats)sums[i * width + j])
    if (to->epilogue) {
        FOR_EACH_SUM(y[i * width + j] = __builtin_convertvector(sums[i * width + j], floats))
    }
    store_floats(y, height, width, to, rows, column, last);
}

#define OWN(name) integer_##name
#define term int32_t
#define vector ints
#define B_VECTOR (FLOAT_LANES * GROUP)
#define STORE_SUMS store_ints
#define OWN_WIDTHS WIDTHS
#include "kernels/cpu/simd/strips.h"

/* An int8 is the uint8 that differs in its top bit, less 128. */
static void convert_row(void *terms, const char *bytes, ptrdiff_t n, bool is_signed)
{
    const uint8_t flip = is_signed ? 0x80 : 0;
    const int shift = SHIFT(is_signed) - flip;
    factor *out = terms;
    SIMD for (ptrdiff_t i = 0; i < n; i++)
        out[i] = (factor)(((uint8_t)bytes[i] ^ flip) + shift);
    for (ptrdiff_t i = n; i % GROUP; i++)
        out[i] = 0;
}

static int32_t sum_terms(const void *terms, ptrdiff_t n)
{
    int32_t sum = 0;
    _Pragma("omp simd reduction(+ : sum)") for (ptrdiff_t i = 0; i < n * GROUP; i++)
        sum += ((const factor *)terms)[i];
    return sum;
}

static ALWAYS_INLINE void pack_term(int8_t *out, int32_t sums[], const uint8_t *b, ptrdiff_t down,
                                    ptrdiff_t across, const ptrdiff_t rows, ptrdiff_t n, uint8_t flip)
{
    SIMD for (ptrdiff_t j = 0; j < n; j++) {
        UNROLLED for (ptrdiff_t i = 0; i < rows; i++)
            sums[j] += out[j * GROUP + i] = (int8_t)(b[i * down + j * across] ^ flip);
    }
}

static void pack_panel(int8_t *panel, int32_t sums[], const uint8_t *b, ptrdiff_t down,
                       ptrdiff_t across, ptrdiff_t k, ptrdiff_t n, bool is_signed)
{
    const ptrdiff_t row = ROUND_UP(n, FLOAT_LANES) * GROUP;
    const uint8_t flip = is_signed ? 0 : 0x80;
    for (ptrdiff_t first = 0; first < k; first += GROUP, panel += row) {
        if (k - first >= GROUP && across == 1 && n == PANEL * FLOAT_LANES) {
            pack_term(panel, sums, b + first * down, down, 1, GROUP, PANEL * FLOAT_LANES, flip);
            continue;
        }
        memset(panel, 0, (size_t)row);
        pack_term(panel, sums, b + first * down, down, across, MIN(k - first, GROUP), n, flip);
    }
}

static void start_sums(int32_t *c, bool adds, int32_t x, const int32_t *xs, int32_t y, const int32_t *ys, ptrdiff_t n)
{
    if (adds) {
        SIMD for (ptrdiff_t i = 0; i < n; i++)
            c[i] -= y * ys[i];
    } else {
        SIMD for (ptrdiff_t i = 0; i < n; i++)
            c[i] = -(x * xs[i]) - y * ys[i];
    }
}
/* clang-format on */

const struct integer_loops TABLE = {
    {integer_patch, sizeof(int32_t), GROUP, FLOAT_LANES, PANEL *FLOAT_LANES},
    {SHIFT(false), SHIFT(true)},
    convert_row,
    sum_terms,
    pack_panel,
    start_sums,
};
