/* A job is one kernel with everything that it points to, as a task's argument. It is built in
 * place, submitted, and freed when the task is done. */
#ifndef OPS_LOWER_JOB_H
#define OPS_LOWER_JOB_H

#include "ops/tensor.h"

#include <rill/task.h>

enum { JOB_BUFFERS = 1 + 2 * RILL_MAP_MAX_INPUTS, JOB_NAME_SIZE = 96 };

struct job_notes {
    char shapes[256];       /* "float32[2, 3], float32[3] -> float32[2]" */
    const char *annotation; /* the result's label, which lasts until the job is submitted */
};

struct job {
    rill_kernel kernel;
    rill_device *device;
    char name[JOB_NAME_SIZE];
    struct job_notes *notes;         /* NULL unless it is being recorded */
    rill_access access[JOB_BUFFERS]; /* the result, and then the inputs, each with a reference */
    size_t n_access;
    int64_t work; /* roughly, as the bytes of a copy that takes as long */

    struct job_block *blocks; /* memory beyond `own` */
    unsigned char *free;
    size_t room;
    _Alignas(16) unsigned char own[256]; /* a job of at most 1 KiB is quickest to allocate */
};

/* NULL if there is no memory, here and below. */
struct job *job_new(rill_device *device);

/* A copy of `bytes` that lasts as long as the job. */
void *job_keep(struct job *job, const void *bytes, size_t size);

/* The index of the buffer for an input, which has a datum. */
size_t job_input(struct job *job, const rill_tensor *t);

/* Add an operand, and last of all the result, to what a trace shows. `notes` may be NULL. */
void notes_add(struct job_notes *notes, const rill_tensor *t, bool is_result);

/* Add an op or a label to the name that the trace shows. */
void job_mention(struct job *job, const char *op);

/* Whether a kernel may be run at once, outside any task, if its inputs are final. */
bool needs_no_task(const rill_device *device, int64_t work);

/* Run it on its device, or else on the CPU, to write or update `result`. Takes the job over. */
rill_status job_submit(struct job *job, rill_data *result, uint32_t mode);

/* Trace that work meant for `device` runs on the CPU, or refuse that under RILL_STRICT. */
rill_status job_fall_back(rill_device *device, const char *name, rill_dtype dtype);

void job_free(struct job *job);

#endif
