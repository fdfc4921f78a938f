/* Whether the program has only one thread. If it has, and that waits for a message, nothing else on
 * this rank can send or receive one. Every doubt gives the answer no.
 *
 * If the caller of rill_mpi_new() is the program's only thread, then all others that there are when
 * it returns belong to MPI, to Rill or to a device's driver. Any later one that the runtime has not
 * started may be the program's. */
#ifndef CLUSTER_THREADS_H
#define CLUSTER_THREADS_H

#include <rill/runtime.h>
#include <stdbool.h>
#include <sys/types.h>

/* One that is all zeros lists none. */
struct threads {
    pid_t *ids;
    size_t count;
    rill_runtime *rt;
    size_t started; /* by that, when they were listed */
};

/* Whether MPI has started every thread but the caller. */
bool threads_all_belong_to_mpi(void);

/* Those that there are now. Free `ids`. */
struct threads threads_note(rill_runtime *rt);

/* Whether the runtime has started every thread that has come since. */
bool threads_are_known(const struct threads *known);

#endif
