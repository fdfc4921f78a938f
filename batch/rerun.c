#include "batch/rerun.h"

#include "base/alloc.h"
#include "base/escape.h"
#include "scheduler/tasks/ancestry.h"

#include <inttypes.h>
#include <string.h>

/* ---- Keys ---- */

rill_status rerun_identify(struct rerun *rerun, uint64_t index, struct details *details)
{
    const rill_batch *batch = rerun->batch;
    details->name = batch->names[index];
    if (!batch->targets)
        return RILL_OK;
    details->file_place = rerun->file_place.text;
    details->target_place = rerun->target_place.text;
    rill_status status = place_find(&rerun->file_place, rerun->home, details->name);
    return status ? status : place_find(&rerun->target_place, rerun->home, batch->targets[index]);
}

static int by_value(const void *a, const void *b)
{
    return ORDER_OF(*(const uint64_t *)a, *(const uint64_t *)b);
}

static bool is_file_key(const struct rerun *rerun, uint64_t key)
{
    return rerun->file_keys &&
           bsearch(&key, rerun->file_keys, rerun->batch->count, sizeof key, by_value);
}

bool rerun_reads(const struct rerun *rerun, const char *place)
{
    return is_file_key(rerun, key_of_place(place));
}

static rill_status refuse_target(const struct rerun *rerun, uint64_t key, const char *trouble)
{
    uint64_t index = 0;
    while (rerun->keys[index] != key)
        index++;
    rill_fail(RILL_ERR_INVALID, "the target of item %" PRIu64 ", %.300s, is also %s", index,
              rerun->batch->targets[index], trouble);
    return escape_last_error();
}

/* A file is lost if a target replaces it, under its own name or at the end of a link. */
static rill_status check_is_no_target(struct rerun *rerun, const uint64_t *sorted, const char *path,
                                      const char *trouble)
{
    char real[PATH_MAX];
    if (!realpath(path, real))
        return RILL_OK;
    if (place_find(&rerun->file_place, rerun->home, real))
        return last_error()->status;
    uint64_t key = key_of_place(rerun->file_place.text);
    return bsearch(&key, sorted, rerun->batch->count, sizeof key, by_value)
               ? refuse_target(rerun, key, trouble)
               : RILL_OK;
}

static bool is_link(const char *path)
{
    struct stat facts;
    return !lstat(path, &facts) && S_ISLNK(facts.st_mode);
}

static rill_status check_targets(struct rerun *rerun)
{
    const rill_batch *batch = rerun->batch;
    size_t n = batch->count;
    uint64_t *sorted = alloc_zeroed(n, sizeof *sorted, "a batch's items");
    rill_status status =
        sorted ? place_find(&rerun->target_place, rerun->home, batch->state) : RILL_ERR_MEMORY;
    uint64_t state = key_of_place(rerun->target_place.text);
    if (!status) {
        qsort(memcpy(sorted, rerun->keys, n * sizeof *sorted), n, sizeof *sorted, by_value);
        qsort(rerun->file_keys, n, sizeof *sorted, by_value);
    }
    for (size_t i = 0; !status && i < n; i++) {
        const char *trouble = i && sorted[i] == sorted[i - 1] ? "another item's"
                              : is_file_key(rerun, sorted[i]) ? "an item's file"
                              : sorted[i] == state            ? "the state"
                                                              : NULL;
        status = trouble ? refuse_target(rerun, sorted[i], trouble) : RILL_OK;
        if (!status && is_link(batch->names[i]))
            status = check_is_no_target(rerun, sorted, batch->names[i], "an item's file");
    }
    for (size_t i = 0; !status && i < batch->n_inputs; i++)
        status = check_is_no_target(rerun, sorted, batch->inputs[i], "one of the `inputs`");
    free(sorted);
    return status;
}

static rill_status find_keys(struct rerun *rerun)
{
    const rill_batch *batch = rerun->batch;
    if (!batch->count)
        return RILL_OK;
    if (!(rerun->needs = alloc_zeroed(batch->count, sizeof *rerun->needs, "a batch's items")) ||
        !(rerun->keys = alloc_zeroed(batch->count, sizeof *rerun->keys, "a batch's items")) ||
        (batch->targets &&
         !(rerun->file_keys = alloc_zeroed(batch->count, sizeof *rerun->keys, "a batch's items"))))
        return RILL_ERR_MEMORY;
    for (uint64_t i = 0; i < batch->count; i++) {
        struct details details = {0};
        if (strnlen(batch->names[i], PATH_MAX) == PATH_MAX)
            return rill_fail(RILL_ERR_LIMIT, "the name of item %" PRIu64 " has over %d bytes", i,
                             PATH_MAX - 1);
        if (rerun_identify(rerun, i, &details))
            return last_error()->status;
        rerun->keys[i] = key_of(&details);
        if (batch->targets)
            rerun->file_keys[i] = key_of_place(details.file_place);
    }
    return batch->targets ? check_targets(rerun) : RILL_OK;
}

bool rerun_mark_listed(const struct rerun *rerun, const struct ledger *ledger)
{
    bool has_all = true;
    for (uint64_t i = 0; i < rerun->batch->count; i++) {
        struct ledger_row *row = ledger_find(ledger, rerun->keys[i]);
        if (row)
            row->is_listed = true;
        else
            has_all = false;
    }
    return has_all;
}

/* ---- What is to do ---- */

/* How far the output is as this batch would begin it. */
struct prefix {
    uint64_t n_items, end;
};

/* `item` is what the batch has now. The entry's fingerprints are brought up to date. */
static bool still_holds(const struct rerun *rerun, struct entry *entry, const struct details *item)
{
    const rill_batch *batch = rerun->batch;
    const struct record *record = &entry->record;
    struct details *old = &entry->details;
    struct fingerprints *seen = &rerun->journal->seen;
    bool goes_by_name = !batch->targets || batch->output;
    if (record->basis != rerun->basis || (goes_by_name && strcmp(old->name, item->name) != 0) ||
        (batch->targets && (!old->file_place || strcmp(old->file_place, item->file_place) != 0)))
        return false;
    return fingerprint_holds(&old->file, item->name, seen) &&
           (!batch->targets ||
            fingerprint_holds(&old->target, batch->targets[record->first], seen)) &&
           has_checksum(entry_output(entry, rerun->output->file), record->output_checksum);
}

static rill_status look_at_success(struct rerun *rerun, const struct ledger_row *row,
                                   struct entry *entry, struct prefix *prefix)
{
    const struct record *record = &entry->record;
    struct details item = entry->details, *old = &entry->details;
    if (rerun_identify(rerun, record->first, &item))
        return last_error()->status;
    if (!still_holds(rerun, entry, &item))
        return RILL_OK;
    rerun->needs[record->first] = NEEDS_NOTHING;
    rerun->n_done++;
    if (prefix->n_items == record->first && !record->is_retry &&
        record->output_offset == prefix->end)
        *prefix = (struct prefix){record->first + 1, prefix->end + record->output_size};
    /* A new entry outdates a later failure, and saves reading a file again that was only touched.
     */
    if (row->latest == row->done && !memcmp(&item.file, &old->file, sizeof item.file) &&
        !memcmp(&item.target, &old->target, sizeof item.target))
        return RILL_OK;
    rerun->is_assembled = false;
    return appender_copy(&rerun->journal->appender, entry);
}

static rill_status look_at_item(struct rerun *rerun, const struct ledger *ledger, uint64_t index,
                                struct prefix *prefix)
{
    const struct ledger_row *row = ledger_find(ledger, rerun->keys[index]);
    struct entry entry;
    if (row && row->latest != row->done) {
        if (ledger_read(ledger, row->latest, &entry))
            return last_error()->status;
        if (!entry.record.is_stop && entry.record.basis == rerun->basis)
            rerun->needs[index] = NEEDS_RETRYING;
    }
    if (!row || !row->done)
        return RILL_OK;
    if (ledger_read(ledger, row->done, &entry))
        return last_error()->status;
    entry.record.first = index;
    return look_at_success(rerun, row, &entry, prefix);
}

static rill_status prepare_output(struct rerun *rerun, struct prefix prefix)
{
    struct output *output = rerun->output;
    const rill_batch *batch = rerun->batch;
    struct stat facts;
    if (!output->path)
        return RILL_OK;
    if (fstat(output->file, &facts))
        return fail_on(output->path, "read");
    rerun->appends = facts.st_size
                         ? (uint64_t)facts.st_size == prefix.end &&
                               prefix.n_items == rerun->n_done && output_has_header(output, batch)
                         : !rerun->n_done;
    rerun->is_assembled &= rerun->appends;
    output->end = (uint64_t)facts.st_size;
    return rerun->appends ? output_start(output, batch) : RILL_OK;
}

static rill_status find_needs(struct rerun *rerun, const struct ledger *ledger,
                              const rill_group *group)
{
    const rill_batch *batch = rerun->batch;
    struct prefix prefix = {0, batch->header_size};
    rerun_mark_listed(rerun, ledger);
    if (rerun_check_absence(rerun, ledger, false))
        return last_error()->status;
    rerun->is_assembled = !ledger->has_waste && ledger->n_rows == batch->count;
    for (uint64_t i = 0; i < batch->count && !group_is_cancelled(group); i++)
        if (look_at_item(rerun, ledger, i, &prefix))
            return last_error()->status;
    rerun->is_assembled &= rerun->n_done == batch->count;
    rill_status status = appender_store(&rerun->journal->appender);
    return status ? status : prepare_output(rerun, prefix);
}

rill_status rerun_open(struct rerun **made, struct journal *journal, struct output *output,
                       const rill_batch *batch, const rill_group *group)
{
    struct rerun *rerun = *made = alloc_zeroed(1, sizeof *rerun, "a batch's items");
    if (!rerun)
        return RILL_ERR_MEMORY;
    rerun->batch = batch;
    rerun->journal = journal;
    rerun->output = output;
    rerun->basis = basis_of(&journal->heading) ^ journal->inputs_digest << 1;
    struct ledger ledger = {0};
    bool failed = home_of(batch->state, rerun->home) || find_keys(rerun) ||
                  rerun_adopt(rerun, &ledger) || find_needs(rerun, &ledger, group);
    ledger_free(&ledger);
    return failed ? last_error()->status : RILL_OK;
}

void rerun_free(struct rerun *rerun)
{
    if (!rerun)
        return;
    target_discard(rerun);
    free(rerun->needs);
    free(rerun->keys);
    free(rerun->file_keys);
    free(rerun);
}

/* ---- Recording ---- */

rill_status rerun_record(struct rerun *rerun, struct record record, struct details details,
                         const char *bytes)
{
    record.basis = rerun->basis;
    record.is_retry = !rerun->appends;
    record.output_offset = rerun->appends ? rerun->output->end : 0;
    record.output_checksum = checksum_after(0, bytes, record.output_size);
    rill_status status = rerun_identify(rerun, record.first, &details);
    return status ? status : appender_add(&rerun->journal->appender, record, &details, bytes);
}
