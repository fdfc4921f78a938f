/* Pooling: reductions over a view of the windows, which copies none of them out. */
#include "base/sized.h"
#include "ops/library/reductions.h"
#include "ops/library/slices.h"
#include "ops/library/views.h"
#include "ops/library/windows/kinds.h"
#include "ops/library/windows/phases.h"
#include "ops/record.h"

ASSERT_NO_TAIL_PADDING(rill_pool_options, exclude_padding);

/* The same windows, less the taps that are padding in every one of them. One tap always stays. */
static rill_window_axis trimmed(rill_window_axis axis)
{
    int64_t last_start = (axis.output - 1) * axis.stride - axis.before;
    int64_t first = MIN(MAX(divide_up(-last_start, axis.dilation), 0), axis.size - 1);
    int64_t end = MIN(divide_up(axis.input + axis.before, axis.dilation), axis.size);
    axis.size = MAX(end - first, 1);
    axis.before -= first * axis.dilation;
    return axis;
}

/* Where each window starts, along the image's axis `i`. */
static rill_tensor *window_starts(rill_scope *s, const rill_window_axis *axis, size_t i)
{
    rill_shape shape = {WINDOW_AXES - i, (int64_t[]){axis->output, 1, 1}};
    return SUB(MUL(build_positions(s, shape), WHOLE(axis->stride)), WHOLE(axis->before));
}

static rill_tensor *pooled(rill_scope *s, rill_kernel_kind kind, rill_tensor *x,
                           const rill_windows *p, struct rule rule)
{
    rill_shape shape = RILL_SHAPE(x->dims[0], x->dims[1], EACH_AXIS(p->axes, output));
    return record(s, image_kernel(s, kind, p, sizeof *p, shape, &x, 1), rule, &x, 1, p, sizeof *p);
}

/* ---- Reducing windows ---- */

typedef rill_tensor *reduction_fn(rill_scope *s, rill_tensor *x, rill_axes axes, bool keepdims);

/* A window of up to this many taps is small; so is an overlap of this many windows. */
enum { FEW = 9 };

/* One map of a few views is up to twice as fast as a reduction, whose rows are short. */
static rill_tensor *largest_of_few(rill_scope *s, rill_tensor *windows)
{
    rill_shape shape = RILL_SHAPE(windows->dims[0], windows->dims[1], windows->dims[5],
                                  windows->dims[6], windows->dims[7]);
    const int64_t *at = windows->strides, strides[] = {at[0], at[1], at[5], at[6], at[7]};
    rill_tensor *y = NULL;
    for (int64_t tap = 0; tap < span(tensor_shape(windows), 2, IMAGE_RANK); tap++) {
        int64_t row = tap / windows->dims[4];
        int64_t shift = row / windows->dims[3] * at[2] + row % windows->dims[3] * at[3] +
                        tap % windows->dims[4] * at[4];
        rill_tensor *values = build_view(s, windows, shape, shift, strides);
        y = y ? F(maximum, y, values) : values;
    }
    return y;
}

static rill_tensor *reduced_at_once(rill_scope *s, rill_tensor *x,
                                    rill_window_axis axes[WINDOW_AXES], reduction_fn *reduce,
                                    double fill)
{
    x = windows_padded(s, x, axes, fill, NULL);
    if (is_error(x) || is_pointwise(axes))
        return x;
    rill_tensor *windows = windows_view(s, x, axes);
    enum { REPAYS_ITS_OPS = 1024 }; /* results */
    bool suits_a_map =
        reduce == rill_max && !is_error(windows) &&
        span(tensor_shape(windows), 2, IMAGE_RANK) <= FEW &&
        tensor_count(windows) >= REPAYS_ITS_OPS * span(tensor_shape(windows), 2, IMAGE_RANK);
    return suits_a_map ? largest_of_few(s, windows) : reduce(s, windows, RILL_AXES(2, 3, 4), false);
}

static rill_tensor *reduced_along(rill_scope *s, rill_tensor *x, size_t i, rill_window_axis axis,
                                  reduction_fn *reduce, double fill)
{
    rill_window_axis axes[WINDOW_AXES];
    for (size_t j = 0; j < WINDOW_AXES; j++)
        axes[j] = j == i ? axis : (rill_window_axis){x->dims[2 + j], x->dims[2 + j], 1, 1, 1};
    return reduced_at_once(s, x, axes, reduce, fill);
}

/* Going along each axis in turn reads far less if the windows overlap a lot, and stores far less if
 * they are mostly padding. */
static bool is_best_separated(const rill_window_axis axes[WINDOW_AXES])
{
    int64_t overlap = 1;
    double padded = 1, inputs = 1, outputs = 1;
    for (const rill_window_axis *axis = axes; axis < axes + WINDOW_AXES; axis++) {
        overlap *= MIN(CEIL_DIV(axis->size, axis->stride), FEW + 1);
        padded *= (double)extent_of(axis);
        inputs *= (double)axis->input;
        outputs *= (double)axis->output;
    }
    return overlap > FEW || padded > 2 * (inputs + outputs);
}

/* Axes that shrink go first, so nothing is larger than both `x` and the result. */
static rill_tensor *reduced(rill_scope *s, rill_tensor *x,
                            const rill_window_axis given[WINDOW_AXES], reduction_fn *reduce,
                            double fill)
{
    size_t start = s->count;
    rill_window_axis axes[] = {trimmed(given[0]), trimmed(given[1]), trimmed(given[2])};
    if (!is_best_separated(axes))
        return scope_keep_only(s, start, reduced_at_once(s, x, axes, reduce, fill));
    for (int grows = 0; grows < 2; grows++)
        for (size_t i = 0; i < WINDOW_AXES && !is_error(x); i++)
            if ((axes[i].output > axes[i].input) == grows && !is_pointwise_along(&axes[i]))
                x = scope_keep_only(s, start, reduced_along(s, x, i, axes[i], reduce, fill));
    return x;
}

/* ---- Maxima ---- */

struct search {
    rill_tensor *x;
    const rill_windows *pooling;
};

/* For taps below `limit`. A division is slow, and a multiplication is exact for small ones. */
static rill_tensor *quotient(rill_scope *s, rill_tensor *taps, int64_t divisor, int64_t limit)
{
    if (limit > 1 << 16)
        return F(floor_divide, taps, WHOLE(divisor));
    return F(bitwise_right_shift, MUL(taps, WHOLE(CEIL_DIV(INT64_C(1) << 32, divisor))), WHOLE(32));
}

/* How far into the image each of these taps is from its window's start. The taps are counted in
 * row-major order, so each whole row of them adds a jump to the start of the next. */
static rill_tensor *tap_offsets(rill_scope *s, rill_tensor *taps,
                                const rill_window_axis axes[WINDOW_AXES])
{
    int64_t all = axes[0].size * axes[1].size * axes[2].size, inner = axes[2].size;
    uint64_t pitch = 1, step = (uint64_t)axes[2].dilation; /* these may wrap, as the sum does */
    rill_tensor *offsets = MUL(taps, WHOLE(step));
    for (size_t i = WINDOW_AXES - 1; i > 0 && inner < all; inner *= axes[--i].size) {
        uint64_t row = step * (uint64_t)axes[i].size;
        pitch *= (uint64_t)axes[i].input;
        step = pitch * (uint64_t)axes[i - 1].dilation;
        offsets = ADD(offsets, MUL(quotient(s, taps, inner, all), WHOLE(step - row)));
    }
    return offsets;
}

/* The place in the image of each window's first tap, wherever that is; and of its first that is not
 * padding, or -1. */
static void find_firsts(rill_scope *s, const rill_window_axis axes[WINDOW_AXES],
                        rill_tensor **starts, rill_tensor **firsts)
{
    *starts = *firsts = NULL;
    for (size_t i = 0; i < WINDOW_AXES; i++) {
        const rill_window_axis *axis = &axes[i];
        if (i + 1 < WINDOW_AXES && axis->input == 1 && is_pointwise_along(axis))
            continue;
        rill_tensor *start = window_starts(s, axis, i), *first = start, *input = WHOLE(axis->input);
        if (axis->before > 0)
            first = F(maximum, start,
                      axis->dilation > 1 ? F(remainder, start, WHOLE(axis->dilation)) : WHOLE(0));
        rill_tensor *end = F(minimum, ADD(start, WHOLE(reach_of(axis))), input);
        rill_tensor *is_inside = F(less, first, end);
        if (*starts) {
            is_inside = AND(is_inside, F(greater_equal, *firsts, WHOLE(0)));
            first = ADD(MUL(*firsts, input), first);
            start = ADD(MUL(*starts, input), start);
        }
        *starts = start;
        *firsts = IF(is_inside, first, WHOLE(-1));
    }
}

static rill_tensor *places_tile(rill_scope *s, const struct tile *tile, const void *context)
{
    const struct search *search = context;
    rill_window_axis axes[WINDOW_AXES], padded[WINDOW_AXES];
    bool is_padded = false;
    windows_of_tile(search->pooling->axes, tile, axes);
    for (size_t i = 0; i < WINDOW_AXES; i++) {
        padded[i] = axes[i] = trimmed(axes[i]);
        is_padded |= axes[i].before > 0 || extent_of(&axes[i]) - axes[i].before > axes[i].input;
    }
    rill_tensor *x = search->x;
    for (size_t i = 0; i < 2; i++)
        x = between(s, x, i, tile->start[i], tile->start[i] + tile->size.at[i]);
    x = windows_padded(s, x, padded, -INFINITY, tile);
    rill_tensor *taps = argmax_over(s, windows_view(s, x, padded), 2, IMAGE_RANK), *starts, *firsts;
    if (is_error(taps))
        return taps;
    find_firsts(s, axes, &starts, &firsts);
    rill_tensor *places = ADD(starts, tap_offsets(s, taps, axes));
    /* Padding is found only at the first tap, and only if the rest of the window is as low. */
    return is_padded ? IF(EQ(taps, WHOLE(0)), firsts, places) : places;
}

static rill_tensor *places_of_maxima(rill_scope *s, rill_tensor *x, const rill_windows *p)
{
    rill_shape shape = RILL_SHAPE(x->dims[0], x->dims[1], EACH_AXIS(p->axes, output));
    if (!shape_count(shape) || !tensor_count(x))
        return build_constant(s, RILL_INT64, shape, -1);
    double padded = (double)span(shape, 0, 2), results = (double)shape_count(shape);
    for (size_t i = 0; i < WINDOW_AXES; i++) {
        rill_window_axis axis = trimmed(p->axes[i]);
        padded *= (double)extent_of(&axis);
    }
    double wanted = tiles_wanted(padded + 4 * results, (double)tensor_count(x) + results, 0);
    rill_dims size;
    tile_size_for(shape, RILL_AXES(0, 1, 2, 3, 4), wanted, &size);
    s->unrecorded++;
    rill_tensor *places = tiled(s, RILL_INT64, shape, &size, places_tile, &(struct search){x, p});
    s->unrecorded--;
    return places;
}

/* Whether some window might be all padding. */
static bool may_miss_the_image(const rill_window_axis axes[WINDOW_AXES])
{
    for (const rill_window_axis *axis = axes; axis < axes + WINDOW_AXES; axis++)
        if (MAX(axis->before, axis->after) >= reach_of(axis) || axis->dilation > axis->input)
            return true;
    return false;
}

/* Unlike max, it gives all of the gradient to the first of equal values. */
static rill_tensor *maxima_gradient(const struct backward *back)
{
    rill_scope *s = back->s;
    rill_tensor *x = back->inputs[0];
    const rill_windows *p = back->memo;
    if (!tensor_count(x) || !tensor_count(back->g))
        return F(zeros_like, x);
    rill_shape rows = RILL_SHAPE(span(tensor_shape(x), 0, 2), -1);
    rill_tensor *places = F(reshape, places_of_maxima(s, x, p), rows);
    rill_tensor *g = F(reshape, back->g, rows);
    if (may_miss_the_image(p->axes))
        g = IF(F(less, places, WHOLE(0)), N(0), g);
    return F(reshape, F(scatter_add, F(reshape, F(zeros_like, x), rows), places, g, 1),
             tensor_shape(x));
}

void decompose_max_pool(rill_scope *s, const struct operation *op, rill_tensor *const operands[],
                        rill_tensor *results[])
{
    *results = reduced(s, *operands, image_detail_of(op)->windows.axes, rill_max, -INFINITY);
}

static rill_tensor *maxima(rill_scope *s, rill_tensor *x, const rill_windows *p)
{
    return pooled(s, RILL_KERNEL_MAX_POOL, x, p, RULE(maxima_gradient, INPUTS));
}

/* ---- Means ---- */

/* How many taps of each window come before `position`. */
static rill_tensor *taps_before(rill_scope *s, const rill_window_axis *axis, size_t i,
                                int64_t position)
{
    rill_tensor *beyond = SUB(window_starts(s, axis, i), WHOLE(position));
    return F(clip, NEG(F(floor_divide, beyond, WHOLE(axis->dilation))), WHOLE(0),
             WHOLE(axis->size));
}

/* Divide `y`, which has an element for each window, by how many of that window's taps along axis
 * `i` count, in units of `taps`. */
static rill_tensor *per_tap(rill_scope *s, rill_tensor *y, const rill_windows *p, size_t i,
                            int64_t taps)
{
    const rill_window_axis *axis = &p->axes[i];
    int64_t low = p->excludes_padding ? 0 : -axis->before;
    int64_t high = axis->input + (p->excludes_padding ? 0 : axis->after);
    bool all_count = low <= -axis->before && extent_of(axis) - axis->before <= high;
    if (is_error(y) || (all_count && taps == axis->size))
        return y;
    rill_tensor *counts = all_count
                              ? WHOLE(axis->size)
                              : SUB(taps_before(s, axis, i, high), taps_before(s, axis, i, low));
    return DIV(y, DIV(F(astype, counts, y->dtype), F(astype, WHOLE(taps), y->dtype)));
}

static rill_tensor *means(rill_scope *s, rill_tensor *x, const rill_windows *p);
static rill_tensor *shared_out(rill_scope *s, rill_tensor *y, const rill_windows *p);

static rill_tensor *means_gradient(const struct backward *back)
{
    return shared_out(back->s, back->g, back->memo);
}

static rill_tensor *shared_out_gradient(const struct backward *back)
{
    return means(back->s, back->g, back->memo);
}

void decompose_avg_pool(rill_scope *s, const struct operation *op, rill_tensor *const operands[],
                        rill_tensor *results[])
{
    const rill_windows *p = &image_detail_of(op)->windows;
    *results = reduced(s, *operands, p->axes, rill_mean, 0);
    for (size_t i = 0; i < WINDOW_AXES; i++)
        *results = per_tap(s, *results, p, i, trimmed(p->axes[i]).size);
}

static rill_tensor *means(rill_scope *s, rill_tensor *x, const rill_windows *p)
{
    return pooled(s, RILL_KERNEL_AVG_POOL, x, p, RULE(means_gradient, NO_VALUES));
}

/* Every tap has the same weight, so phases with the same window have the same sums. */
static rill_tensor *phases_summed(rill_scope *s, const struct phases p[WINDOW_AXES],
                                  const void *context)
{
    rill_tensor *shares = *(rill_tensor *const *)context;
    const rill_window_axis axes[] = {EACH_AXIS(p, window)};
    int64_t images = shares->dims[0], channels = shares->dims[1];
    rill_tensor *sums = F(reshape, reduced(s, shares, axes, rill_sum, 0),
                          RILL_SHAPE(images, channels, 1, 1, 1, EACH_AXIS(axes, output)));
    return F(broadcast_to, sums,
             RILL_SHAPE(images, channels, EACH_AXIS(p, count), EACH_AXIS(axes, output)));
}

/* The transpose of means(): each window shares its element equally among its taps. */
static rill_tensor *shared_out(rill_scope *s, rill_tensor *y, const rill_windows *p)
{
    rill_shape shape = RILL_SHAPE(y->dims[0], y->dims[1], EACH_AXIS(p->axes, input));
    if (!tensor_count(y) || !shape_count(shape))
        return build_constant(s, y->dtype, shape, 0);
    rill_window_axis axes[WINDOW_AXES];
    rill_tensor *shares = y;
    size_t start = s->count;
    s->unrecorded++;
    for (size_t i = 0; i < WINDOW_AXES; i++) {
        shares = per_tap(s, shares, p, i, 1);
        axes[i] = trimmed(p->axes[i]);
    }
    rill_tensor *x =
        is_error(shares) ? shares : from_phases(s, y->dtype, shape, axes, phases_summed, &shares);
    s->unrecorded--;
    x = scope_keep_only(s, start, x);
    return record(s, x, RULE(shared_out_gradient, NO_VALUES), &y, 1, p, sizeof *p);
}

/* ---- The ops ---- */

static rill_status describe(rill_scope *s, const rill_tensor *x, rill_shape window,
                            const rill_pool_options *options, rill_windows *p)
{
    rill_pool_options o;
    if (check_image_axes(s, x, "a window", window) ||
        sized_copy(&o, sizeof o, options ? options : RILL_POOL(.ceil_mode = 0),
                   "rill_pool_options"))
        return RILL_ERR_INVALID;
    p->excludes_padding = o.exclude_padding;
    return check_windows(s, x,
                         &(struct window_request){window.rank, window.dims, o.stride, o.dilation,
                                                  o.padding, o.pad_before, o.pad_after,
                                                  .pools = true, .ceil_mode = o.ceil_mode},
                         p->axes);
}

static rill_tensor *pool(rill_scope *s, const struct op *op, rill_tensor *x, rill_shape window,
                         const rill_pool_options *options)
{
    rill_windows p = {0};
    rill_dims dims;
    if (op_begin(s, op, &x, 1) || describe(s, x, window, options, &p) ||
        check_shape(s,
                    with_image_axes(&dims, x, window.rank, (int64_t[]){EACH_AXIS(p.axes, output)})))
        return op_fail(s);
    rill_tensor *y = as_images(s, op == &op_avg_pool ? for_averaging(s, x) : x, window.rank);
    if (!is_error(y))
        y = op == &op_max_pool   ? maxima(s, y, &p)
            : op == &op_avg_pool ? averaged_like(s, means(s, y, &p), x)
                                 : places_of_maxima(s, y, &p);
    return op_end(s, F(reshape, y, dims_shape(&dims)));
}

rill_tensor *rill_max_pool(rill_scope *s, rill_tensor *x, rill_shape window,
                           const rill_pool_options *options)
{
    return pool(s, &op_max_pool, x, window, options);
}

rill_tensor *rill_argmax_pool(rill_scope *s, rill_tensor *x, rill_shape window,
                              const rill_pool_options *options)
{
    return pool(s, &op_argmax_pool, x, window, options);
}

rill_tensor *rill_avg_pool(rill_scope *s, rill_tensor *x, rill_shape window,
                           const rill_pool_options *options)
{
    return pool(s, &op_avg_pool, x, window, options);
}

static rill_tensor *pool2d(rill_scope *s, const struct op *op, const struct op *general,
                           rill_tensor *x, rill_shape sizes, const rill_window *window)
{
    rill_window w;
    if (op_begin(s, op, &x, 1) || read_window(window, &w))
        return op_fail(s);
    return op_end(s, pool(s, general, x, sizes, RILL_POOL(WINDOW_SETTINGS(w))));
}

rill_tensor *rill_max_pool2d(rill_scope *s, rill_tensor *x, int64_t height, int64_t width,
                             const rill_window *window)
{
    return pool2d(s, &op_max_pool2d, &op_max_pool, x, RILL_SHAPE(height, width), window);
}

rill_tensor *rill_avg_pool2d(rill_scope *s, rill_tensor *x, int64_t height, int64_t width,
                             const rill_window *window)
{
    return pool2d(s, &op_avg_pool2d, &op_avg_pool, x, RILL_SHAPE(height, width), window);
}
