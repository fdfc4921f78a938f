#include "scheduler/devices/sync.h"

#include "scheduler/data/data.h"
#include "scheduler/devices/device.h"

#include <stdio.h>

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
