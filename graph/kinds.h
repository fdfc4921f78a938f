/* One row for each kind of node.
 *
 * - `maps` has a bit for each operand that the kernel reads through a map, so that element-wise
 *   nodes can be fused into it. The other operands are stored.
 * - `passes` is roughly how many times the work of those maps the kernel takes.
 * - `lowering` describes the kernel to a backend; see lower/lowering.h.
 * - `decomposition` builds the same result from other ops, for a backend that declines the kind;
 *   see ops/decompose.h. A kind that has none falls back to the host.
 */
#ifndef GRAPH_KINDS_H
#define GRAPH_KINDS_H

#include "graph/operation.h"

enum {
    TAKES_AFTER = 1,   /* a map of its result can be fused into it */
    UPDATES = 2,       /* its result starts as a copy of its first operand */
    RUNS_ALONE = 4,    /* it is no kernel, and has a task to itself */
    MAY_TAKE_AFTER = 8 /* as TAKES_AFTER, on a device that says so */
};

/* clang-format off */
#define NODE_KINDS(X) \
    /* kind                        maps traits       passes lowering         decomposition */ \
    X(RILL_KERNEL_MAP,             07,  0,           1,     lower_map,       none) \
    X(RILL_KERNEL_SUM,             01,  0,           1,     lower_fold,      none) \
    X(RILL_KERNEL_PROD,            01,  0,           1,     lower_fold,      none) \
    X(RILL_KERNEL_MAX,             01,  0,           1,     lower_fold,      none) \
    X(RILL_KERNEL_MIN,             01,  0,           1,     lower_fold,      none) \
    X(RILL_KERNEL_ARGMAX,          01,  0,           1,     lower_fold,      none) \
    X(RILL_KERNEL_ARGMIN,          01,  0,           1,     lower_fold,      none) \
    X(RILL_KERNEL_MEAN,            01,  0,           1,     lower_fold,      none) \
    X(RILL_KERNEL_VARIANCE,        01,  0,           4,     lower_fold,      none) \
    X(RILL_KERNEL_DEVIATION,       01,  0,           4,     lower_fold,      none) \
    X(RILL_KERNEL_DOT,             03,  0,           1,     lower_dot,       none) \
    X(RILL_KERNEL_NONFINITE_SUM,   03,  0,           1,     lower_nonfinite, none) \
    X(RILL_KERNEL_SOFTMAX,         01,  TAKES_AFTER, 4,     lower_fold,      none) \
    X(RILL_KERNEL_STANDARDIZE,     01,  TAKES_AFTER, 4,     lower_fold,      none) \
    X(RILL_KERNEL_RMS_NORM,        01,  TAKES_AFTER, 4,     lower_fold,      none) \
    X(RILL_KERNEL_CUMULATIVE_SUM,  01,  0,           1,     lower_fold,      none) \
    X(RILL_KERNEL_CUMULATIVE_PROD, 01,  0,           1,     lower_fold,      none) \
    X(RILL_KERNEL_SORT_UP,         01,  0,           16,    lower_fold,      none) \
    X(RILL_KERNEL_SORT_DOWN,       01,  0,           16,    lower_fold,      none) \
    X(RILL_KERNEL_SORTED_UP,       01,  0,           16,    lower_fold,      sorted) \
    X(RILL_KERNEL_SORTED_DOWN,     01,  0,           16,    lower_fold,      sorted) \
    X(RILL_KERNEL_TOP,             01,  0,           16,    lower_fold,      top) \
    X(RILL_KERNEL_SEARCH_LEFT,     01,  0,           16,    lower_search,    search) \
    X(RILL_KERNEL_SEARCH_RIGHT,    01,  0,           16,    lower_search,    search) \
    X(RILL_KERNEL_NONZERO,         01,  0,           16,    lower_fold,      nonzero) \
    X(RILL_KERNEL_GATHER,          0,   0,           1,     lower_gather,    none) \
    X(RILL_KERNEL_SCATTER,         01,  0,           1,     lower_scatter,   none) \
    X(RILL_KERNEL_ASSIGN,          01,  UPDATES,     1,     lower_assign,    none) \
    X(RILL_KERNEL_PLACE,           07,  UPDATES,     1,     lower_place,     none) \
    X(RILL_KERNEL_MATMUL,          0,   TAKES_AFTER, 1,     lower_product,   none) \
    X(RILL_KERNEL_MATMUL_REDO,     04,  0,           1,     lower_redo,      none) \
    X(RILL_KERNEL_ATTENTION,       0,   0,           1,     lower_attention, attention) \
    X(RILL_KERNEL_ATTENTION_WEIGHTS, 0, 0,           1,     lower_attention, attention) \
    X(RILL_KERNEL_CONV,            0,   MAY_TAKE_AFTER, 1,  lower_windows,   conv) \
    X(RILL_KERNEL_CONV_TRANSPOSE,  0,   0,           1,     lower_windows,   conv_transpose) \
    X(RILL_KERNEL_MAX_POOL,        0,   0,           1,     lower_windows,   max_pool) \
    X(RILL_KERNEL_AVG_POOL,        0,   0,           1,     lower_windows,   avg_pool) \
    X(RILL_KERNEL_RESIZE,          0,   0,           1,     lower_resize,    resize) \
    X(RILL_KERNEL_INTEGER_MATMUL,  0,   MAY_TAKE_AFTER, 1,  lower_integer_matmul, integer_matmul) \
    X(RILL_KERNEL_INTEGER_CONV,    0,   MAY_TAKE_AFTER, 1,  lower_integer_conv,   integer_conv) \
    X(RILL_KERNEL_BLOCK_MATMUL,    0,   MAY_TAKE_AFTER, 1,  lower_block_matmul,   block_matmul) \
    X(RILL_KERNEL_NARROW_MATMUL,   0,   MAY_TAKE_AFTER, 1,  lower_narrow_product, narrow_matmul) \
    X(RILL_KERNEL_BINCOUNT,        03,  0,           4,     lower_bincount,  bins) \
    X(RILL_KERNEL_HISTOGRAM,       05,  0,           4,     lower_histogram, bins) \
    X(RILL_KERNEL_FFT,             01,  0,           8,     lower_fold,      none) \
    X(RILL_KERNEL_INVERSE_FFT,     01,  0,           8,     lower_fold,      none) \
    X(RILL_KERNEL_LINALG,          0,   0,           1,     lower_matrices,  none) \
    X(NODE_APPLY,                  0,   RUNS_ALONE,  1,     lower_apply,     none) \
    X(NODE_CALL,                   0,   RUNS_ALONE,  1,     lower_call,      none)
/* clang-format on */

struct kind {
    const char *name; /* as it is spelled above */
    unsigned maps, traits;
    int64_t passes;
};

extern const struct kind kinds[N_NODE_KINDS];

static inline bool kind_has(int kind, unsigned trait)
{
    return kinds[kind].traits & trait;
}

static inline bool kind_maps(int kind, size_t operand)
{
    return operand < 8 && kinds[kind].maps >> operand & 1;
}

#endif
