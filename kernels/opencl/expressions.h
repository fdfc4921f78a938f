/* Each dtype as an OpenCL type, and each step of a map as an expression. */
#ifndef KERNELS_OPENCL_EXPRESSIONS_H
#define KERNELS_OPENCL_EXPRESSIONS_H

#include "kernels/opencl/opencl.h"

#include <stdio.h>

enum family { OPAQUE, UNSIGNED, SIGNED, NARROW, FLOATING, COMPLEX };

struct type {
    const char *name;
    size_t size;
    enum family family;
    const char *lowest, *highest;
    const char *stem; /* of a NARROW one's from_ and to_ functions, in narrow.cl */
};

/* Without fp64, its dtypes are OPAQUE bits. */
const struct type *type_of(const struct device *device, rill_dtype dtype);

/* For an integer, the type in which overflow is defined. */
const struct type *type_wrapping(const struct type *type);

/* The helpers in templates/ that a step calls. The bit after a complex one is for complex128. */
enum {
    USES_NARROW = 1,
    USES_DIVISION = 2,
    USES_RANDOM = 4,
    USES_GELU = 8,
    USES_COMPLEX = 16,
    USES_COMPLEX_FUNCTIONS = 64,
    USES_EXPONENTIALS = 256,
    USES_WIDE = 512
};
unsigned step_uses(const struct device *device, const rill_map *map, const rill_step *step);

/* For a step with operands: statements that set its variable from theirs. Step N's is vN. */
void step_write(FILE *text, const struct device *device, const rill_map *map, size_t index);

/* Bytes in an element; 0 for a dtype that this backend does not know. */
size_t type_size(rill_dtype dtype);

/* Whether the device can do arithmetic in the dtype. Any that has a size can be moved. */
bool type_computes(const struct device *device, rill_dtype dtype);

/* Whether every step of the map, which may be NULL, can be written for the device. */
bool steps_are_known(const struct device *device, const rill_map *map);

#endif
