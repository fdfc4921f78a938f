#include "ops/lower/job.h"

#include "base/alloc.h"
#include "scheduler/data/data.h"
#include "scheduler/devices/device.h"
#include "scheduler/devices/placing.h"
#include "scheduler/tasks/room.h"
#include "scheduler/tasks/submit.h"
#include "scheduler/trace/spans.h"

#include <stdio.h>
#include <string.h>

/* Below this a kernel is over before another core could have started on it. */
enum { EAGER_WORK = 1 << 19 };
/* And below this, before a device could have. */
enum { SMALL_WORK = 1 << 18 };

struct job_block {
    _Alignas(16) struct job_block *next;
};

struct job *job_new(rill_device *device)
{
    struct job *job = malloc(sizeof *job);
    if (!job) {
        fail_memory(sizeof *job, "an op");
        return NULL;
    }
    job->kernel = (rill_kernel){.name = job->name};
    job->device = device;
    job->name[0] = '\0';
    job->n_access = 1;
    job->work = 0;
    job->blocks = NULL;
    job->free = job->own;
    job->room = sizeof job->own;
    job->notes = UNLIKELY(is_recording(device->rt))
                     ? job_keep(job, &(struct job_notes){0}, sizeof *job->notes)
                     : NULL;
    return job;
}

void *job_keep(struct job *job, const void *bytes, size_t size)
{
    size_t taken = ROUND_UP(size, 16);
    if (taken > job->room) {
        size_t room = MAX(taken, sizeof *job - sizeof(struct job_block));
        struct job_block *block = malloc(sizeof *block + room);
        if (!block) {
            fail_memory(room, "an op");
            return NULL;
        }
        block->next = job->blocks;
        job->blocks = block;
        job->free = (unsigned char *)(block + 1);
        job->room = room;
    }
    job->free += taken;
    job->room -= taken;
    return memcpy(job->free - taken, bytes, size);
}

void notes_add(struct job_notes *notes, const rill_tensor *t, bool is_result)
{
    if (!notes)
        return;
    size_t used = strlen(notes->shapes), room = sizeof notes->shapes;
    const char *before = is_result ? used ? " -> " : "-> " : used ? ", " : "";
    if (is_result)
        notes->annotation = t->label;
    if (is_result || used < room / 2)
        snprintf(notes->shapes + used, room - used, "%s%s%s", before, dtypes[t->dtype].name,
                 SHAPE_TEXT(tensor_shape(t)));
    else if (notes->shapes[used - 1] != '.')
        snprintf(notes->shapes + used, room - used, ", ...");
}

size_t job_input(struct job *job, const rill_tensor *t)
{
    rill_data *data = tensor_data(t);
    notes_add(job->notes, t, false);
    if (t->label)
        job_mention(job, t->label);
    size_t i = 1;
    while (i < job->n_access && job->access[i].data != data)
        i++;
    if (i == job->n_access)
        job->access[job->n_access++] = (rill_access){data_retain(data), RILL_READ};
    return i;
}

void job_mention(struct job *job, const char *op)
{
    size_t used = strlen(job->name), room = sizeof job->name - used - 1, length = strlen(op);
    if (length >= room) { /* a long label keeps its start, in whole characters */
        if (length < sizeof job->name / 2 || room < sizeof job->name / 2)
            return;
        for (length = room / 2; length > 0 && (op[length] & 0xc0) == 0x80;)
            length--;
    }
    if (used)
        job->name[used++] = '+';
    memcpy(job->name + used, op, length);
    job->name[used + length] = '\0';
}

static void free_memory(void *arg, rill_status status)
{
    (void)status;
    struct job *job = arg;
    for (struct job_block *block; (block = job->blocks); free(block))
        job->blocks = block->next;
    free(job);
}

void job_free(struct job *job)
{
    for (size_t i = 1; i < job->n_access; i++)
        rill_data_release(job->access[i].data);
    free_memory(job, RILL_OK);
}

static rill_status run(rill_call *call, void *const buffers[], void *arg)
{
    const struct job *job = arg;
    const rill_device *device = call->device ? call->device : job->device->rt->cpu;
    return device->backend.run(device->state, &job->kernel, buffers);
}

rill_status job_fall_back(rill_device *device, const char *name, rill_dtype dtype)
{
    if (device->rt->settings.strict)
        return rill_fail(
            RILL_ERR_UNSUPPORTED,
            "%s: %s cannot run this on %s, and RILL_STRICT forbids falling back to the CPU", name,
            device->name, dtypes[dtype].name);
    trace_moment(device->rt, "fall-back", name);
    return RILL_OK;
}

/* ---- Where it runs ---- */

struct demand {
    size_t largest, total; /* bytes */
    bool on_host;
};

static struct demand demand_of(const struct job *job)
{
    struct demand demand = {.on_host = true};
    for (const rill_access *access = job->access; access < job->access + job->n_access; access++) {
        demand.largest = MAX(demand.largest, access->data->bytes);
        demand.total = MIN(demand.total + access->data->bytes, PTRDIFF_MAX);
        uint64_t valid = LOAD_RELAXED(&access->data->valid);
        demand.on_host &= !valid || valid & ON_HOST;
    }
    return demand;
}

static bool is_accepted(const struct job *job, const rill_device *device)
{
    return device->backend.accepts && device->backend.run &&
           device->backend.accepts(device->state, &job->kernel);
}

static rill_status place_automatically(struct job *job, struct placing **placing)
{
    rill_runtime *rt = job->device->rt;
    struct demand demand = demand_of(job);
    uint64_t candidates = ON_HOST;
    FOR_EACH_DEVICE (device, rt)
        if ((job->work > SMALL_WORK || !demand.on_host) &&
            device_has_room(device, demand.largest, demand.total) && is_accepted(job, device))
            candidates |= device_bit(device);
    if (candidates == ON_HOST)
        job->device = rt->cpu;
    else if (!(*placing = placing_new(candidates, job->name, (uint64_t)job->work)))
        return RILL_ERR_MEMORY;
    return RILL_OK;
}

/* Making a tensor that is larger than the device's memory is an error, as rill_to() would be.
 * Anything else that it cannot do falls back. */
static rill_status place(struct job *job, struct placing **placing)
{
    rill_device *device = job->device;
    if (device_is_cpu(device))
        return RILL_OK;
    if (device_is_auto(device))
        return place_automatically(job, placing);
    struct demand demand = demand_of(job);
    bool has_room = device_has_room(device, demand.largest, demand.total);
    if (has_room && is_accepted(job, device))
        return RILL_OK;
    bool creates = job->kernel.kind == RILL_KERNEL_MAP && job->n_access == 1;
    if (!has_room &&
        ((creates && demand.largest > device->info.memory) || device->rt->settings.strict)) {
        rill_status status = device_refuse(device, demand.largest, demand.total);
        return rill_fail(status, "%s: %s", job->name, rill_last_error());
    }
    job->device = device->rt->cpu;
    return job_fall_back(device, job->name, job->kernel.dtype);
}

bool needs_no_task(const rill_device *device, int64_t work)
{
    const rill_runtime *rt = device->rt;
    return work <= EAGER_WORK && device_is_cpu(device) && !is_watched(rt) &&
           !rt->settings.allocator && room_allows(rt, EAGER_WORK);
}

/* If it fails, a task does it again, and reports that as any other would. */
static bool run_at_once(struct job *job)
{
    rill_data *result = job->access[0].data;
    rill_runtime *rt = result->rt;
    if (!needs_no_task(job->device, job->work) || job->access[0].mode != RILL_WRITE ||
        job->kernel.target || !room_allows(rt, result->bytes))
        return false;
    void *buffers[JOB_BUFFERS];
    for (size_t i = 1; i < job->n_access; i++) {
        if (!data_is_final(job->access[i].data))
            return false;
        buffers[i] = job->access[i].data->host;
    }
    if (data_allocate(result, NO_DOMAIN))
        return false;
    buffers[0] = result->host;
    if (rt->cpu->backend.run(rt->cpu->state, &job->kernel, buffers))
        return false;
    data_make_final(result);
    return true;
}

rill_status job_submit(struct job *job, rill_data *result, uint32_t mode)
{
    struct placing *placing = NULL;
    job->access[0] = (rill_access){result, mode};
    rill_status status = place(job, &placing);
    if (status || run_at_once(job)) {
        job_free(job);
        return status;
    }
    /* The job may be gone as soon as it is submitted. */
    rill_access access[JOB_BUFFERS];
    char name[JOB_NAME_SIZE];
    size_t n = job->n_access;
    memcpy(access, job->access, n * sizeof *access);
    memcpy(name, job->name, sizeof name);
    const struct job_notes *notes = job->notes; /* these are copied before then */
    uint32_t when = job->work <= EAGER_WORK ? CALL_EAGER : CALL_QUEUED;
    status = submit_placed(
        result->rt,
        RILL_TASK(.name = name, .cpu = run, .arg = job, .access = access, .n_access = n,
                  .done = free_memory, .flags = CALL_OP | CALL_QUIET | when,
                  .annotation = notes ? notes->annotation : NULL),
        &(struct submit_extras){device_is_cpu(job->device) ? NULL : job->device, .placing = placing,
                                .shapes = notes ? notes->shapes : NULL});
    for (size_t i = 1; i < n; i++)
        rill_data_release(access[i].data);
    return status;
}
