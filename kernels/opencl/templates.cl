/* The kernels around a generated pair of maps. source.c puts these definitions first:
 *   one of MAP, PLACE, FOLD, SEARCH, SOFTMAX, STANDARDIZE and FINISH, which picks the kernel;
 *   GROUP, the work-group size; PARAMETERS and ARGUMENTS, the maps' operands;
 *   the types Index, Value (of `before`), Wrapping (Value, or unsigned) and Stored (the output). */
#pragma OPENCL FP_CONTRACT OFF

Value before(Index i PARAMETERS);
Stored after(Index i, Value result PARAMETERS);
Index target(Index i PARAMETERS);

/* Knowing the size, the compiler keeps to the registers that such a group may have. */
#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void

#define PLUS(a, b) ((Wrapping)(a) + (Wrapping)(b))
#define TIMES(a, b) ((Wrapping)(a) * (Wrapping)(b))
#define LARGER(a, b) ((b) > (a) || (b) != (b) ? (b) : (a))
#define SMALLER(a, b) ((b) < (a) || (b) != (b) ? (b) : (a))

/* Rounding this again, to 16 bits, gives what rounding `x` once would. */
#define ROUNDED_TO_ODD(x) \
    as_float(as_uint(convert_float_rtz(x)) | (convert_float_rtp(x) != convert_float_rtn(x)))

float from_half(ushort bits)
{
    return vload_half(0, (const half *)&bits);
}

ushort to_half(float value)
{
    ushort bits;
    vstore_half_rte(value, 0, (half *)&bits);
    return isnan(value) ? 0x7e00 : bits;
}

float from_bfloat(ushort bits)
{
    return as_float((uint)bits << 16);
}

ushort to_bfloat(float value)
{
    uint bits = as_uint(value);
    return (isnan(value) ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

#define WITHIN(shift) ((ulong)(shift) < 8 * sizeof(shift))
#ifdef cl_khr_fp64
#define OVER_ROOT_TWO(x) (sizeof(x) == 8 ? (x) * M_SQRT1_2 : (x) * M_SQRT1_2_F)
#else
#define OVER_ROOT_TWO(x) ((x) * M_SQRT1_2_F)
#endif

/* Division that rounds down. `rest` is what division towards zero leaves. */
#define OPPOSED(rest, b) ((rest) != 0 && ((rest) < 0) != ((b) < 0))
#define REMAINDER(a, b) \
    (fmod(a, b) == 0 ? copysign(fmod(a, b), b) : fmod(a, b) + (OPPOSED(fmod(a, b), b) ? b : 0))
#define QUOTIENT(a, b) \
    (!isfinite(a) || !isfinite(b) || b == 0 \
         ? a / b \
         : copysign(rint((a - fmod(a, b)) / b) - OPPOSED(fmod(a, b), b), a / b))

ulong whole_power(ulong base, ulong exponent)
{
    ulong power = 1;
    for (; exponent; exponent >>= 1, base *= base)
        power *= exponent & 1 ? base : 1;
    return power;
}

ulong threefry(ulong counter, ulong key)
{
    uint3 k = (uint3)((uint)key, (uint)(key >> 32), (uint)key ^ (uint)(key >> 32) ^ 0x1bd11bda);
    uint x = (uint)counter + k.x, y = (uint)(counter >> 32) + k.y;
    for (uint set = 1; set <= 5; set++) {
        uint4 turns = set & 1 ? (uint4)(13, 15, 26, 6) : (uint4)(17, 29, 16, 24);
        for (int i = 0; i < 4; i++, turns = turns.yzwx)
            y = rotate(y, turns.x) ^ (x += y);
        k = k.yzx;
        x += k.x;
        y += k.y + set;
    }
    return upsample(y, x);
}

#if defined(MAP)

KERNEL first(global Stored *out, long count PARAMETERS)
{
    Index i = get_global_id(0);
    if (i < count)
        out[i] = before(i ARGUMENTS);
}

#elif defined(PLACE)

KERNEL first(global Stored *out, long count PARAMETERS)
{
    Index i = get_global_id(0);
    if (i < count)
        out[target(i ARGUMENTS)] = before(i ARGUMENTS);
}

#elif defined(FINISH)

KERNEL first(global Stored *out, global const Value *results, long count PARAMETERS)
{
    Index i = get_global_id(0);
    if (i < count)
        out[i] = after(i, results[i] ARGUMENTS);
}

#elif defined(FOLD) || defined(SEARCH)

typedef struct {
    Value value;
#ifdef SEARCH
    Index where;
#endif
} Total;

#ifdef SEARCH
/* The first NaN is the best, and then the first extreme. */
Total combine(Total a, Total b)
{
    bool a_nan = a.value != a.value, b_nan = b.value != b.value;
    bool tie = a.value == b.value || (a_nan && b_nan);
    return (tie ? b.where < a.where : b_nan || b.value SEARCH a.value) ? b : a;
}
#define TOTAL(value, where) ((Total){value, where})
#define OUTCOME(total) (total).where
#else
Total combine(Total a, Total b)
{
    return (Total){FOLD(a.value, b.value)};
}
#define TOTAL(value, where) ((Total){value})
#define OUTCOME(total) (total).value
#endif

/* `lanes` work-items share one chunk of one output, and a group has GROUP / lanes of those.
 * Neighbouring items read neighbouring elements: along the extent if inner is 1, else across. */
KERNEL first(global Stored *out, global Total *partial, long outputs, long extent, long inner,
             long lanes, long chunk_rows, long chunks PARAMETERS)
{
    local Total totals[GROUP];
    int item = get_local_id(0), width = GROUP / (int)lanes, apart = inner == 1 ? 1 : width;
    int lane = inner == 1 ? item % (int)lanes : item / width;
    Index chunk = get_group_id(0) % (Index)chunks;
    Index output = get_group_id(0) / (Index)chunks * width +
                   (inner == 1 ? item / (int)lanes : item % width);
    Total total = TOTAL(0, 0);
    if (output < outputs) {
        Index base = output / (Index)inner * (Index)(extent * inner) + output % (Index)inner;
        Index row = chunk * (Index)chunk_rows, end = min(row + chunk_rows, extent);
#ifdef IDENTITY
        total = TOTAL(IDENTITY, 0);
#else
        total = TOTAL(before(base + row * (Index)inner ARGUMENTS), row); /* twice does no harm */
#endif
        for (row += lane; row < end; row += (Index)lanes)
            total = combine(total, TOTAL(before(base + row * (Index)inner ARGUMENTS), row));
    }
    totals[item] = total;
    for (int step = (int)lanes / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < step)
            totals[item] = combine(totals[item], totals[item + step * apart]);
    }
    if (lane == 0 && output < outputs) {
        if (chunks == 1)
            out[output] = OUTCOME(totals[item]);
        else
            partial[chunk * outputs + output] = totals[item];
    }
}

KERNEL second(global Stored *out, global const Total *partial, long outputs, long chunks)
{
    long output = get_global_id(0);
    if (output >= outputs)
        return;
    Total total = partial[output];
    for (long chunk = 1; chunk < chunks; chunk++)
        total = combine(total, partial[chunk * outputs + output]);
    out[output] = OUTCOME(total);
}

#else

/* Fold the values of each row's `lanes` work-items, and give the result to all of them. */
Value across_lanes(local Value *shared, int lanes, Value value, bool largest)
{
    int item = get_local_id(0), lane = item % lanes;
    barrier(CLK_LOCAL_MEM_FENCE);
    shared[item] = value;
    for (int step = lanes / 2; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (lane < step) {
            Value a = shared[item], b = shared[item + step];
            shared[item] = largest ? LARGER(a, b) : a + b;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return shared[item - lane];
}

/* Each pass computes the row again, which costs less than storing it. */
#define FOR_THIS_LANE(statement) \
    for (Index i = start + lane; i < end; i += (Index)lanes) { \
        Value x = before(i ARGUMENTS); \
        statement; \
    }

KERNEL first(global Stored *out, long rows, long extent, long lanes, Value epsilon PARAMETERS)
{
    local Value shared[GROUP];
    int lane = get_local_id(0) % (int)lanes;
    Index row = get_global_id(0) / lanes;
    Index start = row < rows ? row * (Index)extent : 0, end = row < rows ? start + (Index)extent : 0;
    Value origin = before(start ARGUMENTS), sum = 0;
#ifdef SOFTMAX
    FOR_THIS_LANE(origin = LARGER(origin, x))
    origin = across_lanes(shared, lanes, origin, true);
    FOR_THIS_LANE(sum += exp(x - origin))
    Value scale = 1 / across_lanes(shared, lanes, sum, false);
    FOR_THIS_LANE(out[i] = after(i, exp(x - origin) * scale ARGUMENTS))
#else
    FOR_THIS_LANE(sum += x - origin)
    Value mean = origin + across_lanes(shared, lanes, sum, false) / extent, squares = 0;
    FOR_THIS_LANE(squares += (x - mean) * (x - mean))
    Value scale = 1 / sqrt(across_lanes(shared, lanes, squares, false) / extent + epsilon);
    FOR_THIS_LANE(out[i] = after(i, (x - mean) * scale ARGUMENTS))
#endif
}

#endif
