/* Buffers: the device's own, and those that are the host's memory. */
#include "kernels/opencl/opencl.h"

#include <stdlib.h>

struct buffer *buffer_new(struct device *device, cl_mem_flags flags, size_t bytes, void *host,
                          cl_int *code)
{
    *code = CL_OUT_OF_HOST_MEMORY;
    struct buffer *buffer = malloc(sizeof *buffer);
    if (buffer)
        *buffer =
            (struct buffer){clCreateBuffer(device->context, flags, bytes, host, code), bytes, host};
    if (*code != CL_SUCCESS) {
        free(buffer);
        return NULL;
    }
    device->held_bytes += buffer->host ? 0 : bytes;
    return buffer;
}

/* Each tiny op has a result, and making a buffer costs more than launching its kernel. So many
 * more small ones are kept than Rill's pool has room for. */
static bool is_small(size_t bytes)
{
    return (bytes - 1) / SMALL_STEP < SMALL_SIZES && bytes % SMALL_STEP == 0;
}

static struct buffer **spares_of(struct device *device, size_t bytes)
{
    return &device->spares[bytes / SMALL_STEP - 1];
}

static void buffer_free(struct device *device, struct buffer *buffer)
{
    device->held_bytes -= buffer->host ? 0 : buffer->bytes;
    device->lingering_bytes += !buffer->host && buffer_is_busy(device, buffer) ? buffer->bytes : 0;
    clReleaseMemObject(buffer->memory);
    free(buffer);
}

void spares_free(struct device *device)
{
    for (size_t i = 0; i < SMALL_SIZES; i++)
        for (struct buffer *buffer; (buffer = device->spares[i]); buffer_free(device, buffer))
            device->spares[i] = buffer->next_spare;
}

/* ROCm would put a buffer that does not fit in the host's memory, so Rill counts for itself. A
 * driver frees a buffer only once its work is done. */
static bool has_room(struct device *device, size_t bytes)
{
    enum { LINGERING_SHARE = 16 };
    size_t room = device->capacity > device->held_bytes ? device->capacity - device->held_bytes : 0;
    if (bytes <= room && (device->lingering_bytes > room - bytes ||
                          device->lingering_bytes > device->capacity / LINGERING_SHARE))
        wait_for_kernels(device); /* a failure shows in the next finish() */
    return bytes <= room;
}

rill_status buffer_allocate(void *state, size_t bytes, void **handle)
{
    struct device *device = state;
    if (is_small(bytes) && *spares_of(device, bytes)) {
        struct buffer **spares = spares_of(device, bytes);
        *handle = *spares;
        *spares = (*spares)->next_spare;
        device->n_spares--;
        return RILL_OK;
    }
    if (!has_room(device, bytes))
        return checked(device->host, CL_MEM_OBJECT_ALLOCATION_FAILURE, "allocating a buffer");
    cl_int code;
    struct buffer *buffer =
        buffer_new(device, device->shares_memory ? CL_MEM_ALLOC_HOST_PTR : 0, bytes, NULL, &code);
    /* Most drivers allocate at first use. Using it now makes them fail here, where Rill can evict
     * just enough. A small buffer is not worth that wait: if it fails later, Rill evicts all. */
    enum { TOUCHED_LEAST = 1 << 16 };
    if (buffer && bytes >= TOUCHED_LEAST &&
        (code = clEnqueueWriteBuffer(device->copies, buffer->memory, CL_TRUE, 0, 1, "", 0, NULL,
                                     NULL)) == CL_SUCCESS)
        code = finish_queue(device, device->copies);
    if (buffer && code != CL_SUCCESS)
        buffer_free(device, buffer);
    else
        *handle = buffer;
    return checked(device->host,
                   code == CL_OUT_OF_RESOURCES ? CL_MEM_OBJECT_ALLOCATION_FAILURE : code,
                   "allocating a buffer");
}

void buffer_release(void *state, void *handle)
{
    enum { MOST_SPARES = 4096 };
    struct device *device = state;
    struct buffer *buffer = handle;
    if (!buffer->host && is_small(buffer->bytes) && device->n_spares < MOST_SPARES) {
        struct buffer **spares = spares_of(device, buffer->bytes);
        buffer->next_spare = *spares;
        *spares = buffer;
        device->n_spares++;
        return;
    }
    buffer_free(device, buffer);
}

/* ---- Memory that the host shares ---- */

/* Intel's driver would make a copy, unless the size is whole cache lines. */
static void *share(struct device *device, cl_mem_flags flags, void *host, size_t bytes)
{
    enum { INTEL_LINE = 64 };
    cl_int code;
    return (uintptr_t)host % device->alignment ||
                   (device->vendor->id == INTEL && bytes % INTEL_LINE)
               ? NULL
               : buffer_new(device, CL_MEM_USE_HOST_PTR | flags, bytes, host, &code);
}

void *buffer_share(void *state, void *host, size_t bytes)
{
    return share(state, CL_MEM_READ_WRITE, host, bytes);
}

void *buffer_share_constant(void *state, const void *host, size_t bytes)
{
    return share(state, CL_MEM_READ_ONLY | CL_MEM_HOST_READ_ONLY, (void *)host, bytes);
}

void *buffer_map(void *state, void *handle, size_t bytes)
{
    struct device *device = state;
    const struct buffer *buffer = handle;
    cl_event fence;
    cl_int code = buffer_fence(device, buffer, &fence);
    return code ? NULL
                : clEnqueueMapBuffer(device->copies, buffer->memory, CL_TRUE, CL_MAP_READ, 0, bytes,
                                     fence != NULL, fence ? &fence : NULL, NULL, NULL);
}

void buffer_unmap(void *state, void *handle, void *mapped)
{
    const struct device *device = state;
    clEnqueueUnmapMemObject(device->compute, buffer_use(device, handle), mapped, 0, NULL, NULL);
}
