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
    const char *options = device->rounds_division ? "-cl-fp32-correctly-rounded-divide-sqrt" : "";
    struct program_text text = {call->job.kernel->name, source, options, RILL_ERR_DEVICE};
    rill_status status =
        source ? program_build(device, outline->key, outline->key_size, &text, program)
               : checked(device->host, CL_OUT_OF_HOST_MEMORY, "writing a program");
    free(source);
    return status;
}

rill_status call_open_for(struct call *call, struct job job, const struct recipe *recipe,
                          size_t group, bool *is_allowed)
{
    static const char *const names[] = {"first", "second", "third"};
    struct device *device = job.device;
    struct entry **entries[] = {&call->first, &call->second, &call->third};
    call->job = job;
    source_outline(&call->outline, device, recipe, group, job.seconds > LONGEST_LAUNCH_SECONDS);
    call->group = (int64_t)group;
    call->total_size = source_total_size(&call->outline, device, recipe);
    struct program *program;
    rill_status status = find_or_build(call, recipe, &program);
    *is_allowed = true;
    for (size_t i = 0; !status && i < COUNT_OF(names) && i < source_kernels(recipe->form); i++)
        if (!(status = program_entry(device, program, names[i], entries[i])))
            *is_allowed &= group <= (*entries[i])->largest_group;
    return status;
}

rill_status call_open(struct call *call, struct job job, const struct recipe *recipe)
{
    bool is_allowed = false;
    rill_status status = RILL_OK;
    for (size_t group = group_size_of(job.device); !status && !is_allowed; group /= 2)
        status = call_open_for(call, job, recipe, group, &is_allowed);
    return status;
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

static void pass_sizes(struct passing *p, const struct outline *outline, const int64_t *sizes)
{
    cl_int narrow[MOST_SIZES];
    for (size_t i = 0; i < outline->n_sizes; i++)
        narrow[i] = (cl_int)sizes[i];
    if (outline->wide)
        pass(p, sizes, outline->n_sizes * sizeof *sizes);
    else
        pass(p, narrow, outline->n_sizes * sizeof *narrow);
}

static cl_int enqueue(struct device *device, cl_kernel kernel, int64_t groups, size_t group)
{
    cl_int code = clEnqueueNDRangeKernel(device->compute, kernel, 1, NULL,
                                         &(size_t){(size_t)groups * group}, &group, 0, NULL, NULL);
    device->launches += code == CL_SUCCESS;
    return code;
}

/* Each turn is told the number of its first group, and is short enough for a watchdog. */
static cl_int enqueue_in_turns(const struct call *call, struct passing *p, int64_t groups)
{
    enum { MOST_ITEMS = 1 << 30 }; /* ROCm refuses a launch of 2^32 */
    struct device *device = call->job.device;
    int64_t turns = (int64_t)(call->job.seconds / LONGEST_LAUNCH_SECONDS) + 1;
    int64_t each = clamped(pieces(groups, turns), 16 * device->cores, MOST_ITEMS / call->group);
    cl_int code = CL_SUCCESS;
    for (cl_long first = 0; !code && first < groups; first += each) {
        if (first > 0)
            code = queue_count(device, call->job.seconds * (double)each / (double)groups);
        code = code ? code : clSetKernelArg(p->kernel, p->count, sizeof first, &first);
        code = code ? code
                    : enqueue(device, p->kernel, clamped(groups - first, 1, each),
                              (size_t)call->group);
    }
    return code;
}

/* Turns end batches, so the buffers are in use until a later one than they were passed in. */
static void use_again(const struct call *call, struct own own)
{
    for (size_t i = 0; i < own.n_buffers; i++)
        if (own.buffers[i])
            buffer_use(call->job.device, own.buffers[i]);
    for (size_t i = 0; i < call->outline.n_buffers; i++)
        buffer_use(call->job.device, call->job.buffers[call->outline.buffers[i]]);
}

rill_status call_enqueue(const struct call *call, const struct entry *entry, int64_t groups,
                         struct own own)
{
    struct device *device = call->job.device;
    const struct outline *outline = &call->outline;
    struct passing p = {device, entry->kernel};
    cl_mem words = NULL;
    if (outline->spilled)
        words = clCreateBuffer(device->context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                               outline->n_words * sizeof(cl_long), (void *)outline->words, &p.code);
    oclgrind_keep(device, words);
    for (size_t i = 0; i < own.n_buffers; i++)
        pass_buffer(&p, own.buffers[i]);
    if (outline->n_sizes)
        pass_sizes(&p, outline, own.numbers);
    for (size_t i = 0; i < own.n_numbers; i++) /* the host is little-endian */
        pass(&p, &own.numbers[i], outline->wide ? sizeof(cl_long) : sizeof(cl_int));
    for (size_t i = 0; i < outline->n_buffers; i++)
        pass_buffer(&p, call->job.buffers[outline->buffers[i]]);
    for (size_t i = 0; !outline->spilled && i < outline->n_words; i++)
        pass(&p, &outline->words[i], sizeof(cl_long));
    if (words)
        pass(&p, &words, sizeof(cl_mem));
    if (p.code == CL_SUCCESS)
        p.code = outline->in_turns ? enqueue_in_turns(call, &p, groups)
                                   : enqueue(device, entry->kernel, groups, outline->group);
    if (outline->in_turns)
        use_again(call, own);
    if (words)
        clReleaseMemObject(words); /* the queue keeps it */
    return checked_launch(device, p.code);
}

size_t overwritten_by(struct job job, const rill_map *map)
{
    for (size_t i = 0; job.kernel->in_place && i < map->n_inputs; i++)
        if (map->inputs[i].buffer && job.buffers[map->inputs[i].buffer] == job.buffers[0])
            return map->inputs[i].buffer;
    return 0;
}
