/* Questions about a call's ancestors, of which there may be hundreds of thousands.
 *
 * A call whose depth is a multiple of MILESTONE is a milestone. It points to the one above it and
 * to one further up, as in a Fenwick tree, and remembers whether it is cancelled. So no question
 * needs a walk past every ancestor, and ordinary, shallow calls pay nothing.
 *
 * The answers are exact for a call that cannot finish meanwhile. Any other may be recycled during
 * the walk, which then still ends, but gives only a hint.
 */
#ifndef SCHEDULER_TASKS_ANCESTRY_H
#define SCHEDULER_TASKS_ANCESTRY_H

#include "scheduler/tasks/call.h"

enum { MILESTONE = 64 };

/* For a new call whose parent and depth are set. */
void milestone_init(rill_call *call);

/* The call or ancestor that has `depth`; NULL if `call` is NULL or has less. */
const rill_call *call_ancestor(const rill_call *call, uint32_t depth);

/* Whether `call` is `ancestor` or descends from it. `call` may be NULL. */
bool call_descends_from(const rill_call *call, const rill_call *ancestor);

/* Whether `call` is in the group, or descends from a call that is. `call` may be NULL. */
bool group_holds(const rill_group *group, const rill_call *call);

/* Whether the group, or one that its calls descend from, is cancelled. */
bool group_is_cancelled(const rill_group *group);

/* The depth of the group's calls. */
static ALWAYS_INLINE uint32_t group_depth(const rill_group *group)
{
    return group->parent ? LOAD_RELAXED(&group->parent->depth) + 1 : 0;
}

#endif
