/* Tensors that are made from numbers alone. None has storage until something needs it. */
#include "base/fpmode.h"
#include "ops/op.h"

static rill_tensor *filled(rill_scope *s, const struct op *op, rill_dtype dtype, rill_shape shape,
                           struct number number)
{
    if (op_begin_creating(s, op, dtype, shape) ||
        (number.value != 0 && check_holds(s, dtype, number)))
        return op_fail(s);
    return op_end(s, build_number(s, dtype, shape, number));
}

static rill_tensor *filled_like(rill_scope *s, const struct op *op, rill_tensor *x,
                                struct number number)
{
    if (op_begin(s, op, &x, 1))
        return op_fail(s);
    return op_end(s, filled(s, op, x->dtype, tensor_shape(x), number));
}

/* clang-format off */
#define DEFINE_FILL(name, value) \
    rill_tensor *rill_##name(rill_scope *s, rill_dtype dtype, rill_shape shape) \
    { \
        return filled(s, &op_##name, dtype, shape, number_of_double(value)); \
    } \
    rill_tensor *rill_##name##_like(rill_scope *s, rill_tensor *x) \
    { \
        return filled_like(s, &op_##name##_like, x, number_of_double(value)); \
    }
DEFINE_FILL(zeros, 0)
DEFINE_FILL(ones, 1)
DEFINE_FILL(empty, 0)

#define DEFINE_FULL(suffix, type, convert) \
    rill_tensor *(rill_full##suffix)(rill_scope *s, rill_dtype dtype, rill_shape shape, type value) \
    { \
        return filled(s, &op_full, dtype, shape, convert(value)); \
    } \
    rill_tensor *(rill_full_like##suffix)(rill_scope *s, rill_tensor *x, type value) \
    { \
        return filled_like(s, &op_full_like, x, convert(value)); \
    }
NUMBER_FORMS(DEFINE_FULL)
/* clang-format on */

/* ---- Ranges ---- */

static rill_tensor *counting(rill_scope *s, rill_dtype dtype, int64_t count)
{
    return F(astype, build_positions(s, RILL_SHAPE(count)), dtype);
}

/* What the ends of a range are divided by, so that the distance between them is finite. */
static double scale_for(double start, double stop)
{
    return isinf(fpmode_subtract(stop, start)) ? 2 : 1;
}

/* `step` has been divided by `scale` already. */
static rill_tensor *float_range(rill_scope *s, double start, double step, int64_t count,
                                double scale)
{
    rill_tensor *values = counting(s, RILL_FLOAT64, count);
    if (start != 0 || step != 1)
        values = ADD(MUL(values, N(step)), N(fpmode_divide(start, scale)));
    return scale == 1 ? values : MUL(values, N(scale));
}

/* The steps wrap, and so land where they should. */
static rill_tensor *whole_range(rill_scope *s, rill_dtype dtype, struct number start,
                                struct number step, int64_t count)
{
    rill_integer_info info;
    rill_iinfo(dtype, &info);
    if (count && check_holds(s, dtype, start))
        return NULL;
    wide_int first = count ? number_whole(start) : 0, stride = count > 1 ? number_whole(step) : 0;
    wide_int last = first + stride * (count - 1);
    if (step.value != trunc(step.value) || last < info.min || last > info.max) {
        refuse(s, "%s cannot hold the values from %s to %.20Lg in steps of %s", dtypes[dtype].name,
               NUMBER_TEXT(start), (long double)last, NUMBER_TEXT(step));
        return NULL;
    }
    rill_tensor *places = counting(s, dtype, count);
    return first == 0 && stride == 1 ? places
                                     : ADD(MUL(places, build_whole(s, dtype, (uint64_t)stride)),
                                           build_whole(s, dtype, (uint64_t)first));
}

/* How many values a range has, or else more than any shape may. */
static int64_t count_of(struct number start, struct number stop, struct number step)
{
    enum { TOO_MANY_BITS = 62 };
    if (number_is_integer(start) && number_is_integer(stop) && number_is_integer(step)) {
        wide_int sign = step.value < 0 ? -1 : 1;
        wide_int distance = MAX(sign * (number_whole(stop) - number_whole(start)), 0);
        wide_int stride = sign * number_whole(step);
        return (int64_t)MIN((distance + stride - 1) / stride, INT64_C(1) << TOO_MANY_BITS);
    }
    double from = start.value, to = stop.value, scale = scale_for(from, to);
    double distance = fpmode_subtract(fpmode_divide(to, scale), fpmode_divide(from, scale));
    double steps = ceil(fpmode_divide(distance, step.value) * scale);
    bool has_first = to != from && (to > from) == (step.value > 0); /* even if `steps` underflows */
    return (int64_t)fmin(fmax(steps, has_first), ldexp(1, TOO_MANY_BITS));
}

static rill_status check_unrounded(rill_scope *s, struct number number)
{
    return number_may_be_rounded(number)
               ? check_holds(s, number.value < 0 ? RILL_INT64 : RILL_UINT64, number)
               : RILL_OK;
}

static rill_tensor *arange(rill_scope *s, rill_dtype dtype, struct number start, struct number stop,
                           struct number step)
{
    if (op_begin_creating(s, &op_arange, dtype, RILL_SHAPE_SCALAR))
        return op_fail(s);
    if (!isfinite(start.value) || !isfinite(stop.value) || !isfinite(step.value) || step.value == 0)
        return op_refuse(s, "cannot go from %g to %g in steps of %g", start.value, stop.value,
                         step.value);
    int64_t count = count_of(start, stop, step);
    if (check_shape(s, RILL_SHAPE(count)))
        return op_fail(s);
    if (dtype_is(dtype, KIND_INTEGER)) {
        bool failed = check_unrounded(s, start) || check_unrounded(s, stop) ||
                      (count > 1 && check_unrounded(s, step));
        return op_end(s, failed ? NULL : whole_range(s, dtype, start, step, count));
    }
    double scale = scale_for(start.value, stop.value);
    rill_tensor *values =
        float_range(s, start.value, fpmode_divide(step.value, scale), count, scale);
    return op_end(s, F(astype, values, dtype));
}

rill_tensor *(rill_arange)(rill_scope *s, rill_dtype dtype, double start, double stop, double step)
{
    return arange(s, dtype, number_of_double(start), number_of_double(stop),
                  number_of_double(step));
}

rill_tensor *rill_arange_int64(rill_scope *s, rill_dtype dtype, int64_t start, int64_t stop,
                               int64_t step)
{
    return arange(s, dtype, number_of_int64(start), number_of_int64(stop), number_of_int64(step));
}

rill_tensor *rill_arange_uint64(rill_scope *s, rill_dtype dtype, uint64_t start, uint64_t stop,
                                int64_t step)
{
    return arange(s, dtype, number_of_uint64(start), number_of_uint64(stop), number_of_int64(step));
}

rill_tensor *rill_linspace(rill_scope *s, rill_dtype dtype, double start, double stop,
                           int64_t count, bool endpoint)
{
    if (op_begin_creating(s, &op_linspace, dtype, RILL_SHAPE(count)))
        return op_fail(s);
    int64_t steps = MAX(count - endpoint, 1);
    /* Ends that are very close are scaled up, or a step would lose digits as a denormal. */
    bool are_close = start != stop && fabs(fpmode_subtract(stop, start)) < 0x1p-900;
    double scale = are_close ? 0x1p-200 : scale_for(start, stop);
    double distance = fpmode_subtract(fpmode_divide(stop, scale), fpmode_divide(start, scale));
    rill_tensor *values =
        float_range(s, start, fpmode_divide(distance, (double)steps), count, scale);
    values = IF(EQ(counting(s, RILL_INT64, count), WHOLE(steps)), N(stop), values);
    return op_end(s, F(astype, values, dtype));
}

/* ---- Diagonals ---- */

/* For each element of a matrix, how far above diagonal `k` it lies. */
static rill_tensor *above_diagonal(rill_scope *s, const int64_t dims[2], int64_t k)
{
    k = MAX(MIN(k, dims[1]), -dims[0]); /* any further out is the same, and could overflow */
    rill_tensor *rows = build_positions(s, RILL_SHAPE(dims[0], 1));
    return SUB(build_positions(s, RILL_SHAPE(dims[1])), ADD(rows, WHOLE(k)));
}

rill_tensor *rill_eye(rill_scope *s, rill_dtype dtype, int64_t rows, int64_t columns, int64_t k)
{
    rill_shape shape = RILL_SHAPE(rows, columns);
    if (op_begin_creating(s, &op_eye, dtype, shape))
        return op_fail(s);
    return op_end(s, F(astype, EQ(above_diagonal(s, shape.dims, k), N(0)), dtype));
}

static rill_tensor *triangle(rill_scope *s, const struct op *op, rill_tensor *x, int64_t k)
{
    if (op_begin(s, op, &x, 1) || check_rank(s, x, 2, MAX_RANK))
        return op_fail(s);
    rill_tensor *height = above_diagonal(s, x->dims + x->rank - 2, k);
    rill_tensor *kept =
        op == &op_tril ? F(less_equal, height, N(0)) : F(greater_equal, height, N(0));
    return op_end(s, IF(kept, x, F(zeros, x->dtype, RILL_SHAPE_SCALAR)));
}

rill_tensor *rill_tril(rill_scope *s, rill_tensor *x, int64_t k)
{
    return triangle(s, &op_tril, x, k);
}

rill_tensor *rill_triu(rill_scope *s, rill_tensor *x, int64_t k)
{
    return triangle(s, &op_triu, x, k);
}

/* ---- A tensor's sizes, as tensors ---- */

static rill_tensor *as_int32(rill_scope *s, const int64_t values[], rill_shape shape)
{
    int32_t narrow[MAX_RANK];
    size_t count = (size_t)shape_count(shape);
    for (size_t i = 0; i < count; i++) {
        if (values[i] > INT32_MAX)
            return rill_error(s, RILL_ERR_LIMIT, "%s: int32 cannot hold %" PRId64, s->op,
                              values[i]);
        narrow[i] = (int32_t)values[i];
    }
    return F(from, RILL_INT32, shape, narrow, count * sizeof *narrow);
}

rill_tensor *rill_rank_tensor(rill_scope *s, rill_tensor *t)
{
    if (CALL_BEGIN(s, &t, 1))
        return op_fail(s);
    return op_end(s, as_int32(s, &(int64_t){(int64_t)t->rank}, RILL_SHAPE_SCALAR));
}

rill_tensor *rill_shape_tensor(rill_scope *s, rill_tensor *t)
{
    if (CALL_BEGIN(s, &t, 1))
        return op_fail(s);
    return op_end(s, as_int32(s, t->dims, RILL_SHAPE((int64_t)t->rank)));
}

rill_tensor *rill_count_tensor(rill_scope *s, rill_tensor *t)
{
    if (CALL_BEGIN(s, &t, 1))
        return op_fail(s);
    return op_end(s, as_int32(s, &(int64_t){tensor_count(t)}, RILL_SHAPE_SCALAR));
}
