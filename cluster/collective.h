/* Carrying out a collective's plan. Once its task is deferred, whichever transfer of a step ends
 * last takes the next step. */
#ifndef CLUSTER_COLLECTIVE_H
#define CLUSTER_COLLECTIVE_H

#include "cluster/exchange.h"

/* The task's function. It sets `x->call` unless it fails with nothing posted. */
rill_status collective_start(struct exchange *x, rill_call *call, const void *in, void *out);
void collective_abandon(const struct exchange *x, rill_status status);

#endif
