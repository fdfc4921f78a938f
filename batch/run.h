/* One run of a batch.
 *
 * Runners are tasks that take steps: one stage of one item. The lock covers the choice of steps,
 * and no callback runs under it. A slot belongs to the runner that has taken its step. The reader's
 * and the writer's parts belong to the runner that has set `is_reading` or `is_writing`.
 */
#ifndef BATCH_RUN_H
#define BATCH_RUN_H

#include "batch/budget.h"
#include "batch/rerun.h"
#include "scheduler/tasks/ancestry.h"

/* How a step has ended. */
enum outcome {
    PASSED,
    FAILED,    /* the slot has the failure */
    NO_ITEM,   /* the input has ended */
    DROPPED,   /* what it read was done already */
    ABANDONED, /* it was cancelled, or the run has failed, and the item is left for the next run */
    MISPLACED  /* its device is lost */
};

/* The file that an item names. It is noted only if there is a state file. */
struct source {
    bool is_named;
    char *name; /* a copy, since a stage may change the item's */
    size_t capacity;
    struct fingerprint file;
    bool is_complete; /* its fingerprint */
};

struct slot {
    rill_batch_item item; /* first, so that an item leads to its slot */
    struct run *run;
    rill_tensor *kept; /* retained: the item's tensor as its last stage left it */
    struct failure *failure;
    enum stage failed_in;
    struct source source;
    struct fingerprint target;
    bool is_later_part, has_more;  /* of a file that is read in several */
    const struct attempt *earlier; /* if the item has failed in an earlier run */
    bool is_void;                  /* it is a retry that turns out to have no input of its own */
    size_t bytes, tensor_bytes;    /* as counted against `max_bytes`, and against the budget */
    uint64_t traced; /* the id of its last stage in a trace, as of the reader and the writer */
    bool is_used, is_finished;
    bool is_in_order; /* it is queued to be written as it is read, and not as it finishes */
    struct slot *next_to_compute, *next; /* the latter among those to write, or those unused */
    struct slot *next_made;
    max_align_t data[];
};

/* Where items are computed. */
struct site {
    rill_device *device;
    rill_tensor **shared;
    size_t busy, capacity;
    bool is_on_workers, is_lost;
};

/* Reads of the last items of a stretch that is done, which come before the next item's. */
struct rereading {
    const struct stretch *done;
    uint64_t left, position;
};

struct reader {
    uint64_t next_index, position, traced;
    struct rereading again;
    uint64_t void_until; /* the items before this that are not done have no input to read */
    uint64_t early_index, early_position; /* an item that was read before those; 0 if none was */
    struct source last_source;
    bool is_within_file;
    size_t next_stretch;      /* of the history */
    size_t failures_in_place; /* in a row, with the position unchanged */
};

struct writer {
    struct output output;
    struct journal journal;
    struct rerun *rerun;  /* of an incremental batch; otherwise NULL */
    uint64_t done_before; /* by earlier runs */
    _Atomic uint64_t
        given_up;          /* 1 more than the index of the last that failed; the reader looks too */
    uint64_t done, failed; /* in this run */
    uint64_t newly_failed; /* those that no earlier run has recorded */
    bool keeps_old_output;
    uint64_t traced;
    struct failure *first_failure;
    int64_t stored_at, reported_at;
};

struct run {
    rill_batch batch;
    rill_runtime *rt;
    rill_group *group;
    rill_scope *scope; /* has the sites' shared tensors */
    int64_t started_at;
    bool knows_count;
    struct reader reader;
    struct writer writer;

    pthread_mutex_t lock; /* for the rest */
    struct site *sites;
    size_t n_sites;
    struct slot *made, *unused;
    struct slot *to_compute, **to_compute_end, *to_write, **to_write_end;
    size_t n_items, n_to_compute, n_computing, n_delegated; /* the last are computing too */
    size_t bytes, finished_bytes;
    struct budget budget;
    bool is_reading, reads_on_worker, is_writing, input_has_ended, was_cancelled;
    struct failure *fault;          /* which has stopped the run */
    int64_t costs[STAGES];          /* nanoseconds, smoothed */
    uint8_t waited[STAGES];         /* a bit for each recent step that slept, or may have */
    size_t runners[2], starting[2]; /* on workers, and on blocking threads */
    bool is_short_handed;           /* a runner could not be added */
};

static inline bool run_is_cancelled(const struct run *run)
{
    return LOAD_RELAXED(&run->rt->cancels) && group_is_cancelled(run->group);
}

/* ---- runners.c ---- */

rill_status runners_start(struct run *run, struct worker *self);

/* Stop the run with this thread's last error. Takes the lock. */
void run_stop(struct run *run);

/* ---- reader.c ---- */

/* Move past what earlier runs have done. False if that leaves no item. */
bool reader_advance(struct run *run);

/* Before the next item's read, and after it or at the input's end. A failure stops the run. The
 * read of an item that turns out to be void is dropped, unless it goes to a later item. */
rill_status reader_begin_item(struct run *run, struct slot *slot);
rill_status reader_end_item(struct run *run, struct slot *slot, bool *is_dropped);
rill_status reader_check_end(const struct run *run);

/* Whether the item is a retry that ends elsewhere than its failure did. It must be recorded before
 * any later item, or the next resume would go by the failure's position. */
bool reader_has_moved(const struct slot *slot);

/* After each of the reads in `again`. */
rill_status reader_end_rereading(struct run *run, const struct slot *slot);

/* ---- steps.c. These run outside the lock. ---- */

enum outcome step_read(struct run *run, struct slot *slot);
enum outcome step_compute(struct run *run, struct slot *slot, const struct site *site);

/* The function of a delegated item's task, and what follows when that task has ended. */
rill_task_fn step_delegate;
enum outcome step_take_back(struct slot *slot, rill_status status);

enum outcome step_write(struct run *run, struct slot *slot);

/* Let go of the slot's item, if it has one. */
void slot_empty(const struct run *run, struct slot *slot);

/* ---- writer.c. A failure stops the run. ---- */

/* Close it even on failure. */
rill_status writer_open(struct writer *writer, const rill_batch *batch, const rill_group *group);
rill_status writer_close(struct writer *writer);

/* Before an item's `write`, and after it has succeeded. A failure of these is the item's. */
rill_status writer_begin_item(struct writer *writer, struct slot *slot);
rill_status writer_end_item(struct writer *writer, struct slot *slot);

/* After an item's `write` or `failed`. */
rill_status writer_settle(struct run *run, struct slot *slot);

/* Once no runner is left. The batch is complete if every item has been tried. */
rill_status writer_finish(struct run *run, bool is_complete);

void writer_report(struct run *run, bool is_last);

#endif
