/* The limits that drivers put on work-groups, beyond those of the device. */
#include "kernels/opencl/opencl.h"

/* ROCm refuses a launch of 2^32 work-items. */
enum { MOST_ITEMS = 1 << 30 };

bool kernel_allows(const struct device *device, cl_kernel kernel, size_t group)
{
    size_t most = group;
    if (kernel && group > 1)
        clGetKernelWorkGroupInfo(kernel, device->id, CL_KERNEL_WORK_GROUP_SIZE, sizeof most, &most,
                                 NULL);
    return group <= most;
}

cl_int enqueue_groups(const struct device *device, cl_kernel kernel, int64_t groups, size_t group)
{
    return clEnqueueNDRangeKernel(device->compute, kernel, 1, NULL,
                                  &(size_t){(size_t)groups * group}, &group, 0, NULL, NULL);
}

cl_int enqueue_in_turns(const struct device *device, cl_kernel kernel, int64_t groups, size_t group,
                        cl_uint first_group_at)
{
    cl_int code = CL_SUCCESS;
    for (cl_long first = 0, most = MOST_ITEMS / (cl_long)group; !code && first < groups;
         first += most) {
        code = clSetKernelArg(kernel, first_group_at, sizeof first, &first);
        code =
            code ? code : enqueue_groups(device, kernel, clamped(groups - first, 1, most), group);
        if (code && first > 0) /* it may be half done in place, so it must not be tried again */
            code = CL_INVALID_OPERATION;
    }
    return code;
}
