/* Having constants packed once, in the layouts that a backend's prepare() asks for.
 *
 * A copy is one more constant of the plan. Its digest says what it was made from and how, so all
 * the kernels and plans of a program that ask for the same one share it.
 */
#include "base/alloc.h"
#include "graph/bridge/bridge.h"
#include "graph/compile.h"
#include "graph/passes/passes.h"

/* For one of the plan's buffers. */
struct source {
    struct value *value; /* NULL unless it is constant */
    struct copy *copies;
};

struct copy {
    const struct value *value;
    struct copy *next;
};

/* As a plan of one step, so that it is placed, ordered, traced and counted like any kernel. */
static rill_status submit_packing(rill_device *device, const rill_packing *packing, rill_data *copy,
                                  const struct value *source)
{
    struct packing_plan {
        struct plan plan;
        struct plan_buffer buffers[2];
        uint32_t indices[2];
        struct step step;
        rill_packing packing;
    } *p = alloc_zeroed(1, sizeof *p, "a plan");
    if (!p)
        return RILL_ERR_MEMORY;
    *p = (struct packing_plan){
        {1, .rt = bridge_runtime_of_device(device), .buffers = p->buffers, .steps = &p->step,
         .n_buffers = 2, .n_steps = 1},
        {{packing->bytes, .role = BUFFER_GIVEN},
         {source->bytes, .role = BUFFER_GIVEN, .same_as = 1}},
        {0, 1},
        {{"pack", (rill_kernel_kind)NODE_PACK},
         device,
         (int64_t)MIN(packing->bytes, INT32_MAX),
         .arguments = &p->packing,
         .n_results = 1,
         .n_buffers = 2,
         .buffers = p->indices},
        *packing,
    };
    rill_status status = plan_tasks(&p->plan, false);
    if (!status)
        status = plan_run(&p->plan, &(struct run){(rill_data *[]){copy, source->data}});
    plan_release(&p->plan);
    return status;
}

/* The step's device must hold the copy beside all that it would without. */
static bool has_room(const struct plan *plan, const struct step *step, size_t bytes, bool is_new)
{
    size_t largest = bytes, total = MIN(bytes, PTRDIFF_MAX);
    for (size_t i = 0; i < step->n_buffers; i++) {
        largest = MAX(largest, plan->buffers[step->buffers[i]].bytes);
        total = MIN(total + plan->buffers[step->buffers[i]].bytes, PTRDIFF_MAX);
    }
    return bridge_has_room(step->device, largest, total) &&
           (!is_new || bridge_can_spare(plan->rt, bytes));
}

/* Sets `*found` to the copy's value, or to NULL if there is no room for one. */
static rill_status find_copy(struct plan *plan, struct graph *graph, const struct compiling *how,
                             const struct step *step, const rill_packing *packing,
                             struct source *source, const struct value **found)
{
    const uint64_t whose[] = {(uintptr_t)step->device, packing->bytes};
    struct digest digest = digest_of(digest_of(source->value->digest, whose, COUNT_OF(whose)),
                                     packing->layout, COUNT_OF(packing->layout));
    struct copy *copy = source->copies;
    while (copy && memcmp(&copy->value->digest, &digest, sizeof digest) != 0)
        copy = copy->next;
    rill_data *shared = copy ? NULL : compiling_find_shared(how, digest);
    bool fits = has_room(plan, step, packing->bytes, !copy && !shared);
    *found = copy && fits ? copy->value : NULL;
    if (copy || !fits)
        return RILL_OK;

    struct value *value = graph_new_values(graph, 1);
    if (!value || !(copy = region_take(&graph->region, sizeof *copy)))
        return RILL_ERR_MEMORY;
    value->data = shared ? rill_data_retain(shared)
                         : bridge_datum_new(plan->rt, packing->bytes, "pack", NULL, NULL);
    if (!value->data)
        return last_error()->status;
    value->digest = digest;
    plan->buffers[plan->n_buffers] =
        (struct plan_buffer){packing->bytes, .role = BUFFER_GIVEN, .same_as = plan->n_buffers};
    value->buffer = ++plan->n_buffers;
    *copy = (struct copy){*found = value, source->copies};
    source->copies = copy;
    return shared ? RILL_OK : submit_packing(step->device, packing, value->data, source->value);
}

static bool asks(const struct step *step, const struct source sources[], rill_packing *packing)
{
    uint64_t constants = 0;
    if ((int)step->kernel.kind >= NODE_INPUT)
        return false;
    for (size_t i = step->n_results; i < step->n_buffers; i++)
        constants |= (uint64_t)(sources[step->buffers[i]].value != NULL) << i;
    return constants && bridge_prepare(step->device, &step->kernel, constants, packing) &&
           packing->source < step->n_buffers && constants >> packing->source & 1 && packing->bytes;
}

rill_status plan_pack(struct plan *plan, struct graph *graph, const struct compiling *how)
{
    struct source *sources = region_zeroed(&graph->region, plan->n_buffers * sizeof *sources);
    rill_packing *packings = region_zeroed(&graph->region, plan->n_steps * sizeof *packings);
    if (graph->region.has_failed)
        return RILL_ERR_MEMORY;
    FOR_EACH_VALUE (value, graph)
        if (value->data && value->buffer)
            sources[plan_buffer_of(plan, value)].value = value;
    size_t n = 0;
    for (size_t i = 0; i < plan->n_steps; i++) {
        if (asks(&plan->steps[i], sources, &packings[i]))
            n++;
        else
            packings[i].bytes = 0;
    }
    if (!n)
        return RILL_OK;

    /* The baton and the arena are yet to come. */
    struct plan_buffer *more = region_take(&plan->region, (plan->n_buffers + n + 2) * sizeof *more);
    if (!more)
        return RILL_ERR_MEMORY;
    plan->buffers = memcpy(more, plan->buffers, plan->n_buffers * sizeof *more);
    for (struct step *step = plan->steps; step < plan->steps + plan->n_steps; step++, packings++) {
        const struct value *copy = NULL;
        if (packings->bytes && find_copy(plan, graph, how, step, packings,
                                         &sources[step->buffers[packings->source]], &copy))
            return last_error()->status;
        if (!copy)
            continue;
        uint32_t *list = region_take(&plan->region, (step->n_buffers + 1) * sizeof *list);
        if (!list)
            return RILL_ERR_MEMORY;
        step->buffers = memcpy(list, step->buffers, step->n_buffers * sizeof *list);
        step->kernel.packed = step->n_buffers;
        step->buffers[step->n_buffers++] = copy->buffer - 1;
    }
    return RILL_OK;
}
