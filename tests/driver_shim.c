#include "tests/driver_shim.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))
#define REAL(name) (__extension__(__typeof__(name) *) dlsym(loader(), #name))

EXPORTED struct driver_shim driver_shim;
static _Atomic(cl_command_queue) flushed; /* if it has had no launch or marker since */

static _Atomic(cl_command_queue) launching;

/* For a program with one device, whose thread makes all of these calls. */
static atomic_size_t waited_through;
static struct {
    _Atomic(cl_event) event;
    atomic_size_t launches;
} markers[256];
static atomic_size_t n_markers;

/* A dry driver's first buffers. One lasts until it is released and its last launch is waited for.
 */
static struct held {
    cl_mem memory; /* NULL once it is released */
    size_t bytes, launches;
} held[256];
static size_t n_held;

static struct held *held_as(cl_mem memory)
{
    for (size_t i = 0; driver_shim.is_dry && memory && i < n_held; i++)
        if (held[i].memory == memory)
            return &held[i];
    return NULL;
}

static void raise_to(atomic_size_t *most, size_t value)
{
    *most = value > *most ? value : *most;
}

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

/* False if it has no answer of its own. The host is little-endian. */
static bool play_gpu(cl_device_info what, size_t room, void *value)
{
    enum { FREE_KIB_AMD = 0x4039 };
    const struct played_gpu *gpu = &driver_shim.gpu;
    const struct {
        cl_device_info what;
        cl_ulong value;
    } answers[] = {
        {CL_DEVICE_TYPE, CL_DEVICE_TYPE_GPU},
        {CL_DEVICE_VENDOR_ID, gpu->vendor},
        {CL_DEVICE_MAX_COMPUTE_UNITS, gpu->units},
        {CL_DEVICE_MAX_CLOCK_FREQUENCY, gpu->megahertz},
        {CL_DEVICE_LOCAL_MEM_SIZE, gpu->local_memory},
        {CL_DEVICE_HOST_UNIFIED_MEMORY, gpu->shares_memory},
        {gpu->memory ? CL_DEVICE_GLOBAL_MEM_SIZE : 0, gpu->memory},
        {gpu->free_memory ? FREE_KIB_AMD : 0, gpu->free_memory / 1024},
    };
    for (size_t i = 0; gpu->vendor && value && i < sizeof answers / sizeof *answers; i++)
        if (answers[i].what == what)
            return memcpy(value, &answers[i].value,
                          room < sizeof(cl_ulong) ? room : sizeof(cl_ulong));
    return false;
}

EXPORTED cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t room, void *value,
                                size_t *size)
{
    if (what == CL_DEVICE_NAME && driver_shim.name)
        return answer(driver_shim.name, room, value, size);
    if ((what == CL_DEVICE_VERSION || what == CL_DRIVER_VERSION) && driver_shim.version)
        return answer(driver_shim.version, room, value, size);
    if (play_gpu(what, room, value))
        return CL_SUCCESS;
    cl_int code = REAL(clGetDeviceInfo)(device, what, room, value, size);
    if (value && what == CL_DEVICE_MAX_WORK_ITEM_SIZES && driver_shim.first_side)
        *(size_t *)value = driver_shim.first_side;
    if (value && what == CL_DEVICE_VENDOR_ID && driver_shim.hides_vendor)
        *(cl_uint *)value = 0;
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
    if (driver_shim.short_launches > 0 && driver_shim.short_launches--)
        return CL_OUT_OF_RESOURCES;
    raise_to(&driver_shim.most_in_flight, ++driver_shim.launches - waited_through);
    flushed = NULL;
    launching = queue;
    if (driver_shim.is_dry)
        return CL_SUCCESS;
    return REAL(clEnqueueNDRangeKernel)(queue, kernel, axes, offset, items, group, n_waits, waits,
                                        event);
}

EXPORTED cl_int clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    if (!driver_shim.is_dry)
        return REAL(clSetKernelArg)(kernel, index, size, value);
    struct held *buffer = size == sizeof(cl_mem) ? held_as(*(const cl_mem *)value) : NULL;
    if (buffer)
        buffer->launches = driver_shim.launches + 1;
    return CL_SUCCESS;
}

EXPORTED cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                               cl_int *code)
{
    driver_shim.buffers++;
    driver_shim.host_buffers += (flags & CL_MEM_ALLOC_HOST_PTR) != 0;
    driver_shim.shared_buffers += (flags & CL_MEM_USE_HOST_PTR) != 0;
    if (driver_shim.writes_back && flags & CL_MEM_USE_HOST_PTR && !(flags & CL_MEM_READ_ONLY))
        *(volatile char *)host = *(volatile char *)host;
    cl_mem memory = REAL(clCreateBuffer)(context, flags, size, host, code);
    if (!driver_shim.is_dry || n_held == sizeof held / sizeof *held)
        return memory;
    held[n_held++] = (struct held){memory, flags & CL_MEM_ALLOC_HOST_PTR ? 0 : size};
    size_t bytes = 0;
    for (size_t i = 0; i < n_held; i++)
        bytes += held[i].memory || held[i].launches > waited_through ? held[i].bytes : 0;
    raise_to(&driver_shim.most_bytes, bytes);
    return memory;
}

EXPORTED cl_int clReleaseMemObject(cl_mem buffer)
{
    if (held_as(buffer))
        held_as(buffer)->memory = NULL;
    return REAL(clReleaseMemObject)(buffer);
}

EXPORTED cl_int clWaitForEvents(cl_uint count, const cl_event *events)
{
    driver_shim.waits++;
    for (size_t i = 0; i < sizeof markers / sizeof *markers; i++)
        if (markers[i].event == *events)
            raise_to(&waited_through, markers[i].launches);
    return REAL(clWaitForEvents)(count, events);
}

EXPORTED cl_int clFlush(cl_command_queue queue)
{
    if (driver_shim.launches && atomic_exchange(&driver_shim.fails_to_flush, false))
        return CL_OUT_OF_HOST_MEMORY;
    driver_shim.flushes++;
    flushed = queue;
    return REAL(clFlush)(queue);
}

EXPORTED cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, cl_uint n_waits,
                                            const cl_event *waits, cl_event *event)
{
    flushed = NULL;
    cl_int code = REAL(clEnqueueMarkerWithWaitList)(queue, n_waits, waits, event);
    size_t i = n_markers++ % (sizeof markers / sizeof *markers);
    markers[i].event = event && !code ? *event : NULL;
    markers[i].launches = driver_shim.launches;
    return code;
}

EXPORTED cl_int clFinish(cl_command_queue queue)
{
    driver_shim.waits++;
    if (queue == launching)
        waited_through = driver_shim.launches;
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
static char *replaced(const char *source, const char *old, const char *new)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    for (const char *at; (at = strstr(source, old)); source = at + strlen(old))
        fprintf(out, "%.*s%s", (int)(at - source), source, new);
    fputs(source, out);
    fclose(out);
    return text;
}

static void save(const char *mode, const char *start, const char *text)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%zu.cl", driver_shim.sources, (size_t)driver_shim.programs);
    FILE *file = fopen(path, mode);
    if (!file || fprintf(file, "%s%s\n", start, text) < 0 || fclose(file))
        abort();
}

/* A program's options follow its source, as a comment. The real driver may not know them. */
EXPORTED cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                               const char *options, void(CL_CALLBACK *notify)(cl_program, void *),
                               void *context)
{
    if (driver_shim.sources)
        save("a", "// ", options);
    if (driver_shim.fails_with_arg_info && options && strstr(options, "-cl-kernel-arg-info"))
        return CL_BUILD_PROGRAM_FAILURE;
    return REAL(clBuildProgram)(program, count, devices, driver_shim.sources ? "-w" : options,
                                notify, context);
}

EXPORTED cl_program clCreateProgramWithBinary(cl_context context, cl_uint count,
                                              const cl_device_id *devices, const size_t *lengths,
                                              const unsigned char **binaries, cl_int *statuses,
                                              cl_int *code)
{
    driver_shim.programs++;
    return REAL(clCreateProgramWithBinary)(context, count, devices, lengths, binaries, statuses,
                                           code);
}

EXPORTED cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **parts,
                                              const size_t *lengths, cl_int *code)
{
    const char *empty = "kernel void first() {} kernel void second() {} kernel void third() {}";
    driver_shim.programs++;
    if (driver_shim.sources)
        save("w", "", *parts);
    if (driver_shim.is_dry)
        return REAL(clCreateProgramWithSource)(context, 1, &empty, NULL, code);
    if (!driver_shim.divides_roughly && !driver_shim.miscompiles)
        return REAL(clCreateProgramWithSource)(context, count, parts, lengths, code);
    char *source = driver_shim.miscompiles ? replaced(*parts, "a * b + c", "a * b")
                                           : replaced(*parts, "a / b", "(a * (1 / b))");
    cl_program program =
        REAL(clCreateProgramWithSource)(context, 1, (const char **)&source, NULL, code);
    free(source);
    return program;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
