/* Packed constants that have a replica in each NUMA domain. Every worker reads all of a product's
 * weights, or a part that changes with the schedule, so no way to spread one copy keeps them near.
 */
#include "graph/bridge/replicas.h"

#include "graph/bridge/bridge.h"
#include "scheduler/data/lifetime.h"
#include "scheduler/devices/device.h"
#include "scheduler/submission/parallel.h"

#include <string.h>

/* Rill does not place what the user's allocator gives. */
bool bridge_wants_replicas(const rill_device *device, size_t bytes)
{
    const rill_runtime *rt = device->rt;
    return device == rt->cpu && !(rt->settings.allocator && rt->settings.allocator->allocate) &&
           memory_replica_bytes(&rt->memory, bytes);
}

size_t bridge_replicas_apart(const rill_data *data)
{
    return data->owner.layout == LAYOUT_COPIES ? data->bytes / data->rt->topology.n_domains : 0;
}

static void release(void *context)
{
    rill_data *data = context;
    memory_release_replicas(&data->rt->memory, bridge_replicas_apart(data));
}

rill_data *bridge_replicas_new(rill_runtime *rt, size_t bytes, size_t later)
{
    size_t part = memory_replica_bytes(&rt->memory, bytes), all = part * rt->topology.n_domains;
    if (!bridge_can_spare(rt, all + MIN(later, SIZE_MAX - all)) ||
        !memory_reserve_replicas(&rt->memory, part, rt->settings.sharers))
        return NULL;
    rill_data *data = bridge_datum_new(rt, all, "pack", release, NULL);
    if (!data) {
        memory_release_replicas(&rt->memory, part);
        return NULL;
    }
    data->owner.drop_context = data;
    data->owner.layout = LAYOUT_COPIES;
    return data;
}

/* ---- Filling ---- */

#define PIECE (256 * KIB)

struct filling {
    char *replicas;
    const char *from;
    size_t bytes, apart;
};

/* The pieces are in the order of the domains, as the workers are, so most are written from near. */
static rill_status fill_piece(size_t index, void *context)
{
    const struct filling *it = context;
    size_t each = CEIL_DIV(it->bytes, PIECE), start = index % each * PIECE;
    char *replica = it->replicas + index / each * it->apart;
    if (replica != it->from)
        memcpy(replica + start, it->from + start, MIN(PIECE, it->bytes - start));
    return RILL_OK;
}

rill_status replicas_fill(const struct step *step, void *copy, void *source)
{
    const struct packing *packing = step->arguments;
    const rill_device *device = step->device;
    rill_status status = packing->is_verbatim
                             ? RILL_OK
                             : device->backend.pack(device->state, &packing->asked, copy, source);
    if (status || !step->kernel.replicas_apart)
        return status;
    struct filling it = {copy, packing->is_verbatim ? source : copy, packing->asked.bytes,
                         step->kernel.replicas_apart};
    return parallel_split(device->rt, device->rt->topology.n_domains * CEIL_DIV(it.bytes, PIECE),
                          fill_piece, &it);
}
