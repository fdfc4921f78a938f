/* Transposing in squares that fit the registers. Only moves.c includes this. */

#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (__typeof__(a)){__VA_ARGS__})
#endif

/* clang-format off */
/* Interleave pieces of `size` bytes, from one half of each `span` of two vectors. */
#define ZIPPED(byte, width, span, size, half) \
    ((byte) / (size) % 2 * (width) + (byte) / (span) * (span) + (half) * (span) / 2 + \
     (byte) % (span) / (2 * (size)) * (size) + (byte) % (size))
#define BYTES_4(i, ...) \
    ZIPPED(i, __VA_ARGS__), ZIPPED(i + 1, __VA_ARGS__), ZIPPED(i + 2, __VA_ARGS__), ZIPPED(i + 3, __VA_ARGS__)
#define BYTES_16(i, ...) \
    BYTES_4(i, __VA_ARGS__), BYTES_4(i + 4, __VA_ARGS__), BYTES_4(i + 8, __VA_ARGS__), BYTES_4(i + 12, __VA_ARGS__)
#define BYTES_32(i, ...) BYTES_16(i, __VA_ARGS__), BYTES_16(i + 16, __VA_ARGS__)
#define BYTES_64(i, ...) BYTES_32(i, __VA_ARGS__), BYTES_32(i + 32, __VA_ARGS__)

/* Turns `n` vectors, `apart` from each other: their halves are interleaved once for each bit of n. */
#define TURN(vectors, n, apart, width, span, size) \
    UNROLLED for (int round = 0; round < __builtin_ctz(n); round++) { \
        side zipped[(n) + 1]; \
        UNROLLED for (int i = 0; i < (n) / 2; i++) { \
            side a = (vectors)[i * (apart)], b = (vectors)[(i + (n) / 2) * (apart)]; \
            zipped[2 * i] = SHUFFLE(a, b, JOIN(BYTES, width)(0, width, span, (n) > 1 ? (size) : 1, 0)); \
            zipped[2 * i + 1] = SHUFFLE(a, b, JOIN(BYTES, width)(0, width, span, (n) > 1 ? (size) : 1, 1)); \
        } \
        UNROLLED for (int i = 0; i < (n); i++) \
            (vectors)[i * (apart)] = zipped[i]; \
    }

/* `width` bytes a side. Shuffles are cheapest within 16 bytes, so those squares are turned first. */
#define SQUARE(name, size, width) \
    static ALWAYS_INLINE void name##_square_##size(char *out, ptrdiff_t out_lead, const char *in, ptrdiff_t lead) \
    { \
        typedef uint8_t side __attribute__((vector_size(width))); \
        enum { N = 16 / (size), LANES = (width) / 16 }; \
        side rows[N * LANES]; \
        UNROLLED for (int i = 0; i < N * LANES; i++) \
            memcpy(&rows[i], in + i * lead * (size), sizeof(side)); \
        UNROLLED for (int lane = 0; lane < LANES; lane++) \
            TURN(rows + lane * N, N, 1, width, 16, size) \
        UNROLLED for (int row = 0; row < N; row++) \
            TURN(rows + row, LANES, N, width, width, 16) \
        UNROLLED for (int i = 0; i < N * LANES; i++) \
            memcpy(out + i * out_lead * (size), &rows[i], sizeof(side)); \
    }

/* It reads a few runs of `in` at a time, enough to fill lines of `out`, and fetches the next few.
 * The last squares overlap the ones before. */
#define SQUARES(name, size, width) \
    SQUARE(name, size, width) \
    static bool name##_squares_##size(char *out, ptrdiff_t out_lead, const char *in, ptrdiff_t lead, \
                                      ptrdiff_t rows, ptrdiff_t columns) \
    { \
        enum { N = (width) / (size), LINE = CACHE_LINE / (size) }; \
        if (MIN(rows, columns) < N) \
            return false; \
        for (ptrdiff_t first = 0; first < columns; first += LINE) { \
            for (ptrdiff_t top = 0; top < rows; top += N) { \
                ptrdiff_t row = MIN(top, rows - N), ahead = (first + LINE + top % LINE) * lead + top / LINE * LINE; \
                UNROLLED for (int i = 0; i < N; i++) \
                    fetch(in, (ahead + i * lead) * (size)); \
                for (ptrdiff_t left = first; left < MIN(first + LINE, columns); left += N) { \
                    ptrdiff_t column = MIN(left, columns - N); \
                    name##_square_##size(out + (row * out_lead + column) * (size), out_lead, \
                                         in + (column * lead + row) * (size), lead); \
                } \
            } \
        } \
        return true; \
    }

#define TRANSPOSE(size, widest) \
    static void transpose_##size(void *to, ptrdiff_t out_lead, const void *from, ptrdiff_t lead, \
                                 size_t n_rows, size_t n_columns) \
    { \
        char *out = to; \
        const char *in = from; \
        ptrdiff_t rows = (ptrdiff_t)n_rows, columns = (ptrdiff_t)n_columns; \
        if (widest##_squares_##size(out, out_lead, in, lead, rows, columns) || \
            ((size) < 8 && narrow_squares_##size(out, out_lead, in, lead, rows, columns))) \
            return; \
        for (ptrdiff_t row = 0; rows < columns && row < rows; row++) \
            copy_##size(out + row * out_lead * (size), 1, in + row * (size), lead, n_columns); \
        for (ptrdiff_t column = 0; rows >= columns && column < columns; column++) \
            copy(out + column * (size), out_lead, in + column * lead * (size), 1, rows, size); \
    }

/* A line's worth of rows at a time, so that each line of `in` is read once. */
#define STREAM_TRANSPOSE(size) \
    static void stream_transpose_##size(void *to, ptrdiff_t out_lead, const void *from, ptrdiff_t lead, \
                                        size_t n_rows, size_t n_columns) \
    { \
        enum { N = VECTOR / (size), LINE = CACHE_LINE / (size), AHEAD = 4 * CACHE_LINE }; \
        _Alignas(CACHE_LINE) char lines[LINE][CACHE_LINE]; \
        for (ptrdiff_t top = 0; top < (ptrdiff_t)n_rows; top += LINE) { \
            ptrdiff_t row = MIN(top, (ptrdiff_t)n_rows - LINE); \
            for (ptrdiff_t column = 0; column < (ptrdiff_t)n_columns; column += LINE) { \
                const char *in = (const char *)from + (column * lead + row) * (size); \
                UNROLLED for (int i = 0; i < LINE; i++) \
                    fetch(in, i * lead * (size) + AHEAD); \
                for (int left = 0; left < LINE; left += N) \
                    for (int down = 0; down < LINE; down += N) \
                        wide_square_##size(lines[down] + left * (size), LINE, in + (left * lead + down) * (size), lead); \
                UNROLLED for (int i = 0; i < LINE; i++) { \
                    UNROLLED for (int at = 0; at < CACHE_LINE; at += VECTOR) \
                        stream_vector((char *)to + ((row + i) * out_lead + column) * (size) + at, lines[i] + at); \
                } \
            } \
        } \
    }

/* There are too few registers for wide squares of small elements. */
#define SMALL(size) SQUARES(narrow, size, 16) TRANSPOSE(size, narrow)
#define LARGE(size) SQUARES(narrow, size, 16) SQUARES(wide, size, VECTOR) TRANSPOSE(size, wide) STREAM_TRANSPOSE(size)

SMALL(1) SMALL(2) LARGE(4) LARGE(8) LARGE(16)
    /* clang-format on */
