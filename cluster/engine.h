/* The engine moves transfers between ranks, and is all that calls MPI once the ranks have started.
 *
 * MPI matches messages in the order they are posted, but tasks become ready in any order. So each
 * message starts with a header that has its address, and the engine matches those. A small payload
 * comes with its header, and a large one follows under a tag of its own. A failure is a header too.
 *
 * Any thread may post. All else happens in engine_poll(), on one thread at a time.
 */
#ifndef CLUSTER_ENGINE_H
#define CLUSTER_ENGINE_H

#include <rill/mpi.h>

enum channel { TAGGED, OWNED, COLLECTIVE, QUESTION, ANSWER, FAREWELL };

/* Unique among a rank's sends, and among its receives. It has no padding, and is compared whole. */
struct address {
    int32_t peer;
    uint32_t channel;
    uint64_t tag, sequence;
};
int address_order(const void *a, const void *b);

enum { LAYOUT_SIZE = 96 };

struct transfer {
    struct address address; /* first, so that a transfer is its own key */
    void *bytes;
    size_t size;
    const char *layout; /* what the bytes are, or NULL; if both ends say, they must agree */
    void (*finish)(struct transfer *transfer); /* on the polling thread, with no lock held */
    bool sends;
    bool takes_any_size; /* a receive, whose `bytes` are then set, to be freed */

    /* The engine's. */
    int payload_tag;
    rill_status status;
    char *message;
    void *buffer;
    size_t moved;
    struct transfer *next;
};

/* How a finished transfer went. A failure becomes this thread's last error. Call it once. */
rill_status transfer_result(struct transfer *transfer);

/* A failure from another rank, without what each rank on its way has put before it. */
const char *cause_on_rank(const char *message);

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
void engine_free(struct engine *engine);

#endif
