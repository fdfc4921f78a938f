#include "scheduler/workers/runtime.h"

#include "base/status.h"

_Atomic uint64_t process_generation = 1;

bool runtime_is_inherited(const rill_runtime *rt)
{
    return LOAD_RELAXED(&rt->generation) != 0 && !runtime_is_open(rt);
}

void runtime_explain(const rill_runtime *rt, const char *function)
{
    if (!rt)
        fail_null("%s: a handle is NULL", function);
    else if (runtime_is_inherited(rt))
        rill_fail(RILL_ERR_INVALID,
                  "%s: the runtime belongs to the process before fork(); make a new one", function);
    else
        rill_fail(RILL_ERR_INVALID, "%s: the runtime has been freed", function);
}

void runtime_note_failure(rill_runtime *rt, struct failure *failure)
{
    pthread_mutex_lock(&rt->lock);
    if (failure && (!rt->unseen || atomic_load(&rt->unseen->seen))) {
        failure_release(rt->unseen);
        rt->unseen = failure_retain(failure);
    }
    pthread_mutex_unlock(&rt->lock);
}

static void drop(rill_runtime *rt, struct references *references)
{
    if (UNLIKELY(atomic_fetch_sub(&references->count, 1) == 1) &&
        atomic_fetch_sub(&rt->refs, 1) == 1)
        rt->upcalls.destroy(rt);
}

void runtime_release(rill_runtime *rt, void *handle)
{
    drop(rt, runtime_references(rt, handle));
}

void runtime_count_references(rill_runtime *rt)
{
    atomic_init(&rt->refs, COUNT_OF(rt->references));
    for (size_t i = 0; i < COUNT_OF(rt->references); i++)
        atomic_init(&rt->references[i].count, 1);
}

void runtime_disown(rill_runtime *rt)
{
    for (size_t i = 0; i < COUNT_OF(rt->references); i++)
        drop(rt, &rt->references[i]);
}
