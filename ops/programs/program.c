#include "ops/programs/program.h"

#include "base/alloc.h"
#include "base/sized.h"
#include "ops/boxing.h"
#include "ops/weak.h"

ASSERT_NO_TAIL_PADDING(rill_program_options, is_staged);
ASSERT_NO_TAIL_PADDING(rill_port, flags);

enum { MOST_PORTS = 1 << 16, USUAL_PLANS = 16 };

/* ---- Making one, and setting it up ---- */

rill_program *rill_program_new(rill_runtime *rt, rill_program_fn *build, size_t n_inputs,
                               size_t n_outputs, void *context)
{
    if (bridge_check(rt, __func__))
        return NULL;
    if (!build || n_inputs > MOST_PORTS || n_outputs > MOST_PORTS) {
        rill_fail(build ? RILL_ERR_LIMIT : RILL_ERR_INVALID, "%s: %s", __func__,
                  build ? "the limit is 65536 inputs and as many outputs" : "`build` is NULL");
        return NULL;
    }
    rill_program *program = alloc_zeroed(1, sizeof *program, "a program");
    if (!program)
        return NULL;
    *program = (rill_program){bridge_retain(rt, program),
                              build,
                              context,
                              n_inputs,
                              n_outputs,
                              .options = {.name = "program", .plans = USUAL_PLANS}};
    pthread_mutex_init(&program->lock, NULL);
    program->ports = alloc_zeroed(n_inputs + n_outputs, sizeof *program->ports, "a program");
    for (size_t i = 0; program->ports && i < n_inputs + n_outputs; i++)
        program->ports[i].size = sizeof *program->ports;
    if (program->ports && (program->roster = roster_new(rt)))
        return program;
    rill_program_free(program);
    return NULL;
}

void rill_program_free(rill_program *program)
{
    if (!program || bridge_is_inherited(program->rt))
        return;
    for (struct routine *routine; (routine = program->routines); routine_release(routine))
        program->routines = routine->next;
    if (program->options.drop)
        program->options.drop(program->context);
    detail_release((struct detail *)program->roster);
    pthread_mutex_destroy(&program->lock);
    region_free(&program->copies);
    bridge_release(program->rt, program);
    free(program->ports);
    free(program);
}

static rill_status check_is_new(rill_program *program, const void *given, const char *function)
{
    if (bridge_check(program && given ? program->rt : NULL, function) || !program)
        return RILL_ERR_INVALID;
    program->copies.has_failed = false;
    return program->has_run
               ? rill_fail(RILL_ERR_INVALID, "%s: the program has been used already", function)
               : RILL_OK;
}

rill_status rill_program_set_options(rill_program *program, const rill_program_options *options)
{
    rill_program_options ours;
    unsigned skipped;
    rill_status status = check_is_new(program, options, __func__);
    if (status || (status = sized_copy(&ours, sizeof ours, options, "rill_program_options")))
        return status;
    if (program->options.drop)
        return rill_fail(RILL_ERR_INVALID, "%s: %s has a `drop`, so its options are its maker's",
                         __func__, program->options.name);
    if ((status = passes_parse(ours.skipped_passes, &skipped)))
        return rill_fail(status, "%s: %s", __func__, rill_last_error());
    if (!(ours.name = ours.name ? region_string(&program->copies, ours.name) : "program"))
        return RILL_ERR_MEMORY;
    ours.plans = ours.plans ? ours.plans : USUAL_PLANS;
    program->options = ours;
    program->skipped_passes = skipped;
    return RILL_OK;
}

static rill_status check_port(const rill_port *port, uint32_t flags, const char *function)
{
    if (port->dtype && !dtype_is_valid(port->dtype))
        return rill_fail(RILL_ERR_INVALID, "%s: %d is not a dtype", function, (int)port->dtype);
    if (port->flags & ~flags || port->flags == (RILL_GIVEN_UP | RILL_BY_VALUE))
        return rill_fail(RILL_ERR_INVALID, "%s: it cannot have the flags 0x%x", function,
                         (unsigned)port->flags);
    rill_status status = port->shape ? shape_check_rank(function, *port->shape) : RILL_OK;
    for (size_t i = 0; !status && port->shape && i < port->shape->rank; i++)
        if (port->shape->dims[i] < -1)
            return rill_fail(RILL_ERR_INVALID, "%s: shape %s has a size below -1", function,
                             SHAPE_TEXT(*port->shape));
    return status;
}

static rill_status set_port(rill_program *program, bool is_input, size_t index,
                            const rill_port *given, const char *function)
{
    rill_port port;
    rill_status status = check_is_new(program, given, function);
    if (status || (status = sized_copy(&port, sizeof port, given, "rill_port")) ||
        (status = check_port(&port, is_input ? RILL_GIVEN_UP | RILL_BY_VALUE : 0, function)))
        return status;
    size_t count = is_input ? program->n_inputs : program->n_outputs;
    if (index >= count)
        return rill_fail(RILL_ERR_INVALID, "%s: index %zu is out of range; the program has %zu",
                         function, index, count);
    struct region *copies = &program->copies;
    port.size = sizeof port;
    port.name = region_string(copies, port.name);
    if (port.shape) {
        rill_shape shape = *port.shape;
        shape.dims = region_copy(copies, shape.dims, shape.rank * sizeof *shape.dims);
        port.shape = region_copy(copies, &shape, sizeof shape);
    }
    if (copies->has_failed)
        return RILL_ERR_MEMORY;
    program->ports[is_input ? index : program->n_inputs + index] = port;
    return RILL_OK;
}

rill_status rill_program_set_input(rill_program *program, size_t index, const rill_port *port)
{
    return set_port(program, true, index, port, __func__);
}

rill_status rill_program_set_output(rill_program *program, size_t index, const rill_port *port)
{
    return set_port(program, false, index, port, __func__);
}

size_t rill_program_input_count(const rill_program *program)
{
    return program ? program->n_inputs : 0;
}

size_t rill_program_output_count(const rill_program *program)
{
    return program ? program->n_outputs : 0;
}

const rill_port *rill_program_input(const rill_program *program, size_t index)
{
    return program && index < program->n_inputs ? &program->ports[index] : NULL;
}

const rill_port *rill_program_output(const rill_program *program, size_t index)
{
    return program && index < program->n_outputs ? &program->ports[program->n_inputs + index]
                                                 : NULL;
}

const char *rill_program_input_name(const rill_program *program, size_t index)
{
    const rill_port *port = rill_program_input(program, index);
    return port ? port->name : NULL;
}

const char *rill_program_output_name(const rill_program *program, size_t index)
{
    const rill_port *port = rill_program_output(program, index);
    return port ? port->name : NULL;
}

/* ---- Checking tensors against ports ---- */

static bool fits(const rill_port *port, const rill_tensor *t)
{
    bool does =
        (!port->dtype || port->dtype == t->dtype) && (!port->shape || port->shape->rank == t->rank);
    for (size_t i = 0; does && port->shape && i < t->rank; i++)
        does = port->shape->dims[i] == -1 || port->shape->dims[i] == t->dims[i];
    return does;
}

rill_status program_check_port(const rill_program *program, size_t index, const rill_tensor *t)
{
    const rill_port *port = &program->ports[index];
    if (fits(port, t))
        return RILL_OK;
    bool is_input = index < program->n_inputs;
    return rill_fail(RILL_ERR_INVALID, "%s: %s %zu%s%s%s must be %s%s%s, not %s of shape %s",
                     program->options.name, is_input ? "input" : "output",
                     is_input ? index : index - program->n_inputs, port->name ? " (\"" : "",
                     port->name ? port->name : "", port->name ? "\")" : "",
                     port->dtype ? dtypes[port->dtype].name : "a tensor",
                     port->shape ? " of shape " : "", port->shape ? SHAPE_TEXT(*port->shape) : "",
                     dtypes[t->dtype].name, SHAPE_OF(t));
}

rill_status program_check_inputs(rill_scope *s, const rill_program *program,
                                 rill_tensor *const inputs[], rill_tensor *checked[])
{
    for (size_t i = 0; i < program->n_inputs; i++) {
        const rill_port *port = &program->ports[i];
        rill_tensor *x = inputs[i];
        if (port->dtype && is_weak(x)) {
            if (weak_check(s, x, port->dtype))
                return RILL_ERR_INVALID;
            if (is_error(x = F(astype, x, port->dtype)))
                return failure_report(tensor_failure(x));
        }
        if (program_check_port(program, i, checked[i] = x) ||
            (!(port->flags & RILL_BY_VALUE) && check_stays(s, x, i)))
            return RILL_ERR_INVALID;
    }
    return RILL_OK;
}

/* ---- Running one ---- */

rill_status program_begin(rill_scope *s, const struct op *op, const rill_program *program,
                          rill_tensor *const inputs[], rill_tensor *outputs[])
{
    if (op_begin(s, op, inputs, program ? program->n_inputs : 0))
        return RILL_ERR_INVALID;
    if (!program)
        return fail_null("%s: the program is NULL", s->op);
    return program->rt == s->rt ? check_list(s, outputs, program->n_outputs, 0)
                                : refuse(s, "the program belongs to another runtime");
}

rill_status program_check_is_planned(rill_scope *s, const rill_program *program)
{
    return program->options.is_staged
               ? refuse(s, "%s is staged, so it has no plan", program->options.name)
               : RILL_OK;
}

/* Objects are trimmed only here: a stage's must stay those that the plan around it keeps. */
rill_status program_end(rill_scope *s, rill_tensor *outputs[], size_t n)
{
    for (size_t i = 0; i < n; i++)
        if (UNLIKELY(outputs[i]->storage->boxes) && tensor_fills_its_storage(outputs[i]))
            outputs[i] = boxes_trimmed(s, outputs[i]);
    return op_end_several(s, outputs, n);
}

static rill_status run_staged(rill_scope *s, const rill_program *program,
                              rill_tensor *const inputs[], rill_tensor *outputs[])
{
    rill_scope *inner = rill_scope_inner(s);
    rill_status status =
        inner ? program_call_build(program, inner, inputs, outputs) : RILL_ERR_MEMORY;
    for (size_t i = 0; !status && i < program->n_outputs; i++)
        outputs[i] = scope_keep(s, tensor_ref(outputs[i]));
    rill_scope_free(inner);
    return status;
}

rill_status program_run(rill_scope *s, rill_program *program, rill_tensor *const inputs[],
                        rill_tensor *outputs[])
{
    rill_tensor *few[32];
    struct region region = {(char *)few, sizeof few};
    rill_tensor **checked = region_take(&region, program->n_inputs * sizeof(void *));
    rill_status status =
        checked ? program_check_inputs(s, program, inputs, checked) : RILL_ERR_MEMORY;
    if (!status && program->options.is_staged) {
        status = run_staged(s, program, checked, outputs);
    } else if (!status) {
        struct routine *routine = program_routine(s, program, checked);
        status = routine ? routine_run_recorded(s, routine, checked, outputs) : RILL_ERR_INVALID;
        routine_release(routine);
    }
    region_free(&region);
    return status;
}

rill_status rill_program_run(rill_scope *s, rill_program *program, rill_tensor *const inputs[],
                             rill_tensor *outputs[])
{
    size_t n = rill_program_output_count(program);
    if (program_begin(s, CALL_ROW, program, inputs, outputs) ||
        program_run(s, program, inputs, outputs))
        return op_fail_several(s, outputs, n);
    return program_end(s, outputs, n);
}
