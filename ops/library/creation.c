/* Tensors that are made from numbers alone. None has storage until something needs it. */
#include "base/fpmode.h"
#include "ops/op.h"

static rill_tensor *filled(rill_scope *s, const struct op *op, rill_dtype dtype, rill_shape shape,
                           double value)
{
    if (op_begin_creating(s, op, dtype, shape) || (value != 0 && check_holds(s, dtype, value)))
        return op_fail(s);
    return op_end(s, build_constant(s, dtype, shape, value));
}

static rill_tensor *filled_like(rill_scope *s, const struct op *op, rill_tensor *x, double value)
{
    if (op_begin(s, op, &x, 1))
        return op_fail(s);
    return op_end(s, filled(s, op, x->dtype, tensor_shape(x), value));
}

/* clang-format off */
#define DEFINE_FILL(name, value) \
    rill_tensor *rill_##name(rill_scope *s, rill_dtype dtype, rill_shape shape) \
    { \
        return filled(s, &op_##name, dtype, shape, value); \
    } \
    rill_tensor *rill_##name##_like(rill_scope *s, rill_tensor *x) \
    { \
        return filled_like(s, &op_##name##_like, x, value); \
    }
DEFINE_FILL(zeros, 0)
DEFINE_FILL(ones, 1)
DEFINE_FILL(empty, 0)
/* clang-format on */

rill_tensor *rill_full(rill_scope *s, rill_dtype dtype, rill_shape shape, double value)
{
    return filled(s, &op_full, dtype, shape, value);
}

rill_tensor *rill_full_like(rill_scope *s, rill_tensor *x, double value)
{
    return filled_like(s, &op_full_like, x, value);
}

/* ---- Ranges ---- */

static rill_tensor *counting(rill_scope *s, rill_dtype dtype, int64_t count)
{
    return F(astype, build_positions(s, RILL_SHAPE(count)), dtype);
}

static rill_tensor *float_range(rill_scope *s, double start, double step, int64_t count)
{
    rill_tensor *places = counting(s, RILL_FLOAT64, count);
    return start == 0 && step == 1 ? places : ADD(MUL(places, N(step)), N(start));
}

/* A long double has any 64-bit integer exactly. The steps wrap, and so land where they should. */
static rill_tensor *whole_range(rill_scope *s, rill_dtype dtype, double start, double step,
                                int64_t count)
{
    rill_integer_info info;
    rill_iinfo(dtype, &info);
    long double last = start + (long double)step * (long double)(count - 1);
    if (step != trunc(step) ||
        (count && (!dtype_holds(dtype, start) || last < info.min || last > info.max))) {
        refuse(s, "%s cannot hold the values from %.17g to %.20Lg in steps of %.17g",
               dtypes[dtype].name, start, last, step);
        return NULL;
    }
    if (start == 0 && step == 1)
        return counting(s, dtype, count);
    uint64_t size = count > 1 ? (uint64_t)fabs(step) : 0;
    rill_tensor *offsets =
        MUL(counting(s, dtype, count), build_whole(s, dtype, step < 0 ? 0 - size : size));
    return count ? ADD(offsets, N(start)) : offsets;
}

rill_tensor *rill_arange(rill_scope *s, rill_dtype dtype, double start, double stop, double step)
{
    if (op_begin_creating(s, &op_arange, dtype, RILL_SHAPE_SCALAR))
        return op_fail(s);
    if (!isfinite(start) || !isfinite(stop) || !isfinite(step) || step == 0)
        return op_refuse(s, "cannot go from %g to %g in steps of %g", start, stop, step);
    double steps = ceil(fpmode_divide(fpmode_subtract(stop, start), step));
    bool has_first = stop != start && (stop > start) == (step > 0); /* even if `steps` underflows */
    int64_t count = (int64_t)fmin(fmax(steps, has_first), 0x1p62);
    if (check_shape(s, RILL_SHAPE(count)))
        return op_fail(s);
    if (dtype_is(dtype, KIND_INTEGER))
        return op_end(s, whole_range(s, dtype, start, step, count));
    return op_end(s, F(astype, float_range(s, start, step, count), dtype));
}

rill_tensor *rill_linspace(rill_scope *s, rill_dtype dtype, double start, double stop,
                           int64_t count, bool endpoint)
{
    if (op_begin_creating(s, &op_linspace, dtype, RILL_SHAPE(count)))
        return op_fail(s);
    int64_t steps = MAX(count - endpoint, 1);
    double step = fpmode_divide(fpmode_subtract(stop, start), (double)steps);
    rill_tensor *values = float_range(s, start, step, count);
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
