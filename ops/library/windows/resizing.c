/* Resizing, one axis at a time. Each element of the result is a weighted sum of a few neighbours,
 * whose places and weights depend on sizes alone, and so are worked out here, in doubles. */
#include "base/alloc.h"
#include "base/sized.h"
#include "ops/library/reductions.h"
#include "ops/library/views.h"
#include "ops/library/windows/filters.h"
#include "ops/library/windows/kinds.h"
#include "ops/record.h"

ASSERT_NO_TAIL_PADDING(rill_resize_options, fill);

/* One axis's step, on [outer, extent, inner]. */
struct step {
    rill_tensor *x;
    const rill_resizing *resizing;
    const rill_resize_axis *axis;
    int64_t taps;
};

/* For a tile of the results: places [taps * count], and weights [taps, count, 1] if there is more
 * than one tap. */
struct table {
    rill_tensor *places, *weights;
};

/* A place and a weight take the room of ENTRY_SIZE elements. A table is made in memory that no
 * budget counts, so it has at most MOST_ENTRIES, unless one result needs more. */
enum { ENTRY_SIZE = 3, MOST_ENTRIES = 1 << 22 };

/* For the results of `lines` lines, if each copies out its taps. */
static double step_tiles(const struct step *step, double lines, double kept, double least)
{
    double entries = (double)step->taps * (double)step->axis->output;
    double copies = step->taps > 1 ? lines : 0;
    return fmax(tiles_wanted((copies + ENTRY_SIZE) * entries, kept, least), entries / MOST_ENTRIES);
}

static struct table table_for(rill_scope *s, const struct step *step, const struct tile *tile)
{
    int64_t count = tile->size.at[1], taps = step->taps;
    struct filter_table host = {tile->start[1], count,
                                step->axis->input <= INT32_MAX ? RILL_INT32 : RILL_INT64,
                                step->x->dtype == RILL_FLOAT64 ? RILL_FLOAT64 : RILL_FLOAT32};
    size_t places = (size_t)count * dtypes[host.place_dtype].size;
    size_t weights = taps > 1 ? (size_t)(taps * count) * dtypes[host.weight_dtype].size : 0;
    if (!(host.weights = alloc_zeroed(1, weights + places, "the weights of a resizing")))
        return (struct table){scope_fail(s), scope_fail(s)};
    host.places = (char *)host.weights + weights;
    filter_tabulate(step->resizing, step->axis, &host);
    struct table table = {F(from, host.place_dtype, RILL_SHAPE(count), host.places, places)};
    table.places = tile_delay(s, tile, table.places);
    if (taps > 1) {
        table.places =
            F(reshape, ADD(table.places, build_positions(s, RILL_SHAPE(taps, 1))), RILL_SHAPE(-1));
        table.weights =
            F(from, host.weight_dtype, RILL_SHAPE(taps, count, 1), host.weights, weights);
    }
    free(host.weights);
    return table;
}

/* An infinity or a NaN has no effect where its weight is 0. */
static rill_tensor *unless_unweighted(rill_scope *s, rill_tensor *x, rill_tensor *weights)
{
    return IF(EQ(weights, N(0)), N(0), x);
}

static rill_tensor *results_tile(rill_scope *s, const struct tile *tile, const void *context)
{
    const struct step *step = context;
    struct table table = table_for(s, step, tile);
    rill_tensor *taps = F(take, tile_of(s, step->x, tile, 2), table.places, 1);
    if (!table.weights)
        return taps;
    taps = F(reshape, taps,
             RILL_SHAPE(tile->size.at[0], step->taps, tile->size.at[1], tile->size.at[2]));
    return sum_of_products_over(s, unless_unweighted(s, taps, table.weights), table.weights, 1, 2);
}

static rill_tensor *resized_along(rill_scope *s, const struct step *step)
{
    const rill_resize_axis *axis = step->axis;
    rill_shape shape = RILL_SHAPE(step->x->dims[0], axis->output, step->x->dims[2]);
    double lines = (double)(shape.dims[0] * shape.dims[2]);
    double kept = lines * (double)(axis->input + axis->output);
    rill_dims size; /* tiles of different results share no table */
    tile_size_for(shape, RILL_AXES(1, 0, 2), step_tiles(step, lines, kept, 0), &size);
    return tiled(s, step->x->dtype, shape, &size, results_tile, step);
}

/* The transpose: add each result, weighted, to the places that it came from. A tile of the results
 * adds to a short run of the places, but runs overlap, so `part` is of whole lines. */
static rill_tensor *spread_tile(rill_scope *s, const struct tile *part, const void *context)
{
    const struct step *step = context;
    struct tile tile = *part;
    int64_t results = step->axis->output;
    double lines = (double)(part->size.at[0] * part->size.at[2]);
    double kept = (double)tensor_count(step->x) + lines * (double)step->axis->input;
    int64_t run = CEIL_DIV(results, (int64_t)ceil(step_tiles(step, lines, kept, kept / 2)));
    size_t start = s->count;
    rill_tensor *x = build_constant(s, step->x->dtype, dims_shape(&part->size), 0);
    for (tile.start[1] = 0; tile.start[1] < results && !is_error(x); tile.start[1] += run) {
        tile.size.at[1] = MIN(run, results - tile.start[1]);
        struct table table = table_for(s, step, &tile);
        rill_tensor *terms = tile_delay(s, part, tile_of(s, step->x, &tile, 0));
        if (table.weights) {
            terms = unless_unweighted(s, F(expand_dims, terms, 1), table.weights);
            terms = F(reshape, MUL(terms, table.weights),
                      RILL_SHAPE(tile.size.at[0], -1, tile.size.at[2]));
        }
        x = tile_finish(s, start, F(scatter_add, x, table.places, terms, 1));
    }
    return x;
}

static rill_tensor *spread_along(rill_scope *s, const struct step *step)
{
    const rill_resize_axis *axis = step->axis;
    int64_t outer = step->x->dims[0], inner = step->x->dims[2];
    double lines = (double)(outer * inner), kept = lines * (double)(axis->input + axis->output);
    double temporary = lines * (double)step->taps * (double)axis->output;
    rill_shape shape = RILL_SHAPE(outer, axis->input, inner);
    rill_dims size;
    tile_size_for(shape, RILL_AXES(0, 2), tiles_wanted(temporary, kept, 0), &size);
    return tiled(s, step->x->dtype, shape, &size, spread_tile, step);
}

/* ---- All the axes ---- */

struct pass {
    rill_resizing resizing;
    bool is_transposed;
};

static rill_tensor *stepped(rill_scope *s, rill_tensor *x, const struct pass *pass, size_t i)
{
    const rill_resize_axis *axis = &pass->resizing.axes[i];
    rill_dims dims;
    rill_shape shape =
        resized(&dims, tensor_shape(x), 2 + i, pass->is_transposed ? axis->input : axis->output);
    if (!tensor_count(x) || !shape_count(shape))
        return build_constant(s, x->dtype, shape, 0);
    struct step step = {around_axis(s, x, 2 + i), &pass->resizing, axis,
                        filter_taps(&pass->resizing, axis)};
    if (is_error(step.x))
        return step.x;
    return F(reshape, (pass->is_transposed ? spread_along : resized_along)(s, &step), shape);
}

/* Axes that shrink go first, so nothing is larger than both `x` and the result. The last axis is
 * the slowest to work along, so it goes when there is least to do. */
static rill_tensor *in_steps(rill_scope *s, rill_tensor *x, const struct pass *pass)
{
    static const size_t turns[2 * WINDOW_AXES] = {0, 1, 2, 2, 1, 0};
    size_t start = s->count;
    for (size_t turn = 0; turn < COUNT_OF(turns) && !is_error(x); turn++) {
        const rill_resize_axis *axis = &pass->resizing.axes[turns[turn]];
        bool grows = (axis->output > axis->input) != pass->is_transposed;
        if (grows == (turn >= WINDOW_AXES) && !filter_changes_nothing(axis))
            x = scope_keep_only(s, start, stepped(s, x, pass, turns[turn]));
    }
    return x;
}

void decompose_resize(rill_scope *s, const struct operation *op, rill_tensor *const operands[],
                      rill_tensor *results[])
{
    *results = in_steps(s, *operands, &(struct pass){image_detail_of(op)->resizing});
}

static rill_tensor *applied(rill_scope *s, rill_tensor *x, const struct pass *pass);

static rill_tensor *pass_gradient(const struct backward *back)
{
    struct pass pass = *(const struct pass *)back->memo;
    pass.is_transposed = !pass.is_transposed;
    return applied(back->s, back->g, &pass);
}

static rill_tensor *applied(rill_scope *s, rill_tensor *x, const struct pass *pass)
{
    if (is_error(x))
        return x;
    const rill_resizing *r = &pass->resizing;
    rill_shape shape = RILL_SHAPE(x->dims[0], x->dims[1], EACH_AXIS(r->axes, output));
    s->unrecorded++;
    rill_tensor *y = pass->is_transposed
                         ? in_steps(s, x, pass)
                         : image_kernel(s, RILL_KERNEL_RESIZE, r, sizeof *r, shape, &x, 1);
    s->unrecorded--;
    return record(s, y, RULE(pass_gradient, NO_VALUES), &x, 1, pass, sizeof *pass);
}

/* Pictures whose channels lie together are seen as volumes, with those as their last axis. So the
 * result has them together too. */
static rill_tensor *applied_as_stored(rill_scope *s, rill_tensor *x, struct pass pass)
{
    if (is_error(x) || !tensor_has_channels_last(x) || x->dims[2] != 1 ||
        pass.resizing.axes[0].output != 1)
        return applied(s, x, &pass);
    rill_resize_axis *axes = pass.resizing.axes;
    axes[0] = axes[1];
    axes[1] = axes[2];
    axes[2] = (rill_resize_axis){x->dims[1], x->dims[1], 1, 0, 1, 1};
    return F(moveaxis, applied(s, F(moveaxis, x, RILL_AXES(1), RILL_AXES(-1)), &pass),
             RILL_AXES(-1), RILL_AXES(1));
}

/* ---- The op ---- */

/* Put `fill` in the results along axis `i` that come from outside the input. */
static rill_tensor *filled(rill_scope *s, rill_tensor *y, const rill_resize_axis *axis, size_t i,
                           double fill)
{
    int64_t first, end;
    if (is_error(y) || !tensor_count(y))
        return y;
    filter_find_inside(axis, &first, &end);
    if (end - first == axis->output)
        return y;
    rill_tensor *at =
        build_positions(s, (rill_shape){WINDOW_AXES - i, (int64_t[]){axis->output, 1, 1}});
    return IF(AND(F(greater_equal, at, WHOLE(first)), F(less, at, WHOLE(end))), y,
              build_constant(s, y->dtype, RILL_SHAPE_SCALAR, fill));
}

rill_tensor *rill_resize(rill_scope *s, rill_tensor *x, rill_shape sizes,
                         const rill_resize_options *options)
{
    rill_resize_options o;
    struct pass pass = {0};
    rill_dims dims;
    const rill_resize_axis *axes = pass.resizing.axes;
    if (OP_BEGIN(s, resize, x) || check_image_axes(s, x, "a new size", sizes) ||
        check_shape(s, sizes) ||
        sized_copy(&o, sizeof o, options ? options : RILL_RESIZE(.fill = 0),
                   "rill_resize_options") ||
        filter_describe(s, x, sizes, &o, &pass.resizing) ||
        check_shape(s, with_image_axes(&dims, x, sizes.rank, (int64_t[]){EACH_AXIS(axes, output)})))
        return op_fail(s);
    bool computes = o.filter != RILL_NEAREST, crops = o.coordinates == RILL_CROP;
    if ((computes && check_dtype(s, "what is interpolated", x->dtype, KIND_FLOAT)) ||
        (crops && o.fill != 0 && check_holds(s, x->dtype, number_of_double(o.fill))))
        return op_fail(s);
    rill_tensor *y =
        applied_as_stored(s, as_images(s, computes ? for_averaging(s, x) : x, sizes.rank), pass);
    for (size_t i = 0; crops && i < WINDOW_AXES; i++)
        y = filled(s, y, &axes[i], i, o.fill);
    return op_end(s, F(reshape, computes ? averaged_like(s, y, x) : y, dims_shape(&dims)));
}
