/* The public calls that record a trace. */
#include "scheduler/api/trace.h"

#include "scheduler/devices/device.h"
#include "scheduler/devices/request.h"
#include "scheduler/memory/bandwidth.h"
#include "scheduler/tasks/record.h"
#include "scheduler/trace/cpu_time.h"
#include "scheduler/trace/spans.h"

#include <jansson.h>
#include <math.h>
#include <rill/trace.h>

rill_status rill_trace_start(rill_runtime *rt, const char *path)
{
    rill_status status = runtime_check(rt, __func__);
    if (status || !path)
        return status ? status : rill_fail(RILL_ERR_INVALID, "rill_trace_start: the path is NULL");
    if ((status = recorder_start(&rt->recorder, path, rt->settings.workers, &rt->watched)))
        return status;
    struct visit visit;
    struct worker *self = worker_enter(rt, &visit, __func__);
    if (self) { /* so that the program's first stretch has a reading before it */
        cpu_time_note(&self->trace, clock_now());
        worker_leave(self, &visit);
    }
    return RILL_OK;
}

/* The bandwidth is measured only for a run whose ops could have been held back by it. */
void trace_machine(rill_runtime *rt)
{
    enum { MUCH_TRAFFIC = 64 * MIB };
    struct recorder *r = &rt->recorder;
    if (!is_recording(rt))
        return;
    int64_t used = clock_read(CLOCK_PROCESS_CPUTIME_ID) - r->process_time;
    size_t budget = rt->settings.memory ? rt->settings.memory : SIZE_MAX;
    struct bandwidth bandwidth = atomic_load(&r->traffic) < MUCH_TRAFFIC
                                     ? (struct bandwidth){0}
                                     : bandwidth_measure(&rt->topology, budget / 4);
    char *out = sheet_open(&r->shared, 0);
    if (!out)
        return;
    out = PUT(out, ",\n{\"ph\":\"M\",\"name\":\"rill_machine\",\"pid\":1,\"args\":{");
    out = PUT_TIME(PUT_NUMBER(out, "cpus", rt->topology.n_cpus), "cpu_time", used);
    out = PUT_TIME(out, "workers_cpu_time", recorder_workers_time(r) - r->workers_time);
    out = PUT_NUMBER(out, "cache", topology_cache_bytes(&rt->topology, 3));
    if (bandwidth.all > 0) {
        out = PUT_NUMBER(out, "bandwidth", (uint64_t)bandwidth.all);
        out = PUT_NUMBER(out, "bandwidth_of_one", (uint64_t)bandwidth.one);
    }
    sheet_close(&r->shared, put_end(out), 0);
}

rill_status rill_trace_stop(rill_runtime *rt)
{
    struct visit visit;
    struct worker *self = worker_enter(rt, &visit, __func__);
    if (!self)
        return last_error()->status;
    if (is_recording(rt)) {
        FOR_EACH_DEVICE (device, rt)
            device_await_queue(device, __func__); /* a lost one is for its own tasks to report */
        trace_wait(self, __func__, clock_now(), NULL, 0);
        trace_machine(rt);
        /* The caller expects this recording there, even if it is empty. */
        replace_old_trace(&rt->recorder);
    }
    worker_leave(self, &visit);
    return recorder_stop(&rt->recorder, has_checks(rt) ? NULL : &rt->watched);
}

bool rill_trace_is_on(const rill_runtime *rt)
{
    return runtime_is_open(rt) && is_recording(rt);
}

int64_t rill_trace_clock(void)
{
    return clock_now();
}

static rill_status check_name(const rill_runtime *rt, const char *name, const char *function)
{
    rill_status status = runtime_check(rt, function);
    return status || name ? status : rill_fail(RILL_ERR_INVALID, "%s: the name is NULL", function);
}

rill_status rill_trace_span(rill_runtime *rt, const char *name, int64_t start)
{
    rill_status status = check_name(rt, name, __func__);
    if (status || !is_recording(rt))
        return status;
    rill_span span = {NULL, "user", name, start, clock_now()};
    if (start > span.end)
        return rill_fail(RILL_ERR_INVALID,
                         "rill_trace_span: \"%.*s\" starts in the future; use rill_trace_clock()",
                         MAX_NAME, name);
    uint32_t track = track_for(&rt->recorder, "spans", "user", start, span.end);
    char *out = track ? sheet_open(&rt->recorder.shared, 0) : NULL;
    if (out)
        sheet_close(&rt->recorder.shared, put_end(put_span(out, &rt->recorder, track, &span)),
                    span.end);
    replace_old_trace(&rt->recorder);
    return RILL_OK;
}

rill_status rill_trace_counter(rill_runtime *rt, const char *name, double value)
{
    rill_status status = check_name(rt, name, __func__);
    if (!status && !isfinite(value))
        return rill_fail(RILL_ERR_INVALID, "rill_trace_counter: \"%.*s\" is %g", MAX_NAME, name,
                         value);
    if (status || !is_recording(rt))
        return status;
    char text[32];
    json_t *number = json_real(value);
    size_t length = json_dumpb(number, text, sizeof text, JSON_ENCODE_ANY);
    json_decref(number);
    if (length)
        trace_counter(&rt->recorder, "user", name, text, length);
    else
        note_dropped(&rt->recorder);
    replace_old_trace(&rt->recorder);
    return RILL_OK;
}
