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

/* ---- Transforms ---- */

/* `axis` is not the last. Half of a real signal's spectrum stands for the other half too. */
static rill_tensor *transformed(struct onnx_call *c, rill_tensor *x, int64_t n, int64_t axis,
                                bool is_inverse)
{
    bool is_half = INT("onesided");
    int64_t parts = DIM(x, -1);
    if (!HAS_RANK(x, 2, MAX_RANK) || n < 1 || parts < 1 || parts > 2)
        return REFUSE("it needs a length of 1 or more, and a last axis of 1 or 2");
    rill_tensor *z = F(select, x, -1, 0);
    z = parts == 2 ? F(complex, z, F(select, x, -1, 1)) : z;
    if (is_inverse && is_half)
        return F(expand_dims, F(irfft, z, n, axis, RILL_FFT_BACKWARD), -1);
    z = is_inverse   ? F(ifft, z, n, axis, RILL_FFT_BACKWARD)
        : parts == 2 ? F(fft, z, n, axis, RILL_FFT_BACKWARD)
                     : F(rfft, z, n, axis, RILL_FFT_BACKWARD);
    if (is_half)
        z = F(narrow, z, axis, 0, n / 2 + 1);
    else if (!is_inverse && parts == 1) /* mirrored, so that the symmetry is exact */
        z = JOINED(axis, z, F(conj, F(flip, F(narrow, z, axis, 1, n - n / 2), RILL_AXES(axis))));
    return F(stack, (rill_tensor *[]){F(real, z), F(imag, z)}, 2, -1);
}

static rill_tensor *dft(struct onnx_call *c)
{
    int64_t axis = AXIS(RANK(X), c->node->opset < 20 ? INT("axis") : INTEGER(IN(2), -2));
    if (axis == RANK(X) - 1)
        return REFUSE("its axis cannot be the last");
    int64_t n =
        INTEGER(IN(1), INT("onesided") && INT("inverse") ? 2 * (DIM(X, axis) - 1) : DIM(X, axis));
    return transformed(c, X, n, axis, INT("inverse"));
}

/* [batch, frames, n, parts], from [batch, samples, parts]. The signal is cut into hops of `step`
 * samples. A frame is the start of a hop, or else of several, which are copied as whole rows. */
static rill_tensor *frames_of(struct onnx_call *c, rill_tensor *x, int64_t n, int64_t step)
{
    int64_t batch = DIM(x, 0), parts = DIM(x, 2), frames = (DIM(x, 1) - n) / step + 1;
    step = frames > 1 ? step : n;
    int64_t spanned = CEIL_DIV(n, step), hops = frames + spanned - 1;
    x = VIEW(onnx_padded(c, x, 1, 0, hops * step - DIM(x, 1), 0), batch, hops, step, parts);
    if (spanned > 1)
        x = F(take, x, ADD(VIEW(POSITIONS(frames), frames, 1), POSITIONS(spanned)), 1);
    return F(narrow, VIEW(x, batch, frames, spanned * step, parts), 2, 0, n);
}

static rill_tensor *stft(struct onnx_call *c)
{
    rill_tensor *x = RANK(X) == 2 ? F(expand_dims, X, 2) : X;
    int64_t step = INTEGER(IN(1), 1), n = INTEGER(IN(3), IN(2) ? COUNT(IN(2)) : DIM(x, 1));
    if (!HAS_RANK(x, 3, 3) || step < 1 || n < 1 || n > DIM(x, 1))
        return REFUSE("its frames do not fit a signal of shape %s", SHAPE_TEXT(SHAPE(X)));
    if (IN(2) && COUNT(IN(2)) != n)
        return REFUSE("its window has %" PRId64 " samples, and its frames have %" PRId64,
                      (int64_t)COUNT(IN(2)), n);
    rill_tensor *frames = frames_of(c, x, n, step);
    return transformed(c, IN(2) ? MUL(frames, VIEW(IN(2), n, 1)) : frames, n, 2, false);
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
