#include "scheduler/data/tile.h"

#include <string.h>

const size_t no_offset[AXES] = {0};

struct tile_edge tile_edge(const struct tile *tile, size_t direction)
{
    struct tile_edge edge = {tile->neighbours[direction]};
    for (size_t axis = 0; axis < AXES; axis++) {
        size_t side = direction_digit(direction, axis), margin = tile->margin[axis];
        edge.box.origin[axis] = side == 0 ? edge.data->tile->size[axis] - margin : 0;
        edge.box.size[axis] = side == 1 ? tile->size[axis] : margin;
        edge.place[axis] = side == 0 ? 0 : side == 1 ? margin : margin + tile->size[axis];
    }
    return edge;
}

struct box tile_whole(const struct tile *tile)
{
    return (struct box){.size = {tile->size[0], tile->size[1], tile->size[2]}};
}

void tile_device_shape(const struct tile *tile, size_t shape[AXES])
{
    for (size_t axis = 0; axis < AXES; axis++)
        shape[axis] = tile->size[axis] + 2 * tile->margin[axis];
}

size_t data_device_bytes(const rill_data *data)
{
    size_t shape[AXES];
    if (!data->tile)
        return data->bytes;
    tile_device_shape(data->tile, shape);
    return volume_of(shape);
}

const rill_tile_info *rill_data_tile_info(const rill_data *data)
{
    return data && data->tile ? &data->tile->info : NULL;
}

/* ---- Copying on the host ---- */

static struct view view_moved(struct view view, const size_t by[AXES])
{
    view.first += by[0] * view.plane + by[1] * view.row + by[2];
    return view;
}

struct view view_of_array(void *array, const size_t shape[AXES], const size_t origin[AXES])
{
    return view_moved((struct view){array, shape[1] * shape[2], shape[2]}, origin);
}

struct view view_of_tile(const rill_data *data, const size_t origin[AXES])
{
    return view_moved((struct view){data->host, data->tile->plane, data->tile->row}, origin);
}

void view_copy(struct view to, struct view from, const size_t size[AXES])
{
    for (size_t i = 0; i < size[0]; i++)
        for (size_t j = 0; j < size[1]; j++)
            memmove(to.first + i * to.plane + j * to.row,
                    from.first + i * from.plane + j * from.row, size[2]);
}

/* The other memory may be a wrapped datum's own. */
void data_pack(const rill_data *data, void *out)
{
    if (!data_is_dense(data))
        view_copy(view_of_array(out, data->tile->size, no_offset), view_of_tile(data, no_offset),
                  data->tile->size);
    else if (data->bytes)
        memmove(out, data->host, data->bytes);
}

void data_unpack(const rill_data *data, const void *in)
{
    if (!data_is_dense(data))
        view_copy(view_of_tile(data, no_offset),
                  view_of_array((void *)in, data->tile->size, no_offset), data->tile->size);
    else if (data->bytes)
        memmove(data->host, in, data->bytes);
}

/* The two edges along an axis overlap if the tile is thin. */
static struct box cell_of(const struct tile *tile, size_t cell)
{
    struct box box;
    for (size_t axis = 0; axis < AXES; axis++) {
        size_t size = tile->size[axis], low = tile->margin[axis], high = size - low;
        size_t cuts[] = {0, MIN(low, high), MAX(low, high), size};
        size_t side = direction_digit(cell, axis);
        box.origin[axis] = cuts[side];
        box.size[axis] = cuts[side + 1] - cuts[side];
    }
    return box;
}

uint32_t tile_cells(const struct tile *tile, const struct box *box)
{
    uint32_t cells = 0;
    for (size_t i = 0; i < DIRECTIONS; i++) {
        struct box cell = cell_of(tile, i);
        bool is_within = volume_of(cell.size) > 0;
        for (size_t axis = 0; axis < AXES; axis++)
            is_within &= cell.origin[axis] >= box->origin[axis] &&
                         cell.origin[axis] + cell.size[axis] <= box->origin[axis] + box->size[axis];
        cells |= (uint32_t)is_within << i;
    }
    return cells;
}

void tile_store(const rill_data *data, const struct box *box, struct view from, uint32_t but_for)
{
    uint32_t cells = tile_cells(data->tile, box);
    if (!(cells & but_for)) {
        view_copy(view_of_tile(data, box->origin), from, box->size);
        return;
    }
    for (cells &= ~but_for; cells; cells &= cells - 1) {
        struct box cell = cell_of(data->tile, (size_t)__builtin_ctz(cells));
        size_t within[AXES];
        for (size_t axis = 0; axis < AXES; axis++)
            within[axis] = cell.origin[axis] - box->origin[axis];
        view_copy(view_of_tile(data, cell.origin), view_moved(from, within), cell.size);
    }
}
