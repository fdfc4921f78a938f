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

/** How a window moves over an image. Each pair is for the height and the width. */
typedef struct rill_window {
    size_t size;
    int64_t stride[2] RILL_ZERO;   /**< 1 for a convolution, and the window's size for pooling */
    int64_t padding[2] RILL_ZERO;  /**< at each end; for pooling, at most half the window */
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
