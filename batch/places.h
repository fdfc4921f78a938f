/* A place is the path to a file from the state file's folder, with no links among its folders. So
 * it is the same however the path was spelled, and after the two have been moved together. */
#ifndef BATCH_PLACES_H
#define BATCH_PLACES_H

#include <limits.h>
#include <rill/status.h>

/* The latest place in a list of paths. Its folder is kept, since the next is likely to share it. */
struct place_finder {
    char text[PATH_MAX];
    char folder[PATH_MAX]; /* as it was spelled */
    size_t folder_length;  /* in `text` */
};

/* The full path of the folder that `state` is in, without a slash at its end. */
rill_status home_of(const char *state, char home[PATH_MAX]);

/* `place` is zeros at first. Neither the file nor its folder need exist. */
rill_status place_find(struct place_finder *place, const char *home, const char *path);

/* The full path. False if that is too long. */
bool path_of_place(const char *home, const char *place, char path[PATH_MAX]);

/* What follows the last slash. */
const char *last_part(const char *path);

#endif
