#include "batch/places.h"

#include "batch/files.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *last_part(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool append(char path[PATH_MAX], size_t length, const char *more)
{
    errno = ENAMETOOLONG;
    return (size_t)snprintf(path + length, PATH_MAX - length, "%s", more) < PATH_MAX - length;
}

/* The full path of the folder that `path` is in, with a slash at its end. The part of it that
 * cannot be followed is kept as it is spelled. */
static bool resolve_folder(const char *path, char full[PATH_MAX])
{
    char head[PATH_MAX];
    if (!append(head, 0, path))
        return false;
    size_t whole = (size_t)(last_part(path) - path), length = whole;
    for (head[length] = '\0'; !realpath(length ? head : ".", full); head[length] = '\0') {
        if (!length)
            return false;
        head[length - 1] = '\0';
        length = (size_t)(last_part(head) - head);
    }
    snprintf(head, sizeof head, "%.*s", (int)(whole - length), path + length);
    return append(full, full[1] ? strlen(full) : 0, "/") && append(full, strlen(full), head);
}

rill_status home_of(const char *state, char home[PATH_MAX])
{
    if (!resolve_folder(state, home))
        return fail_on(state, "find");
    home[strlen(home) - 1] = '\0';
    return RILL_OK;
}

/* The length of the folder above the one that takes the first `length` bytes. */
static size_t above(const char *path, size_t length)
{
    const char *slash = memrchr(path, '/', length);
    return slash ? (size_t)(slash - path) : 0;
}

static bool find_folder(struct place_finder *place, const char *home, const char *path)
{
    char full[PATH_MAX];
    if (!resolve_folder(path, full))
        return false;
    size_t common = strlen(home), length = 0;
    for (; strncmp(home, full, common) != 0 || full[common] != '/'; common = above(home, common)) {
        if (!append(place->text, length, "../"))
            return false;
        length += strlen("../");
    }
    if (!append(place->text, length, full + common + 1))
        return false;
    place->folder_length = strlen(place->text);
    return true;
}

rill_status place_find(struct place_finder *place, const char *home, const char *path)
{
    const char *name = last_part(path);
    size_t length = (size_t)(name - path);
    bool is_known = !strncmp(place->folder, path, length) && length < PATH_MAX &&
                    !place->folder[length] && *place->text;
    if ((!is_known && !find_folder(place, home, path)) ||
        !append(place->text, place->folder_length, name)) {
        *place->text = '\0';
        return fail_on(path, "find");
    }
    snprintf(place->folder, sizeof place->folder, "%.*s", (int)length, path);
    return RILL_OK;
}

bool path_of_place(const char *home, const char *place, char path[PATH_MAX])
{
    size_t length = strlen(home);
    for (; !strncmp(place, "../", strlen("../")); place += strlen("../"))
        length = above(home, length);
    return snprintf(path, PATH_MAX, "%.*s/%s", (int)length, home, place) < PATH_MAX;
}
