/* Within a `build`, a run of another program, a branch or a loop is one node. When the outer plan
 * reaches it, its operands' data become tensors again, and its function is called on those. */
#include "base/alloc.h"
#include "graph/call.h"
#include "ops/boxes.h"
#include "ops/programs/program.h"

struct stage {
    struct callee callee;
    stage_fn *function;
    struct routine *routines[2]; /* whose roots it has references to */
    rill_device *device;
    const char *op;
    size_t n_inputs;
    struct stage_input {
        enum form form;
        rill_tensor *models[2]; /* blanks of its leaves, with references */
    } inputs[];
};

static void end_stage(struct detail *detail)
{
    struct stage *stage = (struct stage *)detail;
    for (size_t i = 0; i < 2 * stage->n_inputs; i++)
        tensor_unref(stage->inputs[i / 2].models[i % 2]);
    for (size_t i = 0; i < 2 && stage->routines[i]; i++)
        routine_release(stage->routines[i]->root);
}

/* ---- In a run ---- */

static rill_tensor *input_of(rill_scope *s, const struct stage_input *input,
                             rill_data *const **data)
{
    rill_tensor *leaves[2];
    for (size_t i = 0; i < form_leaves(input->form); i++) {
        const rill_tensor *model = input->models[i];
        rill_data *datum = *(*data)++;
        if (is_error(leaves[i] = build_blank(s, model->dtype, tensor_shape(model))))
            continue;
        tensor_give(leaves[i], rill_data_retain(datum));
        leaves[i]->storage->boxes = boxes_retain(bridge_drop_context(datum, boxes_release));
    }
    return form_joined(s, input->form, leaves);
}

/* An output that is not a run's own, such as an input of a loop that never ran, is copied. */
static rill_data *handed_over(rill_scope *s, rill_tensor *y)
{
    y = tensor_stored(y);
    rill_data *data = tensor_data(y);
    if (!data || bridge_handles(data) > 1 || !y->is_maker || !tensor_fills_its_storage(y) ||
        atomic_load(&y->storage->refs) > 1)
        y = build_own_copy(s, y);
    tensor_start(y);
    if (!tensor_data(y))
        tensor_check(y, s->op);
    return rill_data_retain(tensor_data(y));
}

static rill_status run_in(rill_scope *s, const struct stage *stage, rill_tensor *list[],
                          rill_data *const operands[], rill_data *results[])
{
    rill_tensor **outputs = list + stage->n_inputs;
    for (size_t i = 0; i < stage->n_inputs; i++)
        list[i] = input_of(s, &stage->inputs[i], &operands);
    const struct op op = {stage->op, FAMILY_VIEW, KIND_ANY, true};
    rill_status status = op_begin(s, &op, list, stage->n_inputs)
                             ? rill_status_of(op_fail(s))
                             : stage->function(s, stage->routines, list, outputs);
    for (size_t i = 0; !status && i < stage->routines[0]->n_outputs; i++)
        if (!(results[i] = handed_over(s, outputs[i])))
            status = last_error()->status;
    return status ? last_error()->status : RILL_OK;
}

static rill_status run_stage(struct callee *callee, rill_data *const operands[],
                             rill_data *results[])
{
    const struct stage *stage = (const struct stage *)callee;
    size_t n_outputs = stage->routines[0]->n_outputs;
    rill_tensor **list = alloc_zeroed(stage->n_inputs + n_outputs, sizeof(void *), "a stage");
    rill_scope *s = list ? rill_scope_new(stage->routines[0]->plan->rt) : NULL;
    if (s)
        s->device = stage->device;
    rill_status status = s ? run_in(s, stage, list, operands, results) : RILL_ERR_MEMORY;
    rill_scope_free(s);
    free(list);
    for (size_t i = 0; i < n_outputs; i++) {
        if (status)
            rill_data_release(results[i]);
        else
            bridge_thaw(results[i]);
    }
    return status;
}

/* ---- In a build ---- */

static rill_status list_leaves(rill_scope *s, struct stage *stage, rill_tensor *const inputs[],
                               rill_tensor *leaves[], size_t *n)
{
    for (size_t i = 0; i < stage->n_inputs; i++) {
        struct stage_input *input = &stage->inputs[i];
        input->form = form_of(inputs[i]);
        for (size_t j = 0; j < form_leaves(input->form); j++) {
            rill_tensor *leaf = form_leaf(s, inputs[i], j);
            if (!tensor_is_dense(leaf) || leaf->offset)
                leaf = build_own_copy(s, leaf);
            if (is_error(leaves[(*n)++] = leaf))
                return rill_status_of(leaf);
            if (!(input->models[j] = tensor_new(s->rt, s->device, leaf->dtype, tensor_shape(leaf))))
                return fail_memory(sizeof *leaf, "a stage");
        }
    }
    return RILL_OK;
}

/* A result may point to the routines' constants. */
static rill_tensor *with_objects(rill_scope *s, rill_tensor *y, struct routine *const routines[2])
{
    rill_tensor *holders[2];
    size_t n = 0;
    for (size_t i = 0; dtype_is(y->dtype, KIND_OBJECT) && i < 2; i++)
        if (routines[i] && routines[i]->objects)
            holders[n++] = routines[i]->objects;
    return n && boxes_join(&y->storage->boxes, holders, n) ? scope_fail(s) : y;
}

rill_status stage_defer(rill_scope *s, stage_fn *function, struct routine *const routines[2],
                        rill_tensor *const inputs[], size_t n, rill_tensor *outputs[])
{
    const struct routine *first = *routines;
    struct stage *stage = detail_new(sizeof *stage + n * sizeof *stage->inputs);
    if (!stage)
        return RILL_ERR_MEMORY;
    *stage = (struct stage){{{1, stage->callee.detail.size, end_stage}, run_stage},
                            function,
                            {routines[0], routines[1]},
                            s->device,
                            s->op,
                            n};
    detail_retain(&first->root->detail);
    if (routines[1])
        detail_retain(&routines[1]->root->detail);
    rill_tensor **leaves = alloc_zeroed(2 * n, sizeof(void *), "a stage");
    size_t n_leaves = 0;
    rill_status status =
        leaves ? list_leaves(s, stage, inputs, leaves, &n_leaves) : RILL_ERR_MEMORY;
    if (!status && first->n_outputs) {
        for (size_t i = 0; i < first->n_outputs; i++) {
            const rill_tensor *model = first->outputs[i].model;
            outputs[i] = build_blank(s, model->dtype, tensor_shape(model));
        }
        const struct operation op = {s->op, NODE_CALL, .detail = &stage->callee.detail};
        build_several(s, &op, leaves, n_leaves, outputs, first->n_outputs);
        for (size_t i = 0; i < first->n_outputs; i++)
            outputs[i] = first->outputs[i].is_reduced ? build_reduced(s, outputs[i])
                                                      : with_objects(s, outputs[i], routines);
    }
    free(leaves);
    detail_release(&stage->callee.detail);
    return status;
}
