#include "cluster/submit.h"

#include "cluster/collective.h"

#include <stdio.h>

static void complete(struct transfer *transfer)
{
    rill_call_complete(transfer->call, transfer_result(transfer));
}

static _Thread_local const struct exchange
    *awaited; /* by exchange_submit_promptly(), until it starts */

rill_status exchange_start(struct exchange *x, rill_call *call, const void *in, void *out)
{
    if (awaited && awaited->verb == x->verb &&
        address_equal(&awaited->transfer.address, &x->transfer.address))
        awaited = NULL;
    if (x->verb <= RECEIVE) {
        x->call = x->transfer.call = call;
        x->transfer.bytes = x->verb == SEND ? (void *)in : out;
        x->transfer.layout = *x->layout ? x->layout : NULL;
        x->transfer.finish = complete;
        struct transfer *t = &x->transfer;
        return engine_run(x->mpi->engine, &t, 1) ? transfer_result(t) : RILL_OK;
    }
    return collective_start(x, call, in, out);
}

void exchange_done(void *exchange, rill_status status)
{
    struct exchange *x = exchange;
    if (x->call || !x->has_place)
        return;
    if (x->verb > RECEIVE)
        collective_abandon(x, status);
    else if (x->transfer.heir)
        engine_post(x->mpi->engine, transfer_stand_in(&x->transfer));
    else
        engine_abandon(x->mpi->engine, x->transfer.address, x->verb == SEND, status);
}

static rill_status run_on_one(rill_call *call, void *const buffers[], void *exchange)
{
    return exchange_start(exchange, call, buffers[0], buffers[0]);
}

static rill_status run_on_two(rill_call *call, void *const buffers[], void *exchange)
{
    return exchange_start(exchange, call, buffers[0], buffers[1]);
}

struct gate {
    struct transfer transfer;
    struct engine *engine;
};

static rill_status await_room(rill_call *call, void *const buffers[], void *arg)
{
    (void)buffers;
    struct gate *gate = arg;
    rill_call_defer(gate->transfer.call = call);
    engine_post(gate->engine, &gate->transfer);
    return RILL_OK;
}

/* The wait is a task of the group, so that a cancel ends it. */
static __attribute__((noinline)) void wait_for_room(rill_mpi *mpi, rill_group *group, int peer)
{
    struct gate gate = {{{peer, ROOM}, .finish = complete, .sends = true}, mpi->engine};
    rill_event *opened;
    if (!rill_submit(group, RILL_TASK(.name = "wait for the receiver", .cpu = await_room,
                                      .arg = &gate, .arg_size = sizeof gate, .flags = RILL_EAGER,
                                      .priority = URGENT, .event = &opened)))
        rill_event_wait(opened);
    rill_event_release(opened);
}

void exchange_make_room(rill_mpi *mpi, rill_group *group, int peer)
{
    if (engine_is_crowded(mpi->engine, peer))
        wait_for_room(mpi, group, peer);
}

static inline rill_status submit(struct exchange *x, rill_group *group, rill_data *in,
                                 rill_data *out, void (*done)(void *, rill_status))
{
    bool has_two = in && out && in != out;
    rill_access access[] = {{in, RILL_READ}, {out, in == out ? RILL_READ_WRITE : RILL_WRITE}};
    char text[ANNOTATION_SIZE];
    return rill_submit(
        group,
        RILL_TASK(.name = verb_names[x->verb], .cpu = has_two ? run_on_two : run_on_one, .arg = x,
                  .arg_size = sizeof *x, .access = access + (out && !has_two),
                  .n_access = 1 + has_two, .done = done, .priority = URGENT,
                  .flags = RILL_EAGER | (x->transfer.is_uncancellable ? RILL_UNCANCELLABLE : 0),
                  .annotation = exchange_annotation(x, text)));
}

rill_status exchange_submit(struct exchange *x, rill_group *group, rill_data *in, rill_data *out)
{
    if (x->verb == SEND)
        exchange_make_room(x->mpi, group, x->transfer.address.peer);
    rill_status status = submit(x, group, in, out, exchange_done);
    engine_flush(x->mpi->engine); /* if it was skipped at once, the peer must hear why */
    return status;
}

/* A lone worker runs tasks only within Rill's calls, and may next wait for the peer outside them.
 */
rill_status exchange_submit_promptly(struct exchange *x, rill_group *group, rill_data *in,
                                     rill_data *out)
{
    rill_runtime *rt = x->mpi->rt;
    if (awaited || x->mpi->workers > 1)
        return exchange_submit(x, group, in, out);
    awaited = x;
    rill_status status = exchange_submit(x, group, in, out);
    if (awaited)
        engine_poll(x->mpi->engine); /* it may be waiting for a message that has come */
    while (!status && awaited && rill_run_ready_task(rt)) {
    }
    awaited = NULL;
    return status;
}

rill_status exchange_receive(struct exchange *x, rill_group *group, rill_data *out,
                             void (*done)(void *, rill_status))
{
    return submit(x, group, NULL, out, done);
}

/* ---- Refusing ---- */

struct refusal {
    rill_status status;
    char cause[512];
};

static rill_status fail_as_told(rill_call *call, void *const buffers[], void *arg)
{
    (void)call, (void)buffers;
    const struct refusal *refusal = arg;
    return rill_fail(refusal->status, "%s", refusal->cause);
}

rill_status exchange_refuse(struct exchange *x, rill_group *group, rill_data *out,
                            rill_status status, const char *function)
{
    struct refusal refusal = {status};
    snprintf(refusal.cause, sizeof refusal.cause, "%s", rill_last_error());
    rill_fail(status, "%s: %s", function, refusal.cause);
    if (x) {
        exchange_done(x, status);
        engine_poll(x->mpi->engine);
    }
    rill_submit(group, RILL_TASK(.name = function, .cpu = fail_as_told, .arg = &refusal,
                                 .arg_size = sizeof refusal,
                                 .access = &(rill_access){out, RILL_WRITE}, .n_access = !!out));
    return rill_fail(status, "%s: %s", function, refusal.cause);
}
