#include "scheduler/api/sanitize.h"

#include "scheduler/data/allocator.h"
#include "scheduler/workers/fibers.h"
#include "scheduler/workers/runtime.h"

#include <stdlib.h>
#include <string.h>

rill_status sanitize_runtime(rill_runtime *rt)
{
    if (!under_asan() && !under_tsan())
        return RILL_OK;
    const char *way = getenv("RILL_SANITIZE");
    if (way && !strcmp(way, "off"))
        return RILL_OK;
    bool by_task = !way || !*way || !strcmp(way, "tasks");
    if (!by_task && strcmp(way, "threads") != 0)
        return rill_fail(RILL_ERR_INVALID,
                         "RILL_SANITIZE is \"%.100s\"; expected tasks, threads or off", way);
    rt->checks_races = under_tsan();
    if (rt->checks_races && by_task && !(rt->fibers = fibers_new()))
        return RILL_ERR_MEMORY;
    rt->memory.is_exact = true;
    /* With an allocator, no datum lies within its handle or within a device's buffer. */
    return rt->settings.allocator
               ? RILL_OK
               : allocator_copy(&rt->settings.allocator, RILL_ALLOCATOR(.name = NULL));
}
