/* The ready-made reductions, as pairs of functions like a user's. */
#include "base/dtype.h"
#include "base/half.h"
#include "scheduler/tasks/modes.h"

#include <string.h>

/* Blocks and wrapped memory may have any alignment, so elements go through memcpy(). */
#define REDUCTION(name, type, identity, expression)                                       \
    static void start_##name(void *value, size_t bytes, void *context)                    \
    {                                                                                     \
        (void)context;                                                                    \
        const type element = (type)(identity); /* NOLINT(bugprone-macro-parentheses) */   \
        for (size_t at = 0; at < bytes; at += sizeof element)                             \
            memcpy((char *)value + at, &element, sizeof element);                         \
    }                                                                                     \
    static void combine_##name(void *into, const void *from, size_t bytes, void *context) \
    {                                                                                     \
        (void)context;                                                                    \
        for (size_t at = 0; at < bytes; at += sizeof(type)) {                             \
            type a, b;                                                                    \
            memcpy(&a, (char *)into + at, sizeof a);                                      \
            memcpy(&b, (const char *)from + at, sizeof b);                                \
            a = (type)(expression); /* NOLINT(bugprone-macro-parentheses) */              \
            memcpy((char *)into + at, &a, sizeof a);                                      \
        }                                                                                 \
    }

/* Signed sums are the unsigned ones, which wrap. */
#define INTEGERS(bits)                                                  \
    REDUCTION(sum_##bits, uint##bits##_t, 0, a + b)                     \
    REDUCTION(min_u##bits, uint##bits##_t, UINT##bits##_MAX, MIN(a, b)) \
    REDUCTION(max_u##bits, uint##bits##_t, 0, MAX(a, b))                \
    REDUCTION(min_i##bits, int##bits##_t, INT##bits##_MAX, MIN(a, b))   \
    REDUCTION(max_i##bits, int##bits##_t, INT##bits##_MIN, MAX(a, b))

/* Zeros are ordered too, so that the result does not depend on which came first. */
#define IS_BELOW(x, y) ((x) < (y) || ((x) == (y) && signbit(x)))

/* float32 has over twice the digits of the 16-bit floats, so their sums are rounded as if once. */
#define FLOATS(name, type, load, store)                             \
    REDUCTION(sum_##name, type, 0, store(load(a) + load(b)))        \
    REDUCTION(min_##name, type, store(INFINITY),                    \
              isnan(load(a)) || IS_BELOW(load(a), load(b)) ? a : b) \
    REDUCTION(max_##name, type, store(-INFINITY),                   \
              isnan(load(a)) || IS_BELOW(load(b), load(a)) ? a : b)

#define AS_IT_IS(x) (x)

INTEGERS(8)
INTEGERS(16)
INTEGERS(32)
INTEGERS(64)
FLOATS(f16, uint16_t, half_to_float, half_from_float)
FLOATS(bf16, uint16_t, bfloat_to_float, bfloat_from_float)
FLOATS(f32, float, AS_IT_IS, AS_IT_IS)
FLOATS(f64, double, AS_IT_IS, AS_IT_IS)
REDUCTION(min_bool, uint8_t, 1, a != 0 && b != 0)
REDUCTION(max_bool, uint8_t, 0, a != 0 || b != 0)

#define PAIR(name)                   \
    {                                \
        start_##name, combine_##name \
    }
#define ROW(sum, order)                                       \
    {                                                         \
        PAIR(sum_##sum), PAIR(min_##order), PAIR(max_##order) \
    }

static const struct data_reduction reductions[DTYPE_LIMIT][RILL_MAX] = {
    [RILL_BOOL] = {{NULL}, PAIR(min_bool), PAIR(max_bool)},
    [RILL_INT8] = ROW(8, i8),
    [RILL_INT16] = ROW(16, i16),
    [RILL_INT32] = ROW(32, i32),
    [RILL_INT64] = ROW(64, i64),
    [RILL_UINT8] = ROW(8, u8),
    [RILL_UINT16] = ROW(16, u16),
    [RILL_UINT32] = ROW(32, u32),
    [RILL_UINT64] = ROW(64, u64),
    [RILL_FLOAT16] = ROW(f16, f16),
    [RILL_BFLOAT16] = ROW(bf16, bf16),
    [RILL_FLOAT32] = ROW(f32, f32),
    [RILL_FLOAT64] = ROW(f64, f64),
    [RILL_COMPLEX64] = {PAIR(sum_f32)},
    [RILL_COMPLEX128] = {PAIR(sum_f64)},
};

rill_status rill_data_reduce_by(rill_data *data, rill_reduction reduction, rill_dtype dtype)
{
    static const char *const names[] = {"sum", "minimum", "maximum"};
    rill_status status = runtime_check(data ? data->rt : NULL, __func__);
    if (status)
        return status;
    if (reduction < RILL_SUM || reduction > RILL_MAX)
        return rill_fail(RILL_ERR_INVALID, "%s: the reduction %d is unknown", __func__,
                         (int)reduction);
    if (!dtype_is_valid(dtype))
        return rill_fail(RILL_ERR_INVALID, "%s: the dtype %d is unknown", __func__, (int)dtype);
    const struct data_reduction *found = &reductions[dtype][reduction - RILL_SUM];
    if (!found->combine)
        return rill_fail(RILL_ERR_UNSUPPORTED, "%s: %s has no %s", __func__, dtypes[dtype].name,
                         names[reduction - RILL_SUM]);
    if (data->bytes % dtypes[dtype].size)
        return rill_fail(RILL_ERR_INVALID, "%s: %zu bytes are no whole number of %s", __func__,
                         data->bytes, dtypes[dtype].name);
    return reduce_allow(data, *found, __func__);
}
