/* Having constants packed once, in the layouts that a backend's prepare() asks for.
 *
 * A copy is one more constant of the plan. Its digest says what it was made from and how, so all
 * the kernels and plans of a program that ask for the same one share it. On a machine with
 * several NUMA domains it has a replica in each, where memory allows.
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
static rill_status submit_packing(rill_device *device, const struct packing *packing,
                                  rill_data *copy, const struct value *source)
{
    struct packing_plan {
        struct plan plan;
        struct plan_buffer buffers[2];
        uint32_t indices[2];
        struct step step;
        struct packing packing;
    } *p = alloc_zeroed(1, sizeof *p, "a plan");
    if (!p)
        return RILL_ERR_MEMORY;
    *p = (struct packing_plan){
        {1, .rt = bridge_runtime_of_device(device), .buffers = p->buffers, .steps = &p->step,
         .n_buffers = 2, .n_steps = 1},
        {{bridge_bytes(copy), .role = BUFFER_GIVEN},
         {source->bytes, .role = BUFFER_GIVEN, .same_as = 1}},
        {0, 1},
        {{"pack", (rill_kernel_kind)NODE_PACK, .replicas_apart = bridge_replicas_apart(copy)},
         device,
         (int64_t)MIN(bridge_bytes(copy), INT32_MAX),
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
static bool has_room(const struct plan *plan, const struct step *step, size_t bytes)
{
    size_t largest = bytes, total = MIN(bytes, PTRDIFF_MAX);
    for (size_t i = 0; i < step->n_buffers; i++) {
        largest = MAX(largest, plan->buffers[step->buffers[i]].bytes);
        total = MIN(total + plan->buffers[step->buffers[i]].bytes, PTRDIFF_MAX);
    }
    return bridge_has_room(step->device, largest, total);
}

/* What one step wants. */
struct request {
    struct packing packing; /* of 0 bytes if it wants nothing */
    size_t later;           /* the bytes that the steps after it need, for one copy each */
};

/* Sets `*data` to NULL if memory cannot be spared. To pack in every run costs more than to read
 * from afar, so replicas must leave room for the later steps' copies. */
static rill_status new_copy(rill_device *device, const struct request *request, rill_data **data)
{
    rill_runtime *rt = bridge_runtime_of_device(device);
    size_t bytes = request->packing.asked.bytes;
    *data = bridge_wants_replicas(device, bytes) ? bridge_replicas_new(rt, bytes, request->later)
                                                 : NULL;
    if (*data || request->packing.is_verbatim || !bridge_can_spare(rt, bytes))
        return RILL_OK;
    *data = bridge_datum_new(rt, bytes, "pack", NULL, NULL);
    return *data ? RILL_OK : last_error()->status;
}

/* Sets `*found` to the copy's value, unless there is no room for one. */
static rill_status find_copy(struct plan *plan, struct graph *graph, const struct compiling *how,
                             const struct step *step, const struct request *request,
                             struct source *source, const struct value **found)
{
    const rill_packing *asked = &request->packing.asked;
    if (!has_room(plan, step, asked->bytes))
        return RILL_OK;
    const uint64_t whose[] = {(uintptr_t)step->device, asked->bytes, request->packing.is_verbatim};
    struct digest digest = digest_of(digest_of(source->value->digest, whose, COUNT_OF(whose)),
                                     asked->layout, COUNT_OF(asked->layout));
    struct copy *copy = source->copies;
    while (copy && memcmp(&copy->value->digest, &digest, sizeof digest) != 0)
        copy = copy->next;
    if (copy) {
        *found = copy->value;
        return RILL_OK;
    }
    rill_data *shared = compiling_find_shared(how, digest), *data = NULL;
    rill_status status = shared ? RILL_OK : new_copy(step->device, request, &data);
    if (!shared && !data)
        return status;

    struct value *value = graph_new_values(graph, 1);
    if (!value || !(copy = region_take(&graph->region, sizeof *copy))) {
        rill_data_release(data);
        return RILL_ERR_MEMORY;
    }
    value->data = shared ? rill_data_retain(shared) : data;
    value->digest = digest;
    plan->buffers[plan->n_buffers] = (struct plan_buffer){
        bridge_bytes(value->data), .role = BUFFER_GIVEN, .same_as = plan->n_buffers};
    value->buffer = ++plan->n_buffers;
    *copy = (struct copy){*found = value, source->copies};
    source->copies = copy;
    return shared ? RILL_OK : submit_packing(step->device, &request->packing, data, source->value);
}

/* Weights that are in panels need no packing, but gain from replicas like any others. */
static bool wants_panels_replicated(const struct step *step, const struct source sources[],
                                    struct packing *packing)
{
    const rill_kernel *k = &step->kernel;
    if (!k->panels)
        return false;
    size_t weights = k->product ? k->product->b.batch.buffer : k->windows->weights.buffer;
    const struct value *constant = sources[step->buffers[weights]].value;
    *packing = (struct packing){{weights, constant ? constant->bytes : 0}, .is_verbatim = true};
    return bridge_wants_replicas(step->device, packing->asked.bytes);
}

static bool asks(const struct step *step, const struct source sources[], struct packing *packing)
{
    uint64_t constants = 0;
    if ((int)step->kernel.kind >= NODE_INPUT)
        return false;
    for (size_t i = step->n_results; i < step->n_buffers; i++)
        constants |= (uint64_t)(sources[step->buffers[i]].value != NULL) << i;
    rill_packing *asked = &packing->asked;
    if (!constants || !bridge_prepare(step->device, &step->kernel, constants, asked))
        return wants_panels_replicated(step, sources, packing);
    return asked->source < step->n_buffers && constants >> asked->source & 1 && asked->bytes;
}

/* Returns how many of the steps want something. */
static size_t gather_requests(const struct plan *plan, const struct source sources[],
                              struct request requests[])
{
    size_t n = 0, later = 0;
    for (size_t i = plan->n_steps; i-- > 0;) {
        struct packing packing = {0};
        if (!asks(&plan->steps[i], sources, &packing))
            continue;
        requests[i] = (struct request){packing, later};
        later += packing.is_verbatim ? 0 : MIN(packing.asked.bytes, SIZE_MAX - later);
        n++;
    }
    return n;
}

rill_status plan_pack(struct plan *plan, struct graph *graph, const struct compiling *how)
{
    struct source *sources = region_zeroed(&graph->region, plan->n_buffers * sizeof *sources);
    struct request *requests = region_zeroed(&graph->region, plan->n_steps * sizeof *requests);
    if (graph->region.has_failed)
        return RILL_ERR_MEMORY;
    FOR_EACH_VALUE (value, graph)
        if (value->data && value->buffer)
            sources[plan_buffer_of(plan, value)].value = value;
    size_t n = gather_requests(plan, sources, requests);
    if (!n)
        return RILL_OK;

    /* The baton and the arena are yet to come. */
    struct plan_buffer *more = region_take(&plan->region, (plan->n_buffers + n + 2) * sizeof *more);
    if (!more)
        return RILL_ERR_MEMORY;
    plan->buffers = memcpy(more, plan->buffers, plan->n_buffers * sizeof *more);
    for (struct step *step = plan->steps; step < plan->steps + plan->n_steps; step++, requests++) {
        const rill_packing *asked = &requests->packing.asked;
        const struct value *copy = NULL;
        if (asked->bytes && find_copy(plan, graph, how, step, requests,
                                      &sources[step->buffers[asked->source]], &copy))
            return last_error()->status;
        if (!copy)
            continue;
        uint32_t *list = region_take(&plan->region, (step->n_buffers + 1) * sizeof *list);
        if (!list)
            return RILL_ERR_MEMORY;
        step->buffers = memcpy(list, step->buffers, step->n_buffers * sizeof *list);
        step->kernel.packed = step->n_buffers;
        step->kernel.replicas_apart = bridge_replicas_apart(copy->data);
        step->buffers[step->n_buffers++] = copy->buffer - 1;
    }
    return RILL_OK;
}
