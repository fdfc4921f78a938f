/* Copying bytes between the host and a device's buffers, on its thread. What has gaps on either
 * side, or is a partial result, goes by way of scratch space on the host. A failed download means
 * that the device is lost. */
#ifndef SCHEDULER_DEVICES_STAGING_H
#define SCHEDULER_DEVICES_STAGING_H

#include "scheduler/data/tile.h"
#include "scheduler/devices/device.h"

/* Scratch space on the host, for any thread. */
rill_status scratch_take(rill_runtime *rt, size_t bytes, void **scratch);
void scratch_give(rill_runtime *rt, void *scratch, size_t bytes);

/* A datum's whole value. The host has bytes for it. */
rill_status staging_upload(rill_device *device, struct copy *copy);
rill_status staging_download(rill_device *device, const struct copy *copy, enum last_move why);

/* An edge of a tile, to or from a buffer that has nothing else. */
rill_status staging_upload_edge(rill_device *device, const struct tile_edge *edge, void *buffer);
rill_status staging_download_edge(rill_device *device, const struct tile_edge *edge, void *buffer,
                                  uint32_t but_for_cells);

/* Set the copy's buffer to the identity of its datum's reduction. */
rill_status staging_start_partial(rill_device *device, struct copy *copy);

/* Fold the copy's partial result, which has no doubts, into its datum. If the device is lost, the
 * datum is marked. Either way the copy is left with no value. */
rill_status staging_fold_partial(rill_device *device, struct copy *copy);

#endif
