#include "ops/decompose.h"

#include "graph/passes/passes.h"
#include "graph/plan.h"
#include "ops/capture.h"

#define DECOMPOSITION(kind, maps, traits, passes, lowering, name) [kind] = decompose_##name,
decomposition_fn *const decompositions[N_NODE_KINDS] = {NODE_KINDS(DECOMPOSITION)};

/* Of the buffer that it sees. */
static size_t least_bytes(const struct view *view)
{
    int64_t end = view->offset + 1;
    for (size_t axis = 0; axis < view->rank; axis++)
        end += MAX(view->dims[axis] - 1, 0) * MAX(view->strides[axis], 0);
    return (size_t)end * dtypes[view->dtype].size;
}

/* The plan of the kernel alone, as if its operands were stored. */
static struct plan *plan_alone(struct graph *graph, rill_device *device, const struct operation *op,
                               rill_tensor *const operands[], size_t n,
                               rill_tensor *const results[], size_t n_results)
{
    struct node *node = graph_new_node(graph, op, device, n, n_results);
    struct value *given = node ? graph_new_values(graph, n) : NULL;
    if (!given)
        return NULL;
    for (size_t i = 0; i < n; i++) {
        node->operands[i] = (struct operand){&given[i], view_of(tensor_stored(operands[i]))};
        given[i].bytes = least_bytes(&node->operands[i].view);
    }
    for (size_t i = 0; i < n_results; i++) {
        node->results[i].view = view_of(results[i]);
        node->results[i].bytes = tensor_bytes(results[i]);
        node->results[i].is_output = true;
    }
    graph_append(graph, node);
    return pass_store(graph) ? NULL : plan_lower(graph, false);
}

/* The host may have no such kernel to fall back on, so the device must have room for the buffers
 * and as much again. A decomposition needs less, since it works in tiles. */
static bool has_room(const struct plan *plan, const rill_device *device)
{
    size_t largest = 0, total = 0;
    for (size_t i = 0; i < plan->n_buffers; i++) {
        largest = MAX(largest, plan->buffers[i].bytes);
        total = MIN(total + MIN(plan->buffers[i].bytes, PTRDIFF_MAX / 2), PTRDIFF_MAX / 2);
    }
    return bridge_leaves_tiny_work_to_host(device) || bridge_has_room(device, largest, 2 * total);
}

static bool takes(const rill_device *device, const struct plan *plan)
{
    const rill_kernel *kernel = &plan->steps[plan->n_steps - 1].kernel;
    return (int)kernel->kind == NODE_NOTHING ||
           (bridge_accepts(device, kernel) && has_room(plan, device));
}

bool decompose(rill_scope *s, const struct operation *op, rill_tensor *const operands[], size_t n,
               rill_tensor *results[], size_t n_results)
{
    rill_tensor *listed[MAX_OPERANDS + 1] = {0}, *error = NULL;
    for (size_t i = 0; i < n + n_results; i++) {
        rill_tensor *t = i < n ? listed[i] = operands[i] : results[i - n];
        error = error || !is_error(t) ? error : t;
    }
    int64_t memory[256];
    struct graph graph = {{(char *)memory, sizeof memory}, s->rt};
    struct plan *plan =
        error ? NULL : plan_alone(&graph, s->device, op, operands, n, results, n_results);
    bool is_taken = plan && takes(s->device, plan);
    error = error || plan ? error : scope_fail(s);
    plan_release(plan);
    region_free(&graph.region);
    for (size_t i = 0; error && i < n_results; i++)
        results[i] = error;
    if (!error && !is_taken) {
        s->unrecorded++;
        decompositions[op->kind](s, op, listed, results);
        s->unrecorded--;
    }
    return !is_taken;
}
