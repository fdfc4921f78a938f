/* Finding, opening and closing devices, and the plugin's entry point. */
#include "kernels/opencl/opencl.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_PLATFORMS = 32, MOST_DEVICES = 256, LARGEST_GROUP = 256 /* AMD allows no more */ };

static _Atomic(const rill_host *) the_host;

/* The process's devices, in the loader's order. Drivers do not survive a fork. */
static struct {
    cl_device_id ids[MOST_DEVICES];
    cl_uint count, platforms;
    pid_t process;
} found;

static void find_devices(void)
{
    cl_platform_id platforms[MOST_PLATFORMS];
    found.process = getpid();
    if (clGetPlatformIDs(MOST_PLATFORMS, platforms, &found.platforms) != CL_SUCCESS)
        found.platforms = 0;
    for (cl_uint i = 0; i < found.platforms && i < MOST_PLATFORMS; i++) {
        cl_uint room = MOST_DEVICES - found.count, n = 0;
        if (room &&
            !clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, room, found.ids + found.count, &n))
            found.count += n < room ? n : room;
    }
}

static rill_status count_devices(size_t *count)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_devices);
    const rill_host *host = atomic_load(&the_host);
    *count = found.count;
    if (found.process != getpid())
        return host->fail(RILL_ERR_DEVICE,
                          "OpenCL was started before fork(), so it cannot be used here");
    if (found.count == 0)
        return host->fail(RILL_ERR_DEVICE,
                          "no OpenCL %s was found; install your GPU vendor's OpenCL driver, or "
                          "pocl-opencl-icd to run on the CPU (in an NVIDIA container, "
                          "/etc/OpenCL/vendors/nvidia.icd may be missing)",
                          found.platforms ? "device" : "platform");
    return RILL_OK;
}

/* Any of the numeric properties; 0 if the driver does not know it. The host is little-endian. */
static cl_ulong property(cl_device_id id, cl_device_info name)
{
    cl_ulong value = 0;
    clGetDeviceInfo(id, name, sizeof value, &value, NULL);
    return value;
}

static bool is_gpu(size_t index)
{
    return property(found.ids[index], CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU;
}

static void inspect(struct device *device, rill_device_info *info)
{
    cl_device_id id = device->id;
    cl_platform_id platform = NULL;
    char name[200] = "", platform_name[100] = "", driver[80] = "";
    clGetDeviceInfo(id, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL);
    clGetDeviceInfo(id, CL_DEVICE_NAME, sizeof name, name, NULL);
    clGetDeviceInfo(id, CL_DRIVER_VERSION, sizeof driver, driver, NULL);
    clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof platform_name, platform_name, NULL);
    cl_device_type type = property(id, CL_DEVICE_TYPE);

    cl_ulong largest_group = property(id, CL_DEVICE_MAX_WORK_GROUP_SIZE);
    for (device->group_size = LARGEST_GROUP;
         device->group_size > 1 && device->group_size > largest_group;)
        device->group_size /= 2;
    device->most_argument_bytes = property(id, CL_DEVICE_MAX_PARAMETER_SIZE);
    device->largest_buffer = property(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    device->has_double = property(id, CL_DEVICE_DOUBLE_FP_CONFIG) != 0;
    device->rounds_division =
        property(id, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    device->local_memory = property(id, CL_DEVICE_LOCAL_MEM_SIZE);
    device->is_cpu = type & CL_DEVICE_TYPE_CPU && !(type & CL_DEVICE_TYPE_GPU);
    device->is_pocl =
        type & CL_DEVICE_TYPE_CPU && !strcmp(platform_name, "Portable Computing Language");
    const char *layout = getenv("RILL_OPENCL_LAYOUT"); /* to try the GPU's kernels without one */
    device->is_serial = device->is_pocl && !(layout && !strcmp(layout, "gpu"));
    info->memory = property(id, CL_DEVICE_GLOBAL_MEM_SIZE);
    info->largest_buffer = device->largest_buffer;
    char version[120] = "";
    clGetDeviceInfo(id, CL_DEVICE_VERSION, sizeof version, version, NULL);
    snprintf(device->identity, sizeof device->identity, "%s|%s|%s|%s", name, platform_name, driver,
             version);
    snprintf(info->description, sizeof info->description,
             "%s (%s), %s %s, %u compute units, %zu MiB, %s", name,
             type & CL_DEVICE_TYPE_GPU   ? "GPU"
             : type & CL_DEVICE_TYPE_CPU ? "CPU"
                                         : "accelerator",
             platform_name, driver, (unsigned)property(id, CL_DEVICE_MAX_COMPUTE_UNITS),
             info->memory >> 20, device->has_double ? "float64" : "no float64");
}

static void free_device(struct device *device)
{
    programs_free(device);
    faults_free(device);
    staging_free(device->staging[0]);
    staging_free(device->staging[1]);
    if (device->compute) /* for what was unmapped last */
        clFinish(device->compute);
    fences_free(device->progress);
    if (device->compute)
        clReleaseCommandQueue(device->compute);
    if (device->copies)
        clReleaseCommandQueue(device->copies);
    if (device->spare)
        clReleaseContext(device->spare);
    if (device->context)
        clReleaseContext(device->context);
    free(device->cache);
    free(device);
}

static rill_status open_device(rill_device *handle, size_t index, const rill_options *options,
                               rill_device_info *info, void **state)
{
    const rill_host *host = atomic_load(&the_host);
    struct device *device = malloc(sizeof *device + sizeof(struct progress));
    if (!device)
        return checked(host, CL_OUT_OF_HOST_MEMORY, "opening the device");
    *device =
        (struct device){host, handle, found.ids[index], .is_timeable = options->trace != NULL};
    inspect(device, info);
    device->cache = cache_folder(options->cache);
    device->progress = (struct progress *)(device + 1);
    *device->progress = (struct progress){.run = 1};
    device->alignment = property(device->id, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8;
    device->alignment += !device->alignment;
    /* Under load, rusticl's kernels sometimes see stale bytes in the host's memory. */
    info->shares_memory = device->shares_memory =
        property(device->id, CL_DEVICE_HOST_UNIFIED_MEMORY) && !options->separate_buffers &&
        !options->device_memory && !strstr(device->identity, "|rusticl|");
    cl_int code;
    device->context = clCreateContext(NULL, 1, &device->id, NULL, NULL, &code);
    if (code == CL_SUCCESS)
        device->compute =
            clCreateCommandQueue(device->context, device->id,
                                 device->is_timeable ? CL_QUEUE_PROFILING_ENABLE : 0, &code);
    if (code == CL_SUCCESS)
        device->copies = clCreateCommandQueue(device->context, device->id, 0, &code);
    if (code == CL_SUCCESS && (code = blas_attach(device, options, info)) == CL_SUCCESS) {
        *state = device;
    } else {
        free_device(device);
    }
    return checked(host, code, "opening the device");
}

static void close_device(void *state)
{
    blas_detach(state);
    free_device(state);
}

static rill_status finish(void *state)
{
    struct device *device = state;
    cl_int code = wait_for_kernels(device);
    code = code ? code : faults_report(device);
    timing_report(device);
    return checked(device->host, code, "waiting for its kernels");
}

static bool accepts(void *state, const rill_kernel *kernel)
{
    return kernel->kind == RILL_KERNEL_MATMUL ? matmul_accepts(state, kernel)
                                              : launch_accepts(state, kernel);
}

static rill_status run(void *state, const rill_kernel *kernel, void *const buffers[])
{
    struct device *device = state;
    timing_begin(device, "op", kernel->name);
    rill_status status = kernel->kind == RILL_KERNEL_MATMUL ? matmul(device, kernel, buffers)
                                                            : launch(device, kernel, buffers, NULL);
    timing_end(device);
    cl_int code = buffers_end_run(device);
    return status ? status : checked(device->host, code, "starting a kernel");
}

const rill_backend *rill_backend_entry(uint32_t version, const rill_host *host)
{
    static const rill_backend backend = {
        .size = sizeof backend,
        .count = count_devices,
        .is_gpu = is_gpu,
        .open = open_device,
        .close = close_device,
        .allocate = oclgrind_allocate,
        .release = buffer_release,
        .upload = oclgrind_upload,
        .download = buffer_download,
        .finish = finish,
        .accepts = accepts,
        .run = run,
        .run_task = task_run,
        .share = buffer_share,
        .map = buffer_map,
        .unmap = buffer_unmap,
        .tune = tune,
    };
    if (version < RILL_BACKEND_VERSION)
        return NULL;
    atomic_store(&the_host, host);
    return &backend;
}
