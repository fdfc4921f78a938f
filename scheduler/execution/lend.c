#include "scheduler/execution/lend.h"

#include "scheduler/execution/finish.h"
#include "scheduler/execution/run.h"
#include "scheduler/queues/ready.h"

enum turn lend_turn(struct worker *self, struct wait *wait, rill_call *call)
{
    rill_runtime *rt = self->rt;
    if (!cost_may_stall(&rt->costs, call->function)) {
        wait->trusted = call->function;
        return TURN_KEPT;
    }
    if (wait->never_idles || rt->settings.workers == 1 || call->options & CALL_QUIET ||
        call->steps & STEP_ONLY_FINISH || !(self->current || holds_are_with_program(rt)))
        return TURN_KEPT;
    if (lane_can_take_one(rt->blocking)) {
        call->lender = self;
        self->borrowers_function = call->function;
        atomic_store(&self->borrower, call);
        if ((wait->has_lent = lane_send(rt->blocking, call)))
            return TURN_LENT;
        call->lender = NULL;
    }
    return cost_of(&rt->costs, call->function) & COST_STALLS ? TURN_REFUSED : TURN_KEPT;
}

static void add_to_cost(rill_runtime *rt, rill_task_fn *function, unsigned flags)
{
    cost_set(&rt->costs, function, cost_of(&rt->costs, function) | flags);
}

void lend_note_stall(struct worker *self)
{
    add_to_cost(self->rt, self->borrowers_function, COST_KNOWN | COST_STALLS);
}

static rill_call *run_for_lender(struct worker *self, rill_call *call)
{
    struct worker *lender = call->lender;
    rill_task_fn *function = call->function;
    call->lender = NULL;
    rill_call *next = run_call(self, call);
    add_to_cost(self->rt, function, COST_KNOWN); /* even if it was skipped, as the rest may be */
    if (atomic_compare_exchange_strong(&lender->borrower, &call, NULL))
        wake(&lender->sleeper);
    return next;
}

static void serve(struct worker *self, rill_call *call)
{
    rill_call *next = call->lender ? run_for_lender(self, call) : run_call(self, call);
    if (next)
        ready_add(self, next);
    finish_flush_tally(self);
}

const struct lane_service blocking_service = {"blocking", serve};
