/* Splitting a datum into blocks. The split and the join are calls that write the whole and every
 * block, so the lines order them like any other; they move no bytes, only validity and marks. */
#ifndef SCHEDULER_DATA_PARTITION_H
#define SCHEDULER_DATA_PARTITION_H

#include "scheduler/data/line.h"

/* With the call's lines locked: refuse it if it names a whole that is split or a block that is
 * joined, and switch the lines over if it is a split or a join. */
rill_status partition_admit(rill_call *call);

/* The function of a split. */
rill_task_fn partition_hand_out;

/* Drop a reference. Accepts NULL. */
void partition_free(struct partition *partition);

#endif
