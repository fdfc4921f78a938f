/* NODE_APPLY: a function of the user's, or one of the few of Rill's that no kernel can do. Its
 * operands are dense. */
#ifndef GRAPH_APPLY_H
#define GRAPH_APPLY_H

#include "base/status.h"
#include "graph/plan.h"

#include <rill/grad.h>

/* The op's `done` is called when this is freed, which is after its last run. */
struct application {
    struct detail detail;
    rill_op op;                        /* its strings and its argument are copies */
    _Atomic(struct failure *) failure; /* the first, for `done` */
    max_align_t copies[];
};

/* NULL on failure. */
struct application *application_new(const rill_op *op, const char *name);

void application_fail(struct application *application, struct failure *failure);

/* `data` are the addresses of the task's data. */
rill_status application_run(const struct step *step, rill_call *call, void *const data[]);

#endif
