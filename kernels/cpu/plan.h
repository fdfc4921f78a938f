/* Planning a map: the loop for each step, and where in the scratch memory its block goes. */
#ifndef KERNELS_CPU_PLAN_H
#define KERNELS_CPU_PLAN_H

#include "base/util.h"
#include "kernels/cpu/cpu.h"
#include "kernels/cpu/phrases.h"

/* Fixed, because a sum's rounding depends on it, and must not depend on what was fused. */
enum { BLOCK = 512 };

/* A step whose elements lie in a row already, and cost nothing. */
struct source {
    const char *first;
    uint8_t step, size;
};

/* A step that has work to do in each block. */
struct action {
    block_fn *loop;
    uint32_t place; /* in the scratch memory */
    uint8_t step, n_args, args[3];
};

/* What all the parts of a kernel share. */
struct plan {
    const struct cpu *cpu;
    const rill_map *map;
    void *const *buffers;
    int64_t count;
    size_t element_size; /* of the map's value */
    size_t scratch_bytes;
    bool in_place;                   /* it loads from where it stores */
    bool walks;                      /* some action has to follow an input's strides */
    bool streams;                    /* evaluate_into() passes the cache by */
    size_t result_step, result_size; /* of RILL_OP_RESULT, or else the spare value and 0 */
    size_t n_sources, n_actions, n_constants, n_phrases;
    fetching_fn *fetching; /* a loop for this action that fetches the first few sources, or NULL */
    size_t fetching_action, n_fetched;
    struct source sources[RILL_MAP_MAX_INPUTS];
    struct phrase phrases[MOST_PHRASES];
    struct action actions[RILL_MAP_MAX_STEPS]; /* the constants are at the far end */
};

void plan_init(struct plan *plan, const struct cpu *cpu, const rill_map *map,
               void *const buffers[]);

/* The same for the map whose values a kernel stores. */
static inline void plan_init_last(struct plan *plan, const struct cpu *cpu,
                                  const rill_kernel *kernel, void *const buffers[])
{
    plan_init(plan, cpu, kernel->after ? kernel->after : kernel->before, buffers);
    plan->in_place = kernel->in_place;
}

/* Elements in a part of a kernel whose bits do not depend on that. */
int64_t plan_part_length(const struct plan *plan);

/* Whether the map's result would be gone from the cache before it is read. */
static inline bool is_worth_streaming(const struct plan *plan)
{
    return (size_t)plan->count * plan->element_size >= 24 * MIB;
}

static inline bool is_worth_fetching(const struct plan *plan)
{
    return plan->count > 8 * PART_ELEMENTS;
}

static inline size_t step_size(const rill_step *step)
{
    return dtypes[step->dtype].size;
}

static inline rill_dtype map_dtype(const rill_map *map)
{
    return map->steps[map->n_steps - 1].dtype;
}

/* Of the input that a step loads. */
static inline const char *first_element(const struct plan *plan, const rill_step *load)
{
    return step_start(plan->map, plan->buffers, load);
}

/* Of a step that has one throughout. */
static inline const void *uniform_value(const struct plan *plan, const rill_step *step)
{
    return step_start(plan->map, plan->buffers, step);
}

#endif
