#include "ops/library/scatters.h"

#include "ops/library/gathers.h"
#include "ops/library/reductions.h"
#include "ops/library/room.h"
#include "ops/library/slices.h"
#include "ops/library/tiles.h"
#include "ops/library/views.h"

static rill_shape terms_of(const struct scatter *of, rill_dims *room)
{
    return resized(room, tensor_shape(of->x), of->axis, of->indices->dims[of->axis]);
}

/* `x`, broadcast to the terms, as three axes around the scatter's. */
static rill_tensor *spread(rill_scope *s, const struct scatter *of, rill_tensor *x)
{
    rill_dims dims;
    rill_shape terms = terms_of(of, &dims);
    if (tensor_is_constant(x) && shape_count(terms) > LEAST_TILE)
        x = build_copy(s, x); /* or it would be stored once it is broadcast */
    return around_axis(s, F(broadcast_to, x, terms), of->axis);
}

/* Whether the axes from `first` up to `end` cannot become one without a copy, once broadcast. */
static bool resists_merging(const rill_tensor *x, rill_shape terms, size_t first, size_t end)
{
    int64_t dims[MAX_RANK], strides[MAX_RANK];
    for (size_t i = first; i < end; i++) {
        dims[i - first] = terms.dims[i];
        strides[i - first] = x->dims[i] > 1 ? x->strides[i] : 0;
    }
    return strides_merge(end - first, dims, 1, (int64_t *[]){strides}) > 1;
}

static bool is_spread_by_copying(const struct scatter *of, const rill_tensor *x)
{
    rill_dims dims;
    rill_shape terms = terms_of(of, &dims);
    return tensor_count(x) < shape_count(terms) &&
           (resists_merging(x, terms, 0, of->axis) ||
            resists_merging(x, terms, of->axis + 1, terms.rank));
}

/* The terms in a tile. Twice as many are not worth cutting. */
static double most_terms(const struct scatter *of)
{
    return MAX(
        (double)(tensor_count(of->x) + tensor_count(of->indices) + tensor_count(of->updates)) / 2,
        LEAST_TILE);
}

static rill_tensor *error_in(const struct scatter *of)
{
    return first_error(TENSORS(of->x, of->indices, of->updates));
}

/* Only `x` is never broadcast, but it is not cut along the scatter's axis. */
static struct scatter part_of(const struct tiles *t, struct scatter of, size_t axis)
{
    rill_tensor **operands[] = {&of.x, &of.indices, &of.updates};
    for (size_t i = axis == of.axis; i < COUNT_OF(operands); i++)
        if ((*operands[i])->dims[axis] > 1)
            *operands[i] = tiles_cut(t, *operands[i], axis);
    return of;
}

/* It starts from x's own buffer, if that is dead. The others are [outer, count, inner]. */
static rill_tensor *assigned(rill_scope *s, const struct scatter *of, rill_tensor *values,
                             rill_tensor *indices)
{
    rill_tensor *x = of->x;
    if (is_error(values) || is_error(indices))
        return is_error(values) ? values : indices;
    if (x->dims[of->axis] == 0 && refuse(s, "no index is in range for an axis of size 0"))
        return scope_fail(s);
    struct held held = {{"scatter", RILL_KERNEL_ASSIGN, .operand_dtype = x->dtype,
                         .wraps = of->wraps, .outer = indices->dims[0], .extent = x->dims[of->axis],
                         .inner = indices->dims[2]},
                        {x, build_stored(s, values), build_stored(s, indices)}};
    return build_update(s, x->dtype, tensor_shape(x), held);
}

static rill_tensor *scatter_at_once(rill_scope *s, const struct scatter *of)
{
    rill_tensor *updates = spread(s, of, of->updates), *indices = spread(s, of, of->indices);
    if (of->assigns)
        return assigned(s, of, updates, indices);
    return F(reshape, scattered(s, around_axis(s, of->x, of->axis), updates, indices, of->wraps),
             tensor_shape(of->x));
}

/* Tiles are cut across the scatter's axis, so each element still gets all its terms at once. */
static rill_tensor *scatter_in_tiles(rill_scope *s, struct scatter of, double most)
{
    rill_tensor *y = error_in(&of);
    if (y)
        return y;
    rill_dims dims;
    double count = (double)shape_count(terms_of(&of, &dims));
    if (count <= 2 * most || dtype_is(of.x->dtype, KIND_OBJECT) ||
        !(is_spread_by_copying(&of, of.indices) || is_spread_by_copying(&of, of.updates)))
        return scatter_at_once(s, &of);
    size_t axis = 0;
    while (axis == of.axis || dims.at[axis] == 1)
        axis++;
    struct tiles t;
    for (tiles_begin_along(&t, s, dims.at[axis], count, most); tiles_next(&t);)
        tiles_keep(&t, 0, scatter_in_tiles(s, part_of(&t, of, axis), most), &axis);
    tiles_end(&t, &y);
    return y;
}

/* The elements of `x` that the terms go to, summed like the updates, whose values are not used. */
static rill_tensor *gather_in_tiles(rill_scope *s, struct scatter of, double most)
{
    rill_tensor *y = error_in(&of);
    if (y)
        return y;
    rill_dims dims;
    double count = (double)shape_count(terms_of(&of, &dims));
    if (count <= 2 * most) {
        y = gathered(s, around_axis(s, of.x, of.axis), spread(s, &of, of.indices), of.wraps);
        return summed_like(s, F(reshape, y, dims_shape(&dims)), of.updates);
    }
    size_t axis = of.updates->dims[of.axis] > 1 ? of.axis : TILES_SUMMED;
    rill_dtype dtype = of.x->dtype;
    rill_tensor *room = NULL;
    if (axis == TILES_SUMMED) {
        of.x = WIDENED(of.x, dtype);
        room = room_for_sum(s, &of.x, 1, count);
        of.x = room_made(s, of.x, room);
    }
    struct tiles t;
    for (tiles_begin_along(&t, s, dims.at[of.axis], count, most); tiles_next(&t);)
        tiles_keep(&t, 0, gather_in_tiles(s, part_of(&t, of, of.axis), most), &axis);
    tiles_end(&t, &y);
    return F(astype, room_undone(s, y, room), dtype);
}

/* ---- Gradients ---- */

/* The inputs are `x` and the indices. The memo is a scatter, whose tensors are not used. */
static rill_tensor *broadcast_gather_gradient(const struct backward *back)
{
    rill_scope *s = back->s;
    const struct scatter *of = back->memo;
    return broadcast_scatter(s, (struct scatter){F(zeros_like, back->inputs[0]), back->inputs[1],
                                                 back->g, of->axis, of->wraps});
}

/* Of the terms for one place, only the last has reached the result. So send the others to a new
 * place at the end of the axis, where the gradient `x` is 0. */
static struct scatter without_overwritten(rill_scope *s, struct scatter of)
{
    rill_dims dims;
    int64_t extent = of.x->dims[of.axis], count = of.indices->dims[of.axis];
    rill_tensor *turns =
        along_axis(s, build_positions(s, RILL_SHAPE(count)), of.axis, of.indices->rank);
    rill_tensor *last =
        F(zeros, RILL_INT64, resized(&dims, tensor_shape(of.indices), of.axis, extent));
    last = broadcast_scatter(s, (struct scatter){last, of.indices, turns, of.axis, of.wraps, true});
    last = F(take_along_axis, last, of.indices, (int64_t)of.axis);
    rill_tensor *place = IF(F(less, of.indices, N(0)), ADD(of.indices, WHOLE(extent)), of.indices);
    of.indices = IF(EQ(last, turns), place, WHOLE(extent));
    of.x = embedded(s, of.x, resized(&dims, tensor_shape(of.x), of.axis, extent + 1),
                    &(struct cut){of.axis, 0, extent, 1}, 1, 0);
    return of;
}

/* The inputs are those of the scatter, which is the memo. */
static rill_tensor *broadcast_scatter_gradient(const struct backward *back)
{
    rill_scope *s = back->s;
    struct scatter of = *(const struct scatter *)back->memo;
    of.x = back->g;
    of.indices = back->inputs[1];
    if (back->which == 0) {
        of.updates = F(zeros, back->g->dtype, RILL_SHAPE_SCALAR);
        return of.assigns ? broadcast_scatter(s, of) : back->g;
    }
    of.updates = F(zeros_like, back->inputs[2]);
    if (of.assigns && of.indices->dims[of.axis] > 1)
        of = without_overwritten(s, of);
    rill_tensor *y = error_in(&of);
    if (y)
        return y;
    s->unrecorded++;
    y = gather_in_tiles(s, of, most_terms(&of));
    s->unrecorded--;
    return record(s, y, RULE(broadcast_gather_gradient, NO_VALUES), TENSORS(of.x, of.indices), &of,
                  sizeof of);
}

rill_tensor *broadcast_scatter(rill_scope *s, struct scatter of)
{
    while (!error_in(&of) && of.updates->rank < of.x->rank)
        of.updates = F(expand_dims, of.updates, 0);
    rill_dims dims;
    rill_tensor *y = error_in(&of);
    if (y || !shape_count(terms_of(&of, &dims)))
        return y ? y : of.x;
    s->unrecorded++;
    y = scatter_in_tiles(s, of, most_terms(&of));
    s->unrecorded--;
    return record(s, y, RULE(broadcast_scatter_gradient, NO_VALUES),
                  TENSORS(of.x, of.indices, of.updates), &of, sizeof of);
}
