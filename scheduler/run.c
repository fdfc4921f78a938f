#include "scheduler/run.h"

#include "scheduler/check.h"
#include "scheduler/data.h"
#include "scheduler/device.h"
#include "scheduler/hold.h"
#include "scheduler/modes.h"
#include "scheduler/partition.h"
#include "scheduler/ready.h"
#include "scheduler/trace.h"

enum { SEES_TO_MARKS = CALL_SPLIT | CALL_JOIN };

/* ---- Starting ---- */

rill_device *run_check_inputs(rill_call *call, uint64_t here)
{
    const rill_group *group = LOAD_RELAXED(&call->group);
    if (!call->failure && !(call->flags & CALL_QUIET) && group_is_cancelled(group)) {
        call->failure = failure_new(RILL_ERR_CANCELLED, "task \"%s\" was cancelled", call->name);
        call->flags |= CALL_SKIPPED;
    }
    rill_device *source = NULL;
    for (size_t i = 0; i < call->n_access && !call->failure; i++) {
        const struct access *access = &call->access[i];
        const rill_data *data = access->data;
        if (!(access->mode & RILL_READ))
            continue;
        uint64_t valid = atomic_load_explicit(&data->valid, memory_order_acquire);
        if (valid && !(valid & here))
            source = atomic_load(&data->rt->devices[__builtin_ctzll(valid)]);
        if (call->flags & SEES_TO_MARKS)
            continue;
        if (data_mark(data)) {
            call_skip(call, data_mark(data));
        } else if (!valid && access->mode != RILL_REDUCE) {
            rill_fail(RILL_ERR_INVALID, "it reads %s, which nothing has written", DATA_TEXT(data));
            call_fail(call, RILL_ERR_INVALID);
        }
    }
    return call->failure ? NULL : source;
}

static rill_status prepare_access(struct worker *self, struct access *access)
{
    rill_data *data = access->data;
    if (access->mode == RILL_REDUCE)
        return reduce_begin(access, self->domain);
    if (!(access->mode & RILL_WRITE))
        return RILL_OK;
    rill_status status = data_allocate(data, self->domain);
    if (!status) {
        STORE_RELAXED(&data->valid, ON_HOST);
        data_set_mark(data, NULL);
    }
    return status;
}

void run_prepare_host(struct worker *self, rill_call *call)
{
    if (call->flags & SEES_TO_MARKS)
        return;
    if (self->rt->settings.check && !call->failure)
        check_before(call);
    for (size_t i = 0; i < call->n_access && !call->failure; i++) {
        rill_status status = prepare_access(self, &call->access[i]);
        if (status)
            call_fail(call, status);
    }
    for (size_t i = 0; i < call->n_buffers && !call->failure; i++) {
        const rill_data *data = call->buffers[i];
        const struct access *reducing = call->flags & CALL_REDUCES ? call_access(call, data) : NULL;
        call->buffers[i] = reducing && reducing->partial ? reducing->partial : data->host;
    }
}

/* The usual case: nothing is cancelled, and every datum is sound, and on the host alone. */
static ALWAYS_INLINE bool prepare_quickly(const rill_runtime *rt, rill_call *call)
{
    enum { UNUSUAL = CALL_COMMUTES | CALL_REDUCES | CALL_HOLD | SEES_TO_MARKS };
    if (call->flags & UNUSUAL || call->failure || rt->watched || LOAD_RELAXED(&rt->cancels))
        return false;
    for (size_t i = 0; i < call->n_buffers; i++) {
        const rill_data *data = call->buffers[i];
        if (LOAD_RELAXED(&data->valid) != ON_HOST || LOAD_RELAXED(&data->mark))
            return false;
    }
    for (size_t i = 0; i < call->n_buffers; i++)
        call->buffers[i] = ((const rill_data *)call->buffers[i])->host;
    return true;
}

/* False if the call has gone to wait for something, and is no longer the caller's. */
static __attribute__((noinline)) bool prepare(struct worker *self, rill_call *call)
{
    if (call->flags & CALL_COMMUTES) {
        struct call_list unblocked = {0};
        bool taken = commute_take(call, &unblocked);
        ready_add_all(self, &unblocked);
        if (!taken)
            return false;
    }
    rill_device *source = run_check_inputs(call, ON_HOST);
    if (source)
        return !lane_send(&source->lane, call);
    run_prepare_host(self, call);
    return true;
}

/* ---- The function ---- */

static COLD void function_failed(struct worker *self, rill_call *call, rill_status status,
                                 uint64_t serial)
{
    if (self->error->serial == serial)
        rill_fail(status, "it returned %s (%d)", status_text(status), (int)status);
    call_fail(call, status);
}

static ALWAYS_INLINE void call_function(struct worker *self, rill_call *call)
{
    rill_call *outer = self->current;
    uint64_t serial = self->error->serial;
    self->current = call;
    self->depth++;
    rill_status status = call->function(call, call->buffers, call->arg);
    self->depth--;
    self->current = outer;
    if (UNLIKELY(status))
        function_failed(self, call, status, serial);
}

void run_function(struct worker *self, rill_call *call)
{
    call_function(self, call);
}

static __attribute__((noinline)) void call_observed(struct worker *self, rill_call *call,
                                                    unsigned cost)
{
    rill_runtime *rt = self->rt;
    int64_t start = clock_now();
    call_function(self, call);
    int64_t end = clock_now();
    self->sampled_at = end;
    cost = cost_after(cost, end - start, call->flags & CALL_HAS_CHILDREN);
    if (!(call->flags & (CALL_EAGER | CALL_QUEUED)))
        cost_set(&rt->costs, call->function, cost);
    if (cost & COST_BRIEF)
        call->flags |= CALL_BRIEF;
    if (rt->trace && !(call->flags & CALL_UNTRACED))
        trace_span(
            self, NULL,
            &(rill_span){NULL, call->flags & CALL_OP ? "op" : "task", call->name, start, end, 0});
    if (rt->settings.check && !call->failure && !(call->flags & SEES_TO_MARKS))
        check_reads(call);
}

/* Returns whether the call is ready to finish. If not, its last child will finish it. */
static ALWAYS_INLINE bool perform(struct worker *self, rill_call *call, unsigned cost)
{
    rill_runtime *rt = self->rt;
    if (UNLIKELY(!prepare_quickly(rt, call))) {
        if (!prepare(self, call))
            return false;
        if (call->flags & CALL_HOLD)
            return !hold_grant(self, call);
        if (call->failure && !(call->flags & SEES_TO_MARKS))
            return true;
    }
    if (UNLIKELY(rt->watched || cost_wants_sample(cost, ++self->runs))) {
        call_observed(self, call, cost);
    } else {
        call->flags |= cost & COST_BRIEF ? CALL_BRIEF : 0;
        call_function(self, call);
    }
    return !(call->flags & CALL_HAS_CHILDREN) || group_close(&call->children);
}

/* ---- Finishing ---- */

/* The user's code may call Rill from here, and must not be made to wait for other tasks. */
static void call_back(struct worker *self, rill_call *call)
{
    rill_call *outer = self->current;
    self->current = NULL;
    self->depth++;
    if (call->flags & CALL_HAS_SCOPE)
        call->free_scope(call->scope);
    if (call->done)
        call->done(call->arg, call->failure ? call->failure->status : RILL_OK);
    self->depth--;
    self->current = outer;
}

static void set_marks(const rill_call *call)
{
    for (const struct access *a = call->access; a < call->access + call->n_access; a++) {
        if (a->mode == RILL_REDUCE && call->failure)
            data_add_mark(a->data, call->failure);
        else if (a->mode != RILL_REDUCE && a->mode & RILL_WRITE)
            data_set_mark(a->data, call->failure); /* success overrules a child's failure */
    }
}

static __attribute__((noinline)) void conclude(struct worker *self, rill_call *call)
{
    if (call->flags & CALL_HAS_CHILDREN && group_needs_dissolving(&call->children)) {
        struct failure *childs = group_dissolve(&call->children);
        if (call->failure)
            failure_release(childs);
        else
            call->failure = childs;
    }
    if (!(call->flags & SEES_TO_MARKS))
        set_marks(call);
    if (self->rt->settings.check)
        check_after(call);
    if (call->done || call->flags & CALL_HAS_SCOPE)
        call_back(self, call);
    if (call->failure && !(call->flags & CALL_QUIET))
        group_add_failure(LOAD_RELAXED(&call->group), call->index, call->name, call->failure,
                          call->flags & CALL_SKIPPED);
    else if (call->failure && !(call->flags & (CALL_SKIPPED | CALL_HOLD | CALL_UNTRACED)))
        runtime_note_failure(self->rt, call->failure);
    failure_release(call->failure);
}

static void free_nested_line(struct line *line)
{
    failure_release(line->refusal);
    partition_free(line->partition);
    free(line);
}

static ALWAYS_INLINE void leave_lines(rill_call *call, struct call_list *unblocked)
{
    for (struct access *access = call->access, *end = access + call->n_access; access < end;
         access++) {
        struct line *line = access->line;
        if (UNLIKELY(access->nested))
            free_nested_line(access->nested);
        spin_lock(&line->lock);
        if (UNLIKELY(access->mode == RILL_COMMUTE))
            commute_give_back(line, unblocked);
        else if (UNLIKELY(access->mode == RILL_REDUCE))
            reduce_end(access);
        line_leave(line, access, unblocked);
        bool dead = line_is_dead(line);
        spin_unlock(&line->lock);
        if (UNLIKELY(dead))
            data_destroy(access->data);
    }
}

static ALWAYS_INLINE void retire(struct worker *self, rill_call *call, struct call_list *unblocked)
{
    if (UNLIKELY(call->failure || call->done || call->flags & CALL_HAS_SCOPE || self->rt->watched ||
                 (call->flags & CALL_HAS_CHILDREN &&
                  (call->n_access || group_needs_dissolving(&call->children)))))
        conclude(self, call);
    leave_lines(call, unblocked);
    worker_recycle(self, call);
    atomic_store_explicit(&self->finished, LOAD_RELAXED(&self->finished) + 1, memory_order_release);
}

/* Count calls off. If that ends a parent, it is counted off in turn, without recursion. */
static void count_off(struct worker *self, rill_group *group, int64_t count)
{
    for (;; count = 1) {
        int64_t before = atomic_fetch_sub(&group->posted, count * GROUP_UNIT);
        int64_t after = before - count * GROUP_UNIT;
        if (!(before &
              GROUP_CLOSED)) { /* the group may be gone already: only its address is used */
            if (before > 0 && after <= 0)
                wake_waiters(self->rt, group);
            return;
        }
        if (after != GROUP_CLOSED)
            return;
        rill_call *parent = group->parent;
        if (!parent) {
            group_destroy(group);
            return;
        }
        struct call_list unblocked = {0};
        group = LOAD_RELAXED(&parent->group);
        retire(self, parent, &unblocked);
        ready_add_all(self, &unblocked);
    }
}

void run_flush_tally(struct worker *self)
{
    rill_group *group = self->tally_group;
    int64_t count = self->tally;
    self->tally_group = NULL;
    self->tally = 0;
    if (count)
        count_off(self, group, count);
}

void run_finish(struct worker *self, rill_call *call)
{
    struct call_list unblocked = {0};
    rill_group *group = LOAD_RELAXED(&call->group);
    retire(self, call, &unblocked);
    ready_add_all(self, &unblocked);
    count_off(self, group, 1);
}

rill_call *run_call(struct worker *self, rill_call *call)
{
    rill_group *group = LOAD_RELAXED(&call->group);
    unsigned cost = cost_of(&self->rt->costs, call->function);
    if (self->tally && (self->tally_group != group || !(cost & COST_BRIEF)))
        run_flush_tally(self); /* nobody should wait for it while this call runs */
    if (!perform(self, call, cost))
        return NULL;

    struct call_list unblocked = {0};
    bool brief = call->flags & CALL_BRIEF;
    retire(self, call, &unblocked);
    rill_call *next = unblocked.first ? ready_keep_one(self, &unblocked) : NULL;
    if (UNLIKELY(self->tally && self->tally_group != group))
        run_flush_tally(self);
    self->tally_group = group;
    if (++self->tally >= TALLY_BATCH || !brief)
        run_flush_tally(self);
    return next;
}

/* Between samples, a function's tasks could turn long and run one by one unnoticed. The coarse
 * clock, which ticks every few milliseconds and is cheap to read, catches the first of them. */
static void notice_long_run(struct worker *self, rill_task_fn *function, unsigned cost)
{
    int64_t tick = clock_read(CLOCK_MONOTONIC_COARSE);
    if (tick == self->tick)
        return;
    self->tick = tick;
    if (clock_now() - self->sampled_at > MILLISECOND)
        cost_set(&self->rt->costs, function, (cost & ~(unsigned)COST_SCORE) | (COST_TINY - 1));
}

void run_at_once(struct worker *self, rill_call *call, unsigned cost)
{
    rill_group *group = LOAD_RELAXED(&call->group);
    rill_task_fn *function = call->function;
    if (perform(self, call, cost)) {
        struct call_list unblocked = {0};
        retire(self, call, &unblocked);
        group->unposted--;
        if (UNLIKELY(unblocked.first))
            ready_add_all(self, &unblocked);
    }
    if ((cost & (COST_TINY | COST_SPAWNS)) == COST_TINY)
        notice_long_run(self, function, cost);
}
