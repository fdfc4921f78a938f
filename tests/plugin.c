/* Two awkward devices, test:0 and test:1, with no kernels. Users' tasks are queued, and run as late
 * as the interface allows. A variant's function is given the buffers' bytes.
 *
 * TEST_PLUGIN lists faults, such as "late=5 loss=40": see the table below.
 */
#include <rill/backend.h>

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum fault { REAL, LATE, LOSS, DELAY, SHARES, LARGEST, N_FAULTS };
static const char *const fault_names[N_FAULTS] = {
    [REAL] = "real=",       /* bytes that it has, whatever it says */
    [LATE] = "late=",       /* every Nth launch runs out of memory */
    [LOSS] = "loss=",       /* test:0 is lost once it has run N tasks */
    [DELAY] = "delay=",     /* microseconds for a task; three times that on test:1 */
    [SHARES] = "shares=",   /* 1: it shares the host's memory */
    [LARGEST] = "largest=", /* buffer */
};

enum { MOST_BUFFERS = 8, LARGEST_ARG = 64 };

struct buffer {
    void *bytes;
    size_t owned;
};

struct work {
    struct work *next;
    rill_status (*function)(void *queue, void *const buffers[], void *arg);
    void *buffers[MOST_BUFFERS], *arg;
    unsigned ticket;
    max_align_t copy[LARGEST_ARG / sizeof(max_align_t)];
};

struct device {
    rill_device *handle;
    size_t index, faults[N_FAULTS], in_use, launches, runs;
    struct work *first, *last;
    uint64_t failed_tickets;
};

static _Atomic(const rill_host *) the_host;
#define HOST atomic_load(&the_host)

static rill_status count(size_t *n)
{
    *n = 2;
    return RILL_OK;
}

static rill_status open_device(rill_device *handle, size_t index, const rill_options *options,
                               rill_device_info *info, void **state)
{
    (void)options;
    struct device *device = *state = calloc(1, sizeof *device);
    if (!device)
        return HOST->fail(RILL_ERR_MEMORY, "no memory");
    *device = (struct device){handle, index};
    const char *faults = getenv("TEST_PLUGIN");
    for (size_t i = 0; faults && i < N_FAULTS; i++)
        if (strstr(faults, fault_names[i]))
            device->faults[i] =
                strtoul(strstr(faults, fault_names[i]) + strlen(fault_names[i]), NULL, 10);
    *info = (rill_device_info){"memory without kernels", 0, device->faults[LARGEST],
                               device->faults[SHARES]};
    return RILL_OK;
}

static bool is_lost(const struct device *device)
{
    return device->index == 0 && device->faults[LOSS] && device->runs >= device->faults[LOSS];
}

/* A task that fails stands for a kernel that finds a fault. */
static rill_status drain(struct device *device)
{
    for (struct work *work; (work = device->first); free(work)) {
        device->first = work->next;
        if (device->faults[DELAY])
            usleep((unsigned)(device->faults[DELAY] * (1 + 2 * device->index)));
        if (!is_lost(device) && work->function(device, work->buffers, work->arg))
            device->failed_tickets |= UINT64_C(1) << work->ticket;
        device->runs++;
    }
    return is_lost(device) ? HOST->fail(RILL_ERR_DEVICE, "it fell off the bus") : RILL_OK;
}

static rill_status finish(void *state)
{
    struct device *device = state;
    rill_status status = drain(device);
    for (; !status && device->failed_tickets; device->failed_tickets &= device->failed_tickets - 1)
        HOST->fail_check(device->handle, (unsigned)__builtin_ctzll(device->failed_tickets),
                         HOST->fail(RILL_ERR_TASK, "it found a fault"));
    return status;
}

static rill_status run_task(void *state, const rill_device_task *task, void *const buffers[])
{
    struct device *device = state;
    if (device->faults[LATE] && ++device->launches % device->faults[LATE] == 0)
        return HOST->fail(RILL_ERR_MEMORY, "a buffer turned out not to fit");
    unsigned ticket = strstr(task->name, "doubtful") ? HOST->defer_check(device->handle) : 0;
    struct work *work = calloc(1, sizeof *work);
    if (!work)
        return HOST->fail(RILL_ERR_MEMORY, "no memory");
    *work = (struct work){NULL, task->variant->function, .arg = task->arg, .ticket = ticket};
    if (task->arg_size)
        work->arg = memcpy(work->copy, task->arg, task->arg_size);
    for (size_t i = 0; i < task->n_buffers; i++)
        work->buffers[i] = ((struct buffer *)buffers[i])->bytes;
    *(device->first ? &device->last->next : &device->first) = work;
    device->last = work;
    return RILL_OK;
}

/* ---- Memory ---- */

static rill_status allocate(void *state, size_t bytes, void **handle)
{
    struct device *device = state;
    bool fits = !device->faults[REAL] || device->in_use + bytes <= device->faults[REAL];
    struct buffer *buffer = *handle = fits ? malloc(sizeof *buffer + bytes) : NULL;
    if (!buffer)
        return HOST->fail(RILL_ERR_MEMORY, "the device is full");
    *buffer = (struct buffer){memset(buffer + 1, 0xa5, bytes), bytes};
    device->in_use += bytes;
    return RILL_OK;
}

static void *share(void *state, void *host, size_t bytes)
{
    (void)state, (void)bytes;
    struct buffer *buffer = malloc(sizeof *buffer);
    if (buffer)
        *buffer = (struct buffer){host, 0};
    return buffer;
}

static void release(void *state, void *handle)
{
    struct device *device = state;
    struct buffer *buffer = handle;
    if (buffer->owned)
        drain(device);
    device->in_use -= buffer->owned;
    free(buffer);
}

static rill_status copy(struct device *device, const char *name, void *to, const void *from,
                        size_t bytes)
{
    int64_t start = HOST->now();
    rill_status status = drain(device);
    if (!status && to != from) {
        memcpy(to, from, bytes);
        HOST->trace(device->handle,
                    &(rill_span){"copies", "copy", name, start, HOST->now(), bytes});
    }
    return status;
}

static rill_status upload(void *state, void *buffer, const void *from, size_t bytes)
{
    return copy(state, "upload", ((struct buffer *)buffer)->bytes, from, bytes);
}

static rill_status download(void *state, void *buffer, void *to, size_t bytes)
{
    return copy(state, "download", to, ((struct buffer *)buffer)->bytes, bytes);
}

const rill_backend *rill_backend_entry(uint32_t version, const rill_host *given)
{
    static const rill_backend backend = {
        sizeof backend, count,    NULL,   open_device,          free,           allocate, release,
        upload,         download, finish, .run_task = run_task, .share = share,
    };
    static const rill_backend unfinished = {sizeof backend, count, NULL, open_device, free};
    (void)version;
    atomic_store(&the_host, given);
    return getenv("TEST_PLUGIN_UNFINISHED") ? &unfinished : &backend;
}
