#include "kernels/cpu/products/epilogue.h"

#include "base/shape.h"

#include <math.h>

/* The step that is the only one to use this; NULL if there is none, or several. */
static const rill_step *sole_user(const rill_map *map, size_t index)
{
    const rill_step *found = NULL;
    for (const rill_step *step = &map->steps[index + 1]; step < map->steps + map->n_steps; step++) {
        for (size_t i = 0; i < step->n_args; i++) {
            if (step->args[i] == index && found)
                return NULL;
            found = step->args[i] == index ? step : found;
        }
    }
    return found;
}

/* False unless the step is one number, or rows of `n` that lie evenly. */
static bool find_operand(const rill_map *map, const rill_step *step, void *const buffers[],
                         int64_t n, struct stage *stage, bool *is_a_number)
{
    int64_t strides[2] = {0};
    stage->operand = (const float *)step->constant;
    if (step->opcode == RILL_OP_LOAD) {
        const rill_operand *input = &map->inputs[step->args[0]];
        rill_shape shape = {map->rank, map->dims};
        int64_t rows = shape_count(shape) / n;
        if (!strides_reshape(shape, input->strides, RILL_SHAPE(rows, n), strides))
            return false;
        strides[0] *= rows > 1;
        strides[1] *= n > 1;
        stage->operand = (const float *)buffers[input->buffer] + input->offset;
    }
    stage->down = strides[0];
    *is_a_number = !strides[0] && !strides[1];
    return step->opcode <= RILL_OP_CONSTANT && (*is_a_number || strides[1] == 1);
}

/* For a step that takes `value` further. A bound must come second, as the sign of a 0 depends on
 * that. */
static bool find_stage(const rill_map *map, const rill_step *step, size_t value,
                       void *const buffers[], int64_t n, struct stage *stage)
{
    bool is_first = step->args[0] == value, is_a_number;
    if (step->n_args != 2 || step->dtype != RILL_FLOAT32 ||
        !find_operand(map, &map->steps[step->args[is_first]], buffers, n, stage, &is_a_number))
        return false;
    switch (step->opcode) {
    case RILL_OP_ADD: stage->kind = is_a_number ? ADD_NUMBER : ADD_ROW; return true;
    case RILL_OP_SUBTRACT: stage->kind = SUBTRACT_ROW; return is_first && !is_a_number;
    case RILL_OP_MULTIPLY:
        stage->kind = is_a_number ? MULTIPLY_BY_NUMBER : MULTIPLY_BY_ROW;
        return true;
    case RILL_OP_MAXIMUM:
    case RILL_OP_MINIMUM:
        stage->kind = step->opcode == RILL_OP_MAXIMUM ? AT_LEAST : AT_MOST;
        return is_first && is_a_number && !isnan(*stage->operand);
    default: return false;
    }
}

/* For a step that adds a row to int32 sums, which then become floats. */
static const int32_t *find_integer_bias(const rill_map *map, const rill_step *step, size_t value,
                                        void *const buffers[], int64_t n)
{
    const rill_step *next = sole_user(map, (size_t)(step - map->steps));
    struct stage stage;
    bool is_a_number;
    return step->opcode == RILL_OP_ADD && next && next->opcode == RILL_OP_CAST &&
                   next->dtype == RILL_FLOAT32 &&
                   find_operand(map, &map->steps[step->args[step->args[0] == value]], buffers, n,
                                &stage, &is_a_number) &&
                   !is_a_number && !stage.down
               ? (const int32_t *)stage.operand
               : NULL;
}

/* The steps that the last one needs, once `value` is the kernel's result. */
static const rill_map *remainder_of(const rill_map *map, size_t value, struct remainder *room)
{
    uint8_t places[RILL_MAP_MAX_STEPS] = {0}; /* at first, whether each is needed */
    places[map->n_steps - 1] = true;
    for (size_t i = map->n_steps; i-- > 0;)
        for (size_t a = 0; places[i] && i != value && a < map->steps[i].n_args; a++)
            places[map->steps[i].args[a]] = true;
    room->map = *map;
    room->map.steps = room->steps;
    room->map.n_steps = 0;
    bool loads = false;
    for (size_t i = 0; i < map->n_steps; i++) {
        if (!places[i])
            continue;
        rill_step *step = &room->steps[places[i] = (uint8_t)room->map.n_steps++];
        *step = i == value ? (rill_step){RILL_OP_RESULT, RILL_FLOAT32} : map->steps[i];
        for (size_t a = 0; a < step->n_args; a++)
            step->args[a] = places[step->args[a]];
        loads |= step->opcode == RILL_OP_LOAD || step->opcode == RILL_OP_INDEX;
    }
    if (!loads) { /* so the evaluator need not stop at the end of each row */
        room->count = shape_count((rill_shape){map->rank, map->dims});
        room->map = (rill_map){1, &room->count, 0, NULL, room->map.n_steps, room->steps};
    }
    return &room->map;
}

const rill_map *epilogue_take(struct epilogue *epilogue, const rill_map *map, void *const buffers[],
                              int64_t n, struct remainder *room)
{
    size_t result = 0;
    while (map->steps[result].opcode != RILL_OP_RESULT)
        result++;
    size_t value = result;
    for (const rill_step *next; (next = sole_user(map, value));
         value = (size_t)(next - map->steps)) {
        rill_dtype dtype = map->steps[value].dtype;
        const int32_t *bias =
            dtype == RILL_INT32 ? find_integer_bias(map, next, value, buffers, n) : NULL;
        if (bias)
            epilogue->integer_bias = bias;
        else if (dtype == RILL_INT32 && next->opcode == RILL_OP_CAST && next->dtype == RILL_FLOAT32)
            epilogue->converts = true;
        else if (dtype == RILL_FLOAT32 && epilogue->n_stages < COUNT_OF(epilogue->stages) &&
                 find_stage(map, next, value, buffers, n, &epilogue->stages[epilogue->n_stages]))
            epilogue->n_stages++;
        else
            break;
    }
    for (size_t i = 0; i < epilogue->n_stages; i++)
        epilogue->fetched = epilogue->stages[i].down ? &epilogue->stages[i] : epilogue->fetched;
    return value == result             ? map
           : value == map->n_steps - 1 ? NULL
                                       : remainder_of(map, value, room);
}
