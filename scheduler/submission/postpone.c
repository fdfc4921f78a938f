#include "scheduler/submission/postpone.h"

#include "scheduler/data/data.h"
#include "scheduler/queues/ready.h"

static bool allocates(const rill_data *data, uint32_t mode)
{
    return mode & RILL_WRITE && data->kind == DATA_OWNED && data->bytes >= BACKLOG_LEAST &&
           !LOAD_RELAXED(&data->valid);
}

bool postpone_suits(const rill_task *task)
{
    bool suits = false;
    for (size_t i = 0; i < task->n_access; i++)
        suits |= allocates(task->access[i].data, task->access[i].mode);
    return suits && !(task->flags & (RILL_EAGER | CALL_EAGER | CALL_TENTATIVE));
}

static bool others_are_busy(struct worker *self)
{
    rill_runtime *rt = self->rt;
    bool busy = ready_any(rt);
    FOR_EACH_WORKER (worker, rt->workers)
        busy |=
            worker != self && atomic_load(&worker->taken) && !sleeper_is_asleep(&worker->sleeper);
    return busy;
}

/* False if it is in vain: the data are being kept, or are waiting for a task in this lane. */
static bool await_a_release(struct worker *self, size_t held)
{
    struct memory *memory = &self->rt->memory;
    int64_t start = clock_now(), busy_at = start, now = start;
    bool is_released = false;
    while (!is_released && now - busy_at < LIMIT_PATIENCE && now - start < MEMORY_PATIENCE) {
        worker_listen(self, TAKES_NONE, true, false);
        sleep_on_key(&self->rt->sleepers, &self->sleeper, memory);
        if (!(is_released = account_bytes(&memory->postponed) < held))
            sleep_until(&self->sleeper, now + LIMIT_PATIENCE / 4);
        sleep_end(&self->sleeper);
        now = clock_now();
        if (!is_released && atomic_load(&memory->backlog) && others_are_busy(self))
            busy_at = now;
    }
    return account_bytes(&memory->postponed) < held;
}

static void serve(struct worker *self, rill_call *call)
{
    struct memory *memory = &self->rt->memory;
    size_t held, usual = self->rt->backlog_limit / POSTPONED_SHARE;
    while ((held = account_bytes(&memory->postponed)) > MAX(usual, memory->postponed_leeway))
        if (!await_a_release(self, held))
            memory->postponed_leeway = 2 * held;
    memory->postponed_leeway = MIN(memory->postponed_leeway, 2 * held);
    for (const struct access *a = call->access; a < call->access + call->n_access; a++)
        if (allocates(a->data, a->mode))
            data_put_on_account(a->data, &memory->postponed);
    call->steps &= ~STEP_POSTPONE;
    ready_add(self, call);
}

const struct lane_service postponed_service = {"postponed", serve};
