#include "scheduler/devices/request.h"

#include "base/status.h"
#include "scheduler/data/lifetime.h"
#include "scheduler/devices/device.h"
#include "scheduler/submission/hold.h"
#include "scheduler/submission/submit.h"

/* Call `function` after the calls that the device already has, and wait for its queue. */
static rill_status ask(rill_device *device, const char *name, rill_task_fn *function, void *arg)
{
    rill_data *signal = data_new_shared(device->rt, 0, name);
    if (!signal)
        return last_error()->status;
    rill_status status =
        submit_internal(device->rt,
                        RILL_TASK(.name = name, .cpu = function, .arg = arg,
                                  .access = &(rill_access){signal, RILL_WRITE}, .n_access = 1,
                                  .flags = CALL_QUIET | CALL_UNTRACED),
                        device);
    if (!status)
        status = hold_read(signal, NULL, NULL, name);
    rill_data_release(signal);
    return status;
}

rill_status device_await_queue(rill_device *device, const char *function)
{
    return ask(device, function, call_nothing, NULL);
}

struct tuning {
    double seconds;
    char *report;
    size_t size;
};

static rill_status tune(rill_call *call, void *const buffers[], void *arg)
{
    (void)buffers;
    const struct tuning *t = arg;
    return call->device->backend.tune(call->device->state, t->seconds, t->report, t->size);
}

rill_status rill_device_tune(rill_device *device, double seconds, char *report, size_t size)
{
    rill_status status = runtime_check(device ? device->rt : NULL, __func__);
    if (status)
        return status;
    if (!report || !size)
        return rill_fail(RILL_ERR_INVALID, "rill_device_tune: there is no room for the report");
    *report = '\0';
    if (!device->backend.tune)
        return rill_fail(RILL_ERR_UNSUPPORTED, "%s has nothing to tune", device->name);
    if (!(seconds > 0))
        return rill_fail(RILL_ERR_INVALID, "rill_device_tune: the time limit is %g seconds",
                         seconds);
    return ask(device, __func__, tune, &(struct tuning){seconds, report, size});
}
