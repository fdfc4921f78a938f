#include "graph/compile.h"

#include "graph/bridge/bridge.h"
#include "graph/passes/passes.h"

#include <stdlib.h>

#define SKIPS(how, name) ((how)->skipped >> PASS_##name & 1)

rill_status passes_parse(const char *list, unsigned *passes)
{
#define PASS_NAME(name) #name,
#define PASS_TEXT(name) " " #name
    static const char *const names[] = {OPTIONAL_PASSES(PASS_NAME)};
    *passes = 0;
    for (size_t length; list && *(list += strspn(list, ", ")); list += length) {
        length = strcspn(list, ", ");
        size_t i = 0;
        while (i < COUNT_OF(names) && (strncmp(list, names[i], length) != 0 || names[i][length]))
            i++;
        if (i == COUNT_OF(names))
            return rill_fail(RILL_ERR_INVALID, "\"%.*s\" is not one of the passes:%s",
                             (int)MIN(length, 100), list, OPTIONAL_PASSES(PASS_TEXT));
        *passes |= 1U << i;
    }
    return RILL_OK;
}

/* As far as its steps. */
static struct plan *lowered(struct graph *graph, const struct compiling *how)
{
    if (pass_prune(graph) || (!SKIPS(how, sink) && pass_sink(graph)) ||
        (SKIPS(how, fuse) ? pass_store : pass_fuse)(graph))
        return NULL;
    struct plan *plan = plan_lower(graph, true);
    if (plan && !SKIPS(how, overwrite))
        plan_overwrite(plan);
    return plan;
}

/* ---- Constants ---- */

static int by_digest(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct digest));
}

rill_data *compiling_find_shared(const struct compiling *how, struct digest digest)
{
    for (size_t i = 0; i < how->n_others; i++) {
        const struct plan *other = how->others[i];
        const struct constant *found =
            bsearch(&digest, other->constants, other->n_constants, sizeof *found, by_digest);
        if (found && !bridge_failure(found->data))
            return found->data;
    }
    return NULL;
}

/* It gets a handle of its own, like every other value that has data. */
static void make_given(struct value *value, rill_data *data)
{
    value->producer = NULL;
    value->is_output = false;
    value->data = data;
}

static rill_data *new_datum(const struct run *run, uint32_t buffer, const char *name)
{
    const struct plan *plan = run->context;
    return bridge_datum_new(plan->rt, plan->buffers[buffer].bytes, name, NULL, NULL);
}

static rill_status run_constant_part(struct graph *graph, struct plan *plan)
{
    rill_data **data = region_zeroed(&graph->region, plan->n_buffers * sizeof(rill_data *));
    if (!data || plan_tasks(plan, false))
        return RILL_ERR_MEMORY;
    FOR_EACH_VALUE (value, graph)
        if (value->buffer && value->data)
            data[plan_buffer_of(plan, value)] = value->data;
    rill_status status = plan_run(plan, &(struct run){data, NULL, new_datum, plan});
    FOR_EACH_VALUE (value, graph)
        if (!status && value->is_constant && value->is_output && value->buffer)
            make_given(value, data[plan_buffer_of(plan, value)]);
    return status;
}

static rill_status fold(struct graph *graph, const struct compiling *how)
{
    struct graph constant = {.rt = graph->rt};
    rill_status status = pass_fold(graph, &constant);
    if (status || !constant.first)
        return status;
    FOR_EACH_NODE (node, &constant) {
        struct value *y = node->results;
        rill_data *shared =
            y->is_output && node->n_results == 1 ? compiling_find_shared(how, y->digest) : NULL;
        if (shared)
            make_given(y, rill_data_retain(shared));
    }
    struct plan *plan = lowered(&constant, how);
    status = plan ? run_constant_part(&constant, plan) : RILL_ERR_MEMORY;
    plan_release(plan);
    region_free(&constant.region);
    return status;
}

/* Even those that it no longer reads: a digest has their addresses, which must not be reused. */
static rill_status keep_constants(struct plan *plan, const struct graph *graph)
{
    size_t n = 0;
    FOR_EACH_VALUE (value, graph)
        n += value->data != NULL;
    plan->constants = region_take(&plan->region, n * sizeof *plan->constants);
    plan->given = region_zeroed(&plan->region, plan->n_buffers * sizeof(rill_data *));
    if (plan->region.has_failed)
        return RILL_ERR_MEMORY;
    FOR_EACH_VALUE (value, graph) {
        if (!value->data)
            continue;
        bridge_mark_lasting(value->data);
        plan->constants[plan->n_constants++] =
            (struct constant){value->digest, rill_data_retain(value->data)};
        if (value->buffer)
            plan->given[plan_buffer_of(plan, value)] = value->data;
    }
    qsort(plan->constants, n, sizeof *plan->constants, by_digest);
    return RILL_OK;
}

/* ---- The whole way ---- */

static rill_status placed(struct plan *plan)
{
    plan_keep_order(plan);
    return plan_arena(plan);
}

static struct plan *compiled(struct graph *graph, const struct compiling *how)
{
    if (pass_order(graph) || (!SKIPS(how, simplify) && pass_simplify(graph)) ||
        pass_digest(graph) || (!SKIPS(how, merge) && pass_merge(graph)))
        return NULL;
    /* Packing has left buffers of the weights' sizes, which would only add to the peak. */
    if (!SKIPS(how, pack) && pass_panels(graph) && !how->n_others)
        bridge_drop_spares(graph->rt);
    if (pass_prune(graph) || (!SKIPS(how, fold) && fold(graph, how)))
        return NULL;
    if (!SKIPS(how, transform))
        pass_transform(graph);
    struct plan *plan = lowered(graph, how);
    if (!plan)
        return NULL;
    plan->name = region_string(&plan->region, how->name);
    if ((SKIPS(how, pack) || !plan_pack(plan, graph, how)) &&
        (SKIPS(how, chain) || !plan_chain(plan)) && !plan_join(plan, how->device) &&
        (SKIPS(how, arena) || !placed(plan)) && !plan_tasks(plan, !SKIPS(how, group)) &&
        !keep_constants(plan, graph)) {
        plan_find_lifetimes(plan);
        return plan;
    }
    plan_release(plan);
    return NULL;
}

struct plan *plan_compile(struct graph *graph, const struct compiling *how)
{
    FOR_EACH_VALUE (value, graph) {
        const uintptr_t identity = value->data ? (uintptr_t)value->data : (uintptr_t)value | 1;
        value->digest = digest_of((struct digest){0}, &identity, 1);
        rill_data_retain(value->data);
    }
    struct plan *plan = compiled(graph, how);
    FOR_EACH_VALUE (value, graph)
        rill_data_release(value->data);
    return plan;
}
