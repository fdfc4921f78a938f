#include "scheduler/execution/run.h"

#include "scheduler/data/taint.h"
#include "scheduler/execution/finish.h"
#include "scheduler/queues/affinity.h"
#include "scheduler/queues/lane.h"
#include "scheduler/queues/ready.h"
#include "scheduler/tasks/check.h"

#include <stdio.h>
#include <string.h>

/* ---- Starting ---- */

rill_device *run_check_inputs(rill_call *call, uint64_t here)
{
    const rill_group *group = LOAD_RELAXED(&call->group);
    if (!call->failure && !(call->options & (CALL_QUIET | RILL_UNCANCELLABLE)) &&
        group_is_cancelled(group)) {
        call->failure = failure_new(RILL_ERR_CANCELLED, "task \"%s\" was cancelled", call->name);
        call->steps |= STEP_SKIP;
    }
    rill_device *source = NULL;
    for (size_t i = 0; i < call->n_access && !call->failure; i++) {
        const struct access *access = &call->access[i];
        const rill_data *data = access->data;
        /* Pairs with write_back(), which an eviction does out of turn. */
        uint64_t valid = atomic_load_explicit(&data->valid, memory_order_acquire);
        rill_device *sharer = access->mode & RILL_WRITE ? atomic_load(&data->devices.sharer) : NULL;
        uint64_t sources = access_sources(access, valid, here);
        if (sources)
            source = atomic_load(&data->rt->devices[__builtin_ctzll(sources)]);
        else if (sharer && sharer != call->device)
            source = sharer;
        if (call->options & CALL_SEES_TO_MARKS || !(access->mode & RILL_READ))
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

static rill_status prepare_access(struct access *access)
{
    rill_data *data = access->data;
    if (access->mode == RILL_REDUCE)
        return reduce_begin(access);
    if (!(access->mode & RILL_WRITE))
        return RILL_OK;
    rill_status status = data_allocate(data);
    if (!status) {
        STORE_RELAXED(&data->valid, ON_HOST);
        data_set_mark(data, NULL);
    }
    return status;
}

/* Give the call its buffers on the host, or fail it. */
static void prepare_host(struct worker *self, rill_call *call)
{
    if (call->options & CALL_SEES_TO_MARKS)
        return;
    if (self->rt->settings.check && !call->failure)
        check_before(call);
    for (size_t i = 0; i < call->n_access && !call->failure; i++) {
        rill_status status = prepare_access(&call->access[i]);
        if (status)
            call_fail(call, status);
    }
    for (size_t i = 0; i < call->n_buffers && !call->failure; i++) {
        const rill_data *data = call->buffers[i];
        const struct access *reducing = call->steps & STEP_REDUCE ? call_access(call, data) : NULL;
        call->buffers[i] = reducing && reducing->partial ? reducing->partial : data->host;
    }
}

/* The load pairs with write_back(), as in run_check_inputs(). */
static inline bool is_plainly_on_host(const rill_data *data)
{
    return atomic_load_explicit(&data->valid, memory_order_acquire) == ON_HOST &&
           !LOAD_RELAXED(&data->mark);
}

/* The usual case: nothing is cancelled, and every datum is sound, and on the host alone. */
static ALWAYS_INLINE bool prepare_quickly(const rill_runtime *rt, rill_call *call)
{
    if (call->steps & ~STEP_BLOCKING || call->options & (CALL_HOLD | CALL_SEES_TO_MARKS) ||
        call->parts & HAS_PLACING || call->failure || LOAD_RELAXED(&rt->cancels) ||
        (is_watched(rt) && rt->settings.check))
        return false;
    for (size_t i = 0; i < call->n_buffers; i++)
        if (!is_plainly_on_host(call->buffers[i]))
            return false;
    for (size_t i = 0; i < call->n_buffers; i++)
        call->buffers[i] = ((const rill_data *)call->buffers[i])->host;
    return true;
}

/* False if the call has gone to wait for something, and is no longer the caller's. */
static __attribute__((noinline)) bool prepare(struct worker *self, rill_call *call)
{
    if (call->options & CALL_LOOKS)
        return true;
    if (call->steps & STEP_AUTO && !self->rt->upcalls.auto_place(self, call))
        return false;
    if (call->steps & STEP_COMMUTE) {
        struct call_list unblocked = {0};
        bool taken = commute_take(call, &unblocked);
        ready_add_all(self, &unblocked);
        if (!taken)
            return false;
    }
    rill_device *source = run_check_inputs(call, ON_HOST);
    if (source)
        return !lane_send(lane_of(source), call);
    prepare_host(self, call);
    return true;
}

/* Pass a prepared hold to its thread. False if that has given up, so the caller must finish it. */
static bool hold_grant(struct worker *self, rill_call *hold)
{
    if (atomic_exchange(&hold->hold.is_decided, true))
        return false;
    atomic_store(&hold->state, CALL_GRANTED);
    wake_waiters(&self->rt->sleepers, hold);
    return true;
}

/* ---- The function ---- */

COLD void run_fail(struct worker *self, rill_call *call, rill_status status, uint64_t serial)
{
    if (self->occupant->error->serial == serial)
        rill_fail(status, "it returned %s (%d)", status_text(status), (int)status);
    call_fail(call, status);
}

static ALWAYS_INLINE void call_function(struct worker *self, rill_call *call)
{
    rill_call *outer = self->current;
    uint64_t serial = self->occupant->error->serial;
    self->current = call;
    self->depth++;
    rill_status status = call->function(call, call->buffers, call->arg);
    if (UNLIKELY(status))
        run_fail(self, call, status, serial);
    if (call->parts & HAS_CHILDREN && UNLIKELY(call->children.debts || call->children.on_devices ||
                                               LOAD_RELAXED(&self->rt->calls->is_crowded)))
        self->rt->upcalls.see_to_children(self, call);
    self->depth--;
    self->current = outer;
}

/* Returns the cost that it has seen. */
static __attribute__((noinline)) unsigned call_observed(struct worker *self, rill_call *call)
{
    rill_runtime *rt = self->rt;
    struct trace_context outer = self->trace.context;
    bool records = is_recording(rt);
    int64_t start = records ? trace_enter(self, call) : clock_now();
    call_function(self, call);
    int64_t end = clock_now();
    self->trace.context = outer;
    self->sampled_at = end;
    self->sampled_length = end - start;
    if (call->parts & HAS_LARGE_DATA)
        STORE_RELAXED(&self->deque.task_time, end - start);
    unsigned cost =
        cost_after(cost_of(&rt->costs, call->function), end - start, call->parts & HAS_CHILDREN);
    if (!(call->options & (CALL_EAGER | CALL_QUEUED)))
        cost_set(&rt->costs, call->function, cost);
    self->until_sample = cost_sample_interval(cost);
    if (call_was_chosen(call))
        rt->upcalls.auto_ran(rt->cpu, call, call->failure ? 0 : end - start + 1);
    if (records)
        trace_call(self, call, start, end);
    if (rt->settings.check && !call->failure && !(call->options & CALL_SEES_TO_MARKS))
        check_reads(call);
    return cost;
}

/* Returns whether the call is ready to finish. If not, its last child will finish it. `brief` is
 * set if its function ran, and was. */
static ALWAYS_INLINE bool perform(struct worker *self, rill_call *call, unsigned cost, bool *brief)
{
    rill_runtime *rt = self->rt;
    if (UNLIKELY(!prepare_quickly(rt, call))) {
        if (call->steps & STEP_ONLY_FINISH)
            return true;
        if (!prepare(self, call))
            return false;
        if (call->options & CALL_HOLD)
            return !hold_grant(self, call);
        if (call->failure && !(call->options & CALL_SEES_TO_MARKS))
            return true;
        if (call_was_chosen(call))
            self->until_sample = 0;
    }
    if (UNLIKELY(call->parts & HAS_LARGE_DATA))
        affinity_note_run(self, call);
    if (UNLIKELY(is_watched(rt) || --self->until_sample <= 0 || !cost_is_settled(cost)))
        cost = call_observed(self, call);
    else
        call_function(self, call);
    *brief = cost & COST_BRIEF;
    return !(call->parts & HAS_CHILDREN) || group_close(&call->children);
}

/* What finishing will touch. The neighbours are read without their lock, as mere addresses. */
static inline __attribute__((no_sanitize("thread"))) void prefetch_lines(const rill_call *call)
{
    for (size_t i = 0; i < MIN(call->n_access, FEW_ACCESSES); i++) {
        const volatile struct access *access = &call->access[i];
        prefetch(access->line);
        prefetch(access->previous ? (void *)access->previous : call);
        prefetch(access->next ? (void *)access->next : call);
    }
}

rill_call *run_call(struct worker *self, rill_call *call)
{
    call_prefetch(call, FEW_ACCESSES);
    rill_group *group = LOAD_RELAXED(&call->group);
    unsigned cost = cost_of(&self->rt->costs, call->function);
    if (self->tally && (self->tally_group != group || !(cost & COST_BRIEF)))
        finish_flush_tally(self); /* nobody should wait for it while this call runs */
    bool brief = false;
    if (!perform(self, call, cost, &brief))
        return NULL;

    struct call_list unblocked = {0};
    self->takes_oldest = !brief && !LOAD_RELAXED(&call->parent);
    prefetch_lines(call);
    finish_retire(self, call, &unblocked);
    rill_call *next = unblocked.first ? ready_keep_one(self, &unblocked) : NULL;
    if (UNLIKELY(self->tally && self->tally_group != group))
        finish_flush_tally(self);
    self->tally_group = group;
    if (++self->tally >= TALLY_BATCH || !brief)
        finish_flush_tally(self);
    return next;
}

/* ---- Within the submit ---- */

/* Between samples, a function's tasks could turn long and run one by one unnoticed. The coarse
 * clock, which ticks every few milliseconds and is cheap to read, catches the first of them. */
static ALWAYS_INLINE bool notice_long_run(struct worker *self, rill_task_fn *function,
                                          unsigned cost)
{
    if ((cost & (COST_TINY | COST_SPAWNS)) != COST_TINY)
        return false;
    int64_t tick = clock_read(CLOCK_MONOTONIC_COARSE);
    if (tick == self->tick)
        return false;
    self->tick = tick;
    if (clock_now() - self->sampled_at > MILLISECOND)
        cost_set(&self->rt->costs, function, (cost & ~(unsigned)COST_SCORE) | (COST_TINY - 1));
    return true;
}

static ALWAYS_INLINE void finish_own(struct worker *self, rill_call *call, rill_group *group)
{
    struct call_list unblocked = {0};
    finish_retire(self, call, &unblocked);
    group->unposted--;
    if (UNLIKELY(unblocked.first))
        ready_add_all(self, &unblocked);
}

void run_at_once(struct worker *self, rill_call *call, unsigned cost)
{
    rill_group *group = LOAD_RELAXED(&call->group);
    rill_task_fn *function = call->function;
    if (perform(self, call, cost, &(bool){false}))
        finish_own(self, call, group);
    notice_long_run(self, function, cost);
}

static ALWAYS_INLINE bool is_plain(const rill_runtime *rt, const rill_group *group,
                                   const rill_task *task)
{
    enum { ARG_ROOM = CALL_STORAGE - FEW_ACCESSES * (sizeof(struct access) + sizeof(void *)) };
    return !(task->n_after || task->event || task->device || task->variant || is_watched(rt) ||
             LOAD_RELAXED(&rt->cancels)) &&
           (!task->arg_size || (task->arg && task->arg_size <= ARG_ROOM)) &&
           (!task->n_access || (task->access && task->n_access <= FEW_ACCESSES && !group->parent));
}

/* Lock the datum's line, if that is free and empty and the datum is sound and on the host. Never
 * waiting for a lock makes any order safe, and a datum that is named twice just fails here. */
static ALWAYS_INLINE bool lock_if_idle(const rill_runtime *rt, rill_data *data, uint32_t mode)
{
    if (!data || data->rt != rt || mode - RILL_READ > RILL_READ_WRITE - RILL_READ ||
        (mode != RILL_READ && (data->frozen || data_version_is_known(data))) ||
        !spin_try_lock(&data->line.lock))
        return false;
    const struct line *line = &data->line;
    if (!line->last && line->state == LINE_OPEN && !line->refusal && !data_is_tainted(data) &&
        is_plainly_on_host(data))
        return true;
    spin_unlock(&data->line.lock);
    return false;
}

static ALWAYS_INLINE bool take_idle_data(const rill_runtime *rt, rill_call *call,
                                         const rill_task *task)
{
    size_t n = task->n_access, locked = 0;
    const rill_access *list = task->access;
    while (locked < n && lock_if_idle(rt, list[locked].data, list[locked].mode))
        locked++;
    struct access *access = call->access;
    for (size_t i = 0; i < locked; i++) {
        rill_data *data = list[i].data;
        if (locked == n) {
            access[i] = (struct access){data, &data->line, call, .mode = (uint8_t)list[i].mode,
                                        .granted = true};
            data->line.last = &access[i];
            call->buffers[i] = data->host;
        }
        spin_unlock(&data->line.lock);
    }
    return locked == n;
}

/* Returns whether the call is fit to be used again. */
static ALWAYS_INLINE bool call_directly(struct worker *self, rill_call *call, rill_group *group,
                                        const rill_task *task, unsigned cost)
{
    call->name = task_name(task);
    call->index = group->submitted++;
    call->arg = task->arg_size ? memcpy(call->storage, task->arg, task->arg_size) : task->arg;
    bool samples = --self->until_sample <= 0;
    if (UNLIKELY(samples))
        call_observed(self, call);
    else
        call_function(self, call);
    return !notice_long_run(self, task->cpu, cost) && !samples && !call->parts && !call->failure &&
           !call->done && !LOAD_RELAXED(&self->rt->cancels);
}

size_t run_directly(struct worker *self, rill_group *group, const rill_task tasks[], size_t count,
                    unsigned cost)
{
    const rill_task *task = tasks;
    rill_runtime *rt = self->rt;
    /* A task that may leave children behind must keep to the window. */
    if (!is_plain(rt, group, task) || group->unposted >= (int64_t)rt->settings.window)
        return 0;
    rill_call *call = worker_new_call(self);
    if (UNLIKELY(!call))
        return 0;
    call_init(call, group, task);
    call->n_access = call->n_buffers = (uint32_t)task->n_access;
    call->access = (struct access *)(call->storage + CALL_STORAGE) - FEW_ACCESSES;
    call->buffers = (void **)call->access - FEW_ACCESSES;
    if (!take_idle_data(rt, call, task)) {
        worker_recycle(self, call);
        return 0;
    }
    group->unposted++;
    STORE_RELAXED(&self->begun, LOAD_RELAXED(&self->begun) + 1);
    while (call_directly(self, call, group, task++, cost) && task < tasks + count) {
    }

    bool outlives = call->parts & HAS_CHILDREN && group_in_flight(&call->children) > 0;
    if (UNLIKELY(outlives)) {
        snprintf(call->kept_name, sizeof call->kept_name, "%s", call->name);
        call->name = call->kept_name;
    }
    if (!outlives || group_close(&call->children))
        finish_own(self, call, group);
    return (size_t)(task - tasks);
}

bool run_leased(struct worker *self, rill_call *call)
{
    const rill_runtime *rt = self->rt;
    bool is_short = true;
    if (UNLIKELY(--self->until_sample <= 0))
        is_short = call_observed(self, call) & COST_SHORT;
    else
        call_function(self, call);
    return is_short && !(call->parts & ~HAS_HEAP_STORAGE) && !call->failure && !is_watched(rt) &&
           !LOAD_RELAXED(&rt->cancels);
}
