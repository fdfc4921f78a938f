/* Cutting attention into tiles. A tile is some queries of some of the matrices, with every key that
 * they may see, so its softmax needs nothing from any other tile. The tiles' results are joined
 * along an axis that they have, and summed along one that they lack. */
#include "ops/library/attention.h"
#include "ops/library/slices.h"
#include "ops/library/strips.h"
#include "ops/library/views.h"

/* A tile's scores may be this share of the elements of the operands and the result. Each tile reads
 * its keys and values again, and with fewer queries that would begin to tell. */
enum { OPERANDS_SHARE = 8 };

/* Axes are counted from the end of the scores, as broadcasting aligns them. */
enum { KEY_AXIS = 1, QUERY_AXIS = 2 };

struct tiling {
    rill_scope *s;
    attention_fn *function;
    unsigned wanted;
    bool is_gradient;
    double most; /* scores in a tile */
};

struct tile {
    struct attention a;
    struct attention_operands in;
    rill_dims scores;
};

static bool is_wanted(const struct tiling *t, size_t i)
{
    return t->wanted & 1U << i;
}

static int64_t size_of(const struct tile *tile, size_t axis)
{
    return tile->scores.at[tile->scores.rank - axis];
}

/* Finds which of operand i's axes runs along an axis of the scores, if any does. */
static bool find_axis(const struct attention_operands *in, size_t i, size_t axis, size_t *own)
{
    const rill_tensor *x = in->at[i];
    while (i > RESULT)
        i = in->like[i];
    bool is_by_key = i == KEYS || i == VALUES;
    if (axis > x->rank || (axis == QUERY_AXIS && is_by_key) ||
        (axis == KEY_AXIS && !is_by_key && i != MASK))
        return false;
    *own = x->rank - (axis == KEY_AXIS && is_by_key ? 2 : axis);
    return x->dims[*own] != 1;
}

static struct tile part_of(rill_scope *s, const struct tile *whole, size_t axis, int64_t start,
                           int64_t stop)
{
    struct tile part = *whole;
    part.scores.at[part.scores.rank - axis] = stop - start;
    part.a.diagonal += axis == QUERY_AXIS ? start : 0;
    for (size_t i = 0, own; i < part.in.count; i++)
        if (find_axis(&whole->in, i, axis, &own))
            part.in.at[i] = between(s, part.in.at[i], own, start, stop);
    return part;
}

static void fail_all(const struct tiling *t, rill_tensor *error, rill_tensor *out[])
{
    for (size_t i = 0; t->wanted >> i; i++)
        out[i] = error;
}

/* A causal tile leaves out keys that come after its last query, whose gradients are 0. It does so
 * in a few large steps, so that the tiles can reuse each other's buffers. */
static void compute(const struct tiling *t, const struct tile *tile, rill_tensor *out[])
{
    rill_scope *s = t->s;
    int64_t keys = size_of(tile, KEY_AXIS), reach = tile->a.diagonal + size_of(tile, QUERY_AXIS);
    int64_t step = ROUND_UP(keys / 8 + 1, 64);
    int64_t kept =
        tile->a.is_causal && !tile->a.is_cached ? MIN(keys, ROUND_UP(reach, step)) : keys;
    struct tile part = part_of(s, tile, KEY_AXIS, 0, kept);
    rill_tensor *error = first_error(part.in.at, part.in.count);
    if (error) {
        fail_all(t, error, out);
        return;
    }
    t->function(s, &part.a, &part.in, t->wanted, out);
    for (size_t i = 0, own; kept < keys && i < part.in.count; i++)
        if (is_wanted(t, i) && find_axis(&tile->in, i, KEY_AXIS, &own))
            out[i] = embedded(s, out[i], tensor_shape(tile->in.at[i]),
                              &(struct cut){own, 0, kept, 1}, 1, 0);
}

/* The scores in one step along an axis. Each matrix counts its queries and keys if those are more,
 * because one that is broadcast gets a gradient for each. */
static double cost_of_step(const struct tile *tile, size_t axis)
{
    const rill_tensor *q = tile->in.at[QUERIES], *v = tile->in.at[VALUES];
    double queries = (double)size_of(tile, QUERY_AXIS), keys = (double)size_of(tile, KEY_AXIS);
    if (axis == QUERY_AXIS)
        return keys;
    size_t rank = tile->scores.rank;
    double width = (double)MAX(q->dims[q->rank - 1], v->dims[v->rank - 1]);
    return MAX(queries * keys, MAX(queries, keys) * width) *
           (double)span(dims_shape(&tile->scores), rank - axis + 1, rank - QUERY_AXIS);
}

/* Whether a tile computes something large from this operand, which is itself small. */
static bool is_delayed(const struct tiling *t, const struct tile *tile, size_t i, size_t axis)
{
    const rill_tensor *x = tile->in.at[i];
    size_t own;
    switch (i) {
    case QUERIES: return find_axis(&tile->in, QUERIES, axis, &own);
    case KEYS: return !is_delayed(t, tile, QUERIES, axis) && find_axis(&tile->in, KEYS, axis, &own);
    case LENGTH: return tile->a.is_cached;
    case MASK: return tile->a.is_masked && MIN(x->dims[x->rank - 2], x->dims[x->rank - 1]) == 1;
    default: return i == RESULT && t->is_gradient;
    }
}

static void divide(const struct tiling *t, const struct tile *tile, size_t axis,
                   rill_tensor *out[]);

static void divide_along(const struct tiling *t, const struct tile *whole, size_t axis,
                         rill_tensor *out[])
{
    const struct attention_operands *in = &whole->in;
    struct strips strips;
    size_t own;
    strips_begin(&strips, t->s, size_of(whole, axis), cost_of_step(whole, axis), t->most,
                 in->count);
    while (strips_next(&strips)) {
        struct tile part = part_of(t->s, whole, axis, strips.start, strips.stop);
        for (size_t i = 0; i < in->count; i++)
            if (is_delayed(t, whole, i, axis))
                part.in.at[i] = strips_delay(&strips, part.in.at[i]);
        divide(t, &part, axis - 1, out);
        for (size_t i = 0; i < in->count; i++)
            if (is_wanted(t, i))
                strips_keep(&strips, i, out[i], find_axis(in, i, axis, &own) ? own : STRIPS_SUMMED);
    }
    strips_end(&strips, out);
}

/* Cut `axis` and those after it, as far as is needed. */
static void divide(const struct tiling *t, const struct tile *tile, size_t axis, rill_tensor *out[])
{
    rill_tensor *error = first_error(tile->in.at, tile->in.count);
    if (error) {
        fail_all(t, error, out);
        return;
    }
    for (; axis > KEY_AXIS && shape_count(dims_shape(&tile->scores)); axis--) {
        int64_t size = size_of(tile, axis);
        if (size > 1 && (double)size * cost_of_step(tile, axis) > t->most) {
            divide_along(t, tile, axis, out);
            return;
        }
    }
    compute(t, tile, out);
}

/* A value's gradient is a weighted sum of the result's, and a part of that sum may overflow where
 * the whole does not. If the result's is that large, this is a power of two to scale it by, which
 * makes room for every query. Otherwise it is 1. */
static rill_tensor *room_for_sums(rill_scope *s, rill_tensor *g, int64_t queries)
{
    double shrunk = ldexp(1, -ilogb((double)queries) - 2);
    rill_tensor *size = F(abs, g);
    rill_tensor *is_large =
        AND(F(greater, size, N(dtypes[g->dtype].max * shrunk)), F(less, size, N(INFINITY)));
    return F(astype, IF(F(any, is_large, RILL_ALL_AXES, false), N(shrunk), N(1)), g->dtype);
}

static void divide_with_room(const struct tiling *t, struct tile *whole, rill_tensor *out[])
{
    rill_scope *s = t->s;
    rill_tensor **g = &whole->in.at[RESULT],
                *room = room_for_sums(s, *g, size_of(whole, QUERY_AXIS));
    *g = MUL(*g, room);
    divide(t, whole, whole->scores.rank, out);
    for (size_t i = 0; i < RESULT; i++)
        if (is_wanted(t, i))
            out[i] = DIV(out[i], room);
}

rill_shape attention_scores_shape(const struct attention_operands *in, const rill_tensor *widest,
                                  rill_dims *room)
{
    const rill_tensor *k = in->at[KEYS];
    dims_set(room, (rill_shape){widest->rank - 2, widest->dims});
    shape_broadcast(room, (rill_shape){k->rank - 2, k->dims});
    room->at[room->rank++] = widest->dims[widest->rank - 2];
    room->at[room->rank++] = k->dims[k->rank - 2];
    return dims_shape(room);
}

void attention_in_tiles(rill_scope *s, attention_fn *function, const struct attention *a,
                        const struct attention_operands *in, unsigned wanted, rill_tensor *out[])
{
    const rill_tensor *q = in->at[QUERIES], *y = in->at[RESULT];
    struct tile whole = {*a, *in};
    bool is_gradient = in->count > RESULT + 1 || wanted != 1U << RESULT;
    /* Values that have more matrices than the scores share those, but a gradient has its own. */
    attention_scores_shape(in, is_gradient ? y : q, &whole.scores);
    int64_t elements = tensor_count(y);
    for (size_t i = 0; i < MASK; i++)
        elements += tensor_count(in->at[i]);
    /* Each higher order about triples the temporaries. */
    int64_t most = MAX(elements / OPERANDS_SHARE, LEAST_TILE) / (in->count > RESULT + 1 ? 4 : 1);
    struct tiling t = {s, function, wanted, is_gradient, (double)most};
    s->unrecorded++;
    bool cuts_queries =
        (double)size_of(&whole, QUERY_AXIS) * cost_of_step(&whole, QUERY_AXIS) > t.most;
    if (cuts_queries && in->count == RESULT + 1 && is_wanted(&t, VALUES))
        divide_with_room(&t, &whole, out);
    else
        divide(&t, &whole, whole.scores.rank, out);
    s->unrecorded--;
}

rill_tensor *attention_decomposed(rill_scope *s, const struct attention *a,
                                  const struct attention_operands *in)
{
    rill_tensor *out[RESULT + 1];
    attention_in_tiles(s, attention_values, a, in, 1U << RESULT, out);
    return out[RESULT];
}
