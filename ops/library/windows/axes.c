#include "ops/library/windows/axes.h"

#include "base/sized.h"
#include "ops/library/slices.h"
#include "ops/library/views.h"
#include "ops/weak.h"

ASSERT_NO_TAIL_PADDING(rill_window, groups);

/* ---- Checks ---- */

/* Small enough that a product of two fits an int64_t, with room to add a tensor's size. */
static bool is_within(int64_t setting, int64_t least)
{
    return setting >= least && setting <= INT32_MAX;
}

static bool count_windows(rill_window_axis *axis, int64_t input, bool ceil_mode)
{
    int64_t room = input + axis->before + axis->after - reach_of(axis);
    room += ceil_mode ? axis->stride - 1 : 0;
    axis->input = input;
    axis->output = room / axis->stride + 1;
    if (ceil_mode && (axis->output - 1) * axis->stride >= input + axis->before)
        axis->output--; /* it would start in the padding */
    return room >= 0;
}

static bool count_positions(rill_window_axis *axis, int64_t windows, int64_t output_padding)
{
    axis->output = windows;
    if (windows < 1 || windows > MAX_ELEMENTS / axis->stride)
        return false;
    axis->input = extent_of(axis) - axis->before - axis->after + output_padding;
    return axis->input > 0;
}

static rill_status check_window(rill_scope *s, const rill_tensor *x, const struct window_request *r,
                                size_t i, rill_window_axis *axis)
{
    size_t at = x->rank - r->rank + i;
    const int64_t paddings[] = {r->padding[i], r->before[i], r->after[i],
                                r->output_padding ? r->output_padding[i] : 0};
    for (size_t j = 0; j < COUNT_OF(paddings); j++)
        if (!is_within(paddings[j], 0))
            return refuse(s, "a padding of %" PRId64 " does not suit axis %zu of shape %s",
                          paddings[j], at, SHAPE_OF(x));
    int64_t usual_stride = r->pools ? r->size[i] : 1;
    *axis = (rill_window_axis){
        .size = r->size[i],
        .stride = r->stride[i] ? r->stride[i] : usual_stride,
        .dilation = r->dilation[i] ? r->dilation[i] : 1,
        .before = r->padding[i] + r->before[i],
        .after = r->padding[i] + r->after[i],
    };
    if (is_within(axis->size, 1) && is_within(axis->stride, 1) && is_within(axis->dilation, 1) &&
        (r->output_padding ? count_positions(axis, x->dims[at], r->output_padding[i])
                           : count_windows(axis, x->dims[at], r->ceil_mode)))
        return RILL_OK;
    return refuse(s,
                  "a window of %" PRId64 " with stride %" PRId64 ", dilation %" PRId64
                  " and padding %" PRId64 " and %" PRId64 " does not suit axis %zu of shape %s",
                  axis->size, axis->stride, axis->dilation, axis->before, axis->after, at,
                  SHAPE_OF(x));
}

rill_status check_windows(rill_scope *s, const rill_tensor *x, const struct window_request *request,
                          rill_window_axis axes[WINDOW_AXES])
{
    size_t added = WINDOW_AXES - request->rank;
    for (size_t i = 0; i < WINDOW_AXES; i++) {
        axes[i] = (rill_window_axis){1, 1, 1, 1, 1};
        if (i >= added && check_window(s, x, request, i - added, &axes[i]))
            return RILL_ERR_INVALID;
    }
    return RILL_OK;
}

rill_status read_window(const rill_window *given, rill_window *window)
{
    return sized_copy(window, sizeof *window, given ? given : RILL_WINDOW(.groups = 1),
                      "rill_window");
}

rill_status check_image_axes(rill_scope *s, const rill_tensor *x, const char *role,
                             rill_shape sizes)
{
    rill_status status = shape_check_rank(s->op, sizes);
    if (!status && (sizes.rank < 1 || sizes.rank > MIN(x->rank, WINDOW_AXES)))
        return refuse(s, "%s of %s is not for one to three of the axes of shape %s", role,
                      SHAPE_TEXT(sizes), SHAPE_OF(x));
    return status;
}

rill_tensor *as_images(rill_scope *s, rill_tensor *x, size_t rank)
{
    if (is_error(x))
        return x;
    size_t leading = x->rank - rank;
    int64_t dims[IMAGE_RANK] = {leading ? span(tensor_shape(x), 0, leading - 1) : 1,
                                leading ? x->dims[leading - 1] : 1, 1, 1, 1};
    for (size_t i = 1; i <= rank; i++)
        dims[IMAGE_RANK - i] = x->dims[x->rank - i];
    return F(reshape, x, (rill_shape){IMAGE_RANK, dims});
}

rill_tensor *for_averaging(rill_scope *s, rill_tensor *x)
{
    return WIDENED(x, is_weak(x) ? RILL_FLOAT64 : x->dtype);
}

rill_tensor *averaged_like(rill_scope *s, rill_tensor *y, const rill_tensor *x)
{
    return is_weak(x) ? weak_from_wide(s, y) : F(astype, y, x->dtype);
}

rill_shape with_image_axes(rill_dims *room, const rill_tensor *x, size_t rank,
                           const int64_t image[WINDOW_AXES])
{
    dims_set(room, tensor_shape(x));
    for (size_t i = 1; i <= rank; i++)
        room->at[x->rank - i] = image[WINDOW_AXES - i];
    return dims_shape(room);
}

/* ---- Windows ---- */

void windows_of_tile(const rill_window_axis all[WINDOW_AXES], const struct tile *tile,
                     rill_window_axis axes[WINDOW_AXES])
{
    for (size_t i = 0; i < WINDOW_AXES; i++) {
        axes[i] = all[i];
        axes[i].before -= tile->start[2 + i] * axes[i].stride;
        axes[i].output = tile->size.at[2 + i];
    }
}

/* Copy out what each tap reads along one axis, so that nothing between the taps is stored. */
static rill_tensor *taps_taken(rill_scope *s, rill_tensor *x, size_t at, rill_window_axis *axis,
                               double fill)
{
    if (is_error(x))
        return x;
    rill_tensor *places =
        ADD(MUL(build_positions(s, RILL_SHAPE(axis->size, 1)), WHOLE(axis->dilation)),
            SUB(MUL(build_positions(s, RILL_SHAPE(axis->output)), WHOLE(axis->stride)),
                WHOLE(axis->before)));
    places = F(reshape, places, RILL_SHAPE(-1));
    rill_tensor *nearest = F(clip, places, WHOLE(0), WHOLE(x->dims[at] - 1));
    rill_shape along = {IMAGE_RANK - at, (int64_t[]){-1, 1, 1}};
    *axis =
        (rill_window_axis){axis->size * axis->output, axis->output, axis->size, 1, axis->output};
    return IF(F(reshape, EQ(places, nearest), along), F(take, x, nearest, (int64_t)at),
              build_constant(s, x->dtype, RILL_SHAPE_SCALAR, fill));
}

/* Whether it would be mostly padding, and most of that never read. */
static bool is_sparse(const rill_window_axis *axis)
{
    return extent_of(axis) > 2 * axis->input && extent_of(axis) / axis->size > axis->output;
}

rill_tensor *windows_cropped(rill_scope *s, rill_tensor *x, size_t i, rill_window_axis *axis)
{
    int64_t first = MAX(-axis->before, 0), end = MIN(extent_of(axis) - axis->before, axis->input);
    axis->input = end - first;
    axis->before += first;
    return end > first ? between(s, x, 2 + i, first, end) : NULL;
}

rill_tensor *windows_padded(rill_scope *s, rill_tensor *x, rill_window_axis axes[WINDOW_AXES],
                            double fill, const struct tile *tile)
{
    if (is_error(x))
        return x;
    int64_t dims[IMAGE_RANK] = {x->dims[0], x->dims[1]};
    bool reads_any = true;
    for (size_t i = 0; i < WINDOW_AXES; i++) {
        rill_tensor *cropped = windows_cropped(s, x, i, &axes[i]);
        reads_any &= cropped != NULL;
        x = cropped ? cropped : x;
    }
    x = tile_delay(s, tile, x);
    int64_t starts[WINDOW_AXES];
    for (size_t i = 0; i < WINDOW_AXES; i++) {
        rill_window_axis *axis = &axes[i];
        if (reads_any && is_sparse(axis))
            x = taps_taken(s, x, 2 + i, axis, fill);
        starts[i] = axis->before;
        dims[2 + i] = axis->input = extent_of(axis);
        axis->before = axis->after = 0;
    }
    rill_shape shape = {IMAGE_RANK, dims};
    if (is_error(x) || (reads_any && shape_equal(tensor_shape(x), shape)))
        return x;
    if (check_shape(s, shape))
        return scope_fail(s);
    rill_tensor *padding = tile_delay(s, tile, build_constant(s, x->dtype, shape, fill));
    if (!reads_any)
        return padding;
    int64_t strides[IMAGE_RANK];
    strides_row_major(shape, strides);
    int64_t offset = starts[0] * strides[2] + starts[1] * strides[3] + starts[2];
    return build_pieced(s, x->dtype, shape,
                        (struct piece[]){{padding, 0, strides}, {x, offset, strides}}, 2);
}

rill_tensor *windows_view(rill_scope *s, rill_tensor *x, const rill_window_axis axes[WINDOW_AXES])
{
    if (is_error(x))
        return x;
    rill_shape shape =
        RILL_SHAPE(x->dims[0], x->dims[1], EACH_AXIS(axes, size), EACH_AXIS(axes, output));
    int64_t strides[IMAGE_RANK + WINDOW_AXES] = {x->strides[0], x->strides[1]};
    for (size_t i = 0; i < WINDOW_AXES; i++) { /* a step that is never taken might overflow */
        strides[2 + i] = x->strides[2 + i] * (axes[i].size > 1 ? axes[i].dilation : 0);
        strides[IMAGE_RANK + i] = x->strides[2 + i] * (axes[i].output > 1 ? axes[i].stride : 0);
    }
    return check_shape(s, shape) ? scope_fail(s) : build_view(s, x, shape, 0, strides);
}
