/* The built-in backend. Its run() is called on workers, many at once, and is complete on return. */
#ifndef KERNELS_CPU_ENTRY_H
#define KERNELS_CPU_ENTRY_H

#include "base/dtype.h"

#include <rill/backend.h>

rill_backend_entry_fn cpu_backend_entry;

/* Roughly the work for an element of a map, as the bytes of a copy that takes as long. Opcodes
 * after RILL_OP_RANDOM count as maths functions. */
static inline int64_t cpu_cost_of(const rill_map *map)
{
    int64_t cost = 0;
    for (const rill_step *step = map->steps; step < map->steps + map->n_steps; step++) {
        int op = step->opcode;
        bool is_long = (op >= RILL_OP_DIVIDE && op <= RILL_OP_TANH) ||
                       (op >= RILL_OP_FLOOR_DIVIDE && op <= RILL_OP_POW) ||
                       (op >= RILL_OP_HYPOT && op <= RILL_OP_GELU) || op >= RILL_OP_RANDOM;
        cost += (int64_t)dtypes[step->dtype].size * (is_long ? 8 : 1);
    }
    return cost ? cost : 1;
}

/* One op of a map, on `n` elements that lie in a row, with none of a kernel's setting up. */
void cpu_apply(const void *state, rill_opcode opcode, rill_dtype dtype, void *out,
               const void *const operands[3], size_t n);

/* Kinds of kernel that only this backend is given. For the others, ops compose the same results. */
enum {
    /* As the sorts, but these store the values, in the dtype of `before`. */
    CPU_KERNEL_SORTED_UP = 100,
    CPU_KERNEL_SORTED_DOWN,
    CPU_KERNEL_TOP, /* stores the first `inner` of each row of RILL_KERNEL_SORT_DOWN */
    /* For each element of `before`, how many of the `extent` ascending `values` of `indexing` are
     * below it, or are not above it. Those are dense, and have its dtype. */
    CPU_KERNEL_SEARCH_LEFT,
    CPU_KERNEL_SEARCH_RIGHT,
    /* `before` is bool, and holds `inner` times. Stores the positions where it does; or, if
     * `extent` is not 0, their quotients by that and then their remainders. */
    CPU_KERNEL_NONZERO,
    /* `product` is the first member of a cpu_attention. The scores are times `epsilon`. */
    CPU_KERNEL_ATTENTION
};

/* softmax(scores + bias) v. A key whose bias is -infinity is left out, and a row with none is 0. */
struct cpu_attention {
    rill_product scores;
    rill_matrix v, out, bias; /* the last two are not transposed; a bias in buffer 0 is none */
    int64_t width;            /* of `v` */
};

/* Whether the bits of such a product are the same however it is cut up. */
bool cpu_multiplies_in_panels(const void *state, rill_dtype dtype, int64_t m, int64_t n, int64_t k);

#endif
