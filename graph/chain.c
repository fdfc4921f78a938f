/* Joining kernels of windows that follow each other into one step, so that a backend can take a few
 * rows through all of them while those are in its cache. See `source` in rill_kernel. */
#include "graph/bridge/bridge.h"
#include "graph/compile.h"

#include <stdio.h>

enum { MOST_BUFFERS = 48 };

static size_t bytes_of(const struct plan *plan, const struct step *step, size_t buffer)
{
    return plan->buffers[step->buffers[buffer]].bytes;
}

/* A chain ends where its images are smallest, as those are the cheapest to store. `at` is the place
 * that the second step had when the lifetimes were found. */
static bool may_join(const struct plan *plan, const struct step *first, const struct step *second,
                     size_t at)
{
    const rill_windows *before = first->kernel.windows, *w = second->kernel.windows;
    if (!before || !w || first->device != bridge_host(plan->rt) ||
        second->device != first->device || first->n_buffers + second->n_buffers > MOST_BUFFERS)
        return false;
    const struct plan_buffer *between = &plan->buffers[*first->buffers];
    return second->buffers[w->values.buffer] == *first->buffers &&
           between->role == BUFFER_TEMPORARY && between->last == at &&
           (before->outputs >= before->channels || between->bytes >= bytes_of(plan, second, 0));
}

/* Each name may start with its layer, and the first one's is kept. */
static const char *joined_name(struct plan *plan, const struct step *first,
                               const struct step *second)
{
    const char *rest = second->kernel.name + (second->layer ? strlen(second->layer) + 2 : 0);
    size_t size = strlen(first->kernel.name) + strlen(rest) + sizeof "+";
    char *name = region_take(&plan->region, size);
    if (name)
        snprintf(name, size, "%s+%s", first->kernel.name, rest);
    return name;
}

/* The result's, and then the operands' but for the images between the two. */
static void join_views(struct step *both, const struct step *first, const struct step *second)
{
    both->views[0] = second->views[0];
    both->n_views = 1;
    for (size_t i = 1; i < first->n_views; i++) {
        both->views[both->n_views] = first->views[i];
        both->views[both->n_views++].buffer += second->n_buffers;
    }
    for (size_t i = 1; i < second->n_views; i++)
        if (second->buffers[second->views[i].buffer] != *first->buffers)
            both->views[both->n_views++] = second->views[i];
}

/* The first step becomes both. The places of the images between them name its own input instead. */
static void join(struct plan *plan, struct step *first, const struct step *second)
{
    struct step both = *second;
    uint32_t between = *first->buffers;
    both.n_buffers += first->n_buffers;
    both.buffers = region_take(&plan->region, both.n_buffers * sizeof *both.buffers);
    both.views =
        region_take(&plan->region, (first->n_views + second->n_views) * sizeof *both.views);
    both.kernel.source = region_copy(&plan->region, &first->kernel, sizeof first->kernel);
    both.kernel.source_buffers = second->n_buffers;
    both.kernel.name = joined_name(plan, first, second);
    if (plan->region.has_failed)
        return;
    for (size_t i = 0; i < both.n_buffers; i++) {
        uint32_t own =
            i < second->n_buffers ? second->buffers[i] : first->buffers[i - second->n_buffers];
        both.buffers[i] = own == between ? first->buffers[1] : own;
    }
    join_views(&both, first, second);
    both.layer = first->layer;
    both.work += first->work;
    both.flops += first->flops;
    both.traffic = MAX(both.traffic + first->traffic - 2 * (double)plan->buffers[between].bytes, 0);
    plan->buffers[between].role = BUFFER_UNUSED;
    *first = both;
}

rill_status plan_chain(struct plan *plan)
{
    plan_find_lifetimes(plan);
    uint32_t n = MIN(plan->n_steps, 1);
    for (size_t at = 1; at < plan->n_steps; at++) {
        struct step *last = &plan->steps[n - 1];
        const struct step *next = &plan->steps[at];
        rill_kernel both = next->kernel;
        both.source = &last->kernel;
        if (may_join(plan, last, next, at) && bridge_accepts(next->device, &both))
            join(plan, last, next);
        else
            plan->steps[n++] = *next;
    }
    plan->n_steps = n;
    return plan->region.has_failed ? RILL_ERR_MEMORY : RILL_OK;
}
