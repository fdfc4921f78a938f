/* The OpenCL 1.2 backend, a plugin. A device has one context, an in-order queue for kernels and one
 * for copies. Rill calls it from one thread, so nothing here is locked but what devices share. */
#ifndef KERNELS_OPENCL_OPENCL_H
#define KERNELS_OPENCL_OPENCL_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <rill/backend.h>
#include <signal.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum { AMD = 0x1002, NVIDIA = 0x10de, INTEL = 0x8086 };

/* A core is what runs a work-group. */
struct vendor {
    cl_uint id;
    int64_t units_in_core; /* of the compute units that the driver counts */
    int64_t lanes;         /* a core's multiplications in a cycle */
    int64_t registers;     /* of 32 bits, in a core */
    int64_t most_sums;    /* float32s that a work-item can keep in registers, beside its operands */
    size_t local_share;   /* a group takes one part in this many of the local memory */
    bool tiles_beat_blas; /* on large products of float32s, as measured */
};

enum { SMALL_STEP = 64, SMALL_SIZES = 64 }; /* see buffers.c */

struct device {
    const rill_host *host;
    rill_device *handle;
    cl_device_id id;
    cl_context context;
    cl_command_queue compute, copies;
    size_t group_size; /* a power of two; fixed, because PoCL compiles again for each */
    size_t most_argument_bytes, largest_buffer, local_memory;
    size_t capacity, memory; /* that Rill may use; the second keeps to the user's budget too */
    const struct vendor *vendor;
    int64_t cores, vector_bytes;
    size_t seat;        /* see programs.c; 0 if it has none */
    double least_flops; /* that any kernel should reach */
    char identity[512]; /* the device, its platform and its driver, with their versions */
    char *cache;        /* the folder; NULL if there is none */
    bool has_double, rounds_division, is_cpu, is_pocl, is_rusticl, is_timeable;
    bool is_serial; /* generated kernels get work-groups of one item, as suits PoCL on a CPU */

    bool shares_memory;
    size_t alignment; /* of the host's memory, for it to be shared */
    struct queue *queue;
    uint64_t launches;
    struct buffer *spares[SMALL_SIZES];
    size_t n_spares, held_bytes;
    size_t lingering_bytes;     /* that have been released, with work still queued */
    struct staging *staging[2]; /* for small copies, and for large */
    cl_int trouble; /* from a wait for the compute queue; some drivers say it only once */
    struct program *programs;
    struct blas *blas;
    struct shapes *shapes;
    struct chain *chain;
    struct faults *faults;
    struct transform *transforms;
    cl_context spare; /* see oclgrind.c */
    struct timing *first_timing, *last_timing;
    int64_t timed_until;
};

struct buffer {
    cl_mem memory;
    size_t bytes;
    void *host;          /* if it is the host's own memory */
    uint64_t last_batch; /* of the compute queue, that used it */
    struct buffer *next_spare;
};

/* A copy of less than this is over too soon to be worth overlapping with kernels. */
enum { FENCED_LEAST = 1 << 16 };

#define LONGEST_LAUNCH_SECONDS 0.5 /* as kernel_seconds() reckons them */

static inline int64_t pieces(int64_t length, int64_t piece)
{
    return (length + piece - 1) / piece;
}

static inline int64_t clamped(int64_t value, int64_t least, int64_t most)
{
    return value > most ? most : value < least ? least : value;
}

/* devices.c: count them first. Inspecting fills in the id, limits and identity, and `info`. */
rill_status devices_count(const rill_host *host, size_t *count);
bool device_is_gpu(size_t index);
void device_inspect(struct device *device, size_t index, const rill_options *options,
                    rill_device_info *info);

/* vendors.c */
const struct vendor *vendor_of(cl_uint id);
bool is_amd_integrated(const char *name);

/* signals.c: put these around a call in which the driver may start, or compile. */
struct handlers {
    struct sigaction actions[32]; /* of the standard signals */
    stack_t stack;
};
void handlers_save(struct handlers *saved);
void handlers_restore(const struct handlers *saved);

/* errors.c: RILL_OK for CL_SUCCESS; otherwise a failure that says what was being done. */
rill_status checked(const rill_host *host, cl_int code, const char *doing);
rill_status checked_launch(const struct device *device, cl_int code);

/* cache.c: entries on disk, each for one device and driver. Any number of processes may share them.
 * `kind` is a file extension, and `key` any text. A missing or damaged entry loads as NULL; undo a
 * load with free(). A store that fails leaves the old entry whole. With no cache, it does nothing.
 */
char *cache_folder(const char *setting);
void *cache_load(const struct device *device, const char *kind, const char *key, size_t *size);
rill_status cache_store(const struct device *device, const char *kind, const char *key,
                        const void *bytes, size_t size);

/* Wait to be the only holder of the folder's lock, in any process. -1 if there is no folder. */
int cache_lock(const struct device *device);
void cache_unlock(int lock);

/* buffers.c */
struct buffer *buffer_new(struct device *device, cl_mem_flags flags, size_t bytes, void *host,
                          cl_int *code);
rill_status buffer_allocate(void *state, size_t bytes, void **handle);
void buffer_release(void *state, void *handle);
void spares_free(struct device *device);
void *buffer_share(void *state, void *host, size_t bytes);
void *buffer_share_constant(void *state, const void *host, size_t bytes);
void *buffer_map(void *state, void *handle, size_t bytes);
void buffer_unmap(void *state, void *handle, void *mapped);

/* cost.c */
double kernel_seconds(const struct device *device, const rill_kernel *kernel);

/* queue.c: count each piece of work once it is queued. That may flush, or wait for older work. */
struct queue *queue_new(void);
void queue_free(struct queue *queue);
cl_int queue_count(struct device *device, double seconds);
cl_int queue_count_task(struct device *device, uint64_t key); /* equal keys take equal times */
cl_int queue_flush(struct device *device);
void queue_end_batch_soon(const struct device *device);
cl_int finish_queue(const struct device *device, cl_command_queue queue); /* even if flushed */
cl_int wait_for_kernels(struct device *device);

/* For work that is about to be queued there. */
cl_mem buffer_use(const struct device *device, void *handle);
bool buffer_is_busy(const struct device *device, const struct buffer *buffer);

/* What another queue must wait for before it uses the buffer; borrowed, and NULL if nothing. */
cl_int buffer_fence(struct device *device, const struct buffer *buffer, cl_event *event);

/* transfers.c */
rill_status buffer_upload(void *state, void *handle, const void *host, size_t bytes);
rill_status buffer_download(void *state, void *handle, void *host, size_t bytes);
void staging_free(struct staging *staging);

/* tasks.c */
rill_status task_run(void *state, const rill_device_task *task, void *const buffers[]);
rill_status box_copy(void *state, const rill_box_copy *copy, void *to, void *from);

/* timing.c: spans of the compute queue, between two markers. They do nothing unless recording. */
void timing_begin(struct device *device, const char *category, const char *name);
void timing_end(struct device *device);
void timing_report(struct device *device);

/* A compile on this thread, from `start` until now. It is left out of the span being timed. */
void timing_compile(struct device *device, const char *name, int64_t start);

/* launch.c */
bool launch_accepts(void *state, const rill_kernel *kernel);
rill_status launch(void *state, const rill_kernel *kernel, void *const buffers[]);

/* chain.c: tiny maps that are held back. Launch those before any other work, and before a buffer
 * goes. Undo chain_new() with free(). */
struct chain *chain_new(void);
bool chain_takes(struct device *device, const rill_kernel *kernel, void *const buffers[]);
void chain_launch(struct device *device);
struct device *chain_ended(void *state); /* and start to count them afresh */
void chain_let_go(struct device *device, const void *buffer);

/* oclgrind.c: buffer_allocate() and buffer_upload(), with what that simulator needs. */
rill_status oclgrind_allocate(void *state, size_t bytes, void **handle);
rill_status oclgrind_upload(void *state, void *handle, const void *host, size_t bytes);
void oclgrind_keep(const struct device *device, cl_mem memory);

/* faults.c: bad indices that kernels found. Fetch them, finish the compute queue, and report them.
 */
cl_int faults_fetch(struct device *device);
cl_int faults_report(struct device *device);
void faults_free(struct device *device);

/* programs.c: programs are built once, and kept in memory and on disk. A program or a kernel is
 * borrowed until the next call that may find or build one. */
struct program_text {
    const char *label; /* for the trace */
    const char *source, *options;
    rill_status if_refused; /* by the compiler; the message then has the start of its log */
};
struct entry {
    struct entry *next;
    cl_kernel kernel;
    size_t largest_group; /* less than its device's, if it needs many registers */
    char name[];
};
struct program *program_find(struct device *device, const void *key, size_t size);
rill_status program_build(struct device *device, const void *key, size_t size,
                          const struct program_text *text, struct program **result);
rill_status program_entry(const struct device *device, struct program *program, const char *name,
                          struct entry **result);
void programs_free(struct device *device);

/* All of that for a user's source, whose faults are RILL_ERR_INVALID. `options` may be NULL. */
rill_status program_kernel(struct device *device, const char *label, const char *source,
                           const char *options, const char *entry, cl_kernel *kernel);

#endif
