/* The user's own tasks: a kernel from source, or a function that is given the queue; and the copies
 * that fill their halos. */
#include "kernels/opencl/opencl.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

static rill_status call_function(struct device *device, const rill_device_task *task,
                                 void *const buffers[])
{
    void **memories = calloc(task->n_buffers + 1, sizeof(void *));
    if (!memories)
        return checked(device->host, CL_OUT_OF_HOST_MEMORY, "running a task");
    for (size_t i = 0; i < task->n_buffers; i++)
        memories[i] = buffer_use(device, buffers[i]);
    rill_status status = task->variant->function(device->compute, memories, task->arg);
    free(memories);
    return status;
}

/* A driver takes any value of a pointer's size for a buffer, and crashes on it, or a buffer for
 * such a value. Not all will say which arguments are buffers. */
static cl_int set_argument(cl_kernel kernel, cl_uint index, rill_value value, bool is_buffer)
{
    cl_kernel_arg_address_qualifier space;
    if (value.size == sizeof(cl_mem) &&
        !clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space, &space,
                            NULL) &&
        is_buffer !=
            (space == CL_KERNEL_ARG_ADDRESS_GLOBAL || space == CL_KERNEL_ARG_ADDRESS_CONSTANT))
        return CL_INVALID_ARG_VALUE;
    return clSetKernelArg(kernel, index, value.size, value.bytes);
}

/* Past the limit, a launch fails as if the device were full, or aborts. Rill adds the arguments up
 * too, since some drivers count only the kernel's own arrays. */
static rill_status check_local_memory(const struct device *device, const rill_task_variant *variant,
                                      cl_kernel kernel)
{
    cl_ulong given = 0, counted = 0;
    for (size_t i = 0; i < variant->n_values; i++)
        if (!variant->values[i].bytes &&
            __builtin_add_overflow(given, variant->values[i].size, &given))
            given = CL_ULONG_MAX;
    if (given && given <= device->local_memory)
        clGetKernelWorkGroupInfo(kernel, device->id, CL_KERNEL_LOCAL_MEM_SIZE, sizeof counted,
                                 &counted, NULL);
    unsigned long long needed = given > counted ? given : counted;
    return needed <= device->local_memory
               ? RILL_OK
               : device->host->fail(
                     RILL_ERR_LIMIT,
                     "kernel \"%s\" needs %llu bytes of local memory, and the device "
                     "has %zu",
                     variant->kernel, needed, device->local_memory);
}

static rill_status set_arguments(struct device *device, const rill_device_task *task,
                                 void *const buffers[], cl_kernel kernel)
{
    const rill_task_variant *variant = task->variant;
    const rill_value copied = {task->arg, task->arg_size};
    const rill_value *values = variant->n_values ? variant->values : &copied;
    size_t n_values = variant->n_values ? variant->n_values : task->arg_size > 0;
    cl_uint wanted = 0;
    clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof wanted, &wanted, NULL);
    if (wanted != task->n_buffers + n_values)
        return device->host->fail(
            RILL_ERR_INVALID,
            "kernel \"%s\" takes %u arguments, and the task has %zu accesses and %zu value%s",
            variant->kernel, (unsigned)wanted, task->n_buffers, n_values, n_values == 1 ? "" : "s");
    for (cl_uint i = 0; i < wanted; i++) {
        bool is_buffer = i < task->n_buffers;
        cl_mem memory = is_buffer ? buffer_use(device, buffers[i]) : NULL;
        rill_value value =
            is_buffer ? (rill_value){&memory, sizeof(cl_mem)} : values[i - task->n_buffers];
        cl_int code = set_argument(kernel, i, value, is_buffer);
        if (code && is_buffer)
            return device->host->fail(
                RILL_ERR_INVALID,
                "argument %u of kernel \"%s\" is not a global pointer (OpenCL error %d)",
                (unsigned)i + 1, variant->kernel, (int)code);
        if (code)
            return device->host->fail(
                RILL_ERR_INVALID,
                "argument %u of kernel \"%s\" is not %s of %zu bytes (OpenCL error %d)",
                (unsigned)i + 1, variant->kernel, value.bytes ? "a value" : "local memory",
                value.size, (int)code);
    }
    return check_local_memory(device, variant, kernel);
}

/* With no group given, OpenCL 1.2 refuses a kernel that has a reqd_work_group_size. */
static cl_int enqueue_ungrouped(const struct device *device, cl_kernel kernel, cl_uint axes,
                                const size_t items[3], size_t group[3])
{
    cl_int code =
        clEnqueueNDRangeKernel(device->compute, kernel, axes, NULL, items, NULL, 0, NULL, NULL);
    size_t required[3] = {0};
    if (code == CL_INVALID_WORK_GROUP_SIZE)
        clGetKernelWorkGroupInfo(kernel, device->id, CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                                 sizeof required, required, NULL);
    if (!required[0])
        return code;
    memcpy(group, required, sizeof required);
    return clEnqueueNDRangeKernel(device->compute, kernel, axes, NULL, items, group, 0, NULL, NULL);
}

static rill_status launch_source(struct device *device, const rill_device_task *task,
                                 void *const buffers[])
{
    const rill_task_variant *variant = task->variant;
    cl_kernel kernel;
    rill_status status = program_kernel(device, task->name, variant->source, variant->options,
                                        variant->kernel, &kernel);
    if (status || (status = set_arguments(device, task, buffers, kernel)))
        return status;
    size_t items[3], group[3];
    cl_uint axes = 0;
    for (cl_uint i = 0; i < 3; i++) {
        axes = variant->items[i] ? i + 1 : axes;
        items[i] = variant->items[i];
        group[i] = variant->group[i] ? variant->group[i] : 1;
    }
    for (cl_uint i = 0; i < axes; i++)
        axes = items[i] ? axes : 0; /* an empty launch is an error before OpenCL 2.1 */
    if (!axes)
        return RILL_OK;
    cl_int code = variant->group[0] ? clEnqueueNDRangeKernel(device->compute, kernel, axes, NULL,
                                                             items, group, 0, NULL, NULL)
                                    : enqueue_ungrouped(device, kernel, axes, items, group);
    if (code == CL_INVALID_WORK_GROUP_SIZE || code == CL_INVALID_WORK_ITEM_SIZE)
        return device->host->fail(RILL_ERR_INVALID,
                                  "work-groups of %zu x %zu x %zu do not divide the items, or are "
                                  "too large for kernel \"%s\"",
                                  group[0], group[1], group[2], variant->kernel);
    return checked_launch(device, code);
}

/* Tasks of one name and size are expected to take about as long as each other. */
static uint64_t kind_of(const rill_device_task *task, void *const buffers[])
{
    const size_t *items = task->variant->items;
    uint64_t sizes[] = {items[0], items[1], items[2], (uintptr_t)task->variant->function, 0};
    for (size_t i = 0; i < task->n_buffers; i++)
        sizes[COUNT_OF(sizes) - 1] += ((const struct buffer *)buffers[i])->bytes;
    const char *entry = task->variant->kernel ? task->variant->kernel : "";
    uLong key = crc32_z(0, (const Bytef *)task->name, strlen(task->name));
    key = crc32_z(key, (const Bytef *)entry, strlen(entry));
    return crc32_z(key, (const Bytef *)sizes, sizeof sizes);
}

rill_status task_run(void *state, const rill_device_task *task, void *const buffers[])
{
    struct device *device = state;
    timing_begin(device, "task", task->name);
    rill_status status =
        (task->variant->function ? call_function : launch_source)(device, task, buffers);
    timing_end(device);
    cl_int code = queue_count_task(device, kind_of(task, buffers));
    /* The work is queued. If this passed for a lack of memory, Rill would queue it again. */
    if (!status && checked(device->host, code, "starting a kernel"))
        return RILL_ERR_DEVICE;
    return status;
}

/* OpenCL lists the axes from the innermost. */
rill_status box_copy(void *state, const rill_box_copy *copy, void *to, void *from)
{
    struct device *device = state;
    const rill_box_place *a = &copy->from, *b = &copy->to;
    timing_begin(device, "op", "halo");
    cl_int code = clEnqueueCopyBufferRect(
        device->compute, buffer_use(device, from), buffer_use(device, to),
        (size_t[]){a->origin[2], a->origin[1], a->origin[0]},
        (size_t[]){b->origin[2], b->origin[1], b->origin[0]},
        (size_t[]){copy->sizes[2], copy->sizes[1], copy->sizes[0]}, a->shape[2],
        a->shape[1] * a->shape[2], b->shape[2], b->shape[1] * b->shape[2], 0, NULL, NULL);
    timing_end(device);
    return code ? checked_launch(device, code)
                : checked(device->host, queue_count(device, 0), "copying an edge");
}
