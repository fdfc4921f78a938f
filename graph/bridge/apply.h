/* NODE_APPLY: a function of the user's, or one of the few of Rill's that no kernel can do. Its
 * operands are dense. */
#ifndef GRAPH_BRIDGE_APPLY_H
#define GRAPH_BRIDGE_APPLY_H

#include "base/status.h"
#include "graph/plan.h"

#include <rill/grad.h>

/* The op's `done` is called when this is freed, which is after its last run. */
struct application {
    struct detail detail;
    rill_op op;                        /* its strings, variants and argument are copies */
    void *variants;                    /* their memory */
    _Atomic(struct failure *) failure; /* the first, for `done` */
    max_align_t copies[];
};

/* A step's: the result, and then each operand. */
struct arguments {
    size_t n;
    struct argument {
        rill_array array;
        size_t buffer, start;
    } list[];
};

/* For a result of `count` elements. NULL on failure. */
struct application *application_new(const rill_op *op, const char *name, int64_t count);

static inline const rill_op *application_op(const struct step *step)
{
    return (int)step->kernel.kind == NODE_APPLY ? &((const struct application *)step->detail)->op
                                                : NULL;
}

void application_fail(struct application *application, struct failure *failure);

/* `data` are the addresses of the task's data. */
rill_status application_run(const struct step *step, rill_call *call, void *const data[]);

/* The op's variants, if its operands start where their buffers do. */
const rill_task_variant *application_variants(const struct step *step);

/* Queue its variant, on the device's thread. `data` are the device's buffers. */
rill_status application_launch(const struct step *step, const rill_device *device,
                               void *const data[]);

#endif
