/* A library that stands between the OpenCL plugin and its driver, to do what the specification
 * allows, or GPUs' drivers are known to do, and PoCL does not. Zero leaves the driver as it is. */
#ifndef TESTS_DRIVER_SHIM_H
#define TESTS_DRIVER_SHIM_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

struct driver_shim {
    const char *name;    /* of every device and platform */
    const char *version; /* of every device and driver */
    size_t kernel_group; /* the most work-items in a group, as each kernel reports it */
    size_t first_side;   /* the same, as the device reports it for its first axis */
    size_t launch_items; /* the most in a launch */
    unsigned untimed;    /* the CL_PROFILING_COMMAND_ moment that no event has */
    bool pins_nothing;   /* mapping a buffer fails */
    bool lacks_float64;
    bool divides_roughly;       /* by multiplying with a reciprocal */
    atomic_bool fails_to_flush; /* after a launch, for lack of memory */
    bool forgets_flushed;       /* clFinish() waits only if something has come since a flush */
    atomic_size_t launches;
};

#endif
