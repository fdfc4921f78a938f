/* From floats to quantized values, and back. */
#include "ops/library/quantize.h"

#include "base/sized.h"
#include "ops/library/slices.h"
#include "ops/library/views.h"
#include "ops/weak.h"

/* ---- Checks ---- */

rill_status check_zero_point(rill_scope *s, const char *role, const rill_tensor *zero_point,
                             rill_dtype dtype)
{
    if (!zero_point)
        return RILL_OK;
    if (weak_gives_way(zero_point))
        return dtype_is(dtype, RILL_KIND_FLOAT8) ? RILL_OK : weak_check(s, zero_point, dtype);
    return zero_point->dtype == dtype ? RILL_OK
                                      : refuse(s, "%s is %s, and must be %s", role,
                                               dtypes[zero_point->dtype].name, dtypes[dtype].name);
}

rill_status check_factor(rill_scope *s, const char *role, const rill_tensor *q,
                         const rill_tensor *zero_point)
{
    if (!dtype_is(q->dtype, KIND_WHOLE) || dtypes[q->dtype].size > 1)
        return refuse(s, "needs integers of at most 8 bits, not %s", dtypes[q->dtype].name);
    return check_zero_point(s, role, zero_point, q->dtype);
}

static rill_status check_code(rill_scope *s, rill_dtype dtype)
{
    if (check_dtype(s, NULL, dtype, KIND_CODE))
        return RILL_ERR_INVALID;
    return dtypes[dtype].size <= 4
               ? RILL_OK
               : refuse(s, "a quantized value has at most 32 bits, unlike %s", dtypes[dtype].name);
}

/* Values, with the scales and zero points that go with them. */
struct scaled {
    rill_tensor *values, *scale, *zero_point; /* the last may be NULL */
    rill_dtype dtype;                         /* of the quantized values */
    rill_quantization how;
    size_t axis;
};

static bool serves_all(const rill_tensor *parameter)
{
    return !parameter || tensor_count(parameter) == 1;
}

static rill_status check_parameter(rill_scope *s, const char *role, const rill_tensor *parameter,
                                   struct scaled *of)
{
    rill_shape shape = tensor_shape(of->values);
    int64_t block = of->how.block;
    if (serves_all(parameter))
        return RILL_OK;
    if (check_axis(s, shape, of->how.axis, &of->axis))
        return RILL_ERR_INVALID;
    rill_dims room;
    rill_shape wanted = block
                            ? resized(&room, shape, of->axis, CEIL_DIV(shape.dims[of->axis], block))
                            : (rill_shape){1, shape.dims + of->axis};
    if (shape_equal(tensor_shape(parameter), wanted))
        return RILL_OK;
    return refuse(s, "%s has shape %s; axis %zu of shape %s needs %s, or one element", role,
                  SHAPE_OF(parameter), of->axis, SHAPE_TEXT(shape), SHAPE_TEXT(wanted));
}

static rill_status begin(rill_scope *s, const struct op *op, struct scaled *of,
                         const rill_quantization *how)
{
    rill_tensor *all[] = {of->values, of->scale, of->zero_point};
    if (op_begin(s, op, all, of->zero_point ? 3 : 2) || check_code(s, of->dtype) ||
        check_dtype(s, "the scale", of->scale->dtype, KIND_FLOAT) ||
        check_zero_point(s, "the zero point", of->zero_point, of->dtype))
        return RILL_ERR_INVALID;
    rill_status status = sized_copy(&of->how, sizeof of->how,
                                    how ? how : RILL_QUANTIZATION(.axis = 0), "rill_quantization");
    if (status)
        return status;
    if (of->how.block < 0)
        return refuse(s, "a block cannot have %" PRId64 " elements", of->how.block);
    bool failed = check_parameter(s, "the scale", of->scale, of) ||
                  check_parameter(s, "the zero point", of->zero_point, of);
    return failed ? RILL_ERR_INVALID : RILL_OK;
}

/* ---- Bringing each value together with its scale and zero point ---- */

/* Its operands broadcast to the values' shape. */
typedef rill_tensor *conversion_fn(rill_scope *s, const struct scaled *of);

static rill_tensor *as_scalar(rill_scope *s, rill_tensor *parameter)
{
    return parameter ? F(reshape, parameter, RILL_SHAPE_SCALAR) : NULL;
}

static rill_tensor *beside_axis(rill_scope *s, rill_tensor *parameter, const struct scaled *of)
{
    return serves_all(parameter) ? as_scalar(s, parameter)
                                 : along_axis(s, parameter, of->axis, of->values->rank);
}

/* As [outer, count, 1, inner]. */
static rill_tensor *beside_blocks(rill_scope *s, rill_tensor *parameter, size_t axis, int64_t first,
                                  int64_t count)
{
    if (serves_all(parameter))
        return as_scalar(s, parameter);
    return F(expand_dims, between(s, around_axis(s, parameter, axis), 1, first, first + count), 2);
}

/* `count` blocks of `length` elements each, as [outer, count * length, inner]. */
static rill_tensor *converted_blocks(rill_scope *s, conversion_fn *convert, const struct scaled *of,
                                     int64_t first, int64_t count, int64_t length)
{
    rill_shape shape = tensor_shape(of->values);
    int64_t outer = span(shape, 0, of->axis), inner = span(shape, of->axis + 1, shape.rank);
    int64_t start = first * of->how.block;
    struct scaled part = *of;
    part.values =
        between(s, around_axis(s, of->values, of->axis), 1, start, start + count * length);
    part.values = F(reshape, part.values, RILL_SHAPE(outer, count, length, inner));
    part.scale = beside_blocks(s, of->scale, of->axis, first, count);
    part.zero_point = beside_blocks(s, of->zero_point, of->axis, first, count);
    return F(reshape, convert(s, &part), RILL_SHAPE(outer, count * length, inner));
}

static rill_tensor *converted(rill_scope *s, conversion_fn *convert, struct scaled of)
{
    if (!of.how.block || (serves_all(of.scale) && serves_all(of.zero_point))) {
        of.scale = beside_axis(s, of.scale, &of);
        of.zero_point = beside_axis(s, of.zero_point, &of);
        return convert(s, &of);
    }
    int64_t extent = of.values->dims[of.axis], block = MAX(MIN(of.how.block, extent), 1);
    int64_t whole = extent / block, rest = extent % block;
    rill_tensor *y = converted_blocks(s, convert, &of, 0, whole, block);
    if (rest)
        y = F(concat, TENSORS(y, converted_blocks(s, convert, &of, whole, 1, rest)), 1);
    return F(reshape, y, tensor_shape(of.values));
}

/* ---- The conversions ---- */

/* An integer dtype that holds the difference of any two values of `dtype`. */
static rill_dtype roomy(rill_dtype dtype)
{
    return dtypes[dtype].size < 4 ? RILL_INT32 : RILL_INT64;
}

static rill_tensor *clamped(rill_scope *s, rill_tensor *x, rill_tensor *least, rill_tensor *most)
{
    return F(minimum, F(maximum, x, least), most);
}

static rill_tensor *to_float8(rill_scope *s, rill_tensor *quotient, const struct scaled *of)
{
    double most = dtypes[of->dtype].max;
    if (of->zero_point)
        quotient = ADD(quotient, F(astype, of->zero_point, quotient->dtype));
    return F(astype, of->how.overflows ? quotient : clamped(s, quotient, N(-most), N(most)),
             of->dtype);
}

/* The cast saturates, and the bounds are applied before the zero point is, so nothing wraps. */
static rill_tensor *to_integer(rill_scope *s, rill_tensor *quotient, const struct scaled *of)
{
    rill_integer_info range;
    rill_iinfo(of->dtype, &range);
    rill_dtype wide = roomy(of->dtype);
    rill_tensor *whole = F(astype, F(round, quotient), wide);
    rill_tensor *least = N(range.min), *most = N(range.max);
    if (!of->zero_point)
        return F(astype, clamped(s, whole, least, most), of->dtype);
    rill_tensor *zero = F(astype, of->zero_point, wide);
    return F(astype, ADD(clamped(s, whole, SUB(least, zero), SUB(most, zero)), zero), of->dtype);
}

static rill_tensor *quantized(rill_scope *s, const struct scaled *of)
{
    bool is_wide = of->values->dtype == RILL_FLOAT64 || of->scale->dtype == RILL_FLOAT64;
    rill_dtype dtype = is_wide ? RILL_FLOAT64 : RILL_FLOAT32;
    rill_tensor *quotient = DIV(F(astype, of->values, dtype), F(astype, of->scale, dtype));
    if (is_error(quotient))
        return quotient;
    return (dtype_is(of->dtype, RILL_KIND_FLOAT8) ? to_float8 : to_integer)(s, quotient, of);
}

static rill_tensor *difference(rill_scope *s, rill_tensor *q, rill_tensor *zero_point,
                               rill_dtype dtype)
{
    q = F(astype, q, dtype);
    return zero_point ? SUB(q, F(astype, zero_point, dtype)) : q;
}

rill_tensor *centered(rill_scope *s, rill_tensor *q, rill_tensor *zero_point)
{
    return difference(s, q, zero_point, RILL_FLOAT32);
}

static int64_t largest_centered(const rill_tensor *q, const rill_tensor *zero_point)
{
    rill_integer_info range;
    rill_iinfo(q->dtype, &range);
    return zero_point ? (int64_t)range.max - range.min : MAX((int64_t)range.max, -range.min);
}

/* A float32 holds every integer up to 2^24. A power of two suits the kernels, and divides the usual
 * sizes. */
int64_t exact_depth(const rill_tensor *a, const rill_tensor *a_zero, const rill_tensor *b,
                    const rill_tensor *b_zero)
{
    int64_t term = largest_centered(a, a_zero) * largest_centered(b, b_zero), depth = 1;
    while (2 * depth * term <= 1 << 24)
        depth *= 2;
    return depth;
}

static rill_tensor *dequantized(rill_scope *s, const struct scaled *of)
{
    rill_tensor *scale = of->scale;
    if (is_error(scale))
        return scale;
    rill_dtype dtype = dtype_computed(scale->dtype);
    bool could_round = of->zero_point && dtypes[of->dtype].size == 4;
    rill_tensor *steps =
        difference(s, of->values, of->zero_point, could_round ? RILL_INT64 : dtype);
    return F(astype, MUL(F(astype, steps, dtype), F(astype, scale, dtype)), scale->dtype);
}

/* ---- Ops ---- */

rill_tensor *rill_quantize(rill_scope *s, rill_tensor *x, rill_tensor *scale,
                           rill_tensor *zero_point, rill_dtype dtype, const rill_quantization *how)
{
    struct scaled of = {x, scale, zero_point, dtype};
    return begin(s, &op_quantize, &of, how) ? op_fail(s) : op_end(s, converted(s, quantized, of));
}

rill_tensor *rill_dequantize(rill_scope *s, rill_tensor *q, rill_tensor *scale,
                             rill_tensor *zero_point, const rill_quantization *how)
{
    struct scaled of = {q, scale, zero_point, rill_dtype_of(q)};
    return begin(s, &op_dequantize, &of, how) ? op_fail(s)
                                              : op_end(s, converted(s, dequantized, of));
}

rill_tensor *rill_quantize_dynamic(rill_scope *s, rill_tensor *x, rill_tensor **scale,
                                   rill_tensor **zero_point)
{
    rill_tensor *results[3];
    if (OP_BEGIN(s, quantize_dynamic, x)) {
        op_fail_several(s, results, COUNT_OF(results));
    } else {
        rill_tensor *least = F(zeros, dtype_computed(x->dtype), RILL_SHAPE_SCALAR), *most = least;
        if (tensor_count(x)) {
            least = F(minimum, F(min, x, RILL_ALL_AXES, false), least);
            most = F(maximum, F(max, x, RILL_ALL_AXES, false), most);
        }
        rill_tensor *step = DIV(SUB(most, least), N(255));
        step = IF(F(isinf, step), SUB(DIV(most, N(255)), DIV(least, N(255))), step);
        results[1] = step = IF(EQ(step, N(0)), N(1), step);
        results[2] = F(quantize, NEG(least), step, NULL, RILL_UINT8, NULL);
        rill_start(step); /* so that what is held back beneath the large result is one map */
        rill_start(results[2]);
        results[0] = F(quantize, x, step, results[2], RILL_UINT8, NULL);
        op_end_several(s, results, COUNT_OF(results));
    }
    if (scale)
        *scale = results[1];
    if (zero_point)
        *zero_point = results[2];
    return results[0];
}
