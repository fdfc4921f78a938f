/* The scheduler's limits and tuning constants, with their reasons. */
#ifndef SCHEDULER_TUNING_H
#define SCHEDULER_TUNING_H

#include "base/util.h"

/* Limits, each far above real use. */
#define MAX_WORKERS 4096
#define MAX_ACCESSES ((size_t)1 << 24)
#define MAX_ARG_SIZE (1024 * MIB)
#define MAX_NAME 255 /* longer task names are cut */
#define MAX_DEVICES 63
#define MAX_BLOCKING_THREADS 64
#define MAX_FAILURES_KEPT 65536
#define MAX_WAIT_DEPTH 100000 /* tasks and loops that wait, one on top of another on one thread */

/* A wait moves to a new stack of STACK_SIZE when half of that, or half of a smaller stack, is all
 * that is left. STACK_LEAST is always left, for the tasks' own frames and the kernels'. */
#define STACK_SIZE (8 * MIB)
#define STACK_LEAST (256 * KIB)

/* Unfinished tasks in a group. More would leave the cache; fewer would hide parallelism. */
#define WINDOW_LEAST 512
#define WINDOW_PER_WORKER 128
/* Every task has a window for its children. Past this many windows in all, a task runs its ready
 * children as it returns, unless it is nested this deep. */
#define CROWD_WINDOWS 8
#define CROWD_DEPTH 256

/* Bytes that only unfinished tasks keep alive, past which a submit helps. Smaller data than
 * BACKLOG_LEAST are bounded well enough by the window, and spared the shared counter. */
#define BACKLOG_LIMIT (128 * MIB)
#define BACKLOG_LEAST (8 * KIB)
/* Likewise a budget does not count data below CHARGED_LEAST. One that refuses work counts smaller
 * data too, unless it would take MOST_UNCHARGED of them to fill it. */
#define CHARGED_LEAST (64 * KIB)
#define MOST_UNCHARGED ((size_t)1 << 20)

/* Waking a thread costs about this much, so an idle one looks for work this long first. */
#define SPIN_TIME (50 * MICROSECOND)
/* After a longer task it looks for as long as that took, up to this: the task that it waits for is
 * likely to be as long, and a core that has slept is slow to wake. */
#define SPIN_LONGEST MILLISECOND
/* A spare worker watches the regular ones for this long. Once it has joined them, other spares do
 * so unasked for a while. */
#define WATCH_TIME (2 * MILLISECOND)
#define SPARES_STAY (16 * MILLISECOND)
/* A sleeping wait checks for deadlock at intervals that double between these. */
#define NAP_SHORTEST MILLISECOND
#define NAP_LONGEST (100 * MILLISECOND)
/* A submit waits this long for room that only the program can make. It then lets in a quarter of a
 * window, or this share of the backlog's limit, before it waits again. */
#define LIMIT_PATIENCE (10 * MILLISECOND)
#define STEP_SHARE 16
/* It waits this long, since anything last changed, for tasks that are not known to free memory. */
#define MEMORY_PATIENCE SECOND
/* A backlog below this share of the budget is not worth waiting for. */
#define SLIGHT_SHARE 16
/* The data of postponed tasks may take this share of the backlog's limit. */
#define POSTPONED_SHARE 4
/* A search takes about this many nanoseconds for each call that the runtime has ever had at once.
 * After one that found nothing, a wait idles for as long first, unless there are few. */
#define SEARCH_TIME 20
#define SEARCHED_FREELY 1024
#define SEARCH_DELAY_LONGEST SECOND

/* A task below this is cheaper to run where it is submitted than to move to another core. */
#define TINY_TASK 250
/* A task that has children may be longer: thieves still have its queued siblings to take. */
#define TINY_PARENT (5 * MICROSECOND)
#define LONG_PARENT \
    (200 * MICROSECOND) /* few of a recursion's calls are, however many workers contend */
#define SURPLUS_FOR_THIEVES 2
#define MAX_INLINE_DEPTH 48 /* bounds the stack that running at once can use */

/* Below this, ordering tasks one by one costs more than dealing a replay's out in advance loses. */
#define SHORT_TASK (4 * MICROSECOND)
#define MOST_DEALT 4096 /* tasks at a time, if the window is as large */

/* Tasks below BRIEF_TASK are reported to their group in batches, to spare its counter. */
#define BRIEF_TASK (20 * MICROSECOND)
#define TALLY_BATCH 32

/* Calls between waits for a device. One that bounds its own queue is waited for only so that the
 * spans of a trace are collected, or its failure is noticed. */
#define MOST_QUEUED 256
#define MOST_QUEUED_IF_BOUNDED 65536
/* A device keeps this share of its memory in spare buffers, for this long, so that a repeated run
 * makes none. Making one may wait for the device. */
#define DEVICE_SPARE_SHARE 4
#define DEVICE_PATIENCE (10 * SECOND)
/* A device's thread looks for another call this long before it waits for its queue, or sleeps. */
#define LINGER_TIME (20 * MICROSECOND)
/* Less than this is cheaper to copy than to share with a device, which must then keep it alive. */
#define SHARED_LEAST (64 * KIB)
/* What auto expects of a copy: its latency, and its bytes in a nanosecond until it is measured. */
#define COPY_LATENCY (10.0 * MICROSECOND)
#define COPY_SPEED 8.0

/* Less data than this is not worth sending a task to another worker for, or to another NUMA node.
 */
#define AFFINITY_LEAST (16 * KIB)
#define HOME_LEAST (64 * KIB)
/* A task that leaves its data behind in another core's cache loses a nanosecond for this many
 * bytes, up to about what such a cache holds. That doubles with each further step of distance. */
#define MOVE_SPEED 12
#define CACHED_MOST MIB
/* A worker that is idle for less than this share of its time has no slack. */
#define SLACK_SHARE 8
/* A core counts as slow below this share of the fastest one's clock or capacity. */
#define SLOW_CORE 0.8

#endif
