/* Parallel loops. The caller and a helper task for each other worker take pieces from counters, so
 * a loop costs a task for each worker, not for each piece, and a late helper costs nothing.
 *
 * The pieces are divided into shares, in the order of the workers. Each worker begins with its own,
 * so it finds in its cache the rows that it wrote in the loop before, and on its node its part of a
 * buffer that is spread over the nodes. It then takes from the nearest shares that have any left.
 */
#include "scheduler/submission/parallel.h"

#include "base/alloc.h"
#include "base/fpmode.h"
#include "scheduler/data/data.h"
#include "scheduler/execution/wait.h"
#include "scheduler/submission/first_failure.h"
#include "scheduler/submission/submit.h"
#include "scheduler/tasks/ancestry.h"
#include "scheduler/tasks/races.h"
#include "scheduler/tasks/record.h"

struct share {
    _Alignas(CACHE_LINE) atomic_size_t taken; /* pieces, or items if the grain is automatic */
};

struct loop {
    size_t count, grain; /* a grain of 0 is automatic */
    rill_range_fn *body;
    void *arg;
    const rill_group *cancellable; /* whose cancel stops the loop; NULL for a kernel's */

    /* The rest is run_loop()'s. */
    const struct topology *topology;
    size_t units;              /* what the shares divide: pieces or items */
    struct worker_range range; /* the shares' owners lie evenly across this */
    struct share *shares;
    size_t n_shares, callers_share;
    struct worker_set *open; /* owners of shares that have something left */
    rill_task task;          /* a helper */
    struct trace_context context;
    struct first_failure failure;
    _Alignas(CACHE_LINE) atomic_size_t n_fast; /* threads at work on a hybrid's fast cores */
    rill_group helpers;
};

/* ---- Shares ---- */

static size_t width_of(struct worker_range range)
{
    return (size_t)(range.end - range.begin);
}

static size_t owner_of(const struct loop *loop, size_t share)
{
    return loop->range.begin + CEIL_DIV(share * width_of(loop->range), loop->n_shares);
}

/* For a worker in the loop's range: its own share, or that of the owner before it. */
static size_t share_of(const struct loop *loop, size_t worker)
{
    return (worker - loop->range.begin) * loop->n_shares / width_of(loop->range);
}

static size_t first_unit(const struct loop *loop, size_t share)
{
    size_t n = loop->n_shares;
    return loop->units / n * share + CEIL_DIV(loop->units % n * share, n);
}

static size_t units_left(const struct loop *loop, size_t share)
{
    return first_unit(loop, share + 1) - first_unit(loop, share) -
           atomic_load(&loop->shares[share].taken);
}

/* A slow core leaves the last pieces to the fast ones, which would otherwise end up waiting for it.
 * None of those leaves the loop before all are taken. */
static bool should_yield(const struct loop *loop)
{
    size_t n_fast = atomic_load(&loop->n_fast), left = 0;
    for (size_t share = 0; share < loop->n_shares && left <= n_fast; share++)
        left += units_left(loop, share);
    return left <= n_fast;
}

/* An automatic piece is a part of what is left: few pieces in all, and small ones at the end,
 * which even out unequal items. */
static bool take_piece(struct loop *loop, size_t share, size_t first, size_t units, size_t *begin,
                       size_t *end)
{
    enum { PIECES_PER_SHARE = 8 };
    size_t items = MAX(loop->grain, 1), taken = atomic_load(&loop->shares[share].taken), length;
    do {
        if (taken == units || !first_failure_allows(&loop->failure, (first + taken) * items))
            return false;
        length = loop->grain ? 1 : (units - taken) / PIECES_PER_SHARE + 1;
    } while (!atomic_compare_exchange_weak(&loop->shares[share].taken, &taken, taken + length));
    if (taken + length == units)
        set_remove(loop->open, owner_of(loop, share));
    *begin = (first + taken) * items;
    *end = *begin + MIN(length * items, loop->count - *begin);
    return true;
}

/* ---- Running pieces ---- */

/* One thread's work on a loop. */
struct stint {
    struct loop *loop;
    struct traced *traced; /* may be NULL */
    bool is_slow;
    int64_t timed_at; /* this and the next: see time_piece() */
    uint64_t untimed;
};

/* The clock would cost more than a tiny piece, so after one of those the next few are timed as one.
 */
static void time_piece(struct stint *stint, size_t items)
{
    enum { TOGETHER = 16, BRIEF = 2 * MICROSECOND };
    struct traced *t = stint->traced;
    t->pieces++;
    if (stint->untimed && --stint->untimed)
        return;
    int64_t now = clock_now(), time = now - stint->timed_at;
    t->longest_piece = MAX(t->longest_piece, time / (int64_t)items);
    stint->timed_at = now;
    stint->untimed = time < BRIEF && stint->loop->grain ? TOGETHER : 0;
}

static void run_piece(struct stint *stint, size_t begin, size_t end)
{
    struct loop *loop = stint->loop;
    const struct last_error *error = last_error();
    uint64_t serial = error->serial;
    rill_status status = loop->cancellable && group_is_cancelled(loop->cancellable)
                             ? rill_fail(RILL_ERR_CANCELLED, "the loop was cancelled")
                         : checks_races(loop->helpers.rt)
                             ? races_run_piece(&loop->helpers, loop->body, begin, end, loop->arg)
                             : loop->body(begin, end, loop->arg);
    if (status && error->serial == serial)
        rill_fail(status, "items %zu to %zu returned %s", begin, end - 1, status_text(status));
    if (status)
        first_failure_note(&loop->failure, begin, status);
    if (UNLIKELY(stint->traced))
        time_piece(stint, loop->grain ? 1 : end - begin);
}

/* True if the thread should leave the loop. */
static bool run_share_of(size_t worker, void *context)
{
    struct stint *stint = context;
    size_t share = share_of(stint->loop, worker), first = first_unit(stint->loop, share);
    size_t units = first_unit(stint->loop, share + 1) - first;
    for (size_t begin, end;; run_piece(stint, begin, end)) {
        if (UNLIKELY(stint->is_slow) && should_yield(stint->loop))
            return true;
        if (!take_piece(stint->loop, share, first, units, &begin, &end))
            return false;
    }
}

static void run_pieces(struct worker *self, struct loop *loop, struct traced *traced)
{
    const struct topology *topology = loop->topology;
    struct stint stint = {loop, traced, topology_is_on_slow_cpu(topology),
                          traced ? clock_now() : 0};
    if (topology->slow_cpus && !stint.is_slow)
        atomic_fetch_add(&loop->n_fast, 1);
    size_t place = worker_place_index(self);
    if (!range_has(loop->range, place) || !run_share_of(place, &stint))
        set_search(loop->open, topology, place, SAME_CORE, ELSEWHERE, run_share_of, &stint);
    if (UNLIKELY(traced) && stint.untimed)
        traced->longest_piece = MAX(traced->longest_piece, clock_now() - stint.timed_at);
}

/* ---- Helpers ---- */

/* A helper starts those from `first` + 1 to `end`, which are counted from the caller's share. */
struct branch {
    struct loop *loop;
    size_t first, end;
};

/* Each starts half of what it is given, so all have started after a logarithmic time. The group
 * counts them all from the start, and those that are not needed are counted off. */
static void recruit(struct worker *self, struct branch branch)
{
    struct loop *loop = branch.loop;
    struct trace_context own = self->trace.context;
    self->trace.context = loop->context;
    while (branch.end - branch.first > 1 && !set_is_empty(loop->open, loop->topology->n_workers)) {
        struct branch half = {loop, branch.first + (branch.end - branch.first + 1) / 2, branch.end};
        rill_task task = loop->task;
        task.arg = &half;
        task.arg_size = sizeof half;
        if (submit_counted(self, &loop->helpers, &task,
                           owner_of(loop, (loop->callers_share + half.first) % loop->n_shares)))
            break; /* with no memory for helpers, the others do more */
        branch.end = half.first;
    }
    self->trace.context = own;
    if (branch.end - branch.first > 1)
        group_count_off(self->rt, &loop->helpers, (int64_t)(branch.end - branch.first - 1));
}

static rill_status help(rill_call *call, void *const buffers[], void *arg)
{
    (void)buffers;
    const struct branch *branch = arg;
    struct worker *self = worker_here(branch->loop->helpers.rt);
    recruit(self, *branch);
    run_pieces(self, branch->loop, call->parts & HAS_TRACE ? &call->traced : NULL);
    return RILL_OK;
}

/* ---- Whole loops ---- */

static bool names_spread_data(const rill_call *call)
{
    for (size_t i = 0; call && i < call->n_access; i++)
        if (LOAD_RELAXED(&call->access[i].data->home) == EVERY_DOMAIN)
            return true;
    return false;
}

/* The nearest workers that have a core for each share, unless the data lie on every node. */
static struct worker_range range_for(const struct worker *self, size_t n_shares)
{
    const struct worker_range *within = self->place->within;
    bool is_spread = self->rt->topology.places_memory && names_spread_data(self->current);
    for (enum distance distance = SAME_CACHE; !is_spread && distance < ELSEWHERE; distance++)
        if (width_of(within[distance]) >= n_shares * width_of(within[SAME_CORE]))
            return within[distance];
    return (struct worker_range){0, (uint16_t)self->rt->settings.workers};
}

/* `lines` has room for the shares, and then for the set. */
static void deal(struct worker *self, struct loop *loop, struct share *lines)
{
    loop->range = range_for(self, loop->n_shares);
    loop->callers_share = share_of(loop, worker_place_index(self));
    loop->shares = lines;
    loop->open = (struct worker_set *)(lines + loop->n_shares);
    for (size_t i = 0; i < set_length(loop->topology->n_workers); i++)
        atomic_init(&loop->open[i].bits, 0);
    for (size_t share = 0; share < loop->n_shares; share++) {
        atomic_init(&lines[share].taken, 0);
        set_add_privately(loop->open, owner_of(loop, share));
    }
}

/* The user's loop runs wholly in calls of its own, so that a piece may do the same on any thread. A
 * kernel's, which has CALL_OP in `flags`, is spared one. */
static void share_out(struct worker *self, struct loop *loop, const char *name, uint32_t flags)
{
    flags |= CALL_PART | CALL_QUIET;
    loop->task = *RILL_TASK(.name = name, .cpu = help, .flags = flags | CALL_QUEUED);
    loop->context = self->trace.context;
    group_init(&loop->helpers, self->rt, self->current);
    loop->helpers.unposted = (int64_t)loop->n_shares - 1;
    struct branch all = {loop, 0, loop->n_shares};
    if (flags & CALL_OP ||
        submit_to(self, &loop->helpers,
                  RILL_TASK(.name = name, .cpu = help, .arg = &all, .flags = flags | CALL_EAGER),
                  &(struct submit_extras){.has_room = true})) {
        recruit(self, all);
        struct traced_step step;
        trace_step_begin(self, &step, &loop->helpers);
        run_pieces(self, loop, step.traced.id ? &step.traced : NULL);
        trace_step_end(&self->trace, &step, "part", name, NULL, NULL);
    }
    int64_t start = trace_start(self->rt);
    /* The helpers use this stack frame, so not even a deadlock may end the wait. */
    while (wait_until(self, &(struct wait){.goal = WAIT_GROUP, .group = &loop->helpers})) {
    }
    trace_wait(self, name, start, &loop->helpers, loop->units);
}

/* A kernel never blocks, so it gains nothing from more threads than there are CPUs. */
static rill_status run_loop(struct worker *self, struct loop *loop, const char *name,
                            uint32_t flags)
{
    const struct topology *topology = loop->topology = &self->rt->topology;
    loop->units = loop->grain ? CEIL_DIV(loop->count, loop->grain) : loop->count;
    loop->n_shares = MIN(MAX(loop->units, 1), topology->n_workers);
    if (flags & CALL_OP)
        loop->n_shares = MIN(loop->n_shares, topology->n_cpus);
    atomic_init(&loop->failure.sound, loop->count);

    struct share few[5], *lines = few;
    size_t n_lines = loop->n_shares + set_length(topology->n_workers);
    if (n_lines > COUNT_OF(few) && !(lines = alloc_lines(n_lines * sizeof *lines, "a loop")))
        return RILL_ERR_MEMORY;
    deal(self, loop, lines);
    share_out(self, loop, name, flags);
    if (lines != few)
        free_lines(lines);
    return first_failure_end(&loop->failure);
}

rill_status rill_parallel_for_named(rill_runtime *rt, const char *name, size_t count, size_t grain,
                                    rill_range_fn *body, void *arg)
{
    if (!body)
        return rill_fail(RILL_ERR_INVALID, "rill_parallel_for: the function is NULL");
    struct visit visit;
    struct worker *self = worker_enter(rt, &visit, "rill_parallel_for");
    if (!self)
        return last_error()->status;
    struct loop loop = {count, grain, body, arg,
                        self->current ? LOAD_RELAXED(&self->current->group) : NULL};
    rill_status status = wait_check_nesting(self);
    status = status ? rill_fail(status, "rill_parallel_for: %s", rill_last_error())
                    : run_loop(self, &loop, name ? name : "parallel_for", 0);
    worker_leave(self, &visit);
    return status;
}

rill_status rill_parallel_for(rill_runtime *rt, size_t count, size_t grain, rill_range_fn *body,
                              void *arg)
{
    return rill_parallel_for_named(rt, NULL, count, grain, body, arg);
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
    if (self && self->current)
        return run_loop(self, &(struct loop){count, 1, run_part, &parts}, self->current->name,
                        CALL_OP);
    rill_status status = RILL_OK; /* a small kernel may be run with no task */
    for (size_t i = 0; !status && i < count; i++)
        status = run_part(i, i + 1, &parts);
    return status;
}
