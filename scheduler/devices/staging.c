#include "scheduler/devices/staging.h"

#include "base/status.h"
#include "scheduler/devices/spans.h"
#include "scheduler/devices/sync.h"
#include "scheduler/tasks/modes.h"

/* Large scratch space is for all the parts of a kernel. */
static size_t scratch_shelf(const rill_runtime *rt, size_t bytes)
{
    return memory_shelf(&rt->memory, bytes, worker_place_here(rt), LAYOUT_SPREAD);
}

rill_status scratch_take(rill_runtime *rt, size_t bytes, void **scratch)
{
    return memory_take(&rt->memory, scratch_shelf(rt, bytes), bytes, scratch);
}

void scratch_give(rill_runtime *rt, void *scratch, size_t bytes)
{
    memory_give(&rt->memory, scratch_shelf(rt, bytes), scratch, bytes);
}

/* The caller has told the trace what is being copied. */
static rill_status upload(rill_device *device, void *buffer, const void *from, size_t bytes)
{
    rill_status status =
        bytes ? device->backend.upload(device->state, buffer, from, bytes) : RILL_OK;
    device->copied = NULL;
    return status;
}

static rill_status download(rill_device *device, void *buffer, void *to, size_t bytes)
{
    rill_status status = bytes && !device->lost
                             ? device->backend.download(device->state, buffer, to, bytes)
                             : RILL_OK;
    device->copied = NULL;
    return status || device->lost ? device_lose(device, status) : RILL_OK;
}

/* For less than a datum's value, which leaves that where it was. */
static void trace_part(rill_device *device, const rill_data *data, const char *cause)
{
    device->copied = data;
    device->copy_cause = cause;
}

/* ---- Whole values ---- */

static struct view tile_in(void *array, const struct tile *tile)
{
    size_t shape[AXES];
    tile_device_shape(tile, shape);
    return view_of_array(array, shape, tile->margin);
}

rill_status staging_upload(rill_device *device, struct copy *copy)
{
    rill_data *data = copy->data;
    void *scratch = NULL;
    if (!data_is_plain(data)) {
        rill_status status = scratch_take(device->rt, copy->bytes, &scratch);
        if (status)
            return status;
        view_copy(tile_in(scratch, data->tile), view_of_tile(data, no_offset), data->tile->size);
        copy->filled = 0;
    }
    trace_copying(device, data, MOVED_NOT);
    rill_status status = upload(device, copy->buffer, scratch ? scratch : data->host, copy->bytes);
    if (scratch)
        scratch_give(device->rt, scratch, copy->bytes);
    return status;
}

rill_status staging_download(rill_device *device, const struct copy *copy, enum last_move why)
{
    rill_data *data = copy->data;
    void *scratch = NULL;
    rill_status status =
        data_is_plain(data) ? RILL_OK : scratch_take(device->rt, copy->bytes, &scratch);
    if (status)
        return status;
    trace_copying(device, data, why);
    status = download(device, copy->buffer, scratch ? scratch : data->host, copy->bytes);
    if (!scratch)
        return status;
    struct box whole = tile_whole(data->tile);
    if (!status)
        tile_store(data, &whole, tile_in(scratch, data->tile), copy->cells_on_host);
    scratch_give(device->rt, scratch, copy->bytes);
    return status;
}

/* ---- Edges ---- */

rill_status staging_upload_edge(rill_device *device, const struct tile_edge *edge, void *buffer)
{
    const size_t *size = edge->box.size;
    void *scratch;
    rill_status status = scratch_take(device->rt, volume_of(size), &scratch);
    if (status)
        return status;
    view_copy(view_of_array(scratch, size, no_offset), view_of_tile(edge->data, edge->box.origin),
              size);
    trace_part(device, edge->data, "halo");
    status = upload(device, buffer, scratch, volume_of(size));
    scratch_give(device->rt, scratch, volume_of(size));
    return status;
}

rill_status staging_download_edge(rill_device *device, const struct tile_edge *edge, void *buffer,
                                  uint32_t but_for_cells)
{
    const size_t *size = edge->box.size;
    void *scratch;
    rill_status status = scratch_take(device->rt, volume_of(size), &scratch);
    if (status)
        return status;
    trace_part(device, edge->data, "halo");
    if (!(status = download(device, buffer, scratch, volume_of(size))))
        tile_store(edge->data, &edge->box, view_of_array(scratch, size, no_offset), but_for_cells);
    scratch_give(device->rt, scratch, volume_of(size));
    return status;
}

/* ---- Partial results ---- */

rill_status staging_start_partial(rill_device *device, struct copy *copy)
{
    const rill_data *data = copy->data;
    rill_status status = copy->partial ? RILL_OK : partial_new(data, &copy->partial);
    if (status)
        return status;
    data->reduction.identity(copy->partial, data->bytes, data->reduction.context);
    trace_part(device, data, "reduction");
    return upload(device, copy->buffer, copy->partial, data->bytes);
}

rill_status staging_fold_partial(rill_device *device, struct copy *copy)
{
    rill_data *data = copy->data;
    struct line *line = copy->partial_of;
    copy->partial_of = NULL;
    trace_part(device, data, "reduction");
    rill_status status = download(device, copy->buffer, copy->partial, data->bytes);
    if (status) {
        reduce_lose(data, device_bit(device));
        return status;
    }
    reduce_absorb(data, device_bit(device), line, copy->partial);
    copy->partial = NULL;
    return RILL_OK;
}
