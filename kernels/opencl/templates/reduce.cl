/* One pass of a reduction. It leaves [outer, chunks, inner] totals `above` for another pass, or
 * with one chunk the result. Runs are short, so a sum's error grows only with the passes. */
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

INLINE void fold(Total totals[SPAN], bool again, global const Total *level, Index outer,
                 Index extent, Index inner, Index row, Index end, int lanes, Index column,
                 int columns PARAMETERS)
{
    for (int c = 0; c < columns; c++)
        totals[c] = IDENTITY;
#if SPAN == 1
    if (row + (WAYS - 1) * lanes < end) {
        Total ways[WAYS];
        for (int w = 0; w < WAYS; w++)
            ways[w] = IDENTITY;
        for (; row + (WAYS - 1) * lanes < end; row += WAYS * lanes) {
#pragma unroll
            for (int w = 0; w < WAYS; w++)
                ways[w] = combine(ways[w], ELEMENT(again, row + w * lanes, column));
        }
#pragma unroll
        for (int w = 0; w < WAYS; w++)
            totals[0] = combine(totals[0], ways[w]);
    }
#endif
    for (; row < end; row += lanes)
        for (int c = 0; c < columns; c++)
            totals[c] = combine(totals[c], ELEMENT(again, row, column + c));
}

KERNEL first(global Stored *out, global const Total *level, global Total *above, Index again,
             DIVISION PARAMETERS)
{
    FIND_UNIT(SPAN);
    int columns = SPAN == 1 ? 1 : min(inner - column, (Index)SPAN);
    Total totals[SPAN];
    if (again)
        fold(totals, true, level, outer, extent, inner, begin + lane, end, lanes, column,
             columns ARGUMENTS);
    else
        fold(totals, false, level, outer, extent, inner, begin + lane, end, lanes, column,
             columns ARGUMENTS);
#if GROUP > 1
    local Total shared[GROUP];
    shared[ITEM] = totals[0];
    for (int step = lanes / 2; step > 0; step /= 2) {
        SYNC();
        if (lane < step)
            shared[ITEM] = combine(shared[ITEM], shared[ITEM + step * apart]);
    }
    SYNC();
    totals[0] = shared[ITEM];
#endif
    for (int c = 0; lane == 0 && unit < units && c < columns; c++) {
        if (chunks == 1)
            out[chunk_at + c] = OUTCOME(totals[c]);
        else
            above[chunk_at + c] = totals[c];
    }
}
