/* OpenCL C for a kernel. The text depends on the steps and the ranks, never on sizes or constants,
 * which are arguments, so one program serves them all. No text of the user's goes into it. */
#ifndef KERNELS_OPENCL_SOURCE_H
#define KERNELS_OPENCL_SOURCE_H

#include "kernels/opencl/opencl.h"

/* An argument that a kernel's maps add to those of its template. */
struct argument {
    void *buffer; /* or else: */
    size_t size;
    unsigned char bytes[8];
};

enum { MOST_ARGUMENTS = 100 }; /* with the templates' own, what 1024 bytes hold */

struct source {
    char *text; /* to be freed */
    size_t n_arguments;
    struct argument arguments[MOST_ARGUMENTS];
};

/* Bytes in an element; 0 for a dtype that this backend does not know. */
size_t source_dtype_size(rill_dtype dtype);

bool source_knows_kind(rill_kernel_kind kind);

/* Whether every step of the map, which may be NULL, can be written for the device. */
bool source_knows(const struct device *device, const rill_map *map);

/* At most how many arguments the map adds. */
size_t source_count_arguments(const rill_map *map);

/* False if there is no memory. */
bool source_write(struct source *source, const struct device *device, const rill_kernel *kernel,
                  void *const buffers[]);

#endif
