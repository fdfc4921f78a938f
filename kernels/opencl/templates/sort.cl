/* A merge sort of each row's entries. No two are equal, so it is stable. The pass that leaves whole
 * rows in order stores their places in `out`, and any other its entries in `to`. */
#define TILE (GROUP < 16 ? 16 : GROUP)
#define PUT(position, entry, is_last) \
    if (is_last) \
        out[position] = (entry).y; \
    else \
        to[position] = (entry)

/* Sorts runs of `run` elements, a power of two up to TILE, by counting what precedes each. */
KERNEL first(global long *out, global Entry *to, Index rows, Index extent, Index run,
             Index descending PARAMETERS)
{
    local Entry tile[TILE];
    Index runs = (extent + run - 1) / run, first_run = GROUP_ID * (TILE / run);
    for (int t = ITEM; t < TILE; t += GROUP) {
        Index row = (first_run + t / run) / runs;
        Index column = (first_run + t / run) % runs * run + t % run;
        Entry entry = LAST_ENTRY;
        if (row < rows && column < extent)
            entry = (Entry)(key_of(BEFORE(row, column, extent)) ^ -(Key)descending, (Key)column);
        tile[t] = entry;
    }
    SYNC();
    for (int t = ITEM; t < TILE; t += GROUP) {
        Entry entry = tile[t];
        int rank = 0, start = t & -(int)run;
        for (int other = start; other < start + run; other++)
            rank += precedes(tile[other], entry);
        if (entry.y != LAST_KEY) {
            Index row = (first_run + t / run) / runs;
            PUT(row * extent + ((Index)entry.y & -run) + rank, entry, runs == 1);
        }
    }
}

/* Merges pairs of runs. A work-item bisects for where its `length` results start. */
KERNEL second(global long *out, global Entry *to, global const Entry *from, Index rows,
              Index extent, Index run, Index length PARAMETERS)
{
    Index item = GROUP_ID * GROUP + ITEM, pieces = (extent + length - 1) / length;
    if (item >= rows * pieces)
        return;
    Index start = item / pieces * extent, begin = item % pieces * length, pair = begin & -(2 * run);
    Index n_a = min(run, extent - pair), n_b = min(run, extent - pair - n_a), rank = begin - pair;
    global const Entry *a = from + start + pair, *b = a + n_a;
    Index i = max(rank - n_b, (Index)0);
    for (Index high = min(rank, n_a); i < high;) {
        Index middle = (i + high) / 2;
        if (precedes(a[middle], b[rank - 1 - middle]))
            i = middle + 1;
        else
            high = middle;
    }
    Index j = rank - i;
    for (Index at = begin; at < min(begin + length, extent); at++) {
        Entry x = i < n_a ? a[i] : LAST_ENTRY, y = j < n_b ? b[j] : LAST_ENTRY;
        bool from_a = precedes(x, y);
        PUT(start + at, from_a ? x : y, 2 * run >= extent);
        i += from_a;
        j += !from_a;
    }
}
