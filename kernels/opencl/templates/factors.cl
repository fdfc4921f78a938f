/* Reading the factors of a product as they lie, and finishing its results. The host defines:
 *   A_TYPE to D_TYPE, the elements of the four operands, and A_WIDEN to D_WIDEN, which make them
 *     fit to compute with;
 *   WINDOW_AXES, which is 2 or 3 if `a` is the windows of images, and otherwise 0;
 *   BITS, in a weight, if `b` is in blocks, and otherwise 0;
 *   HAS_C and HAS_D; see Product. Zero points in bytes are packed as the weights are;
 *   A_RUN and B_RUN, the elements in one load, and which way they go; see tiles.cl. */
#define PRODUCT \
    global Stored *restrict out, global Element *sums, global const A_TYPE *restrict a, \
    global const B_TYPE *restrict b, global const C_TYPE *restrict c, \
    global const D_TYPE *restrict d, global const uchar *restrict zeros, Product product

#if defined(FLOATING) && !BITS && HAS_C
#define HAS_BIAS
#endif

/* One matrix of the batch. Its results start at `row` and `column`. */
typedef struct {
    global const A_TYPE *a;
    global const B_TYPE *b;
    global const C_TYPE *c;
    global const D_TYPE *d;
    global const uchar *zeros;
    Index row, column;
} Factors;

#define FIND_FACTORS(matrix) \
    const Product *p = &product; \
    Index place[BATCH_AXES]; \
    find_matrix(place, &p->batch, matrix); \
    Factors x = {a + start_of(&p->a, place), b + start_of(&p->b, place), \
                 c + start_of(&p->c, place), d + start_of(&p->d, place), zeros, \
                 p->first_row + (matrix) * p->rows_apart, (matrix) * p->columns_apart}

/* ---- Elements ---- */

/* A loop is unrolled only if its bound is known before its function is inlined. */
#define FOR_EACH_IN_RUN(X) UNROLL for (int r = 0; r < X##_RUN; r++) if (r < count)

#define LOAD_RUN(X, address) \
    if (count > 1) \
        READ_RUN(X##_TYPE, stored, global, address, X##_RUN); \
    else \
        stored[0] = *(address)

/* What lies outside a factor is loaded from `zeros`, so that no load needs a branch. */
#ifdef SIGNED
#define OR_ZERO(is_inside, value) ((is_inside) ? (value) : 0)
#else
#define OR_ZERO(is_inside, value) (value)
#endif

INLINE Element from_a(const Product *p, const Factors *x, A_TYPE stored, Index row)
{
#if defined(SIGNED) && HAS_C
    return A_WIDEN(stored) - C_WIDEN(x->c[WINDOW_AXES ? 0 : min(row, p->m - 1) * p->c.line_step]);
#else
    return A_WIDEN(stored);
#endif
}

#if !BITS
INLINE Element from_b(const Product *p, const Factors *x, B_TYPE stored, Index column)
{
#if defined(SIGNED) && HAS_D
    return B_WIDEN(stored) - D_WIDEN(x->d[column * p->d.line_step]);
#else
    return B_WIDEN(stored);
#endif
}
#endif

/* ---- The left factor ---- */

/* A row: where it starts, and for a window the position of its first tap along each axis. */
typedef struct {
    Index row, start, corner[3];
} Row;

INLINE void find_row(Row *found, const Product *p, Index row)
{
    found->row = row;
    found->start = 0;
#pragma unroll
    for (int i = 2; i >= 3 - WINDOW_AXES; i--) {
        Index rest = row / p->axes[i].output;
        found->corner[i] = (row - rest * p->axes[i].output) * p->axes[i].stride - p->axes[i].before;
        found->start += found->corner[i] * p->axes[i].step;
        row = rest;
    }
    found->start += row * p->a.line_step;
}

/* Exact while the dividend times the divisor is below 2^31. */
INLINE int quotient(int dividend, Index reciprocal)
{
    return mul_hi(2 * (uint)dividend, (uint)reciprocal);
}

/* Where a term of a row lies. False if it is padding. */
INLINE bool find_term(const Product *p, const Row *row, Index term, Index *at)
{
    bool is_inside = true;
    *at = row->start;
#if WINDOW_AXES
    int tap = quotient(term, p->channels_reciprocal);
    term -= tap * p->channels;
#pragma unroll
    for (int i = 2; i >= 3 - WINDOW_AXES; i--) {
        int rest = i > 3 - WINDOW_AXES ? quotient(tap, p->axes[i].size_reciprocal) : 0;
        Index shift = (tap - rest * p->axes[i].size) * p->axes[i].dilation;
        is_inside &= (PASTE(u, Index))(row->corner[i] + shift) < (PASTE(u, Index))p->axes[i].input;
        *at += shift * p->axes[i].step;
        tap = rest;
    }
#endif
    *at += A_ALONG_TERMS && A_RUN > 1 ? term : term * p->a.term_step;
    return is_inside;
}

/* `count` is 1 or A_RUN. Terms from `end` on are zeros. */
INLINE void load_a(Element *to, const Product *p, const Factors *x, const Row *row, Index term,
                   Index end, int count)
{
    Index at;
    A_TYPE stored[A_RUN];
    bool is_inside = find_term(p, row, term, &at) & (term < end);
#if ZEROS
    LOAD_RUN(A, is_inside ? x->a + at : (global const A_TYPE *)x->zeros);
    FOR_EACH_IN_RUN(A)
        to[r] = OR_ZERO(is_inside, from_a(p, x, stored[r], row->row + (A_ALONG_TERMS ? 0 : r)));
#else
    FOR_EACH_IN_RUN(A) to[r] = 0;
    if (is_inside) { LOAD_RUN(A, x->a + at); FOR_EACH_IN_RUN(A) to[r] = from_a(p, x, stored[r], row->row + (A_ALONG_TERMS ? 0 : r)); }
#endif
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
    FOR_EACH_IN_RUN(B)
        to[r] = (as_float(0x4b000000 | FIELD(bits, r)) - 0x1p23f - zero) * scale;
}

#endif

INLINE void load_b(Element *to, const Product *p, const Factors *x, Index column, Index term,
                   Index end, int count)
{
#if BITS
    load_weights(to, p, x, column, term < end ? term : 0, count);
    FOR_EACH_IN_RUN(B)
        to[r] = term < end ? to[r] : 0;
#else
    B_TYPE stored[B_RUN];
    Index at = (!B_ALONG_TERMS && B_RUN > 1 ? column : column * p->b.line_step) +
               (B_ALONG_TERMS && B_RUN > 1 ? term : term * p->b.term_step);
#if ZEROS
    LOAD_RUN(B, term < end ? x->b + at : (global const B_TYPE *)x->zeros);
    FOR_EACH_IN_RUN(B)
        to[r] = OR_ZERO(term < end, from_b(p, x, stored[r], column + (B_ALONG_TERMS ? 0 : r)));
#else
    FOR_EACH_IN_RUN(B) to[r] = 0;
    if (term < end) { LOAD_RUN(B, x->b + at); FOR_EACH_IN_RUN(B) to[r] = from_b(p, x, stored[r], column + (B_ALONG_TERMS ? 0 : r)); }
#endif
#endif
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
    find_row(&line, p, row);
    Element plain = 0, scaled = 0, left, right;
    ROLLED for (Index term = 0; term < p->k && !IS_EACH(isnan, scaled); term++) {
        load_a(&left, p, x, &line, term, p->k, 1);
        load_b(&right, p, x, column, term, p->k, 1);
        wide_add_product(&plain, &scaled, left, right);
    }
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
