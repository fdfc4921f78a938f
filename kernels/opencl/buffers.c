/* Buffers, and knowing when the queued work on one is done without waiting for all that follows it.
 */
#include "kernels/opencl/opencl.h"

#include <stdlib.h>

static struct buffer *buffer_new(struct device *device, cl_mem_flags flags, size_t bytes,
                                 void *host, cl_int *code)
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
        code = clFinish(device->copies);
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

/* ---- Fences ---- */

static cl_int add_fence(const struct device *device)
{
    struct progress *p = device->progress;
    cl_event event;
    cl_int code = clEnqueueMarkerWithWaitList(device->compute, 0, NULL, &event);
    if (code)
        return code;
    struct fence *fence = &p->fences[p->n_fences++ % COUNT_OF(p->fences)];
    if (fence->event)
        clReleaseEvent(fence->event);
    *fence = (struct fence){event, p->run++};
    p->wants_fence = false;
    return CL_SUCCESS;
}

cl_int buffers_end_run(const struct device *device)
{
    cl_int code = device->progress->wants_fence ? add_fence(device) : CL_SUCCESS;
    return code ? code : clFlush(device->compute); /* some drivers start nothing until then */
}

cl_int buffer_fence(const struct device *device, const struct buffer *buffer, cl_event *event)
{
    struct progress *p = device->progress;
    *event = NULL;
    if (buffer->last_run <= p->finished)
        return CL_SUCCESS;
    p->wants_fence |= buffer->last_run == p->run;
    cl_int code = buffers_end_run(device);
    uint64_t earliest = UINT64_MAX;
    for (const struct fence *fence = p->fences; fence < p->fences + COUNT_OF(p->fences); fence++) {
        if (fence->run >= buffer->last_run && fence->run < earliest) {
            earliest = fence->run;
            *event = fence->event;
        }
    }
    return code;
}

cl_int wait_for_kernels(struct device *device)
{
    cl_int code = clFinish(device->compute);
    device->progress->finished = device->progress->run++;
    return device->trouble = device->trouble ? device->trouble : code;
}

void fences_free(struct progress *progress)
{
    for (size_t i = 0; i < COUNT_OF(progress->fences); i++)
        if (progress->fences[i].event)
            clReleaseEvent(progress->fences[i].event);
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
