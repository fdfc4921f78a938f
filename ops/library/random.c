/* Random numbers. Each draw is one node, which graph/lower/random.c writes into a map. */
#include "ops/op.h"

static rill_status begin(rill_scope *s, const struct op *op, const rill_random *stream,
                         rill_dtype dtype, rill_shape shape)
{
    if (op_begin_creating(s, op, dtype, shape))
        return RILL_ERR_INVALID;
    if (s->build)
        return refuse(s, "a program would repeat a stream's numbers in every run; draw them from a "
                         "key that is one of its inputs");
    return stream ? RILL_OK : refuse(s, "the stream is NULL");
}

static struct held drawing(rill_scope *s, enum distribution distribution, rill_random *stream,
                           rill_dtype dtype, rill_shape shape)
{
    struct held held = {{s->op, .opcode = RILL_OP_RANDOM, .distribution = distribution,
                         .seed = stream->seed, .counter = stream->counter}};
    stream->counter += (uint64_t)shape_count(shape)
                       << (distribution == RANDOM_NORMAL && dtype == RILL_FLOAT64);
    return held;
}

static rill_tensor *draw(rill_scope *s, enum distribution distribution, rill_random *stream,
                         rill_dtype dtype, rill_shape shape)
{
    return build_held(s, dtype, shape, drawing(s, distribution, stream, dtype, shape));
}

/* uint64 below `range`. One draw modulo the range makes some values likelier than others by a part
 * in 2^64 / range. Up to a range of 2^32, a stream is too short to show that. */
static rill_tensor *draw_below(rill_scope *s, rill_random *stream, rill_shape shape, uint64_t range)
{
    if (range <= UINT64_C(1) << 32 || (range & (range - 1)) == 0)
        return F(remainder, draw(s, RANDOM_BITS, stream, RILL_UINT64, shape),
                 build_whole(s, RILL_UINT64, range));
    struct held held = drawing(s, RANDOM_BELOW, stream, RILL_UINT64, shape);
    held.op.range = range;
    return build_held(s, RILL_UINT64, shape, held);
}

rill_tensor *rill_random_bits(rill_scope *s, rill_random *stream, rill_shape shape)
{
    if (begin(s, &op_random_bits, stream, RILL_UINT64, shape))
        return op_fail(s);
    return op_end(s, draw(s, RANDOM_BITS, stream, RILL_UINT64, shape));
}

rill_tensor *rill_random_uniform(rill_scope *s, rill_random *stream, rill_dtype dtype,
                                 rill_shape shape)
{
    if (begin(s, &op_random_uniform, stream, dtype, shape))
        return op_fail(s);
    return op_end(s, draw(s, RANDOM_UNIFORM, stream, dtype, shape));
}

rill_tensor *rill_random_normal(rill_scope *s, rill_random *stream, rill_dtype dtype,
                                rill_shape shape)
{
    if (begin(s, &op_random_normal, stream, dtype, shape))
        return op_fail(s);
    return op_end(s, draw(s, RANDOM_NORMAL, stream, dtype, shape));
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
    return op_end(
        s, F(argsort, draw(s, RANDOM_BITS, stream, RILL_UINT64, RILL_SHAPE(count)), 0, false));
}
