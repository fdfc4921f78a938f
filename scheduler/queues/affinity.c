#include "scheduler/queues/affinity.h"

#include "scheduler/data/data.h"
#include "scheduler/tasks/call.h"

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

/* A line that is written must leave the other cache, and not just be shared with it. */
static size_t weight_of(const struct access *access)
{
    size_t bytes = MIN(access->data->bytes, PTRDIFF_MAX / 2 / MAX_ACCESSES);
    return access->mode & RILL_WRITE ? bytes + bytes / 2 : bytes;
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
        int writer = LOAD_RELAXED(&a->data->writer) - 1, home = LOAD_RELAXED(&a->data->home);
        if (writer != NO_WORKER && counts_for_worker(call, a))
            cast(&worker, writer, weight_of(a));
        if (home >= 0)
            cast(&domain, home, weight_of(a));
    }
    /* The first seat is empty whenever the program is busy with something else. */
    if (worker.lead && (worker.leader > 0 || LOAD_RELAXED(&rt->workers->taken)))
        return (struct affinity){worker.leader, rt->topology.places[worker.leader].domain,
                                 (int64_t)MIN(worker.lead, CACHED_MOST) / MOVE_SPEED};
    return (struct affinity){NO_WORKER, domain.lead ? domain.leader : self->domain};
}

/* What no cache can hold is better read at home than by whoever happened to steal it. */
void affinity_note_run(const struct worker *self, const rill_call *call)
{
    for (const struct access *a = call->access; a < call->access + call->n_access; a++) {
        if (!(a->mode & RILL_WRITE))
            continue;
        int home = LOAD_RELAXED(&a->data->home);
        bool is_away = home >= 0 && home != self->domain && a->data->bytes > CACHED_MOST;
        uint16_t writer = counts_for_worker(call, a) && !is_away && !worker_is_guest(self) &&
                                  !self->place->is_spare
                              ? (uint16_t)(self->index + 1)
                              : 0;
        if (LOAD_RELAXED(&a->data->writer) != writer)
            STORE_RELAXED(&a->data->writer, writer);
    }
}
