/* Indices out of range. Kernels note them in a small buffer, by ticket, which is read when the
 * queue is next finished, so that no kernel is waited for. */
#include "kernels/opencl/call.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* As templates/faults.cl writes it. All ones mean that there is none. */
struct fault {
    uint32_t position, low, high, unused;
};

struct faults {
    void *buffer;
    bool any_expected;
    struct range ranges[RILL_CHECK_TICKETS];
    struct fault found[RILL_CHECK_TICKETS];
};

static cl_int clear(struct device *device, struct faults *faults)
{
    memset(faults->found, 0xff, sizeof faults->found);
    return clEnqueueWriteBuffer(device->compute, buffer_use(device, faults->buffer), CL_TRUE, 0,
                                sizeof faults->found, faults->found, 0, NULL, NULL);
}

static rill_status faults_new(struct device *device)
{
    struct faults *faults = device->faults = calloc(1, sizeof *faults);
    if (!faults)
        return checked(device->host, CL_OUT_OF_HOST_MEMORY, "allocating a buffer");
    rill_status status = buffer_allocate(device, sizeof faults->found, &faults->buffer);
    if (!status)
        status = checked(device->host, clear(device, faults), "clearing a buffer");
    if (status)
        faults_free(device);
    return status;
}

void faults_free(struct device *device)
{
    if (device->faults && device->faults->buffer)
        buffer_release(device, device->faults->buffer);
    free(device->faults);
    device->faults = NULL;
}

rill_status faults_expect(struct device *device, struct range range, unsigned *ticket,
                          void **buffer)
{
    rill_status status = device->faults ? RILL_OK : faults_new(device);
    struct faults *faults = device->faults;
    if (!faults)
        return status;
    *ticket = device->host->defer_check(device->handle);
    *buffer = faults->buffer;
    faults->ranges[*ticket] = range;
    faults->any_expected = true;
    return RILL_OK;
}

cl_int faults_fetch(struct device *device)
{
    struct faults *faults = device->faults;
    return faults && faults->any_expected
               ? clEnqueueReadBuffer(device->compute, buffer_use(device, faults->buffer), CL_FALSE,
                                     0, sizeof faults->found, faults->found, 0, NULL, NULL)
               : CL_SUCCESS;
}

cl_int faults_report(struct device *device)
{
    struct faults *faults = device->faults;
    if (!faults || !faults->any_expected)
        return CL_SUCCESS;
    faults->any_expected = false;
    bool any = false;
    for (unsigned ticket = 0; ticket < RILL_CHECK_TICKETS; ticket++) {
        const struct fault *fault = &faults->found[ticket];
        if (fault->position == UINT32_MAX)
            continue;
        any = true;
        const struct range *range = &faults->ranges[ticket];
        rill_status status = device->host->fail(
            RILL_ERR_INVALID,
            range->is_cache ? "length %" PRId64 " is out of range for a cache of %" PRId64 " keys"
                            : "index %" PRId64 " is out of range for an axis of size %" PRId64,
            (int64_t)((uint64_t)fault->high << 32 | fault->low), range->size);
        device->host->fail_check(device->handle, ticket, status);
    }
    return any ? clear(device, faults) : CL_SUCCESS;
}
