/* Capturing the ops that are held back beneath some tensors, as a graph. Each value's owner is the
 * maker of its storage. Until it is closed, a capture keeps all that the graph points to, apart
 * from the tensors that it was given. */
#ifndef OPS_CAPTURE_H
#define OPS_CAPTURE_H

#include "graph/graph.h"
#include "ops/tensor.h"

struct capture {
    struct graph graph;
    void (*start)(rill_tensor *t); /* for an op that cannot join this graph */
    uint64_t build;                /* whose inputs it may reach; 0 outside a program */
    const rill_tensor *thief;      /* an op that this thread has marked as stealing */
    bool has_views;                /* of values that it computes */
    struct failure *failure;       /* of the first tensor that had one, or of the capture itself */

    struct visit *visits; /* all of them, latest first */
    struct found *found, **buckets;
    size_t n_found, n_buckets;
    struct found *first_buckets[16];
    int64_t memory[1024]; /* enough for a few ops */
};

static inline struct view view_of(const rill_tensor *t)
{
    return (struct view){t->dtype, (uint32_t)t->rank, t->dims, t->strides, t->offset};
}

void capture_open(struct capture *c, rill_runtime *rt, uint64_t build,
                  void (*start)(rill_tensor *t));

/* The value of a tensor's storage, which becomes an output. NULL once the capture has failed. */
struct value *capture_output(struct capture *c, rill_tensor *t);

/* NULL if its storage has not been met. */
struct value *capture_find(const struct capture *c, const rill_tensor *t);

static inline bool capture_is_output(const struct capture *c, const rill_tensor *t)
{
    const struct value *value = capture_find(c, t);
    return value && value->is_output;
}

/* Outside a program: also make outputs of the values that other ops and gradients will need. */
void capture_shared_values(struct capture *c);

void capture_close(struct capture *c);

#endif
