/* A radix sort of each row's entries, a byte at a time from the least. A pass is three kernels:
 * `first` counts the digits in each tile, `second` turns those counts into running totals along the
 * row, and `third` moves each tile's entries to their places. The first pass reads the map, and the
 * last stores the places alone. A tile is EACH entries for each work-item. */
#define DIGITS 256
#define TILE (GROUP * EACH)
#define DIGIT_OF(entry) (int)((entry).x >> shift & (DIGITS - 1))

#define RADIX \
    global long *out, global Entry *to, global const Entry *from, global Index *counts, \
    global Index *totals, Index extent, Index shift, Index descending

#define FIND_TILE \
    Index tiles = (extent + TILE - 1) / TILE, row = GROUP_ID / tiles, tile = GROUP_ID % tiles; \
    int count = min(extent - tile * TILE, (Index)TILE); \
    from += row * extent
#define ENTRY_AT(column) \
    (shift ? from[column] \
           : (Entry)(key_of(BEFORE(row, column, extent)) ^ -(Key)descending, (Key)(column)))
#define COUNT_OF(digit) counts[(row * DIGITS + (digit)) * tiles + tile]
#define FOR_EACH_DIGIT for (int digit = ITEM; digit < DIGITS; digit += GROUP)

/* The sum of the values of the work-items before this one. `scratch` has room for two for each. */
INLINE Index sum_before(local Index *scratch, Index value)
{
    Index sum = value;
    int side = 0;
    UNROLL for (int step = 1; step < GROUP; step *= 2, side = GROUP - side) {
        scratch[side + ITEM] = sum;
        SYNC();
        sum += ITEM >= step ? scratch[side + ITEM - step] : 0;
    }
    SYNC();
    return sum - value;
}

KERNEL first(RADIX PARAMETERS)
{
    local int found[DIGITS];
    FIND_TILE;
    FOR_EACH_DIGIT found[digit] = 0;
    SYNC();
    for (int i = ITEM; i < count; i += GROUP) {
#if GROUP == 1
        found[DIGIT_OF(ENTRY_AT(tile * TILE + i))]++;
#else
        atomic_inc(found + DIGIT_OF(ENTRY_AT(tile * TILE + i)));
#endif
    }
    SYNC();
    FOR_EACH_DIGIT COUNT_OF(digit) = found[digit];
}

/* A group takes one digit of one row. */
KERNEL second(RADIX PARAMETERS)
{
    local Index scratch[2 * GROUP];
    Index tiles = (extent + TILE - 1) / TILE, each = (tiles + GROUP - 1) / GROUP;
    Index begin = min(ITEM * each, tiles), end = min(begin + each, tiles), sum = 0;
    counts += GROUP_ID * tiles;
    for (Index i = begin; i < end; i++)
        sum += counts[i];
    sum = sum_before(scratch, sum);
    for (Index i = begin; i < end; i++) {
        Index own = counts[i];
        counts[i] = sum;
        sum += own;
    }
    if (ITEM == GROUP - 1)
        totals[GROUP_ID] = sum;
}

#if GROUP > 1

/* A gap after every 16 entries, and after every 32 counters, keeps items on different banks. */
#define SPREAD(i, every) ((i) + (uint)(i) / (every))

/* Put the tile in order of four bits, and keep the order of those that are equal. Each work-item
 * counts its own EACH neighbours, so the sum of the counters before one, taken by digit and then by
 * item, is where its first entry of that digit goes. A word holds the counters of d and d + 8. */
INLINE void sort_tile(local Entry *entries, local uint *counters, local Index *scratch, int shift)
{
    Entry own[EACH];
    uint before[EACH], sum = 0, words[8];
#define NIBBLE(i) (uint)(own[i].x >> shift & 15)
#define COUNTER(i) counters[SPREAD(NIBBLE(i) % 8 * GROUP + ITEM, 32)]
#define HALF_OF(word, i) ((word) >> NIBBLE(i) / 8 * 16 & 0xffff)
    UNROLL for (int d = 0; d < 8; d++)
        counters[SPREAD(d * GROUP + ITEM, 32)] = 0;
    UNROLL for (int i = 0; i < EACH; i++) {
        own[i] = entries[SPREAD(ITEM * EACH + i, 16)];
        before[i] = COUNTER(i);
        COUNTER(i) = before[i] + (1 << NIBBLE(i) / 8 * 16);
    }
    SYNC();
    UNROLL for (int d = 0; d < 8; d++)
        sum += words[d] = counters[SPREAD(ITEM * 8 + d, 32)];
    uint running = sum_before(scratch, sum);
    if (ITEM == GROUP - 1)
        scratch[0] = (running + sum) & 0xffff;
    SYNC();
    running += (uint)scratch[0] << 16; /* the high digits follow all of the low ones */
    UNROLL for (int d = 0; d < 8; d++) {
        counters[SPREAD(ITEM * 8 + d, 32)] = running;
        running += words[d];
    }
    SYNC();
    UNROLL for (int i = 0; i < EACH; i++) {
        uint place = HALF_OF(COUNTER(i) + before[i], i);
        entries[SPREAD(place, 16)] = own[i];
    }
    SYNC();
}

#endif

#define PUT(position, entry) \
    if (shift == 8 * sizeof(Value) - 8) \
        out[row * extent + (position)] = (entry).y; \
    else \
        to[row * extent + (position)] = (entry)

KERNEL third(RADIX PARAMETERS)
{
    local Index scratch[2 * GROUP], starts[DIGITS];
    FIND_TILE;
    Index sum = 0;
    totals += row * DIGITS;
    for (int digit = ITEM * (DIGITS / GROUP); digit < (ITEM + 1) * (DIGITS / GROUP); digit++)
        sum += totals[digit];
    sum = sum_before(scratch, sum);
    for (int digit = ITEM * (DIGITS / GROUP); digit < (ITEM + 1) * (DIGITS / GROUP); digit++) {
        starts[digit] = sum + COUNT_OF(digit);
        sum += totals[digit];
    }
#if GROUP == 1
    for (int i = 0; i < count; i++) {
        Entry entry = ENTRY_AT(tile * TILE + i);
        Index position = starts[DIGIT_OF(entry)]++;
        PUT(position, entry);
    }
#else
    /* Once the tile is in order, neighbouring items store to neighbouring places. */
    local Entry entries[SPREAD(TILE, 16)];
    local uint counters[SPREAD(8 * GROUP, 32)];
#define FOR_EACH_ENTRY _Pragma("unroll 4") for (int i = ITEM; i < TILE; i += GROUP)
    FOR_EACH_ENTRY entries[SPREAD(i, 16)] = i < count ? ENTRY_AT(tile * TILE + i) : LAST_ENTRY;
    SYNC();
    sort_tile(entries, counters, scratch, shift);
    sort_tile(entries, counters, scratch, shift + 4);
    FOR_EACH_ENTRY {
        int digit = DIGIT_OF(entries[SPREAD(i, 16)]);
        if (i > 0 && DIGIT_OF(entries[SPREAD(i - 1, 16)]) != digit)
            starts[digit] -= i;
    }
    SYNC();
    FOR_EACH_ENTRY {
        Entry entry = entries[SPREAD(i, 16)];
        if (i < count) {
            PUT(starts[DIGIT_OF(entry)] + i, entry);
        }
    }
#endif
}
