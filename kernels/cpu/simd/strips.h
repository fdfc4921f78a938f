/* A patch of a product, for one kind of term. Each strip of its rows stays in registers while a
 * panel of `b` passes through them. It is included once for each kind, with these defined:
 *
 *   OWN(name)             a name for this kind
 *   term, vector          the types of a term of `a`, and of a vector of sums
 *   B_VECTOR, LOAD_B(at)  the bytes of `b` that a vector is made from, and how
 *   ADD_TERM(a, b, sums)  on vectors, in place
 *   STORE_SUMS            as store_floats()
 *   OWN_WIDTHS            as WIDTHS, for the panels that there may be
 */

/* clang-format off */
static ALWAYS_INLINE void OWN(add_terms)(vector sums[], const int height, const int width,
                                         const term *const a[], ptrdiff_t k, const char *b)
{
    vector across[PANEL];
    UNROLLED for (int j = 0; j < width; j++)
        across[j] = LOAD_B(b + j * B_VECTOR);
    if (VECTOR < CACHE_LINE) /* with wider vectors, these cost more than they save */
        __builtin_prefetch(beyond(b, 12 * CACHE_LINE));
    UNROLLED for (int i = 0; i < height; i++) {
        const vector repeated = REPEATED(vector, a[i][k]);
        UNROLLED for (int j = 0; j < width; j++)
            ADD_TERM(repeated, across[j], sums[i * width + j]);
    }
}

/* The strips share the fetching of a later panel. Each spreads its share over its terms, because a
 * burst of fetches would hold it up. */
static ALWAYS_INLINE void OWN(strip)(const struct patch *p, const int height, const int width,
                                     const int64_t rows[], ptrdiff_t panel, ptrdiff_t step, ptrdiff_t share)
{
    enum { LANES = LANES_OF(term), TOGETHER = 4 };
    const int fetches = CEIL_DIV(TOGETHER * width * B_VECTOR, CACHE_LINE * (height / STRIP_ROWS + 1));
    const ptrdiff_t b_lead = p->b_lead, depth = p->depth, column = panel * width * LANES;
    const char *b = p->b + panel * p->b_across, *later = beyond(b, p->b_ahead + share);
    vector sums[STRIP_ROWS * PANEL];
    FOR_EACH_SUM(sums[i * width + j] = (vector){0})
    fetch_target(&p->to, height, *rows, column, sizeof(term), width * VECTOR);
    step = MIN(step * TOGETHER / fetches, CACHE_LINE);
    for (ptrdiff_t run = 0; run < p->runs; run++) {
        const term *a[STRIP_ROWS];
        UNROLLED for (int i = 0; i < height; i++)
            a[i] = (const term *)p->a[run * p->rows + rows[i]];
        ptrdiff_t k = 0;
        for (; k + TOGETHER <= depth; k += TOGETHER) {
            UNROLLED for (int f = 0; f < fetches; f++, later = beyond(later, step))
                fetch(later, 0);
            UNROLLED for (int t = 0; t < TOGETHER; t++, b += b_lead)
                OWN(add_terms)(sums, height, width, a, k + t, b);
        }
        for (; k < depth; k++, b += b_lead)
            OWN(add_terms)(sums, height, width, a, k, b);
    }
    /* Or the addresses below would be worked out above, and be spilled. */
    __asm__ volatile("" : "+r"(p) : : "memory");
    const unsigned last = WHOLE >> (-p->columns & (LANES - 1)) * (sizeof(term) / 4);
    if (p->adds || p->first_sums) {
        const term *c = (const term *)(p->adds ? p->to.c : p->first_sums) + column;
        const ptrdiff_t lead = p->adds ? p->to.lead : 0;
        FOR_EACH_SUM(sums[i * width + j] += (vector)LOAD_SOME(c + rows[i] * lead + j * LANES, MASK_OF(j)))
    }
    STORE_SUMS(sums, height, width, &p->to, rows, column, last);
}

/* The rows from `first` up to `last`. A strip that is a row short computes its last row twice. */
#define STRIPS(width, height) \
    static void OWN(strips_##height##_by_##width)(const struct patch *p, ptrdiff_t first, ptrdiff_t last, ptrdiff_t panels) \
    { \
        const ptrdiff_t step = (uint32_t)CEIL_DIV((uint32_t)((width) * B_VECTOR), (uint32_t)CEIL_DIV(p->rows, STRIP_ROWS)); \
        for (ptrdiff_t top = first; top < last; top += (height)) { \
            int64_t rows[height]; \
            UNROLLED for (int i = 0; i < (height); i++) \
                rows[i] = i < (height) - 1 ? top + i : MIN(top + i, last - 1); \
            for (ptrdiff_t panel = 0; panel < panels; panel++) \
                OWN(strip)(p, height, width, rows, panel, step, CEIL_DIV(top, STRIP_ROWS) * step * p->runs * p->depth); \
        } \
    }
#define STRIPS_ENTRY(width, height) [(height) / 2 - 1][(width) - 1] = OWN(strips_##height##_by_##width),
#define HEIGHTS(X) OWN_WIDTHS(X, 2) OWN_WIDTHS(X, 4) OWN_WIDTHS(X, 6)

HEIGHTS(STRIPS)

/* A strip of two rows has too few sums to keep the processor busy, so it shares with the one above. */
static void OWN(strips)(const struct patch *p, ptrdiff_t width, ptrdiff_t panels)
{
    static void (*const strips[STRIP_ROWS / 2][PANEL])(const struct patch *, ptrdiff_t, ptrdiff_t, ptrdiff_t) = {HEIGHTS(STRIPS_ENTRY)};
    ptrdiff_t rest = p->rows % STRIP_ROWS;
    bool shares = rest && rest <= 2 && p->rows > STRIP_ROWS;
    ptrdiff_t most = p->rows - rest - (shares ? STRIP_ROWS : 0);
    if (most)
        strips[STRIP_ROWS / 2 - 1][width - 1](p, 0, most, panels);
    if (rest)
        strips[shares ? 1 : (rest - 1) / 2][width - 1](p, most, p->rows, panels);
}
/* clang-format on */

/* Without masks, a panel that ends within a vector goes through a copy. */
static void OWN(patch)(const struct patch *p)
{
    enum { LANES = LANES_OF(term), SIZE = sizeof(term) };
    ptrdiff_t width = MIN(CEIL_DIV(p->columns, LANES), PANEL);
    if (HAS_MASKS || p->columns % LANES == 0) {
        OWN(strips)(p, width, CEIL_DIV(p->columns, PANEL * LANES));
        return;
    }
    _Alignas(VECTOR) term whole[PATCH_ROWS][PANEL * LANES];
    size_t rows = (size_t)p->rows, bytes = (size_t)p->columns * SIZE;
    struct patch copied = *p;
    copied.to = (struct target){(char *)whole, PANEL * LANES};
    if (p->adds) {
        for (size_t i = 0; i < rows; i++)
            memset(whole[i] + (width - 1) * LANES, 0, VECTOR);
        FOR_THIS_ISA(moves).copy_rows(whole, sizeof *whole, p->to.c, p->to.lead * SIZE, rows,
                                      bytes);
    }
    OWN(strips)(&copied, width, 1);
    for (ptrdiff_t row = 0; p->to.epilogue && row < p->rows; row++)
        store_ragged((const float *)whole[row], p->columns, &p->to, row);
    if (!p->to.epilogue)
        FOR_THIS_ISA(moves).copy_rows(p->to.c, p->to.lead * SIZE, whole, sizeof *whole, rows,
                                      bytes);
}

#undef OWN
#undef term
#undef vector
#undef B_VECTOR
#undef LOAD_B
#undef ADD_TERM
#undef STORE_SUMS
#undef OWN_WIDTHS
