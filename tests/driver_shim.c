#include "tests/driver_shim.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))
#define REAL(name) (__extension__(__typeof__(name) *) dlsym(loader(), #name))

EXPORTED struct driver_shim driver_shim;
static _Atomic(cl_command_queue) flushed; /* if it has had no launch or marker since */

static void *loader(void)
{
    return dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_NOLOAD);
}

static cl_int answer(const char *text, size_t room, void *value, size_t *size)
{
    if (value)
        snprintf(value, room, "%s", text);
    if (size)
        *size = strlen(text) + 1;
    return CL_SUCCESS;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

EXPORTED cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info what, size_t room,
                                  void *value, size_t *size)
{
    if (what == CL_PLATFORM_NAME && driver_shim.name)
        return answer(driver_shim.name, room, value, size);
    return REAL(clGetPlatformInfo)(platform, what, room, value, size);
}

EXPORTED cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t room, void *value,
                                size_t *size)
{
    if (what == CL_DEVICE_NAME && driver_shim.name)
        return answer(driver_shim.name, room, value, size);
    if ((what == CL_DEVICE_VERSION || what == CL_DRIVER_VERSION) && driver_shim.version)
        return answer(driver_shim.version, room, value, size);
    cl_int code = REAL(clGetDeviceInfo)(device, what, room, value, size);
    if (value && what == CL_DEVICE_MAX_WORK_ITEM_SIZES && driver_shim.first_side)
        *(size_t *)value = driver_shim.first_side;
    if (value && what == CL_DEVICE_DOUBLE_FP_CONFIG && driver_shim.lacks_float64)
        *(cl_bitfield *)value = 0;
    if (value && what == CL_DEVICE_SINGLE_FP_CONFIG && driver_shim.divides_roughly)
        *(cl_bitfield *)value &= ~(cl_bitfield)CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    return code;
}

EXPORTED cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                         cl_kernel_work_group_info what, size_t room, void *value,
                                         size_t *size)
{
    cl_int code = REAL(clGetKernelWorkGroupInfo)(kernel, device, what, room, value, size);
    if (value && what == CL_KERNEL_WORK_GROUP_SIZE && driver_shim.kernel_group)
        *(size_t *)value = driver_shim.kernel_group;
    return code;
}

static bool exceeds(size_t value, size_t limit)
{
    return limit && value > limit;
}

static bool requires_a_group(cl_kernel kernel)
{
    size_t required[3] = {0};
    clGetKernelWorkGroupInfo(kernel, NULL, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof required,
                             required, NULL);
    return required[0];
}

EXPORTED cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint axes,
                                       const size_t *offset, const size_t *items,
                                       const size_t *group, cl_uint n_waits, const cl_event *waits,
                                       cl_event *event)
{
    if (exceeds(*items, driver_shim.launch_items))
        return CL_INVALID_GLOBAL_WORK_SIZE;
    if (group ? exceeds(*group, driver_shim.kernel_group) : requires_a_group(kernel))
        return CL_INVALID_WORK_GROUP_SIZE;
    if (group && exceeds(*group, driver_shim.first_side))
        return CL_INVALID_WORK_ITEM_SIZE;
    driver_shim.launches++;
    flushed = NULL;
    return REAL(clEnqueueNDRangeKernel)(queue, kernel, axes, offset, items, group, n_waits, waits,
                                        event);
}

EXPORTED cl_int clFlush(cl_command_queue queue)
{
    if (driver_shim.launches && atomic_exchange(&driver_shim.fails_to_flush, false))
        return CL_OUT_OF_HOST_MEMORY;
    flushed = queue;
    return REAL(clFlush)(queue);
}

EXPORTED cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, cl_uint n_waits,
                                            const cl_event *waits, cl_event *event)
{
    flushed = NULL;
    return REAL(clEnqueueMarkerWithWaitList)(queue, n_waits, waits, event);
}

EXPORTED cl_int clFinish(cl_command_queue queue)
{
    return driver_shim.forgets_flushed && flushed == queue ? CL_SUCCESS : REAL(clFinish)(queue);
}

EXPORTED void *clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks,
                                  cl_map_flags flags, size_t offset, size_t size, cl_uint n_waits,
                                  const cl_event *waits, cl_event *event, cl_int *code)
{
    if (!driver_shim.pins_nothing)
        return REAL(clEnqueueMapBuffer)(queue, buffer, blocks, flags, offset, size, n_waits, waits,
                                        event, code);
    if (code)
        *code = CL_MAP_FAILURE;
    return NULL;
}

EXPORTED cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info moment, size_t room,
                                        void *value, size_t *size)
{
    if (moment == driver_shim.untimed)
        return CL_PROFILING_INFO_NOT_AVAILABLE;
    return REAL(clGetEventProfilingInfo)(event, moment, room, value, size);
}

/* Undo with free(). */
static char *with_reciprocals(const char *source)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    for (const char *at; (at = strstr(source, "a / b")); source = at + strlen("a / b"))
        fprintf(out, "%.*s(a * (1 / b))", (int)(at - source), source);
    fputs(source, out);
    fclose(out);
    return text;
}

EXPORTED cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **parts,
                                              const size_t *lengths, cl_int *code)
{
    if (!driver_shim.divides_roughly)
        return REAL(clCreateProgramWithSource)(context, count, parts, lengths, code);
    char *source = with_reciprocals(*parts);
    cl_program program =
        REAL(clCreateProgramWithSource)(context, 1, (const char **)&source, NULL, code);
    free(source);
    return program;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
