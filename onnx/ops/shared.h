/* What one family of ops lends to others. */
#ifndef ONNX_OPS_SHARED_H
#define ONNX_OPS_SHARED_H

#include "onnx/ops/op.h"

/* Each family's rows, which end with one that has no name. */
#define ONNX_FAMILIES(FAMILY)                           \
    FAMILY(elementwise, "Arithmetic, logic and casts")  \
    FAMILY(activation, "Activations")                   \
    FAMILY(creation, "Making tensors")                  \
    FAMILY(shape, "Shapes")                             \
    FAMILY(indexing, "Indexing")                        \
    FAMILY(searching, "Searching")                      \
    FAMILY(reduction, "Reductions and losses")          \
    FAMILY(product, "Products")                         \
    FAMILY(norm, "Normalization")                       \
    FAMILY(window, "Convolution and pooling")           \
    FAMILY(resize, "Resizing")                          \
    FAMILY(sampling, "Sampling images")                 \
    FAMILY(detection, "Detection")                      \
    FAMILY(attention, "Attention")                      \
    FAMILY(fused_attention, "ONNX Runtime's attention") \
    FAMILY(recurrent, "Recurrent layers")               \
    FAMILY(quantized, "Quantized arithmetic")           \
    FAMILY(signal, "Signals")                           \
    FAMILY(random, "Random numbers")                    \
    FAMILY(sequence, "Sequences and optional values")   \
    FAMILY(classic, "Classic machine learning")         \
    FAMILY(control, "Branches and loops")

#define DECLARE_FAMILY(name, title) extern const struct onnx_op onnx_##name##_ops[];
ONNX_FAMILIES(DECLARE_FAMILY)

#define MS "com.microsoft."

/* ---- activations.c ---- */

/* The row of an activation that an attribute names, or NULL. Its rules are its parameters. */
const struct onnx_op *onnx_activation(const char *name);

/* The one that a fused op's "activation" names, if any. A parameter of NAN has its default. */
rill_tensor *onnx_then_activate(struct onnx_call *c, rill_tensor *x, double alpha, double beta);
const char *onnx_lacks_activation(const struct onnx_node *node);

/* ---- indexing.c ---- */

/* int64 from 0. One that is outside the axis is an error when it runs. */
rill_tensor *onnx_checked_indices(struct onnx_call *c, rill_tensor *indices, int64_t size);

/* ---- shapes.c ---- */

/* Each row's first `lengths` steps, in reverse, for `x` of shape [steps, rows, ...]. */
rill_tensor *onnx_reversed(struct onnx_call *c, rill_tensor *x, rill_tensor *lengths);

/* ---- windows.c ---- */

#define WINDOW_RULES                                                               \
    A_CHOICE("auto_pad", "NOTSET|VALID|SAME_UPPER|SAME_LOWER"), A_LIST("strides"), \
        A_LIST("dilations"), A_LIST("pads"), A_LIST("kernel_shape")
#define CONV_RULES WINDOW_RULES, AN_INT("group", 1)

/* From those attributes, for a window of these sizes over an image of those, which have as many
 * axes. False after a mistake. */
bool onnx_window(struct onnx_call *c, rill_shape image, rill_shape window, rill_conv_options *how);

/* The same for images and weights. */
bool onnx_convolution(struct onnx_call *c, rill_tensor *x, rill_tensor *w, rill_conv_options *how);

/* How many places the window has along an axis of this size. */
int64_t onnx_places(const rill_conv_options *how, size_t axis, int64_t size, int64_t window);

/* ---- attention.c ---- */

/* Tensors are [batch, heads, positions, size], and the keys may have fewer heads than the queries.
 * All but the first three may be NULL. */
struct onnx_attention {
    rill_tensor *q, *k, *v;
    rill_tensor *bias, *seen; /* floats and bools that broadcast to the scores */
    rill_tensor *first;       /* the position of the first query: one, or one for each batch; 0 */
    rill_tensor *length;      /* how many keys are in use, for each batch */
    rill_tensor *sink;        /* for each head, the score of one more key, whose value is 0 */
    bool is_causal;
    bool ends_together;  /* the last query is at the last key that is in use */
    int64_t left, right; /* 1 more than how far a query sees; 0 for no limit */
    double scale, softcap;
    enum { NO_SCORES, RAW_SCORES, CAPPED_SCORES, MASKED_SCORES, WEIGHTS } shows;
    rill_tensor **shown;
};

rill_tensor *onnx_attend(struct onnx_call *c, struct onnx_attention a);

/* From [batch, positions, heads * size], unless it has four axes already; and back. */
rill_tensor *onnx_heads(struct onnx_call *c, rill_tensor *x, int64_t heads);
rill_tensor *onnx_merged_heads(struct onnx_call *c, rill_tensor *x);

/* Turns the first pairs of each head by angles that are [batch or 1, positions, pairs]. */
rill_tensor *onnx_rotated(struct onnx_call *c, rill_tensor *x, rill_tensor *cosines,
                          rill_tensor *sines, bool is_interleaved);

/* ---- repeat.c ---- */

enum { ONNX_LOOP_ROOM = 5 };

/* A loop of a known number of steps. Entries of its lists may be NULL. The first axis of a history
 * or a sequence is the steps. */
struct onnx_loop {
    rill_tensor *carried[ONNX_LOOP_ROOM], *histories[ONNX_LOOP_ROOM];
    rill_tensor *sequences[ONNX_LOOP_ROOM], *fixed[ONNX_LOOP_ROOM];
    /* Given an entry of each sequence, it replaces the carried tensors with others like them, and
     * makes an entry for each history. */
    void (*step)(struct onnx_call *c, struct onnx_loop *loop, rill_tensor *const now[],
                 rill_tensor *made[]);
    const void *context;
};

void onnx_repeat(struct onnx_call *c, struct onnx_loop *loop, int64_t steps);

/* ---- quantized.c ---- */

/* Floats times quantized weights, with the floats quantized on the way. */
rill_tensor *onnx_dynamic_matmul(struct onnx_call *c, rill_tensor *x, rill_tensor *w,
                                 rill_tensor *scale, rill_tensor *zero);

/* ---- sequences.c ---- */

/* A sequence is a variant of rank 0, so that it has a slot and a lifetime like any other value. */
rill_tensor *onnx_sequence(struct onnx_call *c, rill_tensor *const items[], size_t n);
rill_tensor *onnx_appended(struct onnx_call *c, rill_tensor *sequence, rill_tensor *item);

/* They last until the sequence ends, or is appended to. */
rill_tensor *const *onnx_items(struct onnx_call *c, rill_tensor *sequence, size_t *n);

#endif
