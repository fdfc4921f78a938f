/* Convolution and pooling. */
#include "onnx/ops/shared.h"

enum { NOT_SET, VALID, SAME_UPPER, SAME_LOWER };

static int64_t reach(const rill_conv_options *how, size_t axis, int64_t window)
{
    return onnx_times(window - 1, how->dilation[axis]) + 1;
}

static void share_padding(struct onnx_call *c, rill_conv_options *how, size_t axis, int64_t total)
{
    how->pad_before[axis] = INT("auto_pad") == SAME_UPPER ? total / 2 : total - total / 2;
    how->pad_after[axis] = total - how->pad_before[axis];
}

bool onnx_window(struct onnx_call *c, rill_shape image, rill_shape window, rill_conv_options *how)
{
    struct onnx_list strides = LIST("strides"), dilations = LIST("dilations"), pads = LIST("pads");
    size_t n = window.rank;
    *how = (rill_conv_options){sizeof *how, .groups = INT("group")};
    if (n < 1 || n > 3 || image.rank != n)
        REFUSE("a window of shape %s over an image of shape %s: both need the same 1 to 3 axes",
               SHAPE_TEXT(window), SHAPE_TEXT(image));
    if ((strides.n && strides.n != n) || (dilations.n && dilations.n != n) ||
        (pads.n && pads.n != 2 * n))
        REFUSE("its strides, dilations or pads do not suit %zu axes", n);
    for (size_t i = 0; i < n && !c->error; i++) {
        int64_t stride = how->stride[i] = strides.n ? strides.at[i] : 1;
        how->dilation[i] = dilations.n ? dilations.at[i] : 1;
        if (stride < 1 || how->dilation[i] < 1 || window.dims[i] < 1 ||
            (HAS("group") && !how->groups)) {
            REFUSE("its window, strides, dilations and groups must be 1 or more");
        } else if (INT("auto_pad") >= SAME_UPPER) {
            int64_t last = (CEIL_DIV(image.dims[i], stride) - 1) * stride;
            share_padding(c, how, i, MAX(last + reach(how, i, window.dims[i]) - image.dims[i], 0));
        } else if (pads.n && INT("auto_pad") == NOT_SET) {
            how->pad_before[i] = pads.at[i];
            how->pad_after[i] = pads.at[n + i];
        }
    }
    return !c->error;
}

int64_t onnx_places(const rill_conv_options *how, size_t axis, int64_t size, int64_t window)
{
    int64_t room = size + how->pad_before[axis] + how->pad_after[axis] - reach(how, axis, window);
    return room < 0 ? 0 : room / how->stride[axis] + 1;
}

static rill_shape image_of(const rill_tensor *x)
{
    return onnx_sizes(x, 2, RANK(x));
}

/* ---- Convolution ---- */

bool onnx_convolution(struct onnx_call *c, rill_tensor *x, rill_tensor *w, rill_conv_options *how)
{
    struct onnx_list window = LIST("kernel_shape");
    if (window.n && !rill_shape_equal(AS_SHAPE(window), image_of(w)))
        REFUSE("its kernel_shape is not that of its weights, %s", SHAPE_TEXT(SHAPE(w)));
    return onnx_window(c, image_of(x), image_of(w), how);
}

/* Without the taps that read only padding, as those of a wide dilation may on a small image. */
static rill_tensor *cropped(struct onnx_call *c, rill_tensor *w, rill_conv_options *how)
{
    bool is_cropped = false;
    for (size_t i = 0; i + 2 < (size_t)RANK(X); i++) {
        int64_t axis = 2 + (int64_t)i, taps = DIM(w, axis), dilation = how->dilation[i];
        if (MIN(dilation, how->stride[i]) < 1 || MIN(how->pad_before[i], how->pad_after[i]) < 0 ||
            MAX(how->pad_before[i], how->pad_after[i]) > INT32_MAX)
            continue; /* for the op to judge */
        int64_t last_window = (onnx_places(how, i, DIM(X, axis), taps) - 1) * how->stride[i];
        int64_t end = (DIM(X, axis) - 1 + how->pad_before[i]) / dilation + 1;
        int64_t before = MIN(CEIL_DIV(MAX(how->pad_before[i] - last_window, 0), dilation),
                             how->pad_before[i] / dilation);
        int64_t after = MAX(MIN(taps - end, how->pad_after[i] / dilation), 0);
        if (last_window < 0 || before + after == 0 || before + after >= taps)
            continue;
        w = F(narrow, w, axis, before, taps - after);
        how->pad_before[i] -= before * dilation;
        how->pad_after[i] -= after * dilation;
        is_cropped = true;
    }
    return is_cropped ? F(reshape, VIEW(w, COUNT(w)), SHAPE(w)) : w;
}

/* In ONNX Runtime's fused form, a fourth input is added before an activation. */
static rill_tensor *conv(struct onnx_call *c)
{
    const struct onnx_attribute *given = onnx_attribute(c->node, "activation_params");
    size_t n = given ? given->count : 0;
    rill_conv_options how;
    if (!onnx_convolution(c, X, IN(1), &how))
        return c->error;
    rill_tensor *w = onnx_may_transform(c->model) ? cropped(c, IN(1), &how) : IN(1);
    return onnx_then_activate(c, onnx_plus(c, F(conv, X, w, IN(2), &how), IN(3)),
                              n > 0 ? given->reals[0] : NAN, n > 1 ? given->reals[1] : NAN);
}

/* If the size of the result is given or implied, that decides the padding. */
static rill_tensor *conv_transpose(struct onnx_call *c)
{
    struct onnx_list extra = LIST("output_padding"), sizes = LIST("output_shape");
    rill_shape image = image_of(X);
    rill_conv_options how;
    if (!onnx_convolution(c, X, IN(1), &how) || (extra.n && extra.n != image.rank) ||
        (sizes.n && sizes.n != image.rank && sizes.n != image.rank + 2))
        return REFUSE("its output_padding or output_shape does not suit %zu axes", image.rank);
    for (size_t i = 0; i < image.rank; i++) {
        how.output_padding[i] = extra.n ? extra.at[i] : 0;
        if (!sizes.n && INT("auto_pad") < SAME_UPPER)
            continue;
        int64_t whole = onnx_times(image.dims[i] - 1, how.stride[i]) + how.output_padding[i] +
                        reach(&how, i, DIM(IN(1), 2 + (int64_t)i));
        int64_t wanted = sizes.n ? sizes.at[sizes.n - image.rank + i]
                                 : MIN(onnx_times(image.dims[i], how.stride[i]), whole);
        share_padding(c, &how, i, MAX(whole - wanted, 0));
        how.output_padding[i] += MAX(wanted - whole, 0);
    }
    return F(conv_transpose, X, IN(1), IN(2), &how);
}

static rill_tensor *causal_conv(struct onnx_call *c)
{
    int64_t dilation = INT("dilation"), history = onnx_times(DIM(IN(1), 2) - 1, dilation);
    if (!HAS_RANK(X, 3, 3) || !HAS_RANK(IN(1), 3, 3) || dilation < 1 || history < 0)
        return REFUSE("its window and dilation must be 1 or more");
    rill_tensor *all = IN(3) ? JOINED(2, IN(3), X) : onnx_padded(c, X, 2, history, 0, 0);
    if (DIM(all, 2) != DIM(X, 2) + history)
        return DTYPE(all) ? REFUSE("its state should have %" PRId64 " steps", history) : all;
    c->out[1] = F(narrow, all, 2, DIM(X, 2), DIM(all, 2));
    if (!COUNT(X))
        return X;
    rill_tensor *y =
        F(conv, all, IN(1), IN(2), RILL_CONV(.dilation = {dilation}, .groups = DIM(X, 1)));
    return INT("activation") ? F(silu, y) : y;
}

/* ---- Pooling ---- */

static bool pooling(struct onnx_call *c, rill_shape *window, rill_pool_options *pool)
{
    struct onnx_list sizes = LIST("kernel_shape");
    rill_conv_options how;
    if (!onnx_window(c, image_of(X), *window = AS_SHAPE(sizes), &how))
        return false;
    *pool = (rill_pool_options){sizeof *pool, .ceil_mode = INT("ceil_mode") != 0};
    memcpy(pool->stride, how.stride, sizeof how.stride);
    memcpy(pool->dilation, how.dilation, sizeof how.dilation);
    memcpy(pool->pad_before, how.pad_before, sizeof how.pad_before);
    memcpy(pool->pad_after, how.pad_after, sizeof how.pad_after);
    return true;
}

/* Counted over all of X, and perhaps with each image's axes in reverse. */
static rill_tensor *maxima_places(struct onnx_call *c, rill_shape window,
                                  const rill_pool_options *how)
{
    rill_tensor *at = F(argmax_pool, X, window, how);
    if (INT("storage_order")) {
        rill_tensor *rest = at;
        for (int64_t axis = RANK(X) - 1; axis >= 2; axis--) {
            rill_tensor *size = N(DIM(X, axis)), *own = F(remainder, rest, size);
            at = axis == RANK(X) - 1 ? own : ADD(MUL(at, size), own);
            rest = F(floor_divide, rest, size);
        }
    }
    rill_tensor *starts = MUL(POSITIONS(onnx_span(X, 0, 2)), N(onnx_span(X, 2, RANK(X))));
    return ADD(at, RESHAPED(starts, onnx_sizes(X, 0, 2), {window.rank, (int64_t[]){1, 1, 1}}));
}

static rill_tensor *max_pool(struct onnx_call *c)
{
    rill_shape window;
    rill_pool_options how;
    if (!pooling(c, &window, &how))
        return c->error;
    if (WANTS(1)) {
        c->out[1] = maxima_places(c, window, &how);
        c->flags = 0; /* they count the rows before */
    }
    return F(max_pool, X, window, &how);
}

static rill_tensor *average_pool(struct onnx_call *c)
{
    rill_shape window;
    rill_pool_options how;
    if (!pooling(c, &window, &how))
        return c->error;
    how.exclude_padding = !INT("count_include_pad");
    return F(avg_pool, X, window, &how);
}

static rill_tensor *powers(struct onnx_call *c)
{
    return INT("p") == 2 ? F(square, X) : F(pow, F(abs, X), N(INT("p")));
}

static rill_tensor *root(struct onnx_call *c, rill_tensor *sums)
{
    return INT("p") == 2 ? F(sqrt, sums) : F(pow, sums, N(1 / (double)INT("p")));
}

/* A sum is an average times the window's size, if what overhangs is padding too. */
static rill_tensor *lp_pool(struct onnx_call *c)
{
    rill_shape window;
    rill_pool_options how;
    if (!pooling(c, &window, &how))
        return c->error;
    rill_tensor *x = powers(c), *shaped = F(avg_pool, x, window, &how);
    for (size_t i = 0; DTYPE(shaped) && i < window.rank; i++) {
        int64_t axis = 2 + (int64_t)i, last = (DIM(shaped, axis) - 1) * how.stride[i];
        int64_t end = last + (window.dims[i] - 1) * how.dilation[i] + 1;
        how.pad_after[i] = MAX(end - how.pad_before[i] - DIM(X, axis), 0);
    }
    how.ceil_mode = 0;
    return root(c, MUL(F(avg_pool, x, window, &how), N((double)rill_shape_count(window))));
}

static rill_tensor *global_pool(struct onnx_call *c)
{
    int64_t axes[MAX_RANK];
    for (int64_t i = 2; i < RANK(X); i++)
        axes[i - 2] = i;
    rill_axes image = {image_of(X).rank, axes};
    return c->node->op->reduce ? c->node->op->reduce(c->s, X, image, true)
                               : root(c, F(sum, powers(c), image, true));
}

static rill_tensor *max_unpool(struct onnx_call *c)
{
    struct onnx_list window = LIST("kernel_shape"), given = INTEGERS(IN(2));
    rill_dims dims = onnx_dims(X);
    rill_conv_options how;
    if (!onnx_window(c, image_of(X), AS_SHAPE(window), &how))
        return c->error;
    for (size_t i = 0; i < window.n; i++)
        dims.at[2 + i] = onnx_times(dims.at[2 + i] - 1, how.stride[i]) + window.at[i] -
                         how.pad_before[i] - how.pad_after[i];
    rill_tensor *y = F(zeros, DTYPE(X), given.n ? AS_SHAPE(given) : DIMS(dims));
    return F(reshape, F(scatter, VIEW(y, COUNT(y)), VIEW(IN(1), COUNT(X)), VIEW(X, COUNT(X)), 0),
             SHAPE(y));
}

/* Each column is added into a padded image, at the place of its window. */
static rill_tensor *columns_to_image(struct onnx_call *c)
{
    struct onnx_list image = INTEGERS(IN(1)), window = INTEGERS(IN(2));
    rill_conv_options how;
    if (rill_shape_count(AS_SHAPE(image)) < 0)
        return onnx_keep_last_error(c);
    if (!HAS_RANK(X, 3, 3) || !onnx_window(c, AS_SHAPE(image), AS_SHAPE(window), &how))
        return c->error;
    int64_t n = (int64_t)image.n, padded[3], size = 1;
    rill_tensor *at = F(zeros, RILL_INT64, RILL_SHAPE_SCALAR);
    for (int64_t i = 0; i < n; i++) {
        int64_t extent = MIN(image.at[i], MAX_ELEMENTS);
        int64_t places = onnx_places(&how, (size_t)i, extent, window.at[i]);
        size = onnx_times(size, padded[i] = extent + how.pad_before[i] + how.pad_after[i]);
        rill_tensor *taps =
            onnx_along(c, MUL(POSITIONS(window.at[i]), N(how.dilation[i])), i, 2 * n);
        rill_tensor *starts = onnx_along(c, MUL(POSITIONS(places), N(how.stride[i])), n + i, 2 * n);
        at = ADD(MUL(at, N(padded[i])), ADD(taps, starts));
    }
    int64_t channels = onnx_share(c, DIM(X, 1), onnx_span(at, 0, n), "places in a block");
    rill_tensor *y = F(scatter_add, F(zeros, DTYPE(X), RILL_SHAPE(DIM(X, 0), channels, size)),
                       VIEW(at, COUNT(at)), VIEW(X, DIM(X, 0), channels, COUNT(at)), 2);
    y = RESHAPED(y, RILL_SHAPE(DIM(X, 0), channels), {image.n, padded});
    for (int64_t i = 0; i < n; i++)
        y = onnx_padded(c, y, 2 + i, -how.pad_before[i], -how.pad_after[i], 0);
    return y;
}

#define POOL_RULES WINDOW_RULES, A_FLAG("ceil_mode", 0)

/* clang-format off */
const struct onnx_op onnx_window_ops[] = {
    {"AveragePool", 1, "T", 1, average_pool, BATCHED, RULES(POOL_RULES, A_FLAG("count_include_pad", 0))},
    {"CausalConvWithState", 27, "TTtt", 2, causal_conv, BATCHED | WIDENS,
     RULES(AN_INT("dilation", 1), A_CHOICE("activation", "none|silu|swish"))},
    {"Col2Im", 18, "TVV", 1, columns_to_image, BATCHED, RULES(WINDOW_RULES)},
    {"Conv", 1, "TTt", 1, conv, BATCHED | WIDENS, RULES(CONV_RULES)},
    {"ConvTranspose", 1, "TTt", 1, conv_transpose, BATCHED | WIDENS,
     RULES(CONV_RULES, A_LIST("output_padding"), A_LIST("output_shape"))},
    {"GlobalAveragePool", 1, "T", 1, global_pool, BATCHED, .reduce = rill_mean},
    {"GlobalLpPool", 2, "T", 1, global_pool, BATCHED | WIDENS, RULES(AN_INT("p", 2))},
    {"GlobalMaxPool", 1, "T", 1, global_pool, BATCHED, .reduce = rill_max},
    {"LpPool", 2, "T", 1, lp_pool, BATCHED | WIDENS, RULES(POOL_RULES, AN_INT("p", 2))},
    {"MaxPool", 1, "T", 2, max_pool, BATCHED, RULES(POOL_RULES, A_FLAG("storage_order", 0))},
    {"MaxUnpool", 9, "TTv", 1, max_unpool, 0, RULES(WINDOW_RULES)},
    {MS "FusedConv", 1, "TTtt", 1, conv, BATCHED | WIDENS,
     RULES(CONV_RULES, {"activation", ONNX_STRING}, {"activation_params", ONNX_FLOATS}),
     onnx_lacks_activation},
    {0},
};
/* clang-format on */
