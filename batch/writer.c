/* What follows an item's write: keeping its output, and recording it, in that order. */
#include "batch/run.h"

#include <inttypes.h>
#include <unistd.h>

rill_status writer_open(struct writer *writer, const rill_batch *batch)
{
    bool failed = journal_open(&writer->journal, batch) || output_open(&writer->output, batch) ||
                  journal_resume(&writer->journal, &writer->output, batch);
    return failed ? last_error()->status : RILL_OK;
}

rill_status writer_close(struct writer *writer)
{
    rill_status status = output_close(&writer->output);
    journal_close(&writer->journal);
    return status;
}

void writer_report(struct run *run, bool is_last)
{
    struct writer *writer = &run->writer;
    writer->reported_at = clock_now();
    rill_batch_progress progress = {writer->done + writer->journal.history.done,
                                    writer->failed,
                                    run->batch.count,
                                    (double)(writer->done + writer->failed) * SECOND /
                                        (double)(writer->reported_at - run->started_at + 1),
                                    -1,
                                    is_last};
    uint64_t left = progress.total - progress.done - progress.failed;
    if (run->knows_count && (progress.rate > 0 || !left))
        progress.seconds_left = left ? (double)left / progress.rate : 0;
    if (run->batch.progress)
        run->batch.progress(&progress, run->batch.context);
}

/* ---- Items ---- */

static rill_status store(struct writer *writer)
{
    struct journal *journal = &writer->journal;
    rill_status status = output_flush(&writer->output);
    if (!status && journal->path)
        status = flush_printed();
    if (status) /* what they cover is not there */
        journal->appender.used = 0;
    return status ? status : appender_store(&journal->appender);
}

/* A batch may create the file that an item names, move it away, or work within its folder. One with
 * no output stores its results itself, and may do so over that file. A resume should find it as the
 * batch left it. */
static void look_again(struct run *run, struct source *source)
{
    struct fingerprint now = fingerprint_renew(source->name, &run->writer.journal.seen);
    bool may_be_own = !run->batch.output || now.is_folder || now.kind == NOTHING_THERE ||
                      source->file.kind == NOTHING_THERE;
    if (may_be_own && (now.kind < BY_TIME || now.stamp != source->file.stamp)) {
        fingerprint_complete(&now, source->name, &run->writer.journal.seen);
        source->file = now;
    }
}

static rill_status record_item(struct run *run, struct slot *slot, const char *bytes, size_t size,
                               int64_t now)
{
    struct writer *writer = &run->writer;
    struct source *source = &slot->source;
    const struct failure *failure = slot->failure;
    if (source->is_named && run->batch.names && !failure)
        look_again(run, source);
    /* A stream's names are kept only where they matter, so that its state stays small. */
    bool keeps_name =
        source->is_named && (run->batch.names || failure || source->file.kind >= BY_TIME);
    struct record record = {slot->item.index,
                            1,
                            slot->item.position,
                            slot->earlier ? 0 : writer->output.end,
                            size,
                            .status = failure ? (int32_t)failure->status : 0,
                            .stage = failure ? (uint8_t)slot->failed_in : 0,
                            .is_retry = slot->earlier != NULL,
                            .is_void = slot->is_void};
    struct details details = {source->file, keeps_name ? source->name : NULL,
                              failure ? failure->message : NULL};
    return journal_add(&writer->journal, record, &details, bytes, now);
}

/* Results that are stored elsewhere cannot be taken back, so each is recorded at once. */
static bool is_due(const struct writer *writer, int64_t now)
{
    return !writer->output.path || now - writer->stored_at >= MILLISECOND ||
           writer->output.accepted + writer->journal.appender.used >= 256 * KIB;
}

rill_status writer_settle(struct run *run, struct slot *slot)
{
    struct writer *writer = &run->writer;
    struct output *output = &writer->output;
    if (slot->failure && !slot->earlier && ++writer->newly_failed == run->batch.max_failures) {
        output_reject(output); /* the next run goes on from this one */
        return rill_fail(writer->first_failure->status,
                         "stopped after %" PRIu64 " failed; the first: %s", writer->failed,
                         writer->first_failure->message);
    }
    int64_t now = clock_now();
    const char *bytes = NULL;
    size_t size = 0;
    rill_status status = output_of_item(output, &bytes, &size);
    if (!status && writer->journal.path)
        status = record_item(run, slot, bytes, size, now);
    if (status || slot->earlier) /* a retry's bytes are with its record */
        output_reject(output);
    else
        output_accept(output);
    if (!status && is_due(writer, now)) {
        status = store(writer);
        writer->stored_at = now;
    }
    if (!status && now - writer->reported_at >= SECOND / 10)
        writer_report(run, false);
    return status;
}

/* ---- The end of a run ---- */

/* A stream that could not be read has left failures for items that it turns out not to have. */
static rill_status withdraw_failures_from(struct journal *journal, uint64_t end)
{
    const struct history *history = &journal->history;
    rill_status status = RILL_OK;
    for (size_t i = 0; !status && i < history->n_attempts; i++) {
        const struct record *record = &history->attempts[i].record;
        if (record->status && record->first >= end)
            status = journal_add(journal, (struct record){record->first, .is_retry = true},
                                 &(struct details){0}, NULL, 0);
    }
    return status;
}

/* A reader may take a file that it cannot open for an empty one. */
static rill_status check_inputs(const rill_batch *batch)
{
    for (size_t i = 0; i < batch->n_inputs; i++)
        if (access(batch->inputs[i], R_OK))
            return fail_on(batch->inputs[i], "read");
    return RILL_OK;
}

rill_status writer_finish(struct run *run, bool is_complete)
{
    struct writer *writer = &run->writer;
    struct journal *journal = &writer->journal;
    struct output *output = &writer->output;
    if ((is_complete && withdraw_failures_from(journal, run->reader.next_index)) || store(writer))
        return last_error()->status;
    bool has_results = writer->done || journal->history.done;
    if (output_has_draft(output)) {
        writer->keeps_old_output = !is_complete || (!has_results && writer->failed);
        if (writer->keeps_old_output)
            return RILL_OK;
        if (!has_results && check_inputs(&run->batch))
            return last_error()->status;
    }
    bool failed = (journal->has_retries && journal_merge(journal, output, &run->batch)) ||
                  (output_has_draft(output) &&
                   (output_commit(output) || journal_set_in_place(journal, true)));
    return failed ? last_error()->status : RILL_OK;
}
