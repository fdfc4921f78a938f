/* Weights that are stored as a device's products read them. The tensor is a held-back copy out of
 * the panels, so any op can read it, and pass_panels() lets a program's products skip that copy. */
#include "ops/op.h"
#include "ops/record.h"
#include "ops/weak.h"

enum { FEWEST_COLUMNS = 64 };

static rill_tensor *packed(rill_scope *s, rill_tensor *w, int64_t panel)
{
    size_t last = w->rank - 1;
    rill_dims dims;
    dims_set(&dims, tensor_shape(w));
    dims.at[last] /= panel;
    dims.at[dims.rank++] = panel;
    rill_tensor *x = F(moveaxis, F(reshape, w, dims_shape(&dims)), RILL_AXES(-2), RILL_AXES(0));
    x = build_own_copy(s, x);
    if (rill_eval(x))
        return scope_fail(s);
    x = build_own_copy(s, F(moveaxis, x, RILL_AXES(0), RILL_AXES(-2)));
    if (!is_error(x))
        x->storage->producer->op.is_from_panels = true;
    return F(reshape, x, tensor_shape(w));
}

rill_tensor *rill_pack_weights(rill_scope *s, rill_tensor *w)
{
    if (CALL_BEGIN(s, &w, 1))
        return op_fail(s);
    int64_t panel = bridge_panel(w->device), columns = w->rank ? w->dims[w->rank - 1] : 0;
    bool is_float = w->dtype == RILL_FLOAT32 || w->dtype == RILL_FLOAT16;
    if (!panel || columns % panel || columns < FEWEST_COLUMNS || tensor_count(w) <= columns ||
        w->rank == MAX_RANK || !is_float || s->build || tensor_is_symbolic(w) ||
        tensor_is_constant(w) || is_weak(w) || w->reduced)
        return op_end(s, w);
    s->unrecorded++;
    rill_tensor *y = packed(s, w, panel);
    s->unrecorded--;
    return op_end(s, record(s, y, IDENTITY_RULE, &w, 1, NULL, 0));
}
