/* The op table. An element-wise op or a reduction is one row here, from which its exported function
 * is generated, and one expression in each backend. */
#ifndef OPS_TABLE_H
#define OPS_TABLE_H

#include "base/dtype.h"

#include <rill/backend.h>

/* clang-format off */
#define ELEMENTWISE_OPS(X) \
    /* name          operands opcode         accepts      gives */ \
    X(negative,      1,       NEGATIVE,      KIND_REAL, GIVES_SAME) \
    X(abs,           1,       ABS,           KIND_REAL, GIVES_SAME) \
    X(square,        1,       SQUARE,        KIND_REAL, GIVES_SAME) \
    X(add,           2,       ADD,           KIND_REAL, GIVES_SAME) \
    X(subtract,      2,       SUBTRACT,      KIND_REAL, GIVES_SAME) \
    X(multiply,      2,       MULTIPLY,      KIND_REAL, GIVES_SAME) \
    X(maximum,       2,       MAXIMUM,       KIND_REAL, GIVES_SAME) \
    X(minimum,       2,       MINIMUM,       KIND_REAL, GIVES_SAME) \
    X(divide,        2,       DIVIDE,        KIND_FLOAT,  GIVES_SAME) \
    X(sqrt,          1,       SQRT,          KIND_FLOAT,  GIVES_SAME) \
    X(exp,           1,       EXP,           KIND_FLOAT,  GIVES_SAME) \
    X(log,           1,       LOG,           KIND_FLOAT,  GIVES_SAME) \
    X(tanh,          1,       TANH,          KIND_FLOAT,  GIVES_SAME) \
    X(equal,         2,       EQUAL,         KIND_ORDERED,    GIVES_BOOL) \
    X(not_equal,     2,       NOT_EQUAL,     KIND_ORDERED,    GIVES_BOOL) \
    X(less,          2,       LESS,          KIND_REAL, GIVES_BOOL) \
    X(less_equal,    2,       LESS_EQUAL,    KIND_REAL, GIVES_BOOL) \
    X(greater,       2,       GREATER,       KIND_REAL, GIVES_BOOL) \
    X(greater_equal, 2,       GREATER_EQUAL, KIND_REAL, GIVES_BOOL) \
    X(logical_and,   2,       LOGICAL_AND,   KIND_BOOL,   GIVES_SAME) \
    X(logical_or,    2,       LOGICAL_OR,    KIND_BOOL,   GIVES_SAME) \
    X(logical_not,   1,       LOGICAL_NOT,   KIND_BOOL,   GIVES_SAME) \
    X(where,         3,       WHERE,         KIND_ORDERED,    GIVES_SAME)

#define REDUCTION_OPS(X) \
    /* name   over  kernel  accepts     gives        of nothing */ \
    X(sum,    AXES, SUM,    KIND_ORDERED,   GIVES_TOTAL, EMPTY_IS_ZERO) \
    X(prod,   AXES, PROD,   KIND_ORDERED,   GIVES_TOTAL, EMPTY_IS_ONE) \
    X(mean,   AXES, SUM,    KIND_FLOAT, GIVES_MEAN,  EMPTY_IS_ZERO) \
    X(max,    AXES, MAX,    KIND_ORDERED,   GIVES_SAME,  EMPTY_IS_ERROR) \
    X(min,    AXES, MIN,    KIND_ORDERED,   GIVES_SAME,  EMPTY_IS_ERROR) \
    X(argmax, AXIS, ARGMAX, KIND_ORDERED,   GIVES_INDEX, EMPTY_IS_ERROR) \
    X(argmin, AXIS, ARGMIN, KIND_ORDERED,   GIVES_INDEX, EMPTY_IS_ERROR)
/* clang-format on */

enum gives { GIVES_SAME, GIVES_BOOL, GIVES_TOTAL, GIVES_MEAN, GIVES_INDEX };
enum of_nothing { EMPTY_IS_ZERO, EMPTY_IS_ONE, EMPTY_IS_ERROR };

struct op {
    const char *name;
    rill_kernel_kind kind;
    rill_opcode opcode; /* in a map */
    size_t n_operands;
    unsigned accepts; /* kinds of dtype */
    enum gives gives;
    enum of_nothing of_nothing;
};

#endif
