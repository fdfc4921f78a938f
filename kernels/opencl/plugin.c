/* Opening and closing devices, and the plugin's entry point. */
#include "kernels/opencl/blas/calls.h"
#include "kernels/opencl/fourier/recent.h"
#include "kernels/opencl/heavy/shapes.h"
#include "kernels/opencl/heavy/tune.h"
#include "kernels/opencl/heavy/weights.h"

#include <stdatomic.h>
#include <stdlib.h>

static _Atomic(const rill_host *) the_host;

static rill_status count_devices(size_t *count)
{
    return devices_count(atomic_load(&the_host), count);
}

static void free_device(struct device *device)
{
    programs_free(device);
    faults_free(device);
    transforms_free(device);
    staging_free(device->staging[0]);
    staging_free(device->staging[1]);
    if (device->compute) /* for what was unmapped last */
        finish_queue(device, device->compute);
    spares_free(device);
    queue_free(device->queue);
    shapes_free(device->shapes);
    if (device->compute)
        clReleaseCommandQueue(device->compute);
    if (device->copies)
        clReleaseCommandQueue(device->copies);
    if (device->spare)
        clReleaseContext(device->spare);
    if (device->context)
        clReleaseContext(device->context);
    free(device->chain);
    free(device->cache);
    free(device);
}

static rill_status open_device(rill_device *handle, size_t index, const rill_options *options,
                               rill_device_info *info, void **state)
{
    const rill_host *host = atomic_load(&the_host);
    struct device *device = malloc(sizeof *device);
    if (!device)
        return checked(host, CL_OUT_OF_HOST_MEMORY, "opening the device");
    *device = (struct device){host, handle, .is_timeable = options->trace != NULL};
    device_inspect(device, index, options, info);
    info->takes_values = true;
    device->cache = cache_folder(options->cache);
    cl_int code = CL_OUT_OF_HOST_MEMORY;
    if ((device->queue = queue_new()) && (device->chain = chain_new()) &&
        (device->shapes = shapes_load(device)))
        device->context = clCreateContext(NULL, 1, &device->id, NULL, NULL, &code);
    if (code == CL_SUCCESS)
        device->compute =
            clCreateCommandQueue(device->context, device->id,
                                 device->is_timeable ? CL_QUEUE_PROFILING_ENABLE : 0, &code);
    if (code == CL_SUCCESS)
        device->copies = clCreateCommandQueue(device->context, device->id, 0, &code);
    if (code == CL_SUCCESS && (code = blas_attach(device, info)) == CL_SUCCESS) {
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

/* ---- Work. Each kind follows the tiny maps that have been held back. ---- */

static rill_status finish(void *state)
{
    struct device *device = chain_ended(state);
    cl_int fetched = faults_fetch(device), code = wait_for_kernels(device);
    code = code ? code : fetched ? fetched : faults_report(device);
    timing_report(device);
    return checked(device->host, code, "waiting for its kernels");
}

/* A failure shows in the next finish(). */
static void flush(void *state)
{
    chain_launch(state);
    queue_flush(state);
}

static rill_status run(void *state, const rill_kernel *kernel, void *const buffers[])
{
    return chain_takes(state, kernel, buffers) ? RILL_OK : launch(state, kernel, buffers);
}

static rill_status run_task(void *state, const rill_device_task *task, void *const buffers[])
{
    return task_run(chain_ended(state), task, buffers);
}

static rill_status copy_box(void *state, const rill_box_copy *copy, void *to, void *from)
{
    return box_copy(chain_ended(state), copy, to, from);
}

static rill_status pack(void *state, const rill_packing *packing, void *copy, void *source)
{
    return weights_pack(chain_ended(state), packing, copy, source);
}

static rill_status upload(void *state, void *buffer, const void *host, size_t bytes)
{
    chain_let_go(state, buffer);
    return oclgrind_upload(state, buffer, host, bytes);
}

static rill_status download(void *state, void *buffer, void *host, size_t bytes)
{
    struct device *device = chain_ended(state);
    return device->trouble ? checked(device->host, device->trouble, "running its kernels")
                           : buffer_download(device, buffer, host, bytes);
}

static void *map(void *state, void *buffer, size_t bytes)
{
    return chain_ended(state)->trouble ? NULL : buffer_map(state, buffer, bytes);
}

static void release(void *state, void *buffer)
{
    chain_let_go(state, buffer);
    buffer_release(state, buffer);
}

static rill_status tune_device(void *state, double seconds, char *report, size_t size)
{
    return tune(chain_ended(state), seconds, report, size);
}

const rill_backend *rill_backend_entry(uint32_t version, const rill_host *host)
{
    static const rill_backend backend = {
        .size = sizeof backend,
        .count = count_devices,
        .is_gpu = device_is_gpu,
        .open = open_device,
        .close = close_device,
        .allocate = oclgrind_allocate,
        .release = release,
        .upload = upload,
        .download = download,
        .finish = finish,
        .accepts = launch_accepts,
        .run = run,
        .run_task = run_task,
        .share = buffer_share,
        .map = map,
        .unmap = buffer_unmap,
        .tune = tune_device,
        .prepare = weights_prepare,
        .pack = pack,
        .flush = flush,
        .share_constant = buffer_share_constant,
        .copy_box = copy_box,
    };
    if (version < RILL_BACKEND_VERSION)
        return NULL;
    atomic_store(&the_host, host);
    return &backend;
}
