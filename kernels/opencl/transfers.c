/* Copies between the host and a buffer, through pinned memory, which a GPU can reach by itself. An
 * upload returns once the bytes are staged. Large copies have a queue of their own and wait only
 * for the work on their own buffer, so they overlap the other kernels. Where the driver pins no
 * memory, copies go straight, and are waited for. */
#include "kernels/opencl/opencl.h"

#include <stdlib.h>
#include <string.h>

enum { SLOTS = 4, SMALL_SLOT = 1 << 18, LARGE_SLOT = 1 << 22, ALIGNMENT = 256 };

/* Slots are filled in turn, and each is waited for before it is filled again. */
struct staging {
    cl_command_queue queue;
    cl_mem memory;
    char *bytes;
    size_t slot_size, slot, used;
    cl_event last[SLOTS];
    bool is_flushed; /* after each piece; the compute queue has batches instead */
};

static cl_int staging_open(const struct device *device, struct staging **opened,
                           cl_command_queue queue, size_t slot_size)
{
    if (*opened)
        return CL_SUCCESS;
    struct staging *staging = calloc(1, sizeof *staging);
    if (!staging)
        return CL_OUT_OF_HOST_MEMORY;
    while (SLOTS * slot_size > device->largest_buffer)
        slot_size /= 2;
    cl_int code;
    *staging = (struct staging){
        queue,
        clCreateBuffer(device->context, CL_MEM_ALLOC_HOST_PTR, SLOTS * slot_size, NULL, &code),
        .slot_size = slot_size, .is_flushed = queue == device->copies};
    if (code == CL_SUCCESS)
        staging->bytes =
            clEnqueueMapBuffer(device->copies, staging->memory, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE,
                               0, SLOTS * slot_size, 0, NULL, NULL, &code);
    if (code == CL_SUCCESS)
        *opened = staging;
    else
        staging_free(staging);
    return code;
}

static cl_int settle(cl_event *event)
{
    cl_int code = *event ? clWaitForEvents(1, event) : CL_SUCCESS;
    if (*event)
        clReleaseEvent(*event);
    *event = NULL;
    return code;
}

void staging_free(struct staging *staging)
{
    if (!staging)
        return;
    for (size_t i = 0; i < SLOTS; i++)
        settle(&staging->last[i]);
    if (staging->bytes &&
        !clEnqueueUnmapMemObject(staging->queue, staging->memory, staging->bytes, 0, NULL, NULL))
        clFinish(staging->queue);
    if (staging->memory)
        clReleaseMemObject(staging->memory);
    free(staging);
}

/* Room in the present slot, whose `last` the caller then sets. The queue is in order. */
static cl_int reserve(struct staging *staging, size_t bytes, char **room)
{
    cl_int code = CL_SUCCESS;
    if (staging->used + bytes > staging->slot_size) {
        staging->slot = (staging->slot + 1) % SLOTS;
        staging->used = 0;
        code = settle(&staging->last[staging->slot]);
    }
    *room = staging->bytes + staging->slot * staging->slot_size + staging->used;
    staging->used += (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    return code;
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Queue one piece, which must follow `fence`. Returns where it is staged. */
static char *queue_piece(struct staging *staging, cl_mem memory, size_t at, size_t bytes,
                         const char *from, cl_event fence, cl_int *code)
{
    char *room;
    cl_event done = NULL, *last;
    if ((*code = reserve(staging, bytes, &room)))
        return NULL;
    const cl_event *after = fence ? &fence : NULL;
    *code = from ? clEnqueueWriteBuffer(staging->queue, memory, CL_FALSE, at, bytes,
                                        memcpy(room, from + at, bytes), !!fence, after, &done)
                 : clEnqueueReadBuffer(staging->queue, memory, CL_FALSE, at, bytes, room, !!fence,
                                       after, &done);
    if (*code)
        return NULL;
    if (*(last = &staging->last[staging->slot]))
        clReleaseEvent(*last);
    *last = done;
    *code = staging->is_flushed ? clFlush(staging->queue) : CL_SUCCESS;
    return room;
}

static cl_int upload(struct device *device, struct buffer *buffer, const char *from, size_t bytes)
{
    bool small = bytes < FENCED_LEAST; /* it joins the kernels' queue, and needs no fence */
    struct staging **staging = &device->staging[!small];
    cl_event fence = NULL;
    if (staging_open(device, staging, small ? device->compute : device->copies,
                     small ? SMALL_SLOT : LARGE_SLOT))
        return clEnqueueWriteBuffer(device->compute, buffer_use(device, buffer), CL_TRUE, 0, bytes,
                                    from, 0, NULL, NULL);
    cl_int code = small ? CL_SUCCESS : buffer_fence(device, buffer, &fence);
    for (size_t at = 0; !code && at < bytes; at += (*staging)->slot_size)
        queue_piece(*staging, buffer_use(device, buffer), at,
                    smaller(bytes - at, (*staging)->slot_size), from, fence, &code);
    if (code || small)
        return code;
    queue_end_batch_soon(device); /* so that the next upload to this buffer waits for little */
    return clEnqueueBarrierWithWaitList(device->compute, 1, &(*staging)->last[(*staging)->slot],
                                        NULL);
}

/* The device fills the next piece while this thread empties the one before. */
static cl_int download_in_pieces(struct staging *staging, cl_mem memory, char *to, size_t bytes,
                                 cl_event fence)
{
    cl_int code = CL_SUCCESS;
    size_t piece = staging->slot_size;
    staging->used = piece; /* so that each piece has a slot to itself */
    const char *staged = queue_piece(staging, memory, 0, smaller(bytes, piece), NULL, fence, &code);
    for (size_t at = 0; !code && at < bytes; at += piece) {
        cl_event *filled = &staging->last[staging->slot];
        const char *next = bytes - at > piece
                               ? queue_piece(staging, memory, at + piece,
                                             smaller(bytes - at - piece, piece), NULL, NULL, &code)
                               : NULL;
        if (!code && !(code = settle(filled)))
            memcpy(to + at, staged, smaller(bytes - at, piece));
        staged = next;
    }
    return code;
}

static cl_int download(struct device *device, struct buffer *buffer, char *to, size_t bytes)
{
    cl_event fence;
    cl_int code = buffer_fence(device, buffer, &fence);
    if (code)
        return code;
    if (bytes >= FENCED_LEAST &&
        !staging_open(device, &device->staging[1], device->copies, LARGE_SLOT))
        return download_in_pieces(device->staging[1], buffer->memory, to, bytes, fence);
    return clEnqueueReadBuffer(device->copies, buffer->memory, CL_TRUE, 0, bytes, to, !!fence,
                               fence ? &fence : NULL, NULL);
}

static rill_status traced(const struct device *device, const char *name, int64_t start,
                          size_t bytes, cl_int code)
{
    device->host->trace(device->handle,
                        &(rill_span){"copies", "copy", name, start, device->host->now(), bytes});
    return checked(device->host, code,
                   *name == 'u' ? "copying to the device" : "copying from the device");
}

rill_status buffer_upload(void *state, void *handle, const void *host, size_t bytes)
{
    struct device *device = state;
    int64_t start = device->host->now();
    cl_int code = upload(device, handle, host, bytes);
    if (code) /* some pieces may be on their way */
        finish_queue(device, device->copies);
    if (code == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST) /* an earlier upload has failed */
        device->trouble = code;
    return traced(device, "upload", start, bytes, code);
}

/* For the host's own bytes, mapping them is what makes the device's writes show. */
rill_status buffer_download(void *state, void *handle, void *host, size_t bytes)
{
    struct device *device = state;
    int64_t start = device->host->now();
    if (((struct buffer *)handle)->host != host)
        return traced(device, "download", start, bytes, download(device, handle, host, bytes));
    void *mapped = buffer_map(state, handle, bytes);
    cl_int code = mapped
                      ? clEnqueueUnmapMemObject(device->copies, ((struct buffer *)handle)->memory,
                                                mapped, 0, NULL, NULL)
                      : CL_MAP_FAILURE;
    return checked(device->host, code ? code : finish_queue(device, device->copies),
                   "reading shared memory");
}
