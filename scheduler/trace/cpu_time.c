#include "scheduler/trace/cpu_time.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum { WORTH_AN_EVENT = 25 * MICROSECOND };

/* How long this thread has been ready with no CPU; 0 if the kernel does not say. */
static int64_t read_run_delay(void)
{
    char text[96] = "", *second;
    int file = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    return length > 0 && strtoll(text, &second, 10) >= 0 ? strtoll(second, NULL, 10) : 0;
}

static void read_causes(struct cpu_reading *reading)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    reading->sleeps = usage.ru_nvcsw;
    reading->disk_bytes = 512 * usage.ru_inblock;
    reading->run_delay = read_run_delay();
}

/* With no sleep it was all preemption, even what a hypervisor took, which is no run delay. */
static void write_event(struct tracer *tracer, const struct cpu_reading *before,
                        const struct cpu_reading *after)
{
    int64_t off = after->off - before->off, origin = tracer->recorder->origin;
    int64_t preempted = after->sleeps == before->sleeps
                            ? off
                            : MIN(MAX(after->run_delay - before->run_delay, 0), off);
    char *out = sheet_open(tracer, 0);
    if (!out)
        return;
    out = PUT(out, ",\n{\"ph\":\"i\",\"name\":\"off CPU\",\"cat\":\"cpu\",\"s\":\"t\",\"pid\":1,");
    out = PUT_TIME(PUT_NUMBER(out, "tid", tracer->track), "ts", after->time - origin);
    out = PUT_TIME(PUT(out, "\"args\":{"), "since", before->time - origin);
    out = PUT_TIME(out, "running", after->time - before->time - off);
    out = PUT_TIME(PUT_TIME(out, "blocked", off - preempted), "preempted", preempted);
    int64_t disk = after->disk_bytes - before->disk_bytes;
    sheet_close(tracer, put_end(disk > 0 ? PUT_NUMBER(out, "disk", (uint64_t)disk) : out), 0);
}

/* Only a new high of `off` counts, so a CPU clock that moves in ticks invents no absences. */
static void take_reading(struct tracer *tracer, int64_t now)
{
    struct cpu_reading *last = &tracer->reading;
    int64_t cpu_time = clock_read(CLOCK_THREAD_CPUTIME_ID);
    struct cpu_reading next = {now, cpu_time, now - cpu_time, pthread_self(),
                               LOAD_RELAXED(&tracer->recorder->first_id)};
    bool follows = last->recording == next.recording && pthread_equal(last->thread, next.thread);
    if (follows && !tracer->serves_a_lane)
        STORE_RELAXED(&tracer->cpu_time,
                      LOAD_RELAXED(&tracer->cpu_time) + cpu_time - last->cpu_time);
    if (follows && next.off - last->off < WORTH_AN_EVENT) {
        last->time = now;
        last->cpu_time = cpu_time;
        return;
    }
    read_causes(&next);
    if (follows)
        write_event(tracer, last, &next);
    *last = next;
}

/* The kernel often preempts a thread just as it reads its CPU time, so it may need another. A
 * device's thread mostly waits for its driver, which says nothing. */
int64_t cpu_time_read(struct tracer *tracer, int64_t now)
{
    if (!strcmp(tracer->kind, "device")) {
        tracer->reading.time = INT64_MAX;
        return now;
    }
    for (int i = 0; i < 2 && now - tracer->reading.time >= READING_INTERVAL; i++) {
        take_reading(tracer, now);
        now = clock_now();
    }
    return now;
}
