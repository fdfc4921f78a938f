#include "ops/op.h"

#include "ops/recipe.h"

#define DEFINE_OP(name, family, accepts, has_gradient) \
    const struct op op_##name = {#name, FAMILY_##family, KIND_##accepts};
COMPOSED_OPS(DEFINE_OP)

static rill_status check_operands(rill_scope *s, const struct op *op, rill_tensor *const operands[],
                                  size_t n)
{
    for (size_t i = 0; i < n; i++)
        if (!operands[i] || operands[i]->rt != s->rt)
            return refuse(s, "operand %zu %s", i + 1,
                          operands[i] ? "belongs to another runtime" : "is NULL");
    for (size_t i = 0; op->family > FAMILY_VIEW && i < n; i++)
        if (operands[i]->device != s->device && check_stays(s, operands[i], i))
            return RILL_ERR_INVALID;
    return n ? check_dtype(s, NULL, operands[0]->dtype, op->accepts) : RILL_OK;
}

static void note_weakness(rill_scope *s, const struct op *op, rill_tensor *const operands[],
                          size_t n)
{
    if (s->weak_depth && s->weak_depth < s->depth)
        return; /* the op that set it is still in progress */
    bool computes = op->family > FAMILY_VIEW && op != &op_astype;
    s->weak_depth = computes && weak_are_all(operands, n) ? s->depth : 0;
}

static __attribute__((noinline)) rill_status check_unusual(rill_scope *s, const struct op *op,
                                                           rill_tensor *const operands[], size_t n)
{
    if (check_list(s, operands, n, 0))
        return RILL_ERR_INVALID;
    for (size_t i = 0; i < n; i++) {
        if (operands[i] && is_error(operands[i])) {
            s->failed_operand = operands[i];
            return RILL_ERR_INVALID;
        }
    }
    if (s->weak_depth || weak_are_all(operands, n))
        note_weakness(s, op, operands, n);
    return bridge_check(s->rt, s->op) ? RILL_ERR_INVALID : check_operands(s, op, operands, n);
}

/* Whether that would find nothing. An error has no dtype, and a device has one runtime. */
static bool are_usual(const rill_scope *s, const struct op *op, rill_tensor *const operands[],
                      size_t n)
{
    if (s->weak_depth || (n && !operands))
        return false;
    for (size_t i = 0; i < n; i++)
        if (!operands[i] || operands[i]->device != s->device || is_error(operands[i]))
            return false;
    return (!n || dtype_is(operands[0]->dtype, op->accepts)) && !weak_are_all(operands, n) &&
           bridge_is_open(s->rt);
}

rill_status op_begin(rill_scope *s, const struct op *op, rill_tensor *const operands[], size_t n)
{
    if (!s)
        return RILL_ERR_INVALID;
    if (s->depth++ == 0) {
        s->op = op->name;
        s->origin.op = op->is_unlisted ? NULL : op->name;
        s->origin.serial++;
        s->origin.is_gradient = false;
        s->op_start = s->count;
    }
    return are_usual(s, op, operands, n) ? RILL_OK : check_unusual(s, op, operands, n);
}

rill_status op_begin_creating(rill_scope *s, const struct op *op, rill_dtype dtype,
                              rill_shape shape)
{
    bool failed = op_begin(s, op, NULL, 0) || check_dtype(s, NULL, dtype, op->accepts) ||
                  check_shape(s, shape);
    return failed ? RILL_ERR_INVALID : RILL_OK;
}

rill_tensor *op_end(rill_scope *s, rill_tensor *result)
{
    if (!s)
        return &tensor_no_scope;
    if (!result)
        result = s->failed_operand ? s->failed_operand : scope_fail(s);
    s->failed_operand = NULL;
    return --s->depth ? result : scope_keep_only(s, s->op_start, result);
}

rill_status op_fail_several(rill_scope *s, rill_tensor *results[], size_t n)
{
    rill_tensor *error = op_fail(s);
    for (size_t i = 0; results && i < n; i++)
        results[i] = error;
    return rill_status_of(error);
}

rill_status op_end_several(rill_scope *s, rill_tensor *results[], size_t n)
{
    for (size_t i = 0; i < n; i++) {
        if (!results[i] || is_error(results[i])) {
            s->failed_operand = results[i];
            return op_fail_several(s, results, n);
        }
    }
    if (s->depth == 1 && scope_keep_several(s, s->op_start, results, n))
        return op_fail_several(s, results, n);
    s->depth--;
    return RILL_OK;
}
