/* Measuring the memory that an op and its derivatives take, beside their operands and results. */
#ifndef TESTS_PEAKS_H
#define TESTS_PEAKS_H

#include "tests/array.h"

/* Makes its operands with the functions below, and returns the op's result. */
typedef rill_tensor *peak_fn(void);

/* Random floats between 0.5 and 1, which are watched for a derivative. */
rill_tensor *peak_floats(rill_dtype dtype, rill_shape shape);

/* Random integers below `limit`, cast to `dtype`. */
rill_tensor *peak_integers(rill_dtype dtype, int64_t limit, rill_shape shape);

/* Count `t` as a further result. */
void peak_result(rill_tensor *t);

struct peak_case {
    const char *name;
    peak_fn *call;
    int order;       /* of the highest derivative */
    bool has_tiles;  /* and so is allowed more */
    bool in_program; /* whose inputs are the operands */
    const char *isa; /* or NULL */
};

/* Run it in a new runtime on the CPU. The tracked peak must be within the bound of docs/memory.md.
 */
void expect_modest_peak(const struct peak_case *c);

#endif
