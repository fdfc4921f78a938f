/* Counting what a run has copied between the host and its devices. */
#ifndef TESTS_COPIES_H
#define TESTS_COPIES_H

#include "tests/report.h"

struct traffic {
    size_t up, down;           /* bytes */
    size_t uploads, downloads; /* copies */
};

/* Of a run that RECORD() began, which this stops. With a `cause`, only the copies that have it. */
struct traffic recorded_traffic(const char *cause);

#endif
