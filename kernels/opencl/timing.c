/* One op may launch several kernels, so it is timed between markers. Drivers have clocks of their
 * own; the moment that the first marker was queued ties theirs to the host's. */
#include "kernels/opencl/opencl.h"

#include <stdlib.h>
#include <string.h>

struct timing {
    struct timing *next;
    cl_event begin, end;
    int64_t queued, not_before;
    uint64_t task;
    const char *category;
    char name[];
};

/* A queue that can be timed may be slower, so the device has none until a recording needs it. */
static bool make_timeable(struct device *device)
{
    cl_command_queue queue =
        device->is_timeable || wait_for_kernels(device)
            ? NULL
            : clCreateCommandQueue(device->context, device->id, CL_QUEUE_PROFILING_ENABLE, NULL);
    if (queue) {
        staging_free(device->staging[0]); /* it uses the old one */
        device->staging[0] = NULL;
        clReleaseCommandQueue(device->compute);
        device->compute = queue;
        device->is_timeable = true;
    }
    return device->is_timeable;
}

void timing_begin(struct device *device, const char *category, const char *name)
{
    size_t size = strlen(name) + 1;
    uint64_t task = device->host->traced_task(device->handle);
    struct timing *timing = task && make_timeable(device) ? calloc(1, sizeof *timing + size) : NULL;
    if (!timing)
        return;
    memcpy(timing->name, name, size);
    timing->task = task;
    timing->category = category;
    timing->queued = device->host->now();
    clEnqueueMarkerWithWaitList(device->compute, 0, NULL, &timing->begin);
    *(device->first_timing ? &device->last_timing->next : &device->first_timing) = timing;
    device->last_timing = timing;
}

static struct timing *open_timing(const struct device *device)
{
    return device->first_timing && !device->last_timing->end ? device->last_timing : NULL;
}

void timing_end(struct device *device)
{
    struct timing *timing = open_timing(device);
    if (timing)
        clEnqueueMarkerWithWaitList(device->compute, 0, NULL, &timing->end);
}

void timing_compile(struct device *device, const char *name, int64_t start)
{
    rill_span span = {NULL, "compile", name, start, device->host->now(), 0};
    device->host->trace(device->handle, &span);
    struct timing *timing = open_timing(device);
    if (timing)
        timing->not_before = span.end;
}

/* 0 if the driver does not say. */
static int64_t time_of(cl_event event, cl_profiling_info moment)
{
    cl_ulong time = 0;
    if (event)
        clGetEventProfilingInfo(event, moment, sizeof time, &time, NULL);
    return (int64_t)time;
}

static int64_t later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

void timing_report(struct device *device)
{
    for (struct timing *timing; (timing = device->first_timing); free(timing)) {
        device->first_timing = timing->next;
        int64_t shift = timing->queued - time_of(timing->begin, CL_PROFILING_COMMAND_QUEUED);
        /* Some drivers give markers no times, or times out of order. Whatever they say, the work
         * ran between its queueing and now, and after the span before it. */
        int64_t earliest = later(timing->queued, later(device->timed_until, timing->not_before));
        int64_t now = device->host->now();
        int64_t start =
            clamped(time_of(timing->begin, CL_PROFILING_COMMAND_END) + shift, earliest, now);
        device->timed_until =
            clamped(time_of(timing->end, CL_PROFILING_COMMAND_END) + shift, start, now);
        device->host->trace(device->handle,
                            &(rill_span){"compute", timing->category, timing->name, start,
                                         device->timed_until, 0, timing->task});
        if (timing->begin)
            clReleaseEvent(timing->begin);
        if (timing->end)
            clReleaseEvent(timing->end);
    }
}
