/* Two devices, test:0 and test:1, that have memory of their own and no kernels. */
#include <rill/backend.h>

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static _Atomic(const rill_host *) host;

static rill_status count(size_t *n)
{
    *n = 2;
    return RILL_OK;
}

static rill_status open_device(rill_device *device, size_t index, const rill_options *options,
                               rill_device_info *info, void **state)
{
    (void)index, (void)options;
    *info = (rill_device_info){"memory without kernels", SIZE_MAX};
    *state = device;
    return RILL_OK;
}

static void close_device(void *state)
{
    (void)state;
}

static rill_status allocate(void *state, size_t bytes, void **buffer)
{
    (void)state;
    *buffer = malloc(bytes);
    return *buffer ? RILL_OK : atomic_load(&host)->fail(RILL_ERR_MEMORY, "the device is full");
}

static void release(void *state, void *buffer)
{
    (void)state;
    free(buffer);
}

static rill_status copy(rill_device *device, const char *name, void *to, const void *from,
                        size_t bytes)
{
    const rill_host *h = atomic_load(&host);
    int64_t start = h->now();
    memcpy(to, from, bytes);
    h->trace(device, &(rill_span){"copies", "copy", name, start, h->now(), bytes});
    return RILL_OK;
}

static rill_status upload(void *state, void *buffer, const void *from, size_t bytes)
{
    return copy(state, "upload", buffer, from, bytes);
}

static rill_status download(void *state, void *buffer, void *to, size_t bytes)
{
    return copy(state, "download", to, buffer, bytes);
}

static rill_status finish(void *state)
{
    (void)state;
    return RILL_OK;
}

const rill_backend *rill_backend_entry(uint32_t version, const rill_host *given)
{
    static const rill_backend backend = {
        sizeof backend, count,   NULL,   open_device, close_device,
        allocate,       release, upload, download,    finish,
    };
    (void)version;
    atomic_store(&host, given);
    return &backend;
}
