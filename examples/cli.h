/* What the examples share as command-line programs. On bad input these print one message and exit.
 */
#ifndef EXAMPLES_CLI_H
#define EXAMPLES_CLI_H

#include <rill/batch.h>

/* An option sets one of `text`, `count` and `flag`. */
struct cli_option {
    const char *name;
    const char **text;
    size_t *count; /* a whole number from 1 */
    bool *flag;
};

/* `options` ends with a NULL name; --help prints the program's name and `usage`. Returns the index
 * of the first operand. */
int cli_parse(int argc, char **argv, const char *usage, const struct cli_option options[]);

/* If it is a failure, print Rill's message and exit. */
void cli_check(rill_status status);

/* A bar on a terminal, which goes away at the end; nothing otherwise. */
void cli_progress(size_t done, size_t total);

/* The same for a batch, with the time that is left. */
void cli_batch_progress(const rill_batch_progress *progress, void *context);

/* Ctrl-C or SIGTERM cancels the group, and a second one ends the program at once. Call it with NULL
 * before the group is freed. Returns the signal that has come, or 0. */
int cli_cancel_on_signal(rill_group *group);

/* The paths of a folder's entries, in order, that are not hidden and end with one of `extensions`,
 * in either case. A NULL ends that list. */
char **cli_list_files(const char *folder, const char *const extensions[], size_t *n);

/* What precedes the values in a .npy file of float32, with two or three axes. */
enum { NPY_HEADER_SIZE = 128 };
void cli_npy_header(char header[NPY_HEADER_SIZE], rill_shape shape);

/* The file takes its name only in cli_output_commit(), so a failed run leaves no part of it. */
FILE *cli_output_open(const char *path);
void cli_output_commit(FILE *file);

/* A rill_write_fn that copies the rest of the FILE at `file`. */
rill_status cli_copy(FILE *out, void *file);

#endif
