#include "bench/gallery/gallery.h"

/* What each stage does for an item, in nanoseconds. */
struct job {
    size_t read, compute, write;
    size_t fetch;       /* `compute` starts by waiting this long */
    bool uses_blocking; /* in a child task */
};

static rill_status read_item(rill_batch_item *item)
{
    crunch(((const struct job *)item->context)->read);
    return RILL_OK;
}

static rill_status fetch(rill_call *call, void *const buffers[], void *job)
{
    (void)call, (void)buffers;
    nap(((const struct job *)job)->fetch);
    return RILL_OK;
}

static rill_status compute_item(rill_batch_item *item)
{
    struct job *job = item->context;
    if (job->uses_blocking) {
        rill_group *children = rill_call_group(item->call);
        rill_submit(children,
                    RILL_TASK(.name = "fetch", .cpu = fetch, .arg = job, .flags = RILL_BLOCKING));
        check(rill_wait(children));
    } else if (job->fetch) {
        nap(job->fetch);
    }
    crunch(job->compute);
    return RILL_OK;
}

static rill_status write_item(rill_batch_item *item)
{
    crunch(((const struct job *)item->context)->write);
    return RILL_OK;
}

static void run_job(size_t count, struct job job)
{
    begin();
    check(rill_batch_run(group, RILL_BATCH(.read = read_item, .compute = compute_item,
                                           .write = write_item, .context = &job, .count = count)));
}

static void decoding_in_read(bool is_mended)
{
    run_job(steps(300), is_mended ? (struct job){10 * US, 1090 * US, 5 * US}
                                  : (struct job){MS, 100 * US, 5 * US});
}

static void encoding_in_write(bool is_mended)
{
    run_job(steps(300), is_mended ? (struct job){5 * US, 1190 * US, 10 * US}
                                  : (struct job){5 * US, 200 * US, MS});
}

static void io_in_compute(bool is_mended)
{
    run_job(steps(300), (struct job){2 * US, MS, 2 * US, MS, is_mended});
}

static rill_tensor *picture;

static rill_status decode(rill_batch_item *item)
{
    item->tensor = rill_sort(item->scope, picture, 0, false);
    return RILL_OK;
}

/* The stage itself takes next to no time, but waits for its op. */
static void ops_in_read(bool is_mended)
{
    picture = noise(RILL_SHAPE(8192));
    begin();
    check(rill_batch_run(group,
                         RILL_BATCH(.read = is_mended ? NULL : decode,
                                    .compute = is_mended ? decode : NULL, .count = steps(3000))));
}

static void tiny_items(bool is_mended)
{
    size_t together = is_mended ? 500 : 1;
    run_job(steps(40000) / together, (struct job){2 * together, 100 * together, 2 * together});
}

static void balanced_batch(bool unused)
{
    (void)unused;
    run_job(steps(400), (struct job){5 * US, MS, 5 * US});
}

const struct exhibit batch_exhibits[] = {
    {"decoding-in-read", decoding_in_read, "serial stage", "\"read\"", "decoding, to compute"},
    {"ops-in-read", ops_in_read, "serial stage", "\"read\"", "to compute"},
    {"encoding-in-write", encoding_in_write, "serial stage", "\"write\"", "encoding, to compute"},
    {"io-in-compute", io_in_compute, "blocked in a task", "\"compute\"", "child task"},
    {"tiny-items", tiny_items, "tasks too small", "stages of a batch", "several records"},
    {"balanced-batch", balanced_batch},
    {0}};
