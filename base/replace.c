/* A draft has no name while it is written, so a killed process leaves nothing. It needs one for the
 * rename, and all along on a file system without O_TMPFILE, such as NFS. Those names follow from
 * the target's, and a draft is locked while it is in use, so the next save finds any that was
 * abandoned and removes it. */
#include "base/replace.h"

#include "base/access.h"
#include "base/status.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <string.h>
#include <sys/file.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <zlib.h>

/* ---- Paths ---- */

static const char *folder_of(const char *path, char copy[PATH_MAX])
{
    snprintf(copy, PATH_MAX, "%s", path);
    return dirname(copy);
}

static bool fits(int length)
{
    if (length >= PATH_MAX)
        errno = ENAMETOOLONG;
    return length < PATH_MAX;
}

/* Unlike realpath(), this follows a link to a file that is yet to be made. */
static bool follow_links(const char *path, char target[PATH_MAX])
{
    enum { MOST_LINKS = 40 };
    char link[PATH_MAX], folder[PATH_MAX];
    int length = snprintf(target, PATH_MAX, "%s", path);
    for (int i = 0; fits(length) && i < MOST_LINKS; i++) {
        ssize_t size = readlink(target, link, sizeof link - 1);
        if (size < 0)
            return true;
        link[size] = '\0';
        errno = ELOOP;
        length = *link == '/'
                     ? snprintf(target, PATH_MAX, "%s", link)
                     : snprintf(target, PATH_MAX, "%s/%s", folder_of(target, folder), link);
    }
    return false;
}

static bool is_called(int descriptor, const char *name)
{
    struct stat opened, named;
    return !fstat(descriptor, &opened) && !lstat(name, &named) && opened.st_dev == named.st_dev &&
           opened.st_ino == named.st_ino;
}

static bool is_mount_point(const char *path)
{
    struct statx facts;
    return !statx(AT_FDCWD, path, 0, 0, &facts) && facts.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

enum { PROC_PATH_SIZE = 48 };

static const char *proc_path(int descriptor, char path[PROC_PATH_SIZE])
{
    snprintf(path, PROC_PATH_SIZE, "/proc/thread-self/fd/%d", descriptor);
    return path;
}

/* ---- Temporary names ---- */

/* Saves to one target at the same time take different numbers. Each host has names of its own,
 * because a network file system may not share locks between hosts. */
static bool temporary_name(const char *target, unsigned number, char name[PATH_MAX])
{
    char folder[PATH_MAX];
    struct utsname host;
    uname(&host);
    const char *slash = strrchr(target, '/'), *last = slash ? slash + 1 : target;
    return fits(snprintf(name, PATH_MAX, "%s/.rill-%08lx%08lx-%u.tmp", folder_of(target, folder),
                         crc32_z(0, (const Bytef *)host.nodename, strlen(host.nodename)),
                         crc32_z(0, (const Bytef *)last, strlen(last)), number));
}

bool is_draft_name(const char *name)
{
    return !fnmatch(".rill-*.tmp", name, 0) || !fnmatch("*" DRAFT_SUFFIX, name, 0);
}

static void remove_abandoned(const char *target)
{
    char name[PATH_MAX];
    struct stat facts;
    for (unsigned number = 0; temporary_name(target, number, name) && !lstat(name, &facts);
         number++) {
        int descriptor =
            S_ISREG(facts.st_mode) ? open(name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC) : -1;
        if (descriptor < 0)
            continue;
        if (!flock(descriptor, LOCK_EX | LOCK_NB) && is_called(descriptor, name))
            unlink(name);
        close(descriptor);
    }
}

/* False if another has the lock, or had it and removed the name. A file system with no locks gives
 * none to anyone. */
static bool lock_as(int descriptor, const char *name)
{
    return (!flock(descriptor, LOCK_EX | LOCK_NB) || errno != EWOULDBLOCK) &&
           is_called(descriptor, name);
}

static int create_nameless(const char *target, mode_t mode)
{
    char folder[PATH_MAX], path[PROC_PATH_SIZE];
    int descriptor = open(folder_of(target, folder), O_RDWR | O_TMPFILE | O_CLOEXEC, mode);
    if (descriptor < 0 || !access(proc_path(descriptor, path), F_OK))
        return descriptor;
    close(descriptor); /* without /proc, it could never get a name */
    return -1;
}

static int create_named(struct draft *draft, mode_t mode)
{
    for (unsigned number = 0; temporary_name(draft->target, number, draft->name); number++) {
        int descriptor = open(draft->name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (descriptor < 0 ? errno != EEXIST : lock_as(descriptor, draft->name))
            return descriptor;
        if (descriptor >= 0)
            close(descriptor);
    }
    return -1;
}

static bool give_name(struct draft *draft)
{
    char path[PROC_PATH_SIZE];
    flock(draft->descriptor, LOCK_EX | LOCK_NB);
    for (unsigned number = 0; temporary_name(draft->target, number, draft->name); number++) {
        if (!linkat(AT_FDCWD, proc_path(draft->descriptor, path), AT_FDCWD, draft->name,
                    AT_SYMLINK_FOLLOW))
            return true;
        if (errno != EEXIST)
            break;
    }
    *draft->name = '\0';
    return false;
}

/* ---- Drafts ---- */

static rill_status open_temporary(struct draft *draft, mode_t mode)
{
    remove_abandoned(draft->target);
    if ((draft->descriptor = create_nameless(draft->target, mode)) < 0)
        draft->descriptor = create_named(draft, mode);
    return draft->descriptor < 0 ? fail_io("create") : RILL_OK;
}

static rill_status open_kept(struct draft *draft, const char *suffix, mode_t mode)
{
    draft->is_kept = true;
    if (!fits(snprintf(draft->name, PATH_MAX, "%s%s", draft->target, suffix)) ||
        (draft->descriptor = open(draft->name, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, mode)) <
            0)
        return fail_io("create");
    if (!lock_as(draft->descriptor, draft->name)) {
        draft_close(draft);
        return rill_fail(RILL_ERR_IO, "another run is writing it");
    }
    if (mode != DEFFILEMODE) /* an earlier run may have made it when there was no old file */
        fchmod(draft->descriptor, mode);
    return RILL_OK;
}

rill_status draft_open(struct draft *draft, const char *path, const char *suffix)
{
    *draft = (struct draft){.descriptor = -1};
    struct stat old;
    bool exists = !stat(path, &old);
    if ((exists && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS)) ||
        !follow_links(path, draft->target))
        return fail_io("replace");
    /* A link such as /dev/fd/3 may lead to a file that has no name. */
    draft->in_place =
        exists && (!S_ISREG(old.st_mode) || (access(draft->target, F_OK) && !access(path, F_OK)));
    if (draft->in_place) {
        draft->descriptor = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC | O_NOCTTY);
        return draft->descriptor < 0 ? fail_io("create") : RILL_OK;
    }
    if (is_mount_point(draft->target)) /* the rename would fail, after all the work */
        return rill_fail(RILL_ERR_IO, "it is mounted by itself, so it cannot be replaced safely; "
                                      "mount its folder instead");
    mode_t mode = exists ? S_IRUSR | S_IWUSR : DEFFILEMODE;
    return suffix ? open_kept(draft, suffix, mode) : open_temporary(draft, mode);
}

bool draft_close(struct draft *draft)
{
    if (draft->descriptor < 0)
        return true;
    if (*draft->name && !draft->is_kept)
        unlink(draft->name);
    if (!draft->in_place)
        flock(draft->descriptor, LOCK_UN); /* a forked child may have the descriptor too */
    bool is_sound = !close(draft->descriptor);
    draft->descriptor = -1;
    return is_sound;
}

/* The file is already whole, so a folder that cannot be synced is no failure. */
static void sync_folder(const char *target)
{
    char folder[PATH_MAX];
    int descriptor = open(folder_of(target, folder), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0) {
        fsync(descriptor);
        close(descriptor);
    }
}

/* The old file is looked at again, since its permissions may have changed meanwhile. */
static rill_status take_place(struct draft *draft, bool syncs)
{
    struct stat old;
    if (draft->in_place)
        return RILL_OK;
    if (!stat(draft->target, &old) && access_copy(draft->descriptor, draft->target, &old))
        return last_error()->status;
    if (syncs && fsync(draft->descriptor))
        return fail_io("write");
    if ((!*draft->name && !give_name(draft)) || rename(draft->name, draft->target))
        return fail_io("replace");
    *draft->name = '\0';
    if (syncs)
        sync_folder(draft->target);
    return RILL_OK;
}

rill_status draft_publish(struct draft *draft)
{
    return take_place(draft, false);
}

rill_status draft_commit(struct draft *draft)
{
    rill_status status = take_place(draft, true);
    draft_close(draft);
    return status;
}

/* ---- Through a stream ---- */

typedef rill_status writer(FILE *out, void *context);

static rill_status write_to(const struct draft *draft, writer *write, void *context)
{
    int copy = fcntl(draft->descriptor, F_DUPFD_CLOEXEC, 0);
    FILE *out = copy < 0 ? NULL : fdopen(copy, "w");
    rill_status status = out ? write(out, context) : fail_io("create");
    if (!status && ferror(out))
        status = fail_io("write");
    if (out ? fclose(out) : copy >= 0 && close(copy))
        status = status ? status : fail_io("write");
    return status;
}

rill_status replace_file(const char *path, writer *write, void *context)
{
    struct draft draft;
    rill_status status = draft_open(&draft, path, NULL);
    if (!status && !(status = write_to(&draft, write, context)))
        status = draft_commit(&draft);
    draft_close(&draft);
    return status;
}
