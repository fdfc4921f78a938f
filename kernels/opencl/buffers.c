#include "kernels/opencl/opencl.h"

#include <stdlib.h>

rill_status buffer_allocate(void *state, size_t bytes, void **handle)
{
    const struct device *device = state;
    if (bytes > device->largest_buffer)
        return device->host->fail(RILL_ERR_MEMORY,
                                  "a buffer of %zu bytes is needed, and the device allows %zu",
                                  bytes, device->largest_buffer);
    cl_int code = CL_OUT_OF_HOST_MEMORY;
    struct buffer *buffer = calloc(1, sizeof *buffer);
    if (buffer)
        buffer->memory = clCreateBuffer(device->context, CL_MEM_READ_WRITE, bytes, NULL, &code);
    /* Most drivers allocate at first use. Using it now makes them fail here, where Rill can retry.
     */
    if (code == CL_SUCCESS && (code = clEnqueueWriteBuffer(device->copies, buffer->memory, CL_TRUE,
                                                           0, 1, "", 0, NULL, NULL)) == CL_SUCCESS)
        code = clFinish(device->copies);
    if (code != CL_SUCCESS && buffer && buffer->memory)
        clReleaseMemObject(buffer->memory);
    if (code != CL_SUCCESS)
        free(buffer);
    else
        *handle = buffer;
    return checked(device->host, code, "allocating a buffer");
}

void buffer_release(void *state, void *handle)
{
    (void)state;
    clReleaseMemObject(((struct buffer *)handle)->memory);
    free(handle);
}

/* A copy overlaps the queued kernels, unless they use its buffer. */
static rill_status transfer(struct device *device, const struct buffer *buffer, const void *from,
                            void *to, size_t bytes)
{
    cl_int code = buffer->busy_until > device->finishes ? wait_for_kernels(device) : CL_SUCCESS;
    rill_span span = {"copies", "copy", from ? "upload" : "download", device->host->now(),
                      0,        bytes};
    cl_command_queue queue = device->copies;
    if (code == CL_SUCCESS)
        code =
            from ? clEnqueueWriteBuffer(queue, buffer->memory, CL_TRUE, 0, bytes, from, 0, NULL,
                                        NULL)
                 : clEnqueueReadBuffer(queue, buffer->memory, CL_TRUE, 0, bytes, to, 0, NULL, NULL);
    if (code == CL_SUCCESS && from) /* a blocking write promises only that `from` has been read */
        code = clFinish(queue);
    span.end = device->host->now();
    device->host->trace(device->handle, &span);
    return checked(device->host, code, from ? "copying to the device" : "copying from the device");
}

rill_status buffer_upload(void *state, void *handle, const void *host, size_t bytes)
{
    return transfer(state, handle, host, NULL, bytes);
}

rill_status buffer_download(void *state, void *handle, void *host, size_t bytes)
{
    return transfer(state, handle, NULL, host, bytes);
}
