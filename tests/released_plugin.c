/* The example plugin, as released:0, built with the header of release 1.0.0. */
#include "tests/samples/backend-1.0.h"

const rill_backend *example_entry(uint32_t version, const rill_host *host);
#define rill_backend_entry example_entry
#include "examples/plugin.c" /* NOLINT(bugprone-suspicious-include) */
#undef rill_backend_entry

_Static_assert(sizeof(rill_backend) == 136 && sizeof(rill_kernel) == 88, "the header is 1.0.0's");

/* A struct's padding may hold anything. */
static rill_status open_untidily(rill_device *device, size_t index, const rill_options *options,
                                 rill_device_info *info, void **state)
{
    rill_status status = open_device(device, index, options, info, state);
    size_t end = offsetof(rill_device_info, shares_memory) + sizeof(bool);
    memset((char *)info + end, 1, sizeof *info - end);
    return status;
}

static rill_status run_apart(void *state, const rill_kernel *kernel, void *const buffers[])
{
    for (size_t i = 0; i < kernel->before->n_inputs; i++)
        if (buffers[kernel->before->inputs[i].buffer] == buffers[0])
            return atomic_load(&the_host)->fail(RILL_ERR_DEVICE, "its result is also an input");
    return run(state, kernel, buffers);
}

const rill_backend *rill_backend_entry(uint32_t version, const rill_host *host)
{
    static const rill_backend backend = {
        sizeof backend, count,  NULL,     open_untidily, close_device, allocate,
        release,        upload, download, finish,        accepts,      run_apart,
    };
    return example_entry(version, host) ? &backend : NULL;
}
