#ifndef PROFILER_ESCAPE_H
#define PROFILER_ESCAPE_H

#include <stdio.h>

/* Print UTF-8 from a file, with each byte that is not printable, or among `kept`, as \xNN. Returns
 * the columns that it takes; with a NULL `out`, only measures. */
size_t print_escaped(FILE *out, const char *text, const char *kept);

/* A line on stderr about a file. */
void complain(const char *path, const char *complaint, const char *cause);

#endif
