/* Parallel loops. The caller and a few helper tasks take pieces from one counter, so a loop costs
 * a task for each worker, not for each piece, and a late helper costs nothing. */
#include "scheduler/tasks/parallel.h"

#include "base/fpmode.h"
#include "scheduler/devices/device.h"
#include "scheduler/tasks/submit.h"
#include "scheduler/trace/calls.h"
#include "scheduler/trace/spans.h"
#include "scheduler/workers/wait.h"

struct loop {
    size_t count, grain; /* a grain of 0 is automatic */
    size_t workers;
    rill_range_fn *body;
    void *arg;
    const rill_group *cancellable; /* whose cancel stops the loop; NULL for a kernel's */
    _Alignas(CACHE_LINE) atomic_size_t next;
    struct spin lock; /* for the rest */
    struct failure *failure;
    size_t failed_at;
};

/* An automatic piece is a share of what is left: few pieces in all, and small ones at the end,
 * which even out unequal items. */
static bool take_piece(struct loop *loop, size_t *begin, size_t *end)
{
    enum { SHARES_PER_WORKER = 8 };
    *begin = atomic_load(&loop->next);
    do {
        size_t left = loop->count - *begin;
        if (left == 0)
            return false;
        size_t length = loop->grain ? loop->grain : left / (SHARES_PER_WORKER * loop->workers) + 1;
        *end = *begin + MIN(length, left);
    } while (!atomic_compare_exchange_weak(&loop->next, begin, *end));
    return true;
}

static void stop_at(struct loop *loop, size_t begin, rill_status status)
{
    struct failure *failure = failure_new(status, "%s", rill_last_error());
    atomic_store(&loop->next, loop->count);
    spin_lock(&loop->lock);
    if (!loop->failure || begin < loop->failed_at) {
        struct failure *later = loop->failure;
        loop->failure = failure;
        loop->failed_at = begin;
        failure = later;
    }
    spin_unlock(&loop->lock);
    failure_release(failure);
}

/* `traced` may be NULL. */
static void run_pieces(struct loop *loop, struct traced *traced)
{
    const struct last_error *error = last_error();
    int64_t start = traced ? clock_now() : 0;
    for (size_t begin, end; take_piece(loop, &begin, &end);) {
        uint64_t serial = error->serial;
        rill_status status = loop->cancellable && group_is_cancelled(loop->cancellable)
                                 ? rill_fail(RILL_ERR_CANCELLED, "the loop was cancelled")
                                 : loop->body(begin, end, loop->arg);
        if (status && error->serial == serial)
            rill_fail(status, "items %zu to %zu returned %s", begin, end - 1, status_text(status));
        if (status)
            stop_at(loop, begin, status);
        if (UNLIKELY(traced)) {
            int64_t time = clock_now() - start, items = loop->grain ? 1 : (int64_t)(end - begin);
            traced->longest_piece = MAX(traced->longest_piece, time / items);
            start += time;
        }
    }
}

static rill_status help(rill_call *call, void *const buffers[], void *loop)
{
    (void)buffers;
    run_pieces(loop, call->flags & CALL_TRACED ? &call->traced : NULL);
    return RILL_OK;
}

/* The user's loop runs wholly in calls of its own, so that a piece may do the same on any thread. A
 * kernel's, which has CALL_OP in `flags`, is spared one. */
static rill_status run_loop(struct worker *self, struct loop *loop, const char *name,
                            uint32_t flags)
{
    rill_group helpers;
    group_init(&helpers, self->rt, self->current);
    rill_task task = *RILL_TASK(.name = name, .cpu = help, .arg = loop,
                                .flags = flags | CALL_QUIET | CALL_QUEUED);
    const struct submit_extras extras = {.is_part = true};
    size_t pieces = loop->grain ? CEIL_DIV(loop->count, loop->grain) : loop->count;
    /* With no memory for helpers, the caller does it all. */
    for (size_t i = 1; i < MIN(pieces, loop->workers); i++)
        if (submit_to(self, &helpers, &task, &extras))
            break;
    task.flags = flags | CALL_QUIET | CALL_EAGER;
    if (flags & CALL_OP || submit_to(self, &helpers, &task, &extras)) {
        struct traced_step step;
        trace_step_begin(self, &step, &helpers);
        run_pieces(loop, step.traced.id ? &step.traced : NULL);
        trace_step_end(self, &step, "part", name, NULL, NULL);
    }
    int64_t start = trace_start(self->rt);
    /* The helpers use this stack frame, so not even a deadlock may end the wait. */
    while (wait_until(self, &(struct wait){.goal = WAIT_GROUP, .group = &helpers})) {
    }
    trace_wait(self, name, start, &helpers, pieces);
    rill_status status = failure_report(loop->failure);
    failure_release(loop->failure);
    return status;
}

rill_status rill_parallel_for(rill_runtime *rt, size_t count, size_t grain, rill_range_fn *body,
                              void *arg)
{
    if (!body)
        return rill_fail(RILL_ERR_INVALID, "rill_parallel_for: the function is NULL");
    struct visit visit;
    struct worker *self = worker_enter(rt, &visit, __func__);
    if (!self)
        return last_error()->status;
    struct loop loop = {
        .count = count,
        .grain = grain,
        .workers = rt->settings.workers,
        .body = body,
        .arg = arg,
        .cancellable = self->current ? LOAD_RELAXED(&self->current->group) : NULL,
    };
    rill_status status = wait_check_nesting(self);
    status = status ? rill_fail(status, "rill_parallel_for: %s", rill_last_error())
                    : run_loop(self, &loop, "parallel_for", 0);
    worker_leave(self, &visit);
    return status;
}

struct parts {
    rill_part_fn *part;
    void *context;
};

static rill_status run_part(size_t index, size_t end, void *arg)
{
    (void)end;
    const struct parts *parts = arg;
    fpmode callers = fpmode_default();
    rill_status status = parts->part(index, parts->context);
    fpmode_restore(callers);
    return status;
}

rill_status parallel_split(rill_device *device, size_t count, rill_part_fn *part, void *context)
{
    struct parts parts = {part, context};
    struct worker *self = count > 1 ? worker_here(device->rt) : NULL;
    if (!self || !self->current) { /* a small kernel may be run with no task */
        rill_status status = RILL_OK;
        for (size_t i = 0; !status && i < count; i++)
            status = run_part(i, i + 1, &parts);
        return status;
    }
    struct loop loop = {
        .count = count,
        .grain = 1,
        .workers = device->rt->settings.workers,
        .body = run_part,
        .arg = &parts,
    };
    return run_loop(self, &loop, self->current->name, CALL_OP);
}
