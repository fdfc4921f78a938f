/* Exporters spell some ops out in several nodes. Once the last of those has been evaluated, its
 * result is replaced by that of the one op, and the plan drops the rest. */
#include "onnx/ops/shared.h"
#include "onnx/run.h"

#include <math.h>
#include <string.h>

/* ---- Looking back. These take NULL, and give NULL or false if the graph is otherwise. ---- */

typedef const struct onnx_value *value;

/* One that comes from another step has no tensor here, unless this step reads it too. */
static rill_tensor *tensor_of(struct onnx_call *c, value v)
{
    rill_tensor *t = onnx_tensor_of(c->run, v);
    return t && DTYPE(t) == RILL_FLOAT32 ? onnx_noted(c, onnx_bring(c->s, t)) : NULL;
}

/* An input of the node that has made `v`, if that is of this type. */
static value input(value v, const char *type, size_t i)
{
    const struct onnx_node *node = v ? v->producer : NULL;
    return node && i < node->inputs.n && !strcmp(node->type, type) ? node->inputs.at[i] : NULL;
}

/* NaN unless it is one constant number. */
static double number_of(struct onnx_call *c, value v)
{
    rill_tensor *t = v && v->is_constant ? onnx_tensor_of(c->run, v) : NULL;
    return t && DTYPE(t) == RILL_FLOAT32 && COUNT(t) == 1 ? NUMBER(t, 0) : NAN;
}

/* What an Add or a Mul has joined with a number. */
static value beside_number(struct onnx_call *c, value v, const char *type, double *number)
{
    for (size_t i = 0; i < 2; i++)
        if (isfinite(*number = number_of(c, input(v, type, i))))
            return input(v, type, !i);
    return NULL;
}

/* What `v` is a multiple of. If it is none, that is `v` itself, times 1. */
static value unscaled(struct onnx_call *c, value v, double *scale)
{
    value x = beside_number(c, v, "Mul", scale);
    if (!x && isfinite(*scale = 1 / number_of(c, input(v, "Div", 1))))
        x = input(v, "Div", 0);
    *scale = x ? *scale : 1;
    return x ? x : v;
}

/* What `v` is the mean of, along the last axis alone. */
static value averaged(struct onnx_call *c, value v)
{
    value x = input(v, "ReduceMean", 0);
    rill_tensor *rows = tensor_of(c, x), *means = tensor_of(c, v);
    int64_t last = rows ? RANK(rows) - 1 : -1;
    return last >= 0 && means && RANK(means) == last + 1 && DIM(means, last) == 1 &&
                   rill_shape_equal(onnx_sizes(rows, 0, last), onnx_sizes(means, 0, last))
               ? x
               : NULL;
}

/* ---- Idioms. Each gives NULL if `y` is not one. ---- */

/* d / sqrt(mean(d^2) + epsilon), where d may be x - mean(x). */
static rill_tensor *norm(struct onnx_call *c, value y)
{
    double epsilon;
    value d = input(y, "Div", 0), x = input(d, "Sub", 0);
    value squares =
        averaged(c, beside_number(c, input(input(y, "Div", 1), "Sqrt", 0), "Add", &epsilon));
    if (!squares || epsilon < 0 || !tensor_of(c, d) ||
        !((input(squares, "Pow", 0) == d && number_of(c, input(squares, "Pow", 1)) == 2) ||
          (input(squares, "Mul", 0) == d && input(squares, "Mul", 1) == d)))
        return NULL;
    return x && averaged(c, input(d, "Sub", 1)) == x
               ? F(layer_norm, tensor_of(c, x), NULL, NULL, epsilon)
               : F(rms_norm, tensor_of(c, d), NULL, epsilon);
}

/* x (erf(x / sqrt(2)) + 1) / 2, with the half anywhere. */
static rill_tensor *gelu(struct onnx_call *c, value y)
{
    double outer, of_x, of_sum, one, inner;
    value product = unscaled(c, y, &outer);
    for (size_t i = 0; i < 2; i++) {
        value sum = unscaled(c, input(product, "Mul", i), &of_sum),
              factor = input(product, "Mul", !i);
        value x = unscaled(c, input(beside_number(c, sum, "Add", &one), "Erf", 0), &inner);
        of_x = 1;
        if (x && (factor == x || unscaled(c, factor, &of_x) == x) && outer * of_x * of_sum == 0.5 &&
            one == 1 && fabs(inner - M_SQRT1_2) < 1e-7 && tensor_of(c, x))
            return F(gelu, tensor_of(c, x));
    }
    return NULL;
}

/* The scores of some weights, which nothing else uses. PyTorch turns those of a query that sees
 * nothing from NaN to 0, as rill_attention() does. */
static value scores_of(struct onnx_call *c, value weights)
{
    value plain = input(weights, "Where", 2);
    bool is_guarded = plain && weights->uses == 1 &&
                      number_of(c, input(weights, "Where", 1)) == 0 &&
                      input(input(weights, "Where", 0), "IsNaN", 0) == plain;
    weights = is_guarded ? plain : weights;
    value scores = input(weights, "Softmax", 0);
    if (!tensor_of(c, scores) || weights->uses != 1U + is_guarded || scores->uses != 1)
        return NULL;
    const struct onnx_node *node = weights->producer;
    int64_t axis = onnx_attribute(node, "axis") ? onnx_integer_attribute(node, "axis")
                   : node->opset < 13           ? 1
                                                : -1;
    return axis == -1 || axis == RANK(tensor_of(c, scores)) - 1 ? scores : NULL;
}

/* Without that guard, such a query's result is NaN, as is 0 times the largest of its mask. */
static rill_tensor *unguarded(struct onnx_call *c, rill_tensor *mask)
{
    rill_tensor *largest = RANK(mask) ? F(max, mask, RILL_AXES(-1), true) : mask;
    return ADD(mask, MUL(F(broadcast_to, largest, rill_shape_of(mask)), N(0))); /* as one map */
}

/* softmax(q k scale + mask) v. */
static rill_tensor *attention(struct onnx_call *c, value y)
{
    value scores = scores_of(c, input(y, "MatMul", 0));
    bool is_masked = input(scores, "Add", 0);
    for (size_t i = 0; scores && i <= is_masked; i++) {
        double scale;
        value product = unscaled(c, is_masked ? input(scores, "Add", i) : scores, &scale);
        rill_tensor *q = tensor_of(c, input(product, "MatMul", 0)),
                    *k = tensor_of(c, input(product, "MatMul", 1));
        rill_tensor *v = tensor_of(c, input(y, "MatMul", 1)),
                    *mask = tensor_of(c, input(scores, "Add", !i));
        if (!q || !k || !v || (mask != NULL) != is_masked || scale == 0 || !tensor_of(c, product) ||
            MIN(MIN(RANK(q), RANK(k)), RANK(v)) < 2 || !COUNT(tensor_of(c, scores)) ||
            !rill_shape_equal(SHAPE(tensor_of(c, product)), SHAPE(tensor_of(c, scores))))
            continue;
        mask = mask && input(input(y, "MatMul", 0), "Softmax", 0) ? unguarded(c, mask) : mask;
        return F(attention, q, F(matrix_transpose, k), v, mask, false, scale);
    }
    return NULL;
}

/* What a DequantizeLinear has made floats from. */
struct quantized {
    rill_tensor *bytes, *scale, *zero_point;
};

/* It must have bytes, and one scale; or else one for each place along `axis`, if that is not -1. */
static bool is_quantized(struct onnx_call *c, value v, int64_t axis, struct quantized *q)
{
    rill_tensor *in[3];
    for (size_t i = 0; i < COUNT_OF(in); i++) {
        value given = input(v, "DequantizeLinear", i);
        if (!(in[i] = onnx_tensor_of(c->run, given)) && (given || i < 2))
            return false;
        if (in[i])
            in[i] = F(reshape, onnx_bring(c->s, in[i]),
                      i == 0              ? SHAPE(in[i])
                      : COUNT(in[i]) == 1 ? RILL_SHAPE_SCALAR
                                          : RILL_SHAPE(COUNT(in[i])));
    }
    *q = (struct quantized){in[0], in[1], in[2]};
    int64_t along = onnx_integer_attribute(v->producer, "axis");
    bool is_one = COUNT(q->scale) == 1 && (!q->zero_point || COUNT(q->zero_point) == 1);
    return (DTYPE(q->bytes) == RILL_INT8 || DTYPE(q->bytes) == RILL_UINT8) &&
           DTYPE(q->scale) == RILL_FLOAT32 && !onnx_integer_attribute(v->producer, "block_size") &&
           (is_one || (axis >= 0 && (along == axis || along + RANK(q->bytes) == axis)));
}

/* With more, an int32 might not hold the sum. Other devices are quicker with floats. */
static bool suits_integers(struct onnx_call *c, int64_t terms)
{
    return terms <= INT32_MAX / 255 / 255 && rill_scope_device(c->s) == c->model->cpu;
}

/* A convolution of dequantized values and weights. */
static rill_tensor *quantized_conv(struct onnx_call *c, value y)
{
    struct quantized x, w;
    rill_conv_options how;
    rill_tensor *bias = tensor_of(c, input(y, "Conv", 2));
    if (!is_quantized(c, input(y, "Conv", 0), -1, &x) ||
        !is_quantized(c, input(y, "Conv", 1), 0, &w) ||
        !suits_integers(c, onnx_span(w.bytes, 1, RANK(w.bytes))) || INT("group") > 1 ||
        !bias != !input(y, "Conv", 2) || !onnx_convolution(c, x.bytes, w.bytes, &how))
        return NULL;
    int64_t rank = RANK(x.bytes);
    rill_tensor *sums = F(integer_conv, x.bytes, x.zero_point, w.bytes, w.zero_point, &how);
    sums = MUL(AS(sums, RILL_FLOAT32), MUL(x.scale, onnx_along(c, w.scale, 1, rank)));
    return bias ? ADD(sums, onnx_along(c, bias, 1, rank)) : sums;
}

/* The same for a product with a matrix. */
static rill_tensor *quantized_matmul(struct onnx_call *c, value y)
{
    struct quantized x, w;
    if (!is_quantized(c, input(y, "MatMul", 0), -1, &x) ||
        !is_quantized(c, input(y, "MatMul", 1), 1, &w) || RANK(w.bytes) != 2 ||
        !suits_integers(c, DIM(w.bytes, 0)))
        return NULL;
    rill_tensor *sums = F(integer_matmul, x.bytes, x.zero_point, w.bytes, w.zero_point);
    return MUL(AS(sums, RILL_FLOAT32), MUL(x.scale, w.scale));
}

rill_status onnx_recognise(const struct onnx_run *run, rill_scope *s, const struct onnx_node *node)
{
    static const struct {
        const char *last;
        rill_tensor *(*idiom)(struct onnx_call *c, value y);
    } idioms[] = {{"Div", norm},
                  {"Mul", gelu},
                  {"MatMul", attention},
                  {"MatMul", quantized_matmul},
                  {"Conv", quantized_conv}};
    value y = node->outputs.n ? *node->outputs.at : NULL;
    rill_tensor *spelled = onnx_tensor_of(run, y), *whole = NULL;
    if (node->is_known || !spelled || DTYPE(spelled) != RILL_FLOAT32 || !COUNT(spelled) ||
        !onnx_may_transform(run->model))
        return RILL_OK;
    struct onnx_call c = {s, node, run->model, run};
    for (size_t i = 0; !whole && i < COUNT_OF(idioms); i++)
        if (!strcmp(node->type, idioms[i].last))
            whole = idioms[i].idiom(&c, y);
    if (whole && rill_shape_equal(SHAPE(whole), SHAPE(spelled)))
        run->slots[y->slot] = whole;
    return onnx_end_call(&c) ? onnx_fail_in_node(node) : RILL_OK;
}
