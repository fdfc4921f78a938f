#include "batch/journal.h"

#include "base/alloc.h"
#include "base/status.h"
#include "base/util.h"
#include "batch/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define MAGIC "rill batch state"
enum { FORMAT_VERSION = 1, ENTRY_SIZE = 64 };

struct heading {
    char magic[sizeof MAGIC - 1];
    uint32_t version;
    uint32_t settings, names, inputs, header; /* their checksums */
    uint16_t is_unordered, has_output;
    uint64_t count;
    uint32_t unused[3];
    uint32_t checksum;
};

_Static_assert(sizeof(struct heading) == ENTRY_SIZE && sizeof(struct record) == ENTRY_SIZE,
               "the format is fixed");

static uint32_t checksum_after(uint32_t checksum, const void *bytes, size_t size)
{
    return size ? (uint32_t)crc32_z(checksum, bytes, size) : checksum;
}

static uint32_t checksum_of_entry(const void *entry)
{
    return checksum_after(0, entry, ENTRY_SIZE - sizeof(uint32_t));
}

/* ---- Whose it is ---- */

/* Content is the surer sign, but reading more than this would hold up each start. */
#define MOST_HASHED (1024 * MIB)

static rill_status add_input(const char *path, uint64_t *hashed, uint32_t *checksum)
{
    struct stat facts;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool sound = descriptor >= 0 && !fstat(descriptor, &facts);
    if (sound) {
        bool by_content =
            S_ISREG(facts.st_mode) && (*hashed += (uint64_t)facts.st_size) <= MOST_HASHED;
        int64_t signs[] = {facts.st_size, facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec};
        *checksum = checksum_after(*checksum, signs, by_content ? sizeof *signs : sizeof signs);
        sound = !by_content || checksum_file(descriptor, 0, (uint64_t)facts.st_size, checksum);
    }
    /* One that cannot be opened is for its item to report. */
    rill_status status = sound || descriptor < 0 ? RILL_OK : fail_on(path, "read");
    if (descriptor >= 0)
        close(descriptor);
    return status;
}

static rill_status make_heading(struct heading *heading, const rill_batch *batch)
{
    const char *settings = batch->settings ? batch->settings : "";
    *heading = (struct heading){.version = FORMAT_VERSION,
                                .settings = checksum_after(0, settings, strlen(settings)),
                                .header = checksum_after(0, batch->header, batch->header_size),
                                .is_unordered = batch->unordered != 0,
                                .has_output = batch->output != NULL,
                                .count = batch->count};
    memcpy(heading->magic, MAGIC, sizeof heading->magic);
    for (uint64_t i = 0; batch->names && i < batch->count; i++)
        if (batch->names[i])
            heading->names =
                checksum_after(heading->names, batch->names[i], strlen(batch->names[i]) + 1);
    rill_status status = RILL_OK;
    for (uint64_t i = 0, hashed = 0; !status && i < batch->n_inputs; i++)
        status = add_input(batch->inputs[i], &hashed, &heading->inputs);
    heading->checksum = checksum_of_entry(heading);
    return status;
}

static rill_status check_heading(const char *path, const struct heading *theirs,
                                 const struct heading *ours)
{
    if (theirs->checksum != checksum_of_entry(theirs))
        return rill_fail(RILL_ERR_FORMAT, "%s is damaged; delete it to start again", path);
    const char *other = theirs->inputs != ours->inputs       ? "other input files"
                        : theirs->settings != ours->settings ? "other settings"
                        : theirs->count != ours->count       ? "another number of items"
                        : theirs->names != ours->names       ? "other items"
                        : theirs->checksum != ours->checksum ? "another kind of output"
                                                             : NULL;
    return other ? rill_fail(RILL_ERR_INVALID,
                             "cannot resume: %s is of a run with %s; delete it to start again",
                             path, other)
                 : RILL_OK;
}

static rill_status cut_after(const struct journal *journal, uint64_t entries)
{
    return ftruncate(journal->descriptor, (off_t)entries * ENTRY_SIZE)
               ? fail_on(journal->path, "write")
               : RILL_OK;
}

static rill_status store_at(const struct journal *journal, uint64_t entry, const void *entries,
                            size_t count)
{
    return lseek(journal->descriptor, (off_t)entry * ENTRY_SIZE, SEEK_SET) < 0 ||
                   !write_all(journal->descriptor, entries, count * ENTRY_SIZE)
               ? fail_on(journal->path, "write")
               : RILL_OK;
}

rill_status journal_open(struct journal *journal, const rill_batch *batch)
{
    const char *path = batch->state;
    *journal = (struct journal){path, -1};
    if (!path)
        return RILL_OK;
    if ((journal->descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, DEFFILEMODE)) < 0)
        return fail_on(path, "create");
    if (flock(journal->descriptor, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
        return rill_fail(RILL_ERR_INVALID, "%s is in use by another run", path);
    struct heading ours, theirs;
    ssize_t got = pread(journal->descriptor, &theirs, sizeof theirs, 0);
    if (got < 0)
        return fail_on(path, "read");
    if (memcmp(theirs.magic, MAGIC, MIN((size_t)got, sizeof theirs.magic)) != 0)
        return rill_fail(RILL_ERR_FORMAT, "%s is not the state of a batch, and is left alone",
                         path);
    bool has_version = (size_t)got >= sizeof theirs.magic + sizeof theirs.version;
    if (!batch->restart && has_version && theirs.version != FORMAT_VERSION)
        return rill_fail(RILL_ERR_UNSUPPORTED, "%s has version %u, and this Rill reads version %d",
                         path, (unsigned)theirs.version, FORMAT_VERSION);
    rill_status status = make_heading(&ours, batch);
    if (!status && got == sizeof theirs && !batch->restart)
        return check_heading(path, &theirs, &ours);
    return status || (status = cut_after(journal, 0)) ? status : store_at(journal, 0, &ours, 1);
}

void journal_close(struct journal *journal)
{
    if (journal->path && journal->descriptor >= 0) {
        flock(journal->descriptor, LOCK_UN); /* a forked child would keep the lock */
        close(journal->descriptor);
    }
    free(journal->pending);
    free(journal->history.stretches);
}

/* ---- Reading ---- */

/* Records come nearly in order, so the place is looked for from the end. */
static rill_status add_stretch(struct history *history, struct stretch new)
{
    if (array_reserve(&history->stretches, &history->capacity, history->count + 1, sizeof new,
                      "a batch's state"))
        return RILL_ERR_MEMORY;
    struct stretch *all = history->stretches;
    size_t after = history->count;
    while (after && all[after - 1].first >= new.end)
        after--;
    size_t at = after;
    if (after && all[after - 1].end > new.first)
        return RILL_ERR_FORMAT;
    if (after && all[after - 1].end == new.first)
        new.first = all[--at].first;
    if (after < history->count && all[after].first == new.end) {
        new.end = all[after].end;
        new.position = all[after++].position;
    }
    memmove(all + at + 1, all + after, (history->count - after) * sizeof new);
    history->count = at + 1 + history->count - after;
    all[at] = new;
    return RILL_OK;
}

static rill_status add_record(struct journal *journal, const struct record *record)
{
    struct history *history = &journal->history;
    uint64_t end = record->first + record->count;
    rill_status status =
        end > record->first
            ? add_stretch(history, (struct stretch){record->first, end, record->position})
            : RILL_ERR_FORMAT;
    if (status == RILL_ERR_FORMAT)
        return rill_fail(status, "%s is damaged at item %" PRIu64 "; delete it to start again",
                         journal->path, record->first);
    if (record->status && !history->failed) {
        history->first_failed = record->first;
        history->first_status = (rill_status)record->status;
    }
    *(record->status ? &history->failed : &history->done) += record->count;
    journal->settled++;
    return status;
}

rill_status journal_replay(struct journal *journal, struct output *output)
{
    while (journal->path) {
        struct record record;
        ssize_t got = TEMP_FAILURE_RETRY(pread(journal->descriptor, &record, sizeof record,
                                               (off_t)(1 + journal->settled) * ENTRY_SIZE));
        if (got < 0)
            return fail_on(journal->path, "read");
        if (got != sizeof record || record.checksum != checksum_of_entry(&record) ||
            !output_reaches(output, (struct mark){record.output_end, record.output_checksum}))
            return cut_after(journal, 1 + journal->settled);
        rill_status status = add_record(journal, &record);
        if (status)
            return status;
    }
    return RILL_OK;
}

/* ---- Writing ---- */

rill_status journal_add(struct journal *journal, const rill_batch_item *item, rill_status status,
                        struct mark end, int64_t now)
{
    struct record *last = journal->n_pending ? &journal->pending[journal->n_pending - 1] : NULL;
    if (!last || last->first + last->count != item->index || last->status != (uint32_t)status ||
        now - journal->last_begun_at > SECOND) {
        if (array_reserve(&journal->pending, &journal->capacity, journal->n_pending + 1,
                          sizeof *last, "a batch's state"))
            return RILL_ERR_MEMORY;
        last = &journal->pending[journal->n_pending++];
        *last = (struct record){item->index, .status = (uint32_t)status};
        journal->last_begun_at = now;
    }
    last->count++;
    last->position = item->position;
    last->output_end = end.offset;
    last->output_checksum = end.checksum;
    return RILL_OK;
}

rill_status journal_store(struct journal *journal)
{
    size_t n = journal->n_pending;
    if (!n)
        return RILL_OK;
    for (size_t i = 0; i < n; i++)
        journal->pending[i].checksum = checksum_of_entry(&journal->pending[i]);
    rill_status status = store_at(journal, 1 + journal->settled, journal->pending, n);
    journal->settled += n - 1;
    journal->pending[0] = journal->pending[n - 1];
    journal->n_pending = 1;
    return status;
}
