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

/* ---- Transposing, in squares of 16 bytes a side, which suit every instruction set ---- */

typedef uint8_t side __attribute__((vector_size(16)));

#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (side){__VA_ARGS__})
#endif

/* clang-format off */
#define ZIPPED(byte, size, half) \
    ((byte) / (size) % 2 * 16 + (half) * 8 + (byte) / (2 * (size)) * (size) + (byte) % (size))
#define FOUR(i, ...) \
    ZIPPED(i, __VA_ARGS__), ZIPPED(i + 1, __VA_ARGS__), ZIPPED(i + 2, __VA_ARGS__), ZIPPED(i + 3, __VA_ARGS__)
#define ZIP(a, b, ...) \
    SHUFFLE(a, b, FOUR(0, __VA_ARGS__), FOUR(4, __VA_ARGS__), FOUR(8, __VA_ARGS__), FOUR(12, __VA_ARGS__))

/* Interleaving the two halves of the rows, once for each bit of a row's number, turns a square. */
#define SQUARE(size) \
    static ALWAYS_INLINE void square_##size(char *out, ptrdiff_t out_lead, const char *in, ptrdiff_t lead) \
    { \
        enum { N = 16 / (size), UNIT = N > 1 ? (size) : 1 }; \
        side rows[N], zipped[N + 1]; \
        UNROLLED for (int i = 0; i < N; i++) \
            memcpy(&rows[i], in + i * lead * (size), sizeof(side)); \
        UNROLLED for (int round = 0; round < __builtin_ctz(N); round++) { \
            UNROLLED for (int i = 0; i < N / 2; i++) { \
                zipped[2 * i] = ZIP(rows[i], rows[i + N / 2], UNIT, 0); \
                zipped[2 * i + 1] = ZIP(rows[i], rows[i + N / 2], UNIT, 1); \
            } \
            UNROLLED for (int i = 0; i < N; i++) \
                rows[i] = zipped[i]; \
        } \
        UNROLLED for (int i = 0; i < N; i++) \
            memcpy(out + i * out_lead * (size), &rows[i], sizeof(side)); \
    }

/* It reads a few runs of `in` at a time, enough to fill lines of `out`, and fetches the next few.
 * The last squares overlap the ones before. */
#define TRANSPOSE(size) \
    static void transpose_##size(void *to, ptrdiff_t out_lead, const void *from, ptrdiff_t lead, \
                                 size_t n_rows, size_t n_columns) \
    { \
        enum { N = 16 / (size), LINE = CACHE_LINE / (size) }; \
        char *out = to; \
        const char *in = from; \
        ptrdiff_t rows = (ptrdiff_t)n_rows, columns = (ptrdiff_t)n_columns; \
        if (MIN(rows, columns) < N) { \
            for (ptrdiff_t row = 0; rows < columns && row < rows; row++) \
                copy_##size(out + row * out_lead * (size), 1, in + row * (size), lead, n_columns); \
            for (ptrdiff_t column = 0; rows >= columns && column < columns; column++) \
                copy(out + column * (size), out_lead, in + column * lead * (size), 1, rows, size); \
            return; \
        } \
        for (ptrdiff_t first = 0; first < columns; first += LINE) { \
            for (ptrdiff_t top = 0; top < rows; top += N) { \
                ptrdiff_t row = MIN(top, rows - N), ahead = (first + LINE + top % LINE) * lead + top / LINE * LINE; \
                UNROLLED for (int i = 0; i < N; i++) \
                    fetch(in, (ahead + i * lead) * (size)); \
                for (ptrdiff_t left = first; left < MIN(first + LINE, columns); left += N) { \
                    ptrdiff_t column = MIN(left, columns - N); \
                    square_##size(out + (row * out_lead + column) * (size), out_lead, \
                                  in + (column * lead + row) * (size), lead); \
                } \
            } \
        } \
    }

#define COPY(size) \
    static void copy_##size(void *out, ptrdiff_t out_stride, const void *in, ptrdiff_t stride, size_t n) \
    { \
        char first[size]; \
        switch (out_stride == 1 ? stride : PTRDIFF_MAX) { \
        case 1: memcpy(out, in, n * (size)); break; \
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
SIZES(SQUARE)
SIZES(TRANSPOSE)
/* clang-format on */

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

const struct move_loops FOR_THIS_ISA(moves) = {{SIZES(COPY_ENTRY)}, {SIZES(TRANSPOSE_ENTRY)},
                                               copy_rows,           stream,
                                               end_streaming,       {ARITHMETIC(STREAMED_ENTRY)}};
