#include "scheduler/api/runtime.h"

#include "base/alloc.h"
#include "scheduler/api/sanitize.h"
#include "scheduler/api/settings.h"
#include "scheduler/api/trace.h"
#include "scheduler/devices/chooser.h"
#include "scheduler/devices/copies.h"
#include "scheduler/devices/registry.h"
#include "scheduler/devices/residence.h"
#include "scheduler/execution/lend.h"
#include "scheduler/execution/wait.h"
#include "scheduler/queues/mailbox.h"
#include "scheduler/submission/hold.h"
#include "scheduler/submission/postpone.h"
#include "scheduler/submission/room.h"
#include "scheduler/tasks/record.h"
#include "scheduler/tasks/settle.h"
#include "scheduler/tasks/store.h"
#include "scheduler/topology/quota.h"
#include "scheduler/workers/fibers.h"

#include <rill/storage.h>
#include <rill/trace.h>
#include <string.h>

/* One allocation holds the runtime and the upper folders' parts, which it only points to. */
struct whole_runtime {
    rill_runtime rt;
    struct call_store calls;
    struct lane blocking, postponed;
    max_align_t above[];
};

static void after_fork(void)
{
    atomic_fetch_add(&process_generation, 1);
    this_thread.seat = NULL;
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, after_fork);
}

static void destroy(rill_runtime *rt)
{
    rt->end_above(rt->above);
    devices_free(rt);
    memory_free(&rt->memory);
    topology_free(&rt->topology);
    settings_free(&rt->settings);
    failure_release(rt->unseen);
    free(rt);
}

static rill_status equip(struct worker *seat)
{
    struct equipment {
        rill_group group;
        struct mailbox inbox, sent;
    } *ours = alloc_aligned(sizeof *ours, "a worker");
    if (!ours)
        return RILL_ERR_MEMORY;
    *ours = (struct equipment){.inbox.best = MAILBOX_EMPTY, .sent.best = MAILBOX_EMPTY};
    group_init(seat->group = &ours->group, seat->rt, NULL);
    seat->inbox = &ours->inbox;
    seat->sent = &ours->sent;
    return RILL_OK;
}

static void unequip(struct worker *seat)
{
    if (!seat->group)
        return;
    failure_release(group_dissolve(seat->group));
    free(seat->inbox->heap);
    free(seat->sent->heap);
    free(seat->group);
}

static void watch_pool(void *rt)
{
    lane_watch_pool(((rill_runtime *)rt)->blocking);
}

static void see_to_children(struct worker *self, rill_call *parent)
{
    room_repay(self, parent);
    if (parent->children.on_devices)
        residence_recall_children(self, parent);
}

static rill_status open_mailboxes(rill_runtime *rt)
{
    size_t count = rt->topology.n_domains;
    rt->mailboxes = alloc_aligned(count * sizeof *rt->mailboxes, "the runtime");
    for (size_t i = 0; rt->mailboxes && i < count; i++)
        rt->mailboxes[i] = (struct mailbox){.best = MAILBOX_EMPTY};
    return rt->mailboxes ? RILL_OK : RILL_ERR_MEMORY;
}

static rill_status open_runtime(rill_runtime *rt, const rill_options *options,
                                rill_backend_entry_fn *cpu_backend)
{
    rill_options *settings = &rt->settings;
    rill_status status = settings_read(settings, options);
    struct quota quota =
        quota_read("/proc/self/cgroup", "/sys/fs/cgroup", MAX(settings->sharers, 1));
    pthread_sigmask(SIG_BLOCK, NULL, &rt->signal_mask);
    if (!settings->memory && quota.memory != SIZE_MAX) {
        settings->memory = quota.memory - quota.memory / 4; /* the rest is the program's */
        rt->memory_is_soft = true;
    }
    if (status || (status = topology_load(&rt->topology, settings->workers, quota.cpus,
                                          settings->keep_affinity)))
        return status;
    if ((status = memory_init(&rt->memory, &rt->topology,
                              settings->memory ? settings->memory : SIZE_MAX, watch_pool, rt)) ||
        (status = sanitize_runtime(rt)))
        return status;
    rt->memory.logs = settings->allocator && settings->allocator->log;
    settings->workers = rt->topology.n_workers;
    if (!settings->window)
        settings->window = MAX(WINDOW_LEAST, WINDOW_PER_WORKER * settings->workers);
    room_init(rt);
    STORE_RELAXED(&rt->watched, has_checks(rt));

    if ((status = open_mailboxes(rt)) || (status = workers_create(rt)) ||
        (status = devices_open_cpu(rt, cpu_backend)))
        return status;
    rt->default_device = rill_device_find(rt, settings->device ? settings->device : "cpu");
    if (!rt->default_device)
        return last_error()->status;
    /* The trace comes last, so that a refused setting leaves no file behind. */
    if (settings->trace && (status = rill_trace_start(rt, settings->trace)))
        return status;
    return workers_start(rt, wait_for_work);
}

/* Undo as much of open_runtime() as was done. No call is in flight. */
static rill_status close_runtime(rill_runtime *rt)
{
    while (atomic_load(&rt->completing))
        sched_yield();
    workers_stop(rt);
    lane_stop(rt->postponed);
    lane_stop(rt->blocking);
    devices_close(rt);
    trace_machine(rt);
    rill_status status = recorder_close(&rt->recorder);
    atomic_store(&rt->generation, 0);
    FOR_EACH_WORKER (seat, rt->workers)
        unequip(seat);
    workers_free(rt);
    fibers_free(rt->fibers);
    call_store_free(rt->calls);
    for (size_t i = 0; rt->mailboxes && i < rt->topology.n_domains; i++)
        free(rt->mailboxes[i].heap);
    free(rt->mailboxes);
    memory_close(&rt->memory);
    return status;
}

rill_runtime *runtime_new(const rill_options *options, rill_backend_entry_fn *cpu_backend,
                          size_t above, void (*end_above)(void *))
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);

    struct whole_runtime *whole = alloc_aligned(sizeof *whole + above, "the runtime");
    if (!whole)
        return NULL;
    memset(whole, 0, sizeof *whole + above);
    rill_runtime *rt = &whole->rt;
    *rt = (rill_runtime){
        .generation = atomic_load(&process_generation),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .device_lock = PTHREAD_MUTEX_INITIALIZER,
        .search_lock = PTHREAD_MUTEX_INITIALIZER,
        .calls = &whole->calls,
        .blocking = &whole->blocking,
        .postponed = &whole->postponed,
        .upcalls = {destroy, equip, worker_task_id, copies_discard, residence_forget,
                    chooser_note_queued, chooser_place, chooser_note_run, see_to_children},
        .above = whole->above,
        .end_above = end_above,
    };
    runtime_count_references(rt);
    recorder_init(&rt->recorder);
    lane_init(rt->blocking, rt, &blocking_service, &rt->memory.pool, MAX_BLOCKING_THREADS);
    lane_init(rt->postponed, rt, &postponed_service, &rt->memory.pool, 1);
    if (!open_runtime(rt, options, cpu_backend))
        return rt;
    struct last_error cause = *last_error();
    close_runtime(rt);
    runtime_disown(rt);
    rill_fail(cause.status, "%s", cause.message);
    return NULL;
}

static rill_status drain(rill_runtime *rt)
{
    struct visit visit;
    struct worker *self = worker_enter(rt, &visit, "rill_runtime_free");
    if (!self)
        return last_error()->status;
    rill_status status;
    if (self->depth > 0) {
        status = rill_fail(RILL_ERR_INVALID, "rill_runtime_free: called from one of its own tasks");
    } else {
        int64_t start = trace_start(rt);
        atomic_store(&rt->draining, true);
        holds_relinquish_all(self, false);
        if ((status = wait_until(self, &(struct wait){.goal = WAIT_ALL}))) {
            holds_relinquish_all(self, true); /* a task has ended without giving one back */
            status = wait_until(self, &(struct wait){.goal = WAIT_ALL});
        }
        trace_wait(self, "rill_runtime_free", start, NULL, 0);
    }
    worker_leave(self, &visit);
    return status;
}

rill_status rill_runtime_free(rill_runtime *rt)
{
    if (!rt || runtime_is_inherited(rt))
        return RILL_OK;
    rill_status status = drain(rt);
    if (status)
        return status;
    status = close_runtime(rt);
    rill_status unseen = groups_report_unseen(rt);
    if (!unseen && rt->unseen && !atomic_load(&rt->unseen->seen))
        unseen = failure_report(rt->unseen);
    runtime_disown(rt);
    return unseen ? unseen : status;
}

size_t rill_runtime_workers(const rill_runtime *rt)
{
    return runtime_check(rt, __func__) ? 0 : rt->settings.workers;
}

size_t rill_runtime_threads(const rill_runtime *rt)
{
    return runtime_check(rt, __func__) ? 0 : atomic_load(&rt->threads_started);
}

const char *rill_runtime_description(const rill_runtime *rt)
{
    return runtime_check(rt, __func__) ? NULL : rt->topology.description;
}
