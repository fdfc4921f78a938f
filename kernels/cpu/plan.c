#include "kernels/cpu/plan.h"

#include "base/cost.h"
#include "base/shape.h"

#include <string.h>

static block_fn *loop_for(const struct cpu *cpu, const rill_map *map, const rill_step *step)
{
    if (step->opcode == RILL_OP_LOAD && step->dtype == RILL_BOOL)
        return cpu_cast_loop(cpu, RILL_UINT8, RILL_BOOL);
    if (step->n_args == 0)
        return NULL;
    rill_dtype operand = map->steps[step->args[step->n_args - 1]].dtype;
    return step->opcode == RILL_OP_CAST ? cpu_cast_loop(cpu, operand, step->dtype)
                                        : cpu_op_loop(cpu, step->opcode, operand);
}

/* Places whose steps are dead, in a list for each size of element. */
struct places {
    /* Each of these is a step plus 1, or 0. */
    uint8_t first_dead[LARGEST_ELEMENT + 1], next_dead[RILL_MAP_MAX_STEPS];
    uint8_t last_use[RILL_MAP_MAX_STEPS]; /* 0 for none, or for ever */
    uint32_t of_step[RILL_MAP_MAX_STEPS];
};

/* Constants share no place. */
static uint32_t place_for(struct plan *plan, struct places *places, size_t index, bool is_constant)
{
    const rill_step *step = &plan->map->steps[index];
    size_t size = step_size(step);
    size_t dead = is_constant ? 0 : places->first_dead[size];
    if (dead) {
        places->first_dead[size] = places->next_dead[dead - 1];
        return places->of_step[dead - 1];
    }
    size_t bytes = ROUND_UP((size_t)MIN(plan->count, BLOCK) * size, CACHE_LINE);
    plan->scratch_bytes += bytes;
    return (uint32_t)(plan->scratch_bytes - bytes);
}

static void add_action(struct plan *plan, struct places *places, size_t index,
                       const rill_step *step, block_fn *loop)
{
    const rill_step *steps = plan->map->steps;
    bool is_constant = step->opcode == RILL_OP_CONSTANT ||
                       (index + 1 < plan->map->n_steps && step_is_uniform(plan->map, step));
    struct action *action =
        &plan->actions[is_constant ? RILL_MAP_MAX_STEPS - ++plan->n_constants : plan->n_actions++];
    *action = (struct action){loop,
                              places->of_step[index] = place_for(plan, places, index, is_constant),
                              (uint8_t)index,
                              step->n_args,
                              {step->args[0], step->args[1], step->args[2]}};
    plan->walks |= !is_constant && !step->n_args;
    places->last_use[index] *= !is_constant;
    for (const uint8_t *arg = step->args; arg < step->args + step->n_args; arg++) {
        if (places->last_use[*arg] != index)
            continue;
        places->last_use[*arg] = 0;
        places->next_dead[*arg] = places->first_dead[step_size(&steps[*arg])];
        places->first_dead[step_size(&steps[*arg])] = *arg + 1;
    }
}

/* Fetches that come in a burst wait for each other. A maths function takes long enough over a line
 * to spread them out. */
static void find_fetching(struct plan *plan)
{
    for (size_t i = 0; !plan->fetching && i < plan->n_actions; i++) {
        const rill_step *step = &plan->map->steps[plan->actions[i].step];
        size_t n = 0;
        while (n < MIN(plan->n_sources, FETCHED_TOGETHER) &&
               plan->sources[n].size == step_size(step))
            n++;
        if (n && step->dtype <= RILL_FLOAT64)
            plan->fetching = plan->cpu->functions->fetching[step->opcode][step->dtype];
        plan->fetching_action = i;
        plan->n_fetched = plan->fetching ? n : 0;
    }
}

void plan_init(struct plan *plan, const struct cpu *cpu, const rill_map *map, void *const buffers[])
{
    rill_shape shape = {map->rank, map->dims};
    memset(plan, 0, offsetof(struct plan, sources));
    plan->cpu = cpu;
    plan->map = map;
    plan->buffers = buffers;
    plan->count = shape_count(shape);
    plan->element_size = dtypes[map_dtype(map)].size;
    plan->result_step = RILL_MAP_MAX_STEPS;
    struct places places;
    memset(places.first_dead, 0, sizeof places.first_dead);
    for (size_t i = 0; i < map->n_steps; i++) {
        places.last_use[i] = 0;
        for (size_t a = 0; a < map->steps[i].n_args; a++)
            places.last_use[map->steps[i].args[a]] = (uint8_t)i;
    }
    bool is_within[RILL_MAP_MAX_STEPS];
    memset(is_within, false, map->n_steps);
    if (plan->count > BLOCK && map->n_steps > 5)
        plan->n_phrases = find_phrases(cpu, map, plan->buffers, plan->phrases, is_within);
    const struct phrase *phrase = plan->phrases, *end = phrase + plan->n_phrases;
    for (const struct phrase *it = phrase; it < end; it++)
        places.last_use[it->input] = MAX(places.last_use[it->input], it->last);
    for (size_t i = 0; i < map->n_steps; i++) {
        const rill_step *step = &map->steps[i];
        block_fn *loop = loop_for(cpu, map, step);
        if (phrase < end && phrase->last == i) {
            const rill_step whole = {step->opcode, step->dtype, 2, {phrase->input, *step->args}};
            add_action(plan, &places, i, &whole, phrase++->loop);
            continue;
        }
        if (step->opcode == RILL_OP_RESULT) {
            plan->result_step = i;
            plan->result_size = step_size(step);
        } else if (step->opcode == RILL_OP_LOAD && !loop &&
                   strides_are_row_major(shape, map->inputs[step->args[0]].strides)) {
            plan->sources[plan->n_sources++] =
                (struct source){first_element(plan, step), (uint8_t)i, (uint8_t)step_size(step)};
        } else if (!is_within[i]) {
            add_action(plan, &places, i, step, loop);
            continue;
        }
        places.last_use[i] = 0;
    }
    if (is_worth_fetching(plan))
        find_fetching(plan);
}

int64_t plan_part_length(const struct plan *plan)
{
    enum { PART_COST = 1 << 18, FEW_PARTS = 16 };
    if (plan->count <= BLOCK)
        return BLOCK;
    int64_t least = MAX(PART_COST / map_cost(plan->map), BLOCK);
    int64_t length =
        MAX(least, MIN(plan->count / FEW_PARTS / (int64_t)plan->cpu->workers, PART_ELEMENTS));
    return ROUND_UP(CEIL_DIV(plan->count, MAX(plan->count / length, 1)), BLOCK);
}
