#include "onnx/run.h"

#include "base/alloc.h"

#include <ctype.h>

rill_status onnx_run_open(struct onnx_run *run, struct onnx_model *model, bool is_one_step)
{
    size_t n = model->n_values + 1;
    rill_tensor **slots = alloc_zeroed(n << is_one_step, sizeof(void *), "a model's values");
    *run = (struct onnx_run){model, slots, slots && is_one_step ? slots + n : NULL};
    return slots ? RILL_OK : RILL_ERR_MEMORY;
}

rill_tensor *onnx_tensor_of(const struct onnx_run *run, const struct onnx_value *value)
{
    return !value ? NULL : value->weight ? value->weight->tensor : run->slots[value->slot];
}

rill_tensor *onnx_keep(rill_scope *s, rill_tensor *t)
{
    rill_scope *inner = rill_scope_inner(s);
    return inner ? rill_scope_exit(inner, t)
                 : rill_error(s, last_error()->status, "%s", rill_last_error());
}

/* ---- One node ---- */

static void take_inputs(struct onnx_call *c)
{
    for (size_t i = 0; i < c->n_in; i++) {
        const struct onnx_value *value = c->node->inputs.at[i];
        rill_tensor *t = IN(i) = onnx_noted(c, onnx_tensor_of(c->run, value));
        if (!t || DTYPE(t) == RILL_VARIANT || toupper(onnx_input_letter(c->node->op, i)) != 'T')
            continue;
        if (c->flags & WIDENS && c->run->unrounded && c->run->unrounded[value->slot])
            t = c->run->unrounded[value->slot];
        t = onnx_bring(c->s, t);
        bool widens = c->flags & WIDENS && !(c->flags & MULTIPLIES && i == 1);
        IN(i) = onnx_noted(c, widens ? onnx_wide(c->s, t) : t);
    }
}

/* That of its first input that has floats, if it has been widened; or else 0. */
static rill_dtype narrow_dtype(const struct onnx_call *c)
{
    for (size_t i = 0; c->node->op->flags & WIDENS && i < c->n_in; i++) {
        rill_dtype dtype = IN(i) ? DTYPE(onnx_tensor_of(c->run, c->node->inputs.at[i])) : 0;
        if (dtype_is(dtype, KIND_FLOAT))
            return dtype == dtype_computed(dtype) ? 0 : dtype;
    }
    return 0;
}

static void give_outputs(struct onnx_call *c)
{
    rill_tensor **unrounded = c->run->unrounded;
    rill_dtype narrow = narrow_dtype(c);
    for (size_t i = 0; !c->error && i < c->n_out; i++) {
        if (!WANTS(i))
            continue;
        size_t slot = c->node->outputs.at[i]->slot;
        rill_tensor *t = c->out[i] ? c->out[i] : REFUSE("it does not give an output %zu", i + 1);
        bool narrows = narrow && DTYPE(t) == RILL_FLOAT32;
        if (unrounded)
            unrounded[slot] = narrows ? t : t == X ? unrounded[(*c->node->inputs.at)->slot] : NULL;
        c->run->slots[slot] = onnx_noted(c, narrows ? AS(t, narrow) : t);
    }
}

static void call(struct onnx_call *c)
{
    const struct onnx_node *node = c->node;
    c->in = region_zeroed(&c->region, MAX(c->n_in, MOST_NAMED) * sizeof(void *));
    c->out = region_zeroed(&c->region, MAX(c->n_out, MOST_NAMED) * sizeof(void *));
    if (!c->in || !c->out || rill_scope_set_layer(c->s, node->name) ||
        (node->is_on_host && rill_scope_set_device(c->s, c->model->cpu))) {
        onnx_keep_last_error(c);
        return;
    }
    take_inputs(c);
    rill_tensor *first = c->error ? NULL : node->op->run(c);
    c->out[0] = first;
    give_outputs(c);
}

rill_status onnx_evaluate(const struct onnx_run *run, rill_scope *s, const struct onnx_node *node,
                          struct onnx_treatment *treatment)
{
    rill_tensor *memory[4 * MOST_NAMED];
    struct onnx_call c = {s,
                          node,
                          run->model,
                          run,
                          .n_in = node->inputs.n,
                          .n_out = node->outputs.n,
                          .flags = node->op->flags,
                          .region = {(char *)memory, sizeof memory}};
    rill_device *device = rill_scope_device(s);
    call(&c);
    rill_scope_set_device(s, device);
    if (treatment)
        *treatment = (struct onnx_treatment){c.flags, c.along};
    return onnx_end_call(&c) ? onnx_fail_in_node(node) : RILL_OK;
}

rill_status onnx_evaluate_step(const struct onnx_run *run, rill_scope *s,
                               const struct onnx_step *step)
{
    rill_status status = RILL_OK;
    for (size_t i = 0; !status && i < step->n_nodes; i++)
        if (!(status = onnx_evaluate(run, s, step->nodes[i], NULL)) && run->unrounded)
            status = onnx_recognise(run, s, step->nodes[i]);
    return status;
}

rill_status onnx_build(rill_scope *s, const struct onnx_step *step, struct onnx_values from,
                       rill_tensor *const inputs[], struct onnx_values to, rill_tensor *outputs[])
{
    struct onnx_run run;
    rill_status status = onnx_run_open(&run, step->model, true);
    for (size_t i = 0; !status && i < from.n; i++)
        run.slots[from.at[i]->slot] = inputs[i];
    status = status ? status : onnx_evaluate_step(&run, s, step);
    for (size_t i = 0; !status && i < to.n; i++)
        outputs[i] = onnx_bring(s, run.slots[to.at[i]->slot]);
    free(run.slots);
    return status;
}

/* ---- A graph, step by step. Between steps, its slots hold retained tensors. ---- */

static void release_all(const struct onnx_run *run, struct onnx_values values)
{
    for (size_t i = 0; i < values.n; i++) {
        rill_release(run->slots[values.at[i]->slot]);
        run->slots[values.at[i]->slot] = NULL;
    }
}

static rill_status run_planned(const struct onnx_run *run, rill_scope *s,
                               const struct onnx_step *step)
{
    rill_tensor **inputs =
        alloc_zeroed(step->inputs.n + step->outputs.n, sizeof(void *), "a stage");
    if (!inputs)
        return RILL_ERR_MEMORY;
    for (size_t i = 0; i < step->inputs.n; i++) {
        rill_tensor *t = run->slots[step->inputs.at[i]->slot];
        inputs[i] = onnx_takes_by_value(step, step->inputs.at[i]) ? t : onnx_bring(s, t);
    }
    rill_tensor **outputs = inputs + step->inputs.n;
    rill_status status = rill_program_run(s, step->program, inputs, outputs);
    for (size_t i = 0; !status && i < step->outputs.n; i++)
        run->slots[step->outputs.at[i]->slot] = outputs[i];
    free(inputs);
    return status;
}

static rill_status run_step(const struct onnx_run *run, rill_scope *inner,
                            const struct onnx_step *step)
{
    rill_status status =
        step->program ? run_planned(run, inner, step) : onnx_evaluate_step(run, inner, step);
    for (size_t i = 0; i < step->outputs.n; i++) {
        rill_tensor **slot = &run->slots[step->outputs.at[i]->slot];
        *slot = status ? NULL : rill_retain(*slot);
    }
    if (!status) {
        release_all(run, step->ended);
        rill_scope_clear(inner);
    }
    return status;
}

rill_status onnx_run_graph(const struct onnx_run *run, rill_scope *s,
                           const struct onnx_graph *graph, rill_tensor *const inputs[],
                           rill_tensor *outputs[])
{
    rill_scope *inner = rill_scope_inner(s);
    rill_status status = inner ? RILL_OK : RILL_ERR_MEMORY;
    for (size_t i = 0; i < graph->inputs.n; i++)
        run->slots[graph->inputs.at[i]->slot] = rill_retain(inputs[i]);
    for (size_t i = 0; !status && i < graph->n_steps; i++)
        status = run_step(run, inner, &graph->steps[i]);
    struct failure *failure = status ? failure_from_last_error() : NULL;
    for (size_t i = 0; !status && i < graph->outputs.n; i++)
        outputs[i] = onnx_keep(s, run->slots[graph->outputs.at[i]->slot]);
    release_all(run, graph->inputs);
    for (size_t i = 0; i < graph->n_steps; i++)
        release_all(run, graph->steps[i].outputs);
    rill_scope_free(inner);
    failure_report(failure);
    failure_release(failure);
    return status;
}
