/* Sorting, and searching what is sorted. A device's kernel gives only the order, and the rest is
 * composed from that. */
#include "kernels/cpu/entry.h"
#include "ops/library/slices.h"
#include "ops/library/views.h"
#include "ops/weak.h"
#include "scheduler/devices/device.h"

/* Whether the CPU's kernels for values can serve, which have no gradient. */
static bool sorts_values(const rill_scope *s, rill_tensor *x)
{
    return device_is_cpu(s->device) && !is_recorded(x) && dtype_computed(x->dtype) == x->dtype;
}

/* The first `kept` of each row. */
static rill_tensor *in_order(rill_scope *s, int kind, rill_tensor *x, size_t axis, rill_dtype dtype,
                             int64_t kept)
{
    if (x->dims[axis] == 1 && kept == 1)
        return build_constant(s, dtype, tensor_shape(x), 0);
    rill_tensor *rows = swapped_with_last(s, x, axis);
    if (is_error(rows))
        return rows;
    struct held held = {
        "sort",
        {rows},
        .kind = (rill_kernel_kind)kind,
        .operand_dtype = dtype_computed(x->dtype),
        .outer = tensor_count(x) / MAX(x->dims[axis], 1),
        .extent = x->dims[axis],
        .inner = kind == CPU_KERNEL_TOP ? kept : 1,
    };
    rill_dims dims;
    rill_shape shape = resized(&dims, tensor_shape(rows), rows->rank - 1, kept);
    return swapped_with_last(s, build_held(s, dtype, shape, held), axis);
}

rill_tensor *rill_argsort(rill_scope *s, rill_tensor *x, int64_t axis, bool descending)
{
    size_t at;
    if (OP_BEGIN(s, argsort, x) || check_axis(s, tensor_shape(x), axis, &at))
        return op_fail(s);
    return op_end(s, in_order(s, descending ? RILL_KERNEL_SORT_DOWN : RILL_KERNEL_SORT_UP, x, at,
                              RILL_INT64, x->dims[at]));
}

rill_tensor *rill_sort(rill_scope *s, rill_tensor *x, int64_t axis, bool descending)
{
    size_t at;
    if (OP_BEGIN(s, sort, x) || check_axis(s, tensor_shape(x), axis, &at))
        return op_fail(s);
    if (x->dims[at] == 1)
        return op_end(s, x);
    int kind = descending ? CPU_KERNEL_SORTED_DOWN : CPU_KERNEL_SORTED_UP;
    return op_end(s, sorts_values(s, x)
                         ? in_order(s, kind, x, at, x->dtype, x->dims[at])
                         : F(take_along_axis, x, F(argsort, x, axis, descending), axis));
}

static rill_status top_k(rill_scope *s, rill_tensor *x, int64_t k, int64_t axis,
                         rill_tensor *results[2])
{
    size_t at;
    if (OP_BEGIN(s, top_k, x) || check_axis(s, tensor_shape(x), axis, &at) ||
        ((k < 0 || k > x->dims[at]) &&
         refuse(s, "cannot take %" PRId64 " from axis %zu of shape %s", k, at, SHAPE_OF(x))))
        return op_fail_several(s, results, 2);
    if (k == 1)
        results[1] = F(argmax, x, axis, true);
    else if (device_is_cpu(s->device))
        results[1] = in_order(s, CPU_KERNEL_TOP, x, at, RILL_INT64, k);
    else /* the copy lets the rest of the order go */
        results[1] = build_copy(s, between(s, F(argsort, x, axis, true), at, 0, k));
    results[0] = F(take_along_axis, x, results[1], axis);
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
    struct held held = {
        s->op,
        {F(astype, values, dtype), build_dense(s, build_stored(s, sorted))},
        (rill_kernel_kind)(right ? CPU_KERNEL_SEARCH_RIGHT : CPU_KERNEL_SEARCH_LEFT),
        .operand_dtype = sorted->dtype,
        .extent = sorted->dims[0]};
    return build_held(s, RILL_INT64, tensor_shape(values), held);
}

/* On a device it is a binary search of all the values at once, which settles one bit of the answers
 * at each step. */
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
    int64_t size = sorted->dims[0];
    sorted = sorter ? F(take, sorted, sorter, 0) : sorted;
    if (device_is_cpu(s->device) && size) {
        rill_tensor *both[] = {sorted, values};
        dtype = weak_room_to_compare(s, both, dtype);
        return op_end(s, searched(s, both[0], both[1], dtype, right));
    }
    size_t start = s->count;
    rill_tensor *passed = F(zeros, RILL_INT64, tensor_shape(values));
    for (int64_t step = size ? INT64_C(1) << (63 - __builtin_clzll((uint64_t)size)) : 0; step;
         step /= 2) {
        rill_tensor *further = F(minimum, ADD(passed, WHOLE(step)), WHOLE(size));
        rill_tensor *probe = F(take, sorted, SUB(further, N(1)), 0);
        passed = right ? IF(comes_before(s, values, probe), passed, further)
                       : IF(comes_before(s, probe, values), further, passed);
        rill_start(passed);
        passed = scope_keep_only(s, start, passed);
    }
    return op_end(s, is_error(sorted) ? sorted : passed);
}
