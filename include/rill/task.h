/* Tasks: the user's functions, ordered by the data that they name.
 *
 * Any call that submits or waits may run tasks on the calling thread, so hold no lock that a task
 * takes. A group serves one thread at a time.
 */
#ifndef RILL_TASK_H
#define RILL_TASK_H

#include <rill/data.h>

RILL_BEGIN_DECLS

typedef struct rill_group rill_group;
typedef struct rill_call rill_call;   /**< a running task; valid until its function returns */
typedef struct rill_event rill_event; /**< the end of one task */

/** A datum, and RILL_READ or another mode from data.h. */
typedef struct rill_access {
    rill_data *data;
    uint32_t mode;
} rill_access;

/** `buffers` match the task's accesses. To fail, return rill_fail(...). */
typedef rill_status rill_task_fn(rill_call *call, void *const buffers[], void *arg);

enum {
    RILL_BLOCKING = 1, /**< mostly waits for I/O, so it runs on an extra thread, not on a worker */
    RILL_EAGER = 2,    /**< is brief and never waits, so if it is ready it runs within the submit */
    RILL_UNCANCELLABLE = 4 /**< others count on it, so a cancel does not skip it */
};

/** A kernel's argument: bytes that are copied at the submit, or with none, `local` memory. */
typedef struct rill_value {
    const void *bytes;
    size_t size;
} rill_value;

/* clang-format off */
#define RILL_VALUE(variable) {&(variable), sizeof(variable)}
#define RILL_LOCAL(bytes) {NULL, bytes}
/* clang-format on */

/**
 * How a task runs on one backend's devices: a kernel from source, or a function that queues the
 * work itself and does not wait. That may not call Rill, except for rill_fail().
 */
typedef struct rill_task_variant {
    size_t size;
    const char *backend RILL_ZERO; /**< such as "opencl" */
    /** The kernel takes a pointer for each access, and then `values`, or else any copied `arg`. */
    const char *source RILL_ZERO;
    const char *kernel RILL_ZERO;  /**< its name in the source */
    const char *options RILL_ZERO; /**< for the compiler */
    size_t items[3] RILL_ZERO; /**< work-items along each axis that is used; none runs nothing */
    size_t group[3] RILL_ZERO; /**< the work-group's size; by default, the driver's choice */
    /** In OpenCL, `queue` is an in-order cl_command_queue, and each buffer a cl_mem. */
    rill_status (*function)(void *queue, void *const buffers[], void *arg) RILL_ZERO;
    const struct rill_task_variant *next RILL_ZERO; /**< for another backend */
    const rill_value *values RILL_ZERO;
    size_t n_values RILL_ZERO;
} rill_task_variant;

#define RILL_TASK_VARIANT(...) RILL_SIZED(rill_task_variant, __VA_ARGS__)

typedef struct rill_task {
    size_t size;
    const char *name RILL_ZERO;
    rill_task_fn *cpu RILL_ZERO;
    void *arg RILL_ZERO; /**< arg_size bytes are copied; with arg_size 0 the pointer is passed */
    size_t arg_size RILL_ZERO;
    const rill_access *access RILL_ZERO;
    size_t n_access RILL_ZERO;
    /**
     * Optional. Called once, on any thread, even if the task is skipped or refused. On failure,
     * rill_last_error() has the cause.
     */
    void (*done)(void *arg, rill_status status) RILL_ZERO;
    int32_t priority RILL_ZERO;         /**< among ready tasks, higher goes first */
    uint32_t flags RILL_ZERO;           /**< any of RILL_BLOCKING and those after it */
    rill_event *const *after RILL_ZERO; /**< runs after these; skipped if one of them failed */
    size_t n_after RILL_ZERO;
    rill_event **event RILL_ZERO; /**< receives an event to release, or NULL on a refusal */
    /** Where it must run; the runtime's default if it has a variant for that, or else the CPU. */
    rill_device *device RILL_ZERO;
    const rill_task_variant *variant RILL_ZERO; /**< with one, `cpu` may be NULL */
    const char *annotation RILL_ZERO; /**< sets it apart, in a trace, from others of its name */
} rill_task;

#define RILL_TASK(...) RILL_SIZED(rill_task, __VA_ARGS__)

/** A set of tasks to wait for or cancel together. Groups do not affect the order of tasks. */
RILL_API rill_group *rill_group_new(rill_runtime *rt);

/** rill_wait(), then free the group. */
RILL_API rill_status rill_group_free(rill_group *group);

/**
 * Add a task. With too much work in flight, this runs tasks or waits first. A refusal is returned,
 * marks the data that the task would have written, and is reported by the next wait too.
 */
RILL_API rill_status rill_submit(rill_group *group, const rill_task *task);

/** Skip what has not started, until the next wait. Safe from any thread or a signal handler. */
RILL_API void rill_group_cancel(rill_group *group);

/** Wait for the group's tasks. Returns the earliest-submitted failure since the last wait. */
RILL_API rill_status rill_wait(rill_group *group);

/**
 * rill_wait(), or RILL_ERR_TIMEOUT and no other effect after `seconds`. With one worker, or inside
 * a task, it runs tasks meanwhile and so may be late by the length of one.
 */
RILL_API rill_status rill_wait_for(rill_group *group, double seconds);

/** Run one task on this thread. False if none is ready, and in a task or a callback. */
RILL_API bool rill_run_ready_task(rill_runtime *rt);

typedef struct rill_failure {
    uint64_t index;      /**< the task's place among those submitted since the wait before */
    const char *task;    /**< its name */
    const char *message; /**< the first cause */
    rill_status status;
    bool skipped; /**< it was cancelled, or needed the result of a task that failed */
} rill_failure;

/** How many tasks had failed, or been skipped or refused, at the group's last wait. */
RILL_API size_t rill_group_failure_count(const rill_group *group);

/**
 * One of them, in submission order; valid until the next wait. The details of the first 65,536 to
 * fail are kept. NULL past those.
 */
RILL_API const rill_failure *rill_group_failure(const rill_group *group, size_t index);

/** The group for this task's children. The task ends after them. It is not to be freed. */
RILL_API rill_group *rill_call_group(rill_call *call);

/**
 * From the task's function: let the task outlast it, and keep its buffers, until a matching
 * rill_call_complete(). For work that goes on elsewhere and needs no worker, such as a message.
 */
RILL_API rill_status rill_call_defer(rill_call *call);

/**
 * From any thread; `call` is valid until then. To fail the task, pass rill_fail(...). It does not
 * wait, but may run `done` callbacks.
 */
RILL_API void rill_call_complete(rill_call *call, rill_status status);

/**
 * rill_submit(), for a task that may turn out not to be needed. It takes its place in the order,
 * but does not start until rill_call_decide() is given `*call`, which is NULL after a refusal. It
 * runs on the CPU, has no events, and only reads or writes its data.
 */
RILL_API rill_status rill_submit_tentative(rill_group *group, const rill_task *task,
                                           rill_call **call);

/**
 * Once, from any thread: let a tentative task run, or withdraw it. A withdrawn task changes nothing
 * and succeeds, and the readers before and after it may overlap. If this fails, call it again.
 */
RILL_API rill_status rill_call_decide(rill_call *call, bool runs);

/**
 * For the runtime's `poll`: if it is being called because every thread has long been waiting for
 * deferred or undecided tasks, the number of those. Otherwise 0.
 */
RILL_API size_t rill_poll_stalled(void);

/** Whether the task's group, or an ancestor's, has been cancelled. Cheap enough to poll. */
RILL_API bool rill_call_is_cancelled(const rill_call *call);

/**
 * Copy a datum to a device, or write it back and free its buffer there, as a task of the group.
 * Neither is ever needed: a task's data are brought to it, and a full device evicts by itself.
 */
RILL_API rill_status rill_prefetch(rill_group *group, rill_data *data, rill_device *device);
RILL_API rill_status rill_evict(rill_group *group, rill_data *data, rill_device *device);

/** Wait for the event's task and return its status. */
RILL_API rill_status rill_event_wait(rill_event *event);

/** Give up the handle, at any time. */
RILL_API void rill_event_release(rill_event *event);

typedef rill_status rill_range_fn(size_t begin, size_t end, void *arg);

/**
 * Call `body` on pieces of [0, count) in parallel, and wait. A piece has `grain` items, or a number
 * that Rill chooses when `grain` is 0. After a failure no more pieces start, and the failure of the
 * lowest piece is returned. Works inside tasks, and nests. `body` runs as a task that has named
 * no data.
 */
RILL_API rill_status rill_parallel_for(rill_runtime *rt, size_t count, size_t grain,
                                       rill_range_fn *body, void *arg);

/** The same, with a name for traces and their reports. */
RILL_API rill_status rill_parallel_for_named(rill_runtime *rt, const char *name, size_t count,
                                             size_t grain, rill_range_fn *body, void *arg);

RILL_END_DECLS
#endif
