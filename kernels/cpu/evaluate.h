/* Evaluating a map a block at a time: each step is one vector loop over a block that stays in the
 * first-level cache, so a fused chain reads and writes memory once. */
#ifndef KERNELS_CPU_EVALUATE_H
#define KERNELS_CPU_EVALUATE_H

#include "base/util.h"
#include "kernels/cpu/cpu.h"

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
    bool streams;                    /* evaluate_into() passes the cache by */
    size_t result_step, result_size; /* of RILL_OP_RESULT, or else the spare value and 0 */
    size_t n_sources, n_actions, n_constants;
    fetching_fn *fetching; /* a loop for this action that fetches the first few sources, or NULL */
    size_t fetching_action, n_fetched;
    struct source sources[RILL_MAP_MAX_INPUTS];
    struct action actions[RILL_MAP_MAX_STEPS]; /* the constants are at the far end */
};

void plan_init(struct plan *plan, const struct cpu *cpu, const rill_map *map,
               void *const buffers[]);

/* Elements in a part of a kernel whose bits do not depend on that. */
int64_t plan_part_length(const struct plan *plan);

/* Whether the map's result would be gone from the cache before it is read. */
static inline bool is_worth_streaming(const struct plan *plan)
{
    return (size_t)plan->count * plan->element_size >= 24 * MIB;
}

static inline rill_dtype map_dtype(const rill_map *map)
{
    return map->steps[map->n_steps - 1].dtype;
}

/* One part's working memory. */
struct evaluator {
    const struct plan *plan;
    char *scratch;
    const void *values[RILL_MAP_MAX_STEPS + 1]; /* the last is spare */
    /* If this is set, then each input that is not NULL here lies in a row from index `given_from`.
     */
    const char *const *given;
    int64_t given_from;
    _Alignas(CACHE_LINE) char own_scratch[24 * KIB];
};

rill_status evaluator_open(struct evaluator *evaluator, const struct plan *plan);
void evaluator_close(struct evaluator *evaluator);

/* The values from index `start`, at most BLOCK of them, valid until the next call. */
const void *evaluate_block(struct evaluator *evaluator, int64_t start, size_t n);

/* Store any number of values. `result` has what RILL_OP_RESULT stands for, and may be `out`. */
void evaluate_into(struct evaluator *evaluator, int64_t start, size_t n, const void *result,
                   void *out);

/* Of the input that a step loads. */
static inline const char *first_element(const struct plan *plan, const rill_step *load)
{
    const rill_operand *input = &plan->map->inputs[load->args[0]];
    return (const char *)plan->buffers[input->buffer] +
           input->offset * (ptrdiff_t)dtypes[load->dtype].size;
}

/* Where the values from `start` already lie in a row, if the map only loads them; or NULL. */
static inline const void *evaluate_in_place(const struct plan *plan, int64_t start)
{
    bool only_loads = plan->map->n_steps == 1 && plan->n_sources == 1;
    return only_loads ? plan->sources->first + start * plan->sources->size : NULL;
}

#endif
