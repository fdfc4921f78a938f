/* A map whose operands all lie as its result does, or are one element. A work-item takes EACH
 * elements a group apart. Those are at fixed offsets from its first, and their loads overlap. */
KERNEL first(global Stored *restrict out, Index count PARAMETERS)
{
    Index first = GROUP_ID * (GROUP * EACH) + ITEM;
#define ELEMENT(i) before(0, i, i ARGUMENTS)
#if GROUP > 1 && EACH > 1
    if (first + (EACH - 1) * GROUP < count) {
        Stored results[EACH];
#pragma unroll
        for (int j = 0; j < EACH; j++)
            results[j] = ELEMENT(first + j * GROUP);
#pragma unroll
        for (int j = 0; j < EACH; j++)
            out[first + j * GROUP] = results[j];
        return;
    }
#endif
    Index end = min(first - ITEM + GROUP * EACH, count);
#if GROUP > 1
    ROLLED
#endif
    for (Index i = first; i < end; i += GROUP)
        out[i] = ELEMENT(i);
}
