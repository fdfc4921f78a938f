/* FlashAttention. A group has a tile of queries, and goes through the keys a tile at a time. It
 * keeps each query's largest score so far, and scales its sums down when that grows, so no score
 * is ever stored. A work-item has ROWS queries, and for those KEYS scores and COLUMNS results.
 *
 * The host defines DEPTH and WIDTH, which are the sizes rounded up to powers of two; the tiles' runs
 * (see tiles.cl); the types of the cache and the mask; and HAS_MASK, ADDS_MASK, HAS_LENGTHS and
 * IS_CAUSAL. */
#define COLUMNS (WIDTH / ACROSS)
#define COLUMN_RUN RUN_OF(COLUMNS)
#define Q_LINES (DOWN * ROWS)
#define Q_DEPTH DEPTH
#define K_LINES (ACROSS * KEYS)
#define K_DEPTH DEPTH
#define V_LINES WIDTH
#define V_DEPTH K_LINES
#define HIDES (HAS_MASK || IS_CAUSAL)

/* The gaps spread neighbouring items over the memory's banks. */
#define WEIGHTS_AT(key) ((key) * Q_LINES + (key) / KEYS * 4)
#define SHARE_LEAD (Q_LINES + 4)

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

typedef struct {
    float plain, scaled, bias;
} Score;

INLINE Score wide_score(const Attention *p, const Head *h, Index query, Index key, float bias)
{
    Score score = {0, 0, bias};
    ROLLED for (Index i = 0; i < p->k; i++)
        wide_add(&score.plain, &score.scaled,
                 h->queries[query * p->queries.line_step + i * p->queries.term_step],
                 CACHE_WIDEN(h->keys[key * p->keys.line_step + i * p->keys.term_step]));
    return score;
}

/* In halves, since two biases may be further apart than a float can be. */
INLINE float excess(Score a, Score b, float scale)
{
    float high = (a.scaled - b.scaled) * (UP_BY / 2) * scale * UP_BY;
    return 2 * (high + (a.plain - b.plain) / 2 * scale + (a.bias / 2 - b.bias / 2));
}

#define FOR_EACH_SEEN(query) \
    ROLLED for (Index key = 0; key < h->length; key++) if ((bias = bias_of(p, h, query, key)) != -INFINITY)
#define COLUMN_OF(j) ((j) / COLUMN_RUN * (ACROSS * COLUMN_RUN) + ITEM_ACROSS * COLUMN_RUN + (j) % COLUMN_RUN)

/* As in the tiles, values that are not finite count as 0 if a query may not see them. */
INLINE void attend_widely(float results[COLUMNS], const Attention *p, const Head *h, Index query,
                          float scale)
{
    Score best = {0, 0, -INFINITY};
    float bias, total = 0, scaled[COLUMNS];
    FOR_EACH_SEEN(query) {
        Score score = wide_score(p, h, query, key, bias);
        if (best.bias == -INFINITY || excess(score, best, scale) > 0)
            best = score;
        if (isnan(score.scaled + bias)) {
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

/* ---- The tiles ---- */

/* A tile whose first line and term are given. What lies past `lines` or `terms` is zeros. */
#define LOAD_TILE(X, Type, WIDEN, from, matrices, first_line, lines, first_term, terms) \
    FOR_EACH_LOAD(X) { \
        Index line = first_line + LINE_OF(X, j), term = first_term + TERM_OF(X, j); \
        Type stored[X##_RUN]; \
        UNROLL for (int r = 0; r < X##_RUN; r++) \
            stored[r] = 0; \
        if (line < lines && term < terms) \
            READ_RUN(Type, stored, global, from + line * matrices.line_step + term * matrices.term_step, \
                     X##_RUN); \
        UNROLL for (int r = 0; r < X##_RUN; r++) \
            loaded[j * X##_RUN + r] = WIDEN(stored[r]); \
    }
#define LOAD_KEYS(first) LOAD_TILE(K, CACHE_TYPE, CACHE_WIDEN, h->keys, p->keys, first, end, 0, p->k)
#define LOADED(X) (LOADS(X) * X##_RUN)

/* A length that is out of range is taken for 0, and the first such is reported. */
INLINE Index length_of(const Attention *p, global const long *lengths, const Index place[BATCH_AXES],
                       global uint *faults)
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

KERNEL first(global float *restrict out, global const float *restrict queries,
             global const CACHE_TYPE *restrict keys, global const CACHE_TYPE *restrict values,
             global const MASK_TYPE *restrict mask, global const long *lengths, global uint *faults,
             Attention attention PARAMETERS)
{
    local float query_tile[TILE_SIZE(Q)] __attribute__((aligned(16)));
    local float cache_tile[GREATER(TILE_SIZE(K), TILE_SIZE(V))] __attribute__((aligned(16)));
    local float weights[WEIGHTS_AT(K_LINES)] __attribute__((aligned(16)));
    local float shares[ACROSS * SHARE_LEAD] __attribute__((aligned(16))); /* of a query's items */
    local int has_others; /* values that are not finite */
    const Attention *p = &attention;
    /* With a causal mask the last queries take longest, so they start first. */
    Index down = (p->m + Q_LINES - 1) / Q_LINES, top = (down - 1 - GROUP_ID % down) * Q_LINES;
    Index place[BATCH_AXES];
    find_matrix(place, &p->batch, GROUP_ID / down);
    Index length = length_of(p, lengths, place, faults);
    const Head head = {queries + start_of(&p->queries, place), keys + start_of(&p->keys, place),
                       values + start_of(&p->values, place), mask + start_of(&p->mask, place),
                       length, p->diagonal + (HAS_LENGTHS ? length : 0)};
    const Head *h = &head;
    Index end = IS_CAUSAL ? min(length, h->last_seen + min(top + Q_LINES, p->m)) : length;
    int row = ITEM_DOWN * ROWS, own_key = ITEM_ACROSS * KEYS;
    float scale = PARAMETER, loaded[GREATER(LOADED(Q), GREATER(LOADED(K), LOADED(V)))];
    if (ITEM == 0)
        has_others = 0;
    LOAD_TILE(Q, float, , h->queries, p->queries, top, p->m, 0, p->k)
    STORE_TILE(Q, query_tile, loaded)
    LOAD_KEYS(0)

    float most[ROWS], totals[ROWS], sums[ROWS][COLUMNS], others = 0;
    UNROLL for (int i = 0; i < ROWS; i++) {
        most[i] = -INFINITY, totals[i] = 0;
        UNROLL for (int j = 0; j < COLUMNS; j++)
            sums[i][j] = 0;
    }
    ROLLED for (Index done = 0; done < end; done += K_LINES) {
        STORE_TILE(K, cache_tile, loaded)
        SYNC();
        LOAD_TILE(V, CACHE_TYPE, CACHE_WIDEN, h->values, p->values, 0, p->width, done, end)
        float scores[KEYS][ROWS], own[ROWS], shrink[ROWS];
        UNROLL for (int i = 0; i < KEYS * ROWS; i++)
            scores[i / ROWS][i % ROWS] = 0;
        ROLLED for (int first = 0; first < p->k; first += 8) {
            local const float *of_queries = query_tile + TERM_AT(Q, (uint)first) + row;
            local const float *of_keys = cache_tile + TERM_AT(K, (uint)first) + own_key;
            UNROLL for (int term = 0; term < 8; term++) {
                float left[ROWS], right[KEYS];
                READ_RUNS(left, of_queries + TERM_AT(Q, term), ROWS, RUN_OF(ROWS));
                READ_RUNS(right, of_keys + TERM_AT(K, term), KEYS, RUN_OF(KEYS));
                UNROLL for (int j = 0; j < KEYS; j++)
                    UNROLL for (int i = 0; i < ROWS; i++)
                        scores[j][i] = multiply_add(left[i], right[j], scores[j][i]);
            }
        }

        /* A score that is seen and is not finite becomes NaN, which reaches the query's results. */
        UNROLL for (int i = 0; i < ROWS; i++)
            own[i] = -INFINITY;
        UNROLL for (int j = 0; j < KEYS; j++) {
            UNROLL for (int i = 0; i < ROWS; i++) {
                float bias = bias_of(p, h, min(top + row + i, p->m - 1), done + own_key + j);
                float score = scores[j][i] * scale + bias;
                scores[j][i] = bias == -INFINITY ? bias : multiply_add(score, 0, score);
                own[i] = scores[j][i] > own[i] ? scores[j][i] : own[i];
            }
        }
#define WRITE_ROWS(to, from) \
    UNROLL for (int i = 0; i < ROWS; i += RUN_OF(ROWS)) write_run((to) + row + i, (from) + i, RUN_OF(ROWS))
#define READ_ROWS(to, from) READ_RUNS(to, (from) + row, ROWS, RUN_OF(ROWS))
        WRITE_ROWS(shares + ITEM_ACROSS * SHARE_LEAD, own);
        SYNC();
        UNROLL for (int i = 0; i < ROWS; i++)
            shrink[i] = most[i];
        UNROLL for (int other = 0; other < ACROSS; other++) {
            READ_ROWS(own, shares + other * SHARE_LEAD);
            UNROLL for (int i = 0; i < ROWS; i++)
                most[i] = fmax(most[i], own[i]);
        }
        UNROLL for (int i = 0; i < ROWS; i++) {
            own[i] = most[i] == -INFINITY ? 0 : most[i];
            shrink[i] = EXP(shrink[i] - own[i]);
            totals[i] *= shrink[i];
        }
        UNROLL for (int j = 0; j < KEYS; j++) {
            UNROLL for (int i = 0; i < ROWS; i++)
                totals[i] += scores[j][i] = EXP(scores[j][i] - own[i]);
            WRITE_ROWS(weights + WEIGHTS_AT(own_key) + j * Q_LINES, scores[j]);
        }
#if HIDES /* a weight of 0 would not cancel an infinity */
        FOR_EACH_LOAD(V) {
            UNROLL for (int r = j * V_RUN; r < (j + 1) * V_RUN; r++) {
                others = multiply_add(loaded[r], 0, others);
                loaded[r] = isfinite(loaded[r]) ? loaded[r] : 0;
            }
        }
#endif
        STORE_TILE(V, cache_tile, loaded)
        SYNC();
        LOAD_KEYS(done + K_LINES)

        UNROLL for (int i = 0; i < ROWS; i++)
            UNROLL for (int j = 0; j < COLUMNS; j++)
                sums[i][j] *= shrink[i];
        ROLLED for (int first = 0; first < min(end - done, (Index)K_LINES); first += 8) {
            local const float *of_weights = weights + WEIGHTS_AT((uint)first);
            local const float *of_values = cache_tile + TERM_AT(V, (uint)first) + COLUMN_OF(0);
            UNROLL for (int key = 0; key < 8; key++) {
                float right[COLUMNS];
                READ_ROWS(own, of_weights + WEIGHTS_AT(key));
                READ_RUNS(right, of_values + TERM_AT(V, key), COLUMNS, ACROSS * COLUMN_RUN);
                UNROLL for (int i = 0; i < ROWS; i++)
                    UNROLL for (int j = 0; j < COLUMNS; j++)
                        sums[i][j] = multiply_add(own[i], right[j], sums[i][j]);
            }
        }
        SYNC();
    }

    SYNC();
    WRITE_ROWS(shares + ITEM_ACROSS * SHARE_LEAD, totals);
    if (isnan(others))
        atomic_or(&has_others, 1);
    SYNC();
    out += start_of(&p->out, place);
    ROLLED for (int i = 0; i < ROWS && top + row + i < p->m; i++) {
        float total = 0, results[COLUMNS], probe = 0;
        UNROLL for (int other = 0; other < ACROSS; other++)
            total += shares[other * SHARE_LEAD + row + i];
        float share = total == 0 ? 0 : 1 / total;
        UNROLL for (int j = 0; j < COLUMNS; j++)
            probe = multiply_add(results[j] = sums[0][j] * share, 0, probe);
        UNROLL for (int j = COLUMNS; j < ROWS * COLUMNS; j++) /* so that every index is a constant */
            sums[j / COLUMNS - 1][j % COLUMNS] = sums[j / COLUMNS][j % COLUMNS];
        if (isnan(probe))
            attend_widely(results, p, h, top + row + i, scale);
        if (HIDES && has_others)
            pass_on(results, p, h, top + row + i);
        UNROLL for (int j = 0; j < COLUMNS; j++)
            if (COLUMN_OF(j) < p->width)
                out[(top + row + i) * p->out.line_step + COLUMN_OF(j)] = results[j];
    }
}
