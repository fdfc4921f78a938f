/* Sorting, and searching what is sorted. */
#include "ops/decompose.h"
#include "ops/library/slices.h"
#include "ops/library/views.h"
#include "ops/tiny.h"
#include "ops/weak.h"

/* On the last axis. */
static struct operation sorting(rill_kernel_kind kind, const rill_tensor *rows)
{
    int64_t extent = rows->dims[rows->rank - 1];
    return (struct operation){"sort",
                              kind,
                              .operand_dtype = dtype_computed(rows->dtype),
                              .outer = tensor_count(rows) / MAX(extent, 1),
                              .extent = extent,
                              .inner = 1};
}

static rill_tensor *in_order(rill_scope *s, rill_kernel_kind kind, rill_tensor *x, size_t axis,
                             rill_dtype dtype)
{
    if (x->dims[axis] == 1)
        return build_constant(s, dtype, tensor_shape(x), 0);
    rill_tensor *rows = swapped_with_last(s, x, axis);
    if (is_error(rows))
        return rows;
    struct held held = {sorting(kind, rows), {rows}};
    return swapped_with_last(s, tiny_or_held(s, dtype, tensor_shape(rows), held), axis);
}

rill_tensor *rill_argsort(rill_scope *s, rill_tensor *x, int64_t axis, bool descending)
{
    size_t at;
    if (OP_BEGIN(s, argsort, x) || check_axis(s, tensor_shape(x), axis, &at))
        return op_fail(s);
    return op_end(s, in_order(s, descending ? RILL_KERNEL_SORT_DOWN : RILL_KERNEL_SORT_UP, x, at,
                              RILL_INT64));
}

static rill_tensor *taken_in_order(rill_scope *s, rill_tensor *x, int64_t axis, bool descending)
{
    return F(take_along_axis, x, F(argsort, x, axis, descending), axis);
}

void decompose_sorted(rill_scope *s, const struct operation *op, rill_tensor *const operands[],
                      rill_tensor *results[])
{
    *results = taken_in_order(s, *operands, -1, op->kind == RILL_KERNEL_SORTED_DOWN);
}

/* The kernel for values has no gradient. */
rill_tensor *rill_sort(rill_scope *s, rill_tensor *x, int64_t axis, bool descending)
{
    size_t at;
    if (OP_BEGIN(s, sort, x) || check_axis(s, tensor_shape(x), axis, &at))
        return op_fail(s);
    if (x->dims[at] == 1)
        return op_end(s, x);
    rill_kernel_kind kind = descending ? RILL_KERNEL_SORTED_DOWN : RILL_KERNEL_SORTED_UP;
    return op_end(s, is_recorded(x) || dtype_computed(x->dtype) != x->dtype
                         ? taken_in_order(s, x, axis, descending)
                         : in_order(s, kind, x, at, x->dtype));
}

/* The copy lets the rest of the order go. */
void decompose_top(rill_scope *s, const struct operation *op, rill_tensor *const operands[],
                   rill_tensor *results[])
{
    rill_tensor *rows = *operands, *order = F(argsort, rows, -1, true);
    results[0] = is_error(order) ? order : between(s, order, rows->rank - 1, 0, op->inner);
    results[0] = is_error(results[0]) ? results[0] : build_copy(s, results[0]);
    results[1] = F(astype, F(take_along_axis, rows, results[0], -1), op->operand_dtype);
}

/* Sets the indices, and the values if the kernel's will do. */
static void find_top(rill_scope *s, rill_tensor *x, int64_t k, size_t axis, rill_tensor **indices,
                     rill_tensor **values)
{
    rill_tensor *rows = *indices = swapped_with_last(s, x, axis);
    if (is_error(rows))
        return;
    struct operation op = sorting(RILL_KERNEL_TOP, rows);
    op.inner = k;
    rill_dims dims;
    rill_shape shape = resized(&dims, tensor_shape(rows), rows->rank - 1, k);
    rill_tensor *found[] = {build_blank(s, RILL_INT64, shape),
                            build_blank(s, op.operand_dtype, shape)};
    if (is_weak(rows))
        decompose_top(s, &op, &rows, found);
    else
        build_several(s, &op, TENSORS(build_portable(s, rows, s->device)), found, 2);
    *indices = is_error(found[0]) ? found[0] : swapped_with_last(s, found[0], axis);
    if (!is_recorded(x) && !is_weak(x) && x->dtype == op.operand_dtype)
        *values = is_error(found[1]) ? found[1] : swapped_with_last(s, found[1], axis);
}

static rill_status top_k(rill_scope *s, rill_tensor *x, int64_t k, int64_t axis,
                         rill_tensor *results[2])
{
    size_t at;
    if (OP_BEGIN(s, top_k, x) || check_axis(s, tensor_shape(x), axis, &at) ||
        ((k < 0 || k > x->dims[at]) &&
         refuse(s, "cannot take %" PRId64 " from axis %zu of shape %s", k, at, SHAPE_OF(x))))
        return op_fail_several(s, results, 2);
    results[0] = NULL;
    if (k == 1)
        results[1] = F(argmax, x, axis, true);
    else
        find_top(s, x, k, at, &results[1], &results[0]);
    results[0] = results[0] ? results[0] : F(take_along_axis, x, results[1], axis);
    return op_end_several(s, results, 2);
}

rill_tensor *rill_top_k(rill_scope *s, rill_tensor *x, int64_t k, int64_t axis,
                        rill_tensor **indices)
{
    rill_tensor *results[2];
    top_k(s, x, k, axis, results);
    if (indices)
        *indices = results[1];
    return results[0];
}

/* In the order of a sort, where NaN is the largest. */
static rill_tensor *comes_before(rill_scope *s, rill_tensor *a, rill_tensor *b)
{
    return AND(F(logical_not, F(greater_equal, a, b)), EQ(a, a));
}

static rill_tensor *searched(rill_scope *s, rill_tensor *sorted, rill_tensor *values,
                             rill_dtype dtype, bool right)
{
    if (is_error(sorted = WIDENED(F(astype, sorted, dtype), dtype)))
        return sorted;
    struct held held = {{s->op, right ? RILL_KERNEL_SEARCH_RIGHT : RILL_KERNEL_SEARCH_LEFT,
                         .operand_dtype = sorted->dtype, .extent = sorted->dims[0]},
                        {F(astype, values, dtype), build_dense(s, build_stored(s, sorted))}};
    return build_held(s, RILL_INT64, tensor_shape(values), held);
}

/* A binary search of all the values at once, which settles one bit of the answers at each step. */
void decompose_search(rill_scope *s, const struct operation *op, rill_tensor *const operands[],
                      rill_tensor *results[])
{
    rill_tensor *values = operands[0], *sorted = operands[1];
    size_t start = s->count;
    rill_tensor *passed = F(zeros, RILL_INT64, tensor_shape(values));
    for (int64_t step = INT64_C(1) << (63 - __builtin_clzll((uint64_t)op->extent)); step;
         step /= 2) {
        rill_tensor *further = F(minimum, ADD(passed, WHOLE(step)), WHOLE(op->extent));
        rill_tensor *probe = F(take, sorted, SUB(further, N(1)), 0);
        passed = op->kind == RILL_KERNEL_SEARCH_RIGHT
                     ? IF(comes_before(s, values, probe), passed, further)
                     : IF(comes_before(s, probe, values), further, passed);
        rill_start(passed);
        passed = scope_keep_only(s, start, passed);
    }
    *results = passed;
}

rill_tensor *rill_searchsorted(rill_scope *s, rill_tensor *sorted, rill_tensor *values, bool right,
                               rill_tensor *sorter)
{
    rill_dtype dtype;
    if (OP_BEGIN(s, searchsorted, sorted, values, sorter ? sorter : sorted) ||
        check_rank(s, sorted, 1, 1) || check_promotion(s, TENSORS(sorted, values), &dtype) ||
        check_dtype(s, NULL, dtype, KIND_REAL))
        return op_fail(s);
    if (sorter && !shape_equal(tensor_shape(sorter), tensor_shape(sorted)))
        return op_refuse(s, "the sorter's shape is %s, not %s", SHAPE_OF(sorter), SHAPE_OF(sorted));
    sorted = sorter ? F(take, sorted, sorter, 0) : sorted;
    if (is_error(sorted) || sorted->dims[0] == 0)
        return op_end(s, is_error(sorted) ? sorted : F(zeros, RILL_INT64, tensor_shape(values)));
    rill_tensor *both[] = {sorted, values};
    dtype = weak_room_to_compare(s, both, dtype);
    return op_end(s, searched(s, both[0], both[1], dtype, right));
}
