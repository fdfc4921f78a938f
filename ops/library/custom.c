/* Ops that are a task on the CPU: the user's own, and the few of Rill's that no kernel can do. */
#include "ops/library/custom.h"

#include "base/alloc.h"
#include "base/sized.h"
#include "ops/lower/job.h"
#include "ops/lower/start.h"
#include "ops/op.h"
#include "ops/record.h"
#include "ops/weak.h"
#include "scheduler/data/data.h"
#include "scheduler/devices/device.h"
#include "scheduler/tasks/submit.h"

#include <string.h>

ASSERT_NO_TAIL_PADDING(rill_op, flags);

/* The op and a copy of its argument, in one block that can itself be copied. */
struct kept_op {
    rill_op op;
    max_align_t arg[];
};

static size_t kept_size(const rill_op *op)
{
    return sizeof(struct kept_op) + ROUND_UP(op->arg_size, sizeof(max_align_t));
}

static void *arg_of(const struct kept_op *kept)
{
    return kept->op.arg_size ? (void *)kept->arg : kept->op.arg;
}

/* ---- The task ---- */

/* One use of an op, in one block with all that it points to. */
struct use {
    const struct kept_op *kept;
    size_t n;
    rill_array *arrays; /* the result, and then the operands */
    size_t *starts;     /* in bytes */
    rill_access *access;
};

static rill_status run(rill_call *call, void *const buffers[], void *arg)
{
    const struct use *use = arg;
    for (size_t i = 0; i <= use->n; i++)
        use->arrays[i].elements = buffers[i] ? (char *)buffers[i] + use->starts[i] : NULL;
    return use->kept->op.cpu(call, use->arrays[0], use->arrays + 1, use->n, arg_of(use->kept));
}

static void end_use(void *arg, rill_status status)
{
    struct use *use = arg;
    if (use->kept->op.done)
        use->kept->op.done(arg_of(use->kept), status);
    free(use);
}

static void *carve(char **memory, size_t bytes)
{
    *memory += bytes;
    return *memory - bytes;
}

/* `tensors` are the result and the operands. */
static struct use *use_new(const struct kept_op *kept, rill_tensor *const tensors[], size_t n)
{
    size_t head = ROUND_UP(sizeof(struct use), sizeof(max_align_t)), sizes = 0;
    for (size_t i = 0; i <= n; i++)
        sizes += tensors[i]->rank;
    size_t each = sizeof(rill_array) + sizeof(size_t) + sizeof(rill_access);
    char *memory = alloc_zeroed(
        1, head + kept_size(&kept->op) + (n + 1) * each + sizes * sizeof(int64_t), "an op");
    if (!memory)
        return NULL;
    struct use *use = carve(&memory, head);
    use->kept = memcpy(carve(&memory, kept_size(&kept->op)), kept, kept_size(&kept->op));
    use->n = n;
    use->arrays = carve(&memory, (n + 1) * sizeof *use->arrays);
    use->starts = carve(&memory, (n + 1) * sizeof *use->starts);
    use->access = carve(&memory, (n + 1) * sizeof *use->access);
    for (size_t i = 0; i <= n; i++) {
        const rill_tensor *t = tensors[i];
        size_t bytes = t->rank * sizeof *t->dims;
        use->arrays[i] =
            (rill_array){t->dtype, {t->rank, memcpy(carve(&memory, bytes), t->dims, bytes)}};
        use->starts[i] = (size_t)t->offset * dtypes[t->dtype].size;
        use->access[i] = (rill_access){tensor_data(t), i ? RILL_READ : RILL_WRITE};
    }
    return use;
}

/* Fill tensors[0], which is new, from the others, which are dense. Clears `done` once the task has
 * taken that over. */
static rill_status submit(const char *name, struct kept_op *kept, rill_tensor *const tensors[],
                          size_t n)
{
    rill_tensor *y = tensors[0];
    for (size_t i = 1; i <= n; i++) {
        tensor_start(tensors[i]);
        if (!tensor_data(tensors[i]))
            return failure_report(tensor_failure(tensors[i]));
    }
    bool falls_back = !device_is_cpu(y->device) && !device_is_auto(y->device);
    struct use *use;
    if ((falls_back && job_fall_back(y->device, name, y->dtype)) ||
        !tensor_give(y, tensor_new_datum(y, name)) || !(use = use_new(kept, tensors, n)))
        return last_error()->status;
    kept->op.done = NULL;
    struct job_notes notes = {0};
    struct job_notes *recorded = is_recording(y->rt) ? &notes : NULL;
    for (size_t i = 1; i <= n; i++)
        notes_add(recorded, tensors[i], false);
    notes_add(recorded, y, true);
    rill_status status = submit_placed(
        y->rt,
        RILL_TASK(.name = name, .cpu = run, .arg = use, .access = use->access, .n_access = n + 1,
                  .done = end_use, .priority = kept->op.priority, .annotation = kept->op.annotation,
                  .flags = kept->op.flags | CALL_OP | CALL_QUIET | CALL_QUEUED),
        &(struct submit_extras){.shapes = notes.shapes});
    data_freeze(y->data);
    return status;
}

static rill_tensor *computed(rill_scope *s, struct kept_op *kept, rill_dtype dtype,
                             rill_shape shape, rill_tensor *const operands[], size_t n)
{
    rill_tensor **tensors = alloc_zeroed(n + 1, sizeof(rill_tensor *), "an op");
    if (!tensors)
        return scope_fail(s);
    rill_tensor *y = tensors[0] = build_blank(s, dtype, shape);
    for (size_t i = 0; i < n; i++)
        tensors[i + 1] = build_dense(s, build_stored(s, operands[i]));
    y = !is_error(y) && submit(s->op, kept, tensors, n) ? scope_fail(s) : y;
    free(tensors);
    return y;
}

/* ---- The user's side ---- */

/* Whether `g` is floats, in a shape that `x` broadcasts to. */
static bool suits(const rill_tensor *g, const rill_tensor *x)
{
    return dtype_is(g->dtype, KIND_FLOAT) && shape_broadcasts_to(tensor_shape(x), tensor_shape(g));
}

/* The user's function gets a scope of its own, in which its ops have their own names. */
static rill_tensor *users_gradient(const struct backward *back)
{
    const struct kept_op *kept = back->memo;
    rill_scope *s = back->s, *inner = rill_scope_inner(s);
    if (!inner)
        return scope_fail(s);
    const rill_tensor *x = back->inputs[back->which];
    rill_tensor *g = kept->op.gradient(inner, back->g, back->y, back->inputs, back->n_inputs,
                                       back->which, arg_of(kept));
    g = g ? scope_keep(s, tensor_ref(g)) : NULL;
    rill_scope_free(inner);
    if (g && (is_error(g) || suits(g, x)))
        return g;
    return rill_error(
        s, RILL_ERR_INVALID,
        "rill_grad: the gradient of operand %zu of %s, of shape %s, is %s of shape %s",
        back->which + 1, back->name, SHAPE_OF(x), g ? dtypes[g->dtype].name : "NULL",
        SHAPE_TEXT(rill_shape_of(g)));
}

static rill_status infer(rill_scope *s, const struct kept_op *kept, rill_tensor *const operands[],
                         size_t n, rill_dtype *dtype, rill_dims *dims)
{
    *dtype = n ? operands[0]->dtype : RILL_FLOAT32;
    dims_set(dims, n ? tensor_shape(operands[0]) : RILL_SHAPE_SCALAR);
    uint64_t serial = last_error()->serial;
    rill_status status =
        kept->op.shape ? kept->op.shape(operands, n, dtype, dims, arg_of(kept)) : RILL_OK;
    if (status)
        return rill_fail(status, "%s: %s", s->op,
                         last_error()->serial == serial ? status_text(status) : rill_last_error());
    return check_dtype(s, "the result", *dtype, KIND_PLAIN) ? RILL_ERR_INVALID
                                                            : check_shape(s, dims_shape(dims));
}

static struct kept_op *keep_op(rill_scope *s, const rill_op *op)
{
    if (!op->cpu || (op->arg_size && !op->arg) || op->arg_size > MAX_ARG_SIZE) {
        refuse(s,
               op->cpu ? "the argument is NULL, or is over 1 GiB" : "the op has no `cpu` function");
        return NULL;
    }
    if (op->flags & ~(uint32_t)RILL_EAGER) {
        rill_fail(RILL_ERR_UNSUPPORTED, "%s: its flags 0x%x are unknown", s->op,
                  (unsigned)op->flags);
        return NULL;
    }
    struct kept_op *kept = alloc_zeroed(1, kept_size(op), "an op");
    if (kept)
        kept->op = *op;
    if (kept && op->arg_size)
        memcpy(kept->arg, op->arg, op->arg_size);
    return kept;
}

/* A rill_scalar() takes the dtype of the first operand that is none. Undo with free(). */
static rill_tensor **with_scalars_cast(rill_scope *s, rill_tensor *const operands[], size_t n)
{
    size_t first = 0;
    while (first < n && weak_gives_way(operands[first]))
        first++;
    rill_dtype dtype = first < n ? operands[first]->dtype : RILL_FLOAT32;
    for (size_t i = 0; i < n; i++)
        if (weak_gives_way(operands[i]) && weak_check(s, operands[i], dtype))
            return NULL;
    rill_tensor **cast = alloc_zeroed(n, sizeof(rill_tensor *), "an op");
    for (size_t i = 0; cast && i < n; i++) {
        cast[i] = weak_gives_way(operands[i]) ? build_cast(s, operands[i], dtype) : operands[i];
        if (is_error(cast[i])) {
            s->failed_operand = cast[i];
            free(cast);
            return NULL;
        }
    }
    return cast;
}

rill_tensor *rill_apply(rill_scope *s, const rill_op *op, rill_tensor *const operands[], size_t n)
{
    rill_op ours;
    if (op ? sized_copy(&ours, sizeof ours, op, "rill_op")
           : rill_fail(RILL_ERR_INVALID, "rill_apply: the op is NULL"))
        return scope_fail(s);
    struct kept_op *kept = NULL;
    rill_dtype dtype;
    rill_dims dims;
    rill_tensor *y = NULL, **cast = NULL;
    const struct op row = {ours.name ? ours.name : "unnamed op", FAMILY_ELEMENTWISE, KIND_ANY};
    if (!op_begin(s, &row, operands, n) && (kept = keep_op(s, &ours)) &&
        (cast = with_scalars_cast(s, operands, n)) && !infer(s, kept, cast, n, &dtype, &dims))
        y = record(s, computed(s, kept, dtype, dims_shape(&dims), cast, n),
                   RULE(ours.gradient ? users_gradient : NULL, BOTH), cast, n, kept,
                   kept_size(&ours));
    bool owes_done = (kept ? kept->op : ours).done;
    free(cast);
    free(kept);
    y = op_end(s, y);
    if (owes_done)
        ours.done(ours.arg, rill_status_of(y));
    return y;
}

/* ---- Checking values ---- */

static rill_status insist(rill_call *call, rill_array result, const rill_array operands[], size_t n,
                          void *message)
{
    (void)call, (void)n;
    *(bool *)result.elements = true;
    return *(const char *)operands->elements
               ? RILL_OK
               : rill_fail(RILL_ERR_INVALID, "%s", (const char *)message);
}

rill_tensor *insisted(rill_scope *s, rill_tensor *condition, const char *message)
{
    rill_device *device = s->device;
    s->device = s->rt->cpu;
    rill_tensor *y = F(apply, RILL_OP(.cpu = insist, .arg = (void *)message),
                       TENSORS(F(to, condition, s->device)));
    s->device = device;
    return F(to, y, device);
}
