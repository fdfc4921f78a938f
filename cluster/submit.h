/* An exchange's task, which lasts until its bytes have moved. If it never starts, the other
 * ranks are told why. */
#ifndef CLUSTER_SUBMIT_H
#define CLUSTER_SUBMIT_H

#include "cluster/exchange.h"

/* Wait, and run tasks, while `peer` has too many of this rank's messages still to receive. */
void exchange_make_room(rill_mpi *mpi, rill_group *group, int peer);

/* As a task of the group. Either datum may be NULL if this rank has no use for it. */
rill_status exchange_submit(struct exchange *x, rill_group *group, rill_data *in, rill_data *out);

/* The same for one that the program has asked for, and that another rank may be waiting for. With
 * one worker it runs tasks until that has started, or none is ready. */
rill_status exchange_submit_promptly(struct exchange *x, rill_group *group, rill_data *in,
                                     rill_data *out);

/* As exchange_submit() for a receive, with a `done` that calls exchange_done() and does more. */
rill_status exchange_receive(struct exchange *x, rill_group *group, rill_data *out,
                             void (*done)(void *exchange, rill_status status));

/* Report this thread's last error as a refused submit would. `x` and `out` may be NULL. */
rill_status exchange_refuse(struct exchange *x, rill_group *group, rill_data *out,
                            rill_status status, const char *function);

/* The task's function, and its `done`. */
rill_status exchange_start(struct exchange *x, rill_call *call, const void *in, void *out);
void exchange_done(void *exchange, rill_status status);

#endif
