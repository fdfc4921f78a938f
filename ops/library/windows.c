/* Convolution and pooling: a view of all the windows, and then a product or a reduction. */
#include "base/alloc.h"
#include "base/sized.h"
#include "ops/library/slices.h"
#include "ops/library/views.h"
#include "ops/weak.h"

ASSERT_NO_TAIL_PADDING(rill_window, groups);

/* A convolution copies its windows out, for as many images at a time as have this many elements:
 * enough to repay the ops, and in few enough parts for their buffers to be reused. */
enum { LEAST_COPIED = 1 << 19, MOST_COPIED = 1 << 23, FEW_PARTS = 24 };

/* A window along one axis. */
struct sweep {
    size_t axis;
    int64_t size, stride, dilation, padding, count;
};

/* The windows overlap, so their gradients are added. */
static rill_tensor *unfold_gradient(const struct backward *back)
{
    rill_scope *s = back->s;
    const struct sweep *w = back->memo;
    rill_tensor *x = back->inputs[0];
    rill_tensor *places = ADD(MUL(build_positions(s, RILL_SHAPE(w->size, 1)), WHOLE(w->dilation)),
                              MUL(build_positions(s, RILL_SHAPE(w->count)), WHOLE(w->stride)));
    rill_dims dims;
    rill_tensor *g =
        F(reshape, back->g, resized(&dims, tensor_shape(x), w->axis, w->size * w->count));
    return F(scatter_add, F(zeros_like, x), F(reshape, places, RILL_SHAPE(-1)), g,
             (int64_t)w->axis);
}

/* The axis becomes two: the place within the window, and the window's own. */
static rill_tensor *unfolded(rill_scope *s, rill_tensor *x, struct sweep w)
{
    if (is_error(x))
        return x;
    int64_t dims[MAX_RANK + 1], strides[MAX_RANK + 1];
    rill_shape shape = {x->rank + 1, dims};
    for (size_t i = 0; i < shape.rank; i++) {
        dims[i] = i == w.axis ? w.size : i == w.axis + 1 ? w.count : x->dims[i - (i > w.axis)];
        int64_t step = dims[i] == 1 ? 0 : i == w.axis ? w.dilation : i == w.axis + 1 ? w.stride : 1;
        strides[i] = x->strides[i - (i > w.axis)] * step;
    }
    if (check_shape(s, shape))
        return scope_fail(s);
    return record(s, build_view(s, x, shape, 0, strides), RULE(unfold_gradient, NO_VALUES), &x, 1,
                  &w, sizeof w);
}

/* [..., H, W] becomes [..., height, width, H', W']. */
static rill_tensor *windows_of(rill_scope *s, rill_tensor *x, const struct sweep sweeps[2],
                               double fill)
{
    rill_shape padding = RILL_SHAPE(sweeps[0].padding, sweeps[1].padding);
    x = unfolded(s, unfolded(s, F(pad, x, padding, padding, RILL_PAD_CONSTANT, fill), sweeps[1]),
                 sweeps[0]);
    return F(moveaxis, x, RILL_AXES(-2), RILL_AXES(-3));
}

static rill_status check_sweeps(rill_scope *s, const rill_tensor *x, const int64_t sizes[2],
                                const rill_window *window, bool pools, struct sweep sweeps[2])
{
    for (size_t i = 0; i < 2; i++) {
        struct sweep *w = &sweeps[i];
        int64_t usual_stride = pools ? sizes[i] : 1;
        *w = (struct sweep){
            .axis = x->rank - 2 + i,
            .size = sizes[i],
            .stride = window->stride[i] ? window->stride[i] : usual_stride,
            .dilation = window->dilation[i] ? window->dilation[i] : 1,
            .padding = window->padding[i],
        };
        bool sound = w->size > 0 && w->stride > 0 && w->dilation > 0 && w->padding >= 0 &&
                     MAX(MAX(w->size, w->stride), MAX(w->dilation, w->padding)) <= INT32_MAX &&
                     (!pools || 2 * w->padding <= w->size);
        int64_t room =
            sound ? x->dims[w->axis] + 2 * w->padding - (w->size - 1) * w->dilation - 1 : -1;
        if (room < 0)
            return refuse(s,
                          "a window of %" PRId64 " with stride %" PRId64 ", dilation %" PRId64
                          " and padding %" PRId64 " does not suit axis %zu of shape %s",
                          w->size, w->stride, w->dilation, w->padding, w->axis, SHAPE_OF(x));
        w->count = room / w->stride + 1;
    }
    return RILL_OK;
}

static rill_status read_window(const rill_window *given, rill_window *window)
{
    return sized_copy(window, sizeof *window, given ? given : RILL_WINDOW(.groups = 1),
                      "rill_window");
}

/* ---- Convolution ---- */

static rill_status check_channels(rill_scope *s, const rill_tensor *x, const rill_tensor *weights,
                                  const rill_tensor *bias, int64_t groups)
{
    if (groups < 1 || x->dims[1] % groups || weights->dims[0] % groups ||
        weights->dims[1] != x->dims[1] / groups)
        return refuse(s, "images of shape %s do not suit weights of shape %s in %" PRId64 " groups",
                      SHAPE_OF(x), SHAPE_OF(weights), groups);
    if (bias && !shape_equal(tensor_shape(bias), RILL_SHAPE(weights->dims[0])))
        return refuse(s, "a bias of shape %s does not suit weights of shape %s", SHAPE_OF(bias),
                      SHAPE_OF(weights));
    return RILL_OK;
}

/* With strides of 1, windows can run on past the ends of the rows, as if an image were one long
 * row. That computes a few positions too many, and makes long copies of short ones. A gradient
 * would multiply those positions by 0, and so turn an infinity into NaN. */
static bool may_run_on(rill_tensor *x, rill_tensor *weights, const struct sweep sweeps[2])
{
    return !is_recorded(x) && !is_recorded(weights) && sweeps[0].stride == 1 &&
           sweeps[1].stride == 1 && sweeps[1].count < 128 &&
           4 * (sweeps[1].size - 1) * sweeps[1].dilation <= sweeps[1].count;
}

/* `weights` is [groups, outputs, taps], and the result [images, groups, outputs, H', W']. */
static rill_tensor *convolved(rill_scope *s, rill_tensor *x, rill_tensor *weights,
                              rill_tensor *bias, const struct sweep sweeps[2])
{
    if (is_error(x) || is_error(weights))
        return is_error(x) ? x : weights;
    bool runs_on = may_run_on(x, weights, sweeps);
    int64_t images = x->dims[0], groups = weights->dims[0], height = sweeps[0].count;
    int64_t row = runs_on ? x->dims[3] + 2 * sweeps[1].padding : sweeps[1].count;
    int64_t positions = (height - 1) * row + sweeps[1].count;
    if (runs_on) {
        rill_shape padding = RILL_SHAPE(sweeps[0].padding, sweeps[1].padding);
        int64_t area = (x->dims[2] + 2 * sweeps[0].padding) * row;
        x = F(reshape, F(pad, x, padding, padding, RILL_PAD_CONSTANT, 0),
              RILL_SHAPE(images, x->dims[1], area));
        x = unfolded(
            s, x, (struct sweep){2, sweeps[0].size, 1, sweeps[0].dilation * row, 0, height * row});
        x = unfolded(s, x, (struct sweep){3, sweeps[1].size, 1, sweeps[1].dilation, 0, positions});
    } else {
        x = windows_of(s, x, sweeps, 0);
    }
    rill_tensor *y =
        F(matmul, weights, F(reshape, x, RILL_SHAPE(images, groups, weights->dims[2], positions)));
    y = bias ? ADD(y, F(reshape, bias, RILL_SHAPE(groups, weights->dims[1], 1))) : y;
    return runs_on ? unfolded(s, y, (struct sweep){3, height, 1, row, 0, sweeps[1].count})
                   : F(reshape, y, RILL_SHAPE(images, groups, weights->dims[1], height, row));
}

static rill_tensor *convolved_in_parts(rill_scope *s, rill_tensor *x, rill_tensor *weights,
                                       rill_tensor *bias, const struct sweep sweeps[2],
                                       int64_t images)
{
    size_t n = (size_t)MAX(CEIL_DIV(x->dims[0], images), 1);
    rill_tensor **parts = alloc_zeroed(n, sizeof(rill_tensor *), "a convolution");
    if (!parts)
        return scope_fail(s);
    for (size_t i = 0; i < n; i++) {
        size_t start = s->count;
        int64_t first = (int64_t)i * images;
        parts[i] = convolved(s, between(s, x, 0, first, MIN(first + images, x->dims[0])), weights,
                             bias, sweeps);
        rill_start(parts[i]); /* so that its windows can go */
        parts[i] = scope_keep_only(s, start, parts[i]);
    }
    rill_tensor *y = F(concat, parts, n, 0);
    free(parts);
    return y;
}

rill_tensor *rill_conv2d(rill_scope *s, rill_tensor *x, rill_tensor *weights, rill_tensor *bias,
                         const rill_window *window)
{
    rill_tensor *all[] = {x, weights, bias ? bias : x};
    rill_dtype dtype;
    rill_window settings;
    struct sweep sweeps[2];
    if (op_begin(s, &op_conv2d, all, 3) || check_promotion(s, all, 3, &dtype) ||
        check_dtype(s, NULL, dtype, KIND_FLOAT) || check_rank(s, x, 4, 4) ||
        check_rank(s, weights, 4, 4) || read_window(window, &settings))
        return op_fail(s);
    int64_t groups = settings.groups ? settings.groups : 1, outputs = weights->dims[0];
    if (check_channels(s, x, weights, bias, groups) ||
        check_sweeps(s, x, weights->dims + 2, &settings, false, sweeps))
        return op_fail(s);
    rill_shape shape = RILL_SHAPE(x->dims[0], outputs, sweeps[0].count, sweeps[1].count);
    if (check_shape(s, shape))
        return op_fail(s);
    int64_t taps = span(tensor_shape(weights), 1, 4);
    double copied = (double)groups * (double)taps * (double)span(shape, 2, 4);
    weights = F(reshape, WIDENED(weights, weak_room(all, 3, dtype)),
                RILL_SHAPE(groups, outputs / groups, taps));
    double each = fmin(fmax(copied * (double)x->dims[0] / FEW_PARTS, LEAST_COPIED), MOST_COPIED);
    rill_tensor *y =
        convolved_in_parts(s, x, weights, bias, sweeps, (int64_t)(each / (copied + 1)) + 1);
    return op_end(s, F(astype, F(reshape, y, shape), dtype));
}

/* ---- Pooling ---- */

/* [..., height, width, H', W'] becomes [..., height * width, H', W']. */
static rill_tensor *flattened(rill_scope *s, rill_tensor *windows)
{
    if (is_error(windows))
        return windows;
    rill_dims dims;
    dims_set(&dims, tensor_shape(windows));
    int64_t *last = dims.at + dims.rank-- - 4;
    last[0] *= last[1];
    last[1] = last[2];
    last[2] = last[3];
    return F(reshape, windows, dims_shape(&dims));
}

/* Unlike max, it gives all of the gradient to the first of equal values that is not padding. */
static rill_tensor *first_largest(rill_scope *s, rill_tensor *x, rill_tensor *windows,
                                  const struct sweep sweeps[2])
{
    windows = flattened(s, windows);
    rill_tensor *places = F(argmax, windows, -3, true);
    if (sweeps[0].padding || sweeps[1].padding) {
        rill_dims dims;
        dims_set(&dims, tensor_shape(x));
        for (size_t i = 0; i < sweeps[0].axis; i++)
            dims.at[i] = 1;
        rill_tensor *inside = windows_of(s, F(ones, RILL_BOOL, dims_shape(&dims)), sweeps, 0);
        places = IF(EQ(F(take_along_axis, windows, places, -3), N(-INFINITY)),
                    F(argmax, flattened(s, inside), -3, true), places);
    }
    return F(squeeze, F(take_along_axis, windows, places, -3), RILL_AXES(-3));
}

static rill_tensor *pool(rill_scope *s, const struct op *op, rill_tensor *x, const int64_t sizes[2],
                         const rill_window *window)
{
    rill_window settings;
    struct sweep sweeps[2];
    if (op_begin(s, op, &x, 1) || check_rank(s, x, 2, MAX_RANK - 2) ||
        read_window(window, &settings) || check_sweeps(s, x, sizes, &settings, true, sweeps))
        return op_fail(s);
    if (op == &op_avg_pool2d)
        return op_end(s, F(mean, windows_of(s, x, sweeps, 0), RILL_AXES(-4, -3), false));
    rill_tensor *windows = windows_of(s, x, sweeps, -INFINITY);
    return op_end(s, is_recorded(windows) ? first_largest(s, x, windows, sweeps)
                                          : F(max, windows, RILL_AXES(-4, -3), false));
}

rill_tensor *rill_max_pool2d(rill_scope *s, rill_tensor *x, int64_t height, int64_t width,
                             const rill_window *window)
{
    return pool(s, &op_max_pool2d, x, (int64_t[]){height, width}, window);
}

rill_tensor *rill_avg_pool2d(rill_scope *s, rill_tensor *x, int64_t height, int64_t width,
                             const rill_window *window)
{
    return pool(s, &op_avg_pool2d, x, (int64_t[]){height, width}, window);
}
