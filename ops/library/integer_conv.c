/* Convolutions of small integers, as sums of float32 convolutions. Each of those has so few of the
 * channels and taps that it is exact. */
#include "graph/lower/images.h"
#include "ops/library/quantize.h"
#include "ops/library/quantized_kinds.h"
#include "ops/library/slices.h"
#include "ops/library/tiles.h"
#include "ops/library/views.h"
#include "ops/library/windows/convolution.h"

/* A tile's temporaries may have this many elements, or one for this many bytes of the operands and
 * the result if that is more. */
enum { TILE = 1 << 21, BYTES_PER_TEMPORARY = 8 };

/* They have IMAGE_RANK axes. The terms of a sum are the weights' axes but the first, and `step` is
 * the size of the boxes that those are cut into. */
struct factors {
    rill_tensor *x, *weights, *x_zero, *weights_zero;
    const rill_windows *c;
    rill_dims step;
};

/* Some channels of each group, for some images, and only the positions that the windows read. The
 * windows are changed to match. NULL if they read only padding. */
static rill_tensor *input_of(rill_scope *s, const struct factors *of, const struct tile *tile,
                             const struct tile *terms, rill_window_axis axes[WINDOW_AXES])
{
    rill_tensor *x = between(s, of->x, 0, tile->start[0], tile->start[0] + tile->size.at[0]);
    for (size_t i = 0; i < WINDOW_AXES; i++) {
        rill_window_axis *axis = &axes[i];
        axis->before -= terms->start[2 + i] * axis->dilation;
        axis->size = terms->size.at[2 + i];
        if (!(x = windows_cropped(s, x, i, axis)))
            return NULL;
    }
    x = F(reshape, x, RILL_SHAPE(tile->size.at[0], of->c->groups, -1, EACH_AXIS(axes, input)));
    x = between(s, x, 2, terms->start[1], terms->start[1] + terms->size.at[1]);
    x = centered(s, tile_delay(s, terms->signal ? terms : tile, x), of->x_zero);
    return F(reshape, x, RILL_SHAPE(tile->size.at[0], -1, EACH_AXIS(axes, input)));
}

/* What some of the terms add to a tile; NULL if that is nothing. */
static rill_tensor *partial_sums(rill_scope *s, const struct factors *of, const struct tile *tile,
                                 const struct tile *terms)
{
    rill_windows c = {.groups = of->c->groups};
    windows_of_tile(of->c->axes, tile, c.axes);
    rill_tensor *x = input_of(s, of, tile, terms, c.axes);
    if (!x)
        return NULL;
    rill_tensor *weights = centered(s, tile_of(s, of->weights, terms, 0), of->weights_zero);
    rill_tensor *error = first_error(TENSORS(x, weights));
    return error ? error : F(astype, convolve(s, x, weights, NULL, &c), RILL_INT32);
}

static rill_tensor *results_tile(rill_scope *s, const struct tile *tile, const void *context)
{
    const struct factors *of = context;
    struct tiles terms;
    rill_tensor *total;
    for (tiles_begin(&terms, s, tensor_shape(of->weights), &of->step, 1); tiles_next(&terms);)
        tiles_keep(&terms, 0, partial_sums(s, of, tile, &terms.tile), NULL);
    tiles_end(&terms, &total);
    return total ? total : build_constant(s, RILL_INT32, dims_shape(&tile->size), 0);
}

/* The largest box of at most `depth` terms that takes the last axes whole, evened out. */
static void choose_step(rill_shape weights, int64_t depth, rill_dims *step)
{
    dims_set(step, weights);
    for (size_t axis = IMAGE_RANK - 1; axis > 0; axis--) {
        int64_t steps = CEIL_DIV(weights.dims[axis], depth);
        step->at[axis] = CEIL_DIV(weights.dims[axis], steps);
        depth /= step->at[axis];
    }
}

void decompose_integer_conv(rill_scope *s, const struct operation *op,
                            rill_tensor *const operands[], rill_tensor *results[])
{
    rill_tensor *in[QUANTIZED_PLACES];
    quantized_places(op, operands, in);
    struct factors of = {in[0], in[1], in[2], in[3], &image_detail_of(op)->windows};
    rill_shape shape = tensor_shape(*results), weights = tensor_shape(of.weights);
    choose_step(weights, exact_depth(of.x, of.x_zero, of.weights, of.weights_zero), &of.step);
    double inputs = (double)tensor_count(of.x), sums = (double)shape_count(shape);
    double temporary = inputs * (double)of.step.at[1] / (double)weights.dims[1] + 2 * sums;
    double bytes = inputs + (double)shape_count(weights) + 4 * sums;
    rill_dims size;
    tile_size_for(shape, RILL_AXES(0, 2, 3, 4), temporary / fmax(bytes / BYTES_PER_TEMPORARY, TILE),
                  &size);
    *results = tiled(s, RILL_INT32, shape, &size, results_tile, &of);
}

static rill_status check_zero_shapes(rill_scope *s, const rill_tensor *x_zero,
                                     const rill_tensor *weights, const rill_tensor *weights_zero)
{
    if (x_zero && tensor_count(x_zero) != 1)
        return refuse(s, "x_zero has shape %s, and must have one element", SHAPE_OF(x_zero));
    return weights_zero ? check_broadcasts_to(s, "weights_zero", weights_zero,
                                              (rill_shape){1, weights->dims})
                        : RILL_OK;
}

rill_tensor *rill_integer_conv(rill_scope *s, rill_tensor *x, rill_tensor *x_zero,
                               rill_tensor *weights, rill_tensor *weights_zero,
                               const rill_conv_options *options)
{
    rill_windows c;
    rill_dims dims;
    if (OP_BEGIN(s, integer_conv, x, x_zero ? x_zero : x, weights,
                 weights_zero ? weights_zero : weights) ||
        check_factor(s, "x_zero", x, x_zero) ||
        check_factor(s, "weights_zero", weights, weights_zero) ||
        check_convolution(s, x, weights, options, &c, &dims) ||
        check_zero_shapes(s, x_zero, weights, weights_zero))
        return op_fail(s);
    rill_shape shape = dims_shape(&dims);
    if (!tensor_count(x) || !tensor_count(weights) || !shape_count(shape))
        return op_end(s, build_constant(s, RILL_INT32, shape, 0));
    struct image_detail *own = detail_new(sizeof *own);
    if (!own)
        return op_fail(s);
    own->windows = c;
    x_zero = zero_point_for_kernel(s, x_zero, x->dtype);
    weights_zero = zero_point_for_kernel(s, weights_zero, weights->dtype);
    rill_tensor *in[] = {
        as_images(s, x, x->rank - 2),
        as_images(s, weights, x->rank - 2),
        x_zero ? F(reshape, x_zero, RILL_SHAPE_SCALAR) : NULL,
        weights_zero ? along_axis(s, weights_zero, 0, IMAGE_RANK) : NULL,
    };
    rill_tensor *y = quantized_kernel(
        s, (struct operation){.kind = RILL_KERNEL_INTEGER_CONV, .detail = &own->detail}, RILL_INT32,
        RILL_SHAPE(dims.at[0], dims.at[1], EACH_AXIS(c.axes, output)), in);
    detail_release(&own->detail);
    return op_end(s, F(reshape, y, shape));
}
