/* Reading the factors of a product as they lie, and finishing its results. The host defines:
 *   A_TYPE to D_TYPE, the elements of the four operands, and A_WIDEN to D_WIDEN, which make them
 *     fit to compute with;
 *   WINDOW_AXES, which is 2 or 3 if `a` is the windows of images, and otherwise 0;
 *   MASKS_TAPS, if a word has a bit for each of a window's taps that may be padding;
 *   BITS, in a weight, if `b` is in blocks, and otherwise 0;
 *   HAS_C and HAS_D; see Product. Zero points in bytes are packed as the weights are;
 *   A_RUN and B_RUN, the elements in one load, and which way they go; see tiles.cl. */
#define PRODUCT \
    global Stored *restrict out, global Element *sums, global const A_TYPE *restrict a, \
    global const B_TYPE *restrict b, global const C_TYPE *restrict c, \
    global const D_TYPE *restrict d, Product product

#if defined(FLOATING) && !BITS && HAS_C
#define HAS_BIAS
#endif

/* One matrix of the batch. Its results start at `row` and `column`. */
typedef struct {
    global const A_TYPE *a;
    global const B_TYPE *b;
    global const C_TYPE *c;
    global const D_TYPE *d;
    Index a_start, row, column;
} Factors;

#define FIND_FACTORS(matrix) \
    const Product *p = &product; \
    Index place[BATCH_AXES]; \
    find_matrix(place, &p->batch, matrix); \
    Factors x = {a, b + start_of(&p->b, place), \
                 c + start_of(&p->c, place), d + start_of(&p->d, place), start_of(&p->a, place), \
                 p->first_row + (matrix) * p->rows_apart, (matrix) * p->columns_apart}

/* ---- Elements ---- */

/* A device adds a 32-bit number of bytes to an address for nothing. */
#define Unsigned PASTE(u, Index)
#define LOAD_RUN(X, to, start, at) \
    global const X##_TYPE *address = (global const X##_TYPE *)((global const char *)(start) + \
                                     (Unsigned)(at) * (Unsigned)sizeof(X##_TYPE)); \
    if (count > 1) \
        READ_RUN(X##_TYPE, to, global, address, X##_RUN); \
    else \
        (to)[0] = *address

INLINE Element from_a(const Product *p, const Factors *x, A_TYPE stored, Index row)
{
#if defined(SIGNED) && HAS_C
    return A_WIDEN(stored) - C_WIDEN(x->c[WINDOW_AXES ? 0 : min(row, p->m - 1) * p->c.line_step]);
#else
    return A_WIDEN(stored);
#endif
}

/* Weights in blocks are floats as soon as they are loaded. */
#if BITS
#define B_LOADED Element
#else
#define B_LOADED B_TYPE
#endif

INLINE Element from_b(const Product *p, const Factors *x, B_LOADED stored, Index column)
{
#if defined(SIGNED) && HAS_D
    return B_WIDEN(stored) - D_WIDEN(x->d[column * p->d.line_step]);
#else
    return B_WIDEN(stored);
#endif
}

/* ---- The left factor ---- */

/* Where a row starts. A window also has the position of its first tap along each axis; or else a
 * bit for each tap along each axis that is padding, below one for the terms past the end. */
typedef struct {
    Index row, start, corner[3];
    uint padding;
} Row;
#define PAST_THE_END 0x80000000

/* A bit for each tap along an axis that falls outside the image. */
INLINE uint padding_of(const Axis *axis, Index corner)
{
    uint bits = 0;
    if (corner < 0 || corner + (axis->size - 1) * axis->dilation >= axis->input)
        ROLLED for (int tap = 0; tap < axis->size; tap++)
            bits |= (uint)((Unsigned)(corner + tap * axis->dilation) >= (Unsigned)axis->input)
                    << tap;
    return bits;
}

INLINE void find_row(Row *found, const Product *p, const Factors *x, Index row)
{
    found->row = row;
    found->start = x->a_start;
#pragma unroll
    for (int i = 2; i >= 3 - WINDOW_AXES; i--) {
        const Axis *axis = &p->axes[i];
        Index rest = row / axis->output,
              corner = (row - rest * axis->output) * axis->stride - axis->before;
        found->corner[i] = corner;
        found->start += corner * axis->step;
        row = rest;
    }
    /* Mesa 22.3 does not unroll a loop that holds another, and then crashes on indexing `p`. */
#define MASK_AXIS(i) \
    (MASKS_TAPS && (i) >= 3 - WINDOW_AXES ? padding_of(&p->axes[i], found->corner[i]) : 0)
    uint outer = MASK_AXIS(1) | MASK_AXIS(0) << p->axes[1].size;
    found->padding = PAST_THE_END | MASK_AXIS(2) | outer << p->axes[2].size;
    found->start += row * p->a.line_step;
}

/* Exact while the dividend times the divisor is below 2^31. */
INLINE int quotient(int dividend, Index reciprocal)
{
    return mul_hi(2 * (uint)dividend, (uint)reciprocal);
}

/* Where a term of a row lies. Gives 0 unless it is padding, or from `end` on. Most of this work is
 * the same for all of an item's rows, and is done once. */
INLINE uint find_term(const Product *p, const Row *row, Index term, Index end, Index *at)
{
    uint outside = term >= end;
    Index within = 0;
#if WINDOW_AXES
    int tap = quotient(term, p->channels_reciprocal), bit = 0;
    uint taps = 0;
    term -= tap * p->channels;
#pragma unroll
    for (int i = 2; i >= 3 - WINDOW_AXES; i--) {
        const Axis *axis = &p->axes[i];
        int rest = i > 3 - WINDOW_AXES ? quotient(tap, axis->size_reciprocal) : 0;
        tap -= rest * axis->size;
        within += tap * (axis->dilation * axis->step);
        taps |= 1U << (bit + tap);
        if (!MASKS_TAPS)
            outside |= (Unsigned)(row->corner[i] + tap * axis->dilation) >= (Unsigned)axis->input;
        bit += axis->size;
        tap = rest;
    }
    if (MASKS_TAPS)
        outside = row->padding & (outside ? PAST_THE_END : taps & ~PAST_THE_END);
#endif
    within += A_ALONG_TERMS && A_RUN > 1 ? term : term * p->a.term_step;
    *at = row->start + within;
    return outside;
}

/* `count` is 1 or A_RUN. Unless this gives 0, they count as zeros. It loads something even then,
 * since a branch would cost more. */
INLINE uint load_a(A_TYPE *to, const Product *p, const Factors *x, const Row *row, Index term,
                   Index end, int count)
{
    Index at;
    uint outside = find_term(p, row, term, end, &at);
    LOAD_RUN(A, to, x->a, outside ? 0 : at);
    return outside;
}

INLINE Element element_of_a(const Product *p, const Factors *x, const Row *row, Index term)
{
    A_TYPE stored[A_RUN];
    return load_a(stored, p, x, row, term, p->k, 1) ? (Element)(0)
                                                    : from_a(p, x, stored[0], row->row);
}

/* ---- The right factor ---- */

#if BITS

#define IN_BYTE (8 / BITS)
#define FIELD(bits, place) ((uint)(bits) >> BITS * (place) & ((1 << BITS) - 1))

INLINE Element zero_of_block(const Product *p, const Factors *x, Index column, uint block)
{
#if !HAS_D
    return 1 << (BITS - 1);
#elif PACKS_ZERO_POINTS
    return FIELD(x->d[column * p->d.line_step + (Index)(block / IN_BYTE) * p->d.term_step],
                 block % IN_BYTE);
#else
    return D_WIDEN(x->d[column * p->d.line_step + (Index)block * p->d.term_step]);
#endif
}

/* A run is one 32-bit word, in a block whose size is a power of two. */
INLINE void load_weights(Element *to, const Product *p, const Factors *x, Index column, uint term,
                         int count)
{
    uint block = B_RUN > 1 ? term >> (31 - clz((uint)p->block)) : term / (uint)p->block;
    uint place = term - block * (uint)p->block;
    global const uchar *first = x->b + column * p->b.line_step + (Index)block * p->b.term_step +
                                (Index)(place / IN_BYTE) * (B_RUN > 1 ? 1 : p->block_bytes_step);
    uint bits = count > 1 ? *(global const uint *)first : FIELD(*first, place % IN_BYTE);
    Element zero = zero_of_block(p, x, column, block);
    Element scale = C_WIDEN(x->c[column * p->c.line_step + (Index)block * p->c.term_step]);
    /* As the last bits of 2^23, a weight becomes a float with no slow conversion. */
    UNROLL for (int r = 0; r < B_RUN; r++) /* unrolled only if the bound is known before inlining */
        if (r < count)
            to[r] = (as_float(0x4b000000 | FIELD(bits, r)) - 0x1p23f - zero) * scale;
}

#endif

/* `count` is 1 or B_RUN. */
INLINE void load_b(B_LOADED *to, const Product *p, const Factors *x, Index column, Index term,
                   int count)
{
#if BITS
    load_weights(to, p, x, column, term, count);
#else
    LOAD_RUN(B, to, x->b, (!B_ALONG_TERMS && B_RUN > 1 ? column : column * p->b.line_step) +
                              (B_ALONG_TERMS && B_RUN > 1 ? term : term * p->b.term_step));
#endif
}

INLINE Element element_of_b(const Product *p, const Factors *x, Index column, Index term)
{
    B_LOADED stored[B_RUN];
    load_b(stored, p, x, column, term, 1);
    return from_b(p, x, stored[0], column);
}

/* ---- Results ---- */

#if defined(COMPLEX)
#define IS_EACH(test, z) (test((z).x) && test((z).y))
#else
#define IS_EACH(test, x) test(x)
#endif

#ifdef SIGNED
#define IS_SOUND(sum) true
#else
#define IS_SOUND(sum) IS_EACH(isfinite, sum)
#endif

/* A sum that has come out infinite or NaN is found again in a wider range. */
INLINE Element checked(const Product *p, const Factors *x, Index row, Index column, Element sum)
{
#ifndef SIGNED
    if (IS_SOUND(sum))
        return sum;
    Row line;
    find_row(&line, p, x, row);
    Element plain = 0, scaled = 0;
    ROLLED for (Index term = 0; term < p->k && !IS_EACH(isnan, scaled); term++)
        wide_add_product(&plain, &scaled, element_of_a(p, x, &line, term),
                         element_of_b(p, x, column, term));
    sum = wide_value(plain, scaled);
#endif
    return sum;
}

#define RESULT_AT(r, c) ((x.row + (r)) * p->width + x.column + (c))
#define SUM_AT(split, matrix, r, c) \
    (((split) * p->batch.count + (matrix)) * p->sums_apart + (r) * p->sums_lead + (c))

#ifdef HAS_BIAS
#define BIASED(column, sum) ((sum) + x.c[(column) * p->c.line_step])
#else
#define BIASED(column, sum) (sum)
#endif

#ifdef AS_IT_IS
#define FINISHED(r, c, sum) BIASED(c, sum)
#else
#define FINISHED(r, c, sum) \
    after(x.row + (r), x.column + (c), RESULT_AT(r, c), BIASED(c, sum) ARGUMENTS)
#endif

/* For a lone work-item: finish `count` sums of a row, in loops that can be vectorised. */
#define FINISH_ROW(r, left, count, totals) \
    do { \
        int doubts = 0; \
        for (int j = 0; j < (count); j++) \
            doubts |= !IS_SOUND((totals)[j]); \
        for (int j = 0; doubts && j < (count); j++) \
            (totals)[j] = checked(p, &x, r, (left) + j, (totals)[j]); \
        for (Index j = 0; j < (count); j++) \
            out[RESULT_AT(r, (left) + j)] = FINISHED(r, (left) + j, (totals)[j]); \
    } while (0)
