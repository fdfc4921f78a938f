/* One stage of one item: the user's function, its retries, and what follows from its result. */
#include "batch/failures.h"
#include "batch/run.h"
#include "scheduler/devices/device.h"
#include "scheduler/tasks/record.h"

#include <inttypes.h>
#include <rill/ops.h>
#include <string.h>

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
    if (item->call->parts & HAS_CHILDREN && rill_wait(&item->call->children) && !failure)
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
        traced_depend(&self->trace, &step->traced, slot->traced);
        traced_depend(&self->trace, &step->traced, before);
    }
}

static uint64_t end_stage(struct worker *self, struct traced_step *step, struct slot *slot,
                          enum stage stage)
{
    return slot->traced = trace_step_end(&self->trace, step, "batch", stage_names[stage],
                                         slot->item.name, NULL);
}

/* After `compute` if that runs here, since many do at once, and otherwise before `write`. */
static void complete_fingerprint(struct run *run, struct slot *slot)
{
    struct source *source = &slot->source;
    if (!source->is_named || source->is_complete || slot->failure || slot->has_more)
        return;
    (run->writer.rerun ? fingerprint_after : fingerprint_complete)(&source->file, source->name,
                                                                   &run->writer.journal.seen);
    source->is_complete = true;
}

/* ---- Reading ---- */

static void begin_item(const struct run *run, struct slot *slot, uint64_t index, uint64_t position,
                       size_t attempt)
{
    const rill_batch *batch = &run->batch;
    slot_empty(run, slot);
    slot->is_used = !slot->is_void;
    slot->item =
        (rill_batch_item){index,
                          batch->context,
                          batch->names ? batch->names[index] : NULL,
                          batch->item_size ? memset(slot->data, 0, batch->item_size) : NULL,
                          .position = position,
                          .scope = slot->item.scope,
                          .call = slot->item.call,
                          .attempt = attempt};
}

static enum outcome read_item(const struct run *run, struct slot *slot, uint64_t index,
                              uint64_t position)
{
    rill_stage_fn *read = slot->is_void ? NULL : run->batch.read;
    begin_item(run, slot, index, position, 0);
    while (read && try_stage(run, slot, READ, read) != RILL_END && tries_again(run, slot))
        begin_item(run, slot, index, position, slot->item.attempt);
    return outcome_of(run, slot);
}

static enum outcome stop_with_last_error(struct run *run)
{
    run_stop(run);
    return ABANDONED;
}

static enum outcome drop(const struct run *run, struct slot *slot)
{
    slot_empty(run, slot);
    return DROPPED;
}

static enum outcome read_again(struct worker *self, struct run *run, struct slot *slot)
{
    const struct rereading *again = &run->reader.again;
    uint64_t index = again->done->end - again->left;
    struct traced_step step;
    slot->is_void = false;
    begin_stage(self, &step, slot, index, run->reader.traced);
    enum outcome outcome = read_item(run, slot, index, again->position);
    run->reader.traced =
        trace_step_end(&self->trace, &step, "batch", "read again", slot->item.name, NULL);
    if (outcome == ABANDONED)
        return outcome;
    return reader_end_rereading(run, slot) ? stop_with_last_error(run) : drop(run, slot);
}

enum outcome step_read(struct run *run, struct slot *slot)
{
    struct worker *self = worker_here(run->rt);
    struct reader *reader = &run->reader;
    struct traced_step step;
    slot->traced = 0;
    if (reader->again.left)
        return read_again(self, run, slot);
    if (reader_begin_item(run, slot))
        return stop_with_last_error(run);
    begin_stage(self, &step, slot, reader->next_index, reader->traced);
    enum outcome outcome = read_item(run, slot, reader->next_index, reader->position);
    if (outcome == FAILED && slot->failure->status == RILL_END) {
        if (!run->knows_count) {
            trace_step_end(&self->trace, &step, "bookkeeping", "end of input", NULL, NULL);
            return reader_check_end(run) ? stop_with_last_error(run) : NO_ITEM;
        }
        failure_release(slot->failure);
        slot->failure = failure_new(RILL_ERR_FORMAT, "the input ended before its %" PRIu64 " items",
                                    run->batch.count);
    }
    reader->traced = end_stage(self, &step, slot, READ);
    bool is_dropped = false;
    if (outcome != ABANDONED && reader_end_item(run, slot, &is_dropped))
        return stop_with_last_error(run);
    return is_dropped ? drop(run, slot) : outcome;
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
    complete_fingerprint(run, slot);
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
    slot->traced = trace_step_end(&self->trace, &step, "batch", "delegate", slot->item.name, NULL);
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

static void report_failure(struct run *run, struct slot *slot)
{
    char message[MESSAGE_SIZE];
    rill_batch_failure failure =
        failure_describe(slot->item.index, slot->item.name, slot->failed_in, slot->failure->status,
                         slot->failure->message, message);
    if (!run->writer.failed++)
        run->writer.first_failure = failure_from_last_error();
    output_reject(&run->writer.output);
    if (run->batch.failed)
        run->batch.failed(&slot->item, &failure);
    rill_scope_clear(slot->item.scope);
}

static void fail_in_write(struct slot *slot, rill_status status)
{
    if (status) {
        slot->failure = failure_from_last_error();
        slot->failed_in = WRITE;
    }
}

static enum outcome call_write(struct run *run, struct slot *slot)
{
    fail_in_write(slot, writer_begin_item(&run->writer, slot));
    bool tries = !slot->failure;
    while (tries && try_stage(run, slot, WRITE, run->batch.write)) {
        output_reject_part(&run->writer.output);
        tries = tries_again(run, slot);
    }
    if (!slot->failure)
        fail_in_write(slot, writer_end_item(&run->writer, slot));
    slot->item.target = NULL;
    return outcome_of(run, slot);
}

static enum outcome write_item(struct run *run, struct slot *slot)
{
    complete_fingerprint(run, slot);
    if (!slot->failure && !slot->is_void && run->batch.write && call_write(run, slot) == ABANDONED)
        return ABANDONED;
    if (slot->failure)
        report_failure(run, slot);
    run->writer.done += !slot->failure && !slot->has_more;
    if (writer_settle(run, slot))
        run_stop(run);
    return PASSED;
}

enum outcome step_write(struct run *run, struct slot *slot)
{
    struct worker *self = worker_here(run->rt);
    struct traced_step step;
    begin_stage(self, &step, slot, slot->item.index, run->writer.traced);
    slot->item.out = run->writer.output.stream;
    slot->item.attempt = 0;
    bool is_given_up = slot->is_later_part && run->writer.given_up == slot->item.index + 1;
    enum outcome outcome = is_given_up ? PASSED : write_item(run, slot);
    run->writer.traced = end_stage(self, &step, slot, WRITE);
    slot->item.out = NULL;
    slot_empty(run, slot);
    return outcome;
}
