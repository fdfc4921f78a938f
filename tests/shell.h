/* Running the examples and the rill command, as a user does. */
#ifndef TESTS_SHELL_H
#define TESTS_SHELL_H

#include "tests/test.h"

/* Runs in the scratch folder, with the programs on the path. Returns the exit status. */
int run(const char *format, ...) RILL_PRINTF(1, 2);

/* Copy the files of tests/samples/ that match `pattern` into the scratch folder. */
void copy_samples(const char *pattern);

/* What the last command printed. */
extern char *out, *errors;

#endif
