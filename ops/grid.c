#include "ops/grid.h"

#include "base/conventions.h"
#include "base/half.h"
#include "ops/build.h"
#include "ops/start.h"

#include <string.h>

static void add_axis(struct grid *grid, int64_t size, int64_t stride)
{
    grid->dims[grid->rank] = size;
    grid->strides[grid->rank++] = stride;
}

void grid_of(struct grid *grid, rill_tensor *t, int64_t edge)
{
    bool constant = tensor_is_constant(tensor_stored(t));
    grid->rank = 0;
    for (size_t i = 0; i < t->rank; i++) {
        int64_t size = t->dims[i], stride = constant ? 0 : t->strides[i];
        if (size > 2 * edge) { /* one axis picks the end, and the next runs along it */
            add_axis(grid, 2, (size - edge) * stride);
            size = edge;
        }
        if (size > 1)
            add_axis(grid, size, stride);
    }
    if (grid->rank == 0)
        add_axis(grid, 1, 0);
}

int64_t grid_count(const struct grid *grid)
{
    return shape_count((rill_shape){grid->rank, grid->dims});
}

int64_t grid_distinct(const struct grid *grid)
{
    int64_t count = 1;
    for (size_t i = 0; i < grid->rank; i++)
        count *= grid->strides[i] ? grid->dims[i] : 1;
    return count;
}

void cursor_advance(struct cursor *cursor, const struct grid *grid)
{
    for (size_t i = grid->rank; i-- > 0;) {
        cursor->at += grid->strides[i];
        if (++cursor->index[i] < grid->dims[i])
            return;
        cursor->at -= grid->dims[i] * grid->strides[i];
        cursor->index[i] = 0;
    }
}

/* ---- Reading ---- */

/* A piece is copied out, so that no datum is held while a variant's `print` runs. */
struct reader {
    const rill_tensor *t, *stored;
    struct grid distinct;
    struct cursor cursor;
    size_t count; /* in the piece */
    _Alignas(LARGEST_ELEMENT) char piece[4 * KIB];
};

static void copy_piece(const void *bytes, void *context)
{
    struct reader *r = context;
    size_t size = dtypes[r->stored->dtype].size;
    for (size_t i = 0; i < r->count; i++, cursor_advance(&r->cursor, &r->distinct)) {
        const char *element =
            (const char *)bytes + (size_t)(r->stored->offset + r->cursor.at) * size;
        if (r->t->reduced) {
            float full = bfloat_to_float(*(const uint16_t *)element);
            memcpy(r->piece + i * sizeof full, &full, sizeof full);
        } else {
            memcpy(r->piece + i * size, element, size);
        }
    }
}

static rill_status visit_piece(const struct reader *r, element_visitor *visit, void *context)
{
    struct conventions callers;
    bool numbers = !dtype_is(r->t->dtype, KIND_OBJECT);
    rill_status status = numbers ? conventions_suspend(&callers) : RILL_OK;
    if (status)
        return status;
    for (size_t i = 0; !status && i < r->count; i++)
        status = visit(r->piece + i * dtypes[r->t->dtype].size, context);
    if (numbers)
        conventions_resume(&callers);
    return status;
}

/* A constant may be of any size and on any device, so one element of it is made on the CPU. */
static rill_tensor *one_element(rill_scope *s, rill_tensor *constant)
{
    s->device = bridge_host(s->rt);
    return build_held(s, constant->dtype, RILL_SHAPE_SCALAR, (struct held){*tensor_op(constant)});
}

rill_status grid_visit(const struct grid *grid, rill_tensor *t, int64_t count,
                       element_visitor *visit, void *context, const char *function)
{
    rill_tensor *stored = tensor_stored(t);
    rill_scope *s = NULL;
    if (tensor_is_constant(stored)) {
        if (!(s = rill_scope_new(t->rt)))
            return last_error()->status;
        stored = one_element(s, stored);
    }
    struct reader r = {t, stored};
    for (size_t i = 0; i < grid->rank; i++)
        if (grid->strides[i])
            add_axis(&r.distinct, grid->dims[i], grid->strides[i]);
    rill_status status = tensor_need(stored, function);
    for (; !status && count > 0; count -= (int64_t)r.count) {
        r.count = MIN((size_t)count, sizeof r.piece / dtypes[t->dtype].size);
        if (!(status = bridge_read(tensor_data(stored), copy_piece, &r, function)))
            status = visit_piece(&r, visit, context);
    }
    rill_scope_free(s);
    return status;
}
