/* A phrase is a common run of a map's steps that one loop computes, with the same bits. Each step
 * takes the one before as its first operand, and perhaps one number as its second. */
#ifndef KERNELS_CPU_PHRASES_H
#define KERNELS_CPU_PHRASES_H

#include "kernels/cpu/plan.h"

/* Whether a step has one value throughout. */
static inline bool step_is_uniform(const rill_map *map, const rill_step *step)
{
    bool repeats = step->opcode == RILL_OP_LOAD && step->dtype != RILL_BOOL;
    for (size_t axis = 0; repeats && axis < map->rank; axis++)
        repeats = !map->inputs[step->args[0]].strides[axis];
    return repeats || step->opcode == RILL_OP_CONSTANT;
}

/* Set the plan's phrases, and mark their steps other than the last. */
void find_phrases(struct plan *plan, bool is_within[RILL_MAP_MAX_STEPS]);

#endif
