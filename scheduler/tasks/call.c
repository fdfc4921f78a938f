#include "scheduler/tasks/call.h"

#include <string.h>

struct access *call_access(const rill_call *call, const rill_data *data)
{
    size_t low = 0, high = call->n_access;
    while (high - low > FEW_ACCESSES) {
        size_t middle = (low + high) / 2;
        *((uintptr_t)call->access[middle].data <= (uintptr_t)data ? &low : &high) = middle;
    }
    while (low < high && call->access[low].data != data)
        low++;
    return low < high ? &call->access[low] : NULL;
}

void call_fail(rill_call *call, rill_status status)
{
    static const char about_a_task[] = "task \"";
    const char *message = rill_last_error();
    failure_release(call->failure);
    if (!strncmp(message, about_a_task, strlen(about_a_task))) /* a child's, passed up */
        call->failure = failure_new(status, "%s", message);
    else if (call->options & CALL_QUIET)
        call->failure = failure_new(status, "%s: %s", call->name, message);
    else
        call->failure = failure_new(status, "task \"%s\" failed: %s", call->name, message);
}

void call_skip(rill_call *call, struct failure *cause)
{
    if (!call->failure) {
        call->failure = failure_retain(cause);
        call->steps |= STEP_SKIP;
    }
}

rill_status call_nothing(rill_call *call, void *const buffers[], void *arg)
{
    (void)call, (void)buffers, (void)arg;
    return RILL_OK;
}

bool holds_are_with_program(rill_runtime *rt)
{
    pthread_mutex_lock(&rt->lock);
    bool has_acquired = rt->acquired;
    pthread_mutex_unlock(&rt->lock);
    return has_acquired || atomic_load(&rt->deferred);
}
