/* The scheduler knows no kernels, so this is where a runtime gets its CPU backend. */
#include "scheduler/runtime.h"
#include "kernels/cpu/entry.h"

rill_runtime *rill_runtime_new(const rill_options *options)
{
    return runtime_new(options, cpu_backend_entry);
}
