#include "base/alloc.h"
#include "ops/boxes.h"
#include "ops/memory_log.h"
#include "ops/programs/program.h"

struct running {
    const struct routine *routine;
    struct boxes *boxes; /* of all the objects that the plan may come across */
    rill_data **data;
    size_t *starts; /* NULL until an input needs one */
    struct region region;
};

static rill_data *new_datum(const struct run *run, uint32_t buffer, const char *name)
{
    const struct running *r = run->context;
    const struct plan *plan = r->routine->plan;
    const struct plan_buffer *b = &plan->buffers[buffer];
    struct boxes *boxes = b->holds_objects || b->role == BUFFER_ARENA ? r->boxes : NULL;
    rill_data *data =
        bridge_datum_new(plan->rt, b->bytes, name, boxes ? boxes_release : NULL, boxes);
    if (data && boxes)
        boxes_retain(boxes);
    return b->owner && UNLIKELY(bridge_logs_memory(plan->rt)) ? storage_label(data, b->owner, name)
                                                              : data;
}

/* ---- Inputs ---- */

/* Whether only the caller's scopes and retains keep it. The loads acquire what others did with it.
 */
static bool is_callers_alone(const rill_tensor *x, rill_tensor *const inputs[], size_t n)
{
    size_t refs = atomic_load(&x->life.refs), times = 0;
    for (size_t i = 0; i < n; i++)
        times += tensor_stored(inputs[i])->storage == x->storage;
    return refs % TENSOR_IN_SCOPE == refs / TENSOR_IN_SCOPE + atomic_load(&x->life.retains) &&
           times <= 1 && atomic_load(&x->life.links) == 1 && atomic_load(&x->storage->refs) == 1 &&
           !tensor_is_constant(x);
}

static rill_status need(rill_scope *s, rill_tensor *x)
{
    tensor_start(x);
    return tensor_data(x) ? RILL_OK : tensor_check(x, s->op);
}

static bool may_take(rill_tensor *x, rill_tensor *const inputs[], size_t n)
{
    return is_callers_alone(x, inputs, n) && tensor_fills_its_storage(x) &&
           !x->storage->maker->is_in_datum && bridge_thaw(tensor_data(x));
}

/* The run gets the tensor's handle. */
static rill_status take(rill_scope *s, struct running *r, rill_tensor *const inputs[], size_t i)
{
    static struct failure given_up = {
        .refs = 1,
        .seen = true,
        .status = RILL_ERR_INVALID,
        .message = "the tensor was given up to a run of a program, which has overwritten it"};
    rill_tensor *x = tensor_stored(inputs[i]);
    size_t n = r->routine->n_inputs;
    rill_status status = tensor_is_constant(x) ? RILL_OK : need(s, x);
    if (!status && !may_take(x, inputs, n) && !(status = need(s, x = build_own_copy(s, x))))
        bridge_thaw(tensor_data(x));
    if (status)
        return status;
    r->data[*r->routine->inputs[i].buffers] = tensor_data(x);
    atomic_store(&x->storage->failure, failure_retain(&given_up));
    atomic_store(&x->storage->data, NULL);
    return RILL_OK;
}

/* A bitcast may read it as wider elements than its own. */
static bool is_aligned(const rill_tensor *x, size_t alignment)
{
    size_t size = dtypes[x->dtype].size;
    const rill_data *data = tensor_data(x);
    return ((size_t)x->offset * size & (alignment - 1)) == 0 &&
           (!data || bridge_is_aligned(data, alignment));
}

static rill_status lend(rill_scope *s, struct running *r, rill_tensor *x, uint32_t buffer)
{
    const struct plan *plan = r->routine->plan;
    x = build_portable(s, x, s->device);
    if (!tensor_is_dense(x) || (x->offset && !plan->is_all_on_host) ||
        !is_aligned(x, plan->buffers[buffer].alignment))
        x = build_own_copy(s, x);
    rill_status status = need(s, x);
    if (status)
        return status;
    r->data[buffer] = tensor_data(x);
    if (!x->offset)
        return RILL_OK;
    if (!r->starts && !(r->starts = region_zeroed(&r->region, plan->n_buffers * sizeof(size_t))))
        return RILL_ERR_MEMORY;
    r->starts[buffer] = (size_t)x->offset * dtypes[x->dtype].size;
    return RILL_OK;
}

/* Those that are taken come last: by then, ops that were held back on them have let go. */
static rill_status bind_inputs(rill_scope *s, struct running *r, rill_tensor *const inputs[])
{
    const struct routine *routine = r->routine;
    rill_status status = RILL_OK;
    for (size_t i = 0; i < routine->n_inputs; i++) {
        const struct routine_input *in = &routine->inputs[i];
        for (size_t leaf = in->is_taken; !status && leaf < 2; leaf++)
            if (in->buffers[leaf] != NO_BUFFER)
                status = lend(s, r, form_leaf(s, inputs[i], leaf), in->buffers[leaf]);
    }
    for (size_t i = 0; !status && i < routine->n_inputs; i++)
        if (routine->inputs[i].is_taken)
            status = take(s, r, inputs, i);
    return status;
}

/* ---- Outputs ---- */

static rill_status join_boxes(struct running *r, rill_tensor *const inputs[])
{
    const struct routine *routine = r->routine;
    size_t n = routine->n_inputs + 1;
    rill_tensor **all = region_take(&r->region, n * sizeof(void *));
    for (size_t i = 0; all && i < n; i++)
        all[i] = i < routine->n_inputs ? inputs[i] : routine->objects;
    return all ? boxes_join(&r->boxes, all, n) : RILL_ERR_MEMORY;
}

/* Takes over the datum. */
static rill_tensor *output_of(rill_scope *s, const struct running *r,
                              const struct routine_output *output)
{
    const rill_tensor *model = output->model;
    rill_data *data = r->data[output->buffer];
    r->data[output->buffer] = NULL;
    bridge_freeze(data);
    rill_tensor *y =
        scope_keep(s, tensor_new(s->rt, model->device, model->dtype, tensor_shape(model)));
    if (is_error(y)) {
        rill_data_release(data);
        return y;
    }
    tensor_give(y, data);
    if (dtype_is(y->dtype, KIND_OBJECT))
        y->storage->boxes = boxes_retain(r->boxes);
    return output->is_reduced ? build_reduced(s, y) : y;
}

/* ---- A run ---- */

static rill_status run_as_a_stage(rill_scope *s, struct routine *const routines[2],
                                  rill_tensor *const inputs[], rill_tensor *outputs[])
{
    return routine_run(s, *routines, inputs, outputs);
}

rill_status routine_run(rill_scope *s, struct routine *routine, rill_tensor *const inputs[],
                        rill_tensor *outputs[])
{
    if (any_is_symbolic(inputs, routine->n_inputs))
        return stage_defer(s, run_as_a_stage, (struct routine *[]){routine, NULL}, inputs,
                           routine->n_inputs, outputs);
    const struct plan *plan = routine->plan;
    rill_data *few[128];
    struct running r = {routine, .region = {(char *)few, sizeof few}};
    if (!(r.data = region_copy(&r.region, plan->given, plan->n_buffers * sizeof(void *))))
        return RILL_ERR_MEMORY;
    rill_status status = routine->objects ? join_boxes(&r, inputs) : RILL_OK;
    status = status ? status : bind_inputs(s, &r, inputs);
    status = status ? status : plan_run(plan, &(struct run){r.data, r.starts, new_datum, &r});
    for (size_t i = 0; !status && i < routine->n_outputs; i++)
        outputs[i] = output_of(s, &r, &routine->outputs[i]);
    for (size_t i = 0; i < routine->n_inputs; i++)
        if (routine->inputs[i].is_taken)
            rill_data_release(r.data[*routine->inputs[i].buffers]);
    if (r.boxes)
        boxes_release(r.boxes);
    region_free(&r.region);
    return status;
}
