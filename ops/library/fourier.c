/* Fourier transforms. Each is a series of kernels along one axis, between ordinary ops that cut,
 * pad and conjugate. */
#include "base/fpmode.h"
#include "ops/library/slices.h"
#include "ops/library/views.h"

/* One kernel. If it is real, then its spectrum has only the first n / 2 + 1 terms. */
struct transform {
    bool is_inverse, is_real;
    size_t axis;
    int64_t n;
    double scale;
};

static int64_t operand_length(const struct transform *t)
{
    return t->is_real && t->is_inverse ? t->n / 2 + 1 : t->n;
}

static int64_t result_length(const struct transform *t)
{
    return t->is_real && !t->is_inverse ? t->n / 2 + 1 : t->n;
}

static rill_dtype complex_for(rill_dtype dtype)
{
    return dtype_real(dtype) == RILL_FLOAT64 ? RILL_COMPLEX128 : RILL_COMPLEX64;
}

/* ---- One axis ---- */

static gradient_fn transform_gradient;

/* `x` has the length that the kernel takes. */
static rill_tensor *kernel_of(rill_scope *s, rill_tensor *x, struct transform t)
{
    if (is_error(x))
        return x;
    rill_dtype terms = complex_for(x->dtype), signal = t.is_real ? dtype_real(terms) : terms;
    x = F(astype, x, t.is_inverse ? terms : signal);
    if (is_error(x))
        return x;
    rill_shape shape = tensor_shape(x);
    rill_dims dims;
    struct held held = {
        {t.is_inverse ? "ifft" : "fft", t.is_inverse ? RILL_KERNEL_INVERSE_FFT : RILL_KERNEL_FFT,
         .operand_dtype = x->dtype, .number = t.scale, .outer = span(shape, 0, t.axis),
         .extent = t.n, .inner = span(shape, t.axis + 1, shape.rank)},
        {x}};
    rill_tensor *y = build_held(s, t.is_inverse ? signal : terms,
                                resized(&dims, shape, t.axis, result_length(&t)), held);
    return record(s, y, RULE(transform_gradient, NO_VALUES), &x, 1, &t, sizeof t);
}

static rill_tensor *cut(rill_scope *s, rill_tensor *x, const struct transform *t)
{
    return is_error(x) ? x : between(s, x, t->axis, 0, MIN(x->dims[t->axis], operand_length(t)));
}

static rill_tensor *padded(rill_scope *s, rill_tensor *x, const struct transform *t)
{
    if (is_error(x) || x->dims[t->axis] == operand_length(t))
        return x;
    rill_dims dims;
    return embedded(s, x, resized(&dims, tensor_shape(x), t->axis, operand_length(t)),
                    &(struct cut){t->axis, 0, x->dims[t->axis], 1}, 1, 0);
}

/* The axes of `x` as they are stored, outermost first, and the place of each in that order. */
static void find_stored_order(const rill_tensor *x, size_t order[], size_t places[])
{
    size_t moving[MAX_RANK], n;
    bool is_permuted = tensor_is_permuted(x, moving, &n);
    for (size_t i = 0, next = 0; i < x->rank; i++) {
        order[i] = is_permuted && x->dims[i] != 1 ? moving[next++] : i;
        places[order[i]] = i;
    }
}

/* `x` is no longer than the kernel takes. The result is stored in its order of axes, so that
 * nothing need be transposed. */
static rill_tensor *transformed(rill_scope *s, rill_tensor *x, struct transform t)
{
    if (is_error(x))
        return x;
    size_t order[MAX_RANK], places[MAX_RANK];
    find_stored_order(x, order, places);
    t.axis = places[t.axis];
    return permuted(s, kernel_of(s, padded(s, permuted(s, x, order), &t), t), places);
}

/* Half a spectrum, with `factor` times each term that stands for its conjugate too. */
static rill_tensor *with_pairs_scaled(rill_scope *s, rill_tensor *terms, const struct transform *t,
                                      double factor)
{
    if (is_error(terms))
        return terms;
    rill_tensor *k = build_positions(s, RILL_SHAPE(t->n / 2 + 1));
    k = along_axis(s, k, t->axis, terms->rank);
    rill_tensor *is_single = OR(EQ(k, WHOLE(0)), EQ(ADD(k, k), WHOLE(t->n)));
    return MUL(terms, IF(is_single, N(1), N(factor)));
}

/* A transform is linear, and its adjoint is the one with the other sign. */
static rill_tensor *transform_gradient(const struct backward *back)
{
    rill_scope *s = back->s;
    struct transform adjoint = *(const struct transform *)back->memo;
    adjoint.is_inverse = !adjoint.is_inverse;
    if (!adjoint.is_real)
        return transformed(s, back->g, adjoint);
    return adjoint.is_inverse
               ? transformed(s, with_pairs_scaled(s, back->g, &adjoint, 0.5), adjoint)
               : with_pairs_scaled(s, transformed(s, back->g, adjoint), &adjoint, 2);
}

/* ---- The transforms ---- */

enum {
    INVERSE = 1,
    REAL = 2, /* along the last of the axes */
    HERMITIAN =
        4 /* the signal is the symmetric side, so it is a conjugate of the other direction */
};

static double scale_of(unsigned form, rill_fft_norm norm, int64_t n)
{
    if (norm == RILL_FFT_ORTHO)
        return fpmode_divide(1, fpmode_sqrt((double)n));
    bool divides = norm == (form & INVERSE ? RILL_FFT_BACKWARD : RILL_FFT_FORWARD);
    return divides ? fpmode_divide(1, (double)n) : 1;
}

static rill_status check_arguments(rill_scope *s, const rill_tensor *x, unsigned form,
                                   rill_shape lengths, rill_axes axes, rill_fft_norm norm)
{
    bool named[MAX_RANK];
    if (check_axes(s, tensor_shape(x), axes, named) || shape_check_rank(s->op, lengths))
        return RILL_ERR_INVALID;
    size_t count = axes_count(axes, x->rank);
    if (lengths.rank && lengths.rank != count)
        return refuse(s, "the lengths %s are not one for each of %zu axes", SHAPE_TEXT(lengths),
                      count);
    if (form & REAL && count == 0)
        return refuse(s, "needs an axis to transform, and has none");
    if ((unsigned)norm > RILL_FFT_FORWARD)
        return refuse(s, "%d is not a rill_fft_norm", (int)norm);
    return RILL_OK;
}

/* Replace a length of 0 with the one that the axis gives. */
static rill_status settle_length(rill_scope *s, const rill_tensor *x, struct transform *t)
{
    int64_t size = x->dims[t->axis];
    if (t->n < 0)
        return refuse(s, "n is %" PRId64 ", and must be 0 or more", t->n);
    if (t->n == 0)
        t->n = t->is_real && t->is_inverse ? 2 * MAX(size - 1, 0) : size;
    if (t->n == 0)
        return refuse(s, "axis %zu of shape %s gives a transform of length 0; give an n", t->axis,
                      SHAPE_OF(x));
    return RILL_OK;
}

/* A kernel for each axis, in the order in which they are given. */
static rill_status plan(rill_scope *s, const rill_tensor *x, unsigned form, rill_shape lengths,
                        rill_axes axes, rill_fft_norm norm, struct transform kernels[],
                        size_t count)
{
    rill_dims largest;
    dims_set(&largest, tensor_shape(x));
    for (size_t i = 0; i < count; i++) {
        struct transform *t = &kernels[i];
        *t = (struct transform){!(form & INVERSE) != !(form & HERMITIAN),
                                form & REAL && i == count - 1, axis_at(axes, i, x->rank),
                                lengths.rank ? lengths.dims[i] : 0};
        if (settle_length(s, x, t))
            return RILL_ERR_INVALID;
        t->scale = scale_of(form, norm, t->n);
        largest.at[t->axis] = t->n;
    }
    return check_shape(s, dims_shape(&largest));
}

static rill_tensor *fourier(rill_scope *s, const struct op *op, unsigned form, rill_tensor *x,
                            rill_shape lengths, rill_axes axes, rill_fft_norm norm)
{
    struct transform kernels[MAX_RANK];
    if (op_begin(s, op, &x, 1) || check_arguments(s, x, form, lengths, axes, norm))
        return op_fail(s);
    size_t count = axes_count(axes, x->rank);
    if (plan(s, x, form, lengths, axes, norm, kernels, count))
        return op_fail(s);
    bool ends_real = count && kernels[count - 1].is_real && kernels[count - 1].is_inverse;
    rill_tensor *y = form & HERMITIAN && ends_real ? F(conj, x) : x;
    /* All the cuts come first, so that what one axis drops is not transformed along another. */
    for (size_t i = 0; i < count; i++)
        y = cut(s, y, &kernels[i]);
    for (size_t i = 0; i < count; i++)
        y = transformed(s, y, kernels[ends_real ? i : count - 1 - i]);
    y = form & HERMITIAN && !ends_real ? F(conj, y) : y;
    return op_end(s, F(astype, y, ends_real ? dtype_real(x->dtype) : complex_for(x->dtype)));
}

/* clang-format off */
#define DEFINE_ALONG_ONE(name, form) \
    rill_tensor *rill_##name(rill_scope *s, rill_tensor *x, int64_t n, int64_t axis, \
                             rill_fft_norm norm) \
    { \
        return fourier(s, &op_##name, form, x, RILL_SHAPE(n), RILL_AXES(axis), norm); \
    }
DEFINE_ALONG_ONE(fft, 0)
DEFINE_ALONG_ONE(ifft, INVERSE)
DEFINE_ALONG_ONE(rfft, REAL)
DEFINE_ALONG_ONE(irfft, REAL | INVERSE)
DEFINE_ALONG_ONE(hfft, REAL | HERMITIAN)
DEFINE_ALONG_ONE(ihfft, REAL | HERMITIAN | INVERSE)

#define DEFINE_ALONG_SEVERAL(name, form) \
    rill_tensor *rill_##name(rill_scope *s, rill_tensor *x, rill_shape lengths, rill_axes axes, \
                             rill_fft_norm norm) \
    { \
        return fourier(s, &op_##name, form, x, lengths, axes, norm); \
    }
DEFINE_ALONG_SEVERAL(fftn, 0)
DEFINE_ALONG_SEVERAL(ifftn, INVERSE)
DEFINE_ALONG_SEVERAL(rfftn, REAL)
DEFINE_ALONG_SEVERAL(irfftn, REAL | INVERSE)
/* clang-format on */

/* ---- Frequencies ---- */

static rill_tensor *frequencies(rill_scope *s, const struct op *op, rill_dtype dtype, int64_t n,
                                double spacing)
{
    if (op_begin_creating(s, op, dtype, RILL_SHAPE_SCALAR))
        return op_fail(s);
    if (n < 1)
        return op_refuse(s, "n is %" PRId64 ", and must be 1 or more", n);
    if (spacing == 0 || !isfinite(spacing))
        return op_refuse(s, "the spacing is %g, and must be finite and not 0", spacing);
    bool is_half = op == &op_rfftfreq;
    rill_shape shape = RILL_SHAPE(is_half ? n / 2 + 1 : n);
    if (check_shape(s, shape))
        return op_fail(s);
    rill_tensor *k = build_positions(s, shape);
    k = is_half ? k : IF(F(less, k, WHOLE(n - n / 2)), k, SUB(k, WHOLE(n)));
    rill_tensor *step = DIV(N(1), MUL(N((double)n), N(spacing)));
    return op_end(s, F(astype, MUL(F(astype, k, RILL_FLOAT64), step), dtype));
}

rill_tensor *rill_fftfreq(rill_scope *s, rill_dtype dtype, int64_t n, double spacing)
{
    return frequencies(s, &op_fftfreq, dtype, n, spacing);
}

rill_tensor *rill_rfftfreq(rill_scope *s, rill_dtype dtype, int64_t n, double spacing)
{
    return frequencies(s, &op_rfftfreq, dtype, n, spacing);
}

static rill_tensor *shifted(rill_scope *s, const struct op *op, rill_tensor *x, rill_axes axes,
                            int64_t direction)
{
    bool named[MAX_RANK];
    if (op_begin(s, op, &x, 1) || check_axes(s, tensor_shape(x), axes, named))
        return op_fail(s);
    rill_tensor *y = x;
    for (size_t i = 0; i < x->rank; i++)
        y = named[i] ? F(roll, y, direction * (x->dims[i] / 2), (int64_t)i) : y;
    return op_end(s, y);
}

rill_tensor *rill_fftshift(rill_scope *s, rill_tensor *x, rill_axes axes)
{
    return shifted(s, &op_fftshift, x, axes, 1);
}

rill_tensor *rill_ifftshift(rill_scope *s, rill_tensor *x, rill_axes axes)
{
    return shifted(s, &op_ifftshift, x, axes, -1);
}
