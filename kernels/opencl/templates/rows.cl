/* Softmax and the norms. `lanes` work-items share a chunk of a row. A row of several chunks
 * takes two launches: one is `measuring` each chunk, and the next merges a row's measures. */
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

/* Each pass computes the row again, which costs less than storing it. */
#define FOR_EACH_BLOCK for (Index at = begin + lane; at < end; at += WAYS * lanes)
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

/* Fold the values of a chunk's work-items, and give the result to all of them. */
INLINE Value across_lanes(local Value *shared, int lanes, Value value, bool largest)
{
#if GROUP > 1
    int lane = ITEM % lanes;
    shared[ITEM] = value;
    for (int step = lanes / 2; step > 0; step /= 2) {
        SYNC();
        if (lane < step) {
            Value a = shared[ITEM], b = shared[ITEM + step];
            shared[ITEM] = EITHER(largest, a, b);
        }
    }
    SYNC();
    value = shared[ITEM - lane];
    SYNC();
#endif
    return value;
}

KERNEL first(global Stored *restrict out, global Value *measures, Index measuring, Index rows,
             Index extent, Index lanes_asked, Index length, Index chunks PARAMETERS)
{
    local Value shared[GROUP];
    local int rescaling;
    int lanes = LANES(lanes_asked), lane = ITEM % lanes;
    Index unit = GROUP_ID * (GROUP / lanes) + ITEM / lanes;
    bool idle = unit >= rows * chunks, merging = chunks > 1 && !measuring;
    Index row = idle ? 0 : unit / chunks, begin = unit % chunks * length;
    Index end = idle ? 0 : min(begin + length, extent), start = row * extent;
    Value down = 1, up = 1; /* a norm's values are times these */
#ifdef AS_IT_IS
#define STORE(column, result) out[start + (column)] = (result)
#else
#define STORE(column, result) \
    out[start + (column)] = after(row, column, start + (column), result ARGUMENTS)
#endif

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
        FOR_EACH_BLOCK {
            Block x = FETCH(-INFINITY);
            most = LARGER(most, x);
        }
        centre = fold_block(most, true);
    }
    centre = across_lanes(shared, lanes, centre, true);
    Value shift = centre == -INFINITY ? 0 : centre; /* other chunks may have more */
    if (merging) {
        FOR_EACH_CHUNK spread += MEASURE(1) * exp(MEASURE(0) - shift);
    } else {
        Block sums = (Block)(0);
        FOR_EACH_BLOCK {
            Block powers = exp(FETCH(-INFINITY) - shift);
            sums += powers;
            if (keeps && at + WAYS <= end) {
                SPILL(powers, kept + at);
            } else if (keeps) {
                Value rest[WAYS];
                SPILL(powers, rest);
                for (int w = 0; w < end - at; w++)
                    kept[at + w] = rest[w];
            }
        }
        spread = fold_block(sums, false);
    }
    spread = across_lanes(shared, lanes, spread, false);
    Value scale = 1 / spread;
    if (keeps) {
        for (Index at = begin; at < end; at++)
            STORE(at, kept[at] * scale);
    } else if (!measuring) {
        FOR_EACH_BLOCK {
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
    for (int attempt = 0; attempt < 2; attempt++) {
        centre = spread = 0;
#ifdef STANDARDIZE
        if (merging) {
            FOR_EACH_CHUNK centre += MEASURE(0) * (down * up / MEASURE(2));
        } else {
            Block sums = (Block)(0);
            FOR_EACH_BLOCK sums += GAP(FETCH(origin));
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
            FOR_EACH_BLOCK {
                Block gaps = without_padding(GAP(FETCH(origin)) - offset, end - at);
                sums += gaps * gaps;
            }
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
    for (Index at = begin + lane; !measuring && at < end; at += lanes)
        STORE(at, (GAP(BEFORE(row, at, extent)) - offset) * scale);
#endif
    if (measuring && lane == 0 && !idle) {
        measures[3 * unit] = centre;
        measures[3 * unit + 1] = spread;
        measures[3 * unit + 2] = down * up;
    }
}
