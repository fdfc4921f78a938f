/* A library that stands between the OpenCL plugin and its driver, to do what the specification
 * allows, or GPUs' drivers are known to do, and PoCL does not. Zero leaves the driver as it is. */
#ifndef TESTS_DRIVER_SHIM_H
#define TESTS_DRIVER_SHIM_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/* What a GPU says of itself. */
struct played_gpu {
    unsigned vendor, units, megahertz;
    size_t local_memory;
    size_t memory, free_memory; /* only ROCm gives the second, and it refuses no buffer past that */
    bool shares_memory;
};

/* clang-format off */
#define H100   ((struct played_gpu){0x10de, 132, 1980, 48 << 10})
#define MI210  ((struct played_gpu){0x1002, 104, 1700, 64 << 10})
#define RX7900 ((struct played_gpu){0x1002,  48, 2500, 64 << 10})
#define XE_LP  ((struct played_gpu){0x8086,  96, 1300, 64 << 10, .shares_memory = true})
/* clang-format on */

struct driver_shim {
    const char *name;    /* of every device and platform */
    const char *version; /* of every device and driver */
    size_t kernel_group; /* the most work-items in a group, as each kernel reports it */
    size_t first_side;   /* the same, as the device reports it for its first axis */
    size_t launch_items; /* the most in a launch */
    unsigned untimed;    /* the CL_PROFILING_COMMAND_ moment that no event has */
    bool pins_nothing;   /* mapping a buffer fails */
    bool lacks_float64;
    bool fails_with_arg_info;   /* a build that has that option */
    bool divides_roughly;       /* by multiplying with a reciprocal */
    atomic_bool miscompiles;    /* the multiply-adds of the programs that it builds from now on */
    atomic_bool fails_to_flush; /* after a launch, for lack of memory */
    bool forgets_flushed;       /* clFinish() waits only if something has come since a flush */
    struct played_gpu gpu;
    bool hides_vendor;
    bool is_dry;                  /* kernels are neither compiled nor run */
    const char *sources;          /* a folder, which gets each program as NUMBER.cl */
    atomic_size_t short_launches; /* this many give CL_OUT_OF_RESOURCES, as Intel's do */
    bool writes_back; /* to the host's memory that a buffer uses, unless it is read-only */

    /* What it has been asked to do. */
    atomic_size_t launches, programs, buffers, flushes, waits;
    atomic_size_t host_buffers;   /* of those, the ones that it was to put in the host's memory */
    atomic_size_t shared_buffers; /* and the ones that use bytes of the caller's */
    atomic_size_t most_in_flight; /* launches that nothing had waited for */
    atomic_size_t most_bytes;     /* of a dry driver's own memory */
};

#endif
