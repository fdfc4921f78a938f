/* RILL_CHECK: checksums that catch writes which no task declared. */
#ifndef SCHEDULER_TASKS_CHECK_H
#define SCHEDULER_TASKS_CHECK_H

#include <rill/task.h>

/* At submit: note that the wrapped memory which the call names is Rill's until the group's wait. */
rill_status check_lend(rill_group *group, const rill_call *call);

/* Before the function: fail the call if the program has changed such memory. */
void check_before(rill_call *call);

/* After the function: fail the call if what it declared as read has changed. */
void check_reads(rill_call *call);

/* After its children too: accept what it wrote. */
void check_after(const rill_call *call);

/* At the wait: fail the group if the program has changed the memory since the last task. */
void check_end_loans(rill_group *group);

/* The host's bytes may change with no task's doing: a device has them. */
void check_forget(rill_data *data);

#endif
