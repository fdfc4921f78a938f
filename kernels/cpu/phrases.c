#include "kernels/cpu/phrases.h"

#include <string.h>

/* clang-format off */
#define STEP(opcode, dtype) {RILL_OP_##opcode, RILL_##dtype}
#define QUANTIZING(dtype) \
    {RILL_FLOAT32, 7, {STEP(DIVIDE, FLOAT32), STEP(ROUND, FLOAT32), STEP(CAST, INT32), \
                       STEP(MAXIMUM, INT32), STEP(MINIMUM, INT32), STEP(ADD, INT32), STEP(CAST, dtype)}}
#define DEQUANTIZING(dtype) \
    {RILL_##dtype, 3, {STEP(CAST, FLOAT32), STEP(SUBTRACT, FLOAT32), STEP(MULTIPLY, FLOAT32)}}

static const struct form {
    uint8_t from, length;
    struct {
        uint8_t opcode, dtype;
    } steps[7];
} forms[N_PHRASES] = {
    [QUANTIZE_UINT8] = QUANTIZING(UINT8),     [QUANTIZE_INT8] = QUANTIZING(INT8),
    [DEQUANTIZE_UINT8] = DEQUANTIZING(UINT8), [DEQUANTIZE_INT8] = DEQUANTIZING(INT8),
};
/* clang-format on */

enum { LARGEST_WHOLE = 1 << 20 }; /* so that the loops can hold them in floats */

/* Going back from the phrase's last step. */
static bool matches(const rill_map *map, void *const buffers[], const struct form *form,
                    const uint8_t uses[], struct phrase *phrase)
{
    size_t at = phrase->last, n = COUNT_OF(phrase->numbers);
    for (size_t i = form->length; i-- > 0; at = map->steps[at].args[0]) {
        const rill_step *step = &map->steps[at], *other = &map->steps[step->args[1]];
        if (step->opcode != form->steps[i].opcode || step->dtype != form->steps[i].dtype ||
            (at != phrase->last && uses[at] > 1) ||
            (step->n_args > 1 && !step_is_uniform(map, other)))
            return false;
        if (step->n_args < 2)
            continue;
        int32_t *number =
            memcpy(&phrase->numbers[--n], step_start(map, buffers, other), sizeof *number);
        if (step->dtype == RILL_INT32 && (*number < -LARGEST_WHOLE || *number > LARGEST_WHOLE))
            return false;
    }
    phrase->input = (uint8_t)at;
    return map->steps[at].dtype == form->from;
}

size_t find_phrases(const struct cpu *cpu, const rill_map *map, void *const buffers[],
                    struct phrase phrases[MOST_PHRASES], bool is_within[RILL_MAP_MAX_STEPS])
{
    bool has_bytes = false; /* as every form has */
    for (size_t i = 0; i < map->n_steps; i++)
        has_bytes |= map->steps[i].dtype == RILL_INT8 || map->steps[i].dtype == RILL_UINT8;
    if (!has_bytes)
        return 0;
    size_t n = 0;
    uint8_t uses[RILL_MAP_MAX_STEPS] = {0};
    for (size_t i = 0; i < map->n_steps; i++)
        for (size_t a = 0; a < map->steps[i].n_args; a++)
            uses[map->steps[i].args[a]] += uses[map->steps[i].args[a]] < 2;
    for (size_t last = 0; last < map->n_steps; last++) {
        for (size_t i = 0; i < N_PHRASES && n < MOST_PHRASES; i++) {
            struct phrase *phrase = &phrases[n];
            phrase->loop = cpu->elementwise->phrases[i];
            phrase->last = (uint8_t)last;
            if (!matches(map, buffers, &forms[i], uses, phrase))
                continue;
            for (size_t at = last; (at = map->steps[at].args[0]) != phrase->input;)
                is_within[at] = true;
            n++;
        }
    }
    return n;
}
