/* Starting tensors: the ops that are held back beneath them become a graph, and its plan is run. */
#ifndef OPS_START_H
#define OPS_START_H

#include "ops/tensor.h"

/* Afterwards `t`, or its reduced twin, has a datum or a failure, unless it is symbolic. Does not
 * wait, but may run tasks to make room. */
void tensor_start(rill_tensor *t);

/* The same for the results of one new op. */
void tensors_start(rill_tensor *const tensors[], size_t n);

/* For a call that needs the value: start it, and report what is known to be wrong. */
rill_status tensor_need(rill_tensor *t, const char *function);

/* The datum that will hold `t`; NULL on failure. */
rill_data *tensor_new_datum(const rill_tensor *t, const char *name);

#endif
