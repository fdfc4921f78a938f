/* Rough costs of kernels, as the bytes of a copy that takes as long. */
#ifndef BASE_COST_H
#define BASE_COST_H

#include "base/dtype.h"

#include <rill/backend.h>

/* Opcodes after RILL_OP_RANDOM count as maths functions. */
static inline bool opcode_is_slow(int op)
{
    return (op >= RILL_OP_DIVIDE && op <= RILL_OP_TANH) ||
           (op >= RILL_OP_FLOOR_DIVIDE && op <= RILL_OP_POW) ||
           (op >= RILL_OP_HYPOT && op <= RILL_OP_GELU) || op >= RILL_OP_RANDOM;
}

/* For each element. */
static inline int64_t map_cost(const rill_map *map)
{
    int64_t cost = 0;
    for (const rill_step *step = map->steps; step < map->steps + map->n_steps; step++)
        cost += (int64_t)dtypes[step->dtype].size * (opcode_is_slow(step->opcode) ? 8 : 1);
    return cost ? cost : 1;
}

#endif
