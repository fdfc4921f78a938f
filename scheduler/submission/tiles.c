/* Cutting a datum into tiles. Each is a block of a split, and knows its neighbours. */
#include "base/alloc.h"
#include "base/sized.h"
#include "base/status.h"
#include "scheduler/data/tile.h"
#include "scheduler/submission/partition.h"

#include <inttypes.h>

ASSERT_NO_TAIL_PADDING(rill_tiling, flags);

/* How one axis is cut, in elements. Its pieces are numbered from the frame's, if it has one. */
struct cuts {
    int64_t length, step, halo;
    int64_t frame; /* the depth at each end */
    int64_t inner; /* the pieces between those */
};

struct rill_tiles {
    rill_data *whole;            /* with a handle */
    struct partition *partition; /* its blocks are in row-major order, the frame's too */
    size_t element, rank, bytes;
    bool has_corners;
    struct cuts axes[AXES]; /* the user's, so those past `rank` have one element */
};

/* ---- Axes ---- */

static int64_t count_of(const struct cuts *cuts)
{
    return cuts->inner + (cuts->frame ? 2 : 0);
}

/* `piece` may be one past the last. */
static int64_t begin_of(const struct cuts *cuts, int64_t piece)
{
    int64_t inner = piece - (cuts->frame > 0);
    return inner < 0              ? 0
           : inner < cuts->inner  ? cuts->frame + inner * cuts->step
           : inner == cuts->inner ? cuts->length - cuts->frame
                                  : cuts->length;
}

static int64_t piece_at(const struct cuts *cuts, int64_t element)
{
    if (element < cuts->frame || element >= cuts->length - cuts->frame)
        return element < cuts->frame ? 0 : count_of(cuts) - 1;
    return MIN((element - cuts->frame) / cuts->step, cuts->inner - 1) + (cuts->frame > 0);
}

static size_t total_of(const rill_tiles *tiles)
{
    return (size_t)(count_of(&tiles->axes[0]) * count_of(&tiles->axes[1]) *
                    count_of(&tiles->axes[2]));
}

static void position_of(const rill_tiles *tiles, size_t index, int64_t at[AXES])
{
    for (size_t axis = AXES; axis-- > 0; index /= (size_t)count_of(&tiles->axes[axis]))
        at[axis] = (int64_t)index % count_of(&tiles->axes[axis]);
}

/* NULL past the array's ends. */
static rill_data *tile_at(const rill_tiles *tiles, const int64_t at[AXES])
{
    int64_t index = 0;
    for (size_t axis = 0; axis < AXES; axis++) {
        if (at[axis] < 0 || at[axis] >= count_of(&tiles->axes[axis]))
            return NULL;
        index = index * count_of(&tiles->axes[axis]) + at[axis];
    }
    return tiles->partition->access[index + 1].data;
}

/* ---- Checking ---- */

/* No piece is thinner than the halo, which so reaches only the nearest ones. */
static rill_status cut_axis(const rill_tiling *tiling, size_t axis, struct cuts *cuts)
{
    int64_t length = tiling->shape[axis], step = tiling->tile[axis], halo = tiling->halo[axis];
    if (length < 0 || step < 0 || halo < 0)
        return rill_fail(RILL_ERR_INVALID, "axis %zu has a negative size", axis);
    int64_t frame = tiling->flags & RILL_FRAME ? halo : 0;
    if (halo > length / (frame ? 3 : 1))
        return rill_fail(RILL_ERR_INVALID,
                         "axis %zu has %" PRId64 " elements, too few for a halo%s of %" PRId64,
                         axis, length, frame ? " and a frame" : "", halo);
    int64_t inside = length - 2 * frame;
    step = step && step < inside ? step : inside;
    if (step < halo)
        return rill_fail(RILL_ERR_INVALID,
                         "along axis %zu, the halo of %" PRId64
                         " is deeper than a tile of %" PRId64,
                         axis, halo, step);
    *cuts = (struct cuts){length, step, halo, frame, inside / step};
    cuts->inner += inside % step >= MAX(halo, 1);
    return RILL_OK;
}

static rill_status cut_axes(rill_tiles *tiles, const rill_tiling *tiling)
{
    if (tiling->flags & ~(uint64_t)(RILL_CORNERS | RILL_FRAME))
        return rill_fail(RILL_ERR_UNSUPPORTED, "the flags 0x%" PRIx64 " are unknown",
                         tiling->flags);
    if (!tiling->element || !tiling->shape[0])
        return rill_fail(RILL_ERR_INVALID, "the tiling has no %s",
                         tiling->element ? "shape" : "element size");
    tiles->bytes = tiles->element = tiling->element;
    tiles->has_corners = tiling->flags & RILL_CORNERS;
    bool overflows = false;
    for (size_t axis = 0; axis < AXES; axis++) {
        tiles->axes[axis] = (struct cuts){.length = 1, .step = 1, .inner = 1};
        if (tiles->rank == axis && tiling->shape[axis]) {
            if (cut_axis(tiling, tiles->rank++, &tiles->axes[axis]))
                return RILL_ERR_INVALID;
        } else if (tiling->shape[axis] || tiling->tile[axis] || tiling->halo[axis]) {
            return rill_fail(RILL_ERR_INVALID, "axis %zu has a size, but the shape ends before it",
                             axis);
        }
        overflows |= __builtin_mul_overflow(tiles->bytes, tiles->axes[axis].length, &tiles->bytes);
    }
    /* With its margins, a tile may be three times as long along each axis. */
    return overflows || tiles->bytes > PTRDIFF_MAX / DIRECTIONS
               ? rill_fail(RILL_ERR_LIMIT, "the array has too many bytes to tile")
               : RILL_OK;
}

/* Fill in all but the datum and its blocks. */
static bool plan(rill_tiles *tiles, const rill_tiling *tiling, const char *function)
{
    rill_tiling ours = {0};
    *tiles = (rill_tiles){0};
    rill_status status = tiling ? sized_copy(&ours, sizeof ours, tiling, "rill_tiling")
                                : rill_fail(RILL_ERR_INVALID, "the tiling is NULL");
    if (status || (status = cut_axes(tiles, &ours)))
        rill_fail(status, "%s: %s", function, rill_last_error());
    return !status;
}

/* A tile that has gaps is an array only of its own shape. */
static bool suits(const rill_tiles *tiles, const rill_data *data, const char *function)
{
    bool suits = data->bytes == tiles->bytes;
    for (size_t axis = 0; !data_is_dense(data) && axis < AXES; axis++)
        suits &= data->tile->info.shape[axis] == tiles->axes[axis].length &&
                 (axis + 1 != tiles->rank || data->tile->info.stride[axis] == 1);
    if (!suits)
        rill_fail(RILL_ERR_INVALID,
                  "%s: %s, of %zu bytes, is no array of %" PRId64 " x %" PRId64 " x %" PRId64
                  " elements of %zu bytes",
                  function, DATA_TEXT(data), data->bytes, tiles->axes[0].length,
                  tiles->axes[1].length, tiles->axes[2].length, tiles->element);
    return suits;
}

/* ---- Making the tiles ---- */

static void describe(const rill_tiles *tiles, const int64_t at[AXES], rill_tile_info *info)
{
    const rill_data *whole = tiles->whole;
    int64_t stride = 1, device_stride = 1, count = 1;
    info->is_dense = true;
    for (size_t axis = AXES; axis-- > 0;) {
        const struct cuts *cuts = &tiles->axes[axis];
        info->begin[axis] = begin_of(cuts, at[axis]);
        info->shape[axis] = begin_of(cuts, at[axis] + 1) - info->begin[axis];
        info->stride[axis] = data_is_dense(whole) ? stride : whole->tile->info.stride[axis];
        info->device_stride[axis] = device_stride;
        info->device_offset += cuts->halo * device_stride;
        info->is_dense &= info->shape[axis] == 1 || info->stride[axis] == count;
        stride *= cuts->length;
        device_stride *= info->shape[axis] + 2 * cuts->halo;
        count *= info->shape[axis];
    }
}

/* From the user's axes to those of tile.h. */
static struct tile measure(const rill_tiles *tiles, const int64_t at[AXES])
{
    struct tile tile = {.size = {1, 1, 1}};
    describe(tiles, at, &tile.info);
    size_t strides[AXES] = {0}, skipped = AXES - tiles->rank;
    for (size_t axis = 0; axis < tiles->rank; axis++) {
        size_t unit = axis == tiles->rank - 1 ? tiles->element : 1;
        tile.size[skipped + axis] = (size_t)tile.info.shape[axis] * unit;
        tile.margin[skipped + axis] = (size_t)tiles->axes[axis].halo * unit;
        strides[skipped + axis] = (size_t)tile.info.stride[axis] * tiles->element;
    }
    tile.plane = strides[0];
    tile.row = strides[1];
    return tile;
}

static bool add_tile(rill_tiles *tiles, size_t index, const char *function)
{
    int64_t at[AXES], offset = 0;
    position_of(tiles, index, at);
    struct tile tile = measure(tiles, at);
    for (size_t axis = 0; axis < AXES; axis++)
        offset += tile.info.begin[axis] * tile.info.stride[axis];
    rill_data *data = partition_add(tiles->partition, (size_t)offset * tiles->element,
                                    volume_of(tile.size), sizeof tile, function);
    if (!data)
        return false;
    tile.info.data = tile.info.halo = data;
    *(data->tile = (struct tile *)(data + 1)) = tile;
    return true;
}

static rill_data *neighbour_of(const rill_tiles *tiles, size_t index, size_t direction)
{
    int64_t at[AXES];
    size_t skipped = AXES - tiles->rank, steps = 0;
    position_of(tiles, index, at);
    for (size_t axis = 0; axis < AXES; axis++) {
        int64_t step = (int64_t)direction_digit(direction, axis) - 1;
        if (!step)
            continue;
        if (axis < skipped || !tiles->axes[axis - skipped].halo)
            return NULL;
        at[axis - skipped] += step;
        steps++;
    }
    return steps == 1 || (steps > 1 && tiles->has_corners) ? tile_at(tiles, at) : NULL;
}

static void drop_partition(void *partition)
{
    partition_free(partition);
}

/* A halo is only a name, which a submit replaces with the tile and its neighbours. It keeps those
 * alive, since a graph may have it for longer than the user has the tiles. */
static bool add_halo(rill_tiles *tiles, size_t index, const char *function)
{
    rill_data *data = tiles->partition->access[index + 1].data;
    for (size_t direction = 0; direction < DIRECTIONS; direction++)
        if ((data->tile->neighbours[direction] = neighbour_of(tiles, index, direction)))
            data->tile->sides |= UINT32_C(1) << direction;
    if (!data->tile->sides)
        return true;
    rill_data *halo = data_create(data->rt, data->bytes, DATA_HALO, function);
    if (!halo)
        return false;
    halo->tile = data->tile;
    halo->line.state = LINE_HALO;
    halo->owner.drop = drop_partition;
    halo->owner.drop_context = partition_retain(tiles->partition);
    data->tile->info.halo = halo;
    return true;
}

static void destroy(rill_tiles *tiles)
{
    for (size_t i = 1; tiles->partition && i <= tiles->partition->count; i++) {
        const rill_tile_info *info = &tiles->partition->access[i].data->tile->info;
        if (info->halo != info->data)
            rill_data_release(info->halo);
    }
    partition_free(tiles->partition);
    rill_data_release(tiles->whole);
    free(tiles);
}

static rill_tiles *split(const rill_tiles *planned, rill_data *data, const char *function)
{
    rill_tiles *tiles = alloc_zeroed(1, sizeof *tiles, "tiles");
    if (!tiles)
        return NULL;
    size_t total = total_of(planned);
    *tiles = *planned;
    tiles->whole = data_retain(data);
    bool is_sound = (tiles->partition = partition_new(data, total, function));
    for (size_t i = 0; is_sound && i < total; i++)
        is_sound = add_tile(tiles, i, function);
    for (size_t i = 0; is_sound && i < total; i++)
        is_sound = add_halo(tiles, i, function);
    if (is_sound && !partition_split(tiles->partition, function))
        return tiles;
    destroy(tiles);
    return NULL;
}

rill_tiles *rill_tiles_new(rill_data *data, const rill_tiling *tiling)
{
    rill_tiles planned;
    if (runtime_check(data ? data->rt : NULL, __func__) || !plan(&planned, tiling, __func__))
        return NULL;
    return suits(&planned, data, __func__) ? split(&planned, data, __func__) : NULL;
}

rill_tiles *rill_tiles_wrap(rill_runtime *rt, void *host, const rill_tiling *tiling)
{
    rill_tiles planned;
    if (runtime_check(rt, __func__) || !plan(&planned, tiling, __func__))
        return NULL;
    rill_data *data = rill_data_wrap(rt, host, planned.bytes);
    rill_tiles *tiles = data ? split(&planned, data, __func__) : NULL;
    rill_data_release(data);
    return tiles;
}

rill_status rill_tiles_free(rill_tiles *tiles)
{
    if (!tiles || runtime_is_inherited(tiles->whole->rt))
        return RILL_OK;
    rill_status status = runtime_is_open(tiles->whole->rt)
                             ? partition_join(tiles->whole, tiles->partition, __func__)
                             : RILL_OK;
    destroy(tiles);
    return status;
}

/* ---- Finding them ---- */

size_t rill_tiles_count(const rill_tiles *tiles)
{
    return tiles ? (size_t)(tiles->axes[0].inner * tiles->axes[1].inner * tiles->axes[2].inner) : 0;
}

const rill_tile_info *rill_tiles_get(const rill_tiles *tiles, size_t index)
{
    if (index >= rill_tiles_count(tiles)) {
        if (tiles)
            rill_fail(RILL_ERR_INVALID, "%s: there is no tile %zu among %zu", __func__, index,
                      rill_tiles_count(tiles));
        else
            fail_null("%s: the tiles are NULL", __func__);
        return NULL;
    }
    int64_t at[AXES];
    for (size_t axis = AXES; axis-- > 0; index /= (size_t)tiles->axes[axis].inner)
        at[axis] = (int64_t)index % tiles->axes[axis].inner + (tiles->axes[axis].frame > 0);
    return &tile_at(tiles, at)->tile->info;
}

const rill_tile_info *rill_tiles_find(const rill_tiles *tiles, int64_t i, int64_t j, int64_t k)
{
    if (!tiles) {
        fail_null("%s: the tiles are NULL", __func__);
        return NULL;
    }
    int64_t at[AXES] = {i, j, k};
    for (size_t axis = 0; axis < AXES; axis++) {
        const struct cuts *cuts = &tiles->axes[axis];
        if (at[axis] < 0 || at[axis] >= cuts->length) {
            rill_fail(RILL_ERR_INVALID,
                      "%s: index %" PRId64 " is outside axis %zu, of %" PRId64 " elements",
                      __func__, at[axis], axis, cuts->length);
            return NULL;
        }
        at[axis] = piece_at(cuts, at[axis]);
    }
    return &tile_at(tiles, at)->tile->info;
}
