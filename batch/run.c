/* Setting a run up, and summing it up. */
#include "batch/run.h"

#include "base/alloc.h"
#include "base/sized.h"
#include "scheduler/devices/device.h"
#include "scheduler/submission/submit.h"

#include <inttypes.h>

ASSERT_NO_TAIL_PADDING(rill_batch, none_left);

enum {
    LEAST_ITEMS = 16,
    ITEMS_PER_COMPUTE = 4,
    COMPUTES_PER_DEVICE = 2, /* one is copied while the other is computed */
    MOST_ITEMS = 1 << 20
};

/* Enough for ITEMS_PER_COMPUTE decoded photographs. */
#define BYTES_PER_COMPUTE (32 * MIB)
#define LEAST_BYTES (256 * MIB)

static bool has_null(const void *list, size_t n)
{
    for (size_t i = 0; i < n; i++)
        if (!list || !((void *const *)list)[i])
            return true;
    return false;
}

static rill_status check_incremental(const rill_batch *batch)
{
    if (!batch->incremental)
        return batch->targets ? rill_fail(RILL_ERR_INVALID, "`targets` need `incremental`")
                              : RILL_OK;
    if (batch->state && !batch->names && !batch->count)
        return rill_fail(
            RILL_ERR_INVALID,
            "an incremental batch needs `names`, and has none, so any earlier results "
            "are kept; a list that is empty but not NULL, with `restart`, starts afresh");
    if (!batch->state || !batch->names)
        return rill_fail(RILL_ERR_INVALID, "an incremental batch needs `names` and a `state` file");
    if (has_null(batch->names, batch->count) ||
        (batch->targets && has_null(batch->targets, batch->count)))
        return rill_fail(RILL_ERR_INVALID, "a name or a target is NULL");
    return batch->targets && !batch->write
               ? rill_fail(RILL_ERR_INVALID, "`targets` need a `write` that makes them")
               : RILL_OK;
}

static rill_status check_batch(const rill_batch *batch)
{
    if (check_incremental(batch))
        return RILL_ERR_INVALID;
    if (!batch->read && !batch->count && !batch->names)
        return rill_fail(RILL_ERR_INVALID, "it needs a count, or a `read` that ends it");
    if (has_null(batch->devices, batch->n_devices))
        return fail_null("a device is NULL");
    if (has_null(batch->shared, batch->n_shared) || has_null(batch->inputs, batch->n_inputs))
        return rill_fail(RILL_ERR_INVALID, "a shared tensor or an input is NULL");
    if (batch->max_delegated && !batch->delegate)
        return rill_fail(RILL_ERR_INVALID, "a max_delegated needs a `delegate`");
    if (batch->header_size && !(batch->header && batch->output))
        return rill_fail(RILL_ERR_INVALID, "a header_size needs a header and an output");
    if (batch->item_size > MAX_ARG_SIZE || batch->max_items > MOST_ITEMS ||
        batch->max_delegated > MOST_ITEMS || batch->n_devices > MAX_DEVICES + 1)
        return rill_fail(
            RILL_ERR_LIMIT,
            "item_size, max_items, max_delegated or n_devices is over its limit: %zu, %d, %d or %d",
            MAX_ARG_SIZE, MOST_ITEMS, MOST_ITEMS, MAX_DEVICES + 1);
    return RILL_OK;
}

static rill_status open_site(struct run *run, struct site *site, rill_device *device)
{
    if (device->rt != run->rt)
        return rill_fail(RILL_ERR_INVALID, "%s belongs to another runtime", device->name);
    site->device = device;
    site->is_on_workers = device_is_cpu(device) || device_is_auto(device);
    site->capacity = site->is_on_workers ? run->rt->settings.workers : COMPUTES_PER_DEVICE;
    if (!(site->shared = alloc_zeroed(run->batch.n_shared, sizeof(void *), "a batch")))
        return RILL_ERR_MEMORY;
    rill_status status = RILL_OK;
    for (size_t i = 0; !status && i < run->batch.n_shared; i++)
        status = rill_eval(site->shared[i] = rill_to(run->scope, run->batch.shared[i], device));
    return status;
}

/* Past the least, items get a quarter of the memory, since their stages need more beside them. */
static size_t default_max_bytes(const rill_runtime *rt, size_t computes)
{
    size_t memory = 0;
    for (size_t i = 0; i < rt->topology.n_domains; i++)
        memory += MIN(topology_domain_bytes(&rt->topology, i), SIZE_MAX - memory);
    memory /= MAX(rt->settings.sharers, 1);
    if (rt->settings.memory)
        memory = MIN(memory, rt->settings.memory);
    return MAX(MIN(computes, memory / 4 / BYTES_PER_COMPUTE) * BYTES_PER_COMPUTE, LEAST_BYTES);
}

static rill_status open_sites(struct run *run)
{
    rill_batch *batch = &run->batch;
    size_t n = MAX(batch->n_devices, 1), computes = 0;
    if (!(run->scope = rill_scope_new(run->rt)) ||
        !(run->sites = alloc_zeroed(n, sizeof *run->sites, "a batch")))
        return last_error()->status;
    for (size_t i = 0; i < n; i++) {
        rill_status status =
            open_site(run, &run->sites[run->n_sites++],
                      batch->n_devices ? batch->devices[i] : run->rt->default_device);
        if (status)
            return status;
        computes += run->sites[i].capacity;
    }
    if (!batch->max_items)
        batch->max_items = MIN(
            MAX(ITEMS_PER_COMPUTE * computes, LEAST_ITEMS) + 2 * batch->max_delegated, MOST_ITEMS);
    if (!batch->max_bytes)
        batch->max_bytes = default_max_bytes(run->rt, computes + batch->max_delegated);
    /* Each item is counted as this at most, so their sum fits. */
    batch->max_bytes = MIN(batch->max_bytes, SIZE_MAX / 2 / MOST_ITEMS);
    return RILL_OK;
}

/* The output is touched last, when nothing can refuse the run any more. */
static rill_status open_run(struct run *run, const rill_batch *batch)
{
    if (!batch)
        return rill_fail(RILL_ERR_INVALID, "the batch is NULL");
    static char *const no_names[1];
    if (sized_copy(&run->batch, sizeof run->batch, batch, "rill_batch"))
        return last_error()->status;
    /* An empty list is often NULL. With a `read`, that would more likely be a stream. */
    if (run->batch.incremental && !run->batch.names && !run->batch.count && !run->batch.read)
        run->batch.names = no_names;
    bool failed = check_batch(&run->batch) || open_sites(run) ||
                  writer_open(&run->writer, &run->batch, run->group);
    run->knows_count = run->batch.count || run->batch.names;
    run->started_at = clock_now();
    return failed ? last_error()->status : RILL_OK;
}

static void close_run(struct run *run)
{
    for (struct slot *slot; (slot = run->made); free(slot)) {
        run->made = slot->next_made;
        slot->item.call = NULL;
        slot_empty(run, slot);
        rill_scope_free(slot->item.scope);
        free(slot->source.name);
    }
    for (size_t i = 0; i < run->n_sites; i++)
        free(run->sites[i].shared);
    free(run->sites);
    rill_scope_free(run->scope);
    free(run->reader.last_source.name);
    if (writer_close(&run->writer))
        run_stop(run);
}

static bool is_complete(const struct run *run)
{
    return !run->fault && run->input_has_ended && !run->n_items;
}

/* `others` is the failure of the group's other tasks. */
static rill_status sum_up(const struct run *run, struct failure *others)
{
    const struct writer *writer = &run->writer;
    uint64_t all = writer->failed + writer->done + writer->done_before;
    if (run->fault)
        return failure_report(run->fault);
    if (!is_complete(run))
        return rill_fail(RILL_ERR_CANCELLED, "the batch was cancelled after %" PRIu64 " items",
                         all);
    if (writer->failed)
        return rill_fail(writer->first_failure->status,
                         "%" PRIu64 " of %" PRIu64 " items failed; the first: %s", writer->failed,
                         all, writer->first_failure->message);
    return failure_report(others);
}

static struct failure *carry_out(struct run *run, struct worker *self)
{
    writer_report(run, false);
    if (runners_start(run, self))
        run_stop(run);
    struct failure *others = rill_wait(run->group) ? failure_from_last_error() : NULL;
    /* The runners use this stack frame, so not even a deadlock may end the wait. */
    while (group_in_flight(run->group) > 0)
        rill_wait(run->group);
    if (writer_finish(run, is_complete(run)))
        run_stop(run);
    writer_report(run, true);
    return others;
}

rill_status rill_batch_run(rill_group *group, const rill_batch *batch)
{
    struct visit visit;
    struct worker *self = worker_enter(group ? group->rt : NULL, &visit, __func__);
    if (!self || !group)
        return last_error()->status;
    struct run run = {
        .rt = self->rt, .group = submit_group_for(self, group), .lock = PTHREAD_MUTEX_INITIALIZER};
    struct failure *others = NULL;
    if (open_run(&run, batch))
        run_stop(&run);
    else
        others = carry_out(&run, self);
    close_run(&run);
    worker_leave(self, &visit);
    rill_status status = sum_up(&run, others);
    if (run.writer.keeps_old_output && run.batch.output)
        rill_fail(status, "%s; %s is left as it was", rill_last_error(), run.batch.output);
    failure_release(others);
    failure_release(run.fault);
    failure_release(run.writer.first_failure);
    return status;
}
