/* The layers and losses of neural networks. They are ops; see ops.h. */
#ifndef RILL_NN_H
#define RILL_NN_H

#include <rill/tensor.h>

RILL_BEGIN_DECLS

/** exp(x) / sum(exp(x)), and its log. A row whose maximum is not finite gives NaN throughout. */
RILL_API rill_tensor *rill_softmax(rill_scope *s, rill_tensor *x, int64_t axis);
RILL_API rill_tensor *rill_log_softmax(rill_scope *s, rill_tensor *x, int64_t axis);

/** (x - mean) / sqrt(variance + eps) * gain + bias along the last axis. Either may be NULL. */
RILL_API rill_tensor *rill_layer_norm(rill_scope *s, rill_tensor *x, rill_tensor *gain,
                                      rill_tensor *bias, double eps);

/** x / sqrt(mean(x^2) + eps) * gain along the last axis. `gain` may be NULL. */
RILL_API rill_tensor *rill_rms_norm(rill_scope *s, rill_tensor *x, rill_tensor *gain, double eps);

/**
 * Each element becomes 0 with a probability of `rate`, and the rest are scaled by 1 / (1 - rate).
 * Those stay for which rill_key_uniform() of `key`, in float32, is at least `rate`.
 */
RILL_API rill_tensor *rill_dropout(rill_scope *s, rill_tensor *x, rill_tensor *key, double rate);

/**
 * A loss for each row of `logits`, whose last axis is the classes. `labels` has an integer from 0
 * for each row, or else is floats of the logits' shape: a probability for each class. A class
 * whose probability is 0 adds nothing, so its logit may be -infinity.
 */
RILL_API rill_tensor *rill_cross_entropy(rill_scope *s, rill_tensor *logits, rill_tensor *labels);

/**
 * softmax(q k^T * scale + mask) v, for q [..., L, E], k [..., S, E] and v [..., S, V]. `mask` is
 * NULL, or broadcasts to [..., L, S]: bool, true where a query may look, or floats to add. With
 * `causal`, query i sees only keys up to i. A key that is hidden, by false or by -infinity, has no
 * effect on that query's result or gradients, even if it or its value is not finite. A query that
 * sees none gives zeros. A `scale` of 0 means 1 / sqrt(E).
 */
RILL_API rill_tensor *rill_attention(rill_scope *s, rill_tensor *q, rill_tensor *k, rill_tensor *v,
                                     rill_tensor *mask, bool causal, double scale);

/* ---- Images of one to three axes. Each array has an entry for each of those axes, in order. ----
 */

typedef struct rill_conv_options {
    size_t size;
    int64_t stride[3] RILL_ZERO;         /**< 1 */
    int64_t padding[3] RILL_ZERO;        /**< zeros at each end */
    int64_t pad_before[3] RILL_ZERO;     /**< more, at the start only */
    int64_t pad_after[3] RILL_ZERO;      /**< more, at the end only */
    int64_t dilation[3] RILL_ZERO;       /**< 1 */
    int64_t output_padding[3] RILL_ZERO; /**< lengthens a transposed convolution's result */
    int64_t groups RILL_ZERO;            /**< of channels; 1 */
} rill_conv_options;

#define RILL_CONV(...) RILL_SIZED(rill_conv_options, __VA_ARGS__)

/**
 * Images [N, C, ...] with weights [O, C / groups, ...] give [N, O, ...]. The weights are not
 * flipped. `bias`, of shape [O], and `options` may be NULL.
 */
RILL_API rill_tensor *rill_conv(rill_scope *s, rill_tensor *x, rill_tensor *weights,
                                rill_tensor *bias, const rill_conv_options *options);

/**
 * The gradient of rill_conv() for its images: [N, C, ...] with weights [C, O / groups, ...] give
 * [N, O, ...]. A size n becomes (n - 1) * stride + (window - 1) * dilation + 1 + output_padding,
 * less the padding at both ends.
 */
RILL_API rill_tensor *rill_conv_transpose(rill_scope *s, rill_tensor *x, rill_tensor *weights,
                                          rill_tensor *bias, const rill_conv_options *options);

typedef struct rill_pool_options {
    size_t size;
    int64_t stride[3] RILL_ZERO;     /**< the window's size */
    int64_t padding[3] RILL_ZERO;    /**< at each end */
    int64_t pad_before[3] RILL_ZERO; /**< more, at the start only */
    int64_t pad_after[3] RILL_ZERO;  /**< more, at the end only */
    int64_t dilation[3] RILL_ZERO;   /**< 1 */
    /** 1 adds a last window that overhangs the padded image, unless it would start past the image.
     */
    size_t ceil_mode RILL_ZERO;
    size_t exclude_padding RILL_ZERO; /**< 1 leaves it out of an average, where it is zeros */
} rill_pool_options;

#define RILL_POOL(...) RILL_SIZED(rill_pool_options, __VA_ARGS__)

/**
 * Over as many of the last axes as `window` has. `options` may be NULL. A window that has only
 * padding has the dtype's lowest value as its maximum.
 */
RILL_API rill_tensor *rill_max_pool(rill_scope *s, rill_tensor *x, rill_shape window,
                                    const rill_pool_options *options);
RILL_API rill_tensor *rill_avg_pool(rill_scope *s, rill_tensor *x, rill_shape window,
                                    const rill_pool_options *options);

/**
 * The int64 place of each window's first maximum, or first NaN, counted in row-major order over the
 * pooled axes of `x`. It is -1 if the window has only padding.
 */
RILL_API rill_tensor *rill_argmax_pool(rill_scope *s, rill_tensor *x, rill_shape window,
                                       const rill_pool_options *options);

typedef enum rill_filter { RILL_NEAREST = 0, RILL_LINEAR = 1, RILL_CUBIC = 2 } rill_filter;

/** Where element i of a resized axis lies in the input. The names are those of ONNX's Resize. */
typedef enum rill_coordinates {
    RILL_HALF_PIXEL = 0,           /**< (i + 0.5) / scale - 0.5 */
    RILL_ALIGN_CORNERS = 1,        /**< the first elements coincide, and so do the last */
    RILL_ASYMMETRIC = 2,           /**< i / scale */
    RILL_HALF_PIXEL_SYMMETRIC = 3, /**< as the first, but centred if the new size was rounded */
    RILL_PYTORCH_HALF_PIXEL = 4,   /**< as the first, but 0 if the new size is 1 */
    RILL_CROP = 5                  /**< evenly from `crop_start` to `crop_end` */
} rill_coordinates;

typedef enum rill_rounding {
    RILL_ROUND_HALF_DOWN = 0,
    RILL_ROUND_HALF_UP = 1,
    RILL_ROUND_DOWN = 2,
    RILL_ROUND_UP = 3
} rill_rounding;

typedef struct rill_resize_options {
    size_t size;
    rill_filter filter RILL_ZERO;
    rill_coordinates coordinates RILL_ZERO;
    rill_rounding rounding RILL_ZERO; /**< of a position, for RILL_NEAREST */
    uint32_t antialias RILL_ZERO;     /**< 1 widens the other filters along axes that shrink */
    /** 1 leaves out what a filter covers beyond the input. Otherwise the edge repeats there. */
    size_t exclude_outside RILL_ZERO;
    double cubic RILL_ZERO;         /**< the coefficient of Keys's filter; -0.75 */
    double scale[3] RILL_ZERO;      /**< the new size over the old */
    double crop_start[3] RILL_ZERO; /**< 0 is the input's first element, and 1 its last */
    double crop_end[3] RILL_ZERO;
    double fill RILL_ZERO; /**< where a crop lies outside the input */
} rill_resize_options;

#define RILL_RESIZE(...) RILL_SIZED(rill_resize_options, __VA_ARGS__)

/** Give the last axes these sizes. Only RILL_NEAREST takes more than floats. `options` may be NULL.
 */
RILL_API rill_tensor *rill_resize(rill_scope *s, rill_tensor *x, rill_shape sizes,
                                  const rill_resize_options *options);

/* ---- Short forms for two axes. ---- */

/**
 * rill_attention() over a decoder's cache, of whose S keys and values only the first `length` are
 * in use. The rest may be anything, and have no effect. `length` has an integer for all the
 * matrices, or broadcasts to the leading axes of the scores; one outside 0 to S is an error. It is
 * read when the op runs, so one plan of a program serves every length.
 *
 * With `causal`, the queries are the last L of those in use: query i sees keys up to length - L +
 * i. On the CPU and OpenCL, the time depends on `length` and not on S; that of a gradient depends
 * on S.
 */
RILL_API rill_tensor *rill_cached_attention(rill_scope *s, rill_tensor *q, rill_tensor *k,
                                            rill_tensor *v, rill_tensor *length, rill_tensor *mask,
                                            bool causal, double scale);

/** How a window moves over an image. Each pair is for the height and the width. */
typedef struct rill_window {
    size_t size;
    int64_t stride[2] RILL_ZERO;   /**< 1 for a convolution, and the window's size for pooling */
    int64_t padding[2] RILL_ZERO;  /**< at each end */
    int64_t dilation[2] RILL_ZERO; /**< 1 */
    int64_t groups RILL_ZERO;      /**< of channels, in a convolution; 1 */
} rill_window;

#define RILL_WINDOW(...) RILL_SIZED(rill_window, __VA_ARGS__)

/**
 * Images [N, C, H, W] with weights [O, C / groups, height, width] give [N, O, H', W']. The weights
 * are not flipped. `bias`, of shape [O], and `window` may be NULL.
 */
RILL_API rill_tensor *rill_conv2d(rill_scope *s, rill_tensor *x, rill_tensor *weights,
                                  rill_tensor *bias, const rill_window *window);

/** Over the last two axes. Padding is never the maximum, and counts as zeros in an average. */
RILL_API rill_tensor *rill_max_pool2d(rill_scope *s, rill_tensor *x, int64_t height, int64_t width,
                                      const rill_window *window);
RILL_API rill_tensor *rill_avg_pool2d(rill_scope *s, rill_tensor *x, int64_t height, int64_t width,
                                      const rill_window *window);

RILL_END_DECLS
#endif
