#include "scheduler/tasks/ancestry.h"

static bool is_milestone(uint32_t depth)
{
    return depth > 0 && depth % MILESTONE == 0;
}

static uint32_t far_depth(uint32_t depth)
{
    return depth & (depth - 1);
}

void milestone_init(rill_call *call)
{
    const rill_call *parent = LOAD_RELAXED(&call->parent);
    uint32_t depth = LOAD_RELAXED(&call->depth);
    const rill_call *near = call_ancestor(parent, depth - MILESTONE);
    atomic_store(&call->milestone.near, (rill_call *)near);
    atomic_store(&call->milestone.far, (rill_call *)call_ancestor(near, far_depth(depth)));
    STORE_RELAXED(&call->milestone.verdict, 0);
}

const rill_call *call_ancestor(const rill_call *call, uint32_t depth)
{
    for (uint32_t below = UINT32_MAX; call;) {
        uint32_t at = LOAD_RELAXED(&call->depth);
        if (at <= depth || at >= below) /* only a recycled call is no higher than the last */
            return at == depth ? call : NULL;
        below = at;
        if (!is_milestone(at) || at - depth < MILESTONE)
            call = atomic_load(&call->parent);
        else
            call =
                atomic_load(far_depth(at) >= depth ? &call->milestone.far : &call->milestone.near);
    }
    return NULL;
}

bool call_descends_from(const rill_call *call, const rill_call *ancestor)
{
    return call_ancestor(call, LOAD_RELAXED(&ancestor->depth)) == ancestor;
}

bool group_holds(const rill_group *group, const rill_call *call)
{
    call = call_ancestor(call, group_depth(group));
    return call && LOAD_RELAXED(&call->group) == group;
}

/* The epoch rises after each change to a group's `cancelled`, and is read here before any of them,
 * so a verdict that carries the present epoch has missed no finished cancel. */
bool group_is_cancelled(const rill_group *group)
{
    if (!atomic_load(&group->rt->cancels))
        return false;
    uint64_t epoch = atomic_load(&group->rt->cancel_epoch);
    rill_call *lowest = NULL;
    uint32_t highest = 0; /* of the milestones that were passed */
    bool cancelled;
    while (!(cancelled = atomic_load(&group->cancelled)) && group->parent) {
        rill_call *parent = group->parent;
        if (is_milestone(LOAD_RELAXED(&parent->depth))) {
            uint64_t verdict = LOAD_RELAXED(&parent->milestone.verdict);
            if (verdict / 2 == epoch + 1) {
                cancelled = verdict % 2;
                break;
            }
            lowest = lowest ? lowest : parent;
            highest = LOAD_RELAXED(&parent->depth);
        }
        group = LOAD_RELAXED(&parent->group);
    }
    for (; lowest && LOAD_RELAXED(&lowest->depth) >= highest;
         lowest = LOAD_RELAXED(&lowest->milestone.near))
        STORE_RELAXED(&lowest->milestone.verdict, 2 * (epoch + 1) + cancelled);
    return cancelled;
}
