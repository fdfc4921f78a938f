#ifndef BENCH_PARALLELISM_CASES_H
#define BENCH_PARALLELISM_CASES_H

#include <rill/rill.h>

enum { MOST_OPERANDS = 3, MOST_AXES = 4 };

/* Normal floats, or integers from 0 to below `limit`. Its axes end at the first 0. */
struct operand {
    rill_dtype dtype;
    int64_t limit, dims[MOST_AXES];
};

struct op_case {
    const char *name;
    rill_tensor *(*run)(rill_scope *s, rill_tensor *x, rill_tensor *y, rill_tensor *z);
    struct operand operands[MOST_OPERANDS];
};

/* The last has no name. */
extern const struct op_case op_cases[];

#endif
