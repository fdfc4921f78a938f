#include "cluster/collective.h"

#include "cluster/combine.h"
#include "cluster/plan.h"

#include <fenv.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct half {
    struct transfer transfer;
    struct collective *collective;
};

struct collective {
    const struct exchange *exchange;
    rill_call *call;
    struct plan plan;
    size_t at;
    struct half out, in;
    atomic_int unfinished; /* its decrements order one half's results before the other's finish */
};

static struct address address_of(const struct exchange *x, const struct step *step, int peer)
{
    return (struct address){peer, COLLECTIVE, step->number, x->transfer.address.sequence};
}

/* Send this thread's last error in place of the step's message, and throw away what arrives. */
static void abandon_step(const struct exchange *x, const struct step *step, rill_status status,
                         bool is_interrupted)
{
    struct engine *engine = x->mpi->engine;
    struct transfer *failure =
        step->out.peer == NOBODY
            ? NULL
            : transfer_of_failure(address_of(x, step, step->out.peer), x->mpi->rank, status);
    if (failure) {
        failure->is_interrupted = is_interrupted;
        engine_post(engine, failure);
    }
    if (step->in.peer != NOBODY)
        engine_abandon(engine, address_of(x, step, step->in.peer), false, status);
}

void collective_abandon(const struct exchange *x, rill_status status)
{
    struct step steps[MOST_ROUNDS];
    struct plan plan = {steps};
    plan_agreement(&plan, x->mpi);
    for (size_t i = 0; i < plan.count; i++)
        abandon_step(x, &steps[i], status, false);
}

/* Every rank hears during the agreement of a failure that was there from the start. After a later
 * one some ranks may have gone on, and so all the remaining steps must carry it. */
static void abandon_rest(const struct collective *c, const struct step *failed, rill_status status)
{
    bool is_late =
        !failed->agrees || c->in.transfer.is_interrupted || c->out.transfer.is_interrupted;
    for (const struct step *step = failed + 1;
         step < c->plan.steps + c->plan.count && (is_late || step->agrees); step++)
        abandon_step(c->exchange, step, status, is_late);
}

static void end(struct collective *c, rill_status status)
{
    rill_call *call = c->call;
    plan_free(&c->plan);
    free(c);
    rill_call_complete(call, status);
}

/* Any thread may come to do it, and the bits must not depend on how that one rounds. */
static void combine(const struct exchange *x, const struct step *step)
{
    femode_t callers;
    fegetmode(&callers);
    fesetmode(FE_DFL_MODE);
    combiner(x->dtype, x->op)(step->into, step->first, step->second, step->size);
    fesetmode(&callers);
}

static void compute(const struct exchange *x, const struct step *step)
{
    if (step->second)
        combine(x, step);
    else if (step->into)
        memcpy(step->into, step->first, step->size);
}

static void finish_half(struct transfer *transfer);

static struct half half_of(struct collective *c, const struct step *step, const struct piece *piece)
{
    return (struct half){{address_of(c->exchange, step, piece->peer), piece->bytes, piece->size,
                          step->agrees ? c->exchange->layout : NULL, finish_half, c->call,
                          .sends = piece == &step->out},
                         c};
}

static void go_on(struct collective *c)
{
    struct engine *engine = c->exchange->mpi->engine;
    for (; c->at < c->plan.count; c->at++) {
        const struct step *step = &c->plan.steps[c->at];
        bool sends = step->out.peer != NOBODY, receives = step->in.peer != NOBODY;
        c->out = half_of(c, step, &step->out);
        c->in = half_of(c, step, &step->in);
        atomic_init(&c->unfinished, sends + receives);
        if (sends)
            engine_post(engine, &c->out.transfer);
        if (receives)
            engine_post(engine, &c->in.transfer);
        if (sends || receives)
            return;
        compute(c->exchange, step);
    }
    end(c, RILL_OK);
}

static void finish_half(struct transfer *transfer)
{
    struct collective *c = ((struct half *)transfer)->collective;
    if (atomic_fetch_sub(&c->unfinished, 1) > 1)
        return;
    const struct step *step = &c->plan.steps[c->at++];
    rill_status sent = transfer_result(&c->out.transfer);
    rill_status status = transfer_result(&c->in.transfer);
    if (status || (status = sent)) {
        abandon_rest(c, step, status);
        end(c, status);
        return;
    }
    compute(c->exchange, step);
    go_on(c);
}

rill_status collective_start(const struct exchange *x, rill_call *call, const void *in, void *out)
{
    struct collective *c = malloc(sizeof *c);
    if (!c || !plan_make(&c->plan, x, in, out)) {
        if (c)
            plan_free(&c->plan);
        free(c);
        return rill_fail(RILL_ERR_MEMORY, "out of memory for the %s", x->layout);
    }
    c->exchange = x;
    c->at = 0;
    rill_call_defer(c->call = call);
    go_on(c);
    return RILL_OK;
}
