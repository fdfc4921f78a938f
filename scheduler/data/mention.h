/* How a trace refers to a datum: at first as [id, bytes] or [id, bytes, name], and then by id. */
#ifndef SCHEDULER_DATA_MENTION_H
#define SCHEDULER_DATA_MENTION_H

#include "scheduler/data/data.h"

enum { LONGEST_MENTION = LONGEST_STRING + 64 };

/* With a comma after it. */
char *put_mention(char *out, struct tracer *tracer, rill_data *data);

#endif
