/* OpenCL C for a kernel: a template from templates/, around its maps as functions. The text depends
 * on the steps and the ranks, never on sizes or constants, which are arguments, so one program
 * serves them all. No text of the user's goes into it. */
#ifndef KERNELS_OPENCL_SOURCE_H
#define KERNELS_OPENCL_SOURCE_H

#include "kernels/opencl/expressions.h"

enum form {
    FORM_DENSE,
    FORM_CHAIN,
    FORM_MAP,
    FORM_PLACE,
    FORM_TRANSPOSE,
    FORM_SUM,
    FORM_DOT,
    FORM_MEAN,
    FORM_OFFSETS,
    FORM_VARIANCE,
    FORM_DEVIATION,
    FORM_PROD,
    FORM_MAX,
    FORM_MIN,
    FORM_ARGMAX,
    FORM_ARGMIN,
    FORM_SCAN_SUM,
    FORM_SCAN_PROD,
    FORM_SOFTMAX,
    FORM_STANDARDIZE,
    FORM_RMS_NORM,
    FORM_NONFINITE_SUM,
    FORM_SORT,
    FORM_RADIX_SORT,
    FORM_GATHER,
    FORM_SCATTER,
    FORM_ASSIGN,
    FORM_TILED_PRODUCT,
    FORM_SERIAL_PRODUCT,
    FORM_DIRECT_PRODUCT,
    FORM_TILED_ATTENTION,
    FORM_SERIAL_ATTENTION,
    FORM_DEPTHWISE,
    FORM_MAX_POOL,
    FORM_AVG_POOL,
    FORM_FFT,
    FORM_REAL_FFT,
    FORM_REAL_INVERSE_FFT
};

/* A macro for the template. Its value is below 2^16. A dtype defines NAME_TYPE and NAME_WIDEN. */
struct define {
    const char *name;
    int64_t value;
    bool is_dtype;
};
#define DEFINES(...)                                 \
    .defines = (const struct define[]){__VA_ARGS__}, \
    .n_defines = sizeof((struct define[]){__VA_ARGS__}) / sizeof(struct define)

struct recipe {
    enum form form;
    rill_dtype dtype; /* of the result, before `after` */
    const rill_map *before, *after, *target;
    int64_t width;                /* of the rows that the template sees the maps as */
    bool across;                  /* a reduction, a scan or a transform has more than one column */
    double reach;                 /* the furthest that the template itself indexes */
    double parameter;             /* a norm's epsilon, a statistic's divisor, or a scale */
    size_t overwritten;           /* the kernel's buffer that is also its result; 0 if none is */
    const struct define *defines; /* of the same names, for one form */
    size_t n_defines;
    size_t n_sizes; /* Indexes in the struct that the template takes; see templates/sizes.h */
};

enum {
    MOST_MAPS = 3,
    MOST_DEFINES = 32,
    MOST_SIZES = 96,
    MOST_WORDS = 1 + MOST_MAPS * ((RILL_MAP_MAX_INPUTS + 1) * (RILL_MAP_MAX_RANK + 1) +
                                  2 * RILL_MAP_MAX_STEPS),
    LONGEST_KEY =
        16 + 2 * MOST_DEFINES +
        MOST_MAPS * (8 + RILL_MAP_MAX_INPUTS * (RILL_MAP_MAX_RANK + 1) + 8 * RILL_MAP_MAX_STEPS)
};

/* What a launch needs without any text: the program's key, and the maps' arguments. */
struct outline {
    size_t group;
    bool wide;     /* Index is long, not int */
    bool in_turns; /* it may be launched in parts, and the last argument is `first_group` */
    bool spilled;  /* the words are too many to be arguments, and go in a buffer */
    size_t n_sizes, n_buffers, n_words, key_size;
    size_t buffers[MOST_MAPS * RILL_MAP_MAX_INPUTS]; /* which of the kernel's */
    int64_t words[MOST_WORDS];
    unsigned char key[LONGEST_KEY];
};

void source_outline(struct outline *outline, const struct device *device,
                    const struct recipe *recipe, size_t group, bool is_long);

/* The text for that outline. Undo with free(); NULL if there is no memory. */
char *source_write(struct outline *outline, const struct device *device,
                   const struct recipe *recipe);

/* How far from its buffer's start an operand may index. */
double source_reach(const rill_operand *operand, size_t rank, const int64_t dims[]);

/* Whether that map, which may be NULL, or a template of that reach needs 64-bit indices. */
bool source_is_wide(const rill_map *map, double reach);

/* How many of the kernels `first`, `second` and `third` the program has. */
size_t source_kernels(enum form form);

/* Bytes in the template's Tally, or for a sort its Entry. */
size_t source_total_size(const struct outline *outline, const struct device *device,
                         const struct recipe *recipe);

#endif
