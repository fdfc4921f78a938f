/* What the examples share as command-line programs. On bad input these print one message and exit.
 */
#ifndef EXAMPLES_CLI_H
#define EXAMPLES_CLI_H

#include <stddef.h>
#include <stdio.h>

/* An option that takes a value, which is stored in one of `text` and `count`. */
struct cli_option {
    const char *name;
    const char **text;
    size_t *count; /* a whole number from 1 */
};

/* `options` ends with a NULL name; --help prints `usage`. Returns the index of the first operand.
 */
int cli_parse(int argc, char **argv, const char *usage, const struct cli_option options[]);

/* A bar on a terminal, which goes away at the end; nothing otherwise. */
void cli_progress(size_t done, size_t total);

/* The file takes its name only in cli_output_commit(), so a failed run leaves no part of it. */
FILE *cli_output_open(const char *path);
void cli_output_commit(FILE *file);

#endif
