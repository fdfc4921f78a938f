/* Tests that every rank of an MPI job runs. tests/cluster_test.c launches them, a file at a time.
 */
#ifndef TESTS_MPI_RANKS_H
#define TESTS_MPI_RANKS_H

#include "tests/test.h"

#include <rill/mpi.h>

/* These three are of MPI_COMM_WORLD. */
extern int rank, ranks, last;

/* join() makes this, and `rt`, `group` and `s`. leave() frees them all, as the end of a test does.
 */
extern rill_mpi *mpi;
void join(const rill_options *options);
rill_status leave(void);

#define NEXT ((rank + 1) % ranks)
#define PREVIOUS ((rank + last) % ranks)

/* A test that runs with one worker on each rank, and with three. */
#define TEST_ON_RANKS(name)                                                    \
    static void name##_body(void);                                             \
    TEST_EACH(name, 2, ANYWHERE)                                               \
    {                                                                          \
        join(RILL_OPTIONS(.workers = variant ? 3 : 1, .device = test_device)); \
        name##_body();                                                         \
    }                                                                          \
    static void name##_body(void)

/* Over all ranks. */
int64_t total_of(int64_t value);

/* What malloc() has given out. It is 0 under a sanitizer. */
double heap_mib(void);

#endif
