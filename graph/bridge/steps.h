/* Running the steps of one of a plan's tasks, within a call or by the shortcut. */
#ifndef GRAPH_BRIDGE_STEPS_H
#define GRAPH_BRIDGE_STEPS_H

#include "graph/plan.h"

/* Below this a kernel is over before another core could have started on it. */
enum { TINY_WORK = 1 << 19 };

enum { FEW_DATA = 64 }; /* at least as many as one kernel has buffers */

/* `data` are the addresses of its data. `call` is NULL outside any task. */
rill_status task_run_steps(const struct plan_task *task, rill_call *call, void *const data[]);

/* What a trace says of it. `text` has STEP_TEXT_SIZE bytes. */
struct kernel_notes step_notes(const struct step *step, char text[]);

#endif
