/* Lowering NODE_APPLY. */
#include "graph/bridge/apply.h"
#include "graph/lower/lowering.h"

void lower_apply(struct lowering *l, const struct node *node)
{
    const rill_op *op = &((const struct application *)node->op->detail)->op;
    l->step->detail = detail_retain(node->op->detail);
    l->step->annotation = op->annotation;
    l->kernel->name = op->name;
    size_t n = node->n_operands + 1;
    struct arguments *all = region_take(&l->plan->region, sizeof *all + n * sizeof *all->list);
    if (!(l->step->arguments = all))
        return;
    all->n = n;
    for (size_t i = 0; i < n; i++) {
        const struct view *view = i ? &node->operands[i - 1].view : &node->results->view;
        all->list[i] = (struct argument){
            {view->dtype, {view->rank, KEEP(l, view->dims, view->rank)}},
            i ? lower_buffer(l, &node->operands[i - 1]) : 0,
            (size_t)view->offset * dtypes[view->dtype].size,
        };
        if (op->variant) /* for `auto`, which measures the cost of each name and size */
            l->step->work += MIN(view_count(view), INT32_MAX) * (int64_t)dtypes[view->dtype].size;
    }
}
