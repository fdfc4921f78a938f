/* Kills, full disks and clocks for the batch tests. The linker puts these between Rill and libc. */
#ifndef TESTS_BATCH_TROUBLE_H
#define TESTS_BATCH_TROUBLE_H

#include "tests/test.h"

/* Call `work` in a child with a runtime of its own, and kill that as it is about to make its Nth
 * change to a file. Returns false if it ended first. */
bool is_killed_at(int change, size_t workers, rill_status (*work)(const rill_batch *batch),
                  const rill_batch *batch);

/* The Nth write from now stores half of its bytes, and later ones none. 0 frees the disk. */
void fill_disk_at(int write);

/* Added to time(), so that files seem older. */
extern int seconds_ahead;

#endif
