/* Evaluating a map a block at a time: each step is one vector loop over a block that stays in the
 * first-level cache, so a fused chain reads and writes memory once. */
#ifndef KERNELS_CPU_EVALUATE_H
#define KERNELS_CPU_EVALUATE_H

#include "base/util.h"
#include "kernels/cpu/cpu.h"

/* Fixed, because a sum's rounding depends on it, and must not depend on what was fused. */
enum { BLOCK = 512 };

/* What all the parts of a kernel share. */
struct plan {
    const struct cpu *cpu;
    const rill_map *map;
    void *const *buffers;
    int64_t count;
    size_t element_size; /* of the map's value */
    size_t scratch_bytes;
    bool is_dense[RILL_MAP_MAX_INPUTS]; /* the input is row-major over the whole map */
    block_fn *loops[RILL_MAP_MAX_STEPS];
    uint32_t places[RILL_MAP_MAX_STEPS]; /* in the scratch memory */
};

void plan_init(struct plan *plan, const struct cpu *cpu, const rill_map *map,
               void *const buffers[]);

static inline rill_dtype map_dtype(const rill_map *map)
{
    return map->steps[map->n_steps - 1].dtype;
}

/* One part's working memory. */
struct evaluator {
    const struct plan *plan;
    char *scratch;
    const void *values[RILL_MAP_MAX_STEPS];
    _Alignas(CACHE_LINE) char own_scratch[24 * KIB];
};

rill_status evaluator_open(struct evaluator *evaluator, const struct plan *plan);
void evaluator_close(struct evaluator *evaluator);

/* The values from index `start`, at most BLOCK of them, valid until the next call. */
const void *evaluate_block(struct evaluator *evaluator, int64_t start, size_t n);

/* Store any number of values. `result` has what RILL_OP_RESULT stands for, and may be `out`. */
void evaluate_into(struct evaluator *evaluator, int64_t start, size_t n, const void *result,
                   void *out);

/* Where the values from `start` already lie in a row, if the map only loads them; or NULL. */
const void *evaluate_in_place(const struct plan *plan, int64_t start);

#endif
