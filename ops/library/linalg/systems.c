#include "ops/library/linalg/systems.h"

#include "ops/library/views.h"
#include "ops/weak.h"

#include <limits.h>

static rill_status check_shapes(rill_scope *s, const rill_tensor *a, const rill_tensor *b,
                                rill_dims *dims)
{
    const char *fault = NULL;
    dims_set(dims, stack_of(a));
    if (b->rank == 0)
        fault = "the right-hand side is neither a vector nor matrices";
    else if (rows_of(a) != (b->rank == 1 ? b->dims[0] : rows_of(b)))
        fault = "the numbers of rows differ";
    else if (b->rank > 1 && !shape_broadcast(dims, stack_of(b)))
        fault = "the leading axes do not broadcast";
    if (fault)
        return refuse(s, "shapes %s and %s: %s", SHAPE_OF(a), SHAPE_OF(b), fault);
    dims->at[dims->rank++] = MAX(rows_of(a), columns_of(a));
    dims->at[dims->rank++] = b->rank == 1 ? 1 : columns_of(b);
    rill_status status = b->rank > 1 ? check_matrices(s, b) : RILL_OK;
    status = status ? status : check_shape(s, dims_shape(dims));
    dims->at[dims->rank - 2] = columns_of(a);
    return status;
}

static bool is_shared_along(const rill_tensor *a, const rill_dims *dims, size_t axis)
{
    size_t added = dims->rank - a->rank;
    return axis < added || a->dims[axis - added] != dims->at[axis];
}

/* Put the axes along which `a` is broadcast between the rows and the columns, and return how many
 * columns that makes. */
static int64_t order_axes(const rill_tensor *a, struct system *system)
{
    const rill_dims *dims = &system->dims;
    size_t rows = dims->rank - 2, n = 0;
    int64_t columns = dims->at[rows + 1];
    for (size_t axis = 0; axis < rows; axis++)
        if (!is_shared_along(a, dims, axis))
            system->order[n++] = axis;
    system->order[n++] = rows;
    for (size_t axis = 0; axis < rows; axis++) {
        if (is_shared_along(a, dims, axis)) {
            system->order[n++] = axis;
            columns *= dims->at[axis];
        }
    }
    system->order[n] = rows + 1;
    return columns;
}

rill_status system_arrange(rill_scope *s, rill_tensor *a, rill_tensor *b, struct system *system)
{
    if (check_shapes(s, a, b, &system->dims) || check_promotion(s, TENSORS(a, b), &system->dtype))
        return RILL_ERR_INVALID;
    int64_t columns = order_axes(a, system);
    if (columns > INT_MAX)
        return rill_fail(RILL_ERR_LIMIT,
                         "%s: shapes %s and %s: a matrix may have 2^31 - 1 right-hand sides", s->op,
                         SHAPE_OF(a), SHAPE_OF(b));
    rill_dtype room = weak_room(TENSORS(a, b), system->dtype);
    rill_dims dims;
    system->is_vector = b->rank == 1;
    system->a = WIDENED(a, room);
    b = WIDENED(system->is_vector ? AS_COLUMN(b) : b, room);
    b = F(broadcast_to, b,
          resized(&dims, dims_shape(&system->dims), system->dims.rank - 2, rows_of(a)));
    b = is_error(b) ? b : permuted(s, b, system->order);
    system->b = F(reshape, b, resized(&dims, tensor_shape(a), a->rank - 1, columns));
    return RILL_OK;
}

rill_tensor *system_solution(rill_scope *s, const struct system *system, rill_tensor *x)
{
    size_t rank = system->dims.rank, back[MAX_RANK];
    int64_t dims[MAX_RANK];
    for (size_t i = 0; i < rank; i++) {
        dims[i] = system->dims.at[system->order[i]];
        back[system->order[i]] = i;
    }
    x = F(reshape, F(astype, x, system->dtype), (rill_shape){rank, dims});
    x = is_error(x) ? x : permuted(s, x, back);
    return system->is_vector ? F(squeeze, x, RILL_AXES(-1)) : x;
}
