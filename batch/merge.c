/* Putting retried items' results in their own places.
 *
 * A result is seldom as long as the placeholder that it replaces, so the output is written anew,
 * and the state file with it. Two files cannot be replaced in one step. But a state file describes
 * either the output or its draft, so the new output goes to whichever is not in use, and replacing
 * the state file switches to it. A kill at any moment leaves a pair that agrees.
 */
#include "batch/journal.h"

#include <unistd.h>

struct merge {
    const struct journal *journal;
    struct history history;
    struct rewrite state;
    const char *path;    /* the output's */
    struct draft output; /* closed if the output stays as it is */
    struct copier copier;
};

/* `entry` is no retry. It is overwritten by its item's latest one, if there is any. */
static rill_status add_entry(struct merge *m, struct entry *entry, int old_output)
{
    const struct appender *old = &m->journal->appender;
    if (entry->record.is_stop && entry->start != m->history.stop.start)
        return RILL_OK;
    const struct attempt *latest =
        entry->record.status ? history_attempt_at(&m->history, entry->record.first) : NULL;
    rill_status status =
        latest ? entry_read(entry, old->descriptor, old->path, latest->start) : RILL_OK;
    struct record record = entry->record;
    if (status || (record.is_retry && !record.count))
        return status == RILL_END ? fail_damaged(old->path, record.first) : status;
    struct range bytes = entry_output(entry, old_output);
    record.is_retry = false;
    record.output_offset = m->copier.size;
    bool failed = copier_add(&m->copier, bytes) ||
                  appender_add(&m->state.appender, record, &entry->details, NULL) ||
                  appender_spill(&m->state.appender);
    return failed ? last_error()->status : RILL_OK;
}

static rill_status write_both(struct merge *m, int old_output, size_t header_size)
{
    const struct appender *old = &m->journal->appender;
    if (m->output.descriptor >= 0 && ftruncate(m->output.descriptor, 0))
        return fail_on(m->path, "write");
    m->copier = (struct copier){m->output.descriptor, m->path};
    rill_status status = copier_add(&m->copier, (struct range){old_output, 0, header_size});
    struct entry entry;
    for (uint64_t next = BLOCK_SIZE;
         !status && !(status = entry_read(&entry, old->descriptor, old->path, next));) {
        next = entry.end;
        status = entry.record.is_retry ? RILL_OK : add_entry(m, &entry, old_output);
    }
    return status == RILL_END ? copier_flush(&m->copier) : status;
}

/* The draft is in use, so the new bytes become the output itself. */
static rill_status switch_to_output(struct merge *m, struct journal *journal, struct output *output,
                                    rill_status status)
{
    if (!status)
        status = with_path(m->path, draft_commit(&m->output));
    journal->heading.is_in_place = true;
    if (!(status = rewrite_end(&m->state, journal, status)))
        output_discard_draft(output);
    return status;
}

/* The output itself is in use, so the new bytes become its draft. */
static rill_status switch_to_draft(struct merge *m, struct journal *journal, struct output *output,
                                   rill_status status)
{
    output->draft = m->output;
    m->output.descriptor = -1;
    if (!status && fsync(output->draft.descriptor))
        status = fail_on(m->path, "write");
    if (status) /* the disk may be full */
        output_discard_draft(output);
    journal->heading.is_in_place = false;
    return rewrite_end(&m->state, journal, status);
}

rill_status journal_merge(struct journal *journal, struct output *output, const rill_batch *batch)
{
    struct merge m = {journal, .path = output->path, .output.descriptor = -1};
    bool had_draft = output_has_draft(output);
    bool failed =
        rewrite_begin(&m.state, journal) ||
        history_load(&m.history, journal->appender.descriptor, journal->path) ||
        (m.history.changes_output &&
         with_path(m.path, draft_open(&m.output, m.path, had_draft ? NULL : DRAFT_SUFFIX))) ||
        write_both(&m, output_descriptor(output), batch->header_size);
    rill_status status = failed ? last_error()->status : RILL_OK;
    status = m.output.descriptor < 0 ? rewrite_end(&m.state, journal, status)
             : had_draft             ? switch_to_output(&m, journal, output, status)
                                     : switch_to_draft(&m, journal, output, status);
    draft_close(&m.output);
    history_free(&m.history);
    return status;
}
