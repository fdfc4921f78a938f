/* Loops that move elements unchanged. They move bytes, so that nothing needs alignment. */
#include "kernels/cpu/simd/streaming.h"

static ALWAYS_INLINE void copy(char *out, ptrdiff_t out_stride, const char *in, ptrdiff_t stride,
                               ptrdiff_t n, ptrdiff_t size)
{
    _Pragma("GCC unroll 4") for (ptrdiff_t i = 0; i < n; i++)
        memcpy(out + i * out_stride * size, in + i * stride * size, (size_t)size);
}

/* With a stride that the compiler knows, this uses vectors. */
static ALWAYS_INLINE void gather(char *out, const char *in, ptrdiff_t stride, ptrdiff_t n,
                                 ptrdiff_t size)
{
    SIMD
    for (ptrdiff_t i = 0; i < n; i++)
        memcpy(out + i * size, in + i * stride * size, (size_t)size);
}

/* In pieces of one size, the last of which overlaps. That beats memcpy() on short rows. */
static ALWAYS_INLINE void copy_in_pieces(char *out, ptrdiff_t out_lead, const char *in,
                                         ptrdiff_t lead, ptrdiff_t rows, size_t bytes, size_t piece)
{
    for (ptrdiff_t row = 0; row < rows; row++) {
        char *to = out + row * out_lead;
        const char *from = in + row * lead;
        for (size_t done = 0; done + piece < bytes; done += piece) {
            memcpy(to + done, from + done, piece);
            __asm__(""); /* or the loop is turned back into a call */
        }
        memcpy(to + bytes - piece, from + bytes - piece, piece);
    }
}

static void copy_rows(void *out, ptrdiff_t out_lead, const void *in, ptrdiff_t lead, size_t rows,
                      size_t bytes)
{
#define IF_AT_LEAST(piece)                                                      \
    if (bytes >= (piece)) {                                                     \
        copy_in_pieces(out, out_lead, in, lead, (ptrdiff_t)rows, bytes, piece); \
        return;                                                                 \
    }
    IF_AT_LEAST(VECTOR) IF_AT_LEAST(16) IF_AT_LEAST(8) IF_AT_LEAST(4) IF_AT_LEAST(1)
}

/* On Zen 3, memcpy() is ten times slower if `out` lies a little further into its page than `in`. */
static void copy_bytes(void *out, const void *in, size_t bytes)
{
    if (((uintptr_t)out - (uintptr_t)in - 1) % 4096 < CACHE_LINE - 1)
        copy_rows(out, 0, in, 0, 1, bytes);
    else
        memcpy(out, in, bytes);
}

/* clang-format off */
#define COPY(size) \
    static void copy_##size(void *out, ptrdiff_t out_stride, const void *in, ptrdiff_t stride, size_t n) \
    { \
        char first[size]; \
        switch (out_stride == 1 ? stride : PTRDIFF_MAX) { \
        case 1: copy_bytes(out, in, n * (size)); break; \
        case 0: gather(out, memcpy(first, in, size), 0, (ptrdiff_t)n, size); break; \
        case 2: gather(out, in, 2, (ptrdiff_t)n, size); break; \
        case -1: gather(out, in, -1, (ptrdiff_t)n, size); break; \
        default: copy(out, out_stride, in, stride, (ptrdiff_t)n, size); \
        } \
    }

#define SIZES(X) X(1) X(2) X(4) X(8) X(16)
#define COPY_ENTRY(size) [size] = copy_##size,
#define TRANSPOSE_ENTRY(size) [size] = transpose_##size,

SIZES(COPY)
/* clang-format on */

#include "kernels/cpu/simd/transposes.h"

/* ---- Streaming ---- */

static void stream(void *to, const void *from, size_t bytes)
{
    char *out = to;
    const char *in = from;
    size_t done = MIN(-(uintptr_t)out % CACHE_LINE, bytes);
    size_t end = bytes - (bytes - done) % CACHE_LINE;
    if (done)
        memcpy(out, in, done);
    for (; done < end; done += VECTOR)
        stream_vector(out + done, in + done);
    if (end < bytes)
        memcpy(out + end, in + end, bytes - end);
}

/* clang-format off */
#define ARITHMETIC(X) FLOATS(X, ADD, +) FLOATS(X, SUBTRACT, -) FLOATS(X, MULTIPLY, *) FLOATS(X, DIVIDE, /)
#define STREAMED(dtype, op, sign) \
    static void op##_##dtype(void *out, const void *first, const void *second, const void *unused, size_t n) \
    { \
        (void)unused; \
        for (size_t at = 0; at < n * sizeof(dtype##_T); at += VECTOR) { \
            dtype##_T __attribute__((vector_size(VECTOR))) a, b; \
            memcpy(&a, (const char *)first + at, VECTOR); \
            memcpy(&b, (const char *)second + at, VECTOR); \
            a = a sign b; \
            stream_vector((char *)out + at, (const char *)&a); \
        } \
    }
#define STREAMED_ENTRY(dtype, op, sign) [RILL_OP_##op][RILL_##dtype] = op##_##dtype,

ARITHMETIC(STREAMED)
/* clang-format on */

/* A release does not order streaming stores; after this, the one that ends the task does. */
static void end_streaming(void)
{
#ifdef __x86_64__
    _mm_sfence();
#endif
}

const struct move_loops FOR_THIS_ISA(moves) = {
    {SIZES(COPY_ENTRY)},
    {SIZES(TRANSPOSE_ENTRY)},
    copy_rows,
    stream,
    end_streaming,
    {ARITHMETIC(STREAMED_ENTRY)},
    {[4] = stream_transpose_4, [8] = stream_transpose_8, [16] = stream_transpose_16}};
