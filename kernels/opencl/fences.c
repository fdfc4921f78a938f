/* Knowing when the queued work on a buffer is done, without waiting for all that follows it. */
#include "kernels/opencl/opencl.h"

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

cl_int fences_end_run(const struct device *device)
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
    cl_int code = fences_end_run(device);
    uint64_t earliest = UINT64_MAX;
    for (const struct fence *fence = p->fences; fence < p->fences + COUNT_OF(p->fences); fence++) {
        if (fence->run >= buffer->last_run && fence->run < earliest) {
            earliest = fence->run;
            *event = fence->event;
        }
    }
    return code;
}

/* Some versions of rusticl wait only if something has been queued since the last flush. On other
 * drivers a marker would only add to the wait: it doubles a tiny op's on PoCL. */
cl_int finish_queue(const struct device *device, cl_command_queue queue)
{
    cl_int marked = device->is_rusticl ? clEnqueueMarkerWithWaitList(queue, 0, NULL, NULL) : 0;
    cl_int code = clFinish(queue);
    return code ? code : marked;
}

cl_int wait_for_kernels(struct device *device)
{
    cl_int code = finish_queue(device, device->compute);
    device->progress->finished = device->progress->run++;
    return device->trouble = device->trouble ? device->trouble : code;
}

void fences_free(struct progress *progress)
{
    for (size_t i = 0; i < COUNT_OF(progress->fences); i++)
        if (progress->fences[i].event)
            clReleaseEvent(progress->fences[i].event);
}
