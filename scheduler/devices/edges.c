#include "scheduler/devices/edges.h"

#include "scheduler/devices/copies.h"
#include "scheduler/devices/staging.h"
#include "scheduler/devices/sync.h"
#include "scheduler/tasks/halos.h"

#include <string.h>

/* A buffer on the device, and where an edge lies in it. */
struct end {
    void *buffer;
    rill_box_place place;
};

static struct end in_its_tile(const struct copy *copy, const struct tile_edge *edge)
{
    struct end end = {copy->buffer};
    tile_device_shape(edge->data->tile, end.place.shape);
    for (size_t axis = 0; axis < AXES; axis++)
        end.place.origin[axis] = edge->data->tile->margin[axis] + edge->box.origin[axis];
    return end;
}

static struct end in_margin(const struct copy *copy, const struct tile_edge *edge)
{
    struct end end = {copy->buffer};
    tile_device_shape(copy->data->tile, end.place.shape);
    memcpy(end.place.origin, edge->place, sizeof edge->place);
    return end;
}

/* Undo with device_give_back(). */
static rill_status borrow_for(rill_device *device, const struct tile_edge *edge, struct end *end)
{
    *end = (struct end){0};
    memcpy(end->place.shape, edge->box.size, sizeof edge->box.size);
    return device_borrow(device, volume_of(edge->box.size), &end->buffer);
}

static rill_status copy_edge(rill_device *device, const struct tile_edge *edge, struct end to,
                             struct end from)
{
    rill_box_copy copy = {.to = to.place, .from = from.place};
    memcpy(copy.sizes, edge->box.size, sizeof copy.sizes);
    return device->backend.copy_box(device->state, &copy, to.buffer, from.buffer);
}

/* ---- Filling margins ---- */

static rill_status bring(rill_device *device, const struct tile_edge *edge, struct end margin)
{
    if (atomic_load(&edge->data->valid) & device_bit(device))
        return copy_edge(device, edge, margin, in_its_tile(copy_on(device, edge->data), edge));
    struct end scratch;
    rill_status status = borrow_for(device, edge, &scratch);
    if (status)
        return status;
    if (!(status = staging_upload_edge(device, edge, scratch.buffer)))
        status = copy_edge(device, edge, margin, scratch);
    device_give_back(device, scratch.buffer, volume_of(edge->box.size));
    return status;
}

static rill_status fill(rill_device *device, const struct edges *walk)
{
    const struct tile_edge *edge = &walk->edge;
    struct copy *copy = copy_on(device, walk->reader);
    uint32_t bit = UINT32_C(1) << walk->direction;
    uint64_t version = data_version_at_rest(edge->data);
    if (copy->filled & bit && version && copy->edge_versions[walk->direction] == version)
        return RILL_OK;
    copy->filled &= ~bit;
    rill_status status = bring(device, edge, in_margin(copy, edge));
    if (status == RILL_ERR_MEMORY) {
        copies_make_room(device);
        status = bring(device, edge, in_margin(copy, edge));
    }
    copy->filled |= status ? 0 : bit;
    copy->edge_versions[walk->direction] = version;
    return status;
}

rill_status edges_fill(rill_device *device, const rill_call *call)
{
    rill_status status = RILL_OK;
    for (struct edges walk = {call}; !status && edges_next(&walk);)
        status = fill(device, &walk);
    return status;
}

/* ---- Yielding edges ---- */

static rill_status take_to_host(rill_device *device, const struct tile_edge *edge)
{
    struct copy *copy = copy_on(device, edge->data);
    uint32_t cells = tile_cells(edge->data->tile, &edge->box);
    if (!(cells & ~copy->cells_on_host))
        return RILL_OK;
    copies_touch(device, copy);
    struct end scratch;
    rill_status status = copy->doubts ? device_sync(device) : RILL_OK;
    if (status || (status = borrow_for(device, edge, &scratch)))
        return status;
    if (!(status = copy_edge(device, edge, scratch, in_its_tile(copy, edge))))
        status = staging_download_edge(device, edge, scratch.buffer, copy->cells_on_host);
    device_give_back(device, scratch.buffer, volume_of(edge->box.size));
    copy->cells_on_host |= status ? 0 : cells;
    return status;
}

static bool is_wanted_from(const rill_device *device, const struct access *access)
{
    return access->reach == REACH_EDGES && copy_is_sole(device, access->data);
}

void edges_yield(rill_device *device, rill_call *call)
{
    if (!device->backend.copy_box || device->lost)
        return;
    for (struct edges walk = {call}; edges_next(&walk);)
        if (is_wanted_from(device, call_access(call, walk.edge.data)) &&
            take_to_host(device, &walk.edge))
            return;
    for (size_t i = 0; i < call->n_access; i++)
        if (is_wanted_from(device, &call->access[i]))
            call->access[i].reach = REACH_EDGES_ON_HOST;
}
