#include "scheduler/tasks/settle.h"

#include "scheduler/data/data.h"
#include "scheduler/tasks/check.h"
#include "scheduler/tasks/group.h"

rill_status group_settle(rill_group *group)
{
    if (group->loans)
        check_end_loans(group);
    version_advance(&group->rt->memory.wrapped_version);
    group->submitted = 0;
    group->stuck_at = 0;
    if (UNLIKELY(group->unposted < 0)) /* the window gave way, and would stay as much too wide */
        group_recount(group);
    return group_needs_dissolving(group) ? group_report_failures(group) : RILL_OK;
}

struct failure *group_dissolve(rill_group *group)
{
    if (group->on_devices)
        group->rt->upcalls.forget_loans(group);
    if (group->loans)
        check_end_loans(group);
    return group_drop_failures(group);
}

void group_destroy(rill_group *group)
{
    rill_runtime *rt = group->rt;
    pthread_mutex_lock(&rt->lock);
    LIST_UNLINK(rt->groups, group);
    pthread_mutex_unlock(&rt->lock);
    struct failure *unseen = group_dissolve(group);
    runtime_note_failure(rt, unseen);
    failure_release(unseen);
    runtime_release(rt, group);
    free(group);
}
