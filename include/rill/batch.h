/* Batches: read, compute and write any number of items, overlapped and in bounded memory.
 *
 * See docs/batches.md.
 */
#ifndef RILL_BATCH_H
#define RILL_BATCH_H

#include <rill/tensor.h>
#include <stdio.h>

RILL_BEGIN_DECLS

/** Rill's record of one item, which each of its stages is given. */
typedef struct rill_batch_item {
    uint64_t index; /**< from 0 */
    void *context;  /**< the batch's */

    /* For the stages to set. */
    const char *name;    /**< for messages and the trace; it must last as long as the item */
    void *data;          /**< at first, `item_size` zeroed bytes, or NULL */
    rill_tensor *tensor; /**< kept for the next stage; an error in it fails this one */
    size_t bytes;        /**< the memory that the item holds, apart from `tensor` */
    uint64_t position;   /**< where the read before left off, even in an earlier run; at first 0 */

    /* For them to use. */
    rill_scope *scope;          /**< cleared after each stage; on the CPU, except to compute */
    rill_tensor *const *shared; /**< the batch's, on the scope's device; only to compute */
    FILE *out;                  /**< the batch's `output`; only to `write` and `failed` */
    rill_call *call;            /**< the stage's task, for its children */
    size_t attempt;             /**< of this stage, from 0 */

    /* Only in an incremental batch. */
    const char *target; /**< with `targets`: the file for `write` to make, which Rill then moves */
    bool has_more;      /**< `read` sets it if the file has another part, to be read next */
} rill_batch_item;

/** To fail, return rill_fail(...). `read` returns RILL_END when there is no such item. */
typedef rill_status rill_stage_fn(rill_batch_item *item);

typedef struct rill_batch_failure {
    const char *stage; /**< "read", "compute" or "write" */
    const char *cause;
    const char *message; /**< with the item's index, name, stage and cause; safe to print */
    rill_status status;
    uint64_t index;   /**< the item's */
    const char *name; /**< the item's; NULL if it has none */
} rill_batch_failure;

/** `done` includes earlier runs. What failed in those is tried again, and counts once it has been.
 */
typedef struct rill_batch_progress {
    uint64_t done, failed;
    uint64_t total;      /**< 0 if it is unknown */
    double rate;         /**< items a second, in this run */
    double seconds_left; /**< -1 if it is unknown */
    bool is_last;        /**< the run is over, whether or not the batch is */
} rill_batch_progress;

typedef struct rill_batch {
    size_t size;

    /* Any of these may be NULL. They run on any thread. */
    rill_stage_fn *read RILL_ZERO;    /**< one item at a time, in order */
    rill_stage_fn *compute RILL_ZERO; /**< many at once */
    rill_stage_fn *write RILL_ZERO;   /**< one at a time, as are `failed` and `progress` */
    /** In place of `write`, or after it, for an item that has failed. */
    void (*failed)(rill_batch_item *item, const rill_batch_failure *failure) RILL_ZERO;
    /** At the start and the end, and between writes at most ten times a second. */
    void (*progress)(const rill_batch_progress *progress, void *context) RILL_ZERO;
    /** Once for each try at reading, when Rill has finished with that item. */
    void (*release)(rill_batch_item *item) RILL_ZERO;
    void *context RILL_ZERO;

    uint64_t count RILL_ZERO;     /**< 0, with no `names`, reads until RILL_END */
    char *const *names RILL_ZERO; /**< one for each item; a resume checks the files and folders */
    size_t item_size RILL_ZERO;   /**< of each item's `data` */
    size_t unordered RILL_ZERO;   /**< 1 writes items as they finish */
    size_t max_items RILL_ZERO;   /**< in flight; 4 for each that can compute, or 16 */
    /** In flight, past which none is read. By default 32 MiB for each item that can compute, up to
     * a quarter of the memory or its budget, and never under 256 MiB. */
    size_t max_bytes RILL_ZERO;
    size_t retries RILL_ZERO;      /**< more tries for a stage that fails */
    size_t max_failures RILL_ZERO; /**< stop after this many new ones; 0 never stops */

    rill_device *const *devices RILL_ZERO; /**< to compute on; the runtime's default */
    size_t n_devices RILL_ZERO;
    rill_tensor *const *shared RILL_ZERO; /**< such as weights: copied once to each device */
    size_t n_shared RILL_ZERO;

    /**
     * A file for `item->out`. It gets each item's bytes exactly once, whatever stops a run. Older
     * content stays until the batch is complete, and after that too if every item has failed.
     */
    const char *output RILL_ZERO;
    const void *header RILL_ZERO; /**< its first bytes */
    size_t header_size RILL_ZERO;

    /** A file that records what is done, so that the next run does the rest and the failed. */
    const char *state RILL_ZERO;
    size_t restart RILL_ZERO; /**< 1 forgets what it has recorded */
    /** What is done counts only while this text, these files and `shared` are as they were. */
    const char *settings RILL_ZERO;
    char *const *inputs RILL_ZERO;
    size_t n_inputs RILL_ZERO;

    /**
     * In place of `compute`, for up to `max_delegated` items at once: has the item computed
     * elsewhere, and does not wait. The stage ends when `item->call` does, which is after its
     * children or rill_call_complete(), and is not retried.
     */
    rill_status (*delegate)(rill_batch_item *item, void *context) RILL_ZERO;
    void *delegate_context RILL_ZERO;
    size_t max_delegated RILL_ZERO;

    /**
     * 1 if every `read` finds its item by `index`, `name` or `position`. A resume then skips the
     * items that are done. Otherwise it skips only the first ones, and reads and drops the others.
     */
    size_t random_access RILL_ZERO;

    /**
     * 1 declares that an item's result depends only on its name, its file, `settings`, `inputs` and
     * `shared`. Any of those, and the list of `names`, may then change between runs. A run does
     * only the items that are affected, and leaves what a fresh run would. It needs `names` and
     * `state`. If none of the earlier inputs is left, the run is refused and their results stay,
     * unless `restart` is set.
     */
    size_t incremental RILL_ZERO;
    /**
     * For an incremental batch: each item's own result file. One that is missing or changed is made
     * again. Rill removes one that it has made, and that is unchanged, if its item fails, or if the
     * item's file has gone and `may_remove` is NULL or agrees. That is given the file's full path.
     */
    char *const *targets RILL_ZERO;
    bool (*may_remove)(const char *path, void *context) RILL_ZERO;
    /** After each such removal. Unless the item's file has gone, the item has failed. */
    void (*removed)(const char *target, bool has_gone, void *context) RILL_ZERO;
    /**
     * In place of the refusal when none of the earlier inputs is left. It is called for each folder
     * that has none of its own left, with the path of one and the number of their results, before
     * the first item and again after the last. To refuse the run, return rill_fail(...).
     */
    rill_status (*none_left)(const char *path, uint64_t n_results, void *context) RILL_ZERO;
} rill_batch;

#define RILL_BATCH(...) RILL_SIZED(rill_batch, __VA_ARGS__)

/**
 * Run the batch as tasks of the group, and rill_wait() for that. If items have failed, returns the
 * first one's status. rill_group_cancel(), which a signal handler may call, ends the run with
 * RILL_ERR_CANCELLED once the stages that are running have returned.
 */
RILL_API rill_status rill_batch_run(rill_group *group, const rill_batch *batch);

/** The failure lasts only for the call. */
typedef void rill_batch_failure_fn(const rill_batch_failure *failure, void *context);

/**
 * Call `each` for the items in a state file whose last try has failed, in any run, in order of
 * their indices. It leaves the file as it is, and the batch may be running.
 */
RILL_API rill_status rill_batch_failures(const char *state, rill_batch_failure_fn *each,
                                         void *context);

/** Whether the item's run has been cancelled, or cannot go on. For a stage that may wait long. */
RILL_API bool rill_batch_is_stopping(const rill_batch_item *item);

/**
 * A hash of the tensors' dtypes, shapes and values, wherever they are stored. Waits for them. With
 * it, a `delegate` can check that whoever computes its items has the same `shared` tensors.
 */
RILL_API rill_status rill_batch_fingerprint(rill_tensor *const shared[], size_t n_shared,
                                            uint64_t *fingerprint);

RILL_END_DECLS
#endif
