#include "base/alloc.h"
#include "ops/boxes.h"
#include "ops/capture.h"
#include "ops/programs/program.h"
#include "ops/record.h"
#include "ops/runtime.h"
#include "ops/weak.h"

static void end_routine(struct detail *detail)
{
    struct routine *routine = (struct routine *)detail;
    for (struct routine *each = atomic_load(&routine->gradients), *next; each; each = next) {
        next = each->next;
        routine_release(each);
    }
    for (size_t i = 0; i < routine->n_outputs; i++)
        tensor_unref(routine->outputs[i].model);
    for (size_t i = 0; i < routine->build.n_watched; i++)
        tensor_unref(routine->build.watched[i]);
    free(routine->build.watched);
    tensor_unref(routine->objects);
    rill_scope_free(routine->trace);
    roster_leave(routine);
    plan_release(routine->plan);
}

struct routine *routine_new(struct roster *roster, size_t n_inputs, size_t n_outputs,
                            const void *key, size_t key_size)
{
    struct routine *routine = detail_new(sizeof *routine + n_inputs * sizeof *routine->inputs +
                                         n_outputs * sizeof *routine->outputs + key_size);
    if (!routine)
        return NULL;
    routine->detail.clean_up = end_routine;
    routine->roster = (struct roster *)detail_retain(&roster->detail);
    routine->root = routine;
    routine->n_inputs = n_inputs;
    routine->n_outputs = n_outputs;
    routine->inputs = (struct routine_input *)(routine + 1);
    routine->outputs = (struct routine_output *)(routine->inputs + n_inputs);
    routine->key = memcpy(routine->outputs + n_outputs, key, routine->key_size = key_size);
    return routine;
}

/* A constant that could not be folded for lack of memory may do better another time. */
bool routine_is_sound(struct routine *routine)
{
    const struct plan *plan = routine->plan;
    size_t done = LOAD_RELAXED(&routine->n_sound);
    for (; done < plan->n_constants; STORE_RELAXED(&routine->n_sound, ++done)) {
        bool is_written = bridge_is_written(plan->constants[done].data);
        const struct failure *failure = bridge_failure(plan->constants[done].data);
        if (failure ? failure->status == RILL_ERR_MEMORY : !is_written)
            return !failure;
    }
    return true;
}

/* ---- Tracing ---- */

rill_tensor *routine_trace_input(rill_scope *s, struct routine_input *input, rill_tensor *x,
                                 bool is_watched)
{
    enum form form = form_of(x);
    rill_dtype dtypes_of[] = {tensor_stored(x)->dtype, dtype_promote(x->dtype, RILL_FLOAT64)};
    const struct operation op = {"input", NODE_INPUT, .build = s->build->id};
    for (size_t i = 0; i < form_leaves(form); i++)
        input->leaves[i] = build_input(s, dtypes_of[i], tensor_shape(x), &op);
    input->traced = form_joined(s, form, input->leaves);
    if (is_watched && !is_weak(x) && dtype_is(x->dtype, KIND_INEXACT))
        input->traced = F(watch, input->traced);
    return input->traced;
}

rill_status program_call_build(const rill_program *program, rill_scope *s,
                               rill_tensor *const inputs[], rill_tensor *outputs[])
{
    const char *name = program->options.name;
    for (size_t i = 0; i < program->n_outputs; i++)
        outputs[i] = NULL;
    uint64_t serial = last_error()->serial;
    rill_status status = program->build(s, inputs, outputs, program->context);
    if (status && last_error()->serial == serial)
        return rill_fail(status, "%s: `build` returned %s", name, status_text(status));
    if (status)
        return rill_fail(status, "%s", rill_last_error());
    for (size_t i = 0; i < program->n_outputs; i++) {
        const rill_tensor *y = outputs[i];
        if (y && is_error(y))
            return rill_status_of(y);
        if (!y || y->rt != s->rt)
            return rill_fail(RILL_ERR_INVALID, "%s: output %zu %s", name, i,
                             y ? "belongs to another runtime" : "was not set");
        if ((status = program_check_port(program, program->n_inputs + i, y)))
            return status;
    }
    return RILL_OK;
}

/* ---- Compiling ---- */

/* Each output is all of a buffer of its own, in row-major order, that every run writes. Objects
 * may come from a call, whose buffer cannot be written; any other copy of them is fused or dropped.
 */
static rill_tensor *in_own_buffer(rill_scope *s, struct capture *c, rill_tensor *y)
{
    const struct producer *producer = y->storage->producer;
    bool has_one = tensor_is_symbolic(y) && producer->op.kind != NODE_INPUT &&
                   !dtype_is(y->dtype, KIND_OBJECT) && tensor_fills_its_storage(y) &&
                   !capture_is_output(c, y);
    return has_one ? y : build_own_copy(s, y);
}

static rill_status capture_outputs(struct routine *routine, rill_scope *s, struct capture *c,
                                   struct value *values[])
{
    for (size_t i = 0; i < routine->n_outputs; i++) {
        struct routine_output *output = &routine->outputs[i];
        rill_tensor *y = in_own_buffer(s, c, tensor_stored(output->traced));
        if (is_error(y))
            return rill_status_of(y);
        if (!(values[i] = capture_output(c, y)))
            return failure_report(c->failure);
        if (!(output->model = tensor_new(s->rt, y->device, y->dtype, tensor_shape(y))))
            return fail_memory(sizeof *y, "a plan");
        output->is_reduced = output->traced->reduced;
    }
    return RILL_OK;
}

static rill_status gather_objects(struct routine *routine, rill_scope *s, struct graph *graph)
{
    size_t n = 0;
    FOR_EACH_VALUE (value, graph)
        n += dtype_is(value->view.dtype, KIND_OBJECT);
    if (!n)
        return RILL_OK;
    rill_tensor **all = region_take(&graph->region, n * sizeof(void *)), **next = all;
    if (!all || !(routine->objects = tensor_new(s->rt, s->device, RILL_BOOL, RILL_SHAPE_SCALAR)))
        return fail_memory(sizeof(rill_tensor), "a plan");
    FOR_EACH_VALUE (value, graph)
        if (dtype_is(value->view.dtype, KIND_OBJECT))
            *next++ = value->owner;
    return boxes_join(&routine->objects->storage->boxes, all, n);
}

static void find_buffers(struct routine *routine, const struct capture *c,
                         struct value *const values[])
{
    struct plan *plan = routine->plan;
    for (size_t i = 0; i < plan->n_buffers; i++)
        plan->buffers[i].owner = NULL;
    for (size_t i = 0; i < routine->n_outputs; i++) {
        struct routine_output *output = &routine->outputs[i];
        output->buffer = plan_buffer_of(plan, values[i]);
        plan->buffers[output->buffer].owner = output->model;
    }
    for (struct routine_input *in = routine->inputs; in < routine->inputs + routine->n_inputs;
         in++) {
        for (size_t i = 0; i < 2; i++) {
            const struct value *value = in->leaves[i] ? capture_find(c, in->leaves[i]) : NULL;
            in->buffers[i] = value && value->buffer ? plan_buffer_of(plan, value) : NO_BUFFER;
        }
        const struct plan_buffer *b =
            *in->buffers == NO_BUFFER ? NULL : &plan->buffers[*in->buffers];
        in->is_taken = b && (b->is_output || b->last_write != UINT32_MAX);
    }
}

rill_status routine_compile(struct routine *routine, rill_scope *s, const struct compiling *how)
{
    struct capture *c = alloc_zeroed(1, sizeof *c, "a plan");
    if (!c)
        return RILL_ERR_MEMORY;
    capture_open(c, s->rt, s->build->id, tensor_start);
    struct value **values = region_take(&c->graph.region, routine->n_outputs * sizeof(void *));
    rill_status status = values ? capture_outputs(routine, s, c, values) : RILL_ERR_MEMORY;
    for (size_t i = 0; !status && i < routine->n_inputs; i++) {
        const struct routine_input *in = &routine->inputs[i];
        struct value *value = in->may_be_taken ? capture_find(c, *in->leaves) : NULL;
        if (value)
            value->is_given_up = true;
    }
    status = status ? status : gather_objects(routine, s, &c->graph);
    status = status ? status : roster_compile(routine, &c->graph, *how);
    if (!status && routine->plan)
        find_buffers(routine, c, values);
    capture_close(c);
    free(c);
    return status;
}

static void defer_checks(struct routine *routine, bool defers)
{
    for (struct routine_input *in = routine->inputs; in < routine->inputs + routine->n_inputs; in++)
        if (in->leaves[1])
            weak_defer_checks(in->traced, defers ? &in->demands : NULL);
}

/* `list` has room for the inputs and the outputs. */
static rill_status trace(struct routine *routine, const rill_program *program,
                         rill_tensor *const inputs[], rill_tensor *list[], bool is_watched)
{
    rill_scope *s = routine->trace;
    for (size_t i = 0; i < program->n_inputs; i++) {
        struct routine_input *in = &routine->inputs[i];
        uint32_t flags = program->ports[i].flags;
        in->may_be_taken = flags & RILL_GIVEN_UP && !is_watched && !is_weak(inputs[i]) &&
                           !dtype_is(inputs[i]->dtype, KIND_OBJECT);
        list[i] = flags &RILL_BY_VALUE ? in->traced = F(stop_gradient, inputs[i])
                                       : routine_trace_input(s, in, inputs[i], is_watched);
        if (is_error(list[i]))
            return rill_status_of(list[i]);
    }
    defer_checks(routine, true);
    rill_tensor **outputs = list + program->n_inputs;
    rill_status status = program_call_build(program, s, list, outputs);
    defer_checks(routine, false);
    for (size_t i = 0; !status && i < program->n_outputs; i++) {
        routine->outputs[i].traced = scope_keep(s, tensor_ref(outputs[i]));
        status = is_error(routine->outputs[i].traced) ? rill_status_of(routine->outputs[i].traced)
                                                      : record_note_outsiders(s, &outputs[i], 1);
    }
    return status;
}

struct routine *routine_build(const rill_program *program, const rill_scope *s,
                              rill_tensor *const inputs[], const void *key, size_t key_size,
                              const struct compiling *how)
{
    struct routine *routine =
        routine_new(program->roster, program->n_inputs, program->n_outputs, key, key_size);
    rill_tensor **list =
        routine ? alloc_zeroed(program->n_inputs + program->n_outputs, sizeof(void *), "a plan")
                : NULL;
    rill_status status =
        list && (routine->trace = rill_scope_new(s->rt)) ? RILL_OK : RILL_ERR_MEMORY;
    bool is_watched = any_is_recorded(inputs, program->n_inputs);
    if (!status) {
        routine->build = (struct build){atomic_fetch_add(&ops_state(s->rt)->serial, 1) + 1, program,
                                        s->build, record_count(s->rt)};
        routine->trace->device = s->device;
        routine->trace->build = &routine->build;
        routine->device = s->device;
        routine->skipped_passes = how->skipped;
        status = trace(routine, program, inputs, list, is_watched);
        status = status ? status : routine_compile(routine, routine->trace, how);
        routine->build.program = NULL;
        routine->build.outer = NULL;
    }
    free(list);
    if (status) {
        struct last_error cause = *last_error(); /* the user's callbacks may run meanwhile */
        routine_release(routine);
        rill_fail(cause.status, "%s", cause.message);
        return NULL;
    }
    if (!is_watched) {
        rill_scope_free(routine->trace);
        routine->trace = NULL;
    }
    return routine;
}
