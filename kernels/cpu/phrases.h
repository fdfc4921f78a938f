/* A phrase is a common run of a map's steps that one loop computes, with the same bits. Each step
 * takes the one before as its first operand, and perhaps one number as its second. */
#ifndef KERNELS_CPU_PHRASES_H
#define KERNELS_CPU_PHRASES_H

#include "base/util.h"
#include "kernels/cpu/cpu.h"

/* Whether a step has one value throughout. */
static inline bool step_is_uniform(const rill_map *map, const rill_step *step)
{
    bool repeats = step->opcode == RILL_OP_LOAD && step->dtype != RILL_BOOL;
    for (size_t axis = 0; repeats && axis < map->rank; axis++)
        repeats = !map->inputs[step->args[0]].strides[axis];
    return repeats || step->opcode == RILL_OP_CONSTANT;
}

/* The first element of the input that a step loads, or the value of a constant. */
static inline const void *step_start(const rill_map *map, void *const buffers[],
                                     const rill_step *step)
{
    if (step->opcode != RILL_OP_LOAD)
        return step->constant;
    const rill_operand *input = &map->inputs[step->args[0]];
    return (const char *)buffers[input->buffer] +
           input->offset * (ptrdiff_t)dtypes[step->dtype].size;
}

enum { MOST_PHRASES = 8 };

/* Its numbers stand in for the value of its last step but one. */
struct phrase {
    block_fn *loop;
    int32_t numbers[4];
    uint8_t input, last;
};

/* Returns how many there are, and marks their steps other than the last. */
size_t find_phrases(const struct cpu *cpu, const rill_map *map, void *const buffers[],
                    struct phrase phrases[MOST_PHRASES], bool is_within[RILL_MAP_MAX_STEPS]);

#endif
