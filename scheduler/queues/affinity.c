#include "scheduler/queues/affinity.h"

#include "scheduler/tasks/halos.h"

/* A weighted majority vote, which needs no table of candidates. */
struct vote {
    int leader;
    size_t lead;
};

static void cast(struct vote *vote, int candidate, size_t weight)
{
    if (candidate == vote->leader)
        vote->lead += weight;
    else if (weight > vote->lead)
        *vote = (struct vote){candidate, weight - vote->lead};
    else
        vote->lead -= weight;
}

/* What is overwritten is older than what is read. If it weighed more, a block that has changed
 * hands would go back and forth for ever, to wherever each of its two buffers was written. */
static size_t weight_of(const struct access *access)
{
    size_t bytes = MIN(access->data->bytes, PTRDIFF_MAX / 2 / MAX_ACCESSES);
    return (access->mode & RILL_READ ? bytes : 0) +
           (access->mode & RILL_WRITE ? bytes - bytes / 4 : 0);
}

static int64_t move_time_of(size_t bytes)
{
    return (int64_t)MIN(bytes, CACHED_MOST) / MOVE_SPEED;
}

/* An op's parts go to their own workers, and a reducer has bytes of its own. */
static bool counts_for_worker(const rill_call *call, const struct access *access)
{
    return !(call->options & (CALL_OP | CALL_SEES_TO_MARKS | CALL_HOLD)) &&
           access->mode != RILL_REDUCE && access->data->bytes >= AFFINITY_LEAST;
}

struct affinity affinity_of(const struct worker *self, const rill_call *call)
{
    const rill_runtime *rt = self->rt;
    struct vote worker = {NO_WORKER}, domain = {self->domain};
    for (const struct access *a = call->access; a < call->access + call->n_access; a++) {
        if (access_is_to_edges(a)) /* too few of its bytes are read to count */
            continue;
        int writer = LOAD_RELAXED(&a->data->writer) - 1, home = LOAD_RELAXED(&a->data->home);
        if (writer != NO_WORKER && counts_for_worker(call, a))
            cast(&worker, writer, weight_of(a));
        if (home >= 0)
            cast(&domain, home, weight_of(a));
    }
    /* The first seat is empty whenever the program is busy with something else. */
    if (worker.lead && (worker.leader > 0 || LOAD_RELAXED(&rt->workers->taken)))
        return (struct affinity){worker.leader, rt->topology.places[worker.leader].domain,
                                 move_time_of(worker.lead)};
    return (struct affinity){NO_WORKER, domain.lead ? domain.leader : self->domain};
}

/* A long lull is a pause in the program, or else has been time enough for a theft. */
void affinity_note_lull(struct worker *self, int64_t start)
{
    int64_t now = clock_now(), before = LOAD_RELAXED(&self->slack);
    int64_t kept = MAX(before - (start - self->lull_ended) / SLACK_SHARE, 0);
    STORE_RELAXED(&self->slack, now - start < 2 * SPIN_TIME ? kept + now - start : 0);
    self->lull_ended = now;
}

/* Who should count as the writer of what the call writes: this worker, or one that wrote some of
 * its input and has had more time to spare than a move costs. */
static const struct worker *heir_of(const struct worker *self, const rill_call *call)
{
    for (const struct access *a = call->access; a < call->access + call->n_access; a++) {
        int writer = LOAD_RELAXED(&a->data->writer) - 1;
        if (a->mode != RILL_READ || writer == NO_WORKER || (size_t)writer == self->index)
            continue;
        struct worker *other = &self->rt->workers[writer];
        if (other->domain == self->domain &&
            LOAD_RELAXED(&other->slack) > 2 * move_time_of(a->data->bytes)) {
            STORE_RELAXED(&other->slack, 0);
            return other;
        }
    }
    return self;
}

/* What no cache can hold is better read at home than by whoever happened to steal it. */
void affinity_note_run(const struct worker *self, const rill_call *call)
{
    const struct worker *heir = NULL;
    for (const struct access *a = call->access; a < call->access + call->n_access; a++) {
        if (!(a->mode & RILL_WRITE))
            continue;
        int home = LOAD_RELAXED(&a->data->home);
        bool is_away = home >= 0 && home != self->domain && a->data->bytes > CACHED_MOST;
        uint16_t writer = 0;
        if (counts_for_worker(call, a) && !is_away && !worker_is_guest(self) &&
            !self->place->is_spare) {
            heir = heir ? heir : heir_of(self, call);
            writer = (uint16_t)(heir->index + 1);
        }
        if (LOAD_RELAXED(&a->data->writer) != writer)
            STORE_RELAXED(&a->data->writer, writer);
    }
}
