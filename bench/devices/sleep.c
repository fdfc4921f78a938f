/* A plugin with two simulated devices. A task takes 1 ms on sleep:0, and 3 ms on sleep:1. */
#include <rill/backend.h>

#include <stdlib.h>
#include <string.h>
#include <time.h>

static struct timespec naps[] = {{0, 1000000}, {0, 3000000}};

static rill_status count(size_t *n)
{
    *n = sizeof naps / sizeof *naps;
    return RILL_OK;
}

static rill_status open_device(rill_device *device, size_t index, const rill_options *options,
                               rill_device_info *info, void **state)
{
    (void)device, (void)options;
    *info = (rill_device_info){"a device that sleeps", SIZE_MAX};
    *state = &naps[index];
    return RILL_OK;
}

static void close_device(void *state)
{
    (void)state;
}

static rill_status allocate(void *state, size_t bytes, void **buffer)
{
    (void)state;
    return (*buffer = malloc(bytes)) ? RILL_OK : RILL_ERR_MEMORY;
}

static void release(void *state, void *buffer)
{
    (void)state;
    free(buffer);
}

static rill_status upload(void *state, void *buffer, const void *host, size_t bytes)
{
    (void)state;
    memcpy(buffer, host, bytes);
    return RILL_OK;
}

static rill_status download(void *state, void *buffer, void *host, size_t bytes)
{
    (void)state;
    memcpy(host, buffer, bytes);
    return RILL_OK;
}

static rill_status finish(void *state)
{
    (void)state;
    return RILL_OK;
}

static rill_status run_task(void *state, const rill_device_task *task, void *const buffers[])
{
    nanosleep(state, NULL);
    return task->variant->function(state, buffers, task->arg);
}

const rill_backend *rill_backend_entry(uint32_t version, const rill_host *host)
{
    static const rill_backend backend = {
        sizeof backend, count,  NULL,     open_device, close_device,         allocate,
        release,        upload, download, finish,      .run_task = run_task,
    };
    (void)host;
    return version < RILL_BACKEND_VERSION ? NULL : &backend;
}
