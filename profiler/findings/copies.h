/* Data that left a device and were sent to it again, as the copies' causes show. */
#ifndef PROFILER_FINDINGS_COPIES_H
#define PROFILER_FINDINGS_COPIES_H

#include "profiler/findings/inquiry.h"

/* So many copies of a kind are no accident. */
enum { A_HABIT = 4 };

/* The most that stopping and starting a device may cost, beside the copies. */
enum { A_TRIP = 200 * MICROSECOND };

bool is_copy_for(const struct trace *trace, const struct span *span, const char *cause);

/* Uploads for `cause` are a finding whatever they cost, with as many bytes of the downloads for
 * `cause_back`. */
struct finding find_returns(struct inquiry *q, const char *cause, const char *cause_back,
                            const char *what, const char *advice);

#endif
