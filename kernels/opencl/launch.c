/* Building generated programs, keeping them, and launching their kernels. */
#include "kernels/opencl/source.h"

#include <stdlib.h>
#include <string.h>

enum {
    OWN_ARGUMENTS = 8,  /* the most that a template has */
    LONGEST_RUN = 1024, /* elements that one work-item folds, which bounds a sum's error */
    MOST_CHUNKS = 4096,
    TOTAL_SIZE = 16 /* holds the templates' Total */
};

bool launch_accepts(const struct device *device, const rill_kernel *kernel)
{
    size_t arguments = source_count_arguments(kernel->before) +
                       source_count_arguments(kernel->after) +
                       source_count_arguments(kernel->target);
    return source_knows_kind(kernel->kind) && source_dtype_size(kernel->dtype) &&
           (kernel->dtype != RILL_FLOAT64 || device->has_double) &&
           source_knows(device, kernel->before) && source_knows(device, kernel->after) &&
           arguments <= MOST_ARGUMENTS &&
           (arguments + OWN_ARGUMENTS) * 8 <= device->most_argument_bytes;
}

static bool is_reduction(const rill_kernel *kernel)
{
    return kernel->kind >= RILL_KERNEL_SUM && kernel->kind <= RILL_KERNEL_ARGMIN;
}

/* ---- Launching ---- */

/* Sets a kernel's arguments in order, and remembers the first error. */
struct call {
    struct device *device;
    cl_kernel kernel, second;
    cl_uint count;
    cl_int code;
};

static void pass(struct call *call, const void *bytes, size_t size)
{
    if (call->code == CL_SUCCESS)
        call->code = clSetKernelArg(call->kernel, call->count++, size, bytes);
}

static void pass_buffer(struct call *call, void *buffer)
{
    pass(call, &(cl_mem){buffer_use(call->device, buffer)}, sizeof(cl_mem));
}

static void pass_long(struct call *call, cl_long value)
{
    pass(call, &value, sizeof value);
}

static int64_t pieces(int64_t length, int64_t piece)
{
    return (length + piece - 1) / piece;
}

static rill_status enqueue(struct call *call, const struct source *source, int64_t groups)
{
    for (size_t i = 0; source && i < source->n_arguments; i++) {
        const struct argument *argument = &source->arguments[i];
        if (argument->buffer)
            pass_buffer(call, argument->buffer);
        else
            pass(call, argument->bytes, argument->size);
    }
    const struct device *device = call->device;
    size_t items = (size_t)groups * device->group_size;
    if (call->code == CL_SUCCESS)
        call->code = clEnqueueNDRangeKernel(device->compute, call->kernel, 1, NULL, &items,
                                            &device->group_size, 0, NULL, NULL);
    return checked(device->host, call->code, "launching a kernel");
}

/* The power of two that gives each work-item a few of `length` elements, up to `most`. */
static int64_t lanes_for(int64_t length, int64_t most)
{
    int64_t lanes = 1;
    while (2 * lanes <= most && 8 * lanes <= length)
        lanes *= 2;
    return lanes;
}

static rill_status reduce(struct call call, const struct source *source, const rill_kernel *k,
                          void *out)
{
    struct device *device = call.device;
    int64_t group = (int64_t)device->group_size, outputs = k->outer * k->inner;
    int64_t side_by_side = k->inner < 32 ? k->inner : 32; /* columns, for coalesced reads */
    int64_t lanes = lanes_for(k->extent, group / side_by_side);
    int64_t chunk_rows = lanes * LONGEST_RUN * pieces(k->extent, lanes * LONGEST_RUN * MOST_CHUNKS);
    int64_t chunks = pieces(k->extent, chunk_rows);
    size_t bytes = chunks > 1 ? (size_t)(chunks * outputs) * TOTAL_SIZE : 0;
    void *partial = out;
    rill_status status = bytes ? device->host->borrow(device->handle, bytes, &partial) : RILL_OK;
    if (status)
        return status;
    pass_buffer(&call, partial);
    const int64_t sizes[] = {
        outputs, k->extent, k->inner, lanes, chunks > 1 ? chunk_rows : k->extent, chunks};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        pass_long(&call, sizes[i]);
    status = enqueue(&call, source, pieces(outputs, group / lanes) * chunks);
    if (!bytes)
        return status;
    call = (struct call){.device = device, .kernel = call.second};
    pass_buffer(&call, out);
    pass_buffer(&call, partial);
    pass_long(&call, outputs);
    pass_long(&call, chunks);
    status = status ? status : enqueue(&call, NULL, pieces(outputs, group));
    device->host->give_back(device->handle, partial, bytes);
    return status;
}

static rill_status normalise(struct call call, const struct source *source, const rill_kernel *k)
{
    int64_t group = (int64_t)call.device->group_size, lanes = lanes_for(k->extent, group);
    pass_long(&call, k->outer);
    pass_long(&call, k->extent);
    pass_long(&call, lanes);
    if (k->dtype == RILL_FLOAT64)
        pass(&call, &k->epsilon, sizeof k->epsilon);
    else
        pass(&call, &(float){(float)k->epsilon}, sizeof(float));
    return enqueue(&call, source, pieces(k->outer, group / lanes));
}

static rill_status apply(struct call call, const struct source *source, const rill_map *map)
{
    int64_t count = 1;
    for (size_t axis = 0; axis < map->rank; axis++)
        count *= map->dims[axis];
    pass_long(&call, count);
    return enqueue(&call, source, pieces(count, (int64_t)call.device->group_size));
}

rill_status launch(struct device *device, const rill_kernel *kernel, void *const buffers[],
                   void *result)
{
    struct source source;
    if (!source_write(&source, device, kernel, buffers)) {
        free(source.text);
        return checked(device->host, CL_OUT_OF_HOST_MEMORY, "writing a program");
    }
    const char *options = device->rounds_division ? "-cl-fp32-correctly-rounded-divide-sqrt" : "";
    struct call call = {.device = device};
    rill_status status =
        program_kernel(device, kernel->name, source.text, options, "first", &call.kernel);
    if (!status && is_reduction(kernel))
        status = program_kernel(device, kernel->name, source.text, options, "second", &call.second);
    free(source.text);
    if (status)
        return status;
    pass_buffer(&call, buffers[0]);
    if (result) {
        pass_buffer(&call, result);
        return apply(call, &source, kernel->after);
    }
    if (kernel->kind == RILL_KERNEL_MAP || kernel->kind == RILL_KERNEL_PLACE)
        return apply(call, &source, kernel->before);
    return is_reduction(kernel) ? reduce(call, &source, kernel, buffers[0])
                                : normalise(call, &source, kernel);
}
