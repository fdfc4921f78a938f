/* NODE_CALL: work that is decided only when a plan runs, such as a branch or a loop. Its function
 * is called by whoever submits the plan, between two tasks, and may wait and submit more. */
#ifndef GRAPH_CALL_H
#define GRAPH_CALL_H

#include "graph/plan.h"

/* Heads the operation's detail. Each operand is dense, from the start of its datum. The function
 * sets each result to a datum that nobody else has, and that is not frozen, unless it fails or
 * holds objects. */
struct callee {
    struct detail detail;
    rill_status (*run)(struct callee *callee, rill_data *const operands[], rill_data *results[]);
};

/* `data` has the plan's buffers. */
rill_status call_run(const struct step *step, rill_data *data[]);

#endif
