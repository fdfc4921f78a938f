/* The kernels that convolve, pool and resize. Their images have five axes. */
#include "graph/lower/images.h"

#include "graph/bridge/bridge.h"
#include "graph/lower/lowering.h"

static rill_operand whole_operand(struct lowering *l, const struct node *node, size_t i)
{
    if (i >= node->n_operands)
        return (rill_operand){0};
    const struct operand *x = &node->operands[i];
    return lower_operand(l, x, x->view.strides, x->view.rank);
}

static void add_work(struct lowering *l, const struct node *node, double elements)
{
    l->step->work +=
        (int64_t)MIN(elements * (double)dtypes[node->results->view.dtype].size, 0x1p50);
}

/* The operands are the values; and for a convolution the weights, and perhaps a bias. */
void lower_windows(struct lowering *l, const struct node *node)
{
    rill_windows w = image_detail_of(node->op)->windows;
    bool is_transposed = node->op->kind == RILL_KERNEL_CONV_TRANSPOSE;
    const struct view *given = &node->operands->view, *result = &node->results->view;
    const struct view *images = is_transposed ? result : given;
    const struct view *windows = is_transposed ? given : result;
    w.channels_last = bridge_stores_channels_last(node->device, node->op->kind);
    w.images = images->dims[0];
    w.channels = images->dims[1];
    w.outputs = windows->dims[1];
    w.values = whole_operand(l, node, 0);
    w.weights = whole_operand(l, node, 1);
    if (node->op->kind != RILL_KERNEL_INTEGER_CONV) /* that has zero points there */
        w.bias = whole_operand(l, node, 2);
    double terms = (double)view_count(windows);
    for (size_t i = 0; i < COUNT_OF(w.axes); i++)
        terms *= (double)w.axes[i].size;
    l->step->flops = node->n_operands > 1 ? 2 * terms * (double)node->operands[1].view.dims[1] : 0;
    /* A multiplication in a product costs an eighth of what reading an element does. */
    add_work(l, node, node->n_operands > 1 ? l->step->flops / 16 : terms);
    l->kernel->may_transform = node->may_transform;
    l->kernel->windows = KEEP(l, &w, 1);
}

/* Each element is read or written once for each tap of the filter along an axis. */
void lower_resize(struct lowering *l, const struct node *node)
{
    rill_resizing r = image_detail_of(node->op)->resizing;
    const struct view *x = &node->operands->view;
    r.images = x->dims[0];
    r.channels = x->dims[1];
    r.values = whole_operand(l, node, 0);
    double taps = r.filter == RILL_CUBIC ? 4 : r.filter == RILL_LINEAR ? 2 : 1;
    add_work(l, node, taps * (double)(view_count(x) + view_count(&node->results->view)));
    l->kernel->resizing = KEEP(l, &r, 1);
}
