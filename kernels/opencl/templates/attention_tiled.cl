/* FlashAttention for a GPU. The group's DOWN by ACROSS items share tiles of the queries, keys and
 * values in local memory, and each finds the scores of KEYS keys at a time. */
#define Q_LINES (DOWN * ROWS)
#define Q_DEPTH DEPTH
#define K_LINES (ACROSS * KEYS)
#define K_DEPTH DEPTH
#define V_LINES WIDTH
#define V_DEPTH K_LINES

/* The gaps spread neighbouring items over the memory's banks. */
#define WEIGHTS_AT(key) ((key) * Q_LINES + (key) / KEYS * 4)
#define SHARE_LEAD (Q_LINES + 4)

/* A tile whose first line and term are given. What lies past `lines` or `terms` is zeros. */
#define LOAD_TILE(X, Type, WIDEN, from, matrices, first_line, lines, first_term, terms) \
    FOR_EACH_LOAD(X) { \
        Index line = first_line + LINE_OF(X, j), term = first_term + TERM_OF(X, j); \
        Type stored[X##_RUN]; \
        UNROLL for (int r = 0; r < X##_RUN; r++) \
            stored[r] = 0; \
        if (line < lines && term < terms) \
            READ_RUN(Type, stored, global, \
                     from + line * matrices.line_step + term * matrices.term_step, X##_RUN); \
        UNROLL for (int r = 0; r < X##_RUN; r++) \
            loaded[j * X##_RUN + r] = WIDEN(stored[r]); \
    }
#define LOAD_KEYS(first) \
    LOAD_TILE(K, CACHE_TYPE, CACHE_WIDEN, h->keys, p->keys, first, end, 0, p->k)
#define LOADED(X) (LOADS(X) * X##_RUN)

KERNEL first(ATTENDING PARAMETERS)
{
    local float query_tile[TILE_SIZE(Q)] __attribute__((aligned(16)));
    local float cache_tile[GREATER(TILE_SIZE(K), TILE_SIZE(V))] __attribute__((aligned(16)));
    local float weights[WEIGHTS_AT(K_LINES)] __attribute__((aligned(16)));
    local float shares[ACROSS * SHARE_LEAD] __attribute__((aligned(16))); /* of a query's items */
    local int has_others; /* values that are not finite */
    FIND_HEAD;
    int row = ITEM_DOWN * ROWS, own_key = ITEM_ACROSS * KEYS;
    float loaded[GREATER(LOADED(Q), GREATER(LOADED(K), LOADED(V)))];
    if (ITEM == 0)
        has_others = 0;
    LOAD_TILE(Q, float, , h->queries, p->queries, top, p->m, 0, p->k)
    STORE_TILE(Q, query_tile, loaded[j * Q_RUN + r])
    LOAD_KEYS(0)

    float most[ROWS], totals[ROWS], sums[ROWS][COLUMNS], others = 0;
    UNROLL for (int i = 0; i < ROWS; i++) {
        most[i] = -INFINITY, totals[i] = 0;
        UNROLL for (int j = 0; j < COLUMNS; j++)
            sums[i][j] = 0;
    }
    ROLLED for (Index done = 0; done < end; done += K_LINES) {
        STORE_TILE(K, cache_tile, loaded[j * K_RUN + r])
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
    UNROLL for (int i = 0; i < ROWS; i += RUN_OF(ROWS)) \
        write_run((to) + row + i, (from) + i, RUN_OF(ROWS))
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
        STORE_TILE(V, cache_tile, loaded[j * V_RUN + r])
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
    ROLLED for (int i = 0; i < ROWS && top + row + i < p->m; i++) {
        float total = 0;
        UNROLL for (int other = 0; other < ACROSS; other++)
            total += shares[other * SHARE_LEAD + row + i];
        finish_query(out, p, h, top + row + i, scale, sums[0], total, has_others);
        UNROLL for (int j = COLUMNS; j < ROWS * COLUMNS; j++) /* so that indices are constant */
            sums[j / COLUMNS - 1][j % COLUMNS] = sums[j / COLUMNS][j % COLUMNS];
    }
}
