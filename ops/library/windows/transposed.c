/* A product gives what each tap of each window hands back, and each position sums its share of
 * those (col2im). It is the products that are padded, so no weight meets a zero that is not really
 * there.
 */
#include "ops/library/windows/transposed.h"

#include "ops/library/room.h"
#include "ops/library/slices.h"
#include "ops/library/windows/phases.h"

#include <string.h>

/* A phase's results are [N, groups, channels, positions...]. */
enum { POSITIONS = 3 };

struct phase {
    rill_tensor *y;       /* [N, groups * outputs, windows...] */
    rill_tensor *weights; /* [groups, channels, taps..., outputs] */
    int64_t outputs;
    rill_window_axis axes[WINDOW_AXES];
};

/* The taps that a tile takes at once. Their products overhang it, by no more than its own length.
 */
static int64_t taps_at_once(const rill_window_axis *axis, int64_t length)
{
    return tile_length(axis->size, 1, (double)(MAX(length, 4) / axis->dilation + 1));
}

static double footprint(rill_shape size, const void *context)
{
    const struct phase *p = context;
    double rows = (double)size.dims[2], columns = (double)(size.dims[0] * size.dims[1]);
    for (size_t i = 0; i < WINDOW_AXES; i++) {
        int64_t length = size.dims[POSITIONS + i], taps = taps_at_once(&p->axes[i], length);
        rows *= (double)taps;
        columns *= (double)(length + (taps - 1) * p->axes[i].dilation);
    }
    return (2 * rows + (double)p->outputs) * columns;
}

static rill_tensor *along(rill_scope *s, rill_tensor *x, size_t own, const struct tile *tile,
                          size_t axis)
{
    return between(s, x, own, tile->start[axis], tile->start[axis] + tile->size.at[axis]);
}

/* `products` is [N, rows * taps, windows...], and each tap is read from its own channel. */
static rill_tensor *taps_summed(rill_scope *s, rill_tensor *products,
                                rill_window_axis axes[WINDOW_AXES], const struct tile *turn)
{
    rill_tensor *all = windows_view(s, windows_padded(s, products, axes, 0, turn), axes);
    if (is_error(all))
        return all;
    int64_t dims[IMAGE_RANK + WINDOW_AXES], strides[IMAGE_RANK + WINDOW_AXES];
    memcpy(dims, all->dims, sizeof dims);
    memcpy(strides, all->strides, sizeof strides);
    for (size_t axis = IMAGE_RANK - 1; axis > 1; axis--) {
        strides[axis] += strides[1];
        strides[1] *= dims[axis];
        dims[1] /= dims[axis];
    }
    return F(sum, build_view(s, all, (rill_shape){COUNT_OF(dims), dims}, 0, strides),
             RILL_AXES(2, 3, 4), false);
}

/* What some taps add to a tile; NULL if they meet no window. */
static rill_tensor *share_of(rill_scope *s, const struct phase *p, const struct tile *tile,
                             const struct tile *taps)
{
    rill_tensor *y = along(s, p->y, 0, tile, 0);
    rill_tensor *weights = along(s, along(s, p->weights, 0, tile, 1), 1, tile, 2);
    int64_t images = tile->size.at[0], groups = tile->size.at[1];
    y = between(s, y, 1, tile->start[1] * p->outputs, (tile->start[1] + groups) * p->outputs);
    rill_window_axis axes[WINDOW_AXES];
    for (size_t i = 0; i < WINDOW_AXES; i++) {
        rill_window_axis *axis = &axes[i];
        *axis = p->axes[i];
        axis->before -= tile->start[POSITIONS + i] + taps->start[i] * axis->dilation;
        axis->output = tile->size.at[POSITIONS + i];
        axis->size = taps->size.at[i];
        if (!(y = windows_cropped(s, y, i, axis)))
            return NULL;
        weights = along(s, weights, 2 + i, taps, i);
    }
    y = F(reshape, y, RILL_SHAPE(images, groups, p->outputs, -1));
    weights = F(reshape, weights, RILL_SHAPE(groups, -1, p->outputs));
    const struct tile *turn = taps->signal ? taps : tile;
    rill_tensor *products = F(matmul, tile_delay(s, turn, weights), y);
    return taps_summed(s, F(reshape, products, RILL_SHAPE(images, -1, EACH_AXIS(axes, input))),
                       axes, turn);
}

static rill_tensor *phase_tile(rill_scope *s, const struct tile *tile, const void *context)
{
    const struct phase *p = context;
    rill_dims size = {WINDOW_AXES};
    for (size_t i = 0; i < WINDOW_AXES; i++)
        size.at[i] = taps_at_once(&p->axes[i], tile->size.at[POSITIONS + i]);
    struct tiles taps;
    rill_tensor *total;
    for (tiles_begin(&taps, s, RILL_SHAPE(EACH_AXIS(p->axes, size)), &size, 1); tiles_next(&taps);)
        tiles_keep(&taps, 0, share_of(s, p, tile, &taps.tile), NULL);
    tiles_end(&taps, &total);
    return total ? F(reshape, total, dims_shape(&tile->size))
                 : build_constant(s, p->y->dtype, dims_shape(&tile->size), 0);
}

struct operands {
    rill_tensor *y, *weights;
    int64_t groups;
    double most; /* footprint */
};

/* Each channel's phases count as channels of their own. */
static rill_tensor *phases_found(rill_scope *s, const struct phases at[WINDOW_AXES],
                                 const void *context)
{
    const struct operands *o = context;
    struct phase p = {o->y, NULL, o->weights->dims[0] / o->groups, {EACH_AXIS(at, window)}};
    const int64_t *from = o->weights->strides;
    int64_t channels = o->weights->dims[1], images = o->y->dims[0], shift = 0;
    int64_t strides[3 + 2 * WINDOW_AXES] = {
        from[0] * p.outputs, from[1], from[2], from[3], from[4], [2 + 2 * WINDOW_AXES] = from[0]};
    for (size_t i = 0; i < WINDOW_AXES; i++) {
        shift += (at[i].first + (p.axes[i].size - 1) * at[i].period) * from[2 + i];
        strides[2 + WINDOW_AXES + i] = p.axes[i].size > 1 ? -at[i].period * from[2 + i] : 0;
    }
    p.weights = build_view(
        s, o->weights,
        RILL_SHAPE(o->groups, channels, EACH_AXIS(at, count), EACH_AXIS(p.axes, size), p.outputs),
        shift, strides);
    p.weights = F(reshape, build_dense(s, p.weights),
                  RILL_SHAPE(o->groups, -1, EACH_AXIS(p.axes, size), p.outputs));
    if (is_error(p.weights))
        return p.weights;
    rill_shape shape = RILL_SHAPE(images, o->groups, p.weights->dims[1], EACH_AXIS(p.axes, output));
    rill_dims size;
    tile_size_within(shape, o->most, footprint, &p, &size);
    return F(
        reshape, tiled(s, o->y->dtype, shape, &size, phase_tile, &p),
        RILL_SHAPE(images, o->groups * channels, EACH_AXIS(at, count), EACH_AXIS(p.axes, output)));
}

rill_tensor *convolve_transposed(rill_scope *s, rill_tensor *y, rill_tensor *weights,
                                 rill_tensor *bias, const rill_windows *c)
{
    rill_shape shape =
        RILL_SHAPE(y->dims[0], c->groups * weights->dims[1], EACH_AXIS(c->axes, input));
    double kept = (double)tensor_count(y) + (double)shape_count(shape);
    rill_tensor *room = room_for_sum(s, TENSORS(weights, y), (double)tensor_count(weights));
    struct operands o = {y, room_made(s, weights, room), c->groups, fmax(kept / 4, 2 * LEAST_TILE)};
    if (is_error(o.weights))
        return o.weights;
    rill_tensor *x =
        room_undone(s, from_phases(s, y->dtype, shape, c->axes, phases_found, &o), room);
    return bias ? ADD(x, F(reshape, bias, RILL_SHAPE(-1, 1, 1, 1))) : x;
}
