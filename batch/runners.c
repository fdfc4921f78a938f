/* Choosing steps, and keeping as many runners as they need.
 *
 * A runner on a worker takes the steps that keep a core busy. One on a blocking thread takes those
 * that wait, for I/O or for a device, so that no core is left idle. Either takes any step that has
 * been brief, since handing that over would cost more. A runner that finds no step ends, so none
 * ever waits for another.
 *
 * Steps are chosen and ended, and runners added, under the run's lock. perform() drops it for the
 * step itself.
 */
#include "base/alloc.h"
#include "batch/run.h"
#include "scheduler/submission/submit.h"

#include <sys/resource.h>

enum kind { ON_WORKER, BLOCKING };
enum { OWN_TASK = CALL_QUIET | CALL_QUEUED | CALL_UNTRACED };

/* A step below this is not worth waking another runner for. */
#define WORTH_SHARING (2 * MICROSECOND)
/* A runner gives way to a new one after this long, which gives other tasks their turn. A runtime's
 * `poll` needs its turn sooner, because items may be waiting to leave or to come back. */
#define TURN(rt) ((rt)->settings.poll ? BRIEF_TASK : 2 * MILLISECOND)

struct step {
    enum stage stage; /* STAGES if there is none */
    struct slot *slot;
    struct site *site;
};

static void note_fault(struct run *run)
{
    if (!run->fault)
        run->fault = failure_from_last_error();
}

void run_stop(struct run *run)
{
    pthread_mutex_lock(&run->lock);
    note_fault(run);
    pthread_mutex_unlock(&run->lock);
}

bool rill_batch_is_stopping(const rill_batch_item *item)
{
    if (!item)
        return false;
    struct run *run = ((const struct slot *)item)->run;
    pthread_mutex_lock(&run->lock);
    bool has_fault = run->fault;
    pthread_mutex_unlock(&run->lock);
    return has_fault || run_is_cancelled(run);
}

/* ---- What could start now ---- */

static bool can_write(const struct run *run)
{
    return !run->fault && !run->is_writing && run->to_write && run->to_write->is_finished;
}

static size_t n_computing_here(const struct run *run)
{
    return run->n_computing - run->n_delegated;
}

static bool can_read(const struct run *run)
{
    return !run->fault && !run->was_cancelled && !run->is_reading && !run->input_has_ended &&
           run->n_items < run->batch.max_items && run->bytes < run->batch.max_bytes &&
           budget_admits(&run->budget, run->n_items, n_computing_here(run));
}

/* Whether a step is under way, or can start, that will end in an item's memory being freed. */
static bool is_draining(const struct run *run)
{
    return run->n_computing || run->is_writing || can_write(run);
}

/* Results may be larger than their inputs, so they too are held back, if that can help. */
static size_t computable(const struct run *run)
{
    bool is_full = run->finished_bytes >= run->batch.max_bytes && is_draining(run);
    return run->fault || run->was_cancelled || is_full ? 0 : run->n_to_compute;
}

static size_t computable_here(const struct run *run)
{
    size_t n = computable(run);
    if (!n)
        return 0;
    size_t fitting = budget_computes(&run->budget, run->n_items, n_computing_here(run));
    return fitting ? MIN(n, fitting) : !is_draining(run);
}

static bool can_delegate(const struct run *run)
{
    return run->n_delegated < run->batch.max_delegated && run->batch.compute;
}

static bool is_brief(const struct run *run, enum stage stage)
{
    return run->costs[stage] < BRIEF_TASK;
}

static bool waits(const struct run *run, enum stage stage)
{
    return !is_brief(run, stage) && run->waited[stage];
}

/* The kind of runner to add for a step. `site` is only for computing. */
static enum kind kind_for(const struct run *run, enum stage stage, const struct site *site)
{
    return (stage == COMPUTE ? site->is_on_workers : !waits(run, stage)) ? ON_WORKER : BLOCKING;
}

/* The input may not go on until it has had an answer, so no step may wait for a read to end. */
static bool lacks_worker(const struct run *run)
{
    return run->reads_on_worker && run->rt->settings.workers == 1;
}

static bool suits(const struct run *run, enum kind kind, enum stage stage, const struct site *site)
{
    return kind == kind_for(run, stage, site) || run->is_short_handed ||
           (kind == BLOCKING && (is_brief(run, stage) || lacks_worker(run)));
}

/* ---- Taking a step. Finishing items comes before starting them. ---- */

static struct slot *unused_slot(struct run *run)
{
    struct slot *slot = run->unused;
    if (slot) {
        run->unused = slot->next;
        return slot;
    }
    if (!(slot = alloc_zeroed(1, sizeof *slot + run->batch.item_size, "an item")))
        return NULL;
    slot->run = run;
    slot->next_made = run->made;
    run->made = slot;
    slot->item.scope = rill_scope_new(run->rt);
    return slot->item.scope && !rill_scope_set_device(slot->item.scope, run->rt->cpu) ? slot : NULL;
}

static struct site *freest_site(const struct run *run, enum kind kind)
{
    struct site *best = NULL;
    for (struct site *site = run->sites; site < run->sites + run->n_sites; site++)
        if (!site->is_lost && site->busy < site->capacity && suits(run, kind, COMPUTE, site) &&
            (!best || site->busy < best->busy))
            best = site;
    return best;
}

static struct slot *take_to_compute(struct run *run)
{
    struct slot *slot = run->to_compute;
    if (!(run->to_compute = slot->next_to_compute))
        run->to_compute_end = &run->to_compute;
    run->n_to_compute--, run->n_computing++;
    return slot;
}

static struct step take_read(struct run *run, enum kind kind)
{
    struct slot *slot = unused_slot(run);
    if (!slot) {
        note_fault(run);
        return (struct step){STAGES};
    }
    run->is_reading = true;
    run->reads_on_worker = kind == ON_WORKER;
    run->n_items++;
    return (struct step){READ, slot};
}

static struct step take_step(struct run *run, enum kind kind, enum stage last)
{
    struct slot *slot;
    struct site *site;
    bool reads = can_read(run) && suits(run, kind, READ, NULL);
    /* Long reads go one at a time, so they should not wait for another runner to start. */
    if (reads && last == READ && !is_brief(run, READ) &&
        (kind == BLOCKING || run->runners[ON_WORKER] < run->rt->settings.workers))
        return take_read(run, kind);
    if (reads && can_delegate(run)) /* others are waiting for it */
        return take_read(run, kind);
    if (can_write(run) && suits(run, kind, WRITE, NULL)) {
        slot = run->to_write;
        if (!(run->to_write = slot->next))
            run->to_write_end = &run->to_write;
        run->is_writing = true;
        return (struct step){WRITE, slot};
    }
    if (computable_here(run) && (site = freest_site(run, kind))) {
        site->busy++;
        return (struct step){COMPUTE, take_to_compute(run), site};
    }
    return reads ? take_read(run, kind) : (struct step){STAGES};
}

/* ---- Ending a step ---- */

static void queue_to_write(struct run *run, struct slot *slot)
{
    slot->next = NULL;
    *run->to_write_end = slot;
    run->to_write_end = &slot->next;
}

static void finish(struct run *run, struct slot *slot)
{
    slot->is_finished = true;
    run->budget.is_cautious &= slot->failure != NULL;
    run->finished_bytes += slot->bytes;
    if (!slot->is_in_order)
        queue_to_write(run, slot);
}

/* After a read or a compute, which no longer counts as running. */
static void recount(struct run *run, struct slot *slot)
{
    const rill_tensor *t = slot->kept;
    size_t tensor_bytes =
        t ? (size_t)rill_shape_count(rill_shape_of(t)) * rill_dtype_size(rill_dtype_of(t)) : 0;
    size_t bytes = tensor_bytes + MIN(slot->item.bytes, PTRDIFF_MAX);
    if (run->budget.limit)
        budget_learn(&run->budget, n_computing_here(run) + 1, bytes);
    run->budget.tensors += tensor_bytes - slot->tensor_bytes;
    slot->tensor_bytes = tensor_bytes;
    bytes = MIN(bytes, run->batch.max_bytes);
    run->bytes += bytes - slot->bytes;
    slot->bytes = bytes;
}

static void end_read(struct run *run, struct slot *slot, enum outcome outcome)
{
    run->is_reading = run->reads_on_worker = false;
    if (outcome == DROPPED) {
        run->n_items--;
        slot->next = run->unused;
        run->unused = slot;
        return;
    }
    run->input_has_ended = outcome == NO_ITEM || (outcome != ABANDONED && !reader_advance(run));
    if (outcome == NO_ITEM || outcome == ABANDONED) {
        run->n_items--;
        return;
    }
    recount(run, slot);
    slot->is_in_order = !run->batch.unordered || reader_has_moved(slot);
    if (slot->is_in_order)
        queue_to_write(run, slot);
    if (outcome == FAILED || !run->batch.compute || slot->is_void) {
        finish(run, slot);
        return;
    }
    slot->next_to_compute = NULL;
    *run->to_compute_end = slot;
    run->to_compute_end = &slot->next_to_compute;
    run->n_to_compute++;
}

static void give_up_site(struct run *run, struct slot *slot, struct site *lost)
{
    bool any_left = false;
    lost->is_lost = true;
    for (const struct site *site = run->sites; site < run->sites + run->n_sites; site++)
        any_left |= !site->is_lost;
    if (!any_left && failure_report(slot->failure))
        note_fault(run);
    if (!(slot->next_to_compute = run->to_compute))
        run->to_compute_end = &slot->next_to_compute;
    run->to_compute = slot;
    run->n_to_compute++;
}

static void end_compute(struct run *run, struct step step, enum outcome outcome)
{
    run->n_computing--;
    if (step.site)
        step.site->busy--;
    else
        run->n_delegated--;
    recount(run, step.slot);
    if (step.site && outcome == MISPLACED)
        give_up_site(run, step.slot, step.site);
    else if (outcome != ABANDONED)
        finish(run, step.slot);
}

/* After an abandoned write, any other would be out of order. */
static void end_write(struct run *run, struct slot *slot, enum outcome outcome)
{
    if (outcome == ABANDONED)
        return;
    run->is_writing = slot->is_finished = false;
    run->n_items--;
    run->bytes -= slot->bytes, run->finished_bytes -= slot->bytes;
    if (run->budget.limit)
        budget_learn(&run->budget, MAX(n_computing_here(run), 1), 0);
    run->budget.tensors -= slot->tensor_bytes;
    slot->bytes = slot->tensor_bytes = 0;
    if (!run->n_items)
        budget_rest(&run->budget);
    slot->next = run->unused;
    run->unused = slot;
}

/* How often this thread has slept. Unlike its CPU time, that does not depend on the load. */
static long sleeps(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

/* Returns the time. */
static int64_t perform(struct run *run, struct step step, rill_call *call, int64_t start)
{
    step.slot->item.call = call;
    bool is_observed = step.stage != COMPUTE && !is_brief(run, step.stage);
    pthread_mutex_unlock(&run->lock);
    long sleeps_before = is_observed ? sleeps() : 0;
    enum outcome outcome = step.stage == READ      ? step_read(run, step.slot)
                           : step.stage == COMPUTE ? step_compute(run, step.slot, step.site)
                                                   : step_write(run, step.slot);
    bool has_waited = !is_observed || sleeps() != sleeps_before;
    int64_t end = clock_now();
    pthread_mutex_lock(&run->lock);
    run->waited[step.stage] = (uint8_t)(run->waited[step.stage] << 1 | has_waited);
    run->costs[step.stage] += (end - start - run->costs[step.stage]) / 8;
    if (step.stage == READ)
        end_read(run, step.slot, outcome);
    else if (step.stage == COMPUTE)
        end_compute(run, step, outcome);
    else
        end_write(run, step.slot, outcome);
    return end;
}

/* ---- Runners ---- */

static rill_task_fn run_on_worker, run_blocking;

static rill_status add_runner(struct run *run, struct worker *self, enum kind kind)
{
    rill_status status = submit_beside(
        self, run->group,
        RILL_TASK(.name = "batch", .cpu = kind == BLOCKING ? run_blocking : run_on_worker,
                  .arg = run, .flags = OWN_TASK | (kind == BLOCKING ? RILL_BLOCKING : 0)));
    run->runners[kind] += !status;
    run->starting[kind] += !status;
    run->is_short_handed |= status != RILL_OK;
    return status;
}

/* Add runners for the steps that could start. Those that are not worth sharing are left out if the
 * caller will soon be back for them. */
static void recruit(struct run *run, struct worker *self, bool back_soon)
{
    int64_t least = back_soon ? WORTH_SHARING : 0;
    size_t wanted[2] = {0}, items = run->costs[COMPUTE] >= least ? computable_here(run) : 0;
    if (run->costs[WRITE] >= least && can_write(run))
        wanted[kind_for(run, WRITE, NULL)]++;
    if (run->costs[READ] >= least && can_read(run))
        wanted[kind_for(run, READ, NULL)]++;
    for (const struct site *site = run->sites; items && site < run->sites + run->n_sites; site++)
        wanted[kind_for(run, COMPUTE, site)] +=
            site->is_lost ? 0 : MIN(items, site->capacity - site->busy);
    while (run->starting[BLOCKING] < wanted[BLOCKING] && !add_runner(run, self, BLOCKING)) {
    }
    while (run->starting[ON_WORKER] < wanted[ON_WORKER] &&
           run->runners[ON_WORKER] < run->rt->settings.workers &&
           !add_runner(run, self, ON_WORKER)) {
    }
}

static void take_back(void *arg, rill_status status);

/* Each item gets a task, which keeps the group open until it is back. Returns whether any did. */
static bool delegate_items(struct run *run, struct worker *self)
{
    size_t before = run->n_delegated;
    while (can_delegate(run) && computable(run)) {
        const rill_task *task =
            RILL_TASK(.name = "delegate", .cpu = step_delegate, .arg = run->to_compute,
                      .done = take_back, .priority = INT32_MAX, .flags = OWN_TASK);
        if (submit_beside(self, run->group, task))
            break;
        take_to_compute(run);
        run->n_delegated++;
    }
    return run->n_delegated > before;
}

static void take_back(void *arg, rill_status status)
{
    struct slot *slot = arg;
    struct run *run = slot->run;
    struct worker *self = worker_here(run->rt);
    enum outcome outcome = step_take_back(slot, status);
    pthread_mutex_lock(&run->lock);
    run->was_cancelled |= run_is_cancelled(run);
    end_compute(run, (struct step){COMPUTE, slot}, outcome);
    delegate_items(run, self);
    recruit(run, self, false);
    if (run->is_short_handed && !run->runners[ON_WORKER] && !run->runners[BLOCKING])
        note_fault(run);
    pthread_mutex_unlock(&run->lock);
}

static rill_status take_steps(struct run *run, rill_call *call, enum kind kind)
{
    struct worker *self = worker_here(run->rt);
    int64_t now = clock_now(), turn_ends = now + TURN(run->rt);
    bool has_delegated = false;
    pthread_mutex_lock(&run->lock);
    run->starting[kind]--;
    for (struct step step = {STAGES};;) {
        run->was_cancelled |= run_is_cancelled(run);
        bool was_short_handed = run->is_short_handed;
        /* Those items' tasks should not wait behind a long step. */
        has_delegated |= delegate_items(run, self);
        if (has_delegated && !(can_delegate(run) && can_read(run) && suits(run, kind, READ, NULL)))
            turn_ends = 0;
        bool gives_way = now > turn_ends && !was_short_handed && !lacks_worker(run) &&
                         (kind == ON_WORKER || (!waits(run, READ) && !waits(run, WRITE)));
        step = gives_way ? (struct step){STAGES} : take_step(run, kind, step.stage);
        if (step.stage != STAGES) {
            recruit(run, self, step.stage != READ && run->costs[step.stage] < WORTH_SHARING);
            now = perform(run, step, call, now);
            continue;
        }
        run->runners[kind]--;
        recruit(run, self, false);
        if (was_short_handed == run->is_short_handed)
            break;
        run->runners[kind]++; /* nobody else will come */
    }
    pthread_mutex_unlock(&run->lock);
    return RILL_OK;
}

static rill_status run_on_worker(rill_call *call, void *const buffers[], void *run)
{
    (void)buffers;
    return take_steps(run, call, ON_WORKER);
}

static rill_status run_blocking(rill_call *call, void *const buffers[], void *run)
{
    (void)buffers;
    return take_steps(run, call, BLOCKING);
}

rill_status runners_start(struct run *run, struct worker *self)
{
    /* Until a stage has been timed it counts as a long wait, unless there is nothing to it. */
    rill_stage_fn *functions[] = {run->batch.read, run->batch.compute, run->batch.write};
    for (size_t i = 0; i < STAGES; i++) {
        run->costs[i] = functions[i] ? 2 * BRIEF_TASK : 0;
        run->waited[i] = 1;
    }
    budget_init(&run->budget, run->rt);
    run->to_compute_end = &run->to_compute;
    run->to_write_end = &run->to_write;
    run->input_has_ended = !reader_advance(run);
    pthread_mutex_lock(&run->lock);
    rill_status status = add_runner(run, self, kind_for(run, READ, NULL));
    pthread_mutex_unlock(&run->lock);
    return status;
}
