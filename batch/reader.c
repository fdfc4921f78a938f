/* The reader's place in the input: passing over items that are done, and coming back for those that
 * have failed.
 *
 * A `read` may seek only for the first item of a run, and then read on. Nothing shows whether it
 * does, so the items that are done are read again and dropped, unless the batch has random access.
 *
 * Positions chain from each read to the next, so what is recorded for the later items holds only if
 * the retried ones end where they did before. */
#include "base/alloc.h"
#include "batch/run.h"

#include <inttypes.h>
#include <string.h>

/* The next items that are done; NULL if there are none. */
static const struct stretch *next_stretch(const struct run *run)
{
    const struct history *history = &run->writer.journal.history;
    size_t next = run->reader.next_stretch;
    return next < history->n_stretches ? &history->stretches[next] : NULL;
}

static bool reads_on(const struct run *run)
{
    return run->batch.read && !run->batch.random_access;
}

/* A `read` that lists files itself would give them other indices if one had been added. */
static bool checks_last_name(const struct run *run, const struct stretch *done)
{
    return run->batch.read && !run->batch.names && done->last_name && done->knows_last_start;
}

static struct rereading rereading_for(const struct run *run, const struct stretch *done)
{
    if (done->first && reads_on(run))
        return (struct rereading){done, done->n_reads, run->reader.position};
    return (struct rereading){done, checks_last_name(run, done), done->last_start};
}

static void pass_stretch(struct run *run)
{
    struct reader *reader = &run->reader;
    const struct stretch *done = next_stretch(run);
    if (!done || done->first != reader->next_index)
        return;
    if (done->first >= reader->void_until)
        reader->again = rereading_for(run, done);
    reader->next_index = done->end;
    reader->position = done->position;
    reader->next_stretch++;
}

bool reader_advance(struct run *run)
{
    struct reader *reader = &run->reader;
    const struct rerun *rerun = run->writer.rerun;
    while (rerun && reader->next_index < run->batch.count &&
           rerun->needs[reader->next_index] == NEEDS_NOTHING)
        reader->next_index++;
    pass_stretch(run);
    if (reader->early_index && reader->early_index == reader->next_index) {
        reader->next_index++;
        reader->position = reader->early_position;
        pass_stretch(run);
    }
    return !run->knows_count || reader->next_index < run->batch.count;
}

/* ---- The item's file ---- */

static rill_status copy_name(struct source *source, const char *name)
{
    size_t size = strlen(name) + 1;
    if (array_reserve(&source->name, &source->capacity, size, 1, "an item's name"))
        return RILL_ERR_MEMORY;
    memcpy(source->name, name, size);
    source->is_named = true;
    return RILL_OK;
}

/* Items in a row that have one name, such as a file's lines, share one look at it. In an
 * incremental batch, only one item's parts do. */
static rill_status note_source(struct run *run, struct source *source, const char *name)
{
    struct source *last = &run->reader.last_source;
    struct fingerprints *seen = &run->writer.journal.seen;
    bool is_incremental = run->writer.rerun;
    if (is_incremental ? !run->reader.is_within_file
                       : !last->is_named || strcmp(last->name, name) != 0) {
        if (copy_name(last, name))
            return RILL_ERR_MEMORY;
        last->file =
            is_incremental ? fingerprint_before(name, seen) : fingerprint_begin(name, seen);
    }
    source->file = last->file;
    return copy_name(source, name);
}

rill_status reader_begin_item(struct run *run, struct slot *slot)
{
    const rill_batch *batch = &run->batch;
    uint64_t index = run->reader.next_index;
    slot->earlier = history_attempt_at(&run->writer.journal.history, index);
    slot->is_void = index < run->reader.void_until;
    slot->is_later_part = run->reader.is_within_file;
    slot->source.is_named = slot->source.is_complete = slot->has_more = false;
    slot->source.file = (struct fingerprint){NOTHING_THERE};
    return batch->state && batch->names && batch->names[index]
               ? note_source(run, &slot->source, batch->names[index])
               : RILL_OK;
}

/* The name that a read has given counts, unless the one in `names` is a file's. */
static rill_status note_new_name(struct run *run, struct slot *slot)
{
    const char *name = slot->item.name;
    return run->batch.state && name && slot->source.file.kind < BY_TIME
               ? note_source(run, &slot->source, name)
               : RILL_OK;
}

/* ---- Positions ---- */

static rill_status refuse(const struct run *run, uint64_t index, const char *cause)
{
    return rill_fail(RILL_ERR_INVALID,
                     "cannot resume at item %" PRIu64 ": %s; delete %s to start again", index,
                     cause, run->batch.state);
}

#define HAS_MOVED "it no longer ends where it did, so the input has changed"
#define IS_SHORTER "the input now ends before items that were done"

/* An input of unknown length that can no longer be read would otherwise never end. */
static rill_status check_progress(struct run *run, const struct slot *slot)
{
    enum { MOST_IN_PLACE = 1000 };
    struct reader *reader = &run->reader;
    bool in_place = slot->failure && !run->knows_count && slot->item.position == reader->position;
    reader->failures_in_place = in_place ? reader->failures_in_place + 1 : 0;
    if (reader->failures_in_place < MOST_IN_PLACE)
        return RILL_OK;
    return rill_fail(slot->failure->status,
                     "%d reads in a row have failed, with no end in sight: %s", MOST_IN_PLACE,
                     slot->failure->message);
}

/* With what should be the last of a stretch's items in the slot. */
static rill_status check_stretch(const struct run *run, const struct stretch *done,
                                 const struct slot *slot)
{
    const struct failure *failure = slot->failure;
    bool has_moved = !run->batch.names && slot->item.position != done->position;
    bool is_another =
        checks_last_name(run, done) && checksum_of_name(slot->item.name) != done->last_name;
    if (!has_moved && !is_another)
        return RILL_OK;
    if (failure && failure->status != RILL_END)
        return rill_fail(failure->status,
                         "cannot resume: item %" PRIu64 " was done, and cannot be read again: %s",
                         slot->item.index, failure->message);
    if (!failure && run->reader.void_until == done->end)
        return refuse(run, run->reader.next_index,
                      "the input has changed, or its read failed before it set item->position");
    return refuse(run, slot->item.index,
                  failure      ? IS_SHORTER
                  : is_another ? "it now names another file, so the list of files has changed"
                               : HAS_MOVED);
}

/* A failure matters only if it breaks the chain of positions, since the batch may have consumed the
 * item's file. */
rill_status reader_end_rereading(struct run *run, const struct slot *slot)
{
    struct rereading *again = &run->reader.again;
    bool breaks_chain = slot->failure && again->done->position && !run->batch.names;
    again->position = slot->item.position;
    return --again->left && !breaks_chain ? RILL_OK : check_stretch(run, again->done, slot);
}

/* ---- Retries ----
 *
 * A read of a stream that failed without moving stands for no input: a later item had that. Its
 * item is void, which shows when the retry does move. A `read` that reads on cannot go back then,
 * so what it has read is given to that later item. */

static bool failed_at(const struct run *run, uint64_t index, uint64_t position)
{
    const struct attempt *failure = history_attempt_at(&run->writer.journal.history, index);
    return failure && failure->record.position == position;
}

/* The first item from the next on that is not void. `done` is set to the stretch that it starts, or
 * to NULL. */
static uint64_t find_owner(const struct run *run, const struct stretch **done)
{
    const struct history *history = &run->writer.journal.history;
    uint64_t index = run->reader.next_index;
    for (size_t next = run->reader.next_stretch;; index = history->stretches[next++].end) {
        *done = next < history->n_stretches ? &history->stretches[next] : NULL;
        while ((!*done || index < (*done)->first) && failed_at(run, index, run->reader.position))
            index++;
        if (*done && index < (*done)->first)
            *done = NULL;
        if (!*done || (*done)->n_reads)
            return index;
    }
}

static rill_status give_to_owner(struct run *run, struct slot *slot)
{
    struct reader *reader = &run->reader;
    const struct stretch *done;
    uint64_t owner = find_owner(run, &done);
    if (done) { /* no item is recorded as void until the rest of the stretch bears that out */
        reader->void_until = done->end;
        reader->again = (struct rereading){done, done->n_reads - 1, slot->item.position};
        return reader->again.left ? RILL_OK : check_stretch(run, done, slot);
    }
    slot->item.index = reader->void_until = reader->early_index = owner;
    reader->early_position = slot->item.position;
    slot->earlier = history_attempt_at(&run->writer.journal.history, owner);
    const struct record *failure = slot->earlier ? &slot->earlier->record : NULL;
    return failure && !failure->lacks_position && failure->position != slot->item.position
               ? refuse(run, owner, HAS_MOVED)
               : RILL_OK;
}

bool reader_has_moved(const struct slot *slot)
{
    return slot->earlier && slot->earlier->record.position != slot->item.position;
}

/* An item with input that fails in place would leave that input to the next one, and so shift all
 * up to those that are done. One with no record had input, or it would have been recorded first. */
static rill_status check_failure(const struct run *run, const struct slot *slot)
{
    const struct stretch *done = next_stretch(run);
    const struct record *failure = slot->earlier ? &slot->earlier->record : NULL;
    uint64_t start = run->reader.position;
    if (!slot->failure || !done || slot->item.position != start)
        return RILL_OK;
    bool had_input =
        failure ? failure->position != start && !failure->lacks_position : done->position != start;
    return had_input ? rill_fail(slot->failure->status,
                                 "cannot resume: item %" PRIu64 " cannot be read again: %s",
                                 slot->item.index, slot->failure->message)
                     : RILL_OK;
}

static rill_status check_retry(struct run *run, struct slot *slot)
{
    struct reader *reader = &run->reader;
    const struct stretch *done = next_stretch(run);
    const struct record *failure = &slot->earlier->record;
    uint64_t start = reader->position, end = slot->item.position;
    if (!done || end == failure->position)
        return RILL_OK;
    if (!run->knows_count && start == failure->position) {
        reader->void_until = reader->next_index + 1;
        return reads_on(run) ? give_to_owner(run, slot) : RILL_OK;
    }
    if (failure->lacks_position) /* it has that of a later failure */
        return RILL_OK;
    if (slot->failure)
        slot->item.position = failure->position;
    return !slot->failure && (done->first == reader->next_index + 1 || end == start)
               ? refuse(run, reader->next_index, HAS_MOVED)
               : RILL_OK;
}

/* ---- The end of a read ---- */

/* Each file starts at position 0. Once one of its parts has failed, no more are read. */
static void end_part(struct run *run, struct slot *slot)
{
    struct reader *reader = &run->reader;
    slot->has_more = slot->item.has_more && !slot->failure;
    reader->is_within_file =
        slot->has_more && LOAD_RELAXED(&run->writer.given_up) != reader->next_index + 1;
    reader->next_index += !reader->is_within_file;
    reader->position = reader->is_within_file ? slot->item.position : 0;
}

rill_status reader_end_item(struct run *run, struct slot *slot, bool *is_dropped)
{
    struct reader *reader = &run->reader;
    if (slot->item.has_more && (!run->writer.rerun || run->batch.unordered))
        return rill_fail(RILL_ERR_INVALID,
                         "`has_more` needs a batch that is incremental and in order");
    if (run->writer.rerun) {
        end_part(run, slot);
        return RILL_OK;
    }
    bool is_stream = !slot->is_void && !run->batch.names;
    if (note_new_name(run, slot) || check_progress(run, slot) ||
        (is_stream && (check_failure(run, slot) || (slot->earlier && check_retry(run, slot)))))
        return last_error()->status;
    *is_dropped = !slot->is_void && slot->item.index < reader->void_until;
    if (slot->is_void || reader->next_index >= reader->void_until) {
        reader->next_index++;
        reader->position = slot->item.position;
    }
    return RILL_OK;
}

rill_status reader_check_end(const struct run *run)
{
    return next_stretch(run) ? refuse(run, run->reader.next_index, IS_SHORTER) : RILL_OK;
}
