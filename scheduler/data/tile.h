/* The geometry of a tile: where its elements lie on the host and on a device, and which parts of
 * its neighbours its halo has. None of it changes once the split has been submitted.
 *
 * Here every array has three axes, with leading ones of size 1, and the last counts bytes.
 */
#ifndef SCHEDULER_DATA_TILE_H
#define SCHEDULER_DATA_TILE_H

#include "scheduler/data/data.h"

/* A direction is a digit in base 3 for each axis: before, level or after. */
enum { AXES = 3, DIRECTIONS = 27 };

struct tile {
    rill_tile_info info;
    size_t size[AXES], margin[AXES];
    size_t plane, row; /* the host's strides */
    uint32_t sides;    /* a bit for each direction in which its halo has a neighbour */
    /* Those last only while the halo does, or a call that reads it. */
    rill_data *neighbours[DIRECTIONS];
};

/* Its origin counts from a tile's first element. */
struct box {
    size_t origin[AXES], size[AXES];
};

extern const size_t no_offset[AXES];

/* The part of a neighbour that a halo has. */
struct tile_edge {
    rill_data *data;
    struct box box;
    size_t place[AXES]; /* its origin in the reader's buffer on a device */
};

static inline size_t direction_digit(size_t direction, size_t axis)
{
    return direction / (axis == 0 ? 9 : axis == 1 ? 3 : 1) % 3;
}

static inline size_t volume_of(const size_t size[AXES])
{
    return size[0] * size[1] * size[2];
}

/* For a direction in which the tile has a neighbour. */
struct tile_edge tile_edge(const struct tile *tile, size_t direction);

struct box tile_whole(const struct tile *tile);

/* Of its buffer on a device, which has the margins. */
void tile_device_shape(const struct tile *tile, size_t shape[AXES]);
size_t data_device_bytes(const rill_data *data);

/* Whether its buffers on the host, and those on devices too, have its bytes with no gaps. */
static inline bool data_is_dense(const rill_data *data)
{
    return !data->tile || data->tile->info.is_dense;
}

static inline bool data_is_plain(const rill_data *data)
{
    return !data->tile || (data_is_dense(data) && data_device_bytes(data) == data->bytes);
}

/* ---- Copying on the host ---- */

/* The first byte of a box, and the strides of the array that it is in. */
struct view {
    char *first;
    size_t plane, row;
};

struct view view_of_array(void *array, const size_t shape[AXES], const size_t origin[AXES]);
struct view view_of_tile(const rill_data *data, const size_t origin[AXES]);
void view_copy(struct view to, struct view from, const size_t size[AXES]);

/* Copy any datum's bytes on the host to or from memory with no gaps. */
void data_pack(const rill_data *data, void *out);
void data_unpack(const rill_data *data, const void *in);

/* The edges of a tile cut it into 27 cells, which are numbered like directions. This has a bit for
 * each that lies in an edge, or in the whole. */
uint32_t tile_cells(const struct tile *tile, const struct box *box);

/* Copy such a box into the tile on the host, but for some cells, which tasks may be reading. */
void tile_store(const rill_data *data, const struct box *box, struct view from, uint32_t but_for);

#endif
