/* A device's thread.
 *
 * A call lets go of its data as soon as its work is queued, so that the next can follow with no
 * wait. A user's task is counted off only later, after a sync, so that a wait means that it is
 * done. The thread syncs for those when it has nothing else to do.
 *
 * A kernel that may yet find a fault takes a ticket. Each copy has `doubts`, the tickets that its
 * value depends on, and no value leaves the device while it has any: a sync settles them all.
 */
#include "scheduler/data/check.h"
#include "scheduler/devices/chooser.h"
#include "scheduler/devices/copies.h"
#include "scheduler/devices/placing.h"
#include "scheduler/tasks/finish.h"
#include "scheduler/tasks/run.h"
#include "scheduler/trace/calls.h"
#include "scheduler/trace/spans.h"
#include "scheduler/workers/ready.h"

#include <stdio.h>

/* ---- Syncing ---- */

rill_status device_lose(rill_device *device, rill_status status)
{
    if (!device->lost) {
        device->lost = failure_new(status, "%s is lost: %s", device->name, rill_last_error());
        device->backend.finish(device->state); /* its last work may be on the host's memory */
    }
    atomic_store(&device->is_lost, true);
    return failure_report(device->lost);
}

unsigned device_defer_check(rill_device *device)
{
    if (device->tickets == UINT64_MAX)
        device_sync(device);
    unsigned ticket =
        device->tickets == UINT64_MAX ? 0 : (unsigned)__builtin_ctzll(~device->tickets);
    device->tickets |= UINT64_C(1) << ticket;
    device->own_tickets |= UINT64_C(1) << ticket;
    snprintf(device->checks[ticket].name, sizeof device->checks->name, "%s",
             device->serving ? device->serving->name : "");
    return ticket;
}

void device_fail_check(rill_device *device, unsigned ticket, rill_status status)
{
    if (ticket < RILL_CHECK_TICKETS && !device->checks[ticket].failure) {
        device->checks[ticket].failure =
            failure_new(status, "%s: %s", device->checks[ticket].name, rill_last_error());
        device->failed_tickets |= UINT64_C(1) << ticket;
    }
}

static struct failure *first_fault(const rill_device *device, uint64_t doubts)
{
    doubts &= device->failed_tickets;
    return doubts ? device->checks[__builtin_ctzll(doubts)].failure : NULL;
}

/* Every copy with doubts has been used since the last sync, so they are among the newest. */
static void settle_doubts(rill_device *device)
{
    pthread_mutex_lock(&device->lock);
    for (struct copy *copy = device->newest; copy && copy->turn >= device->synced_turn;
         copy = copy->older) {
        if (copy->data && first_fault(device, copy->doubts))
            data_add_mark(copy->data, first_fault(device, copy->doubts));
        copy->doubts = 0;
    }
    pthread_mutex_unlock(&device->lock);
    for (rill_call *call = device->unsettled.first; call; call = call->next) {
        if (first_fault(device, call->placing->doubts))
            call_skip(call, first_fault(device, call->placing->doubts));
        call->placing->doubts = 0;
    }
    for (struct failure *fault; (fault = first_fault(device, UINT64_MAX));
         device->failed_tickets &= device->failed_tickets - 1) {
        runtime_note_failure(device->rt, fault);
        failure_release(fault);
        device->checks[__builtin_ctzll(device->failed_tickets)].failure = NULL;
    }
    device->tickets = device->own_tickets; /* whose kernel may not have been queued yet */
}

/* Any queued kernel may be the one that failed, so nothing on the device can be trusted again. */
rill_status device_sync(rill_device *device)
{
    device->queued = 0;
    rill_status status = device->lost ? RILL_OK : device->backend.finish(device->state);
    if (status)
        device_lose(device, status);
    if (device->tickets)
        settle_doubts(device);
    device->synced_turn = device->turn;
    return device->lost ? rill_fail(device->lost->status, "%s", device->lost->message) : RILL_OK;
}

/* A task of the user's, or an op of the user's that has a `done`. */
static bool is_users(const rill_call *call)
{
    return call->flags & CALL_PLACED && call->placing->variant;
}

static void finish_here(struct worker *self, rill_call *call)
{
    bool calls_back = call->flags & CALL_PLACED && call->placing->calls_back;
    if (!call->done || (call->flags & CALL_QUIET && !calls_back)) {
        finish_call(self, call);
        return;
    }
    call->flags = (call->flags | CALL_RETURNED) & ~(uint32_t)(CALL_ON_DEVICE | RILL_BLOCKING);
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

void device_go_idle(rill_device *device, struct worker *self)
{
    device_settle(device, self);
    if (device->queued && device->backend.flush && !device->lost)
        device->backend.flush(device->state);
}

void device_wind_down(rill_device *device)
{
    bool was_lost = device->lost;
    if (device_sync(device) && !was_lost)
        runtime_note_failure(device->rt, device->lost);
    copies_close(device);
}

/* ---- Running a call ---- */

static rill_status queue_work(rill_device *device, rill_call *call)
{
    if (!is_users(call) || call->flags & CALL_OP)
        return call->function(call, call->buffers, call->arg);
    const struct placing *placing = call->placing;
    rill_device_task task = {call->name, placing->variant, placing->n_buffers, call->arg,
                             placing->arg_size};
    return variant_queue(device, task, call->buffers);
}

/* A user's function may have queued half of an update. */
static bool can_repeat(const rill_device *device, const rill_call *call)
{
    bool updates = false;
    for (size_t i = 0; i < call->n_access; i++)
        updates |= call->access[i].mode == RILL_READ_WRITE;
    return !updates || !is_users(call) || !variant_for(call->placing->variant, device)->function;
}

/* How much scratch space a kernel needs is known only once it runs. */
static bool can_fall_back(const rill_device *device, const rill_call *call, rill_status status)
{
    return status == RILL_ERR_MEMORY && call->flags & CALL_OP &&
           (call->flags & CALL_CHOSEN || !device->rt->settings.strict);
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
        if (copy && copy->buffer)
            copies_touch(device, copy);
    }
    for (size_t i = 0; !status && i < call->n_access; i++)
        status = copies_acquire(device, &call->access[i]);
    return status;
}

static void take_over_outputs(rill_device *device, const rill_call *call)
{
    for (const struct access *a = call->access; a < call->access + call->n_access; a++) {
        if (a->mode & RILL_WRITE) {
            atomic_store(&a->data->valid, device_bit(device));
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
    for (const struct access *a = call->access; a < call->access + call->n_access; a++)
        doubts |= copy_on(device, a->data)->doubts;
    for (const struct access *a = call->access; a < call->access + call->n_access; a++)
        if (a->mode & RILL_WRITE)
            copy_on(device, a->data)->doubts = doubts;
    if (is_users(call))
        call->placing->doubts = doubts;
}

/* False if the call is to fall back. `time` receives how long it took, if it was to be timed. */
static bool run_here(rill_device *device, struct worker *self, rill_call *call, int64_t *time)
{
    bool timed = call->flags & CALL_CHOSEN && call->placing->is_timed;
    rill_status status = acquire_all(device, call);
    if (can_fall_back(device, call, status))
        return false;
    if (status || (timed && (status = device_sync(device))))
        call_fail(call, status);
    recheck_inputs(call);
    if (call->failure)
        return true;
    take_over_outputs(device, call);
    for (size_t i = 0; i < call->n_buffers; i++)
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
    call->flags &= ~(uint32_t)(CALL_ON_DEVICE | CALL_CHOSEN);
    call->device = NULL;
    ready_add(self, call);
}

/* The call runs elsewhere, and has only come for its data. */
static void yield_to(rill_device *device, struct worker *self, rill_call *call)
{
    rill_status status = RILL_OK;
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

void device_serve(rill_device *device, struct worker *self, rill_call *call)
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
        call->flags & CALL_LOOKS ? NULL : run_check_inputs(call, ON_HOST | device_bit(device));
    if (source) {
        lane_send(&source->lane, call);
        return;
    }
    int64_t time = 0;
    bool stays = call->flags & CALL_LOOKS ? launch(device, self, call)
                                          : call->failure || run_here(device, self, call, &time);
    if (call->flags & CALL_CHOSEN) {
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
