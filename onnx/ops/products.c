/* Products of matrices, and determinants. */
#include "onnx/ops/shared.h"

static rill_tensor *turned(struct onnx_call *c, rill_tensor *x, const char *attribute)
{
    return INT(attribute) && RANK(x) > 1 ? F(matrix_transpose, x) : x;
}

static rill_tensor *matmul(struct onnx_call *c)
{
    return F(matmul, X, IN(1));
}

static rill_tensor *gemm(struct onnx_call *c)
{
    if (!HAS_RANK(X, 1, MAX_RANK) || !HAS_RANK(IN(1), 2, 2))
        return c->error;
    rill_tensor *y = F(matmul, turned(c, X, "transA"), turned(c, IN(1), "transB"));
    rill_tensor *bias = IN(2) && REAL("beta") != 0 ? F(broadcast_to, IN(2), SHAPE(y)) : NULL;
    if (REAL("alpha") != 1 || (bias && REAL("beta") != 1)) {
        y = onnx_scaled(c, onnx_inexact(c->s, y), REAL("alpha"));
        bias = bias ? onnx_scaled(c, onnx_inexact(c->s, bias), REAL("beta")) : NULL;
    }
    return onnx_then_activate(c, AS(onnx_plus(c, y, bias), DTYPE(X)), REAL("activation_alpha"),
                              REAL("activation_beta"));
}

static rill_tensor *fused_operand(struct onnx_call *c, rill_tensor *x, const char *batch,
                                  const char *matrix)
{
    x = INT(batch) ? F(moveaxis, x, RILL_AXES(0), RILL_AXES(-2)) : x;
    return turned(c, x, matrix);
}

static rill_tensor *fused_matmul(struct onnx_call *c)
{
    rill_tensor *y = F(matmul, fused_operand(c, X, "transBatchA", "transA"),
                       fused_operand(c, IN(1), "transBatchB", "transB"));
    return onnx_scaled(c, y, REAL("alpha"));
}

/* Every group's product is computed, and the chosen ones are kept. */
static rill_tensor *grouped_matmul(struct onnx_call *c)
{
    if (!HAS_RANK(X, 2, 2) || !HAS_RANK(IN(1), 3, 3) || !HAS_RANK(IN(2), 2, 2))
        return c->error;
    rill_tensor *all = PERMUTED(F(matmul, X, turned(c, IN(1), "transB")), 1, 0, 2);
    return F(take_along_axis, onnx_plus(c, all, IN(3)), F(expand_dims, IN(2), -1), 1);
}

static bool all_terms_start_alike(const char *equation)
{
    const char *first = equation + strspn(equation, " ");
    for (const char *at = first; (at = strpbrk(at, ",>")); at++)
        if (at[1 + strspn(at + 1, " ")] != *first)
            return false;
    return true;
}

/* Two operands that have rows might have them under different letters. */
static rill_tensor *einsum(struct onnx_call *c)
{
    const char *equation = onnx_attribute(c->node, "equation")->strings->bytes;
    size_t variables = 0;
    for (size_t i = 0; i < c->n_in; i++)
        variables += !c->node->inputs.at[i]->is_constant;
    if (variables > 1)
        c->flags = all_terms_start_alike(equation) ? BATCHED : 0;
    return AS(F(einsum, equation, c->in, c->n_in), DTYPE(X));
}

static rill_tensor *determinant(struct onnx_call *c)
{
    if (!HAS_RANK(X, 2, MAX_RANK))
        return c->error;
    AXIS(RANK(X), -2); /* it mixes what lies along these two */
    AXIS(RANK(X), -1);
    return F(det, X);
}

#define TURNING AN_INT("transA", 0), AN_INT("transB", 0), A_FLOAT("alpha", 1)

/* clang-format off */
const struct onnx_op onnx_product_ops[] = {
    {"Det", 11, "T", 1, determinant, ROWWISE | WIDENS},
    {"Einsum", 12, "T*", 1, einsum, ROWWISE | WIDENS, RULES(REQUIRED("equation", ONNX_STRING))},
    {"Gemm", 7, "TTt", 1, gemm, ROWWISE | WIDENS | MULTIPLIES, RULES(TURNING, A_FLOAT("beta", 1))},
    {"GroupedMatMul", 29, "TTTt", 1, grouped_matmul, BATCHED | WIDENS, RULES(AN_INT("transB", 0))},
    {"MatMul", 1, "TT", 1, matmul, ROWWISE | WIDENS | MULTIPLIES},
    {MS "FusedGemm", 1, "TTt", 1, gemm, ROWWISE | WIDENS | MULTIPLIES,
     RULES(TURNING, A_FLOAT("beta", 1), {"activation", ONNX_STRING},
           A_FLOAT("activation_alpha", NAN), A_FLOAT("activation_beta", NAN)),
     onnx_lacks_activation},
    {MS "FusedMatMul", 1, "TT", 1, fused_matmul, ROWWISE | WIDENS | MULTIPLIES,
     RULES(TURNING, A_FLAG("transBatchA", 0), A_FLAG("transBatchB", 0))},
    {0},
};
/* clang-format on */
