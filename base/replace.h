/* Replacing a file whole or not at all: the new one is written beside it, and renamed over it. */
#ifndef BASE_REPLACE_H
#define BASE_REPLACE_H

#include <rill/status.h>
#include <stdio.h>

/* `write` fills the new file. A link is followed, permissions are kept, and what is not a regular
 * file, such as a pipe, is written in place. A message gives the cause, but not the path. */
rill_status replace_file(const char *path, rill_status (*write)(FILE *out, void *context),
                         void *context);

#endif
