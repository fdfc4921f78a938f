/* Making a datum, giving it bytes, and destroying it. */
#ifndef SCHEDULER_DATA_LIFETIME_H
#define SCHEDULER_DATA_LIFETIME_H

#include "scheduler/data/data.h"
#include "scheduler/data/partition.h"

rill_data *data_create(rill_runtime *rt, size_t bytes, enum data_kind kind, const char *function);

/* A new datum that any task may read once data_freeze() follows the submit of its writer. */
rill_data *data_new_shared(rill_runtime *rt, size_t bytes, const char *function);

/* The same, with `room` bytes for the caller that last as long. */
rill_data *data_new_with_room(rill_runtime *rt, size_t bytes, size_t room, void **in_room);

/* Make such a datum new again, which is far quicker than to destroy it and create another. False if
 * anyone else can see it, or if data_destroy() would have more to do than to free it. */
bool data_renew(rill_data *data);

/* A part of `whole`, which it keeps alive. `room` bytes for the caller follow the datum itself. */
rill_data *data_new_block(rill_data *whole, size_t offset, size_t bytes, size_t room,
                          const char *function);

/* Once its split has been submitted, make a block of a tensor's datum one of those too. */
void data_freeze_block(rill_data *block);

/* Up to this many bytes lie in the datum itself. */
enum { DATA_OWN_BYTES = 512 };

/* Give the datum bytes on the host, if it has none. Needs sole access to them. */
rill_status data_allocate(rill_data *data);

/* For bytes that Rill has not placed: ask the kernel which node has them. */
void data_find_home(rill_data *data);

/* For whoever saw line_is_dead(). */
void data_destroy(rill_data *data);

/* Drop a reference. Accepts NULL. */
void partition_free(struct partition *partition);

#endif
