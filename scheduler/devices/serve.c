#include "scheduler/devices/serve.h"

#include "scheduler/devices/chooser.h"
#include "scheduler/devices/copies.h"
#include "scheduler/devices/edges.h"
#include "scheduler/devices/sync.h"
#include "scheduler/devices/variants.h"
#include "scheduler/execution/finish.h"
#include "scheduler/execution/run.h"
#include "scheduler/queues/ready.h"
#include "scheduler/tasks/check.h"
#include "scheduler/tasks/halos.h"

static rill_device *device_of(const struct worker *self)
{
    return (rill_device *)self->lane;
}

/* ---- Settling ---- */

/* A task of the user's, or an op of the user's that has a `done`. */
static bool is_users(const rill_call *call)
{
    return call->parts & HAS_PLACING && call->placing->variant;
}

static void finish_here(struct worker *self, rill_call *call)
{
    bool calls_back = call->parts & HAS_PLACING && call->placing->calls_back;
    if (!call->done || (call->options & CALL_QUIET && !calls_back)) {
        finish_call(self, call);
        return;
    }
    call->steps = (call->steps | STEP_ONLY_FINISH) & ~(STEP_DEVICE | STEP_BLOCKING);
    ready_add(self, call); /* the user's callback may wait for this device */
}

static size_t dying_bytes(rill_device *device)
{
    pthread_mutex_lock(&device->lock);
    size_t bytes = device->dying_bytes;
    pthread_mutex_unlock(&device->lock);
    return bytes;
}

static void device_settle(rill_device *device, struct worker *self)
{
    copies_reclaim(device, false);
    if (!device->unsettled.first && !device->chosen && !dying_bytes(device))
        return;
    rill_status status = device_sync(device);
    copies_reclaim(device, true);
    size_t chosen = device->chosen;
    device->chosen = 0;
    if (chosen)
        chooser_note_finished(self, device, chosen);
    for (rill_call *call; (call = call_list_take(&device->unsettled));) {
        if (status && !call->failure)
            call_fail(call, rill_fail(status, "%s", device->lost->message));
        finish_here(self, call);
    }
}

static void settle_unless_more_comes(struct worker *self)
{
    rill_device *device = device_of(self);
    for (int64_t start = clock_now();
         !atomic_load(&device->lane.n_queued) && clock_now() - start < LINGER_TIME;)
        sched_yield();
    if (atomic_load(&device->lane.n_queued))
        return;
    device_settle(device, self);
    if (device->queued && device->backend.flush && !device->lost)
        device->backend.flush(device->state);
}

static void wind_down(struct worker *self)
{
    rill_device *device = device_of(self);
    bool was_lost = device->lost;
    if (device_sync(device) && !was_lost)
        runtime_note_failure(device->rt, device->lost);
    copies_close(device);
}

/* ---- Running a call ---- */

static bool runs_variant(const rill_call *call)
{
    return is_users(call) && !(call->options & CALL_OP);
}

static rill_status queue_work(rill_device *device, rill_call *call)
{
    if (!runs_variant(call))
        return call->function(call, call->buffers, call->arg);
    const struct placing *placing = call->placing;
    rill_device_task task = {call->name, placing->variant, placing->n_buffers, call->arg,
                             placing->arg_size};
    return variant_queue(device, task, call->buffers);
}

/* A user's function may have queued half of an update, and an eviction needs no room here. */
static bool can_repeat(const rill_device *device, const rill_call *call)
{
    if (call->options & CALL_LOOKS)
        return false;
    bool updates = false;
    for (size_t i = 0; i < call->n_access; i++)
        updates |= (call->access[i].mode & RILL_READ_WRITE) == RILL_READ_WRITE;
    return !updates || !is_users(call) || !variant_for(call->placing->variant, device)->function;
}

/* How much scratch space a kernel needs is known only once it runs. */
static bool can_fall_back(const rill_device *device, const rill_call *call, rill_status status)
{
    return status == RILL_ERR_MEMORY && call->options & CALL_OP &&
           (call_was_chosen(call) || !device->rt->settings.strict);
}

/* False if the call is to fall back. */
static bool launch(rill_device *device, struct worker *self, rill_call *call)
{
    uint64_t serial = self->occupant->error->serial;
    rill_status status = queue_work(device, call);
    if (status == RILL_ERR_MEMORY && can_repeat(device, call)) {
        copies_make_room(device);
        serial = self->occupant->error->serial;
        status = queue_work(device, call);
    }
    if (can_fall_back(device, call, status))
        return false;
    if (status)
        run_fail(self, call, status, serial);
    return true;
}

/* Until a call runs, its `buffers` are its data. */
static void restore_buffers(const rill_device *device, rill_call *call)
{
    for (size_t i = 0; i < call->n_buffers; i++) {
        const struct access *access = call->access;
        while (copy_on(device, access->data)->buffer != call->buffers[i])
            access++;
        call->buffers[i] = access->data;
    }
}

/* A sync on the way may have found that an input was wrong. */
static void recheck_inputs(rill_call *call)
{
    for (const struct access *a = call->access; a < call->access + call->n_access; a++)
        if (a->mode & RILL_READ && data_mark(a->data))
            call_skip(call, data_mark(a->data));
}

static rill_status acquire_all(rill_device *device, const rill_call *call)
{
    rill_status status = device->lost ? failure_report(device->lost) : RILL_OK;
    for (size_t i = 0; i < call->n_access; i++) { /* so that none makes way for another */
        struct copy *copy = copy_on(device, call->access[i].data);
        if (copy && copy->buffer && !access_is_to_edges(&call->access[i]))
            copies_touch(device, copy);
    }
    for (size_t i = 0; !status && i < call->n_access; i++)
        if (!access_is_to_edges(&call->access[i]))
            status = copies_acquire(device, &call->access[i]);
    return status ? status : edges_fill(device, call);
}

static void take_over_outputs(rill_device *device, const rill_call *call)
{
    for (const struct access *a = call->access; a < call->access + call->n_access; a++) {
        if (a->mode & RILL_WRITE && a->mode != RILL_REDUCE) {
            atomic_store(&a->data->valid, device_bit(device));
            copy_on(device, a->data)->cells_on_host = 0;
            check_forget(a->data);
        }
        if (a->mode == RILL_WRITE) {
            data_set_mark(a->data, NULL);
            copy_on(device, a->data)->doubts = 0;
        }
    }
}

static void spread_doubts(rill_device *device, rill_call *call)
{
    uint64_t doubts = device->own_tickets;
    for (const struct access *a = call->access; a < call->access + call->n_access; a++) {
        const struct copy *copy = copy_on(device, a->data); /* a neighbour may have none */
        doubts |= copy ? copy->doubts : 0;
    }
    for (const struct access *a = call->access; a < call->access + call->n_access; a++)
        if (a->mode & RILL_WRITE)
            copy_on(device, a->data)->doubts = doubts;
    if (is_users(call))
        call->placing->doubts = doubts;
}

/* False if the call is to fall back. `time` receives how long it took, if it was to be timed. */
static bool run_here(rill_device *device, struct worker *self, rill_call *call, int64_t *time)
{
    bool timed = call_was_chosen(call) && call->placing->is_timed;
    rill_status status = acquire_all(device, call);
    if (can_fall_back(device, call, status))
        return false;
    if (status || (timed && (status = device_sync(device))))
        call_fail(call, status);
    recheck_inputs(call);
    if (call->failure)
        return true;
    take_over_outputs(device, call);
    for (size_t i = 0; i < (runs_variant(call) ? call->placing->n_buffers : call->n_buffers); i++)
        call->buffers[i] = copy_on(device, call->buffers[i])->buffer;
    int64_t start = timed ? clock_now() : 0;
    device->serving = call;
    bool launched = launch(device, self, call);
    device->queued++;
    if (device->synced_turn == device->turn)
        recheck_inputs(call);
    if (device->tickets)
        spread_doubts(device, call);
    device->own_tickets = 0;
    device->serving = NULL;
    if (!launched) {
        restore_buffers(device, call);
    } else if (timed && !device_sync(device)) {
        recheck_inputs(call);
        *time = call->failure ? 0 : clock_now() - start + 1;
    }
    return launched;
}

static void fall_back(rill_device *device, struct worker *self, rill_call *call)
{
    trace_moment(device->rt, "fall-back", call->name);
    call->steps &= ~STEP_DEVICE;
    if (call->parts & HAS_PLACING)
        call->placing->is_chosen = false;
    call->device = NULL;
    ready_add(self, call);
}

/* The call runs elsewhere, and has only come for its data. */
static void yield_to(rill_device *device, struct worker *self, rill_call *call)
{
    rill_status status = RILL_OK;
    edges_yield(device, call);
    for (size_t i = 0; !status && i < call->n_access; i++)
        status = copies_yield(device, &call->access[i]);
    if (status)
        call_fail(call, status);
    ready_add(self, call);
}

static void let_go(rill_device *device, struct worker *self, rill_call *call)
{
    if (!is_users(call) || call->failure) {
        finish_here(self, call);
        return;
    }
    struct call_list unblocked = {0};
    finish_leave_lines(call, &unblocked);
    call->n_access = 0;
    call_list_add(&device->unsettled, call);
    ready_add_all(self, &unblocked);
}

static void serve_call(rill_device *device, struct worker *self, rill_call *call)
{
    copies_reclaim(device, false);
    if (device->turn % MOST_QUEUED == 0 || dying_bytes(device) > BACKLOG_LIMIT / 2)
        device_settle(device, self);
    if (device->queued >=
        (device->backend.flush && !is_recording(device->rt) ? MOST_QUEUED_IF_BOUNDED : MOST_QUEUED))
        device_sync(device);
    device->turn++;
    int64_t start = trace_start(self->rt);
    if (start)
        trace_enter(self, call);
    if (call->device != device) {
        yield_to(device, self, call);
        return;
    }
    rill_device *source =
        call->options & CALL_LOOKS ? NULL : run_check_inputs(call, ON_HOST | device_bit(device));
    if (source) {
        lane_send(&source->lane, call);
        return;
    }
    int64_t time = 0;
    bool stays = call->options & CALL_LOOKS ? launch(device, self, call)
                                            : call->failure || run_here(device, self, call, &time);
    if (call_was_chosen(call)) {
        chooser_note_run(device, call, time);
        device->chosen++;
    }
    if (!stays) {
        fall_back(device, self, call);
        return;
    }
    if (start)
        trace_call(self, call, start, clock_now());
    let_go(device, self, call);
}

static void serve(struct worker *self, rill_call *call)
{
    serve_call(device_of(self), self, call);
    self->trace.context = (struct trace_context){0};
}

const struct lane_service device_service = {NULL, serve, settle_unless_more_comes, wind_down};
