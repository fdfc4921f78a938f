/* What the two forms of FlashAttention share. Each goes through the keys a tile at a time, keeps
 * each query's largest score so far, and scales its sums down when that grows. So no score is ever
 * stored. A work-item has ROWS queries, and COLUMNS of their results.
 *
 * The host defines DEPTH and WIDTH, which are the sizes rounded up to powers of two; the types of
 * the cache and the mask; and HAS_MASK, ADDS_MASK, HAS_LENGTHS and IS_CAUSAL. */
#define COLUMNS (WIDTH / ACROSS)
#define COLUMN_RUN RUN_OF(COLUMNS)
#define HIDES (HAS_MASK || IS_CAUSAL)

/* One matrix of the batch. The first query sees no key after `last_seen`. */
typedef struct {
    global const float *queries;
    global const CACHE_TYPE *keys, *values;
    global const MASK_TYPE *mask;
    Index length, last_seen;
} Head;

/* What is added to a score: -infinity if the key is hidden. */
INLINE float bias_of(const Attention *p, const Head *h, Index query, Index key)
{
    if (key >= h->length || (IS_CAUSAL && key > h->last_seen + query))
        return -INFINITY;
#if HAS_MASK
    MASK_TYPE given = h->mask[query * p->mask.line_step + key * p->mask.term_step];
    return ADDS_MASK ? given : given != 0 ? 0 : -INFINITY;
#else
    return 0;
#endif
}

INLINE float value_at(const Attention *p, const Head *h, Index key, Index column)
{
    return CACHE_WIDEN(h->values[key * p->values.term_step + column * p->values.line_step]);
}

/* ---- A query whose scores or sums leave the range of floats is done again, by each of its items
 * alone, with wide sums. ---- */

typedef float4 Score; /* the plain and scaled parts of a wide sum, and then a bias */

INLINE Score wide_score(const Attention *p, const Head *h, Index query, Index key, float bias)
{
    float plain = 0, scaled = 0;
    ROLLED for (Index i = 0; i < p->k; i++)
        wide_add(&plain, &scaled,
                 h->queries[query * p->queries.line_step + i * p->queries.term_step],
                 CACHE_WIDEN(h->keys[key * p->keys.line_step + i * p->keys.term_step]));
    return (Score)(plain, scaled, bias, 0);
}

/* In halves, since two biases may be further apart than a float can be. */
INLINE float excess(Score a, Score b, float scale)
{
    float high = (a.y - b.y) * (UP_BY / 2) * scale * UP_BY;
    return 2 * (high + (a.x - b.x) / 2 * scale + (a.z / 2 - b.z / 2));
}

#define FOR_EACH_SEEN(query) \
    ROLLED for (Index key = 0; key < h->length; key++) \
        if ((bias = bias_of(p, h, query, key)) != -INFINITY)
#define COLUMN_OF(j) \
    ((j) / COLUMN_RUN * (ACROSS * COLUMN_RUN) + ITEM_ACROSS * COLUMN_RUN + (j) % COLUMN_RUN)

/* As in the tiles, values that are not finite count as 0 if a query may not see them. */
INLINE void attend_widely(float results[COLUMNS], const Attention *p, const Head *h, Index query,
                          float scale)
{
    Score best = -INFINITY;
    float bias, total = 0, scaled[COLUMNS];
    FOR_EACH_SEEN(query) {
        Score score = wide_score(p, h, query, key, bias);
        if (best.z == -INFINITY || excess(score, best, scale) > 0)
            best = score;
        if (isnan(score.y + bias)) {
            total = NAN;
            break;
        }
    }
    UNROLL for (int j = 0; j < COLUMNS; j++)
        results[j] = scaled[j] = 0;
    FOR_EACH_SEEN(query) {
        if (isnan(total))
            break;
        float weight = EXP(excess(wide_score(p, h, query, key, bias), best, scale));
        total += weight;
        UNROLL for (int j = 0; j < COLUMNS; j++) {
            float value = value_at(p, h, key, min((Index)COLUMN_OF(j), p->width - 1));
            wide_add(results + j, scaled + j, weight, HIDES && !isfinite(value) ? 0 : value);
        }
    }
    UNROLL for (int j = 0; j < COLUMNS; j++)
        results[j] = wide_value(results[j] / total, scaled[j] / total);
}

/* Add the infinities and NaNs among the values that the query sees. */
INLINE void pass_on(float results[COLUMNS], const Attention *p, const Head *h, Index query)
{
    float bias;
    FOR_EACH_SEEN(query) {
        UNROLL for (int j = 0; j < COLUMNS; j++) {
            float value = value_at(p, h, key, min((Index)COLUMN_OF(j), p->width - 1));
            results[j] += isfinite(value) ? -0.0f : value;
        }
    }
}

/* ---- Starting and ending ---- */

/* A length that is out of range is taken for 0, and the first such is reported. */
INLINE Index length_of(const Attention *p, global const long *lengths,
                       const Index place[BATCH_AXES], global uint *faults)
{
    long length = HAS_LENGTHS ? lengths[start_of(&p->lengths, place)] : p->n;
    if (!HAS_LENGTHS || (ulong)length <= (ulong)p->n)
        return length;
    if (ITEM == 0 && claim_fault(faults, p->ticket, 0)) {
        Index other[BATCH_AXES], matrix = 0;
        do
            find_matrix(other, &p->batch, matrix++);
        while ((ulong)(length = lengths[start_of(&p->lengths, other)]) <= (ulong)p->n);
        name_fault(faults, p->ticket, length);
    }
    return 0;
}

#define ATTENDING \
    global float *restrict out, global const float *restrict queries, \
    global const CACHE_TYPE *restrict keys, global const CACHE_TYPE *restrict values, \
    global const MASK_TYPE *restrict mask, global const long *lengths, global uint *faults, \
    Attention attention

/* The group's queries start at `top`, and see no key from `end` on. With a causal mask the last
 * queries take longest, so they start first. */
#define FIND_HEAD \
    const Attention *p = &attention; \
    Index down = (p->m + DOWN * ROWS - 1) / (DOWN * ROWS), place[BATCH_AXES]; \
    Index top = (down - 1 - GROUP_ID % down) * (DOWN * ROWS); \
    find_matrix(place, &p->batch, GROUP_ID / down); \
    Index length = length_of(p, lengths, place, faults); \
    const Head head = {queries + start_of(&p->queries, place), keys + start_of(&p->keys, place), \
                       values + start_of(&p->values, place), mask + start_of(&p->mask, place), \
                       length, p->diagonal + (HAS_LENGTHS ? length : 0)}; \
    const Head *h = &head; \
    Index end = IS_CAUSAL ? min(length, h->last_seen + min(top + DOWN * ROWS, p->m)) : length; \
    float scale = PARAMETER; \
    out += start_of(&p->out, place)

/* `results` are sums of values, whose weights add up to `total`. If it `has_others`, some value
 * was not finite, and has been left out. */
INLINE void finish_query(global float *out, const Attention *p, const Head *h, Index query,
                         float scale, float results[COLUMNS], float total, bool has_others)
{
    float share = total == 0 ? 0 : 1 / total;
    int doubts = 0;
    UNROLL for (int j = 0; j < COLUMNS; j++)
        doubts |= !isfinite(results[j] *= share);
    if (doubts)
        attend_widely(results, p, h, query, scale);
    if (HIDES && has_others)
        pass_on(results, p, h, query);
    UNROLL for (int j = 0; j < COLUMNS; j++)
        if (COLUMN_OF(j) < p->width)
            out[query * p->out.line_step + COLUMN_OF(j)] = results[j];
}
