#include "kernels/opencl/call.h"

#include <stdlib.h>

static rill_status find_or_build(struct call *call, const struct recipe *recipe,
                                 struct program **program)
{
    struct device *device = call->job.device;
    struct outline *outline = &call->outline;
    if ((*program = program_find(device, outline->key, outline->key_size)))
        return RILL_OK;
    char *source = source_write(outline, device, recipe);
    struct program_text text = {
        call->job.kernel->name, source,
        device->rounds_division ? "-cl-fp32-correctly-rounded-divide-sqrt" : "", RILL_ERR_DEVICE};
    rill_status status =
        source ? program_build(device, outline->key, outline->key_size, &text, program)
               : checked(device->host, CL_OUT_OF_HOST_MEMORY, "writing a program");
    free(source);
    return status;
}

rill_status call_open(struct call *call, struct job job, const struct recipe *recipe)
{
    struct device *device = job.device;
    call->job = job;
    call->second = NULL;
    for (size_t group = group_size_of(device);; group /= 2) {
        source_outline(&call->outline, device, recipe, group);
        call->group = (int64_t)group;
        call->total_size = source_total_size(&call->outline, device, recipe);
        struct program *program;
        rill_status status = find_or_build(call, recipe, &program);
        if (!status)
            status = program_entry(device, program, "first", &call->first);
        if (!status && source_has_second(recipe->form))
            status = program_entry(device, program, "second", &call->second);
        if (status || (kernel_allows(device, call->first, group) &&
                       kernel_allows(device, call->second, group)))
            return status;
    }
}

/* Sets a kernel's arguments in order, and remembers the first error. */
struct passing {
    const struct device *device;
    cl_kernel kernel;
    cl_uint count;
    cl_int code;
};

static void pass(struct passing *p, const void *bytes, size_t size)
{
    if (p->code == CL_SUCCESS)
        p->code = clSetKernelArg(p->kernel, p->count++, size, bytes);
}

static void pass_buffer(struct passing *p, void *buffer)
{
    pass(p, &(cl_mem){buffer ? buffer_use(p->device, buffer) : NULL}, sizeof(cl_mem));
}

rill_status call_enqueue(const struct call *call, cl_kernel kernel, int64_t groups, struct own own)
{
    const struct device *device = call->job.device;
    const struct outline *outline = &call->outline;
    struct passing p = {device, kernel};
    cl_mem words = NULL;
    if (outline->spilled)
        words = clCreateBuffer(device->context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                               outline->n_words * sizeof(cl_long), (void *)outline->words, &p.code);
    oclgrind_keep(device, words);
    for (size_t i = 0; i < own.n_buffers; i++)
        pass_buffer(&p, own.buffers[i]);
    for (size_t i = 0; i < own.n_numbers; i++) /* the host is little-endian */
        pass(&p, &own.numbers[i], outline->wide ? sizeof(cl_long) : sizeof(cl_int));
    for (size_t i = 0; i < outline->n_buffers; i++)
        pass_buffer(&p, call->job.buffers[outline->buffers[i]]);
    for (size_t i = 0; !outline->spilled && i < outline->n_words; i++)
        pass(&p, &outline->words[i], sizeof(cl_long));
    if (words)
        pass(&p, &words, sizeof(cl_mem));
    if (p.code == CL_SUCCESS)
        p.code = outline->wide ? enqueue_in_turns(device, kernel, groups, outline->group, p.count)
                               : enqueue_groups(device, kernel, groups, outline->group);
    if (words)
        clReleaseMemObject(words); /* the queue keeps it */
    return checked(device->host, p.code, "launching a kernel");
}
