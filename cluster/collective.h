/* Carrying out a collective's plan. Whichever transfer of a step ends last takes the next step. */
#ifndef CLUSTER_COLLECTIVE_H
#define CLUSTER_COLLECTIVE_H

#include "cluster/exchange.h"

/* A failure means that nothing has been posted. */
rill_status collective_start(const struct exchange *x, rill_call *call, const void *in, void *out);
void collective_abandon(const struct exchange *x, rill_status status);

#endif
