/* Ops whose result's shape depends on values. Each waits for one count, and for nothing else. */
#include "ops/decompose.h"
#include "ops/library/slices.h"
#include "ops/library/views.h"
#include "ops/read.h"
#include "ops/tiny.h"

/* The positions at which a bool tensor holds, as a vector; or, given a `width`, their quotients by
 * it and their remainders, as two rows. */
static rill_tensor *compacted(rill_scope *s, rill_tensor *mask, int64_t width)
{
    int64_t count;
    if (tensor_read(F(sum, mask, RILL_ALL_AXES, false), &count, sizeof count, s->op))
        return scope_fail(s);
    struct held held = {
        {s->op, RILL_KERNEL_NONZERO, .operand_dtype = RILL_BOOL, .extent = width, .inner = count},
        {mask}};
    return tiny_or_held(s, RILL_INT64, width ? RILL_SHAPE(2, count) : RILL_SHAPE(count), held);
}

/* The positions that do not hold go to a spare first place. */
void decompose_nonzero(rill_scope *s, const struct operation *op, rill_tensor *const operands[],
                       rill_tensor *results[])
{
    rill_tensor *mask = F(reshape, *operands, RILL_SHAPE(tensor_count(*operands)));
    rill_tensor *places = F(scatter_add, F(zeros, RILL_INT64, RILL_SHAPE(op->inner + 1)),
                            IF(mask, F(cumulative_sum, mask, 0, false), N(0)),
                            build_positions(s, RILL_SHAPE(tensor_count(*operands))), 0);
    *results = places = between(s, places, 0, 1, op->inner + 1);
    if (op->extent)
        *results = F(stack,
                     TENSORS(F(floor_divide, places, WHOLE(op->extent)),
                             F(remainder, places, WHOLE(op->extent))),
                     0);
}

rill_tensor *rill_nonzero(rill_scope *s, rill_tensor *x)
{
    if (OP_BEGIN(s, nonzero, x) || check_rank(s, x, 1, MAX_RANK))
        return op_fail(s);
    if (x->rank == 2 && x->dims[1])
        return op_end(s, compacted(s, F(astype, x, RILL_BOOL), x->dims[1]));
    rill_tensor *rows[MAX_RANK];
    rows[0] = compacted(s, F(astype, x, RILL_BOOL), 0);
    for (size_t axis = x->rank - 1; axis > 0; axis--) {
        rows[axis] = F(remainder, rows[0], WHOLE(x->dims[axis]));
        rows[0] = F(floor_divide, rows[0], WHOLE(x->dims[axis]));
    }
    return op_end(s, F(stack, rows, x->rank, 0));
}

/* Complex numbers go by their real parts, and then by their imaginary ones. */
static rill_tensor *sorting_order(rill_scope *s, rill_tensor *vector)
{
    if (!dtype_is(vector->dtype, KIND_COMPLEX))
        return F(argsort, vector, 0, false);
    rill_tensor *order = F(argsort, F(imag, vector), 0, false);
    return F(take, order, F(argsort, F(take, F(real, vector), order, 0), 0, false), 0);
}

enum { VALUES, INDICES, INVERSE, COUNTS, N_RESULTS };

/* Results that are not `wanted` are the values again. */
static void find_unique(rill_scope *s, rill_tensor *x, rill_tensor **const wanted[],
                        rill_tensor *results[])
{
    int64_t n = tensor_count(x);
    rill_tensor *flat = F(reshape, x, RILL_SHAPE(n));
    bool needs_order = wanted[INDICES] || wanted[INVERSE] || dtype_is(x->dtype, KIND_COMPLEX);
    rill_tensor *order = needs_order ? sorting_order(s, flat) : NULL;
    rill_tensor *sorted = order ? F(take, flat, order, 0) : F(sort, flat, 0, false);
    rill_tensor *is_first = F(ones, RILL_BOOL, RILL_SHAPE(MIN(n, 1)));
    if (n > 1) {
        rill_tensor *differs =
            F(not_equal, between(s, sorted, 0, 1, n), between(s, sorted, 0, 0, n - 1));
        is_first = F(concat, TENSORS(is_first, differs), 0);
    }
    rill_tensor *starts = compacted(s, is_first, 0);
    for (size_t i = 0; i < N_RESULTS; i++)
        results[i] = i == VALUES ? F(take, sorted, starts, 0) : results[VALUES];
    if (wanted[INDICES])
        results[INDICES] = F(take, order, starts, 0);
    if (wanted[INVERSE])
        results[INVERSE] = F(reshape,
                             F(scatter_add, F(full_like, order, -1), order,
                               F(cumulative_sum, is_first, 0, false), 0),
                             tensor_shape(x));
    if (wanted[COUNTS])
        results[COUNTS] = F(diff, starts, 0, 1, NULL, F(reshape, WHOLE(n), RILL_SHAPE(1)));
}

static rill_tensor *unique(rill_scope *s, const struct op *op, rill_tensor *x,
                           rill_tensor **indices, rill_tensor **inverse, rill_tensor **counts)
{
    rill_tensor **const wanted[N_RESULTS] = {NULL, indices, inverse, counts};
    rill_tensor *results[N_RESULTS] = {0};
    if (op_begin(s, op, &x, 1)) {
        op_fail_several(s, results, N_RESULTS);
    } else {
        find_unique(s, x, wanted, results);
        op_end_several(s, results, N_RESULTS);
    }
    for (size_t i = 0; i < N_RESULTS; i++)
        if (wanted[i])
            *wanted[i] = results[i];
    return results[VALUES];
}

rill_tensor *rill_unique_values(rill_scope *s, rill_tensor *x)
{
    return unique(s, &op_unique_values, x, NULL, NULL, NULL);
}

rill_tensor *rill_unique_counts(rill_scope *s, rill_tensor *x, rill_tensor **counts)
{
    return unique(s, &op_unique_counts, x, NULL, NULL, counts);
}

rill_tensor *rill_unique_inverse(rill_scope *s, rill_tensor *x, rill_tensor **inverse)
{
    return unique(s, &op_unique_inverse, x, NULL, inverse, NULL);
}

rill_tensor *rill_unique_all(rill_scope *s, rill_tensor *x, rill_tensor **indices,
                             rill_tensor **inverse, rill_tensor **counts)
{
    return unique(s, &op_unique_all, x, indices, inverse, counts);
}
