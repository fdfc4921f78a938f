/* The reader's place in the input: passing over items that are done, and coming back for those that
 * have failed. Positions chain from each read to the next, so what is recorded for the later items
 * holds only if the retried ones end where they did before. */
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

bool reader_advance(struct run *run)
{
    struct reader *reader = &run->reader;
    const struct stretch *done = next_stretch(run);
    reader->skipped_from = reader->next_index ? reader->position : UINT64_MAX;
    if (done && done->first == reader->next_index) {
        reader->next_index = done->end;
        reader->position = done->position;
        reader->next_stretch++;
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

/* Items in a row that have one name, such as a file's lines, share one look at it. */
static rill_status note_source(struct reader *reader, struct source *source, const char *name)
{
    struct source *last = &reader->last_source;
    if (!last->is_named || strcmp(last->name, name) != 0) {
        if (copy_name(last, name))
            return RILL_ERR_MEMORY;
        last->file = fingerprint_begin(name);
    }
    source->file = last->file;
    return copy_name(source, name);
}

rill_status reader_begin_item(struct run *run, struct slot *slot)
{
    const rill_batch *batch = &run->batch;
    uint64_t index = run->reader.next_index;
    slot->earlier = history_attempt_at(&run->writer.journal.history, index);
    slot->is_void = slot->source.is_named = false;
    slot->source.file = (struct fingerprint){NOTHING_THERE};
    return batch->state && batch->names && batch->names[index]
               ? note_source(&run->reader, &slot->source, batch->names[index])
               : RILL_OK;
}

/* The name that a read has given counts, unless the one in `names` is a file's. */
static rill_status note_new_name(struct run *run, struct slot *slot)
{
    const char *name = slot->item.name;
    return run->batch.state && name && slot->source.file.kind < BY_TIME
               ? note_source(&run->reader, &slot->source, name)
               : RILL_OK;
}

/* ---- Positions ---- */

static rill_status refuse(const struct run *run, const char *cause)
{
    return rill_fail(RILL_ERR_INVALID,
                     "cannot resume at item %" PRIu64 ": %s; delete %s to start again",
                     run->reader.next_index, cause, run->batch.state);
}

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

/* A reader that seeks only once would give the items that were passed over a second time. The
 * last of them ends where this one should begin, which is also where a read that fails may stay. */
static rill_status check_skip(const struct run *run, const struct slot *slot)
{
    uint64_t end = slot->item.position, start = run->reader.position;
    return run->reader.skipped_from < end && (end < start || (end == start && !slot->failure))
               ? refuse(run, "`read` did not start from item->position")
               : RILL_OK;
}

/* A read of a stream that failed without moving stands for no input: the next item had that. */
static bool had_no_input(const struct run *run, const struct record *failure)
{
    return !run->knows_count && failure->position == run->reader.position &&
           (failure->stage == READ || failure->stage == STAGES);
}

static rill_status check_retry(const struct run *run, struct slot *slot)
{
    const struct stretch *done = next_stretch(run);
    const struct record *failure = slot->earlier ? &slot->earlier->record : NULL;
    if (!failure || !done || failure->position == slot->item.position)
        return RILL_OK;
    bool is_void = had_no_input(run, failure);
    if (!is_void && failure->lacks_position) /* it has that of a later failure */
        return RILL_OK;
    if (!is_void && !slot->failure)
        return done->first == run->reader.next_index + 1
                   ? refuse(run, "it no longer ends where it did, so the input has changed")
                   : RILL_OK;
    slot->is_void = !slot->failure;
    slot->item.position = failure->position;
    return RILL_OK;
}

rill_status reader_end_item(struct run *run, struct slot *slot)
{
    bool is_stream = !run->batch.names;
    bool failed = note_new_name(run, slot) || check_progress(run, slot) || check_skip(run, slot) ||
                  (is_stream && check_retry(run, slot));
    if (failed)
        return last_error()->status;
    run->reader.next_index++;
    run->reader.position = slot->item.position;
    return RILL_OK;
}

rill_status reader_check_end(const struct run *run)
{
    return next_stretch(run) ? refuse(run, "the input now ends before items that were done")
                             : RILL_OK;
}
