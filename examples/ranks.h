/* What the MPI examples share: that help, warnings and errors are printed once, not by each rank.
 */
#ifndef EXAMPLES_RANKS_H
#define EXAMPLES_RANKS_H

#include <rill/mpi.h>

/* Initialise MPI, and return whether this is rank 0. The others wait here until it has read its
 * options and calls ranks_start(). If it exits instead, so do they. */
bool ranks_begin(void);
rill_mpi *ranks_start(const rill_options *options);

/* For a call that fails on every rank or on none: rank 0 prints the message, and all exit. */
void ranks_check(rill_status status);

void ranks_end(rill_mpi *mpi);

#endif
