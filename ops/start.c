#include "ops/start.h"

#include "graph/passes/passes.h"
#include "graph/plan.h"
#include "ops/boxes.h"
#include "ops/capture.h"
#include "ops/memory_log.h"
#include "ops/release.h"
#include "ops/runtime.h"

rill_data *tensor_new_datum(const rill_tensor *t, const char *name)
{
    struct boxes *boxes = t->storage->boxes;
    rill_data *data =
        bridge_datum_new(t->rt, tensor_bytes(t), name, boxes ? boxes_release : NULL, boxes);
    if (data && boxes)
        boxes_retain(boxes);
    return UNLIKELY(bridge_logs_memory(t->rt)) ? storage_label(data, t, name) : data;
}

static rill_data *new_datum(const struct run *run, uint32_t buffer, const char *name)
{
    const rill_tensor *owner = ((const struct plan *)run->context)->buffers[buffer].owner;
    const struct producer *producer = owner->storage->producer;
    return tensor_new_datum(owner, producer && !producer->op.detail ? producer->op.name : name);
}

static struct plan *plan_of(struct capture *c, bool is_described)
{
    struct graph *graph = &c->graph;
    struct plan *plan = (c->has_views && pass_sink(graph)) || pass_fuse(graph)
                            ? NULL
                            : plan_lower(graph, is_described);
    if (plan && plan->n_steps > 1)
        plan_overwrite(plan);
    if (!plan || !plan_tasks(plan, false))
        return plan;
    plan_release(plan);
    return NULL;
}

static rill_status run_and_settle(struct capture *c, struct plan *plan)
{
    rill_data **data = region_zeroed(&c->graph.region, plan->n_buffers * sizeof(rill_data *));
    if (!data)
        return RILL_ERR_MEMORY;
    FOR_EACH_VALUE (value, &c->graph)
        if (value->buffer && value->data)
            data[plan_buffer_of(plan, value)] = value->data;
    rill_status status = plan_run(plan, &(struct run){data, NULL, new_datum, plan, c->thief});
    for (size_t i = 0; !status && i < plan->n_buffers; i++) {
        const struct plan_buffer *b = &plan->buffers[i];
        if (b->is_output)
            tensor_settle(b->owner, b->role == BUFFER_GIVEN ? rill_data_retain(data[i]) : data[i],
                          NULL);
    }
    return status;
}

/* Not inlined, because a capture may start other tensors first. */
static __attribute__((noinline)) void plan_and_run(struct capture *c)
{
    struct graph *graph = &c->graph;
    bool is_described = bridge_is_recording(graph->rt);
    struct recall recall;
    capture_shared_values(c);
    recall_begin(&recall, &ops_state(graph->rt)->recent, graph, is_described);
    if (!(recall.plan || (recall.plan = plan_of(c, is_described))) ||
        run_and_settle(c, recall.plan))
        c->failure = failure_from_last_error();
    recall_end(&recall, graph);
}

/* With `steals`, the one tensor takes the buffer of its first operand. */
static void compute(rill_tensor *const tensors[], size_t n, bool steals)
{
    struct capture c;
    capture_open(&c, (*tensors)->rt, 0, tensor_start);
    c.thief = steals ? *tensors : NULL;
    for (size_t i = 0; i < n; i++)
        capture_output(&c, tensors[i]);
    if (steals && !c.failure)
        c.graph.last->operands->value->is_given_up = true;
    if (!c.failure)
        plan_and_run(&c);
    for (size_t i = 0; c.failure && i < n; i++)
        tensor_settle(tensors[i], NULL, failure_retain(c.failure));
    capture_close(&c);
}

/* ---- Updates in place ----
 *
 * An operand is dead if only its update can see it. Were two threads both to compute that update,
 * one would read what the other overwrites. So the first marks it as stealing, and the rest wait
 * for it. That is safe because it has started the other operands and made room by then, and so runs
 * no tasks meanwhile.
 */

/* The loads acquire what those who have dropped their references did. */
static bool is_dead(const rill_tensor *x, size_t refs)
{
    return atomic_load(&x->life.refs) == refs && atomic_load(&x->storage->refs) == 1 &&
           !tensor_is_constant(x);
}

static bool begin_stealing(rill_tensor *t)
{
    struct producer *producer = t->storage->producer;
    rill_tensor *operands[MAX_OPERANDS];
    if (!tensor_take_operands(t, operands))
        return false;
    rill_tensor *x = operands[0];
    for (size_t i = 1; i < producer->n_operands; i++) {
        const struct producer *other = tensor_stored(operands[i])->storage->producer;
        if (other && !operation_is_free(&other->op))
            tensor_start(operands[i]);
        tensor_unref(operands[i]);
    }
    if (is_dead(x, 2)) {
        tensor_start(x);
        bridge_make_room(t->rt);
    }
    tensor_unref(x);
    spin_lock(&producer->lock);
    bool steals = producer->is_held && !producer->is_stealing && is_dead(x, 1) && tensor_data(x) &&
                  x->dtype == t->storage->maker->dtype && tensor_fills_its_storage(x) &&
                  bridge_thaw(tensor_data(x));
    producer->is_stealing |= steals;
    spin_unlock(&producer->lock);
    return steals;
}

/* ---- Starting ---- */

static bool is_to_start(const rill_tensor *t)
{
    const struct storage *storage = t->storage;
    return storage->producer && !tensor_data(t) && !atomic_load(&storage->failure) &&
           !storage->producer->is_symbolic;
}

void tensor_start(rill_tensor *t)
{
    t = tensor_stored(t);
    if (is_to_start(t))
        compute(&t, 1, UNLIKELY(t->storage->producer->may_steal) && begin_stealing(t));
}

void tensors_start(rill_tensor *const tensors[], size_t n)
{
    if (is_to_start(*tensors))
        compute(tensors, n, false);
}

rill_status tensor_need(rill_tensor *t, const char *function)
{
    if (t && !is_error(t) && bridge_is_open(t->rt)) {
        if (UNLIKELY(tensor_is_symbolic(t)))
            return rill_fail(RILL_ERR_INVALID,
                             "%s: the tensor depends on an input of a program that is being built, "
                             "so it has no value",
                             function);
        tensor_start(t);
    }
    return tensor_check(t, function);
}
