/* One use of every op, for the tests of what all ops share. Their values are checked in numpy/. */
#ifndef TESTS_EVERY_OP_H
#define TESTS_EVERY_OP_H

#include "tests/array.h"

struct use {
    const char *name;
    rill_tensor *(*call)(rill_tensor *x); /* in `s` */
    bool has_gradient, has_operand;
};

extern const struct use uses[];
extern const size_t n_uses;

/* What to pass them: float32 [2, 3], between 0 and 1, with no two alike. */
rill_tensor *every_op_operand(void);

#endif
