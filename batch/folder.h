/* Walking through all that is in a folder, at any depth. */
#ifndef BATCH_FOLDER_H
#define BATCH_FOLDER_H

#include <stdbool.h>
#include <sys/stat.h>

/* `name` is the path from the folder on. Return false to end the walk. */
typedef bool folder_visitor(const char *path, const char *name, const struct stat *facts,
                            void *context);

/* The files that a batch writes as it runs, which are no part of its input. Either may be NULL. */
struct own_files {
    const char *state, *output;
};

/* Visit every entry in order of the names, following links, and entering each folder once, but
 * never the root. `facts` is NULL for one that cannot be looked at, such as a broken link. False if
 * it has ended early. */
bool folder_walk(const char *path, const struct own_files *own, folder_visitor *visit,
                 void *context);

#endif
