#include "scheduler/execution/spare.h"

#include "scheduler/queues/steal.h"

#define FOR_EACH_REGULAR(seat, rt)                                                             \
    for (struct worker *seat = (rt)->workers; (seat) < (rt)->workers + (rt)->settings.workers; \
         (seat)++)                                                                             \
        if (!(seat)->place->is_spare)

/* An empty seat has the clock of the program's thread that was last there, wherever that is now. */
static struct progress progress_of(const struct worker *seat)
{
    return (struct progress){atomic_load(&seat->finished), LOAD_RELAXED(&seat->sleeper.wakes),
                             clock_read(LOAD_RELAXED(&seat->cpu_clock)),
                             !sleeper_is_idle(&seat->sleeper)};
}

/* One that has been woken may only have run out of work for a while. */
static bool is_blocked(struct progress before, struct progress after)
{
    return before.is_working && after.is_working &&
           after.cpu_time - before.cpu_time < WATCH_TIME / 2 &&
           (after.wakes == before.wakes || after.finished == before.finished);
}

/* `stuck_for` is how long no regular worker has finished a call: they may be spinning. */
static bool are_spares_needed(rill_runtime *rt, int64_t *stuck_for)
{
    if (clock_now() < rt->spares_needed_until)
        return true;
    FOR_EACH_REGULAR (seat, rt)
        seat->watched = progress_of(seat);
    nanosleep(&(struct timespec){.tv_nsec = WATCH_TIME}, NULL);
    *stuck_for += WATCH_TIME;
    FOR_EACH_REGULAR (seat, rt) {
        struct progress now = progress_of(seat);
        if (is_blocked(seat->watched, now))
            return true;
        if (now.finished != seat->watched.finished)
            *stuck_for = 0;
    }
    return *stuck_for >= NAP_LONGEST;
}

/* One that has fallen asleep found every queue empty. */
static bool is_any_out_of_work(const rill_runtime *rt)
{
    FOR_EACH_REGULAR (seat, rt)
        if (sleeper_is_asleep_and_idle(&seat->sleeper))
            return true;
    return false;
}

static void listen_in(struct worker *self, struct sleep_queue *queue)
{
    worker_listen(self, TAKES_NONE, false, false);
    sleep_in_queue(queue, &self->sleeper);
}

static void end_listening(struct worker *self, bool sleeps)
{
    if (sleeps && !atomic_load(&self->rt->stopping))
        sleep_until(&self->sleeper, 0);
    sleep_end(&self->sleeper);
}

static rill_call *keep_watch(struct worker *self)
{
    rill_runtime *rt = self->rt;
    rill_call *call = NULL;
    int64_t stuck_for = 0;
    for (bool is_needed = clock_now() < rt->spares_needed_until;;
         is_needed = are_spares_needed(rt, &stuck_for)) {
        listen_in(self, &rt->sleepers.on_watch);
        call = is_needed ? ready_take(self, THEFT_ANY) : NULL;
        end_listening(self, is_needed ? !call : is_any_out_of_work(rt));
        if (call || atomic_load(&rt->stopping))
            break;
    }
    if (clock_now() >= rt->spares_needed_until)
        rt->spares_needed_until = clock_now() + SPARES_STAY;
    return call;
}

rill_call *spare_await_call(struct worker *self)
{
    rill_runtime *rt = self->rt;
    for (bool is_on_watch = false; !is_on_watch;) {
        if (atomic_load(&rt->stopping))
            return NULL;
        listen_in(self, &rt->sleepers.off_watch);
        is_on_watch = !atomic_exchange(&rt->has_watcher, true);
        end_listening(self, !is_on_watch);
    }
    rill_call *call = keep_watch(self);
    atomic_store(&rt->has_watcher, false);
    wake_one(&rt->sleepers.off_watch);
    return call;
}
