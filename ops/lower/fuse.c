#include "ops/lower/fuse.h"

#include "kernels/cpu/entry.h"
#include "ops/lower/start.h"
#include "ops/weak.h"

#include <string.h>

enum { MOST_SEEN = 2 * MAX_HELD + RILL_MAP_MAX_INPUTS, NO_STEP = -1 };

struct fusion {
    struct job *job;
    rill_shape shape;
    const int64_t *layout; /* strides in whose order the axes are walked; NULL: their own */
    struct core *core;     /* NULL if none may be absorbed */
    struct failure *failure;
    bool overflowed; /* past a map's limits */
    bool shallow;    /* after that: fold nothing */

    size_t n_steps, n_inputs, n_names, n_seen;
    rill_step steps[RILL_MAP_MAX_STEPS];
    rill_tensor *inputs[RILL_MAP_MAX_INPUTS];
    bool is_loaded[RILL_MAP_MAX_INPUTS]; /* or else, only its positions are used */
    const char *names[MOST_SEEN];
    struct {
        rill_tensor *tensor; /* with a reference */
        int step;
    } seen[MOST_SEEN];
};

/* ---- Steps. Each returns the index of its value, or NO_STEP, which they all pass on. ---- */

static int emit(struct fusion *f, rill_step step)
{
    if (f->n_steps == RILL_MAP_MAX_STEPS) {
        f->overflowed = true;
        return NO_STEP;
    }
    f->steps[f->n_steps] = step;
    return (int)f->n_steps++;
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
        return from == RILL_FLOAT64 ? to : RILL_FLOAT64;
    return to;
}

int step_cast(struct fusion *f, int value, rill_dtype dtype)
{
    dtype = dtypes[dtype].carrier;
    while (value != NO_STEP && f->steps[value].dtype != dtype) {
        rill_dtype next = stepping_stone(f->steps[value].dtype, dtype);
        value = emit(f, (rill_step){RILL_OP_CAST, (uint8_t)next, 1, {(uint8_t)value}, {0}});
    }
    return value;
}

static int emit_constant(struct fusion *f, const unsigned char *element, rill_dtype dtype)
{
    rill_step step = {.opcode = RILL_OP_CONSTANT, .dtype = (uint8_t)dtype_computed(dtype)};
    memcpy(step.constant, element, LARGEST_ELEMENT);
    return step_cast(f, emit(f, step), dtype);
}

static int emit_input(struct fusion *f, rill_tensor *t, rill_opcode opcode)
{
    if (f->n_inputs == RILL_MAP_MAX_INPUTS) {
        f->overflowed = true;
        return NO_STEP;
    }
    f->inputs[f->n_inputs] = t;
    f->is_loaded[f->n_inputs] = opcode == RILL_OP_LOAD;
    rill_step step = {opcode, (uint8_t)dtypes[t->dtype].carrier, .args = {(uint8_t)f->n_inputs++}};
    return emit(f, step);
}

int step_positions(struct fusion *f, rill_tensor *t)
{
    int step = emit_input(f, t, RILL_OP_INDEX);
    if (step != NO_STEP)
        f->steps[step].dtype = RILL_INT64;
    return step;
}

int step_number(struct fusion *f, rill_dtype dtype, double value)
{
    unsigned char element[LARGEST_ELEMENT];
    dtype_encode(dtype, value, element);
    return emit_constant(f, element, dtype);
}

int step_whole(struct fusion *f, uint64_t value)
{
    const uint64_t element[LARGEST_ELEMENT / sizeof value] = {value};
    return emit_constant(f, (const unsigned char *)element, RILL_UINT64);
}

int step_unary(struct fusion *f, rill_opcode opcode, int x)
{
    return x == NO_STEP ? x : emit(f, (rill_step){opcode, f->steps[x].dtype, 1, {(uint8_t)x}, {0}});
}

int step_binary(struct fusion *f, rill_opcode opcode, int a, int b)
{
    if (a == NO_STEP || b == NO_STEP)
        return NO_STEP;
    return emit(f, (rill_step){opcode, f->steps[a].dtype, 2, {(uint8_t)a, (uint8_t)b}, {0}});
}

static int emit_load(struct fusion *f, rill_tensor *t)
{
    tensor_start(t);
    if (tensor_data(t))
        return emit_input(f, t, RILL_OP_LOAD);
    f->failure = failure_retain(tensor_failure(t));
    return NO_STEP;
}

static int emit_tensor(struct fusion *f, rill_tensor *t, bool sole_use);

static int emit_operand(struct fusion *f, rill_tensor *t, rill_dtype dtype, bool sole_use)
{
    if (!t->is_scalar)
        return step_cast(f, emit_tensor(f, t, sole_use), dtype);
    if (dtype == t->dtype)
        return emit_constant(f, t->held.constant, dtype);
    unsigned char element[LARGEST_ELEMENT];
    number_encode(dtype, held_number(&t->held), element);
    return emit_constant(f, element, dtype);
}

/* What operand `i` is rounded to. Arithmetic takes a weak one as precisely as it computes. A
 * comparison does not, so that a float16 that was set to 0.1 equals 0.1. */
static rill_dtype operand_dtype(const rill_tensor *t, const struct held *held, size_t i)
{
    if (held->opcode == RILL_OP_WHERE && i == 0)
        return RILL_BOOL;
    bool is_arithmetic = held->opcode > RILL_OP_WHERE && t->dtype != RILL_BOOL;
    return is_arithmetic && is_weak(held->operands[i]) ? dtype_computed(held->operand_dtype)
                                                       : held->operand_dtype;
}

static void note_name(struct fusion *f, const rill_tensor *t, const struct held *held)
{
    if (f->n_names < MOST_SEEN && (t->label || held->name != alias_name))
        f->names[f->n_names++] = t->label ? t->label : held->name;
}

/* `sole_use`: nothing but this map has used the op or those above it. */
static int emit_op(struct fusion *f, rill_tensor *t, const struct held *held, bool sole_use)
{
    if (held->opcode == RILL_OP_CONSTANT)
        return emit_constant(f, held->constant, t->dtype);
    if (held->opcode == RILL_OP_INDEX)
        return step_positions(f, t);
    if (held->opcode == RILL_OP_RANDOM) {
        note_name(f, t, held);
        return held->steps(f, t, held);
    }
    rill_step step = {.opcode = (uint16_t)held->opcode,
                      .dtype = (uint8_t)dtype_computed(t->dtype),
                      .n_args = (uint8_t)held_count(held)};
    int value = NO_STEP;
    for (size_t i = 0; i < step.n_args; i++) {
        rill_dtype dtype = operand_dtype(t, held, i);
        value = emit_operand(f, held->operands[i], dtype, sole_use);
        if (held->opcode != RILL_OP_CAST)
            value = step_cast(f, value, dtype_computed(dtype));
        if (value == NO_STEP)
            return NO_STEP;
        step.args[i] = (uint8_t)value;
    }
    note_name(f, t, held);
    return held->opcode == RILL_OP_CAST ? value : step_cast(f, emit(f, step), t->dtype);
}

/* ---- What to fold ---- */

static bool is_used_once(rill_tensor *t)
{
    return LOAD_RELAXED(&t->uses) + LOAD_RELAXED(&t->readers) <= 1;
}

/* A shared op is computed within another kernel at most once, and no op once for each repeat of a
 * broadcast, so fusion at most doubles the work. */
static bool may_fold(const struct fusion *f, rill_tensor *t)
{
    return !f->shallow && t->device == f->job->device &&
           (is_used_once(t) || !atomic_load(&t->folded)) &&
           tensor_count(t) == shape_count(f->shape);
}

static bool takes_after_map(const struct held *held)
{
    return held->kind == RILL_KERNEL_MATMUL || held->kind == RILL_KERNEL_SOFTMAX ||
           held->kind == RILL_KERNEL_STANDARDIZE || held->kind == RILL_KERNEL_RMS_NORM;
}

/* Whether `t` could be stored by a kernel beneath it, with its own map as the `after`. */
static bool ends_a_kernel(const struct fusion *f, rill_tensor *t)
{
    struct held held;
    bool found = false;
    if (tensor_held(t, &held) && may_fold(f, t)) {
        found = takes_after_map(&held);
        for (size_t i = 0; held.kind == RILL_KERNEL_MAP && i < held_count(&held); i++)
            found = found || (is_used_once(held.operands[i]) && ends_a_kernel(f, held.operands[i]));
    }
    held_release(&held);
    return found;
}

static int emit_unseen(struct fusion *f, rill_tensor *t, bool sole_use)
{
    if (t->reduced)
        return step_cast(f, emit_tensor(f, t->reduced, false), t->dtype);
    struct held held;
    bool foldable = tensor_held(t, &held) && may_fold(f, t);
    sole_use &= is_used_once(t);
    bool may_absorb = sole_use && f->core && !f->core->tensor;
    if (foldable && takes_after_map(&held) && may_absorb) {
        *f->core = (struct core){tensor_ref(t), held};
        return emit(f, (rill_step){.opcode = RILL_OP_RESULT, .dtype = (uint8_t)t->dtype});
    }
    /* A map that only a `before` needs is best not stored at all, even by a kernel beneath it. */
    bool stays_here = may_absorb || (sole_use && !f->core);
    foldable = foldable && held.kind == RILL_KERNEL_MAP && (stays_here || !ends_a_kernel(f, t));
    bool is_free = held_is(&held, RILL_OP_CONSTANT) || held_is(&held, RILL_OP_INDEX);
    int step = foldable || is_free ? emit_op(f, t, &held, sole_use) : emit_load(f, t);
    held_release(&held);
    return step;
}

static int emit_tensor(struct fusion *f, rill_tensor *t, bool sole_use)
{
    for (size_t i = t->reduced || !is_used_once(t) ? f->n_seen : 0; i-- > 0;)
        if (f->seen[i].tensor == t)
            return f->seen[i].step;
    if (f->n_seen == MOST_SEEN) {
        f->overflowed = true;
        return NO_STEP;
    }
    size_t index = f->n_seen++;
    f->seen[index].tensor = tensor_ref(t);
    f->seen[index].step = NO_STEP;
    return f->seen[index].step = emit_unseen(f, t, sole_use);
}

/* ---- The finished map ---- */

static const rill_map *keep_map(struct fusion *f)
{
    struct job *job = f->job;
    int64_t dims[RILL_MAP_MAX_RANK], strides[RILL_MAP_MAX_INPUTS][RILL_MAP_MAX_RANK];
    int64_t *rows[RILL_MAP_MAX_INPUTS];
    size_t rank = 0; /* without its axes of size 1, a shape that is not empty is short enough */
    size_t order[MAX_RANK];
    size_t n = f->layout ? strides_order(f->shape, f->layout, order) : f->shape.rank;
    for (size_t turn = 0; turn < n; turn++) {
        size_t axis = f->layout ? order[turn] : turn;
        if (f->shape.dims[axis] == 1)
            continue;
        for (size_t i = 0; i < f->n_inputs; i++) {
            const rill_tensor *t = f->inputs[i];
            size_t own = axis + t->rank - f->shape.rank; /* wraps if `t` lacks the axis */
            strides[i][rank] = own < t->rank && t->dims[own] > 1 ? t->strides[own] : 0;
        }
        dims[rank++] = f->shape.dims[axis];
    }
    for (size_t i = 0; i < f->n_inputs; i++)
        rows[i] = strides[i];
    rank = strides_merge(rank, dims, f->n_inputs, rows);

    rill_operand inputs[RILL_MAP_MAX_INPUTS];
    bool kept = true;
    for (size_t i = 0; i < f->n_inputs; i++) {
        size_t buffer = f->is_loaded[i] ? job_input(job, f->inputs[i]) : 0;
        inputs[i] = (rill_operand){buffer, f->inputs[i]->offset,
                                   job_keep(job, strides[i], rank * sizeof(int64_t))};
        kept &= inputs[i].strides != NULL;
    }
    rill_map map = {
        rank,        job_keep(job, dims, rank * sizeof *dims),
        f->n_inputs, job_keep(job, inputs, f->n_inputs * sizeof *inputs),
        f->n_steps,  job_keep(job, f->steps, f->n_steps * sizeof *f->steps),
    };
    return kept && map.dims && map.inputs && map.steps ? job_keep(job, &map, sizeof map) : NULL;
}

static void start_over(struct fusion *f)
{
    while (f->n_seen > 0)
        tensor_unref(f->seen[--f->n_seen].tensor);
    f->n_steps = f->n_inputs = f->n_names = 0;
    f->overflowed = false;
}

void core_release(struct core *core)
{
    if (!core || !core->tensor)
        return;
    held_release(&core->held);
    tensor_unref(core->tensor);
    core->tensor = NULL;
}

/* With `held`, the map ends in that op; without, in `t` as an operand of `dtype`. It is walked as
 * `model` is stored, unless that is NULL. */
static const rill_map *fuse(struct job *job, rill_tensor *t, const struct held *held,
                            rill_dtype dtype, rill_shape shape, const rill_tensor *model,
                            struct core *core, struct failure **failure)
{
    struct fusion f;
    f.layout = model && model->rank > 1 ? model->strides : NULL;
    f.job = job;
    f.shape = shape;
    f.core = core;
    f.failure = NULL;
    f.n_seen = 0;
    f.shallow = false;
    for (;; f.shallow = true) {
        start_over(&f);
        if (held)
            emit_op(&f, t, held, true);
        else
            emit_operand(&f, t, dtype, true);
        if (!f.overflowed)
            break;
        core_release(core);
    }
    const rill_map *map = f.failure ? NULL : keep_map(&f);
    *failure = map || f.failure ? f.failure : failure_from_last_error();
    if (!map)
        core_release(core);
    else if (core && core->tensor)
        job_mention(job, core->held.name);
    for (size_t i = 0; i < f.n_names; i++)
        job_mention(job, f.names[i]);
    for (size_t i = 0; i < f.n_seen; i++)
        STORE_RELAXED(&f.seen[i].tensor->folded, true);
    if (map)
        job->work += MIN(shape_count(f.shape), INT32_MAX) * cpu_cost_of(map);
    start_over(&f);
    return map;
}

const rill_map *fuse_result(struct job *job, rill_tensor *t, const struct held *held,
                            struct core *core, struct failure **failure)
{
    return fuse(job, t, held, 0, tensor_shape(t), t, core, failure);
}

const rill_map *fuse_operand(struct job *job, rill_tensor *t, rill_dtype dtype,
                             bool in_stored_order, struct failure **failure)
{
    return fuse(job, t, NULL, dtype, tensor_shape(t), in_stored_order ? t : NULL, NULL, failure);
}

const rill_map *fuse_terms(struct job *job, rill_tensor *t, const struct held *held,
                           struct failure **failure)
{
    rill_dims dims;
    dims_set(&dims, tensor_shape(held->operands[0]));
    shape_broadcast(&dims, tensor_shape(held->operands[1]));
    struct held term = *held;
    term.name = alias_name; /* the kernel has the name already */
    return fuse(job, t, &term, 0, dims_shape(&dims),
                held->in_stored_order ? held->operands[0] : NULL, NULL, failure);
}
