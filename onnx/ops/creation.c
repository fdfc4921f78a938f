/* Constants, ranges, and tensors that tell of other tensors' shapes. */
#include "onnx/ops/shared.h"

static rill_tensor *constant(struct onnx_call *c)
{
    const struct onnx_attribute *it = c->node->attributes;
    if (c->node->n_attributes != 1)
        return REFUSE("it has %zu values, and should have one", c->node->n_attributes);
    rill_shape shape = {it->type >= ONNX_FLOATS, &(int64_t){(int64_t)it->count}};
    switch (it->type) {
    case ONNX_TENSOR: return it->tensor->tensor;
    case ONNX_FLOAT: return F(full, RILL_FLOAT32, shape, it->real);
    case ONNX_INT: return F(full, RILL_INT64, shape, it->integer);
    case ONNX_FLOATS: return onnx_from(c, RILL_FLOAT32, shape, RILL_FLOAT32, it->reals);
    case ONNX_INTS: return onnx_from(c, RILL_INT64, shape, RILL_INT64, it->integers);
    default: return F(from, RILL_STRING, shape, it->strings, it->count * sizeof *it->strings);
    }
}

static rill_tensor *constant_of_shape(struct onnx_call *c)
{
    const struct onnx_attribute *value = onnx_attribute(c->node, "value");
    struct onnx_list sizes = INTEGERS(X);
    if (!value)
        return F(zeros, RILL_FLOAT32, AS_SHAPE(sizes));
    rill_tensor *one = F(reshape, onnx_bring(c->s, value->tensor->tensor), RILL_SHAPE_SCALAR);
    return F(broadcast_to, one, AS_SHAPE(sizes));
}

static rill_tensor *range(struct onnx_call *c)
{
    if (dtype_is(DTYPE(X), KIND_INTEGER))
        return F(arange_int64, DTYPE(X), INTEGER(X, 0), INTEGER(IN(1), 0), INTEGER(IN(2), 1));
    return F(arange, DTYPE(X), NUMBER(X, 0), NUMBER(IN(1), 0), NUMBER(IN(2), 1));
}

static rill_tensor *eye_like(struct onnx_call *c)
{
    return HAS_RANK(X, 2, 2) ? F(eye, DTYPE_OR("dtype", DTYPE(X)), DIM(X, 0), DIM(X, 1), INT("k"))
                             : c->error;
}

static rill_tensor *one_hot(struct onnx_call *c)
{
    int64_t rank = RANK(X) + 1, axis = INT("axis"), depth = INTEGER(IN(1), 0);
    if (depth < 1 || COUNT(IN(2)) != 2)
        return REFUSE("it needs a depth of 1 or more, and two values");
    rill_tensor *at = F(expand_dims, AS(X, RILL_INT64), axis), *values = VIEW(IN(2), 2);
    if (c->node->opset >= 11)
        at = IF(F(less, at, N(0)), ADD(at, N(depth)), at);
    rill_tensor *classes = onnx_along(c, POSITIONS(depth), axis < 0 ? axis + rank : axis, rank);
    return IF(F(equal, at, classes), F(select, values, 0, 1), F(select, values, 0, 0));
}

static rill_tensor *shape(struct onnx_call *c)
{
    int64_t start = INT("start"), end = HAS("end") ? INT("end") : RANK(X);
    rill_shape sizes =
        onnx_sizes(X, start < 0 ? start + RANK(X) : start, end < 0 ? end + RANK(X) : end);
    return onnx_from(c, RILL_INT64, RILL_SHAPE((int64_t)sizes.rank), RILL_INT64, sizes.dims);
}

static rill_tensor *size(struct onnx_call *c)
{
    return F(full, RILL_INT64, RILL_SHAPE_SCALAR, COUNT(X));
}

/* clang-format off */
const struct onnx_op onnx_creation_ops[] = {
    {"Constant", 1, "", 1, constant, 0,
     RULES({"value", ONNX_TENSOR}, {"value_float", ONNX_FLOAT}, {"value_floats", ONNX_FLOATS},
           {"value_int", ONNX_INT, RULE_WIDE}, {"value_ints", ONNX_INTS, RULE_WIDE},
           {"value_string", ONNX_STRING}, {"value_strings", ONNX_STRINGS})},
    {"ConstantOfShape", 9, "V", 1, constant_of_shape, 0, RULES({"value", ONNX_TENSOR})},
    {"EyeLike", 9, "S", 1, eye_like, 0, RULES(A_DTYPE("dtype", 0), AN_INT("k", 0))},
    {"OneHot", 9, "TVT", 1, one_hot, ROWWISE, RULES(AN_INT("axis", -1))},
    {"Range", 11, "VVV", 1, range, 0, RULES(AN_INT("stash_type", 1))},
    {"Shape", 1, "S", 1, shape, 0, RULES({"start", ONNX_INT, RULE_WIDE}, {"end", ONNX_INT, RULE_WIDE})},
    {"Size", 1, "S", 1, size},
    {0},
};
/* clang-format on */
