/* The innermost loops of products and convolutions, which keep a few rows of sums in registers.
 * simd/products.c and simd/integers.c fill these tables once for each instruction set. */
#ifndef KERNELS_CPU_PRODUCTS_MICROKERNELS_H
#define KERNELS_CPU_PRODUCTS_MICROKERNELS_H

#include "base/dtype.h"

enum { STRIP_ROWS = 6, PATCH_ROWS = 32 * STRIP_ROWS /* at most */ };

/* ---- Epilogues: steps of a map that are taken before float32 sums leave the registers ---- */

enum stage_kind {
    ADD_ROW,
    SUBTRACT_ROW,
    MULTIPLY_BY_ROW,
    ADD_NUMBER,
    MULTIPLY_BY_NUMBER,
    AT_LEAST,
    AT_MOST
};

struct stage {
    enum stage_kind kind;
    const float *operand; /* for the first element of the whole result. A bound is no NaN. */
    ptrdiff_t down;       /* to that for the next row */
};

struct epilogue {
    bool converts;               /* the sums are int32, and first become floats */
    const int32_t *integer_bias; /* a row that is added before that; or NULL */
    size_t n_stages;
    struct stage stages[8];
    const struct stage *fetched; /* one whose operand is as large as the result; or NULL */
};

/* Where some sums go. */
struct target {
    char *c;
    ptrdiff_t lead;                  /* in elements */
    const struct epilogue *epilogue; /* or NULL */
    int64_t row, column;             /* of `c` in the whole result */
};

/* ---- Products ---- */

/* c = a b, or c += a b, for some whole panels of `b`, or one narrow one. Each row of `a` is `runs`
 * stretches of `depth` terms, which may lie anywhere; so a convolution needs no copy of its
 * windows. Each sum is one chain, so its bits do not depend on the patch that it falls in. */
struct patch {
    const char *const *a; /* [runs, rows] */
    const char *b;        /* the rows of a panel are whole vectors */
    /* Bytes to a panel's next row, to the next panel, and to a panel that should be fetched. */
    ptrdiff_t b_lead, b_across, b_ahead;
    ptrdiff_t rows, columns, runs, depth;
    bool adds;
    const char *first_sums; /* unless it `adds`, NULL or whole vectors that each row starts from */
    struct target to;
};

typedef void patch_fn(const struct patch *patch);

struct microkernel {
    patch_fn *multiply;
    ptrdiff_t size;         /* of a sum, and of a term of `a` */
    ptrdiff_t b_size;       /* of a term of `b` */
    ptrdiff_t lanes, panel; /* the columns in a vector and in a panel, which are powers of 2 */
    /* In real floats: c = a b for one row, with the same bits, and `b` read a few rows at a time.
     */
    void (*multiply_row)(void *c, const void *a, const void *b, ptrdiff_t lead, ptrdiff_t k,
                         ptrdiff_t n);
};

/* Winograd's F(4 x 4, 3 x 3) takes a square of 6 x 6 inputs to one of 4 x 4 results. */
enum { WINOGRAD_IN = 6, WINOGRAD_OUT = 4, WINOGRAD_POINTS = WINOGRAD_IN * WINOGRAD_IN };

/* Each works on `n` channels, of which there must be a vector's worth. `apart` is from the
 * channels of one of the 36 points to those of the next. */
struct winograd_loops {
    /* `in` has the channels of each of the 9 taps in turn. */
    void (*weights)(float *out, ptrdiff_t apart, const float *in, ptrdiff_t n);
    /* The pointers to the 36 pixels are `lead` apart. */
    void (*inputs)(float *out, ptrdiff_t apart, const char *const *in, ptrdiff_t lead, ptrdiff_t n);
    /* Store the first rows and columns of the square, in an image of this width. Returns whether
     * they were all finite before the epilogue. */
    bool (*results)(const struct target *to, ptrdiff_t width, int rows, int columns,
                    const float *in, ptrdiff_t apart, ptrdiff_t n);
};

/* Rows of weights that are quantized in blocks, each of which is a power of 2 of 32-bit words. */
struct weight_rows {
    const uint8_t *bytes;
    ptrdiff_t lead, rows, blocks, block_words;
    int bits;
    const float *scales, *zeros; /* [rows, blocks] and a vector more; the second may be NULL */
};

struct block_loops {
    /* Store `k` values as dots() takes them: 32 / bits + 1 vectors for each vector of words. */
    void (*arrange)(float *out, const float *x, ptrdiff_t k, ptrdiff_t n_words, int bits);
    /* Each row times those. One that is not finite may be so needlessly. */
    void (*dots)(float *out, const float *arranged, const struct weight_rows *weights);
    /* Store `depth` rows of a panel, all of one block, from rows of words that are as wide. */
    void (*expand)(float *panel, const uint32_t *words, ptrdiff_t width, ptrdiff_t depth,
                   const float *scales, const float *zeros, int bits);
};

/* ---- FlashAttention: a panel of queries meets the keys a block at a time, and what it has summed
 * is scaled down whenever a larger score comes. ---- */

enum { FLASH_KEYS = 96 }; /* fixed, because rounding depends on it */

/* The floats from one row to the next, and from one of its elements to the next. */
struct strided {
    const float *first;
    ptrdiff_t apart, along;
};

/* To be fetched. */
struct rows_ahead {
    const char *first;
    ptrdiff_t lead, bytes, rows;
};

/* The rows of its arrays are `vectors` wide, with a lane for each query. */
struct flash_block {
    const float *queries;         /* [depth] */
    float *sums, *peaks, *totals; /* [width], and a row each; at first 0, -FLT_MAX and 0 */
    struct strided keys, values;  /* a row for each key */
    /* -infinity hides a key. If the first is NULL, the second has one for each key. */
    const float *biases, *shared_biases;
    struct rows_ahead ahead[3]; /* during the scores, the softmax and the mixing */
    ptrdiff_t vectors, n_keys, depth, width;
    float scale;
};

struct flash_loops {
    /* A query that sees a score that is not finite gets NaN. */
    void (*take)(const struct flash_block *block);
    /* Divide the sums by their totals, and return whether all are finite. */
    bool (*finish)(const struct flash_block *block);
    void (*biases_of)(float *biases, const uint8_t *seen, ptrdiff_t n);
};

/* ---- Resizing ---- */

/* Each result is a weighted sum of `count` elements from its place on. */
struct taps {
    const int32_t *places;
    const float *weights; /* [count, lead] */
    int64_t count, lead;
};

struct filter_loops {
    void (*add_row)(float *sums, const float *row, float weight, ptrdiff_t n, bool is_first);
    /* For `n` results of some channels each. It may read three floats past the end of `in`. */
    void (*filter_row)(float *out, const float *in, const struct taps *taps, ptrdiff_t n,
                       ptrdiff_t channels);
};

struct product_loops {
    struct microkernel floats, doubles;
    struct microkernel halves; /* as the first, for whole panels of float16; or with no function */
    /* These take each column of floats by itself, and need a vector's worth of them. A run is one
     * tap, with a row of `b` in the first, and `depth` means nothing. */
    patch_fn *depthwise, *maxima;
    struct winograd_loops winograd;
    struct block_loops blocks;
    struct flash_loops flash;
    struct filter_loops filters;
};

/* ---- Integers. A term is `b_size` bytes along the depth, and the last is filled with zeros. The
 * sums wrap. Any epilogue `converts`. ---- */

struct integer_loops {
    struct microkernel microkernel;
    int32_t shifts[2]; /* what convert_row() adds to a uint8, and to an int8 */
    /* Make the terms of `n` bytes of `a`; and add up what is in `n` terms. */
    void (*convert_row)(void *terms, const char *bytes, ptrdiff_t n, bool is_signed);
    int32_t (*sum_terms)(const void *terms, ptrdiff_t n);
    /* Make a panel of a `k` by `n` matrix, and add up its columns. A uint8 loses 128. */
    void (*pack_panel)(int8_t *panel, int32_t sums[], const uint8_t *b, ptrdiff_t down,
                       ptrdiff_t across, ptrdiff_t k, ptrdiff_t n, bool is_signed);
    /* c = -x xs - y ys; or with `adds`, c -= y ys. */
    void (*start_sums)(int32_t *c, bool adds, int32_t x, const int32_t *xs, int32_t y,
                       const int32_t *ys, ptrdiff_t n);
};

extern const struct product_loops products_baseline, products_avx2, products_avx512;
extern const struct integer_loops integers_baseline, integers_avx2, integers_avx512,
    integers_avx512vnni, integers_neondot;

#endif
