#include "scheduler/submission/replay.h"

#include "base/alloc.h"
#include "scheduler/data/taint.h"
#include "scheduler/execution/finish.h"
#include "scheduler/execution/run.h"
#include "scheduler/submission/submit.h"

#include <stdio.h>
#include <string.h>

/* A task's flag. Every change is a compare-exchange, which releases what the task wrote, or the
 * call that is running it, to whoever loads the flag. From RUNNING on, it tells the hand. */
enum { WAITING, DONE, SUBMITTED, RUNNING };

struct replay {
    struct lease lease; /* first, so that it leads back here */
    struct deal *deal;
    uint64_t first_index;
    const rill_task *tasks; /* these two last only until it is over */
    rill_group *group;
    _Atomic uint64_t present; /* a bit for each hand that has a thread */
    rill_call *calls[MOST_HANDS];
    pthread_mutex_t lock; /* for ending it, and the rest */
    atomic_bool is_over;
    struct failure *refusal;
    _Alignas(CACHE_LINE) _Atomic uint8_t flags[];
};

static void release(struct replay *replay)
{
    if (atomic_fetch_sub(&replay->lease.refs, 1) == 1) {
        deal_release(replay->deal);
        free(replay);
    }
}

/* ---- The lease ---- */

static bool lease_line(struct replay *replay, const rill_access *access)
{
    rill_data *data = access->data;
    struct line *line = &data->line;
    if (data->frozen)
        return access->mode == RILL_READ && data_is_final(data);
    spin_lock(&line->lock);
    bool is_idle = !line->last && line->state == LINE_OPEN && !line->refusal &&
                   !data_is_tainted(data) && atomic_load(&data->valid) == ON_HOST &&
                   !data_mark(data) && !atomic_load(&data->devices.sharer);
    if (is_idle) {
        line->state = LINE_LEASED;
        line->lease = &replay->lease;
        if (access->mode & RILL_WRITE)
            data_note_change(data);
    }
    spin_unlock(&line->lock);
    return is_idle;
}

static void end_leases(struct replay *replay, size_t count)
{
    for (const rill_access *access = replay->deal->data; count-- > 0; access++) {
        struct line *line = &access->data->line;
        spin_lock(&line->lock);
        if (line->state == LINE_LEASED && line->lease == &replay->lease) {
            line->state = LINE_OPEN;
            line->lease = NULL;
        }
        spin_unlock(&line->lock);
    }
    atomic_store(&replay->is_over, true);
}

/* All that it conflicts with has finished, so its accesses are granted at once. */
static void adopt(struct worker *self, rill_group *group, rill_call *call)
{
    lines_lock(call);
    for (size_t i = 0; i < call->n_access; i++)
        line_enter(call->access[i].line, &call->access[i]);
    lines_unlock(call);
    group->unposted++;
    STORE_RELAXED(&self->begun, LOAD_RELAXED(&self->begun) + 1);
}

static void submit_instead(struct worker *self, struct replay *replay, size_t index)
{
    rill_task task = replay->tasks[index];
    task.flags = CALL_QUEUED;
    replay->group->submitted = replay->first_index + index;
    rill_status status = submit_checked_to(
        self, replay->group, &task, &(struct submit_extras){.is_users = true, .has_room = true});
    if (status) {
        submit_refuse(replay->group, &task, status);
        failure_release(replay->refusal);
        replay->refusal = failure_from_last_error();
    }
}

/* In the order of recording: once a task has been taken out, none that follows from it can begin.
 * The group is served by the replay's caller, which leaves it alone until it has had the lock. */
static void break_lease(struct worker *self, struct replay *replay)
{
    const struct deal *deal = replay->deal;
    pthread_mutex_lock(&replay->lock);
    if (!atomic_load(&replay->is_over)) {
        atomic_store(&replay->lease.breaker, self);
        for (size_t index = 0; index < deal->n_tasks; index++) {
            _Atomic uint8_t *flag = &replay->flags[deal->slots[index]];
            uint8_t before = atomic_load(flag);
            while (before != DONE && !atomic_compare_exchange_weak(flag, &before, SUBMITTED)) {
            }
            if (before == WAITING)
                submit_instead(self, replay, index);
            else if (before >= RUNNING)
                adopt(self, replay->group, replay->calls[before - RUNNING]);
        }
        end_leases(replay, deal->n_data);
    }
    pthread_mutex_unlock(&replay->lock);
}

static void break_and_release(struct lease *lease, struct worker *self)
{
    break_lease(self, (struct replay *)lease);
    release((struct replay *)lease);
}

/* ---- One thread's part. Each function is false once the thread should leave. ---- */

struct player {
    struct worker *self;
    struct replay *replay;
    size_t hand;
    rill_call *call; /* used for one task after another */
};

static bool take_seat(struct player *player)
{
    struct replay *replay = player->replay;
    rill_call *call = player->call = replay->calls[player->hand] = worker_new_call(player->self);
    if (!call)
        return false;
    call_init(call, player->self->group, RILL_TASK(.name = NULL));
    STORE_RELAXED(&call->group, replay->group); /* only its address, since it may be gone by now */
    if (replay->deal->most_storage > CALL_STORAGE) {
        if (!(call->heap_storage = alloc_aligned(replay->deal->most_storage, "a task")))
            return false;
        call->parts = HAS_HEAP_STORAGE;
    }
    atomic_fetch_or(&replay->present, UINT64_C(1) << player->hand);
    return true;
}

/* The data may be gone until the task has been taken, so only their addresses are used. */
static void describe(rill_call *call, const struct dealt_task *task, uint64_t first_index)
{
    unsigned char *storage = call->parts ? call->heap_storage : call->storage;
    call->function = task->function;
    call->name = task->name;
    call->index = first_index + task->index;
    call->arg = task->arg_size ? memcpy(storage, task->arg, task->arg_size) : task->arg;
    call->access = (struct access *)(storage + ROUND_UP(task->arg_size, sizeof(void *)));
    call->buffers = (void **)(call->access + task->n_listed);
    call->n_access = task->n_access;
    call->n_buffers = task->n_listed;
    for (size_t i = 0; i < task->n_access; i++) {
        rill_data *data = task->access[i].data;
        call->access[i] =
            (struct access){data, &data->line, call, .mode = (uint8_t)task->access[i].mode};
    }
}

/* Once the lease is broken, the call is in its lines like any other that has run. */
static void finish_adopted(struct player *player)
{
    rill_call *call = player->call;
    player->call = NULL;
    break_lease(player->self, player->replay);
    snprintf(call->kept_name, sizeof call->kept_name, "%s", call->name);
    call->name = call->kept_name;
    if (!(call->parts & HAS_CHILDREN) || group_close(&call->children))
        finish_call(player->self, call);
}

static bool try_to_run(struct player *player, size_t slot)
{
    struct replay *replay = player->replay;
    const struct dealt_task *task = &replay->deal->tasks[slot];
    rill_call *call = player->call;
    uint8_t running = (uint8_t)(RUNNING + player->hand);
    describe(call, task, replay->first_index);
    if (!atomic_compare_exchange_strong(&replay->flags[slot], &(uint8_t){WAITING}, running))
        return true;
    for (size_t i = 0; i < task->n_listed; i++)
        call->buffers[i] = task->listed[i]->host;
    if (run_leased(player->self, call) &&
        atomic_compare_exchange_strong(&replay->flags[slot], &running, DONE))
        return true;
    finish_adopted(player);
    return false;
}

static const uint16_t *first_unfinished(const struct replay *replay, const struct dealt_task *task)
{
    for (const uint16_t *slot = task->after; slot < task->after + task->n_after; slot++)
        if (atomic_load(&replay->flags[*slot]) != DONE)
            return slot;
    return NULL;
}

/* Go on until the task's flag has moved past WAITING, or with `to_the_end` until it is DONE. A task
 * that it waits for is left to its own hand for a while, if that has a thread. */
static bool see_to(struct player *player, size_t slot, bool to_the_end)
{
    struct replay *replay = player->replay;
    const struct dealt_task *tasks = replay->deal->tasks;
    int64_t since = 0, waited = 0;
    for (size_t target = slot, spins = 0;;) {
        uint8_t flag = atomic_load(&replay->flags[slot]);
        if (flag == SUBMITTED || flag == DONE || (flag >= RUNNING && !to_the_end))
            return flag != SUBMITTED;
        const uint16_t *before = first_unfinished(replay, &tasks[target]);
        if (!before && atomic_load(&replay->flags[target]) == WAITING) {
            if (!try_to_run(player, target))
                return false;
            target = slot;
            since = 0;
        } else if (before && atomic_load(&replay->flags[*before]) == WAITING &&
                   (waited > SHORT_TASK ||
                    !(LOAD_RELAXED(&replay->present) >> tasks[*before].hand & 1))) {
            target = *before;
        } else {
            target = slot;
            cpu_relax();
            if (++spins % 16 == 0) {
                int64_t now = clock_now();
                since = since ? since : now;
                waited = MAX(waited, now - since);
            }
            if (waited > SPIN_TIME || LOAD_RELAXED(&replay->is_over))
                return false;
        }
    }
}

/* Its own hand. The caller then sees all the hands to their end. */
static void play(struct worker *self, struct replay *replay, size_t hand)
{
    const struct deal *deal = replay->deal;
    struct player player = {self, replay, hand};
    bool goes_on = take_seat(&player);
    for (size_t i = 0; goes_on && i < (hand == 0 ? deal->n_hands + 1 : 1); i++) {
        const struct hand *next = &deal->hands[(hand + i) % deal->n_hands];
        for (size_t slot = next->begin; goes_on && slot < next->end; slot++)
            goes_on = see_to(&player, slot, i > 0);
    }
    atomic_fetch_and(&replay->present, ~(UINT64_C(1) << hand));
    if (player.call)
        worker_recycle(self, player.call);
}

/* ---- Helpers ---- */

struct invitation {
    struct replay *replay;
    size_t hand;
    struct worker *host;
};

static rill_status help(rill_call *call, void *const buffers[], void *arg)
{
    (void)buffers;
    const struct invitation *invitation = arg;
    if (!atomic_load(&invitation->replay->is_over))
        play(worker_here(LOAD_RELAXED(&call->group)->rt), invitation->replay, invitation->hand);
    return RILL_OK;
}

static void end_help(void *arg, rill_status status)
{
    (void)status;
    const struct invitation *invitation = arg;
    atomic_fetch_sub(&invitation->host->invitations, 1);
    release(invitation->replay);
}

/* Nobody waits for them, so they are in the seat's own group. While the other workers are too busy
 * to take them, no more are added. Neighbouring hands go to neighbours. */
static void invite(struct worker *self, struct replay *replay)
{
    enum { REPLAYS_AHEAD = 4 };
    const struct topology *topology = &self->rt->topology;
    size_t n = replay->deal->n_hands, threads_of_core = self->place->within[SAME_CORE].end -
                                                        self->place->within[SAME_CORE].begin;
    size_t stride = MIN(threads_of_core, topology->n_workers / n);
    if (atomic_load(&self->invitations) > REPLAYS_AHEAD * n)
        return;
    for (size_t hand = 1; hand < n; hand++) {
        struct invitation invitation = {replay, hand, self};
        atomic_fetch_add(&self->invitations, 1);
        atomic_fetch_add(&replay->lease.refs, 1);
        self->group->unposted++;
        if (submit_counted(self, self->group,
                           RILL_TASK(.name = "replay", .cpu = help, .arg = &invitation,
                                     .arg_size = sizeof invitation, .done = end_help,
                                     .flags = CALL_QUIET | CALL_QUEUED | CALL_UNTRACED),
                           (worker_place_index(self) + hand * stride) % topology->n_workers)) {
            self->group->unposted--;
            end_help(&invitation, RILL_ERR_MEMORY);
        }
    }
}

bool replay_dealt(struct worker *self, rill_group *group, const rill_task tasks[],
                  struct deal *deal, rill_status *status)
{
    struct replay *replay = alloc_aligned(sizeof *replay + deal->n_slots, "a replay");
    if (!replay)
        return false;
    *replay =
        (struct replay){{1, NULL, break_and_release},     deal, group->submitted, tasks, group,
                        .lock = PTHREAD_MUTEX_INITIALIZER};
    memset(replay->flags, WAITING, deal->n_slots);
    atomic_fetch_add(&deal->refs, 1);

    size_t leased = 0;
    pthread_mutex_lock(&replay->lock); /* nobody breaks half a lease */
    while (leased < deal->n_data && lease_line(replay, &deal->data[leased]))
        leased++;
    bool is_leased = leased == deal->n_data;
    if (!is_leased)
        end_leases(replay, leased);
    pthread_mutex_unlock(&replay->lock);
    if (is_leased) {
        invite(self, replay);
        play(self, replay, 0);
        break_lease(self, replay); /* usually nothing is left to submit */
        group->submitted = replay->first_index + deal->n_tasks;
        *status = replay->refusal ? failure_report(replay->refusal) : *status;
        failure_release(replay->refusal);
    }
    release(replay);
    return is_leased;
}
