#include "scheduler/trace/target.h"

#include "base/alloc.h"
#include "base/replace.h"
#include "base/status.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

struct target {
    /* It stays open after it has been replaced, so that freeing its blocks delays no task. */
    int file;
    struct draft draft;
    int error;               /* of a write */
    struct failure *failure; /* to replace the file */
    char path[PATH_MAX];
};

static rill_status fail_writing(rill_status status, const char *path, const char *cause)
{
    return rill_fail(status, "cannot write the trace %s: %s", path, cause);
}

/* ---- Opening ---- */

/* Another recording may replace the file just before the lock is taken, so that is checked too. */
static bool lock(int file, const char *path, struct stat *facts)
{
    struct stat named;
    return (!flock(file, LOCK_EX | LOCK_NB) || errno != EWOULDBLOCK) && !fstat(file, facts) &&
           !stat(path, &named) && named.st_dev == facts->st_dev && named.st_ino == facts->st_ino;
}

/* A pipe that is reached as /dev/fd/N lies in no folder, so no file can go beside it. */
static bool is_unnamed_pipe(const char *path, const struct stat *facts)
{
    char real[PATH_MAX];
    return S_ISFIFO(facts->st_mode) && !realpath(path, real);
}

/* A device, such as /dev/null, is for all to use at once. */
static bool open_unshared(struct target *target, const char *path, struct stat *facts)
{
    int length = snprintf(target->path, PATH_MAX, "%s", path);
    for (unsigned number = 2; length < PATH_MAX; number++) {
        target->file = open(target->path, O_WRONLY | O_CREAT | O_CLOEXEC, DEFFILEMODE);
        if (target->file < 0 || fstat(target->file, facts))
            return false;
        if (S_ISCHR(facts->st_mode) || lock(target->file, target->path, facts))
            return true;
        close(target->file);
        target->file = -1;
        if (is_unnamed_pipe(target->path, facts)) {
            errno = EBUSY;
            return false;
        }
        length = snprintf(target->path, PATH_MAX, "%s.%u", path, number);
    }
    errno = ENAMETOOLONG;
    return false;
}

/* By its absolute path, since the program may change its working directory during the run. */
static rill_status open_draft(struct target *target)
{
    char real[PATH_MAX];
    const char *path = realpath(target->path, real) ? real : target->path;
    rill_status status = draft_open(&target->draft, path, NULL);
    return status ? fail_writing(status, target->path, rill_last_error()) : RILL_OK;
}

/* Returns errno's value, or 0. */
static int close_file(int file)
{
    flock(file, LOCK_UN); /* a forked child shares the lock, and would keep it */
    return close(file) ? errno : 0;
}

struct target *target_open(const char *path)
{
    struct target *target = alloc_zeroed(1, sizeof *target, "the trace");
    if (!target)
        return NULL;
    target->file = target->draft.descriptor = -1;
    struct stat facts;
    if (!open_unshared(target, path, &facts))
        fail_writing(RILL_ERR_IO, path, strerror(errno));
    else if (!S_ISREG(facts.st_mode) || !facts.st_size || !open_draft(target))
        return target;
    if (target->file >= 0)
        close_file(target->file);
    free(target);
    return NULL;
}

/* ---- Writing ---- */

const char *target_path(const struct target *target)
{
    return target->path;
}

bool target_has_draft(const struct target *target)
{
    return target->draft.descriptor >= 0;
}

void target_write(struct target *target, const char *text, const char *end)
{
    int file = target_has_draft(target) ? target->draft.descriptor : target->file;
    while (text < end && !target->error) {
        ssize_t written = write(file, text, (size_t)(end - text));
        if (written >= 0)
            text += written;
        else if (errno != EINTR)
            target->error = errno;
    }
}

void target_replace_old(struct target *target)
{
    struct last_error users = *last_error();
    if (!target->error && draft_publish(&target->draft))
        target->failure = failure_from_last_error();
    *last_error() = users;
}

bool target_has_failed(const struct target *target)
{
    return target->error;
}

rill_status target_close(struct target *target)
{
    /* A network file system may report a failed write only now. */
    int closing = draft_close(&target->draft) ? 0 : errno;
    int error = close_file(target->file);
    error = target->error ? target->error : closing ? closing : error;
    const struct failure *failure = target->failure;
    rill_status status = error     ? fail_writing(RILL_ERR_IO, target->path, strerror(error))
                         : failure ? fail_writing(failure->status, target->path, failure->message)
                                   : RILL_OK;
    failure_release(target->failure);
    free(target);
    return status;
}
