/* Softmax and the norms. `lanes` work-items share a chunk of a row. A row of several chunks
 * takes two launches: one is `measuring` each chunk, and the next merges a row's measures. If the
 * work-items' registers have room for the row, it IS_HELD_WHOLE, and all that is left out. */
#if GROUP == 1
#define WAYS 16
#define Block PASTE(Value, 16)
#define BLOCK_OF(values) vload16(0, values)
#define SPILL(block, values) vstore16(block, 0, values)
#define RAISE(flag) (flag = 1)
#else
#define WAYS 1
#define Block Value
#define BLOCK_OF(values) (values)[0]
#define SPILL(block, values) (values)[0] = (block)
#define RAISE(flag) atomic_or(&flag, 1)
#endif

/* A work-item loads its first HELD values at once, and keeps them. With no branch between them the
 * loads overlap, so a place past the end stands for the last. Each pass computes the rest of the
 * row again, which costs less than storing it. */
#define HELD_AT(n) (begin + lane + (n) * lanes)
#define HELD_COLUMN(n) min(HELD_AT(n), extent - 1)
#define FOR_EACH_HELD UNROLL for (int n = 0; n < HELD; n++)
#define FOR_THE_REST(step) for (Index at = HELD_AT(HELD); !IS_HELD_WHOLE && at < end; at += (step))
#define FOR_EACH_BLOCK(padding, work) \
    FOR_EACH_HELD { \
        Index at = HELD_AT(n); \
        Block x = held[n]; \
        if (at < end) { work; } \
    } \
    FOR_THE_REST(WAYS * lanes) { \
        Block x = FETCH(padding); \
        work; \
    }
#define FOR_EACH_CHUNK for (Index c = lane; c < chunks; c += lanes)
#define MEASURE(n) measures[3 * (row * chunks + c) + (n)]
#define FETCH(padding) fetch(row, at, end, extent, padding ARGUMENTS)

INLINE Block fetch(Index row, Index at, Index end, Index extent, Value padding PARAMETERS)
{
    Value values[WAYS];
    if (WAYS == 1 || at + WAYS <= end) {
#pragma unroll
        for (int w = 0; w < WAYS; w++)
            values[w] = BEFORE(row, at + w, extent);
        return BLOCK_OF(values);
    }
    Value rest[WAYS];
    SPILL((Block)(padding), rest);
    for (int w = 0; w < end - at; w++)
        rest[w] = BEFORE(row, at + w, extent);
    return BLOCK_OF(rest);
}

INLINE Block without_padding(Block block, Index left)
{
    if (WAYS == 1 || left >= WAYS)
        return block;
    Value values[WAYS];
    SPILL(block, values);
    for (int w = left; w < WAYS; w++)
        values[w] = 0;
    return BLOCK_OF(values);
}

#define EITHER(largest, a, b) (largest ? LARGER(a, b) : (a) + (b))

INLINE Value fold_block(Block block, bool largest)
{
#if GROUP == 1
    PASTE(Value, 8) eight = EITHER(largest, block.lo, block.hi);
    PASTE(Value, 4) four = EITHER(largest, eight.lo, eight.hi);
    PASTE(Value, 2) two = EITHER(largest, four.lo, four.hi);
    return EITHER(largest, two.x, two.y);
#else
    return block;
#endif
}

/* Fold the values of a chunk's work-items, and give the result to all of them. The first FAN items
 * each fold their share, and then all fold those, so two barriers are enough. */
#define FAN 8
INLINE Value across_lanes(local Value *shared, int lanes, Value value, bool largest)
{
#if GROUP > 1
    int lane = ITEM & (lanes - 1);
    local Value *all = shared + ITEM - lane, *parts = all + GROUP;
    all[lane] = value;
    SYNC();
    if (lane < FAN) {
        for (int other = lane + FAN; other < lanes; other += FAN)
            value = EITHER(largest, value, all[other]);
        parts[lane] = value;
    }
    SYNC();
    value = parts[0];
    UNROLL for (int other = 1; other < FAN; other++)
        if (other < lanes)
            value = EITHER(largest, value, parts[other]);
#endif
    return value;
}

KERNEL first(global Stored *restrict out, global Value *measures, Index measuring, Index rows,
             Index extent, Index lanes_asked, Index length, Index chunks PARAMETERS)
{
    local Value shared[2 * GROUP];
    local int rescaling;
    if (IS_HELD_WHOLE)
        measuring = 0, chunks = 1;
    int lanes = LANES(lanes_asked), lane = ITEM & (lanes - 1), lane_bits = 31 - clz(lanes);
    Index unit = GROUP_ID * (GROUP >> lane_bits) + (ITEM >> lane_bits);
    bool idle = unit >= rows * chunks, merging = chunks > 1 && !measuring;
    Index row = idle ? 0 : unit / chunks, begin = unit % chunks * length;
    Index end = idle ? 0 : min(begin + length, extent), start = row * extent;
    Value down = 1, up = 1; /* a norm's values are times these */
#ifdef AS_IT_IS
#define FINISHED(column, result) (result)
#else
#define FINISHED(column, result) after(row, column, start + (column), result ARGUMENTS)
#endif
#define STORE(column, result) out[start + (column)] = FINISHED(column, result)
#define STORE_HELD(result) \
    FOR_EACH_HELD finished[n] = FINISHED(HELD_COLUMN(n), result); \
    FOR_EACH_HELD if (HELD_AT(n) < end) out[start + HELD_AT(n)] = finished[n]
    Value held[HELD + !HELD];
    Stored finished[HELD + !HELD];
    FOR_EACH_HELD held[n] = BEFORE(row, HELD_COLUMN(n), extent);

#ifdef SOFTMAX
#if GROUP == 1 && defined(STORES_VALUES) /* a CPU has the row in cache, and exp() is dear */
    bool keeps = chunks == 1;
    global Value *kept = out + start;
#else
    bool keeps = false;
    global Value *kept = measures;
#endif
    Value centre = -INFINITY, spread = 0;
    if (merging) {
        FOR_EACH_CHUNK centre = LARGER(centre, MEASURE(0));
    } else {
        Block most = (Block)(centre);
        FOR_EACH_BLOCK(-INFINITY, most = LARGER(most, x))
        centre = fold_block(most, true);
    }
    centre = across_lanes(shared, lanes, centre, true);
    Value shift = centre == -INFINITY ? 0 : centre; /* other chunks may have more */
    if (merging) {
        FOR_EACH_CHUNK spread += MEASURE(1) * exp(MEASURE(0) - shift);
    } else {
        Block sums = (Block)(0);
        FOR_EACH_BLOCK(-INFINITY, {
            Block powers = exp(x - shift);
            sums += powers;
            if (keeps && at + WAYS <= end) {
                SPILL(powers, kept + at);
            } else if (keeps) {
                Value rest[WAYS];
                SPILL(powers, rest);
                for (int w = 0; w < end - at; w++)
                    kept[at + w] = rest[w];
            }
        })
        spread = fold_block(sums, false);
    }
    spread = across_lanes(shared, lanes, spread, false);
    Value scale = 1 / spread;
    if (keeps) {
        for (Index at = begin; at < end; at++)
            STORE(at, kept[at] * scale);
    } else if (!measuring) {
        STORE_HELD(exp(held[n] - shift) * scale);
        FOR_THE_REST(WAYS * lanes) {
            Value results[WAYS];
            SPILL(exp(FETCH(-INFINITY) - shift) * scale, results);
            for (int w = 0; w < WAYS && at + w < end; w++)
                STORE(at + w, results[w]);
        }
    }
#else
    /* The mean is of differences from the first element, which a large offset cannot drown. If any
     * of a group's rows is out of range, they are all measured again, and that one is scaled. */
#ifdef STANDARDIZE
    Value origin = BEFORE(row, 0, extent);
#else
    Value origin = 0;
#endif
#define GAP(x) (((x) * down - origin * down) * up)
    Value centre, offset, spread;
    if (ITEM == 0)
        rescaling = 0;
    ROLLED for (int attempt = 0; attempt < 2; attempt++) {
        centre = spread = 0;
#ifdef STANDARDIZE
        if (merging) {
            FOR_EACH_CHUNK centre += MEASURE(0) * (down * up / MEASURE(2));
        } else {
            Block sums = (Block)(0);
            FOR_EACH_BLOCK(origin, sums += GAP(x))
            centre = fold_block(sums, false);
        }
        centre = across_lanes(shared, lanes, centre, false);
#endif
        offset = centre / (measuring ? end - begin : extent);
        if (merging) {
            FOR_EACH_CHUNK {
                Value n = min(length, extent - c * length), ratio = down * up / MEASURE(2);
                Value gap = MEASURE(0) / n * ratio - offset;
                spread += MEASURE(1) * ratio * ratio + n * gap * gap;
            }
        } else {
            Block sums = (Block)(0);
            FOR_EACH_BLOCK(origin, {
                Block gaps = without_padding(GAP(x) - offset, end - at);
                sums += gaps * gaps;
            })
            spread = fold_block(sums, false);
        }
        spread = across_lanes(shared, lanes, spread, false);
        if (attempt == 0 && !idle) {
            down = isfinite(spread) ? 1 : SMALL * SMALL;
            up = spread + offset * offset + PARAMETER < LEAST ? LARGE * LARGE : 1;
            if (down * up != 1)
                RAISE(rescaling);
        }
        SYNC();
        if (!rescaling)
            break;
    }
    Value scale = 1 / sqrt(spread / extent + PARAMETER * (down * up) * (down * up));
    if (!measuring) {
        STORE_HELD((GAP(held[n]) - offset) * scale);
        FOR_THE_REST(lanes)
            STORE(at, (GAP(BEFORE(row, at, extent)) - offset) * scale);
    }
#endif
    if (measuring && lane == 0 && !idle) {
        measures[3 * unit] = centre;
        measures[3 * unit + 1] = spread;
        measures[3 * unit + 2] = down * up;
    }
}
