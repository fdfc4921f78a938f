/* Which kernels can be generated, and who launches each class. */
#include "kernels/opencl/fourier/passes.h"
#include "kernels/opencl/heavy/attention.h"
#include "kernels/opencl/heavy/factors.h"
#include "kernels/opencl/heavy/multiply.h"
#include "kernels/opencl/heavy/windows.h"

bool launch_accepts(void *state, const rill_kernel *kernel)
{
    const struct device *device = state;
    const rill_map *before = kernel->before;
    rill_kernel_kind kind = kernel->kind;
    if (!type_size(kernel->dtype) || !steps_are_known(device, before) ||
        !steps_are_known(device, kernel->after) || !steps_are_known(device, kernel->target))
        return false;
    if (kind == RILL_KERNEL_MATMUL || kind == RILL_KERNEL_MATMUL_REDO || kind > RILL_KERNEL_ASSIGN)
        return attention_accepts(device, kernel) || windows_accepts(kernel) ||
               product_accepts(device, kernel) || fourier_accepts(device, kernel);
    if (kind == RILL_KERNEL_MAP || kind == RILL_KERNEL_PLACE || kind == RILL_KERNEL_GATHER ||
        kind == RILL_KERNEL_ASSIGN)
        return true;
    return type_computes(device, kernel->dtype) &&
           (!before || type_computes(device, before->steps[before->n_steps - 1].dtype));
}

static rill_status dispatch(struct job job)
{
    switch (job.kernel->kind) {
    case RILL_KERNEL_SUM: return launch_reduction(job, FORM_SUM);
    case RILL_KERNEL_DOT: return launch_reduction(job, FORM_DOT);
    case RILL_KERNEL_MEAN: return launch_reduction(job, FORM_MEAN);
    case RILL_KERNEL_VARIANCE: return launch_variance(job, FORM_VARIANCE);
    case RILL_KERNEL_DEVIATION: return launch_variance(job, FORM_DEVIATION);
    case RILL_KERNEL_PROD: return launch_reduction(job, FORM_PROD);
    case RILL_KERNEL_MAX: return launch_reduction(job, FORM_MAX);
    case RILL_KERNEL_MIN: return launch_reduction(job, FORM_MIN);
    case RILL_KERNEL_ARGMAX: return launch_reduction(job, FORM_ARGMAX);
    case RILL_KERNEL_ARGMIN: return launch_reduction(job, FORM_ARGMIN);
    case RILL_KERNEL_SOFTMAX: return launch_rows(job, FORM_SOFTMAX);
    case RILL_KERNEL_STANDARDIZE: return launch_rows(job, FORM_STANDARDIZE);
    case RILL_KERNEL_RMS_NORM: return launch_rows(job, FORM_RMS_NORM);
    case RILL_KERNEL_NONFINITE_SUM: return launch_nonfinite_sum(job);
    case RILL_KERNEL_CUMULATIVE_SUM: return launch_scan(job, FORM_SCAN_SUM);
    case RILL_KERNEL_CUMULATIVE_PROD: return launch_scan(job, FORM_SCAN_PROD);
    case RILL_KERNEL_SORT_UP:
    case RILL_KERNEL_SORT_DOWN: return launch_sort(job, job.buffers[0]);
    case RILL_KERNEL_GATHER: return launch_gather(job);
    case RILL_KERNEL_ASSIGN:
    case RILL_KERNEL_SCATTER: return launch_scatter(job);
    case RILL_KERNEL_MAP:
    case RILL_KERNEL_PLACE: return launch_map(job);
    case RILL_KERNEL_ATTENTION: return launch_attention(job);
    case RILL_KERNEL_FFT:
    case RILL_KERNEL_INVERSE_FFT: return launch_fourier(job);
    default: return windows_accepts(job.kernel) ? launch_windows(job) : launch_product(job);
    }
}

rill_status launch(void *state, const rill_kernel *kernel, void *const buffers[])
{
    struct device *device = state;
    struct job job = {device, kernel, buffers, kernel_seconds(device, kernel)};
    uint64_t earlier = device->launches;
    timing_begin(device, "op", kernel->name);
    rill_status status = dispatch(job);
    timing_end(device);
    /* A longer one has counted its turns, but for the last. */
    cl_int code = queue_count(
        device, job.seconds < LONGEST_LAUNCH_SECONDS ? job.seconds : LONGEST_LAUNCH_SECONDS);
    status = status ? status : checked(device->host, code, "starting a kernel");
    /* If this passed for a lack of memory, Rill would do the update twice. */
    return status && kernel->in_place && device->launches != earlier ? RILL_ERR_DEVICE : status;
}
