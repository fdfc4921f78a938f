/* Running totals, and the differences that undo them. */
#include "ops/library/reductions.h"
#include "ops/library/slices.h"
#include "ops/library/views.h"

static rill_tensor *sums_from_the_end(rill_scope *s, rill_tensor *x, int64_t axis)
{
    return F(flip, F(cumulative_sum, F(flip, x, RILL_AXES(axis)), axis, false), RILL_AXES(axis));
}

static rill_tensor *cumulative_sum_gradient(const struct backward *back)
{
    const size_t *at = back->memo;
    return sums_from_the_end(back->s, back->g, (int64_t)*at);
}

/* Where `gradient` has overflowed, the later results over this factor may still be in range. After
 * a 0, those are all 0. */
static rill_tensor *within_range(const struct backward *back, rill_tensor *gradient,
                                 rill_tensor *before, int64_t axis)
{
    rill_scope *s = back->s;
    rill_tensor *x = back->inputs[0], *is_0 = EQ(x, N(0));
    rill_tensor *is_kept = OR(F(isfinite, gradient), AND(is_0, F(not_equal, before, N(0))));
    rill_tensor *later = sums_from_the_end(s, MUL(back->g, back->y), axis);
    return IF(is_kept, gradient, DIV(later, IF(OR(is_kept, is_0), N(1), x)));
}

/* Its memo is the axis. */
static rill_tensor *interleaving_gradient(const struct backward *back)
{
    size_t at = *(const size_t *)back->memo;
    return sliced(back->s, back->g,
                  (struct cut){at, (int64_t)back->which, back->inputs[back->which]->dims[at], 2});
}

static rill_tensor *interleaved(rill_scope *s, rill_tensor *even, rill_tensor *odd, size_t at,
                                rill_shape shape)
{
    if (is_error(even))
        return even;
    int64_t strides[MAX_RANK];
    strides_row_major(shape, strides);
    int64_t next = strides[at];
    strides[at] *= 2;
    const struct piece pieces[] = {{even, 0, strides}, {odd, next, strides}};
    return record(s, build_pieced(s, even->dtype, shape, pieces, 2),
                  RULE(interleaving_gradient, NO_VALUES), TENSORS(even, odd), &at, sizeof at);
}

/* `g` plus `links` times `later`, which both may lack g's last element. */
static rill_tensor *linked(rill_scope *s, rill_tensor *g, rill_tensor *links, rill_tensor *later,
                           size_t at)
{
    if (is_error(g) || is_error(links))
        return is_error(g) ? g : links;
    int64_t n = g->dims[at], reached = links->dims[at];
    rill_tensor *head = ADD(between(s, g, at, 0, reached), MUL(links, later));
    return reached == n ? head
                        : F(concat, TENSORS(head, between(s, g, at, reached, n)), (int64_t)at);
}

/* Solves r[k] = g[k] + links[k] r[k + 1]. The even elements obey a rule of the same form and half
 * the length, and the odd ones follow from them. */
static rill_tensor *solve_recurrence(rill_scope *s, rill_tensor *g, rill_tensor *links, size_t at)
{
    if (is_error(g) || g->dims[at] == 1)
        return g;
    if (g->dims[at] == 2)
        return linked(s, g, links, between(s, g, at, 1, 2), at);
    int64_t odds = g->dims[at] / 2, evens = g->dims[at] - odds;
    rill_tensor *odd_g = sliced(s, g, (struct cut){at, 1, odds, 2});
    rill_tensor *to_odd = sliced(s, links, (struct cut){at, 0, odds, 2});
    rill_tensor *to_even = sliced(s, links, (struct cut){at, 1, evens - 1, 2});
    rill_tensor *even = linked(s, sliced(s, g, (struct cut){at, 0, evens, 2}), to_odd, odd_g, at);
    even = solve_recurrence(s, even, MUL(between(s, to_odd, at, 0, evens - 1), to_even), at);
    rill_tensor *odd = linked(s, odd_g, to_even, between(s, even, at, 1, evens), at);
    return interleaved(s, even, odd, at, tensor_shape(g));
}

/* Element k has the product of those before it, times r[k] = g[k] + x[k + 1] r[k + 1]. That is
 * solved with no division, so zeros need no care at any order. */
static rill_tensor *cumulative_prod_gradient(const struct backward *back)
{
    rill_scope *s = back->s;
    size_t at = *(const size_t *)back->memo;
    int64_t n = back->y->dims[at];
    if (n == 0)
        return back->g;
    rill_tensor *x = F(astype, back->inputs[0], back->y->dtype);
    rill_tensor *r = solve_recurrence(s, back->g, between(s, x, at, 1, n), at);
    struct cut later = {at, 1, n - 1, 1};
    rill_tensor *before =
        embedded(s, between(s, back->y, at, 0, n - 1), tensor_shape(back->y), &later, 1, 1);
    return within_range(back, MUL(r, before), before, (int64_t)at);
}

static rill_tensor *scan(rill_scope *s, const struct op *op, rill_tensor *x, int64_t axis,
                         bool include_initial)
{
    size_t at;
    rill_dims longer;
    if (op_begin(s, op, &x, 1) || check_axis(s, tensor_shape(x), axis, &at) ||
        check_shape(s, resized(&longer, tensor_shape(x), at, x->dims[at] + include_initial)))
        return op_fail(s);
    bool multiplies = op == &op_cumulative_prod;
    rill_shape shape = tensor_shape(x);
    rill_dtype dtype = total_dtype(x->dtype);
    struct held held = {{
                            op->name,
                            multiplies ? RILL_KERNEL_CUMULATIVE_PROD : RILL_KERNEL_CUMULATIVE_SUM,
                            .operand_dtype = dtype_computed(dtype),
                            .outer = span(shape, 0, at),
                            .extent = shape.dims[at],
                            .inner = span(shape, at + 1, shape.rank),
                        },
                        {x}};
    rill_tensor *y = record(s, build_held(s, held.op.operand_dtype, shape, held),
                            multiplies ? HOLOMORPHIC_RULE(cumulative_prod_gradient, BOTH)
                                       : RULE(cumulative_sum_gradient, NO_VALUES),
                            &x, 1, &at, sizeof at);
    y = F(astype, y, dtype);
    if (include_initial)
        y = embedded(s, y, dims_shape(&longer), &(struct cut){at, 1, shape.dims[at], 1}, 1,
                     multiplies);
    return op_end(s, y);
}

rill_tensor *rill_cumulative_sum(rill_scope *s, rill_tensor *x, int64_t axis, bool include_initial)
{
    return scan(s, &op_cumulative_sum, x, axis, include_initial);
}

rill_tensor *rill_cumulative_prod(rill_scope *s, rill_tensor *x, int64_t axis, bool include_initial)
{
    return scan(s, &op_cumulative_prod, x, axis, include_initial);
}

/* ---- Differences ---- */

/* The `n`th differences of `x` times `scale`. Each kernel takes two orders. */
static rill_tensor *differences(rill_scope *s, rill_tensor *x, size_t axis, int64_t n, double scale)
{
    for (size_t start = s->count; !is_error(x) && n > 0; n -= 2) {
        int64_t orders = MIN(n, 2), length = x->dims[axis] - orders;
        rill_tensor *terms[3];
        for (int64_t i = 0; i <= orders; i++) {
            terms[i] = between(s, x, axis, i, i + length);
            terms[i] = scale == 1 ? terms[i] : MUL(terms[i], N(scale));
        }
        scale = 1;
        x = SUB(terms[1], terms[0]);
        x = scope_keep_only(s, start, orders == 2 ? SUB(SUB(terms[2], terms[1]), x) : x);
    }
    return x;
}

/* A result that is not finite is taken from a second pass, over values so scaled down that no order
 * can overflow. What overflows more than GUARDED orders from the end has by then a rounding error
 * that is itself out of range. */
static rill_tensor *differences_in_range(rill_scope *s, rill_tensor *x, size_t axis, int64_t n)
{
    enum { GUARDED = 64 };
    if (n < 2 || !dtype_is(x->dtype, KIND_INEXACT))
        return differences(s, x, axis, n, 1);
    if (dtype_is(x->dtype, KIND_COMPLEX))
        return F(complex, differences_in_range(s, F(real, x), axis, n),
                 differences_in_range(s, F(imag, x), axis, n));
    int last = (int)MIN(n, GUARDED);
    x = differences(s, WIDENED(x, x->dtype), axis, n - last, 1);
    rill_tensor *plain = differences(s, x, axis, last, 1);
    rill_tensor *scaled = differences(s, x, axis, last, ldexp(1, -last));
    return IF(F(isfinite, plain), plain, MUL(scaled, N(ldexp(1, last))));
}

/* It is a difference too, of the gradient between zeros. The memo is the axis. */
static rill_tensor *diff_gradient(const struct backward *back)
{
    rill_scope *s = back->s;
    size_t at = *(const size_t *)back->memo;
    int64_t length = back->y->dims[at], n = back->inputs[0]->dims[at] - length;
    rill_dims longer;
    rill_tensor *g = embedded(s, n % 2 ? NEG(back->g) : back->g,
                              resized(&longer, tensor_shape(back->y), at, length + 2 * n),
                              &(struct cut){at, n, length, 1}, 1, 0);
    return F(diff, g, (int64_t)at, n, NULL, NULL);
}

rill_tensor *rill_diff(rill_scope *s, rill_tensor *x, int64_t axis, int64_t n, rill_tensor *prepend,
                       rill_tensor *append)
{
    size_t at;
    if (OP_BEGIN(s, diff, x, prepend ? prepend : x, append ? append : x) ||
        check_axis(s, tensor_shape(x), axis, &at))
        return op_fail(s);
    if (n < 0)
        return op_refuse(s, "the order is %" PRId64 ", and must be 0 or more", n);
    rill_tensor *parts[] = {prepend, x, append};
    x = F(concat, parts + !prepend, 3 - (size_t)!prepend - !append, axis);
    if (!is_error(x) && n >= x->dims[at])
        return op_end(s, between(s, x, at, 0, 0));
    if (is_error(x) || n == 0)
        return op_end(s, x);
    s->unrecorded++;
    rill_tensor *y = F(astype, differences_in_range(s, x, at, n), x->dtype);
    s->unrecorded--;
    return op_end(s, record(s, y, RULE(diff_gradient, NO_VALUES), &x, 1, &at, sizeof at));
}
