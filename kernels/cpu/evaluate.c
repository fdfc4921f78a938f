#include "kernels/cpu/evaluate.h"

#include "kernels/cpu/cursor.h"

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
    evaluator->given = NULL;
    for (size_t i = RILL_MAP_MAX_STEPS - plan->n_constants; i < RILL_MAP_MAX_STEPS; i++) {
        const rill_step *step = &plan->map->steps[plan->actions[i].step];
        char *place = evaluator->scratch + plan->actions[i].place;
        cpu->moves->copies[step_size(step)](place, 1, uniform_value(plan, step), 0,
                                            (size_t)MIN(plan->count, BLOCK));
        evaluator->values[plan->actions[i].step] = place;
    }
    for (const struct phrase *it = plan->phrases; it < plan->phrases + plan->n_phrases; it++)
        evaluator->values[plan->map->steps[it->last].args[0]] = it->numbers;
    return RILL_OK;
}

void evaluator_close(struct evaluator *evaluator)
{
    const struct plan *plan = evaluator->plan;
    if (plan->streams)
        plan->cpu->moves->end_streaming();
    if (evaluator->scratch != evaluator->own_scratch)
        plan->cpu->host->give_back(plan->cpu->device, evaluator->scratch, plan->scratch_bytes);
}

/* ---- Loading ---- */

/* Returns the elements where they lie, if they lie in a row, and otherwise copies them to `out`. */
static const void *load(const struct evaluator *evaluator, const rill_step *step, int64_t start,
                        size_t n, char *out)
{
    const struct plan *plan = evaluator->plan;
    const char *from = first_element(plan, step);
    ptrdiff_t size = (ptrdiff_t)step_size(step);
    size_t input = step->args[0];
    if (evaluator->given && evaluator->given[input])
        return evaluator->given[input] + (start - evaluator->given_from) * size;

    struct cursor cursor;
    cursor_start(&cursor, plan->map, &plan->map->inputs[input], start);
    if (cursor.stride == 1 && cursor_run(&cursor, n) == n)
        return from + cursor.offset * size;
    cursor_copy(&cursor, plan->cpu->moves, (char *)from, out, n, size, false);
    return out;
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

/* A step with no arguments. */
static const void *produce(const struct evaluator *evaluator, const struct action *action,
                           int64_t start, size_t n, void *out)
{
    const rill_step *step = &evaluator->plan->map->steps[action->step];
    if (step->opcode == RILL_OP_INDEX) {
        count(evaluator->plan, step, start, n, out);
        return out;
    }
    const void *values = load(evaluator, step, start, n, out);
    if (action->loop)
        action->loop(out, values, NULL, NULL, n);
    return action->loop ? out : values;
}

/* ---- Evaluating ---- */

static ALWAYS_INLINE void fetch_source(const struct source *source, int64_t start, size_t n)
{
    enum { AHEAD = 4096 }; /* bytes */
    for (size_t at = 0; at < n * source->size; at += CACHE_LINE)
        fetch(source->first, start * source->size + AHEAD + (ptrdiff_t)at);
}

/* Returns false, with nothing done, unless the block is whole lines. */
static bool compute_and_fetch(const struct plan *plan, void *out, const void *operand,
                              int64_t start, size_t n)
{
    enum { AHEAD = 2048 }; /* bytes */
    size_t size = plan->sources->size;
    if (n * size % CACHE_LINE)
        return false;
    const char *later[FETCHED_TOGETHER];
    for (size_t i = 0; i < FETCHED_TOGETHER; i++)
        later[i] =
            beyond(plan->sources[MIN(i, plan->n_fetched - 1)].first, start * (int64_t)size + AHEAD);
    plan->fetching(out, operand, n * size / CACHE_LINE, later);
    return true;
}

/* The last step writes to `out` if there is one, unless its value already lies elsewhere. The
 * processor stops fetching ahead while steps compute, so they take turns to ask for more. */
static ALWAYS_INLINE const void *run_steps(struct evaluator *evaluator, int64_t start, size_t n,
                                           void *out, block_fn *last_loop, bool fetches)
{
    const struct plan *plan = evaluator->plan;
    const void **values = evaluator->values;
    size_t last = plan->map->n_steps - 1;
    for (const struct source *source = plan->sources; source < plan->sources + plan->n_sources;
         source++)
        values[source->step] = source->first + start * source->size;
    for (size_t i = 0; i < plan->n_actions; i++) {
        const struct action *action = &plan->actions[i];
        void *to = out && action->step == last ? out : evaluator->scratch + action->place;
        bool is_done = fetches && plan->fetching && i == plan->fetching_action &&
                       compute_and_fetch(plan, to, values[action->args[0]], start, n);
        if (action->n_args && !is_done)
            (last_loop && action->step == last ? last_loop : action->loop)(
                to, values[action->args[0]], values[action->args[1]], values[action->args[2]], n);
        values[action->step] = action->n_args ? to : produce(evaluator, action, start, n, to);
        if (fetches && plan->n_fetched + i < plan->n_sources)
            fetch_source(&plan->sources[plan->n_fetched + i], start, n);
    }
    return values[last];
}

const void *evaluate_block(struct evaluator *evaluator, int64_t start, size_t n)
{
    return run_steps(evaluator, start, n, NULL, NULL, false);
}

static size_t block_for(const struct plan *plan, bool streams_last)
{
    /* Short blocks keep reads and streaming writes under way together. */
    if (plan->streams && plan->n_sources && plan->n_actions > streams_last)
        return MIN((plan->fetching ? 1024 : 512) / plan->element_size, BLOCK);
    if (plan->streams)
        return BLOCK;
    /* With one step at most, which writes the result, there is nothing to keep in the cache. */
    bool is_direct =
        !plan->n_constants && (!plan->n_actions || plan->actions->step == plan->map->n_steps - 1);
    return is_direct ? PART_ELEMENTS : BLOCK;
}

void evaluate_into(struct evaluator *evaluator, int64_t start, size_t n, const void *result,
                   void *out)
{
    const struct plan *plan = evaluator->plan;
    const struct move_loops *moves = plan->cpu->moves;
    const rill_map *map = plan->map;
    const rill_step *last = &map->steps[map->n_steps - 1];
    size_t size = plan->element_size;
    if (last->opcode == RILL_OP_CONSTANT && !plan->streams) {
        moves->copies[size](out, 1, last->constant, 0, n);
        return;
    }
    block_fn *streamed = plan->streams && last->dtype <= RILL_FLOAT64 && !plan->n_phrases
                             ? moves->streamed[last->opcode][last->dtype]
                             : NULL;
    size_t block = block_for(plan, streamed != NULL);
    bool fetches =
        (plan->fetching || (plan->n_actions > 1 && is_worth_fetching(plan))) && !evaluator->given;
    /* Blocks that end with a long row leave every input in place, with no copying. */
    int64_t row = map->dims[map->rank - 1];
    bool by_rows =
        plan->walks && map->rank > 1 && row >= BLOCK / 4 && (map->n_steps > 1 || plan->streams);
    int64_t stretch = by_rows ? row : INT64_MAX, left = by_rows ? row - start % row : stretch;
    for (size_t done = 0, length; done < n; done += length) {
        char *to = (char *)out + done * size;
        size_t astray = plan->streams ? (uintptr_t)to % CACHE_LINE : 0;
        length = MIN(MIN(n - done, astray ? block - astray / size : block), (size_t)left);
        left = left > (int64_t)length ? left - (int64_t)length : stretch;
        if (result)
            evaluator->values[plan->result_step] = (const char *)result + done * plan->result_size;
        block_fn *last_loop = astray || length * size % CACHE_LINE ? NULL : streamed;
        bool goes_aside = plan->streams && !last_loop;
        const void *values = run_steps(evaluator, start + (int64_t)done, length,
                                       goes_aside ? NULL : to, last_loop, fetches);
        if (values != to && plan->streams)
            moves->stream(to, values, length * size);
        else if (values != to)
            moves->copies[size](to, 1, values, 1, length);
    }
}
