/* Normalising rows. Softmax and the norms have row kernels, with ordinary ops around them. */
#include "base/fpmode.h"
#include "ops/library/indexing.h"
#include "ops/library/reductions.h"
#include "ops/library/views.h"
#include "ops/record.h"
#include "ops/weak.h"

#define LAST_AXIS RILL_AXES(-1), true

static rill_tensor *softmax_gradient(const struct backward *back)
{
    rill_scope *s = back->s;
    return MUL(back->y, SUB(back->g, F(sum, MUL(back->g, back->y), LAST_AXIS)));
}

/* The norms' gradients need what each row was divided by. hypot() finds that without a square,
 * which might overflow. */
static rill_tensor *root_of_epsilon(const struct backward *back)
{
    return rill_scalar(back->s, fpmode_sqrt(*(const double *)back->memo));
}

static rill_tensor *standardize_gradient(const struct backward *back)
{
    rill_scope *s = back->s;
    rill_tensor *g = back->g, *y = back->y, *x = F(astype, back->inputs[0], y->dtype);
    rill_tensor *divisor = F(hypot, F(std, x, RILL_AXES(-1), 0, true), root_of_epsilon(back));
    return DIV(SUB(SUB(g, F(mean, g, LAST_AXIS)), MUL(y, F(mean, MUL(g, y), LAST_AXIS))), divisor);
}

/* The divisor r solves r = mean(x y) + epsilon / r. No y is above the root of the row's length. */
static rill_tensor *rms_norm_gradient(const struct backward *back)
{
    rill_scope *s = back->s;
    rill_tensor *g = back->g, *y = back->y;
    double most = fpmode_sqrt((double)y->dims[y->rank - 1]);
    rill_tensor *half = F(mean, MUL(MUL(y, N(fpmode_divide(1, most))), back->inputs[0]), LAST_AXIS);
    half = MUL(half, N(fpmode_divide(most, 2)));
    return DIV(SUB(g, MUL(y, F(mean, MUL(g, y), LAST_AXIS))),
               ADD(half, F(hypot, half, root_of_epsilon(back))));
}

static const struct row_kernel {
    const char *name;
    rill_kernel_kind kind;
    struct rule rule;
} softmax = {"softmax", RILL_KERNEL_SOFTMAX, {softmax_gradient, READS_RESULT}},
  layer_norm = {"layer_norm", RILL_KERNEL_STANDARDIZE, {standardize_gradient, READS_BOTH}},
  rms_norm = {"rms_norm", RILL_KERNEL_RMS_NORM, {rms_norm_gradient, READS_BOTH}};

/* The result has the dtype that `dtype` is computed in. */
static rill_tensor *along_last_axis(rill_scope *s, const struct row_kernel *kernel, rill_tensor *x,
                                    rill_dtype dtype, double epsilon)
{
    if (is_error(x))
        return x;
    struct held held = {{kernel->name,

                         kernel->kind, .operand_dtype = dtype_computed(dtype), .number = epsilon,
                         .outer = span(tensor_shape(x), 0, x->rank - 1),
                         .extent = x->dims[x->rank - 1], .inner = 1},
                        {x}};
    return record(s, build_held(s, held.op.operand_dtype, tensor_shape(x), held), kernel->rule, &x,
                  1, &epsilon, sizeof epsilon);
}

/* ---- Softmax, and the loss that is built on it ---- */

rill_tensor *rill_softmax(rill_scope *s, rill_tensor *x, int64_t axis)
{
    size_t at;
    if (OP_BEGIN(s, softmax, x) || check_axis(s, tensor_shape(x), axis, &at))
        return op_fail(s);
    rill_tensor *rows = along_last_axis(s, &softmax, swapped_with_last(s, x, at), x->dtype, 0);
    return op_end(s, swapped_with_last(s, F(astype, rows, x->dtype), at));
}

rill_tensor *rill_log_softmax(rill_scope *s, rill_tensor *x, int64_t axis)
{
    if (OP_BEGIN(s, log_softmax, x))
        return op_fail(s);
    rill_tensor *wide = WIDENED(x, x->dtype);
    rill_tensor *low = SUB(wide, shift_for(s, wide, RILL_AXES(axis)));
    return op_end(
        s, F(astype, SUB(low, F(log, F(sum, F(exp, low), RILL_AXES(axis), true))), x->dtype));
}

/* Half of the log_softmax of each row, which fits even if the row spans more than the range. */
static rill_tensor *half_logs(rill_scope *s, rill_tensor *x)
{
    rill_tensor *shift = shift_for(s, x, RILL_AXES(-1));
    rill_tensor *total = F(log, F(sum, F(exp, SUB(x, shift)), LAST_AXIS));
    return SUB(SUB(MUL(x, N(0.5)), MUL(shift, N(0.5))), MUL(total, N(0.5)));
}

static rill_tensor *soft_loss_gradient(const struct backward *back)
{
    rill_scope *s = back->s;
    rill_tensor *g = F(expand_dims, back->g, -1), *x = F(astype, back->inputs[0], back->y->dtype);
    if (back->which == 1)
        return MUL(MUL(g, half_logs(s, x)), N(-2));
    rill_tensor *labels = F(astype, back->inputs[1], back->y->dtype);
    return MUL(g, SUB(MUL(F(softmax, x, -1), F(sum, labels, LAST_AXIS)), labels));
}

/* A class whose label is 0 adds nothing, even if its logit is -infinity. */
static rill_tensor *soft_loss(rill_scope *s, rill_tensor *logits, rill_tensor *labels,
                              rill_dtype dtype)
{
    s->unrecorded++;
    rill_tensor *terms = IF(EQ(labels, N(0)), N(0), half_logs(s, WIDENED(logits, dtype)));
    rill_tensor *half = F(sum, MUL(terms, labels), RILL_AXES(-1), false);
    rill_tensor *y = SUB(N(0), ADD(half, half));
    s->unrecorded--;
    return record(s, y, RULE(soft_loss_gradient, INPUTS), TENSORS(logits, labels), NULL, 0);
}

rill_tensor *rill_cross_entropy(rill_scope *s, rill_tensor *logits, rill_tensor *labels)
{
    if (OP_BEGIN(s, cross_entropy, logits, labels) || check_rank(s, logits, 1, MAX_RANK) ||
        check_dtype(s, "the labels", labels->dtype, KIND_REAL))
        return op_fail(s);
    bool are_classes = dtype_is(labels->dtype, KIND_INTEGER);
    rill_shape wanted = {logits->rank - are_classes, logits->dims};
    rill_dtype dtype = logits->dtype;
    if (!shape_equal(tensor_shape(labels), wanted))
        return op_refuse(s, "logits of shape %s need %s labels of shape %s, not %s",
                         SHAPE_OF(logits), dtypes[labels->dtype].name, SHAPE_TEXT(wanted),
                         SHAPE_OF(labels));
    if (!are_classes && check_promotion(s, TENSORS(logits, labels), &dtype))
        return op_fail(s);
    rill_tensor *loss =
        are_classes ? SUB(N(0), picked(s, F(log_softmax, WIDENED(logits, dtype), -1), labels))
                    : soft_loss(s, logits, labels, weak_room(TENSORS(logits, labels), dtype));
    return op_end(s, F(astype, loss, dtype));
}

/* ---- Layer norm and RMS norm ---- */

static rill_status begin_norm(rill_scope *s, const struct op *op, rill_tensor *x, rill_tensor *gain,
                              rill_tensor *bias, double eps, rill_dtype *dtype)
{
    rill_tensor *all[] = {x, gain ? gain : x, bias ? bias : x};
    size_t last;
    bool failed = op_begin(s, op, all, 3) || check_promotion(s, all, 3, dtype) ||
                  check_dtype(s, NULL, *dtype, KIND_FLOAT) ||
                  check_axis(s, tensor_shape(x), -1, &last) ||
                  (!(eps >= 0) && refuse(s, "eps is %g, and must be 0 or more", eps)) ||
                  check_broadcasts_to(s, "a gain", all[1], tensor_shape(x)) ||
                  check_broadcasts_to(s, "a bias", all[2], tensor_shape(x));
    return failed ? RILL_ERR_INVALID : RILL_OK;
}

rill_tensor *rill_layer_norm(rill_scope *s, rill_tensor *x, rill_tensor *gain, rill_tensor *bias,
                             double eps)
{
    rill_dtype dtype;
    if (begin_norm(s, &op_layer_norm, x, gain, bias, eps, &dtype))
        return op_fail(s);
    rill_tensor *y = along_last_axis(
        s, &layer_norm, x, weak_room(TENSORS(x, gain ? gain : x, bias ? bias : x), dtype), eps);
    y = gain ? MUL(y, gain) : y;
    return op_end(s, F(astype, bias ? ADD(y, bias) : y, dtype));
}

rill_tensor *rill_rms_norm(rill_scope *s, rill_tensor *x, rill_tensor *gain, double eps)
{
    rill_dtype dtype;
    if (begin_norm(s, &op_rms_norm, x, gain, NULL, eps, &dtype))
        return op_fail(s);
    rill_tensor *y =
        along_last_axis(s, &rms_norm, x, weak_room(TENSORS(x, gain ? gain : x), dtype), eps);
    return op_end(s, F(astype, gain ? MUL(y, gain) : y, dtype));
}
