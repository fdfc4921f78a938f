#include "kernels/cpu/evaluate.h"

#include "base/shape.h"
#include "kernels/cpu/cursor.h"

#include <string.h>

/* ---- Planning ---- */

static size_t size_of(const rill_step *step)
{
    return dtypes[step->dtype].size;
}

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

/* A step takes over the place of a dead one of its size. Constants are filled once, and stay. */
static void assign_places(struct plan *plan)
{
    const rill_step *steps = plan->map->steps;
    size_t n = plan->map->n_steps, last_use[RILL_MAP_MAX_STEPS];
    for (size_t i = 0; i < n; i++) {
        last_use[i] = steps[i].opcode == RILL_OP_CONSTANT ? SIZE_MAX : i;
        for (size_t a = 0; a < steps[i].n_args; a++)
            last_use[steps[i].args[a]] = MAX(last_use[steps[i].args[a]], i);
    }
    plan->scratch_bytes = 0;
    for (size_t i = 0; i < n; i++) {
        size_t dead = steps[i].opcode == RILL_OP_CONSTANT ? i : 0;
        while (dead < i && (last_use[dead] >= i || size_of(&steps[dead]) != size_of(&steps[i])))
            dead++;
        if (dead < i) {
            plan->places[i] = plan->places[dead];
            last_use[dead] = SIZE_MAX;
        } else {
            plan->places[i] = (uint32_t)plan->scratch_bytes;
            plan->scratch_bytes += BLOCK * size_of(&steps[i]);
        }
    }
}

void plan_init(struct plan *plan, const struct cpu *cpu, const rill_map *map, void *const buffers[])
{
    rill_shape shape = {map->rank, map->dims};
    plan->cpu = cpu;
    plan->map = map;
    plan->buffers = buffers;
    plan->count = shape_count(shape);
    plan->element_size = dtypes[map_dtype(map)].size;
    for (size_t i = 0; i < map->n_inputs; i++)
        plan->is_dense[i] = strides_are_row_major(shape, map->inputs[i].strides);
    for (size_t i = 0; i < map->n_steps; i++)
        plan->loops[i] = loop_for(cpu, map, &map->steps[i]);
    assign_places(plan);
}

rill_status evaluator_open(struct evaluator *evaluator, const struct plan *plan)
{
    const struct cpu *cpu = plan->cpu;
    void *scratch = evaluator->own_scratch;
    if (plan->scratch_bytes > sizeof evaluator->own_scratch) {
        rill_status status = cpu->host->borrow(cpu->device, plan->scratch_bytes, &scratch);
        if (status)
            return status;
    }
    evaluator->plan = plan;
    evaluator->scratch = scratch;
    for (size_t i = 0; i < plan->map->n_steps; i++) {
        const rill_step *step = &plan->map->steps[i];
        if (step->opcode == RILL_OP_CONSTANT)
            cpu->elementwise->copies[size_of(step)](evaluator->scratch + plan->places[i], 1,
                                                    step->constant, 0,
                                                    (size_t)MIN(plan->count, BLOCK));
    }
    return RILL_OK;
}

void evaluator_close(struct evaluator *evaluator)
{
    const struct plan *plan = evaluator->plan;
    if (evaluator->scratch != evaluator->own_scratch)
        plan->cpu->host->give_back(plan->cpu->device, evaluator->scratch, plan->scratch_bytes);
}

/* ---- Loading ---- */

static const char *first_element(const struct plan *plan, const rill_step *load)
{
    const rill_operand *input = &plan->map->inputs[load->args[0]];
    return (const char *)plan->buffers[input->buffer] + input->offset * (ptrdiff_t)size_of(load);
}

/* Returns the elements where they lie, if they lie in a row, and otherwise copies them to `out`. */
static const void *load(const struct plan *plan, const rill_step *step, int64_t start, size_t n,
                        char *out)
{
    const rill_map *map = plan->map;
    const char *from = first_element(plan, step);
    ptrdiff_t size = (ptrdiff_t)size_of(step);
    if (plan->is_dense[step->args[0]])
        return from + start * size;

    struct cursor cursor;
    cursor_start(&cursor, map, &map->inputs[step->args[0]], start);
    if (cursor.stride == 1 && cursor_run(&cursor, n) == n)
        return from + cursor.offset * size;
    for (char *to = out;; cursor_next_row(&cursor)) {
        size_t run = cursor_run(&cursor, n);
        plan->cpu->elementwise->copies[size](to, 1, from + cursor.offset * size, cursor.stride,
                                             run);
        if ((n -= run) == 0)
            return out;
        to += run * (size_t)size;
    }
}

static void count(const struct plan *plan, const rill_step *step, int64_t start, size_t n,
                  int64_t *out)
{
    const rill_operand *input = &plan->map->inputs[step->args[0]];
    struct cursor cursor;
    for (cursor_start(&cursor, plan->map, input, start);; cursor_next_row(&cursor)) {
        size_t run = cursor_run(&cursor, n);
        plan->cpu->elementwise->count(out, input->offset + cursor.offset, cursor.stride, run);
        if ((n -= run) == 0)
            return;
        out += run;
    }
}

const void *evaluate_in_place(const struct plan *plan, int64_t start)
{
    const rill_step *step = plan->map->steps;
    if (plan->map->n_steps > 1 || step->opcode != RILL_OP_LOAD || plan->loops[0] ||
        !plan->is_dense[step->args[0]])
        return NULL;
    return first_element(plan, step) + start * (ptrdiff_t)size_of(step);
}

/* ---- Evaluating ---- */

/* The last step writes to `out` if there is one, unless its value already lies elsewhere. */
static const void *run_steps(struct evaluator *evaluator, int64_t start, size_t n,
                             const void *result, void *out)
{
    const struct plan *plan = evaluator->plan;
    const void **values = evaluator->values;
    size_t last = plan->map->n_steps - 1;
    for (size_t i = 0; i <= last; i++) {
        const rill_step *step = &plan->map->steps[i];
        void *place = evaluator->scratch + plan->places[i], *to = i == last && out ? out : place;
        if (step->opcode == RILL_OP_CONSTANT) {
            values[i] = place;
        } else if (step->opcode == RILL_OP_RESULT) {
            values[i] = result;
        } else if (step->opcode == RILL_OP_INDEX) {
            count(plan, step, start, n, to);
            values[i] = to;
        } else if (step->opcode == RILL_OP_LOAD) {
            values[i] = load(plan, step, start, n, to);
            if (plan->loops[i]) {
                plan->loops[i](to, values[i], NULL, NULL, n);
                values[i] = to;
            }
        } else {
            plan->loops[i](to, values[step->args[0]], values[step->args[1]], values[step->args[2]],
                           n);
            values[i] = to;
        }
    }
    return values[last];
}

const void *evaluate_block(struct evaluator *evaluator, int64_t start, size_t n)
{
    return run_steps(evaluator, start, n, NULL, NULL);
}

void evaluate_into(struct evaluator *evaluator, int64_t start, size_t n, const void *result,
                   void *out)
{
    const struct plan *plan = evaluator->plan;
    const rill_map *map = plan->map;
    size_t result_size = 0;
    for (size_t i = 0; result && i < map->n_steps; i++)
        if (map->steps[i].opcode == RILL_OP_RESULT)
            result_size = size_of(&map->steps[i]);
    /* Blocks that end with a long row leave every input in place, with no copying. */
    int64_t row = map->dims[map->rank - 1];
    int64_t stretch = row >= BLOCK / 4 ? row : INT64_MAX, left = stretch - start % stretch;
    for (size_t done = 0, length; done < n; done += length) {
        length = MIN(MIN(n - done, BLOCK), (size_t)left);
        left = left > (int64_t)length ? left - (int64_t)length : stretch;
        char *to = (char *)out + done * plan->element_size;
        const void *values =
            run_steps(evaluator, start + (int64_t)done, length,
                      result ? (const char *)result + done * result_size : NULL, to);
        if (values != to)
            memcpy(to, values, length * plan->element_size);
    }
}
