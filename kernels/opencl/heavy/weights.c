#include "kernels/opencl/heavy/weights.h"

enum { RANK = 5, DTYPE = 0, OFFSET = 1, DIMS = 2, STRIDES = DIMS + RANK }; /* in a layout */

/* Axes of one element are left out, so that fewer programs serve. */
rill_status copy_strided(struct job job, struct strided from, void *to, rill_dtype dtype,
                         const int64_t target[])
{
    int64_t dims[RILL_MAP_MAX_RANK] = {1}, strides[RILL_MAP_MAX_RANK] = {1},
            places[RILL_MAP_MAX_RANK] = {1};
    size_t rank = 0;
    for (size_t axis = 0; axis < from.rank; axis++) {
        if (from.dims[axis] == 1)
            continue;
        dims[rank] = from.dims[axis];
        strides[rank] = from.strides[axis];
        places[rank++] = target ? target[axis] : 0;
    }
    rank += !rank;
    const rill_step steps[] = {{RILL_OP_LOAD, (uint8_t)from.dtype},
                               {RILL_OP_CAST, (uint8_t)dtype, 1}};
    const rill_map source = {
        rank, dims, 1, &(rill_operand){1, from.offset, strides}, from.dtype == dtype ? 1 : 2,
        steps};
    const rill_map positions = {
        rank, dims, 1, &(rill_operand){0, 0, places}, 1, &(rill_step){RILL_OP_INDEX, RILL_INT64}};
    const rill_kernel copy = {job.kernel->name, target ? RILL_KERNEL_PLACE : RILL_KERNEL_MAP, dtype,
                              &source, .target = target ? &positions : NULL};
    return launch_map((struct job){job.device, &copy, (void *[]){to, from.buffer}});
}

/* It has no bytes if the weights lie so already. */
static rill_packing packing_of(const rill_kernel *k)
{
    static const size_t order[RANK] = {2, 3, 4, 1, 0};
    const rill_windows *w = k->windows;
    const int64_t dims[RANK] = {w->outputs, w->channels / w->groups, w->axes[0].size,
                                w->axes[1].size, w->axes[2].size};
    rill_dtype dtype = k->integers ? k->integers->b_dtype : k->dtype;
    rill_packing packing = {w->weights.buffer, 0, {dtype, w->weights.offset}};
    bool is_packed = w->weights.offset == 0;
    int64_t count = 1;
    for (size_t i = RANK; i-- > 0; count *= dims[order[i]]) {
        packing.layout[DIMS + i] = dims[order[i]];
        packing.layout[STRIDES + i] = dims[order[i]] > 1 ? w->weights.strides[order[i]] : count;
        is_packed &= packing.layout[STRIDES + i] == count;
    }
    packing.bytes = is_packed ? 0 : (size_t)count * type_size(dtype);
    return packing;
}

bool weights_prepare(void *state, const rill_kernel *kernel, uint64_t constants,
                     rill_packing *packing)
{
    (void)state;
    if (!kernel->windows || !kernel->windows->groups ||
        !(constants >> kernel->windows->weights.buffer & 1))
        return false;
    *packing = packing_of(kernel);
    return packing->bytes;
}

static rill_status pack(struct job job, const rill_packing *packing, void *copy, void *source)
{
    const int64_t *layout = packing->layout;
    rill_dtype dtype = (rill_dtype)layout[DTYPE];
    return copy_strided(
        job, (struct strided){source, dtype, RANK, layout + DIMS, layout + STRIDES, layout[OFFSET]},
        copy, dtype, NULL);
}

rill_status weights_pack(void *state, const rill_packing *packing, void *copy, void *source)
{
    struct device *device = state;
    timing_begin(device, "op", "pack");
    rill_status status = pack((struct job){device, &(rill_kernel){"pack"}}, packing, copy, source);
    timing_end(device);
    return status ? status : checked(device->host, queue_count(device, 0), "starting a kernel");
}

rill_status weights_borrow(struct job job, void **weights)
{
    rill_packing packing = packing_of(job.kernel);
    *weights = job.buffers[job.kernel->packed ? job.kernel->packed : packing.source];
    if (job.kernel->packed || !packing.bytes)
        return RILL_OK;
    rill_status status = scratch_borrow(job, packing.bytes, weights);
    if (!status && (status = pack(job, &packing, *weights, job.buffers[packing.source])))
        scratch_return(job, packing.bytes, *weights);
    return status;
}

void weights_return(struct job job, void *weights)
{
    size_t bytes = job.kernel->packed ? 0 : packing_of(job.kernel).bytes;
    scratch_return(job, bytes, bytes ? weights : NULL);
}
