#include "batch/journal.h"

#include "base/access.h"
#include "base/alloc.h"
#include "base/escape.h"
#include "batch/digest.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

/* ---- Whose it is ---- */

/* Content is the surer sign, but reading more than this would hold up each start. An incremental
 * batch reads it all, since a wrong guess either way would cost it more. */
#define MOST_HASHED (1024 * MIB)

static bool may_read(uint64_t size, const struct fingerprints *seen, uint64_t *hashed)
{
    return (seen && seen->is_exact) || (*hashed += MIN(size, MOST_HASHED + 1)) <= MOST_HASHED;
}

/* The heading has room only for the checksum. That is the same for all files of one size that end
 * in their own, so an incremental batch goes by the digest too. */
struct sums {
    uint32_t checksum;
    uint64_t digest;
};

static bool add_content(int descriptor, uint64_t size, struct sums *sums)
{
    char piece[32 * KIB]; /* the digest depends on this size */
    for (uint64_t done = 0, length; done < size; done += length) {
        length = MIN(sizeof piece, size - done);
        if (!read_at(descriptor, done, piece, length))
            return false;
        sums->checksum = checksum_after(sums->checksum, piece, length);
        sums->digest = digest_after(sums->digest, piece, length);
    }
    return true;
}

static rill_status add_input(const char *path, const struct fingerprints *seen, uint64_t *hashed,
                             struct sums *sums)
{
    struct stat facts;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool sound = descriptor >= 0 && !fstat(descriptor, &facts);
    if (sound) {
        uint64_t size = (uint64_t)facts.st_size;
        bool by_content = S_ISREG(facts.st_mode) && may_read(size, seen, hashed);
        int64_t signs[] = {facts.st_size, facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec};
        sums->checksum =
            checksum_after(sums->checksum, signs, by_content ? sizeof *signs : sizeof signs);
        sound = !by_content || add_content(descriptor, size, sums);
    }
    /* One that cannot be opened is for its item to report. */
    rill_status status = sound || descriptor < 0 ? RILL_OK : fail_on(path, "read");
    if (descriptor >= 0)
        close(descriptor);
    return status;
}

/* False if it is no folder. */
static bool add_folder(const char *path, struct fingerprints *seen, uint64_t *hashed,
                       uint32_t *checksum)
{
    struct fingerprint folder = fingerprint_begin(path, seen);
    if (!folder.is_folder)
        return false;
    if (may_read(folder.size, seen, hashed))
        fingerprint_complete(&folder, path, seen);
    uint64_t sign = folder.kind == BY_CONTENT ? folder.digest : folder.modified;
    *checksum = checksum_after(*checksum, &sign, sizeof sign);
    return true;
}

/* Without `seen`, a folder counts by its own size and time, as in version 1. */
static rill_status add_inputs(const rill_batch *batch, struct fingerprints *seen, struct sums *sums)
{
    rill_status status = RILL_OK;
    for (uint64_t i = 0, hashed = 0; !status && i < batch->n_inputs; i++)
        if (!seen || !add_folder(batch->inputs[i], seen, &hashed, &sums->checksum))
            status = add_input(batch->inputs[i], seen, &hashed, sums);
    return status;
}

/* Then each file is checked with its item, and one that failed may be mended. An incremental batch
 * checks each so anyway, and lists it here only if the other items depend on it. */
static bool inputs_are_the_names(const rill_batch *batch)
{
    bool are = !batch->incremental && batch->names && batch->n_inputs == batch->count;
    for (size_t i = 0; are && i < batch->n_inputs; i++)
        are = batch->names[i] && !strcmp(batch->names[i], batch->inputs[i]);
    return are;
}

static rill_status make_heading(struct journal *journal, const rill_batch *batch)
{
    struct heading *heading = &journal->heading;
    const char *settings = batch->settings ? batch->settings : "";
    *heading = (struct heading){.version = STATE_VERSION,
                                .settings = checksum_after(0, settings, strlen(settings)),
                                .header = checksum_after(0, batch->header, batch->header_size),
                                .is_unordered = batch->unordered != 0,
                                .has_output = batch->output != NULL,
                                .count = batch->count};
    memcpy(heading->magic, STATE_MAGIC, sizeof heading->magic);
    for (uint64_t i = 0; batch->names && i < batch->count; i++)
        if (batch->names[i])
            heading->names =
                checksum_after(heading->names, batch->names[i], strlen(batch->names[i]) + 1);
    rill_status status = rill_batch_fingerprint(batch->shared, batch->n_shared, &heading->shared);
    struct sums inputs = {0};
    if (!status && !inputs_are_the_names(batch))
        status = add_inputs(batch, &journal->seen, &inputs);
    heading->inputs = inputs.checksum;
    journal->inputs_digest = inputs.digest;
    return status;
}

rill_status journal_check(struct journal *journal, const rill_batch *batch)
{
    if (batch->restart)
        journal->found = (struct heading){0};
    const struct heading *theirs = &journal->found;
    if (!theirs->version)
        return RILL_OK;
    if (heading_check_sum(theirs, journal->path))
        return RILL_ERR_FORMAT;
    journal->heading.is_in_place = theirs->is_in_place;
    journal->heading.is_migrated = theirs->version == 1 || theirs->is_migrated;
    struct heading ours = journal->heading;
    if (theirs->version == 1) { /* it knows nothing of `shared`, or of each item's file */
        struct sums inputs = {0};
        if (add_inputs(batch, NULL, &inputs))
            return last_error()->status;
        ours.shared = 0, ours.inputs = inputs.checksum;
    }
    bool has_same_output = theirs->header == ours.header && theirs->has_output == ours.has_output &&
                           theirs->is_unordered == ours.is_unordered;
    const char *other = theirs->is_incremental              ? "`incremental` set"
                        : theirs->inputs != ours.inputs     ? "other input files"
                        : theirs->settings != ours.settings ? "other settings"
                        : theirs->shared != ours.shared     ? "other shared tensors"
                        : theirs->count != ours.count       ? "another number of items"
                        : theirs->names != ours.names       ? "other items"
                        : !has_same_output                  ? "another kind of output"
                                                            : NULL;
    return other ? rill_fail(RILL_ERR_INVALID,
                             "cannot resume: %s is of a run with %s; delete it to start again",
                             journal->path, other)
                 : RILL_OK;
}

/* ---- Opening and closing ---- */

static void unlock(int descriptor)
{
    if (descriptor >= 0) {
        flock(descriptor, LOCK_UN); /* a forked child would keep the lock */
        close(descriptor);
    }
}

/* In place of any file that it has open. Another run may replace the file just before the lock is
 * taken, so that is checked too. */
static rill_status lock(struct journal *journal, mode_t mode)
{
    int descriptor = open(journal->path, O_RDWR | O_CREAT | O_CLOEXEC, mode);
    struct stat facts;
    rill_status status = RILL_OK;
    if (descriptor < 0 || fstat(descriptor, &facts))
        status = fail_on(journal->path, "create");
    else if ((flock(descriptor, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) ||
             !is_same_file(journal->path, &facts))
        status = rill_fail(RILL_ERR_INVALID, "%s is in use by another run", journal->path);
    unlock(status ? descriptor : journal->appender.descriptor);
    if (!status)
        journal->appender.descriptor = descriptor;
    return status;
}

/* It holds results for a while, so a new one is as open as the output is. The mode alone would not
 * do, since what that allows depends on the group and the ACL. Failing that, it stays private. */
static rill_status open_file(struct journal *journal, const char *output)
{
    struct stat facts;
    if (!output || stat(output, &facts) || !access(journal->path, F_OK))
        return lock(journal, DEFFILEMODE);
    rill_status status = lock(journal, S_IRUSR | S_IWUSR);
    if (!status && S_ISREG(facts.st_mode) && !access(output, R_OK | W_OK))
        access_copy(journal->appender.descriptor, output, &facts);
    return status;
}

rill_status journal_open(struct journal *journal, const rill_batch *batch)
{
    const char *path = batch->state;
    *journal = (struct journal){
        path, .appender = {-1, path},
        .seen = {PTHREAD_MUTEX_INITIALIZER, {path, batch->output}, batch->incremental != 0}};
    bool failed = path && (open_file(journal, batch->output) ||
                           heading_read(&journal->found, journal->appender.descriptor, path,
                                        batch->restart) ||
                           make_heading(journal, batch));
    return failed ? last_error()->status : RILL_OK;
}

void journal_close(struct journal *journal)
{
    if (journal->path)
        unlock(journal->appender.descriptor);
    free(journal->appender.buffer);
    history_free(&journal->history);
    fingerprints_free(&journal->seen);
}

static rill_status store_heading(struct heading heading, const struct appender *file)
{
    heading.checksum = checksum_of_block(&heading);
    return write_at(file->descriptor, 0, &heading, sizeof heading) ? RILL_OK
                                                                   : fail_on(file->path, "write");
}

rill_status journal_set_in_place(struct journal *journal, bool is_in_place)
{
    journal->heading.is_in_place = is_in_place;
    return journal->path ? store_heading(journal->heading, &journal->appender) : RILL_OK;
}

rill_status rewrite_begin(struct rewrite *rewrite, const struct journal *journal)
{
    rill_status status = draft_open(&rewrite->draft, journal->path, NULL);
    rewrite->appender = (struct appender){rewrite->draft.descriptor, journal->path, BLOCK_SIZE};
    return with_path(journal->path, status);
}

rill_status rewrite_end(struct rewrite *rewrite, struct journal *journal, rill_status status)
{
    if (!status &&
        (appender_store(&rewrite->appender) ||
         store_heading(journal->heading, &rewrite->appender) ||
         with_path(journal->path, draft_commit(&rewrite->draft)) || lock(journal, DEFFILEMODE)))
        status = last_error()->status;
    draft_close(&rewrite->draft);
    free(rewrite->appender.buffer);
    return status;
}

/* ---- Resuming ---- */

static bool is_borne_out(const struct entry *entry, struct output *output)
{
    const struct record *record = &entry->record;
    if (record->is_retry)
        return has_checksum(entry->retry_output, record->output_checksum);
    return record->output_offset == output->end &&
           output_extends(output, record->output_size, record->output_checksum);
}

/* The file of an item that failed may change, since that item will be read again. */
static rill_status check_entry(struct journal *journal, const struct entry *entry)
{
    const struct record *record = &entry->record;
    const struct details *details = &entry->details;
    if (journal->heading.count && record->first + record->count > journal->heading.count)
        return fail_damaged(journal->path, record->first);
    const char *difference =
        details->name && !record->status
            ? fingerprint_difference(&details->file, details->name, &journal->seen)
            : NULL;
    if (!difference)
        return RILL_OK;
    rill_fail(RILL_ERR_INVALID,
              "cannot resume: the input %s %.300s %s since item %" PRIu64
              " was done; delete %s to start again",
              details->file.is_folder ? "folder" : "file", details->name, difference, record->first,
              journal->path);
    return escape_last_error();
}

/* Leaves the appender and the output at the end of what can be believed. `owns_the_rest` says that
 * whatever follows in the output is what a killed run had yet to record. */
static rill_status replay(struct journal *journal, struct output *output, const rill_batch *batch,
                          bool *owns_the_rest)
{
    struct appender *file = &journal->appender;
    rill_status status = journal->heading.is_in_place ? RILL_OK : output_find_draft(output);
    if (status || !output_extends(output, batch->header_size, journal->heading.header))
        return status;
    struct entry entry;
    while (!(status = entry_read(&entry, file->descriptor, file->path, file->offset)) &&
           is_borne_out(&entry, output)) {
        if (check_entry(journal, &entry) || history_add(&journal->history, &entry, file->path))
            return last_error()->status;
        file->offset = entry.end;
    }
    *owns_the_rest =
        status == RILL_END && journal->heading.is_in_place && output->end > batch->header_size;
    journal->has_retries = journal->history.has_retries;
    return status && status != RILL_END ? status : history_sort(&journal->history, file->path);
}

static rill_status cut_and_head(struct journal *journal, const struct output *output)
{
    /* An earlier batch's entries must be gone before this one's heading is there. */
    if (ftruncate(journal->appender.descriptor,
                  journal->found.version ? (off_t)journal->appender.offset : 0))
        return fail_on(journal->path, "write");
    return journal_set_in_place(journal, !output_has_draft(output));
}

rill_status journal_resume(struct journal *journal, struct output *output, const rill_batch *batch)
{
    bool owns_the_rest = false;
    journal->appender.offset = BLOCK_SIZE;
    bool failed = (journal->found.version == 1 && journal_migrate(journal, output, batch)) ||
                  (journal->found.version && replay(journal, output, batch, &owns_the_rest)) ||
                  output_protect(output, batch, owns_the_rest) ||
                  (journal->path && cut_and_head(journal, output)) || output_start(output, batch);
    return failed ? last_error()->status : RILL_OK;
}

/* ---- Adding ---- */

rill_status journal_add(struct journal *journal, struct record record,
                        const struct details *details, const char *bytes, int64_t now)
{
    bool may_join = record.count && !record.status && !record.is_retry &&
                    now - journal->last_begun_at <= SECOND;
    struct record *last = may_join ? appender_last_like(&journal->appender, details) : NULL;
    if (last && last->first + last->count == record.first) {
        last->count++;
        last->position = record.position;
        last->output_size += record.output_size;
        last->output_checksum = checksum_after(last->output_checksum, bytes, record.output_size);
        return RILL_OK;
    }
    record.output_checksum = checksum_after(0, bytes, record.output_size);
    journal->last_begun_at = now;
    journal->has_retries |= record.is_retry;
    return appender_add(&journal->appender, record, details, bytes);
}
