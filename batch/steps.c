/* One stage of one item: the user's function, its retries, and what follows from its result. */
#include "base/escape.h"
#include "batch/run.h"
#include "scheduler/devices/device.h"
#include "scheduler/trace/calls.h"

#include <inttypes.h>
#include <rill/ops.h>
#include <string.h>

static const char *const stage_names[STAGES] = {"read", "compute", "write"};

void slot_empty(const struct run *run, struct slot *slot)
{
    if (slot->is_used && run->batch.release)
        run->batch.release(&slot->item);
    slot->is_used = false;
    rill_release(slot->kept);
    failure_release(slot->failure);
    slot->kept = NULL;
    slot->failure = NULL;
}

/* ---- Any stage ---- */

/* Computing the tensor here keeps its work, and its errors, out of the next stage. */
static rill_status keep_tensor(const struct run *run, struct slot *slot)
{
    rill_tensor *t = slot->item.tensor;
    if (t == slot->kept)
        return RILL_OK;
    if (t && rill_device_of(t) != run->rt->cpu)
        t = rill_to(slot->item.scope, t, run->rt->cpu);
    rill_status status = t ? rill_eval(t) : RILL_OK;
    if (!status) {
        rill_release(slot->kept);
        slot->kept = t ? rill_retain(t) : NULL;
    }
    return status;
}

/* On failure, the slot has that. */
static rill_status try_stage(const struct run *run, struct slot *slot, enum stage stage,
                             rill_stage_fn *function)
{
    rill_batch_item *item = &slot->item;
    const struct last_error *error = last_error();
    uint64_t serial = error->serial;
    rill_status status = function(item);
    if (status && error->serial == serial)
        rill_fail(status, "it returned %s", status_text(status));
    if (!status && stage != WRITE)
        status = keep_tensor(run, slot);
    struct failure *failure = status ? failure_new(status, "%s", error->message) : NULL;
    if (item->call->flags & CALL_HAS_CHILDREN && rill_wait(&item->call->children) && !failure)
        failure = failure_from_last_error();
    item->tensor = slot->kept;
    rill_scope_clear(item->scope);
    failure_release(slot->failure);
    slot->failure = failure;
    slot->failed_in = stage;
    return failure ? failure->status : RILL_OK;
}

/* A failure during a cancel may be its effect, as when a signal interrupts a read. */
static enum outcome outcome_of(const struct run *run, const struct slot *slot)
{
    return !slot->failure ? PASSED : run_is_cancelled(run) ? ABANDONED : FAILED;
}

static bool tries_again(const struct run *run, struct slot *slot)
{
    return outcome_of(run, slot) == FAILED && slot->item.attempt++ < run->batch.retries;
}

/* A stage comes after its item's last one; and a read or a write after the one `before` too. */
static void begin_stage(struct worker *self, struct traced_step *step, const struct slot *slot,
                        uint64_t index, uint64_t before)
{
    trace_step_begin(self, step, NULL);
    if (step->traced.id) {
        self->trace.context.item = index + 1;
        traced_depend(self, &step->traced, slot->traced);
        traced_depend(self, &step->traced, before);
    }
}

static uint64_t end_stage(struct worker *self, struct traced_step *step, struct slot *slot,
                          enum stage stage)
{
    return slot->traced = trace_step_end(self, step, "batch", stage_names[stage], slot->item.name);
}

/* ---- Reading ---- */

bool reader_advance(struct run *run)
{
    struct reader *reader = &run->reader;
    const struct history *history = &run->writer.journal.history;
    if (reader->next_stretch < history->count &&
        history->stretches[reader->next_stretch].first == reader->next_index) {
        reader->next_index = history->stretches[reader->next_stretch].end;
        reader->position = history->stretches[reader->next_stretch++].position;
    }
    return !run->knows_count || reader->next_index < run->batch.count;
}

static void begin_item(const struct run *run, struct slot *slot, size_t attempt)
{
    const rill_batch *batch = &run->batch;
    uint64_t index = run->reader.next_index;
    slot_empty(run, slot);
    slot->is_used = true;
    slot->item =
        (rill_batch_item){index,
                          batch->context,
                          batch->names ? batch->names[index] : NULL,
                          batch->item_size ? memset(slot->data, 0, batch->item_size) : NULL,
                          .position = run->reader.position,
                          .scope = slot->item.scope,
                          .call = slot->item.call,
                          .attempt = attempt};
}

/* An input of unknown length that can no longer be read would otherwise never end. */
static bool is_stuck(struct run *run, const struct slot *slot)
{
    enum { MOST_IN_PLACE = 1000 };
    struct reader *reader = &run->reader;
    bool in_place = slot->failure && !run->knows_count && slot->item.position == reader->position;
    reader->failures_in_place = in_place ? reader->failures_in_place + 1 : 0;
    if (reader->failures_in_place < MOST_IN_PLACE)
        return false;
    rill_fail(slot->failure->status, "%d reads in a row have failed, with no end in sight: %s",
              MOST_IN_PLACE, slot->failure->message);
    return true;
}

enum outcome step_read(struct run *run, struct slot *slot)
{
    struct worker *self = worker_here(run->rt);
    struct traced_step step;
    slot->traced = 0;
    begin_stage(self, &step, slot, run->reader.next_index, run->reader.traced);
    begin_item(run, slot, 0);
    while (run->batch.read && try_stage(run, slot, READ, run->batch.read) != RILL_END &&
           tries_again(run, slot))
        begin_item(run, slot, slot->item.attempt);
    enum outcome outcome = outcome_of(run, slot);
    if (outcome == FAILED && slot->failure->status == RILL_END) {
        if (!run->knows_count) {
            trace_step_end(self, &step, "bookkeeping", "end of input", NULL);
            return NO_ITEM;
        }
        failure_release(slot->failure);
        slot->failure = failure_new(RILL_ERR_FORMAT, "the input ended before its %" PRIu64 " items",
                                    run->batch.count);
    }
    run->reader.traced = end_stage(self, &step, slot, READ);
    if (outcome != ABANDONED && is_stuck(run, slot)) {
        run_stop(run);
        return ABANDONED;
    }
    run->reader.next_index++;
    run->reader.position = slot->item.position;
    return outcome;
}

/* ---- Computing ---- */

enum outcome step_compute(struct run *run, struct slot *slot, const struct site *site)
{
    struct worker *self = worker_here(run->rt);
    struct traced_step step;
    rill_batch_item *item = &slot->item;
    begin_stage(self, &step, slot, item->index, 0);
    bool moves = site->device != run->rt->cpu;
    if (moves)
        rill_scope_set_device(item->scope, site->device);
    item->shared = site->shared;
    item->attempt = 0;
    bool is_lost;
    do {
        if (moves && slot->kept)
            item->tensor = rill_to(item->scope, slot->kept, site->device);
        is_lost = try_stage(run, slot, COMPUTE, run->batch.compute) &&
                  atomic_load(&site->device->is_lost);
    } while (!is_lost && tries_again(run, slot));
    item->shared = NULL;
    if (moves)
        rill_scope_set_device(item->scope, run->rt->cpu);
    end_stage(self, &step, slot, COMPUTE);
    return is_lost ? MISPLACED : outcome_of(run, slot);
}

rill_status step_delegate(rill_call *call, void *const buffers[], void *arg)
{
    (void)buffers;
    struct slot *slot = arg;
    const rill_batch *batch = &slot->run->batch;
    struct worker *self = worker_here(slot->run->rt);
    struct traced_step step;
    begin_stage(self, &step, slot, slot->item.index, 0);
    slot->item.call = call;
    slot->item.attempt = 0;
    rill_status status = batch->delegate(&slot->item, batch->delegate_context);
    slot->traced = trace_step_end(self, &step, "batch", "delegate", slot->item.name);
    return status;
}

enum outcome step_take_back(struct slot *slot, rill_status status)
{
    rill_tensor *t = slot->item.tensor;
    failure_release(slot->failure);
    slot->failure = NULL;
    if (status || (t && rill_status_of(t))) {
        slot->failure = failure_from_last_error();
        slot->failed_in = COMPUTE;
    } else if (t != slot->kept) {
        rill_release(slot->kept);
        slot->kept = t ? rill_retain(t) : NULL;
    }
    slot->item.tensor = slot->kept;
    rill_scope_clear(slot->item.scope);
    return outcome_of(slot->run, slot);
}

/* ---- Writing ---- */

rill_status writer_store(struct run *run)
{
    rill_status status = output_flush(&run->writer.output);
    if (status) /* what it covers is not there */
        run->writer.journal.n_pending = 0;
    return status ? status : journal_store(&run->writer.journal);
}

void writer_report(struct run *run, bool is_last)
{
    struct writer *writer = &run->writer;
    const struct history *history = &writer->journal.history;
    writer->reported_at = clock_now();
    rill_batch_progress progress = {writer->done + history->done,
                                    writer->failed + history->failed,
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

static void report_failure(struct run *run, struct slot *slot)
{
    const struct failure *cause = slot->failure;
    const char *name = slot->item.name, *stage = stage_names[slot->failed_in];
    rill_fail(cause->status, "item %" PRIu64 "%s%.300s%s failed in %s: %s", slot->item.index,
              name ? " (" : "", name ? name : "", name ? ")" : "", stage, cause->message);
    escape_last_error();
    struct last_error whole = *last_error();
    if (!run->writer.failed++)
        run->writer.first_failure = failure_from_last_error();
    if (run->batch.failed)
        run->batch.failed(&slot->item, &(rill_batch_failure){stage, cause->message, whole.message,
                                                             cause->status});
    rill_scope_clear(slot->item.scope);
}

/* Results that are stored elsewhere cannot be taken back, so each is recorded at once. An item that
 * failed is left for the next run, unless its place in the output has passed. */
static rill_status settle(struct run *run, const struct slot *slot)
{
    struct writer *writer = &run->writer;
    struct output *output = &writer->output;
    if (slot->failure && writer->failed == run->batch.max_failures) {
        output_reject(output); /* the next run tries this one again */
        return rill_fail(writer->first_failure->status,
                         "stopped after %" PRIu64 " failed; the first: %s", writer->failed,
                         writer->first_failure->message);
    }
    int64_t now = clock_now();
    rill_status status = output_accept(output);
    if (!status && writer->journal.path && (output->path || !slot->failure))
        status = journal_add(&writer->journal, &slot->item,
                             slot->failure ? slot->failure->status : RILL_OK, output->end, now);
    if (!status && (!output->path || output->accepted >= 256 * KIB ||
                    now - writer->stored_at >= MILLISECOND)) {
        status = writer_store(run);
        writer->stored_at = now;
    }
    if (!status && now - writer->reported_at >= SECOND / 10)
        writer_report(run, false);
    return status;
}

enum outcome step_write(struct run *run, struct slot *slot)
{
    struct worker *self = worker_here(run->rt);
    struct traced_step step;
    begin_stage(self, &step, slot, slot->item.index, run->writer.traced);
    struct output *output = &run->writer.output;
    slot->item.out = output->stream;
    slot->item.attempt = 0;
    bool writes = !slot->failure && run->batch.write;
    while (writes && try_stage(run, slot, WRITE, run->batch.write)) {
        output_reject(output);
        if (!tries_again(run, slot))
            break;
    }
    enum outcome outcome = writes && outcome_of(run, slot) == ABANDONED ? ABANDONED : PASSED;
    if (outcome == PASSED && slot->failure)
        report_failure(run, slot);
    run->writer.done += !slot->failure;
    if (outcome == PASSED && settle(run, slot))
        run_stop(run);
    run->writer.traced = end_stage(self, &step, slot, WRITE);
    slot->item.out = NULL;
    slot_empty(run, slot);
    return outcome;
}
