/* The runtime: a pool of workers and the devices that it has opened.
 *
 * A runtime serves any thread. Its handles may be freed after it; any other use of them then fails,
 * as does any use in the child of a fork, where a new runtime works.
 */
#ifndef RILL_RUNTIME_H
#define RILL_RUNTIME_H

#include <rill/status.h>

RILL_BEGIN_DECLS

typedef struct rill_runtime rill_runtime;
typedef struct rill_device rill_device;

/** A field left at zero takes the environment variable beside it, then its default. */
typedef struct rill_options {
    size_t size;
    size_t workers RILL_ZERO;           /**< RILL_WORKERS: workers - 1 threads, and the callers */
    const char *device RILL_ZERO;       /**< RILL_DEVICE: where work runs by default; "cpu" */
    const char *trace RILL_ZERO;        /**< RILL_TRACE: the file to record into */
    size_t memory RILL_ZERO;            /**< RILL_MEMORY: budget for data on the host, in bytes */
    size_t device_memory RILL_ZERO;     /**< RILL_DEVICE_MEMORY: the same for each device */
    const char *isa RILL_ZERO;          /**< RILL_ISA, such as "baseline" or "avx2" */
    const char *plugin_path RILL_ZERO;  /**< RILL_PLUGIN_PATH: folders, separated by colons */
    size_t window RILL_ZERO;            /**< unfinished tasks in a group before a submit helps */
    size_t strict RILL_ZERO;            /**< RILL_STRICT: 1 refuses silent moves and fall-backs */
    size_t check RILL_ZERO;             /**< RILL_CHECK: 1 looks for undeclared writes */
    size_t keep_blas_threads RILL_ZERO; /**< no effect: the program's BLAS is never touched */
    size_t separate_buffers RILL_ZERO;  /**< RILL_SEPARATE_BUFFERS: 1 never shares host memory */
    const char *cache RILL_ZERO; /**< RILL_CACHE: a folder for programs and tuning, or "off" */
    const struct rill_allocator *allocator RILL_ZERO; /**< see storage.h */
    /**
     * Finds out whether deferred tasks can be completed, without waiting. Threads call it between
     * tasks and while they look for work, several at once; a caller that waits, every millisecond.
     */
    void (*poll)(void *context) RILL_ZERO;
    void *poll_context RILL_ZERO;
    size_t sharers RILL_ZERO; /**< processes that divide the control group's CPUs and memory; 1 */
    size_t keep_affinity RILL_ZERO; /**< 1 keeps to the caller's CPUs, even if OpenMP chose them */
} rill_options;

#define RILL_OPTIONS(...) RILL_SIZED(rill_options, __VA_ARGS__)

/** Start a runtime; NULL options mean the defaults. Returns NULL if a setting cannot be used. */
RILL_API rill_runtime *rill_runtime_new(const rill_options *options);

/**
 * Finish all submitted work, complete the trace and stop the threads. Returns a failure that no
 * wait or read has reported, if there is one. No other call on `rt` may be in progress.
 */
RILL_API rill_status rill_runtime_free(rill_runtime *rt);

/** The number of workers, counting the caller; 0 on failure. */
RILL_API size_t rill_runtime_workers(const rill_runtime *rt);

/** The threads that it has started so far, for workers, blocking tasks and devices. */
RILL_API size_t rill_runtime_threads(const rill_runtime *rt);

/** The machine as the scheduler sees it, for people to read. The text belongs to `rt`. */
RILL_API const char *rill_runtime_description(const rill_runtime *rt);

/**
 * The device called "cpu", "opencl:N", "gpu:N" (the OpenCL devices that are GPUs), "PLUGIN:N" or
 * "auto" (for each task, the best of the CPU, the GPUs and any other open device); a missing ":N"
 * means ":0". Case is ignored, and TensorFlow's ".../device:GPU:N" works too. The first use
 * opens it, and waits for its driver. It belongs to `rt`.
 */
RILL_API rill_device *rill_device_find(rill_runtime *rt, const char *name);

/** How many devices of a kind, such as "opencl" or "gpu", there are. With none, says why. */
RILL_API rill_status rill_device_count(rill_runtime *rt, const char *kind, size_t *count);

/** A device's name, such as "opencl:0", and what it is, for people to read. */
RILL_API const char *rill_device_name(const rill_device *device);
RILL_API const char *rill_device_description(const rill_device *device);

/** Whether its driver calls it a GPU. */
RILL_API bool rill_device_is_gpu(const rill_device *device);

/** The runtime that it belongs to. */
RILL_API rill_runtime *rill_device_runtime(const rill_device *device);

/**
 * Search for about `seconds` for the device's fastest settings, and store them in the cache for
 * later runs. An OpenCL device tunes the products, convolutions and attention that it has run so
 * far, or large products if it has run none. Waits. `report` receives what was found, for people.
 */
RILL_API rill_status rill_device_tune(rill_device *device, double seconds, char *report,
                                      size_t size);

RILL_END_DECLS
#endif
