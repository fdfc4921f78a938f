/* Copying a datum's bytes out, in, or to another datum, each in its turn like a task. */
#ifndef SCHEDULER_SUBMISSION_COPY_H
#define SCHEDULER_SUBMISSION_COPY_H

#include <rill/data.h>

/* Submit a copy between data of one size. */
rill_status data_copy(rill_data *to, rill_data *from, const char *function);

#endif
