/* One pass of a reduction. It leaves [outer, chunks, inner] tallies `above` for another pass, or
 * with one chunk the result. Runs are short, so a sum's error grows only with the passes.
 *
 * A variance takes two reductions. OFFSETS leaves in `centres` the mean of each column's
 * differences from its first value, all 0 if the values are equal. SQUARES sums about that. */
#if GROUP == 1 && defined(ACROSS)
#define SPAN 256
#else
#define SPAN 1
#endif
#if GROUP > 1
#define WAYS 4 /* independent chains in one work-item */
#elif defined(ARGMAX) || defined(ARGMIN) || defined(COMPLEX)
#define WAYS 2
#else
#define WAYS 32
#endif
#define CHAIN 32 /* tallies that are merged before they join the others */

#if defined(SQUARES)
#define GAP(value, c) ((value) - origins[c] - offsets[c])
#define TERM(value, row, c) squared(GAP(value, c))
INLINE Total squared(Total x)
{
    return x * x;
}
#elif defined(OFFSETS)
#define TERM(value, row, c) ((value) - origins[c])
#else
#define TERM(value, row, c) total_of(value, row)
#endif

INLINE void fold(Total totals[SPAN], const Value origins[SPAN], const Value offsets[SPAN],
                 Index outer, Index extent, Index inner, Index row, Index end, int lanes,
                 Index column, int columns PARAMETERS)
{
    Value factors[2];
#if SPAN == 1
    if (row + (WAYS - 1) * lanes < end) {
        Total ways[WAYS];
        for (int w = 0; w < WAYS; w++)
            ways[w] = IDENTITY;
        for (; row + (WAYS - 1) * lanes < end; row += WAYS * lanes) {
#pragma unroll
            for (int w = 0; w < WAYS; w++)
                ways[w] =
                    combine(ways[w], TERM(VALUE(row + w * lanes, column), row + w * lanes, 0));
        }
#pragma unroll
        for (int w = 0; w < WAYS; w++)
            totals[0] = combine(totals[0], ways[w]);
    }
#endif
    for (; row < end; row += lanes)
        for (int c = 0; c < columns; c++)
            totals[c] = combine(totals[c], TERM(VALUE(row, column + c), row, c));
}

KERNEL first(global Stored *out, global const Tally *level, global Tally *above,
             global Tally *centres, Index again, DIVISION PARAMETERS)
{
#if GROUP > 1
    local Tally shared[GROUP];
#endif
    FIND_UNIT(SPAN);
    int columns = SPAN == 1 ? 1 : min(inner - column, (Index)SPAN);
    Value origins[SPAN], offsets[SPAN], factors[2];
#if defined(OFFSETS) || defined(SQUARES)
    centres += unit < units ? outer * inner + column : 0;
    for (int c = 0; !again && unit < units && c < columns; c++) {
        origins[c] = VALUE(0, column + c);
#ifdef SQUARES
        offsets[c] = PLAIN(centres[c]);
#endif
    }
#endif

    Total totals[SPAN];
    for (int c = 0; c < columns; c++)
        totals[c] = IDENTITY;
    if (!again)
        fold(totals, origins, offsets, outer, extent, inner, begin + lane, end, lanes, column,
             columns ARGUMENTS);

    /* Only a lone work-item has more than one column, so all of a group meet the barriers. */
    for (int c = 0; c < columns; c++) {
        bool is_sound = IS_SOUND(totals[c]), is_done = !again && is_sound;
        Tally tally = is_sound ? tally_of(totals[c]) : NOTHING;
        for (Index row = begin + lane; !is_done && row < end;) {
            Tally chain = NOTHING;
            for (int i = 0; i < CHAIN && row < end; i++, row += lanes) {
                if (again) {
                    chain = merge(chain, level[POSITION(row, column + c)]);
                    continue;
                }
                Value value = VALUE(row, column + c);
                Tally term = tally_of(TERM(value, row, c));
#if defined(DOT)
                term = tally_of_product(factors);
#elif defined(OFFSETS)
                SCALED(term) = value * SMALL - origins[c] * SMALL;
#elif defined(SQUARES)
                Total lowered = (value * SMALL - origins[c] * SMALL - SCALED(centres[c])) * SMALL;
                Total raised = GAP(value, c) * (LARGE * LARGE);
                SCALED(term) = squared(PLAIN(term) < LEAST ? raised : lowered);
#endif
                chain = merge(chain, term);
            }
            tally = merge(tally, chain);
        }
#if GROUP > 1
        shared[ITEM] = tally;
        for (int step = lanes / 2; step > 0; step /= 2) {
            SYNC();
            if (lane < step)
                shared[ITEM] = merge(shared[ITEM], shared[ITEM + step * apart]);
        }
        SYNC();
        tally = shared[ITEM];
#endif
        if (lane > 0 || unit >= units)
            continue;
        if (chunks > 1) {
            above[chunk_at + c] = tally;
        } else {
#ifdef OFFSETS
            centres[c] = paired(total_in(tally ARGUMENTS), SCALED(tally) / PARAMETER);
#else
            out[chunk_at + c] = RESULT(tally);
#endif
        }
    }
}
