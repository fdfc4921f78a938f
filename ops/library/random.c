/* Random numbers: a keyed hash of each element's place in the stream, shaped by ordinary ops. */
#include "ops/op.h"

static rill_status begin(rill_scope *s, const struct op *op, const rill_random *stream,
                         rill_dtype dtype, rill_shape shape)
{
    if (op_begin_creating(s, op, dtype, shape))
        return RILL_ERR_INVALID;
    return stream ? RILL_OK : refuse(s, "the stream is NULL");
}

static rill_tensor *draw(rill_scope *s, rill_random *stream, rill_shape shape)
{
    rill_tensor *places = ADD(F(astype, build_positions(s, shape), RILL_UINT64),
                              build_whole(s, RILL_UINT64, stream->counter));
    stream->counter += (uint64_t)shape_count(shape);
    return build_held(s, RILL_UINT64, shape,
                      (struct held){"random",
                                    {places, build_whole(s, RILL_UINT64, stream->seed)},
                                    .opcode = RILL_OP_RANDOM,
                                    .operand_dtype = RILL_UINT64});
}

/* The top `digits` bits, as a fraction in [0, 1). Every step is exact. */
static rill_tensor *fraction(rill_scope *s, rill_tensor *bits, int digits, rill_dtype dtype)
{
    rill_tensor *whole = F(astype, F(bitwise_right_shift, bits, N(64 - digits)),
                           digits < 32 ? RILL_INT32 : RILL_INT64);
    return MUL(WIDENED(whole, dtype), N(ldexp(1, -digits)));
}

rill_tensor *rill_random_bits(rill_scope *s, rill_random *stream, rill_shape shape)
{
    if (begin(s, &op_random_bits, stream, RILL_UINT64, shape))
        return op_fail(s);
    return op_end(s, draw(s, stream, shape));
}

rill_tensor *rill_random_uniform(rill_scope *s, rill_random *stream, rill_dtype dtype,
                                 rill_shape shape)
{
    if (begin(s, &op_random_uniform, stream, dtype, shape))
        return op_fail(s);
    return op_end(
        s, F(astype, fraction(s, draw(s, stream, shape), dtypes[dtype].digits, dtype), dtype));
}

/* Box and Muller's method. Below float64, one draw has the bits for both the radius and the angle.
 */
rill_tensor *rill_random_normal(rill_scope *s, rill_random *stream, rill_dtype dtype,
                                rill_shape shape)
{
    if (begin(s, &op_random_normal, stream, dtype, shape))
        return op_fail(s);
    bool wide = dtype == RILL_FLOAT64;
    int radius_digits = wide ? 53 : 40, angle_digits = wide ? 53 : 24;
    rill_tensor *bits = draw(s, stream, shape);
    rill_tensor *more =
        wide ? draw(s, stream, shape) : F(bitwise_left_shift, bits, N(radius_digits));
    rill_tensor *positive =
        ADD(fraction(s, bits, radius_digits, dtype), N(ldexp(1, -radius_digits)));
    rill_tensor *radius = F(sqrt, MUL(F(log, positive), N(-2)));
    rill_tensor *angle = MUL(fraction(s, more, angle_digits, dtype), N(2 * M_PI));
    return op_end(s, F(astype, MUL(radius, F(cos, angle)), dtype));
}

rill_tensor *rill_random_integers(rill_scope *s, rill_random *stream, rill_dtype dtype,
                                  rill_shape shape, int64_t low, int64_t high)
{
    rill_integer_info info;
    if (begin(s, &op_random_integers, stream, dtype, shape) || rill_iinfo(dtype, &info))
        return op_fail(s);
    if (low >= high || low < info.min || (high > 0 && (uint64_t)high - 1 > info.max))
        return op_refuse(s, "[%" PRId64 ", %" PRId64 ") is empty, or is not within %s", low, high,
                         dtypes[dtype].name);
    rill_tensor *range = build_whole(s, RILL_UINT64, (uint64_t)high - (uint64_t)low);
    rill_tensor *offsets = F(astype, F(remainder, draw(s, stream, shape), range), dtype);
    return op_end(s, ADD(offsets, build_whole(s, dtype, (uint64_t)low)));
}

rill_tensor *rill_random_permutation(rill_scope *s, rill_random *stream, int64_t count)
{
    if (begin(s, &op_random_permutation, stream, RILL_INT64, RILL_SHAPE(count)))
        return op_fail(s);
    return op_end(s, F(argsort, draw(s, stream, RILL_SHAPE(count)), 0, false));
}
