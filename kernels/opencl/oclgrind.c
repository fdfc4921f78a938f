/* Buffers as Oclgrind's check for uninitialised values needs them. It crashes on a thread that has
 * made no context, and it takes a buffer to be only as long as the host's last write to it. Other
 * devices pass straight through. */
#include "kernels/opencl/opencl.h"

#include <stdlib.h>
#include <string.h>

static bool is_oclgrind(const struct device *device)
{
    return !strncmp(device->identity, "Oclgrind", strlen("Oclgrind"));
}

/* A new buffer would inherit the length of a freed one, so none is freed. */
void oclgrind_keep(const struct device *device, cl_mem memory)
{
    if (memory && is_oclgrind(device))
        clRetainMemObject(memory);
}

/* This is the first call on the device's own thread. The new buffer is left untouched. */
rill_status oclgrind_allocate(void *state, size_t bytes, void **handle)
{
    struct device *device = state;
    if (!is_oclgrind(device))
        return buffer_allocate(state, bytes, handle);
    if (!device->spare)
        device->spare = clCreateContext(NULL, 1, &device->id, NULL, NULL, NULL);
    cl_int code;
    struct buffer *buffer = buffer_new(device, 0, bytes, NULL, &code);
    if (buffer) {
        oclgrind_keep(device, buffer->memory);
        *handle = buffer;
    }
    return checked(device->host, code, "allocating a buffer");
}

/* Writes the whole buffer, which the pool may later use for something longer. */
rill_status oclgrind_upload(void *state, void *handle, const void *host, size_t bytes)
{
    const struct device *device = state;
    size_t whole = ((const struct buffer *)handle)->bytes;
    char *padded = is_oclgrind(device) && bytes < whole ? calloc(1, whole) : NULL;
    rill_status status = padded ? buffer_upload(state, handle, memcpy(padded, host, bytes), whole)
                                : buffer_upload(state, handle, host, bytes);
    free(padded);
    return status;
}
