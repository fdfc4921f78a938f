/* The places from which a program can submit work, for the tests of what bounds it. */
#ifndef TESTS_ORIGINS_H
#define TESTS_ORIGINS_H

#include "scheduler/submission/room.h"
#include "tests/test.h"

enum origin { CALLER, IN_TASK, IN_BLOCKING_TASK, IN_LOOP, IN_OWN_GROUP, IN_STAGE, ORIGINS };

/* Call `body` there, with the group to submit to, and wait. */
void run_from(int origin, void (*body)(rill_group *to));

/* The variants are each origin with one worker, and then with three. */
enum { EVERYWHERE = 2 * ORIGINS };
#define WORKERS(variant) ((variant) < ORIGINS ? 1 : 3)

/* Make the runtime's budget soft, as a control group's limit does. */
void soften(void);

/* The first writes 1 to its datum, and the second adds its datum to `consumed`. */
rill_task_fn produce, consume_slowly;
extern atomic_int consumed;

#endif
