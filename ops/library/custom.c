/* Ops that are a task: the user's own, and the few of Rill's that no kernel can do. */
#include "ops/library/custom.h"

#include "base/alloc.h"
#include "base/sized.h"
#include "graph/bridge/apply.h"
#include "ops/op.h"
#include "ops/record.h"
#include "ops/weak.h"

#include <string.h>

ASSERT_NO_TAIL_PADDING(rill_op, variant);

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

/* Clears `done` once the node has taken that over. */
static rill_tensor *computed(rill_scope *s, struct kept_op *kept, rill_dtype dtype,
                             rill_shape shape, rill_tensor *const operands[], size_t n)
{
    rill_op op = kept->op;
    op.arg = arg_of(kept);
    rill_tensor **dense = alloc_zeroed(n, sizeof(rill_tensor *), "an op");
    struct application *application =
        dense ? application_new(&op, s->op, shape_count(shape)) : NULL;
    rill_tensor *y = application ? build_blank(s, dtype, shape) : scope_fail(s);
    if (application) {
        kept->op.done = NULL;
        bool needs_whole_buffers = op.variant && s->device != bridge_host(s->rt);
        for (size_t i = 0; i < n; i++) {
            dense[i] = build_dense(s, build_stored(s, operands[i]));
            if (needs_whole_buffers && !is_error(dense[i]) && dense[i]->offset)
                dense[i] = build_own_copy(s, dense[i]);
        }
        struct operation node = {"apply", NODE_APPLY, .detail = &application->detail};
        build_several(s, &node, dense, n, &y, 1);
        application_fail(application, atomic_load(&y->storage->failure));
        tensor_forget_detail(y);
        detail_release(&application->detail);
    }
    free(dense);
    return y;
}

/* ---- The user's side ---- */

/* Whether `g` is floats or complex numbers, in a shape that `x` broadcasts to. */
static bool suits(const rill_tensor *g, const rill_tensor *x)
{
    return dtype_is(g->dtype, KIND_INEXACT) &&
           shape_broadcasts_to(tensor_shape(x), tensor_shape(g));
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
    if (!op->cpu || (op->arg_size && !op->arg) || op->arg_size > (size_t)1 << 30) {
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
    const struct op row = {ours.name ? ours.name : "unnamed op", FAMILY_ELEMENTWISE, KIND_ANY,
                           true};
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

static rill_status check_assertion(rill_call *call, rill_array result, const rill_array operands[],
                                   size_t n, void *message)
{
    (void)call, (void)n;
    *(bool *)result.elements = true;
    return *(const char *)operands->elements
               ? RILL_OK
               : rill_fail(RILL_ERR_INVALID, "%s", (const char *)message);
}

rill_tensor *asserted(rill_scope *s, rill_tensor *condition, const char *message)
{
    rill_device *device = s->device;
    s->device = bridge_host(s->rt);
    rill_tensor *y =
        F(apply, RILL_OP(.cpu = check_assertion, .arg = (void *)message, .flags = RILL_EAGER),
          TENSORS(F(to, condition, s->device)));
    s->device = device;
    return F(to, y, device);
}
