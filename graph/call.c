#include "graph/call.h"

#include "base/alloc.h"
#include "graph/lower/lowering.h"

struct operands {
    size_t n, buffers[];
};

void lower_call(struct lowering *l, const struct node *node)
{
    l->step->detail = detail_retain(node->op->detail);
    lower_mention(l, node);
    for (const struct value *y = node->results; y < node->results + node->n_results; y++)
        l->plan->buffers[y->buffer - 1].is_from_a_call = true;
    struct operands *all =
        region_take(&l->plan->region, sizeof *all + node->n_operands * sizeof *all->buffers);
    if (!(l->step->arguments = all))
        return;
    for (all->n = 0; all->n < node->n_operands; all->n++)
        all->buffers[all->n] = lower_buffer(l, &node->operands[all->n]);
}

rill_status call_run(const struct step *step, rill_data *data[])
{
    const struct operands *all = step->arguments;
    rill_data **list = alloc_zeroed(all->n + step->n_results, sizeof(rill_data *), "an op");
    if (!list)
        return RILL_ERR_MEMORY;
    for (size_t i = 0; i < all->n; i++)
        list[i] = data[step->buffers[all->buffers[i]]];
    struct callee *callee = (struct callee *)step->detail;
    rill_status status = callee->run(callee, list, list + all->n);
    for (size_t i = 0; !status && i < step->n_results; i++)
        data[step->buffers[i]] = list[all->n + i];
    free(list);
    return status;
}
