/* The end of an incremental run: making the output, the targets and the state file what a fresh run
 * would have left.
 *
 * A kill at any moment loses nothing. Targets are removed before the state file forgets them. The
 * new output is first a draft, which the new state file describes, and takes the output's place
 * last.
 */
#include "batch/rerun.h"

#include <unistd.h>

struct assembly {
    struct rerun *rerun;
    struct ledger ledger;
    struct rewrite state;
    struct copier copier;
};

rill_status copy_as_claim(struct appender *to, struct entry *entry)
{
    entry->record.basis = entry->record.output_size = entry->record.output_checksum = 0;
    entry->record.is_retry = true;
    return appender_copy(to, entry);
}

static rill_status read_item(const struct assembly *a, uint64_t index, struct entry *entry)
{
    return ledger_read(&a->ledger, ledger_find(&a->ledger, a->rerun->keys[index])->latest, entry);
}

/* The inputs may have gone during the run. */
static rill_status check_ledger(const struct assembly *a)
{
    return rerun_mark_listed(a->rerun, &a->ledger)
               ? rerun_check_absence(a->rerun, &a->ledger, true)
               : rill_fail(RILL_ERR_FORMAT,
                           "%s or a target's folder has changed during the run; run it again",
                           a->ledger.path);
}

/* ---- Keeping older results ---- */

/* If no item has ever succeeded with these shared values, they may be a mistake. They then cost
 * neither the results of other values, nor an output that the state knows nothing of. */
static bool should_keep_old(const struct assembly *a)
{
    const struct rerun *rerun = a->rerun;
    bool is_foreign = rerun->output->end > rerun->batch->header_size && !a->ledger.has_placed;
    bool has_old = a->ledger.has_another_basis && (!rerun->appends || rerun->batch->targets);
    return !a->ledger.has_this_basis && (has_old || is_foreign);
}

static rill_status copy_entry(struct assembly *a, uint64_t start)
{
    struct entry entry;
    rill_status status = ledger_read(&a->ledger, start, &entry);
    return status ? status : appender_copy(&a->state.appender, &entry);
}

static rill_status keep_old(struct assembly *a)
{
    rill_status status = RILL_OK;
    for (size_t i = 0; !status && i < a->ledger.n_rows; i++) {
        struct ledger_row *row = &a->ledger.rows[i];
        status = prune_failure(a->rerun, &a->ledger, row);
        if (!status && row->done)
            status = copy_entry(a, row->done);
        if (!status && row->latest != row->done)
            status = copy_entry(a, row->latest);
    }
    return status;
}

/* ---- Replacing them ---- */

/* The new output has no place for its bytes. */
static rill_status add_unused(struct assembly *a, struct ledger_row *row)
{
    struct entry entry;
    rill_status status = prune_failure(a->rerun, &a->ledger, row);
    status = status ? status : prune_success(a->rerun, &a->ledger, row);
    if (!status && row->done && !(status = ledger_read(&a->ledger, row->done, &entry)))
        status = entry.record.output_size ? copy_as_claim(&a->state.appender, &entry)
                                          : appender_copy(&a->state.appender, &entry);
    return status || row->is_listed || row->latest == row->done ? status
                                                                : copy_entry(a, row->latest);
}

static rill_status add_item(struct assembly *a, uint64_t index)
{
    struct entry entry;
    if (read_item(a, index, &entry))
        return last_error()->status;
    struct range bytes = entry_output(&entry, a->rerun->output->file);
    if (a->copier.descriptor >= 0 && !has_checksum(bytes, entry.record.output_checksum))
        return rill_fail(RILL_ERR_IO, "%s has changed during the run; run it again",
                         entry.record.is_retry ? a->ledger.path : a->copier.path);
    entry.record.first = index;
    entry.record.is_retry = false;
    entry.record.output_offset = a->copier.size;
    rill_status status = copier_add(&a->copier, bytes);
    return status ? status : appender_copy(&a->state.appender, &entry);
}

/* Items that fail again, or give what they gave before, need not have the output copied. Its bytes
 * are checked again, since someone may have changed, replaced or removed it during the run. */
static rill_status compare_output(const struct assembly *a, bool *is_same)
{
    const struct output *output = a->rerun->output;
    const rill_batch *batch = a->rerun->batch;
    uint64_t end = batch->header_size;
    struct entry entry;
    const struct record *record = &entry.record;
    struct stat facts;
    if (fstat(output->file, &facts))
        return fail_on(output->path, "read");
    *is_same = is_same_file(output->path, &facts) && output_has_header(output, batch);
    for (uint64_t i = 0; *is_same && i < batch->count; i++, end += record->output_size) {
        if (read_item(a, i, &entry))
            return last_error()->status;
        *is_same = has_checksum((struct range){output->file, end, record->output_size},
                                record->output_checksum);
    }
    *is_same &= end == (uint64_t)facts.st_size;
    return RILL_OK;
}

static rill_status begin_output(struct assembly *a)
{
    struct output *output = a->rerun->output;
    const rill_batch *batch = a->rerun->batch;
    bool is_same = true;
    a->copier = (struct copier){-1, output->path, .size = batch->header_size};
    rill_status status = output->path ? compare_output(a, &is_same) : RILL_OK;
    if (status || is_same)
        return status;
    if (with_path(output->path, draft_open(&output->draft, output->path, DRAFT_SUFFIX)))
        return last_error()->status;
    int draft = a->copier.descriptor = output->draft.descriptor;
    return ftruncate(draft, 0) || !write_all(draft, batch->header, batch->header_size)
               ? fail_on(output->path, "write")
               : RILL_OK;
}

static rill_status replace_old(struct assembly *a)
{
    struct output *output = a->rerun->output;
    rill_status status = RILL_OK;
    for (size_t i = 0; !status && i < a->ledger.n_rows; i++) {
        struct ledger_row *row = &a->ledger.rows[i];
        if (!row->is_listed || row->latest != row->done)
            status = add_unused(a, row);
    }
    status = status ? status : begin_output(a);
    for (uint64_t i = 0; !status && i < a->rerun->batch->count; i++)
        status = add_item(a, i);
    if (!status && !(status = copier_flush(&a->copier)) &&
        !(status = appender_store(&a->state.appender)) && output_has_draft(output) &&
        fsync(output->draft.descriptor))
        status = fail_on(output->path, "write");
    if (status) /* the disk may be full */
        output_discard_draft(output);
    return status;
}

rill_status rerun_assemble(struct rerun *rerun, bool has_failures, bool *keeps_old)
{
    if (rerun->is_assembled)
        return RILL_OK;
    struct journal *journal = rerun->journal;
    struct output *output = rerun->output;
    struct assembly a = {rerun};
    bool failed =
        rewrite_begin(&a.state, journal) ||
        ledger_load(&a.ledger, journal->appender.descriptor, journal->path, rerun->basis) ||
        check_ledger(&a);
    *keeps_old = !failed && has_failures && should_keep_old(&a);
    rill_status status = failed       ? last_error()->status
                         : *keeps_old ? keep_old(&a)
                                      : replace_old(&a);
    ledger_free(&a.ledger);
    journal->heading.is_in_place = !output_has_draft(output);
    failed = rewrite_end(&a.state, journal, status) ||
             (output_has_draft(output) &&
              (output_commit(output) || journal_set_in_place(journal, true)));
    return failed ? last_error()->status : RILL_OK;
}
