/* Finding the devices, and asking what each can do. */
#include "kernels/opencl/opencl.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_PLATFORMS = 32, MOST_DEVICES = 256, MOST_SIDES = 16 };
enum { LARGEST_GROUP = 256 }; /* AMD allows no more */

/* The process's devices, in the loader's order. Drivers do not survive a fork. */
static struct {
    cl_device_id ids[MOST_DEVICES];
    cl_uint count, platforms, too_old;
    pid_t process;
} found;

/* Such as Mesa's Clover, which is installed along with rusticl and offers the same GPUs. Drivers
 * before 1.2 refuse the kernels' source, and lack the calls that fence a queue. */
static bool is_too_old(cl_device_id id)
{
    char version[256] = ""; /* "OpenCL MAJOR.MINOR ..." */
    clGetDeviceInfo(id, CL_DEVICE_VERSION, sizeof version, version, NULL);
    return !strncmp(version, "OpenCL 1.0", strlen("OpenCL 1.0")) ||
           !strncmp(version, "OpenCL 1.1", strlen("OpenCL 1.1"));
}

static void add_devices(cl_platform_id platform)
{
    cl_device_id ids[MOST_DEVICES];
    cl_uint n = 0;
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MOST_DEVICES, ids, &n) != CL_SUCCESS)
        return;
    for (cl_uint i = 0; i < n && i < MOST_DEVICES && found.count < MOST_DEVICES; i++) {
        if (is_too_old(ids[i]))
            found.too_old++;
        else
            found.ids[found.count++] = ids[i];
    }
}

static void find_devices(void)
{
    cl_platform_id platforms[MOST_PLATFORMS];
    struct handlers handlers;
    handlers_save(&handlers);
    found.process = getpid();
    if (clGetPlatformIDs(MOST_PLATFORMS, platforms, &found.platforms) != CL_SUCCESS)
        found.platforms = 0;
    for (cl_uint i = 0; i < found.platforms && i < MOST_PLATFORMS; i++)
        add_devices(platforms[i]);
    handlers_restore(&handlers);
}

rill_status devices_count(const rill_host *host, size_t *count)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_devices);
    *count = found.count;
    if (found.process != getpid())
        return host->fail(RILL_ERR_DEVICE,
                          "OpenCL was started before fork(), so it cannot be used here");
    if (found.count == 0)
        return host->fail(RILL_ERR_DEVICE,
                          "no OpenCL %s was found; install your GPU vendor's OpenCL driver, or "
                          "pocl-opencl-icd to run on the CPU (in an NVIDIA container, "
                          "/etc/OpenCL/vendors/nvidia.icd may be missing)",
                          found.too_old     ? "device of version 1.2 or later"
                          : found.platforms ? "device"
                                            : "platform");
    return RILL_OK;
}

/* Any of the numeric properties; 0 if the driver does not know it. The host is little-endian. */
static cl_ulong property(cl_device_id id, cl_device_info name)
{
    cl_ulong value = 0;
    clGetDeviceInfo(id, name, sizeof value, &value, NULL);
    return value;
}

static bool device_is_a_gpu(cl_device_id id)
{
    return property(id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU;
}

bool device_is_gpu(size_t index)
{
    return device_is_a_gpu(found.ids[index]);
}

/* A GPU keeps a part for its driver, its programs and a display. Past its memory, ROCm would not
 * refuse a buffer but put it in the host's, so what others have taken is left out too. */
static size_t usable_memory(const struct device *device)
{
    enum { FREE_KIB_AMD = 0x4039, SHARE_KEPT = 16, MOST_KEPT = 1 << 30 };
    size_t memory = property(device->id, CL_DEVICE_GLOBAL_MEM_SIZE), free_kib[2] = {0};
    if (device->vendor->id == AMD && !device->shares_memory)
        clGetDeviceInfo(device->id, FREE_KIB_AMD, sizeof free_kib, free_kib, NULL);
    if (*free_kib && *free_kib < memory / 1024)
        memory = *free_kib * 1024;
    return device->is_cpu ? memory
                          : memory - (size_t)clamped((int64_t)memory / SHARE_KEPT, 0, MOST_KEPT);
}

static void read_limits(struct device *device)
{
    cl_device_id id = device->id;
    size_t largest_group = property(id, CL_DEVICE_MAX_WORK_GROUP_SIZE);
    size_t sides[MOST_SIDES] = {largest_group}; /* groups lie along the first axis */
    clGetDeviceInfo(id, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof sides, sides, NULL);
    largest_group = sides[0] < largest_group ? sides[0] : largest_group;
    device->group_size = LARGEST_GROUP;
    while (device->group_size > 1 && device->group_size > largest_group)
        device->group_size /= 2;
    device->most_argument_bytes = property(id, CL_DEVICE_MAX_PARAMETER_SIZE);
    device->largest_buffer = property(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    device->local_memory = property(id, CL_DEVICE_LOCAL_MEM_SIZE);
    device->alignment = property(id, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8;
    device->alignment += !device->alignment;
    device->vendor =
        vendor_of(device_is_a_gpu(id) ? (cl_uint)property(id, CL_DEVICE_VENDOR_ID) : 0);
    int64_t units = clamped((int64_t)property(id, CL_DEVICE_MAX_COMPUTE_UNITS), 1, INT32_MAX);
    device->cores = pieces(units, device->vendor->units_in_core);
    device->vector_bytes =
        clamped((int64_t)property(id, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT), 4, 16) * 4;
    /* A quarter of what its lanes can do. Some drivers give no clock. */
    double hertz =
        1e6 * (double)clamped((int64_t)property(id, CL_DEVICE_MAX_CLOCK_FREQUENCY), 500, 3000);
    device->least_flops = (double)(device->cores * device->vendor->lanes) * hertz / 2;
    device->has_double = property(id, CL_DEVICE_DOUBLE_FP_CONFIG) != 0;
    device->rounds_division =
        property(id, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
}

/* Stored tuning results are found by the identity, so its form must not change. */
static void describe(struct device *device, const char *name, const char *platform,
                     rill_device_info *info)
{
    cl_device_id id = device->id;
    char driver[80] = "", version[120] = "";
    clGetDeviceInfo(id, CL_DRIVER_VERSION, sizeof driver, driver, NULL);
    clGetDeviceInfo(id, CL_DEVICE_VERSION, sizeof version, version, NULL);
    snprintf(device->identity, sizeof device->identity, "%s|%s|%s|%s", name, platform, driver,
             version);
    const char *type = device_is_a_gpu(id) ? "GPU" : device->is_cpu ? "CPU" : "accelerator";
    snprintf(info->description, sizeof info->description,
             "%s (%s), %s %s, %u compute units, %zu MiB, %s", name, type, platform, driver,
             (unsigned)property(id, CL_DEVICE_MAX_COMPUTE_UNITS),
             (size_t)property(id, CL_DEVICE_GLOBAL_MEM_SIZE) >> 20,
             device->has_double ? "float64" : "no float64");
}

#define BIT(kind) (UINT64_C(1) << RILL_KERNEL_##kind)

void device_inspect(struct device *device, size_t index, const rill_options *options,
                    rill_device_info *info)
{
    cl_device_id id = device->id = found.ids[index];
    cl_platform_id platform_id = NULL;
    char name[200] = "", platform[100] = "";
    clGetDeviceInfo(id, CL_DEVICE_NAME, sizeof name, name, NULL);
    clGetDeviceInfo(id, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform_id, NULL);
    clGetPlatformInfo(platform_id, CL_PLATFORM_NAME, sizeof platform, platform, NULL);
    read_limits(device);
    cl_device_type type = property(id, CL_DEVICE_TYPE);
    device->is_cpu = type & CL_DEVICE_TYPE_CPU && !(type & CL_DEVICE_TYPE_GPU);
    device->is_pocl = type & CL_DEVICE_TYPE_CPU && !strcmp(platform, "Portable Computing Language");
    device->is_rusticl = !strcmp(platform, "rusticl");
    const char *layout = getenv("RILL_OPENCL_LAYOUT"); /* to try the GPU's kernels without one */
    device->is_serial = device->is_pocl && !(layout && !strcmp(layout, "gpu"));
    /* Under load, rusticl's kernels sometimes see stale bytes in the host's memory. Most releases
     * of ROCm do not say that an integrated GPU shares it. */
    device->shares_memory =
        (property(id, CL_DEVICE_HOST_UNIFIED_MEMORY) || is_amd_integrated(name)) &&
        !options->separate_buffers && !options->device_memory && !device->is_rusticl;
    info->shares_memory = device->shares_memory;
    info->works_in_place = true;
    info->after_kinds = BIT(CONV) | BIT(INTEGER_MATMUL) | BIT(INTEGER_CONV) | BIT(BLOCK_MATMUL) |
                        BIT(NARROW_MATMUL);
    info->channels_last_kinds = BIT(CONV) | BIT(INTEGER_CONV) | BIT(MAX_POOL) | BIT(AVG_POOL);
    info->memory = device->capacity = usable_memory(device);
    size_t budget = options->device_memory;
    device->memory = budget && budget < info->memory ? budget : info->memory;
    info->largest_buffer = device->largest_buffer;
    describe(device, name, platform, info);
}
