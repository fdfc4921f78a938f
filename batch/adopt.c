/* The start of an incremental run: bringing what earlier runs have left into one form. */
#include "batch/digest.h"
#include "batch/rerun.h"

#include <unistd.h>

uint64_t basis_of(const struct heading *heading)
{
    uint64_t signs[] = {heading->settings, heading->inputs, heading->shared, heading->has_output};
    return digest_after(0, signs, sizeof signs) | 1;
}

/* ---- From a batch that was not incremental ---- */

/* Its draft may be incomplete, so the results there move to the state file. */
static rill_status convert_entry(const struct rerun *rerun, struct appender *to,
                                 struct entry *entry)
{
    const struct heading *found = &rerun->journal->found;
    struct record *record = &entry->record;
    /* An item from version 1 has only a fingerprint, which will do if there is no output. Otherwise
     * it still shows that the output has a result of that file. */
    if (!record->count && !record->is_stop && !record->is_retry && entry->details.name) {
        record->count = 1;
        if (found->has_output)
            return copy_as_claim(to, entry);
    }
    if (!entry->details.name || (record->count != 1 && !record->is_stop))
        return RILL_OK;
    bool is_current = basis_of(found) == basis_of(&rerun->journal->heading);
    record->basis = is_current ? rerun->basis : basis_of(found);
    if (output_has_draft(rerun->output)) {
        entry->retry_output = entry_output(entry, output_descriptor(rerun->output));
        record->is_retry = true;
    }
    return record->is_retry && !has_checksum(entry->retry_output, record->output_checksum)
               ? RILL_OK
               : appender_copy(to, entry);
}

static rill_status convert(struct rerun *rerun)
{
    struct journal *journal = rerun->journal;
    const struct heading *found = &journal->found;
    if (found->version == 1 || !found->names)
        return rill_fail(
            RILL_ERR_INVALID,
            "cannot resume: %s does not have each item's name; delete it to start again",
            journal->path);
    struct rewrite rewrite;
    struct entry entry = {.end = BLOCK_SIZE};
    rill_status status = rewrite_begin(&rewrite, journal);
    if (!status && !found->is_in_place)
        status = output_find_draft(rerun->output);
    while (!status &&
           !(status = entry_read(&entry, journal->appender.descriptor, journal->path, entry.end)))
        status = convert_entry(rerun, &rewrite.appender, &entry);
    return rewrite_end(&rewrite, journal, status == RILL_END ? RILL_OK : status);
}

/* ---- From an incremental one ---- */

/* The state file is of a draft only once that is complete. */
static rill_status finish_assembly(struct rerun *rerun)
{
    struct output *output = rerun->output;
    rill_status status = output_find_draft(output);
    if (status || !output_has_draft(output))
        return status;
    bool failed =
        output_commit(output) || output_close(output) || output_open(output, rerun->batch);
    return failed ? last_error()->status : RILL_OK;
}

static rill_status load(struct rerun *rerun, struct ledger *ledger)
{
    struct appender *file = &rerun->journal->appender;
    ledger_free(ledger);
    if (ledger_load(ledger, file->descriptor, file->path, rerun->basis))
        return last_error()->status;
    file->offset = ledger->end;
    file->used = file->last = 0;
    return ftruncate(file->descriptor, (off_t)ledger->end) ? fail_on(file->path, "write") : RILL_OK;
}

/* A restart forgets the results, but not which targets are Rill's own. */
static rill_status forget(struct rerun *rerun, const struct ledger *ledger)
{
    struct rewrite rewrite;
    struct entry entry;
    rill_status status = rewrite_begin(&rewrite, rerun->journal);
    for (size_t i = 0; !status && i < ledger->n_rows; i++)
        if (ledger->rows[i].done && !(status = ledger_read(ledger, ledger->rows[i].done, &entry)) &&
            entry.details.target_place)
            status = copy_as_claim(&rewrite.appender, &entry);
    return rewrite_end(&rewrite, rerun->journal, status);
}

/* ---- Either ---- */

/* The entries do not rely on the heading, so one that is damaged is just written again. */
static rill_status take_over(struct rerun *rerun)
{
    struct journal *journal = rerun->journal;
    const struct heading *found = &journal->found;
    bool is_sound = found->checksum == checksum_of_block(found);
    journal->heading.is_incremental = journal->heading.is_in_place = true;
    if (found->version == STATE_VERSION && (!is_sound || found->is_incremental))
        return is_sound && !found->is_in_place ? finish_assembly(rerun) : RILL_OK;
    if (found->version && !rerun->batch->restart)
        return convert(rerun);
    return ftruncate(journal->appender.descriptor, 0) ? fail_on(journal->path, "write") : RILL_OK;
}

rill_status rerun_adopt(struct rerun *rerun, struct ledger *ledger)
{
    bool has_recovered = false;
    if (take_over(rerun) || journal_set_in_place(rerun->journal, true))
        return last_error()->status;
    output_remove_draft(rerun->output);
    bool failed =
        load(rerun, ledger) || target_recover(rerun, ledger, &has_recovered) ||
        (has_recovered && load(rerun, ledger)) ||
        (rerun->batch->restart && ledger->last && (forget(rerun, ledger) || load(rerun, ledger)));
    return failed ? last_error()->status : RILL_OK;
}
