#include "ops/tiny.h"

#include "graph/plan.h"
#include "ops/capture.h"
#include "ops/text/storage.h"

enum {
    TINY_BYTES = 4096,
    /* A scope's first few are held all the same, so that rill_pending_text() of a small example
     * shows what a large run does. */
    FIRST_FEW = 256,
    MOST_SPARES = 1 << 14 /* of 1 KiB or so each */
};

/* ---- Spare results ---- */

bool tiny_keep_spare(rill_scope *s, rill_tensor *t)
{
    if (s->n_spares == MOST_SPARES || !tensor_renew(t))
        return false;
    t->life.next_dead = s->spares;
    s->spares = t;
    s->n_spares++;
    return true;
}

static rill_tensor *take_spare(rill_scope *s)
{
    rill_tensor *t = s->spares;
    s->spares = t->life.next_dead;
    s->n_spares--;
    return t;
}

void tiny_drop_spares(rill_scope *s)
{
    while (s->spares)
        tensor_unref(take_spare(s));
}

static rill_tensor *new_result(rill_scope *s, rill_dtype dtype, rill_shape shape)
{
    rill_tensor *t = s->spares;
    if (t && t->dtype == dtype && t->device == s->device && shape_equal(tensor_shape(t), shape))
        return take_spare(s);
    return tensor_new_in_datum(s->rt, s->device, dtype, shape);
}

/* ---- Computing at once ---- */

/* What lowering its graph would give. The result is buffer 0. */
struct lone_op {
    size_t n_inputs;
    rill_step steps[3];
    rill_operand inputs[2];
    rill_data *data[3];
    const rill_tensor *tensors[3];
};

/* False unless it is a scalar, or is ready and lies in a row. */
static bool add_operand(struct lone_op *op, rill_step *step, const rill_tensor *x, rill_dtype dtype,
                        rill_shape shape)
{
    static const int64_t dense = 1;
    if (x->is_scalar) {
        *step = (rill_step){RILL_OP_CONSTANT, (uint8_t)dtype};
        if (dtype == x->dtype)
            memcpy(step->constant, tensor_op(x)->constant, LARGEST_ELEMENT);
        else
            number_encode(dtype, tensor_number(x), step->constant);
        return true;
    }
    rill_data *data = tensor_data(x);
    if (!data || x->dtype != dtype || x->recipe || x->label || x->rank != shape.rank)
        return false;
    int64_t stride = 1;
    for (size_t axis = shape.rank; axis-- > 0; stride *= shape.dims[axis])
        if (x->dims[axis] != shape.dims[axis] || (x->strides[axis] != stride && x->dims[axis] > 1))
            return false;
    size_t input = op->n_inputs++;
    *step = (rill_step){RILL_OP_LOAD, (uint8_t)dtype, .args = {(uint8_t)input}};
    op->inputs[input] = (rill_operand){input + 1, x->offset, &dense};
    op->data[input + 1] = data;
    op->tensors[input + 1] = x;
    return true;
}

static bool compute(rill_scope *s, struct lone_op *op, size_t n_steps, int64_t count)
{
    static struct use uses[] = {{0, RILL_WRITE, true}, {1, RILL_READ}, {2, RILL_READ}};
    uint32_t n = (uint32_t)op->n_inputs + 1;
    const rill_map map = {1, &count, op->n_inputs, op->inputs, n_steps, op->steps};
    rill_device *host = bridge_host(s->rt);
    struct step_view views[3];
    struct step step = {{s->origin.op, RILL_KERNEL_MAP, op->tensors[0]->dtype, &map},
                        host,
                        .n_results = 1,
                        .n_buffers = n,
                        .views = views};
    for (; bridge_is_recording(s->rt) && step.n_views < n; step.n_views++)
        views[step.n_views] = (struct step_view){view_of(op->tensors[step.n_views]), step.n_views};
    return bridge_take_shortcut(host, &(struct plan_task){s->origin.op, &step, 1, n, uses},
                                &(struct run){op->data});
}

rill_tensor *tiny_result(rill_scope *s, rill_opcode opcode, rill_tensor *const operands[], size_t n,
                         rill_dtype given, rill_dtype dtype, rill_shape shape)
{
    int64_t count = shape_count(shape);
    if (count == 0 || (size_t)count * dtypes[given].size > TINY_BYTES ||
        s->tiny_ops++ < FIRST_FEW || n > 2 || s->build || !s->origin.op || s->origin.layer ||
        s->origin.is_gradient || dtype_computed(given) != given || !dtype_is(given, KIND_NUMBER) ||
        !bridge_leaves_tiny_work_to_host(s->device))
        return NULL;
    struct lone_op op;
    op.n_inputs = 0;
    for (size_t i = 0; i < n; i++)
        if (!add_operand(&op, &op.steps[i], operands[i], given, shape))
            return NULL;
    op.steps[n] = (rill_step){(uint16_t)opcode, (uint8_t)dtype, (uint8_t)n, {0, n > 1}};
    rill_tensor *y = op.n_inputs ? new_result(s, dtype, shape) : NULL;
    if (!y)
        return NULL;
    y->storage->step = s->clears;
    op.tensors[0] = y;
    op.data[0] = tensor_data(y);
    if ((!bridge_logs_memory(s->rt) || !storage_describe(op.data[0], y, s->origin.op)) &&
        compute(s, &op, n + 1, count))
        return scope_keep(s, y);
    tensor_unref(y);
    return NULL;
}
