/* A product with no tiles, for tiny matrices: a work-item finds `tile_columns` results of a row.
 * If there are `splits`, it only adds up the sums that they have left, and finishes those. They are
 * in the result itself if SUMS_IN_RESULT. */
#define MOST_COLUMNS (GROUP == 1 ? 256 : 1)
#define WAYS (GROUP == 1 ? 32 : 1)

#if SUMS_IN_RESULT
#define SUMS ((global const Element *)out + p->first_row * p->width)
#else
#define SUMS sums
#endif

INLINE Element dot_product(const Product *p, const Factors *x, const Row *row, Index column)
{
    Element sum = 0;
    Index term = 0;
#if WAYS > 1 && !BITS && !WINDOW_AXES
    if (p->a.term_step == 1 && p->b.term_step == 1 && p->k >= WAYS) {
        global const A_TYPE *lefts = x->a + row->start;
        global const B_TYPE *rights = x->b + column * p->b.line_step;
        Element ways[WAYS];
        for (int w = 0; w < WAYS; w++)
            ways[w] = 0;
        for (; term + WAYS <= p->k; term += WAYS, lefts += WAYS, rights += WAYS) {
#pragma unroll
            for (int w = 0; w < WAYS; w++)
                ways[w] = multiply_add(from_a(p, x, lefts[w], row->row),
                                       from_b(p, x, rights[w], column), ways[w]);
        }
        for (int w = 0; w < WAYS; w++)
            sum += ways[w];
    }
#endif
    for (; term < p->k; term++)
        sum = multiply_add(element_of_a(p, x, row, term), element_of_b(p, x, column, term), sum);
    return sum;
}

KERNEL first(PRODUCT PARAMETERS)
{
    Index height = GROUP == 1 ? product.tile_rows : 1,
          length = GROUP == 1 ? product.tile_columns : 1;
    Index across = (product.n + length - 1) / length, item = GROUP_ID * GROUP + ITEM;
    Index top = item / across * height, left = item % across * length;
    int count = GROUP == 1 ? min(length, product.n - left) : 1;
    for (Index line = top; line < min(top + height, product.batch.count * product.m); line++) {
        Index matrix = line / product.m, row = line - matrix * product.m;
        FIND_FACTORS(matrix);
        Element totals[MOST_COLUMNS];
        if (p->splits) {
            for (Index j = 0; j < count; j++)
                totals[j] = SUMS[SUM_AT(0, matrix, row, left + j)];
#pragma unroll 4
            for (Index split = 1; split < p->splits; split++)
                for (Index j = 0; j < count; j++)
                    totals[j] += SUMS[SUM_AT(split, matrix, row, left + j)];
        } else {
            Row found;
            find_row(&found, p, &x, row);
            for (int j = 0; j < count; j++)
                totals[j] = dot_product(p, &x, &found, left + j);
        }
        FINISH_ROW(row, left, count, totals);
    }
}
