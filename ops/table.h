/* The op table: a row for every op. The docs' list and the tests' are made from it.
 *
 * An element-wise op is wholly its row, with an expression in each backend if it has a KERNEL. So
 * is a plain reduction. The others are functions in library/, composed from those and from views.
 */
#ifndef OPS_TABLE_H
#define OPS_TABLE_H

#include "base/dtype.h"

#include <rill/backend.h>

/* A and B are the operands, promoted; Y is the result, and G its gradient. library/elementwise.c
 * defines the notation. At ties, kinks and singular points the gradients are PyTorch's.
 *
 * The two columns under `keeps` say which of A, B and Y the gradient of A reads, and which that of
 * B reads. Only those values are kept for it. Z stands for A if it is complex.
 *
 * An op that gives the SAME dtype, and keeps A, B or Y, is taken to be holomorphic: its gradient is
 * written as for real numbers, and conjugated for complex ones (see records.h). */
/* clang-format off */
#define ELEMENTWISE_OPS(X) \
    /* name     operands accepts gives keeps   value, and the gradients of A and B */ \
    X(positive,     1, NUMBER,  SAME, 0,  0,  A, G, NONE) \
    X(negative,     1, NUMBER,  SAME, 0,  0,  KERNEL(NEGATIVE), NEG(G), NONE) \
    X(abs,          1, NUMBER,  REAL, A,  0,  KERNEL(ABS), \
        MUL(G, IF(F(isnan, A), N(0), F(sign, A))), NONE) \
    X(sign,         1, NUMBER,  SAME, Z,  0,  KERNEL(SIGN), \
        IS(COMPLEX) ? along_circle(s, G, A) : ZERO, NONE) \
    X(square,       1, NUMBER,  SAME, A,  0,  KERNEL(SQUARE), MUL(MUL(G, A), N(2)), NONE) \
    X(reciprocal,   1, NUMBER,  SAME, Y,  0,  IS(INTEGER) ? whole_reciprocal(s, A) : DIV(N(1), A), \
        NEG(MUL(MUL(G, Y), Y)), NONE) \
    X(floor,        1, REAL,    SAME, 0,  0,  IS(INTEGER) ? A : KERNEL(FLOOR), ZERO, NONE) \
    X(ceil,         1, REAL,    SAME, 0,  0,  IS(INTEGER) ? A : KERNEL(CEIL), ZERO, NONE) \
    X(trunc,        1, REAL,    SAME, 0,  0,  IS(INTEGER) ? A : KERNEL(TRUNC), ZERO, NONE) \
    X(round,        1, NUMBER,  SAME, 0,  0,  IS(INTEGER) ? A : KERNEL(ROUND), ZERO, NONE) \
    X(add,          2, NUMBER,  SAME, 0,  0,  KERNEL(ADD), G, G) \
    X(subtract,     2, NUMBER,  SAME, 0,  0,  KERNEL(SUBTRACT), G, NEG(G)) \
    X(multiply,     2, NUMBER,  SAME, B,  A,  KERNEL(MULTIPLY), MUL(G, B), MUL(G, A)) \
    X(divide,       2, INEXACT, SAME, B,  BY, KERNEL(DIVIDE), DIV(G, B), NEG(DIV(MUL(G, Y), B))) \
    X(floor_divide, 2, REAL,    SAME, 0,  0,  KERNEL(FLOOR_DIVIDE), ZERO, ZERO) \
    X(remainder,    2, REAL,    SAME, 0,  ABY, KERNEL(REMAINDER), G, \
        NEG(MUL(G, times_taken(s, A, B, Y)))) \
    X(pow,          2, NUMBER,  SAME, AB, ABY, IS(INTEGER) ? whole_power(site) : KERNEL(POW), \
        (IS(COMPLEX) ? complex_base_gradient : base_gradient)(s, G, A, B), \
        exponent_gradient(s, G, A, B, Y)) \
    X(maximum,      2, REAL,    SAME, AB, AB, KERNEL(MAXIMUM), UNLESS_LESS(A, B), \
        UNLESS_LESS(B, A)) \
    X(minimum,      2, REAL,    SAME, AB, AB, KERNEL(MINIMUM), UNLESS_LESS(B, A), \
        UNLESS_LESS(A, B)) \
    X(copysign,     2, FLOAT,   SAME, AY, 0,  KERNEL(COPYSIGN), \
        MUL(G, IF(EQ(A, N(0)), N(0), DIV(Y, A))), ZERO) \
    X(nextafter,    2, FLOAT,   SAME, AB, 0,  next_after(s, STORED(A), STORED(B)), \
        IF(EQ(A, B), N(0), G), ZERO) \
    X(sqrt,         1, INEXACT, SAME, Y,  0,  KERNEL(SQRT), DIV(G, ADD(Y, Y)), NONE) \
    X(exp,          1, INEXACT, SAME, Y,  0,  KERNEL(EXP), MUL(G, Y), NONE) \
    X(expm1,        1, INEXACT, SAME, Y,  0,  KERNEL(EXPM1), MUL(G, ADD(Y, N(1))), NONE) \
    X(log,          1, INEXACT, SAME, A,  0,  KERNEL(LOG), DIV(G, A), NONE) \
    X(log1p,        1, INEXACT, SAME, A,  0,  KERNEL(LOG1P), DIV(G, ADD(A, N(1))), NONE) \
    X(log2,         1, INEXACT, SAME, A,  0,  KERNEL(LOG2), MUL(DIV(G, A), N(M_LOG2E)), NONE) \
    X(log10,        1, INEXACT, SAME, A,  0,  KERNEL(LOG10), DIV(MUL(G, N(M_LOG10E)), A), NONE) \
    X(sin,          1, INEXACT, SAME, A,  0,  KERNEL(SIN), MUL(G, F(cos, A)), NONE) \
    X(cos,          1, INEXACT, SAME, A,  0,  KERNEL(COS), NEG(MUL(G, F(sin, A))), NONE) \
    X(tan,          1, INEXACT, SAME, Y,  0,  KERNEL(TAN), MUL(G, ADD(N(1), F(square, Y))), NONE) \
    X(asin,         1, INEXACT, SAME, A,  0,  KERNEL(ASIN), \
        DIV(G, root_of_one_less_square(s, A)), NONE) \
    X(acos,         1, INEXACT, SAME, A,  0,  KERNEL(ACOS), \
        DIV(NEG(G), root_of_one_less_square(s, A)), NONE) \
    X(atan,         1, INEXACT, SAME, A,  0,  KERNEL(ATAN), DIV(G, ADD(N(1), F(square, A))), NONE) \
    X(sinh,         1, INEXACT, SAME, A,  0,  KERNEL(SINH), MUL(G, F(cosh, A)), NONE) \
    X(cosh,         1, INEXACT, SAME, A,  0,  KERNEL(COSH), MUL(G, F(sinh, A)), NONE) \
    X(tanh,         1, INEXACT, SAME, Y,  0,  KERNEL(TANH), MUL(G, SUB(N(1), F(square, Y))), NONE) \
    X(asinh,        1, INEXACT, SAME, A,  0,  KERNEL(ASINH), \
        DIV(G, IS(COMPLEX) ? root_of_one_less_square(s, times_i(s, A)) : F(hypot, A, N(1))), NONE) \
    X(acosh,        1, INEXACT, SAME, A,  0,  KERNEL(ACOSH), \
        DIV(G, root_of_square_less_one(s, A)), NONE) \
    X(atanh,        1, INEXACT, SAME, A,  0,  KERNEL(ATANH), DIV(G, one_less_square(s, A)), NONE) \
    X(erf,          1, FLOAT,   SAME, A,  0,  KERNEL(ERF), \
        MUL(G, MUL(N(M_2_SQRTPI), F(exp, NEG(F(square, A))))), NONE) \
    X(atan2,        2, FLOAT,   SAME, AB, AB, KERNEL(ATAN2), over_square_norm(s, G, B, A), \
        NEG(over_square_norm(s, G, A, B))) \
    X(hypot,        2, FLOAT,   SAME, AY, BY, KERNEL(HYPOT), MUL(G, DIV(A, Y)), MUL(G, DIV(B, Y))) \
    X(logaddexp,    2, FLOAT,   SAME, AB, AB, \
        ADD(F(maximum, A, B), IF(EQ(A, B), N(M_LN2), F(log1p, F(exp, NEG(F(abs, SUB(A, B))))))), \
        MUL(G, F(sigmoid, SUB(A, B))), MUL(G, F(sigmoid, SUB(B, A)))) \
    X(sigmoid,      1, FLOAT,   SAME, Y,  0,  logistic(s, A), MUL(G, MUL(Y, SUB(N(1), Y))), NONE) \
    X(relu,         1, REAL,    SAME, Y,  0,  F(maximum, A, N(0)), \
        IF(F(less_equal, Y, N(0)), N(0), G), NONE) \
    X(gelu,         1, FLOAT,   SAME, A,  0,  KERNEL(GELU), MUL(G, gelu_slope(s, A)), NONE) \
    X(silu,         1, FLOAT,   SAME, A,  0,  silu(s, A), MUL(G, silu_slope(s, A)), NONE) \
    X(real,         1, NUMBER,  REAL, 0,  0,  IS(COMPLEX) ? KERNEL(REAL) : A, G, NONE) \
    X(imag,         1, COMPLEX, REAL, 0,  0,  KERNEL(IMAG), F(complex, N(0), back->g), NONE) \
    X(conj,         1, NUMBER,  SAME, 0,  0, \
        IS(COMPLEX) ? F(complex, F(real, A), NEG(F(imag, A))) : A, F(conj, G), NONE) \
    X(complex,      2, FLOAT,   COMPLEX, 0,  0,  KERNEL(COMPLEX), F(real, back->g), F(imag, back->g)) \
    X(isnan,        1, NUMBER,  BOOL, 0,  0,  F(not_equal, A, A), NONE, NONE) \
    X(isinf,        1, NUMBER,  BOOL, 0,  0, \
        IS(COMPLEX) ? OR(F(isinf, F(real, A)), F(isinf, F(imag, A))) \
        : IS(FLOAT) ? EQ(F(abs, A), N(INFINITY)) : F(isnan, A), NONE, NONE) \
    X(isfinite,     1, NUMBER,  BOOL, 0,  0,  EQ(SUB(A, A), N(0)), NONE, NONE) \
    X(signbit,      1, FLOAT,   BOOL, 0,  0,  KERNEL(SIGNBIT), NONE, NONE) \
    X(equal,        2, ANY,     BOOL, 0,  0,  IS(OBJECT) ? objects_equal(s, A, B) : KERNEL(EQUAL), \
        NONE, NONE) \
    X(not_equal,    2, ANY,     BOOL, 0,  0, \
        IS(OBJECT) ? F(logical_not, EQ(A, B)) : KERNEL(NOT_EQUAL), NONE, NONE) \
    X(less,                2, REAL,    BOOL, 0,  0,  KERNEL(LESS), NONE, NONE) \
    X(less_equal,          2, REAL,    BOOL, 0,  0,  KERNEL(LESS_EQUAL), NONE, NONE) \
    X(greater,             2, REAL,    BOOL, 0,  0,  KERNEL(GREATER), NONE, NONE) \
    X(greater_equal,       2, REAL,    BOOL, 0,  0,  KERNEL(GREATER_EQUAL), NONE, NONE) \
    X(logical_not,         1, BOOL,    BOOL, 0,  0,  KERNEL(LOGICAL_NOT), NONE, NONE) \
    X(logical_and,         2, BOOL,    BOOL, 0,  0,  KERNEL(LOGICAL_AND), NONE, NONE) \
    X(logical_or,          2, BOOL,    BOOL, 0,  0,  KERNEL(LOGICAL_OR), NONE, NONE) \
    X(logical_xor,         2, BOOL,    BOOL, 0,  0,  KERNEL(NOT_EQUAL), NONE, NONE) \
    X(bitwise_invert,      1, BITS,    SAME, 0,  0,  KERNEL(BITWISE_INVERT), NONE, NONE) \
    X(bitwise_and,         2, BITS,    SAME, 0,  0,  KERNEL(BITWISE_AND), NONE, NONE) \
    X(bitwise_or,          2, BITS,    SAME, 0,  0,  KERNEL(BITWISE_OR), NONE, NONE) \
    X(bitwise_xor,         2, BITS,    SAME, 0,  0,  KERNEL(BITWISE_XOR), NONE, NONE) \
    X(bitwise_left_shift,  2, INTEGER, SAME, 0,  0,  KERNEL(BITWISE_LEFT_SHIFT), NONE, NONE) \
    X(bitwise_right_shift, 2, INTEGER, SAME, 0,  0,  KERNEL(BITWISE_RIGHT_SHIFT), NONE, NONE) \
    X(where,        3, ANY,     SAME, 0,  0,  KERNEL(WHERE), IF(CONDITION, G, N(0)), \
        IF(CONDITION, N(0), G))

/* `keeps` is what the gradient reads, of the input and the result; see records.h. One that reads
 * any is taken to be holomorphic. */
#define REDUCTION_OPS(X) \
    /* name   over  kernel  accepts    gives  of nothing keeps      gradient */ \
    X(sum,    AXES, SUM,    COMPUTING, TOTAL, ZERO,      NO_VALUES, sum_gradient) \
    X(prod,   AXES, PROD,   COMPUTING, TOTAL, ONE,       BOTH,      prod_gradient) \
    X(mean,   AXES, MEAN,   INEXACT,   SAME,  NAN,       NO_VALUES, mean_gradient) \
    X(max,    AXES, MAX,    ORDERED,   SAME,  ERROR,     BOTH,      extreme_gradient) \
    X(min,    AXES, MIN,    ORDERED,   SAME,  ERROR,     BOTH,      extreme_gradient) \
    X(any,    AXES, MAX,    COMPUTING, BOOL,  ZERO,      NO_VALUES, NULL) \
    X(all,    AXES, MIN,    COMPUTING, BOOL,  ONE,       NO_VALUES, NULL) \
    X(argmax, AXIS, ARGMAX, ORDERED,   INDEX, ERROR,     NO_VALUES, NULL) \
    X(argmin, AXIS, ARGMIN, ORDERED,   INDEX, ERROR,     NO_VALUES, NULL)

/* `accepts` is for the first operand, or for the dtype that is asked for if it is random or has none. */
#define COMPOSED_OPS(X) \
    /* name               family        accepts    has a gradient */ \
    X(clip,               ELEMENTWISE,  REAL,      true) \
    X(astype,             ELEMENTWISE,  ANY,       true) \
    X(full,               CREATION,     PLAIN,     false) \
    X(zeros,              CREATION,     ANY,       false) \
    X(ones,               CREATION,     PLAIN,     false) \
    X(empty,              CREATION,     ANY,       false) \
    X(full_like,          CREATION,     PLAIN,     false) \
    X(zeros_like,         CREATION,     ANY,       false) \
    X(ones_like,          CREATION,     PLAIN,     false) \
    X(empty_like,         CREATION,     ANY,       false) \
    X(arange,             CREATION,     REAL,      false) \
    X(linspace,           CREATION,     INEXACT,   false) \
    X(eye,                CREATION,     COMPUTING, false) \
    X(random_bits,        RANDOM,       INTEGER,   false) \
    X(random_uniform,     RANDOM,       FLOAT,     false) \
    X(random_normal,      RANDOM,       FLOAT,     false) \
    X(random_integers,    RANDOM,       INTEGER,   false) \
    X(random_permutation, RANDOM,       INTEGER,   false) \
    X(key_split,          KEYED,        INTEGER,   false) \
    X(key_bits,           KEYED,        INTEGER,   false) \
    X(key_uniform,        KEYED,        FLOAT,     false) \
    X(key_normal,         KEYED,        FLOAT,     false) \
    X(key_integers,       KEYED,        INTEGER,   false) \
    X(reshape,            VIEW,         ANY,       true) \
    X(broadcast_to,       VIEW,         ANY,       true) \
    X(broadcast_arrays,   VIEW,         ANY,       true) \
    X(meshgrid,           VIEW,         ANY,       true) \
    X(permute_dims,       VIEW,         ANY,       true) \
    X(matrix_transpose,   VIEW,         ANY,       true) \
    X(moveaxis,           VIEW,         ANY,       true) \
    X(expand_dims,        VIEW,         ANY,       true) \
    X(squeeze,            VIEW,         ANY,       true) \
    X(flip,               VIEW,         ANY,       true) \
    X(slice,              VIEW,         ANY,       true) \
    X(narrow,             VIEW,         ANY,       true) \
    X(select,             VIEW,         ANY,       true) \
    X(unstack,            VIEW,         ANY,       true) \
    X(diagonal,           VIEW,         ANY,       true) \
    X(bitcast,            VIEW,         PLAIN,     false) \
    X(concat,             MANIPULATION, ANY,       true) \
    X(stack,              MANIPULATION, ANY,       true) \
    X(roll,               MANIPULATION, ANY,       true) \
    X(tile,               MANIPULATION, ANY,       true) \
    X(repeat,             MANIPULATION, ANY,       true) \
    X(pad,                MANIPULATION, ANY,       true) \
    X(tril,               MANIPULATION, ANY,       true) \
    X(triu,               MANIPULATION, ANY,       true) \
    X(take,               INDEXING,     ANY,       true) \
    X(take_along_axis,    INDEXING,     ANY,       true) \
    X(scatter_add,        INDEXING,     NUMBER,    true) \
    X(scatter,            INDEXING,     ANY,       true) \
    X(slice_update,       INDEXING,     ANY,       true) \
    X(narrow_at,          INDEXING,     ANY,       true) \
    X(update_at,          INDEXING,     ANY,       true) \
    X(one_hot,            INDEXING,     INTEGER,   false) \
    X(sort,               SORTING,      ORDERED,   true) \
    X(argsort,            SORTING,      ORDERED,   false) \
    X(top_k,              SORTING,      ORDERED,   true) \
    X(searchsorted,       SORTING,      REAL,      false) \
    X(nonzero,            SETS,         COMPUTING, false) \
    X(unique_values,      SETS,         COMPUTING, true) \
    X(unique_counts,      SETS,         COMPUTING, true) \
    X(unique_inverse,     SETS,         COMPUTING, true) \
    X(unique_all,         SETS,         COMPUTING, true) \
    X(bincount,           SETS,         BITS,      true) \
    X(histogram,          STATISTICS,   ORDERED,   true) \
    X(histogram_between,  STATISTICS,   REAL,      true) \
    X(count_nonzero,      STATISTICS,   COMPUTING, false) \
    X(array_equal,        STATISTICS,   ANY,       false) \
    X(var,                STATISTICS,   FLOAT,     true) \
    X(std,                STATISTICS,   FLOAT,     true) \
    X(logsumexp,          STATISTICS,   FLOAT,     true) \
    X(cumulative_sum,     STATISTICS,   COMPUTING, true) \
    X(cumulative_prod,    STATISTICS,   COMPUTING, true) \
    X(diff,               STATISTICS,   NUMBER,    true) \
    X(matmul,             PRODUCT,      NUMBER,    true) \
    X(tensordot,          PRODUCT,      NUMBER,    true) \
    X(vecdot,             PRODUCT,      NUMBER,    true) \
    X(einsum,             PRODUCT,      NUMBER,    true) \
    X(outer,              PRODUCT,      NUMBER,    true) \
    X(cross,              PRODUCT,      NUMBER,    true) \
    X(cholesky,           LINALG,       INEXACT,   true) \
    X(qr,                 LINALG,       INEXACT,   true) \
    X(eigh,               LINALG,       INEXACT,   true) \
    X(eigvalsh,           LINALG,       INEXACT,   true) \
    X(eig,                LINALG,       INEXACT,   true) \
    X(eigvals,            LINALG,       INEXACT,   true) \
    X(svd,                LINALG,       INEXACT,   true) \
    X(svdvals,            LINALG,       INEXACT,   true) \
    X(solve,              LINALG,       INEXACT,   true) \
    X(solve_triangular,   LINALG,       INEXACT,   true) \
    X(inv,                LINALG,       INEXACT,   true) \
    X(lstsq,              LINALG,       INEXACT,   true) \
    X(pinv,               LINALG,       INEXACT,   true) \
    X(matrix_rank,        LINALG,       INEXACT,   false) \
    X(det,                LINALG,       INEXACT,   true) \
    X(slogdet,            LINALG,       INEXACT,   true) \
    X(trace,              LINALG,       NUMBER,    true) \
    X(vector_norm,        LINALG,       INEXACT,   true) \
    X(matrix_norm,        LINALG,       INEXACT,   true) \
    X(matrix_power,       LINALG,       NUMBER,    true) \
    X(fft,                FOURIER,      INEXACT,   true) \
    X(ifft,               FOURIER,      INEXACT,   true) \
    X(rfft,               FOURIER,      FLOAT,     true) \
    X(irfft,              FOURIER,      INEXACT,   true) \
    X(hfft,               FOURIER,      INEXACT,   true) \
    X(ihfft,              FOURIER,      FLOAT,     true) \
    X(fftn,               FOURIER,      INEXACT,   true) \
    X(ifftn,              FOURIER,      INEXACT,   true) \
    X(rfftn,              FOURIER,      FLOAT,     true) \
    X(irfftn,             FOURIER,      INEXACT,   true) \
    X(fftfreq,            FOURIER,      FLOAT,     false) \
    X(rfftfreq,           FOURIER,      FLOAT,     false) \
    X(fftshift,           FOURIER,      ANY,       true) \
    X(ifftshift,          FOURIER,      ANY,       true) \
    X(quantize,           QUANTIZED,    REAL,      false) \
    X(dequantize,         QUANTIZED,    CODE,      true) \
    X(quantize_dynamic,   QUANTIZED,    FLOAT,     false) \
    X(integer_matmul,     QUANTIZED,    WHOLE,     false) \
    X(integer_conv,       QUANTIZED,    WHOLE,     false) \
    X(block_matmul,       QUANTIZED,    FLOAT,     true) \
    X(softmax,            NETWORK,      FLOAT,     true) \
    X(log_softmax,        NETWORK,      FLOAT,     true) \
    X(layer_norm,         NETWORK,      FLOAT,     true) \
    X(rms_norm,           NETWORK,      FLOAT,     true) \
    X(dropout,            NETWORK,      FLOAT,     true) \
    X(cross_entropy,      NETWORK,      FLOAT,     true) \
    X(attention,          NETWORK,      FLOAT,     true) \
    X(cached_attention,   NETWORK,      FLOAT,     true) \
    X(conv,               NETWORK,      FLOAT,     true) \
    X(conv_transpose,     NETWORK,      FLOAT,     true) \
    X(max_pool,           NETWORK,      REAL,      true) \
    X(argmax_pool,        NETWORK,      REAL,      false) \
    X(avg_pool,           NETWORK,      FLOAT,     true) \
    X(resize,             NETWORK,      COMPUTING, true) \
    X(conv2d,             NETWORK,      FLOAT,     true) \
    X(max_pool2d,         NETWORK,      FLOAT,     true) \
    X(avg_pool2d,         NETWORK,      FLOAT,     true)
/* clang-format on */

/* Creation and views only look at their operands, so those may be on any device. */
enum family {
    FAMILY_CREATION,
    FAMILY_RANDOM,
    FAMILY_VIEW,
    FAMILY_ELEMENTWISE,
    FAMILY_MANIPULATION,
    FAMILY_INDEXING,
    FAMILY_SORTING,
    FAMILY_SETS,
    FAMILY_STATISTICS,
    FAMILY_PRODUCT,
    FAMILY_LINALG,
    FAMILY_FOURIER,
    FAMILY_NETWORK,
    FAMILY_KEYED,
    FAMILY_QUANTIZED
};

enum gives { GIVES_SAME, GIVES_BOOL, GIVES_REAL, GIVES_COMPLEX, GIVES_TOTAL, GIVES_INDEX };

struct op {
    const char *name;
    enum family family;
    unsigned accepts; /* kinds of dtype */
    bool is_unlisted; /* it has no row, and its kernels keep their own names */
};

#define DECLARE_OP(name, ...) extern const struct op op_##name;
COMPOSED_OPS(DECLARE_OP)

#endif
