/* The engine moves transfers between ranks, over the wire.
 *
 * MPI matches messages in the order they are posted, but tasks become ready in any order. So each
 * message starts with a header that has its address, and the engine matches those.
 *
 * Any thread may post. All else happens in engine_poll(), on one thread at a time.
 */
#ifndef CLUSTER_ENGINE_H
#define CLUSTER_ENGINE_H

#include "cluster/transfer.h"

#include <rill/mpi.h>

struct engine;

/* NULL without memory. With `any_thread` false, only this thread's polls do anything. */
struct engine *engine_new(MPI_Comm comm, bool any_thread);

/* The transfer must stay in place until it has finished. It starts at the next poll. */
void engine_post(struct engine *engine, struct transfer *transfer);

/* In place of a transfer: send this thread's last error, or throw away what arrives. */
void engine_abandon(struct engine *engine, struct address address, bool sends, rill_status status);

/* Does what can be done without waiting. It takes a `void *` to serve as rill_options.poll. */
void engine_poll(void *engine);

/* Say farewell, and wait for everyone else's. Reports messages that nothing has asked for. */
rill_status engine_close(struct engine *engine);
void engine_free(struct engine *engine, bool may_call_mpi);

#endif
