/* The engine moves transfers between ranks, over the wire.
 *
 * Any thread may post. All else happens in engine_poll() or engine_run(), on one thread at a time:
 * outbox.c starts sends, matching.c pairs receives with the messages that arrive, and stalls.c ends
 * what would otherwise wait for ever.
 */
#ifndef CLUSTER_ENGINE_H
#define CLUSTER_ENGINE_H

#include "cluster/transfer.h"

#include <rill/mpi.h>

struct engine;

/* NULL without memory. With `any_thread` false, only this thread's polls do anything. Once it has
 * begun, nothing else may start a collective on `comm`. `knocks` has the same ranks. */
struct engine *engine_new(MPI_Comm comm, MPI_Comm knocks, bool any_thread);

/* When all ranks have started. `is_alone` says that the caller is the program's only thread, and
 * all others are its libraries'. */
void engine_begin(struct engine *engine, rill_runtime *rt, bool is_alone);

/* Poll, but only if something has been posted since the last one. */
void engine_flush(struct engine *engine);

/* As tags_number(). */
bool engine_number(struct engine *engine, struct address *address, bool sends, bool keeps);

/* The transfer must stay in place until it has finished. It starts at the next poll. */
void engine_post(struct engine *engine, struct transfer *transfer);

/* From the function of the transfers' `call`: start a send, a receive, or a send and then a
 * receive. Returns true if they have finished already, with no call of their `finish`. Otherwise
 * the task has been deferred, and they may have finished in the usual way. */
bool engine_run(struct engine *engine, struct transfer *const transfers[], size_t n);

/* In place of a transfer: send this thread's last error, or throw away what arrives. */
void engine_abandon(struct engine *engine, struct address address, bool sends, rill_status status);

/* Does what can be done without waiting. It takes a `void *` to serve as rill_options.poll. */
void engine_poll(void *engine);

/* Whether `peer` has too many of this rank's messages still to receive. A send on the channel
 * ROOM finishes once it has fewer. */
bool engine_is_crowded(const struct engine *engine, int peer);

/* Of the questions on the channel CHANGE that `peer` has for this rank, answer "no" to all of the
 * first `count` for which no message has been posted. Their receives finish with nothing. Answers
 * that come close together share one message. */
void engine_confirm(struct engine *engine, int peer, uint64_t count);

/* Whether `peer` is known to have given that answer, so that the question needs no receive. */
bool engine_is_confirmed(const struct engine *engine, int peer, uint64_t sequence);

/* Say that the program will submit nothing more, or take that back. */
void engine_set_leaving(struct engine *engine, bool is_leaving);

/* Wait for all ranks to close, and tell any that waits for this one. Reports messages that nothing
 * has asked for. */
rill_status engine_close(struct engine *engine);
void engine_free(struct engine *engine, bool may_call_mpi);

#endif
