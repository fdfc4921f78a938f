/* Lifetimes, and letting a step's result take the buffer of an input that is dead. */
#include "graph/bridge/bridge.h"
#include "graph/plan.h"

void plan_find_lifetimes(struct plan *plan)
{
    for (struct plan_buffer *b = plan->buffers; b < plan->buffers + plan->n_buffers; b++)
        b->first = b->last_write = b->last = UINT32_MAX;
    for (uint32_t at = 0; at < plan->n_steps; at++) {
        const struct step *step = &plan->steps[at];
        for (size_t i = 0; i < step->n_buffers; i++) {
            struct plan_buffer *b = &plan->buffers[step->buffers[i]];
            b->first = MIN(b->first, at);
            b->last_write = i < step->n_results ? at : b->last_write;
            b->last = at;
        }
    }
}

/* Whether the map loads from a buffer, and only ever the element that it is about to store. */
static bool loads_in_step(const rill_map *map, size_t buffer)
{
    size_t size = dtypes[map->steps[map->n_steps - 1].dtype].size;
    bool loads = false;
    for (const rill_step *step = map->steps; step < map->steps + map->n_steps; step++) {
        const rill_operand *input = step->opcode == RILL_OP_LOAD ? &map->inputs[*step->args] : NULL;
        if (!input || input->buffer != buffer)
            continue;
        if (input->offset || dtypes[step->dtype].size != size ||
            !strides_are_row_major((rill_shape){map->rank, map->dims}, input->strides))
            return false;
        loads = true;
    }
    return loads;
}

static bool is_a_factor(const rill_product *p, size_t buffer)
{
    return p && (p->a.batch.buffer == buffer || p->b.batch.buffer == buffer);
}

static bool is_a_copy(const rill_kernel *kernel)
{
    return kernel->kind == RILL_KERNEL_MAP && kernel->before->n_steps == 1;
}

/* The input whose buffer the result can have; NULL if there is none. */
static struct plan_buffer *find_dead_input(struct plan *plan, const struct step *step, uint32_t at)
{
    const rill_kernel *kernel = &step->kernel;
    bool is_a_map = kernel->kind == RILL_KERNEL_MAP;
    if (!is_a_map && !(kernel->kind == RILL_KERNEL_MATMUL && kernel->after && !kernel->search))
        return NULL;
    for (size_t i = 1; i < step->n_buffers; i++) {
        struct plan_buffer *b = &plan->buffers[step->buffers[i]];
        bool may_serve = is_a_copy(kernel) ? b->is_given_up || b->role == BUFFER_TEMPORARY
                                           : b->is_given_up && bridge_works_in_place(step->device);
        bool is_frozen = b->is_from_a_call && b->holds_objects;
        if (may_serve && !b->is_output && !is_frozen && b->last == at &&
            b->bytes == plan->buffers[*step->buffers].bytes &&
            loads_in_step(is_a_map ? kernel->before : kernel->after, i) &&
            !is_a_factor(kernel->product, i))
            return b;
    }
    return NULL;
}

static void take_over(struct plan_buffer *result, struct plan_buffer *dead)
{
    dead->role = dead->role == BUFFER_GIVEN ? BUFFER_GIVEN : result->role;
    dead->is_output = result->is_output;
    dead->owner = result->owner;
    dead->last = result->last;
    *result = (struct plan_buffer){.role = BUFFER_UNUSED, .same_as = dead->same_as};
}

void plan_overwrite(struct plan *plan)
{
    plan_find_lifetimes(plan);
    uint32_t kept = 0;
    for (uint32_t at = 0; at < plan->n_steps; at++) {
        struct step *step = &plan->steps[at];
        for (size_t i = 0; i < step->n_buffers; i++)
            step->buffers[i] = plan->buffers[step->buffers[i]].same_as;
        struct plan_buffer *dead = find_dead_input(plan, step, at);
        if (dead) {
            take_over(&plan->buffers[*step->buffers], dead);
            *step->buffers = dead->same_as;
            step->updates = step->kernel.in_place = true;
        }
        if (!(dead && is_a_copy(&step->kernel)) && kept++ != at)
            plan->steps[kept - 1] = *step;
    }
    plan->n_steps = kept;
}
