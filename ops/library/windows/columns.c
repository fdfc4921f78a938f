/* Each window is copied out as a column of a matrix (im2col), a tile of the results at a time. */
#include "ops/library/windows/columns.h"

#include "ops/library/reductions.h"
#include "ops/library/room.h"
#include "ops/library/slices.h"
#include "ops/library/views.h"

/* A product with fewer columns than this is slow, so small images share one. */
enum { FEW_COLUMNS = 128 };

/* An image with no more elements than this in its columns is not cut, which costs a quarter more.
 */
enum { SMALL_IMAGE = 1 << 21 };

struct operands {
    rill_tensor *x, *weights, *y, *bias; /* the one that is being computed is NULL */
    const rill_windows *c;
    int64_t outputs, depth; /* of each group's matrix of weights */
    bool in_place;          /* see is_best_not_copied() */
};

/* The padded input of a tile of the results. */
static rill_tensor *input_of(rill_scope *s, const struct operands *o, const struct tile *tile,
                             rill_window_axis axes[WINDOW_AXES])
{
    windows_of_tile(o->c->axes, tile, axes);
    return windows_padded(s, between(s, o->x, 0, tile->start[0], tile->start[0] + tile->size.at[0]),
                          axes, 0, tile);
}

static int64_t count_windows(const rill_window_axis axes[WINDOW_AXES])
{
    return axes[0].output * axes[1].output * axes[2].output;
}

/* Long columns for only a few rows of weights would need thousands of tiles, and copying them would
 * cost as much as the arithmetic. Sums of products read the windows where they are. */
static bool is_best_not_copied(const struct operands *o, double tiles)
{
    enum { MANY_TILES = 192, FEW_OUTPUTS = 4 };
    return o->outputs <= FEW_OUTPUTS && tiles > MANY_TILES;
}

/* Find the size of a tile of the results, whose shape is given. */
static void plan_tiles(struct operands *o, rill_shape shape, bool is_copied, rill_dims *size)
{
    const rill_window_axis *axes = o->c->axes;
    int64_t groups = o->c->groups;
    double weights = (double)(groups * o->outputs * o->depth);
    double kept = (double)(tensor_count(o->x) + shape_count(shape)) + weights;
    double image = (double)(groups * o->depth) * (double)count_windows(axes); /* its columns */
    /* Each tile goes through all of the weights, so a smaller one than those would save nothing. */
    double least = fmax(weights, image <= SMALL_IMAGE ? image : 0);
    double wanted = is_copied ? tiles_wanted(image * (double)shape.dims[0], kept, least) : 1;
    if ((o->in_place = is_best_not_copied(o, wanted))) {
        double padded = (double)(shape.dims[0] * o->x->dims[1]);
        for (size_t i = 0; i < WINDOW_AXES; i++)
            padded *= (double)extent_of(&axes[i]);
        wanted = fmin(wanted, tiles_wanted(padded, kept, kept));
    }
    /* A tile has whole groups. The weights' tiles are summed, so each has all of them. */
    rill_dims grouped;
    tile_size_for(resized(&grouped, shape, 1, o->weights ? groups : 1), RILL_AXES(0, 1, 2, 3, 4),
                  wanted, size);
    size->at[1] *= shape.dims[1] / grouped.at[1];
}

/* Windows as [N, groups, 1, channels, taps..., windows...], where the 1 is for the outputs. */
static rill_tensor *grouped(rill_scope *s, const struct operands *o, rill_tensor *x,
                            const rill_window_axis axes[WINDOW_AXES], int64_t images)
{
    return F(reshape, windows_view(s, x, axes),
             RILL_SHAPE(images, o->c->groups, 1, o->x->dims[1] / o->c->groups,
                        EACH_AXIS(axes, size), EACH_AXIS(axes, output)));
}

/* [N, groups * rows, ..., windows...] becomes [groups, rows, N * windows]. */
static rill_tensor *side_by_side(rill_scope *s, const struct operands *o, rill_tensor *x,
                                 int64_t rows)
{
    return F(reshape, F(moveaxis, x, RILL_AXES(0), RILL_AXES(-1 - WINDOW_AXES)),
             RILL_SHAPE(o->c->groups, rows, -1));
}

/* ---- Results ---- */

/* `y` has `inner` axes after those of the groups and their outputs. */
static rill_tensor *biased(rill_scope *s, const struct operands *o, rill_tensor *y, size_t inner)
{
    rill_shape shape = {2 + inner, (int64_t[IMAGE_RANK]){o->c->groups, o->outputs, 1, 1, 1}};
    return o->bias ? ADD(y, F(reshape, o->bias, shape)) : y;
}

static rill_tensor *times_weights(rill_scope *s, const struct operands *o, rill_tensor *columns)
{
    return biased(s, o, F(matmul, o->weights, columns), 1);
}

/* With strides of 1, windows can run on past the ends of the rows, as if an image were one long
 * row. That computes a few positions too many, and makes long copies of short ones. */
static bool may_run_on(const rill_tensor *x, const rill_window_axis axes[WINDOW_AXES])
{
    return !is_error(x) && axes[0].output == 1 && axes[1].stride == 1 && axes[2].stride == 1 &&
           x->strides[3] == x->dims[4] && x->strides[4] == 1 && axes[2].output < 128 &&
           4 * (reach_of(&axes[2]) - 1) <= axes[2].output;
}

static rill_tensor *run_on(rill_scope *s, const struct operands *o, rill_tensor *x,
                           const rill_window_axis axes[WINDOW_AXES], rill_shape shape)
{
    int64_t images = x->dims[0], row = x->dims[4];
    int64_t positions = (axes[1].output - 1) * row + axes[2].output;
    x = windows_view(s, x, axes);
    if (is_error(x))
        return x;
    const int64_t *at = x->strides;
    x = build_view(s, x, RILL_SHAPE(images, x->dims[1], EACH_AXIS(axes, size), positions), 0,
                   (int64_t[]){at[0], at[1], at[2], at[3], at[4], 1});
    rill_tensor *y =
        times_weights(s, o, F(reshape, x, RILL_SHAPE(images, o->c->groups, o->depth, positions)));
    y = F(reshape, y, RILL_SHAPE(images, shape.dims[1], positions));
    return is_error(y) ? y
                       : build_view(s, y, shape, 0,
                                    (int64_t[]){y->strides[0], y->strides[1], 0,
                                                row * y->strides[2], y->strides[2]});
}

static rill_tensor *results_of(rill_scope *s, const struct operands *o, const struct tile *tile)
{
    rill_window_axis axes[WINDOW_AXES];
    rill_tensor *x = input_of(s, o, tile, axes);
    rill_shape shape = dims_shape(&tile->size);
    int64_t images = shape.dims[0], groups = o->c->groups, windows = count_windows(axes);
    if (o->in_place) {
        rill_tensor *weights =
            F(reshape, o->weights,
              RILL_SHAPE(groups, o->outputs, -1, EACH_AXIS(axes, size), 1, 1, 1));
        rill_tensor *y = sum_of_products_over(s, grouped(s, o, x, axes, images), weights, 3, 7);
        return F(reshape, biased(s, o, y, WINDOW_AXES), shape);
    }
    if (images > 1 && windows < FEW_COLUMNS) {
        rill_tensor *y =
            times_weights(s, o, side_by_side(s, o, windows_view(s, x, axes), o->depth));
        y = F(reshape, y, RILL_SHAPE(shape.dims[1], images, EACH_AXIS(axes, output)));
        return F(moveaxis, y, RILL_AXES(1), RILL_AXES(0));
    }
    if (may_run_on(x, axes))
        return run_on(s, o, x, axes, shape);
    x = F(reshape, windows_view(s, x, axes), RILL_SHAPE(images, groups, o->depth, windows));
    return F(reshape, times_weights(s, o, x), shape);
}

static rill_tensor *results_tile(rill_scope *s, const struct tile *tile, const void *context)
{
    struct operands o = *(const struct operands *)context;
    rill_windows c = *o.c;
    int64_t channels = o.x->dims[1] / c.groups, first = tile->start[1] / o.outputs;
    c.groups = tile->size.at[1] / o.outputs;
    o.c = &c;
    o.x = between(s, o.x, 1, first * channels, (first + c.groups) * channels);
    o.weights = between(s, o.weights, 0, first, first + c.groups);
    o.bias =
        o.bias ? between(s, o.bias, 0, tile->start[1], tile->start[1] + tile->size.at[1]) : NULL;
    return is_error(o.x) ? o.x : results_of(s, &o, tile);
}

rill_tensor *convolve(rill_scope *s, rill_tensor *x, rill_tensor *weights, rill_tensor *bias,
                      const rill_windows *c)
{
    if (is_error(weights))
        return weights;
    struct operands o = {x, .bias = bias, .c = c, .outputs = weights->dims[0] / c->groups,
                         .depth = span(tensor_shape(weights), 1, IMAGE_RANK)};
    o.weights = F(reshape, weights, RILL_SHAPE(c->groups, o.outputs, o.depth));
    rill_shape shape = RILL_SHAPE(x->dims[0], weights->dims[0], EACH_AXIS(c->axes, output));
    rill_dims size;
    plan_tiles(&o, shape, !is_pointwise(c->axes) || count_windows(c->axes) < FEW_COLUMNS, &size);
    return tiled(s, x->dtype, shape, &size, results_tile, &o);
}

/* ---- Weights ---- */

/* One tile's share, as [groups, outputs, depth]. */
static rill_tensor *weights_tile(rill_scope *s, const struct tile *tile, const struct operands *o,
                                 rill_tensor *room)
{
    rill_window_axis axes[WINDOW_AXES];
    rill_tensor *x = input_of(s, o, tile, axes), *y = room_made(s, tile_of(s, o->y, tile, 0), room);
    int64_t images = tile->size.at[0], groups = o->c->groups;
    if (!o->in_place)
        return F(matmul, side_by_side(s, o, y, o->outputs),
                 F(matrix_transpose, side_by_side(s, o, windows_view(s, x, axes), o->depth)));
    rill_axes first = RILL_AXES(0), summed = RILL_AXES(-1 - WINDOW_AXES);
    y = F(reshape, y, RILL_SHAPE(images, groups, o->outputs, 1, 1, 1, 1, EACH_AXIS(axes, output)));
    rill_tensor *sums =
        sum_of_products_over(s, F(moveaxis, grouped(s, o, x, axes, images), first, summed),
                             F(moveaxis, y, first, summed), 6, 10);
    return F(reshape, sums, RILL_SHAPE(groups, o->outputs, o->depth));
}

rill_tensor *convolve_for_weights(rill_scope *s, rill_tensor *x, rill_tensor *y,
                                  const rill_windows *c)
{
    rill_shape shape = RILL_SHAPE(y->dims[1], x->dims[1] / c->groups, EACH_AXIS(c->axes, size));
    struct operands o = {x, NULL, y, NULL, c, y->dims[1] / c->groups, span(shape, 1, IMAGE_RANK)};
    rill_dims size;
    plan_tiles(&o, tensor_shape(y), true, &size);
    bool is_cut = !shape_equal(dims_shape(&size), tensor_shape(y));
    rill_tensor *room = is_cut ? room_for_sum(s, TENSORS(y, x), (double)tensor_count(y)) : NULL;
    struct tiles t;
    for (tiles_begin(&t, s, tensor_shape(y), &size, 1); tiles_next(&t);)
        tiles_keep(&t, 0, weights_tile(s, &t.tile, &o, room), NULL);
    rill_tensor *total;
    tiles_end(&t, &total);
    return F(reshape, room_undone(s, total, room), shape);
}
