#include "ops/tiny.h"

#include "graph/plan.h"
#include "ops/capture.h"
#include "ops/memory_log.h"

enum {
    TINY_BYTES = 4096, /* of a result, or a quarter of what is folded */
    TINY_RANK = 4,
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

static ALWAYS_INLINE rill_tensor *new_result(rill_scope *s, rill_dtype dtype, rill_shape shape)
{
    rill_tensor *t = s->spares;
    if (t && t->dtype == dtype && t->device == s->device && shape_equal(tensor_shape(t), shape))
        return take_spare(s);
    return tensor_new_in_datum(s->rt, s->device, dtype, shape);
}

/* ---- What lowering an op's graph would give ---- */

enum { MOST_INPUTS = 3 };

/* The result is buffer 0. */
struct lone_op {
    uint32_t n_inputs;
    rill_operand inputs[MOST_INPUTS];
    int64_t strides[MOST_INPUTS][TINY_RANK];
    rill_data *data[1 + MOST_INPUTS];
    const rill_tensor *tensors[1 + MOST_INPUTS];
    struct step_view views[1 + MOST_INPUTS];
};

static bool is_plain(rill_dtype dtype)
{
    return dtype_computed(dtype) == dtype && dtype_is(dtype, KIND_NUMBER | KIND_BOOL);
}

static bool is_real(rill_dtype dtype)
{
    return is_plain(dtype) && !dtype_is(dtype, KIND_COMPLEX);
}

static ALWAYS_INLINE bool is_tiny(rill_scope *s, int64_t count, rill_dtype dtype)
{
    return count > 0 && (size_t)count * dtypes[dtype].size <= TINY_BYTES &&
           s->tiny_ops++ >= FIRST_FEW && !s->build && s->origin.op && !s->origin.layer &&
           !s->origin.is_gradient && is_plain(dtype) && bridge_leaves_tiny_work_to_host(s->device);
}

/* False unless it is ready. */
static ALWAYS_INLINE bool add_input(struct lone_op *op, const rill_tensor *x)
{
    rill_data *data = tensor_data(x);
    if (!data || x->recipe || x->label || x->is_scalar)
        return false;
    op->inputs[op->n_inputs] = (rill_operand){op->n_inputs + 1, x->offset, x->strides};
    op->data[++op->n_inputs] = data;
    op->tensors[op->n_inputs] = x;
    return true;
}

static rill_step load_of(const rill_tensor *x, size_t input)
{
    return (rill_step){RILL_OP_LOAD, (uint8_t)x->dtype, .args = {(uint8_t)input}};
}

/* The kernels of the steps are set, and all of them have the same buffers. */
static ALWAYS_INLINE rill_tensor *computed(rill_scope *s, struct lone_op *op, struct step steps[],
                                           uint32_t n_steps, rill_dtype dtype, rill_shape shape)
{
    static struct use uses[] = {
        {0, RILL_WRITE, true}, {1, RILL_READ}, {2, RILL_READ}, {3, RILL_READ}};
    rill_tensor *y = new_result(s, dtype, shape);
    if (!y)
        return NULL;
    y->storage->step = s->clears;
    op->tensors[0] = y;
    op->data[0] = tensor_data(y);
    uint32_t n = op->n_inputs + 1, n_views = 0;
    rill_device *host = bridge_host(s->rt);
    for (; bridge_is_recording(s->rt) && n_views < n; n_views++)
        op->views[n_views] = (struct step_view){view_of(op->tensors[n_views]), n_views};
    for (struct step *step = steps; step < steps + n_steps; step++) {
        step->kernel.name = s->origin.op;
        step->kernel.dtype = dtype;
        step->device = host;
        step->n_results = 1;
        step->n_buffers = n;
        step->n_views = n_views;
        step->views = op->views;
    }
    bool is_done =
        (!bridge_logs_memory(s->rt) || !storage_describe(op->data[0], y, s->origin.op)) &&
        bridge_take_shortcut(host, &(struct plan_task){s->origin.op, steps, n_steps, n, uses},
                             &(struct run){op->data});
    if (is_done)
        return scope_keep(s, y);
    tensor_unref(y);
    return NULL;
}

/* ---- Maps ---- */

static bool is_positions(const rill_tensor *x)
{
    const struct producer *producer = x->storage->producer;
    return !x->is_scalar && x->is_maker && producer && operation_is(&producer->op, RILL_OP_INDEX) &&
           !x->label && tensor_is_dense(x);
}

/* Clears `*is_dense` unless it lies in a row. A result would follow one that is permuted. */
static bool add_operand(struct lone_op *op, rill_step *step, const rill_tensor *x, rill_dtype dtype,
                        rill_shape shape, bool *is_dense)
{
    if (x->is_scalar) {
        *step = (rill_step){RILL_OP_CONSTANT, (uint8_t)dtype};
        if (dtype == x->dtype)
            memcpy(step->constant, tensor_op(x)->constant, LARGEST_ELEMENT);
        else
            number_encode(dtype, tensor_number(x), step->constant);
        return true;
    }
    *step = load_of(x, op->n_inputs);
    if (x->dtype != dtype || !add_input(op, x))
        return false;
    bool is_row = x->rank == shape.rank;
    int64_t stride = 1;
    for (size_t axis = shape.rank; is_row && axis-- > 0; stride *= shape.dims[axis])
        is_row =
            x->dims[axis] == shape.dims[axis] && (x->strides[axis] == stride || x->dims[axis] == 1);
    *is_dense &= is_row;
    size_t order[MAX_RANK], n;
    return is_row || (shape.rank && shape.rank <= TINY_RANK && !tensor_is_permuted(x, order, &n));
}

rill_tensor *tiny_map(rill_scope *s, rill_opcode opcode, rill_tensor *const operands[], size_t n,
                      rill_dtype given, rill_dtype dtype, rill_shape shape)
{
    static const int64_t dense = 1;
    int64_t count = shape_count(shape);
    if (!is_tiny(s, count, dtypes[dtype].size > dtypes[given].size ? dtype : given) || n > 2 ||
        (opcode == RILL_OP_CAST ? !is_real(given) || !is_real(dtype) || s->weak_depth
                                : !is_plain(given) || given == RILL_BOOL))
        return NULL;
    struct lone_op op;
    op.n_inputs = 0;
    rill_step steps[3];
    bool is_dense = true, counts = n == 1 && is_positions(*operands) && given == RILL_INT64;
    for (size_t i = 0; !counts && i < n; i++)
        if (!add_operand(&op, &steps[i], operands[i], given, shape, &is_dense))
            return NULL;
    if (counts) {
        steps[0] = (rill_step){RILL_OP_INDEX, RILL_INT64};
        op.inputs[0] = (rill_operand){0, 0, &dense};
    }
    for (size_t i = 0; i < op.n_inputs; i++) {
        const rill_tensor *x = op.tensors[i + 1];
        op.inputs[i].strides = is_dense ? &dense : op.strides[i];
        if (!is_dense)
            strides_broadcast(tensor_shape(x), x->strides, shape.rank, op.strides[i]);
    }
    steps[n] = (rill_step){(uint16_t)opcode, (uint8_t)dtype, (uint8_t)n, {0, n > 1}};
    const rill_map map = {is_dense ? 1 : shape.rank,
                          is_dense ? &count : shape.dims,
                          op.n_inputs + counts,
                          op.inputs,
                          n + 1,
                          steps};
    return map.n_inputs ? computed(s, &op, &(struct step){{.before = &map}}, 1, dtype, shape)
                        : NULL;
}

/* ---- Other kernels ---- */

/* A map that loads the op's latest input, in `steps`. `count` is room for its size. */
static rill_map map_of_input(struct lone_op *op, rill_step steps[], int64_t *count)
{
    static const int64_t dense = 1;
    const rill_tensor *x = op->tensors[op->n_inputs];
    rill_operand *input = &op->inputs[op->n_inputs - 1];
    bool is_dense = tensor_is_dense(x);
    *count = tensor_count(x);
    *steps = load_of(x, 0);
    input->strides = is_dense ? &dense : x->strides;
    return (rill_map){is_dense ? 1 : x->rank, is_dense ? count : x->dims, 1, input, 1, steps};
}

rill_tensor *tiny_pieced(rill_scope *s, rill_dtype dtype, rill_shape shape,
                         const struct piece pieces[], size_t n)
{
    static const rill_step position = {RILL_OP_INDEX, RILL_INT64};
    if (n > MOST_INPUTS || !is_tiny(s, shape_count(shape), dtype) || shape.rank > TINY_RANK)
        return NULL;
    struct lone_op op;
    op.n_inputs = 0;
    struct step steps[MOST_INPUTS];
    struct {
        rill_map before, target;
        rill_step load;
        rill_operand places;
        int64_t count, dims[TINY_RANK], strides[TINY_RANK];
    } maps[MOST_INPUTS];
    for (size_t i = 0; i < n; i++) {
        const rill_tensor *x = pieces[i].tensor;
        if (x->dtype != dtype || !tensor_count(x) || !add_input(&op, x))
            return NULL;
        maps[i].before = map_of_input(&op, &maps[i].load, &maps[i].count);
        for (size_t axis = 0; axis < x->rank; axis++) {
            maps[i].dims[axis] = x->dims[axis];
            maps[i].strides[axis] = pieces[i].strides[axis];
        }
        size_t rank = strides_merge(x->rank, maps[i].dims, 1, (int64_t *[]){maps[i].strides});
        maps[i].places = (rill_operand){0, pieces[i].offset, maps[i].strides};
        maps[i].target = (rill_map){rank, maps[i].dims, 1, &maps[i].places, 1, &position};
        steps[i] = (struct step){
            {.kind = RILL_KERNEL_PLACE, .before = &maps[i].before, .target = &maps[i].target}};
    }
    return computed(s, &op, steps, (uint32_t)n, dtype, shape);
}

rill_tensor *tiny_take(rill_scope *s, rill_tensor *x, rill_tensor *indices, size_t axis,
                       rill_shape shape)
{
    struct lone_op op;
    op.n_inputs = 0;
    if (!is_tiny(s, shape_count(shape), x->dtype) || indices->dtype != RILL_INT64 ||
        !tensor_count(x) || !tensor_is_dense(indices) || !add_input(&op, x) ||
        !add_input(&op, indices))
        return NULL;
    int64_t sizes[] = {1, x->dims[axis], 1};
    for (size_t i = 0; i < x->rank; i++)
        sizes[2 * (i > axis)] *= i == axis ? 1 : x->dims[i];
    if (!strides_reshape(tensor_shape(x), x->strides, (rill_shape){3, sizes}, op.strides[0]))
        return NULL;
    op.inputs[0].strides = op.strides[0];
    op.inputs[1].strides = (const int64_t[]){0, 1, 0};
    const rill_indexing indexing = {tensor_count(indices), op.inputs[1], op.inputs[0], true};
    struct step step = {{.kind = RILL_KERNEL_GATHER,
                         .outer = sizes[0],
                         .extent = sizes[1],
                         .inner = sizes[2],
                         .indexing = &indexing}};
    return computed(s, &op, &step, 1, x->dtype, shape);
}

static rill_tensor *tiny_fold(rill_scope *s, rill_dtype dtype, rill_shape shape,
                              const struct held *held)
{
    const struct operation *how = &held->op;
    const rill_tensor *x = *held->operands;
    struct lone_op op;
    op.n_inputs = 0;
    if (is_error(x) || !is_tiny(s, shape_count(shape), dtype) || !is_real(x->dtype) ||
        !is_real(how->operand_dtype) || !tensor_count(x) ||
        tensor_bytes(x) > (size_t)4 * TINY_BYTES || s->weak_depth || how->in_stored_order ||
        x->rank > TINY_RANK || !add_input(&op, x))
        return NULL;
    rill_step steps[2];
    int64_t count;
    rill_map map = map_of_input(&op, steps, &count);
    if (x->dtype != how->operand_dtype)
        steps[map.n_steps++] = (rill_step){RILL_OP_CAST, (uint8_t)how->operand_dtype, 1};
    struct step step = {{.kind = (rill_kernel_kind)how->kind,
                         .before = &map,
                         .outer = how->outer,
                         .extent = how->extent,
                         .inner = how->inner,
                         .epsilon = how->number}};
    return computed(s, &op, &step, 1, dtype, shape);
}

rill_tensor *tiny_or_held(rill_scope *s, rill_dtype dtype, rill_shape shape, struct held held)
{
    rill_tensor *y = tiny_fold(s, dtype, shape, &held);
    return y ? y : build_held(s, dtype, shape, held);
}
