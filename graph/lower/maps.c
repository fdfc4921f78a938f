#include "graph/lower/maps.h"

#include "base/cost.h"

/* pass_fuse() has kept it within a map's limits. */
struct mapping {
    struct lowering *l;
    size_t n_steps, n_inputs;
    struct input {
        const struct operand *operand; /* NULL if only its positions are used */
        const struct view *view;
        size_t buffer;
        int step;
    } inputs[RILL_MAP_MAX_INPUTS];
    rill_step steps[RILL_MAP_MAX_STEPS];
};

/* ---- Steps ---- */

static int emit(struct mapping *m, rill_step step)
{
    m->steps[m->n_steps] = step;
    return (int)m->n_steps++;
}

/* The next dtype on the way to `to`. Each holds its value exactly, or does all of the rounding. */
static rill_dtype stepping_stone(rill_dtype from, rill_dtype to)
{
    if (dtype_computed(from) != from)
        return dtype_computed(from);
    if (dtype_is(to, KIND_COMPLEX) && !dtype_is(from, KIND_COMPLEX))
        return from == dtype_real(to) ? to : dtype_real(to);
    if (dtype_is(to, RILL_KIND_QUANTIZED) && dtype_is(from, KIND_BITS))
        return from == dtype_computed(to) ? to : dtype_computed(to);
    if (dtype_is(to, RILL_KIND_QUANTIZED | RILL_KIND_FLOAT8))
        return dtype_is(from, KIND_FLOAT) ? to
                                          : RILL_FLOAT32; /* what that rounds is far too large */
    return to;
}

static size_t count_casts(rill_dtype from, rill_dtype to)
{
    size_t n = 0;
    for (from = dtypes[from].carrier, to = dtypes[to].carrier; from != to; n++)
        from = stepping_stone(from, to);
    return n;
}

int step_cast(struct mapping *m, int value, rill_dtype dtype)
{
    dtype = dtypes[dtype].carrier;
    while (m->steps[value].dtype != dtype) {
        rill_dtype next = stepping_stone(m->steps[value].dtype, dtype);
        value = emit(m, (rill_step){RILL_OP_CAST, (uint8_t)next, 1, {(uint8_t)value}, {0}});
    }
    return value;
}

static int emit_constant(struct mapping *m, const unsigned char *element, rill_dtype dtype)
{
    rill_step step = {.opcode = RILL_OP_CONSTANT, .dtype = (uint8_t)dtype_computed(dtype)};
    memcpy(step.constant, element, LARGEST_ELEMENT);
    return step_cast(m, emit(m, step), dtype);
}

/* Each input is loaded once, so that its step can stand for it. */
static int emit_input(struct mapping *m, const struct operand *x, const struct view *view)
{
    for (const struct input *known = m->inputs; known < m->inputs + m->n_inputs; known++)
        if ((x ? known->operand && known->operand->value == x->value : !known->operand) &&
            views_agree(known->view, view))
            return known->step;
    rill_step step = {x ? RILL_OP_LOAD : RILL_OP_INDEX,
                      (uint8_t)(x ? dtypes[view->dtype].carrier : RILL_INT64),
                      .args = {(uint8_t)m->n_inputs}};
    m->inputs[m->n_inputs++] =
        (struct input){x, view, x ? lower_buffer(m->l, x) : 0, emit(m, step)};
    return (int)m->n_steps - 1;
}

int step_positions(struct mapping *m, const struct view *view)
{
    return emit_input(m, NULL, view);
}

int step_number(struct mapping *m, rill_dtype dtype, double value)
{
    unsigned char element[LARGEST_ELEMENT];
    dtype_encode(dtype, value, element);
    return emit_constant(m, element, dtype);
}

int step_whole(struct mapping *m, uint64_t value)
{
    const uint64_t element[LARGEST_ELEMENT / sizeof value] = {value};
    return emit_constant(m, (const unsigned char *)element, RILL_UINT64);
}

int step_unary(struct mapping *m, rill_opcode opcode, int x)
{
    return emit(m, (rill_step){opcode, m->steps[x].dtype, 1, {(uint8_t)x}, {0}});
}

int step_binary(struct mapping *m, rill_opcode opcode, int a, int b)
{
    return emit(m, (rill_step){opcode, m->steps[a].dtype, 2, {(uint8_t)a, (uint8_t)b}, {0}});
}

/* ---- Nodes ---- */

/* What operand `i` is rounded to. Arithmetic takes a weak one as precisely as it computes. A
 * comparison does not, so that a float16 that was set to 0.1 equals 0.1. */
static rill_dtype operand_dtype(const struct node *node, size_t i)
{
    const struct operation *op = node->op;
    if (op->opcode == RILL_OP_WHERE && i == 0)
        return RILL_BOOL;
    bool is_arithmetic = op->opcode > RILL_OP_WHERE && node->results->view.dtype != RILL_BOOL;
    return is_arithmetic && node->operands[i].is_weak ? dtype_computed(op->operand_dtype)
                                                      : op->operand_dtype;
}

static size_t count_round_trip(rill_dtype dtype)
{
    rill_dtype computed = dtype_computed(dtype);
    return computed == dtype ? 0 : count_casts(computed, dtype) + count_casts(dtype, computed);
}

size_t map_steps_of(const struct node *node)
{
    if (node->op->opcode == RILL_OP_RANDOM)
        return MAP_RANDOM_STEPS;
    size_t n = 1 + count_round_trip(node->results->view.dtype);
    for (size_t i = 0; i < node->n_operands; i++) {
        const struct operand *x = &node->operands[i];
        rill_dtype from = x->view.dtype, to = operand_dtype(node, i);
        n += (from == to ? 0 : count_casts(from, to)) + count_round_trip(to);
        n += value_is_free(x->value) ? 1 + count_round_trip(from) : 0;
    }
    return n;
}

static int emit_operation(struct mapping *m, const struct node *node)
{
    const struct operation *op = node->op;
    const struct view *y = &node->results->view;
    if (op->opcode == RILL_OP_CONSTANT)
        return emit_constant(m, op->constant, y->dtype);
    if (op->opcode == RILL_OP_INDEX)
        return step_positions(m, y);
    if (op->opcode == RILL_OP_RANDOM)
        return step_random(m, node);
    if (op->opcode == RILL_OP_CAST)
        return step_operand(m, node->operands, op->operand_dtype);
    rill_step step = {(uint16_t)op->opcode, (uint8_t)dtype_computed(y->dtype),
                      (uint8_t)node->n_operands};
    for (size_t i = 0; i < node->n_operands; i++) {
        rill_dtype dtype = operand_dtype(node, i);
        step.args[i] = (uint8_t)step_cast(m, step_operand(m, &node->operands[i], dtype),
                                          dtype_computed(dtype));
    }
    return step_cast(m, emit(m, step), y->dtype);
}

static int emit_node(struct mapping *m, const struct node *node)
{
    if (node->op->kind != RILL_KERNEL_MAP)
        return emit(m, (rill_step){RILL_OP_RESULT, (uint8_t)node->results->view.dtype});
    int step = emit_operation(m, node);
    lower_mention(m->l, node);
    return step;
}

static int emit_free(struct mapping *m, const struct operand *x, rill_dtype dtype)
{
    const struct operation *op = x->value->producer->op;
    if (op->opcode == RILL_OP_INDEX)
        return step_positions(m, &x->view);
    if (!x->is_scalar || dtype == x->view.dtype)
        return emit_constant(m, op->constant, x->view.dtype);
    unsigned char element[LARGEST_ELEMENT];
    number_encode(dtype, operation_number(op), element);
    return emit_constant(m, element, dtype);
}

int step_operand(struct mapping *m, const struct operand *x, rill_dtype dtype)
{
    struct value *value = x->value;
    if (value_is_free(value) && x->view.dtype == value->view.dtype)
        return step_cast(m, emit_free(m, x, dtype), dtype);
    if (value->is_stored)
        return step_cast(m, emit_input(m, x, &x->view), dtype);
    if (value->map != m->l->n_maps) {
        value->step = (uint32_t)emit_node(m, value->producer);
        value->map = m->l->n_maps;
    }
    return step_cast(m, (int)value->step, dtype);
}

/* ---- The finished map ---- */

static void begin(struct mapping *m, struct lowering *l)
{
    m->l = l;
    m->n_steps = m->n_inputs = 0;
    l->n_maps++;
}

/* The axes of `shape` are walked in the order of `layout`, if that is not NULL. Without those of
 * size 1, a shape that is not empty is short enough. Returns the rank, which is at least 1. */
static size_t walk(const struct mapping *m, rill_shape shape, const int64_t layout[],
                   int64_t dims[], int64_t strides[][RILL_MAP_MAX_RANK])
{
    size_t order[MAX_RANK], rank = 0;
    layout = layout && shape.rank > 1 && !strides_are_row_major(shape, layout) ? layout : NULL;
    size_t n = layout ? strides_order(shape, layout, order) : shape.rank;
    for (size_t turn = 0; turn < n; turn++) {
        size_t axis = layout ? order[turn] : turn;
        if ((dims[rank] = shape.dims[axis]) == 1)
            continue;
        for (size_t i = 0; i < m->n_inputs; i++)
            strides[i][rank] = view_stride(m->inputs[i].view, shape.rank - axis);
        rank++;
    }
    int64_t *rows[RILL_MAP_MAX_INPUTS];
    for (size_t i = 0; rank != 1 && i < m->n_inputs; i++)
        rows[i] = strides[i];
    return rank == 1 ? 1 : strides_merge(rank, dims, m->n_inputs, rows);
}

/* The map and all that it points to are one block. */
static const rill_map *finish(struct mapping *m, rill_shape shape, const int64_t layout[])
{
    int64_t dims[RILL_MAP_MAX_RANK], strides[RILL_MAP_MAX_INPUTS][RILL_MAP_MAX_RANK];
    size_t rank = walk(m, shape, layout, dims, strides), n = m->n_inputs;
    rill_map *map = region_take(&m->l->plan->region, sizeof *map + n * sizeof *map->inputs +
                                                         (n + 1) * rank * sizeof *dims +
                                                         m->n_steps * sizeof *map->steps);
    if (!map)
        return NULL;
    rill_operand *inputs = (rill_operand *)(map + 1);
    int64_t *lists = (int64_t *)(inputs + n), count = 1;
    for (size_t axis = 0; axis < rank; axis++) {
        count *= lists[axis] = dims[axis];
        for (size_t i = 0; i < n; i++)
            lists[(i + 1) * rank + axis] = strides[i][axis];
    }
    for (size_t i = 0; i < n; i++)
        inputs[i] =
            (rill_operand){m->inputs[i].buffer, m->inputs[i].view->offset, lists + (i + 1) * rank};
    *map = (rill_map){
        rank,       lists,
        n,          inputs,
        m->n_steps, memcpy(lists + (n + 1) * rank, m->steps, m->n_steps * sizeof *m->steps)};
    m->l->step->work += MIN(count, INT32_MAX) * map_cost(map);
    return map;
}

const rill_map *map_of_node(struct lowering *l, const struct node *node)
{
    struct mapping m;
    begin(&m, l);
    emit_node(&m, node);
    return finish(&m, view_shape(&node->results->view), node->results->view.strides);
}

const rill_map *map_of_operand(struct lowering *l, const struct operand *x, rill_dtype dtype,
                               bool in_stored_order)
{
    struct mapping m;
    begin(&m, l);
    step_operand(&m, x, dtype);
    return finish(&m, view_shape(&x->view), in_stored_order ? x->view.strides : NULL);
}

const rill_map *map_of_terms(struct lowering *l, const struct node *node)
{
    const struct view *first = &node->operands[0].view;
    rill_dims dims;
    dims_set(&dims, view_shape(first));
    shape_broadcast(&dims, view_shape(&node->operands[1].view));
    struct mapping m;
    begin(&m, l);
    emit_operation(&m, node);
    return finish(&m, dims_shape(&dims), node->op->in_stored_order ? first->strides : NULL);
}
