/* Branches and loops. */
#include "base/alloc.h"
#include "ops/programs/program.h"
#include "ops/read.h"
#include "ops/record.h"
#include "ops/weak.h"

static rill_status check_condition(rill_scope *s, const rill_tensor *condition)
{
    if (condition->dtype == RILL_BOOL && tensor_count(condition) == 1)
        return RILL_OK;
    return refuse(s, "the condition is %s of shape %s, and not one bool",
                  dtypes[condition->dtype].name, SHAPE_OF(condition));
}

static rill_status holds(rill_scope *s, rill_tensor *condition, bool *truth)
{
    unsigned char byte = 0;
    rill_status status = tensor_read(condition, &byte, 1, s->op);
    *truth = byte;
    return status;
}

static bool is_like(const struct routine_output *output, const rill_tensor *t, bool is_reduced)
{
    return output->is_reduced == is_reduced && output->model->dtype == t->dtype &&
           shape_equal(tensor_shape(output->model), tensor_shape(t));
}

static rill_status refuse_unlike(rill_scope *s, size_t index, const struct routine_output *output,
                                 const char *other, const rill_tensor *t)
{
    return refuse(s, "output %zu is %s of shape %s, and %s is %s of shape %s", index,
                  dtypes[output->model->dtype].name, SHAPE_OF(output->model), other,
                  dtypes[t->dtype].name, SHAPE_OF(t));
}

/* As one node, whose results say that they have no gradient. */
static rill_status defer(rill_scope *s, stage_fn *function, struct routine *const routines[2],
                         rill_tensor *const inputs[], size_t n, rill_tensor *outputs[])
{
    rill_status status = stage_defer(s, function, routines, inputs, n, outputs);
    for (size_t i = 0; !status && i < (*routines)->n_outputs; i++)
        outputs[i] = record(s, outputs[i], RULE(NULL, NO_VALUES), inputs, n, NULL, 0);
    return status;
}

/* ---- Branches ---- */

/* The inputs are the condition, those of the first routine, and those of the second. */
static rill_status branch(rill_scope *s, struct routine *const routines[2],
                          rill_tensor *const inputs[], rill_tensor *outputs[])
{
    bool truth;
    rill_status status = holds(s, *inputs, &truth);
    return status ? status
                  : routine_run_recorded(s, routines[!truth],
                                         inputs + 1 + !truth * routines[0]->n_inputs, outputs);
}

static rill_status check_branches(rill_scope *s, struct routine *const routines[2])
{
    for (size_t i = 0; i < routines[0]->n_outputs; i++) {
        const struct routine_output *other = &routines[1]->outputs[i];
        if (!is_like(&routines[0]->outputs[i], other->model, other->is_reduced))
            return refuse_unlike(s, i, &routines[0]->outputs[i], "the other branch's",
                                 other->model);
    }
    return RILL_OK;
}

static rill_status run_if(rill_scope *s, rill_tensor *condition, rill_program *const programs[2],
                          rill_tensor *const inputs[], rill_tensor *outputs[])
{
    size_t n = programs[0]->n_inputs;
    if (programs[1]->n_inputs != n || programs[1]->n_outputs != programs[0]->n_outputs)
        return refuse(s, "the branches do not have as many inputs and outputs as each other");
    rill_tensor **all = alloc_zeroed(1 + 2 * n, sizeof(void *), "a branch");
    struct routine *routines[2] = {0};
    rill_status status = all ? check_condition(s, *all = condition) : RILL_ERR_MEMORY;
    for (size_t i = 0; !status && i < 2; i++)
        if (program_check_is_planned(s, programs[i]) ||
            program_check_inputs(s, programs[i], inputs, all + 1 + i * n) ||
            !(routines[i] = program_routine(s, programs[i], all + 1 + i * n)))
            status = RILL_ERR_INVALID;
    if (!status && !(status = check_branches(s, routines)))
        status = tensor_is_symbolic(condition) ? defer(s, branch, routines, all, 1 + 2 * n, outputs)
                                               : branch(s, routines, all, outputs);
    routine_release(routines[0]);
    routine_release(routines[1]);
    free(all);
    return status;
}

rill_status rill_if(rill_scope *s, rill_tensor *condition, rill_program *if_true,
                    rill_program *if_false, rill_tensor *const inputs[], rill_tensor *outputs[])
{
    size_t n = rill_program_output_count(if_true ? if_true : if_false);
    bool failed = CALL_BEGIN(s, &condition, 1);
    for (size_t i = 0; !failed && i < 2; i++) {
        s->depth--; /* one frame checks them all */
        failed = program_begin(s, CALL_ROW, i ? if_false : if_true, inputs, outputs);
    }
    if (failed || !if_true || !if_false ||
        run_if(s, condition, (rill_program *[]){if_true, if_false}, inputs, outputs))
        return op_fail_several(s, outputs, n);
    return program_end(s, outputs, n);
}

/* ---- Loops ---- */

/* A counted loop submits its rounds ahead, so that other work can run beside them. An occasional
 * wait finds a failure. */
static rill_status has_round(rill_scope *s, const struct routine *body, rill_tensor *const state[],
                             const int64_t *count, int64_t round, bool *truth)
{
    enum { MOST_AHEAD = 1024 };
    if (!count)
        return holds(s, *state, truth);
    rill_status status = RILL_OK;
    for (size_t i = 0; !status && round && round % MOST_AHEAD == 0 && i < body->n_outputs; i++)
        status = rill_eval(state[i]);
    *truth = round < *count;
    return status;
}

/* `count` is NULL if the state has a condition. Only the latest state is kept, so a long loop has
 * flat memory. */
static rill_status loop(rill_scope *s, struct routine *body, const int64_t *count,
                        rill_tensor *const inputs[], rill_tensor *outputs[])
{
    rill_tensor **state = alloc_zeroed(body->n_inputs, sizeof(void *), "a loop");
    if (!state)
        return RILL_ERR_MEMORY;
    memcpy(state, inputs, body->n_inputs * sizeof(void *));
    size_t start = s->count;
    rill_status status;
    bool truth;
    for (int64_t round = 0; !(status = has_round(s, body, state, count, round, &truth)) && truth;
         round++) {
        if ((status = routine_run_recorded(s, body, state, outputs)))
            break;
        for (size_t i = 0; !status && i < body->n_outputs; i++)
            status = is_error(state[i] = outputs[i]) ? rill_status_of(state[i]) : RILL_OK;
        if (status || (status = scope_keep_several(s, start, state, body->n_outputs)))
            break;
    }
    memcpy(outputs, state, body->n_outputs * sizeof(void *));
    free(state);
    return status;
}

static rill_status while_loop(rill_scope *s, struct routine *const routines[2],
                              rill_tensor *const inputs[], rill_tensor *outputs[])
{
    return loop(s, *routines, NULL, inputs, outputs);
}

/* The count follows the body's inputs. */
static rill_status for_loop(rill_scope *s, struct routine *const routines[2],
                            rill_tensor *const inputs[], rill_tensor *outputs[])
{
    int64_t count;
    rill_status status = tensor_read(inputs[(*routines)->n_inputs], &count, sizeof count, s->op);
    return status ? status : loop(s, *routines, &count, inputs, outputs);
}

static rill_status check_body(rill_scope *s, const rill_program *body)
{
    if (body->n_outputs == 0 || body->n_outputs > body->n_inputs)
        return refuse(s, "a body with %zu inputs must have from 1 to as many outputs, not %zu",
                      body->n_inputs, body->n_outputs);
    for (size_t i = 0; i < body->n_inputs; i++)
        if (body->ports[i].flags & (i < body->n_outputs ? RILL_BY_VALUE : RILL_GIVEN_UP))
            return refuse(s, "input %zu %s", i,
                          i < body->n_outputs ? "changes, and cannot be taken by value"
                                              : "is needed again, and cannot be given up");
    return program_check_is_planned(s, body);
}

static rill_status check_count(rill_scope *s, rill_tensor *count, rill_tensor **checked)
{
    if (is_weak(count) && weak_check(s, count, RILL_INT64))
        return RILL_ERR_INVALID;
    if (is_error(*checked = is_weak(count) ? F(astype, count, RILL_INT64) : count))
        return rill_status_of(*checked);
    if ((*checked)->dtype == RILL_INT64 && tensor_count(count) == 1)
        return RILL_OK;
    return refuse(s, "the count is %s of shape %s, and not one int64", dtypes[count->dtype].name,
                  SHAPE_OF(count));
}

/* `state` has room for the inputs and the count, which may be NULL. What is carried round has a
 * dtype from the start. */
static rill_status start_loop(rill_scope *s, rill_tensor *count, rill_program *body,
                              rill_tensor *const inputs[], rill_tensor *state[],
                              rill_tensor *outputs[])
{
    if (check_body(s, body) || program_check_inputs(s, body, inputs, state) ||
        (count ? check_count(s, count, &state[body->n_inputs]) : check_condition(s, *state)))
        return RILL_ERR_INVALID;
    for (size_t i = 0; i < body->n_outputs; i++)
        if (is_weak(state[i]) && is_error(state[i] = F(astype, state[i], state[i]->dtype)))
            return rill_status_of(state[i]);
    struct routine *routines[2] = {program_routine(s, body, state)};
    rill_status status = *routines ? RILL_OK : RILL_ERR_INVALID;
    for (size_t i = 0; !status && i < body->n_outputs; i++)
        if (!is_like(&(*routines)->outputs[i], tensor_stored(state[i]), state[i]->reduced))
            status = refuse_unlike(s, i, &(*routines)->outputs[i], "its input", state[i]);
    stage_fn *function = count ? for_loop : while_loop;
    size_t n = body->n_inputs + (count != NULL);
    if (!status)
        status = any_is_symbolic(state, n) ? defer(s, function, routines, state, n, outputs)
                                           : function(s, routines, state, outputs);
    routine_release(*routines);
    return status;
}

static rill_status run_loop(rill_scope *s, rill_tensor *count, rill_program *body,
                            rill_tensor *const inputs[], rill_tensor *outputs[])
{
    rill_tensor **state = alloc_zeroed(body->n_inputs + 1, sizeof(void *), "a loop");
    rill_status status =
        state ? start_loop(s, count, body, inputs, state, outputs) : RILL_ERR_MEMORY;
    free(state);
    return status;
}

rill_status rill_while(rill_scope *s, rill_program *body, rill_tensor *const inputs[],
                       rill_tensor *outputs[])
{
    size_t n = rill_program_output_count(body);
    bool failed = program_begin(s, CALL_ROW, body, inputs, outputs) ||
                  run_loop(s, NULL, body, inputs, outputs);
    return failed ? op_fail_several(s, outputs, n) : program_end(s, outputs, n);
}

rill_status rill_for(rill_scope *s, rill_tensor *count, rill_program *body,
                     rill_tensor *const inputs[], rill_tensor *outputs[])
{
    size_t n = rill_program_output_count(body);
    bool failed = CALL_BEGIN(s, &count, 1);
    if (!failed) {
        s->depth--; /* one frame checks them all */
        failed = program_begin(s, CALL_ROW, body, inputs, outputs) ||
                 run_loop(s, count, body, inputs, outputs);
    }
    return failed ? op_fail_several(s, outputs, n) : program_end(s, outputs, n);
}
