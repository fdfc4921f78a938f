/* A product for a CPU, whose lone work-item has `tile_rows` by `tile_columns` of the result. It
 * copies DEPTH terms of the factors at a time, and keeps ROWS rows of VECTORS vectors in registers.
 * A vector has LANES_IN_VECTOR reals. A complex product is a real one of twice the terms and
 * columns. */
#ifndef COMPLEX
#define Real Element
#elif defined(DOUBLES)
#define Real double
#else
#define Real float
#endif
#define Vector PASTE(Real, LANES_IN_VECTOR)
#define PARTS (sizeof(Element) / sizeof(Real))
#define PANEL (int)(VECTORS * LANES_IN_VECTOR / PARTS) /* columns */
#define TERMS (int)(DEPTH / PARTS)

/* Meanwhile it fetches two cache lines of each term, `apart` bytes apart, for the next panel. */
#pragma OPENCL FP_CONTRACT ON
INLINE void multiply_strip(Vector *totals, const Real *rows, const Vector *panel, int depth,
                           bool is_first, size_t ahead, long apart)
{
    Vector held[ROWS * VECTORS];
#define AT(i) totals[(i) / VECTORS * (MOST_COLUMNS / PANEL * VECTORS) + (i) % VECTORS]
#pragma unroll
    for (int i = 0; i < ROWS * VECTORS; i++)
        held[i] = is_first ? (Vector)(0) : AT(i);
    for (long term = 0; term < depth; term++, ahead += apart) {
        __builtin_prefetch((const void *)ahead, 0, 2);
        __builtin_prefetch((const void *)(ahead + 64), 0, 2);
#pragma unroll
        for (int i = 0; i < ROWS * VECTORS; i++)
            held[i] =
                rows[i / VECTORS * DEPTH + term] * panel[term * VECTORS + i % VECTORS] + held[i];
    }
#pragma unroll
    for (int i = 0; i < ROWS * VECTORS; i++)
        AT(i) = held[i];
}
#pragma OPENCL FP_CONTRACT OFF

/* A row's terms are copied a tap at a time. */
INLINE void copy_row(Element *to, const Product *p, const Factors *x, const Row *row, Index first,
                     int count)
{
    for (Index term = first, length; term < first + count; term += length, to += length) {
        length = first + count - term;
        if (WINDOW_AXES)
            length = min(length, (quotient(term, p->channels_reciprocal) + 1) * p->channels - term);
        Index at;
        if (find_term(p, row, term, p->k, &at)) {
            for (Index i = 0; i < length; i++)
                to[i] = 0;
        } else if (p->a.term_step == 1) {
            for (Index i = 0; i < length; i++)
                to[i] = from_a(p, x, x->a[at + i], row->row);
        } else {
            for (Index i = 0; i < length; i++)
                to[i] = from_a(p, x, x->a[at + i * p->a.term_step], row->row);
        }
    }
}

INLINE void copy_panel(Element *to, const Product *p, const Factors *x, Index left, int columns,
                       Index first, int count)
{
#if !BITS
    global const B_TYPE *from = x->b + left * p->b.line_step + first * p->b.term_step;
    if (p->b.line_step == 1 && columns == PANEL) {
        for (Index t = 0; t < count; t++)
            for (Index j = 0; j < PANEL; j++)
                to[t * PARTS * PANEL + j] = from_b(p, x, from[t * p->b.term_step + j], left + j);
    } else
#endif
    {
        for (int j = 0; j < PANEL; j++)
            for (int t = 0; t < count; t++)
                to[t * PARTS * PANEL + j] =
                    element_of_b(p, x, left + min(j, columns - 1), first + t);
    }
#ifdef COMPLEX
    for (Element *line = to; line < to + 2 * count * PANEL; line += 2 * PANEL)
        for (int j = 0; j < PANEL; j++)
            line[PANEL + j] = (Element)(-line[j].y, line[j].x);
#endif
}

KERNEL first(PRODUCT PARAMETERS)
{
    Vector totals[MOST_ROWS][MOST_COLUMNS / PANEL * VECTORS], panel[DEPTH * VECTORS];
    Vector lefts[MOST_ROWS][DEPTH / LANES_IN_VECTOR];
    Row rows[MOST_ROWS];
    Index across = (product.n + product.tile_columns - 1) / product.tile_columns;
    Index down = (product.m + product.tile_rows - 1) / product.tile_rows;
    Index matrix = GROUP_ID / (across * down);
    FIND_FACTORS(matrix);
    Index top = GROUP_ID / across % down * p->tile_rows, left = GROUP_ID % across * p->tile_columns;
    int height = min(p->tile_rows, p->m - top), width = min(p->tile_columns, p->n - left);
    int padded = (height + ROWS - 1) / ROWS * ROWS; /* with rows that repeat the last */
    for (int i = 0; i < padded; i++)
        find_row(rows + i, p, &x, top + min(i, height - 1));
    for (Index done = 0; done < p->k; done += TERMS) {
        int count = min(p->k - done, (Index)TERMS);
        for (int i = 0; i < padded; i++)
            copy_row((Element *)lefts[i], p, &x, rows + i, done, count);
        for (int j = 0; j < width; j += PANEL) {
            copy_panel((Element *)panel, p, &x, left + j, min(width - j, PANEL), done, count);
            bool is_last = j + PANEL >= width;
            global const B_TYPE *next = x.b + (left + (is_last ? 0 : j + PANEL)) * p->b.line_step +
                                        (done + (is_last ? TERMS : 0)) * p->b.term_step;
            for (int i = 0; i < height; i += ROWS)
                multiply_strip(totals[i] + j / PANEL * VECTORS, (const Real *)lefts[i], panel,
                               count * PARTS, done == 0,
                               (size_t)next + i / ROWS * 128 % (PANEL * sizeof *next),
                               p->b.term_step * (long)sizeof *next / (long)PARTS);
        }
    }
    for (int i = 0; i < height; i++)
        FINISH_ROW(top + i, left, width, (Element *)totals[i]);
}
