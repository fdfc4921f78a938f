#include "scheduler/devices/residence.h"

#include "base/alloc.h"
#include "scheduler/data/data.h"
#include "scheduler/devices/copies.h"
#include "scheduler/devices/request.h"
#include "scheduler/execution/wait.h"
#include "scheduler/submission/hold.h"
#include "scheduler/submission/submit.h"
#include "scheduler/tasks/modes.h"
#include "scheduler/tasks/record.h"

#include <search.h>

static rill_status evict(rill_call *call, void *const buffers[], void *arg)
{
    (void)buffers, (void)arg;
    return copies_evict(call->device, call->access->data);
}

/* The mode that comes after everything before it, as far as a running task allows. */
static uint32_t strongest_mode(const rill_call *parent, const rill_data *data)
{
    const struct access *held = parent ? call_access(parent, data) : NULL;
    bool only_reads = parent && (data->shared ||
                                 (held && (held->mode == RILL_READ || held->mode == RILL_REDUCE)));
    return only_reads ? RILL_READ : RILL_READ_WRITE;
}

/* ---- Loans ---- */

struct device_loan {
    rill_data *data; /* with a handle */
    uint64_t devices;
    struct device_loan *next;
};

struct device_loans {
    void *tree;
    struct device_loan *list;
};

static int by_datum(const void *a, const void *b)
{
    uintptr_t x = (uintptr_t)((const struct device_loan *)a)->data,
              y = (uintptr_t)((const struct device_loan *)b)->data;
    return (x > y) - (x < y);
}

static struct device_loan *loan_of(rill_group *group, rill_data *data)
{
    if (!group->on_devices &&
        !(group->on_devices = alloc_zeroed(1, sizeof *group->on_devices, "a task")))
        return NULL;
    struct device_loans *loans = group->on_devices;
    struct device_loan **found = tfind(&(struct device_loan){data}, &loans->tree, by_datum);
    struct device_loan *loan = found ? *found : alloc_zeroed(1, sizeof *loan, "a task");
    if (found || !loan)
        return loan;
    *loan = (struct device_loan){data, 0, loans->list};
    if (!tsearch(loan, &loans->tree, by_datum)) {
        free(loan);
        fail_memory(sizeof *loan, "a task");
        return NULL;
    }
    data_retain(data);
    return loans->list = loan;
}

rill_status residence_lend(rill_group *group, const rill_task *task, uint64_t devices)
{
    for (size_t i = 0; i < task->n_access; i++) {
        rill_data *data = task->access[i].data;
        const struct access *held =
            group->parent && !data->shared ? call_access(group->parent, data) : NULL;
        if (!data->lent && !(held && held->mode & RILL_WRITE))
            continue;
        struct device_loan *loan = loan_of(group, data);
        if (!loan)
            return RILL_ERR_MEMORY;
        loan->devices |= devices;
    }
    return RILL_OK;
}

static void end_loan(void *loan)
{
    rill_data_release(((struct device_loan *)loan)->data);
    free(loan);
}

static void end_loans(rill_group *group)
{
    tdestroy(group->on_devices->tree, end_loan);
    free(group->on_devices);
    group->on_devices = NULL;
}

/* Children's partial results cannot outlast their parent's line. */
void residence_forget(rill_group *group)
{
    for (const struct device_loan *loan = group->on_devices->list; group->parent && loan;
         loan = loan->next) {
        rill_fail(RILL_ERR_INVALID, "task \"%s\" ended before a device gave back its part of %s",
                  group->parent->name, DATA_TEXT(loan->data));
        reduce_lose(loan->data, loan->devices);
    }
    end_loans(group);
}

static rill_status bring_home(rill_call *call, void *const buffers[], void *data)
{
    (void)buffers;
    if (UNLIKELY(call->parts & HAS_TRACE))
        history_follow(worker_here(call->device->rt), call, data);
    rill_status status = copies_recall(call->device, data);
    rill_data_release(data);
    return status;
}

/* These take no turn in the data's lines, so they wait for nobody else's tasks; see copies.h. */
void residence_recall(struct worker *self, rill_group *group)
{
    for (const struct device_loan *loan = group->on_devices->list; loan; loan = loan->next) {
        FOR_EACH_DEVICE (device, self->rt) {
            const rill_task *task = RILL_TASK(.name = "evict", .cpu = bring_home, .arg = loan->data,
                                              .flags = CALL_LOOKS | CALL_UNTRACED);
            if (!(loan->devices & device_bit(device)))
                continue;
            data_retain(loan->data);
            if (!submit_to(self, group, task, &(struct submit_extras){device}))
                continue;
            rill_data_release(loan->data);
            reduce_lose(loan->data, device_bit(device));
            struct failure *failure =
                failure_new(RILL_ERR_MEMORY, "%s could not be brought back from %s: %s",
                            DATA_TEXT(loan->data), device->name, rill_last_error());
            group_add_failure(group, group->submitted, "evict", failure, false);
            failure_release(failure);
        }
    }
    end_loans(group);
}

void residence_recall_children(struct worker *self, rill_call *parent)
{
    int64_t start = trace_start(self->rt);
    wait_until(self, &(struct wait){.goal = WAIT_GROUP, .group = &parent->children});
    trace_wait(self, "children", start, &parent->children, 0);
    residence_recall(self, &parent->children);
}

/* ---- The user's requests ---- */

static rill_status check_request(const rill_runtime *rt, const rill_data *data,
                                 const rill_device *device, const char *function)
{
    rill_status status = runtime_check(data && device ? rt : NULL, function);
    if (!status && (data->rt != rt || device->rt != rt))
        return rill_fail(RILL_ERR_INVALID, "%s: the datum or the device belongs to another runtime",
                         function);
    return status;
}

/* The scheduler brings a task's data to it, so an empty task is a copy. */
static rill_status request(rill_group *group, rill_data *data, rill_device *device, bool evicts,
                           const char *function)
{
    rill_status status = check_request(group ? group->rt : NULL, data, device, function);
    struct visit visit;
    struct worker *self = status ? NULL : worker_enter(group->rt, &visit, function);
    if (!self)
        return last_error()->status;
    group = submit_group_for(self, group);
    bool is_host = device_is_cpu(device) || device_is_auto(device);
    const rill_task *task =
        RILL_TASK(.name = "prefetch", .cpu = call_nothing, .n_access = 1,
                  .access = &(rill_access){data, RILL_READ}, .flags = CALL_UNTRACED);
    const rill_task *eviction =
        RILL_TASK(.name = "evict", .cpu = evict, .n_access = 1, .flags = CALL_LOOKS | CALL_UNTRACED,
                  .access = &(rill_access){data, strongest_mode(group->parent, data)});
    if (evicts)
        status = is_host
                     ? rill_fail(RILL_ERR_INVALID, "nothing can be evicted from %s", device->name)
                     : submit_to(self, group, eviction, &(struct submit_extras){device});
    else if (is_host || !(status = residence_lend(group, task, device_bit(device))))
        status = submit_to(self, group, task, &(struct submit_extras){is_host ? NULL : device});
    worker_leave(self, &visit);
    return status ? rill_fail(status, "%s: %s", function, rill_last_error()) : RILL_OK;
}

rill_status rill_prefetch(rill_group *group, rill_data *data, rill_device *device)
{
    return request(group, data, device, false, __func__);
}

rill_status rill_evict(rill_group *group, rill_data *data, rill_device *device)
{
    return request(group, data, device, true, __func__);
}

rill_status rill_data_is_on(rill_data *data, const rill_device *device, bool *valid)
{
    rill_status status = check_request(data && valid ? data->rt : NULL, data, device, __func__);
    if (status)
        return status;
    const struct worker *self = worker_here(data->rt);
    uint64_t copies = 0;
    status = hold_look(data, strongest_mode(self ? self->current : NULL, data), &copies, __func__);
    *valid = !device_is_auto(device) && copies & device_bit(device) &&
             !atomic_load(&data->devices.partials);
    return status;
}

/* ---- Tensors' data ---- */

rill_status residence_send(rill_data *data, rill_device *device)
{
    if (device_is_auto(device) || atomic_load(&data->valid) & device_bit(device))
        return RILL_OK;
    if (!device_has_room(device, data->bytes, data->bytes)) /* its ops will fall back */
        return data->bytes > device->info.memory ? device_refuse(device, data->bytes, data->bytes)
                                                 : RILL_OK;
    return submit_internal(data->rt,
                           RILL_TASK(.name = "to", .cpu = call_nothing, .n_access = 1,
                                     .access = &(rill_access){data, RILL_READ},
                                     .flags = CALL_QUIET | CALL_UNTRACED | CALL_EAGER),
                           device_is_cpu(device) ? NULL : device);
}

/* A device's calls end when they are queued, so its queue is waited for too. */
rill_status residence_await(rill_data *data, rill_device *device, const char *function)
{
    if (device_is_cpu(device))
        return hold_read(data, NULL, NULL, function);
    uint64_t copies = 0;
    rill_status status = hold_look(data, RILL_READ, &copies, function);
    if (copies && !(copies & ON_HOST))
        device = atomic_load(&data->rt->devices[__builtin_ctzll(copies)]);
    if (!status && !data_mark(data) && !device_is_auto(device))
        status = device_await_queue(device, function);
    return status ? status : failure_report(data_mark(data));
}
