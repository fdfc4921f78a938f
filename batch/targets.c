/* Items' own result files.
 *
 * `write` makes a hidden draft in the target's folder, which then takes the target's place. Each of
 * those steps is announced in the state file first, the second with the draft's fingerprint. So
 * whenever a run is killed, the next one can tell what that has written from anyone else's files.
 */
#include "base/access.h"
#include "batch/rerun.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* ---- Writing one ---- */

/* It has the target's extension, by which rill_save() picks a format. Batches that share a folder
 * have different drafts. */
static bool name_draft(const struct rerun *rerun, const char *target, char draft[PATH_MAX])
{
    const char *name = last_part(target), *dot = strrchr(name, '.');
    const char *state = last_part(rerun->journal->path);
    struct stat home = {0};
    stat(*rerun->home ? rerun->home : "/", &home);
    uint32_t own = checksum_after((uint32_t)home.st_ino, state, strlen(state));
    return snprintf(draft, PATH_MAX, "%.*s.rill-part-%08x%.32s", (int)(name - target), target,
                    (unsigned)own, dot ? dot : "") < PATH_MAX;
}

static rill_status announce(struct rerun *rerun, uint64_t index, struct details details)
{
    rill_status status = rerun_record(rerun, (struct record){index}, details, NULL);
    return status ? status : appender_store(&rerun->journal->appender);
}

void target_discard(struct rerun *rerun)
{
    if (*rerun->draft)
        unlink(rerun->draft);
    *rerun->draft = '\0';
}

rill_status target_begin(struct rerun *rerun, uint64_t index)
{
    const char *target = rerun->batch->targets[index];
    if (!name_draft(rerun, target, rerun->draft)) {
        *rerun->draft = '\0';
        errno = ENAMETOOLONG;
        return fail_on(target, "create");
    }
    unlink(rerun->draft);
    return announce(rerun, index, (struct details){0});
}

/* The draft gets the access of the file that it replaces. Its time is set back by one tick of the
 * file system's clock, so that any later change shows, however soon. */
static rill_status prepare_draft(const char *draft, const char *target, bool *is_set_back)
{
    struct stat facts, old;
    int descriptor = open(draft, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    rill_status status = RILL_OK;
    if (descriptor < 0 && errno != ENOENT && errno != ELOOP)
        status = fail_on(target, "read");
    else if (descriptor < 0 || fstat(descriptor, &facts) || !S_ISREG(facts.st_mode))
        status = rill_fail(RILL_ERR_INVALID, "it has made no regular file at item->target");
    else {
        struct timespec time = facts.st_mtim;
        time = time.tv_nsec ? (struct timespec){time.tv_sec, time.tv_nsec - 1}
                            : (struct timespec){time.tv_sec - 1, SECOND - 1};
        *is_set_back = !futimens(descriptor, (struct timespec[]){{0, UTIME_OMIT}, time});
        if (!stat(target, &old) && S_ISREG(old.st_mode))
            status = with_path(target, access_copy(descriptor, target, &old));
    }
    if (descriptor >= 0)
        close(descriptor);
    return status;
}

rill_status target_publish(struct rerun *rerun, uint64_t index, struct fingerprint file,
                           struct fingerprint *target)
{
    const char *path = rerun->batch->targets[index];
    struct fingerprints *seen = &rerun->journal->seen;
    bool is_set_back = false;
    if (prepare_draft(rerun->draft, path, &is_set_back))
        return last_error()->status;
    *target = fingerprint_begin(rerun->draft, seen);
    fingerprint_complete(target, rerun->draft, seen);
    if (announce(rerun, index, (struct details){.file = file, .target = *target}))
        return last_error()->status;
    if (rename(rerun->draft, path))
        return fail_on(path, "replace");
    *rerun->draft = '\0';
    struct fingerprint moved = fingerprint_begin(path, seen);
    if (moved.modified == target->modified && moved.size == target->size) {
        target->stamp = moved.stamp;
        target->is_recent = !is_set_back;
    }
    return RILL_OK;
}

/* ---- Those of earlier runs ---- */

/* Whether it is still as Rill has made it. `path` gets the target's. */
static bool is_own(const struct rerun *rerun, const struct entry *entry, char path[PATH_MAX])
{
    struct fingerprint made = entry->details.target;
    struct stat facts;
    return path_of_place(rerun->home, entry->details.target_place, path) && !lstat(path, &facts) &&
           S_ISREG(facts.st_mode) && fingerprint_holds(&made, path, &rerun->journal->seen);
}

rill_status target_recover(struct rerun *rerun, const struct ledger *ledger, bool *has_added)
{
    struct entry entry;
    char path[PATH_MAX], draft[PATH_MAX];
    rill_status status = ledger->last ? ledger_read(ledger, ledger->last, &entry) : RILL_OK;
    if (status || !ledger->last || !entry.details.target_place)
        return status;
    if (path_of_place(rerun->home, entry.details.target_place, path) &&
        name_draft(rerun, path, draft))
        unlink(draft);
    *has_added = !entry.record.count && !entry.record.is_stop && is_own(rerun, &entry, path);
    if (!*has_added)
        return RILL_OK;
    entry.record.count = 1;
    status = copy_as_claim(&rerun->journal->appender, &entry);
    return status ? status : appender_store(&rerun->journal->appender);
}

enum presence { IS_THERE, HAS_GONE, IS_UNREADABLE };

/* A name that was no file's cannot go. */
static enum presence presence_of(const struct rerun *rerun, const struct entry *entry,
                                 char path[PATH_MAX])
{
    if (!path_of_place(rerun->home, entry->details.file_place, path) ||
        entry->details.file.kind == NOTHING_THERE || !access(path, R_OK))
        return IS_THERE;
    return errno == ENOENT || errno == ENOTDIR ? HAS_GONE : IS_UNREADABLE;
}

/* A disk that has failed gives other errors than one that is unmounted. */
static bool is_absent(enum presence presence, bool is_listed)
{
    return presence == HAS_GONE || (presence == IS_UNREADABLE && is_listed);
}

static bool is_removable(const struct rerun *rerun, const struct entry *entry, char path[PATH_MAX])
{
    return !rerun_reads(rerun, entry->details.target_place) && is_own(rerun, entry, path);
}

bool target_is_orphan(const struct rerun *rerun, const struct entry *entry, bool is_listed,
                      char file[PATH_MAX])
{
    char target[PATH_MAX];
    return is_absent(presence_of(rerun, entry, file), is_listed) &&
           is_removable(rerun, entry, target);
}

rill_status prune_failure(const struct rerun *rerun, const struct ledger *ledger,
                          struct ledger_row *row)
{
    struct entry entry;
    char file[PATH_MAX];
    if (row->is_listed || row->latest == row->done)
        return RILL_OK;
    rill_status status = ledger_read(ledger, row->latest, &entry);
    /* A failure to find a file says nothing of one that has that name later. */
    if (!status && (!entry.details.file_place || entry.details.file.kind == NOTHING_THERE ||
                    presence_of(rerun, &entry, file) == HAS_GONE))
        row->latest = row->done;
    return status;
}

/* `has_failed` says that this run has failed to make the target from the same file. Sets `is_known`
 * if the target may still be there as Rill's own. */
static rill_status remove_if_stale(const struct rerun *rerun, const struct entry *entry,
                                   bool has_failed, bool *is_known)
{
    const rill_batch *batch = rerun->batch;
    char file[PATH_MAX], target[PATH_MAX];
    enum presence presence = presence_of(rerun, entry, file);
    bool is_orphan = is_absent(presence, has_failed);
    *is_known = !is_orphan && !has_failed;
    if (*is_known || !is_removable(rerun, entry, target))
        return RILL_OK;
    *is_known = is_orphan && batch->may_remove && !batch->may_remove(file, batch->context);
    if (*is_known)
        return RILL_OK;
    if (unlink(target))
        return errno == ENOENT ? RILL_OK : fail_on(target, "remove");
    if (batch->removed)
        batch->removed(target, presence == HAS_GONE, batch->context);
    return RILL_OK;
}

rill_status prune_success(const struct rerun *rerun, const struct ledger *ledger,
                          struct ledger_row *row)
{
    struct entry entry;
    uint64_t failed_file = 0;
    if (!row->done)
        return RILL_OK;
    if (row->is_listed) {
        if (ledger_read(ledger, row->latest, &entry))
            return last_error()->status;
        failed_file = entry.details.file_place ? key_of_place(entry.details.file_place) : 0;
    }
    bool is_known = false;
    rill_status status = ledger_read(ledger, row->done, &entry);
    if (!status && entry.details.file_place)
        status = remove_if_stale(rerun, &entry,
                                 failed_file == key_of_place(entry.details.file_place), &is_known);
    if (!is_known) {
        row->latest = row->latest == row->done ? 0 : row->latest;
        row->done = 0;
    }
    return status;
}
