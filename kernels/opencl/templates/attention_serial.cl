/* FlashAttention for a lone work-item. Its ROWS queries lie along a vector, and it takes KEYS keys
 * at a time. */
#define Vector PASTE(float, ROWS)
#define LANE(vectors, i, row) ((float *)(vectors))[(i) * ROWS + (row)]
#define HELD 8 /* vectors of sums, in registers */

/* Adds `count` vectors, times their own factors, to each of HELD sums. */
#pragma OPENCL FP_CONTRACT ON
INLINE void add_products(Vector *sums, const Vector *vectors, int count, const float *factors,
                         int vectors_apart, int sums_apart)
{
    Vector held[HELD];
#pragma unroll
    for (int j = 0; j < HELD; j++)
        held[j] = sums[j];
    for (long i = 0; i < count; i++) {
#pragma unroll
        for (int j = 0; j < HELD; j++)
            held[j] = vectors[i] * factors[i * vectors_apart + j * sums_apart] + held[j];
    }
#pragma unroll
    for (int j = 0; j < HELD; j++)
        sums[j] = held[j];
}
#pragma OPENCL FP_CONTRACT OFF

INLINE void copy_line(float *to, global const CACHE_TYPE *from, Index count, Index step)
{
    if (step == 1) {
        for (Index i = 0; i < count; i++)
            to[i] = CACHE_WIDEN(from[i]);
    } else {
        for (Index i = 0; i < count; i++)
            to[i] = CACHE_WIDEN(from[i * step]);
    }
}

INLINE Vector biases_of(const Attention *p, const Head *h, Index top, Index key)
{
    if ((!HAS_MASK || p->mask.line_step == 0) && (!IS_CAUSAL || key <= h->last_seen + top))
        return bias_of(p, h, top, key);
    Vector biases;
    for (int i = 0; i < ROWS; i++)
        LANE(&biases, 0, i) = bias_of(p, h, min(top + i, p->m - 1), key);
    return biases;
}

KERNEL first(ATTENDING PARAMETERS)
{
    FIND_HEAD;
    Vector own_queries[DEPTH], scores[KEYS + 1], sums[WIDTH], most = -INFINITY, totals = 0;
    float own_keys[KEYS * DEPTH], own_values[KEYS * WIDTH];
    int has_others = 0;
    for (int i = 0; i < ROWS; i++)
        for (Index term = 0; term < p->k; term++)
            LANE(own_queries, term, i) = h->queries[min(top + i, p->m - 1) * p->queries.line_step +
                                                    term * p->queries.term_step];
    for (int j = 0; j < WIDTH; j++)
        sums[j] = 0;
    for (int i = 0; i < KEYS * WIDTH; i++)
        own_values[i] = 0;
    for (Index done = 0; done < end; done += KEYS) {
        int count = min(end - done, (Index)KEYS), padded = (count + HELD - 1) / HELD * HELD;
        for (int j = 0; j < padded; j++) {
            Index key = done + min(j, count - 1);
            copy_line(own_keys + j * DEPTH, h->keys + key * p->keys.line_step, p->k,
                      p->keys.term_step);
            copy_line(own_values + j * WIDTH, h->values + key * p->values.term_step, p->width,
                      p->values.line_step);
            scores[j] = 0;
        }
        /* A weight of 0 would not cancel an infinity. */
        for (int i = 0; HIDES && i < count * WIDTH; i++) {
            has_others |= !(fabs(own_values[i]) < INFINITY);
            own_values[i] = fabs(own_values[i]) < INFINITY ? own_values[i] : 0;
        }
        for (int j = 0; j < padded; j += HELD)
            add_products(scores + j, own_queries, p->k, own_keys + j * DEPTH, 1, DEPTH);

        /* A score that is seen and is not finite becomes NaN, which reaches the query's results.
         * The old largest score follows the new ones, and becomes the factor of the old sums. */
        scores[count] = most;
        for (int j = 0; j < count; j++) {
            Vector bias = biases_of(p, h, top, done + j), score = scores[j] * scale + bias;
            scores[j] = bias == -INFINITY ? bias : score * 0 + score;
            most = scores[j] > most ? scores[j] : most;
        }
        for (int j = 0; j <= count; j++)
            scores[j] -= most == -INFINITY ? (Vector)(0) : most;
        for (int i = 0; i < (count + 1) * ROWS; i++)
            LANE(scores, 0, i) = EXP(LANE(scores, 0, i));
        totals *= scores[count];
        for (int j = 0; j < count; j++)
            totals += scores[j];
        for (int j = 0; j < WIDTH; j++)
            sums[j] *= scores[count];
        for (int j = 0; j < p->width; j += HELD)
            add_products(sums + j, scores, count, own_values + j, WIDTH, 1);
    }
    for (int i = 0; i < ROWS && top + i < p->m; i++) {
        float results[WIDTH];
        for (int j = 0; j < WIDTH; j++)
            results[j] = LANE(sums, j, i);
        finish_query(out, p, h, top + i, scale, results, LANE(&totals, 0, i), has_others);
    }
}
