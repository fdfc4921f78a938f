/* Parallel loops. The caller and a few helper tasks take pieces from counters, so a loop costs a
 * task for each worker, not for each piece, and a late helper costs nothing.
 *
 * A kernel's pieces are divided into shares, and each worker begins with the same one every time.
 * It then finds in its own cache the rows that it wrote in the kernel before. */
#include "scheduler/submission/parallel.h"

#include "base/fpmode.h"
#include "scheduler/execution/wait.h"
#include "scheduler/submission/submit.h"
#include "scheduler/tasks/ancestry.h"
#include "scheduler/tasks/record.h"

enum { MOST_SHARES = 16 };

struct share {
    _Alignas(CACHE_LINE) atomic_size_t next;
    size_t end;
};

struct loop {
    size_t count, grain; /* a grain of 0 is automatic */
    size_t workers;
    rill_range_fn *body;
    void *arg;
    const rill_group *cancellable; /* whose cancel stops the loop; NULL for a kernel's */
    struct share *shares;
    size_t n_shares;
    atomic_size_t sound; /* the items before the first that has failed */
    struct spin lock;    /* for storing that, and the failure */
    struct failure *failure;
};

/* An automatic piece is a part of what is left: few pieces in all, and small ones at the end,
 * which even out unequal items. */
static bool take_piece(struct loop *loop, struct share *share, size_t *begin, size_t *end)
{
    enum { PIECES_PER_WORKER = 8 };
    *begin = atomic_load(&share->next);
    do {
        size_t left = share->end - *begin;
        if (left == 0 || *begin >= atomic_load(&loop->sound))
            return false;
        size_t length = loop->grain ? loop->grain : left / (PIECES_PER_WORKER * loop->workers) + 1;
        *end = *begin + MIN(length, left);
    } while (!atomic_compare_exchange_weak(&share->next, begin, *end));
    return true;
}

/* Earlier pieces still run, so the failure that is reported is always the first. */
static void stop_at(struct loop *loop, size_t begin, rill_status status)
{
    struct failure *failure = failure_new(status, "%s", rill_last_error());
    spin_lock(&loop->lock);
    if (begin < atomic_load(&loop->sound)) {
        struct failure *later = loop->failure;
        loop->failure = failure;
        atomic_store(&loop->sound, begin);
        failure = later;
    }
    spin_unlock(&loop->lock);
    failure_release(failure);
}

/* `traced` may be NULL. */
static void run_share(struct loop *loop, struct share *share, struct traced *traced)
{
    const struct last_error *error = last_error();
    int64_t start = traced ? clock_now() : 0;
    for (size_t begin, end; take_piece(loop, share, &begin, &end);) {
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

static void run_pieces(struct loop *loop, size_t own_share, struct traced *traced)
{
    for (size_t i = 0; i < loop->n_shares; i++)
        run_share(loop, &loop->shares[(own_share + i) % loop->n_shares], traced);
}

/* The first share is the caller's. */
static rill_status help(rill_call *call, void *const buffers[], void *arg)
{
    (void)buffers;
    struct loop *loop = arg;
    size_t own_share =
        1 + (loop->n_shares > 2 ? this_thread.seat->index % (loop->n_shares - 1) : 0);
    run_pieces(loop, own_share, call->parts & HAS_TRACE ? &call->traced : NULL);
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
                                .flags = flags | CALL_PART | CALL_QUIET | CALL_QUEUED);
    const struct submit_extras extras = {0};
    size_t pieces = loop->grain ? CEIL_DIV(loop->count, loop->grain) : loop->count;
    /* With no memory for helpers, the caller does it all. */
    for (size_t i = 1; i < MIN(pieces, loop->workers); i++)
        if (submit_to(self, &helpers, &task, &extras))
            break;
    task.flags = flags | CALL_PART | CALL_QUIET | CALL_EAGER;
    if (flags & CALL_OP || submit_to(self, &helpers, &task, &extras)) {
        struct traced_step step;
        trace_step_begin(self, &step, &helpers);
        run_pieces(loop, 0, step.traced.id ? &step.traced : NULL);
        trace_step_end(&self->trace, &step, "part", name, NULL, NULL);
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
        .shares = &(struct share){0, count},
        .n_shares = 1,
        .sound = count,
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

rill_status parallel_split(rill_runtime *rt, size_t count, rill_part_fn *part, void *context)
{
    struct parts parts = {part, context};
    struct worker *self = count > 1 ? worker_here(rt) : NULL;
    if (!self || !self->current) { /* a small kernel may be run with no task */
        rill_status status = RILL_OK;
        for (size_t i = 0; !status && i < count; i++)
            status = run_part(i, i + 1, &parts);
        return status;
    }
    struct share shares[MOST_SHARES];
    size_t n = MIN(MIN(rt->settings.workers, count), MOST_SHARES);
    for (size_t i = 0; i < n; i++) {
        atomic_init(&shares[i].next, CEIL_DIV(count * i, n));
        shares[i].end = CEIL_DIV(count * (i + 1), n);
    }
    struct loop loop = {
        .count = count,
        .grain = 1,
        .workers = rt->settings.workers,
        .body = run_part,
        .arg = &parts,
        .shares = shares,
        .n_shares = n,
        .sound = count,
    };
    return run_loop(self, &loop, self->current->name, CALL_OP);
}
