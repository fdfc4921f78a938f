#include "kernels/opencl/opencl.h"

#define CODE(name, status) #name, name, status
static const struct {
    const char *name;
    cl_int code;
    rill_status status;
} known[] = {
    {CODE(CL_MEM_OBJECT_ALLOCATION_FAILURE, RILL_ERR_MEMORY)},
    {CODE(CL_OUT_OF_HOST_MEMORY, RILL_ERR_MEMORY)},
    {CODE(CL_INVALID_BUFFER_SIZE, RILL_ERR_MEMORY)},
    {CODE(CL_OUT_OF_RESOURCES, RILL_ERR_DEVICE)},
    {CODE(CL_DEVICE_NOT_AVAILABLE, RILL_ERR_DEVICE)},
    {CODE(CL_COMPILER_NOT_AVAILABLE, RILL_ERR_DEVICE)},
    {CODE(CL_BUILD_PROGRAM_FAILURE, RILL_ERR_DEVICE)},
    {CODE(CL_MAP_FAILURE, RILL_ERR_DEVICE)},
    {CODE(CL_INVALID_COMMAND_QUEUE, RILL_ERR_DEVICE)},
    {CODE(CL_INVALID_WORK_GROUP_SIZE, RILL_ERR_DEVICE)},
    {CODE(CL_INVALID_GLOBAL_WORK_SIZE, RILL_ERR_DEVICE)},
    {CODE(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, RILL_ERR_DEVICE)},
};

rill_status checked(const rill_host *host, cl_int code, const char *doing)
{
    if (code == CL_SUCCESS)
        return RILL_OK;
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (known[i].code == code)
            return host->fail(known[i].status, "OpenCL gave %s while %s", known[i].name, doing);
    return host->fail(RILL_ERR_DEVICE, "OpenCL gave error %d while %s", (int)code, doing);
}

/* Intel's driver gives one code for a lack of memory and for a hang. After a hang, the wait with
 * which Rill makes room fails too. */
rill_status checked_launch(const struct device *device, cl_int code)
{
    rill_status status = checked(device->host, code, "launching a kernel");
    return code == CL_OUT_OF_RESOURCES && device->vendor->id == INTEL ? RILL_ERR_MEMORY : status;
}
