/* Cutting attention into tiles. A tile is some queries of some of the matrices, with every key that
 * they may see, so its softmax needs nothing from any other tile. The tiles' results are joined
 * along an axis that they have, and summed along one that they lack. */
#include "ops/library/attention.h"
#include "ops/library/room.h"
#include "ops/library/slices.h"
#include "ops/library/tiles.h"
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
};

struct block {
    struct attention a;
    struct attention_operands in;
    rill_dims scores;
};

static bool is_wanted(const struct tiling *t, size_t i)
{
    return t->wanted & 1U << i;
}

static int64_t size_of(const struct block *tile, size_t axis)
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

static struct block part_of(rill_scope *s, const struct block *whole, size_t axis, int64_t start,
                            int64_t stop)
{
    struct block part = *whole;
    part.scores.at[part.scores.rank - axis] = stop - start;
    part.a.diagonal += axis == QUERY_AXIS ? start : 0;
    for (size_t i = 0, own; i < part.in.count; i++)
        if (find_axis(&whole->in, i, axis, &own))
            part.in.at[i] = between(s, part.in.at[i], own, start, stop);
    return part;
}

/* A causal tile leaves out keys that come after its last query, whose gradients are 0. It does so
 * in a few large steps, so that the tiles can reuse each other's buffers. */
static void compute(const struct tiling *t, const struct block *tile, rill_tensor *out[])
{
    rill_scope *s = t->s;
    int64_t keys = size_of(tile, KEY_AXIS), reach = tile->a.diagonal + size_of(tile, QUERY_AXIS);
    int64_t step = ROUND_UP(keys / 8 + 1, 64);
    int64_t kept =
        tile->a.is_causal && !tile->a.is_cached ? MIN(keys, ROUND_UP(reach, step)) : keys;
    struct block part = part_of(s, tile, KEY_AXIS, 0, kept);
    rill_tensor *error = first_error(part.in.at, part.in.count);
    for (size_t i = 0; error && t->wanted >> i; i++)
        out[i] = error;
    if (error)
        return;
    t->function(s, &part.a, &part.in, t->wanted, out);
    for (size_t i = 0, own; kept < keys && i < part.in.count; i++)
        if (is_wanted(t, i) && find_axis(&tile->in, i, KEY_AXIS, &own))
            out[i] = embedded(s, out[i], tensor_shape(tile->in.at[i]),
                              &(struct cut){own, 0, kept, 1}, 1, 0);
}

/* The scores in one step along an axis. Each matrix counts its queries and keys if those are more,
 * because one that is broadcast gets a gradient for each. */
static double cost_of_step(const struct block *tile, size_t axis)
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
static bool is_delayed(const struct tiling *t, const struct block *tile, size_t i, size_t axis)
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

/* Cut the outer axes first, until a tile has at most `most` scores. Returns the last axis that is
 * cut, or 0. */
static size_t choose_size(const struct block *whole, double most, rill_dims *size)
{
    size_t last = 0;
    *size = whole->scores;
    for (size_t axis = size->rank; axis > KEY_AXIS && shape_count(dims_shape(size)); axis--) {
        int64_t *length = &size->at[size->rank - axis];
        *length = tile_length(*length, cost_of_step(whole, axis), most);
        last = *length < size_of(whole, axis) ? axis : last;
    }
    return last;
}

/* A gradient is linear in the last operand. Each of its terms has a weight, which is at most 1. */
static rill_tensor *make_room(rill_scope *s, struct block *whole)
{
    rill_tensor **in = whole->in.at, *factors[MOST_ATTENTION_OPERANDS];
    size_t n = 0, last = whole->in.count - 1;
    for (size_t i = last + 1; i-- > 0;)
        if (i != MASK && i != LENGTH)
            factors[n++] = in[i];
    double terms = (double)tensor_count(in[RESULT]) * 2 * fmax(fabs(whole->a.scale), 1);
    rill_tensor *room = room_for_sum(s, factors, n, terms);
    in[last] = room_made(s, in[last], room);
    return room;
}

static void compute_in_tiles(const struct tiling *t, struct block *whole, const rill_dims *size,
                             size_t last_cut, rill_tensor *out[])
{
    rill_scope *s = t->s;
    rill_tensor *room = t->is_gradient ? make_room(s, whole) : NULL;
    const struct attention_operands *in = &whole->in;
    size_t rank = size->rank, axes[MAX_RANK];
    struct tiles tiles;
    tiles_begin(&tiles, s, dims_shape(&whole->scores), size, in->count);
    tiles_widen(&tiles, shape_count(dims_shape(size)));
    while (tiles_next(&tiles)) {
        struct block part = *whole;
        for (size_t at = 0; at <= rank - last_cut; at++)
            part = part_of(s, &part, rank - at, tiles.tile.start[at],
                           tiles.tile.start[at] + tiles.tile.size.at[at]);
        for (size_t i = 0; i < in->count; i++)
            if (is_delayed(t, whole, i, last_cut))
                part.in.at[i] = tile_delay(s, &tiles.tile, part.in.at[i]);
        compute(t, &part, out);
        for (size_t i = 0; i < in->count; i++) {
            for (size_t at = 0, own; at < rank; at++)
                axes[at] = find_axis(in, i, rank - at, &own) ? own : TILES_SUMMED;
            tiles_keep(&tiles, i, is_wanted(t, i) ? out[i] : NULL, axes);
        }
    }
    tiles_end(&tiles, out);
    for (size_t i = 0; i < in->count; i++)
        if (is_wanted(t, i))
            out[i] = room_undone(s, out[i], room);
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
    struct block whole = {*a, *in};
    bool is_gradient = in->count > RESULT + 1 || wanted != 1U << RESULT;
    /* Values that have more matrices than the scores share those, but a gradient has its own. */
    attention_scores_shape(in, is_gradient ? y : q, &whole.scores);
    int64_t elements = tensor_count(y);
    for (size_t i = 0; i < MASK; i++)
        elements += tensor_count(in->at[i]);
    /* Each higher order about triples the temporaries. */
    int64_t most = MAX(elements / OPERANDS_SHARE, LEAST_TILE) / (in->count > RESULT + 1 ? 4 : 1);
    struct tiling t = {s, function, wanted, is_gradient};
    rill_dims size;
    size_t last_cut = first_error(in->at, in->count) ? 0 : choose_size(&whole, (double)most, &size);
    s->unrecorded++;
    if (last_cut)
        compute_in_tiles(&t, &whole, &size, last_cut, out);
    else
        compute(&t, &whole, out);
    s->unrecorded--;
}

rill_tensor *attention_decomposed(rill_scope *s, const struct attention *a,
                                  const struct attention_operands *in)
{
    rill_tensor *out[RESULT + 1];
    attention_in_tiles(s, attention_values, a, in, 1U << RESULT, out);
    return out[RESULT];
}
