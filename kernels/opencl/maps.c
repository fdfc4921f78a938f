/* Element-wise kernels: templates/dense.cl, templates/map.cl and templates/transpose.cl. */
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

static bool is_dense(const rill_map *map)
{
    bool is = map->rank == 1;
    for (size_t i = 0; i < map->n_inputs; i++)
        is &= map->inputs[i].strides[0] == 0 || map->inputs[i].strides[0] == 1;
    return is;
}

/* A work-item of a large, light map needs 16 bytes of each operand on their way at once. */
static rill_status dense(struct job job)
{
    enum { LIGHT_STEPS = 24, BYTES_IN_FLIGHT = 16 };
    const rill_map *map = job.kernel->before;
    int64_t count = map->dims[0], group = (int64_t)group_size_of(job.device);
    int64_t each = clamped(BYTES_IN_FLIGHT / (int64_t)type_size(job.kernel->dtype), 2, 8);
    if (map->n_steps > LIGHT_STEPS || count < group * ENOUGH_GROUPS)
        each = 1;
    each = group == 1 ? SERIAL_RUN : each;
    struct recipe recipe = {FORM_DENSE,
                            job.kernel->dtype,
                            map,
                            .width = count,
                            .overwritten = overwritten_by(job, map),
                            DEFINES({"EACH", each})};
    struct call call;
    rill_status status = call_open(&call, job, &recipe);
    return status ? status
                  : call_enqueue(&call, call.first, pieces(count, call.group * each),
                                 (struct own){BUFFERS(job.buffers[0]), NUMBERS(count)});
}

rill_status launch_map(struct job job)
{
    const rill_kernel *k = job.kernel;
    const rill_map *map = k->before;
    if (!k->target && is_dense(map))
        return dense(job);
    if (!k->target && axis_to_read(map) < map->rank - 1)
        return transpose(job, axis_to_read(map));
    struct recipe recipe = {k->target ? FORM_PLACE : FORM_MAP, k->dtype, map, .target = k->target};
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
    struct own own = {BUFFERS(job.buffers[0]), NUMBERS(rows, width, height, share, across)};
    return call_enqueue(&call, call.first, pieces(rows, height) * across, own);
}
