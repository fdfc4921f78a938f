/* A product in tiles, for a GPU. A group has one tile of the result, and each work-item keeps ROWS
 * by COLUMNS of its sums in registers. The group is SLICES sets of DOWN by ACROSS items, and each
 * set takes its share of the terms. DEPTH terms at a time pass through local memory, which has
 * room for that BUFFERS times. If it IS_SPLIT, the sums are left for product_direct.cl. */
#define A_LINES (DOWN * ROWS)
#define B_LINES (ACROSS * COLUMNS)
#define A_DEPTH DEPTH
#define B_DEPTH DEPTH
#define BOTH_TILES (TILE_SIZE(A) + TILE_SIZE(B))

/* An item's rows are neighbours. Its columns are in runs, between which lie the other items'. */
#define COLUMN_RUN RUN_OF(COLUMNS)
#define RUNS_APART (ACROSS * COLUMN_RUN)

/* The sums then go back through local memory, PASS_ROWS of each item's at a time. That adds up the
 * slices, gives neighbouring items neighbouring results, and keeps the `after` map's code short. */
#define PASS_SIZE (DOWN * PASS_ROWS * B_LINES)
#define RESULTS GREATER(PASS_SIZE / GROUP, 1) /* for an item, in a pass */
#define TOGETHER LESSER(RESULTS, 8)           /* whose operands are loaded at once */

INLINE void add_term(Element totals[ROWS][COLUMNS], local const Element *of_a,
                     local const Element *of_b)
{
    Element from_rows[ROWS], from_columns[COLUMNS];
    READ_RUNS(from_rows, of_a, ROWS, RUN_OF(ROWS));
    READ_RUNS(from_columns, of_b, COLUMNS, RUNS_APART);
    UNROLL for (int i = 0; i < ROWS; i++)
        UNROLL for (int j = 0; j < COLUMNS; j++)
            totals[i][j] = multiply_add(from_rows[i], from_columns[j], totals[i][j]);
}

KERNEL first(PRODUCT PARAMETERS)
{
    local Element shared[GREATER(BUFFERS * BOTH_TILES, SLICES * PASS_SIZE)]
        __attribute__((aligned(32)));
    Index across = (product.n + B_LINES - 1) / B_LINES, down = (product.m + A_LINES - 1) / A_LINES;
    Index tile = GROUP_ID, part = tile / (across * down);
    tile -= part * across * down;
    Index top = tile / across * A_LINES, left = tile % across * B_LINES;
    Index matrix = part / product.splits, split = part - matrix * product.splits;
    FIND_FACTORS(matrix);
    Index begin = split * p->split_depth, end = min(begin + p->split_depth, p->k);

    /* Lines past the edge repeat the last ones, and their sums are dropped. Past the end, `b`
     * repeats its first terms, which meet zeros. An infinity among those spoils only its own
     * column. */
    Row rows[LOADS(A)];
    FOR_EACH_LOAD(A) find_row(rows + j, p, &x, min(top + LINE_OF(A, j), p->m - LINES_IN_RUN(A)));
#define COLUMN_OF(j) min(left + LINE_OF(B, j), p->n - LINES_IN_RUN(B))
    A_TYPE next_a[LOADS(A) * A_RUN];
    B_LOADED next_b[LOADS(B) * B_RUN];
    uint outside[LOADS(A)];
#define LOAD_TILES(first) \
    FOR_EACH_LOAD(A) \
        outside[j] = \
            load_a(next_a + j * A_RUN, p, &x, rows + j, first + TERM_OF(A, j), end, A_RUN); \
    FOR_EACH_LOAD(B) \
        load_b(next_b + j * B_RUN, p, &x, COLUMN_OF(j), \
               first + TERM_OF(B, j) < end ? first + TERM_OF(B, j) : 0, B_RUN)
    LOAD_TILES(begin);

    uint slice = SLICES > 1 ? (uint)ITEM / (DOWN * ACROSS) : 0;
    Element totals[ROWS][COLUMNS];
    UNROLL for (int i = 0; i < ROWS * COLUMNS; i++)
        totals[i / COLUMNS][i % COLUMNS] = 0;
    int buffer = 0;
    ROLLED for (Index done = begin; done < end; done += DEPTH) {
        local Element *a_tile = shared + buffer, *b_tile = a_tile + TILE_SIZE(A);
        STORE_TILE(A, a_tile,
                   outside[j]
                       ? (Element)(0)
                       : from_a(p, &x, next_a[j * A_RUN + r], rows[j].row + r % LINES_IN_RUN(A)))
        STORE_TILE(B, b_tile,
                   from_b(p, &x, next_b[j * B_RUN + r], COLUMN_OF(j) + r % LINES_IN_RUN(B)))
        if (done + DEPTH < end) {
            LOAD_TILES(done + DEPTH); /* they arrive while these tiles are multiplied */
        }
        SYNC();
        a_tile += TERM_AT(A, slice) + ITEM_DOWN * ROWS;
        b_tile += TERM_AT(B, slice) + ITEM_ACROSS * COLUMN_RUN;
        FOR_EACH_STEP(DEPTH / SLICES, add_term(totals, a_tile + TERM_AT(A, step * SLICES),
                                               b_tile + TERM_AT(B, step * SLICES)))
        if (BUFFERS == 1)
            SYNC();
        else
            buffer = BOTH_TILES - buffer;
    }

    Index column = left + (int)((uint)ITEM % B_LINES);
    local Element *mine = shared + slice * PASS_SIZE + ITEM_DOWN * PASS_ROWS * B_LINES +
                          ITEM_ACROSS * COLUMN_RUN;
    ROLLED for (int pass = 0; pass < ROWS; pass += PASS_ROWS) {
        SYNC();
        UNROLL for (int i = 0; i < PASS_ROWS; i++)
            UNROLL for (int j = 0; j < COLUMNS; j += COLUMN_RUN)
                write_run(mine + i * B_LINES + j * ACROSS, totals[i] + j, COLUMN_RUN);
        UNROLL for (int i = PASS_ROWS; i < ROWS; i++) /* so that every index is a constant */
            UNROLL for (int j = 0; j < COLUMNS; j++)
                totals[i - PASS_ROWS][j] = totals[i][j];
        SYNC();

        /* Result `j` of this item is in its one column. Their rows go down. */
#define LINE_IN_PASS(j) ((uint)ITEM / B_LINES + (uint)(j) * (GROUP / B_LINES))
#define ROW_OF(j) \
    (top + pass + (int)(LINE_IN_PASS(j) / PASS_ROWS * ROWS + LINE_IN_PASS(j) % PASS_ROWS))
#define SUM_OF(j) shared[ITEM + (j) * GROUP]
        bool has_results = column < p->n && (PASS_SIZE >= GROUP || ITEM < PASS_SIZE);
        ROLLED for (int first = 0; first < RESULTS; first += TOGETHER) {
            if (!has_results || ROW_OF(first) >= p->m)
                break;
            Element found[TOGETHER], probe = 0;
            UNROLL for (int j = 0; j < TOGETHER; j++) {
                found[j] = SUM_OF(first + j);
                UNROLL for (int other = 1; other < SLICES; other++)
                    found[j] += shared[ITEM + (first + j) * GROUP + other * PASS_SIZE];
                probe += found[j]; /* it is finite only if they all are */
            }
            if (IS_SPLIT) {
                UNROLL for (int j = 0; j < TOGETHER; j++)
                    if (ROW_OF(first + j) < p->m)
                        sums[SUM_AT(split, matrix, ROW_OF(first + j), column)] = found[j];
                continue;
            }
            if (!IS_SOUND(probe)) {
                UNROLL for (int j = 0; j < TOGETHER; j++)
                    SUM_OF(first + j) = found[j];
                ROLLED for (int j = first; j < first + TOGETHER && ROW_OF(j) < p->m; j++)
                    SUM_OF(j) = checked(p, &x, ROW_OF(j), column, SUM_OF(j));
                UNROLL for (int j = 0; j < TOGETHER; j++)
                    found[j] = SUM_OF(first + j);
            }
            /* With no branch between them, the loads overlap. A row past the edge reads for the
             * first, which no other item is writing. */
            Stored results[TOGETHER];
            UNROLL for (int j = 0; j < TOGETHER; j++) {
                Index row = ROW_OF(first + j) < p->m ? ROW_OF(first + j) : ROW_OF(first);
                results[j] = FINISHED(row, column, found[j]);
            }
            UNROLL for (int j = 0; j < TOGETHER; j++)
                if (ROW_OF(first + j) < p->m)
                    out[RESULT_AT(ROW_OF(first + j), column)] = results[j];
        }
    }
}
