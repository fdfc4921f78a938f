/* Random numbers: a keyed hash of each element's place in the stream, shaped by further steps of
 * the same map. */
#include "ops/lower/fuse.h"
#include "ops/op.h"

#define STEP(opcode, a, b) step_binary(f, RILL_OP_##opcode, a, b)

/* ---- Steps ---- */

/* `skipped` draws of the stream come before the tensor's first. */
static int bits_after(struct fusion *f, rill_tensor *t, const struct held *held, uint64_t skipped)
{
    int place = step_cast(f, step_positions(f, t), RILL_UINT64);
    place = STEP(ADD, place, step_whole(f, held->counter + skipped));
    return STEP(RANDOM, place, step_whole(f, held->seed));
}

static int bits(struct fusion *f, rill_tensor *t, const struct held *held)
{
    return bits_after(f, t, held, 0);
}

/* The top `digits` bits, as a fraction in [0, 1). Every step is exact. */
static int fraction(struct fusion *f, int drawn, int digits, rill_dtype dtype)
{
    int whole = STEP(BITWISE_RIGHT_SHIFT, drawn, step_whole(f, (uint64_t)(64 - digits)));
    whole = step_cast(f, step_cast(f, whole, digits < 32 ? RILL_INT32 : RILL_INT64), dtype);
    return STEP(MULTIPLY, whole, step_number(f, dtype, ldexp(1, -digits)));
}

static int uniform(struct fusion *f, rill_tensor *t, const struct held *held)
{
    int value = fraction(f, bits(f, t, held), dtypes[t->dtype].digits, dtype_computed(t->dtype));
    return step_cast(f, value, t->dtype);
}

/* Box and Muller's method. Below float64, one draw has the bits for both radius and angle. */
static int normal(struct fusion *f, rill_tensor *t, const struct held *held)
{
    rill_dtype dtype = dtype_computed(t->dtype);
    bool wide = dtype == RILL_FLOAT64;
    int radius_digits = wide ? 53 : 40, angle_digits = wide ? 53 : 24;
    int drawn = bits(f, t, held), radius = fraction(f, drawn, radius_digits, dtype);
    radius = STEP(ADD, radius, step_number(f, dtype, ldexp(1, -radius_digits)));
    radius = step_unary(f, RILL_OP_LOG, radius);
    radius = step_unary(f, RILL_OP_SQRT, STEP(MULTIPLY, radius, step_number(f, dtype, -2)));
    drawn = wide ? bits_after(f, t, held, (uint64_t)tensor_count(t))
                 : STEP(BITWISE_LEFT_SHIFT, drawn, step_whole(f, (uint64_t)radius_digits));
    int angle = fraction(f, drawn, angle_digits, dtype);
    angle = STEP(MULTIPLY, angle, step_number(f, dtype, 2 * M_PI));
    return step_cast(f, STEP(MULTIPLY, radius, step_unary(f, RILL_OP_COS, angle)), t->dtype);
}

/* The top half of the 128-bit product of a step and a number. */
static int product_top(struct fusion *f, int a, uint64_t b)
{
    int half = step_whole(f, 32), mask = step_whole(f, UINT32_MAX);
    int a_low = STEP(BITWISE_AND, a, mask), a_high = STEP(BITWISE_RIGHT_SHIFT, a, half);
    int b_low = step_whole(f, b & UINT32_MAX), b_high = step_whole(f, b >> 32);
    int carried = STEP(BITWISE_RIGHT_SHIFT, STEP(MULTIPLY, a_low, b_low), half);
    int middle = STEP(ADD, carried, STEP(MULTIPLY, a_high, b_low));
    int other = STEP(BITWISE_AND, middle, mask);
    other = STEP(ADD, other, STEP(MULTIPLY, a_low, b_high));
    int top = STEP(MULTIPLY, a_high, b_high);
    top = STEP(ADD, top, STEP(BITWISE_RIGHT_SHIFT, middle, half));
    return STEP(ADD, top, STEP(BITWISE_RIGHT_SHIFT, other, half));
}

/* The whole part of the range times a fraction of 128 random bits. Its lower 64 come from the same
 * place under another key, so an element still takes one number of the stream. */
static int within_wide_range(struct fusion *f, rill_tensor *t, const struct held *held)
{
    struct held other_key = *held;
    other_key.seed = ~held->seed;
    int upper = bits(f, t, held), one = step_whole(f, 1);
    int spilled = product_top(f, bits(f, t, &other_key), held->range);
    int rest = STEP(MULTIPLY, upper, step_whole(f, held->range));
    rest = STEP(BITWISE_RIGHT_SHIFT, rest, one); /* both are halved, so their sum keeps its carry */
    rest = STEP(ADD, rest, STEP(BITWISE_RIGHT_SHIFT, spilled, one));
    int carry = STEP(BITWISE_RIGHT_SHIFT, rest, step_whole(f, 63));
    return STEP(ADD, carry, product_top(f, upper, held->range));
}

/* ---- Ops ---- */

static rill_status begin(rill_scope *s, const struct op *op, const rill_random *stream,
                         rill_dtype dtype, rill_shape shape)
{
    if (op_begin_creating(s, op, dtype, shape))
        return RILL_ERR_INVALID;
    return stream ? RILL_OK : refuse(s, "the stream is NULL");
}

static struct held drawing(rill_scope *s, steps_fn *steps, rill_random *stream, rill_dtype dtype,
                           rill_shape shape)
{
    struct held held = {s->op, .opcode = RILL_OP_RANDOM, .steps = steps, .seed = stream->seed,
                        .counter = stream->counter};
    stream->counter += (uint64_t)shape_count(shape) << (steps == normal && dtype == RILL_FLOAT64);
    return held;
}

static rill_tensor *draw(rill_scope *s, steps_fn *steps, rill_random *stream, rill_dtype dtype,
                         rill_shape shape)
{
    return build_held(s, dtype, shape, drawing(s, steps, stream, dtype, shape));
}

/* uint64 below `range`. One draw modulo the range makes some values likelier than others by a part
 * in 2^64 / range. Up to a range of 2^32, a stream is too short to show that. */
static rill_tensor *draw_below(rill_scope *s, rill_random *stream, rill_shape shape, uint64_t range)
{
    if (range <= UINT64_C(1) << 32 || (range & (range - 1)) == 0)
        return F(remainder, draw(s, bits, stream, RILL_UINT64, shape),
                 build_whole(s, RILL_UINT64, range));
    struct held held = drawing(s, within_wide_range, stream, RILL_UINT64, shape);
    held.range = range;
    return build_held(s, RILL_UINT64, shape, held);
}

rill_tensor *rill_random_bits(rill_scope *s, rill_random *stream, rill_shape shape)
{
    if (begin(s, &op_random_bits, stream, RILL_UINT64, shape))
        return op_fail(s);
    return op_end(s, draw(s, bits, stream, RILL_UINT64, shape));
}

rill_tensor *rill_random_uniform(rill_scope *s, rill_random *stream, rill_dtype dtype,
                                 rill_shape shape)
{
    if (begin(s, &op_random_uniform, stream, dtype, shape))
        return op_fail(s);
    return op_end(s, draw(s, uniform, stream, dtype, shape));
}

rill_tensor *rill_random_normal(rill_scope *s, rill_random *stream, rill_dtype dtype,
                                rill_shape shape)
{
    if (begin(s, &op_random_normal, stream, dtype, shape))
        return op_fail(s);
    return op_end(s, draw(s, normal, stream, dtype, shape));
}

static rill_tensor *integers(rill_scope *s, rill_random *stream, rill_dtype dtype, rill_shape shape,
                             struct number low, struct number high)
{
    rill_integer_info info;
    if (begin(s, &op_random_integers, stream, dtype, shape) || rill_iinfo(dtype, &info))
        return op_fail(s);
    wide_int first = number_whole(low), last = number_whole(high) - 1;
    if (first > last || first < info.min || last > info.max)
        return op_refuse(s, "[%s, %s) is empty, or is not within %s", NUMBER_TEXT(low),
                         NUMBER_TEXT(high), dtypes[dtype].name);
    rill_tensor *offsets = F(astype, draw_below(s, stream, shape, high.bits - low.bits), dtype);
    return op_end(s, ADD(offsets, build_whole(s, dtype, low.bits)));
}

rill_tensor *rill_random_integers(rill_scope *s, rill_random *stream, rill_dtype dtype,
                                  rill_shape shape, int64_t low, int64_t high)
{
    return integers(s, stream, dtype, shape, number_of_int64(low), number_of_int64(high));
}

rill_tensor *rill_random_integers_uint64(rill_scope *s, rill_random *stream, rill_dtype dtype,
                                         rill_shape shape, uint64_t low, uint64_t high)
{
    return integers(s, stream, dtype, shape, number_of_uint64(low), number_of_uint64(high));
}

rill_tensor *rill_random_permutation(rill_scope *s, rill_random *stream, int64_t count)
{
    if (begin(s, &op_random_permutation, stream, RILL_INT64, RILL_SHAPE(count)))
        return op_fail(s);
    return op_end(s, F(argsort, draw(s, bits, stream, RILL_UINT64, RILL_SHAPE(count)), 0, false));
}
