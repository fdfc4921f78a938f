/* The plain reductions, generated from their rows in the table, and the variance. */
#include "ops/library/reductions.h"

#include "base/fpmode.h"
#include "ops/library/contraction.h"
#include "ops/library/slices.h"
#include "ops/library/views.h"
#include "ops/tiny.h"
#include "ops/weak.h"

/* ---- Gradients. The input's axes are in order by then, so the reduced ones are a run. ---- */

struct run {
    size_t first, end;
    double divisor; /* of a mean or a variance */
};

static rill_axes axes_in(const struct run *run, int64_t room[])
{
    for (size_t i = run->first; i < run->end; i++)
        room[i - run->first] = (int64_t)i;
    return (rill_axes){run->end - run->first, room};
}

/* The result, or its gradient, with the reduced axes back in place. */
static rill_tensor *kept(const struct backward *back, rill_tensor *reduced)
{
    const struct run *run = back->memo;
    rill_dims dims;
    dims_set(&dims, tensor_shape(back->inputs[0]));
    for (size_t i = run->first; i < run->end; i++)
        dims.at[i] = 1;
    return rill_reshape(back->s, reduced, dims_shape(&dims));
}

static rill_tensor *sum_gradient(const struct backward *back)
{
    return rill_broadcast_to(back->s, kept(back, back->g), tensor_shape(back->inputs[0]));
}

static rill_tensor *mean_gradient(const struct backward *back)
{
    rill_scope *s = back->s;
    const struct run *run = back->memo;
    return F(broadcast_to, DIV(kept(back, back->g), N(run->divisor)),
             tensor_shape(back->inputs[0]));
}

/* Half of each difference from the mean, which cannot overflow. They are found from the first
 * element, so equal values give exactly 0. */
static rill_tensor *half_deviations(const struct backward *back)
{
    rill_scope *s = back->s;
    const struct run *run = back->memo;
    int64_t room[MAX_RANK];
    rill_tensor *x = WIDENED(back->inputs[0], back->y->dtype),
                *origin = F(stop_gradient, back->inputs[0]);
    for (size_t axis = run->first; !is_error(x) && axis < run->end; axis++)
        origin = between(s, origin, axis, 0, MIN(x->dims[axis], 1));
    origin = MUL(IF(F(isfinite, origin), F(astype, origin, back->y->dtype), N(0)), N(0.5));
    /* Written twice, so that both are fused and neither is stored. */
    rill_tensor *offset = F(mean, SUB(MUL(x, N(0.5)), origin), axes_in(run, room), true);
    return SUB(SUB(MUL(x, N(0.5)), origin), offset);
}

/* x g / divisor, where `g` is the smaller tensor. The division waits if it could overflow. */
static rill_tensor *shared_out(rill_scope *s, rill_tensor *x, rill_tensor *g, double divisor)
{
    return divisor < 1 ? DIV(MUL(x, g), N(divisor)) : MUL(x, DIV(g, N(divisor)));
}

static rill_tensor *variance_gradient(const struct backward *back)
{
    const struct run *run = back->memo;
    return shared_out(back->s, half_deviations(back), kept(back, back->g),
                      fpmode_divide(run->divisor, 4));
}

/* Where all the values are equal, it is 0 and not NaN. */
static rill_tensor *deviation_gradient(const struct backward *back)
{
    rill_scope *s = back->s;
    const struct run *run = back->memo;
    rill_tensor *y = kept(back, back->y), *is_flat = EQ(y, N(0));
    return shared_out(s, DIV(half_deviations(back), IF(is_flat, N(1), y)),
                      IF(is_flat, N(0), kept(back, back->g)), fpmode_divide(run->divisor, 2));
}

/* Ties share it equally. */
static rill_tensor *extreme_gradient(const struct backward *back)
{
    rill_scope *s = back->s;
    int64_t room[MAX_RANK];
    rill_tensor *ties = F(astype, EQ(back->inputs[0], kept(back, back->y)), back->y->dtype);
    return MUL(DIV(kept(back, back->g), F(sum, ties, axes_in(back->memo, room), true)), ties);
}

static rill_tensor *is_normal(rill_scope *s, rill_tensor *x)
{
    if (is_error(x))
        return x;
    double least = ldexp(1, 1 - dtypes[dtype_real(x->dtype)].bias);
    return AND(F(isfinite, x), F(greater_equal, F(abs, x), N(least)));
}

/* The product of the others is the whole over this one. Where the whole is 0 or out of range, it is
 * the product of those before and those after. */
static rill_tensor *prod_gradient(const struct backward *back)
{
    rill_scope *s = back->s;
    const struct run *run = back->memo;
    rill_shape shape = tensor_shape(back->inputs[0]);
    int64_t extent = span(shape, run->first, run->end);
    rill_tensor *x =
        F(reshape, F(astype, back->inputs[0], back->y->dtype),
          RILL_SHAPE(span(shape, 0, run->first), extent, span(shape, run->end, shape.rank)));
    rill_tensor *before = between(s, F(cumulative_prod, x, 1, true), 1, 0, extent);
    rill_tensor *after =
        between(s, F(cumulative_prod, F(flip, x, RILL_AXES(1)), 1, true), 1, 0, extent);
    rill_tensor *others = F(reshape, MUL(before, F(flip, after, RILL_AXES(1))), shape);
    rill_tensor *y = kept(back, back->y), *g = kept(back, back->g), *divides = is_normal(s, y);
    /* The others' product may be out of range where the gradient is not. */
    rill_tensor *g_is_first = AND(divides, is_normal(s, MUL(g, y)));
    y = MUL(IF(g_is_first, g, N(1)), y);
    others = IF(divides, DIV(y, IF(divides, F(reshape, x, shape), N(1))), others);
    return MUL(IF(g_is_first, N(1), g), others);
}

/* ---- Values ---- */

enum of_nothing { EMPTY_IS_ZERO, EMPTY_IS_ONE, EMPTY_IS_NAN, EMPTY_IS_ERROR };

struct row {
    struct op op;
    rill_kernel_kind kind;
    enum gives gives;
    enum of_nothing of_nothing;
    struct rule rule;
};

/* The view of `x` in which the reduced axes are a run: the kept axes after the last of them follow
 * it, and the others come before. */
static rill_tensor *gather_axes(rill_scope *s, rill_tensor *x, const bool reduced[],
                                struct run *run)
{
    size_t order[MAX_RANK], n = 0;
    for (run->end = x->rank; run->end > 0 && !reduced[run->end - 1];)
        run->end--;
    for (size_t i = 0; i < run->end; i++)
        if (!reduced[i])
            order[n++] = i;
    run->first = n;
    for (size_t i = 0; i < x->rank; i++)
        if (reduced[i] || i >= run->end)
            order[n++] = i;
    return permuted(s, x, order);
}

/* Walk a permuted operand as it is stored, if the reduced axes are still a run, and the others keep
 * their order. */
static void suit_layout(const rill_tensor *x, struct run run, struct held *held)
{
    size_t order[MAX_RANK], n, next_kept = 0;
    if (x->rank < 2 || !tensor_is_permuted(x, order, &n))
        return;
    int64_t outer = 1, extent = 1, inner = 1;
    for (const size_t *axis = order; axis < order + n; axis++) {
        bool is_reduced = *axis >= run.first && *axis < run.end;
        if (is_reduced ? inner > 1 : *axis < next_kept)
            return;
        next_kept = is_reduced ? next_kept : *axis;
        *(is_reduced ? &extent : extent > 1 ? &inner : &outer) *= x->dims[*axis];
    }
    held->op.in_stored_order = true;
    held->op.outer = outer;
    held->op.inner = inner;
}

static rill_status result_shape(rill_scope *s, const struct row *row, const rill_tensor *x,
                                const bool reduced[], bool keepdims, rill_dims *dims)
{
    dims->rank = 0;
    for (size_t i = 0; i < x->rank; i++) {
        if (reduced[i] && x->dims[i] == 0 && row->of_nothing == EMPTY_IS_ERROR)
            return refuse(s, "axis %zu of shape %s is empty", i, SHAPE_OF(x));
        if (!reduced[i] || keepdims)
            dims->at[dims->rank++] = reduced[i] ? 1 : x->dims[i];
    }
    return RILL_OK;
}

static rill_tensor *value_of_nothing(rill_scope *s, const struct row *row, rill_dtype dtype,
                                     rill_shape shape)
{
    rill_tensor *y = build_constant(s, dtype, shape, row->of_nothing == EMPTY_IS_ONE);
    return row->of_nothing == EMPTY_IS_NAN ? DIV(y, y) : y; /* in both parts, if it is complex */
}

static rill_tensor *reduce(rill_scope *s, const struct row *row, rill_tensor *x, rill_axes axes,
                           double correction, bool keepdims)
{
    bool reduced[MAX_RANK];
    rill_dims dims;
    if (op_begin(s, &row->op, &x, 1) || check_axes(s, tensor_shape(x), axes, reduced) ||
        result_shape(s, row, x, reduced, keepdims, &dims))
        return op_fail(s);
    rill_dtype dtype = row->gives == GIVES_TOTAL  ? total_dtype(x->dtype)
                       : row->gives == GIVES_BOOL ? RILL_BOOL
                                                  : x->dtype;
    struct run run;
    if (is_error(x = gather_axes(s, x, reduced, &run)))
        return op_end(s, x);
    rill_shape shape = tensor_shape(x);
    struct held held = {{row->op.name, row->kind, .operand_dtype = dtype_computed(dtype),
                         .number = correction, .outer = span(shape, 0, run.first),
                         .extent = span(shape, run.first, run.end),
                         .inner = span(shape, run.end, shape.rank)},
                        {x}};
    /* From another device, a row-major copy may come in its place. A place among several axes
     * depends on their order. */
    if (x->device == s->device && (row->gives != GIVES_INDEX || run.end - run.first < 2))
        suit_layout(x, run, &held);
    if (row->gives == GIVES_INDEX)
        return op_end(s, tiny_or_held(s, RILL_INT64, dims_shape(&dims), held));
    run.divisor = fpmode_subtract((double)held.op.extent, correction);
    run.divisor = run.divisor > 0 ? run.divisor : NAN;
    rill_tensor *y = held.op.extent && run.divisor > 0
                         ? tiny_or_held(s, held.op.operand_dtype, dims_shape(&dims), held)
                         : value_of_nothing(s, row, held.op.operand_dtype, dims_shape(&dims));
    return op_end(s, F(astype, record(s, y, row->rule, &x, 1, &run, sizeof run), dtype));
}

/* clang-format off */
#define PARAMETER_AXES rill_axes axes
#define PARAMETER_AXIS int64_t axis
#define ARGUMENT_AXES axes
#define ARGUMENT_AXIS RILL_AXES(axis)
#define DEFINE(name, over, kernel, accepts, gives, of_nothing, keeps, gradient) \
    rill_tensor *rill_##name(rill_scope *s, rill_tensor *x, PARAMETER_##over, bool keepdims) \
    { \
        static const struct row row = {{#name, FAMILY_STATISTICS, KIND_##accepts}, RILL_KERNEL_##kernel, \
                                       GIVES_##gives, EMPTY_IS_##of_nothing, \
                                       {gradient, READS_##keeps, .is_holomorphic = READS_##keeps != 0}}; \
        return reduce(s, &row, x, ARGUMENT_##over, 0, keepdims); \
    }
REDUCTION_OPS(DEFINE)
/* clang-format on */

rill_tensor *rill_var(rill_scope *s, rill_tensor *x, rill_axes axes, double correction,
                      bool keepdims)
{
    const struct row row = {op_var, RILL_KERNEL_VARIANCE, GIVES_SAME, EMPTY_IS_NAN,
                            RULE(variance_gradient, INPUTS)};
    return reduce(s, &row, x, axes, correction, keepdims);
}

rill_tensor *rill_std(rill_scope *s, rill_tensor *x, rill_axes axes, double correction,
                      bool keepdims)
{
    const struct row row = {op_std, RILL_KERNEL_DEVIATION, GIVES_SAME, EMPTY_IS_NAN,
                            RULE(deviation_gradient, BOTH)};
    return reduce(s, &row, x, axes, correction, keepdims);
}

static rill_tensor *dot_gradient(const struct backward *back)
{
    rill_scope *s = back->s;
    const size_t *axis = back->memo;
    rill_tensor *x = back->inputs[back->which], *other = back->inputs[1 - back->which];
    rill_tensor *g = F(expand_dims, back->g, (int64_t)*axis);
    double terms =
        (double)tensor_count(back->y) * (double)x->dims[x->rank + *axis - back->y->rank - 1];
    bool is_large =
        terms > 2 * (double)(tensor_count(x) + tensor_count(other) + tensor_count(back->y));
    return is_large ? product_summed_like(s, g, other, x) : MUL(g, other);
}

static rill_tensor *dot_over(rill_scope *s, rill_tensor *a, rill_tensor *b, rill_shape shape,
                             struct run run)
{
    bool a_is_whole = shape_equal(tensor_shape(a), shape);
    struct held held = {
        {s->op,

         RILL_KERNEL_DOT, RILL_OP_MULTIPLY, a->dtype, .outer = span(shape, 0, run.first),
         .extent = span(shape, run.first, run.end), .inner = span(shape, run.end, shape.rank)},
        {a_is_whole ? a : b, a_is_whole ? b : a}};
    const rill_tensor *model = held.operands[0];
    if (model->device == s->device && shape_equal(tensor_shape(model), shape))
        suit_layout(model, run, &held);
    rill_dims dims = {0};
    for (size_t i = 0; i < shape.rank; i++)
        if (i < run.first || i >= run.end)
            dims.at[dims.rank++] = shape.dims[i];
    return build_held(s, a->dtype, dims_shape(&dims), held);
}

rill_tensor *sum_of_products(rill_scope *s, rill_tensor *a, rill_tensor *b, rill_shape shape,
                             size_t axis)
{
    if (is_error(a) || is_error(b) || !dtype_is(a->dtype, KIND_INEXACT) || !shape_count(shape))
        return F(sum, MUL(a, b), RILL_AXES((int64_t)axis), false);
    return record(s, dot_over(s, a, b, shape, (struct run){axis, axis + 1}),
                  PRODUCT_RULE(dot_gradient), TENSORS(a, b), &axis, sizeof axis);
}

rill_tensor *sum_of_products_over(rill_scope *s, rill_tensor *a, rill_tensor *b, size_t first,
                                  size_t end)
{
    rill_dims dims;
    if (is_error(a) || is_error(b))
        return is_error(a) ? a : b;
    return check_broadcast(s, TENSORS(a, b), &dims)
               ? scope_fail(s)
               : dot_over(s, a, b, dims_shape(&dims), (struct run){first, end});
}

rill_tensor *argmax_over(rill_scope *s, rill_tensor *x, size_t first, size_t end)
{
    const struct row row = {op_argmax_pool, RILL_KERNEL_ARGMAX, GIVES_INDEX, EMPTY_IS_ERROR};
    int64_t room[MAX_RANK];
    return reduce(s, &row, x, axes_in(&(struct run){first, end}, room), 0, false);
}

rill_tensor *summed_like(rill_scope *s, rill_tensor *g, rill_tensor *x)
{
    if (is_error(g) || is_error(x))
        return is_error(g) ? g : x;
    int64_t axes[MAX_RANK];
    size_t n = 0, added = g->rank - MIN(x->rank, g->rank);
    for (size_t i = 0; i < g->rank; i++)
        if (i < added || g->dims[i] != x->dims[i - added])
            axes[n++] = (int64_t)i;
    return F(reshape, n ? F(sum, g, (rill_axes){n, axes}, added == 0) : g, tensor_shape(x));
}

rill_tensor *shift_for(rill_scope *s, rill_tensor *x, rill_axes axes)
{
    s->unrecorded++;
    rill_tensor *most = tensor_count(x) ? F(max, x, axes, true) : F(sum, x, axes, true);
    s->unrecorded--;
    return most;
}

rill_status check_vector_axis(rill_scope *s, rill_tensor *a, rill_tensor *b, int64_t axis,
                              rill_dims *dims, size_t *at)
{
    if (check_broadcast(s, TENSORS(a, b), dims) || check_axis(s, dims_shape(dims), axis, at))
        return RILL_ERR_INVALID;
    size_t back = dims->rank - *at;
    if (back > MIN(a->rank, b->rank) || a->dims[a->rank - back] != b->dims[b->rank - back])
        return refuse(s, "shapes %s and %s differ along axis %" PRId64, SHAPE_OF(a), SHAPE_OF(b),
                      axis);
    return RILL_OK;
}

rill_tensor *rill_vecdot(rill_scope *s, rill_tensor *a, rill_tensor *b, int64_t axis)
{
    rill_dtype dtype;
    rill_dims dims;
    size_t at;
    if (OP_BEGIN(s, vecdot, a, b) || check_promotion(s, TENSORS(a, b), &dtype) ||
        check_vector_axis(s, a, b, axis, &dims, &at))
        return op_fail(s);
    rill_dtype room = weak_room(TENSORS(a, b), dtype);
    rill_tensor *y =
        sum_of_products(s, F(conj, WIDENED(a, room)), WIDENED(b, room), dims_shape(&dims), at);
    return op_end(s, F(astype, y, dtype));
}
