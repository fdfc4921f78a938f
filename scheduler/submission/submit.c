#include "scheduler/submission/submit.h"

#include "base/alloc.h"
#include "base/sized.h"
#include "scheduler/data/taint.h"
#include "scheduler/execution/run.h"
#include "scheduler/queues/lane.h"
#include "scheduler/queues/ready.h"
#include "scheduler/submission/room.h"
#include "scheduler/tasks/check.h"
#include "scheduler/tasks/halos.h"
#include "scheduler/tasks/record.h"
#include "scheduler/tasks/store.h"

#include <string.h>

ASSERT_NO_TAIL_PADDING(rill_task, annotation);

/* ---- Checking ---- */

static bool mode_is_valid(uint32_t mode)
{
    enum {
        VALID = 1 << RILL_READ | 1 << RILL_WRITE | 1 << RILL_READ_WRITE | 1 << RILL_COMMUTE |
                1 << RILL_REDUCE
    };
    return mode <= RILL_REDUCE && VALID >> mode & 1;
}

static COLD rill_status explain_access(const rill_runtime *rt, const rill_access *access,
                                       size_t index)
{
    const rill_data *data = access->data;
    if (!data)
        return fail_null("the datum of access %zu is NULL", index);
    if (!mode_is_valid(access->mode))
        return rill_fail(RILL_ERR_INVALID, "access %zu has the unknown mode %u", index,
                         (unsigned)access->mode);
    return rill_fail(RILL_ERR_INVALID, "access %zu: %s %s", index, DATA_TEXT(data),
                     data->rt != rt ? "belongs to another runtime"
                     : data->frozen ? "is a tensor's, and can only be read"
                                    : "has no reduction; see rill_data_reduce_by()");
}

static ALWAYS_INLINE bool access_is_sound(const rill_runtime *rt, const rill_access *access)
{
    const rill_data *data = access->data;
    uint32_t mode = access->mode;
    return data && data->rt == rt &&
           (mode == RILL_READ || (mode_is_valid(mode) && !data->frozen &&
                                  (mode != RILL_REDUCE || data->reduction.combine)));
}

static ALWAYS_INLINE rill_status check_accesses(const rill_runtime *rt, const rill_task *task,
                                                bool stops_at_halo)
{
    for (size_t i = 0; i < task->n_access; i++) {
        if (UNLIKELY(!access_is_sound(rt, &task->access[i])))
            return explain_access(rt, &task->access[i], i);
        if (stops_at_halo && UNLIKELY(task->access[i].data->kind == DATA_HALO))
            return SUBMIT_HAS_HALO;
    }
    return RILL_OK;
}

static ALWAYS_INLINE rill_status check_task(const rill_runtime *rt, const rill_task *task,
                                            bool stops_at_halo)
{
    if (UNLIKELY(!task->cpu && !task->variant))
        return rill_fail(RILL_ERR_INVALID, "it has no function");
    if (UNLIKELY(task->flags & ~(uint32_t)CALL_PUBLIC_FLAGS))
        return rill_fail(RILL_ERR_UNSUPPORTED, "its flags 0x%x are unknown", (unsigned)task->flags);
    if (UNLIKELY(task->n_access > MAX_ACCESSES || task->arg_size > MAX_ARG_SIZE))
        return rill_fail(
            RILL_ERR_LIMIT,
            "it has %zu accesses and %zu bytes of argument; the limits are %zu and %zu",
            task->n_access, task->arg_size, MAX_ACCESSES, MAX_ARG_SIZE);
    if (UNLIKELY(task->arg_size && !task->arg))
        return rill_fail(RILL_ERR_INVALID, "its argument of %zu bytes is NULL", task->arg_size);
    if (UNLIKELY(task->n_access && !task->access))
        return rill_fail(RILL_ERR_INVALID, "its list of %zu accesses is NULL", task->n_access);
    return check_accesses(rt, task, stops_at_halo);
}

rill_status submit_check_task(const rill_runtime *rt, const rill_task *task)
{
    return check_task(rt, task, false);
}

rill_status submit_check_up_to_halo(const rill_runtime *rt, const rill_task *task)
{
    return check_task(rt, task, true);
}

struct line *submit_line_for(rill_call *parent, rill_data *data, unsigned mode)
{
    if (!parent || data->shared)
        return &data->line;
    struct access *held = call_access(parent, data);
    if (!held && parent->parts & HAS_ID && data->creator == parent->id)
        return &data->line;
    if (!held || ((held->mode == RILL_READ || held->mode == RILL_REDUCE) && mode != held->mode)) {
        rill_fail(RILL_ERR_INVALID, "its parent \"%s\" %s %s", parent->name,
                  held ? "has a weaker access to" : "neither named nor created", DATA_TEXT(data));
        return NULL;
    }
    if (!held->nested && (held->nested = alloc_zeroed(1, sizeof *held->nested, "a child task")))
        held->nested->bytes = held->partial;
    return held->nested;
}

/* ---- Building the call ---- */

static int by_datum(const void *a, const void *b)
{
    uintptr_t x = (uintptr_t)((const struct access *)a)->data;
    uintptr_t y = (uintptr_t)((const struct access *)b)->data;
    return (x > y) - (x < y);
}

static ALWAYS_INLINE void sort_accesses(struct access sorted[], const rill_access list[], size_t n)
{
    enum { FEW = 16 }; /* up to here, insertion is quicker */
    for (size_t i = 0; i < n; i++) {
        size_t hole = i;
        for (; n <= FEW && hole > 0 && (uintptr_t)sorted[hole - 1].data > (uintptr_t)list[i].data;
             hole--) {
            sorted[hole].data = sorted[hole - 1].data;
            sorted[hole].mode = sorted[hole - 1].mode;
        }
        sorted[hole].data = list[i].data;
        sorted[hole].mode = (uint8_t)list[i].mode;
    }
    if (UNLIKELY(n > FEW))
        qsort(sorted, n, sizeof *sorted, by_datum);
}

static ALWAYS_INLINE rill_status set_accesses(rill_call *call, const rill_task *task,
                                              rill_call *parent)
{
    struct access *access = call->access;
    size_t n = task->n_access, kept = 0;
    sort_accesses(access, task->access, n);
    for (size_t i = 0; i < n; i++) {
        call->buffers[i] = task->access[i].data;
        rill_data *data = access[i].data;
        unsigned mode = access[i].mode;
        for (; i + 1 < n && UNLIKELY(access[i + 1].data == data); i++) {
            call->buffers[i + 1] = task->access[i + 1].data;
            if (access[i + 1].mode != mode) /* mixed with anything, the loose modes are ordered */
                mode = (mode | access[i + 1].mode) & RILL_READ_WRITE;
        }
        struct line *line = parent ? submit_line_for(parent, data, mode) : &data->line;
        if (UNLIKELY(!line))
            return last_error()->status;
        if (UNLIKELY(mode > RILL_READ_WRITE))
            call->steps |= mode == RILL_COMMUTE ? STEP_COMMUTE : STEP_REDUCE;
        call->parts |= data->bytes >= AFFINITY_LEAST ? HAS_LARGE_DATA : 0;
        access[kept++] =
            (struct access){.data = data, .line = line, .call = call, .mode = (uint8_t)mode};
    }
    call->n_access = (uint32_t)kept;
    call->n_buffers = (uint32_t)n;
    return RILL_OK;
}

/* Storage holds the argument, the accesses, the buffers and the name, in that order. */
static ALWAYS_INLINE rill_status set_storage(rill_call *call, const rill_task *task)
{
    size_t arg_bytes = ROUND_UP(task->arg_size, sizeof(void *));
    size_t list_bytes = task->n_access * (sizeof(struct access) + sizeof(void *));
    size_t name_length = task->name ? strnlen(task->name, MAX_NAME) : 0;
    size_t bytes = arg_bytes + list_bytes + name_length + 1;
    unsigned char *storage = call->storage;
    if (UNLIKELY(bytes > CALL_STORAGE)) {
        if (!(storage = call->heap_storage = alloc_aligned(bytes, "a task")))
            return RILL_ERR_MEMORY;
        call->parts |= HAS_HEAP_STORAGE;
    }
    call->arg = task->arg_size ? memcpy(storage, task->arg, task->arg_size) : task->arg;
    call->access = (struct access *)(storage + arg_bytes);
    call->buffers = (void **)(call->access + task->n_access);
    if (task->name) {
        char *name = memcpy(storage + arg_bytes + list_bytes, task->name, name_length);
        name[name_length] = '\0';
        call->name = name;
    }
    return RILL_OK;
}

/* ---- Entering the lines ---- */

/* The caller takes wrapped memory back by waiting for groups, so a call that has none of its own
 * joins that of an unfinished call before it. The line's lock keeps that group from ending. */
static COLD bool follow_into_group(rill_call *call)
{
    for (size_t i = 0; i < call->n_access; i++) {
        const struct access *last = call->access[i].line->last;
        if (call->access[i].data->lent && last) {
            rill_group *group = LOAD_RELAXED(&last->call->group);
            atomic_fetch_add(&group->posted, GROUP_UNIT);
            call_join_group(call, group);
            call->access[i].followers = last->followers + 1;
            return true;
        }
    }
    return false;
}

/* With the lock held: a reference to the line's lease, unless this thread is breaking that. */
static struct lease *anothers_lease(const struct worker *self, const struct line *line)
{
    if (line->state != LINE_LEASED || atomic_load(&line->lease->breaker) == self)
        return NULL;
    atomic_fetch_add(&line->lease->refs, 1);
    return line->lease;
}

/* With the locks held, which this drops meanwhile. */
static COLD void break_leases(struct worker *self, const rill_call *call)
{
    for (size_t i = 0; i < call->n_access;) {
        struct lease *lease = anothers_lease(self, call->access[i++].line);
        if (lease) {
            lines_unlock(call);
            lease->break_and_release(lease, self);
            lines_lock(call);
            i = 0;
        }
    }
}

/* Sets `blocked` if the call now belongs to its lines. */
static ALWAYS_INLINE rill_status enter_lines(struct worker *self, rill_call *call,
                                             rill_group *group, bool *blocked)
{
    struct access *begin = call->access, *end = begin + call->n_access;
    bool unusual = call->options & CALL_SEES_TO_MARKS;
    for (struct access *access = begin; access < end; access++) {
        spin_lock(&access->line->lock);
        unusual |= access->line->state != LINE_OPEN || access->line->refusal ||
                   data_version_is_known(access->data) || data_is_tainted(access->data);
    }
    if (UNLIKELY(unusual))
        break_leases(self, call);
    rill_status status = UNLIKELY(unusual) ? lines_meet_unusual(call) : RILL_OK;
    if (UNLIKELY(status)) {
        lines_unlock(call);
        return status;
    }
    if (!UNLIKELY(call->options & CALL_FOLLOWS) || group->parent || !follow_into_group(call))
        group->unposted++;
    STORE_RELAXED(&self->begun, LOAD_RELAXED(&self->begun) + 1);

    uint32_t pending = !!(call->options & CALL_TENTATIVE);
    for (struct access *access = begin; access < end; access++)
        pending += !line_enter(access->line, access);
    if (UNLIKELY(call->parts & HAS_TRACE)) {
        history_enter(self, call);
        call->traced.ready *= !pending;
    }
    /* Pairs with the pin in queues/needs.c; everyone else comes through a line's lock. */
    atomic_store_explicit(&call->state, pending, memory_order_release);
    /* The call cannot finish until the last of these locks is free. */
    for (struct access *access = begin; access < end; access++)
        spin_unlock(&access->line->lock);
    *blocked = pending > 0;
    return RILL_OK;
}

/* ---- Submitting ---- */

/* Of a ready task. */
static ALWAYS_INLINE bool should_run_at_once(struct worker *self, const rill_task *task,
                                             const rill_group *group, unsigned cost)
{
    /* Only a wait can move to a new stack. */
    if (UNLIKELY(task->flags))
        return (self->depth == 0 || !worker_lacks_stack(self)) &&
               (task->flags & CALL_EAGER ||
                ((task->flags & (RILL_BLOCKING | RILL_EAGER)) == RILL_EAGER &&
                 self->depth < MAX_INLINE_DEPTH));
    if (!(cost & COST_TINY) || task->priority)
        return false;
    if (self->depth > 0 && (!self->current || group->parent != self->current || /* not its child */
                            self->depth >= MAX_INLINE_DEPTH || worker_lacks_stack(self)))
        return false;
    return !(cost & COST_SPAWNS) || deque_length(&self->deque) >= SURPLUS_FOR_THIEVES;
}

static COLD rill_status submit_postponed(struct worker *self, rill_group *group,
                                         const rill_task *task, const struct submit_extras *extras)
{
    rill_task postponed = *task;
    postponed.flags |= CALL_POSTPONED;
    return submit_checked_to(self, group, &postponed, extras);
}

rill_status submit_checked_to(struct worker *self, rill_group *group, const rill_task *task,
                              const struct submit_extras *extras)
{
    rill_runtime *rt = self->rt;
    bool is_auto = extras && extras->device && lane_of(extras->device)->slot == AUTO_SLOT;
    bool is_users = !extras || extras->is_users;
    rill_device *device = extras && !is_auto ? extras->device : NULL;
    unsigned cost = task->flags & (CALL_EAGER | CALL_QUEUED) ? 0 : cost_of(&rt->costs, task->cpu);
    rill_status status =
        extras && extras->has_room ? RILL_OK : room_make(self, group, task, device, cost);
    if (UNLIKELY(status))
        return status == ROOM_LATER ? submit_postponed(self, group, task, extras) : status;
    rill_call *call = worker_new_call(self);
    if (UNLIKELY(!call))
        return RILL_ERR_MEMORY;
    if (self->n_free)
        call_prefetch(self->free_calls, task->n_access);
    for (size_t i = 0; i < MIN(task->n_access, FEW_ACCESSES); i++)
        prefetch(&task->access[i].data->line);
    call_init(call, group, task);
    if (device) {
        call->steps |= STEP_DEVICE;
        call->device = device;
    }
    if (extras && extras->call) {
        STORE_RELAXED(&call->hold.is_decided, false);
        *extras->call = call;
    }

    bool blocked = false;
    status = set_storage(call, task);
    if (!status && task->n_access)
        status = set_accesses(call, task, group->parent);
    else
        call->n_access = call->n_buffers = 0;
    if (UNLIKELY(is_watched(rt)) && !status) {
        if (is_recording(rt) && !(task->flags & CALL_TENTATIVE)) /* it may never have been there */
            trace_submit(self, call, task->annotation, extras ? extras->notes : NULL);
        status = rt->settings.check && is_users ? check_lend(group, call) : RILL_OK;
    }
    if (UNLIKELY(extras) && extras->with_halos && !status)
        halos_set_reach(call, extras->with_halos);
    if (extras && (call->placing = extras->placing)) {
        call->parts |= HAS_PLACING;
        call->steps |= is_auto ? STEP_AUTO : 0;
    }
    if (UNLIKELY(status || (status = enter_lines(self, call, group, &blocked)))) {
        call->parts &= ~HAS_PLACING; /* that is still the caller's */
        worker_recycle(self, call);
        return status;
    }
    group->submitted += is_users;
    if (blocked) {
        self->last_blocked = call;
        return RILL_OK;
    }
    if (!device && LOAD_RELAXED(&call->group) == group &&
        should_run_at_once(self, task, group, cost))
        run_at_once(self, call, cost);
    else
        ready_add(self, call);
    return RILL_OK;
}

rill_status submit_to(struct worker *self, rill_group *group, const rill_task *task,
                      const struct submit_extras *extras)
{
    rill_status status = task->flags & CALL_LOOKS ? RILL_OK : check_accesses(self->rt, task, false);
    return status ? status : submit_checked_to(self, group, task, extras);
}

/* Everything but counting it in its group, and queueing it. */
static rill_call *begin_beside(struct worker *self, rill_group *group, const rill_task *task)
{
    rill_call *call = worker_new_call(self);
    if (!call)
        return NULL;
    call_init(call, group, task);
    call->arg = task->arg_size ? memcpy(call->storage, task->arg, task->arg_size) : task->arg;
    call->access = (struct access *)call->storage;
    call->n_access = call->n_buffers = 0;
    if (is_recording(self->rt))
        trace_submit(self, call, NULL, NULL);
    STORE_RELAXED(&self->begun, LOAD_RELAXED(&self->begun) + 1);
    return call;
}

rill_status submit_beside(struct worker *self, rill_group *group, const rill_task *task)
{
    rill_call *call = begin_beside(self, group, task);
    if (!call)
        return RILL_ERR_MEMORY;
    atomic_fetch_add(&group->posted, GROUP_UNIT);
    ready_add(self, call);
    return RILL_OK;
}

rill_status submit_counted(struct worker *self, rill_group *group, const rill_task *task,
                           size_t worker)
{
    rill_call *call = begin_beside(self, group, task);
    if (call)
        ready_offer(self, call, worker);
    return call ? RILL_OK : RILL_ERR_MEMORY;
}

rill_status submit_placed(rill_runtime *rt, const rill_task *task,
                          const struct submit_extras *extras)
{
    struct visit visit;
    struct worker *self = worker_enter(rt, &visit, task->name);
    rill_status status = last_error()->status;
    if (self) {
        status = submit_to(self, submit_own_group(self), task, extras);
        worker_leave(self, &visit);
        if (status)
            rill_fail(status, "%s: %s", task->name, rill_last_error());
    }
    if (status)
        free(extras->placing);
    if (status && task->done)
        task->done(task->arg, status);
    return status;
}

/* Later readers must not take the old bytes for this task's result. */
static void mark_unwritten(rill_group *group, const rill_task *task, struct failure *failure)
{
    for (size_t i = 0; task->access && task->n_access <= MAX_ACCESSES && i < task->n_access; i++) {
        const rill_access *access = &task->access[i];
        if (!access_is_sound(group->rt, access) || !(access->mode & RILL_WRITE))
            continue;
        struct line *line = submit_line_for(group->parent, access->data, access->mode);
        if (!line)
            continue;
        struct worker *self = worker_here(group->rt);
        spin_lock(&line->lock);
        if (self)
            break_leases(self,
                         &(rill_call){.n_access = 1, .access = &(struct access){.line = line}});
        if (!line->refusal && (line->state == LINE_OPEN || line->state == LINE_LEASED))
            line->refusal = failure_retain(failure);
        data_note_change(access->data);
        spin_unlock(&line->lock);
    }
}

COLD rill_status submit_refuse(rill_group *group, const rill_task *task, rill_status status)
{
    const char *name = task_name(task);
    rill_fail(status, "task \"%.*s\" was refused: %s", MAX_NAME, name, rill_last_error());
    struct last_error cause = *last_error();
    if (group) {
        struct failure *failure = failure_from_last_error();
        mark_unwritten(group, task, failure);
        group_add_failure(group, group->submitted++, name, failure, false);
        failure_release(failure);
    }
    if (task->event)
        *task->event = NULL;
    if (task->done)
        task->done(task->arg, status);
    return rill_fail(status, "%s", cause.message);
}

rill_group *submit_group_for(struct worker *self, rill_group *group)
{
    rill_call *current = self->current;
    if (!current || !UNLIKELY(group->parent != current))
        return group;
    /* The group is busy serving another thread; and these are this task's children in any case. */
    if (group_holds(group, current))
        return call_children(current);
    STORE_RELAXED(&group->submitter, worker_task_id(self));
    return group;
}

size_t submit_directly(struct worker *self, rill_group *group, const rill_task tasks[],
                       size_t count)
{
    unsigned cost = cost_of(&self->rt->costs, tasks->cpu);
    return !tasks->flags && should_run_at_once(self, tasks, group, cost)
               ? run_directly(self, group, tasks, count, cost)
               : 0;
}
