/* Random numbers. Each draw is one node, which graph/lower/random.c writes into a map. */
#include "base/fpmode.h"
#include "ops/op.h"
#include "ops/record.h"
#include "ops/weak.h"

/* The keys that one is split into are numbers of its stream that no draw from it can reach. */
#define FIRST_SPLIT (UINT64_C(1) << 63)

/* Numbers come from a stream. If there is a key, its value stands for the stream's seed. */
struct source {
    rill_random *stream;
    bool has_key;
    rill_tensor *key;
};

#define FROM_KEY(key) (&(struct source){&(rill_random){0}, true, key})

static rill_status check_key(rill_scope *s, const rill_tensor *key)
{
    if ((key->dtype != RILL_UINT64 && !weak_gives_way(key)) || tensor_count(key) != 1)
        return refuse(s, "a key is one uint64, not %s of shape %s", dtypes[key->dtype].name,
                      SHAPE_OF(key));
    return weak_gives_way(key) ? weak_check(s, key, RILL_UINT64) : RILL_OK;
}

static rill_status begin(rill_scope *s, const struct op *op, const struct source *source,
                         rill_dtype dtype, rill_shape shape)
{
    if (source->has_key) { /* its row says what it makes, and not what a key is */
        bool failed =
            op_begin(s, &(const struct op){op->name, op->family, KIND_ANY}, &source->key, 1) ||
            check_key(s, source->key) || check_dtype(s, NULL, dtype, op->accepts) ||
            check_shape(s, shape);
        return failed ? RILL_ERR_INVALID : RILL_OK;
    }
    if (op_begin_creating(s, op, dtype, shape))
        return RILL_ERR_INVALID;
    if (s->build)
        return refuse(s, "a program would repeat a stream's numbers in every run; draw them from a "
                         "key that is one of its inputs, as rill_key_uniform() does");
    return source->stream ? RILL_OK : refuse(s, "the stream is NULL");
}

/* `range` is for RANDOM_BELOW. */
static rill_tensor *draw(rill_scope *s, const struct source *source, enum distribution distribution,
                         uint64_t range, rill_dtype dtype, rill_shape shape)
{
    rill_random *stream = source->stream;
    struct held held = {{s->op, .opcode = RILL_OP_RANDOM, .operand_dtype = RILL_UINT64,
                         .range = range, .distribution = distribution, .seed = stream->seed,
                         .counter = stream->counter}};
    if (source->has_key)
        held.operands[0] = F(reshape, F(astype, source->key, RILL_UINT64), RILL_SHAPE_SCALAR);
    stream->counter += (uint64_t)shape_count(shape)
                       << (distribution == RANDOM_NORMAL && dtype == RILL_FLOAT64);
    return build_held(s, dtype, shape, held);
}

/* uint64 below `range`. One draw modulo the range makes some values likelier than others by a part
 * in 2^64 / range. Up to a range of 2^32, a stream is too short to show that. */
static rill_tensor *draw_below(rill_scope *s, const struct source *source, rill_shape shape,
                               uint64_t range)
{
    if (range <= UINT64_C(1) << 32 || (range & (range - 1)) == 0)
        return F(remainder, draw(s, source, RANDOM_BITS, 0, RILL_UINT64, shape),
                 build_whole(s, RILL_UINT64, range));
    return draw(s, source, RANDOM_BELOW, range, RILL_UINT64, shape);
}

static rill_tensor *numbers(rill_scope *s, const struct op *op, const struct source *source,
                            enum distribution distribution, rill_dtype dtype, rill_shape shape)
{
    if (begin(s, op, source, dtype, shape))
        return op_fail(s);
    return op_end(s, draw(s, source, distribution, 0, dtype, shape));
}

static rill_tensor *integers(rill_scope *s, const struct op *op, const struct source *source,
                             rill_dtype dtype, rill_shape shape, struct number low,
                             struct number high)
{
    rill_integer_info info;
    if (begin(s, op, source, dtype, shape) || rill_iinfo(dtype, &info))
        return op_fail(s);
    wide_int first = number_whole(low), last = number_whole(high) - 1;
    if (first > last || first < info.min || last > info.max)
        return op_refuse(s, "[%s, %s) is empty, or is not within %s", NUMBER_TEXT(low),
                         NUMBER_TEXT(high), dtypes[dtype].name);
    rill_tensor *offsets = F(astype, draw_below(s, source, shape, high.bits - low.bits), dtype);
    return op_end(s, ADD(offsets, build_whole(s, dtype, low.bits)));
}

/* ---- From streams ---- */

rill_tensor *rill_random_bits(rill_scope *s, rill_random *stream, rill_shape shape)
{
    return numbers(s, &op_random_bits, &(struct source){stream}, RANDOM_BITS, RILL_UINT64, shape);
}

rill_tensor *rill_random_uniform(rill_scope *s, rill_random *stream, rill_dtype dtype,
                                 rill_shape shape)
{
    return numbers(s, &op_random_uniform, &(struct source){stream}, RANDOM_UNIFORM, dtype, shape);
}

rill_tensor *rill_random_normal(rill_scope *s, rill_random *stream, rill_dtype dtype,
                                rill_shape shape)
{
    return numbers(s, &op_random_normal, &(struct source){stream}, RANDOM_NORMAL, dtype, shape);
}

rill_tensor *rill_random_integers(rill_scope *s, rill_random *stream, rill_dtype dtype,
                                  rill_shape shape, int64_t low, int64_t high)
{
    return integers(s, &op_random_integers, &(struct source){stream}, dtype, shape,
                    number_of_int64(low), number_of_int64(high));
}

rill_tensor *rill_random_integers_uint64(rill_scope *s, rill_random *stream, rill_dtype dtype,
                                         rill_shape shape, uint64_t low, uint64_t high)
{
    return integers(s, &op_random_integers, &(struct source){stream}, dtype, shape,
                    number_of_uint64(low), number_of_uint64(high));
}

rill_tensor *rill_random_permutation(rill_scope *s, rill_random *stream, int64_t count)
{
    const struct source source = {stream};
    if (begin(s, &op_random_permutation, &source, RILL_INT64, RILL_SHAPE(count)))
        return op_fail(s);
    rill_tensor *bits = draw(s, &source, RANDOM_BITS, 0, RILL_UINT64, RILL_SHAPE(count));
    return op_end(s, F(argsort, bits, 0, false));
}

/* ---- From keys ---- */

rill_tensor *rill_key_split(rill_scope *s, rill_tensor *key, int64_t count)
{
    return numbers(s, &op_key_split, &(struct source){&(rill_random){0, FIRST_SPLIT}, true, key},
                   RANDOM_BITS, RILL_UINT64, RILL_SHAPE(count));
}

rill_tensor *rill_key_bits(rill_scope *s, rill_tensor *key, rill_shape shape)
{
    return numbers(s, &op_key_bits, FROM_KEY(key), RANDOM_BITS, RILL_UINT64, shape);
}

rill_tensor *rill_key_uniform(rill_scope *s, rill_tensor *key, rill_dtype dtype, rill_shape shape)
{
    return numbers(s, &op_key_uniform, FROM_KEY(key), RANDOM_UNIFORM, dtype, shape);
}

rill_tensor *rill_key_normal(rill_scope *s, rill_tensor *key, rill_dtype dtype, rill_shape shape)
{
    return numbers(s, &op_key_normal, FROM_KEY(key), RANDOM_NORMAL, dtype, shape);
}

rill_tensor *rill_key_integers(rill_scope *s, rill_tensor *key, rill_dtype dtype, rill_shape shape,
                               int64_t low, int64_t high)
{
    return integers(s, &op_key_integers, FROM_KEY(key), dtype, shape, number_of_int64(low),
                    number_of_int64(high));
}

rill_tensor *rill_key_integers_uint64(rill_scope *s, rill_tensor *key, rill_dtype dtype,
                                      rill_shape shape, uint64_t low, uint64_t high)
{
    return integers(s, &op_key_integers, FROM_KEY(key), dtype, shape, number_of_uint64(low),
                    number_of_uint64(high));
}

/* ---- Dropout ---- */

/* The mask is drawn again, so only the key is kept. */
static rill_tensor *dropout_gradient(const struct backward *back)
{
    return rill_dropout(back->s, back->g, back->inputs[1], *(const double *)back->memo);
}

rill_tensor *rill_dropout(rill_scope *s, rill_tensor *x, rill_tensor *key, double rate)
{
    if (OP_BEGIN(s, dropout, x, key) || check_key(s, key))
        return op_fail(s);
    if (!(rate >= 0 && rate <= 1))
        return op_refuse(s, "the rate %g is not between 0 and 1", rate);
    if (rate == 0)
        return op_end(s, x);
    s->unrecorded++;
    key = F(astype, key, RILL_UINT64);
    rill_tensor *stays =
        F(greater_equal, F(key_uniform, key, RILL_FLOAT32, tensor_shape(x)), N(rate));
    double gain = rate < 1 ? fpmode_divide(1, fpmode_subtract(1, rate)) : 0;
    rill_tensor *y = IF(stays, MUL(x, N(gain)), N(0));
    s->unrecorded--;
    return op_end(
        s, record(s, y, RULE(dropout_gradient, NO_VALUES), TENSORS(x, key), &rate, sizeof rate));
}
