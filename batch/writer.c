/* What follows an item's write: keeping its output, and recording it, in that order. */
#include "batch/run.h"

#include <inttypes.h>
#include <unistd.h>

static rill_status resume(struct writer *writer, const rill_batch *batch)
{
    bool failed = journal_check(&writer->journal, batch) || output_open(&writer->output, batch) ||
                  journal_resume(&writer->journal, &writer->output, batch);
    writer->done_before = writer->journal.history.done;
    return failed ? last_error()->status : RILL_OK;
}

static rill_status begin_rerun(struct writer *writer, const rill_batch *batch,
                               const rill_group *group)
{
    if (output_open(&writer->output, batch) ||
        rerun_open(&writer->rerun, &writer->journal, &writer->output, batch, group))
        return last_error()->status;
    writer->done_before = writer->rerun->n_done;
    return RILL_OK;
}

rill_status writer_open(struct writer *writer, const rill_batch *batch, const rill_group *group)
{
    if (journal_open(&writer->journal, batch))
        return last_error()->status;
    if (!batch->incremental)
        return resume(writer, batch);
    /* Version 1's results cannot be told apart, so they are of use only while nothing changes. */
    const struct heading *found = &writer->journal.found;
    bool is_old = found->version == 1;
    if ((is_old || found->is_migrated) && !batch->restart && !batch->targets) {
        rill_status status = resume(writer, batch);
        if (is_old || (status != RILL_ERR_INVALID && status != RILL_ERR_FORMAT))
            return status;
        if (writer_close(writer) || journal_open(&writer->journal, batch))
            return last_error()->status;
    }
    return begin_rerun(writer, batch, group);
}

rill_status writer_close(struct writer *writer)
{
    rerun_free(writer->rerun);
    rill_status status = output_close(&writer->output);
    journal_close(&writer->journal);
    writer->journal = (struct journal){0};
    writer->rerun = NULL;
    return status;
}

void writer_report(struct run *run, bool is_last)
{
    struct writer *writer = &run->writer;
    writer->reported_at = clock_now();
    rill_batch_progress progress = {writer->done + writer->done_before,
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

rill_status writer_begin_item(struct writer *writer, struct slot *slot)
{
    struct rerun *rerun = writer->rerun;
    if (!rerun || !rerun->batch->targets)
        return RILL_OK;
    slot->item.target = rerun->draft;
    return slot->is_later_part ? RILL_OK : target_begin(rerun, slot->item.index);
}

rill_status writer_end_item(struct writer *writer, struct slot *slot)
{
    struct rerun *rerun = writer->rerun;
    return rerun && rerun->batch->targets && !slot->has_more
               ? target_publish(rerun, slot->item.index, slot->source.file, &slot->target)
               : RILL_OK;
}

/* The record comes with its count, its size and whether it is a stop. */
static rill_status record_item(struct run *run, struct slot *slot, struct record record,
                               const char *bytes, int64_t now)
{
    struct writer *writer = &run->writer;
    struct source *source = &slot->source;
    const struct failure *failure = slot->failure;
    struct details details = {0};
    record.first = slot->item.index;
    if (failure) {
        record.status = (int32_t)failure->status;
        record.stage = (uint8_t)slot->failed_in;
        details = (struct details){.name = slot->item.name, .cause = failure->message};
    } else if (writer->rerun) {
        fingerprint_check(&source->file, source->name, &writer->journal.seen);
        details.target = slot->target;
    } else if (source->is_named && run->batch.names) {
        look_again(run, source);
    }
    details.file = source->file;
    if (writer->rerun)
        return rerun_record(writer->rerun, record, details, bytes);
    /* A stream's names are kept only where they matter, so that its state stays small. */
    if (source->is_named && (run->batch.names || failure || source->file.kind >= BY_TIME))
        details.name = source->name;
    record.position = slot->item.position;
    record.output_offset = slot->earlier ? 0 : writer->output.end;
    record.is_retry = slot->earlier != NULL;
    record.is_void = slot->is_void;
    return journal_add(&writer->journal, record, &details, bytes, now);
}

/* Results that are stored elsewhere cannot be taken back, so each is recorded at once. So are an
 * incremental batch's, since beside a look at their files that costs little. */
static bool is_due(const struct writer *writer, int64_t now)
{
    return !writer->output.path || writer->rerun || now - writer->stored_at >= MILLISECOND ||
           writer->output.accepted + writer->journal.appender.used >= 256 * KIB;
}

static bool has_failed_before(const struct writer *writer, const struct slot *slot)
{
    return writer->rerun ? writer->rerun->needs[slot->item.index] == NEEDS_RETRYING
                         : slot->earlier != NULL;
}

/* The item gets no place in the output, since the next run goes on from it. */
static rill_status stop_at(struct run *run, struct slot *slot)
{
    struct writer *writer = &run->writer;
    output_reject(&writer->output);
    if (writer->journal.path && record_item(run, slot, (struct record){.is_stop = true}, NULL, 0))
        return last_error()->status;
    return rill_fail(writer->first_failure->status,
                     "stopped after %" PRIu64 " failed; the first: %s", writer->failed,
                     writer->first_failure->message);
}

static rill_status keep_item(struct run *run, struct slot *slot, const char *bytes, size_t size,
                             int64_t now)
{
    struct writer *writer = &run->writer;
    rill_status status =
        writer->journal.path
            ? record_item(run, slot, (struct record){.count = 1, .output_size = size}, bytes, now)
            : RILL_OK;
    bool is_with_record = writer->rerun ? !writer->rerun->appends : slot->earlier != NULL;
    if (status || is_with_record)
        output_reject(&writer->output);
    else
        output_accept(&writer->output);
    if (status || !is_due(writer, now))
        return status;
    writer->stored_at = now;
    return store(writer);
}

rill_status writer_settle(struct run *run, struct slot *slot)
{
    struct writer *writer = &run->writer;
    if (slot->failure && writer->rerun) {
        writer->given_up = slot->item.index + 1;
        target_discard(writer->rerun);
    }
    if (slot->failure && !has_failed_before(writer, slot) &&
        ++writer->newly_failed == run->batch.max_failures)
        return stop_at(run, slot);
    int64_t now = clock_now();
    const char *bytes = NULL;
    size_t size = 0;
    rill_status status = output_of_item(&writer->output, &bytes, &size);
    if (status)
        output_reject(&writer->output);
    else if (slot->has_more && !slot->failure)
        output_hold(&writer->output);
    else
        status = keep_item(run, slot, bytes, size, now);
    if (!status && now - writer->reported_at >= SECOND / 10)
        writer_report(run, false);
    return status;
}

/* ---- The end of a run ---- */

/* A stream that could not be read has left failures for items that it turns out not to have. */
static rill_status withdraw_failures_from(struct writer *writer, uint64_t end)
{
    struct journal *journal = &writer->journal;
    const struct history *history = &journal->history;
    const struct details none = {0};
    rill_status status = RILL_OK;
    for (size_t i = 0; !status && i < history->n_attempts; i++) {
        const struct record *record = &history->attempts[i].record;
        if (record->status && record->first >= end)
            status = journal_add(journal, (struct record){record->first, .is_retry = true}, &none,
                                 NULL, 0);
    }
    struct record no_stop = {.output_offset = writer->output.end, .is_stop = true};
    return status || !history->stop.record.status || history->stop.record.first < end
               ? status
               : journal_add(journal, no_stop, &none, NULL, 0);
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
    if ((is_complete && withdraw_failures_from(writer, run->reader.next_index)) || store(writer))
        return last_error()->status;
    if (writer->rerun) {
        writer->keeps_old_output = !is_complete && !writer->rerun->appends;
        return is_complete
                   ? rerun_assemble(writer->rerun, writer->failed, &writer->keeps_old_output)
                   : RILL_OK;
    }
    bool has_results = writer->done || writer->done_before;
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
