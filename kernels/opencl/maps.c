/* Element-wise kernels: templates/map.cl and templates/transpose.cl. */
#include "kernels/opencl/call.h"

#include <stdlib.h>

enum {
    SIDE = 32,         /* of a tile, as in the template */
    SERIAL_RUN = 16384 /* elements for a lone work-item: enough to hide the cost of its group */
};

static int64_t count_of(const rill_map *map, size_t first_axis, size_t end_axis)
{
    int64_t count = 1;
    for (size_t axis = first_axis; axis < end_axis; axis++)
        count *= map->dims[axis];
    return count;
}

/* The axis that some operand lies along: the last, unless tiles would pay. */
static size_t axis_to_read(const rill_map *map)
{
    size_t last = map->rank - 1;
    for (size_t i = 0; map->dims[last] >= SIDE / 2 && i < map->n_steps; i++) {
        if (map->steps[i].opcode != RILL_OP_LOAD)
            continue;
        const int64_t *strides = map->inputs[map->steps[i].args[0]].strides;
        for (size_t axis = 0; llabs(strides[last]) > 1 && axis < last; axis++)
            if (llabs(strides[axis]) == 1 && map->dims[axis] >= SIDE / 2)
                return axis;
    }
    return last;
}

/* The buffer that the map loads from and that is also the result, or 0. */
static size_t overwritten_by(struct job job, const rill_map *map)
{
    for (size_t i = 0; job.kernel->in_place && i < map->n_inputs; i++)
        if (map->inputs[i].buffer && job.buffers[map->inputs[i].buffer] == job.buffers[0])
            return map->inputs[i].buffer;
    return 0;
}

static rill_status transpose(struct job job, size_t axis)
{
    const rill_map *map = job.kernel->before;
    int64_t height = map->dims[axis], width = map->dims[map->rank - 1];
    int64_t middle = count_of(map, axis + 1, map->rank - 1);
    struct recipe recipe = {FORM_TRANSPOSE, job.kernel->dtype, map, .width = width,
                            .overwritten = overwritten_by(job, map)};
    struct call call;
    rill_status status = call_open(&call, job, &recipe);
    int64_t tiles = count_of(map, 0, axis) * middle * pieces(height, SIDE) * pieces(width, SIDE);
    struct own own = {BUFFERS(job.buffers[0]), NUMBERS(height, middle, width)};
    return status ? status : call_enqueue(&call, call.first, tiles, own);
}

static struct recipe recipe_for(struct job job, void *result)
{
    const rill_kernel *k = job.kernel;
    if (!result)
        return (struct recipe){k->target ? FORM_PLACE : FORM_MAP, k->dtype, k->before,
                               .target = k->target};
    return (struct recipe){result == job.buffers[0] ? FORM_FINISH_IN_PLACE : FORM_FINISH, k->dtype,
                           .after = k->after};
}

rill_status launch_map(struct job job, void *result)
{
    struct recipe recipe = recipe_for(job, result);
    const rill_map *map = result ? recipe.after : recipe.before;
    if (recipe.form == FORM_MAP && axis_to_read(map) < map->rank - 1)
        return transpose(job, axis_to_read(map));
    const rill_map *shaped = recipe.target && map->rank == 1 ? recipe.target : map;
    int64_t count = count_of(map, 0, map->rank), width = shaped->dims[shaped->rank - 1];
    if (2 * width < (int64_t)group_size_of(job.device))
        width = count; /* rows that short would leave most of a group idle */
    recipe.width = width;
    recipe.overwritten = overwritten_by(job, map);
    struct call call;
    rill_status status = call_open(&call, job, &recipe);
    if (status)
        return status;
    int64_t share = call.group == 1
                        ? SERIAL_RUN
                        : call.group * clamped(count / (call.group * 8 * ENOUGH_GROUPS), 1, 4);
    int64_t rows = count / width, height = clamped(share / width, 1, rows);
    int64_t across = pieces(width, share);
    struct own own = {BUFFERS(job.buffers[0], result), NUMBERS(rows, width, height, share, across)};
    own.n_buffers = recipe.form == FORM_FINISH ? 2 : 1;
    return call_enqueue(&call, call.first, pieces(rows, height) * across, own);
}
