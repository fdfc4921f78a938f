/* The compute queue. Its work is cut into batches, each ended by a marker and a flush. Those are
 * few, since ROCm drains the device at each. The markers tell when a buffer is free, and bound the
 * work that is queued, since Intel's watchdog counts the time that a kernel waits for its turn. */
#include "kernels/opencl/opencl.h"

#include <stdlib.h>
#include <string.h>

/* An idle device gets its first kernels soon, and each batch may then be four times as long. */
enum { FIRST_BATCH = 4, GROWTH = 4, LONGEST_BATCH = 64, MOST_BATCHES = 32, KINDS_OF_TASK = 256 };

/* The watchdog allows 20 s, and a display's far less. */
static const double MOST_QUEUED_SECONDS = 2;

struct batch {
    cl_event marker;
    int64_t opened;
    double seconds; /* at most */
    size_t count;
    unsigned char tasks[KINDS_OF_TASK]; /* how many of each kind */
};

struct queue {
    uint64_t open, finished; /* the present batch, and the last that is known to be done */
    size_t limit;            /* of the present one's `count` */
    double seconds;          /* of those between */
    struct batch batches[MOST_BATCHES];
    /* Only running a user's task can show how long it takes. */
    struct task_kind {
        uint64_t key;
        double seconds;
    } kinds[KINDS_OF_TASK];
};

static struct batch *batch_of(struct queue *q, uint64_t number)
{
    return &q->batches[number % MOST_BATCHES];
}

struct queue *queue_new(void)
{
    struct queue *q = calloc(1, sizeof *q);
    if (q)
        q->open = 1, q->limit = FIRST_BATCH;
    return q;
}

void queue_free(struct queue *q)
{
    for (size_t i = 0; q && i < MOST_BATCHES; i++)
        if (q->batches[i].marker)
            clReleaseEvent(q->batches[i].marker);
    free(q);
}

cl_mem buffer_use(const struct device *device, void *handle)
{
    struct buffer *buffer = handle;
    buffer->last_batch = device->queue->open;
    return buffer->memory;
}

bool buffer_is_busy(const struct device *device, const struct buffer *buffer)
{
    return buffer->last_batch > device->queue->finished;
}

/* The oldest batch is done. Its tasks took no longer than it has existed. */
static void retire(const struct device *device)
{
    struct queue *q = device->queue;
    struct batch *batch = batch_of(q, ++q->finished);
    double age = (double)(device->host->now() - batch->opened) * 1e-9;
    for (size_t i = 0; batch->count && i < KINDS_OF_TASK; i++)
        if (batch->tasks[i])
            q->kinds[i].seconds = age / batch->tasks[i];
    if (batch->marker)
        clReleaseEvent(batch->marker);
    q->seconds -= batch->seconds;
    memset(batch, 0, sizeof *batch);
}

/* The newest batch is never waited for, so that the device does not run dry. */
static cl_int end_batch(struct device *device)
{
    struct queue *q = device->queue;
    cl_int code =
        clEnqueueMarkerWithWaitList(device->compute, 0, NULL, &batch_of(q, q->open)->marker);
    if (code)
        return code;
    q->open++;
    q->limit = (size_t)clamped((int64_t)q->limit * GROWTH, 1, LONGEST_BATCH);
    code = clFlush(device->compute);
    while (q->open - q->finished > MOST_BATCHES ||
           (q->open - q->finished > 2 && q->seconds > MOST_QUEUED_SECONDS)) {
        cl_int outcome = clWaitForEvents(1, &batch_of(q, q->finished + 1)->marker);
        device->trouble = device->trouble ? device->trouble : outcome;
        retire(device);
    }
    return code;
}

cl_int queue_count(struct device *device, double seconds)
{
    struct queue *q = device->queue;
    struct batch *batch = batch_of(q, q->open);
    if (!batch->count++)
        batch->opened = device->host->now();
    batch->seconds += seconds;
    q->seconds += seconds;
    return batch->count >= q->limit || batch->seconds >= LONGEST_LAUNCH_SECONDS ? end_batch(device)
                                                                                : CL_SUCCESS;
}

cl_int queue_count_task(struct device *device, uint64_t key)
{
    struct queue *q = device->queue;
    size_t i = key % KINDS_OF_TASK;
    if (q->kinds[i].key != key || q->kinds[i].seconds == 0) {
        q->kinds[i] = (struct task_kind){key, MOST_QUEUED_SECONDS / 2};
        for (size_t n = 0; n < MOST_BATCHES; n++)
            q->batches[n].tasks[i] = 0;
    }
    batch_of(q, q->open)->tasks[i]++;
    return queue_count(device, q->kinds[i].seconds);
}

cl_int queue_flush(struct device *device)
{
    return batch_of(device->queue, device->queue->open)->count ? end_batch(device) : CL_SUCCESS;
}

void queue_end_batch_soon(const struct device *device)
{
    device->queue->limit = 1;
}

cl_int buffer_fence(struct device *device, const struct buffer *buffer, cl_event *event)
{
    struct queue *q = device->queue;
    cl_int code = buffer->last_batch == q->open ? end_batch(device) : CL_SUCCESS;
    *event = buffer_is_busy(device, buffer) ? batch_of(q, buffer->last_batch)->marker : NULL;
    return code;
}

/* Some versions of rusticl wait only if something has been queued since the last flush. On other
 * drivers a marker would only add to the wait: it doubles a tiny op's on PoCL. */
cl_int finish_queue(const struct device *device, cl_command_queue queue)
{
    cl_int marked = device->is_rusticl ? clEnqueueMarkerWithWaitList(queue, 0, NULL, NULL) : 0;
    cl_int code = clFinish(queue);
    return code ? code : marked;
}

cl_int wait_for_kernels(struct device *device)
{
    struct queue *q = device->queue;
    cl_int code = finish_queue(device, device->compute);
    while (q->finished < q->open)
        retire(device);
    q->open++;
    q->limit = FIRST_BATCH;
    q->seconds = 0;
    device->lingering_bytes = 0;
    return device->trouble = device->trouble ? device->trouble : code;
}
