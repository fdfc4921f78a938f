/* A pass of a Fourier transform; fourier/plan.h has the method. A group loads some columns into its
 * tile, transforms them there, and stores them. Every transform is a forward one of complex Terms:
 * an inverse conjugates on the way in and out, and an even number of reals is read as pairs. */
#ifdef ACROSS
#define INNER p.inner
#define OPERAND(c, at, length) BEFORE((p.first_outer + c.outer) * (length) + (at), c.inner, INNER)
#else
#define INNER 1
#define OPERAND(c, at, length) BEFORE(p.first_outer + c.outer, at, length)
#endif
#define RESULT(c, at, length) out[((p.first_outer + c.outer) * (length) + (at)) * INNER + c.inner]
#define SCRATCH(buffer, c, at) buffer[(c.outer * p.size + (at)) * INNER + c.inner]

#define IS_PAIRED (p.terms < p.n)
#define IS_PADDED (p.terms < p.size)

/* A column is every `apart`th term of one sequence, from `start`. */
typedef struct {
    Index outer, start, inner;
} Column;

/* Oclgrind cannot run an inlined function that returns a struct, so none here does. */
INLINE void find_column(Pass p, Index number, Index apart, Column *c)
{
    Index line = number / INNER;
    c->outer = apart > 1 ? line / apart : line;
    c->start = line - c->outer * apart;
    c->inner = number - line * INNER;
}

INLINE Term root_of(global const Term *tables, Roots roots, Index power)
{
    Term coarse = tables[roots.coarse + (power >> roots.bits)];
    if (roots.bits == 0)
        return coarse;
    return coarse + times(coarse, tables[roots.fine + (power & (((Index)1 << roots.bits) - 1))]);
}

/* Twice term k of a real transform, from the transform of its pairs: `a` is term k of that, and `b`
 * the conjugate of term -k. With conjugates it also goes the other way. */
INLINE Term unpaired(Pass p, global const Term *tables, Term a, Term b, Index k)
{
    return a + b + times_minus_i(times(a - b, root_of(tables, p.halves, k)));
}

/* ---- From the operand, and to the result ---- */

/* What term j is made from. This has no branches, so that several terms' loads can overlap. */
INLINE void fetch(Pass p, Column c, Index j, Term *a, Term *b PARAMETERS)
{
#if defined(FFT)
    *a = *b = OPERAND(c, j, p.n);
#elif defined(REAL_FFT)
    Index first = IS_PAIRED ? 2 * j : j;
    *a = *b = (Term)(OPERAND(c, first, p.n), OPERAND(c, first + IS_PAIRED, p.n));
#else
    Index given = p.n / 2 + 1, own = j < given ? j : p.n - j;
    *a = OPERAND(c, own, given);
    *b = OPERAND(c, IS_PAIRED ? p.terms - j : own, given);
#endif
}

INLINE Term term_from(Pass p, global const Term *tables, Index j, Term a, Term b)
{
#if defined(FFT)
    return p.is_inverse ? conjugate(a) : a;
#elif defined(REAL_FFT)
    return (Term)(a.x, IS_PAIRED ? a.y : 0);
#else
    a.y = j == 0 ? 0 : 2 * j <= p.n ? -a.y : a.y;
    b.y = j == 0 ? 0 : b.y;
    return IS_PAIRED ? unpaired(p, tables, a, b, j) : a;
#endif
}

/* Term j as Bluestein's convolution takes it. */
INLINE Term prepared(Pass p, global const Term *tables, Index j, Term z)
{
    return !IS_PADDED ? z : j < p.terms ? times(z, tables[p.chirp + j]) : 0;
}

/* What Bluestein's convolution has left for term k, as that term. */
INLINE Term finished(Pass p, global const Term *tables, Term z, Index k)
{
    return IS_PADDED ? times(conjugate(z), tables[p.chirp + k]) : z;
}

#ifdef REAL_FFT
#define NEEDS_MIRROR IS_PAIRED
#else
#define NEEDS_MIRROR false
#endif
#define MIRROR_OF(k) ((k) ? p.terms - (k) : 0)

INLINE void write_term(global Stored *out, Pass p, global const Term *tables, Column c, Index k,
                       Term z, Term mirror, Part scale)
{
    z = finished(p, tables, z, k);
#if defined(FFT)
    RESULT(c, k, p.n) = (p.is_inverse ? conjugate(z) : z) * scale;
#elif defined(REAL_FFT)
    Index kept = p.n / 2 + 1;
    if (k == 0) {
        RESULT(c, 0, kept) = (Term)((IS_PAIRED ? z.x + z.y : z.x) * scale, 0);
        if (IS_PAIRED)
            RESULT(c, p.terms, kept) = (Term)((z.x - z.y) * scale, 0);
    } else if (IS_PAIRED) {
        mirror = conjugate(finished(p, tables, mirror, p.terms - k));
        RESULT(c, k, kept) = unpaired(p, tables, z * (Part)0.5f, mirror * (Part)0.5f, k) * scale;
    } else if (k < kept) {
        RESULT(c, k, kept) = z * scale;
    }
#else
    RESULT(c, IS_PAIRED ? 2 * k : k, p.n) = z.x * scale;
    if (IS_PAIRED)
        RESULT(c, 2 * k + 1, p.n) = -z.y * scale;
#endif
}

/* ---- Moving a tile ---- */

/* A work-item's share of the tile. It keeps to few columns, since finding each takes divisions. */
typedef struct {
    int column, columns_apart, row, rows_apart;
} Share;

/* Neighbouring items take neighbours in global memory: across the columns, or else down each. Down
 * a short column they are fewer, so that each still has several terms to load at once. */
INLINE void find_share(Pass p, bool is_across, Share *share)
{
    enum { SECTOR = 4, WARP = 32 };
    int down = max(GROUP >> p.shift, 1), rows = 1 << (32 - clz((int)p.length - 1));
    if (!is_across)
        down = max(down, min(clamp(rows / AT_ONCE, (int)SECTOR, (int)WARP), min(rows, GROUP)));
    int bits = 31 - clz(is_across ? GROUP / down : down);
    int near = ITEM & ((1 << bits) - 1), far = ITEM >> bits;
    share->column = is_across ? near : far;
    share->columns_apart = GROUP / down;
    share->row = is_across ? far : near;
    share->rows_apart = down;
}

#define FOR_EACH_COLUMN(x, share) \
    ROLLED for (int x = share.column; x < 1 << p.shift; x += share.columns_apart)
#define FOR_EACH_ROW(y, share, each) \
    ROLLED for (int y = share.row; y < p.length; y += (each) * share.rows_apart)
#define FOR_EACH_AT_ONCE(i) _Pragma("unroll") for (int i = 0; i < AT_ONCE; i++)
#define TERM(y, x) tile[slot_of(((y) << p.shift) + (x))]

/* Terms `first`, `first + step` and so on. Any past the end get the values of others. */
INLINE void load_terms(Term terms[AT_ONCE], global const Term *from, Pass p,
                       global const Term *tables, Column c, Index first, Index step PARAMETERS)
{
    if (!p.reads_operand) {
        FOR_EACH_AT_ONCE(i) terms[i] = SCRATCH(from, c, min(first + i * step, p.size - 1));
        return;
    }
    Term others[AT_ONCE];
    FOR_EACH_AT_ONCE(i)
        fetch(p, c, min(first + i * step, p.terms - 1), &terms[i], &others[i] ARGUMENTS);
    FOR_EACH_AT_ONCE(i) {
        Term z = term_from(p, tables, min(first + i * step, p.terms - 1), terms[i], others[i]);
        terms[i] = prepared(p, tables, first + i * step, z);
    }
}

/* The last column also fills any that are left over. */
INLINE void load_tile(local Term *tile, global const Term *from, Pass p,
                      global const Term *tables PARAMETERS)
{
    Index apart = p.size / p.length;
    Share share;
    find_share(p, apart * INNER > 1, &share);
    FOR_EACH_COLUMN(x, share) {
        Column c;
        find_column(p, min((GROUP_ID << p.shift) + x, p.columns - 1), apart, &c);
        Index turn = p.done > 1 ? c.start % p.done * (apart / p.done) : 0;
        FOR_EACH_ROW(top, share, AT_ONCE) {
            Term z[AT_ONCE];
            load_terms(z, from, p, tables, c, c.start + top * apart,
                       min(share.rows_apart, (int)p.length) * apart ARGUMENTS);
            FOR_EACH_AT_ONCE(i) {
                int y = top + i * share.rows_apart;
                if (y < p.length)
                    TERM(y, x) = p.done > 1 ? times(z[i], root_of(tables, p.turns, y * turn)) : z[i];
            }
        }
    }
}

/* Bluestein's convolution is the conjugate of a second forward transform, of these. */
INLINE Term filtered(Term z, global const Term *filter, Index k)
{
    return conjugate(times(z, filter[k]));
}

INLINE void filter_tile(local Term *tile, Pass p, global const int *places,
                        global const Term *filter)
{
    for (int t = ITEM; t < p.length << p.shift; t += GROUP) {
        int y = t >> p.shift, x = t - (y << p.shift), place = places[y];
        TERM(place, x) = filtered(TERM(place, x), filter, y);
    }
}

#define IS_WHOLE (p.length == p.size)
#define CONVOLVES (p.filters && IS_WHOLE) /* so its terms end in their natural order */
#define TRANSFORMED(y, x) TERM(CONVOLVES ? (int)(y) : places[y], x)

INLINE void store_tile(local const Term *tile, global Stored *out, global Term *to, Pass p,
                       global const Term *tables, global const int *places,
                       global const Term *filter PARAMETERS)
{
    Index apart = p.size / p.length;
    Share share;
    find_share(p, p.done * INNER > 1, &share);
    FOR_EACH_COLUMN(x, share) {
        Index number = (GROUP_ID << p.shift) + x;
        if (number >= p.columns)
            break;
        Column c;
        find_column(p, number, apart, &c);
        Index within = p.done > 1 ? c.start % p.done : 0;
        FOR_EACH_ROW(y, share, 1) {
            Index k = (c.start - within) * p.length + within + y * p.done;
            Term z = TRANSFORMED(y, x);
            if (!p.writes_result)
                SCRATCH(to, c, k) = p.filters ? filtered(z, filter, k) : z;
            else if (k < p.terms)
                write_term(out, p, tables, c, k, z, NEEDS_MIRROR ? TRANSFORMED(MIRROR_OF(k), x) : z,
                           PARAMETER);
        }
    }
}

/* ---- The kernels ---- */

#define BUFFERS \
    global Stored *restrict out, global Term *restrict to, global const Term *restrict from, \
    global const Term *restrict tables, global const int *restrict schedule, \
    global const Term *restrict filter

/* Steps past the filter's go back through the stages. */
INLINE int run_step(local Term *tiles, int base, Pass p, global const Term *tables,
                    global const int *schedule, int step)
{
    global const int *ints = schedule + p.stages + min(step, 2 * (int)p.n_stages - step) * STAGE_INTS;
    Stage s = {ints[STAGE_RADIX], ints[STAGE_STRIDE],  ints[STAGE_RECIPROCAL],
               p.shift,           p.length << p.shift, tables + ints[STAGE_TABLE]};
    return run_stage(tiles, base, s, step > p.n_stages);
}

KERNEL first(BUFFERS, Pass p PARAMETERS)
{
    local Term tiles[TILE];
    load_tile(tiles, from, p, tables ARGUMENTS);
    SYNC();
    int n = p.n_stages, base = 0;
    ROLLED for (int step = 0; step < (CONVOLVES ? 2 * n + 1 : n); step++) {
        if (step == n)
            filter_tile(tiles, p, schedule + p.places, filter);
        else
            base = run_step(tiles, base, p, tables, schedule, step);
        SYNC();
    }
    store_tile(tiles + base, out, to, p, tables, schedule + p.places, filter ARGUMENTS);
}

#ifdef REAL_FFT
/* After several passes a term and its mirror are in different tiles, so they meet here. A column
 * is one term. */
KERNEL second(BUFFERS, Pass p PARAMETERS)
{
    for (int x = ITEM; x < 1 << p.shift; x += GROUP) {
        Index number = (GROUP_ID << p.shift) + x;
        Column c;
        find_column(p, number, p.terms, &c);
        if (number < p.columns)
            write_term(out, p, tables, c, c.start, SCRATCH(from, c, c.start),
                       SCRATCH(from, c, MIRROR_OF(c.start)), PARAMETER);
    }
}
#endif
