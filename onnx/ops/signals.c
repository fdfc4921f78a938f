/* Windows, filter banks and Fourier transforms. A complex number is a last axis of 2. */
#include "onnx/ops/shared.h"

enum { HANN, HAMMING, BLACKMAN };

static rill_tensor *window(struct onnx_call *c)
{
    double terms[][3] = {
        [HANN] = {0.5, 0.5}, [HAMMING] = {25.0 / 46, 21.0 / 46}, [BLACKMAN] = {0.42, 0.5, 0.08}};
    double *a = terms[c->node->op->variant];
    if (onnx_rule(c->node->op, "alpha")) {
        a[0] = REAL("alpha");
        a[1] = REAL("beta");
    }
    int64_t n = INTEGER(X, 0);
    double *values = onnx_scratch(c, n, sizeof *values),
           step = 2 * M_PI / ((double)n - !INT("periodic"));
    for (int64_t i = 0; values && i < n; i++)
        values[i] = a[0] - a[1] * cos(step * (double)i) + a[2] * cos(2 * step * (double)i);
    return onnx_from(c, DTYPE_OR("output_datatype", 0), RILL_SHAPE(n), RILL_FLOAT64, values);
}

/* Triangles, whose corners are evenly spaced in mels and then rounded down to whole bins. */
static rill_tensor *mel_weights(struct onnx_call *c)
{
    int64_t bands = INTEGER(X, 0), length = INTEGER(IN(1), 0), bins = length / 2 + 1;
    double rate = NUMBER(IN(2), 1), low = log1p(NUMBER(IN(3), 0) / 700),
           high = log1p(NUMBER(IN(4), 0) / 700);
    double *values = onnx_scratch(c, bands < 0 ? bands : onnx_times(bins, bands), sizeof *values),
           corners[3];
    for (int64_t i = 0; values && i < bins * bands; i++) {
        for (int64_t j = 0; j < 3; j++) {
            double hertz =
                700 * expm1(low + (high - low) * (double)(i % bands + j) / (double)(bands + 2));
            corners[j] = floor(((double)length + 1) * hertz / rate);
        }
        double bin = (double)(i / bands), foot = corners[bin < corners[1] ? 0 : 2];
        values[i] = bin == corners[1]                      ? 1
                    : bin > corners[0] && bin < corners[2] ? (bin - foot) / (corners[1] - foot)
                                                           : 0;
    }
    return onnx_from(c, DTYPE_OR("output_datatype", 0), RILL_SHAPE(bins, bands), RILL_FLOAT64,
                     values);
}

/* ---- Transforms, as products with a matrix ---- */

/* [from * parts, to * 2]: each complex factor as the real matrix that multiplies by it. */
static rill_tensor *fourier_matrix(struct onnx_call *c, int64_t n, int64_t from, int64_t parts,
                                   int64_t to, double sign)
{
    double(*factors)[4] = onnx_scratch(c, n, sizeof *factors);
    for (int64_t i = 0; factors && i < n; i++) {
        double angle = sign * 2 * M_PI * (double)i / (double)n;
        bool is_real = 2 * i % n == 0, is_imaginary = !is_real && 4 * i % n == 0;
        double x = is_imaginary ? 0 : cos(angle), y = is_real ? 0 : sin(angle);
        memcpy(factors[i], (double[]){x, y, -y, x}, sizeof *factors);
    }
    rill_tensor *table =
        F(narrow, onnx_from(c, DTYPE(X), RILL_SHAPE(n, 2, 2), RILL_FLOAT64, factors), 1, 0, parts);
    rill_tensor *turns = F(remainder, MUL(VIEW(POSITIONS(from), from, 1), POSITIONS(to)), N(n));
    return VIEW(PERMUTED(F(take, table, turns, 0), 0, 2, 1, 3), onnx_times(from, parts),
                onnx_times(to, 2));
}

/* Along the last axis but one. Half of a real signal's spectrum stands for the other half too. */
static rill_tensor *transformed(struct onnx_call *c, rill_tensor *x, int64_t n, bool is_inverse)
{
    bool is_half = INT("onesided"), gives_reals = is_half && is_inverse;
    int64_t parts = DIM(x, -1), half = n / 2 + 1, to = is_half && !is_inverse ? half : n;
    int64_t from = MIN(DIM(x, -2), gives_reals ? half : n);
    if (!HAS_RANK(x, 2, MAX_RANK) || n < 1 || parts < 1 || parts > 2)
        return REFUSE("it needs a length of 1 or more, and a last axis of 1 or 2");
    x = F(narrow, x, -2, 0, from);
    if (gives_reals) {
        rill_tensor *is_alone = F(equal, F(remainder, MUL(POSITIONS(from), N(2)), N(n)), N(0));
        x = IF(VIEW(is_alone, from, 1), x, ADD(x, x));
    }
    rill_shape lead = onnx_sizes(x, 0, RANK(x) - 2);
    rill_tensor *y = F(matmul, RESHAPED(x, lead, RILL_SHAPE(from * parts)),
                       fourier_matrix(c, n, from, parts, to, is_inverse ? 1 : -1));
    y = F(narrow, RESHAPED(y, lead, RILL_SHAPE(to, 2)), -1, 0, gives_reals ? 1 : 2);
    return is_inverse ? DIV(y, N(n)) : y;
}

static rill_tensor *dft(struct onnx_call *c)
{
    int64_t axis = AXIS(RANK(X), c->node->opset < 20 ? INT("axis") : INTEGER(IN(2), -2));
    if (axis == RANK(X) - 1)
        return REFUSE("its axis cannot be the last");
    int64_t n =
        INTEGER(IN(1), INT("onesided") && INT("inverse") ? 2 * (DIM(X, axis) - 1) : DIM(X, axis));
    rill_tensor *y =
        transformed(c, F(moveaxis, X, RILL_AXES(axis), RILL_AXES(-2)), n, INT("inverse"));
    return F(moveaxis, y, RILL_AXES(-2), RILL_AXES(axis));
}

static rill_tensor *stft(struct onnx_call *c)
{
    rill_tensor *x = RANK(X) == 2 ? F(expand_dims, X, 2) : X;
    int64_t step = INTEGER(IN(1), 1), n = INTEGER(IN(3), IN(2) ? COUNT(IN(2)) : DIM(x, 1));
    if (!HAS_RANK(x, 3, 3) || step < 1 || n < 1 || n > DIM(x, 1))
        return REFUSE("its frames do not fit a signal of shape %s", SHAPE_TEXT(SHAPE(X)));
    rill_tensor *starts = F(arange_int64, RILL_INT64, 0, DIM(x, 1) - n + 1, step);
    rill_tensor *frames = F(take, x, ADD(F(expand_dims, starts, 1), POSITIONS(n)), 1);
    return transformed(c, IN(2) ? MUL(frames, VIEW(IN(2), n, 1)) : frames, n, false);
}

#define WINDOWING A_DTYPE("output_datatype", 1), A_FLAG("periodic", 1)

/* clang-format off */
const struct onnx_op onnx_signal_ops[] = {
    {"BlackmanWindow", 17, "V", 1, window, 0, RULES(WINDOWING), .variant = BLACKMAN},
    {"DFT", 17, "Tvv", 1, dft, ROWWISE | WIDENS, RULES(AN_INT("axis", 1), A_FLAG("inverse", 0), A_FLAG("onesided", 0))},
    {"HammingWindow", 17, "V", 1, window, 0, RULES(WINDOWING), .variant = HAMMING},
    {"HammingWindow", 29, "V", 1, window, 0, RULES(WINDOWING, A_FLOAT("alpha", 0.54), A_FLOAT("beta", 0.46))},
    {"HannWindow", 17, "V", 1, window, 0, RULES(WINDOWING), .variant = HANN},
    {"MelWeightMatrix", 17, "VVVVV", 1, mel_weights, 0, RULES(A_DTYPE("output_datatype", 1))},
    {"STFT", 17, "TVtv", 1, stft, BATCHED | WIDENS, RULES(A_FLAG("onesided", 1))},
    {0},
};
/* clang-format on */
