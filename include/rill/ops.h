/* Ops, with the names and meaning of the Python array API standard (2024.12).
 *
 * An op borrows its operands and does not wait for its result, whose dtype and shape are known at
 * once; the few that block say so. Dtypes promote within a kind: mixing integers with floats, or
 * bool with either, is an error. See tensor.h for ownership and failure. Where an op has several
 * results and fails, each of them carries the error.
 */
#ifndef RILL_OPS_H
#define RILL_OPS_H

#include <rill/elementwise.h>

RILL_BEGIN_DECLS

/* ---- Creation. rill_from() is the standard's asarray. ---- */

/** One value everywhere. Empty tensors hold zeros. */
RILL_API rill_tensor *rill_zeros(rill_scope *s, rill_dtype dtype, rill_shape shape);
RILL_API rill_tensor *rill_ones(rill_scope *s, rill_dtype dtype, rill_shape shape);
RILL_API rill_tensor *rill_empty(rill_scope *s, rill_dtype dtype, rill_shape shape);

/** The same, with the dtype and shape of `x`. */
RILL_API rill_tensor *rill_zeros_like(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_ones_like(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_empty_like(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_full_like(rill_scope *s, rill_tensor *x, double value);
RILL_API rill_tensor *rill_full_like_int64(rill_scope *s, rill_tensor *x, int64_t value);
RILL_API rill_tensor *rill_full_like_uint64(rill_scope *s, rill_tensor *x, uint64_t value);

/** start, start + step and so on, short of `stop`. */
RILL_API rill_tensor *rill_arange(rill_scope *s, rill_dtype dtype, double start, double stop,
                                  double step);
RILL_API rill_tensor *rill_arange_int64(rill_scope *s, rill_dtype dtype, int64_t start,
                                        int64_t stop, int64_t step);
RILL_API rill_tensor *rill_arange_uint64(rill_scope *s, rill_dtype dtype, uint64_t start,
                                         uint64_t stop, int64_t step);

/** `count` evenly spaced values from `start`. With `endpoint`, the last is `stop`. */
RILL_API rill_tensor *rill_linspace(rill_scope *s, rill_dtype dtype, double start, double stop,
                                    int64_t count, bool endpoint);

/** Ones on diagonal `k`, which is above the main one if it is positive. */
RILL_API rill_tensor *rill_eye(rill_scope *s, rill_dtype dtype, int64_t rows, int64_t columns,
                               int64_t k);

/** Each matrix with zeros above, or below, diagonal `k`. */
RILL_API rill_tensor *rill_tril(rill_scope *s, rill_tensor *x, int64_t k);
RILL_API rill_tensor *rill_triu(rill_scope *s, rill_tensor *x, int64_t k);

/** A grid for each of `n` vectors. With `xy`, the first two axes are swapped. */
RILL_API rill_status rill_meshgrid(rill_scope *s, rill_tensor *const xs[], size_t n, bool xy,
                                   rill_tensor *grids[]);

/** A new last axis of `classes`, with 1 at each index, which must lie within it. */
RILL_API rill_tensor *rill_one_hot(rill_scope *s, rill_tensor *indices, int64_t classes,
                                   rill_dtype dtype);

/* ---- Views, which share storage where strides allow. ---- */

/** The same row-major elements in another shape. One size may be -1. */
RILL_API rill_tensor *rill_reshape(rill_scope *s, rill_tensor *x, rill_shape shape);

/** Repeat along new first axes and axes of size 1, to `shape` or to one that suits all. */
RILL_API rill_tensor *rill_broadcast_to(rill_scope *s, rill_tensor *x, rill_shape shape);
RILL_API rill_status rill_broadcast_arrays(rill_scope *s, rill_tensor *const xs[], size_t n,
                                           rill_tensor *out[]);

/** Axis i of the result is axis order[i] of `x`. */
RILL_API rill_tensor *rill_permute_dims(rill_scope *s, rill_tensor *x, rill_axes order);

/** Swap the last two axes. */
RILL_API rill_tensor *rill_matrix_transpose(rill_scope *s, rill_tensor *x);

/** Move each source axis to its destination. The others keep their order. */
RILL_API rill_tensor *rill_moveaxis(rill_scope *s, rill_tensor *x, rill_axes source,
                                    rill_axes destination);

/** A new axis of size 1. */
RILL_API rill_tensor *rill_expand_dims(rill_scope *s, rill_tensor *x, int64_t axis);

/** Drop axes of size 1. RILL_ALL_AXES means all such. */
RILL_API rill_tensor *rill_squeeze(rill_scope *s, rill_tensor *x, rill_axes axes);

/** Reverse the axes. */
RILL_API rill_tensor *rill_flip(rill_scope *s, rill_tensor *x, rill_axes axes);

/** For an end of a slice that is left out, as in x[::-1]. */
#define RILL_OPEN INT64_MIN

/** x[start:stop:step] along one axis, as in Python: ends past the axis are cut to it. */
RILL_API rill_tensor *rill_slice(rill_scope *s, rill_tensor *x, int64_t axis, int64_t start,
                                 int64_t stop, int64_t step);

/** x[start:stop] along one axis, which needs 0 <= start <= stop <= its size. */
RILL_API rill_tensor *rill_narrow(rill_scope *s, rill_tensor *x, int64_t axis, int64_t start,
                                  int64_t stop);

/** x[index] along one axis, which is dropped. A negative index counts from the end. */
RILL_API rill_tensor *rill_select(rill_scope *s, rill_tensor *x, int64_t axis, int64_t index);

/** rill_select() at each index. `n` is the size of the axis. */
RILL_API rill_status rill_unstack(rill_scope *s, rill_tensor *x, int64_t axis, rill_tensor *out[],
                                  size_t n);

/** The same row-major bytes, as a dtype and shape of the same total size. */
RILL_API rill_tensor *rill_bitcast(rill_scope *s, rill_tensor *x, rill_dtype dtype,
                                   rill_shape shape);

/* ---- Joining and repeating ---- */

/** Join `n` tensors along one of their axes, or along a new one. */
RILL_API rill_tensor *rill_concat(rill_scope *s, rill_tensor *const xs[], size_t n, int64_t axis);
RILL_API rill_tensor *rill_stack(rill_scope *s, rill_tensor *const xs[], size_t n, int64_t axis);

/** Move the elements `shift` places up an axis; those that pass its end start again. */
RILL_API rill_tensor *rill_roll(rill_scope *s, rill_tensor *x, int64_t shift, int64_t axis);

/** Repeat the whole of `x` along each of the last axes. */
RILL_API rill_tensor *rill_tile(rill_scope *s, rill_tensor *x, rill_shape repetitions);

/** `repeats` has one integer, or one for each index of the axis. Blocks unless it is a constant. */
RILL_API rill_tensor *rill_repeat(rill_scope *s, rill_tensor *x, rill_tensor *repeats,
                                  int64_t axis);

typedef enum rill_padding {
    RILL_PAD_CONSTANT = 0,
    RILL_PAD_EDGE = 1,
    RILL_PAD_REFLECT = 2, /**< mirrored, without repeating the edge */
    RILL_PAD_WRAP = 3
} rill_padding;

/** Add elements at both ends of the last axes: as many axes as `before` and `after` have sizes. */
RILL_API rill_tensor *rill_pad(rill_scope *s, rill_tensor *x, rill_shape before, rill_shape after,
                               rill_padding how, double value);
RILL_API rill_tensor *rill_pad_int64(rill_scope *s, rill_tensor *x, rill_shape before,
                                     rill_shape after, rill_padding how, int64_t value);
RILL_API rill_tensor *rill_pad_uint64(rill_scope *s, rill_tensor *x, rill_shape before,
                                      rill_shape after, rill_padding how, uint64_t value);

/* ---- Indexing. A negative index counts from the end, and one out of range is an error. ---- */

/** The axis is replaced by the axes of `indices`. */
RILL_API rill_tensor *rill_take(rill_scope *s, rill_tensor *x, rill_tensor *indices, int64_t axis);

/** `indices` has the rank of `x`, and their other axes broadcast. */
RILL_API rill_tensor *rill_take_along_axis(rill_scope *s, rill_tensor *x, rill_tensor *indices,
                                           int64_t axis);

/**
 * `x`, with `updates` added in a fixed order where rill_take_along_axis() would read them; or, for
 * a vector of indices, where rill_take() would. `updates` broadcasts to what that would give.
 */
RILL_API rill_tensor *rill_scatter_add(rill_scope *s, rill_tensor *x, rill_tensor *indices,
                                       rill_tensor *updates, int64_t axis);

/* Updates give a new tensor, like any op. If nothing else can see `x` by the time that they are
 * started, they write into its buffer, and cost only as much as the part that changes. */

/** As rill_scatter_add(), but the updates replace what was there. Of several, the last stays. */
RILL_API rill_tensor *rill_scatter(rill_scope *s, rill_tensor *x, rill_tensor *indices,
                                   rill_tensor *updates, int64_t axis);

/** `x`, with `values` broadcast over what rill_slice() would give. */
RILL_API rill_tensor *rill_slice_update(rill_scope *s, rill_tensor *x, int64_t axis, int64_t start,
                                        int64_t stop, int64_t step, rill_tensor *values);

/**
 * `length` entries of an axis; and `x` with those replaced by `values`, which has its rank. `start`
 * is one integer, which a program can be given when it runs. Reaching outside the axis is an error.
 */
RILL_API rill_tensor *rill_narrow_at(rill_scope *s, rill_tensor *x, int64_t axis,
                                     rill_tensor *start, int64_t length);
RILL_API rill_tensor *rill_update_at(rill_scope *s, rill_tensor *x, int64_t axis,
                                     rill_tensor *start, rill_tensor *values);

/* ---- Searching and sorting. Indices are int64, sorts are stable, and NaN is the largest. ---- */

/** The index of the first NaN, or else of the first extreme. */
RILL_API rill_tensor *rill_argmax(rill_scope *s, rill_tensor *x, int64_t axis, bool keepdims);
RILL_API rill_tensor *rill_argmin(rill_scope *s, rill_tensor *x, int64_t axis, bool keepdims);

/** The values in order along an axis, or the indices that put them so. */
RILL_API rill_tensor *rill_sort(rill_scope *s, rill_tensor *x, int64_t axis, bool descending);
RILL_API rill_tensor *rill_argsort(rill_scope *s, rill_tensor *x, int64_t axis, bool descending);

/** The `k` largest along an axis, in descending order. `indices` may be NULL. */
RILL_API rill_tensor *rill_top_k(rill_scope *s, rill_tensor *x, int64_t k, int64_t axis,
                                 rill_tensor **indices);

/** Where each value goes in a vector that is ascending, or that `sorter`, if not NULL, makes so. */
RILL_API rill_tensor *rill_searchsorted(rill_scope *s, rill_tensor *sorted, rill_tensor *values,
                                        bool right, rill_tensor *sorter);

/** Shape [rank, count]: row i has the positions along axis i. Blocks. */
RILL_API rill_tensor *rill_nonzero(rill_scope *s, rill_tensor *x);

/** The distinct values, in ascending order; each NaN is distinct. These block. */
RILL_API rill_tensor *rill_unique_values(rill_scope *s, rill_tensor *x);
RILL_API rill_tensor *rill_unique_counts(rill_scope *s, rill_tensor *x, rill_tensor **counts);
RILL_API rill_tensor *rill_unique_inverse(rill_scope *s, rill_tensor *x, rill_tensor **inverse);
RILL_API rill_tensor *rill_unique_all(rill_scope *s, rill_tensor *x, rill_tensor **indices,
                                      rill_tensor **inverse, rill_tensor **counts);

/* ---- Bins. These take all of x, whatever its shape, and give a vector of int64 counts. With
 * `weights`, which may be NULL and broadcast to x, each bin has their rill_sum() instead. ---- */

/**
 * Bin i counts the elements that equal i. There are `minlength` bins, or as many as the largest
 * element needs. A negative element is an error. Blocks, unless x is bool or unsigned and
 * `minlength` is above any value of its dtype.
 */
RILL_API rill_tensor *rill_bincount(rill_scope *s, rill_tensor *x, rill_tensor *weights,
                                    int64_t minlength);

/**
 * Equal bins from range[0] to range[1], or with NULL from x's least element to its largest, which
 * must be finite. A bin has its lower edge, and the last has its upper one too. Elements outside
 * the range, and NaNs, are left out. `edges`, which may be NULL, receives the `bins` + 1 edges: in
 * x's dtype if that is a float, or else in float64.
 */
RILL_API rill_tensor *rill_histogram(rill_scope *s, rill_tensor *x, rill_tensor *weights,
                                     int64_t bins, const double *range, rill_tensor **edges);

/** The same between a vector of ascending edges. Integers and floats are compared in float64. */
RILL_API rill_tensor *rill_histogram_between(rill_scope *s, rill_tensor *x, rill_tensor *weights,
                                             rill_tensor *edges);

/* ---- Statistics. With `keepdims`, the axes that are reduced stay, with size 1. ---- */

/** Of bool and signed integers these are int64, and of unsigned ones uint64. */
RILL_API rill_tensor *rill_sum(rill_scope *s, rill_tensor *x, rill_axes axes, bool keepdims);
RILL_API rill_tensor *rill_prod(rill_scope *s, rill_tensor *x, rill_axes axes, bool keepdims);

/** The sum, divided by the count. */
RILL_API rill_tensor *rill_mean(rill_scope *s, rill_tensor *x, rill_axes axes, bool keepdims);

/** These pass NaN on, and have no value over nothing. */
RILL_API rill_tensor *rill_max(rill_scope *s, rill_tensor *x, rill_axes axes, bool keepdims);
RILL_API rill_tensor *rill_min(rill_scope *s, rill_tensor *x, rill_axes axes, bool keepdims);

/** Whether all the elements, or any, are not zero; and how many, as int64. */
RILL_API rill_tensor *rill_all(rill_scope *s, rill_tensor *x, rill_axes axes, bool keepdims);
RILL_API rill_tensor *rill_any(rill_scope *s, rill_tensor *x, rill_axes axes, bool keepdims);
RILL_API rill_tensor *rill_count_nonzero(rill_scope *s, rill_tensor *x, rill_axes axes,
                                         bool keepdims);

/** log(sum(exp(x))), without overflow on the way. */
RILL_API rill_tensor *rill_logsumexp(rill_scope *s, rill_tensor *x, rill_axes axes, bool keepdims);

/** The divisor is the count less `correction`; if that is not positive, the result is NaN. */
RILL_API rill_tensor *rill_var(rill_scope *s, rill_tensor *x, rill_axes axes, double correction,
                               bool keepdims);
RILL_API rill_tensor *rill_std(rill_scope *s, rill_tensor *x, rill_axes axes, double correction,
                               bool keepdims);

/** Running totals, of the dtype of a sum. `include_initial` puts 0 or 1 before them. */
RILL_API rill_tensor *rill_cumulative_sum(rill_scope *s, rill_tensor *x, int64_t axis,
                                          bool include_initial);
RILL_API rill_tensor *rill_cumulative_prod(rill_scope *s, rill_tensor *x, int64_t axis,
                                           bool include_initial);

/** The `n`th difference along an axis. `prepend` and `append` may be NULL. */
RILL_API rill_tensor *rill_diff(rill_scope *s, rill_tensor *x, int64_t axis, int64_t n,
                                rill_tensor *prepend, rill_tensor *append);

/** One bool: whether the shapes are the same and all the elements equal. */
RILL_API rill_tensor *rill_array_equal(rill_scope *s, rill_tensor *a, rill_tensor *b);

/* ---- Products ---- */

/** The product over the last two axes; the others broadcast. A vector acts as a row or column. */
RILL_API rill_tensor *rill_matmul(rill_scope *s, rill_tensor *a, rill_tensor *b);

/** The sum of products over pairs of axes; the other axes of `a`, and then of `b`, remain. */
RILL_API rill_tensor *rill_tensordot(rill_scope *s, rill_tensor *a, rill_tensor *b,
                                     rill_axes a_axes, rill_axes b_axes);

/** The sum of conj(a) * b along an axis, which is negative or an axis of the broadcast shape. */
RILL_API rill_tensor *rill_vecdot(rill_scope *s, rill_tensor *a, rill_tensor *b, int64_t axis);

/** As NumPy's, such as "bij,bjk->bik", with "..." too. The smallest products come first. */
RILL_API rill_tensor *rill_einsum(rill_scope *s, const char *subscripts, rill_tensor *const xs[],
                                  size_t n);

RILL_END_DECLS

/** \cond These pick the exact forms. */
/* clang-format off */
#define rill_full_like(...) RILL_EXACT(rill_full_like, (rill_scope *, rill_tensor *), __VA_ARGS__)
#define rill_pad(...) RILL_EXACT(rill_pad, \
    (rill_scope *, rill_tensor *, rill_shape, rill_shape, rill_padding), __VA_ARGS__)

#ifdef __cplusplus
#define RILL_AS(type, value) static_cast<type>(value)
#else
#define RILL_AS(type, value) ((type)(value))
#endif

/* For integers whose signedness may differ. A long double holds each of them exactly. */
static inline rill_tensor *rill_arange_of_integers(rill_scope *s, rill_dtype dtype,
                                                   long double start, long double stop,
                                                   long double step)
{
    if (step <= INT64_MAX && start <= INT64_MAX && stop <= INT64_MAX)
        return rill_arange_int64(s, dtype, RILL_AS(int64_t, start), RILL_AS(int64_t, stop),
                                 RILL_AS(int64_t, step));
    if (step <= INT64_MAX && start >= 0 && stop >= 0)
        return rill_arange_uint64(s, dtype, RILL_AS(uint64_t, start), RILL_AS(uint64_t, stop),
                                  RILL_AS(int64_t, step));
    return rill_arange(s, dtype, RILL_AS(double, start), RILL_AS(double, stop),
                       RILL_AS(double, step));
}

#ifdef __cplusplus
inline rill_tensor *rill_arange_of(rill_scope *s, rill_dtype dtype, double start, double stop,
                                   double step)
{
    return rill_arange(s, dtype, start, stop, step);
}
template <class A, class B, class C,
          rill_if_wide<typename std::common_type<A, B, C>::type> = 0>
rill_tensor *rill_arange_of(rill_scope *s, rill_dtype dtype, A start, B stop, C step)
{
    return rill_arange_of_integers(s, dtype, start, stop, step);
}
#define rill_arange(...) rill_arange_of(__VA_ARGS__)
#else
#define rill_arange(s, dtype, start, stop, step) \
    RILL_FORM((__typeof__((start) + 0))0 * (__typeof__((stop) + 0))0 * (__typeof__((step) + 0))0, \
              rill_arange, rill_arange_of_integers, rill_arange_of_integers) \
        (s, dtype, start, stop, step)
#endif
/* clang-format on */
/** \endcond */

#endif
