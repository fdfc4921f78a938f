/* Buffers: the device's own, and those that are the host's memory. */
#include "kernels/opencl/opencl.h"

#include <stdlib.h>

struct buffer *buffer_new(const struct device *device, cl_mem_flags flags, size_t bytes, void *host,
                          cl_int *code)
{
    *code = CL_OUT_OF_HOST_MEMORY;
    struct buffer *buffer = malloc(sizeof *buffer);
    if (buffer)
        *buffer = (struct buffer){
            clCreateBuffer(device->context, CL_MEM_READ_WRITE | flags, bytes, host, code), bytes,
            host};
    if (*code == CL_SUCCESS)
        return buffer;
    free(buffer);
    return NULL;
}

rill_status buffer_allocate(void *state, size_t bytes, void **handle)
{
    struct device *device = state;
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
        buffer_release(state, buffer);
    else
        *handle = buffer;
    return checked(device->host,
                   code == CL_OUT_OF_RESOURCES ? CL_MEM_OBJECT_ALLOCATION_FAILURE : code,
                   "allocating a buffer");
}

void buffer_release(void *state, void *handle)
{
    (void)state;
    clReleaseMemObject(((struct buffer *)handle)->memory);
    free(handle);
}

/* ---- Memory that the host shares ---- */

void *buffer_share(void *state, void *host, size_t bytes)
{
    struct device *device = state;
    cl_int code;
    return (uintptr_t)host % device->alignment
               ? NULL
               : buffer_new(device, CL_MEM_USE_HOST_PTR, bytes, host, &code);
}

void *buffer_map(void *state, void *handle, size_t bytes)
{
    const struct device *device = state;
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
