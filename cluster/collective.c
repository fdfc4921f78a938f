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

/* Any thread may come to do it, and the bits must not depend on how that one rounds. */
static void combine(const struct exchange *x, const struct step *step)
{
    femode_t callers;
    bool rounds = rill_isdtype(x->dtype, RILL_KIND_FLOAT | RILL_KIND_COMPLEX);
    if (rounds) {
        fegetmode(&callers);
        fesetmode(FE_DFL_MODE);
    }
    combiner(x->dtype, x->op)(step->into, step->first, step->second, step->size);
    if (rounds)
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

static struct transfer *set_half(struct collective *c, struct half *half, const struct step *step,
                                 const struct piece *piece)
{
    struct transfer *t = memset(&half->transfer, 0, sizeof *t);
    half->collective = c;
    t->address = address_of(c->exchange, step, piece->peer);
    t->bytes = piece->bytes;
    t->size = piece->size;
    t->layout = step->agrees ? c->exchange->layout : NULL;
    t->finish = finish_half;
    t->call = c->exchange->call;
    t->sends = half == &c->out;
    return t;
}

/* Set up the transfers of the next step that has any. Returns how many, or 0 at the end. */
static size_t begin_step(struct collective *c, struct transfer *transfers[2])
{
    for (; c->at < c->plan.count; c->at++) {
        const struct step *step = &c->plan.steps[c->at];
        size_t n = 0;
        transfers[n] = set_half(c, &c->out, step, &step->out);
        n += step->out.peer != NOBODY;
        transfers[n] = set_half(c, &c->in, step, &step->in);
        n += step->in.peer != NOBODY;
        atomic_init(&c->unfinished, (int)n);
        if (n)
            return n;
        compute(c->exchange, step);
    }
    return 0;
}

static rill_status end_step(struct collective *c)
{
    const struct step *step = &c->plan.steps[c->at++];
    rill_status sent = transfer_result(&c->out.transfer);
    rill_status status = transfer_result(&c->in.transfer);
    if (status || (status = sent))
        abandon_rest(c, step, status);
    else
        compute(c->exchange, step);
    return status;
}

static void collective_free(struct collective *c)
{
    if (c)
        plan_free(&c->plan);
    free(c);
}

static void finish_half(struct transfer *transfer)
{
    struct collective *c = ((struct half *)transfer)->collective;
    if (atomic_fetch_sub(&c->unfinished, 1) > 1)
        return;
    struct engine *engine = c->exchange->mpi->engine;
    rill_call *call = c->exchange->call;
    struct transfer *transfers[2];
    rill_status status = end_step(c);
    size_t n = status ? 0 : begin_step(c, transfers);
    for (size_t i = 0; i < n; i++)
        engine_post(engine, transfers[i]);
    if (n == 0) {
        collective_free(c);
        rill_call_complete(call, status);
    }
}

/* The task takes the steps itself until one has to wait. */
rill_status collective_start(struct exchange *x, rill_call *call, const void *in, void *out)
{
    struct collective *c = malloc(sizeof *c);
    if (!c || !plan_make(&c->plan, x, in, out)) {
        collective_free(c);
        return rill_fail(RILL_ERR_MEMORY, "out of memory for the %s", x->layout);
    }
    x->call = call;
    c->exchange = x;
    c->at = 0;
    rill_status status = RILL_OK;
    struct transfer *transfers[2];
    for (size_t n; !status && (n = begin_step(c, transfers)); status = end_step(c))
        if (!engine_run(x->mpi->engine, transfers, n))
            return RILL_OK;
    collective_free(c);
    engine_flush(x->mpi->engine); /* the others must hear of a failure */
    return status;
}
