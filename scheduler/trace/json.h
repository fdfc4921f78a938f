/* Writing JSON where there is known to be room. Each returns the end of what it has written. These
 * are what a traced task costs, which is several times less than with printf(). */
#ifndef SCHEDULER_TRACE_JSON_H
#define SCHEDULER_TRACE_JSON_H

#include "scheduler/tuning.h"

#include <string.h>

enum { LONGEST_STRING = 6 * MAX_NAME + 16 };

#define PUT(out, literal) \
    ((char *)memcpy(out, "" literal, sizeof(literal) - 1) + sizeof(literal) - 1)

/* Any bytes, cut at MAX_NAME, become a valid string. */
char *put_string(char *out, const char *text);

char *put_number(char *out, uint64_t number);

/* As microseconds. Less than 0 counts as 0. */
char *put_time(char *out, int64_t nanoseconds);

#endif
