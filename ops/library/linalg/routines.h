/* The one way to RILL_KERNEL_LINALG. */
#ifndef OPS_LIBRARY_LINALG_ROUTINES_H
#define OPS_LIBRARY_LINALG_ROUTINES_H

#include "ops/library/linalg/matrices.h"

enum { MOST_FACTORS = 3 };

/* A routine's results, in the kernel's order. If any of them is an error, they all are. */
struct factors {
    size_t n;
    rill_tensor *at[MOST_FACTORS];
};

/* `a` and `b` have one stack, and one dtype, which kernels compute in. They may be empty, or
 * errors. A solver needs `b`. For a QR or an SVD, it is NULL, or elements that are only checked to
 * be finite. Nothing is recorded. */
struct factors run_routine(rill_scope *s, rill_routine routine, rill_vectors vectors,
                           rill_tensor *a, rill_tensor *b);

#endif
