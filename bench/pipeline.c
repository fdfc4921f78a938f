/* What a batch costs for each item, and how well its stages overlap. Run it with `make
 * bench-batch`.
 */
#include "bench/clock.h"

#include <rill/rill.h>

#include <err.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ROUNDS = 9 };

/* Each stage sleeps, or else keeps its core busy, for this long. */
static double nap, work;
static uint64_t total;

static rill_status take_time(void)
{
    if (nap > 0)
        nanosleep(&(struct timespec){0, (long)(nap * 1e9)}, NULL);
    for (double end = work > 0 ? now() + work : 0; work > 0 && now() < end;) {
    }
    return RILL_OK;
}

static rill_status read_item(rill_batch_item *item)
{
    *(uint64_t *)item->data = item->index;
    return take_time();
}

static rill_status compute_item(rill_batch_item *item)
{
    *(uint64_t *)item->data = 2 * *(uint64_t *)item->data + 1;
    return take_time();
}

static rill_status write_item(rill_batch_item *item)
{
    total += *(uint64_t *)item->data;
    if (item->out)
        fwrite(item->data, sizeof total, 1, item->out);
    return take_time();
}

static double time_batch(rill_group *group, rill_batch batch)
{
    double start = now();
    total = 0;
    if (rill_batch_run(group, &batch))
        errx(1, "%s", rill_last_error());
    if (total != batch.count * batch.count)
        errx(1, "the results are wrong");
    return now() - start;
}

static double time_plain_loop(uint64_t count)
{
    double start = now();
    for (uint64_t i = 0; i < 3 * count; i++)
        take_time();
    return now() - start;
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double figures[ROUNDS])
{
    qsort(figures, ROUNDS, sizeof *figures, by_value);
    return figures[ROUNDS / 2];
}

static void print_cost(rill_group *group, const char *name, rill_batch batch)
{
    double figures[ROUNDS];
    for (size_t i = 0; i < ROUNDS; i++)
        figures[i] = time_batch(group, batch) / (double)batch.count;
    printf("| %s | %.0f ns an item |\n", name, 1e9 * median(figures));
}

/* At best, a plain loop's time is shared among the stages, or among the cores if there are fewer.
 */
static void print_overlap(rill_group *group, rill_batch batch, double ways)
{
    double figures[ROUNDS];
    batch.count = (uint64_t)(0.3 / (nap + work));
    for (size_t i = 0; i < ROUNDS; i++)
        figures[i] = time_plain_loop(batch.count) / ways / time_batch(group, batch);
    printf("| Three stages that each %s for %g us | %.0f%% of the ideal overlap |\n",
           nap > 0 ? "sleep" : "compute", 1e6 * (nap + work), 100 * median(figures));
}

static rill_status write_name(rill_batch_item *item)
{
    total++;
    return fprintf(item->out, "%s\n", item->name) < 0 ? RILL_ERR_IO : RILL_OK;
}

static void put_file(const char *path, size_t number)
{
    FILE *file = fopen(path, "w");
    if (!file || fprintf(file, "%zu", number) < 0 || fclose(file))
        err(1, "%s", path);
}

/* The first item is left out in every other round, so that the output is always made anew. */
static void print_rerun(rill_group *group)
{
    enum { FILES = 100000 };
    static char paths[FILES][32], *names[FILES];
    double figures[ROUNDS + 1];
    mkdir("pipeline.files", 0777);
    for (size_t i = 0; i < FILES; i++) {
        snprintf(names[i] = paths[i], sizeof *paths, "pipeline.files/%zu", i);
        put_file(names[i], i);
    }
    sleep(4); /* the times of newer files are not trusted */
    for (size_t i = 0; i <= ROUNDS; i++) {
        put_file(names[FILES / 2], i);
        double start = now();
        total = 0;
        if (rill_batch_run(group,
                           RILL_BATCH(.write = write_name, .names = names + i % 2,
                                      .count = FILES - i % 2, .output = "pipeline.output",
                                      .state = "pipeline.state", .restart = !i, .incremental = 1)))
            errx(1, "%s", rill_last_error());
        figures[i] = now() - start;
        if (i && total != 2 - i % 2)
            errx(1, "the wrong items were done");
    }
    printf("| 100,000 files, incremental; again, with one changed | %.2f s; %.2f s |\n", *figures,
           median(figures + 1));
    for (size_t i = 0; i < FILES; i++)
        unlink(names[i]);
    rmdir("pipeline.files");
}

int main(void)
{
    rill_runtime *rt = rill_runtime_new(NULL);
    rill_group *group = rt ? rill_group_new(rt) : NULL;
    if (!group)
        errx(1, "%s", rill_last_error());
    size_t workers = rill_runtime_workers(rt);
    printf("%zu workers, medians of %d\n\n| Case | Result |\n|---|---|\n", workers, ROUNDS);
    const rill_batch plain =
        *RILL_BATCH(.read = read_item, .compute = compute_item, .write = write_item,
                    .item_size = sizeof total, .count = 1000000);
    rill_batch unordered = plain, resumable = plain;
    unordered.unordered = resumable.restart = 1;
    resumable.output = "pipeline.output", resumable.state = "pipeline.state";
    print_cost(group, "Three empty stages", plain);
    print_cost(group, "The same, written as they finish", unordered);
    print_cost(group, "The same, in order, with an output and a state file", resumable);
    print_rerun(group);
    unlink(resumable.output), unlink(resumable.state);

    static const double lengths[] = {10e-6, 100e-6, 1e-3};
    for (size_t i = 1; i < 3; i++)
        nap = lengths[i], print_overlap(group, plain, 3);
    for (size_t i = 0; i < 3; i++)
        nap = 0, work = lengths[i], print_overlap(group, plain, workers < 3 ? (double)workers : 3);
    return rill_group_free(group) || rill_runtime_free(rt);
}
