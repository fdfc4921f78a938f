/* Tensors and shapes as text, whatever the locale or the rounding mode.
 *
 * Undo each text with free(). Those that show values wait for them, as rill_read() does. A text
 * past 1 GiB is RILL_ERR_LIMIT.
 */
#ifndef RILL_TEXT_H
#define RILL_TEXT_H

#include <rill/tensor.h>

RILL_BEGIN_DECLS

typedef struct rill_describe_options {
    size_t size;
    size_t line_width RILL_ZERO;  /**< 80 */
    size_t edge_count RILL_ZERO;  /**< items kept at each end of a summarised axis; 3 */
    uint32_t summarize RILL_ZERO; /**< 1 puts "..." for the middle of long axes */
    uint32_t one_line RILL_ZERO;  /**< 1 gives every element, with no padding or line breaks */
} rill_describe_options;

#define RILL_DESCRIBE_OPTIONS(...) RILL_SIZED(rill_describe_options, __VA_ARGS__)

/** The values, in aligned rows. With NULL options, it summarises above 1,000 elements. */
RILL_API char *rill_describe(rill_tensor *t, const rill_describe_options *options);

typedef enum rill_summary_style {
    RILL_SUMMARY_CLASSIC = 0, /**< the first `max` elements: [0 1 2][3...]... */
    RILL_SUMMARY_EDGES = 1    /**< `max` items at each end of each axis: [[0 1 ... 8 9]] */
} rill_summary_style;

/** TensorFlow's SummarizeValue. A negative `max` means all. */
RILL_API char *rill_summarize(rill_tensor *t, int64_t max, rill_summary_style style);

/** `Tensor<type: float shape: [4,3] values: [0 1 2]...>`. A `max` of 0 leaves out the values. */
RILL_API char *rill_debug_string(rill_tensor *t, int64_t max);

/** The ops that are still held back beneath `t`, one to a line, operands first. */
RILL_API char *rill_pending_text(rill_tensor *t);

/** The same value, with a label that shows in the trace and in rill_pending_text(). */
RILL_API rill_tensor *rill_annotate(rill_scope *s, rill_tensor *x, const char *label);

/** The shape and label of each annotated tensor among those that rill_pending_text() lists. */
RILL_API char *rill_annotations(rill_tensor *t);

typedef enum rill_shape_style {
    RILL_SHAPE_SPACED = 0,  /**< [2, 3] */
    RILL_SHAPE_COMPACT = 1, /**< [2,3] */
    RILL_SHAPE_PROTO = 2    /**< dim { size: 2 } dim { size: 3 } */
} rill_shape_style;

/** The sizes, in that style. */
RILL_API char *rill_shape_text(rill_shape shape, rill_shape_style style);

/** Such as [[2,3], []]. */
RILL_API char *rill_shapes_text(const rill_shape shapes[], size_t n, rill_shape_style style);

RILL_END_DECLS
#endif
