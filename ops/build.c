#include "ops/build.h"

#include "ops/lower.h"
#include "scheduler/data.h"
#include "scheduler/device.h"

const struct op constant_op = {.name = "full", .opcode = RILL_OP_CONSTANT};
const struct op cast_op = {.name = "astype", .opcode = RILL_OP_CAST, .n_operands = 1};
static const struct op copy_op = {.name = "copy", .opcode = RILL_OP_CAST, .n_operands = 1};

/* ---- Checks ---- */

rill_tensor *op_refusal(rill_scope *s, const char *op, size_t n, rill_tensor *const operands[])
{
    if (!s)
        return &tensor_no_scope;
    for (size_t i = 0; i < n; i++)
        if (operands[i] && is_error(operands[i]))
            return scope_keep(s, tensor_ref(operands[i]));
    if (runtime_check(s->rt, op))
        return scope_fail(s);
    for (size_t i = 0; i < n; i++)
        if (!operands[i] || operands[i]->rt != s->rt)
            return rill_error(s, RILL_ERR_INVALID, "%s: operand %zu %s", op, i + 1,
                              operands[i] ? "belongs to another runtime" : "is NULL");
    return NULL;
}

rill_tensor *op_refusal_to_compute(rill_scope *s, const char *op, size_t n,
                                   rill_tensor *const operands[])
{
    rill_tensor *refusal = op_refusal(s, op, n, operands);
    double value;
    for (size_t i = 0; !refusal && s->rt->settings.strict && i < n; i++)
        if (operands[i]->device != s->device && !tensor_is_constant(operands[i], &value))
            refusal = rill_error(s, RILL_ERR_INVALID,
                                 "%s: operand %zu is on %s and the scope is on %s; RILL_STRICT "
                                 "forbids a silent move, so use rill_to()",
                                 op, i + 1, operands[i]->device->name, s->device->name);
    return refusal;
}

rill_status op_check_dtype(const char *op, rill_dtype dtype, unsigned kinds)
{
    if (!dtype_is_valid(dtype))
        return rill_fail(RILL_ERR_INVALID, "%s: %d is not a dtype", op, (int)dtype);
    if (dtypes[dtype].kind & kinds)
        return RILL_OK;
    return rill_fail(RILL_ERR_INVALID, "%s: needs %s, not %s; convert with rill_astype()", op,
                     kinds == KIND_BOOL ? "bool"
                     : kinds == KIND_FLOAT ? "a floating-point dtype"
                                           : "a numeric dtype",
                     dtypes[dtype].name);
}

rill_status op_promote(const char *op, size_t n, rill_tensor *const operands[], rill_dtype *dtype)
{
    *dtype = 0;
    for (size_t i = 0; i < n; i++) {
        if (operands[i]->is_scalar)
            continue;
        rill_dtype before = *dtype, next = operands[i]->dtype;
        if (!(*dtype = before ? dtype_promote(before, next) : next))
            return rill_fail(RILL_ERR_INVALID,
                             "%s: %s and %s have no common dtype; convert one with rill_astype()",
                             op, dtypes[before].name, dtypes[next].name);
    }
    if (!*dtype)
        *dtype = RILL_FLOAT32;
    double value;
    for (size_t i = 0; i < n; i++)
        if (operands[i]->is_scalar && tensor_is_constant(operands[i], &value) &&
            !dtype_holds(*dtype, value))
            return rill_fail(RILL_ERR_INVALID, "%s: %s cannot hold the scalar %.17g", op,
                             dtypes[*dtype].name, value);
    return RILL_OK;
}

/* ---- Held ops ---- */

static unsigned weight_of(rill_tensor *t)
{
    double value;
    return tensor_is_constant(t, &value) ? 1 : tensor_data(t) ? 0 : t->weight;
}

/* Submit the heaviest operands until the rest is light enough to hold back. */
static unsigned lighten(const struct held *held)
{
    for (;;) {
        unsigned total = 1, most = 0;
        rill_tensor *heaviest = NULL;
        for (size_t i = 0; i < held->op->n_operands; i++) {
            unsigned weight =
                atomic_load(&held->operands[i]->failure) ? 0 : weight_of(held->operands[i]);
            total += weight;
            if (weight > most) {
                most = weight;
                heaviest = held->operands[i];
            }
        }
        if (total <= MAX_HELD)
            return total;
        tensor_start(heaviest);
    }
}

/* Holding back a small result would keep its large operands alive, unseen by any limit. */
static bool pins_far_more(const rill_tensor *t, const struct held *held)
{
    enum { FAR = 16, LARGE = 1 << 14 };
    for (size_t i = 0; i < held->op->n_operands; i++)
        if (tensor_count(held->operands[i]) > MAX(FAR * tensor_count(t), LARGE))
            return true;
    return false;
}

static rill_tensor *hold_on(rill_scope *s, rill_device *device, rill_dtype dtype, rill_shape shape,
                            struct held held)
{
    for (size_t i = 0; i < held.op->n_operands; i++)
        if (is_error(held.operands[i]))
            return held.operands[i];
    rill_tensor *t = tensor_new(s->rt, device, dtype, shape);
    if (t) {
        t->weight = lighten(&held);
        t->held = held;
        for (size_t i = 0; i < held.op->n_operands; i++)
            atomic_fetch_add(&tensor_ref(held.operands[i])->uses, 1);
        if (pins_far_more(t, &held))
            tensor_start(t);
    }
    return scope_keep(s, t);
}

rill_tensor *build_held(rill_scope *s, rill_dtype dtype, rill_shape shape, struct held held)
{
    return hold_on(s, s->device, dtype, shape, held);
}

rill_tensor *build_constant(rill_scope *s, rill_dtype dtype, rill_shape shape, double value)
{
    return build_held(s, dtype, shape, (struct held){&constant_op, .number = value});
}

rill_tensor *build_cast(rill_scope *s, rill_tensor *x, rill_dtype dtype)
{
    if (x->dtype == dtype)
        return x;
    return build_held(s, dtype, tensor_shape(x),
                      (struct held){&cast_op, {x}, .operand_dtype = dtype});
}

rill_tensor *build_dense(rill_scope *s, rill_tensor *x)
{
    if (tensor_is_dense(x))
        return x;
    return hold_on(s, x->device, x->dtype, tensor_shape(x),
                   (struct held){&copy_op, {x}, .operand_dtype = x->dtype});
}

/* ---- Views ---- */

rill_tensor *build_view(rill_scope *s, rill_tensor *x, rill_shape shape, const int64_t strides[])
{
    double value;
    if (is_error(x))
        return x;
    if (tensor_is_constant(x, &value))
        return hold_on(s, x->device, x->dtype, shape, (struct held){&constant_op, .number = value});
    tensor_start(x);
    rill_tensor *view = tensor_new(s->rt, x->device, x->dtype, shape);
    if (view) {
        rill_data *data = tensor_data(x);
        view->data = data ? data_retain(data) : NULL;
        atomic_store(&view->failure, failure_retain(atomic_load(&x->failure)));
        view->offset = x->offset;
        for (size_t i = 0; i < shape.rank; i++)
            view->strides[i] = strides[i];
    }
    return scope_keep(s, view);
}

rill_tensor *build_permuted(rill_scope *s, rill_tensor *x, const size_t order[])
{
    int64_t dims[MAX_RANK], strides[MAX_RANK];
    bool same = true;
    for (size_t i = 0; i < x->rank; i++) {
        dims[i] = x->dims[order[i]];
        strides[i] = x->strides[order[i]];
        same &= order[i] == i;
    }
    return same ? x : build_view(s, x, (rill_shape){x->rank, dims}, strides);
}

/* After merging, each of x's axes must be a whole run of the new ones. */
static bool restride(const rill_tensor *x, rill_shape shape, int64_t strides[])
{
    int64_t dims[MAX_RANK] = {0}, steps[MAX_RANK] = {0};
    for (size_t i = 0; i < x->rank; i++) {
        dims[i] = x->dims[i];
        steps[i] = x->strides[i];
    }
    size_t axis = strides_merge(x->rank, dims, 1, (int64_t *[]){steps}) - 1;
    for (size_t i = shape.rank; i-- > 0;) {
        if (dims[axis] == 1 && axis > 0)
            axis--;
        if (dims[axis] % shape.dims[i] != 0)
            return false;
        strides[i] = steps[axis];
        steps[axis] *= shape.dims[i];
        dims[axis] /= shape.dims[i];
    }
    return true;
}

rill_tensor *build_reshaped(rill_scope *s, rill_tensor *x, rill_shape shape)
{
    int64_t strides[MAX_RANK] = {0};
    if (is_error(x) || shape_equal(tensor_shape(x), shape))
        return x;
    if (tensor_count(x) == 0 || !restride(x, shape, strides)) {
        x = build_dense(s, x);
        strides_row_major(shape, strides);
    }
    return build_view(s, x, shape, strides);
}
