#include "bench/gallery/gallery.h"

/* What each stage does for an item, in nanoseconds. */
struct job {
    size_t read, compute, write;
    size_t read_nap, compute_nap;
};

static rill_status work(size_t crunching, size_t napping)
{
    crunch(crunching);
    if (napping)
        nap(napping);
    return RILL_OK;
}

static rill_status read_item(rill_batch_item *item)
{
    const struct job *job = item->context;
    return work(job->read, job->read_nap);
}

static rill_status compute_item(rill_batch_item *item)
{
    const struct job *job = item->context;
    return work(job->compute, job->compute_nap);
}

static rill_status write_item(rill_batch_item *item)
{
    const struct job *job = item->context;
    return work(job->write, 0);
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
    struct job job = {5 * US, MS * rill_runtime_workers(rt) / 2, 5 * US};
    *(is_mended ? &job.read_nap : &job.compute_nap) = 350 * US;
    run_job(steps(500), job);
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
    {"io-in-compute", io_in_compute, "blocked in a task", "\"compute\"", "read or write stage"},
    {"tiny-items", tiny_items, "tasks too small", "stages of a batch", "several records"},
    {"balanced-batch", balanced_batch},
    {0}};
