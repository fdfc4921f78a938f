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

INLINE Term read_term(Pass p, global const Term *tables, Column c, Index j PARAMETERS)
{
#if defined(FFT)
    Term z = OPERAND(c, j, p.n);
    return p.is_inverse ? conjugate(z) : z;
#elif defined(REAL_FFT)
    Part first = OPERAND(c, IS_PAIRED ? 2 * j : j, p.n);
    return (Term)(first, IS_PAIRED ? OPERAND(c, 2 * j + 1, p.n) : 0);
#else
    Index given = p.n / 2 + 1;
    Term a = OPERAND(c, j < given ? j : p.n - j, given);
    a.y = j == 0 ? 0 : j < given ? -a.y : a.y;
    if (!IS_PAIRED)
        return a;
    Term b = OPERAND(c, p.terms - j, given);
    return unpaired(p, tables, a, (Term)(b.x, j == 0 ? 0 : b.y), j);
#endif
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

/* Neighbouring items take neighbours in global memory: across the columns, or else down each. */
INLINE void find_share(Pass p, bool is_across, Share *share)
{
    enum { WARP = 32 };
    int down = max(GROUP >> p.shift, 1);
    if (!is_across)
        down = max(down, min(1 << (32 - clz((int)p.length - 1)), min((int)WARP, GROUP)));
    int bits = 31 - clz(is_across ? GROUP / down : down);
    int near = ITEM & ((1 << bits) - 1), far = ITEM >> bits;
    share->column = is_across ? near : far;
    share->columns_apart = GROUP / down;
    share->row = is_across ? far : near;
    share->rows_apart = down;
}

#define FOR_EACH_COLUMN(x, share) \
    ROLLED for (int x = share.column; x < 1 << p.shift; x += share.columns_apart)
#define FOR_EACH_ROW(y, share) for (int y = share.row; y < p.length; y += share.rows_apart)
#define TERM(y, x) tile[slot_of(((y) << p.shift) + (x))]

INLINE Term loaded(global const Term *from, Pass p, global const Term *tables, Column c,
                   Index j PARAMETERS)
{
    if (!p.reads_operand)
        return SCRATCH(from, c, j);
    if (j >= p.terms)
        return 0;
    Term z = read_term(p, tables, c, j ARGUMENTS);
    return IS_PADDED ? times(z, tables[p.chirp + j]) : z;
}

INLINE void load_tile(local Term *tile, global const Term *from, Pass p,
                      global const Term *tables PARAMETERS)
{
    Index apart = p.size / p.length;
    Share share;
    find_share(p, apart * INNER > 1, &share);
    FOR_EACH_COLUMN(x, share) {
        Index number = (GROUP_ID << p.shift) + x;
        Column c;
        find_column(p, number, apart, &c);
        Index turn = p.done > 1 ? c.start % p.done * (apart / p.done) : 0;
        FOR_EACH_ROW(y, share) {
            Term z = 0;
            if (number < p.columns)
                z = loaded(from, p, tables, c, c.start + y * apart ARGUMENTS);
            TERM(y, x) = p.done > 1 ? times(z, root_of(tables, p.turns, y * turn)) : z;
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
        FOR_EACH_ROW(y, share) {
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
