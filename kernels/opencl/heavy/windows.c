#include "kernels/opencl/heavy/windows.h"

#include "kernels/opencl/heavy/operands.h"
#include "kernels/opencl/heavy/weights.h"

#include <math.h>

/* A larger window is better shared among work-items, as a product or a reduction is. */
bool windows_accepts(const rill_kernel *k)
{
    enum { MOST_TAPS = 1024 };
    const rill_windows *w = k->windows;
    bool is_depthwise =
        k->kind == RILL_KERNEL_CONV && w->groups == w->channels && w->groups == w->outputs;
    return (is_depthwise || k->kind == RILL_KERNEL_MAX_POOL || k->kind == RILL_KERNEL_AVG_POOL) &&
           k->dtype == RILL_FLOAT32 && w->channels_last && !k->panels && taps_of(w) <= MOST_TAPS;
}

/* A CPU's vectors need not be aligned. */
static int64_t run_of(const struct device *device, const Windows *w)
{
    int64_t misfits = w->channels;
    if (!device->is_serial)
        misfits |= w->start | w->image_step | w->axes[0].step | w->axes[1].step | w->axes[2].step;
    int64_t run = w->channel_step != 1 ? 1 : device->is_serial ? device->vector_bytes / 4 : 4;
    while (misfits % run)
        run /= 2;
    return run < 4 ? 1 : run;
}

static rill_status enqueue(struct job job, void *weights)
{
    enum { SERIAL_LENGTH = 64, LONGEST = 4, UNROLLED_SIDE = 3 };
    const rill_kernel *k = job.kernel;
    const rill_windows *w = k->windows;
    Windows sizes = {w->images,
                     w->channels,
                     w->values.offset,
                     w->images > 1 ? w->values.strides[0] : 0,
                     w->values.strides[1],
                     .bias_start = w->bias.offset,
                     .bias_step = w->bias.buffer ? *w->bias.strides : 0,
                     .excludes_padding = w->excludes_padding != 0};
    describe_axes(w, sizes.axes);
    int64_t run = run_of(job.device, &sizes), width = w->axes[2].output;
    int64_t lines = w->images * w->axes[0].output * w->axes[1].output;
    bool is_square = w->axes[0].size == 1 && w->axes[1].size == UNROLLED_SIDE &&
                     w->axes[2].size == UNROLLED_SIDE;
    struct recipe recipe = {
        weights                           ? FORM_DEPTHWISE
        : k->kind == RILL_KERNEL_MAX_POOL ? FORM_MAX_POOL
                                          : FORM_AVG_POOL,
        k->dtype,
        .after = k->after,
        .width = w->channels,
        .reach = fmax((double)reach_of_images(w), (double)(lines * width * w->channels)),
        .n_sizes = N_SIZES(Windows),
        DEFINES({"RUN", run}, {"SIDE", is_square ? UNROLLED_SIDE : 0},
                {"HAS_BIAS", w->bias.buffer != 0})};
    struct call call;
    rill_status status = call_open(&call, job, &recipe);
    if (status)
        return status;
    int64_t abreast = call.group == 1 ? 1 : w->channels / run;
    sizes.length = call.group == 1 ? SERIAL_LENGTH
                                   : clamped(lines * width * abreast / (call.group * ENOUGH_GROUPS),
                                             1, LONGEST);
    return call_enqueue(&call, call.first,
                        pieces(lines * pieces(width, sizes.length) * abreast, call.group),
                        (struct own){BUFFERS(job.buffers[0], job.buffers[w->values.buffer], weights,
                                             w->bias.buffer ? job.buffers[w->bias.buffer] : NULL),
                                     SIZES(&sizes)});
}

rill_status launch_windows(struct job job)
{
    if (job.kernel->kind != RILL_KERNEL_CONV)
        return enqueue(job, NULL);
    void *weights;
    rill_status status = weights_borrow(job, &weights);
    if (status)
        return status;
    status = enqueue(job, weights);
    weights_return(job, weights);
    return status;
}
