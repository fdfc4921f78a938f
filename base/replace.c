#include "base/replace.h"

#include "base/status.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

typedef rill_status writer(FILE *out, void *context);

/* Closes the descriptor. */
static rill_status write_to(int descriptor, bool to_disk, writer *write, void *context)
{
    FILE *out = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    rill_status status = out ? write(out, context) : fail_io("create");
    if (!status && (fflush(out) || (to_disk && fsync(descriptor))))
        status = fail_io("write");
    if (out ? fclose(out) : descriptor >= 0 && close(descriptor))
        status = status ? status : fail_io("write");
    return status;
}

static const char *folder_of(const char *path, char copy[PATH_MAX])
{
    snprintf(copy, PATH_MAX, "%s", path);
    return dirname(copy);
}

/* Unlike realpath(), this follows a link to a file that is yet to be made. */
static bool follow_links(const char *path, char target[PATH_MAX])
{
    enum { MOST_LINKS = 40 };
    char link[PATH_MAX], folder[PATH_MAX];
    int length = snprintf(target, PATH_MAX, "%s", path);
    for (int i = 0; length < PATH_MAX && i < MOST_LINKS; i++) {
        ssize_t size = readlink(target, link, sizeof link - 1);
        if (size < 0)
            return true;
        link[size] = '\0';
        length = *link == '/'
                     ? snprintf(target, PATH_MAX, "%s", link)
                     : snprintf(target, PATH_MAX, "%s/%s", folder_of(target, folder), link);
    }
    errno = length < PATH_MAX ? ELOOP : ENAMETOOLONG;
    return false;
}

/* The file is already whole, so a folder that cannot be synced is no failure. */
static void sync_folder(const char *folder)
{
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0) {
        fsync(descriptor);
        close(descriptor);
    }
}

rill_status replace_file(const char *path, writer *write, void *context)
{
    struct stat old, found;
    char target[PATH_MAX], copy[PATH_MAX], draft[PATH_MAX + 32];
    bool exists = !stat(path, &old);
    uint64_t suffix;
    if ((exists && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS)) || !follow_links(path, target) ||
        getentropy(&suffix, sizeof suffix))
        return fail_io("replace");
    /* A link such as /dev/fd/3 may lead to a file that has no name. */
    if (exists && (!S_ISREG(old.st_mode) || stat(target, &found) || found.st_ino != old.st_ino))
        return write_to(open(path, O_WRONLY | O_TRUNC | O_CLOEXEC | O_NOCTTY), false, write,
                        context);

    const char *folder = folder_of(target, copy);
    snprintf(draft, sizeof draft, "%s/.rill-%016" PRIx64 ".tmp", folder, suffix);
    mode_t mode = exists ? old.st_mode & ACCESSPERMS : DEFFILEMODE;
    int descriptor = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor < 0)
        return fail_io("create");
    if (exists) { /* as far as this user and file system can */
        (void)!(fchown(descriptor, old.st_uid, old.st_gid) && fchown(descriptor, -1, old.st_gid));
        fchmod(descriptor, mode);
    }
    rill_status status = write_to(descriptor, true, write, context);
    if (!status && rename(draft, target))
        status = fail_io("replace");
    if (status)
        unlink(draft);
    else
        sync_folder(folder);
    return status;
}
